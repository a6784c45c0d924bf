//! Builds and runs each toolchain's program.

use anyhow::{Context, Result};

use super::Observation;
use crate::{
    case::{Case, Directive},
    engine::{Mode, Plan, check::Conclusion},
    model::{CompileFault, Device, Ending, ProgramFault, Role, Skip},
    toolchain::{Execution, ProgramJob, SanitizerLogs},
};

/// What a case's `run` and `launches` lines ask: exit with 0, after launching a kernel.
pub(in crate::engine) struct Expectation {
    /// The exact number of launches, if the case gives one.
    launches: Option<usize>,
    /// The line numbers of the directives that this expectation satisfies.
    pub(in crate::engine) lines: Vec<usize>,
}

pub(in crate::engine) enum Program {
    Unbuilt { fault: CompileFault, stderr: String },
    Ran(RunOfProgram),
}

pub(in crate::engine) struct RunOfProgram {
    pub(in crate::engine) device: Device,
    pub(in crate::engine) executable: Vec<u8>,
    pub(in crate::engine) execution: Execution,
    /// What is wrong with this run, whatever the other toolchain's program does.
    pub(in crate::engine) fault: Option<ProgramFault>,
}

impl Expectation {
    pub(super) fn of(plan: &Plan<'_>, device: Device) -> Option<Self> {
        let directives = plan
            .case
            .directives(plan.setting(Role::Reference, device, 0));
        let asked: Vec<_> = directives
            .filter_map(|(line, directive)| match directive {
                Directive::Run(launches) => Some((line, *launches)),
                _ => None,
            })
            .collect();
        let launches = asked.iter().map(|(_, launches)| *launches).max()?;
        let met = asked
            .iter()
            .filter(|(_, own)| own.is_none() || *own == launches);
        Some(Self {
            launches,
            lines: met.map(|(line, _)| *line).collect(),
        })
    }
}

/// Without an expectation, only a crash or a hang counts as a fault.
fn fault(execution: &Execution, expectation: Option<&Expectation>) -> Option<ProgramFault> {
    let made = execution.launches;
    match (
        execution.output.ending,
        expectation.map(|expectation| expectation.launches),
    ) {
        (ending @ (Ending::TimedOut(_) | Ending::Signalled(_)), _)
        | (ending @ Ending::Exited(1..), Some(_)) => Some(ProgramFault::Ended(ending)),
        (_, Some(None | Some(1..))) if made == 0 => Some(ProgramFault::NoLaunch),
        (_, Some(Some(wanted))) if made != wanted => Some(ProgramFault::Launches { made, wanted }),
        _ => None,
    }
}

/// Each role's program, or why it has none.
pub(super) fn observe(seen: &Observation<'_>) -> Result<[Result<Program, Conclusion>; 2]> {
    let Observation { plan, device, .. } = *seen;
    let expectation = seen.expectation.as_ref();
    let observe = |role, obstacle| match obstacle {
        Some(obstacle) => Ok(Err(obstacle)),
        None => plan.build_and_run(role, device, expectation),
    };
    let [old, new] = Role::BOTH.map(|role| why_no_programs(seen).or_else(|| seen.obstacle(role)));
    let (old, new) = rayon::join(
        || observe(Role::Reference, old),
        || observe(Role::Candidate, new),
    );
    Ok([old?, new?])
}

fn why_no_programs(seen: &Observation<'_>) -> Option<Conclusion> {
    let Observation { plan, device, .. } = *seen;
    let skipped = |skip: Skip| Some(Conclusion::skipped(skip));
    if plan.settings.mode != (Mode::Diff { run: true })
        && !(plan.settings.mode.is_test() && seen.expectation.is_some())
    {
        return Some(Conclusion::NotApplicable(
            "no `run` or `launches` line applies",
        ));
    }
    if plan.is_unreadable() {
        return Some(Conclusion::Blocked);
    }
    if device != Case::RUN_DEVICE {
        // `diff --run` asks to run every file, so a file that cannot run is skipped, not passed.
        let is_left_out =
            !plan.settings.mode.is_test() && !plan.devices.contains(&Case::RUN_DEVICE);
        return match is_left_out && !plan.leaves_programs_to_another {
            true => skipped(Skip::NoExecutor),
            false => Some(Conclusion::NotApplicable(
                "programs run only on the x86_64 device",
            )),
        };
    }
    if plan.leaves_programs_to_another {
        return Some(Conclusion::NotApplicable(
            "the reference has no offload runtime; another one runs the program",
        ));
    }
    let without_runtime = plan
        .roles()
        .find(|role| !plan.toolchain(*role).builds_programs())?;
    skipped(Skip::NoRuntime(plan.party(without_runtime)))
}

impl Plan<'_> {
    pub(super) fn program_job(&self, role: Role, device: Device) -> ProgramJob {
        let units = (0..self.case.units.len())
            .map(|unit| self.job(role, device, unit))
            .collect();
        ProgramJob {
            device,
            units,
            debug: false,
            asan_runtime: None,
        }
    }

    pub(in crate::engine) fn execute(
        &self,
        program: &[u8],
        device: Device,
        logs: Option<&SanitizerLogs>,
    ) -> Result<Execution> {
        let executor = self
            .bench
            .executor(device)
            .with_context(|| format!("nothing runs programs on {device}"))?;
        executor.run(program, self.bench, logs)
    }

    fn build_and_run(
        &self,
        role: Role,
        device: Device,
        expectation: Option<&Expectation>,
    ) -> Result<Result<Program, Conclusion>> {
        let built = self
            .toolchain(role)
            .build(self.bench, &self.program_job(role, device))?;
        let lacks_main = ["undefined reference to `main'", "undefined symbol: main\n"];
        Ok(match built.result {
            Err(_)
                if expectation.is_none()
                    && lacks_main.iter().any(|words| built.stderr.contains(words)) =>
            {
                Err(Conclusion::skipped(Skip::NoMain))
            }
            Err(fault) => Ok(Program::Unbuilt {
                fault,
                stderr: built.stderr,
            }),
            Ok(executable) => {
                let execution = self.execute(&executable, device, None)?;
                let fault = fault(&execution, expectation);
                Ok(Program::Ran(RunOfProgram {
                    device,
                    executable,
                    execution,
                    fault,
                }))
            }
        })
    }
}

impl Observation<'_> {
    /// The role's run, or why there was none.
    pub(in crate::engine) fn run(&self, role: Role) -> Result<&RunOfProgram, Conclusion> {
        match &self.programs[role as usize] {
            Ok(Program::Ran(run)) => Ok(run),
            Ok(Program::Unbuilt { .. }) => Err(Conclusion::Blocked),
            Err(conclusion) => Err(conclusion.clone()),
        }
    }

    /// Like `run`, but a run with a fault blocks the checks that depend on it.
    pub(in crate::engine) fn sound_run(&self, role: Role) -> Result<&RunOfProgram, Conclusion> {
        self.run(role).and_then(|run| {
            if run.fault.is_none() {
                Ok(run)
            } else {
                Err(Conclusion::Blocked)
            }
        })
    }
}
