//! `offcheck export`, with the real lit and FileCheck.

use std::{env, fs, os::unix::fs::symlink, process::Command};

use crate::{patched, project::Project};

const STRIDED: &str = include_str!("../programs/cases/stride_offset.c");
const EXTRA_LINE: &str = include_str!("../findings/extra_line.c");
const EXPORT_RUN: &str = "export x.c -o bug --run --candidate ./patched --reference clang-22";
const CONFIRMED: &str = "the test fails with ./patched, and passes with clang-22";

/// `x.c`, and a compiler whose fault is to define `BUG`.
fn with_bug(source: &str) -> Project {
    let project = Project::with(&[("x.c", source)]);
    project.patch_clang(r#"set -- -DBUG "$@""#);
    project
}

/// A program in which `x` is 1, or 2 with the fault, and that ends with these statements.
fn ending_in(statements: &str) -> String {
    let start = EXTRA_LINE.split("  if (x != 1)").next().unwrap();
    format!("{start}{statements}\n}}\n")
}

/// The report, which must name nothing of this machine.
#[track_caller]
fn report(project: &Project, parts: &[&str]) -> String {
    let report = project.read("bug/report.md");
    for part in parts {
        assert!(report.contains(part), "`{part}` is not in\n{report}");
    }
    for local in [
        project.path("").to_str().unwrap(),
        "/tmp/",
        "/usr/",
        "/opt/",
        "patched",
    ] {
        assert!(!report.contains(local), "`{local}` is in\n{report}");
    }
    report
}

/// Whether the exported test passes, and what lit printed.
fn lit(project: &Project, compiler: Option<&str>) -> (bool, String) {
    let mut lit = Command::new("lit-22");
    lit.arg("-v")
        .arg(project.path("bug"))
        .args(compiler.map(|path| format!("-Dcompiler={path}")));
    let output = lit.output().unwrap();
    (
        output.status.success(),
        String::from_utf8_lossy(&output.stdout).into_owned(),
    )
}

fn fails_only_with_the_faulty_compiler(project: &Project) {
    let (passes, said) = lit(project, None);
    assert!(!passes && said.contains("error: CHECK"), "{said}");
    let (passes, said) = lit(project, Some("clang-22"));
    assert!(passes, "{said}");
}

#[test]
fn a_changed_map_type_becomes_one_check_line() {
    let project = patched("-DMOTION=to");
    let source = project.read("a.c");
    project.write(
        "a.c",
        &format!("#include <stdio.h>\nchar*note=\"CHECK: 100%\";\n{source}"),
    );
    project
        .run("export a.c -o bug --device nvptx64 --candidate ./patched --reference clang-22 --fact map-types -- -isystem /opt/include -DSHARE=%s")
        .exits(0)
        .says("wrote bug/a.c")
        .says(CONFIRMED);
    assert_eq!(project.read("bug/a.c").matches("// CHECK").count(), 1);
    fails_only_with_the_faulty_compiler(&project);
    report(
        &project,
        &[
            "clang version 22",
            "expected: from+param",
            "actual: to+param",
            "// REQUIRES: nvptx-registered-target\n// RUN: %clang_cc1",
            "-DSHARE=%%s",
            "char *note = ",
            "it fails with the faulty compiler and passes with the other",
        ],
    );
}

#[test]
fn a_changed_expression_is_checked_in_its_function() {
    let project = patched("'-DEXTRA=device(n+1)'");
    project
        .run("export a.c -o bug --device x86_64 --candidate ./patched")
        .exits(0)
        .says(CONFIRMED);
}

#[test]
fn a_crash_is_reported_without_paths_and_formatted_only_if_it_stays() {
    let source = "int  first; int second;\n#if __LINE__ == 2 || __LINE__ == 5\n#pragma clang __debug crash\n#endif\n";
    let project = Project::with(&[("x.c", source)]);
    project
        .run("export x.c -o bug --device x86_64 --toolchain clang-22")
        .exits(0)
        .says("the test fails with clang-22; no compiler was seen to pass it");
    report(
        &project,
        &[
            "The host pass crashes",
            "Stack dump",
            "int  first; int second;",
            "It has not been seen to pass",
        ],
    );
}

#[test]
fn a_test_that_lit_does_not_confirm_is_not_written() {
    // offcheck's own compiles do not have lit's `Output` folder.
    for (under_lit, message) in [
        (
            r#"exec clang-22 "$@""#,
            "the test does not fail with ./patched",
        ),
        ("exit 1", "the test fails before it reaches the finding"),
    ] {
        let project = Project::with(&[("x.c", EXTRA_LINE)]);
        project.patch_clang(&format!(
            r#"case "$*" in */Output/*) {under_lit};; *-x\ c*) set -- "$@" -DBUG;; esac"#
        ));
        project
            .run("export x.c -o bug --device x86_64 --candidate ./patched --fact 'device ir text'")
            .exits(2)
            .says(message);
        assert!(!project.path("bug").exists());
    }
}

#[test]
fn without_lit_the_test_is_said_not_to_have_run() {
    let project = patched("-DMOTION=to");
    fs::create_dir(project.path("bin")).unwrap();
    let search_path = env::var_os("PATH").unwrap();
    let clang = env::split_paths(&search_path)
        .find_map(|folder| folder.join("clang-22").canonicalize().ok());
    symlink(clang.unwrap(), project.path("bin/clang-22")).unwrap();
    project
        .run_with(
            &[("PATH", project.path("bin").to_str().unwrap())],
            "export a.c -o bug --device x86_64 --candidate ./patched --fact map-types",
        )
        .exits(2)
        .says("the test was not run, since lit is not on PATH")
        .never_says("fails with");
    let report = report(&project, &["It has not been run under lit."]);
    assert!(!report.contains("it fails"), "{report}");
}

#[test]
fn a_program_gets_its_arguments_and_may_print_nothing_more() {
    let statements = r#"if (x != 1 && argc > 1) puts("mismatch");
printf("RUN: %s {{[[\\\nXFAIL: *\n%s:%d\n%p\n", argv[1], __FILE__, __LINE__, (void *)&x);"#;
    let directives = "//@ args: '100%s of it'\n//@ ignore-output: ^0x\n";
    let project = with_bug(&(ending_in(statements) + directives));
    project.run(EXPORT_RUN).exits(0).says(CONFIRMED);
    report(
        &project,
        &[
            "// REQUIRES: host",
            "./a.out '100%s of it'",
            "This needs `-D BUG`",
            "\nmismatch\n",
        ],
    );
}

#[test]
#[ignore = "runs valgrind for each program, so `cargo xtask gate` runs it"]
fn each_wrong_result_fails_only_with_the_faulty_compiler() {
    for source in [
        include_str!("../findings/arguments.c"),
        include_str!("../findings/lit_keyword.c"),
        EXTRA_LINE,
        &ending_in(r#"if (x != 1) puts("mismatch");"#),
        &ending_in(r#"printf("a%*sb\n", x, ""); fprintf(stderr, "x=%d\n", x);"#),
        &ending_in("return x != 1;"),
        &ending_in("for (volatile int wrong = x - 1; wrong;);"),
    ] {
        let project = with_bug(source);
        project
            .run(&format!("{EXPORT_RUN} --timeout 10"))
            .exits(0)
            .says(CONFIRMED);
        let (passes, said) = lit(&project, None);
        assert!(!passes && said.contains("RUN: at line 3"), "{said}");
        let (passes, said) = lit(&project, Some("clang-22"));
        assert!(passes, "{said}");
    }
}

#[test]
#[ignore = "runs valgrind for each program, so `cargo xtask gate` runs it"]
fn output_that_is_not_sound_is_never_expected() {
    for (statements, message) in [
        (
            r#"int *p = malloc(4); printf("%d %d\n", x, *p & 1);"#,
            "valgrind finds a fault",
        ),
        (
            r#"printf("%d\n%p\n", x, (void *)&x);"#,
            "this line varies between runs: 0x",
        ),
        (
            "printf(\"%f\\n\", x / 3.0);\n//@ tolerance: 1e-3",
            "FileCheck has no tolerance",
        ),
        (
            r#"for (int i = 0; i < 300; i++) printf("%d\n", x);"#,
            "it has over 200 lines",
        ),
    ] {
        let project = with_bug(&ending_in(statements));
        project.run(EXPORT_RUN).exits(2).says(message);
        assert!(!project.path("bug").exists());
    }
}

#[test]
fn an_audit_error_with_a_wrong_result_becomes_a_program_to_run() {
    let project = Project::with(&[("x.c", STRIDED)]);
    project
        .run("export x.c -o bug --device x86_64")
        .exits(0)
        .says("a strided update starts at the wrong element")
        .says("the test fails with clang-22, and passes with offemit:22");
    report(
        &project,
        &["// CHECK: 050050050000", "\n000500500500\n", "offemit 0."],
    );
}

#[test]
fn any_other_audit_error_is_tested_by_the_audit() {
    let source = "void f(int *bins, int n) {\n#pragma omp target parallel for reduction(+ : bins[0:n])\nfor (int i = 0; i < n; i++) bins[i]++;\n}\n";
    let project = Project::with(&[("x.c", source)]);
    project.run("export x.c -o bug --device amdgcn").exits(0);
    report(&project, &["// REQUIRES: amdgpu-registered-target"]);
    let (passes, said) = lit(&project, None);
    assert!(!passes && said.contains("error[reduction-size]"), "{said}");
    project.write(
        "bug/x.c",
        &project.read("bug/x.c").replace("0 : n", "0 : 3"),
    );
    let (passes, said) = lit(&project, None);
    assert!(passes, "{said}");
}

#[test]
fn nothing_is_written_without_a_finding_or_over_the_source() {
    let project = patched("-DMOTION=to");
    project
        .run("export a.c -o bug --device x86_64")
        .exits(2)
        .says("has no difference");
    assert!(!project.path("bug").exists());
    project
        .run("export a.c -o . --device x86_64 --candidate ./patched")
        .exits(2)
        .says("would replace the source");
}

#[test]
fn a_wrong_entry_is_checked_against_the_record_of_offemit() {
    let source = "#pragma omp declare target\nlong double scale;\n#pragma omp end declare target\n";
    let project = Project::with(&[("x.c", source)]);
    project
        .run("export x.c -o bug --candidate clang-22 --reference offemit --device x86_64")
        .exits(0)
        .says("the test fails with clang-22; no compiler was seen to pass it");
    let test = project.read("bug/x.c");
    project.write("bug/x.c", &test.replace("long double", "__int128"));
    let (passes, said) = lit(&project, None);
    assert!(passes, "{said}");
}

#[test]
fn a_program_that_checks_itself_needs_no_second_toolchain() {
    let source = include_str!("../../../corpus/generated/link_variable_seen_by_library.c");
    let project = Project::with(&[("link_variable_seen_by_library.c", source)]);
    project
        .run("export link_variable_seen_by_library.c -o bug --run --toolchain clang-22")
        .exits(0)
        .says("the test fails with clang-22; no compiler was seen to pass it");
    report(
        &project,
        &["-DLIBRARY -fPIC -shared", "killed by signal 11"],
    );
}
