//! The report for programs. It holds the whole run, so that `merge` can read it back.

mod read;
mod schema;
mod write;

use std::io::{self, Write};

pub(crate) use read::read;

use super::Reporter;
use crate::model::{Class, Progress, Role, Run, Sanitized, Scope, Step};

pub(super) struct Json;

impl Reporter for Json {
    fn report(&self, run: &Run, out: &mut dyn Write) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut *out, &write::report(run))?;
        writeln!(out)
    }
}

const CLASSES: [Class; 7] = [
    Class::Fault,
    Class::Crash,
    Class::Timeout,
    Class::Unsupported,
    Class::Skipped,
    Class::Warning,
    Class::Note,
];

fn class_name(class: Class) -> &'static str {
    match class {
        Class::Fault => "fault",
        Class::Crash => "crash",
        Class::Timeout => "timeout",
        Class::Unsupported => "unsupported",
        Class::Skipped => "skipped",
        Class::Warning => "warning",
        Class::Note => "note",
    }
}

const SCOPES: [Scope; 4] = [
    Scope::Both,
    Scope::ReferenceOnly,
    Scope::CandidateOnly,
    Scope::Alone,
];

fn scope_name(scope: Scope) -> &'static str {
    match scope {
        Scope::Both => "both",
        Scope::ReferenceOnly => "reference-only",
        Scope::CandidateOnly => "candidate-only",
        Scope::Alone => "alone",
    }
}

/// The names in an outcome's `done`. A report that has no `checks` is read from these.
const DONE: [(&str, Step); 8] = [
    ("compared", Step::Diff),
    ("audited", Step::Audit),
    ("checked-rules", Step::Rules),
    ("checked-rules", Step::OutputRules),
    ("ran-reference", Step::Run(Role::Reference)),
    ("ran-candidate", Step::Run(Role::Candidate)),
    ("sanitized-compiler", Step::Sanitize(Sanitized::Compiler)),
    ("sanitized-program", Step::Sanitize(Sanitized::Program)),
];

impl From<&Progress> for schema::Progress {
    fn from(progress: &Progress) -> Self {
        let (state, reason) = match progress {
            Progress::Ran => (schema::State::Ran, None),
            Progress::Skipped(reason) => (schema::State::Skipped, Some(reason)),
            Progress::Blocked(reason) => (schema::State::Blocked, Some(reason)),
            Progress::NotApplicable(reason) => (schema::State::NotApplicable, Some(reason)),
        };
        Self {
            state,
            reason: reason.map(ToString::to_string),
        }
    }
}

impl From<schema::Progress> for Progress {
    fn from(stored: schema::Progress) -> Self {
        let reason = stored.reason.unwrap_or_default().into();
        match stored.state {
            schema::State::Ran => Self::Ran,
            schema::State::Skipped => Self::Skipped(reason),
            schema::State::Blocked => Self::Blocked(reason),
            schema::State::NotApplicable => Self::NotApplicable(reason),
        }
    }
}
