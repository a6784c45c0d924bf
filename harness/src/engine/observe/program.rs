//! Builds and runs each toolchain's program.

use anyhow::{Context, Result, bail};

use super::Observation;
use crate::{
    case::Directive,
    engine::{Plan, check::Conclusion},
    model::{
        CommonFlags, CompileFault, Device, Ending, Finding, Gpu, Language, Produced, ProgramFault,
        Role, Skip,
    },
    toolchain::{Checks, Execution, ProgramJob, Runnable, Simulator, Target, lit::LitCode},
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
    Ran(Box<RunOfProgram>),
}

pub(in crate::engine) struct RunOfProgram {
    pub(in crate::engine) device: Device,
    pub(in crate::engine) target: Target,
    /// What `--vary-flags` added.
    pub(in crate::engine) varied: CommonFlags,
    pub(in crate::engine) executable: Runnable,
    pub(in crate::engine) execution: Execution,
    /// Whether a first run, which traced the transfers, timed out.
    pub(in crate::engine) hung_while_traced: bool,
    /// What is wrong with this run, whatever the other toolchain's program does.
    pub(in crate::engine) fault: Option<ProgramFault>,
}

impl RunOfProgram {
    /// A word that varies may come out the same twice, and one rerun shows little of its range.
    pub(in crate::engine) const MOST_RUNS: usize = 4;
}

