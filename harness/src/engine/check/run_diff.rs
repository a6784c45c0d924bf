//! The two programs must have the same exit status, output, kernel launches and transfers.

use anyhow::Result;

use super::{Checker, Conclusion, Record, limit, text_diff};
use crate::{
    engine::{
        Settings,
        decoded::Decoded,
        observe::{Observation, RunOfProgram},
        quote,
    },
    model::{Cause, Disagreement, Ending, Finding, Role, Skip, Step},
    toolchain::{Checks, Execution},
};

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
        findings.extend(effects(seen, reference, &candidate.execution)?);
        let skip = findings
            .iter()
            .find(|finding| matches!(finding.cause, Cause::Skipped(_)))
            .cloned();
        record.findings.extend(findings);
        Ok(skip.map_or(Conclusion::Ran, |skip| Conclusion::Skipped(skip.into())))
    }
}

fn any_module(seen: &Observation<'_>, holds: fn(&Decoded<'_>) -> bool) -> bool {
    Role::BOTH
        .into_iter()
        .flat_map(|role| seen.modules(role))
        .any(|(_, decoded)| holds(decoded))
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
    found: &Execution,
) -> Result<Vec<Finding>> {
    let (plan, expected) = (seen.plan, &reference.execution);
    let sorted = |trace: &[String]| {
        let mut events = trace.to_vec();
        events.sort();
        events
    };
    let same_output = expected.output.stdout == found.output.stdout;
    let agree = |old: &[String], new: &[String]| {
        old == new
            || any_module(seen, |decoded| decoded.is_concurrent()) && sorted(old) == sorted(new)
    };
    let same_trace = agree(&expected.trace, &found.trace);
    let mut findings = Vec::new();
    if same_output && same_trace {
        return Ok(findings);
    }
    // Rerun the reference: a program that prints a time or an address differs even from itself.
    let again = plan.execute(&reference.executable, seen.device, Checks::Usual)?;
    let differ = |disagreement, old: &str, new: &str| {
        let diff = format!(
            "--- {}\n+++ {}\n{}",
            plan.reference,
            plan.candidate,
            text_diff::unified(old, new)
        );
        Finding::new(Cause::Programs(disagreement)).detail(diff)
    };
    if !same_output {
        findings.push(if expected.output.stdout == again.output.stdout {
            differ(
                Disagreement::Output,
                &expected.output.stdout,
                &found.output.stdout,
            )
        } else {
            Skip::UnstableOutput.into()
        });
    }
    if !same_trace {
        let [old, new] = [expected, found].map(|run| {
            run.trace
                .iter()
                .flat_map(|event| [event, "\n"])
                .collect::<String>()
        });
        findings.push(if found.launches == 0 && expected.launches > 0 {
            differ(Disagreement::Fallback, &old, &new)
        } else if sorted(&expected.trace) == sorted(&again.trace) {
            Finding {
                excuse: limit::excuse_for_traces(seen, [&expected.trace, &found.trace], agree),
                ..differ(Disagreement::Trace, &old, &new)
            }
        } else {
            Skip::UnstableTrace.into()
        });
    }
    Ok(findings)
}
