//! The harmless ways in which offemit differs from clang in any file. Each accepts only that exact way.

use super::Plan;
use crate::{
    model::{Cause, Device, Excuse, ExcuseSource, FactChange, Finding, Matcher, Side},
    toolchain::Kind,
};

struct Limit {
    reason: &'static str,
    is_for_gpu: bool,
    covers: fn(&Finding) -> bool,
}

const LIMITS: [Limit; 3] = [
    Limit {
        reason: "gpu-array-alignment: offemit keeps the host's 16-byte alignment of arrays on a GPU",
        is_for_gpu: true,
        covers: |finding| {
            matches!(
                change(finding),
                Some((Side::Device, "ir", "align", ["1" | "2" | "4" | "8", "16"]))
            )
        },
    },
    Limit {
        reason: "gpu-globalization: offemit moves each local off the stack that clang does, and more",
        is_for_gpu: true,
        covers: |finding| matches!(change(finding), Some((Side::Device, "kernel" | "routine", "shared-memory", [expected, found])) if only_globalizes_more(expected, found)),
    },
    Limit {
        reason: "mapper-references: offemit's mappers pass `delete` on to each component",
        is_for_gpu: false,
        covers: |finding| matches!(change(finding), Some((Side::Host, _, property, [expected, found])) if property.ends_with("-under-delete") && only_passes_delete_on(expected, found)),
    },
];

pub(super) fn of(plan: &Plan<'_>, device: Device) -> impl Iterator<Item = Excuse> {
    let is_offemit_against_clang =
        plan.candidate.kind == Kind::Offemit && plan.reference.kind != Kind::Offemit;
    let limits = LIMITS
        .iter()
        .filter(move |limit| is_offemit_against_clang && (device.is_gpu() || !limit.is_for_gpu));
    limits.map(|limit| {
        Excuse::new(
            ExcuseSource::BuiltIn,
            Matcher::Test(limit.covers),
            limit.reason,
        )
    })
}

/// A changed fact's side, kind and property, with the expected and the found value.
fn change(finding: &Finding) -> Option<(Side, &str, &str, [&str; 2])> {
    let Cause::Fact(FactChange {
        side,
        property,
        difference,
    }) = &finding.cause
    else {
        return None;
    };
    let values =
        [&difference.expected, &difference.found].map(|value| value.as_deref().unwrap_or_default());
    Some((*side, &difference.kind, property, values))
}

/// Whether `found` has each size that `expected` has, and further ones only for globalized locals.
fn only_globalizes_more(expected: &str, found: &str) -> bool {
    let mut extra = Vec::from_iter(found.split("; "));
    for size in expected.split("; ").filter(|size| !size.is_empty()) {
        match extra.iter().position(|other| *other == size) {
            Some(index) => drop(extra.swap_remove(index)),
            None => return false,
        }
    }
    extra.iter().all(|size| !size.ends_with("static"))
}

/// Whether `found` is clang's list of a mapper's map types with `delete` on each. clang pushes a whole
/// array after its elements, and offemit before them, as their parent.
fn only_passes_delete_on(expected: &str, found: &str) -> bool {
    const ARRAY: &str = "delete+implicit";
    let flags = |types: &'_ str| -> Vec<Vec<String>> {
        let is_kept =
            |flag: &&str| !["alloc", "delete"].contains(flag) && !flag.starts_with("member-of-");
        let elements = types.split(", ").filter(|ty| *ty != ARRAY);
        elements
            .map(|ty| ty.split('+').filter(is_kept).map(str::to_owned).collect())
            .collect()
    };
    let has_delete = |ty: &str| ty.split('+').any(|flag| flag == "delete");
    found.split(", ").all(has_delete)
        && expected.split(", ").count() == found.split(", ").count()
        && flags(expected) == flags(found)
}

#[cfg(test)]
mod tests {
    use super::{only_globalizes_more, only_passes_delete_on};

    #[test]
    fn any_other_change_to_shared_memory_counts() {
        assert!(only_globalizes_more("", "4"));
        assert!(only_globalizes_more("4; 8 static", "16; 4; 8 static"));
        for wrong in ["", "8 static", "8; 8 static", "4; 4 static; 8 static"] {
            assert!(!only_globalizes_more("4; 8 static", wrong), "{wrong}");
        }
    }

    #[test]
    fn any_other_change_to_a_mapper_under_delete_counts() {
        let clang = "alloc, ptr-and-obj+member-of-1, delete+implicit";
        let is_excused = |last: &str| {
            only_passes_delete_on(clang, &format!("delete+implicit, delete+member-of-1{last}"))
        };
        assert!(is_excused(", delete+ptr-and-obj+member-of-2"));
        for wrong in [
            "",
            ", delete+member-of-2",
            ", ptr-and-obj+member-of-2",
            ", from+delete+ptr-and-obj+member-of-2",
        ] {
            assert!(!is_excused(wrong), "{wrong}");
        }
    }
}
