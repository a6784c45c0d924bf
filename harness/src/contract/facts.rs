//! A sorted set of facts, and the text that stores it.

use std::{collections::BTreeMap, fmt, sync::Arc};

use rustc_hash::FxHashSet;

use super::{Properties, Subject, Text};
use crate::{ir::Accidents, model::Side};

/// The version of the text form.
const FORMAT: u32 = 1;
const HEADER: &str = "offcheck contract ";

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
    pub(super) fn add(&mut self, subject: Subject, properties: Properties, accidents: &Accidents) {
        let known = self.subjects.entry(subject).or_default();
        known.reserve_exact(properties.len());
        for (property, value) in properties {
            let value = accidents.scrub(&value);
            let shared = self.values.get(&*value).cloned().unwrap_or_else(|| {
                let shared = Arc::<str>::from(value);
                self.values.insert(shared.clone());
                shared
            });
            known.push((property.into(), shared));
        }
        known.sort();
    }

    pub(crate) fn value(&self, subject: &Subject, property: &str) -> Option<&str> {
        self.subjects
            .get(subject)?
            .iter()
            .find(|(name, _)| name == property)
            .map(|(_, value)| &**value)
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
            Some(_) => {}
            None => return Err(ParseError::Malformed(1)),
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
        Ok(facts)
    }
}

impl fmt::Display for Facts {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (subject, properties) in &self.subjects {
            for (property, value) in properties {
                writeln!(out, "{subject} {property} = {value}")?;
            }
        }
        Ok(())
    }
}
