//! One toolchain's program must link, and must do what the case expects.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::{Checker, Conclusion, Record, compile::failure_finding, sanitize};
use crate::{
    engine::{
        Settings,
        observe::{Observation, Program, RunOfProgram},
        quote,
    },
    model::{
        Cause, CompileFault, Excuse, ExcuseSource, Finding, Matcher, Party, ProgramFault, Role,
        Sanitized, Sanitizer, Severity, Step, gist,
    },
    toolchain::{Execution, lit::LitCode},
};

pub(super) struct RunProgram(pub(super) Role);

impl Checker for RunProgram {
    fn step(&self) -> Step {
        Step::Run(self.0)
    }

    fn is_planned(&self, settings: &Settings) -> bool {
        settings.mode.runs_programs()
    }

    fn check(&self, seen: &Observation<'_>, record: &mut Record) -> Result<Conclusion> {
        let party = seen.plan.party(self.0);
        let program = &seen.programs[self.0 as usize];
        let varied = match program {
            Ok(Program::Ran(run)) => Vec::from_iter(run.varied.words()),
            _ => Vec::from_iter(seen.plan.varied_flags(self.0, seen.device).words()),
        };
        let finding = |fault, said: &str, mut detail: String| {
            if !varied.is_empty() {
                detail = format!("--vary-flags added {}\n{detail}", varied.join(" "));
            }
            Finding::new(Cause::Program {
                party: party.clone(),
                fault,
                gist: gist::of_message(said),
            })
            .detail(detail)
        };
        Ok(match program {
            Err(conclusion) => conclusion.clone(),
            Ok(Program::Unbuilt { fault, stderr }) => {
                record.findings.push(match fault {
                    // Where no compile went before, an error at a line of the source is not the link's.
                    CompileFault::Rejected if seen.plan.has_ir() || !is_about_source(stderr) => {
                        let errors = quote::link_errors(stderr);
                        let heading = if seen.plan.case.is_application() {
                            "--app-build failed:\n"
                        } else {
                            ""
                        };
                        finding(
                            ProgramFault::DoesNotLink,
                            &errors,
                            format!("{heading}{errors}"),
                        )
                    }
                    fault => failure_finding(party.clone(), None, fault, stderr),
                });
                Conclusion::Blocked
            }
            Ok(Program::Ran(run)) => {
                let RunOfProgram {
                    execution, fault, ..
                } = &**run;
                let output = &execution.output;
                let said = output.complaint();
                let failure = fault.clone().map(|fault| match fault {
                    ProgramFault::FailsTest => {
                        let log = execution.lit.as_ref().map_or("", |result| &result.output);
                        let (line, printed) = quote::failed_run_line(log);
                        let report = execution.first_error().map(|report| report.text.clone());
                        Finding {
                            line,
                            ..finding(fault, &printed, report.unwrap_or(printed.clone()))
                        }
                    }
                    ProgramFault::OnGpu(_) => {
                        let report = execution.first_error();
                        finding(
                            fault,
                            "",
                            report.map(|own| own.text.clone()).unwrap_or_default(),
                        )
                    }
                    ProgramFault::Launches { .. } => finding(
                        fault,
                        "",
                        quote::diagnostics(
                            &execution
                                .trace
                                .iter()
                                .map(|event| format!("{event}\n"))
                                .collect::<String>(),
                        ),
                    ),
                    ProgramFault::NoLaunch => {
                        finding(fault, "", quote::diagnostics(&output.stderr))
                    }
                    _ => finding(fault, said, quote::diagnostics(said)),
                });
                record
                    .excuses
                    .extend(expected_failure(execution, &party, failure.as_ref()));
                record.findings.extend(failure);
                let toolchain = seen.plan.toolchain(self.0);
                let foreign_libomp = toolchain
                    .foreign_libomp()
                    .map(|libomp| [toolchain.release, libomp]);
                record.coverage.foreign_libomp.extend(foreign_libomp);
                if run.hung_while_traced && fault.is_none() {
                    let detail = "libomptarget deadlocks if it traces an update of a struct with an attached pointer";
                    record
                        .findings
                        .push(Finding::new(Cause::UntracedCopies(party.clone())).detail(detail));
                }
                let remarks = execution
                    .reports
                    .iter()
                    .filter(|report| report.severity < Severity::Error);
                record.findings.extend(remarks.map(|report| {
                    sanitize::finding(party.clone(), Sanitizer::Gpu, Sanitized::Program, report)
                }));
                record.applied.extend(
                    seen.expectation
                        .iter()
                        .flat_map(|expectation| &expectation.lines),
                );
                let settings = seen
                    .plan
                    .run_directives(seen.device)
                    .filter(|(_, directive)| directive.is_about_runs());
                record.applied.extend(settings.map(|(line, _)| line));
                Conclusion::Ran
            }
        })
    }
}

/// As in lit, a test that is marked `XFAIL` may fail, and must.
fn expected_failure(
    execution: &Execution,
    party: &Party,
    failure: Option<&Finding>,
) -> Option<Excuse> {
    let matcher = match (execution.lit.as_ref()?.code, failure) {
        (LitCode::Xfail, Some(failure)) => Matcher::Exactly(failure.clone().into()),
        (LitCode::Xpass, _) => Matcher::Test(|_| false),
        _ => return None,
    };
    let source = ExcuseSource::ExpectedFailure(party.clone());
    Some(Excuse::new(source, matcher, "the test is marked XFAIL"))
}

fn is_about_source(stderr: &str) -> bool {
    static ERROR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m):\d+:\d+: (fatal error|error|sorry, unimplemented):|^(Fatal )?Error: ")
            .expect("valid")
    });
    ERROR.is_match(stderr)
}
