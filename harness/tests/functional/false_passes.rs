//! What did not run, or was not compared, must not pass.

use std::fs;

use crate::project::{Project, SIMPLE};

const SAME: &str = "--candidate clang-22 --device x86_64";

#[test]
fn cases_whose_checks_would_not_run() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/functional/verdicts");
    for (name, status, words) in [
        (
            "launches_unused.c",
            2,
            ":11: this directive applied to nothing",
        ),
        (
            "output_rule_unused.c",
            2,
            ":12: this rule applied to nothing",
        ),
        ("rule_without_colon.c", 2, "a `:` must follow `CONTRACT`"),
        ("run_on_gpu_only.c", 2, "only on the x86_64 device"),
        ("unrelated_ifdef.cpp", 1, "error[kernel-body]"),
    ] {
        let project = Project::with(&[(
            name,
            &fs::read_to_string(format!("{folder}/{name}")).unwrap(),
        )]);
        project
            .run(&format!("test {name}"))
            .exits(status)
            .says(words)
            .never_says("1 passed");
    }
}

#[test]
fn test_says_what_the_audit_could_not_check() {
    let source = SIMPLE.replace("seen = counter;", "seen = counter * LANES;");
    let source =
        format!("#ifdef __NVPTX__\n#define LANES 32\n#else\n#define LANES 4\n#endif\n{source}");
    Project::with(&[("x.c", &source)])
        .run("test x.c --candidate clang-22 --device nvptx64")
        .exits(0)
        .says_once("note[kernel-body]: x.c: unchecked: ");
}

#[test]
fn a_run_without_offload_code_has_checked_nothing() {
    let project = Project::with(&[("x.c", SIMPLE), ("plain.c", "int f(void) { return 1; }\n")]);
    for command in [
        "diff x.c --run --candidate clang-22",
        "audit x.c",
        "test x.c --candidate clang-22",
    ] {
        let command = format!("{command} --device x86_64");
        project
            .run(&format!("{command} -- -fno-openmp"))
            .exits(2)
            .says("no file has any offload code")
            .says("0 kernels checked");
        project
            .run(&format!("{command} --allow offload -- -fno-openmp"))
            .exits(0)
            .says("1 skipped");
    }
    project
        .run("audit x.c plain.c")
        .exits(0)
        .says("1 kernel checked");
}

#[test]
fn programs_that_fail_alike_have_not_passed() {
    Project::with(&[("x.c", &SIMPLE.replace("!= 3", "!= 4"))])
        .run(&format!("diff x.c --run {SAME}"))
        .exits(2)
        .says("both programs exited with status 1")
        .says("--allow status");
}

#[test]
fn a_reference_without_a_runtime_does_not_drop_run() {
    let corpus = "version = 1\nreferences = [\"clang-22\", \"clang-19\"]\n";
    Project::with(&[
        ("corpus/offcheck.toml", corpus),
        ("corpus/x.c", &format!("{SIMPLE}//@ run\n")),
    ])
    .run("test --bless --candidate clang-19 --reference clang-19 --device x86_64")
    .exits(2)
    .says("the program was not run");
}

#[test]
fn a_known_wrong_result_does_not_excuse_a_link_failure() {
    let case = SIMPLE.replace("!= 3", "!= 4")
        + "//@ run\n//@ known: reference miscomputes\n//@ because: it is wrong\n";
    let project = Project::with(&[
        ("corpus/offcheck.toml", "version = 1\n"),
        ("corpus/x.c", &case),
    ]);
    let test = "test --bless --candidate ./patched --device x86_64";
    project.patch_clang("");
    project.run(test).exits(0);
    project.patch_clang(r#"case "$*" in *-latomic*) set -- "$@" -lmissing;; esac"#);
    project
        .run(test)
        .exits(1)
        .says("the program of the candidate ./patched does not link");
}

#[test]
fn the_environment_does_not_change_a_verdict() {
    let overflow = "int main(void) {\n int a[8] = {0}, *p = a;\n#pragma omp target map(p[0:4])\n p[4] = 1;\n}\n";
    let project = Project::with(&[
        ("overflow.c", overflow),
        ("x.c", SIMPLE),
        (".valgrindrc", "-q\n"),
    ]);
    let variables = [
        ("UBSAN_OPTIONS", "log_path=elsewhere"),
        ("LSAN_OPTIONS", "log_path=elsewhere"),
        ("ASAN_SYMBOLIZER_PATH", "/bin/false"),
        ("VALGRIND_OPTS", "-q"),
        ("OMP_TARGET_OFFLOAD", "disabled"),
    ];
    let home = project.path("");
    let variables = [&variables[..], &[("HOME", home.to_str().unwrap())]].concat();
    project
        .run_with(
            &variables,
            &format!("diff overflow.c --run --sanitize asan --allow asan-compiler {SAME}"),
        )
        .exits(1)
        .says("heap-buffer-overflow");
    project
        .run_with(&variables, "diff x.c --sanitize valgrind --device x86_64")
        .exits(0)
        .says("ran the candidate under valgrind");
}

#[test]
fn a_run_that_stops_early_replaces_the_last_report() {
    let project = Project::with(&[("x.c", SIMPLE)]);
    let reports = "--report r.json --report r.xml --report r.html";
    project.run(&format!("diff x.c {SAME} {reports}")).exits(0);
    // A report that is only converted is not lost.
    project
        .run("merge r.json absent.json --report r.json")
        .exits(2);
    project.run("merge r.json").exits(0);
    project
        .run(&format!("diff x.c --candidate ./absent {reports}"))
        .exits(2);
    for name in ["r.json", "r.xml", "r.html"] {
        assert!(
            project
                .read(name)
                .contains("the run did not finish: the toolchain `./absent`"),
            "{name}"
        );
    }
}

#[test]
fn a_unit_that_its_build_does_not_offload_has_not_passed_the_audit() {
    let entry = |file: &str, flags: &str| serde_json::json!({"directory": ".", "file": file, "command": format!("cc {flags} -c {file}")});
    let database = serde_json::json!([
        entry("offloaded.c", "-fopenmp --offload-arch=sm_70"),
        entry("host.c", "-fopenmp"),
        entry("serial.c", ""),
        entry("plain.c", "-fopenmp"),
    ]);
    let project = Project::with(&[
        ("compile_commands.json", &database.to_string()),
        ("offloaded.c", SIMPLE),
        ("host.c", SIMPLE),
        ("serial.c", SIMPLE),
        ("plain.c", "int f(void) { return 1; }\n"),
    ]);
    for unit in ["host.c", "serial.c"] {
        project
            .run(&format!("audit -p . {unit}"))
            .exits(2)
            .says("the build does not offload");
    }
    project.run("audit -p . offloaded.c plain.c").exits(0);
}

#[test]
fn a_mapper_whose_references_are_not_counted_is_a_finding() {
    let case = include_str!("../../../corpus/generated/mapper_reference_count.c");
    let (without_known_lines, _) = case.split_once("//@ known").unwrap();
    Project::with(&[("x.c", without_known_lines)])
        .run("diff x.c --device x86_64")
        .exits(1)
        .says("mapper-1-counted")
        .says("never unmaps it");
}
