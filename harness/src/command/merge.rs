//! `offcheck merge`.

use std::path::PathBuf;

use anyhow::Result;

use super::{invocation, options};
use crate::{
    gate,
    model::{RunError, Status},
    report::{
        Destinations, ReportFile,
        merge::{self, Merged},
    },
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
    /// Also write a report: .json, .xml (JUnit), .html or .md; repeatable
    #[arg(long = "report", value_name = "FILE", value_parser = options::report_file())]
    reports: Vec<ReportFile>,
    /// Show every finding in full, known ones and text diffs included
    #[arg(short, long)]
    verbose: bool,
}

pub(super) fn run(
    Arguments {
        parts,
        reports,
        verbose,
    }: Arguments,
) -> Result<Status> {
    Destinations {
        files: &reports,
        verbose,
        command: invocation::words(),
        inputs: &parts,
    }
    .report(|| {
        let Merged {
            mut run,
            was_split,
            missing,
        } = merge::read(&parts)?;
        if run.setup.policy.is_none() {
            let is_empty = run.outcomes.is_empty() && run.errors.is_empty();
            let empty =
                is_empty.then(|| "no case applies to these toolchains and devices".to_owned());
            run.errors.extend(
                missing
                    .or(empty)
                    .map(|message| RunError::new(None, message)),
            );
        } else if was_split {
            let rerun = [vec![invocation::program()], run.setup.command.clone()].concat();
            gate::judge_whole(&mut run, missing, &rerun);
        }
        Ok(run)
    })
}
