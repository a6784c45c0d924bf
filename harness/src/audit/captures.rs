//! The rule `lost-capture`: a lambda that works on a stand-in for a variable that it captured.
//!
//! Inside `target data`, clang does not look in the closure. It takes the enclosing function's
//! local for a static one that is yet to be emitted, and makes a global of zeros for it.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;

use super::{Fault, SourceFiles, declarations, mark};
use crate::{
    ir::{Function, Global, Module},
    model::AuditRule,
};

pub(super) fn lost(host: &Module<'_>, source: &SourceFiles<'_>) -> Vec<Fault> {
    let mut users: FxHashMap<&str, Vec<&Function<'_>>> = host
        .globals
        .iter()
        .filter(|global| is_zeroed_local(global))
        .map(|global| (global.symbol.name, Vec::new()))
        .collect();
    if users.is_empty() {
        return Vec::new();
    }
    for function in &host.functions {
        for name in function.references() {
            if let Some(users) = users.get_mut(name) {
                users.push(function);
            }
        }
    }
    let mut faults = Vec::new();
    let automatic = LazyCell::new(|| declarations::automatic_beside_condition(source.lines()));
    let mut last_map_types = None;
    for name in host.globals.iter().map(|global| global.symbol.name) {
        if name.starts_with(".offload_maptypes") {
            last_map_types = Some(name);
        }
        let Some(users) = users.get(name).filter(|users| {
            !users.is_empty() && users.iter().all(|user| is_inner_lambda(user, name))
        }) else {
            continue;
        };
        // A static local is emitted with its function, before anything of the lambda's.
        let is_late = users
            .iter()
            .flat_map(|user| user.references())
            .any(|used| Some(used) == last_map_types);
        // A data region whose condition is false has no map types, so the source must decide.
        if is_late
            || source.is_readable_for(AuditRule::LostCapture)
                && automatic.contains(&mark::identifier(name))
        {
            faults.push(
                Fault::new(AuditRule::LostCapture, name, "`target data` in a lambda loses a captured variable")
                    .evidence(format!("the lambda uses the global {name}, which starts as zeros and which the variable's own function never touches"))
                    .effect("code inside the data region reads 0 and its writes are lost, on the host and in regions")
                    .fix("pass the variable to the lambda as a parameter, or use `target enter data` and `target exit data`"),
            );
        }
    }
    faults
}

fn is_zeroed_local(global: &Global<'_>) -> bool {
    let is_zero = |text| matches!(text, "0" | "0.000000e+00" | "null" | "zeroinitializer");
    global.symbol.name.starts_with("_ZZ") && global.initializer.is_some_and(is_zero)
}

/// Whether the function is the call operator of a lambda, and not the one that declares `local`.
fn is_inner_lambda(function: &Function<'_>, local: &str) -> bool {
    function
        .symbol
        .name
        .strip_prefix("_Z")
        .is_some_and(|encoding| {
            encoding.starts_with('Z')
                && (encoding.contains("clE") || encoding.contains("clI"))
                && !local["_ZZ".len()..].starts_with(encoding)
        })
}
