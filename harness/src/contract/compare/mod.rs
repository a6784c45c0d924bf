//! The differences between two sets of facts, each with the edits that make it up.

mod lists;
mod slots;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;

use super::{
    Facts, Subject,
    facts::{sort_key, value_in},
};
use crate::model::{Edit, FactChange};

#[derive(Debug)]
pub(crate) struct Change<'f> {
    pub(crate) subject: &'f Subject,
    pub(crate) property: &'f str,
    pub(crate) expected: Option<&'f str>,
    pub(crate) found: Option<&'f str>,
    pub(crate) edits: Vec<Edit>,
}

pub(crate) fn compare<'f>(expected: &'f Facts, found: &'f Facts) -> Vec<Change<'f>> {
    let mut changes = Vec::new();
    let mut olds = expected.subjects.iter().peekable();
    let mut news = found.subjects.iter().peekable();
    while let Some(subject) = [olds.peek(), news.peek()]
        .into_iter()
        .flatten()
        .map(|head| head.0)
        .min()
    {
        let [old, new] = [&mut olds, &mut news]
            .map(|side| side.next_if(|head| head.0 == subject).map(|head| head.1));
        // A routine is listed for its calls, so it is not missing if it makes none.
        let empty = (subject.kind == "routine").then_some(&[][..]);
        match (
            old.map(Vec::as_slice).or(empty),
            new.map(Vec::as_slice).or(empty),
        ) {
            (Some(old), Some(new)) if old == new => {}
            (Some(old), Some(new)) => {
                let mut properties = Vec::from_iter(old.iter().chain(new).map(|own| &*own.0));
                properties.sort_by_key(|property| sort_key(property));
                properties.dedup();
                let change = |property: &'f str| Change {
                    subject,
                    property,
                    expected: value_in(old, property),
                    found: value_in(new, property),
                    edits: Vec::new(),
                };
                changes.extend(of_subject(properties.into_iter().map(change).collect()));
            }
            (old, new) => changes.push(Change {
                subject,
                property: FactChange::PRESENCE,
                expected: old.map(|_| "present"),
                found: new.map(|_| "present"),
                edits: Vec::new(),
            }),
        }
    }
    lists::entry_points(&mut changes, [expected, found]);
    for change in changes.iter_mut().filter(|change| change.edits.is_empty()) {
        change.edits = lists::edits(change);
    }
    join_causes(&mut changes);
    changes
}

