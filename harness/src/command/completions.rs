//! `offcheck completions`.

use std::process::ExitCode;

/// Print a shell completion script
#[derive(clap::Args)]
pub(super) struct Arguments {}

pub(super) fn run(_arguments: Arguments) -> anyhow::Result<ExitCode> {
    anyhow::bail!("completions is not available yet")
}
