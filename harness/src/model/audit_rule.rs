//! The audit's rules, and the one table of their properties.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Severity {
    /// The audit could not check something, or a fault is in a device runtime's own code.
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
    MapBounds,
    MemberBounds,
    AttachBase,
    UnclosedData,
    PrivateCopy,
    ReductionSize,
    LostBarrier,
    LaunchBound,
    SharedStack,
    ConstantStore,
}

/// What a rule has to see in order to decide.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Needs {
    OneUnit,
    AllUnits,
}

/// How an error relates to an earlier error about the same symbol.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Overlap {
    /// It may be another symptom of the same mistake, so only the earlier one is reported.
    Symptom,
    /// It needs a fix of its own, so both are reported.
    Independent,
}

/// The table has a row for each rule, in the order of the enum.
#[rustfmt::skip]
const TABLE: [(AuditRule, &str, Severity, Needs, Overlap); 24] = {
    use {AuditRule::*, Needs::*, Overlap::*, Severity::*};
    [
        (EntrySymbol,          "entry-symbol",           Error,   OneUnit,  Symptom),
        (MissingEntry,         "missing-entry",          Error,   OneUnit,  Symptom),
        (EntryRow,             "entry-row",              Error,   OneUnit,  Symptom),
        (KernelParameters,     "kernel-parameters",      Error,   OneUnit,  Symptom),
        (KernelBody,           "kernel-body",            Error,   OneUnit,  Symptom),
        (VariableSize,         "variable-size",          Error,   OneUnit,  Independent),
        (DiscardableSymbol,    "discardable-symbol",     Error,   OneUnit,  Independent),
        (HostOnlySymbol,       "host-only-symbol",       Error,   AllUnits, Symptom),
        (UnreachableCopy,      "unreachable-copy",       Error,   OneUnit,  Symptom),
        (WeakCollision,        "weak-collision",         Error,   AllUnits, Independent),
        (DebugSignature,       "debug-signature",        Warning, OneUnit,  Symptom),
        (IgnoredDeclareTarget, "ignored-declare-target", Error,   OneUnit,  Symptom),
        (UncopiedMember,       "uncopied-member",        Error,   OneUnit,  Symptom),
        (LostCapture,          "lost-capture",           Error,   OneUnit,  Symptom),
        (MapBounds,            "map-bounds",             Error,   OneUnit,  Independent),
        (MemberBounds,         "member-bounds",          Error,   OneUnit,  Independent),
        (AttachBase,           "attach-base",            Error,   OneUnit,  Independent),
        (UnclosedData,         "unclosed-data",          Error,   OneUnit,  Independent),
        (PrivateCopy,          "private-copy",           Error,   OneUnit,  Symptom),
        (ReductionSize,        "reduction-size",         Error,   OneUnit,  Independent),
        (LostBarrier,          "lost-barrier",           Error,   OneUnit,  Independent),
        (LaunchBound,          "launch-bound",           Error,   OneUnit,  Independent),
        (SharedStack,          "shared-stack",           Error,   OneUnit,  Independent),
        (ConstantStore,        "constant-store",         Error,   OneUnit,  Independent),
    ]
};

const _: () = {
    let mut row = 0;
    while row < TABLE.len() {
        assert!(TABLE[row].0 as usize == row, "a row is out of order");
        row += 1;
    }
};

impl AuditRule {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        TABLE.into_iter().map(|(rule, ..)| rule)
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::all().find(|rule| rule.name() == name)
    }

    pub(crate) fn name(self) -> &'static str {
        TABLE[self as usize].1
    }

    /// The severity of a violation, unless the rule lowers it for lack of certainty.
    pub(crate) fn severity(self) -> Severity {
        TABLE[self as usize].2
    }

    /// Whether the rule's findings depend on which other units are audited.
    pub(crate) fn spans_units(self) -> bool {
        TABLE[self as usize].3 == Needs::AllUnits
    }

    /// Whether nothing in the source causes it, so that one report serves for all its places.
    pub(crate) fn is_unmendable(self) -> bool {
        self == Self::DebugSignature
    }

    /// Whether an error is reported even after another rule's error about the same symbol.
    pub(crate) fn is_independent(self) -> bool {
        TABLE[self as usize].4 == Overlap::Independent
    }
}

impl fmt::Display for AuditRule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}
