//! Sorts a program's findings by the stage at which they appear, and by who is to blame.

use std::fmt;

use crate::model::{Cause, CompileFault, Device, Ending, Finding, ProgramFault, Role, Skip};

/// One or both of a campaign's toolchains. A toolchain that is checked alone is the candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Roles {
    Candidate,
    Both,
    Reference,
}

/// The stage of checking at which a symptom appears.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    Compile,
    Audit,
    Run,
    /// Neither toolchain fails, but their IR differs.
    Diff,
    /// Neither toolchain fails, but their programs launch or transfer differently.
    Trace,
}

/// A finding on one device. It prints without the names and numbers of its program.
#[derive(Clone, Debug)]
pub(super) struct Symptom {
    pub(super) device: Device,
    pub(super) finding: Finding,
}

/// What is wrong with one toolchain in a program, or with both in the same way.
#[derive(Clone, Debug)]
pub(super) struct Fault {
    pub(super) blame: Roles,
    /// The symptoms of the first stage that failed. There is always at least one.
    pub(super) symptoms: Vec<Symptom>,
    /// The symptom of the program's run, if that went wrong after an earlier stage had failed.
    pub(super) outcome: Option<Symptom>,
}

impl Roles {
    pub(super) fn each(self) -> impl Iterator<Item = Role> {
        Role::BOTH.into_iter().filter(move |role| self.has(*role))
    }

    pub(super) fn has(self, role: Role) -> bool {
        self == Self::Both || self == role.into()
    }

    pub(super) fn without(self, removed: Self) -> Option<Self> {
        let left = self.each().filter(|role| !removed.has(*role));
        left.map(Self::from).reduce(|_, _| Self::Both)
    }
}

impl From<Role> for Roles {
    fn from(role: Role) -> Self {
        match role {
            Role::Candidate => Self::Candidate,
            Role::Reference => Self::Reference,
        }
    }
}

impl Symptom {
    pub(super) fn stage(&self) -> Stage {
        match self.finding.cause {
            Cause::Compile { .. } | Cause::Skipped(Skip::Invalid(_)) => Stage::Compile,
            Cause::Audit { .. } => Stage::Audit,
            Cause::Program { .. } | Cause::Skipped(Skip::Unsimulated(_)) => Stage::Run,
            Cause::Programs(_) | Cause::Skipped(Skip::UnstableOutput | Skip::UnstableTrace) => {
                Stage::Trace
            }
            _ => Stage::Diff,
        }
    }

    /// A valid program that no toolchain compiles is the fault of each.
    pub(super) fn is_fault_of(&self, role: Role) -> bool {
        let cause = &self.finding.cause;
        matches!(
            cause,
            Cause::Skipped(Skip::Invalid(_) | Skip::Unsimulated(_))
        ) || cause.party().is_some_and(|party| party.role == Some(role))
    }
}

/// Two toolchains, or two devices, may have the same symptom.
impl PartialEq for Symptom {
    fn eq(&self, other: &Self) -> bool {
        let signature = self.finding.cause.signature();
        signature.is_same_as(&other.finding.cause.signature())
    }
}

impl fmt::Display for Symptom {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.finding.cause {
            Cause::Compile {
                fault: CompileFault::Rejected,
                gist,
                ..
            }
            | Cause::Skipped(Skip::Invalid(gist)) => write!(out, "rejects valid code: {gist}"),
            cause @ Cause::Compile { .. } => out.write_str(&cause.kind_of_failure()),
            Cause::Audit { rule, .. } => write!(out, "audit {rule}"),
            // A generated program prints a line like this for each wrong value.
            Cause::Program {
                fault: ProgramFault::Ended(Ending::Exited(_)),
                gist,
                ..
            } if gist.starts_with("check ") => out.write_str("its program computes a wrong result"),
            cause @ Cause::Program { .. } => write!(out, "its {}", cause.kind_of_failure()),
            cause => out.write_str(&cause.title()),
        }
    }
}

impl Fault {
    fn new<'s>(blame: Roles, symptoms: impl Iterator<Item = &'s Symptom>) -> Option<Self> {
        let mut symptoms: Vec<_> = symptoms.cloned().collect();
        let first = symptoms.iter().map(Symptom::stage).min()?;
        let outcome = symptoms
            .iter()
            .find(|symptom| first < Stage::Run && symptom.stage() == Stage::Run)
            .cloned();
        symptoms.retain(|symptom| symptom.stage() == first);
        Some(Self {
            blame,
            symptoms,
            outcome,
        })
    }

    /// At most one fault for each of the toolchains that were checked. A difference counts only if
    /// neither has a fault of its own.
    pub(super) fn among(symptoms: &[Symptom], checked: Roles) -> Vec<Self> {
        if checked != Roles::Both {
            return Vec::from_iter(Self::new(checked, symptoms.iter()));
        }
        let fault_of = |role: Role| {
            let blamed = symptoms.iter().filter(|symptom| symptom.is_fault_of(role));
            Self::new(role.into(), blamed)
        };
        match (fault_of(Role::Candidate), fault_of(Role::Reference)) {
            (None, None) => Vec::from_iter(Self::new(Roles::Candidate, symptoms.iter())),
            (Some(candidate), Some(reference))
                if candidate.symptoms.contains(&reference.symptoms[0]) =>
            {
                vec![Self {
                    blame: Roles::Both,
                    ..reference
                }]
            }
            (candidate, reference) => candidate.into_iter().chain(reference).collect(),
        }
    }
}
