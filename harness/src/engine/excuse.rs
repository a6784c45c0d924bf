//! Excuses the findings that a case expects, and fails `known` and `audit` lines that match none.

use super::{Plan, check::Record};
use crate::{
    case::{Corpus, Directive, Known},
    contract::is_detail,
    model::{Cause, Device, Finding, Role, Scope, Severity, Step},
};

const ADVICE: &str = "delete the line, or give it a condition";

pub(super) fn apply(plan: &Plan<'_>, device: Device, record: &mut Record) {
    // `audit`, `bisect` and `reduce` ask about one toolchain's faults, known or not.
    if plan.scope != Scope::Alone {
        audit_lines(plan, device, record);
        known_lines(plan, device, record);
        expected_failure(plan, device, record);
    }
    record
        .findings
        .iter_mut()
        .for_each(|finding| finding.allow(&plan.settings.allowed));
}

/// As in lit, a test that is marked `XFAIL` fails if it passes.
fn expected_failure(plan: &Plan<'_>, device: Device, record: &mut Record) {
    if plan
        .case
        .script
        .as_ref()
        .is_none_or(|script| !script.failing.contains(&device))
    {
        return;
    }
    let mut has_failed = false;
    for finding in &mut record.findings {
        if matches!(
            finding.cause,
            Cause::Compile { .. } | Cause::Program { .. } | Cause::Programs(_) | Cause::Rule { .. }
        ) {
            (finding.excuse, has_failed) = (Some("the test is marked XFAIL".into()), true);
        }
    }
    if !has_failed && record.coverage.ran(Step::RunDiff) {
        record
            .findings
            .push(Finding::new(Cause::StaleKnown("XFAIL".into())).detail(ADVICE));
    }
}

fn audit_lines(plan: &Plan<'_>, device: Device, record: &mut Record) {
    let audited = record
        .compiled
        .iter()
        .filter(|_| record.coverage.ran(Step::Audit));
    for &role in audited {
        for (line, directive) in plan.case.directives(plan.setting(role, device, 0)) {
            let Directive::Audit(expected, pattern) = directive else {
                continue;
            };
            let mut occurs = false;
            for finding in &mut record.findings {
                if let Cause::Audit {
                    party,
                    rule,
                    severity,
                    subject,
                    ..
                } = &finding.cause
                    && (party.role, rule) == (Some(role), expected)
                    && *severity > Severity::Note
                    && pattern
                        .as_ref()
                        .is_none_or(|pattern| pattern.matches(subject))
                {
                    finding.excuse = Some(format!("the case expects the audit to find `{rule}`"));
                    occurs = true;
                }
            }
            if !occurs {
                let stale = Cause::StaleAudit {
                    party: plan.party(role),
                    rule: *expected,
                };
                record
                    .findings
                    .push(Finding::new(stale).line(line).detail(ADVICE));
            }
            record.applied.insert(line);
        }
    }
}

fn known_lines(plan: &Plan<'_>, device: Device, record: &mut Record) {
    let units = 0..plan.case.units.len();
    for (line, directive) in units.flat_map(|unit| {
        plan.case
            .directives(plan.setting(Role::Reference, device, unit))
    }) {
        let Directive::Known(known) = directive else {
            continue;
        };
        let concerns_this_run = plan.is_usual_candidate || known.role() == Some(Role::Reference);
        if !concerns_this_run || record.applied.contains(&line) {
            continue;
        }
        if plan.is_usual_candidate && plan.case.corpus().is_some_and(Corpus::predates_details) {
            excuse_details(known, &mut record.findings);
        }
        if excuse(plan, known, &mut record.findings) {
            record.applied.insert(line);
        } else if could_have_occurred(plan, known, record) {
            let stale = Cause::StaleKnown(known.facts.text.clone());
            record
                .findings
                .push(Finding::new(stale).line(line).detail(ADVICE));
            record.applied.insert(line);
        }
    }
}

/// Excuses the findings that `known` covers, and returns whether there were any.
fn excuse(plan: &Plan<'_>, known: &Known, findings: &mut [Finding]) -> bool {
    let mut of_reference = Vec::new();
    let mut occurred = false;
    for finding in findings
        .iter_mut()
        .filter(|finding| finding.is_covered_by(&known.facts))
    {
        of_reference
            .extend((finding.role() == Some(Role::Reference)).then(|| finding.cause.signature()));
        finding.excuse = Some(known.reason.clone());
        occurred = true;
    }
    // A candidate clang may share the reference's known fault, if it fails in the same way.
    let of_candidate = findings
        .iter_mut()
        .filter(|finding| finding.role() == Some(Role::Candidate));
    for finding in of_candidate.filter(|_| !plan.is_usual_candidate) {
        let own = finding.cause.signature();
        if finding.cause.is_named_by(&known.facts, Role::Reference)
            && of_reference.iter().any(|other| other.is_same_as(&own))
        {
            finding.excuse = Some(known.reason.clone());
        }
    }
    occurred
}

/// A corpus of version 1 was written when the contract had no slots, conditions or calls. Its `known`
/// lines could not name those facts, though the divergence that they describe shows there too.
fn excuse_details(known: &Known, findings: &mut [Finding]) {
    for finding in findings.iter_mut().filter(|own| own.excuse.is_none()) {
        if matches!(&finding.cause, Cause::Fact(change) if is_detail(&change.difference.kind, &change.property))
        {
            finding.excuse = Some(known.reason.clone());
        }
    }
}

/// Whether the check that would have produced the known finding ran.
fn could_have_occurred(plan: &Plan<'_>, known: &Known, record: &Record) -> bool {
    match (known.step(), known.role()) {
        (Step::Compile, Some(role)) => plan.scope.includes(role) && !plan.is_unreadable(),
        (Step::Rules | Step::Audit, Some(role)) => {
            plan.settings.mode.is_test() && record.compiled.contains(&role)
        }
        (step, _) => record.coverage.ran(step),
    }
}
