//! How far some findings reach: their subjects, cases, toolchains and devices.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use super::{group::Member, text::count};
use crate::model::{Device, Outcome, Scope};

/// What a changed fact is about.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Subject<'r> {
    pub(super) noun: &'r str,
    name: &'r str,
}

pub(super) fn cases<'r>(members: &[Member<'r>]) -> BTreeSet<&'r Path> {
    members.iter().map(|member| &*member.outcome.case).collect()
}

/// The subjects that count. An edit of a region shows in several of its parts, and counts by one.
pub(super) fn subjects<'r>(members: &[Member<'r>]) -> Vec<(&'r Outcome, Subject<'r>)> {
    let subject = |member: &Member<'r>| {
        let difference = member.finding.cause.difference()?;
        let subject = Subject {
            noun: difference.noun(),
            name: &difference.name,
        };
        (difference.kind != "interface").then_some((member.outcome, subject))
    };
    let mut subjects: Vec<_> = members.iter().filter_map(subject).collect();
    let occurs = |noun: &&str| subjects.iter().any(|(_, subject)| subject.noun == *noun);
    if let Some(main) = ["launch", "kernel", "entry"].into_iter().find(occurs) {
        let counted = [main, "data operation", "device routine"];
        subjects.retain(|(_, subject)| counted.contains(&subject.noun));
    }
    subjects
}

/// As in "7 entries of 2 cases". Gives `None` for one subject of one case.
pub(super) fn describe(members: &[Member<'_>]) -> Option<String> {
    let cases = cases(members).len();
    let mut by_noun: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (outcome, Subject { noun, name }) in subjects(members) {
        by_noun
            .entry(noun)
            .or_default()
            .insert((&outcome.case, name));
    }
    let total: usize = by_noun.values().map(BTreeSet::len).sum();
    let counts = by_noun.iter().map(|(noun, names)| count(names.len(), noun));
    let parts = [
        (total > cases).then(|| Vec::from_iter(counts).join(" and ")),
        (cases > 1).then(|| count(cases, "case")),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    (!parts.is_empty()).then(|| parts.join(" of "))
}

/// Where the findings occur, as in "reference clang-22 on x86_64, nvptx64".
pub(super) fn settings(members: &[Member<'_>]) -> String {
    let mut devices: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for Member { outcome, .. } in members {
        let role = match outcome.scope {
            Scope::Alone => "",
            _ => "reference ",
        };
        let toolchain = devices.entry((role, &outcome.reference)).or_default();
        toolchain.extend(outcome.device);
    }
    let describe = |((role, name), devices): (_, BTreeSet<_>)| {
        let devices = Vec::from_iter(devices.into_iter().map(Device::name));
        let on = if devices.is_empty() { "" } else { " on " };
        format!("{role}{name}{on}{}", devices.join(", "))
    };
    Vec::from_iter(devices.into_iter().map(describe)).join("; ")
}
