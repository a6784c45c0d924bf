//! A finding: one thing that a check saw. It is data, never an error.

use std::path::PathBuf;

use regex::Regex;

use super::{Cause, Class, Edit, Role, Skip, Status, Verdict};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Finding {
    pub(crate) cause: Cause,
    /// The file that `line` is in, if that is not the case's own.
    pub(crate) file: Option<PathBuf>,
    pub(crate) line: Option<usize>,
    /// What the finding is about, in the source's terms.
    pub(crate) about: Option<String>,
    /// The tool's output, or an explanation.
    pub(crate) detail: String,
    /// What to change in the source.
    pub(crate) advice: Option<String>,
    /// A unified diff, shown on request.
    pub(crate) diff: String,
    /// A hash of a whole difference between two texts, of which `diff` may show only a part.
    pub(crate) digest: Option<String>,
    /// What a changed fact consists of.
    pub(crate) edits: Vec<Edit>,
    /// The reason why the finding does not fail the run, if an `Excuse` covers it.
    pub(crate) excuse: Option<String>,
}

impl From<Skip> for Finding {
    fn from(skip: Skip) -> Self {
        Self::new(Cause::Skipped(skip))
    }
}

impl Finding {
    pub(crate) fn new(cause: Cause) -> Self {
        Self {
            cause,
            file: None,
            line: None,
            about: None,
            detail: String::new(),
            advice: None,
            diff: String::new(),
            digest: None,
            edits: Vec::new(),
            excuse: None,
        }
    }

    pub(crate) fn line(self, line: usize) -> Self {
        Self {
            line: Some(line),
            ..self
        }
    }

    pub(crate) fn detail(self, detail: impl Into<String>) -> Self {
        Self {
            detail: detail.into(),
            ..self
        }
    }

    /// The role of the toolchain that is to blame, if one is.
    pub(crate) fn role(&self) -> Option<Role> {
        self.cause.party()?.role
    }

    /// The texts that `--fact` may match: its names, rule and title, and a changed fact's lines.
    pub(crate) fn labels(&self) -> Vec<String> {
        let mut labels = self
            .cause
            .names(self.role().unwrap_or(Role::Candidate).name());
        if let (Some(difference), Some(name)) = (self.cause.difference(), self.cause.name()) {
            let values = difference.expected.iter().chain(&difference.found);
            labels.extend(values.map(|value| format!("{name} = {value}")));
        }
        labels.extend(self.cause.rule().map(str::to_owned));
        labels.push(self.cause.title());
        labels
    }

    pub(crate) fn is_selected_by(&self, fact: &Regex) -> bool {
        self.labels().iter().any(|label| fact.is_match(label))
    }

    pub(crate) fn status(&self) -> Status {
        match (self.cause.class(), &self.excuse) {
            (Class::Fault | Class::Crash | Class::Timeout, None) => Status::Failed,
            (Class::Skipped | Class::Unsupported, None) => Status::Incomplete,
            _ => Status::Ok,
        }
    }

    /// The verdict that the finding would have without an excuse.
    pub(crate) fn gravity(&self) -> Verdict {
        match self.cause.class() {
            Class::Warning | Class::Note => Verdict::Passed,
            Class::Skipped => Verdict::Skipped,
            Class::Unsupported => Verdict::Unsupported,
            Class::Fault => Verdict::Failed,
            Class::Timeout => Verdict::TimedOut,
            Class::Crash => Verdict::Crashed,
        }
    }

    /// An excuse turns a failure into `Known`. An allowed skip stays a skip, so that it is visible.
    pub(crate) fn verdict(&self) -> Verdict {
        match self.gravity() {
            gravity if gravity >= Verdict::Failed && self.excuse.is_some() => Verdict::Known,
            gravity => gravity,
        }
    }
}
