//! The result of a whole command.

use std::{collections::BTreeMap, fmt, path::PathBuf, slice};

use super::{Excuse, Finding, Outcome, Sanitizer, Setup, Skip, Status, Step, Verdict};

/// An input that cannot be a case, such as a lit test without a device pass. It does not fail the
/// run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Unusable {
    pub(crate) path: PathBuf,
    pub(crate) line: Option<usize>,
    /// Reports list the inputs that share a reason together.
    pub(crate) reason: String,
}

/// Something that kept offcheck from doing its job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RunError {
    /// The case that the error interrupted, if any.
    pub(crate) case: Option<PathBuf>,
    pub(crate) message: String,
}

impl RunError {
    pub(crate) fn new(case: Option<PathBuf>, error: impl fmt::Display) -> Self {
        Self {
            case,
            message: format!("{error:#}"),
        }
    }

    /// The case's path, unless the message already contains it.
    pub(crate) fn place(&self) -> Option<String> {
        let path = self.case.as_ref()?.display().to_string();
        (!self.message.contains(&path)).then_some(path)
    }
}

impl fmt::Display for RunError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place()
            .iter()
            .try_for_each(|path| write!(out, "{path}: "))?;
        out.write_str(&self.message)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Run {
    pub(crate) setup: Setup,
    pub(crate) outcomes: Vec<Outcome>,
    /// Findings about the corpus itself, such as an orphaned golden, each with its command.
    pub(crate) corpus_findings: Vec<(Finding, Vec<String>)>,
    pub(crate) errors: Vec<RunError>,
    /// The lines of source around the findings, by file and number.
    pub(crate) sources: BTreeMap<PathBuf, BTreeMap<usize, String>>,
    pub(crate) unusable: Vec<Unusable>,
    pub(crate) sanitizer: Option<Sanitizer>,
    /// How many cases do not apply to the chosen toolchains and devices.
    pub(crate) inapplicable: usize,
    pub(crate) removed_goldens: usize,
    /// Whether the command stopped before it had judged its cases.
    pub(crate) stopped_early: bool,
}

impl Run {
    /// Sorts the results, so that their order does not depend on how the work was split.
    pub(crate) fn sort(&mut self) {
        self.outcomes
            .sort_by(|one, other| one.case.cmp(&other.case));
        self.errors.sort_by_cached_key(ToString::to_string);
        self.errors.dedup_by_key(|error| error.to_string());
        self.unusable.sort();
        self.unusable.dedup();
    }

    /// Turns every pass into a skip if no file has offload code, as under `-fno-openmp`. A run that
    /// checked a rule or a golden is exempt, since those may assert that there is no such code.
    pub(crate) fn require_offload_code(&mut self) {
        let checked_something = self.outcomes.iter().any(|Outcome { coverage, .. }| {
            coverage.offload.is_some_and(|offload| offload.has_code)
                || [Step::Rules, Step::OutputRules, Step::Golden]
                    .into_iter()
                    .any(|step| coverage.ran(step))
        });
        if checked_something {
            return;
        }
        let mut skip = Finding::from(Skip::NoOffloadCode);
        let allowed = Vec::from_iter(Excuse::allowing(&self.setup.allowed));
        Excuse::apply(&Vec::from_iter(&allowed), slice::from_mut(&mut skip));
        for outcome in &mut self.outcomes {
            if outcome.coverage.offload.is_some() && outcome.verdict() == Verdict::Passed {
                outcome.findings.push(skip.clone());
            }
        }
    }

    pub(crate) fn status(&self) -> Status {
        let least = if self.errors.is_empty() {
            Status::Ok
        } else {
            Status::Incomplete
        };
        let of_corpus = self
            .corpus_findings
            .iter()
            .map(|(finding, _)| finding.status());
        self.outcomes
            .iter()
            .map(Outcome::status)
            .chain(of_corpus)
            .fold(least, Status::max)
    }
}
