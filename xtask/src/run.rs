//! `cargo xtask run`: set up, build, and hand over to offcheck.

use std::{
    ffi::OsString,
    os::unix::process::CommandExt,
    process::{Command, ExitCode},
};

use anyhow::{Context, Result};
use xshell::Shell;

use crate::{
    builds,
    packages::{self, Need},
};

pub(crate) fn run(shell: &Shell, arguments: &[OsString]) -> Result<ExitCode> {
    let wants_sanitizer = arguments
        .iter()
        .any(|argument| argument.as_encoded_bytes().starts_with(b"--sanitize"));
    packages::install(
        shell,
        if wants_sanitizer {
            Need::Sanitize
        } else {
            Need::Run
        },
    )?;
    let offcheck = builds::release(shell)?.offcheck;
    packages::install_runtime(shell, &offcheck)?;
    let mut command = Command::new(&offcheck);
    if arguments.is_empty() {
        command.arg("test").current_dir(shell.current_dir());
    } else {
        // Paths among the arguments are relative to the user's working directory.
        command.args(arguments);
    }
    // Replacing this process leaves signals and the exit status to offcheck.
    Err(command.exec()).with_context(|| format!("cannot run {}", offcheck.display()))
}
