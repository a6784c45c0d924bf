//! Excuses the ways in which offemit is documented to differ, in every file, without a `known` line.

use crate::{
    engine::Plan,
    model::{Cause, Device, FactChange, Finding, Side},
    toolchain::Kind,
};

const ALIGNMENT: &str =
    "gpu-array-alignment: offemit keeps the host's 16-byte alignment of arrays on a GPU";
const GLOBALIZATION: &str = "gpu-globalization: offemit finds the locals that threads may share in the IR, and clang in the source";
const MAPPER_COUNTS: &str = "mapper-references: offemit has the runtime count the references to a struct with a mapper, and clang does not";

pub(super) fn excuse(plan: &Plan<'_>, device: Device, findings: &mut [Finding]) {
    let kinds = [plan.candidate.kind, plan.reference.kind];
    if kinds[0] != Kind::Offemit || kinds[1] == Kind::Offemit {
        return;
    }
    for finding in findings {
        let Cause::Fact(FactChange {
            side,
            property,
            difference,
        }) = &finding.cause
        else {
            continue;
        };
        let bytes = |value: &Option<String>| value.as_ref()?.parse::<u64>().ok();
        let sizes = (bytes(&difference.expected), bytes(&difference.found));
        let is_counting = property.ends_with("-counted") && difference.expected.is_none()
            || property.ends_with("-under-delete")
                && Option::zip(difference.expected.as_deref(), difference.found.as_deref())
                    .is_some_and(|(expected, found)| only_passes_delete_on(expected, found));
        let excuse = match (&*difference.kind, &**property, sizes) {
            _ if is_counting => MAPPER_COUNTS,
            _ if *side != Side::Device || !device.is_gpu() => continue,
            ("kernel" | "routine", "shared-memory", _) => GLOBALIZATION,
            ("ir", "align", (Some(..16), Some(16))) => ALIGNMENT,
            _ => continue,
        };
        finding.excuse = Some(excuse.to_owned());
    }
}

/// Whether two lists of a mapper's map types differ only in that `found` has `delete` on each, and
/// the array first. That renumbers the parents, which the facts of the single pushes still compare.
fn only_passes_delete_on(expected: &str, found: &str) -> bool {
    let others = |types: &str| {
        let is_kept =
            |flag: &&str| !["alloc", "delete"].contains(flag) && !flag.starts_with("member-of-");
        let mut kept = Vec::from_iter(
            types
                .split(", ")
                .map(|ty| Vec::from_iter(ty.split('+').filter(is_kept)).join("+")),
        );
        kept.sort();
        kept
    };
    found
        .split(", ")
        .all(|ty| ty.split('+').any(|flag| flag == "delete"))
        && others(expected) == others(found)
}

#[cfg(test)]
mod tests {
    use super::only_passes_delete_on;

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
