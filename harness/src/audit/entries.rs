//! The rules `entry-symbol`, `missing-entry` and `discardable-symbol`: entries and their symbols.

use rustc_hash::FxHashSet;

use super::{Fault, Modules, SourceFiles, modules::definition};
use crate::{
    contract::{self, Record, Site},
    ir::{self, Module, Symbol},
    model::{AuditRule, KernelName},
};

pub(super) const UNDEFINED: [&str; 2] = [
    "an entry has no kernel on the device",
    "an entry's variable is not defined on the device",
];

const NO_LOAD: &str = "the runtime cannot find the symbol, so the device image fails to load: the program aborts, or runs its regions on the host";
const OWN_LINE: &str = "give each target directive a source line of its own";
const OUT_OF_CONSTRUCTOR: &str = "move the region into an ordinary member function, and call that from the constructor or destructor";

/// Each entry names something that the runtime can find on the device.
pub(super) fn symbols(modules: &Modules<'_, '_>, source: &SourceFiles<'_>) -> Vec<Fault> {
    let check = |entry: &Record<'_, '_>| match definition(modules.device, entry.name) {
        None => Some(undefined(modules, entry)),
        Some(symbol) => invisible(entry, symbol).or_else(|| per_thread(modules, entry, source)),
    };
    let mut faults: Vec<_> = modules.entries.iter().filter_map(check).collect();
    faults.extend((modules.undecoded_entries > 0).then(|| {
        Fault::unchecked(
            AuditRule::EntrySymbol,
            "",
            "unchecked: entries of an unknown layout",
        )
        .evidence(format!(
            "{} of the host's entries cannot be decoded",
            modules.undecoded_entries
        ))
    }));
    faults
}

fn undefined(modules: &Modules<'_, '_>, entry: &Record<'_, '_>) -> Fault {
    let declared = modules.device.symbol(entry.name).is_some();
    let evidence = format!(
        "the host registers {}, which the device {}",
        entry.name,
        if declared { "only declares" } else { "lacks" }
    );
    let (title, fix) = match KernelName::parse(entry.name).filter(|_| entry.size() == Some(0)) {
        Some(name) => (UNDEFINED[0], region_fix(&name, !name.suffix.is_empty())),
        None if declared => (
            UNDEFINED[1],
            "put the variable's definition itself inside `declare target`, not only a later declaration",
        ),
        None => (
            UNDEFINED[1],
            "make the definition and its `declare target` visible to the device pass too",
        ),
    };
    Fault::new(AuditRule::EntrySymbol, entry.name, title)
        .evidence(evidence)
        .effect(NO_LOAD)
        .fix(fix)
}

/// What most likely gave a region different names in the two passes.
fn region_fix(name: &KernelName<'_>, repeated: bool) -> &'static str {
    let is_structor = ["C1E", "C1I", "D1E"]
        .iter()
        .any(|code| name.parent.contains(code));
    match () {
        () if name.is_initializer() => {
            "initialize the variable with a constant, or in a target region"
        }
        () if repeated && is_structor => OUT_OF_CONSTRUCTOR,
        () if repeated => OWN_LINE,
        () if super::mark::is_numbered(name.parent) => super::region::NAME_THE_TYPE,
        () => {
            "both passes must see this directive, in the same function of the same file: take it out of code that only the host compiles, and avoid -save-temps with a #line that names a missing file"
        }
    }
}

fn invisible(entry: &Record<'_, '_>, symbol: &Symbol<'_>) -> Option<Fault> {
    let (title, how) = match (symbol.is_local(), symbol.visibility()) {
        (true, _) => (
            "an entry's symbol is internal on the device",
            symbol.linkage(),
        ),
        (_, "hidden") => ("an entry's symbol is hidden on the device", "hidden"),
        _ => return None,
    };
    let fix = match (entry.size(), symbol.is_local()) {
        _ if entry.is_initializer() => {
            "initialize the variable with a constant or in a target region, or use clang 15 or later"
        }
        (Some(0), _) => {
            "report it to the compiler's authors: no source gives a kernel this linkage"
        }
        (_, true) => {
            "give the variable external linkage: remove `static`, take it out of the unnamed namespace, or add `extern` to a constant"
        }
        (_, false) => "give the variable `__attribute__((visibility(\"default\")))`",
    };
    let evidence = format!(
        "the host registers {}, which is {how} on the device",
        entry.name
    );
    Some(
        Fault::new(AuditRule::EntrySymbol, entry.name, title)
            .evidence(evidence)
            .effect(NO_LOAD)
            .fix(fix),
    )
}

/// A variable that is also threadprivate has no single address to register.
fn per_thread(
    modules: &Modules<'_, '_>,
    entry: &Record<'_, '_>,
    source: &SourceFiles<'_>,
) -> Option<Fault> {
    let host = modules
        .host
        .global(entry.name)
        .filter(|_| entry.size() != Some(0))?;
    let is_thread_local = |symbol: &Symbol<'_>| {
        symbol
            .keywords()
            .any(|word| word.starts_with("thread_local"))
    };
    // A directive that comes too late to change the definition leaves no trace in a C module.
    let is_threadprivate = is_thread_local(&host.symbol)
        || modules
            .device
            .symbol(entry.name)
            .is_some_and(is_thread_local)
        || source
            .declarations(AuditRule::EntrySymbol)
            .is_some_and(|text| text.threadprivate.contains(&ir::demangle(entry.name)));
    is_threadprivate.then(|| {
        Fault::new(AuditRule::EntrySymbol, entry.name, "an entry's variable is threadprivate")
            .evidence(format!("the host registers one address for {}, of which each thread should have a copy", entry.name))
            .effect("threads share the variable, or copies to the device use another thread's value")
            .fix("OpenMP forbids `threadprivate` on a declare-target variable: remove one of the two directives")
    })
}

