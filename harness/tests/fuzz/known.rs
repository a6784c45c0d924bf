//! `--known`: for whom a test is left out, and what the stored files mean.

use crate::project::Project;

/// The last release wrote the first of these files, and shipped the second. Never edit them.
const STORED_ENTRIES: &str = include_str!("stored/entries.toml");
const STORED_PROFILES: &str = include_str!("stored/profiles.toml");

const CHEAPLY: &str = "--no-run --device x86_64 --count 1 --known known.toml --out found";
/// clang rejects this one test, for the fault in `STORED_ENTRIES`.
const REJECTED: &str = "--profile entries --seed 62 --tests 1";

fn knowing(compiler: &str, construct: &str) -> Project {
    let known = format!(
        "version = 2\n[[fault]]\ncase = 'old.c'\ncompilers = ['{compiler}']\ncause = ['{construct}']\n"
    );
    Project::with(&[("known.toml", &known)])
}

#[test]
fn a_test_is_left_out_only_for_the_toolchain_that_has_the_fault() {
    knowing("clang", "struct")
        .run(&format!("fuzz --profile maps --tests 5 {CHEAPLY}"))
        .exits(0)
        .says("the candidate offemit: 5 of 5 tests passed\n")
        .says("the reference clang-22: 2 of 5 tests passed, 3 left out\n")
        .says_once("3 left out for old.c");
}

#[test]
fn a_test_that_one_toolchain_is_spared_still_fails_the_other() {
    knowing("offemit", "partial initializer")
        .run(&format!("fuzz {REJECTED} {CHEAPLY}"))
        .exits(1)
        .says("the candidate offemit: 0 of 1 test passed, 1 left out\n")
        .says("fault of the reference clang-22: rejects valid code");
}

#[test]
fn a_construct_that_does_not_exist_is_refused() {
    knowing("clang", "nested strcut")
        .run(&format!("fuzz {CHEAPLY}"))
        .exits(2)
        .says("cannot read the known faults in known.toml")
        .says("unknown construct `nested strcut`; the nearest is `nested struct`");
}

#[test]
fn in_entries_a_stored_fault_excuses_only_its_symptom() {
    let project = Project::with(&[("known.toml", STORED_ENTRIES)]);
    let fuzz = format!("fuzz --toolchain clang-22 {REJECTED} {CHEAPLY}");
    let excuses = || {
        project
            .run(&fuzz)
            .exits(0)
            .says("clang-22: 0 of 1 test passed, 1 failed for known faults\n");
    };
    excuses();
    // The file that the campaign wrote has the same meaning.
    project.write("known.toml", &project.read("found/faults.toml"));
    excuses();
    project.write("known.toml", &STORED_ENTRIES.replace("host", "device"));
    project.run(&fuzz).exits(1).says("rejects valid code");
}

#[test]
fn in_other_profiles_a_stored_fault_leaves_tests_out() {
    for (stored, case) in [
        (STORED_ENTRIES, "reference_compile_187.cpp"),
        (STORED_PROFILES, "variables/var_sparse_array_init.cpp"),
    ] {
        Project::with(&[("known.toml", stored)])
            .run(&format!(
                "fuzz --toolchain clang-22 --profile units --seed 31 --tests 1 {CHEAPLY}"
            ))
            .exits(2)
            .says(&format!("1 left out for {case}"));
    }
}
