//! The last lines of a report: what was checked, what was not, and the verdicts.

use std::collections::{BTreeMap, BTreeSet};

use super::{Check, Outcome, Run, Scope, Verdict, text::count};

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

/// The outcomes by toolchains and device, with those of a lone reference last.
pub(super) fn by_setting(run: &Run) -> Vec<Vec<&Outcome>> {
    let mut settings: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for outcome in &run.outcomes {
        let key = (
            outcome.scope == Scope::ReferenceOnly,
            outcome.toolchains(),
            outcome.device,
        );
        settings.entry(key).or_default().push(outcome);
    }
    settings.into_values().collect()
}

/// Each setting with its tally.
pub(super) fn rows(run: &Run) -> Vec<(String, String)> {
    by_setting(run)
        .into_iter()
        .map(|outcomes| (outcomes[0].setting(), tally(outcomes.into_iter())))
        .collect()
}

pub(super) fn word(run: &Run) -> &'static str {
    ["ok", "FAILED", "INCOMPLETE"][usize::from(run.exit_status())]
}

pub(super) fn total(run: &Run) -> String {
    let of = |check| {
        run.corpus_findings
            .iter()
            .filter(|(finding, _)| finding.check == check)
            .count()
    };
    let others = [
        (of(Check::Golden), "orphaned golden"),
        (of(Check::Gate), "policy violation"),
        (run.errors.len(), "error"),
    ];
    let others = others.into_iter().filter(|(number, _)| *number > 0);
    let others: String = others
        .map(|(number, noun)| format!("; {}", count(number, noun)))
        .collect();
    tally(run.outcomes.iter()) + &others
}

pub(super) fn notes(run: &Run) -> Vec<String> {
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
        .map_or("a sanitizer".to_owned(), |sanitizer| sanitizer.to_string());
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
        .chain(
            run.setup
                .policy
                .iter()
                .map(|policy| format!("the policy is {}", policy.path)),
        )
        .chain(run.setup.shard.map(|shard| {
            format!("this is shard {shard}; only `offcheck merge` gives the verdict on the whole")
        }))
        .collect()
}

fn is_fortran(outcome: &Outcome) -> bool {
    crate::toolchain::Language::of(&outcome.case) == Some(crate::toolchain::Language::Fortran)
}
