//! Excuses the findings that a case knows of, and fails the excuses that cover nothing.

use super::{Role, Sheet, Trial};
use crate::{
    case::{Directive, Glob, Known, Setting},
    report::{Check, Class, Finding},
    toolchain::Device,
};

pub(super) fn apply(trial: &Trial<'_>, device: Device, sheet: &mut Sheet) {
    let mut seen = Vec::new();
    for unit in 0..trial.case.units.len() {
        for (line, directive) in trial
            .case
            .directives(Setting::new(&trial.reference, device, unit))
        {
            let Directive::Known(known) = directive else {
                continue;
            };
            let about_reference = known.facts.text.starts_with("reference ");
            if seen.contains(&line) || !(trial.described || about_reference) {
                continue;
            }
            seen.push(line);
            if !excuse(trial, known, sheet) && could_have_occurred(trial, known, sheet) {
                let title = format!(
                    "the known divergence `{}` no longer occurs",
                    known.facts.text
                );
                sheet.findings.push(
                    Finding::new(Check::Known, title)
                        .line(line)
                        .detail("delete the line, or give it a condition"),
                );
            }
        }
    }
    allow(&trial.settings.allowed, &mut sheet.findings);
}

/// Applies `--allow`.
pub(crate) fn allow(allowed: &[Glob], findings: &mut [Finding]) {
    for finding in findings
        .iter_mut()
        .filter(|finding| finding.excuse.is_none())
    {
        if finding
            .allowance()
            .is_some_and(|name| allowed.iter().any(|allowed| allowed.matches(name)))
        {
            finding.excuse = Some(format!("{} (allowed)", finding.title));
        }
    }
}

/// Tells whether `known` covers anything.
fn excuse(trial: &Trial<'_>, known: &Known, sheet: &mut Sheet) -> bool {
    let mut occurred = false;
    for finding in sheet
        .findings
        .iter_mut()
        .filter(|finding| finding.class != Class::Skipped)
    {
        let Some(fact) = &finding.fact else { continue };
        let named = known.facts.matches(fact);
        // Another clang may well share the reference's fault.
        let shared = !trial.described
            && fact
                .strip_prefix("candidate ")
                .is_some_and(|fault| known.facts.matches(&format!("reference {fault}")));
        if named || shared {
            finding.excuse = Some(known.reason.clone());
        }
        occurred |= named;
    }
    occurred
}

/// Whether the check that would have shown the divergence took place.
fn could_have_occurred(trial: &Trial<'_>, known: &Known, sheet: &Sheet) -> bool {
    let words: Vec<_> = known.facts.text.split(' ').collect();
    match words[..] {
        ["reference", "miscomputes"] => sheet.done.ran_reference,
        ["reference", "breaks", "rules"] => {
            trial.is_test()
                && trial.takes_part(Role::Reference)
                && !sheet.failed.contains(&Role::Reference)
        }
        ["reference", ..] => trial.takes_part(Role::Reference),
        ["candidate", "miscomputes"] => sheet.done.ran_candidate,
        ["candidate", "breaks", "rules"] => {
            trial.is_test()
                && trial.takes_part(Role::Candidate)
                && !sheet.failed.contains(&Role::Candidate)
        }
        ["candidate", "memory", ..] => sheet.done.sanitized_compiler,
        ["candidate", ..] => trial.takes_part(Role::Candidate),
        ["run", "memory", ..] => sheet.done.sanitized_program,
        ["run", ..] => sheet.done.ran_reference && sheet.done.ran_candidate,
        _ => sheet.done.compared,
    }
}
