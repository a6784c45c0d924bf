//! The record of what ran. A verdict is computed from it, so that nothing passes by omission.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use super::{Gpu, Role, Sanitized, Verdict};

/// A check that can be planned for a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Step {
    Compile,
    Diagnostics,
    Rules,
    Golden,
    Diff,
    Audit,
    Run(Role),
    OutputRules,
    RunDiff,
    Sanitize(Sanitized),
}

impl Step {
    pub(crate) const ALL: [Self; 12] = [
        Self::Compile,
        Self::Diagnostics,
        Self::Rules,
        Self::Golden,
        Self::Diff,
        Self::Audit,
        Self::Run(Role::Reference),
        Self::Run(Role::Candidate),
        Self::OutputRules,
        Self::RunDiff,
        Self::Sanitize(Sanitized::Compiler),
        Self::Sanitize(Sanitized::Program),
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Compile => "compile",
            Self::Diagnostics => "diagnostics",
            Self::Rules => "rules",
            Self::Golden => "golden",
            Self::Diff => "diff",
            Self::Audit => "audit",
            Self::Run(Role::Reference) => "run-reference",
            Self::Run(Role::Candidate) => "run-candidate",
            Self::OutputRules => "output-rules",
            Self::RunDiff => "run-diff",
            Self::Sanitize(Sanitized::Compiler) => "sanitize-compiler",
            Self::Sanitize(Sanitized::Program) => "sanitize-program",
        }
    }
}

/// How a planned check, a rule or a directive ended. The text says why it did not run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    Ran,
    /// Something that it needs is missing.
    Skipped(Cow<'static, str>),
    /// An earlier failure, which has its own finding, left nothing to check.
    Blocked(Cow<'static, str>),
    NotApplicable(Cow<'static, str>),
}

impl Progress {
    pub(crate) fn blocked() -> Self {
        Self::Blocked("an earlier failure left nothing to check".into())
    }
}

/// What the modules of a case offload.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Offload {
    pub(crate) kernels: usize,
    /// Whether they have a region, a data operation or a declare-target symbol.
    pub(crate) has_code: bool,
    /// How many facts hold a value that could not be decoded.
    pub(crate) undecoded: usize,
}

impl Offload {
    /// Adds up the offload code of two units.
    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            kernels: self.kernels + other.kernels,
            has_code: self.has_code || other.has_code,
            undecoded: self.undecoded + other.undecoded,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Coverage {
    /// Every check that was planned.
    pub(crate) steps: BTreeMap<Step, Progress>,
    /// How each of the case's rules and directives ended, by line number.
    pub(crate) lines: BTreeMap<usize, Progress>,
    /// This is `None` if no module was read.
    pub(crate) offload: Option<Offload>,
    /// This is `None` if no program used a GPU.
    pub(crate) gpu: Option<Gpu>,
    /// For each program that ran on another release's libomp: its own release, and that one.
    pub(crate) foreign_libomp: BTreeSet<[u32; 2]>,
}

impl Coverage {
    pub(crate) fn ran(&self, step: Step) -> bool {
        self.steps.get(&step) == Some(&Progress::Ran)
    }

    /// The best verdict that the record allows.
    pub(super) fn verdict(&self) -> Verdict {
        let skipped_lines = self
            .lines
            .values()
            .filter(|progress| matches!(progress, Progress::Skipped(_)));
        let verdicts =
            self.steps
                .values()
                .chain(skipped_lines)
                .filter_map(|progress| match progress {
                    Progress::Ran => Some(Verdict::Passed),
                    Progress::Blocked(_) => Some(Verdict::Known),
                    Progress::Skipped(_) => Some(Verdict::Skipped),
                    Progress::NotApplicable(_) => None,
                });
        verdicts.max().unwrap_or(Verdict::Skipped)
    }
}
