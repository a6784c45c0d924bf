//! One toolchain's program must link, and must do what the case expects.

use anyhow::Result;

use super::{Checker, Conclusion, Record, compile::failure_finding};
use crate::{
    engine::{
        Settings,
        observe::{Observation, Program, RunOfProgram},
        quote,
    },
    model::{Cause, CompileFault, Finding, ProgramFault, Role, Step, gist},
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
        let finding = |fault, said: &str, detail| {
            Finding::new(Cause::Program {
                party: party.clone(),
                fault,
                gist: gist::of_message(said),
            })
            .detail(detail)
        };
        Ok(match &seen.programs[self.0 as usize] {
            Err(conclusion) => conclusion.clone(),
            Ok(Program::Unbuilt { fault, stderr }) => {
                record.findings.push(match fault {
                    CompileFault::Rejected => {
                        let errors = quote::link_errors(stderr);
                        finding(ProgramFault::DoesNotLink, &errors, errors.clone())
                    }
                    fault => failure_finding(party.clone(), None, fault, stderr),
                });
                Conclusion::Blocked
            }
            Ok(Program::Ran(RunOfProgram {
                execution, fault, ..
            })) => {
                let output = &execution.output;
                let said = output.complaint();
                record.findings.extend(fault.map(|fault| match fault {
                    ProgramFault::Launches { .. } => {
                        finding(fault, "", quote::diagnostics(&execution.trace.join("\n")))
                    }
                    ProgramFault::NoLaunch => {
                        finding(fault, "", quote::diagnostics(&output.stderr))
                    }
                    _ => finding(fault, said, quote::diagnostics(said)),
                }));
                record.applied.extend(
                    seen.expectation
                        .iter()
                        .flat_map(|expectation| &expectation.lines),
                );
                Conclusion::Ran
            }
        })
    }
}
