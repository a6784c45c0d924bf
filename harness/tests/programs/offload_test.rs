//! Tests in the form of LLVM's offload/test, and the rarer forms of RUN line.

use crate::project::{Project, Ran, SIMPLE};

const BODY: &str = "#include <stdio.h>\n#include <stdlib.h>\n#ifndef N\n#define N 1\n#endif\n\
    int main(void) {\n int x = 0;\n#pragma omp target map(x)\n x = N;\n printf(\"x is %d\\n\", x);\n return !!getenv(\"FAIL\");\n}\n";
const USUAL: &str = "// RUN: %libomptarget-compile-run-and-check-generic\n";

fn test(lines: &str) -> Ran {
    Project::with(&[("x.c", &format!("{lines}\n{BODY}"))])
        .run("test x.c --device x86_64 --candidate clang-22")
}

#[test]
fn check_lines_hold_for_the_output_with_the_tests_own_flags() {
    test(&format!("{USUAL}// CHECK: x is 2"))
        .exits(1)
        .says("x is 2");
    test("// RUN: %libomptarget-compile-generic -DN=2\n// RUN: %libomptarget-run-generic 2>&1 | %fcheck-generic --check-prefix=A,B\n// A: x is\n// B-SAME: 2")
        .exits(0);
}

#[test]
fn a_failure_may_be_expected() {
    let run = |environment| {
        format!(
            "// RUN: %libomptarget-compile-generic && env {environment}=1 %libomptarget-run-fail-generic"
        )
    };
    test(&run("FAIL")).exits(0);
    test(&run("OTHER")).exits(1).says("must fail");
    test(&format!(
        "{USUAL}// XFAIL: x86_64-pc-linux-gnu\n// CHECK: x is 2"
    ))
    .exits(0)
    .says("1 known");
    test(&format!("{USUAL}// XFAIL: *\n// CHECK: x is 1"))
        .exits(1)
        .says("XFAIL");
}

#[test]
fn a_test_for_another_device_has_not_passed() {
    for line in [
        "REQUIRES: amdgcn-amd-amdhsa",
        "REQUIRES: gpu",
        "UNSUPPORTED: x86_64-pc-linux-gnu",
    ] {
        test(&format!("{USUAL}// {line}\n// CHECK: x is 1")).exits(2);
    }
}

#[test]
fn an_ignored_line_is_counted() {
    test(&format!(
        "{USUAL}// RUN: %profdata show %t\n// CHECK: x is 1"
    ))
    .exits(0)
    .says("x.c:2")
    .says("1 only in part, with RUN lines ignored");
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
