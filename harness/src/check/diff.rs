//! Compares the contracts of two toolchains, and their normalized IR.

use std::collections::HashSet;

use anyhow::{Context, Result};

use super::{Decoded, text_diff};
use crate::{
    contract::{self, Change, Contract, PRESENCE, Side},
    ir::demangle,
    report::{Check, Difference, Finding},
    toolchain::{Kind, Toolchain},
};

/// How much is compared besides the contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Depth {
    /// Records, name strings, variables and signatures: each producer writes the rest its own way.
    OffloadLayer,
    WholeModule,
}

impl Depth {
    pub(super) fn between(reference: &Toolchain, candidate: &Toolchain) -> Self {
        if (reference.kind == Kind::Offemit) == (candidate.kind == Kind::Offemit) {
            Self::WholeModule
        } else {
            Self::OffloadLayer
        }
    }
}

pub(crate) fn compare(
    expected: &Decoded<'_>,
    found: &Decoded<'_>,
    depth: Depth,
) -> Result<Vec<Finding>> {
    let contracts = [&expected.contract, &found.contract];
    let mut changes = contract::compare(&expected.contract.facts, &found.contract.facts);
    if depth == Depth::OffloadLayer {
        // A symbol that is missing, or has other parameters, is spelt differently as a result.
        let told: HashSet<_> = changes
            .iter()
            .filter(|change| change.property == "parameters")
            .map(|change| (change.subject.side, &change.subject.name))
            .collect();
        let [old, new] = contracts.map(|contract| contract.layer.as_ref());
        let (old, new) = old.zip(new).context("the offload layer was not decoded")?;
        let mut spellings = contract::compare(old, new);
        spellings.retain(|change| {
            let on_both_sides = change.expected.is_some() && change.found.is_some()
                || change.subject.name.is_empty();
            on_both_sides && !told.contains(&(change.subject.side, &change.subject.name))
        });
        changes.extend(spellings);
    }
    // These go first, so that their tables are freed before thousands of findings are made.
    let mut texts = Vec::new();
    if depth == Depth::WholeModule {
        for side in [Side::Host, Side::Device] {
            texts.extend(text_diff::modules(expected, found, side)?);
        }
    }
    let facts = changes
        .iter()
        .map(|change| finding(Check::Diff, change, &contracts));
    Ok(facts.chain(texts).collect())
}

/// `contracts` say where each region is.
pub(super) fn finding(check: Check, change: &Change<'_>, contracts: &[&Contract]) -> Finding {
    let Change {
        subject,
        property,
        expected,
        found,
    } = *change;
    let noun = match &*subject.kind {
        "ir" => "symbol",
        "data" => "data operation",
        "constructors" => "constructor list",
        "destructors" => "destructor list",
        kind => kind,
    };
    let article = if noun == "entry" { "an" } else { "a" };
    let title = match (property, found) {
        (PRESENCE, None) => format!("{article} {noun} is missing"),
        (PRESENCE, Some(_)) => format!("there is an extra {noun}"),
        ("reaches", _) => format!("what the {noun} reaches changed"),
        ("writes-directly", _) => format!("whether the {noun} itself writes memory changed"),
        ("called", _) => format!("whether the {noun} is called changed"),
        ("align", _) => format!("the {noun} alignment changed"),
        ("layout", _) => "the entry record layout changed".to_owned(),
        _ => format!("the {noun} {} changed", property.replace('-', " ")),
    };
    let symbol = subject.name.split(['#', '/']).next().unwrap_or_default();
    let place = contracts
        .iter()
        .find_map(|contract| contract.places.get(symbol));
    let about = match place {
        Some(place) if place.parent == symbol => Some(symbol.to_owned()),
        Some(place) if place.in_source => {
            Some(format!("the target region in {}", demangle(&place.parent)))
        }
        Some(place) => Some(format!(
            "the target region in {}, on line {} of another file",
            demangle(&place.parent),
            place.line
        )),
        None if subject.kind == "data" => Some(format!(
            "{} in {}",
            subject.name[symbol.len()..].replace('/', " ").trim(),
            demangle(symbol)
        )),
        None if symbol.is_empty() || subject.kind.ends_with("structors") => None,
        None => Some(demangle(symbol)),
    };
    let difference = Difference {
        kind: subject.kind.to_string(),
        name: subject.name.clone(),
        expected: expected.map(str::to_owned),
        found: found.map(str::to_owned),
    };
    Finding {
        line: place
            .filter(|place| place.in_source)
            .map(|place| place.line as usize),
        about,
        difference: Some(difference),
        ..Finding::new(check, title).fact(format!("{subject} {property}"))
    }
}
