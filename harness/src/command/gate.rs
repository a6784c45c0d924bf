//! `offcheck gate`.

use std::process::ExitCode;

/// Apply a release policy
#[derive(clap::Args)]
pub(super) struct Arguments {}

pub(super) fn run(_arguments: Arguments) -> anyhow::Result<ExitCode> {
    anyhow::bail!("gate is not available yet")
}
