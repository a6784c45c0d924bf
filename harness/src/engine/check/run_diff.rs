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
    model::{
        Cause, Disagreement, Ending, Excuse, ExcuseSource, ExpectedOutput, Finding, Matcher,
        Produced, Role, Skip, Step,
    },
    toolchain::{Event, Execution, Kind},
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
        if reference.execution.lit.is_some() {
            return Ok(Conclusion::NotApplicable(
                "lit judges each toolchain by itself",
            ));
        }
        let mut findings =
            Vec::from_iter(endings(seen, &reference.execution, &candidate.execution));
        findings.extend(effects(seen, reference, candidate, record)?);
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
    if old.ending != Ending::SUCCESS {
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
    record: &mut Record,
) -> Result<Vec<Finding>> {
    let plan = seen.plan;
    let (expected, found) = (&reference.execution, &candidate.execution);
    let leeway = plan.leeway(seen.device);
    let has_copies = [reference, candidate]
        .iter()
        .all(|run| !run.hung_while_traced && run.executable.has_full_trace());
    let [old_trace, new_trace] = comparable([&expected.trace, &found.trace]).map(|mut trace| {
        trace.retain(|event| has_copies || event.is_launch());
        trace
    });
    let same_trace = old_trace == new_trace
        || any_module(seen, |decoded| decoded.is_concurrent())
            && Event::sorted(&old_trace) == Event::sorted(&new_trace);

    // Rerun the reference: a program that prints a time or an address differs even from itself.
    let produced = found.produced();
    let mut runs = vec![expected.produced()];
    let mut has_stable_trace = true;
    let matches = |runs: &[Produced]| ExpectedOutput::of(runs, &leeway).matches(&produced);
    let mut same_output = matches(&runs);
    while runs.len() == 1 && !same_trace || runs.len() < RunOfProgram::MOST_RUNS && !same_output {
        let again = plan.run_again(reference)?;
        has_stable_trace &= again.has_trace_of(expected);
        runs.push(again.produced());
        same_output = matches(&runs);
    }
    let jumped = match same_output {
        true => None,
        false => plan.run_with_jumping_clock(reference)?,
    };
    let output = ExpectedOutput::with_times(&runs, jumped.as_ref(), &leeway);
    let mut findings = outputs(seen, &output, &produced);
    if !same_trace {
        record
            .excuses
            .extend(excuse_for_application(seen, [&old_trace, &new_trace]));
        record
            .excuses
            .extend(excuse_for_mode(seen, [&old_trace, &new_trace]));
        let texts = [&old_trace, &new_trace]
            .map(|trace| trace.iter().map(|event| format!("{event}\n")).collect());
        findings.push(if found.launches == 0 && expected.launches > 0 {
            difference(seen, Disagreement::Fallback, &texts)
        } else if has_stable_trace {
            difference(seen, Disagreement::Trace, &texts)
        } else {
            Skip::UnstableTrace.into()
        });
    }
    Ok(findings)
}

fn outputs(
    seen: &Observation<'_>,
    expected: &ExpectedOutput<'_>,
    produced: &Produced,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    let texts = expected.beside(produced);
    let mut varying = expected.varying_lines();
    if texts[0] != texts[1] {
        let mut finding = difference(seen, Disagreement::Output, &texts);
        if varying
            .iter()
            .any(|line| !texts[1].contains(&line.replace(['«', '»'], "")))
        {
            let advice = "a number that varies must stay near the reference's range, unless it is labelled as a time or a rate; --ignore-output leaves out its line";
            finding.advice = Some(advice.to_owned());
        }
        findings.push(finding);
    } else if expected.is_empty() && seen.plan.case.is_application() {
        findings.push(
            Finding::from(Skip::NoOutput)
                .detail("only files under the application's folder are compared"),
        );
    }
    let unstable = Vec::from_iter(expected.unstable().into_iter().map(ToString::to_string));
    if !unstable.is_empty() {
        let advice = format!(
            "lines come and go in {}; leave them out with --ignore-output",
            unstable.join(", ")
        );
        findings.push(Finding::from(Skip::UnstableOutput).detail(advice));
    }
    if let more @ 1.. = varying.len().saturating_sub(SHOWN) {
        varying.splice(SHOWN.., [format!("and {more} more")]);
    }
    if !varying.is_empty() {
        findings.push(Finding::new(Cause::MaskedOutput).detail(varying.join("\n")));
    }
    findings
}

fn difference(
    seen: &Observation<'_>,
    disagreement: Disagreement,
    [old, new]: &[String; 2],
) -> Finding {
    let (reference, candidate) = (&seen.plan.reference, &seen.plan.candidate);
    let diff = format!(
        "--- {reference}\n+++ {candidate}\n{}",
        text_diff::unified(old, new)
    );
    Finding::new(Cause::Programs(disagreement)).detail(diff)
}

/// An application is asked for its answer, and has no `known` lines. It must still launch the same
/// kernels.
fn excuse_for_application(seen: &Observation<'_>, traces: [&[Event]; 2]) -> Option<Excuse> {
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
    (plan.case.is_application() && is_other_design && old == new).then(|| {
        Excuse::new(
            ExcuseSource::BuiltIn,
            Matcher::Test(|finding| finding.cause == Cause::Programs(Disagreement::Trace)),
            "the toolchains launch the same kernels, each with its own transfers and threads",
        )
    })
}

/// OpenMPOpt may make a generic kernel SPMD, which also saves the launch a warp. offemit keeps it from
/// doing so where it is unsound, and `--vary-flags` may give only one of the programs the optimizer.
fn excuse_for_mode(seen: &Observation<'_>, [old, new]: [&[Event]; 2]) -> Option<Excuse> {
    let plan = seen.plan;
    let is_offemit = |role| plan.toolchain(role).kind == Kind::Offemit;
    let may_differ = is_offemit(Role::Candidate) != is_offemit(Role::Reference)
        || plan.settings.flag_round.is_some();
    let is_alike = |(old, new): (&Event, &Event)| old == new || old.differs_by_spmdization(new);
    (may_differ && old.len() == new.len() && old.iter().zip(new).all(is_alike)).then(|| {
        Excuse::new(
            ExcuseSource::BuiltIn,
            Matcher::Test(|finding| finding.cause == Cause::Programs(Disagreement::Trace)),
            "gpu-spmdization: the optimizer made a generic kernel SPMD in only one of the programs",
        )
    })
}

/// A runtime that does not name its launches traces each before the region's copies. Beside such a
/// trace, only the copies and the number of launches can be compared.
fn comparable(traces: [&[Event]; 2]) -> [Vec<Event>; 2] {
    let is_unnamed = traces.map(|trace| trace.contains(&Event::UNNAMED_LAUNCH));
    traces.map(|trace| {
        if is_unnamed[0] == is_unnamed[1] {
            return trace.to_vec();
        }
        let (launches, copies): (Vec<_>, Vec<_>) =
            trace.iter().cloned().partition(Event::is_launch);
        let regions = launches.iter().filter(|own| own.is_region()).count();
        [copies, vec![Event::UNNAMED_LAUNCH; regions]].concat()
    })
}