/// A note for a host module that has entries but no device module.
pub(super) fn without_device(host: &Module<'_>) -> ir::Result<Option<Fault>> {
    let has_entries = contract::records(host)?
        .iter()
        .any(|record| record.address.is_some());
    Ok(has_entries.then(|| {
        Fault::unchecked(
            AuditRule::EntrySymbol,
            "",
            "unchecked: whether the device has what the host registers",
        )
        .evidence("the unit has entries, and no device module")
    }))
}

/// Each launch and each kernel has an entry.
pub(super) fn missing(modules: &Modules<'_, '_>) -> Vec<Fault> {
    let ids: FxHashSet<_> = modules
        .entries
        .iter()
        .filter_map(|entry| entry.address)
        .collect();
    let mut faults = Vec::new();
    if modules
        .calls
        .iter()
        .any(|call| call.site == Site::Launch(None))
    {
        faults.push(
            Fault::unchecked(
                AuditRule::MissingEntry,
                "",
                "unchecked: whether a launch has an entry",
            )
            .evidence("the host computes the id of the region at run time"),
        );
    }
    for call in modules.calls {
        if let Site::Launch(Some(id)) = call.site
            && !ids.contains(id)
        {
            let kernel = ir::stem(id)
                .trim_start_matches('.')
                .trim_end_matches(".region_id");
            let fix = KernelName::parse(kernel)
                .map_or(OWN_LINE, |name| region_fix(&name, ir::stem(id) != id));
            faults.push(
                Fault::new(AuditRule::MissingEntry, kernel, "a launch has no entry")
                    .evidence(format!("the host launches {id}, which no entry registers"))
                    .effect("the runtime does not know the region: the program aborts, or runs it on the host with the host's data")
                    .fix(fix),
            );
        }
    }
    for (kernel, name) in modules
        .kernels()
        .filter(|(kernel, _)| modules.entry(kernel.symbol.name).is_none())
    {
        faults.push(
            Fault::new(
                AuditRule::MissingEntry,
                kernel.symbol.name,
                "a kernel has no entry",
            )
            .evidence(format!(
                "the device defines {}, which the host does not register",
                kernel.symbol.name
            ))
            .effect("the kernel never runs on the device")
            .fix(region_fix(&name, !name.suffix.is_empty())),
        );
    }
    faults
}

/// Nothing lets the optimizer delete an entry's symbol.
pub(super) fn discardable(modules: &Modules<'_, '_>) -> Vec<Fault> {
    let mut kept = contract::kept(modules.device);
    kept.extend(
        modules
            .device_entries
            .iter()
            .filter_map(|entry| entry.address),
    );
    let symbols = modules
        .entries
        .iter()
        .filter_map(|entry| definition(modules.device, entry.name));
    symbols
        .filter(|symbol| symbol.linkage().starts_with("linkonce") && !kept.contains(symbol.name))
        .map(|symbol| {
            Fault::new(AuditRule::DiscardableSymbol, symbol.name, "the optimizer may delete an entry's symbol on the device")
                .evidence(format!("{} is {} on the device, and not in llvm.compiler.used", symbol.name, symbol.linkage()))
                .effect("once optimization removes its last use, the symbol is gone and the device image fails to load")
                .fix("add `__attribute__((used))`, or define the variable in one unit, without `inline`")
        })
        .collect()
}
