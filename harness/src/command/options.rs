//! The options that commands share.

use std::{
    num::NonZeroUsize,
    path::{self, PathBuf},
    time::Duration,
};

use anyhow::{Result, ensure};
use clap::{
    Args,
    builder::{PathBufValueParser, TypedValueParser},
};
use regex::Regex;

use super::invocation;
use crate::{
    case::{Case, Inputs, Purpose},
    engine::{Choice, Mode, Rerun, Selection, Settings, Suite, TextDiff},
    model::{Device, Glob, GpuKind, Language, Sanitizer, Shard},
    reduce::Wanted,
    report::{ReportFile, console, last_failures},
    toolchain::{Job, Workbench},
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
pub(super) struct Compiling {
    /// A device to compile for; repeatable [default: x86_64 and nvptx64, or the case's own]
    #[arg(long = "device", value_name = "D")]
    pub(super) devices: Vec<Device>,
    /// The limit for each compiler pass and each program [default: 120; with valgrind 600]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(super) timeout: Option<Duration>,
    /// Flags for every compile
    #[arg(last = true, value_name = "FLAGS")]
    pub(super) flags: Vec<String>,
}

/// Which cases to run, and how to report them.
#[derive(Args, Clone, Default)]
pub(super) struct Running {
    /// Only the cases whose path matches
    #[arg(long, value_name = "REGEX")]
    pub(super) filter: Option<Regex>,
    /// Only the cases that failed when this command last ran them from this folder
    #[arg(long, conflicts_with = "shard")]
    pub(super) failed: bool,
    /// Only the Ith of N parts of the cases; `offcheck merge` joins the parts' JSON reports
    #[arg(long, value_name = "I/N")]
    pub(super) shard: Option<Shard>,
    /// Also write a report: .json, .xml (JUnit), .html or .md; repeatable
    #[arg(long = "report", value_name = "FILE", value_parser = report_file())]
    pub(super) reports: Vec<ReportFile>,
    /// Compile everything anew, and keep nothing
    #[arg(long)]
    pub(super) no_cache: bool,
    /// Accept the skip or the refused construct of this name; repeatable
    #[arg(long = "allow", value_name = "NAME", value_parser = Glob::new)]
    pub(super) allowed: Vec<Glob>,
    /// How many compilers run at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    pub(super) jobs: Option<NonZeroUsize>,
    /// Show every finding in full, known ones and text diffs included
    #[arg(short, long)]
    pub(super) verbose: bool,
    #[command(flatten)]
    pub(super) baselines: Baselines,
}

/// Which edits to accept.
#[derive(Args, Clone, Default)]
pub(super) struct Baselines {
    /// Accept the edits that this file lists, and no others
    #[arg(long, value_name = "FILE")]
    pub(super) baseline: Option<PathBuf>,
    /// Accept every edit of this run, and list them in this file for review
    #[arg(long, value_name = "FILE", conflicts_with_all = ["baseline", "shard"])]
    pub(super) save_baseline: Option<PathBuf>,
}

/// Which toolchains to compare, on which cases.
#[derive(Args, Clone, Default)]
pub(super) struct Comparing {
    /// The toolchain under test: a clang, a flang, offemit, or one ABI of it such as offemit:19 [default: offemit]
    #[arg(long, value_name = "T")]
    pub(super) candidate: Option<String>,
    /// A toolchain to compare with; repeatable [default: clang-22 or flang-22; for test, the corpus's]
    #[arg(long = "reference", value_name = "T")]
    pub(super) references: Vec<String>,
    /// Only the cases with this tag
    #[arg(long, value_name = "WORD")]
    pub(super) tag: Option<String>,
    /// The GPU that runs programs [default: simulated]
    #[arg(long, value_name = "KIND")]
    pub(super) gpu: Option<GpuKind>,
    /// Rerun the candidate's passes and its program under a memory checker, or its program with all
    /// of the simulated GPU's checks
    #[arg(long, value_name = "TOOL")]
    pub(super) sanitize: Option<Sanitizer>,
    /// A suppression file for valgrind; repeatable
    #[arg(long, value_name = "FILE", requires = "sanitize")]
    pub(super) suppressions: Vec<PathBuf>,
    /// Exit as `git bisect run` expects: 0 good, 1 bad, 125 cannot be tested
    #[arg(long)]
    pub(super) bisect_run: bool,
    #[command(flatten)]
    pub(super) running: Running,
    #[command(flatten)]
    pub(super) compiling: Compiling,
}

/// Which finding of one file to work on.
#[derive(Args)]
pub(super) struct Choosing {
    /// A source, or TEST:LINE of a lit test; it is not changed
    pub(super) file: PathBuf,
    /// Take the file's flags from this compile_commands.json, or from the one in this folder
    #[arg(short = 'p', value_name = "BUILD")]
    database: Option<PathBuf>,
    /// Take the finding whose name, rule or title matches [default: the gravest]
    #[arg(long, value_name = "REGEX")]
    fact: Option<Regex>,
    /// Take a crash or an audit finding of this toolchain, or with --run in export, its failed program [default: clang-22 or flang-22]
    #[arg(long, value_name = "T", conflicts_with_all = ["candidate", "reference"])]
    toolchain: Option<String>,
    /// Take a difference between this toolchain and the reference [default: offemit]
    #[arg(long, value_name = "T")]
    candidate: Option<String>,
    /// The toolchain to compare with [default: clang-22 or flang-22]
    #[arg(long, value_name = "T")]
    reference: Option<String>,
    /// Take a wrong result or a hang of one toolchain's program, while the other's runs cleanly
    #[arg(long, conflicts_with = "fact")]
    run: bool,
    #[command(flatten)]
    pub(super) compiling: Compiling,
}

impl Choosing {
    pub(super) fn wanted(&self) -> Result<(Case, Wanted)> {
        let inputs = Inputs {
            paths: vec![self.file.clone()],
            database: self.database.clone(),
            ..Inputs::default()
        };
        let case = inputs.only_case(Purpose::Diff, console::say)?;
        let wanted = Wanted {
            fact: self.fact.clone(),
            run: self.run,
            toolchain: self.toolchain.clone(),
            candidate: self.candidate.clone(),
            reference: self.reference.clone(),
            devices: match self.run {
                true => self.compiling.devices_to_run(
                    &case,
                    [&self.toolchain, &self.candidate, &self.reference]
                        .into_iter()
                        .flatten(),
                )?,
                false => self.compiling.devices_of(&case)?,
            },
            flags: self.compiling.flags(),
        };
        Ok((case, wanted))
    }
}

/// Rejects a bad file name before the run starts, rather than after it.
pub(super) fn report_file() -> impl TypedValueParser<Value = ReportFile> {
    PathBufValueParser::new().try_map(ReportFile::new)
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
    pub(super) fn timeout(&self, sanitizer: Option<Sanitizer>) -> Duration {
        self.timeout
            .unwrap_or(if sanitizer == Some(Sanitizer::Valgrind) {
                VALGRIND_TIMEOUT
            } else {
                DEFAULT_TIMEOUT
            })
    }

    /// The devices of a command that takes one case.
    pub(super) fn devices_of(&self, case: &Case) -> Result<Vec<Device>> {
        let devices = case.devices(&self.devices);
        ensure!(
            !devices.is_empty(),
            "{} is not for these devices",
            case.path.display()
        );
        Ok(devices)
    }

    /// The same for a command that watches its program: x86_64, unless devices are named or the case
    /// is for another. The programs of flang, and of a GCC among `toolchains`, run only on a GPU.
    pub(super) fn devices_to_run<'n>(
        &self,
        case: &Case,
        toolchains: impl IntoIterator<Item = &'n String>,
    ) -> Result<Vec<Device>> {
        let mut devices = self.devices_of(case)?;
        if self.devices.is_empty() {
            devices.retain(|device| case.language != Language::Fortran || device.is_gpu());
            let bench = Workbench::new(self.timeout(None))?;
            for toolchain in toolchains
                .into_iter()
                .flat_map(|name| bench.toolchain(name))
            {
                devices.retain(|device| toolchain.targets(*device));
            }
            devices.truncate(1);
            ensure!(
                !devices.is_empty(),
                "{} is for no device on which these programs run",
                case.path.display()
            );
        }
        Ok(devices)
    }

    /// The flags with their paths made absolute, since compilers run in each source's folder.
    pub(super) fn flags(&self) -> Vec<String> {
        // A missing path stays relative, since `-include` may find it on the search path.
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
            let is_library = Job::is_link_input(flag);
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
    pub(super) fn timeout(&self) -> Duration {
        self.compiling.timeout(self.sanitize)
    }

    pub(super) fn settings(&self, mode: Mode) -> Result<Settings> {
        let Self {
            running, compiling, ..
        } = self;
        let mut settings =
            Settings::new(mode, compiling.flags()).sanitized(self.sanitize, &self.suppressions)?;
        settings.gpu = self.gpu.unwrap_or_default();
        ensure!(
            (self.sanitize, settings.gpu) != (Some(Sanitizer::Gpu), GpuKind::Real),
            "--sanitize gpu needs the simulated GPU, so it does not go with --gpu real"
        );
        settings.allowed.clone_from(&running.allowed);
        if running.baselines.baseline.is_some() || running.baselines.save_baseline.is_some() {
            settings.text_diff = TextDiff::Whole;
        }
        Ok(settings)
    }

    pub(super) fn suite(
        &self,
        mode: Mode,
        paths: &[PathBuf],
        database: Option<PathBuf>,
    ) -> Result<Suite> {
        let Self {
            running, compiling, ..
        } = self;
        let settings = self.settings(mode)?;
        let subcommand = match mode {
            Mode::Test { .. } => "test",
            Mode::Diff { .. } => "diff",
            Mode::Audit => "audit",
        };
        Ok(Suite {
            inputs: Inputs {
                paths: paths.to_vec(),
                database,
                filter: running.filter.clone(),
                ..Inputs::default()
            },
            selection: Selection {
                tag: self.tag.clone(),
                failed: running.failed.then(last_failures::cases),
                shard: running.shard,
            },
            choice: Choice {
                candidate: self.candidate.clone(),
                references: self.references.clone(),
                lone: None,
                devices: compiling.devices.clone(),
                own_devices_win: false,
            },
            settings,
            rerun: Rerun {
                start: vec![invocation::program(), subcommand.to_owned()],
                end: self.repeated(mode),
            },
            jobs: running.jobs,
            records_hashes: !running.reports.is_empty(),
        })
    }

    /// The options that a rerun of one case needs, besides those that depend on its device.
    fn repeated(&self, mode: Mode) -> Vec<String> {
        let mut options: Vec<_> = self
            .candidate
            .iter()
            .filter(|_| mode != Mode::Audit)
            .map(|candidate| ("--candidate", candidate.clone()))
            .collect();
        options.extend(
            self.sanitize
                .filter(|sanitizer| sanitizer.checks_compilers())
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
        let baseline = self.running.baselines.baseline.as_ref();
        options.extend(baseline.map(|path| ("--baseline", path.display().to_string())));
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
