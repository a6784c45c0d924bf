//! The vocabulary that every other layer shares. No I/O.

mod audit_rule;
mod cause;
mod coverage;
mod device;
mod edit;
mod ending;
mod excuse;
mod finding;
mod flags;
mod glob;
mod gpu;
pub(crate) mod kernel_name;
mod language;
mod outcome;
mod output;
mod packaging;
mod role;
mod run;
mod sanitizer;
mod setup;
mod side;
mod signature;
mod skip;
mod verdict;
mod wording;

pub(crate) use audit_rule::{AuditRule, Severity};
pub(crate) use cause::{
    Cause, Check, Class, Difference, Disagreement, FactChange, GoldenFault, ProgramFault,
    RuleInput, StoredCause, UnmetDiagnostic, Violation,
};
pub(crate) use coverage::{Coverage, Offload, Progress, Step};
pub(crate) use device::Device;
pub(crate) use edit::Edit;
pub(crate) use ending::{CompileFault, Ending};
pub(crate) use excuse::{Excuse, ExcuseScope, ExcuseSource, Form, Matcher};
pub(crate) use finding::Finding;
pub(crate) use flags::CommonFlags;
pub(crate) use glob::Glob;
pub(crate) use gpu::{DeviceRuntime, Gpu, GpuKind};
pub(crate) use kernel_name::{FileId, KernelName};
pub(crate) use language::Language;
pub(crate) use outcome::{Outcome, Scope};
pub(crate) use output::{ExpectedOutput, Leeway, Produced, Sink};
pub(crate) use packaging::Packaging;
pub(crate) use role::{Party, Role};
pub(crate) use run::{Run, RunError, Unusable};
pub(crate) use sanitizer::{Sanitized, Sanitizer, is_stale_copy};
pub(crate) use setup::{AppliedPolicy, Exception, Setup, Shard, Share, ToolchainRecord};
pub(crate) use side::Side;
pub(crate) use signature::{Failure, Signature, gist};
pub(crate) use skip::{Skip, Unsanitized};
pub(crate) use verdict::{Status, Verdict};
