//! `offcheck reduce`.

mod cvise;
mod predicate;
mod signature;
mod standalone;
mod target;

use std::{
    fs,
    io::{self, Write},
    num::NonZeroUsize,
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    process::ExitCode,
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use super::{bisect, options::Compiling, session};
use crate::{
    case,
    rules::printable,
    toolchain::{Job, Language, Workbench},
};
use cvise::Reduction;
use predicate::Predicate;
use target::{Target, Toolchains};

/// Shrink a file while the same finding persists, into a corpus case
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  offcheck reduce app.cpp -o small.cpp --toolchain clang-22 --fact kernel-body
  offcheck reduce app.cpp -o small.cpp --candidate clang-22 --reference clang-19 --fact map-types
  offcheck reduce src/solver.cpp -p build -o small.cpp

With no toolchain named, it keeps a crash or an audit error of clang-22, else a difference from offemit.
Exit status: 0 a smaller file is written; 2 otherwise.")]
pub(super) struct Arguments {
    /// A source, or TEST:LINE of a lit test; it is not changed
    file: PathBuf,
    /// The case to write
    #[arg(short, long, value_name = "OUT", required_unless_present = "predicate")]
    output: Option<PathBuf>,
    /// Take the file's flags from this compile_commands.json, or from the one in this folder
    #[arg(short = 'p', value_name = "BUILD")]
    database: Option<PathBuf>,
    /// Keep the finding whose name, rule or title matches [default: the gravest]
    #[arg(long, value_name = "REGEX")]
    fact: Option<Regex>,
    #[command(flatten)]
    toolchains: Toolchains,
    /// Run all of C-Vise's passes: a smaller file, after a far longer time
    #[arg(long)]
    thorough: bool,
    /// Stop after this long, and write the smallest file so far
    #[arg(long, value_name = "SECONDS")]
    time: Option<u32>,
    /// Work in this new folder, and leave the copy and predicate.sh there
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// How many variants are tried at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// What predicate.sh passes
    #[arg(long, hide = true)]
    predicate: Option<String>,
    #[command(flatten)]
    compiling: Compiling,
}

pub(super) fn run(arguments: Arguments) -> Result<ExitCode> {
    match (&arguments.predicate, &arguments.output) {
        (Some(predicate), _) => {
            let finding = Predicate::parse(predicate)?
                .check(&arguments.file, &case::read_source(&arguments.file)?)?;
            Ok(u8::from(finding.is_none()).into())
        }
        (None, output) => reduce(&arguments, output.as_deref().context("-o is missing")?)
            .map(|()| ExitCode::SUCCESS),
    }
}

fn reduce(arguments: &Arguments, output: &Path) -> Result<()> {
    cvise::locate()?;
    let case = bisect::only_case(&arguments.file, arguments.database.as_deref())?;
    check_destinations(&case, output, arguments.keep.as_deref())?;
    let mut subject = bisect::subject(case, &arguments.compiling, None)?;
    let bench = Workbench::new(subject.timeout)?;
    let fact = arguments.fact.as_ref();
    let target = arguments.toolchains.choose(&mut subject, fact, &bench)?;
    let title = printable(target.finding.title.as_bytes());
    eprintln!("keeping, on {}: {title}", target.device);

    let name = Path::new("case").with_extension(output.extension().unwrap_or_default());
    let job = target.job(&subject);
    let mut predicate = target.predicate(&subject, fact, &bench)?;
    let start = starting_text(&job, &target, &name, &mut predicate)?;
    let reduction = Reduction {
        predicate: &predicate,
        name: &name,
        folder: arguments.keep.as_deref(),
        thorough: arguments.thorough,
        jobs: arguments
            .jobs
            .map_or_else(thread::available_parallelism, Ok)?
            .get(),
        limit: Duration::from_secs(arguments.time.unwrap_or(u32::MAX).into()),
    };
    let body = reduction.run(&start, &bench)?;
    let body = format!("{}\n", body.trim());
    // A compiler may be flaky, and --time may stop C-Vise while it writes.
    let finding = predicate
        .check(&name, &body)?
        .context("the reduced file does not have the finding; it may come and go")?;
    let substance = |text: &str| text.split_whitespace().map(str::len).sum::<usize>();
    ensure!(
        substance(&body) < substance(&start),
        "nothing could be removed from {}",
        subject.case.path.display()
    );

    let marker = standalone::marker(job.language);
    let comment = marker.trim_end_matches('@');
    let acceptance = target
        .acceptance()
        .into_iter()
        .map(|line| format!("{marker} {line}\n"));
    let text = format!(
        "{comment} Reduced to keep this finding: {title}\n{}{}{body}",
        predicate.header,
        acceptance.collect::<String>()
    );
    write_atomically(output, &text)
        .with_context(|| format!("cannot write {}", output.display()))?;
    let report = format!(
        "wrote {}: {} bytes of code, from {}\n  finding: {}\n    rerun: {}\n",
        output.display(),
        substance(&body),
        substance(&start),
        printable(finding.fact.as_ref().unwrap_or(&title).as_bytes()),
        shlex::try_join(rerun(&target, output).iter().map(String::as_str))?
    );
    Ok(super::ignoring_closed_pipe(
        io::stdout().write_all(report.as_bytes()),
    )?)
}

/// Before the long part, so that no result is lost.
fn check_destinations(case: &case::Case, output: &Path, keep: Option<&Path>) -> Result<()> {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    ensure!(
        identity(output) != identity(&case.path),
        "{} is the original, which stays as it is",
        output.display()
    );
    ensure!(!output.is_dir(), "{} is a folder", output.display());
    let (language, extension) = match case.language {
        Language::C => ("C", "c"),
        Language::Cxx => ("C++", "cpp"),
        Language::Fortran => ("Fortran", "f90"),
    };
    ensure!(
        Language::of(output) == Some(case.language),
        "the case is {language}, so the output needs a name such as {}",
        output.with_extension(extension).display()
    );
    let folder = std::path::absolute(output)?.with_file_name("");
    fs::create_dir_all(&folder)
        .and_then(|()| tempfile::tempfile_in(&folder))
        .with_context(|| format!("cannot write in {}", folder.display()))?;
    if let Some(keep) = keep {
        ensure!(
            !keep
                .read_dir()
                .is_ok_and(|mut entries| entries.next().is_some()),
            "{} is not empty",
            keep.display()
        );
    }
    Ok(())
}

/// The first form of the case that still has the finding. Its directives go to `predicate`.
fn starting_text(
    job: &Job,
    target: &Target,
    name: &Path,
    predicate: &mut Predicate,
) -> Result<String> {
    for form in [standalone::inlined, standalone::anchored] {
        let standalone = form(job, target.device)?;
        predicate.header = standalone.header;
        if predicate.check(name, &standalone.body)?.is_some() {
            return Ok(standalone.body);
        }
    }
    bail!(
        "a copy of the file does not have the finding: it needs another unit, or the file's own name or place"
    )
}

fn write_atomically(path: &Path, text: &str) -> Result<()> {
    let mut file = tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(0o666))
        .tempfile_in(case::folder_of(path)?)?;
    file.write_all(text.as_bytes())?;
    file.persist(path)?;
    Ok(())
}

fn rerun(target: &Target, output: &Path) -> Vec<String> {
    let candidate = target.candidate.name.as_str();
    let (subcommand, options) = match &target.reference {
        Some(reference) => (
            "diff",
            vec!["--candidate", candidate, "--reference", &reference.name],
        ),
        None => ("audit", vec!["--toolchain", candidate]),
    };
    let mut words = session::command_line(subcommand);
    words.push(case::as_argument(output).display().to_string());
    words.extend(options.into_iter().map(String::from));
    words
}
