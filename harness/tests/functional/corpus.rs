//! Goldens and `offcheck.toml`.

use std::fs;

use crate::project::{Project, SIMPLE};

const GOLDEN: &str = "corpus/golden/clang-22/x86_64/topic/x.c.contract";

#[test]
fn goldens_are_missing_then_blessed_then_stale_then_orphaned() {
    let project = Project::with(&[
        (
            "corpus/offcheck.toml",
            "version = 1\ncandidate = \"clang-22\"\n",
        ),
        ("corpus/topic/x.c", SIMPLE),
        ("corpus/topic/Inputs/helper.c", "this is no case"),
    ]);
    let test = |options: &str| project.run(&format!("test --device x86_64 {options}"));
    test("")
        .exits(1)
        .says("the golden is missing")
        .says("test --bless corpus/topic/x.c");
    assert!(!project.path(GOLDEN).exists());
    test("--bless").exits(0).says("1 golden written");
    let blessed = project.read(GOLDEN);

    project.write(
        GOLDEN,
        &blessed.replace("counter size = 4", "counter size = 8"),
    );
    test("")
        .exits(1)
        .says("the golden is stale: the entry size changed");
    project.write(GOLDEN, &blessed.replace("contract 2", "contract 3"));
    test("--bless").exits(2).says("format version 3");
    project.write(GOLDEN, &blessed.replace('\n', "\r\n"));
    test("").exits(0);

    fs::rename(
        project.path("corpus/topic/x.c"),
        project.path("corpus/topic/y.c"),
    )
    .unwrap();
    test("").exits(1).says("orphaned");
    test("--bless").exits(0).says("1 orphaned golden deleted");
    assert!(!project.path(GOLDEN).exists());
}

#[test]
fn a_newer_or_misspelt_configuration_is_refused() {
    let project = Project::with(&[
        ("corpus/offcheck.toml", "version = 3\nnovelty = 1\n"),
        ("corpus/x.c", SIMPLE),
    ]);
    project.run("test").exits(2).says("it has version 3");
    project.write("corpus/offcheck.toml", "version = 1\nrefrences = []\n");
    project.run("test").exits(2).says("refrences");
}
