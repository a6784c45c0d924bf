//! `offcheck merge`.

use std::process::ExitCode;

/// Join the JSON reports of shards
#[derive(clap::Args)]
pub(super) struct Arguments {}

pub(super) fn run(_arguments: Arguments) -> anyhow::Result<ExitCode> {
    anyhow::bail!("merge is not available yet")
}
