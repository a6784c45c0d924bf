//! Directives and rules do what they say, and none is silently ignored.

use crate::project::{Project, Ran, SIMPLE};

/// Tests `SIMPLE` with `comments` after it, from line 10 on.
fn test(comments: &str, options: &str) -> Ran {
    let project = Project::with(&[(
        "x.c",
        &format!("\u{feff}{SIMPLE}{comments}\n").replace('\n', "\r\n"),
    )]);
    project.run(&format!("test x.c {options}"))
}

const SAME: &str = "--candidate clang-22 --device x86_64";

#[test]
fn what_would_be_ignored_is_an_error() {
    for (comment, message) in [
        (
            "//@ flgas: -O1",
            "x.c:10: unknown directive `flgas`; did you mean `flags`?",
        ),
        ("// @ run", "would be ignored"),
        ("//@ [nvtpx] run", "`nvtpx` in a condition"),
        ("//@ known: host entry counter size", "needs a `because`"),
        ("//@ unit: absent.c", "does not exist"),
        ("// HOST-NXT: x", "x.c:10"),
        ("// DEVCIE: @counter = global", "x.c:10"),
        ("/* HOST: x */", "would not run"),
        ("//@launches 3", "needs a colon"),
        ("// OUTPUT never printed", "a `:` must follow `OUTPUT`"),
        (
            "// [gpu] DEVICE-NOT define",
            "a `:` must follow `DEVICE-NOT`",
        ),
        ("// HOST : define", "a `:` must follow `HOST`"),
        ("// [gpu] device: define", "did you mean `DEVICE:`?"),
        ("// CONTRCT: what it says", "did you mean `CONTRACT:`?"),
        (
            "// contract: host entry counter size = 9",
            "did you mean `CONTRACT:`?",
        ),
        ("// [amdgcn] DEVICE: x", "never holds"),
    ] {
        test(comment, SAME).exits(2).says(message);
    }
}

#[test]
fn prose_is_no_near_miss() {
    test("// Output: nothing at all.\n// Host and device agree.\n#if 1\n#endif // HOST only\n//@warning Doxygen", SAME).exits(0);
}

#[test]
fn rules_bind_each_toolchain_under_its_own_release() {
    let rules = "// [19] HOST: section \"omp_offloading_entries\"\n// [22+ cpu] CONTRACT: host entry counter size = 8\n// DEVICE: @__omp_offloading_D_F_main_l[[@LINE-6]](";
    test(
        rules,
        "--candidate clang-22 --reference clang-19 --device x86_64",
    )
    .exits(1)
    .says_once("a rule fails")
    .says("a rule fails on the contract of the candidate clang-22")
    .says("x.c:11");
}

#[test]
fn an_expected_error_must_come_from_its_pass() {
    let source = "//@ device-flags: -DBAD\n#ifdef BAD\n#error planted\n#endif\n";
    test(
        &format!("{source}//@ device-error: error: plant{{{{e}}}}d"),
        SAME,
    )
    .exits(0);
    test(&format!("{source}//@ device-error: other words"), SAME)
        .exits(1)
        .says("does not print the expected diagnostic");
    test(&format!("{source}//@ host-error: planted"), SAME)
        .exits(1)
        .says("not in the host pass");
    test("//@ host-error: planted", SAME)
        .exits(1)
        .says("accepts the file");
}

#[test]
fn a_known_divergence_covers_its_facts_and_must_occur() {
    let project = Project::with(&[]);
    project.patch_clang("set -- \"$@\" -DVALUE=2");
    let test = |known: &str| {
        let variable = "#ifndef VALUE\n#define VALUE 1\n#endif\nint v = VALUE;\n#pragma omp declare target to(v)\n";
        project.write(
            "x.c",
            &format!("{variable}{known}//@ known: * ir text\n//@ because: it is patched\n"),
        );
        project.run("test x.c --candidate ./patched --device x86_64")
    };
    test("//@ known: * variable v initializer\n")
        .exits(0)
        .says("1 known divergence in 1 case; -v lists them")
        .never_says("it is patched");
    project
        .run("test x.c --candidate ./patched --device x86_64 -v")
        .exits(0)
        .says("because: it is patched");
    test("//@ known: host variable v initializer\n")
        .exits(1)
        .says("fact: device variable v initializer");
    test("//@ known: * variable v initializer\n//@ known: host entry v *\n")
        .exits(1)
        .says("`host entry v *` no longer occurs");
}

#[test]
fn valgrind_does_not_wait_for_the_pass_after_an_expected_failure() {
    test(
        "#error planted\n//@ host-error: planted\n",
        "--reference clang-22 --device x86_64 --sanitize valgrind --timeout 120",
    )
    .exits(0)
    .says("ran the candidate under valgrind");
}
