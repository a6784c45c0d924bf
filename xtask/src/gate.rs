//! `cargo xtask gate`: installs packages, makes the release and ASan builds, and runs the gate.

use std::{
    ffi::OsString,
    io,
    os::unix::process::CommandExt,
    process::{Command, ExitCode},
};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::{
    builds::{self, Sanitizer},
    packages::{self, Need},
};

pub(crate) fn run(shell: &Shell, arguments: &[OsString]) -> Result<ExitCode> {
    packages::install(shell, Need::Sanitize)?;
    let offcheck = builds::release(shell)?.offcheck;
    packages::install_runtime(shell, &offcheck)?;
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
        // They belong to no shard, so the first one runs them.
        let mut words = arguments.iter().map(|word| word.to_string_lossy());
        if !names("--shard")
            || words.any(|word| word.trim_start_matches("--shard=").starts_with("1/"))
        {
            slow_tests(shell)?;
        }
        let offemit = builds::offemit(shell, Sanitizer::Asan)?;
        // The path is relative, so that shards in different checkouts record the same one.
        command.arg("--asan-candidate").arg(
            offemit
                .strip_prefix(shell.current_dir())
                .unwrap_or(&offemit),
        );
    }
    Err(command.exec()).with_context(|| format!("cannot run {}", offcheck.display()))
}

/// The tests that take too long for `cargo xtask test`, or download compilers and NVIDIA's tools.
fn slow_tests(shell: &Shell) -> Result<()> {
    packages::install(shell, Need::Test)?;
    builds::debug(shell)?;
    let mut tests = cmd!(
        shell,
        "cargo test --workspace --tests -- --ignored --skip record_this_machines_gpu"
    );
    let is_present = |name: &str| {
        cmd!(shell, "{name} --version")
            .ignore_stderr()
            .read()
            .is_ok()
    };
    if !["micromamba", "mamba", "conda"].into_iter().any(is_present) {
        eprintln!(
            "xtask: the comparison with NVIDIA's tools does not run: it needs micromamba, mamba or conda"
        );
        tests = tests.args(["--skip", "oracle"]);
    }
    // Standard output is kept for the gate's report.
    let status = Command::from(tests).stdout(io::stderr()).status()?;
    ensure!(status.success(), "the slow tests failed");
    Ok(())
}
