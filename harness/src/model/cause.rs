//! Every way in which a case can fail. `wording` renders titles and names from it.

use std::borrow::Cow;

use super::{
    AuditRule, CompileFault, Ending, ExcuseSource, Party, Sanitized, Sanitizer, Severity, Side,
    Skip,
};

/// A `gist` is a tool's first complaint, without the places and numbers that vary between runs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Cause {
    /// A toolchain fails to compile the case, and the case does not expect that.
    Compile {
        party: Party,
        /// The pass that failed, or `None` if one process does both passes.
        side: Option<Side>,
        fault: CompileFault,
        gist: String,
    },
    /// The `host-error`, `device-error` or `warning` directive on `line` is not met.
    Diagnostic {
        party: Party,
        line: usize,
        unmet: UnmetDiagnostic,
    },
    /// The candidate prints text that the reference does not.
    StrayText {
        party: Party,
        gist: String,
    },
    /// The two toolchains' contracts differ.
    Fact(FactChange),
    /// The two toolchains' normalized modules differ.
    Text(Side),
    /// Some facts are `unknown` in both contracts, so they may differ unseen.
    Undecoded,
    /// The rule on `line` does not hold.
    Rule {
        party: Party,
        input: RuleInput,
        line: usize,
    },
    /// The matcher gave up on a rule.
    CostlyRule {
        party: Party,
        input: RuleInput,
    },
    /// A NOT rule forbids a spelling that the release never writes.
    VacuousRule {
        release: u32,
        spelling: &'static str,
    },
    /// The reference's contract differs from its golden.
    StaleGolden(FactChange),
    Golden(GoldenFault),
    /// One toolchain's host and device modules do not fit together.
    Audit {
        party: Party,
        rule: AuditRule,
        severity: Severity,
        summary: &'static str,
        /// What the finding is about, such as "the target region in main".
        subject: String,
        effect: &'static str,
    },
    /// One toolchain's program fails, whatever the other's does.
    Program {
        party: Party,
        fault: ProgramFault,
        gist: String,
    },
    /// Neither program fails, but the two behave differently.
    Programs(Disagreement),
    /// Some words of the output were not compared, since they vary between the reference's runs.
    MaskedOutput,
    /// This toolchain's program hung while its transfers were traced, and ran again without that.
    UntracedCopies(Party),
    /// The case comes from a lit test, some of whose RUN lines could not be used.
    IgnoredRunLines,
    /// A sanitizer reports a fault, such as "Invalid read of size 1".
    Memory {
        party: Party,
        sanitizer: Sanitizer,
        target: Sanitized,
        severity: Severity,
        headline: String,
    },
    /// A check of offgpu's that could not run, in its words.
    NotChecked(String),
    Skipped(Skip),
    /// An excuse claims a failure that does not occur.
    StaleExcuse(ExcuseSource),
    Gate(Violation),
    /// A skip or a refusal that a gate turns into a failure.
    Required(Box<Cause>),
    /// A finding from a JSON report, which holds its rendered form only.
    Stored(Box<StoredCause>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum UnmetDiagnostic {
    /// The file compiles, although this pass must fail.
    Accepted(Side),
    /// The file fails, but not in this pass.
    OtherPass(Side),
    NotPrinted,
}

/// A fact whose value differs between two contracts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FactChange {
    pub(crate) side: Side,
    pub(crate) property: Cow<'static, str>,
    pub(crate) difference: Difference,
}

