//! `offcheck diff`.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::{invocation, options::Comparing, programs::Programs, suite};
use crate::{
    engine::{Mode, TextDiff, modules},
    model::Status,
    toolchain::Workbench,
};

/// Compare two toolchains on any files, or two modules
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  offcheck diff app.cpp --candidate clang-22 --reference clang-19 -- -Iinclude
  offcheck diff clang/test/OpenMP --candidate build/bin/clang --reference base/bin/clang
  offcheck diff tests/ --candidate clang-23 --reference clang-22 --contract-only --report edits.md
  offcheck diff -p build --candidate clang-22 --reference clang-19
  offcheck diff tests/ --run --sanitize asan
  offcheck diff app.c --run --device nvptx64 --sanitize gpu
  offcheck diff main.c solver.c --run --link --arg 100 --tolerance 1e-9
  offcheck diff app/ --app-build 'make CC=\"$CC\"' --app-run ./app --candidate clang-22 --reference clang-19
  offcheck diff --ir old.ll new.ll")]
pub(super) struct Arguments {
    /// Sources or lit tests, folders of them, or TEST:LINE for one RUN line; with -p, some of its units
    #[arg(required_unless_present = "database", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The units of this compile_commands.json, or of the one in this folder
    #[arg(short = 'p', value_name = "BUILD", conflicts_with_all = ["run", "ir"])]
    database: Option<PathBuf>,
    /// Also build and run each file, on x86_64 (Fortran on nvptx64) or on each --device, and compare
    /// exit status, output, launches and transfers
    #[arg(long)]
    run: bool,
    /// The paths are two modules of textual IR, the old and the new
    #[arg(long, conflicts_with_all = ["run", "app_build", "candidate", "references", "devices", "gpu", "sanitize", "filter", "tag", "flags"])]
    ir: bool,
    /// Compare the contracts, and leave out the text diff
    #[arg(long)]
    contract_only: bool,
    /// Compare device modules after LLVM's optimizer, at -O2 unless FLAGS name a level
    #[arg(long, conflicts_with_all = ["ir", "app_build"])]
    optimized: bool,
    #[command(flatten)]
    programs: Programs,
    #[command(flatten)]
    comparing: Comparing,
}

pub(super) fn run(
    Arguments {
        paths,
        database,
        run,
        ir,
        contract_only,
        optimized,
        programs,
        comparing,
    }: Arguments,
) -> Result<Status> {
    let Comparing {
        running, compiling, ..
    } = &comparing;
    suite::report(running, &compiling.flags, || {
        if ir {
            let [old, new] = &paths[..] else {
                bail!("--ir needs two files, the old module and the new");
            };
            let rerun = [vec![invocation::program()], invocation::words()].concat();
            let mut settings = comparing.settings(Mode::Diff { run: false })?;
            if contract_only {
                settings.text_diff = TextDiff::Omitted;
            }
            return modules::diff(
                [old, new],
                &settings,
                &rerun,
                &Workbench::new(comparing.timeout())?,
            );
        }
        let run = run || programs.is_application();
        let mut cases = comparing.suite(Mode::Diff { run }, &paths, database)?;
        cases.inputs.grouping = programs.grouping(comparing.sanitize)?;
        programs.results.apply(&mut cases.settings, run)?;
        cases.rerun.end.splice(..0, programs.results.words());
        cases.settings.optimized = optimized;
        if contract_only {
            cases.settings.text_diff = TextDiff::Omitted;
        }
        let switches = [
            (contract_only, "--contract-only"),
            (optimized, "--optimized"),
        ];
        let given = switches.into_iter().filter(|(is_given, _)| *is_given);
        cases
            .rerun
            .end
            .splice(..0, given.map(|(_, word)| word.to_owned()));
        suite::run(&cases, comparing.timeout(), running)
    })
}
