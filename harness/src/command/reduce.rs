//! `offcheck reduce`.

use std::{num::NonZeroUsize, path::PathBuf, time::Duration};

use anyhow::{Context, Result};
use regex::Regex;

use super::{invocation, options::Compiling};
use crate::{
    case::{self, Inputs},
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
    /// A source, or TEST:LINE of a lit test; it is not changed
    file: PathBuf,
    /// The case to write
    #[arg(short, long, value_name = "OUT", required_unless_present = "predicate")]
    output: Option<PathBuf>,
    /// Take the file's flags from this compile_commands.json, or from the one in this folder
    #[arg(short = 'p', value_name = "BUILD")]
    database: Option<PathBuf>,
    /// Keep the finding whose name, rule or title matches [default: the gravest]
    #[arg(long, value_name = "REGEX")]
    fact: Option<Regex>,
    /// Keep a crash or an audit finding of this toolchain [default: clang-22 or flang-22]
    #[arg(long, value_name = "T", conflicts_with_all = ["candidate", "reference"])]
    toolchain: Option<String>,
    /// Keep a difference between this toolchain and the reference [default: offemit]
    #[arg(long, value_name = "T")]
    candidate: Option<String>,
    /// The toolchain to compare with [default: clang-22 or flang-22]
    #[arg(long, value_name = "T")]
    reference: Option<String>,
    /// Keep a wrong result or a hang of one toolchain's program, while the other's runs cleanly
    #[arg(long, conflicts_with_all = ["toolchain", "fact"])]
    run: bool,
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
    compiling: Compiling,
}

pub(super) fn run(arguments: Arguments) -> Result<Status> {
    let (file, compiling) = (&arguments.file, &arguments.compiling);
    if let Some(predicate) = &arguments.predicate {
        let finding = Predicate::parse(predicate)?.check(file, &case::read_source(file)?)?;
        return Ok(finding.map_or(Status::Failed, |_| Status::Ok));
    }
    let case = Inputs {
        paths: vec![file.clone()],
        database: arguments.database,
        ..Inputs::default()
    }
    .only_case(console::say)?;
    let reduction = Reduction {
        output: arguments.output.context("-o is missing")?,
        fact: arguments.fact,
        toolchain: arguments.toolchain,
        candidate: arguments.candidate,
        reference: arguments.reference,
        run: arguments.run,
        devices: if arguments.run {
            compiling.devices_to_run(&case)?
        } else {
            compiling.devices_of(&case)?
        },
        flags: compiling.flags(),
        timeout: compiling
            .timeout
            .filter(|_| arguments.run)
            .unwrap_or(if arguments.run {
                RUN_TIMEOUT
            } else {
                compiling.timeout(None)
            }),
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
