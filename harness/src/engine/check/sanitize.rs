//! valgrind or ASan must find no fault in the candidate, or in its program.

use anyhow::Result;

use super::{Checker, Conclusion, Record};
use crate::{
    engine::{
        Settings,
        observe::{MemoryReports, Observation},
    },
    model::{Cause, Finding, Role, Sanitized, Step},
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
        settings.sanitizer.is_some()
            && (self.0 == Sanitized::Compiler || settings.mode.runs_programs())
    }

    fn check(&self, seen: &Observation<'_>, record: &mut Record) -> Result<Conclusion> {
        let plan = seen.plan;
        let mut conclusion = Conclusion::NotApplicable("the candidate takes no part");
        match (self.0, plan.settings.sanitizer, seen.run(Role::Candidate)) {
            (Sanitized::Compiler, ..) => {
                for memory in seen
                    .compiles
                    .iter()
                    .filter_map(|compiles| compiles.memory.as_ref())
                {
                    conclusion = conclusion.and(self.report(seen, memory, record));
                }
            }
            (_, _, Err(obstacle)) => conclusion = obstacle,
            (_, Some(sanitizer), Ok(run)) if !run.execution.output.ending.is_timeout() => {
                conclusion = self.report(seen, &plan.sanitize_program(sanitizer, run)?, record);
            }
            _ => conclusion = Conclusion::Blocked,
        }
        Ok(conclusion)
    }
}

impl Sanitize {
    fn report(
        &self,
        seen: &Observation<'_>,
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
        let (shared, own): (Vec<_>, Vec<_>) = on_device.partition(is_shared);
        for (reports, excuse) in [
            (own, None),
            (
                shared,
                Some("the reference uses the same uninitialised values"),
            ),
        ] {
            let mut headlines = Vec::new();
            for report in reports {
                if headlines.len() == REPORTS || headlines.contains(&&report.headline) {
                    continue;
                }
                headlines.push(&report.headline);
                let cause = Cause::Memory {
                    party: seen.plan.party(Role::Candidate),
                    sanitizer: memory.sanitizer,
                    target: self.0,
                    headline: report.headline.clone(),
                };
                record.findings.push(Finding {
                    about: Some(report.process.clone()),
                    excuse: excuse.map(str::to_owned),
                    ..Finding::new(cause).detail(&report.text)
                });
            }
        }
        Conclusion::Ran
    }
}
