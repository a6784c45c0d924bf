//! Shrinks a file with C-Vise while one failure persists, into a corpus case.

mod cvise;
mod predicate;
mod progress;
mod soundness;
pub(crate) mod standalone;
mod target;
mod trial;

use std::{
    fs,
    num::NonZeroUsize,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};

pub(crate) use predicate::Predicate;
pub(crate) use soundness::{Program, Runs, Stream};
pub(crate) use target::{Target, Wanted};
pub(crate) use trial::Trial;

use crate::{
    case::{self, Case},
    model::Language,
    report::{console, text::printable},
    toolchain::{Job, Workbench, files, process},
};
use cvise::Cvise;

/// What `offcheck reduce` is asked to do. Its options say what each field means.
pub(crate) struct Reduction {
    pub(crate) output: PathBuf,
    pub(crate) wanted: Wanted,
    pub(crate) timeout: Duration,
    pub(crate) thorough: bool,
    pub(crate) limit: Duration,
    pub(crate) keep: Option<PathBuf>,
    pub(crate) jobs: Option<NonZeroUsize>,
}

/// A summary of the reduced case that was written.
pub(crate) struct Reduced {
    /// The bytes of code, without white space, before and after.
    pub(crate) sizes: [usize; 2],
    pub(crate) finding: String,
    /// The subcommand and arguments that show the finding.
    pub(crate) rerun: Vec<String>,
}

impl Reduction {
    /// Reduces the case. After Ctrl-C, the smallest file so far is still written.
    pub(crate) fn run(&self, mut case: Case) -> Result<Reduced> {
        ensure!(
            !self.wanted.run || self.wanted.toolchain.is_none(),
            "--run needs a second toolchain, whose program stays right as the file shrinks: use --candidate and --reference"
        );
        cvise::locate()?;
        check_destinations(&case, &self.output, self.keep.as_deref())?;
        let bench = Workbench::new(self.timeout)?;
        let target = Target::find(&self.wanted, &mut case, &bench)?;
        let title = printable(&target.finding.cause.title());
        console::say(&format!("keeping, on {}: {title}", target.device));

        let name = Path::new("case").with_extension(self.output.extension().unwrap_or_default());
        let job = target.job(&case, &self.wanted.flags);
        let mut predicate = target.predicate(self);
        let start = starting_text(&case, &job, &target, &name, &mut predicate)?;
        let screen = target.screen(&job, &predicate.header, &name, &start, &bench)?;
        let cvise = Cvise {
            screen: screen.as_deref(),
            predicate: &predicate,
            name: &name,
            folder: self.keep.as_deref(),
            thorough: self.thorough,
            jobs: self
                .jobs
                .map_or_else(thread::available_parallelism, Ok)?
                .get(),
            limit: self.limit,
        };
        let body = format!("{}\n", cvise.run(&start, &bench)?.trim());
        // A compiler may be flaky, and C-Vise may have been stopped while it wrote.
        let finding = process::despite_interrupt(|| predicate.check(&name, &body))?
            .context("the reduced file does not have the finding; it may come and go")?;
        let sizes = [&start, &body].map(|text| progress::bytes_of_code(text));
        ensure!(
            sizes[1] < sizes[0],
            "nothing could be removed from {}",
            case.path.display()
        );

        let marker = job.language.directive_marker();
        let comment = marker.trim_end_matches('@');
        let acceptance: String = target
            .acceptance()
            .iter()
            .map(|line| format!("{marker} {line}\n"))
            .collect();
        let text = format!(
            "{comment} {} {title}\n{}{acceptance}{body}",
            standalone::REDUCED,
            predicate.header
        );
        files::write_text(&self.output, &text)?;
        Ok(Reduced {
            sizes,
            finding: finding.labels().swap_remove(0),
            rerun: [
                rerun(&target, &self.output),
                Vec::from_iter(
                    target
                        .trial
                        .runs
                        .then(|| ["--run", "--device", target.device.name()].map(String::from))
                        .into_iter()
                        .flatten(),
                ),
            ]
            .concat(),
        })
    }
}

/// Checks the output paths before the reduction starts, so that its result cannot be lost.
fn check_destinations(case: &Case, output: &Path, keep: Option<&Path>) -> Result<()> {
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
    case: &Case,
    job: &Job,
    target: &Target,
    name: &Path,
    predicate: &mut Predicate,
) -> Result<String> {
    for form in [standalone::inlined, standalone::anchored] {
        let standalone = form(job)?;
        predicate.header =
            standalone::header(&standalone.job, target.device) + &target.directives(case);
        if predicate.check(name, &standalone.body)?.is_some() {
            return Ok(standalone.body);
        }
    }
    bail!(
        "a copy of the file does not have the finding: it needs another unit, or the file's own name or place"
    )
}

fn rerun(target: &Target, output: &Path) -> Vec<String> {
    let candidate = target.trial.candidate.name.as_str();
    let (subcommand, options) = match &target.trial.reference {
        Some(reference) => (
            "diff",
            vec!["--candidate", candidate, "--reference", &reference.name],
        ),
        None if target.trial.runs => (
            "diff",
            vec!["--candidate", candidate, "--reference", candidate],
        ),
        None => ("audit", vec!["--toolchain", candidate]),
    };
    let mut words = vec![subcommand.to_owned()];
    words.push(case::as_argument(output).display().to_string());
    words.extend(options.into_iter().map(String::from));
    words
}
