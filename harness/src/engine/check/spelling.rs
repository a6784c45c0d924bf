//! Finds NOT rules that cannot fail, because they spell a symbol as another release does.

use std::ops::RangeInclusive;

use crate::{
    case::Setting,
    model::{Cause, Finding},
    rules::Rules,
    toolchain::Kind,
};

const LATEST: u32 = u32::MAX;

/// A spelling, the releases that are known not to use it, and what they write instead.
const SPELLINGS: [(&str, RangeInclusive<u32>, &str); 14] = [
    ("omp_offloading.entry", 19..=LATEST, ".offloading.entry"),
    (".offloading.entry", 0..=18, ".omp_offloading.entry"),
    (
        "omp_offloading_entries",
        22..=LATEST,
        "llvm_offload_entries",
    ),
    ("llvm_offload_entries", 0..=19, "omp_offloading_entries"),
    ("__omp_offloading__", 16..=LATEST, "__omp_offloading_"),
    ("__tgt_target_mapper", 15..=LATEST, "__tgt_target_kernel"),
    ("__tgt_target_teams", 15..=LATEST, "__tgt_target_kernel"),
    (
        "__tgt_target(",
        13..=LATEST,
        "__tgt_target_mapper or __tgt_target_kernel",
    ),
    ("__tgt_target_kernel", 0..=14, "__tgt_target_mapper"),
    (
        "__tgt_register_requires",
        19..=LATEST,
        "an entry with the flags 16",
    ),
    ("_exec_mode", 18..=LATEST, "_kernel_environment"),
    ("_kernel_environment", 0..=16, "_exec_mode"),
    ("nvvm.annotations", 22..=LATEST, "ptx_kernel"),
    ("ptx_kernel", 0..=19, "!nvvm.annotations"),
];

pub(super) fn vacuous_rules(rules: &Rules, setting: Setting) -> Vec<Finding> {
    let release = setting.release;
    let unused = SPELLINGS.iter().filter(|(spelling, releases, _)| {
        // flang emits an execution mode beside the kernel environment.
        releases.contains(&release) && (setting.kind, *spelling) != (Kind::Flang, "_exec_mode")
    });
    let mut findings = Vec::new();
    for rule in rules.forbidden() {
        let named = unused.clone().find(|(spelling, ..)| {
            rule.literals
                .iter()
                .any(|literal| literal.contains(spelling))
        });
        findings.extend(named.map(|(spelling, _, instead)| {
            Finding::new(Cause::VacuousRule { release, spelling })
                .line(rule.line)
                .detail(format!(
                    "it writes {instead}: forbid that, or give the rule a condition"
                ))
        }));
    }
    findings
}
