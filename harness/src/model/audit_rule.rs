//! The rules: their stable names and severities.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Severity {
    /// Something that could not be checked.
    Note,
    Warning,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum AuditRule {
    EntrySymbol,
    MissingEntry,
    EntryRow,
    KernelParameters,
    KernelBody,
    VariableSize,
    DiscardableSymbol,
    HostOnlySymbol,
    UnreachableCopy,
    WeakCollision,
    DebugSignature,
    IgnoredDeclareTarget,
    UncopiedMember,
    LostCapture,
}

impl AuditRule {
    pub(crate) const ALL: [Self; 14] = [
        Self::EntrySymbol,
        Self::MissingEntry,
        Self::EntryRow,
        Self::KernelParameters,
        Self::KernelBody,
        Self::VariableSize,
        Self::DiscardableSymbol,
        Self::HostOnlySymbol,
        Self::UnreachableCopy,
        Self::WeakCollision,
        Self::DebugSignature,
        Self::IgnoredDeclareTarget,
        Self::UncopiedMember,
        Self::LostCapture,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::EntrySymbol => "entry-symbol",
            Self::MissingEntry => "missing-entry",
            Self::EntryRow => "entry-row",
            Self::KernelParameters => "kernel-parameters",
            Self::KernelBody => "kernel-body",
            Self::VariableSize => "variable-size",
            Self::DiscardableSymbol => "discardable-symbol",
            Self::HostOnlySymbol => "host-only-symbol",
            Self::UnreachableCopy => "unreachable-copy",
            Self::WeakCollision => "weak-collision",
            Self::DebugSignature => "debug-signature",
            Self::IgnoredDeclareTarget => "ignored-declare-target",
            Self::UncopiedMember => "uncopied-member",
            Self::LostCapture => "lost-capture",
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|rule| rule.name() == name)
    }

    pub(crate) fn severity(self) -> Severity {
        match self {
            Self::DebugSignature => Severity::Warning,
            _ => Severity::Error,
        }
    }
}

impl fmt::Display for AuditRule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}
