//! Gathers the findings that share a cause, across subjects, devices and cases.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    hash::Hash,
};

use super::text::count;
use crate::model::{Check, Class, Device, Finding, Outcome, Scope};

#[derive(Clone, Copy)]
pub(super) struct Member<'r> {
    pub(super) outcome: &'r Outcome,
    pub(super) finding: &'r Finding,
}

/// The findings that share a cause. A group is never empty.
pub(super) struct Group<'r> {
    pub(super) members: Vec<Member<'r>>,
}

/// Groups the members by key, in the order of first appearance.
pub(super) fn partition<T, K: Hash + Eq>(
    members: impl Iterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let mut indices = HashMap::new();
    let mut groups: Vec<Vec<_>> = Vec::new();
    for member in members {
        let index = *indices.entry(key(&member)).or_insert(groups.len());
        if index == groups.len() {
            groups.push(Vec::new());
        }
        groups[index].push(member);
    }
    groups
}

pub(super) fn by_cause<'r>(outcomes: impl IntoIterator<Item = &'r Outcome>) -> Vec<Group<'r>> {
    let members = outcomes.into_iter().flat_map(|outcome| {
        outcome
            .findings
            .iter()
            .map(move |finding| Member { outcome, finding })
    });
    let is_general = |finding: &Finding| {
        matches!(finding.cause.check(), Check::Diff | Check::Golden)
            || matches!(finding.cause.class(), Class::Skipped | Class::Unsupported)
    };
    // One fault at one place may read a little differently on each device.
    let by_place = partition(members, |&Member { outcome, finding }| {
        let place = (!is_general(finding)).then_some((&outcome.case, &finding.file, finding.line));
        let about = finding
            .about
            .as_ref()
            .filter(|_| finding.cause.check() == Check::Audit);
        // A program may fail to link, or crash, for another reason on each device.
        let reason = (finding.cause.check() == Check::Run).then(|| finding.cause.kind_of_failure());
        (finding.cause.title(), &finding.excuse, place, about, reason)
    });
    let by_message = partition(by_place.into_iter(), |members| {
        let finding = members[0].finding;
        (
            finding.cause.title(),
            &finding.excuse,
            (!is_general(finding)).then(|| message(finding)),
        )
    });
    by_message
        .into_iter()
        .map(|places| Group {
            members: places.into_iter().flatten().collect(),
        })
        .collect()
}

/// What a finding says besides its title. A crash uses its gist, since stack dumps hold addresses.
fn message(finding: &Finding) -> (Option<&str>, String) {
    match finding.cause.class() {
        Class::Crash | Class::Timeout => (None, finding.cause.kind_of_failure()),
        _ => (finding.about.as_deref(), finding.detail.clone()),
    }
}

impl Member<'_> {
    /// How this finding is named in the "also" list under a finding of `first`.
    pub(super) fn label(&self, first: &Outcome) -> String {
        let case = self.outcome.case.display();
        let file = self
            .finding
            .file
            .as_ref()
            .unwrap_or(&self.outcome.case)
            .display();
        match (self.finding.cause.difference(), self.finding.line) {
            (_, Some(line)) => format!("{file}:{line}"),
            (Some(difference), None) if !difference.name.is_empty() => {
                let name = self.finding.about.as_ref().unwrap_or(&difference.name);
                if self.outcome.case == first.case {
                    name.clone()
                } else {
                    format!("{name} in {case}")
                }
            }
            _ => case.to_string(),
        }
    }
}

impl<'r> Group<'r> {
    pub(super) fn first(&self) -> &Member<'r> {
        &self.members[0]
    }

    /// Splits the members by their values, ignoring the subject's own name in them. With `verbose`,
    /// a difference in the tool's output also splits them.
    pub(super) fn variants(&self, verbose: bool) -> Vec<Vec<Member<'r>>> {
        partition(self.members.iter().copied(), |member| {
            let finding = member.finding;
            let values = finding.cause.difference().map(|difference| {
                let general = |value: &String| match value.rsplit_once(&difference.name) {
                    Some((before, after)) if before.ends_with(['.', '@', '"']) => {
                        format!("{before}*{after}")
                    }
                    _ => value.clone(),
                };
                [&difference.expected, &difference.found].map(|value| value.as_ref().map(general))
            });
            let class = finding.cause.class();
            let shows_detail = class == Class::Skipped
                || !finding.diff.is_empty()
                || verbose && class != Class::Crash;
            (
                values,
                shows_detail.then_some(&finding.detail),
                verbose.then_some(&finding.diff),
            )
        })
    }

    /// How far the group reaches, as in ", in 7 entries of 2 cases".
    pub(super) fn extent(&self) -> String {
        let cases: BTreeSet<_> = self
            .members
            .iter()
            .map(|member| &member.outcome.case)
            .collect();
        let subjects: BTreeSet<_> = self
            .members
            .iter()
            .filter_map(|member| {
                Some((
                    &member.outcome.case,
                    &member.finding.cause.difference()?.name,
                ))
            })
            .collect();
        let noun = self
            .first()
            .finding
            .cause
            .difference()
            .map_or("", |difference| difference.noun());
        let parts = [
            (subjects.len() > cases.len()).then(|| count(subjects.len(), noun)),
            (cases.len() > 1).then(|| count(cases.len(), "case")),
        ];
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        if parts.is_empty() {
            String::new()
        } else {
            format!(", in {}", parts.join(" of "))
        }
    }

    /// Where the group's findings occur, as in "clang-22 on x86_64, nvptx64".
    pub(super) fn settings(&self) -> String {
        let mut devices: BTreeMap<&str, BTreeSet<_>> = BTreeMap::new();
        for member in &self.members {
            devices
                .entry(&member.outcome.reference)
                .or_default()
                .extend(member.outcome.device);
        }
        let alone = self.first().outcome.scope == Scope::Alone;
        let role = if alone { "" } else { "reference " };
        let describe = |(reference, devices): (&str, BTreeSet<_>)| {
            let names: Vec<_> = devices.into_iter().map(Device::name).collect();
            format!(
                "{role}{reference}{}{}",
                if names.is_empty() { "" } else { " on " },
                names.join(", ")
            )
        };
        devices
            .into_iter()
            .map(describe)
            .collect::<Vec<_>>()
            .join("; ")
    }
}
