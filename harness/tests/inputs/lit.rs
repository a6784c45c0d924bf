//! Lit tests as input.

use crate::{
    listing,
    project::{Project, SIMPLE},
};

const PAIRS: &str = "\
// RUN: %clang_cc1 -verify -fopenmp -x c++ -triple powerpc64le-unknown-unknown -DSIZE=8 \\
// RUN:   -fopenmp-targets=nvptx64-nvidia-cuda -emit-llvm-bc %s -o %t.bc
// RUN: %clang_cc1 -fopenmp -x c++ -triple nvptx64-unknown-unknown -DSIZE=8 -emit-llvm %s -fopenmp-is-device -fopenmp-host-ir-file-path %t.bc -o - | FileCheck %s; touch pwned
// RUN: %clang_cc1 -fopenmp -x c++ -triple i386-unknown-unknown -DSIZE=4 -fopenmp-targets=i386-pc-linux-gnu -emit-llvm-bc %s -o %t.bc
// RUN: %clang_cc1 -fopenmp -x c++ -triple i386-pc-linux-gnu -DSIZE=4 -DSMALL -emit-llvm %s -fopenmp-is-device -fopenmp-host-ir-file-path %t.bc -o -
// RUN: %clang_cc1 -fopenmp -x c++ -triple x86_64-unknown-linux -DSIZE=8 -fopenmp-targets=x86_64-pc-linux-gnu -emit-llvm %s -o - '-DX=$(touch pwned)'
// RUN: %clang_cc1 -fopenmp -x c++ -fopenmp-targets=i386-pc-linux-gnu -include-pch %t -emit-llvm %s -o -
// RUN: %clang_cc1 -fopenmp -triple i386-pc-linux-gnu -emit-llvm %s -fopenmp-is-device -fopenmp-host-ir-file-path %t-other.bc
#include <stdbool.h>
static_assert(sizeof(void *) == SIZE, \"the triple is the RUN line's\");
#pragma omp declare target
#if defined SMALL && defined PATCHED
char table[2];
#else
char table[3];
#endif
#pragma omp end declare target
void f() {
#pragma omp target
  table[0]++;
}
";

fn suite() -> Project {
    let plain = format!("// RUN: %clang_cc1 -fopenmp -emit-llvm %s -o -\n{SIMPLE}");
    Project::with(&[
        ("suite/pairs.c", &PAIRS.replace('\n', "\r\n")),
        ("suite/plain.c", &plain),
    ])
}

#[test]
fn each_pair_is_a_variant_and_the_rest_is_listed() {
    let project = suite();
    let before = listing(&project, "suite");
    project
        .run("diff suite --candidate clang-22 --reference clang-22")
        .exits(0)
        .says("nvptx64")
        .says("i386")
        .says("x86_64")
        .says("precompiled header")
        .says("suite/pairs.c:7")
        .says("no usable host line")
        .says("the RUN line does not offload");
    assert_eq!(listing(&project, "suite"), before);
    assert!(!project.path("pwned").exists());
}

#[test]
fn a_patch_shows_in_the_variant_that_it_changes() {
    let project = suite();
    project.patch_clang("set -- \"$@\" -DPATCHED");
    let toolchains = "--candidate ./patched --reference clang-22";
    project
        .run(&format!("diff suite {toolchains}"))
        .exits(1)
        .says("the variable size changed")
        .says("diff suite/pairs.c:5");
    project
        .run(&format!("diff suite/pairs.c:3 {toolchains}"))
        .exits(0);
    project
        .run(&format!("diff suite/pairs.c:9 {toolchains}"))
        .exits(2)
        .says("no RUN line starts here");
}

#[test]
fn the_audit_takes_the_pairs() {
    suite()
        .run("audit suite -- -DPATCHED")
        .exits(1)
        .says("audit suite/pairs.c:5")
        .says("the host line has no device line");
}

#[test]
fn a_test_without_a_pair_does_not_pass() {
    suite()
        .run("diff suite/plain.c --candidate clang-22")
        .exits(2)
        .says("nothing in suite/plain.c can be used");
}
