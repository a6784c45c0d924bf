//! A baseline accepts the edits that it lists, and no others.

use crate::{define, patched, project::Project};

const ADDS_A_SLOT: &str = "'-DEXTRA=map(alloc:spare)'";

#[test]
fn it_accepts_its_edits_in_any_case_and_no_other_edit() {
    let project = patched(ADDS_A_SLOT);
    let diff = |rest: &str| {
        project.run(&format!(
            "diff --candidate ./patched --device x86_64 --contract-only --no-cache {rest}"
        ))
    };
    diff("a.c b.c")
        .exits(1)
        .says("an `alloc` slot was added, in 2 cases");
    diff("a.c --save-baseline edits.toml")
        .exits(0)
        .says("wrote 1 edit");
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
        ("version = 3", "version 3"),
        ("version = 1\n[[edit]]\nsummary = 'x'", "forms"),
        (
            "version = 2\n[[edit]]\nsummary = 'x'\nforms = []\ndevice = 'z80'",
            "no device `z80`",
        ),
        ("", "version = 2"),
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

#[test]
fn one_change_in_the_text_accepts_no_other() {
    let source = "#ifndef FACTOR\n#define FACTOR 1\n#endif\nvoid f(int x) {\n#pragma omp target map(x)\n x *= FACTOR;\n}\n";
    let project = Project::with(&[("x.c", source)]);
    let diff = |factor: u8, option: &str| {
        project.patch_clang(&format!("set -- \"$@\" -DFACTOR={factor}"));
        project.run(&format!(
            "diff x.c --candidate ./patched --device x86_64 --{option} edits.toml"
        ))
    };
    diff(2, "save-baseline").exits(0);
    diff(2, "baseline").exits(0);
    diff(3, "baseline").exits(1).says("IR differs");
}

#[test]
fn a_failure_is_accepted_in_its_own_file_from_any_folder() {
    let source = "#ifdef WRONG\n#error\n#endif\nvoid f(void) {\n#pragma omp target\n;\n}\n";
    let project = Project::with(&[("a/main.c", source), ("b/main.c", source)]);
    project.patch_clang("set -- \"$@\" -DWRONG");
    let options = "--candidate ./patched --device x86_64";
    project
        .run(&format!("diff a {options} --save-baseline edits.toml"))
        .exits(0);
    project
        .run(&format!(
            "diff b/../a/main.c {options} --baseline edits.toml"
        ))
        .exits(0);
    project
        .run(&format!("diff b {options} --baseline edits.toml"))
        .exits(1);
}
