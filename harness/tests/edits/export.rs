//! `offcheck export`, with the real lit and FileCheck.

use std::process::Command;

use crate::{patched, project::Project};

const STRIDED: &str = include_str!("../programs/cases/stride_offset.c");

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
    project
        .run("export a.c -o bug --candidate ./patched --fact map-types")
        .exits(0)
        .says("wrote bug/a.c");
    assert_eq!(project.read("bug/a.c").matches("// CHECK").count(), 1);
    fails_only_with_the_faulty_compiler(&project);
    let report = project.read("bug/report.md");
    for part in [
        "clang version 22",
        "expected: from+param",
        "found: to+param",
        " -cc1 -triple ",
        "// RUN: %clang_cc1",
    ] {
        assert!(report.contains(part), "`{part}` is not in\n{report}");
    }
}

#[test]
fn a_changed_expression_is_checked_in_its_function() {
    let project = patched("'-DEXTRA=device(n+1)'");
    project
        .run("export a.c -o bug --candidate ./patched")
        .exits(0);
    fails_only_with_the_faulty_compiler(&project);
}

#[test]
fn an_audit_error_with_a_wrong_result_becomes_a_program_to_run() {
    let project = Project::with(&[("x.c", STRIDED)]);
    project
        .run("export x.c -o bug --device x86_64")
        .exits(0)
        .says("a strided update starts at the wrong element");
    assert!(project.read("bug/x.c").contains("// CHECK: 050050050000"));
    let (passes, said) = lit(&project, None);
    assert!(!passes && said.contains("000500500500"), "{said}");
}

#[test]
fn any_other_audit_error_is_tested_by_the_audit() {
    let source = "void f(int *bins, int n) {\n#pragma omp target parallel for reduction(+ : bins[0:n])\nfor (int i = 0; i < n; i++) bins[i]++;\n}\n";
    let project = Project::with(&[("x.c", source)]);
    project.run("export x.c -o bug --device amdgcn").exits(0);
    let (passes, said) = lit(&project, None);
    assert!(!passes && said.contains("error[reduction-size]"), "{said}");
    project.write("bug/x.c", &project.read("bug/x.c").replace("0:n", "0:3"));
    let (passes, said) = lit(&project, None);
    assert!(passes, "{said}");
}

#[test]
fn nothing_is_written_without_a_finding_or_over_the_source() {
    let project = patched("-DMOTION=to");
    project
        .run("export a.c -o bug")
        .exits(2)
        .says("has no difference");
    assert!(!project.path("bug").exists());
    project
        .run("export a.c -o . --candidate ./patched")
        .exits(2)
        .says("would replace the source");
}

#[test]
fn a_wrong_entry_is_checked_against_the_record_of_offemit() {
    let source = "#pragma omp declare target\nlong double scale;\n#pragma omp end declare target\n";
    let project = Project::with(&[("x.c", source)]);
    project
        .run("export x.c -o bug --candidate clang-22 --reference offemit --device x86_64")
        .exits(0);
    let (passes, said) = lit(&project, None);
    assert!(!passes && said.contains("error: CHECK"), "{said}");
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
        .exits(0);
    let (passes, said) = lit(&project, None);
    assert!(
        !passes && said.contains("-shared") && said.contains("exit status: -11"),
        "{said}"
    );
}
