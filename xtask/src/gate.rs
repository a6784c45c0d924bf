//! `cargo xtask gate`: installs packages, makes the release and ASan builds, and runs the gate.

use std::{
    ffi::OsString,
    os::unix::process::CommandExt,
    process::{Command, ExitCode},
};

use anyhow::{Context, Result};
use xshell::Shell;

use crate::{
    builds::{self, Fault, Sanitizer},
    packages::{self, Need},
};

pub(crate) fn run(shell: &Shell, arguments: &[OsString]) -> Result<ExitCode> {
    packages::install(shell, Need::Sanitize)?;
    let offcheck = builds::release(shell)?.offcheck;
    let mut command = Command::new(&offcheck);
    command
        .arg("gate")
        .args(arguments)
        .current_dir(shell.current_dir());
    // offemit's ASan build says nothing about another candidate.
    let names = |option: &str| {
        arguments
            .iter()
            .any(|word| word.as_encoded_bytes().starts_with(option.as_bytes()))
    };
    if !["--candidate", "--asan-candidate", "--policy"]
        .into_iter()
        .any(names)
    {
        let offemit = builds::offemit(shell, Sanitizer::Asan, Fault::Absent)?;
        // The path is relative, so that shards in different checkouts record the same one.
        command.arg("--asan-candidate").arg(
            offemit
                .strip_prefix(shell.current_dir())
                .unwrap_or(&offemit),
        );
    }
    Err(command.exec()).with_context(|| format!("cannot run {}", offcheck.display()))
}
