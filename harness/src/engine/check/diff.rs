//! The two toolchains must have the same contract, and the same normalized IR.

use std::{
    collections::{BTreeSet, HashSet},
    rc::Rc,
};

use anyhow::{Context, Result};

use super::{Checker, Conclusion, Record, text_diff};
use crate::{
    contract::{self, Change, Contract},
    engine::{
        Mode, Settings, TextDiff,
        decoded::{Decoded, Depth},
        observe::{Compiled, Observation},
    },
    ir::demangle,
    model::{Cause, Difference, FactChange, Finding, Role, Side, Step},
};

const UNCOUNTED_MAPPER: &str = "a mapper that is not `counted` is wrong: libomptarget copies its struct back when an inner region ends, and never unmaps it";

pub(super) struct Diff;

impl Checker for Diff {
    fn step(&self) -> Step {
        Step::Diff
    }

    fn is_planned(&self, settings: &Settings) -> bool {
        settings.mode != Mode::Audit
    }

    fn check(&self, seen: &Observation<'_>, record: &mut Record) -> Result<Conclusion> {
        let plan = seen.plan;
        let obstacle = Role::BOTH
            .into_iter()
            .filter_map(|role| seen.obstacle(role))
            .reduce(Conclusion::and);
        let mut conclusion = obstacle.unwrap_or(Conclusion::Ran);
        for (unit, by_role) in seen.units.iter().enumerate() {
            let [Some(expected), Some(found)] = by_role.each_ref().map(Compiled::decoded) else {
                continue;
            };
            conclusion = conclusion.and(Conclusion::Ran);
            // Identical modules share one decoding, and cannot differ.
            if Rc::ptr_eq(expected, found) {
                continue;
            }
            let mut findings = compare(expected, found, plan.depth(), plan.settings.text_diff)?;
            for finding in findings.iter_mut().filter(|_| unit > 0) {
                finding.line = None;
                finding.about = Some(format!(
                    "{} (unit {})",
                    finding.about.as_deref().unwrap_or("the module"),
                    unit + 1
                ));
            }
            // Moving the few earlier findings costs less than moving thousands.
            findings.splice(..0, record.findings.drain(..));
            record.findings = findings;
        }
        Ok(conclusion)
    }
}

fn compare(
    expected: &Decoded<'_>,
    found: &Decoded<'_>,
    depth: Depth,
    extent: TextDiff,
) -> Result<Vec<Finding>> {
    let contracts = [&expected.contract, &found.contract];
    let mut changes = contract::compare(&expected.contract.facts, &found.contract.facts);
    if depth == Depth::OffloadLayer {
        // Each side may use entry points that the other has no need of. Its calls show that.
        changes.retain(|change| {
            change.subject.kind != "interface" || change.property != FactChange::PRESENCE
        });
        // A missing symbol, or one with other parameters, is already a changed fact. Its spelling
        // differs as a result, and is not reported again.
        let with_other_parameters: HashSet<_> = changes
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
            on_both_sides
                && !with_other_parameters.contains(&(change.subject.side, &change.subject.name))
        });
        changes.extend(spellings);
    }
    // The text diff runs first, so that its tables are freed before thousands of findings exist.
    let mut texts = Vec::new();
    if depth == Depth::WholeModule {
        for side in Side::BOTH {
            texts.extend(text_diff::modules(expected, found, side, extent)?);
        }
    }
    // An empty text diff proves the modules equal, whatever could be decoded.
    let mut undecoded = Vec::new();
    if depth != Depth::WholeModule || !texts.is_empty() {
        let [old, new] = contracts.map(|contract| BTreeSet::from_iter(contract.facts.undecoded()));
        undecoded.extend(old.intersection(&new).cloned());
    }
    texts.extend(
        (!undecoded.is_empty())
            .then(|| Finding::new(Cause::Undecoded).detail(undecoded.join("\n"))),
    );
    let facts = changes
        .into_iter()
        .map(|change| finding(Cause::Fact, change, &contracts));
    Ok(facts.chain(texts).collect())
}

/// Makes a finding of a changed fact. `contracts` supply the source location of its region.
pub(super) fn finding(
    cause: fn(FactChange) -> Cause,
    change: Change<'_>,
    contracts: &[&Contract],
) -> Finding {
    let Change {
        subject,
        property,
        expected,
        found,
        edits,
    } = change;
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
        None if matches!(&*subject.kind, "data" | "task") => Some(format!(
            "{} in {}",
            subject.name[symbol.len()..].replace('/', " ").trim(),
            demangle(symbol)
        )),
        None if subject.kind == "interface" => Some(symbol.to_owned()),
        None if symbol.is_empty() || subject.kind.ends_with("structors") => None,
        None => Some(demangle(symbol)),
    };
    let difference = Difference {
        kind: subject.kind.clone(),
        name: subject.name.clone(),
        expected: expected.map(str::to_owned),
        found: found.map(str::to_owned),
    };
    Finding {
        line: place
            .filter(|place| place.in_source)
            .map(|place| place.line as usize),
        about,
        edits,
        advice: property
            .ends_with("-counted")
            .then(|| UNCOUNTED_MAPPER.to_owned()),
        ..Finding::new(cause(FactChange {
            side: subject.side,
            property: property.to_owned().into(),
            difference,
        }))
    }
}
