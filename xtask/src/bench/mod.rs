//! `cargo xtask bench`: speed and memory as ratios from one run, beside their goals.
//!
//! A benchmark is a file with a `run` function, and a line in [`BENCHMARKS`].

mod emitter;
mod filecheck;
mod fuzz;
mod gpu;
mod harness;
mod measure;
mod passes;
mod source;

use std::{ffi::OsString, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};
use xshell::Shell;

use crate::{
    builds::{self, Programs},
    packages::{self, Need},
};

type Benchmark = fn(&mut Bench) -> Result<()>;

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("emitter-headers", emitter::headers),
    ("emitter-scale", emitter::scale),
    ("filecheck", filecheck::run),
    ("fuzz", fuzz::run),
    ("gpu", gpu::run),
    ("harness-chain", harness::chain),
    ("harness-corpus", harness::corpus),
    ("harness-rerun", harness::rerun),
    ("harness-scale", harness::scale),
];

/// The bound that a ratio should keep.
#[derive(Clone, Copy)]
enum Goal {
    AtMost(f64),
    AtLeast(f64),
}

/// What a benchmark works with.
struct Bench {
    /// The release builds.
    programs: Programs,
    /// An empty folder, removed when the benchmark ends.
    scratch: PathBuf,
    missed_goals: usize,
}

impl Bench {
    /// Writes a file into the scratch folder and returns its path.
    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.scratch.join(name);
        std::fs::write(&path, contents)
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    /// Prints a measured ratio beside its goal.
    fn ratio(&mut self, what: &str, ratio: f64, goal: Goal) {
        let (is_met, relation, bound) = match goal {
            Goal::AtMost(bound) => (ratio <= bound, "at most", bound),
            Goal::AtLeast(bound) => (ratio >= bound, "at least", bound),
        };
        let verdict = if is_met { "met" } else { "MISSED" };
        println!("  {what:<52}{ratio:>8.2}  goal: {relation} {bound}, {verdict}");
        self.missed_goals += usize::from(!is_met);
    }
}

/// Runs the named benchmarks, or all. The status is 1 if a goal was missed.
pub(crate) fn run(shell: &Shell, names: &[OsString]) -> Result<ExitCode> {
    let benchmarks = crate::select(BENCHMARKS, |(name, _)| name, names)?;
    packages::install(shell, Need::Bench)?;
    let mut bench = Bench {
        programs: builds::release(shell)?,
        scratch: PathBuf::new(),
        missed_goals: 0,
    };
    for (name, benchmark) in benchmarks {
        println!("{name}");
        let scratch = shell.create_temp_dir()?;
        bench.scratch = scratch.path().to_owned();
        benchmark(&mut bench).with_context(|| format!("benchmark {name}"))?;
    }
    Ok(ExitCode::from(u8::from(bench.missed_goals > 0)))
}
