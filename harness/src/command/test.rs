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
  offcheck test llvm-project/offload/test --toolchain ./build/bin/clang
  offcheck test --tag valgrind --sanitize valgrind
  offcheck test --device nvptx64 --sanitize gpu")]
pub(super) struct Arguments {
    /// Cases, or folders of them
    #[arg(default_value = "corpus", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Check this one toolchain against the rules, the audit and the expected results, with no comparison
    #[arg(long, value_name = "T", conflicts_with_all = ["candidate", "references", "bless", "run_once"])]
    toolchain: Option<String>,
    /// Write the goldens from the reference, and delete orphaned ones
    #[arg(long)]
    bless: bool,
    /// Run each program with the first reference that can, and only compile it with the others
    #[arg(long)]
    run_once: bool,
    /// Build the candidate's programs with common flags, such as `-O3 -g`, that differ by case;
    /// each ROUND gives other ones
    #[arg(long, value_name = "ROUND", num_args = 0..=1, require_equals = true, default_missing_value = "0")]
    vary_flags: Option<u32>,
    #[command(flatten)]
    comparing: Comparing,
}

pub(super) fn run(
    Arguments {
        paths,
        toolchain,
        bless,
        run_once,
        vary_flags,
        comparing,
    }: Arguments,
) -> Result<Status> {
    suite::report(&comparing.running, &comparing.compiling.flags, || {
        let mut cases = comparing.suite(Mode::Test { bless }, &paths, None)?;
        cases.choice.lone = toolchain;
        cases.settings.runs_once = run_once;
        cases.settings.flag_round = vary_flags;
        suite::run(&cases, comparing.timeout(), &comparing.running)
    })
}
