//! The result of a run, and the reporters that tell it.

mod finding;
mod terminal;

use std::{io, path::PathBuf};

pub(crate) use finding::{Check, Class, Difference, Finding};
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
    pub(crate) outcomes: Vec<Outcome>,
    /// Findings about the corpus itself, such as an orphaned golden, each with its command.
    pub(crate) corpus_findings: Vec<(Finding, Vec<String>)>,
    /// Where the harness could not do its job.
    pub(crate) errors: Vec<String>,
    pub(crate) unusable: Vec<Unusable>,
    pub(crate) sanitizer: Option<Sanitizer>,
    /// Cases that do not exist for the chosen toolchains and devices.
    pub(crate) inapplicable: usize,
    pub(crate) removed_goldens: usize,
}

impl Run {
    /// 1 for findings; else 2 if some of the job was not done; else 0.
    pub(crate) fn exit_status(&self) -> u8 {
        let findings = self
            .outcomes
            .iter()
            .flat_map(|outcome| &outcome.findings)
            .chain(self.corpus_findings.iter().map(|(finding, _)| finding));
        match findings
            .filter(|finding| finding.excuse.is_none())
            .map(Finding::verdict)
            .filter(|verdict| *verdict != Verdict::Passed)
            .max()
        {
            Some(verdict) if verdict >= Verdict::Failed => 1,
            Some(_) => 2,
            None if self.errors.is_empty() => 0,
            None => 2,
        }
    }
}
