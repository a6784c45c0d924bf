//! The rule `uncopied-member`: map slots that the runtime does not read as the clause meant them.

use rustc_hash::FxHashSet;

use super::{Fault, Modules, fault};
use crate::{contract::Site, model::AuditRule};

/// The members of a `link` struct are copied.
///
/// The runtime copies what it has just allocated, or a member of that. A slot that is neither
/// finds its bytes present, because the slot for the whole struct came first.
pub(super) fn members(modules: &Modules<'_, '_>) -> Vec<Fault> {
    // From release 23 on, the runtime copies all that the same construct has allocated.
    if modules.shares_memory || modules.is_from_release_23_on() {
        return Vec::new();
    }
    let mut faults = Vec::new();
    // An update copies whatever is present.
    let mappings = modules
        .calls
        .iter()
        .filter(|call| call.site != Site::Data("update"));
    for slots in mappings.filter_map(|call| call.slots.as_ref()) {
        let mut allocated = FxHashSet::default();
        for slot in slots {
            let (Some(ty), Some(pointer), Some(variable)) =
                (slot.ty, slot.base_global, slot.variable)
            else {
                continue;
            };
            if !fault::is_reference(pointer) {
                continue;
            }
            let copies = ty.has("to") || ty.has("from");
            if !copies && !ty.has("ptr-and-obj") {
                allocated.insert(variable);
            } else if copies && allocated.contains(variable) && !ty.is_member() && !ty.has("always")
            {
                faults.push(
                    Fault::new(AuditRule::UncopiedMember, variable, "the mapped members of a `link` struct are not copied")
                        .evidence(format!("one slot allocates {variable}, and the `{ty}` slot for a part of it is not marked as its member"))
                        .effect("the runtime finds the members present and copies nothing, so the region reads garbage and its writes are lost")
                        .fix("map the whole struct, or add `always`"),
                );
            }
        }
    }
    faults
}

/// Notes for the rules that read map slots, if those of a call could not be decoded.
pub(super) fn undecoded(modules: &Modules<'_, '_>) -> Vec<Fault> {
    let calls = modules.calls.iter().filter(|call| {
        let slots = call.slots.as_ref();
        slots.is_none_or(|slots| slots.iter().any(|slot| slot.ty.is_none()))
    });
    let count = calls.count();
    let note = |rule| {
        Fault::unchecked(
            rule,
            "",
            "unchecked: what a launch or a data operation maps",
        )
        .evidence(format!(
            "runtime calls whose map types are not constant: {count}"
        ))
    };
    let rules = [AuditRule::UnreachableCopy, AuditRule::UncopiedMember];
    rules.into_iter().filter(|_| count > 0).map(note).collect()
}
