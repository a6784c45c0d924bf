//! `offcheck fuzz`.

use std::process::ExitCode;

/// Hunt for compiler faults with generated programs
#[derive(clap::Args)]
pub(super) struct Arguments {}

pub(super) fn run(_arguments: Arguments) -> anyhow::Result<ExitCode> {
    anyhow::bail!("fuzz is not available yet")
}
