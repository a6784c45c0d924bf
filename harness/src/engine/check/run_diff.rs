//! The two programs must have the same exit status, output, kernel launches and transfers.

use anyhow::Result;

use super::{Checker, Conclusion, Record, text_diff};
use crate::{
    engine::{
        Settings,
        decoded::Decoded,
        observe::{Observation, RunOfProgram},
        quote,
    },
    model::{Baseline, Cause, Disagreement, Ending, Finding, Role, Skip, Step},
    toolchain::{Event, Execution},
};

/// How many lines with masked words a note shows.
const SHOWN: usize = 12;

pub(super) struct RunDiff;

impl Checker for RunDiff {
    fn step(&self) -> Step {
        Step::RunDiff
    }

    fn is_planned(&self, settings: &Settings) -> bool {
        settings.mode.runs_programs()
    }

    fn check(&self, seen: &Observation<'_>, record: &mut Record) -> Result<Conclusion> {
        let (reference, candidate) = match Role::BOTH.map(|role| seen.sound_run(role)) {
            [Ok(reference), Ok(candidate)] => (reference, candidate),
            [Err(one), Err(other)] => return Ok(one.and(other)),
            [Err(obstacle), _] | [_, Err(obstacle)] => return Ok(obstacle),
        };
        let mut findings =
            Vec::from_iter(endings(seen, &reference.execution, &candidate.execution));
        findings.extend(effects(seen, reference, candidate)?);
        let skip = findings
            .iter()
            .find(|finding| matches!(finding.cause, Cause::Skipped(_)))
            .cloned();
        record.findings.extend(findings);
        Ok(skip.map_or(Conclusion::Ran, |skip| Conclusion::Skipped(skip.into())))
    }
}

/// Without modules to read, anything may hold.
fn any_module(seen: &Observation<'_>, holds: fn(&Decoded<'_>) -> bool) -> bool {
    let mut modules = Role::BOTH.into_iter().flat_map(|role| seen.modules(role));
    seen.plan.only_runs() || modules.any(|(_, decoded)| holds(decoded))
}

/// Compares how the programs ended. If both fail alike or both stay on the host, their agreement
/// proves nothing, so the check is skipped.
fn endings(seen: &Observation<'_>, expected: &Execution, found: &Execution) -> Option<Finding> {
    let (old, new) = (&expected.output, &found.output);
    if old.ending != new.ending {
        let (reference, candidate) = (&seen.plan.reference, &seen.plan.candidate);
        let detail = format!(
            "{reference}: {}\n{candidate}: {}\n{}",
            old.ending,
            new.ending,
            quote::diagnostics(&new.stderr)
        );
        return Some(Finding::new(Cause::Programs(Disagreement::Status)).detail(detail));
    }
    if old.ending != Ending::SUCCESS && seen.expectation.as_ref().is_none_or(|own| !own.must_fail) {
        let said = old.complaint();
        return Some(Finding::from(Skip::BothFail(old.ending)).detail(quote::diagnostics(said)));
    }
    let stayed_on_host = expected.launches + found.launches == 0
        && seen.expectation.is_none()
        && any_module(seen, |decoded| decoded.contract.facts.has_kind("launch"));
    stayed_on_host.then(|| Finding::from(Skip::NoLaunch).detail(quote::diagnostics(&old.stderr)))
}

