//! `offcheck bisect`.

use std::{path::PathBuf, time::Duration};

use anyhow::{Result, ensure};
use regex::Regex;

use super::{options::Compiling, programs::Programs};
use crate::{
    bisect::{self, BisectedCase, BuildCommand, History, Question, Series, Watched},
    case::{Inputs, Purpose},
    engine::{Mode, Settings},
    model::{Sanitizer, Status},
    report::console,
    toolchain,
};

/// Find the first toolchain or commit where a case changes
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("series").required(true).args(["toolchains", "git"]), after_help = "\
Examples:
  offcheck bisect app.cpp --toolchains clang-16,clang-19,clang-22 --fact 'entry .* section'
  offcheck bisect app.cpp --toolchains clang-16,clang-19,clang-22 --run
  offcheck bisect app.cpp --git v1..main --build 'make clang' --candidate bin/clang
  offcheck bisect app.cpp --git v1..main --build 'make clang' --candidate bin/clang --sanitize valgrind

It watches the contract; if that does not change, or an end crashes, the verdict.
Exit status: 0 the first change is named; 2 there is none, or skips leave a range.")]
pub(super) struct Arguments {
    /// A source, or TEST:LINE of a lit test; with --link several sources; or an application's folder
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Take the file's flags from this compile_commands.json, or from the one in this folder
    #[arg(short = 'p', value_name = "BUILD")]
    database: Option<PathBuf>,
    /// The toolchains, from old to new
    #[arg(long, value_name = "A,B,…", value_delimiter = ',')]
    toolchains: Vec<String>,
    /// The commits; each is built in a temporary worktree
    #[arg(long, value_name = "GOOD..BAD", requires_all = ["build", "candidate"])]
    git: Option<String>,
    /// The shell command that builds a commit, run at the worktree's root
    #[arg(long, value_name = "CMD", conflicts_with = "toolchains")]
    build: Option<String>,
    /// The toolchain that the build makes, from the worktree's root
    #[arg(long, value_name = "PATH", conflicts_with = "toolchains")]
    candidate: Option<String>,
    /// A folder of the repository [default: the current one]
    #[arg(long, value_name = "DIR", conflicts_with = "toolchains")]
    repository: Option<PathBuf>,
    /// The limit for each build
    #[arg(
        long,
        value_name = "SECONDS",
        default_value_t = 86_400,
        conflicts_with = "toolchains"
    )]
    build_timeout: u32,
    /// Watch only the contract's lines that match; with --verdict or --sanitize, the findings
    #[arg(long, value_name = "REGEX")]
    fact: Option<Regex>,
    /// Watch the verdict: crashes, diagnostics, rules, the audit and the program
    #[arg(long)]
    verdict: bool,
    /// Watch the program's exit status and output, on x86_64 (Fortran on nvptx64) or on each --device
    #[arg(long, conflicts_with_all = ["verdict", "sanitize", "fact", "database"])]
    run: bool,
    #[command(flatten)]
    programs: Programs,
    /// Watch what a memory checker reports
    #[arg(long, value_name = "TOOL", conflicts_with = "verdict")]
    sanitize: Option<Sanitizer>,
    /// A suppression file for valgrind; repeatable
    #[arg(long, value_name = "FILE", requires = "sanitize")]
    suppressions: Vec<PathBuf>,
    /// Show every fact that changed
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    compiling: Compiling,
}

pub(super) fn run(arguments: Arguments) -> Result<Status> {
    let compiling = &arguments.compiling;
    let runs = arguments.run || arguments.programs.is_application();
    ensure!(
        !runs || !arguments.verdict && arguments.sanitize.is_none() && arguments.fact.is_none(),
        "of an application, only the result can be watched"
    );
    let inputs = Inputs {
        paths: arguments.files,
        database: arguments.database,
        filter: None,
        grouping: arguments.programs.grouping(None)?,
    };
    // The verdict on a test of offload/test is lit's.
    let purpose = if arguments.verdict {
        Purpose::Run
    } else {
        Purpose::Diff
    };
    let mut case = inputs.only_case(purpose, console::say)?;
    case.read_rules()?;
    let mode = if runs {
        Mode::Diff { run: true }
    } else {
        Mode::TEST
    };
    let mut settings = Settings::new(mode, compiling.flags())
        .sanitized(arguments.sanitize, &arguments.suppressions)?;
    (settings.only_runs, settings.keeps_runs) = (runs, runs);
    arguments.programs.results.apply(&mut settings, runs)?;
    let subject = BisectedCase {
        devices: if runs {
            compiling.devices_to_run(
                &case,
                arguments.toolchains.iter().chain(&arguments.candidate),
            )?
        } else {
            compiling.devices_of(&case)?
        },
        case,
        settings,
        timeout: compiling.timeout(arguments.sanitize),
    };
    let series = match (arguments.git, arguments.build, arguments.candidate) {
        (Some(range), Some(command), Some(candidate)) => {
            let build = BuildCommand {
                command,
                candidate,
                timeout: Duration::from_secs(arguments.build_timeout.into()),
            };
            let folder = arguments.repository.unwrap_or(".".into());
            Series::Commits(History::open(&folder, &range, build)?)
        }
        _ => {
            ensure!(
                arguments.toolchains.len() > 1,
                "--toolchains needs at least two"
            );
            for name in &arguments.toolchains {
                toolchain::ensure_exists(name)?;
            }
            Series::Toolchains(arguments.toolchains)
        }
    };
    let sanitizer = arguments.sanitize.map(|_| Watched::Sanitizer);
    let question = Question {
        watched: sanitizer
            .or(arguments.verdict.then_some(Watched::Verdict))
            .or(runs.then_some(Watched::Result)),
        fact: arguments.fact,
        verbose: arguments.verbose,
    };
    let explanation = bisect::bisect(&subject, &series, &question)?;
    console::print(&explanation.text)?;
    Ok(if explanation.names_change {
        Status::Ok
    } else {
        Status::Incomplete
    })
}
