//! `offcheck bisect`.

use std::process::ExitCode;

/// Find the toolchain or commit where a case changes
#[derive(clap::Args)]
pub(super) struct Arguments {}

pub(super) fn run(_arguments: Arguments) -> anyhow::Result<ExitCode> {
    anyhow::bail!("bisect is not available yet")
}
