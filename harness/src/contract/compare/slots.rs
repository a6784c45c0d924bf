//! The edits between two lists of map slots: a call's, or those that a mapper pushes.

use std::cmp::Ordering;

use rustc_hash::FxHashMap;

use super::{Change, align, lists, shape};
use crate::{contract::host::SlotText, model::Edit};

struct Slot<'f> {
    line: &'f str,
    /// Its type has `member` in place of the parent's number, which shifts with every slot before.
    text: SlotText,
    parent: Option<usize>,
    mapper: &'f str,
}

impl<'f> Slot<'f> {
    fn parse(line: &'f str) -> Option<Self> {
        let (rest, mapper) = line.rsplit_once(", mapper ").unwrap_or((line, ""));
        let mut text = SlotText::parse(rest)?;
        let mut parent = None;
        if let Some((bits, number)) = text.ty.rsplit_once("member-of-") {
            parent = number.parse::<usize>().ok()?.checked_sub(1);
            text.ty = format!("{bits}member");
        }
        Some(Self {
            line,
            text,
            parent,
            mapper,
        })
    }

    fn has(&self, bit: &str) -> bool {
        self.text.ty.split('+').any(|own| own == bit)
    }
}

/// The edits of one slot.
struct SlotEdits<'f> {
    /// Its index in the new list, or else in the old.
    index: usize,
    lines: [Option<&'f str>; 2],
    edits: Vec<Edit>,
    /// The facts that list something of each slot, and that these edits may change.
    summaries: &'static [&'static str],
}

const ALL_SUMMARIES: &[&str] = &["map-types", "sizes", "mappers"];

/// `noun` is what the summaries call a slot. Gives `None` if a line is no slot.
fn edits<'f>(lines: &[&Change<'f>], noun: &str) -> Option<Vec<SlotEdits<'f>>> {
    let parse = |side: fn(&Change<'f>) -> Option<&'f str>| -> Option<Vec<_>> {
        let present = lines.iter().filter_map(|line| side(line));
        present.map(Slot::parse).collect()
    };
    let (old, new) = (parse(|line| line.expected)?, parse(|line| line.found)?);
    let [kept, others] = align(
        [&old, &new],
        |slot| format!("{} {}", slot.text, slot.mapper),
        &[
            &|slot| format!("{} {:?}", slot.has("attach"), &slot.text.values[1..]),
            &|slot| format!("{} {}", slot.text.ty, slot.text.values[1]),
            &|slot| slot.text.ty.clone(),
            &|slot| format!("{} {}", slot.has("attach"), slot.text.values[1]),
        ],
    );
    let pairs = || kept.iter().chain(&others);
    let became: FxHashMap<_, _> = pairs().map(|[old, new]| (*old, *new)).collect();
    let last_kept = pairs().filter_map(|[old, new]| old.and(*new)).max();
    let mut all = Vec::new();
    for (position, pair) in pairs().enumerate() {
        let slots = [pair[0].map(|at| &old[at]), pair[1].map(|at| &new[at])];
        let lines = slots.map(|slot| slot.map(|slot| slot.line));
        let (mut found, mut summaries) = (Vec::new(), ALL_SUMMARIES);
        match slots {
            [Some(old), Some(new)] => {
                found = changes(old, new, noun);
                if found.is_empty() && position >= kept.len() {
                    found.push((format!("{noun}s were reordered"), new.text.ty.clone()));
                } else if old.parent.is_some()
                    && new.parent.is_some()
                    && became.get(&old.parent) != Some(&new.parent)
                {
                    found.push((format!("a {noun}'s parent changed"), new.text.ty.clone()));
                } else if old.text.ty == new.text.ty && old.mapper == new.mapper {
                    let is_constant = |slot: &Slot<'_>| slot.text.values[2].parse::<i64>().is_ok();
                    let is_resized = old.text.values[2] != new.text.values[2];
                    let shows = is_resized && (is_constant(old) || is_constant(new));
                    summaries = if shows { &["sizes"] } else { &[] };
                } else if old.mapper == new.mapper && old.text.values[2] == new.text.values[2] {
                    summaries = &["map-types"];
                }
            }
            [Some(only), None] | [None, Some(only)] => {
                let ty = &only.text.ty;
                let article = if ty.starts_with(['a', 'i', 'u']) {
                    "an"
                } else {
                    "a"
                };
                let summary = match pair[1] {
                    None => format!("{article} `{ty}` {noun} was removed"),
                    index if index > last_kept && only.has("param") => {
                        format!("a trailing `{ty}` {noun} was appended")
                    }
                    _ => format!("{article} `{ty}` {noun} was added"),
                };
                let values = only
                    .text
                    .values
                    .clone()
                    .map(|value| match value.parse::<i64>() {
                        Err(_) if value != "unknown" => "*".to_owned(),
                        _ => value,
                    });
                let ty = ty.clone();
                found.push((summary, SlotText { ty, values }.to_string()));
            }
            [None, None] => {}
        }
        let edit = |(summary, pattern)| Edit {
            summary: Some(summary),
            pattern,
            example: Some(lines.map(|line| line.map(str::to_owned))),
        };
        all.extend((!found.is_empty()).then(|| SlotEdits {
            index: pair[1].or(pair[0]).unwrap_or(0),
            lines,
            edits: found.into_iter().map(edit).collect(),
            summaries,
        }));
    }
    Some(all)
}

