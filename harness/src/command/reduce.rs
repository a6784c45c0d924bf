//! `offcheck reduce`.

use std::{num::NonZeroUsize, path::PathBuf, time::Duration};

use anyhow::{Context, Result};

use super::{invocation, options::Choosing};
use crate::{
    case,
    model::Status,
    reduce::{Predicate, Reduced, Reduction},
    report::{console, text::shell},
};

/// With `--run`, many variants loop for ever.
const RUN_TIMEOUT: Duration = Duration::from_secs(10);

/// Shrink a file while the same finding persists, into a corpus case
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  offcheck reduce app.cpp -o small.cpp --toolchain clang-22 --fact kernel-body
  offcheck reduce app.cpp -o small.cpp --candidate clang-22 --reference clang-19 --fact map-types
  offcheck reduce app.c -o small.c --run --candidate clang-22 --reference clang-19
  offcheck reduce src/solver.cpp -p build -o small.cpp

With no toolchain named, it keeps a crash or an audit error of clang-22, else a difference from offemit.
Exit status: 0 a smaller file is written; 2 otherwise.")]
pub(super) struct Arguments {
    /// The case to write
    #[arg(short, long, value_name = "OUT", required_unless_present = "predicate")]
    output: Option<PathBuf>,
    /// Run all of C-Vise's passes: a smaller file, after a far longer time
    #[arg(long)]
    thorough: bool,
    /// Stop after this long, and write the smallest file so far
    #[arg(long, value_name = "SECONDS")]
    time: Option<u32>,
    /// Work in this new folder, and leave the copy and predicate.sh there
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// How many variants are tried at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// What predicate.sh passes
    #[arg(long, hide = true)]
    predicate: Option<String>,
    #[command(flatten)]
    choosing: Choosing,
}

pub(super) fn run(arguments: Arguments) -> Result<Status> {
    let (file, compiling) = (&arguments.choosing.file, &arguments.choosing.compiling);
    if let Some(predicate) = &arguments.predicate {
        let finding = Predicate::parse(predicate)?.check(file, &case::read_source(file)?)?;
        return Ok(finding.map_or(Status::Failed, |_| Status::Ok));
    }
    let (case, wanted) = arguments.choosing.wanted()?;
    let reduction = Reduction {
        output: arguments.output.context("-o is missing")?,
        timeout: match wanted.run {
            true => compiling.timeout.unwrap_or(RUN_TIMEOUT),
            false => compiling.timeout(None),
        },
        wanted,
        thorough: arguments.thorough,
        limit: Duration::from_secs(arguments.time.unwrap_or(u32::MAX).into()),
        keep: arguments.keep,
        jobs: arguments.jobs,
    };
    let Reduced {
        sizes: [before, after],
        finding,
        rerun,
    } = reduction.run(case)?;
    let (output, rerun) = (
        reduction.output.display(),
        shell(&[vec![invocation::program()], rerun].concat()),
    );
    console::print(&format!(
        "wrote {output}: {after} bytes of code, from {before}\n  finding: {finding}\n    rerun: {rerun}\n"
    ))?;
    Ok(Status::Ok)
}
