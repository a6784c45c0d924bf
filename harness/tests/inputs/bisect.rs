//! Bisecting over real releases.

use crate::project::{Project, Ran, SIMPLE};

const RELEASES: &str = "clang-13,clang-14,clang-15,clang-16,clang-19,clang-22";
const CONSTRUCTED: &str = "\
#pragma omp declare target
int seed() { return 20; }
int first = seed();
#pragma omp end declare target
";

fn bisect(source: &str, toolchains: &str, options: &str) -> Ran {
    Project::with(&[("a.cpp", source)]).run(&format!(
        "bisect a.cpp --device x86_64 --toolchains {toolchains} {options}"
    ))
}

#[test]
fn hidden_variables_end_in_14() {
    bisect(CONSTRUCTED, RELEASES, "--fact 'variable first visibility'")
        .exits(0)
        .says("last old:  clang-13\n  first new: clang-14")
        .says("- device variable first visibility = hidden")
        .says("+ device variable first visibility = protected");
}

#[test]
fn constructor_names_lose_an_underscore_in_16() {
    bisect(CONSTRUCTED, RELEASES, "--fact 'host entry .*_ctor size'")
        .exits(0)
        .says("first new: clang-16")
        .says("- host entry __omp_offloading__D_F_first_l3_ctor")
        .says("+ host entry __omp_offloading_D_F_first_l3_ctor")
        .says_once("it changes again by clang-22");
}

#[test]
fn constructor_entries_are_gone_by_19() {
    bisect(
        CONSTRUCTED,
        RELEASES,
        "--fact 'host entry .*(?<only>_ctor) '",
    )
    .exits(0)
    .says("last old:  clang-16\n  first new: clang-19")
    .says("entry facts are gone");
}

#[test]
fn a_toolchain_that_cannot_build_the_case_is_skipped() {
    let without = |release| {
        format!("#if __clang_major__ == {release}\n#error not here\n#endif\n{CONSTRUCTED}")
    };
    let options = "--fact 'entry first section'";
    bisect(&without(19), "clang-16,clang-19,clang-22", options)
        .exits(2)
        .says("skips leave a range")
        .says("last old:  clang-16\n  skipped clang-19: it does not compile the case");
    bisect(&without(16), "clang-16,clang-19,clang-22", options)
        .exits(0)
        .says("last old:  clang-19\n  first new: clang-22")
        .says("= llvm_offload_entries")
        .says("note: skipped clang-16");
}

#[test]
fn a_crash_at_an_end_makes_it_watch_the_verdict() {
    let source = format!(
        "#if __clang_major__ >= 19\n#pragma clang __debug llvm_fatal_error\n#endif\n{SIMPLE}"
    );
    bisect(&source, "clang-16,clang-19,clang-22", "")
        .exits(0)
        .says("the verdict changes in clang-19")
        .says("new verdict: crashed");
}

#[test]
fn an_audit_error_is_part_of_the_verdict() {
    bisect(CONSTRUCTED, "clang-14,clang-15,clang-16", "--verdict")
        .exits(0)
        .says("the verdict changes in clang-15")
        .says("old verdict: failed\nnew verdict: passed");
}

#[test]
fn no_change_says_that_both_ends_pass() {
    bisect(SIMPLE, "clang-22,clang-19,clang-22", "")
        .exits(2)
        .says("no change: the contract is the same at both ends, and both pass")
        .says("no program was run")
        .never_says("clang-19");
}

#[test]
fn no_change_says_that_both_ends_fail() {
    let same_contract = format!("{SIMPLE}// HOST: no such text\n");
    let same_crash = format!("#pragma clang __debug llvm_fatal_error\n{SIMPLE}");
    let same_result = SIMPLE.replace("!= 3", "== 3");
    for (source, options, fault) in [
        (same_contract, "", "a rule fails"),
        (same_crash, "", "clang-22 crashed"),
        (
            same_result,
            "--run",
            "on x86_64, its program exited with status 1",
        ),
    ] {
        bisect(&source, "clang-22,clang-22", options)
            .exits(2)
            .says("is the same at both ends, and both fail")
            .says(&format!("new end: clang-22 fails: {fault}"));
    }
}

#[test]
fn one_crash_is_told_from_another() {
    let source = "#if __clang_major__ >= 22\n#pragma clang __debug llvm_fatal_error\n#else\n#pragma clang __debug crash\n#endif\n";
    bisect(source, "clang-19,clang-22", "")
        .exits(0)
        .says("the failure changes in clang-22");
}

#[test]
fn typos_are_named() {
    bisect(SIMPLE, "clang-19,clang-22", "--fact sectoin")
        .exits(2)
        .says("matches nothing");
    bisect(SIMPLE, "clang-19,clnag-20,clang-22", "")
        .exits(2)
        .says("`clnag-20` is not on PATH");
}
