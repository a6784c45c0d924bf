//! The result of one case, against one reference, for one device.

use std::path::PathBuf;

use super::{Coverage, Device, Finding, Role, Status, Verdict};

/// Which toolchains a case checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    Both,
    /// The candidate does not read the case's language.
    ReferenceOnly,
    /// No reference emits what the case asks for.
    CandidateOnly,
    /// The command runs one toolchain, which is checked as a candidate is.
    Alone,
}

impl Scope {
    pub(crate) fn includes(self, role: Role) -> bool {
        match self {
            Self::Both => true,
            Self::ReferenceOnly => role == Role::Reference,
            Self::CandidateOnly | Self::Alone => role == Role::Candidate,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Outcome {
    pub(crate) case: PathBuf,
    /// Tells apart the compiles of one file, such as a lit test's RUN lines.
    pub(crate) variant: Option<String>,
    /// This is empty when one toolchain is checked alone; `reference` then names it.
    pub(crate) candidate: String,
    pub(crate) reference: String,
    /// This is `None` for modules that were given as IR.
    pub(crate) device: Option<Device>,
    pub(crate) scope: Scope,
    pub(crate) findings: Vec<Finding>,
    pub(crate) coverage: Coverage,
    /// How many goldens were written.
    pub(crate) blessed: usize,
    /// The command that reruns only this case, reference and device.
    pub(crate) rerun: Vec<String>,
}

impl Outcome {
    pub(crate) fn verdict(&self) -> Verdict {
        if self.has_unexplained_gap() {
            return Verdict::Skipped;
        }
        let findings = self.findings.iter().map(Finding::verdict);
        findings.fold(self.coverage.verdict(), Verdict::max)
    }

    pub(crate) fn status(&self) -> Status {
        let least = if self.has_unexplained_gap() {
            Status::Incomplete
        } else {
            Status::Ok
        };
        self.findings
            .iter()
            .map(Finding::status)
            .fold(least, Status::max)
    }

    /// Whether a check did not run and no finding reports that, so no excuse can have allowed it.
    fn has_unexplained_gap(&self) -> bool {
        let recorded = self.coverage.verdict();
        recorded > Verdict::Passed
            && self
                .findings
                .iter()
                .all(|finding| finding.gravity() == Verdict::Passed)
    }
}
