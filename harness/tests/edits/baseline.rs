//! A baseline accepts the edits that it lists, and no others.

use crate::{define, patched};

const ADDS_A_SLOT: &str = "'-DEXTRA=map(alloc:spare)'";

#[test]
fn it_accepts_its_edits_in_any_case_and_no_other_edit() {
    let project = patched(ADDS_A_SLOT);
    let diff = |rest: &str| {
        project.run(&format!(
            "diff --candidate ./patched --device x86_64 --no-cache {rest}"
        ))
    };
    diff("a.c b.c")
        .exits(1)
        .says("an `alloc` slot was added, in 2 cases");
    diff("a.c --save-baseline edits.toml")
        .exits(0)
        .says("wrote 2 edits");
    assert!(
        project
            .read("edits.toml")
            .contains("alloc, base = *, start = *, size = 4")
    );
    diff("b.c --baseline edits.toml").exits(0).says("1 known");
    project.write(
        "crlf.toml",
        &format!(
            "\u{feff}{}",
            project.read("edits.toml").replace('\n', "\r\n")
        ),
    );
    diff("b.c --baseline crlf.toml").exits(0);

    define(&project, &format!("{ADDS_A_SLOT} -DMOTION=to"));
    diff("b.c --baseline edits.toml")
        .exits(1)
        .says("a slot lost `from` and gained `to`")
        .never_says("slot was added");
    define(&project, "'-DEXTRA=map(alloc:p)'");
    diff("b.c --baseline edits.toml").exits(1);
}

#[test]
fn a_bad_file_is_refused_by_name() {
    let project = patched("");
    for (text, cause) in [
        ("version = 2", "version 2"),
        ("version = 1\n[[edit]]\nsummary = 'x'", "forms"),
        ("", "version = 1"),
    ] {
        project.write("edits.toml", text);
        project
            .run("diff a.c --baseline edits.toml")
            .exits(2)
            .says("cannot use the baseline edits.toml")
            .says(cause);
    }
}

#[test]
fn a_gate_needs_nothing_but_the_baseline() {
    let project = patched(ADDS_A_SLOT);
    project.write(
        "corpus/offcheck.toml",
        "version = 2\nreferences = ['clang-22']\n",
    );
    project.write("corpus/a.c", &project.read("a.c"));
    project
        .run("test --bless --candidate clang-22 --device x86_64")
        .exits(0);
    let policy = "version = 1\ncorpus = 'corpus'\ncandidate = './patched'\nreferences = ['clang-22']\ndevices = ['x86_64']\nsanitizers = []\n";
    project.write("gate.toml", policy);
    project.run("gate --policy gate.toml").exits(1);
    project.write("gate.toml", &format!("{policy}baseline = 'edits.toml'\n"));
    project
        .run("gate --policy gate.toml --save-baseline edits.toml")
        .exits(0);
    project.run("gate --policy gate.toml").exits(0);
    define(&project, &format!("{ADDS_A_SLOT} -DMOTION=to"));
    project
        .run("gate --policy gate.toml")
        .exits(1)
        .says("gained `to`");
}
