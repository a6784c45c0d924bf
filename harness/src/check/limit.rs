//! The documented limits of offemit, which are known on any file without a directive.

use super::Trial;
use crate::{
    contract::{Contract, Side, Subject},
    report::Finding,
    toolchain::{Device, Kind},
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

pub(super) fn apply(
    trial: &Trial<'_>,
    device: Device,
    [expected, found]: [&Contract; 2],
    findings: &mut [Finding],
) {
    if trial.candidate.kind != Kind::Offemit
        || trial.reference.kind == Kind::Offemit
        || !device.is_gpu()
    {
        return;
    }
    for finding in findings {
        let (Some(difference), Some(fact)) = (&finding.difference, &finding.fact) else {
            continue;
        };
        let kernel = Subject {
            side: Side::Device,
            kind: "kernel".into(),
            name: difference.name.clone(),
        };
        let covered = COVERED
            .iter()
            .any(|property| *fact == format!("{kernel} {property}"));
        if covered
            && expected.parallel_kernels.contains(&kernel.name)
            && found.facts.value(&kernel, "mode") == Some("generic")
        {
            finding.excuse = Some(SINGLE_THREAD.to_owned());
        }
        let bytes = |value: &Option<String>| value.as_ref()?.parse::<u64>().ok();
        if *fact == format!("device ir {} align", difference.name)
            && matches!(
                (bytes(&difference.expected), bytes(&difference.found)),
                (Some(..16), Some(16))
            )
        {
            finding.excuse = Some(ALIGNMENT.to_owned());
        }
    }
}
