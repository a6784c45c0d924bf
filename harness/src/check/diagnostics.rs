//! Whether each toolchain compiled, failed where the case expects it, and kept quiet otherwise.

use std::{collections::HashSet, sync::LazyLock, time::Duration};

use anyhow::Result;
use regex::Regex;

use super::{Role, Sheet, Trial};
use crate::{
    case::{Directive, Setting},
    report::{Check, Class, Finding},
    toolchain::{Compilation, Device, Failure, Fault, Kind, OFFEMIT_ABIS},
};

/// How many lines of a compiler's words a finding quotes.
const QUOTED: usize = 8;

pub(super) fn check(
    trial: &Trial<'_>,
    device: Device,
    unit: usize,
    compilations: &[Option<Compilation>; 2],
    sheet: &mut Sheet,
) -> Result<()> {
    let mut unexpected = Vec::new();
    for role in [Role::Reference, Role::Candidate] {
        let Some(compilation) = &compilations[role as usize] else {
            continue;
        };
        let setting = Setting::new(trial.toolchain(role), device, unit);
        match &compilation.result {
            Err(failure)
                if failure.fault != Fault::Rejected || !trial.case.expects_error(setting) =>
            {
                unexpected.push((role, failure, &compilation.stderr))
            }
            _ => expectations(trial, role, setting, compilation, sheet)?,
        }
    }
    let anticipated = trial.case.directives(Setting::new(&trial.reference, device, unit)).any(|(_, directive)| matches!(directive, Directive::Known(known) if known.facts.matches("reference rejects")));
    let taking_part = compilations.iter().flatten().count();
    let none_compiles = unexpected.len() == taking_part
        && unexpected
            .iter()
            .all(|(_, failure, _)| matches!(failure.fault, Fault::Rejected | Fault::Refused(_)));
    match unexpected.first() {
        Some((Role::Reference, _, stderr)) if none_compiles && !anticipated => {
            sheet.findings.push(
                Finding::skipped(Check::Compile, "invalid", "no toolchain compiles the file")
                    .detail(quote(stderr)),
            );
        }
        _ => sheet.findings.extend(
            unexpected
                .iter()
                .map(|(role, failure, stderr)| failure_finding(trial, *role, failure, stderr)),
        ),
    }
    if let Some(found) = &compilations[Role::Candidate as usize]
        && unexpected.is_empty()
    {
        stray_text(
            trial,
            compilations[Role::Reference as usize].as_ref(),
            found,
            sheet,
        );
    }
    Ok(())
}

pub(super) fn failure_finding(
    trial: &Trial<'_>,
    role: Role,
    failure: &Failure,
    stderr: &str,
) -> Finding {
    let finding = self::failure(&trial.who(role), failure, stderr, trial.bench.timeout);
    let fact =
        finding
            .fact
            .as_deref()
            .unwrap_or_default()
            .replacen("toolchain", &role.to_string(), 1);
    finding.fact(fact)
}

/// A compile that failed, as a finding about `who`.
pub(crate) fn failure(who: &str, failure: &Failure, stderr: &str, timeout: Duration) -> Finding {
    let pass = failure
        .side
        .map(|side| format!(" in the {side} pass"))
        .unwrap_or_default();
    let (class, fact, what) = match &failure.fault {
        Fault::Rejected => (
            Class::Fault,
            "rejects".to_owned(),
            format!("rejects the file{pass}"),
        ),
        Fault::Refused(name) => (
            Class::Unsupported,
            format!("refuses {name}"),
            format!("does not support {name}"),
        ),
        Fault::Crashed(ending) => (
            Class::Crash,
            "crashes".to_owned(),
            format!("crashed{pass}: it {ending}"),
        ),
        Fault::BrokenModule => (
            Class::Crash,
            "crashes".to_owned(),
            format!("emits an invalid module{pass}"),
        ),
        Fault::TimedOut => (
            Class::Timeout,
            "times out".to_owned(),
            format!("timed out{pass}, after {} s", timeout.as_secs_f64()),
        ),
    };
    Finding::new(Check::Compile, format!("{who} {what}"))
        .class(class)
        .fact(format!("toolchain {fact}"))
        .detail(quote(stderr))
}

