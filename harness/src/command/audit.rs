//! `offcheck audit`.

use std::process::ExitCode;

/// Find faults between the host and device modules of one toolchain
#[derive(clap::Args)]
pub(super) struct Arguments {}

pub(super) fn run(_arguments: Arguments) -> anyhow::Result<ExitCode> {
    anyhow::bail!("audit is not available yet")
}
