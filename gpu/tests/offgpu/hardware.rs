//! Each form of instruction gives the bits that a real GPU gave.

use std::fs::File;

use crate::support::{Folder, Ran};

#[test]
fn every_form_gives_the_recorded_results() {
    let folder = Folder::with(&["ptx/driver.h", "ptx/forms.c", "ptx/forms.txt"]);
    folder.run("clang-22 -w -O1 forms.c -o forms").exits(0);
    let ran = Ran::of(
        folder
            .command("run ./forms")
            .stdin(File::open(folder.path("forms.txt")).unwrap()),
    );
    let recorded = String::from_utf8(folder.read("forms.txt")).unwrap();
    let different: Vec<_> = recorded
        .lines()
        .zip(ran.stdout.lines())
        .filter(|(recorded, own)| recorded != own)
        .collect();
    assert!(different.is_empty(), "{different:#?}");
    ran.is_clean().prints(&recorded);
}
