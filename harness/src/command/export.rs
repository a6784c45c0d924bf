//! `offcheck export`.

use std::path::PathBuf;

use anyhow::Result;

use super::options::Choosing;
use crate::{
    export::{self, Confirmation, Exported},
    model::Status,
    report::{console, text::shell},
    toolchain::Workbench,
};

/// Write a finding as a lit test and a bug report for LLVM
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  offcheck export small.cpp -o bug/ --candidate build/bin/clang --reference clang-22 --fact map-types
  offcheck export small.cpp -o bug/ --toolchain clang-22
  offcheck export small.c -o bug/ --run --candidate clang-22 --reference offemit

With no toolchain named, it takes a crash or an audit error of clang-22, else a difference from offemit.
Shrink the file with `offcheck reduce` first.
Exit status: 0 the files are written, and lit has confirmed the test; 2 otherwise.")]
pub(super) struct Arguments {
    /// The folder for the test, its lit.cfg.py and report.md
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    choosing: Choosing,
}

pub(super) fn run(Arguments { output, choosing }: Arguments) -> Result<Status> {
    let bench = Workbench::new(choosing.compiling.timeout(None))?;
    let (case, wanted) = choosing.wanted()?;
    let Exported {
        finding,
        faulty,
        confirmation,
        test,
        report,
    } = export::run(case, &wanted, &output, &bench)?;
    let lit = shell(&["lit".into(), "-v".into(), output.display().to_string()]);
    let (verdicts, status) = match confirmation {
        Confirmation::Fails {
            passes_with: Some(sound),
        } => (
            format!("the test fails with {faulty}, and passes with {sound}"),
            Status::Ok,
        ),
        Confirmation::Fails { passes_with: None } => (
            format!("the test fails with {faulty}; no compiler was seen to pass it"),
            Status::Ok,
        ),
        Confirmation::NotRun(reason) => (
            format!("the test was not run, since {reason}; Debian's package is llvm-22-tools"),
            Status::Incomplete,
        ),
    };
    console::print(&format!(
        "wrote {} and {}\n  finding: {finding}\n      lit: {verdicts}\n    rerun: {lit}\n",
        test.display(),
        report.display()
    ))?;
    Ok(status)
}
