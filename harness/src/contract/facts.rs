//! A sorted set of facts, and the text that stores it.

use std::{collections::BTreeMap, fmt, sync::Arc};

use rustc_hash::FxHashSet;

use super::{Subject, Text};
use crate::{
    ir::{Accidents, symbolic::UNKNOWN},
    model::Side,
};

/// The version of the text form.
const FORMAT: u32 = 2;
const HEADER: &str = "offcheck contract ";

/// Whether the fact is a detail. Those are printed after all others, so that rules find the main
/// facts on consecutive lines.
pub(crate) fn is_detail(kind: &str, property: &str) -> bool {
    match kind {
        "interface" | "routine" | "task" => true,
        "kernel" => matches!(property, "calls" | "reductions" | "shared-memory"),
        "launch" | "data" => {
            matches!(
                property,
                "when" | "fallback-when" | "after" | "task" | "depend"
            ) || property.starts_with("slot")
                || property.starts_with("mapper-")
                || property.ends_with("-value")
        }
        _ => false,
    }
}

/// Sorts `slot-10` after `slot-9`.
pub(super) fn sort_key(property: &str) -> (&str, usize, &str) {
    let stem = property.trim_end_matches(|last: char| last.is_ascii_digit());
    (stem, property.len(), property)
}

/// Looks a property up among one subject's.
pub(super) fn value_in<'f>(properties: &'f [(Text, Arc<str>)], property: &str) -> Option<&'f str> {
    let key = sort_key(property);
    let index = properties.binary_search_by(|(own, _)| sort_key(own).cmp(&key));
    Some(&properties[index.ok()?].1)
}

/// Each subject's properties and their values, sorted.
#[derive(Debug, Default)]
pub(crate) struct Facts {
    pub(super) subjects: BTreeMap<Subject, Vec<(Text, Arc<str>)>>,
    /// Most values recur in every region, so each is kept once.
    values: FxHashSet<Arc<str>>,
}

/// Why a text is not a stored contract.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ParseError {
    #[error("it has format version {0}, and this offcheck reads up to {FORMAT}")]
    Newer(u32),
    #[error("line {0} is not part of a contract")]
    Malformed(usize),
}

impl Facts {
    pub(super) fn add<P: Into<Text>>(
        &mut self,
        subject: Subject,
        properties: impl IntoIterator<Item = (P, String)>,
        accidents: &Accidents,
    ) {
        let share =
            |(property, value): (P, String)| (property.into(), self.shared(&value, accidents));
        let properties = Vec::from_iter(properties.into_iter().map(share));
        if !properties.is_empty() {
            self.insert(subject, properties);
        }
    }

    /// The one copy of a value, without its accidents.
    pub(super) fn shared(&mut self, value: &str, accidents: &Accidents) -> Arc<str> {
        let value = accidents.scrub(value);
        self.values.get(&*value).cloned().unwrap_or_else(|| {
            let shared = Arc::<str>::from(value);
            self.values.insert(shared.clone());
            shared
        })
    }

    pub(super) fn insert(
        &mut self,
        subject: Subject,
        properties: impl IntoIterator<Item = (Text, Arc<str>)>,
    ) {
        let (known, properties) = (
            self.subjects.entry(subject).or_default(),
            properties.into_iter(),
        );
        known.reserve_exact(properties.size_hint().0);
        known.extend(properties);
        known.sort_by(|one, other| sort_key(&one.0).cmp(&sort_key(&other.0)));
    }

    fn lines(&self) -> impl Iterator<Item = (&Subject, &str, &str)> {
        self.subjects.iter().flat_map(|(subject, properties)| {
            let properties = properties.iter();
            properties.map(move |(property, value)| (subject, &**property, &**value))
        })
    }

    /// The names of the facts that hold a value which could not be decoded.
    pub(crate) fn undecoded(&self) -> impl Iterator<Item = String> {
        let is_unknown = |value: &str| {
            let mut words = value.split(|own: char| !own.is_alphanumeric() && own != '_');
            value.contains(UNKNOWN) && words.any(|word| word == UNKNOWN)
        };
        self.lines()
            .filter(move |(subject, property, value)| {
                is_detail(&subject.kind, property) && is_unknown(value)
            })
            .map(|(subject, property, _)| format!("{subject} {property}"))
    }

    pub(crate) fn value(&self, subject: &Subject, property: &str) -> Option<&str> {
        value_in(self.subjects.get(subject)?, property)
    }

    pub(crate) fn has_kind(&self, kind: &str) -> bool {
        self.subjects.keys().any(|subject| subject.kind == kind)
    }

    /// The text that a golden holds.
    pub(crate) fn stored(&self) -> String {
        format!("{HEADER}{FORMAT}\n{self}")
    }

    pub(crate) fn parse_stored(text: &str) -> Result<Self, ParseError> {
        // An editor or a mail program may pad the lines.
        let mut lines = text
            .trim_start_matches('\u{feff}')
            .lines()
            .map(str::trim_end)
            .enumerate();
        let version = lines
            .next()
            .and_then(|(_, line)| line.strip_prefix(HEADER)?.parse().ok());
        match version {
            Some(version) if version > FORMAT => return Err(ParseError::Newer(version)),
            Some(FORMAT) => {}
            _ => return Err(ParseError::Malformed(1)),
        }
        let mut facts = Self::default();
        for (index, line) in lines.filter(|(_, line)| !line.is_empty()) {
            let malformed = || ParseError::Malformed(index + 1);
            let (name, value) = line
                .split_once(" = ")
                .or_else(|| Some((line.strip_suffix(" =")?, "")))
                .ok_or_else(malformed)?;
            let (side, kind, name, property) = match name.split(' ').collect::<Vec<_>>()[..] {
                [side, kind, property] => (side, kind, "", property),
                [side, kind, name, property] => (side, kind, name, property),
                _ => return Err(malformed()),
            };
            let side = Side::BOTH
                .into_iter()
                .find(|known| known.to_string() == side)
                .ok_or_else(malformed)?;
            let subject = Subject {
                side,
                kind: kind.to_owned().into(),
                name: name.to_owned(),
            };
            facts
                .subjects
                .entry(subject)
                .or_default()
                .push((property.to_owned().into(), value.into()));
        }
        for properties in facts.subjects.values_mut() {
            properties.sort_by(|one, other| sort_key(&one.0).cmp(&sort_key(&other.0)));
        }
        Ok(facts)
    }
}

impl fmt::Display for Facts {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for details in [false, true] {
            for (subject, property, value) in self.lines() {
                if is_detail(&subject.kind, property) == details {
                    writeln!(out, "{subject} {property} = {value}")?;
                }
            }
        }
        Ok(())
    }
}
