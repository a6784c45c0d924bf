//! Reruns the candidate's passes, and its program, under valgrind or ASan.

use anyhow::Result;

use super::{Role, Sheet, Trial, diagnostics, execute};
use crate::{
    report::{Check, Finding},
    toolchain::{Failure, Fault, Kind, Report, Sanitizer, Watch, process::Ending},
};

/// One fault sets off many reports; the first few tell it.
const REPORTS: usize = 3;

fn watch(trial: &Trial<'_>, sanitizer: Sanitizer) -> Result<Watch> {
    Watch::new(sanitizer, &trial.settings.suppressions, trial.bench)
}

fn not_checked(sanitizer: Sanitizer, what: &str, why: &str) -> Finding {
    let (why, detail) = why.split_once('\n').unwrap_or((why, ""));
    Finding::skipped(
        Check::Sanitize,
        &format!("{sanitizer}-{what}"),
        format!("the {what} was not checked: {why}"),
    )
    .detail(detail)
}

/// The kind of fault and its innermost frame, which are the same wherever it recurs.
fn identity(report: &Report) -> (&str, Option<&str>) {
    (
        &report.headline,
        report.text.lines().find(|line| line.starts_with("    ")),
    )
}

fn findings(sanitizer: Sanitizer, subject: &str, fact: &str, reports: &[&Report]) -> Vec<Finding> {
    let mut distinct: Vec<&Report> = Vec::new();
    for report in reports {
        if distinct.len() < REPORTS
            && distinct
                .iter()
                .all(|other| other.headline != report.headline)
        {
            distinct.push(report);
        }
    }
    let finding = |report: &Report| Finding {
        about: Some(report.process.clone()),
        ..Finding::new(
            Check::Sanitize,
            format!(
                "{sanitizer} finds a fault in {subject}: {}",
                report.headline
            ),
        )
        .fact(format!("{fact} memory {}", report.headline))
        .detail(&report.text)
    };
    distinct.into_iter().map(finding).collect()
}

/// An ASan build checks itself on every run, so its ordinary compile is watched, not repeated.
pub(super) fn built_in(trial: &Trial<'_>) -> Result<Option<Watch>> {
    let wanted =
        trial.settings.sanitizer == Some(Sanitizer::Asan) && trial.takes_part(Role::Candidate);
    (wanted && trial.candidate.has_asan()?)
        .then(|| watch(trial, Sanitizer::Asan))
        .transpose()
}

pub(super) fn compiler(
    trial: &Trial<'_>,
    unit: usize,
    built_in: Option<&Watch>,
    sheets: &mut [Sheet],
) -> Result<()> {
    let Some(sanitizer) = trial
        .settings
        .sanitizer
        .filter(|_| trial.takes_part(Role::Candidate))
    else {
        return Ok(());
    };
    let outcome = match (sanitizer, built_in) {
        (Sanitizer::Asan, Some(watch)) => watch.reports()?,
        (Sanitizer::Asan, None) => Err(format!("{} was built without ASan", trial.candidate)),
        (Sanitizer::Valgrind, _) => watch_compiler(trial, Role::Candidate, sanitizer, unit)?,
    };
    let mut reports = match outcome {
        Ok(reports) => reports,
        Err(why) => {
            sheets.iter_mut().for_each(|sheet| {
                sheet
                    .findings
                    .push(not_checked(sanitizer, "compiler", &why))
            });
            return Ok(());
        }
    };
    // Stock clang uses uninitialised values itself. What the reference does too is no regression.
    let is_uninitialised = |report: &Report| report.headline.contains("uninitialised");
    let mut shared = Vec::new();
    if trial.candidate.kind == trial.reference.kind
        && trial.candidate.kind != Kind::Offemit
        && reports.iter().any(is_uninitialised)
    {
        let stock = if trial.candidate.is_same_as(&trial.reference) {
            reports.clone()
        } else {
            watch_compiler(trial, Role::Reference, sanitizer, unit)?.unwrap_or_default()
        };
        let function = |report: &Report| {
            identity(report)
                .1
                .and_then(|frame| frame.rsplit_once(" ("))
                .map(|(function, _)| function.to_owned())
        };
        (shared, reports) = reports.into_iter().partition(|report| {
            is_uninitialised(report)
                && stock
                    .iter()
                    .any(|other| function(other) == function(report))
        });
    }
    for (device, sheet) in trial.devices.iter().zip(sheets) {
        let on_device = |reports: &[Report]| {
            let own: Vec<_> = reports
                .iter()
                .filter(|report| {
                    report
                        .process
                        .split([' ', ','])
                        .any(|word| word == device.name())
                })
                .collect();
            findings(sanitizer, &trial.who(Role::Candidate), "candidate", &own)
        };
        let faults = on_device(&reports);
        if built_in.is_some() && !faults.is_empty() {
            sheet.aborted = true;
            sheet.failed.push(Role::Candidate);
        }
        sheet.findings.extend(faults);
        let excuse = Some("the reference uses the same uninitialised values".to_owned());
        sheet
            .findings
            .extend(on_device(&shared).into_iter().map(|finding| Finding {
                excuse: excuse.clone(),
                ..finding
            }));
        sheet.done.sanitized_compiler = true;
    }
    Ok(())
}

