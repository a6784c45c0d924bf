//! What a campaign prints at its end.

use std::{cmp::Reverse, fmt::Write, time::Duration};

use super::{culprit::Culprit, group::Group, tally::Tally};
use crate::report::text::{abridge, count};

/// How many of a group's seeds are listed, and how many lines of its finding.
const SEEDS: usize = 8;
const LINES: usize = 6;

impl Tally {
    pub(crate) fn summary(&self, runs: bool, first_seed: u64, elapsed: Duration) -> String {
        let faults = self.faults();
        let mut text: String = faults.iter().map(|fault| describe(fault)).collect();
        let left_out: usize = self.groups.iter().map(|group| group.tests_left_out).sum();
        let mut known = Vec::from_iter(&self.tests_known);
        known.sort_by_key(|(_, tests)| Reverse(**tests));
        for (case, tests) in known {
            let _ = writeln!(text, "known: {} left out for {case}", count(*tests, "test"));
        }
        let known: usize = self.tests_known.values().sum();
        let _ = write!(text, "{} checked", count(self.regions, "region"));
        if self.tests_passed + known + left_out > 0 {
            let _ = write!(text, "; {} passed", count(self.tests_passed, "test"));
        }
        for (tests, kind) in [(known, "a known fault"), (left_out, "one above")] {
            text.extend(
                (tests > 0)
                    .then(|| format!(", {tests} left out for having the constructs of {kind}")),
            );
        }
        let (programs, seconds) = (count(self.programs as usize, "program"), elapsed.as_secs());
        let _ = write!(
            text,
            "\n{programs} from seed {first_seed} in {seconds} s: {} passed",
            self.passed
        );
        for (programs, what) in [
            (self.emptied, "had no test left"),
            (self.known, "failed for known faults"),
        ] {
            text.extend((programs > 0).then(|| format!(", {programs} {what}")));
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
            let failed = self.programs - self.passed - self.emptied - self.known;
            let _ = write!(text, ", {failed} failed, for {}", causes.join(" and "));
        }
        text + if runs { "\n" } else { "; none was run\n" }
    }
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
    let cause = &group.finding.cause;
    if let (Some(difference), Some(fact)) = (cause.difference(), cause.name()) {
        let [expected, found] = [&difference.expected, &difference.found]
            .map(|value| value.as_deref().unwrap_or("absent"));
        text += &format!("  | {fact}\n  | reference: {expected}\n  | candidate: {found}\n");
    }
    let title = cause.rule().map(|_| cause.title());
    for line in title
        .as_deref()
        .into_iter()
        .chain(group.finding.detail.lines())
        .take(LINES)
    {
        let _ = writeln!(text, "  | {line}");
    }
    text + "\n"
}
