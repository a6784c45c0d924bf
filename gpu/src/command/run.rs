//! `offgpu run`: starts the command, and serves its driver calls until it ends.

use std::{
    env,
    ffi::{OsStr, OsString},
    fs,
    io::{self, Write},
    num::NonZeroUsize,
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
    thread,
};

use anyhow::{Context, Result};
use clap::{builder::PossibleValuesParser, value_parser};
use rustix::process::Pid;
use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM},
    iterator::Signals,
};

use super::{
    child::{Shortage, die_of, wait},
    outputs::Outputs,
    serve::{self, Options},
};
use crate::{
    checks::Selection,
    model::{Fault, Problem},
    nvidia::{
        Architecture, Settings,
        toolkit::{self, Needed, compiler},
    },
    protocol,
    reports::{CHECKS, Log, Policy, Report, Symbols, suppressions},
};

/// These three are as in `env` and `timeout`.
pub(super) const OWN_FAILURE: u8 = 125;
const CANNOT_START: u8 = 126;
const NOT_FOUND: u8 = 127;

pub(super) const HELP: &str = "\
Examples:
  offgpu run -- clang-22 -fopenmp --offload-arch=sm_70 -g x.c -o x
  offgpu run -- ./x

The exit status is the command's, or 1 if that is 0 and a check reported an error.
It is 125 if offgpu itself fails, and 126 or 127 if the command cannot start.";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Checks {
    /// Only the faults that stop a kernel: addresses, traps and barriers
    Addresses,
    /// Also races and uninitialized memory within a kernel
    Kernels,
    /// Also stale copies, and races between kernels, transfers and the host
    All,
}

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// What to check
    #[arg(long, value_enum, default_value = "all", value_name = "SET")]
    check: Checks,
    /// Report nothing of this check; can be repeated
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(CHECKS), hide_possible_values = true)]
    skip_check: Vec<String>,
    /// Leave out the reports that this file lists
    #[arg(long, value_name = "FILE")]
    suppressions: Option<PathBuf>,
    /// Write a suppression for each report to this file, in place of reporting it
    #[arg(long, value_name = "FILE")]
    save_suppressions: Option<PathBuf>,
    /// Let an OpenMP program pass that launches no kernel
    #[arg(long)]
    allow_no_launch: bool,
    /// GPUs for each process
    #[arg(long, value_name = "N", default_value = "1", value_parser = value_parser!(u8).range(1..=16))]
    devices: u8,
    /// Threads for one kernel [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Run blocks and warps in another legal order, which this number chooses
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Also write the reports to this file: .json, .xml for JUnit, or .sarif; can be repeated
    #[arg(long, value_name = "FILE")]
    report: Vec<PathBuf>,
    /// Write the launches, the transfers and the lines that never ran to this file: .html, .json, or
    /// .info for lcov; can be repeated
    #[arg(long, value_name = "FILE")]
    profile: Vec<PathBuf>,
    /// Print no reports and no summary
    #[arg(long)]
    quiet: bool,
    /// The GPU to pose as [default: the one that the program was built for, or sm_70]
    #[arg(long, value_name = "sm_N")]
    arch: Option<Architecture>,
    /// The clang or flang that the command builds with, which decides whether the stand-in device
    /// runtime is needed [default: the command if it is a compiler, or clang-22]
    #[arg(long, value_name = "COMPILER")]
    toolchain: Option<PathBuf>,
    /// The build or the program, with its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Arguments {
    fn policy(&self) -> Result<Policy> {
        let read = |path: &PathBuf| {
            let text = fs::read_to_string(path).map_err(anyhow::Error::from);
            let parsed = text.and_then(|text| suppressions::parse(&text));
            parsed.with_context(|| format!("cannot read the suppressions in {}", path.display()))
        };
        // Saving adds to a file, and so loses none of the reasons that are written there.
        let saved = self
            .save_suppressions
            .as_ref()
            .filter(|path| path.metadata().is_ok_and(|file| file.len() > 0));
        let mut suppressions = Vec::new();
        for path in self.suppressions.iter().chain(saved) {
            suppressions.extend(read(path)?);
        }
        suppressions.sort();
        suppressions.dedup();
        Ok(Policy {
            skipped_checks: self.skip_check.clone(),
            suppressions,
            suppresses_all: self.save_suppressions.is_some(),
            allows_no_launch: self.allow_no_launch,
        })
    }

    fn options(&self) -> Options {
        let is_profiled = !self.profile.is_empty();
        let jobs = self.jobs.or_else(|| thread::available_parallelism().ok());
        Options {
            settings: Settings {
                checks: match self.check {
                    Checks::Addresses => Selection::Addresses,
                    Checks::Kernels => Selection::Kernels,
                    Checks::All => Selection::All,
                },
                seed: self.seed,
                // An attempt on several threads may be repeated, and would be counted twice.
                jobs: jobs.filter(|_| !is_profiled).map_or(1, NonZeroUsize::get),
                devices: self.devices,
                is_profiled,
            },
            architecture: self.arch,
            is_quiet: self.quiet,
        }
    }

    /// A build may start its programs, as to list their tests.
    fn is_build(&self) -> bool {
        const TOOLS: [&str; 6] = ["make", "gmake", "ninja", "cmake", "meson", "configure"];
        const RUNS: [&str; 8] = [
            "test",
            "tests",
            "check",
            "run",
            "bench",
            "benchmark",
            "-E",
            "-P",
        ];
        let tool = Path::new(&self.command[0]).file_name().unwrap_or_default();
        let runs = |word: &OsString| {
            let word = word.to_string_lossy();
            RUNS.contains(&&*word)
                || !word.contains(['=', '/'])
                    && word.split(['-', '_']).any(|part| RUNS.contains(&part))
        };
        TOOLS.iter().any(|name| tool == *name) && !self.command[1..].iter().any(runs)
    }
}