fn effects(
    seen: &Observation<'_>,
    reference: &RunOfProgram,
    candidate: &RunOfProgram,
) -> Result<Vec<Finding>> {
    let (plan, expected, found) = (seen.plan, &reference.execution, &candidate.execution);
    let leeway = plan.leeway(seen.device);
    let has_copies = !reference.hung_while_traced && !candidate.hung_while_traced;
    let [old_trace, new_trace] = comparable([&expected.trace, &found.trace]).map(|mut trace| {
        trace.retain(|event| has_copies || event.is_launch());
        trace
    });
    let agree = |old: &[Event], new: &[Event]| {
        old == new
            || any_module(seen, |decoded| decoded.is_concurrent()) && sorted(old) == sorted(new)
    };
    let same_trace = agree(&old_trace, &new_trace);
    let is_matched = |outputs: &[String]| {
        Baseline::of(outputs, &leeway).is_some_and(|own| own.matches(&found.output.stdout))
    };
    let mut outputs = vec![expected.output.stdout.clone()];
    if same_trace && is_matched(&outputs) {
        return Ok(Vec::new());
    }
    // Rerun the reference: a program that prints a time or an address differs even from itself.
    let mut has_stable_trace = true;
    while outputs.len() == 1 || outputs.len() < RunOfProgram::MOST_RUNS && !is_matched(&outputs) {
        let again = plan.run_again(reference)?;
        has_stable_trace &= sorted(&expected.trace) == sorted(&again.trace);
        outputs.push(again.output.stdout);
    }
    let differ = |disagreement, [old, new]: [String; 2]| {
        let diff = format!(
            "--- {}\n+++ {}\n{}",
            plan.reference,
            plan.candidate,
            text_diff::unified(&old, &new)
        );
        Finding::new(Cause::Programs(disagreement)).detail(diff)
    };
    let mut findings = Vec::new();
    match Baseline::of(&outputs, &leeway) {
        None => findings.push(
            Finding::from(Skip::UnstableOutput)
                .detail("leave out the lines that come and go with --ignore-output"),
        ),
        Some(baseline) => {
            let texts = baseline.beside(&found.output.stdout);
            let mut masked = baseline.masked_lines();
            findings.extend((texts[0] != texts[1]).then(|| {
let differs = |line: &String| !texts[1].contains(&line.replace(['«', '»'], ""));
let may_be_time = masked.iter().any(differs);
let mut finding = differ(Disagreement::Output, texts);
if may_be_time {
finding.detail += "\na time with few digits may not vary; --ignore-output leaves out its line";
}
finding
}));
            if let more @ 1.. = masked.len().saturating_sub(SHOWN) {
                masked.splice(SHOWN.., [format!("and {more} more")]);
            }
            findings.extend(
                (!masked.is_empty())
                    .then(|| Finding::new(Cause::MaskedOutput).detail(masked.join("\n"))),
            );
        }
    }
    if !same_trace {
        let texts = [&old_trace, &new_trace]
            .map(|trace| trace.iter().map(|event| format!("{event}\n")).collect());
        findings.push(if found.launches == 0 && expected.launches > 0 {
            differ(Disagreement::Fallback, texts)
        } else if has_stable_trace {
            Finding {
                excuse: excuse_for_application(seen, [&old_trace, &new_trace]),
                ..differ(Disagreement::Trace, texts)
            }
        } else {
            Skip::UnstableTrace.into()
        });
    }
    Ok(findings)
}

/// An application is asked for its answer, and has no `known` lines. It must still launch the same
/// kernels.
fn excuse_for_application(seen: &Observation<'_>, traces: [&[Event]; 2]) -> Option<String> {
    let plan = seen.plan;
    let [old, new] = traces.map(|trace| {
        let mut kernels = Vec::from_iter(trace.iter().filter_map(|event| match event {
            Event::Launch { kernel, .. } if event.is_region() => Some(kernel),
            _ => None,
        }));
        kernels.sort();
        kernels
    });
    let is_other_design = (plan.reference.kind, plan.reference.release)
        != (plan.candidate.kind, plan.candidate.release);
    (plan.case.application().is_some() && is_other_design && old == new).then(|| {
        "the toolchains launch the same kernels, each with its own transfers and threads".to_owned()
    })
}

fn sorted(trace: &[Event]) -> Vec<&Event> {
    let mut events = Vec::from_iter(trace);
    events.sort();
    events
}

/// A runtime that does not name its launches traces each before the region's copies. Beside such a
/// trace, only the copies and the number of launches can be compared.
fn comparable(traces: [&[Event]; 2]) -> [Vec<Event>; 2] {
    let unnamed = Event::Launch {
        kernel: None,
        geometry: None,
    };
    let is_unnamed = traces.map(|trace| trace.contains(&unnamed));
    traces.map(|trace| {
        if is_unnamed[0] == is_unnamed[1] {
            return trace.to_vec();
        }
        let (launches, copies): (Vec<_>, Vec<_>) =
            trace.iter().cloned().partition(Event::is_launch);
        [copies, vec![unnamed.clone(); launches.len()]].concat()
    })
}