impl FactChange {
    /// The property that changes when only one contract has the subject at all.
    pub(crate) const PRESENCE: &str = "presence";
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Difference {
    /// The kind of subject, such as `entry` or `kernel`.
    pub(crate) kind: Cow<'static, str>,
    /// The symbol, as the contract spells it.
    pub(crate) name: String,
    pub(crate) expected: Option<String>,
    pub(crate) found: Option<String>,
}

/// The text that a rule is matched against.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum RuleInput {
    Host,
    Device,
    Contract,
    Output,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum GoldenFault {
    Missing,
    Damaged,
    Orphaned,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ProgramFault {
    /// The units compile to IR, but the driver cannot link them into a program.
    DoesNotLink,
    /// It crashed, hung, or exited with a status other than 0.
    Ended(Ending),
    /// It fails this check of the simulated GPU, such as `host-address`.
    OnGpu(String),
    NoLaunch,
    Launches {
        made: usize,
        wanted: usize,
    },
    /// lit fails the test that builds and runs it.
    FailsTest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Disagreement {
    Status,
    Output,
    Trace,
    /// Only the reference's program launched a kernel.
    Fallback,
}

/// What is wrong with a gate's run as a whole.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Violation {
    /// The text names the missing shards, as in "shard 1/2 is missing".
    MissingShards(String),
    Unchecked {
        reference: String,
        device: String,
    },
    CandidateUnchecked,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct StoredCause {
    pub(crate) check: Check,
    pub(crate) class: Class,
    pub(crate) title: String,
    pub(crate) name: Option<String>,
    pub(crate) allowance: Option<String>,
    pub(crate) rule: Option<String>,
    pub(crate) effect: Option<String>,
    pub(crate) difference: Option<Difference>,
    pub(crate) signature: String,
}

/// The family of a cause, which reports show in brackets, as in `error[diff]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Check {
    Compile,
    Diagnostics,
    Diff,
    Rules,
    Golden,
    Audit,
    Run,
    Sanitize,
    Known,
    Gate,
}

/// How serious a cause is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    Fault,
    Crash,
    Timeout,
    /// A toolchain says that it lacks a construct.
    Unsupported,
    /// Something that the check needs is missing.
    Skipped,
    /// The finding is worth reading, but does not fail the run.
    Warning,
    /// The audit could not check something, or a device runtime's own code has a fault. This does
    /// not fail the run.
    Note,
}

impl Cause {
    pub(crate) fn check(&self) -> Check {
        match self {
            Self::Compile { .. } | Self::IgnoredRunLines => Check::Compile,
            Self::Diagnostic { .. } | Self::StrayText { .. } => Check::Diagnostics,
            Self::Fact(_) | Self::Text(_) | Self::Undecoded => Check::Diff,
            Self::Rule { .. } | Self::CostlyRule { .. } | Self::VacuousRule { .. } => Check::Rules,
            Self::StaleGolden(_) | Self::Golden(_) => Check::Golden,
            Self::Audit { .. } => Check::Audit,
            Self::Program { .. }
            | Self::Programs(_)
            | Self::MaskedOutput
            | Self::UntracedCopies(_) => Check::Run,
            Self::Memory { .. } | Self::NotChecked(_) => Check::Sanitize,
            Self::Skipped(skip) => skip.check(),
            Self::Gate(_) | Self::StaleExcuse(ExcuseSource::Exception { .. }) => Check::Gate,
            Self::StaleExcuse(_) => Check::Known,
            Self::Required(cause) => cause.check(),
            Self::Stored(stored) => stored.check,
        }
    }

    pub(crate) fn class(&self) -> Class {
        match self {
            Self::Compile { fault, .. } => match fault {
                CompileFault::Rejected => Class::Fault,
                CompileFault::Refused(_) | CompileFault::Unimplemented(_) => Class::Unsupported,
                CompileFault::Crashed(_) | CompileFault::BrokenModule => Class::Crash,
                CompileFault::TimedOut(_) => Class::Timeout,
            },
            Self::Audit {
                severity: Severity::Warning,
                ..
            }
            | Self::Memory {
                severity: Severity::Warning,
                ..
            } => Class::Warning,
            Self::Audit {
                severity: Severity::Note,
                ..
            }
            | Self::Memory {
                severity: Severity::Note,
                ..
            } => Class::Note,
            Self::Program {
                fault: ProgramFault::Ended(Ending::TimedOut(_)),
                ..
            } => Class::Timeout,
            Self::MaskedOutput | Self::UntracedCopies(_) | Self::IgnoredRunLines => Class::Warning,
            Self::Undecoded | Self::NotChecked(_) => Class::Note,
            Self::Skipped(_) => Class::Skipped,
            Self::Stored(stored) => stored.class,
            _ => Class::Fault,
        }
    }

    /// The toolchain that is at fault. A difference between two toolchains blames neither.
    pub(crate) fn party(&self) -> Option<&Party> {
        match self {
            Self::Compile { party, .. }
            | Self::Diagnostic { party, .. }
            | Self::Rule { party, .. }
            | Self::Audit { party, .. }
            | Self::Program { party, .. }
            | Self::Memory { party, .. } => Some(party),
            _ => None,
        }
    }

    pub(crate) fn difference(&self) -> Option<&Difference> {
        match self {
            Self::Fact(change) | Self::StaleGolden(change) => Some(&change.difference),
            Self::Stored(stored) => stored.difference.as_ref(),
            _ => None,
        }
    }

    /// The name of the audit's rule.
    pub(crate) fn rule(&self) -> Option<&str> {
        match self {
            Self::Audit { rule, .. } => Some(rule.name()),
            Self::Stored(stored) => stored.rule.as_deref(),
            _ => None,
        }
    }

    /// What will happen at run time.
    pub(crate) fn effect(&self) -> Option<&str> {
        match self {
            Self::Audit { effect, .. } => Some(*effect).filter(|effect| !effect.is_empty()),
            Self::Stored(stored) => stored.effect.as_deref(),
            _ => None,
        }
    }
}
