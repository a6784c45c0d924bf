//! `offcheck merge`.

use std::{fs, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};

use super::{
    reports::{self, ReportFile},
    session,
};
use crate::{
    gate,
    report::{json, merge},
};

/// Join the JSON reports of shards into the report of the whole run
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  offcheck merge shard-*.json --report all.json --report all.html
  offcheck merge run.json --report run.xml           one report, in another format")]
pub(super) struct Arguments {
    /// One JSON report for each shard
    #[arg(required = true, value_name = "REPORT")]
    parts: Vec<PathBuf>,
    /// Also write a report: .json, .xml (JUnit) or .html; repeatable
    #[arg(long = "report", value_name = "FILE", value_parser = ReportFile::parser())]
    reports: Vec<ReportFile>,
    /// Show every finding in full, known ones and text diffs included
    #[arg(short, long)]
    verbose: bool,
}

pub(super) fn run(arguments: Arguments) -> Result<ExitCode> {
    let mut parts = Vec::new();
    for path in arguments.parts {
        let run = fs::read_to_string(&path)
            .map_err(anyhow::Error::from)
            .and_then(|text| json::read(&text))
            .with_context(|| format!("cannot read {}", path.display()))?;
        parts.push((path, run));
    }
    let was_split = parts.iter().any(|(_, run)| run.setup.shard.is_some());
    let (mut run, missing) = merge::join(parts)?;
    if run.setup.policy.is_none() {
        run.errors.extend(missing);
        if run.outcomes.is_empty() && run.errors.is_empty() {
            run.errors
                .push("no case applies to these toolchains and devices".to_owned());
        }
    } else if was_split {
        let rerun = [&session::command_line("gate")[..1], &run.setup.command].concat();
        gate::judge_whole(&mut run, missing, &rerun);
    }
    reports::tell(&run, &arguments.reports, arguments.verbose)
}
