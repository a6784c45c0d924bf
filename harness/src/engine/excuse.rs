//! Gathers the excuses that hold for a plan on one device, applies them, and reports the stale ones.

use super::{Plan, check::Record, limits};
use crate::{
    case::{Directive, Known},
    model::{Device, Excuse, ExcuseSource, Finding, Matcher, Role, Scope, Step},
};

/// An excuse, and whether the check that it is about ran, so that it should have covered something.
type Due = (Excuse, bool);

pub(super) fn apply(plan: &Plan<'_>, device: Device, record: &mut Record) {
    let mut excuses = Vec::new();
    // `audit`, `bisect` and `reduce` ask about one toolchain's faults, known or not.
    if plan.heeds_lines() {
        excuses.extend(known_lines(plan, device, record));
        excuses.extend(audit_lines(plan, device, record));
    }
    let others = record
        .excuses
        .drain(..)
        .chain(limits::of(plan, device))
        .chain(Excuse::allowing(&plan.settings.allowed));
    excuses.extend(others.map(|excuse| (excuse, true)));

    let all = Vec::from_iter(excuses.iter().map(|(excuse, _)| excuse));
    let uses = Excuse::apply(&all, &mut record.findings);
    let settled = excuses
        .into_iter()
        .zip(uses)
        .filter(|((_, is_due), uses)| *is_due || *uses > 0);
    let settled = Vec::from_iter(settled.map(|((excuse, _), uses)| (excuse.source, uses)));
    record
        .applied
        .extend(settled.iter().filter_map(|(source, _)| source.line()));
    record.findings.extend(ExcuseSource::stale(settled));
}

fn audit_lines(plan: &Plan<'_>, device: Device, record: &Record) -> Vec<Due> {
    let mut excuses = Vec::new();
    for &role in record
        .compiled
        .iter()
        .filter(|_| record.coverage.ran(Step::Audit))
    {
        for (line, directive) in plan.case.directives(plan.setting(role, device, 0)) {
            if let Directive::Audit(rule, subject) = directive {
                let party = plan.party(role);
                let matcher = Matcher::Audit(party.clone(), *rule, subject.clone());
                let source = ExcuseSource::AuditLine {
                    line,
                    party,
                    rule: *rule,
                };
                let reason = format!("the case expects the audit to find `{rule}`");
                excuses.push((Excuse::new(source, matcher, reason), true));
            }
        }
    }
    excuses
}

fn known_lines(plan: &Plan<'_>, device: Device, record: &Record) -> Vec<Due> {
    let settings =
        (0..plan.case.units.len()).map(|unit| plan.setting(Role::Reference, device, unit));
    let mut excuses: Vec<Due> = Vec::new();
    for (line, directive) in settings.flat_map(|setting| plan.case.directives(setting)) {
        match directive {
            Directive::Excuse(excuse) if plan.is_usual_candidate => {
                excuses.push(((**excuse).clone(), false))
            }
            Directive::Known(known)
                if concerns(plan, known)
                    && excuses
                        .iter()
                        .all(|(excuse, _)| excuse.source.line() != Some(line)) =>
            {
                let source = ExcuseSource::KnownLine {
                    line,
                    pattern: known.facts.text.clone(),
                };
                let matcher = Matcher::Name(
                    known.facts.clone(),
                    plan.lone_role.unwrap_or(Role::Candidate),
                );
                // A candidate clang may share the reference's known fault, if it fails in the same way.
                if !plan.is_usual_candidate {
                    let is_references = |finding: &&Finding| {
                        finding.role() == Some(Role::Reference) && matcher.covers(finding)
                    };
                    let signatures = record
                        .findings
                        .iter()
                        .filter(is_references)
                        .map(|finding| finding.cause.signature());
                    let shared = Matcher::Shared(known.facts.clone(), signatures.collect());
                    excuses.push((
                        Excuse::new(ExcuseSource::BuiltIn, shared, &known.reason),
                        false,
                    ));
                }
                excuses.push((
                    Excuse::new(source, matcher, &known.reason),
                    could_have_occurred(plan, known, record),
                ));
            }
            _ => {}
        }
    }
    excuses
}

fn concerns(plan: &Plan<'_>, known: &Known) -> bool {
    match plan.lone_role {
        _ if known.is_about_source() => true,
        Some(role) => {
            known.role() == Some(role)
                || role == Role::Candidate && matches!(known.step(), Step::Sanitize(_))
        }
        None => plan.is_usual_candidate || known.role() == Some(Role::Reference),
    }
}

/// Whether the check that would have produced the known finding ran.
fn could_have_occurred(plan: &Plan<'_>, known: &Known, record: &Record) -> bool {
    // A toolchain that is checked alone is in the candidate's place.
    let placed = |role| {
        if plan.scope == Scope::Alone {
            Role::Candidate
        } else {
            role
        }
    };
    match (known.step(), known.role().map(placed)) {
        (Step::Compile, Some(role)) => plan.scope.includes(role) && !plan.is_unreadable(),
        (Step::Rules | Step::Audit, Some(role)) => {
            plan.settings.mode.is_test() && record.compiled.contains(&role)
        }
        (Step::Run(role), _) => record.coverage.ran(Step::Run(placed(role))),
        (step, _) => record.coverage.ran(step),
    }
}