/// The telling part of a compiler's words: from the first error on, without a crash's boilerplate.
pub(super) fn quote(stderr: &str) -> String {
    let lines: Vec<_> = stderr
        .lines()
        .filter(|line| {
            !line.starts_with("PLEASE submit")
                && !line.contains("Program arguments:")
                && !line.trim().is_empty()
        })
        .collect();
    let start = lines
        .iter()
        .position(|line| {
            line.contains("error") || line.contains("undefined") || line.starts_with("Stack dump")
        })
        .unwrap_or(0);
    let shorten = |line: &&str| line.chars().take(240).collect::<String>();
    lines[start..]
        .iter()
        .take(QUOTED)
        .map(shorten)
        .collect::<Vec<_>>()
        .join("\n")
}

fn expectations(
    trial: &Trial<'_>,
    role: Role,
    setting: Setting,
    compilation: &Compilation,
    sheet: &mut Sheet,
) -> Result<()> {
    let who = trial.who(role);
    for (line, directive) in trial.case.directives(setting) {
        let (side, pattern) = match directive {
            Directive::Error(side, pattern) => (Some(*side), pattern),
            Directive::Warning(pattern) => (None, pattern),
            _ => continue,
        };
        let problem = match (side, &compilation.result) {
            (Some(side), Ok(_)) => format!("accepts the file, but its {side} pass must fail"),
            (Some(side), Err(failure)) if failure.side != Some(side) => {
                format!("fails, but not in the {side} pass")
            }
            _ if trial
                .case
                .pattern(line, pattern)?
                .check("standard error", compilation.stderr.as_bytes())
                .is_empty() =>
            {
                continue;
            }
            _ => "does not print the expected diagnostic".to_owned(),
        };
        let said = if compilation.stderr.is_empty() {
            "nothing".to_owned()
        } else {
            quote(&compilation.stderr)
        };
        let finding = Finding::new(Check::Diagnostics, format!("{who} {problem}"))
            .line(line)
            .fact(format!("{role} diagnostics"));
        sheet
            .findings
            .push(finding.detail(format!("expected: {pattern}\n printed: {said}")));
    }
    Ok(())
}

#[derive(PartialEq, Eq, Hash)]
enum Said<'t> {
    /// Its text without the place.
    Warning(&'t str),
    /// What is no part of any diagnostic.
    Stray(&'t str),
}

/// Errors are left out: whether a compile may fail is decided by its status.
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

fn stray_text(
    trial: &Trial<'_>,
    expected: Option<&Compilation>,
    found: &Compilation,
    sheet: &mut Sheet,
) {
    // offemit's warnings are its front end's, whatever the ABI.
    let other_front_end =
        trial.candidate.kind == Kind::Offemit && trial.reference.release != OFFEMIT_ABIS[1];
    let compares_warnings = expected.is_some() && !other_front_end;
    let mut seen: HashSet<_> = expected
        .iter()
        .flat_map(|expected| classify(&expected.stderr))
        .map(|(said, _)| said)
        .collect();
    let relevant = classify(&found.stderr)
        .into_iter()
        .filter(|(said, _)| compares_warnings || matches!(said, Said::Stray(_)));
    let extra: Vec<_> = relevant
        .filter_map(|(said, line)| seen.insert(said).then_some(line))
        .collect();
    if !extra.is_empty() {
        let title = format!(
            "{} prints text that the reference does not",
            trial.who(Role::Candidate)
        );
        sheet.findings.push(
            Finding::new(Check::Diagnostics, title)
                .fact("candidate stderr")
                .detail(extra.join("\n")),
        );
    }
}
