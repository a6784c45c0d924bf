//! Excuses the documented limits of offemit in every file, without a `known` line.

use crate::{
    contract::{Contract, Subject},
    engine::{Plan, decoded::Decoded, observe::Observation},
    model::{Cause, Device, FactChange, Finding, Role, Side, kernel_name},
    toolchain::{Event, Kind},
};

const ALIGNMENT: &str =
    "gpu-array-alignment: offemit keeps the host's 16-byte alignment of arrays on a GPU";
const SINGLE_THREAD: &str =
    "gpu-single-thread: offemit runs teams, parallel and worksharing on one GPU thread";

/// What the runtime sends just before it launches a kernel that reduces across teams.
const LAUNCH_ENVIRONMENT_BYTES: u64 = 16;

/// The facts of a kernel that follow from how many threads run it.
const COVERED: [&str; 11] = [
    "mode",
    "init-arguments",
    "state-machine",
    "nested-parallelism",
    "threads",
    "teams",
    "bounds",
    "reduction",
    "calls",
    "reductions",
    "shared-memory",
];

fn applies(plan: &Plan<'_>, device: Device) -> bool {
    plan.candidate.kind == Kind::Offemit && plan.reference.kind != Kind::Offemit && device.is_gpu()
}

/// The excuse for two traces that differ only in how many threads run the reference's parallel
/// kernels. `agree` compares traces.
pub(super) fn excuse_for_traces(
    seen: &Observation<'_>,
    traces: [&[Event]; 2],
    agree: impl Fn(&[Event], &[Event]) -> bool,
) -> Option<String> {
    // For a parallel kernel: whether it reduces across teams.
    let reduces = |kernel: &str| {
        seen.modules(Role::Reference)
            .find_map(|(_, Decoded { contract, .. })| {
                let name = contract
                    .parallel_kernels
                    .iter()
                    .find(|name| kernel_name::without_ids(name) == kernel)?;
                let reduction = contract.facts.value(&kernel_subject(name), "reduction");
                Some(reduction.is_some_and(|sizes| sizes != "0, 0"))
            })
    };
    let [expected, found] = Role::BOTH.map(|role| {
        let mut events: Vec<Event> = Vec::new();
        for mut event in traces[role as usize].iter().cloned() {
            if let Event::Launch {
                kernel: Some(kernel),
                geometry,
            } = &mut event
                && let Some(reduces) = reduces(kernel)
            {
                *geometry = None;
                events.pop_if(|last| {
                    role == Role::Reference
                        && reduces
                        && last.is_copy_to_device(LAUNCH_ENVIRONMENT_BYTES)
                });
            }
            events.push(event);
        }
        events
    });
    (applies(seen.plan, seen.device) && agree(&expected, &found)).then(|| SINGLE_THREAD.to_owned())
}

fn kernel_subject(name: &str) -> Subject {
    Subject {
        side: Side::Device,
        kind: "kernel".into(),
        name: name.into(),
    }
}

pub(super) fn excuse(
    plan: &Plan<'_>,
    device: Device,
    [expected, found]: [&Contract; 2],
    findings: &mut [Finding],
) {
    if !applies(plan, device) {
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
        let kernel = kernel_subject(&difference.name);
        if plan.candidate.release < 22 && difference.kind == "kernel"
            && COVERED.contains(&&**property)
            && expected.parallel_kernels.contains(&kernel.name)
            && found.facts.value(&kernel, "mode") == Some("generic")
        {
            finding.excuse = Some(SINGLE_THREAD.to_owned());
        }
        // A routine does not know its kernel, and one thread needs no runtime and shares no locals.
        let needs_none =
            difference.found.is_none() && ["calls", "shared-memory"].contains(&&**property);
        if plan.candidate.release < 22 && (difference.kind == "routine" || needs_none) {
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
