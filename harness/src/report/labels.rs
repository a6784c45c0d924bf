//! The names that all report formats use for outcomes and findings.

use crate::model::{Check, Class, Finding, Outcome, Scope, Status, Step, Unusable};

impl Outcome {
    /// The case's path, followed by its variant.
    pub(super) fn name(&self) -> String {
        let variant = self.variant.as_ref().map(|variant| format!(" ({variant})"));
        format!("{}{}", self.case.display(), variant.unwrap_or_default())
    }

    /// Names the toolchains, as in "offemit against clang-22".
    pub(super) fn toolchains(&self) -> String {
        match self.scope {
            Scope::Alone => self.reference.clone(),
            Scope::ReferenceOnly => format!("{} alone", self.reference),
            _ => format!("{} against {}", self.candidate, self.reference),
        }
    }

    /// Names the toolchains and the device, as in "offemit against clang-22, nvptx64".
    pub(super) fn setting(&self) -> String {
        let device = self.device.map(|device| format!(", {device}"));
        self.toolchains() + &device.unwrap_or_default()
    }

    /// Whether it comes from `offcheck audit`, and not from a test of one toolchain.
    pub(super) fn is_only_audited(&self) -> bool {
        self.scope == Scope::Alone && !self.coverage.steps.contains_key(&Step::Rules)
    }

    /// The toolchains, or golden, that gave a difference's expected and found values.
    pub(super) fn sides(&self, finding: &Finding) -> [&str; 2] {
        match finding.cause.check() {
            Check::Golden => ["golden", &self.reference],
            _ => [&self.reference, &self.candidate],
        }
    }
}

impl Unusable {
    pub(super) fn place(&self) -> String {
        let line = self.line.map(|line| format!(":{line}"));
        format!("{}{}", self.path.display(), line.unwrap_or_default())
    }
}

impl Finding {
    /// The label before the finding's title, such as `error[diff]` or `known[run]`.
    pub(super) fn heading(&self) -> String {
        let severity = match self.cause.class() {
            _ if self.status() == Status::Failed => "error",
            Class::Warning => "warning",
            Class::Note => "note",
            _ => self.verdict().name(),
        };
        format!(
            "{severity}[{}]",
            self.cause.rule().unwrap_or(self.cause.check().name())
        )
    }
}
