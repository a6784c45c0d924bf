//! `offcheck toolchains`.

use std::process::ExitCode;

/// List or install toolchains
#[derive(clap::Args)]
pub(super) struct Arguments {}

pub(super) fn run(_arguments: Arguments) -> anyhow::Result<ExitCode> {
    anyhow::bail!("toolchains is not available yet")
}
