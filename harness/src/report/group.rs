//! Gathers the findings that share a cause, across subjects, devices and cases.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    hash::Hash,
};

use super::text::count;
use crate::model::{AuditRule, Check, Class, Device, Edit, FactChange, Finding, Outcome, Scope};

#[derive(Clone, Copy)]
pub(super) struct Member<'r> {
    pub(super) outcome: &'r Outcome,
    pub(super) finding: &'r Finding,
    /// A finding is a member once for each of its distinct edits.
    pub(super) edit: Option<&'r Edit>,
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
        outcome.findings.iter().flat_map(move |finding| {
            let edits = partition(finding.edits.iter(), |edit| (&edit.summary, &edit.pattern));
            let whole = edits.is_empty().then_some(None);
            let edits = edits.into_iter().map(|alike| Some(alike[0])).chain(whole);
            edits.map(move |edit| Member {
                outcome,
                finding,
                edit,
            })
        })
    });
    let is_general = |finding: &Finding| {
        matches!(finding.cause.check(), Check::Diff | Check::Golden)
            || matches!(finding.cause.class(), Class::Skipped | Class::Unsupported)
            || finding
                .cause
                .rule()
                .and_then(AuditRule::named)
                .is_some_and(AuditRule::is_unmendable)
    };
    // One fault at one place may read a little differently on each device.
    let by_place = partition(members, |member| {
        let Member {
            outcome, finding, ..
        } = *member;
        let place = (!is_general(finding)).then_some((&outcome.case, &finding.file, finding.line));
        let about = finding
            .about
            .as_ref()
            .filter(|_| finding.cause.check() == Check::Audit && !is_general(finding));
        // A program may fail to link, or crash, for another reason on each device.
        let reason = (finding.cause.check() == Check::Run).then(|| finding.cause.kind_of_failure());
        (member.title(), &finding.excuse, place, about, reason)
    });
    let by_message = partition(by_place.into_iter(), |members| {
        let finding = members[0].finding;
        (
            members[0].title(),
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
    /// The summary of its edit, unless it is a golden that differs.
    fn summary(&self) -> Option<&String> {
        let edit = self
            .edit
            .filter(|_| self.finding.cause.check() == Check::Diff);
        edit?.summary.as_ref()
    }

    fn title(&self) -> String {
        self.summary()
            .cloned()
            .unwrap_or_else(|| self.finding.cause.title())
    }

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

    pub(super) fn title(&self) -> String {
        self.first().title()
    }

    /// Whether it is an edit with a summary of its own, which may span several facts.
    pub(super) fn is_summarized(&self) -> bool {
        self.first().summary().is_some()
    }

    /// The facts that an edit changes, as in "launch map-types, sizes; kernel parameters", if there
    /// are several.
    pub(super) fn effects(&self) -> Option<String> {
        let mut effects: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for member in self.members.iter().filter(|own| own.summary().is_some()) {
            let cause = &member.finding.cause;
            let (difference, name) = cause.difference().zip(cause.name())?;
            let property = name.rsplit(' ').next()?.to_owned();
            if property != FactChange::PRESENCE && !property.ends_with(char::is_numeric) {
                effects
                    .entry(difference.noun())
                    .or_default()
                    .insert(property);
            }
        }
        let is_several = effects.values().map(BTreeSet::len).sum::<usize>() > 1;
        let describe =
            |(noun, own): (_, BTreeSet<_>)| format!("{noun} {}", Vec::from_iter(own).join(", "));
        is_several.then(|| Vec::from_iter(effects.into_iter().rev().map(describe)).join("; "))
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
        let mut subjects: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for member in &self.members {
            if let Some(difference) = member.finding.cause.difference() {
                let own = subjects.entry(difference.noun()).or_default();
                own.insert((&member.outcome.case, &difference.name));
            }
        }
        // An edit of a region shows in several of its parts, and counts by the first of these.
        let region = ["launch", "kernel", "entry"];
        if let Some(main) = region.into_iter().find(|noun| subjects.contains_key(noun)) {
            subjects.retain(|noun, _| [main, "data operation", "device routine"].contains(noun));
        }
        subjects.remove("part of the runtime interface");
        let total: usize = subjects.values().map(BTreeSet::len).sum();
        let counts = Vec::from_iter(subjects.iter().map(|(noun, own)| count(own.len(), noun)));
        let parts = [
            (total > cases.len()).then(|| counts.join(" and ")),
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
