//! What a campaign prints at its end, and its exit status.

use std::{fmt::Write, time::Duration};

use super::{Judge, campaign::Tally, group::Group};
use crate::{
    model::Status,
    report::text::{abridge, count},
};

/// How many of a group's seeds are listed, and how many lines of its finding.
const SEEDS: usize = 8;
const LINES: usize = 6;

impl Tally {
    /// An unsupported construct leaves the program unchecked, but is not a fault.
    pub(crate) fn status(&self) -> Status {
        let of_group = |group: &Group| {
            if group.is_refusal() {
                Status::Incomplete
            } else {
                Status::Failed
            }
        };
        self.groups.iter().map(of_group).max().unwrap_or(Status::Ok)
    }

    pub(crate) fn summary(&self, judge: &Judge<'_>, first_seed: u64, elapsed: Duration) -> String {
        let mut text: String = self
            .groups
            .iter()
            .map(|group| describe(group, judge))
            .collect();
        let (programs, seconds) = (count(self.programs as usize, "program"), elapsed.as_secs());
        text += &format!(
            "{programs} from seed {first_seed} in {seconds} s: {} passed",
            self.passed
        );
        if !self.groups.is_empty() {
            text += &format!(
                ", {} failed, for {}",
                self.programs - self.passed,
                count(self.groups.len(), "cause")
            );
        }
        text + if judge.runs { "\n" } else { "; none was run\n" }
    }
}

fn describe(group: &Group, judge: &Judge<'_>) -> String {
    let mut text = format!(
        "fault of {}: {}\n  cause: {}\n  case:  {} ({} lines)\n  seeds: {}\n",
        judge.who(group.blame),
        group.symptom,
        group.cause(),
        group.path.display(),
        group.lines,
        abridge(group.seeds.iter().map(u64::to_string), SEEDS)
    );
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
