//! The checks, a file each. To add one, implement [`Checker`] and list it in [`CHECKERS`].

mod audit;
mod compile;
mod diagnostics;
mod diff;
mod golden;
mod rules;
mod run;
mod run_diff;
mod sanitize;
mod spelling;
mod text_diff;

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Plan, Settings, observe::Observation};
use crate::model::{Coverage, Device, Excuse, Finding, Progress, Role, Sanitized, Skip, Step};

/// The checks are listed in the order in which their findings are reported.
pub(super) const CHECKERS: [&dyn Checker; 12] = [
    &sanitize::Sanitize(Sanitized::Compiler),
    &compile::Compile,
    &diagnostics::Diagnostics,
    &rules::ModuleRules,
    &golden::Golden,
    &diff::Diff,
    &run::RunProgram(Role::Reference),
    &run::RunProgram(Role::Candidate),
    &sanitize::Sanitize(Sanitized::Program),
    &rules::OutputRules,
    &run_diff::RunDiff,
    &audit::Audit,
];

pub(super) trait Checker: Sync {
    fn step(&self) -> Step;

    fn is_planned(&self, settings: &Settings) -> bool;

    /// Checks one case on one device. Its findings go to `record`.
    fn check(&self, seen: &Observation<'_>, record: &mut Record) -> Result<Conclusion>;

    /// Checks the cases that make up one program, once each has had its own checks.
    fn check_program(&self, _members: &mut [Member<'_>]) -> Result<()> {
        Ok(())
    }
}

/// How a check ended. Every check must return one, so none can silently fail to run.
#[derive(Clone)]
#[must_use]
pub(super) enum Conclusion {
    Ran,
    /// Something that the check needs is missing. The finding is reported.
    Skipped(Box<Finding>),
    /// An earlier failure, which has its own finding, left nothing to check.
    Blocked,
    NotApplicable(&'static str),
}

impl Conclusion {
    pub(super) fn skipped(skip: Skip) -> Self {
        Self::Skipped(Box::new(skip.into()))
    }

    /// The conclusion of a check with two parts: it ran only if each part that applies did.
    pub(super) fn and(self, other: Self) -> Self {
        let rank = |conclusion: &Self| match conclusion {
            Self::NotApplicable(_) => 0,
            Self::Ran => 1,
            Self::Blocked => 2,
            Self::Skipped(_) => 3,
        };
        if rank(&other) > rank(&self) {
            other
        } else {
            self
        }
    }
}

/// What the checks found for one plan on one device.
#[derive(Default)]
pub(super) struct Record {
    pub(super) findings: Vec<Finding>,
    /// What the checks themselves know to be expected.
    pub(super) excuses: Vec<Excuse>,
    pub(super) coverage: Coverage,
    /// The lines of the rules and directives that were applied.
    pub(super) applied: BTreeSet<usize>,
    /// The roles whose toolchain compiled every unit.
    pub(super) compiled: Vec<Role>,
    /// Each role's units, for the audit of the whole program.
    pub(super) audited: [Vec<crate::audit::Unit>; 2],
    pub(super) blessed: usize,
    pub(super) contracts: Vec<String>,
    pub(super) runs: Vec<crate::toolchain::Execution>,
    pub(super) jumped: Option<crate::model::Produced>,
}

/// One of the cases that make up a program, on one device.
pub(super) struct Member<'m> {
    pub(super) plan: &'m Plan<'m>,
    pub(super) device: Device,
    pub(super) record: &'m mut Record,
}

impl Record {
    /// Adds a finding unless another check or unit has already added it.
    pub(super) fn add_once(&mut self, finding: Finding) {
        if !self.findings.contains(&finding) {
            self.findings.push(finding);
        }
    }

    pub(super) fn conclude(&mut self, step: Step, conclusion: Conclusion) {
        let progress = match conclusion {
            Conclusion::Ran => Progress::Ran,
            Conclusion::Blocked => Progress::blocked(),
            Conclusion::NotApplicable(reason) => Progress::NotApplicable(reason.into()),
            Conclusion::Skipped(finding) => {
                let reason = finding.cause.title();
                self.add_once(*finding);
                Progress::Skipped(reason.into())
            }
        };
        self.coverage.steps.insert(step, progress);
    }
}
