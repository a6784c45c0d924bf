//! Runs the candidate, or its program, under a sanitizer.

use anyhow::Result;

use super::{RunOfProgram, program::unsimulated};
use crate::{
    engine::{Plan, quote},
    model::{CompileFault, Device, Ending, Finding, Role, Sanitized, Sanitizer, Skip, Unsanitized},
    toolchain::{Checks, Kind, ProgramJob, SanitizerLogs, SanitizerReport, UnfinishedLog},
};

/// What a sanitizer reports, or why it checked nothing.
type Reports = Result<Vec<SanitizerReport>, (Unsanitized, String)>;

pub(in crate::engine) struct MemoryReports {
    pub(in crate::engine) sanitizer: Sanitizer,
    pub(in crate::engine) reports: Result<Vec<SanitizerReport>, Box<Finding>>,
    /// The reference's reports, collected only if the candidate uses uninitialised values.
    pub(in crate::engine) of_reference: Vec<SanitizerReport>,
    pub(in crate::engine) not_checked: Vec<String>,
}

impl MemoryReports {
    fn new(sanitizer: Sanitizer, target: Sanitized, reports: Reports) -> Self {
        let skip = |(why, detail)| {
            Box::new(Finding::from(Skip::Sanitizer(sanitizer, target, why)).detail(detail))
        };
        Self {
            sanitizer,
            reports: reports.map_err(skip),
            of_reference: Vec::new(),
            not_checked: Vec::new(),
        }
    }

    /// Whether ASan killed the compiler for this device, as it does at its first report.
    pub(super) fn ended_compiler_for(&self, device: Device) -> bool {
        self.sanitizer == Sanitizer::Asan
            && self
                .reports
                .iter()
                .flatten()
                .any(|report| report.devices.contains(&device))
    }
}

/// Reads the logs. `doubt` is a reason not to trust them if they hold no report.
fn read(logs: &SanitizerLogs, doubt: Option<(Unsanitized, String)>) -> Result<Reports> {
    Ok(match (logs.reports()?, doubt) {
        (Ok(reports), _) if !reports.is_empty() => Ok(reports),
        (_, Some(doubt)) => Err(doubt),
        (
            Err(UnfinishedLog {
                process,
                last_lines,
            }),
            _,
        ) => Err((Unsanitized::Unfinished(process), last_lines)),
        (Ok(none), _) => Ok(none),
    })
}

impl Plan<'_> {
    fn valgrind_logs(&self) -> Result<SanitizerLogs> {
        SanitizerLogs::valgrind(&self.settings.suppressions, self.bench)
    }

    /// `own_logs` are the logs of the ordinary compile, if the candidate was built with ASan.
    pub(super) fn sanitize_compiler(
        &self,
        unit: usize,
        own_logs: Option<&SanitizerLogs>,
    ) -> Result<Option<MemoryReports>> {
        let Some(sanitizer) = self
            .settings
            .sanitizer
            .filter(|_| self.scope.includes(Role::Candidate))
        else {
            return Ok(None);
        };
        let reports = match (sanitizer, own_logs) {
            (Sanitizer::Asan, Some(logs)) => read(logs, None)?,
            (Sanitizer::Asan, None) => Err((
                Unsanitized::NotInstrumented(self.candidate.name.clone()),
                String::new(),
            )),
            (Sanitizer::Valgrind, _) => self.compile_under_valgrind(Role::Candidate, unit)?,
            (Sanitizer::Gpu, _) => return Ok(None),
        };
        let mut memory = MemoryReports::new(sanitizer, Sanitized::Compiler, reports);
        // Released clangs also use uninitialised values, so find which reports the reference
        // shares.
        if let Ok(reports) = &memory.reports
            && reports
                .iter()
                .any(SanitizerReport::is_about_uninitialised_value)
            && self.candidate.kind == self.reference.kind
            && self.candidate.kind != Kind::Offemit
        {
            memory.of_reference = if self.candidate.is_same_as(&self.reference) {
                reports.clone()
            } else {
                self.compile_under_valgrind(Role::Reference, unit)?
                    .unwrap_or_default()
            };
        }
        Ok(Some(memory))
    }

    fn compile_under_valgrind(&self, role: Role, unit: usize) -> Result<Reports> {
        let logs = self.valgrind_logs()?;
        let compilations = self.compile(role, unit, Some(&logs))?;
        let mut failures = compilations
            .iter()
            .filter_map(|compilation| compilation.result.as_ref().err());
        let timed_out = failures.any(|failure| matches!(failure.fault, CompileFault::TimedOut(_)));
        read(
            &logs,
            timed_out.then(|| (Unsanitized::TimedOut, String::new())),
        )
    }

    /// Rebuilds the role's program for the sanitizer. `plain` is its run without one.
    pub(in crate::engine) fn sanitize_program(
        &self,
        role: Role,
        sanitizer: Sanitizer,
        plain: &RunOfProgram,
    ) -> Result<MemoryReports> {
        let reports = |reports| MemoryReports::new(sanitizer, Sanitized::Program, reports);
        let toolchain = self.toolchain(role);
        let mut job = ProgramJob {
            debug: true,
            ..self.program_job(role, plain.device, &plain.target, &plain.varied)
        };
        if sanitizer == Sanitizer::Asan {
            job.asan_runtime = toolchain.asan_runtime(self.bench)?;
            if job.asan_runtime.is_none() {
                return Ok(reports(Err((
                    Unsanitized::NoRuntime(toolchain.name.clone()),
                    String::new(),
                ))));
            }
        }
        let (built, said) = toolchain.build(self.bench, &job)?;
        let Ok(mut program) = built else {
            return Ok(reports(Err((
                Unsanitized::DoesNotBuild,
                quote::link_errors(&said),
            ))));
        };
        program.traces_copies = plain.executable.traces_copies;
        let logs = match sanitizer {
            Sanitizer::Valgrind => Some(self.valgrind_logs()?),
            Sanitizer::Asan => Some(SanitizerLogs::asan(self.bench)?),
            Sanitizer::Gpu => None,
        };
        let checks = logs.as_ref().map_or(Checks::WithHost, Checks::Logged);
        let execution = self.execute(&program, plain.device, checks)?;
        if let Some(skip) = unsimulated(&execution) {
            return Ok(MemoryReports {
                reports: Err(skip),
                ..reports(Ok(Vec::new()))
            });
        }
        let output = &execution.output;
        let doubt = match output.ending {
            Ending::TimedOut(_) => Some(Unsanitized::TimedOut),
            Ending::Exited(127) => Some(Unsanitized::DoesNotStart),
            // Only valgrind's log says that it saw the program to its end. With the others, a
            // changed exit status is the only sign of a report that was lost.
            ending
                if sanitizer != Sanitizer::Valgrind && ending != plain.execution.output.ending =>
            {
                Some(Unsanitized::Unfinished("the program".to_owned()))
            }
            _ => None,
        };
        let doubt = doubt.map(|why| (why, quote::diagnostics(&output.stderr)));
        let found = match (logs, doubt) {
            (Some(logs), doubt) => read(&logs, doubt)?,
            (None, Some(doubt)) if execution.first_error().is_none() => Err(doubt),
            (None, _) => Ok(execution.reports),
        };
        Ok(MemoryReports {
            not_checked: execution.not_checked,
            ..reports(found)
        })
    }
}
