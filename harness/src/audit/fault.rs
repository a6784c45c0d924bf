//! What a rule finds, in the terms of the source.

use std::{path::PathBuf, sync::LazyLock};

use regex::Regex;

use super::{Rule, Severity};
use crate::ir::{FileId, demangle};

const REFERENCE: &str = "_decl_tgt_ref_ptr";

#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub(crate) rule: Rule,
    pub(crate) severity: Severity,
    /// Which of the program's units it is in.
    pub(crate) unit: usize,
    /// As the IR spells it. Empty where the fault is the module's.
    pub(crate) symbol: String,
    /// The kind of fault. It names no symbol.
    pub(crate) title: &'static str,
    /// Such as "the target region in main".
    pub(crate) about: String,
    /// What the IR shows.
    pub(crate) evidence: String,
    /// What happens at run time.
    pub(crate) effect: &'static str,
    /// What to change in the source.
    pub(crate) fix: &'static str,
    /// Where it is not the unit's own source.
    pub(crate) file: Option<PathBuf>,
    pub(crate) line: Option<usize>,
}

impl Fault {
    pub(super) fn new(rule: Rule, symbol: &str, title: &'static str) -> Self {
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

/// The parts of a kernel's name. Rows will not do, since a faulty name has none.
#[derive(Clone, Copy, Debug)]
pub(super) struct KernelName<'a> {
    pub(super) file: FileId,
    pub(super) parent: &'a str,
    pub(super) line: usize,
    /// A count, `_ctor`, `_dtor`, or the `.N` of a name that was taken.
    pub(super) suffix: &'a str,
}

impl<'a> KernelName<'a> {
    pub(super) fn parse(name: &'a str) -> Option<Self> {
        static PARTS: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^__omp_offloading__?([0-9a-f]+)_([0-9a-f]+)_(.+)_l([0-9]+)((?:_[0-9]+|_[cd]tor)?(?:\.[0-9]+)*)$").expect("valid")
        });
        let (_, [device, file, parent, line, suffix]) = PARTS.captures(name)?.extract();
        let id = |text| u64::from_str_radix(text, 16).ok().map(|id| id as u32);
        Some(Self {
            file: FileId {
                device: id(device)?,
                file: id(file)?,
            },
            parent,
            line: line.parse().ok()?,
            suffix,
        })
    }

    pub(super) fn is_initializer(&self) -> bool {
        self.suffix.contains("tor")
    }
}

/// The variable that a reference pointer stands for; any other name as it is.
pub(super) fn referent(name: &str) -> &str {
    let Some(variable) = name.strip_suffix(REFERENCE) else {
        return name;
    };
    // That of a static variable also holds a file id.
    let is_id = |text: &str| text.len() >= 4 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    variable
        .rsplit_once('_')
        .filter(|(_, id)| is_id(id))
        .map_or(variable, |(variable, _)| variable)
}

pub(super) fn is_reference(name: &str) -> bool {
    name.ends_with(REFERENCE)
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
