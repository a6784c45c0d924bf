//! Each toolchain must compile the case, unless the case expects it to fail.

use anyhow::Result;

use super::{Checker, Conclusion, Record};
use crate::{
    case::Directive,
    engine::{
        Mode, Settings,
        observe::{Compiled, Observation},
        quote,
    },
    model::{Cause, CompileFault, Finding, Party, Role, Side, Skip, Step, gist},
};

pub(super) struct Compile;

impl Checker for Compile {
    fn step(&self) -> Step {
        Step::Compile
    }

    fn is_planned(&self, _: &Settings) -> bool {
        true
    }

    fn check(&self, seen: &Observation<'_>, record: &mut Record) -> Result<Conclusion> {
        let plan = seen.plan;
        if plan.is_unreadable() {
            return Ok(Conclusion::skipped(Skip::Language(
                plan.party(Role::Candidate),
            )));
        }
        let mut conclusion = Conclusion::Ran;
        for (unit, by_role) in seen.units.iter().enumerate() {
            let failures = plan
                .roles()
                .filter_map(|role| match by_role[role as usize] {
                    Compiled::Failed {
                        failure,
                        stderr,
                        is_expected: false,
                    } => Some((role, failure, stderr)),
                    _ => None,
                });
            let failures: Vec<_> = failures.collect();
            let all_reject = failures.len() == plan.roles().count()
                && failures.iter().all(|(_, failure, _)| {
                    matches!(
                        failure.fault,
                        CompileFault::Rejected | CompileFault::Refused(_)
                    )
                });
            // If the file itself is invalid, the case is skipped and no toolchain is blamed.
            let skip = match failures[..] {
                [(role, failure, _)]
                    if plan.settings.mode == Mode::Audit
                        && failure.fault == CompileFault::Rejected =>
                {
                    Some(Skip::Rejected(plan.party(role), failure.side))
                }
                [(Role::Reference, _, stderr), ..]
                    if all_reject && !is_known_rejection(seen, unit) =>
                {
                    Some(Skip::Invalid(gist::of_diagnostics(stderr)))
                }
                _ => None,
            };
            if let Some(skip) = skip {
                let finding = Finding::from(skip).detail(quote::diagnostics(failures[0].2));
                record.add_once(finding.clone());
                conclusion = Conclusion::Skipped(finding.into());
                continue;
            }
            for (role, failure, stderr) in failures {
                record.findings.push(failure_finding(
                    plan.party(role),
                    failure.side,
                    &failure.fault,
                    stderr,
                ));
            }
        }
        if record.compiled.contains(&Role::Candidate) && seen.has_unoffloaded_region()? {
            return Ok(Conclusion::skipped(Skip::NotOffloaded));
        }
        Ok(conclusion)
    }
}

fn is_known_rejection(seen: &Observation<'_>, unit: usize) -> bool {
    let mut directives =
        seen.plan
            .case
            .directives(seen.plan.setting(Role::Reference, seen.device, unit));
    directives.any(|(_, directive)| matches!(directive, Directive::Known(known) if known.facts.matches("reference rejects")))
}

pub(super) fn failure_finding(
    party: Party,
    side: Option<Side>,
    fault: &CompileFault,
    stderr: &str,
) -> Finding {
    let gist = match fault {
        CompileFault::Rejected | CompileFault::BrokenModule => gist::of_diagnostics(stderr),
        CompileFault::Crashed(_) => gist::of_crash(stderr),
        CompileFault::Refused(_) | CompileFault::Unimplemented(_) | CompileFault::TimedOut(_) => {
            String::new()
        }
    };
    Finding::new(Cause::Compile {
        party,
        side,
        fault: fault.clone(),
        gist,
    })
    .detail(quote::diagnostics(stderr))
}
