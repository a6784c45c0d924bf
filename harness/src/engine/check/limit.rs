//! Excuses the documented limits of offemit in every file, without a `known` line.

use crate::{
    contract::{Contract, Subject},
    engine::Plan,
    model::{Cause, Device, FactChange, Finding, Side},
    toolchain::Kind,
};

const ALIGNMENT: &str =
    "gpu-array-alignment: offemit keeps the host's 16-byte alignment of arrays on a GPU";
const SINGLE_THREAD: &str =
    "gpu-single-thread: offemit runs teams, parallel and worksharing on one GPU thread";

/// The facts of a kernel that follow from how many threads run it.
const COVERED: [&str; 8] = [
    "mode",
    "init-arguments",
    "state-machine",
    "nested-parallelism",
    "threads",
    "teams",
    "bounds",
    "reduction",
];

pub(super) fn excuse(
    plan: &Plan<'_>,
    device: Device,
    [expected, found]: [&Contract; 2],
    findings: &mut [Finding],
) {
    if plan.candidate.kind != Kind::Offemit
        || plan.reference.kind == Kind::Offemit
        || !device.is_gpu()
    {
        return;
    }
    for finding in findings {
        let Cause::Fact(FactChange {
            side: Side::Device,
            property,
            difference,
        }) = &finding.cause
        else {
            continue;
        };
        let kernel = Subject {
            side: Side::Device,
            kind: "kernel".into(),
            name: difference.name.clone(),
        };
        if difference.kind == "kernel"
            && COVERED.contains(&&**property)
            && expected.parallel_kernels.contains(&kernel.name)
            && found.facts.value(&kernel, "mode") == Some("generic")
        {
            finding.excuse = Some(SINGLE_THREAD.to_owned());
        }
        let bytes = |value: &Option<String>| value.as_ref()?.parse::<u64>().ok();
        if (&*difference.kind, &**property) == ("ir", "align")
            && matches!(
                (bytes(&difference.expected), bytes(&difference.found)),
                (Some(..16), Some(16))
            )
        {
            finding.excuse = Some(ALIGNMENT.to_owned());
        }
    }
}