/// Keeps those of a subject's properties that differ, and that no other change states already.
fn of_subject(all: Vec<Change<'_>>) -> Vec<Change<'_>> {
    let (lines, mut changes): (Vec<_>, Vec<_>) = all.into_iter().partition(|change| {
        change.property.starts_with("slot-") || change.property.starts_with("mapper-")
    });
    changes.retain(|change| change.expected != change.found);
    let changed = Vec::from_iter(changes.iter().map(|change| change.property));
    changes.retain(|change| {
        let number = change.property.strip_suffix("-value");
        number.is_none_or(|number| !changed.contains(&number))
    });
    let (mappers, slots): (Vec<_>, Vec<_>) = lines
        .into_iter()
        .partition(|change| change.property.starts_with("mapper-"));
    slots::of_call(&slots, &mut changes);
    let number = |change: &Change<'_>| change.property.split('-').nth(1).map(str::to_owned);
    for mapper in mappers.chunk_by(|one, other| number(one) == number(other)) {
        changes.extend(slots::of_mapper(mapper));
    }
    changes
}

/// Files the changes that follow from one edit under its summary.
fn join_causes(changes: &mut [Change<'_>]) {
    let mut parameters = FxHashMap::default();
    let mut present: FxHashMap<_, Vec<&str>> = FxHashMap::default();
    for change in changes.iter() {
        let Subject { kind, name, .. } = change.subject;
        if change.property == "map-types" {
            for edit in &change.edits {
                let growth = slots::parameter_growth(edit);
                parameters.extend(growth.map(|growth| ((name, growth), edit.summary.clone())));
            }
        } else if change.property == FactChange::PRESENCE && kind != "interface" {
            present.entry((name, change.found)).or_default().push(kind);
        }
    }
    for change in changes {
        let name = &change.subject.name;
        let summary = match change.property {
            "parameters" | "subprogram-types" => {
                let items = |list: Option<&str>| {
                    list.map(|own| own.split(", ").filter(|item| *item != "none").count())
                };
                let growth = items(change.found).cmp(&items(change.expected));
                parameters.get(&(name, growth)).cloned().flatten()
            }
            FactChange::PRESENCE => {
                let kinds = present.get_mut(&(name, change.found));
                kinds.and_then(|kinds| missing_together(kinds, change.found.is_some()))
            }
            _ => None,
        };
        for edit in change.edits.iter_mut().filter(|_| summary.is_some()) {
            edit.summary.clone_from(&summary);
        }
    }
}

fn missing_together(kinds: &mut Vec<&str>, is_extra: bool) -> Option<String> {
    kinds.sort_unstable();
    kinds.dedup();
    let (last, others) = kinds.split_last().filter(|_| kinds.len() > 1)?;
    let state = if is_extra { "new" } else { "missing" };
    Some(format!(
        "a symbol's {} and {last} are {state}",
        others.join(", ")
    ))
}

/// Writes an old and a new expression with letters for their names, and for the numbers that they
/// share: `x + 8*lo` and `x + 8*lo + 4` give `A + B*C -> A + B*C + 4`.
fn shape(values: [&str; 2]) -> String {
    let is_inside = |letter: char| letter.is_alphanumeric() || "_.#$".contains(letter);
    let words = |value| Vec::from_iter(str::split(value, |letter| !is_inside(letter)));
    let [old, new] = values.map(words);
    let mut names: Vec<&str> = Vec::new();
    let [old, new] = values.map(|value| {
        let mut text = String::new();
        for piece in value.split_inclusive(|letter| !is_inside(letter)) {
            let word = piece.trim_end_matches(|letter| !is_inside(letter));
            let is_kept = word.starts_with(|first: char| first.is_ascii_digit())
                && !(old.contains(&word) && new.contains(&word))
                || [
                    "", "always", "never", "unknown", "launch", "count", "stride",
                ]
                .contains(&word);
            if is_kept {
                text += piece;
                continue;
            }
            let index = names.iter().position(|name| *name == word);
            names.extend(index.is_none().then_some(word));
            let index = index.unwrap_or(names.len() - 1);
            text.extend(std::iter::repeat_n(
                char::from(b'A' + (index % 26) as u8),
                1 + index / 26,
            ));
            text += &piece[word.len()..];
        }
        text
    });
    format!("{old} -> {new}")
}

/// What became of each item of a list: its index in the old list, in the new one, or in both.
type Alignment = Vec<[Option<usize>; 2]>;

/// Pairs the equal items that keep their order, and returns those first. It then pairs the rest by
/// each of `looser` in turn.
fn align<T>(
    lists: [&[T]; 2],
    exact: impl Fn(&T) -> String,
    looser: &[&dyn Fn(&T) -> String],
) -> [Alignment; 2] {
    let [old, new] = lists.map(|list| Vec::from_iter(list.iter().map(&exact)));
    let (mut kept, mut left) = (Alignment::new(), [Vec::new(), Vec::new()]);
    for operation in similar::capture_diff_slices(similar::Algorithm::Myers, &old, &new) {
        let (tag, olds, news) = operation.as_tag_tuple();
        if tag == similar::DiffTag::Equal {
            kept.extend(olds.zip(news).map(|(old, new)| [Some(old), Some(new)]));
        } else {
            left[0].extend(olds);
            left[1].extend(news);
        }
    }
    let mut others = Alignment::new();
    for key in [&exact as &dyn Fn(&T) -> String].iter().chain(looser) {
        let mut waiting: FxHashMap<String, Vec<usize>> = FxHashMap::default();
        for new in left[1].drain(..).rev() {
            waiting.entry(key(&lists[1][new])).or_default().push(new);
        }
        left[0].retain(|old| {
            let new = waiting.get_mut(&key(&lists[0][*old])).and_then(Vec::pop);
            others.extend(new.map(|new| [Some(*old), Some(new)]));
            new.is_none()
        });
        left[1].extend(waiting.into_values().flatten());
        left[1].sort_unstable();
    }
    others.extend(left[0].iter().map(|old| [Some(*old), None]));
    others.extend(left[1].iter().map(|new| [None, Some(*new)]));
    [kept, others]
}
