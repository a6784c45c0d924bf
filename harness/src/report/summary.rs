//! The last lines of a report: what was checked, what was not, and the verdicts.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use super::{
    tally::{Standing, Tally},
    text::count,
};
use crate::model::{
    AppliedPolicy, Check, Device, Language, Outcome, Progress, Role, Run, Sanitized, Sanitizer,
    Scope, Status, Step, Verdict,
};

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
    let whole = Tally::of_run(run);
    let row = |outcomes: Vec<&Outcome>| {
        let setting = outcomes[0].setting();
        (setting, Tally::of(outcomes, run).within(&whole))
    };
    by_setting(run).into_iter().map(row).collect()
}

/// Says how the rows make up the total, unless each of them reads as it does.
fn overlap(run: &Run, whole: &Tally<'_>) -> Option<String> {
    let rows = rows(run);
    let total = whole.to_string();
    (rows.len() > 1 && rows.iter().any(|(_, row)| *row != total))
        .then(|| "the total counts each case once, by its worst verdict".to_owned())
}

pub(super) fn word(run: &Run) -> &'static str {
    match run.status() {
        Status::Ok => "ok",
        Status::Incomplete => "INCOMPLETE",
        Status::Failed => "FAILED",
    }
}

pub(super) fn total(run: &Run) -> String {
    let of = |check| {
        run.corpus_findings
            .iter()
            .filter(|(finding, _)| finding.cause.check() == check)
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
    let cases: BTreeSet<_> = run.outcomes.iter().map(|outcome| &outcome.case).collect();
    let ignoring = run.unusable.iter().filter(|input| input.line.is_some());
    let ignoring: BTreeSet<_> = ignoring.map(|input| &input.path).collect();
    let partly = match cases.intersection(&ignoring).count() {
        0 => String::new(),
        number => format!("; {number} only in part, with RUN lines ignored"),
    };
    format!("{}{partly}{others}", Tally::of_run(run))
}

/// The rules and directives that no outcome of their case applied, by case and line. A skipped one
/// is left out, since its skip or error is reported already.
pub(super) fn unapplied(run: &Run) -> impl Iterator<Item = (&Path, usize)> {
    let mut applied = BTreeMap::new();
    for outcome in &run.outcomes {
        for (line, progress) in &outcome.coverage.lines {
            *applied
                .entry((outcome.case.as_path(), *line))
                .or_insert(false) |= matches!(progress, Progress::Ran | Progress::Skipped(_));
        }
    }
    applied
        .into_iter()
        .filter(|(_, applied)| !applied)
        .map(|(place, _)| place)
}

/// Each case's kernels count once, however many toolchains and devices compiled them.
fn kernels(run: &Run) -> Option<String> {
    let mut most = BTreeMap::new();
    for outcome in &run.outcomes {
        if let Some(offload) = outcome.coverage.offload {
            let kernels = most.entry(&outcome.case).or_insert(0);
            *kernels = offload.kernels.max(*kernels);
        }
    }
    most.into_values()
        .reduce(usize::saturating_add)
        .map(|kernels| format!("{} checked", count(kernels, "kernel")))
}

/// Each case's undecoded facts count once too.
fn undecoded(run: &Run) -> usize {
    let mut most = BTreeMap::new();
    for outcome in &run.outcomes {
        let facts = most.entry(&outcome.case).or_insert(0);
        *facts = outcome
            .coverage
            .offload
            .unwrap_or_default()
            .undecoded
            .max(*facts);
    }
    most.into_values().fold(0, usize::saturating_add)
}

fn known(run: &Run, whole: &Tally<'_>) -> Option<String> {
    let mut reasons = BTreeSet::new();
    for outcome in &run.outcomes {
        let known = outcome
            .findings
            .iter()
            .filter(|finding| finding.verdict() == Verdict::Known);
        reasons.extend(known.map(|finding| (&outcome.case, &finding.excuse)));
    }
    let cases = BTreeSet::from_iter(reasons.iter().map(|(case, _)| case.as_path()));
    let is_worse = |case: &&Path| whole.cases[case] != Standing::Judged(Verdict::Known);
    let worse = match cases.iter().copied().filter(is_worse).count() {
        0 => String::new(),
        _ if cases.len() == 1 => ", which has a worse verdict".to_owned(),
        1 => ", of which 1 has a worse verdict".to_owned(),
        number => format!(", of which {number} have a worse verdict"),
    };
    (!cases.is_empty()).then(|| {
        format!(
            "{} in {}{worse}; -v lists them",
            count(reasons.len(), "known divergence"),
            count(cases.len(), "case")
        )
    })
}

/// Tells the inputs that are a part of a counted case from those that leave out a whole file.
fn unusable(run: &Run, whole: &Tally<'_>) -> Option<String> {
    let paths = run.unusable.iter().map(|input| input.path.as_path());
    let (counted, left_out): (Vec<_>, Vec<_>) =
        paths.partition(|path| whole.cases.contains_key(path));
    let describe = |(paths, noun): (Vec<&Path>, &str)| {
        let files = BTreeSet::from_iter(&paths).len();
        (files > 0).then(|| format!("{} in {}", paths.len(), count(files, noun)))
    };
    let parts = [(counted, "case"), (left_out, "other file")].map(describe);
    let parts = Vec::from_iter(parts.into_iter().flatten());
    (!parts.is_empty()).then(|| {
        let inputs = count(run.unusable.len(), "input");
        format!("{inputs} could not be used: {}", parts.join(", and "))
    })
}

/// How many cases ran on each kind of GPU, with the device runtimes that they used.
fn gpus(run: &Run) -> impl Iterator<Item = (usize, &'static str, String)> {
    let mut used = BTreeMap::new();
    for outcome in &run.outcomes {
        if let Some(gpu) = &outcome.coverage.gpu {
            let (all, cases) = used
                .entry((gpu.kind, &gpu.architecture))
                .or_insert_with(|| (gpu.clone(), BTreeSet::new()));
            all.runtimes.extend(&gpu.runtimes);
            cases.insert(&outcome.case);
        }
    }
    used.into_values()
        .map(|(gpu, cases)| (cases.len(), "case", format!("ran on {gpu}")))
}

fn foreign_libomps(run: &Run) -> impl Iterator<Item = (usize, &'static str, String)> {
    let mut cases: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for outcome in &run.outcomes {
        for releases in &outcome.coverage.foreign_libomp {
            cases.entry(releases).or_default().insert(&outcome.case);
        }
    }
    cases.into_iter().map(|([release, libomp], cases)| {
        let text = format!("ran a program of release {release} on the libomp of release {libomp}, which is the one installed");
        (cases.len(), "case", text)
    })
}

fn reran_on(outcome: &Outcome, device: Device) -> bool {
    outcome.device == Some(device) && outcome.coverage.ran(Step::Sanitize(Sanitized::Program))
}

fn ran_a_program(outcome: &Outcome) -> bool {
    Role::BOTH
        .into_iter()
        .any(|role| outcome.coverage.ran(Step::Run(role)))
}

/// How many cases ran on a device with one reference, and were only compiled for it with another.
fn ran_with_some_references(run: &Run) -> usize {
    let (ran, idle): (Vec<_>, Vec<_>) = run
        .outcomes
        .iter()
        .partition(|outcome| ran_a_program(outcome));
    let [ran, idle] = [ran, idle].map(|outcomes| {
        BTreeSet::from_iter(
            outcomes
                .iter()
                .map(|outcome| (&outcome.case, &outcome.variant, outcome.device)),
        )
    });
    BTreeSet::from_iter(ran.intersection(&idle).map(|(case, ..)| case)).len()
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
    let sanitizer = run.sanitizer.map_or("a sanitizer", Sanitizer::tool);
    let is_alone = run
        .outcomes
        .iter()
        .all(|outcome| outcome.scope == Scope::Alone);
    let compiler = if is_alone { "compiler" } else { "candidate" };
    let whole = Tally::of_run(run);
    let blessed = run.outcomes.iter().map(|outcome| outcome.blessed).sum();
    let checked = [
        (
            cases(|outcome| outcome.coverage.ran(Step::Audit) && !outcome.is_only_audited()),
            "case",
            "went through the audit".to_owned(),
        ),
        (
            cases(|outcome| {
                outcome.coverage.ran(Step::Rules) || outcome.coverage.ran(Step::OutputRules)
            }),
            "case",
            "checked rules".to_owned(),
        ),
        (
            cases(|outcome| outcome.device == Some(Device::X86_64) && ran_a_program(outcome)),
            "case",
            "ran on the x86_64 device".to_owned(),
        ),
    ];
    let others = [
        (
            ran_with_some_references(run),
            "case",
            "ran with only some of the references".to_owned(),
        ),
        (
            cases(|outcome| outcome.coverage.ran(Step::Sanitize(Sanitized::Compiler))),
            "case",
            format!("ran the {compiler} under {sanitizer}"),
        ),
        (
            cases(|outcome| reran_on(outcome, Device::X86_64)),
            "case",
            format!("reran the program under {sanitizer}"),
        ),
        (
            cases(|outcome| reran_on(outcome, Sanitizer::Gpu.device())),
            "case",
            "reran the program on the simulated GPU with line tables".to_owned(),
        ),
        (
            cases(|outcome| checked_reference_only(outcome) && is_fortran(outcome)),
            "Fortran case",
            "checked the reference only: the candidate reads no Fortran".to_owned(),
        ),
        (
            cases(|outcome| checked_reference_only(outcome) && !is_fortran(outcome)),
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
            "other case",
            "did not apply to these toolchains and devices".to_owned(),
        ),
        (
            unapplied(run).count(),
            "line",
            "of rules and directives did not apply in this run; -v lists them".to_owned(),
        ),
        (
            undecoded(run),
            "fact",
            "held a value that could not be decoded".to_owned(),
        ),
        (blessed, "golden", "written".to_owned()),
        (run.removed_goldens, "orphaned golden", "deleted".to_owned()),
    ];
    let notes = checked
        .into_iter()
        .chain(gpus(run))
        .chain(foreign_libomps(run))
        .chain(others)
        .filter(|(number, ..)| *number > 0);
    let notes = notes.map(|(number, noun, text)| format!("{} {text}", count(number, noun)));
    overlap(run, &whole)
        .into_iter()
        .chain(kernels(run))
        .chain(notes)
        .chain(unusable(run, &whole))
        .chain(known(run, &whole))
        .chain(run.setup.policy.iter().flat_map(describe_policy))
        .chain(run.setup.shard.map(|shard| {
            format!("this is shard {shard}; only `offcheck merge` gives the verdict on the whole")
        }))
        .collect()
}

/// Whoever releases should see each exception that was needed.
fn describe_policy(policy: &AppliedPolicy) -> impl Iterator<Item = String> {
    let used = policy
        .exceptions
        .iter()
        .filter(|exception| exception.uses > 0);
    let accepted = used.map(|exception| {
        format!(
            "it accepts {} for {}: {}",
            count(exception.uses, "finding"),
            exception.covers,
            exception.reason
        )
    });
    [format!("the policy is {}", policy.path)]
        .into_iter()
        .chain(accepted)
}

fn checked_reference_only(outcome: &Outcome) -> bool {
    outcome.scope == Scope::ReferenceOnly && outcome.coverage.ran(Step::Compile)
}

fn is_fortran(outcome: &Outcome) -> bool {
    Language::of(&outcome.case) == Some(Language::Fortran)
}
