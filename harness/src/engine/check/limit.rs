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
                && difference.expected.is_some()
                && difference.found.is_some();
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
