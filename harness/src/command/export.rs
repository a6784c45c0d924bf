//! `offcheck export`.

use std::path::PathBuf;

use anyhow::Result;

use super::options::Choosing;
use crate::{
    export::{self, Exported},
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
Shrink the file with `offcheck reduce` first. Exit status: 0 the files are written; 2 otherwise.")]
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
        test,
        report,
    } = export::run(case, &wanted, &output, &bench)?;
    let lit = shell(&["lit".into(), "-v".into(), output.display().to_string()]);
    console::print(&format!(
        "wrote {} and {}\n  finding: {finding}\n    check: {lit}, which fails with {faulty}\n",
        test.display(),
        report.display()
    ))?;
    Ok(Status::Ok)
}