/// The library passes the variables on, even where a test runner clears the environment.
fn give_environment(command: &mut Command, variables: &[Needed]) {
    let line = |needed: &Needed| {
        let mark = if needed.is_list { "+" } else { "=" };
        OsString::from_iter([needed.name.as_ref(), mark.as_ref(), &*needed.value])
    };
    let lines = Vec::from_iter(variables.iter().map(line));
    command.envs(variables.iter().map(|needed| (needed.name, &needed.value)));
    command.env(protocol::NEEDED_VARIABLE, lines.join(OsStr::new("\n")));
}

pub(super) fn run(arguments: &Arguments) -> Result<u8> {
    let program = Path::new(&arguments.command[0]);
    let is_compiler = compiler::is_compiler(&arguments.command);
    let compiler = match &arguments.toolchain {
        Some(name) => Some(
            compiler::find(name)
                .with_context(|| format!("cannot find the toolchain {}", name.display()))?,
        ),
        None if is_compiler => compiler::find(program),
        None => compiler::find(compiler::DEFAULT_COMPILER.as_ref()),
    };
    let log = Arc::new(Log::new(arguments.policy()?));
    let outputs = Outputs::open(
        &arguments.report,
        &arguments.profile,
        arguments.save_suppressions.as_deref(),
    )?;
    let mut variables = toolkit::environment(
        is_compiler,
        compiler.as_deref(),
        arguments.check == Checks::All,
    )?;
    variables.push(Needed::new(
        protocol::SOCKET_VARIABLE,
        serve::listen(arguments.options(), log.clone())?,
    ));
    let mut command = Command::new(program);
    command.args(&arguments.command[1..]);
    give_environment(&mut command, &variables);

    let signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    let (status, shortage) = match command.spawn() {
        Ok(child) => {
            let shortage = Shortage::watch(Pid::from_child(&child));
            (wait(child, signals)?, shortage.size())
        }
        Err(error) => {
            let _ = writeln!(
                io::stderr(),
                "offgpu: error: cannot run {}: {error}",
                program.display()
            );
            return Ok(if error.kind() == io::ErrorKind::NotFound {
                NOT_FOUND
            } else {
                CANNOT_START
            });
        }
    };

    let mut record = log.finish();
    let mut text = String::new();
    let last_faults = match shortage {
        Some(size) => vec![Fault::new(Problem::OutOfMemory(size))],
        None if status.code().is_some() => {
            record.last_faults(status.success() && !arguments.is_build())
        }
        None => Vec::new(),
    };
    for fault in last_faults {
        let report = Report::new(&fault, None, &mut Symbols::default());
        if !record.excuses(&report) {
            text += &record.add(report);
        }
    }
    if env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true") {
        text += &record.annotations();
    }
    outputs.write(&record)?;
    if !arguments.quiet && !is_compiler {
        let _ = writeln!(io::stderr(), "{text}offgpu: {record}");
    }
    Ok(match status.code() {
        _ if shortage.is_some() => OWN_FAILURE,
        Some(0) => record.fails_run().into(),
        Some(code) => code as u8,
        None => die_of(status.signal().unwrap_or(SIGTERM)),
    })
}
