//! Tests in the form of LLVM's offload/test, which get lit's verdict, and the rarer forms of RUN line.

use serde_json::Value;

use crate::{
    project,
    project::{Project, SIMPLE},
};

const BODY: &str = "#include <stdio.h>\n#include <stdlib.h>\n#ifndef N\n#define N 1\n#endif\n\
    int main(void) {\n int x = 0;\n#pragma omp target map(x)\n x = N;\n printf(\"x is %d\\n\", x);\n if (getenv(\"FAIL\")) abort();\n}\n";
const USUAL: &str = "// RUN: %libomptarget-compile-run-and-check-generic\n";

fn with_lines(lines: &str) -> Project {
    Project::with(&[("my tests/x.c", &format!("{lines}\n{BODY}"))])
}

#[test]
fn each_test_gets_the_verdict_of_lit() {
    let verdicts = [
        ("lit/empty_output.c", "failed"),
        ("lit/end_keyword.c", "passed"),
        ("lit/env_before_compile.c", "failed"),
        ("lit/flang_version.f90", "passed"),
        ("lit/optxx.cpp", "failed"),
        ("lit/prefix_after_check.c", "failed"),
        ("lit/requires_host.c", "failed"),
        ("lit/requires_regex.c", "failed"),
        ("lit/run_fail_exits.c", "failed"),
        ("lit/unrun_is_passed.c", "failed"),
        ("lit/xfail_two_runs.c", "known"),
    ];
    let project = project(&verdicts.map(|(name, _)| name));
    let mut found = Vec::new();
    for (toolchain, status) in [("clang-22", 1), ("flang-22", 0)] {
        project
            .run(&format!(
                "test lit --toolchain {toolchain} --report lit.json"
            ))
            .exits(status);
        let report: Value = serde_json::from_str(&project.read("lit.json")).unwrap();
        let text = |outcome: &Value, key: &str| outcome[key].as_str().unwrap().to_owned();
        let outcomes = report["outcomes"].as_array().unwrap().iter();
        found.extend(outcomes.map(|outcome| (text(outcome, "case"), text(outcome, "verdict"))));
    }
    found.sort();
    assert_eq!(
        found,
        verdicts.map(|(name, verdict)| (name.to_owned(), verdict.to_owned()))
    );
}

#[test]
fn each_toolchain_is_judged_with_the_tests_own_flags_and_environment() {
    let project = with_lines(
        "// RUN: %libomptarget-compile-generic -DN=2\n\
         // RUN: env LIBOMPTARGET_INFO=16 %libomptarget-run-generic 2>&1 | %fcheck-generic\n\
         // RUN: env FAIL=1 %libomptarget-run-fail-generic\n\
         // CHECK-DAG: Launching kernel\n// CHECK-DAG: x is 2",
    );
    project
        .run("test . --device nvptx64")
        .exits(0)
        .says("1 case ran on a simulated");
    project.patch_clang("set -- \"$@\" -UN -DN=3");
    project
        .run("diff . --run --candidate ./patched")
        .exits(1)
        .says_once("fails its lit test")
        .says("my tests/x.c:2")
        .says("x is 3");
}

#[test]
fn a_test_that_is_expected_to_fail_may_not_pass() {
    with_lines(&format!("{USUAL}// XFAIL: *\n// CHECK: x is 1"))
        .run("test . --toolchain clang-22")
        .exits(1)
        .says("is marked XFAIL, and passes");
}

#[test]
fn a_test_whose_program_did_not_run_is_a_skip_everywhere() {
    for lines in [
        &format!("{USUAL}// REQUIRES: gpu\n// CHECK: x is 1"),
        "// RUN: %libomptarget-compile-run-and-check-amdgcn-amd-amdhsa",
        &format!("{USUAL}// REQUIRES: ("),
    ] {
        let project = with_lines(lines);
        project
            .run("test . --toolchain clang-22 --report lit.xml")
            .exits(2)
            .says("1 skipped");
        assert!(project.read("lit.xml").contains("<error"));
        project
            .run("diff . --run --allow lit --report lit.xml")
            .exits(0)
            .says("1 skipped");
        assert!(project.read("lit.xml").contains("<skipped"));
    }
    let project = with_lines("// RUN: %libomptarget-compile-generic");
    project.write(
        "gate.toml",
        "version = 1\ncorpus = 'my tests'\nreferences = ['clang-22']\ndevices = ['x86_64']\nsanitizers = []\n",
    );
    project
        .run("gate --policy gate.toml")
        .exits(1)
        .says("a required check did not run");
}

#[test]
fn a_sanitizer_watches_the_tests_program() {
    let project = Project::with(&[(
        "x.c",
        "// RUN: %libomptarget-compile-and-run-generic\n#include <stdlib.h>\n\
         int main(void) {\n int *p = malloc(4), x;\n#pragma omp target map(from : x)\n x = 1;\n p[x] = 0;\n}\n",
    )]);
    project
        .run("test x.c --toolchain clang-22 --sanitize asan")
        .exits(1)
        .says("heap-buffer-overflow")
        .says("the compiler was not checked");
}

#[test]
fn each_compile_of_a_test_can_be_audited() {
    with_lines(
        "// RUN: %libomptarget-compile-generic -DN=oops && %libomptarget-run-generic\n\
         // RUN: %libomptarget-compileoptxx-run-and-check-generic --check-prefix=A",
    )
    .run("audit . --device x86_64")
    .exits(2)
    .says("RUN line 1")
    .never_says("RUN line 2")
    .says("1 kernel checked");
}

#[test]
fn a_device_line_needs_no_host_line() {
    let c = format!(
        "// RUN: %clang_cc1 -fopenmp -triple nvptx64-nvidia-cuda -fopenmp-is-target-device -emit-llvm %s -o -\n{SIMPLE}"
    );
    let fortran = "! RUN: %flang_fc1 -emit-hlfir -fopenmp -fopenmp-is-target-device -triple amdgcn-amd-amdhsa %s -o -\n\
        !$omp target map(k)\nk = 1\n!$omp end target\nend\n";
    Project::with(&[("x.c", &c), ("y.f90", fortran)])
        .run("audit .")
        .exits(0)
        .says("flang-22, amdgcn")
        .says("2 kernels checked");
}
