//! A sanitizer must find no fault in the candidate, or in its program.

use std::cmp::Reverse;

use anyhow::Result;

use super::{Checker, Conclusion, Record};
use crate::{
    engine::{
        Settings,
        observe::{MemoryReports, Observation},
    },
    model::{
        Cause, Excuse, ExcuseSource, Finding, Matcher, Party, Role, Sanitized, Sanitizer, Skip,
        Step, Unsanitized,
    },
    toolchain::SanitizerReport,
};

/// One fault sets off many reports, and the first few explain it.
const REPORTS: usize = 3;

pub(super) struct Sanitize(pub(super) Sanitized);

impl Checker for Sanitize {
    fn step(&self) -> Step {
        Step::Sanitize(self.0)
    }

    fn is_planned(&self, settings: &Settings) -> bool {
        settings.sanitizer.is_some_and(|sanitizer| match self.0 {
            Sanitized::Compiler => sanitizer.checks_compilers(),
            Sanitized::Program => settings.mode.runs_programs(),
        })
    }

    fn check(&self, seen: &Observation<'_>, record: &mut Record) -> Result<Conclusion> {
        if let (Sanitized::Program, Some(sanitizer)) = (self.0, seen.plan.settings.sanitizer) {
            return self.check_run(seen, sanitizer, record);
        }
        let mut conclusion = Conclusion::NotApplicable("the candidate takes no part");
        for memory in seen
            .compiles
            .iter()
            .filter_map(|compiles| compiles.memory.as_ref())
        {
            conclusion = conclusion.and(self.report(seen, Role::Candidate, memory, record));
        }
        Ok(conclusion)
    }
}

impl Sanitize {
    fn check_run(
        &self,
        seen: &Observation<'_>,
        sanitizer: Sanitizer,
        record: &mut Record,
    ) -> Result<Conclusion> {
        let plan = seen.plan;
        // The GPU's checks need nothing of the compiler, so they serve a lone reference too.
        let role = match sanitizer {
            Sanitizer::Gpu => plan.roles().last().unwrap_or(Role::Candidate),
            _ => Role::Candidate,
        };
        Ok(match seen.run(role) {
            Err(obstacle) => obstacle,
            Ok(_) if seen.device != sanitizer.device() => {
                if plan.settings.mode.is_test() || plan.runs_on(sanitizer.device()) {
                    Conclusion::NotApplicable("the sanitizer checks another device's programs")
                } else {
                    Conclusion::skipped(Skip::Sanitizer(
                        sanitizer,
                        self.0,
                        Unsanitized::OtherDevice,
                    ))
                }
            }
            Ok(run) if run.execution.output.ending.is_timeout() => Conclusion::Blocked,
            Ok(run) => self.report(
                seen,
                role,
                &plan.sanitize_program(role, sanitizer, run)?,
                record,
            ),
        })
    }

    fn report(
        &self,
        seen: &Observation<'_>,
        role: Role,
        memory: &MemoryReports,
        record: &mut Record,
    ) -> Conclusion {
        let reports = match &memory.reports {
            Ok(reports) => reports,
            Err(skip) => return Conclusion::Skipped(skip.clone()),
        };
        let is_shared = |report: &&SanitizerReport| {
            report.is_about_uninitialised_value()
                && memory
                    .of_reference
                    .iter()
                    .any(|other| other.function() == report.function())
        };
        let on_device = reports
            .iter()
            .filter(|report| report.devices.is_empty() || report.devices.contains(&seen.device));
        let (shared, mut own): (Vec<_>, Vec<_>) = on_device.partition(is_shared);
        // Warnings and notes must not crowd out an error.
        own.sort_by_key(|report| Reverse(report.severity));
        for (reports, are_shared) in [(own, false), (shared, true)] {
            let mut headlines = Vec::new();
            for report in reports {
                if headlines.len() == REPORTS || headlines.contains(&&report.headline) {
                    continue;
                }
                headlines.push(&report.headline);
                let finding = finding(seen.plan.party(role), memory.sanitizer, self.0, report);
                record.excuses.extend(are_shared.then(|| {
                    let matcher = Matcher::Exactly(finding.clone().into());
                    Excuse::new(
                        ExcuseSource::BuiltIn,
                        matcher,
                        "the reference uses the same uninitialised values",
                    )
                }));
                record.findings.push(finding);
            }
        }
        let omissions = memory.not_checked.iter().cloned().map(Cause::NotChecked);
        record.findings.extend(omissions.map(Finding::new));
        Conclusion::Ran
    }
}

pub(super) fn finding(
    party: Party,
    sanitizer: Sanitizer,
    target: Sanitized,
    report: &SanitizerReport,
) -> Finding {
    let cause = Cause::Memory {
        party,
        sanitizer,
        target,
        severity: report.severity,
        headline: report.headline.clone(),
    };
    Finding {
        about: Some(report.process.clone()),
        ..Finding::new(cause).detail(&report.text)
    }
}
