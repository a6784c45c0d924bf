//! The report for programs. It holds the whole run, so that `merge` can read it back.

mod read;
mod schema;
mod write;

use std::io::{self, Write};

pub(crate) use read::read;

use super::{Class, Done, Reporter, Run, Scope};

pub(crate) struct Json;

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

/// Each step of `done` under its name.
fn steps(done: &mut Done) -> [(&'static str, &mut bool); 7] {
    let Done {
        compared,
        audited,
        checked_rules,
        ran_reference,
        ran_candidate,
        sanitized_compiler,
        sanitized_program,
        blessed: _,
    } = done;
    [
        ("compared", compared),
        ("audited", audited),
        ("checked-rules", checked_rules),
        ("ran-reference", ran_reference),
        ("ran-candidate", ran_candidate),
        ("sanitized-compiler", sanitized_compiler),
        ("sanitized-program", sanitized_program),
    ]
}
