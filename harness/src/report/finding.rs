//! A finding: one thing that a check saw. It is data, never an error.

use std::path::PathBuf;

use super::Verdict;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Check {
    Compile,
    Diagnostics,
    Diff,
    Rules,
    Golden,
    Audit,
    Execute,
    Sanitize,
    Known,
    Gate,
}

impl Check {
    pub(super) const ALL: [Self; 10] = [
        Self::Compile,
        Self::Diagnostics,
        Self::Diff,
        Self::Rules,
        Self::Golden,
        Self::Audit,
        Self::Execute,
        Self::Sanitize,
        Self::Known,
        Self::Gate,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Compile => "compile",
            Self::Diagnostics => "diagnostics",
            Self::Diff => "diff",
            Self::Rules => "rules",
            Self::Golden => "golden",
            Self::Audit => "audit",
            Self::Execute => "run",
            Self::Sanitize => "sanitize",
            Self::Known => "known",
            Self::Gate => "gate",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    Fault,
    Crash,
    Timeout,
    /// The candidate refused a construct by name.
    Unsupported,
    /// Something that the check needs is missing.
    Skipped,
    /// Worth reading, but it fails nothing.
    Warning,
    /// For the record, such as what an audit cannot judge. It fails nothing.
    Note,
}

/// A fact of the contract that has two values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Difference {
    /// Such as `entry` or `kernel`.
    pub(crate) kind: String,
    /// The symbol, as the contract spells it.
    pub(crate) name: String,
    pub(crate) expected: Option<String>,
    pub(crate) found: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Finding {
    pub(crate) check: Check,
    pub(crate) class: Class,
    /// The cause in a line. Differences with one title are told together.
    pub(crate) title: String,
    /// What a `known` directive or `--allow` calls it. Without a name, nothing excuses it.
    pub(crate) fact: Option<String>,
    /// The stable name of the audit rule.
    pub(crate) rule: Option<String>,
    /// Where `line` is, if that is not the case's own file.
    pub(crate) file: Option<PathBuf>,
    pub(crate) line: Option<usize>,
    /// What it concerns, in the source's terms.
    pub(crate) about: Option<String>,
    pub(crate) difference: Option<Difference>,
    /// A tool's words, or an explanation.
    pub(crate) detail: String,
    /// What will happen at run time.
    pub(crate) effect: Option<String>,
    /// What to change in the source.
    pub(crate) advice: Option<String>,
    /// A unified diff, shown on request.
    pub(crate) diff: String,
    /// Why it does not fail the run.
    pub(crate) excuse: Option<String>,
}

impl Finding {
    pub(crate) fn new(check: Check, title: impl Into<String>) -> Self {
        Self {
            check,
            class: Class::Fault,
            title: title.into(),
            fact: None,
            rule: None,
            file: None,
            line: None,
            about: None,
            difference: None,
            detail: String::new(),
            effect: None,
            advice: None,
            diff: String::new(),
            excuse: None,
        }
    }

    /// A check that could not run. `--allow NAME` accepts that.
    pub(crate) fn skipped(check: Check, name: &str, title: impl Into<String>) -> Self {
        Self::new(check, title)
            .class(Class::Skipped)
            .fact(format!("skipped {name}"))
    }

    pub(crate) fn class(self, class: Class) -> Self {
        Self { class, ..self }
    }

    pub(crate) fn fact(self, fact: impl Into<String>) -> Self {
        Self {
            fact: Some(fact.into()),
            ..self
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

    /// The name under which `--allow` accepts a skip or a refusal.
    pub(crate) fn allowance(&self) -> Option<&str> {
        let fact = self.fact.as_deref()?;
        match self.class {
            Class::Skipped => fact.strip_prefix("skipped "),
            Class::Unsupported => fact.split_once(" refuses ").map(|(_, name)| name),
            _ => None,
        }
    }

    /// The exit status that it asks for.
    pub(crate) fn status(&self) -> u8 {
        match (self.class, &self.excuse) {
            (Class::Fault | Class::Crash | Class::Timeout, None) => 1,
            (Class::Skipped | Class::Unsupported, None) => 2,
            _ => 0,
        }
    }

    /// Such as `error[diff]` or `known[run]`.
    pub(super) fn heading(&self) -> String {
        let severity = match self.class {
            _ if self.status() == 1 => "error",
            Class::Warning => "warning",
            Class::Note => "note",
            _ => self.verdict().name(),
        };
        format!(
            "{severity}[{}]",
            self.rule.as_deref().unwrap_or(self.check.name())
        )
    }

    pub(crate) fn verdict(&self) -> Verdict {
        match (self.class, &self.excuse) {
            // What did not run stays visible, even where that is allowed.
            (Class::Skipped, _) => Verdict::Skipped,
            (Class::Unsupported, _) => Verdict::Unsupported,
            (Class::Warning | Class::Note, _) => Verdict::Passed,
            (_, Some(_)) => Verdict::Known,
            (Class::Fault, None) => Verdict::Failed,
            (Class::Crash, None) => Verdict::Crashed,
            (Class::Timeout, None) => Verdict::TimedOut,
        }
    }
}
