//! The rules `variable-size`, `unreachable-copy`, `private-copy` and `ignored-declare-target`:
//! whether a variable's two copies can be paired.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use super::{Fault, Modules, SourceFiles, fault::describe_user, mark};
use crate::{
    contract::Site,
    ir::{self, Function, Global, Module, RowKind},
    model::AuditRule,
};

/// Marks the entry of a virtual table. It has the table's size, but its device symbol is a pointer.
const VIRTUAL_TABLE: i128 = 32;

fn size(module: &Module<'_>, name: &str) -> Option<u64> {
    module.size_of(&module.global(name).filter(|global| global.is_defined())?.ty)
}

/// The entry, the host's variable and the device's have one size.
pub(super) fn sizes(modules: &Modules<'_, '_>) -> Vec<Fault> {
    let mut faults = Vec::new();
    for entry in modules.entries.iter().filter(|entry| {
        entry
            .flags()
            .is_some_and(|flags| flags & VIRTUAL_TABLE == 0)
    }) {
        let (Some(registered), Some(device)) = (entry.size(), size(modules.device, entry.name))
        else {
            // A variable that the device does not define is a matter for `entry-symbol`.
            if modules
                .device
                .global(entry.name)
                .is_some_and(Global::is_defined)
            {
                faults.push(
                    Fault::unchecked(
                        AuditRule::VariableSize,
                        entry.name,
                        "unchecked: whether a variable has one size",
                    )
                    .evidence("its entry or its type on the device gives no constant size"),
                );
            }
            continue;
        };
        // An `indirect` function's entry has the function's address and a pointer's size.
        let host = size(modules.host, entry.name).map_or(registered, i128::from);
        let evidence = if host != i128::from(device) {
            format!("it has {host} bytes on the host, and {device} on the device")
        } else if registered != host {
            format!("it has {host} bytes, and its entry says {registered}")
        } else {
            continue;
        };
        faults.push(
            Fault::new(AuditRule::VariableSize, entry.name, "a variable has different sizes on the host and the device")
                .evidence(evidence)
                .effect("the device image fails to load, or copies put members at the wrong offsets and overrun the smaller side")
                .fix("make its type independent of the target: no device macros, target alignments or `long double` in it"),
        );
    }
    faults
}

/// A declare-target variable that a clause copies has an entry, by which the runtime finds it.
pub(super) fn copies(modules: &Modules<'_, '_>) -> Vec<Fault> {
    let with_rows: FxHashSet<_> = modules
        .rows
        .iter()
        .filter_map(|row| {
            if let RowKind::Variable { name, .. } = row.kind {
                Some(name)
            } else {
                None
            }
        })
        .collect();
    // The device's copy of a `link` variable is the mapped one, even where flang also defines it.
    let linked: FxHashSet<_> = modules
        .entries
        .iter()
        .filter(|entry| super::fault::is_reference(entry.name))
        .filter_map(|entry| modules.host.global(entry.name)?.references().next())
        .collect();
    // flang leaves unused globals on the device. So a variable without a row counts as
    // declare-target only if device code uses it.
    let used = LazyCell::new(|| {
        FxHashSet::from_iter(
            modules
                .device
                .functions
                .iter()
                .flat_map(Function::references),
        )
    });
    let mut faults = Vec::new();
    for call in modules.calls {
        for slot in call.slots.iter().flatten() {
            let (Some(ty), Some(variable)) = (
                slot.ty,
                slot.variable.and_then(|name| modules.host.global(name)),
            ) else {
                continue;
            };
            let how = match call.site {
                _ if !ty.has("to") && !ty.has("from") => continue,
                Site::Data("update") => "`target update`",
                _ if ty.has("always") => "`map(always, …)`",
                _ => continue,
            };
            let symbol = &variable.symbol;
            let on_device = with_rows.contains(symbol.name)
                || modules
                    .device
                    .global(symbol.name)
                    .is_some_and(|global| global.is_defined())
                    && used.contains(symbol.name);
            if on_device
                && variable.is_defined()
                && !symbol.has("constant")
                && modules.entry(symbol.name).is_none()
                && !linked.contains(symbol.name)
            {
                let fix = match (symbol.is_local(), symbol.visibility()) {
                    (true, _) => {
                        "give the variable external linkage: remove `static`, or take it out of the unnamed namespace"
                    }
                    (_, "hidden") => "give the variable `__attribute__((visibility(\"default\")))`",
                    _ => "name the variable in a `declare target` directive, without `device_type`",
                };
                faults.push(
                    Fault::new(AuditRule::UnreachableCopy, symbol.name, "a copied declare-target variable has no entry")
                        .evidence(format!("{how} copies {}, which the host does not register", symbol.name))
                        .effect("the copy misses the variable that device code uses, so the other side keeps its old value")
                        .fix(fix),
                );
            }
        }
    }
    faults
}

