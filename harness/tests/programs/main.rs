//! Programs of every release, whole applications, and the tests of LLVM's offload/test.

mod application;
mod found;
mod gcc;
mod linked;
mod obstacles;
mod offload_test;
mod output;
#[allow(dead_code, reason = "shared with other test binaries")]
#[path = "../functional/project.rs"]
mod project;
mod release_23;
mod releases;

use std::{fs, path::Path};

use project::Project;

/// A project with these files of the `cases` folder.
fn project(names: &[&str]) -> Project {
    let (project, cases) = (
        Project::with(&[]),
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs/cases"),
    );
    for name in names {
        project.write(name, &fs::read_to_string(cases.join(name)).unwrap());
    }
    project
}