fn watch_compiler(
    trial: &Trial<'_>,
    role: Role,
    sanitizer: Sanitizer,
    unit: usize,
) -> Result<Result<Vec<Report>, String>> {
    let watch = watch(trial, sanitizer)?;
    let compilations = trial.compile(role, unit, Some(&watch))?;
    let timed_out = compilations.iter().any(|compilation| {
        matches!(
            compilation.result,
            Err(Failure {
                fault: Fault::TimedOut,
                ..
            })
        )
    });
    Ok(match watch.reports()? {
        Ok(reports) if !reports.is_empty() => Ok(reports),
        _ if timed_out => Err(format!("it timed out under {sanitizer}; raise --timeout")),
        other => other,
    })
}

pub(super) fn program(trial: &Trial<'_>, sheet: &mut Sheet) -> Result<()> {
    let Some(sanitizer) = trial.settings.sanitizer else {
        return Ok(());
    };
    match watch_program(trial, sanitizer)? {
        Ok(reports) => {
            let subject = format!("the program of {}", trial.who(Role::Candidate));
            sheet.findings.extend(findings(
                sanitizer,
                &subject,
                "run",
                &reports.iter().collect::<Vec<_>>(),
            ));
            sheet.done.sanitized_program = true;
        }
        Err(why) => sheet.findings.push(not_checked(sanitizer, "program", &why)),
    }
    Ok(())
}

fn watch_program(trial: &Trial<'_>, sanitizer: Sanitizer) -> Result<Result<Vec<Report>, String>> {
    let mut runtime = None;
    if sanitizer == Sanitizer::Asan {
        // offemit instruments with the reference's clang.
        let compiler = if trial.candidate.kind == Kind::Offemit {
            &trial.reference
        } else {
            &trial.candidate
        };
        runtime = compiler.asan_runtime(trial.bench)?;
        if runtime.is_none() {
            return Ok(Err(format!("{compiler} has no shared ASan runtime")));
        }
    }
    let program = match trial.candidate.build(
        trial.bench,
        &execute::jobs(trial, Role::Candidate),
        true,
        runtime.as_deref(),
    )? {
        Ok(program) => program,
        Err((_, said)) => {
            return Ok(Err(format!(
                "it does not build for {sanitizer}\n{}",
                diagnostics::quote(&said)
            )));
        }
    };
    let watch = watch(trial, sanitizer)?;
    let execution = program.run(trial.bench, Some(&watch))?;
    Ok(match watch.reports()? {
        Ok(reports) if !reports.is_empty() => Ok(reports),
        _ if execution.output.ending == Ending::TimedOut => {
            Err(format!("it timed out under {sanitizer}; raise --timeout"))
        }
        Ok(_) if execution.output.ending == Ending::Exited(127) => Err(format!(
            "it does not start under {sanitizer}\n{}",
            diagnostics::quote(&execution.output.stderr)
        )),
        other => other,
    })
}