/// Device code uses the one definition of a variable that another unit defines.
pub(super) fn private_copies(modules: &Modules<'_, '_>) -> Vec<Fault> {
    let is_copy = |global: &&Global<'_>| {
        let host = modules.host.global(global.symbol.name);
        global.symbol.is_local()
            && !global.symbol.has("constant")
            && host.is_some_and(|host| !host.is_defined())
    };
    let copies = modules.device.globals.iter().filter(is_copy);
    let mut copies = FxHashSet::from_iter(copies.map(|global| global.symbol.name));
    let functions = modules
        .device
        .functions
        .iter()
        .filter(|_| !copies.is_empty());
    let uses =
        Vec::from_iter(functions.flat_map(|user| user.references().map(move |name| (user, name))));
    let fault = |(user, name): (&Function<'_>, &str)| {
        Fault::new(AuditRule::PrivateCopy, name, "device code uses a private copy of another unit's variable")
            .evidence(format!("{} uses {name}, which is internal on the device and only declared on the host", describe_user(user.symbol.name)))
            .effect("this unit's device code sees neither the initial value nor any `target update`")
            .fix("make sure that it is `declare target`; if it is, pass it as an argument, or move its users into the unit that defines it")
    };
    uses.into_iter()
        .filter(|(_, name)| copies.remove(name))
        .map(fault)
        .collect()
}

/// A declare-target variable template that an offloading function uses has a copy on the device.
///
/// Both passes ignore the directive alike, so only the source shows that there was one.
pub(super) fn templates(modules: &Modules<'_, '_>, source: &SourceFiles<'_>) -> Vec<Fault> {
    let ignored: Vec<_> = modules
        .host
        .globals
        .iter()
        .map(|global| &global.symbol)
        .filter(|symbol| symbol.name.starts_with("_Z") && symbol.name.ends_with('E'))
        .filter(|symbol| !symbol.has("constant") && modules.device.global(symbol.name).is_none())
        .map(|symbol| symbol.name)
        .filter(|name| ir::demangle(name).ends_with('>'))
        .filter(|name| {
            source
                .declarations(AuditRule::IgnoredDeclareTarget)
                .is_some_and(|text| text.target_templates.contains(&mark::identifier(name)))
        })
        .collect();
    if ignored.is_empty() {
        return Vec::new();
    }
    let offloads =
        |name: &str| name.starts_with("__tgt_target") || name == "__kmpc_omp_target_task_alloc";
    let beside_directives: FxHashSet<_> = modules
        .host
        .functions
        .iter()
        .filter(|function| function.references().any(offloads))
        .flat_map(Function::references)
        .collect();
    ignored
        .into_iter()
        .filter(|name| beside_directives.contains(name))
        .map(|name| {
            Fault::new(AuditRule::IgnoredDeclareTarget, name, "`declare target` has no effect on a variable template")
                .evidence(format!("the host uses {name} beside a target directive, and the device has no such variable"))
                .effect("regions work on the host's value, as for any global, and the device keeps no copy between them")
                .fix("make the variable a static member of a class template, or a plain variable")
        })
        .collect()
}
