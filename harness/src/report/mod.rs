//! The result of a run, and the reporters that tell it.

mod finding;
mod github;
mod group;
mod html;
pub(crate) mod json;
mod junit;
pub(crate) mod merge;
mod setup;
mod summary;
mod terminal;
mod text;

use std::{collections::BTreeMap, fs, io, path::PathBuf};

pub(crate) use finding::{Check, Class, Difference, Finding};
pub(crate) use github::Annotations;
pub(crate) use html::Html;
pub(crate) use json::Json;
pub(crate) use junit::Junit;
pub(crate) use setup::{Build, Exception, Policy, Setup, Shard};
pub(crate) use terminal::Terminal;

use crate::toolchain::{Device, Sanitizer};

/// Tells a finished run in one format.
pub(crate) trait Reporter {
    fn report(&self, run: &Run, out: &mut dyn io::Write) -> io::Result<()>;
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verdict {
    Passed,
    Known,
    Skipped,
    Unsupported,
    Failed,
    TimedOut,
    Crashed,
}

impl Verdict {
    const ALL: [Self; 7] = [
        Self::Passed,
        Self::Known,
        Self::Skipped,
        Self::Unsupported,
        Self::Failed,
        Self::TimedOut,
        Self::Crashed,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Known => "known",
            Self::Skipped => "skipped",
            Self::Unsupported => "unsupported",
            Self::Failed => "failed",
            Self::TimedOut => "timed out",
            Self::Crashed => "crashed",
        }
    }
}

/// Which toolchains a case checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    Both,
    /// The candidate does not read the case's language.
    ReferenceOnly,
    /// No reference emits what the case asks for.
    CandidateOnly,
    /// The command runs one toolchain, the outcome's `reference`; `candidate` is empty.
    Alone,
}

/// One case, against one reference, for one device.
#[derive(Debug)]
pub(crate) struct Outcome {
    pub(crate) case: PathBuf,
    /// Tells apart the compiles of one file, such as a lit test's RUN lines.
    pub(crate) variant: Option<String>,
    pub(crate) candidate: String,
    pub(crate) reference: String,
    /// `None` for modules that were given as IR.
    pub(crate) device: Option<Device>,
    pub(crate) scope: Scope,
    pub(crate) findings: Vec<Finding>,
    pub(crate) done: Done,
    /// The command that repeats just this.
    pub(crate) rerun: Vec<String>,
}

/// What did take place, beyond compiling.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Done {
    pub(crate) compared: bool,
    pub(crate) audited: bool,
    pub(crate) checked_rules: bool,
    pub(crate) ran_reference: bool,
    pub(crate) ran_candidate: bool,
    pub(crate) sanitized_compiler: bool,
    pub(crate) sanitized_program: bool,
    pub(crate) blessed: usize,
}

impl Outcome {
    /// The path, with the variant.
    fn name(&self) -> String {
        let variant = self.variant.as_ref().map(|variant| format!(" ({variant})"));
        format!("{}{}", self.case.display(), variant.unwrap_or_default())
    }

    /// Such as "offemit against clang-22".
    fn toolchains(&self) -> String {
        match self.scope {
            Scope::Alone => self.reference.clone(),
            Scope::ReferenceOnly => format!("{} alone", self.reference),
            _ => format!("{} against {}", self.candidate, self.reference),
        }
    }

    /// Such as "offemit against clang-22, nvptx64".
    fn setting(&self) -> String {
        let device = self.device.map(|device| format!(", {device}"));
        self.toolchains() + &device.unwrap_or_default()
    }

    /// Whose values a difference's expected and found are.
    fn sides(&self, check: Check) -> [&str; 2] {
        match check {
            Check::Golden => ["golden", &self.reference],
            _ => [&self.reference, &self.candidate],
        }
    }

    pub(crate) fn verdict(&self) -> Verdict {
        self.findings
            .iter()
            .map(Finding::verdict)
            .max()
            .unwrap_or(Verdict::Passed)
    }
}

/// An input that is no case, such as a lit test without a device pass. It fails nothing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Unusable {
    pub(crate) path: PathBuf,
    pub(crate) line: Option<usize>,
    /// Inputs with one reason are listed together.
    pub(crate) reason: String,
}

#[derive(Debug, Default)]
pub(crate) struct Run {
    pub(crate) setup: Setup,
    pub(crate) outcomes: Vec<Outcome>,
    /// Findings about the corpus itself, such as an orphaned golden, each with its command.
    pub(crate) corpus_findings: Vec<(Finding, Vec<String>)>,
    /// Where the harness could not do its job.
    pub(crate) errors: Vec<String>,
    /// The cases that errors cut short.
    pub(crate) unfinished: Vec<PathBuf>,
    /// The lines of source around the findings, by file and number.
    pub(crate) sources: BTreeMap<PathBuf, BTreeMap<usize, String>>,
    pub(crate) unusable: Vec<Unusable>,
    pub(crate) sanitizer: Option<Sanitizer>,
    /// Cases that do not exist for the chosen toolchains and devices.
    pub(crate) inapplicable: usize,
    pub(crate) removed_goldens: usize,
}

/// The lines that are quoted for a finding at `line`, or for one about the whole file.
fn excerpt(line: Option<usize>) -> std::ops::RangeInclusive<usize> {
    line.map_or(1..=40, |line| {
        line.saturating_sub(3)..=line.saturating_add(5)
    })
}

impl Run {
    /// Puts it in an order that does not depend on how the work was split.
    pub(crate) fn sort(&mut self) {
        self.outcomes
            .sort_by(|one, other| one.case.cmp(&other.case));
        self.errors.sort();
        self.errors.dedup();
        self.unusable.sort();
        self.unusable.dedup();
    }

    /// Fills `sources`, so that a report can be read away from the files.
    pub(crate) fn quote_sources(&mut self) {
        const WIDTH: usize = 300;
        let mut wanted: BTreeMap<_, BTreeMap<usize, String>> = BTreeMap::new();
        for outcome in &self.outcomes {
            for finding in &outcome.findings {
                let lines = wanted
                    .entry(finding.file.as_ref().unwrap_or(&outcome.case))
                    .or_default();
                lines.extend(excerpt(finding.line).map(|number| (number, String::new())));
            }
        }
        for (path, wanted) in wanted.into_iter().filter(|(path, _)| path.is_file()) {
            let bytes = fs::read(path).unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines());
            let quoted = lines
                .filter(|(number, _)| wanted.contains_key(number))
                .map(|(number, line)| (number, line.chars().take(WIDTH).collect()));
            self.sources.insert(path.clone(), quoted.collect());
        }
    }

    /// 1 for findings; else 2 if some of the job was not done; else 0.
    pub(crate) fn exit_status(&self) -> u8 {
        let findings = self
            .outcomes
            .iter()
            .flat_map(|outcome| &outcome.findings)
            .chain(self.corpus_findings.iter().map(|(finding, _)| finding));
        match findings
            .map(Finding::status)
            .filter(|status| *status > 0)
            .min()
        {
            Some(status) => status,
            None if self.errors.is_empty() => 0,
            None => 2,
        }
    }
}
