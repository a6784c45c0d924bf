//! The last lines of a report: what was checked, what was not, and the verdicts.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, Write},
};

use super::{ERROR, GOOD, NOTICE, printable};
use crate::report::{Outcome, Run, Scope, Verdict};

/// A number with its noun, such as "1 entry" or "7 entries".
pub(super) fn count(number: usize, noun: &str) -> String {
    match (number, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{number} {stem}ies"),
        _ if noun.ends_with("ch") => format!("{number} {noun}es"),
        _ => format!("{number} {noun}s"),
    }
}

/// Each case's worst verdict, tallied.
fn tally<'r>(outcomes: impl Iterator<Item = &'r Outcome>) -> String {
    let mut worst = BTreeMap::new();
    for outcome in outcomes {
        let verdict = worst.entry(&outcome.case).or_insert(Verdict::Passed);
        *verdict = outcome.verdict().max(*verdict);
    }
    let mut counts: BTreeMap<Verdict, usize> = BTreeMap::new();
    for verdict in worst.values() {
        *counts.entry(*verdict).or_default() += 1;
    }
    let counts: Vec<_> = counts
        .into_iter()
        .map(|(verdict, number)| format!("{number} {}", verdict.name()))
        .collect();
    let colon = if counts.is_empty() { "" } else { ": " };
    format!("{}{colon}{}", count(worst.len(), "case"), counts.join(", "))
}

pub(super) fn write(run: &Run, out: &mut dyn Write) -> io::Result<()> {
    let mut rows: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for outcome in &run.outcomes {
        let who = match outcome.scope {
            Scope::Alone => outcome.reference.clone(),
            Scope::ReferenceOnly => format!("{} alone", outcome.reference),
            _ => format!("{} against {}", outcome.candidate, outcome.reference),
        };
        rows.entry((outcome.scope == Scope::ReferenceOnly, who, outcome.device))
            .or_default()
            .push(outcome);
    }
    let label = |(_, who, device): &(_, String, Option<_>)| {
        device.map_or(who.clone(), |device| format!("{who}, {device}"))
    };
    let width = rows
        .keys()
        .map(|key| label(key).chars().count())
        .max()
        .unwrap_or(0);
    for (key, outcomes) in &rows {
        writeln!(
            out,
            "{:width$}  {}",
            printable(&label(key)),
            tally(outcomes.iter().copied())
        )?;
    }
    for note in notes(run) {
        writeln!(out, "{}", printable(&note))?;
    }
    let (style, word) = match run.exit_status() {
        0 => (GOOD, "ok"),
        1 => (ERROR, "FAILED"),
        _ => (NOTICE, "INCOMPLETE"),
    };
    let others = [
        (run.corpus_findings.len(), "orphaned golden"),
        (run.errors.len(), "error"),
    ];
    let others: String = others
        .into_iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, noun)| format!("; {}", count(number, noun)))
        .collect();
    writeln!(
        out,
        "{style}{word}{style:#}: {}{others}",
        tally(run.outcomes.iter())
    )
}

fn notes(run: &Run) -> Vec<String> {
    let cases = |holds: fn(&Outcome) -> bool| {
        run.outcomes
            .iter()
            .filter(|outcome| holds(outcome))
            .map(|outcome| &outcome.case)
            .collect::<BTreeSet<_>>()
            .len()
    };
    let sanitizer = run
        .sanitizer
        .map(|sanitizer| sanitizer.to_string())
        .unwrap_or_default();
    let blessed = run
        .outcomes
        .iter()
        .map(|outcome| outcome.done.blessed)
        .sum();
    let notes = [
        (
            cases(|outcome| outcome.done.audited && outcome.scope != Scope::Alone),
            "case",
            "went through the audit".to_owned(),
        ),
        (
            cases(|outcome| outcome.done.checked_rules),
            "case",
            "checked rules".to_owned(),
        ),
        (
            cases(|outcome| outcome.done.ran_candidate || outcome.done.ran_reference),
            "case",
            "ran on the x86_64 device".to_owned(),
        ),
        (
            cases(|outcome| outcome.done.sanitized_compiler),
            "case",
            format!("ran the candidate under {sanitizer}"),
        ),
        (
            cases(|outcome| outcome.done.sanitized_program),
            "case",
            format!("reran the program under {sanitizer}"),
        ),
        (
            cases(|outcome| outcome.scope == Scope::ReferenceOnly && is_fortran(outcome)),
            "Fortran case",
            "checked the reference only: the candidate reads no Fortran".to_owned(),
        ),
        (
            cases(|outcome| outcome.scope == Scope::ReferenceOnly && !is_fortran(outcome)),
            "case",
            "checked the reference only: the candidate reads no C or C++".to_owned(),
        ),
        (
            cases(|outcome| outcome.scope == Scope::CandidateOnly),
            "case",
            "checked offemit against rules only: no clang emits that code".to_owned(),
        ),
        (
            run.inapplicable,
            "case",
            "did not apply to these toolchains and devices".to_owned(),
        ),
        (run.unusable.len(), "input", "could not be used".to_owned()),
        (blessed, "golden", "written".to_owned()),
        (run.removed_goldens, "orphaned golden", "deleted".to_owned()),
    ];
    notes
        .into_iter()
        .filter(|(number, ..)| *number > 0)
        .map(|(number, noun, text)| format!("{} {text}", count(number, noun)))
        .collect()
}

fn is_fortran(outcome: &Outcome) -> bool {
    crate::toolchain::Language::of(&outcome.case) == Some(crate::toolchain::Language::Fortran)
}
