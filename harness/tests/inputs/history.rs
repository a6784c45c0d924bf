//! Bisecting over the commits of a generated repository.

use crate::{
    project::{Project, SIMPLE},
    shell,
};

/// A compiler that is clang 22 with the flags of a file, read when it is built.
const SCRIPT_BUILD: &str = r#"test ! -e broken && printf '#!/bin/sh\nexec clang-22 "$@" %s\n' "$(cat flags)" > cc && chmod +x cc"#;

/// A stand-in for offemit that needs no LLVM, and that frees its name early if `FAULT` says so.
const EMITTER: &str = r#"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "fault.h"
int main(int count, char **words) {
  if (strcmp(words[1], "--version") == 0) return puts("offemit 0.0.0") < 0;
  char *parent = strdup("parent");
  if (FAULT) free(parent);
  volatile char first = parent[0];
  for (int index = 1; index < count; index++)
    for (int side = 0; side < 2 && strcmp(words[index], "-o") == 0; side++) {
      char path[4096];
      snprintf(path, sizeof path, "%s/%s.ll", words[index + 1], side ? "x86_64" : "host");
      FILE *module = fopen(path, "w");
      fputs("target triple = \"x86_64-pc-linux-gnu\"\n", module);
      fclose(module);
    }
}
"#;

/// A commit for each line of shell, after one that is tagged `good`.
fn repository(changes: &[&str]) -> Project {
    let project = Project::with(&[
        ("a.c", SIMPLE),
        ("repo/flags", ""),
        ("repo/build.sh", SCRIPT_BUILD),
        ("repo/emitter.c", EMITTER),
        ("repo/fault.h", "#define FAULT 0\n"),
    ]);
    shell(
        &project,
        "cd repo; git init -qb main; git add .; git commit -qm start; git tag good",
    );
    for (number, change) in (1..).zip(changes) {
        shell(
            &project,
            &format!(
                "cd repo; {change}; git add .; git commit -q --allow-empty -m 'change {number}'"
            ),
        );
    }
    project
}

const BISECT: &str = "bisect a.c --device x86_64 --repository repo --git good..main";
const WITH_SCRIPT: &str = "--build 'sh build.sh' --candidate cc";
const HIDE: &str = "echo -fvisibility=hidden > flags";

/// The subject of the commit on the report's line that starts with `label`.
fn named<'t>(report: &'t str, label: &str) -> &'t str {
    let line = report
        .lines()
        .find_map(|line| line.trim().strip_prefix(label));
    line.unwrap().trim().split_once(' ').unwrap().1
}

#[test]
fn finds_the_commit_past_a_broken_one_and_leaves_the_checkout_alone() {
    let project = repository(&[":", ":", ":", "touch broken", "rm broken", HIDE, ":", ":"]);
    shell(
        &project,
        "cd repo; echo edited >> build.sh; touch staged; git add staged",
    );
    let state = || {
        shell(
            &project,
            "cd repo; git status --short; git worktree list; git reflog; git for-each-ref; ls -A",
        )
    };
    let before = state();
    let ran = project
        .run(&format!("{BISECT} {WITH_SCRIPT}"))
        .exits(0)
        .says("the build exited with status 1")
        .says("host entry counter");
    assert_eq!(named(&ran.text, "last old:"), "change 5");
    assert_eq!(named(&ran.text, "first new:"), "change 6");
    assert_eq!(state(), before);
}

#[test]
fn broken_commits_leave_a_range() {
    let project = repository(&[":", &format!("touch broken; {HIDE}"), "rm broken"]);
    let ran = project
        .run(&format!("{BISECT} {WITH_SCRIPT}"))
        .exits(2)
        .says("skips leave a range");
    assert_eq!(named(&ran.text, "last old:"), "change 1");
    assert_eq!(named(&ran.text, "first new:"), "change 3");
}

#[test]
fn a_long_broken_end_stops_the_search() {
    repository(&[":", "touch broken", ":", ":", ":", ":", ":", ":", ":"])
        .run(&format!("{BISECT} {WITH_SCRIPT}"))
        .exits(2)
        .says("8 commits at one end cannot be checked");
}

#[test]
fn follows_a_merged_branch() {
    let project = repository(&[
        "git checkout -qb topic",
        HIDE,
        ":",
        "git checkout -q main",
        "git merge -q --no-edit topic",
    ]);
    let ran = project.run(&format!("{BISECT} {WITH_SCRIPT}")).exits(0);
    assert_eq!(named(&ran.text, "first new:"), "change 2");
}

#[test]
fn finds_a_use_after_free() {
    let project = repository(&[":", "echo '#define FAULT 1' > fault.h", ":"]);
    for (tool, flag, report) in [
        ("asan", "-fsanitize=address", "heap-use-after-free"),
        ("valgrind", "-gdwarf-4", "Invalid read"),
    ] {
        let build = format!("--build 'clang-22 {flag} emitter.c -o emitter' --candidate emitter");
        let ran = project
            .run(&format!("{BISECT} {build} --sanitize {tool}"))
            .exits(0)
            .says(report);
        assert_eq!(named(&ran.text, "first new:"), "change 2");
    }
    project
        .run(&format!("{BISECT} {WITH_SCRIPT} --sanitize asan"))
        .exits(2)
        .says("built without ASan");
}

#[test]
fn a_sanitizer_that_checked_nothing_has_not_passed() {
    let bisect = BISECT.replace("x86_64", "nvptx64");
    repository(&[":"])
        .run(&format!("{bisect} {WITH_SCRIPT} --sanitize gpu"))
        .exits(2)
        .says("the sanitizer checked nothing");
}

#[test]
fn bad_ranges_and_builds_are_named() {
    let project = repository(&[":"]);
    for (options, message) in [
        ("main --build : --candidate cc", "needs GOOD..BAD"),
        (
            "goood..main --build : --candidate cc",
            "`goood` is no commit",
        ),
        ("main..good --build : --candidate cc", "not an ancestor"),
        (
            "good..main --build false --candidate cc",
            "neither end can be checked",
        ),
        ("good..main --build : --candidate cc", "does not exist"),
    ] {
        project
            .run(&format!("bisect a.c --repository repo --git {options}"))
            .exits(2)
            .says(message);
    }
}

#[test]
fn a_submodule_does_not_stop_the_checkouts() {
    let add = "git init -q ../part; git -C ../part commit -q --allow-empty -m part; \
        git -c protocol.file.allow=always submodule -q add ../part; git config submodule.recurse true";
    let ran = repository(&[add, HIDE, "true"])
        .run(&format!("{BISECT} {WITH_SCRIPT}"))
        .exits(0);
    assert_eq!(named(&ran.text, "first new:"), "change 2");
}
