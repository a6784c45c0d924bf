//! Each toolchain must print the diagnostics that the case expects, and the candidate no others.

use std::{collections::HashSet, sync::LazyLock};

use anyhow::Result;
use regex::Regex;

use super::{Checker, Conclusion, Record};
use crate::{
    case::Directive,
    engine::{
        Mode, Plan, Settings,
        observe::{Compiled, Observation},
        quote,
    },
    model::{Cause, Finding, Role, Step, UnmetDiagnostic, gist},
    toolchain::{Kind, OFFEMIT_FRONT_END},
};

pub(super) struct Diagnostics;

impl Checker for Diagnostics {
    fn step(&self) -> Step {
        Step::Diagnostics
    }

    fn is_planned(&self, settings: &Settings) -> bool {
        settings.mode != Mode::Audit
    }

    fn check(&self, seen: &Observation<'_>, record: &mut Record) -> Result<Conclusion> {
        let mut conclusion = Conclusion::Blocked;
        for (unit, by_role) in seen.units.iter().enumerate() {
            let said = by_role.each_ref().map(Compiled::expected_stderr);
            for role in Role::BOTH {
                if let Some(stderr) = said[role as usize] {
                    expectations(seen, role, unit, stderr, record)?;
                    conclusion = Conclusion::Ran;
                }
            }
            if let [expected, Some(found)] = said
                && (expected.is_some() || !seen.plan.scope.includes(Role::Reference))
            {
                record
                    .findings
                    .extend(stray_text(seen.plan, expected, found));
            }
        }
        Ok(conclusion)
    }
}

fn expectations(
    seen: &Observation<'_>,
    role: Role,
    unit: usize,
    stderr: &str,
    record: &mut Record,
) -> Result<()> {
    let case = seen.plan.case;
    for (line, directive) in case.directives(seen.plan.setting(role, seen.device, unit)) {
        let (side, pattern) = match directive {
            Directive::Error(side, pattern) => (Some(*side), pattern),
            Directive::Warning(pattern) => (None, pattern),
            _ => continue,
        };
        record.applied.insert(line);
        let unmet = match (side, &seen.units[unit][role as usize]) {
            (Some(side), Compiled::Modules { .. }) => UnmetDiagnostic::Accepted(side),
            (Some(side), Compiled::Failed { failure, .. }) if failure.side != Some(side) => {
                UnmetDiagnostic::OtherPass(side)
            }
            _ if case
                .pattern(line, pattern)?
                .check("standard error", stderr.as_bytes())
                .is_empty() =>
            {
                continue;
            }
            _ => UnmetDiagnostic::NotPrinted,
        };
        let said = if stderr.is_empty() {
            "nothing".to_owned()
        } else {
            quote::diagnostics(stderr)
        };
        let finding = Finding::new(Cause::Diagnostic {
            party: seen.plan.party(role),
            line,
            unmet,
        })
        .line(line);
        record
            .findings
            .push(finding.detail(format!("expected: {pattern}\n printed: {said}")));
    }
    Ok(())
}

#[derive(PartialEq, Eq, Hash)]
enum Said<'t> {
    /// A warning's text, without its location.
    Warning(&'t str),
    /// A line that is not part of any diagnostic.
    Stray(&'t str),
}

/// Picks out warnings and stray lines. Errors are omitted, since the exit status covers them.
fn classify(stderr: &str) -> Vec<(Said<'_>, &str)> {
    static DIAGNOSTIC: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:.*?: )?(?:fatal )?(error|warning|note|remark): (.*)").expect("valid")
    });
    static CONTEXT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:In file included from | *\d* \||\d+ (?:warning|error)s? .*generated|\s*$)")
            .expect("valid")
    });
    let lines: Vec<_> = stderr.lines().collect();
    let is_caret = |index: usize| {
        lines.get(index).is_some_and(|line| {
            line.contains('^') && line.bytes().all(|byte| b" \t~^".contains(&byte))
        })
    };
    let mut said = Vec::new();
    for (index, &line) in lines.iter().enumerate() {
        // Before release 17, a quoted source line and its fix-it have no margin.
        let quoted = is_caret(index)
            || is_caret(index + 1)
            || (index > 0 && is_caret(index - 1) && line.starts_with(' '));
        if quoted || CONTEXT.is_match(line) {
            continue;
        }
        match DIAGNOSTIC.captures(line).map(|found| found.extract()) {
            Some((_, ["warning", text])) => said.push((Said::Warning(text), line)),
            Some(_) => {}
            None => said.push((Said::Stray(line), line)),
        }
    }
    said
}

fn stray_text(plan: &Plan<'_>, expected: Option<&str>, found: &str) -> Option<Finding> {
    // offemit's warnings come from its front end, so they match only a reference of that release.
    let other_front_end =
        plan.candidate.kind == Kind::Offemit && plan.reference.release != OFFEMIT_FRONT_END;
    let compares_warnings = expected.is_some() && !other_front_end;
    let mut seen: HashSet<_> = expected
        .iter()
        .flat_map(|expected| classify(expected))
        .map(|(said, _)| said)
        .collect();
    let relevant = classify(found)
        .into_iter()
        .filter(|(said, _)| compares_warnings || matches!(said, Said::Stray(_)));
    let extra: Vec<_> = relevant
        .filter_map(|(said, line)| seen.insert(said).then_some(line))
        .collect();
    let cause = Cause::StrayText {
        party: plan.party(Role::Candidate),
        gist: gist::of_diagnostics(extra.first()?),
    };
    Some(Finding::new(cause).detail(extra.join("\n")))
}