impl Expectation {
    pub(super) fn of(plan: &Plan<'_>, device: Device) -> Option<Self> {
        let asked: Vec<_> = plan
            .run_directives(device)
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

/// The skip for a run that the simulator had to give up, unless it had already found an error.
pub(super) fn unsimulated(execution: &Execution) -> Option<Box<Finding>> {
    let report = execution
        .unsimulated
        .as_ref()
        .filter(|_| execution.first_error().is_none())?;
    let skip = Finding::from(Skip::Unsimulated(report.headline.clone()));
    Some(skip.detail(&report.text).into())
}

/// The skip for a lit test that shows nothing about its program.
fn unrun_test(execution: &Execution) -> Option<Box<Finding>> {
    let result = execution.lit.as_ref()?;
    let skip = match (result.code, Simulator::refusal(&result.output)) {
        (LitCode::Unsupported, _) => {
            Finding::from(Skip::UnsupportedTest).detail(result.output.trim())
        }
        (LitCode::Unresolved, _) => {
            let cause = result
                .output
                .trim_end()
                .lines()
                .next_back()
                .unwrap_or_default();
            Finding::from(Skip::UnresolvedTest).detail(cause)
        }
        (LitCode::Pass, _) if !result.ran_program => Skip::NothingRun.into(),
        (LitCode::Fail, Some(refusal)) => Skip::Unsimulated(refusal.to_owned()).into(),
        _ => return None,
    };
    Some(skip.into())
}

/// Without an expectation, only a crash, a hang or a failed check of the GPU counts as a fault.
fn fault(execution: &Execution, expectation: Option<&Expectation>) -> Option<ProgramFault> {
    if let Some(result) = &execution.lit {
        let has_passed = matches!(result.code, LitCode::Pass | LitCode::Xpass);
        return (!has_passed).then_some(ProgramFault::FailsTest);
    }
    if let Some(report) = execution.first_error() {
        return Some(ProgramFault::OnGpu(report.headline.clone()));
    }
    let (made, ending) = (execution.launches, execution.output.ending);
    match (ending, expectation.map(|expectation| expectation.launches)) {
        (ending @ (Ending::TimedOut(_) | Ending::Signalled(_)), _)
        | (ending @ Ending::Exited(1..), Some(_)) => Some(ProgramFault::Ended(ending)),
        (_, Some(None | Some(1..))) if made == 0 => Some(ProgramFault::NoLaunch),
        (_, Some(Some(wanted))) if made != wanted => Some(ProgramFault::Launches { made, wanted }),
        _ => None,
    }
}

/// Each role's program, or why it has none.
pub(super) fn observe(seen: &Observation<'_>) -> Result<[Result<Program, Conclusion>; 2]> {
    let target = match target(seen)? {
        Ok(target) => target,
        Err(conclusion) => return Ok([Err(conclusion.clone()), Err(conclusion)]),
    };
    let Observation { plan, device, .. } = *seen;
    let expectation = seen.expectation.as_ref();
    let observe = |role, obstacle| match obstacle {
        Some(obstacle) => Ok(Err(obstacle)),
        None => plan.build_and_run(role, device, &target, expectation),
    };
    let [old, new] = Role::BOTH.map(|role| seen.obstacle(role));
    let (old, new) = rayon::join(
        || observe(Role::Reference, old),
        || observe(Role::Candidate, new),
    );
    Ok([old?, new?])
}

/// What the programs are built for, or why there are none.
fn target(seen: &Observation<'_>) -> Result<Result<Target, Conclusion>> {
    let Observation { plan, device, .. } = *seen;
    if !plan.wants_programs() || plan.settings.mode.is_test() && seen.expectation.is_none() {
        return Ok(Err(Conclusion::NotApplicable(
            "no `run` or `launches` line applies",
        )));
    }
    if plan.is_unreadable() {
        return Ok(Err(Conclusion::Blocked));
    }
    if plan.leaves_programs_to_another && plan.runs_on(device) {
        return Ok(Err(Conclusion::NotApplicable(
            match plan.reference.builds_programs() {
                true => "another reference runs the program",
                false => "the reference has no offload runtime; another one runs the program",
            },
        )));
    }
    let without_runtime = plan
        .roles()
        .find(|role| !plan.toolchain(*role).builds_programs_for(device));
    Ok(match without_runtime.filter(|_| plan.runs_on(device)) {
        Some(role) => Err(Conclusion::skipped(Skip::NoRuntime(plan.party(role)))),
        None => plan.target(device)?,
    })
}

impl Plan<'_> {
    /// What `--vary-flags` adds to the role's program.
    pub(in crate::engine) fn varied_flags(&self, role: Role, device: Device) -> CommonFlags {
        let applies = (role == Role::Candidate || self.lone_role.is_some())
            && self.candidate.kind.reads(Language::C)
            && self.case.script().is_none()
            && !self.case.is_application();
        let Some(round) = self.settings.flag_round.filter(|_| applies) else {
            return CommonFlags::default();
        };
        let name = self.case.path.file_name().unwrap_or_default().display();
        let release = self.candidate.release;
        let mut flags = CommonFlags::named_by(&format!("{name} {device} {release} {round}"));
        flags.suit(release);
        flags
    }

    pub(super) fn program_job(
        &self,
        role: Role,
        device: Device,
        target: &Target,
        varied: &CommonFlags,
    ) -> ProgramJob {
        let unit = |unit| {
            let mut job = self.job(role, device, unit);
            // The last flag wins, so they come after the pinned ones and before a case's own.
            let pinned = job.language.pinned_flags();
            let given = job.flags.iter().zip(pinned);
            let at = given.take_while(|(flag, pinned)| flag == *pinned).count();
            job.flags.splice(at..at, varied.words().map(String::from));
            job
        };
        let units = (0..self.case.units.len()).map(unit).collect();
        let own = self
            .run_directives(device)
            .flat_map(|(_, directive)| match directive {
                Directive::Arguments(words) => &words[..],
                _ => &[],
            });
        ProgramJob {
            target: target.clone(),
            units,
            script: self.case.script().cloned(),
            flags: self.settings.flags.clone(),
            arguments: own.chain(&self.settings.arguments).cloned().collect(),
            timeout: self.settings.run_timeout.unwrap_or(self.bench.timeout),
            debug: false,
            asan_runtime: None,
        }
    }

    pub(in crate::engine) fn run_again(&self, run: &RunOfProgram) -> Result<Execution> {
        self.execute(&run.executable, run.device, Checks::Usual)
    }

    /// What the program produces if its clocks jump. That shows which words are times, unless the
    /// program then does other work, as one with a time limit does.
    pub(in crate::engine) fn run_with_jumping_clock(
        &self,
        run: &RunOfProgram,
    ) -> Result<Option<Produced>> {
        let usual = &run.execution;
        if usual.output.ending.is_timeout() || usual.lit.is_some() {
            return Ok(None);
        }
        let jumped = self.execute(&run.executable, run.device, Checks::JumpingClock)?;
        let did_the_same =
            jumped.output.ending == usual.output.ending && jumped.has_trace_of(usual);
        Ok(did_the_same.then(|| jumped.produced()))
    }

    pub(super) fn execute(
        &self,
        program: &Runnable,
        device: Device,
        checks: Checks<'_>,
    ) -> Result<Execution> {
        let executor = self
            .bench
            .executor(device, self.settings.gpu)
            .with_context(|| format!("nothing runs programs on {device}"))?;
        executor.run(program, self.bench, checks)
    }

    fn build_and_run(
        &self,
        role: Role,
        device: Device,
        target: &Target,
        expectation: Option<&Expectation>,
    ) -> Result<Result<Program, Conclusion>> {
        let build = |varied: &CommonFlags| {
            let job = self.program_job(role, device, target, varied);
            self.toolchain(role).build(self.bench, &job)
        };
        let mut varied = self.varied_flags(role, device);
        let (mut built, mut said) = build(&varied)?;
        if matches!(built, Err(CompileFault::Rejected)) && varied.is_too_new_for(&said) {
            varied.drop_version();
            (built, said) = build(&varied)?;
        }
        if let (Err(_), Some(refusal)) = (&built, Simulator::refusal(&said)) {
            let skip = Finding::from(Skip::Unsimulated(refusal.to_owned()));
            return Ok(Err(Conclusion::Skipped(skip.into())));
        }
        let lacks_main = ["undefined reference to `main'", "undefined symbol: main\n"];
        Ok(match built {
            Err(_)
                if expectation.is_none()
                    && !self.case.is_application()
                    && lacks_main.iter().any(|words| said.contains(words)) =>
            {
                Err(Conclusion::skipped(Skip::NoMain))
            }
            // Only now is it known that the application has Fortran kernels.
            Err(_)
                if self.case.is_application()
                    && (role, device) == (Role::Reference, Device::X86_64)
                    && said.contains("__kmpc_target_init") =>
            {
                bail!("flang's kernels do not link for x86_64; pass --device nvptx64")
            }
            Err(fault) => Ok(Program::Unbuilt {
                fault,
                stderr: said,
            }),
            Ok(mut executable) => {
                executable.traces_copies = self.settings.traces_copies;
                let mut execution = self.execute(&executable, device, Checks::Usual)?;
                // libomptarget deadlocks if it traces an update of a struct with an attached pointer.
                let hung_while_traced = execution.output.ending.is_timeout()
                    && execution.ended_in_update
                    && execution.trace.last().is_some_and(|last| !last.is_launch());
                if hung_while_traced {
                    executable.traces_copies = false;
                    execution = self.execute(&executable, device, Checks::Usual)?;
                }
                if let Some(skip) = unsimulated(&execution).or_else(|| unrun_test(&execution)) {
                    return Ok(Err(Conclusion::Skipped(skip)));
                }
                let fault = fault(&execution, expectation);
                Ok(Program::Ran(Box::new(RunOfProgram {
                    device,
                    target: target.clone(),
                    varied,
                    executable,
                    execution,
                    hung_while_traced,
                    fault,
                })))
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

    /// The GPU that the programs used.
    pub(in crate::engine) fn gpu(&self) -> Option<Gpu> {
        let runs = Role::BOTH
            .into_iter()
            .filter_map(|role| self.run(role).ok());
        runs.filter_map(|run| run.execution.gpu.clone())
            .reduce(Gpu::plus)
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
