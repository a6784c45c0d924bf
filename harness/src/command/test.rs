//! `offcheck test`.

use std::path::PathBuf;

use anyhow::Result;

use super::{options::Comparing, suite};
use crate::{engine::Mode, model::Status};

/// Run every check on a corpus: diff, rules, goldens, diagnostics and execution
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  offcheck test
  offcheck test corpus/variables --candidate ./build/bin/clang --reference clang-22
  offcheck test --tag valgrind --sanitize valgrind
  offcheck test --device nvptx64 --sanitize gpu")]
pub(super) struct Arguments {
    /// Cases, or folders of them
    #[arg(default_value = "corpus", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write the goldens from the reference, and delete orphaned ones
    #[arg(long)]
    bless: bool,
    /// Run each program with the first reference that can, and only compile it with the others
    #[arg(long)]
    run_once: bool,
    #[command(flatten)]
    comparing: Comparing,
}

pub(super) fn run(
    Arguments {
        paths,
        bless,
        run_once,
        comparing,
    }: Arguments,
) -> Result<Status> {
    suite::report(&comparing.running, &comparing.compiling.flags, || {
        let mut cases = comparing.suite(Mode::Test { bless }, &paths, None)?;
        cases.settings.runs_once = run_once;
        suite::run(&cases, comparing.timeout(), &comparing.running)
    })
}