/// The summary and the pattern of each way in which two slots differ.
fn changes(old: &Slot<'_>, new: &Slot<'_>, noun: &str) -> Vec<(String, String)> {
    let mut found = Vec::new();
    let only = |verb: &str, own: &Slot<'_>, other: &Slot<'_>| {
        let bits = own.text.ty.split('+');
        let bits = Vec::from_iter(bits.filter(|bit| *bit != "alloc" && !other.has(bit)));
        (!bits.is_empty()).then(|| format!("{verb} `{}`", bits.join("+")))
    };
    let bits = [only("lost", old, new), only("gained", new, old)];
    let bits = Vec::from_iter(bits.into_iter().flatten()).join(" and ");
    // What else changes with a slot's type is most likely the same edit.
    let retyped = (!bits.is_empty()).then(|| format!("a {noun} {bits}"));
    let types = format!("{} -> {}", old.text.ty, new.text.ty);
    found.extend(retyped.clone().map(|summary| (summary, types)));
    let fields = SlotText::FIELDS
        .into_iter()
        .zip(old.text.values.iter().zip(&new.text.values));
    let fields = fields.map(|(field, (old, new))| (field, [&**old, &**new]));
    let mut fields = Vec::from_iter(fields.chain([("mapper", [old.mapper, new.mapper])]));
    fields.retain(|(_, values)| values[0] != values[1]);
    let names = Vec::from_iter(fields.iter().map(|(field, _)| *field)).join(" and ");
    let summary = retyped.unwrap_or_else(|| format!("a {noun}'s {names} changed"));
    for (field, values) in fields {
        found.push((summary.clone(), format!("{field} {}", shape(values))));
    }
    found
}

/// Gives the edits of a call's slots to the facts that list all its types, sizes or mappers. An edit
/// that changes none of those becomes a change of its own.
pub(super) fn of_call<'f>(lines: &[Change<'f>], changes: &mut Vec<Change<'f>>) {
    let Some(all) = edits(&Vec::from_iter(lines), "slot") else {
        let differing = lines.iter().filter(|line| line.expected != line.found);
        return changes.extend(differing.map(|line| line.with(Vec::new())));
    };
    let summaries = changes.len();
    for slot in all {
        let mut is_told = false;
        for change in &mut changes[..summaries] {
            if slot.summaries.contains(&change.property) {
                change.edits.extend(slot.edits.iter().cloned());
                is_told = true;
            }
        }
        let [expected, found] = slot.lines;
        changes.extend((!is_told).then(|| Change {
            expected,
            found,
            ..lines[slot.index].with(slot.edits)
        }));
    }
}

/// One change for all the lines of a mapper. That only one side has it is a change of its slot.
pub(super) fn of_mapper<'f>(lines: &[Change<'f>]) -> Option<Change<'f>> {
    let count = lines
        .iter()
        .find(|line| line.property.ends_with("-pushes"))?;
    let mut differing = lines.iter().filter(|line| line.expected != line.found);
    let first = count
        .expected
        .and(count.found)
        .and(differing.clone().next())?;
    let pushes = Vec::from_iter(lines.iter().filter(|line| line.property.contains("-push-")));
    let slots = edits(&pushes, "mapper component").unwrap_or_default();
    let mut edits = Vec::from_iter(slots.into_iter().flat_map(|slot| slot.edits));
    if edits.is_empty() {
        edits.extend(differing.by_ref().flat_map(lists::edits));
    }
    Some(first.with(edits))
}

/// Whether an edit adds or removes a slot that becomes an argument of the kernel.
pub(super) fn parameter_growth(edit: &Edit) -> Option<Ordering> {
    let (line, growth) = match edit.example.as_ref()? {
        [None, Some(line)] => (line, Ordering::Greater),
        [Some(line), None] => (line, Ordering::Less),
        _ => return None,
    };
    Slot::parse(line)?.has("param").then_some(growth)
}

impl Change<'_> {
    fn with(&self, edits: Vec<Edit>) -> Self {
        Self { edits, ..*self }
    }
}
