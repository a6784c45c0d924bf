//! `offcheck reduce`.

use std::process::ExitCode;

/// Shrink a file while its finding persists
#[derive(clap::Args)]
pub(super) struct Arguments {}

pub(super) fn run(_arguments: Arguments) -> anyhow::Result<ExitCode> {
    anyhow::bail!("reduce is not available yet")
}
