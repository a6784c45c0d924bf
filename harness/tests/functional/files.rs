//! Files and folders as users really have them.

use std::{
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::symlink},
};

use crate::project::{Project, SIMPLE};

const CORPUS: &str = "version = 1\ncandidate = \"clang-22\"\n";
const TEST: &str = "test --device x86_64";
const GOLDEN: &str = "corpus/golden/clang-22/x86_64/topic/x.c.contract";

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect()
}

#[test]
fn cases_behind_a_link_have_goldens() {
    let project = Project::with(&[("corpus/offcheck.toml", CORPUS), ("elsewhere/x.c", SIMPLE)]);
    symlink("../elsewhere", project.path("corpus/topic")).unwrap();
    project.run(TEST).exits(1).says("the golden is missing");
    project.run(&format!("{TEST} --bless")).exits(0);
    project.write(
        GOLDEN,
        &project.read(GOLDEN).replace("size = 4", "size = 8"),
    );
    project
        .run(&format!("{TEST} corpus/topic/x.c"))
        .exits(1)
        .says("the golden is stale");
}

#[test]
fn the_configuration_may_have_any_letter_case() {
    let project = Project::with(&[("corpus/Offcheck.TOML", CORPUS), ("corpus/x.c", SIMPLE)]);
    project
        .run(TEST)
        .exits(1)
        .says("the golden is missing")
        .says("clang-22 against clang-22");
}

#[test]
fn a_dangling_link_does_not_stop_its_folder() {
    let project = Project::with(&[
        ("corpus/offcheck.toml", CORPUS),
        ("corpus/topic/x.c", SIMPLE),
        ("corpus/y.c", SIMPLE),
    ]);
    for name in ["corpus/notes", "corpus/.#y.c"] {
        symlink("nowhere", project.path(name)).unwrap();
    }
    project
        .run(&format!("{TEST} --bless"))
        .exits(0)
        .says("2 passed")
        .says_once("leads nowhere");
    fs::remove_file(project.path("corpus/topic/x.c")).unwrap();
    symlink("nowhere", project.path("corpus/topic/x.c")).unwrap();
    project
        .run(&format!("{TEST} --bless"))
        .exits(2)
        .says("cannot read corpus/topic/x.c")
        .says("1 passed");
    assert!(project.path(GOLDEN).exists());
}

#[test]
fn a_name_that_is_not_utf8_keeps_its_golden() {
    let project = Project::with(&[("corpus/offcheck.toml", CORPUS)]);
    fs::write(
        project
            .path("corpus")
            .join(OsStr::from_bytes(b"gr\xf6\xdfe.c")),
        SIMPLE,
    )
    .unwrap();
    project
        .run(&format!("{TEST} --bless"))
        .exits(0)
        .says("1 golden written")
        .never_says("deleted");
    project.run(TEST).exits(0);
}

#[test]
fn padding_line_ends_and_utf16_give_the_clean_result_or_their_cause() {
    let case = format!("{SIMPLE}//@ flags: -DX\n// CONTRACT: host entry counter size = 4\n");
    let project = Project::with(&[
        ("corpus/offcheck.toml", CORPUS),
        ("corpus/topic/x.c", &case),
    ]);
    project.run(&format!("{TEST} --bless")).exits(0);

    fs::write(
        project.path(GOLDEN),
        utf16(&project.read(GOLDEN).replace('\n', " \t\r\n")),
    )
    .unwrap();
    fs::write(project.path("corpus/offcheck.toml"), utf16(CORPUS)).unwrap();
    project.write("corpus/topic/x.c", &case.replace('\n', "\r"));
    project
        .run(&format!("{TEST} --candidate offemit"))
        .exits(0)
        .says("1 case checked rules");

    fs::write(project.path("corpus/topic/x.c"), utf16(&case)).unwrap();
    project.run(TEST).exits(2).says("is in UTF-16LE");
    project.write("x.f90", "! a program\rend\r");
    project
        .run("audit x.f90")
        .exits(2)
        .says("ends its lines with CR alone");
}
