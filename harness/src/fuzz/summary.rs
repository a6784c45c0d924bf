//! What a campaign prints at its end.

use std::{cmp::Reverse, fmt::Write, time::Duration};

use super::{
    culprit::Culprit,
    group::Group,
    tally::{Tally, TestCounts},
};
use crate::report::text::{abridge, count};

/// How many of a group's seeds are listed, and how many lines of its finding.
const SEEDS: usize = 8;
const LINES: usize = 6;

impl Tally {
    pub(crate) fn summary(&self, runs: bool, first_seed: u64, elapsed: Duration) -> String {
        let faults = self.faults();
        let mut text: String = faults.iter().map(|fault| describe(fault)).collect();
        for (who, counts) in &self.tests {
            text += &describe_tests(who, counts);
        }
        let failed = self.failed_seeds();
        let unfailed = &self.finished - &failed;
        let passed = unfailed.intersection(&self.with_passes).count();
        let _ = write!(
            text,
            "{} checked\n{} from seed {first_seed} in {} s: {passed} passed",
            count(self.regions, "region"),
            count(self.programs(), "program"),
            elapsed.as_secs()
        );
        if unfailed.len() > passed {
            let _ = write!(
                text,
                ", {} left out or known to fail",
                unfailed.len() - passed
            );
        }
        let refusals = faults.iter().filter(|fault| fault[0].is_refusal()).count();
        let causes = [
            (faults.len() - refusals, "cause"),
            (refusals, "unimplemented construct"),
        ];
        let causes: Vec<_> = causes
            .into_iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, noun)| count(number, noun))
            .collect();
        if !causes.is_empty() {
            let failed = failed.len();
            let _ = write!(text, ", {failed} failed, for {}", causes.join(" and "));
        }
        text + if runs { "\n" } else { "; none was run\n" }
    }
}

/// A toolchain's counts, and the faults for which its tests were left out.
fn describe_tests(who: &str, counts: &TestCounts) -> String {
    let left_out: usize = counts.left_out.values().sum();
    let total = count(counts.checked() + left_out, "test");
    let mut text = format!("{who}: {} of {total} passed", counts.passed);
    for (tests, verdict) in [
        (counts.failed, "failed"),
        (counts.failed_as_known, "failed for known faults"),
        (left_out, "left out"),
    ] {
        text.extend((tests > 0).then(|| format!(", {tests} {verdict}")));
    }
    let mut cases = Vec::from_iter(&counts.left_out);
    cases.sort_by_key(|(_, tests)| Reverse(**tests));
    for (case, tests) in cases {
        let _ = write!(text, "\n  {tests} left out for {case}");
    }
    text + "\n"
}

fn heading(group: &Group) -> String {
    let who = &group.who;
    match group.culprit() {
        _ if group.is_refusal() => format!("not implemented in {who}"),
        Culprit::Compiler => format!("fault of {who}"),
        Culprit::Runtime => {
            format!("fault of the runtime, or of what every compiler passes to it, with {who}")
        }
        Culprit::StandIn => format!("fault of offgpu's stand-in device runtime, with {who}"),
        Culprit::Simulator => format!("fault of offgpu or of LLVM's back end, with {who}"),
        Culprit::Undecided => format!("fault of {who} or of what runs its program"),
    }
}

/// Describes a fault by its first group, and lists the others.
fn describe(fault: &[&Group]) -> String {
    let group = fault[0];
    let mut seeds: Vec<_> = fault.iter().flat_map(|own| &own.seeds).collect();
    seeds.dedup();
    let mut text = format!(
        "{}: {}\n  cause: {}\n  case:  {} ({} lines)\n  seeds: {}\n",
        heading(group),
        group.symptom,
        group.cause(),
        group.path.display(),
        group.lines,
        abridge(seeds.iter().map(ToString::to_string), SEEDS)
    );
    let evidence = group
        .attribution
        .iter()
        .filter(|own| !own.evidence.is_empty());
    text.extend(evidence.map(|own| format!("  blame: it {}\n", own.evidence.join("; "))));
    for other in &fault[1..] {
        let symptom = Some(&other.symptom)
            .filter(|own| **own != group.symptom)
            .map(|own| format!("{own}, "));
        let _ = writeln!(
            text,
            "  also:  {}: {}with {}",
            other.path.display(),
            symptom.unwrap_or_default(),
            other.cause()
        );
    }
    text.extend(
        group
            .outcome
            .iter()
            .map(|outcome| format!("  run:   {outcome}\n")),
    );
    text.extend(group.escaped_audit().then_some("  audit: found nothing\n"));
    let cause = &group.symptom.finding.cause;
    if let (Some(difference), Some(fact)) = (cause.difference(), cause.name()) {
        let [expected, found] = [&difference.expected, &difference.found]
            .map(|value| value.as_deref().unwrap_or("absent"));
        text += &format!("  | {fact}\n  | reference: {expected}\n  | candidate: {found}\n");
    }
    let title = cause.rule().map(|_| cause.title());
    for line in title
        .as_deref()
        .into_iter()
        .chain(group.symptom.finding.detail.lines())
        .take(LINES)
    {
        let _ = writeln!(text, "  | {line}");
    }
    text + "\n"
}
