//! The edits of facts other than slots: of a kernel's calls, of other lists, and of single values.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{Change, align, shape};
use crate::{
    contract::{Facts, STEP_SEPARATOR},
    model::{Edit, FactChange},
};

pub(super) fn edits(change: &Change<'_>) -> Vec<Edit> {
    let Change {
        subject, property, ..
    } = *change;
    let values = [change.expected, change.found];
    let texts = values.map(|value| value.unwrap_or("none"));
    let pattern = match property {
        "calls" => return calls(values),
        FactChange::PRESENCE => subject.name.clone(),
        "parameters" | "reaches" | "subprogram-types" => items(texts),
        _ if property.contains("-under-") => items(texts),
        "when" | "fallback-when" | "depend" => shape(texts),
        _ if property.ends_with("-value") => shape(texts),
        _ if subject.name.is_empty() => texts.join(" -> "),
        _ => texts
            .map(|text| text.replace(&subject.name, "*"))
            .join(" -> "),
    };
    vec![Edit {
        summary: None,
        pattern,
        example: None,
    }]
}

/// The items that a list loses and gains, each once, as in `-i64 +ptr`.
fn items(texts: [&str; 2]) -> String {
    let [old, new] =
        texts.map(|text| Vec::from_iter(text.split(", ").filter(|own| *own != "none")));
    let [_, others] = align([&old, &new], |item| (*item).to_owned(), &[]);
    let describe = |pair: &[Option<usize>; 2]| match *pair {
        [Some(index), None] => format!("-{}", old[index]),
        [None, Some(index)] => format!("+{}", new[index]),
        _ => "reordered".to_owned(),
    };
    Vec::from_iter(BTreeSet::from_iter(others.iter().map(describe))).join(" ")
}

/// An entry point's name without the suffix that tells its revisions apart, such as `_51` or `_v2`.
fn family(name: &str) -> &str {
    let is_revision = |suffix: &str| match suffix.strip_prefix('v') {
        Some(number) => number.parse::<u8>().is_ok(),
        None => suffix.parse::<u8>().is_ok_and(|version| version >= 45),
    };
    let parts = name
        .rsplit_once('_')
        .filter(|(_, suffix)| is_revision(suffix));
    parts.map_or(name, |(stem, _)| stem)
}

fn summary(names: [Option<&str>; 2]) -> Option<String> {
    Some(match names {
        [Some(old), Some(new)] if old == new => format!("the arguments of `{new}` changed"),
        [Some(old), Some(new)] => format!("`{old}` became `{new}`"),
        [Some(old), None] => format!("a use of `{old}` was removed"),
        [None, new] => format!("a use of `{}` was added", new?),
    })
}

fn calls(values: [Option<&str>; 2]) -> Vec<Edit> {
    fn parts(call: &str) -> (&str, Vec<&str>) {
        let (name, arguments) = call.split_once('(').unwrap_or((call, ""));
        (name, arguments.trim_end_matches(')').split(", ").collect())
    }
    let [old, new] =
        values.map(|value| Vec::from_iter(value.iter().flat_map(|own| own.split(STEP_SEPARATOR))));
    let [_, others] = align(
        [&old, &new],
        |call| (*call).to_owned(),
        &[&|call| parts(call).0.to_owned(), &|call| {
            family(parts(call).0).to_owned()
        }],
    );
    let edit = |pair: &[Option<usize>; 2]| {
        let calls = [pair[0].map(|at| old[at]), pair[1].map(|at| new[at])];
        let mut summary = summary(calls.map(|call| Some(parts(call?).0)));
        let pattern = match calls {
            [Some(old), Some(new)] if old == new => {
                summary = Some("runtime calls were reordered".to_owned());
                new.to_owned()
            }
            [Some(old), Some(new)] => arguments([parts(old).1, parts(new).1]),
            [only, other] => only.or(other).unwrap_or_default().to_owned(),
        };
        Edit {
            summary,
            pattern,
            example: Some(calls.map(|call| call.map(str::to_owned))),
        }
    };
    others.iter().map(edit).collect()
}

/// The arguments that differ, without those that both lists start and end with.
fn arguments([mut old, mut new]: [Vec<&str>; 2]) -> String {
    let alike = old
        .iter()
        .zip(&new)
        .take_while(|(old, new)| old == new)
        .count();
    while old.len().min(new.len()) > alike && old.last() == new.last() {
        old.pop();
        new.pop();
    }
    let [old, new] = [old, new].map(|rest| rest[alike..].join(", "));
    format!("from argument {}: ({old}) -> ({new})", alike + 1)
}

/// Gives the changes of the interface the summaries that the calls have, so that they are told once.
pub(super) fn entry_points(changes: &mut [Change<'_>], facts: [&Facts; 2]) {
    let is_entry_point = |change: &Change<'_>| change.subject.kind == "interface";
    let mut families: FxHashMap<_, [Option<&str>; 2]> = FxHashMap::default();
    for change in changes.iter().filter(|change| is_entry_point(change)) {
        let name = &*change.subject.name;
        let names = families
            .entry((change.subject.side, family(name)))
            .or_default();
        for (own, value) in names.iter_mut().zip([change.expected, change.found]) {
            *own = value.and(Some(name)).or(*own);
        }
    }
    for change in changes.iter_mut().filter(|change| is_entry_point(change)) {
        let (subject, name) = (change.subject, &*change.subject.name);
        let values = facts.map(|facts| {
            let value = facts
                .value(subject, "signature")
                .or(facts.value(subject, "fields"));
            value.map(|value| format!("{name}: {value}"))
        });
        let [old, new] = values
            .each_ref()
            .map(|value| value.as_deref().unwrap_or("none"));
        change.edits.push(Edit {
            summary: match change.property {
                "fields" => Some(format!("the layout of `{name}` changed")),
                _ => summary(families[&(subject.side, family(name))]),
            },
            pattern: format!("{old} -> {new}"),
            example: Some(values),
        });
    }
}
