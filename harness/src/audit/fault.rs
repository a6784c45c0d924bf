//! What a rule finds, in the terms of the source.

use std::path::PathBuf;

use crate::{
    ir::{REFERENCE_SUFFIX, demangle},
    model::{AuditRule, KernelName, Severity},
};

#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub(crate) rule: AuditRule,
    pub(crate) severity: Severity,
    /// Which of the program's units it is in.
    pub(crate) unit: usize,
    /// The symbol concerned, as the IR spells it. It is empty for a fault of the whole module.
    pub(crate) symbol: String,
    /// The kind of fault. It names no symbol.
    pub(crate) title: &'static str,
    /// The symbol in the terms of the source, such as "the target region in main".
    pub(crate) about: String,
    /// What the IR shows.
    pub(crate) evidence: String,
    /// What happens at run time.
    pub(crate) effect: &'static str,
    /// What to change in the source.
    pub(crate) fix: &'static str,
    /// The header, if the fault is not in the unit's own source.
    pub(crate) file: Option<PathBuf>,
    pub(crate) line: Option<usize>,
}

impl Fault {
    pub(super) fn new(rule: AuditRule, symbol: &str, title: &'static str) -> Self {
        Self {
            rule,
            severity: rule.severity(),
            unit: 0,
            symbol: symbol.to_owned(),
            title,
            about: describe(symbol),
            evidence: String::new(),
            effect: "",
            fix: "",
            file: None,
            line: None,
        }
    }

    /// A note that `rule` could not be checked. Its title starts with `unchecked: `.
    pub(super) fn unchecked(rule: AuditRule, symbol: &str, title: &'static str) -> Self {
        debug_assert!(title.starts_with("unchecked: "), "{title}");
        Self::new(rule, symbol, title).severity(Severity::Note)
    }

    pub(super) fn of(self, symbol: &str) -> Self {
        Self {
            symbol: symbol.to_owned(),
            about: describe(symbol),
            ..self
        }
    }

    pub(super) fn evidence(self, evidence: impl Into<String>) -> Self {
        Self {
            evidence: evidence.into(),
            ..self
        }
    }

    pub(super) fn effect(self, effect: &'static str) -> Self {
        Self { effect, ..self }
    }

    pub(super) fn fix(self, fix: &'static str) -> Self {
        Self { fix, ..self }
    }

    pub(super) fn severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }
}

/// The variable that a reference pointer stands for; any other name as it is.
pub(super) fn referent(name: &str) -> &str {
    let Some(variable) = name.strip_suffix(REFERENCE_SUFFIX) else {
        return name;
    };
    // The pointer to a static variable also has a file id in its name.
    let is_id = |text: &str| text.len() >= 4 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    variable
        .rsplit_once('_')
        .filter(|(_, id)| is_id(id))
        .map_or(variable, |(variable, _)| variable)
}

pub(super) fn is_reference(name: &str) -> bool {
    name.ends_with(REFERENCE_SUFFIX)
}

pub(super) fn describe(symbol: &str) -> String {
    match KernelName::parse(symbol) {
        Some(name) if name.suffix.starts_with("_ctor") => {
            format!("the initializer of {}", name.parent)
        }
        Some(name) if name.is_initializer() => format!("the destructor of {}", name.parent),
        Some(name) => format!("the target region in {}", demangle(name.parent)),
        None => demangle(referent(symbol)),
    }
}

/// The same for a function that may have been outlined from a region or from the user's function.
pub(super) fn describe_user(function: &str) -> String {
    let suffixes = ["_omp_outlined", ".omp_outlined", "..omp_par", "_debug__"];
    let end = suffixes
        .iter()
        .filter_map(|suffix| function.find(suffix))
        .min();
    let owner = &function[..end.filter(|end| *end > 0).unwrap_or(function.len())];
    match KernelName::parse(owner) {
        Some(name) => format!("{} on line {}", describe(owner), name.line),
        None => describe(owner),
    }
}
