//! The options that commands share.

use std::{
    num::NonZeroUsize,
    path::{self, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use regex::Regex;

use super::reports::ReportFile;
use crate::{
    case::Glob,
    check::{Mode, Settings},
    report::Shard,
    toolchain::{Device, Sanitizer},
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
/// valgrind slows a compiler down a hundredfold.
const VALGRIND_TIMEOUT: Duration = Duration::from_secs(600);

/// Options whose value is a path, joined to them or in the next word.
const PATH_OPTIONS: [&str; 10] = [
    "-I",
    "-L",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-include",
    "-imacros",
    "--sysroot=",
    "--gcc-toolchain=",
    "@",
];

/// How to compile.
#[derive(Args, Clone, Default)]
pub(crate) struct Compiling {
    /// A device to compile for; repeatable [default: x86_64 and nvptx64, or the case's own]
    #[arg(long = "device", value_name = "D")]
    pub(crate) devices: Vec<Device>,
    /// The limit for each compiler pass and each program [default: 120; with valgrind 600]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(crate) timeout: Option<Duration>,
    /// Flags for every compile
    #[arg(last = true, value_name = "FLAGS")]
    pub(crate) flags: Vec<String>,
}

/// Which cases to run, and how to report them.
#[derive(Args, Clone, Default)]
pub(crate) struct Running {
    /// Only the cases whose path matches
    #[arg(long, value_name = "REGEX")]
    pub(crate) filter: Option<Regex>,
    /// Only the cases that failed when this command last ran them from this folder
    #[arg(long, conflicts_with = "shard")]
    pub(crate) failed: bool,
    /// Only the Ith of N parts of the cases; `offcheck merge` joins the parts' JSON reports
    #[arg(long, value_name = "I/N")]
    pub(crate) shard: Option<Shard>,
    /// Also write a report: .json, .xml (JUnit) or .html; repeatable
    #[arg(long = "report", value_name = "FILE", value_parser = ReportFile::parser())]
    pub(crate) reports: Vec<ReportFile>,
    /// Compile everything anew, and keep nothing
    #[arg(long)]
    pub(crate) no_cache: bool,
    /// Accept the skip or the refused construct of this name; repeatable
    #[arg(long = "allow", value_name = "NAME", value_parser = Glob::new)]
    pub(crate) allowed: Vec<Glob>,
    /// How many compilers run at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    pub(crate) jobs: Option<NonZeroUsize>,
    /// Show every finding in full, known ones and text diffs included
    #[arg(short, long)]
    pub(crate) verbose: bool,
}

/// Which toolchains to compare, on which cases.
#[derive(Args, Clone, Default)]
pub(crate) struct Comparing {
    /// The toolchain under test: a clang, a flang, offemit, offemit:16 or offemit:22 [default: offemit]
    #[arg(long, value_name = "T")]
    pub(crate) candidate: Option<String>,
    /// A toolchain to compare with; repeatable [default: clang-22 or flang-22; for test, the corpus's]
    #[arg(long = "reference", value_name = "T")]
    pub(crate) references: Vec<String>,
    /// Only the cases with this tag
    #[arg(long, value_name = "WORD")]
    pub(crate) tag: Option<String>,
    /// Rerun the candidate's passes, and its program, under a memory checker
    #[arg(long, value_name = "TOOL")]
    pub(crate) sanitize: Option<Sanitizer>,
    /// A suppression file for valgrind; repeatable
    #[arg(long, value_name = "FILE", requires = "sanitize")]
    pub(crate) suppressions: Vec<PathBuf>,
    /// Exit as `git bisect run` expects: 0 good, 1 bad, 125 cannot be tested
    #[arg(long)]
    pub(crate) bisect_run: bool,
    /// A case that names devices runs on those, whichever are asked for.
    #[arg(skip)]
    pub(crate) own_devices_win: bool,
    #[command(flatten)]
    pub(crate) running: Running,
    #[command(flatten)]
    pub(crate) compiling: Compiling,
}

pub(super) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text
        .parse()
        .ok()
        .filter(|seconds| *seconds > 0.0 && *seconds <= 1e9);
    seconds
        .map(Duration::from_secs_f64)
        .ok_or("expected a positive number of seconds")
}

impl Compiling {
    pub(crate) fn timeout(&self, sanitizer: Option<Sanitizer>) -> Duration {
        self.timeout
            .unwrap_or(if sanitizer == Some(Sanitizer::Valgrind) {
                VALGRIND_TIMEOUT
            } else {
                DEFAULT_TIMEOUT
            })
    }

    /// The flags with their paths made absolute, since compilers run in each source's folder.
    pub(crate) fn flags(&self) -> Vec<String> {
        // A header for `-include` may be one that the search path finds instead.
        let anchor = |path: &str| {
            path::absolute(path)
                .ok()
                .filter(|path| path.exists())
                .map_or(path.to_owned(), |path| path.display().to_string())
        };
        let mut previous = "";
        let mut anchored = Vec::new();
        for flag in &self.flags {
            let joined = PATH_OPTIONS
                .into_iter()
                .find_map(|option| Some((option, flag.strip_prefix(option)?)));
            let is_library =
                !flag.starts_with('-') && [".a", ".so", ".o"].iter().any(|end| flag.ends_with(end));
            anchored.push(match joined {
                _ if PATH_OPTIONS.contains(&previous) || previous == "--sysroot" || is_library => {
                    anchor(flag)
                }
                Some((option, path)) => format!("{option}{}", anchor(path)),
                None => flag.clone(),
            });
            previous = flag;
        }
        anchored
    }
}

impl Comparing {
    pub(crate) fn settings(&self, mode: Mode) -> Result<Settings> {
        if self.sanitize == Some(Sanitizer::Valgrind) {
            ensure!(which::which("valgrind").is_ok(), "valgrind is not on PATH");
        }
        let locate = |path: &PathBuf| {
            path.canonicalize()
                .with_context(|| format!("cannot read {}", path.display()))
        };
        let suppressions = self
            .suppressions
            .iter()
            .map(locate)
            .collect::<Result<_>>()?;
        Ok(Settings {
            mode,
            flags: self.compiling.flags(),
            sanitizer: self.sanitize,
            suppressions,
            allowed: self.running.allowed.clone(),
        })
    }

    /// The options that a rerun of one case needs, besides its reference and device.
    pub(crate) fn repeated(&self) -> Vec<String> {
        let mut options: Vec<_> = self
            .candidate
            .iter()
            .map(|candidate| ("--candidate", candidate.clone()))
            .collect();
        options.extend(
            self.sanitize
                .map(|sanitizer| ("--sanitize", sanitizer.to_string())),
        );
        options.extend(
            self.suppressions
                .iter()
                .map(|path| ("--suppressions", path.display().to_string())),
        );
        options.extend(
            self.running
                .allowed
                .iter()
                .map(|allowed| ("--allow", allowed.text.clone())),
        );
        options.extend(
            self.compiling
                .timeout
                .map(|timeout| ("--timeout", timeout.as_secs_f64().to_string())),
        );
        let mut words: Vec<_> = options
            .into_iter()
            .flat_map(|(option, value)| [option.to_owned(), value])
            .collect();
        if !self.compiling.flags.is_empty() {
            words.push("--".to_owned());
            words.extend_from_slice(&self.compiling.flags);
        }
        words
    }
}
