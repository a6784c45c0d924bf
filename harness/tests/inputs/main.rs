//! Lit tests and compilation databases as input; bisecting, reducing and listing toolchains.

mod bisect;
mod database;
mod history;
mod lit;
#[path = "../functional/project.rs"]
mod project;
mod reduce;
mod toolchains;

use std::process::Command;

use project::Project;

/// Runs a line of shell in the project, and gives what it printed.
#[track_caller]
fn shell(project: &Project, line: &str) -> String {
    let mut command = Command::new("sh");
    command.current_dir(project.path("")).args(["-ec", line]);
    for role in ["AUTHOR", "COMMITTER"] {
        command
            .env(format!("GIT_{role}_NAME"), "Tester")
            .env(format!("GIT_{role}_EMAIL"), "tester@example.invalid");
    }
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "`{line}` failed:\n{text}");
    text
}

/// Every file under a folder, with its size and the time of its last change.
fn listing(project: &Project, folder: &str) -> String {
    shell(
        project,
        &format!("find {folder} -printf '%p %s %C@\\n' | sort"),
    )
}
