//! `offcheck bisect`.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
    slice,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use super::{ERROR_STATUS, options::Compiling};
use crate::{
    bisect::{self, Build, History, Question, Series, Subject, Watched},
    case::{Case, Origin, RuleLines},
    input::{self, Purpose, Request},
    report::Run,
    toolchain::{self, Sanitizer},
};

/// Find the first toolchain or commit where a case changes
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("series").required(true).args(["toolchains", "git"]), after_help = "\
Examples:
  offcheck bisect app.cpp --toolchains clang-16,clang-19,clang-22 --fact 'entry .* section'
  offcheck bisect app.cpp --git v1..main --build 'make clang' --candidate bin/clang
  offcheck bisect app.cpp --git v1..main --build 'make clang' --candidate bin/clang --sanitize valgrind

It watches the contract; if that does not change, or an end crashes, the verdict.
Exit status: 0 the first change is named; 2 there is none, or skips leave a range.")]
pub(super) struct Arguments {
    /// A source, or TEST:LINE of a lit test
    file: PathBuf,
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

pub(super) fn run(arguments: Arguments) -> Result<ExitCode> {
    let case = only_case(&arguments.file, arguments.database.as_deref())?;
    let rules = match case.origin {
        Origin::File => case.rule_lines()?,
        _ => RuleLines::default(),
    };
    let suppressions = arguments.suppressions.iter().map(|path| {
        path.canonicalize()
            .with_context(|| format!("cannot read {}", path.display()))
    });
    let subject = Subject {
        rules,
        suppressions: suppressions.collect::<Result<_>>()?,
        ..subject(case, &arguments.compiling, arguments.sanitize)?
    };
    let series = match (arguments.git, arguments.build, arguments.candidate) {
        (Some(range), Some(command), Some(candidate)) => {
            let build = Build {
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
        watched: sanitizer.or(arguments.verdict.then_some(Watched::Verdict)),
        fact: arguments.fact,
        verbose: arguments.verbose,
    };
    let conclusion = bisect::bisect(&subject, &series, &question)?;
    super::ignoring_closed_pipe(io::stdout().write_all(conclusion.text.as_bytes()))?;
    Ok(if conclusion.names_change {
        0
    } else {
        ERROR_STATUS
    }
    .into())
}

/// The one case that `file` stands for.
pub(super) fn only_case(file: &Path, database: Option<&Path>) -> Result<Case> {
    ensure!(
        !file.is_dir(),
        "{} is a folder; name one file",
        file.display()
    );
    let file = file.to_owned();
    let request = Request {
        paths: slice::from_ref(&file),
        database,
        filter: None,
        purpose: Purpose::Diff,
    };
    let mut cases = input::load(&request, &mut Run::default())?;
    if cases.len() > 1 && database.is_none() && cases[0].selector != cases[cases.len() - 1].selector
    {
        let choices: Vec<_> = cases.iter().map(|case| case.selector.join(" ")).collect();
        bail!(
            "{} has several variants; name one of {}",
            file.display(),
            choices.join(", ")
        );
    }
    if let [first, _, ..] = &cases[..] {
        eprintln!(
            "using the first of {} variants: {}",
            cases.len(),
            first.variant.as_deref().unwrap_or_default()
        );
    }
    Ok(cases.swap_remove(0))
}

/// The case without its rules, on the devices that the user asks for.
pub(super) fn subject(
    case: Case,
    compiling: &Compiling,
    sanitizer: Option<Sanitizer>,
) -> Result<Subject> {
    let devices = case.devices(&compiling.devices);
    ensure!(
        !devices.is_empty(),
        "{} is not for these devices",
        case.path.display()
    );
    if sanitizer == Some(Sanitizer::Valgrind) {
        ensure!(which::which("valgrind").is_ok(), "valgrind is not on PATH");
    }
    Ok(Subject {
        case,
        rules: RuleLines::default(),
        devices,
        flags: compiling.flags(),
        timeout: compiling.timeout(sanitizer),
        sanitizer,
        suppressions: Vec::new(),
    })
}
