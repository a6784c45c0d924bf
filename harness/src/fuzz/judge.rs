//! Puts a program through the checks of `offcheck test`, and blames each failure on a toolchain.

use std::{
    fmt,
    io::Write,
    sync::atomic::{AtomicU64, Ordering},
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use super::{
    Profile,
    model::{self, Answer},
    render,
    tree::Program,
};
use crate::{
    case::Case,
    engine::{Mode, Plan, Settings},
    model::{
        Cause, Class, CompileFault, Device, Ending, Finding, Language, ProgramFault, Role,
        Signature, Skip, Verdict,
    },
    toolchain::{Job, Toolchain, Workbench},
};

/// A generated program that is right takes a fraction of a second.
const LONGEST_RUN: Duration = Duration::from_secs(20);
/// Shrinking a hang would take too long otherwise. The result is checked with the longer limit.
const SHORT_RUN: Duration = Duration::from_millis(1500);
/// The least time that a compiler gets for a step of shrinking.
const SHORT_COMPILE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Blame {
    Candidate,
    Both,
    Reference,
}

/// The stage of checking at which a symptom appears.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    Compile,
    Audit,
    Run,
    /// Neither toolchain fails, but their IR differs.
    Diff,
    /// Neither toolchain fails, but their programs launch or transfer differently.
    Trace,
}

/// What went wrong, without the names and numbers of one program.
#[derive(Clone, Debug)]
pub(crate) struct Symptom {
    pub(crate) stage: Stage,
    text: String,
    is_hang: bool,
    pub(super) signature: Signature,
}

impl PartialEq for Symptom {
    fn eq(&self, other: &Self) -> bool {
        self.signature.is_same_as(&other.signature)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Failure {
    pub(super) blame: Blame,
    /// The symptoms of the first stage that failed, each with its device and finding. There is
    /// always at least one.
    pub(super) symptoms: Vec<(Symptom, Device, Finding)>,
    /// The symptom of the program's run, if that went wrong after an earlier stage had failed.
    pub(super) outcome: Option<(Symptom, Device)>,
}

/// Checks the programs of one profile.
pub(crate) struct Judge<'b> {
    pub(super) profile: Profile,
    pub(super) candidate: Toolchain,
    /// This is `None` when one toolchain is tested against the model alone.
    pub(super) reference: Option<Toolchain>,
    pub(super) devices: Vec<Device>,
    pub(super) runs: bool,
    pub(super) settings: Settings,
    pub(super) bench: &'b Workbench,
    /// The most seconds that the checks of one program have taken, where nothing hung.
    slowest: AtomicU64,
    /// All programs share one folder, since a driver's answers are cached by folder.
    folder: TempDir,
}

/// Which checks a program gets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    Modules,
    Runs,
    Both,
    /// Only a run, of the program built without offloading.
    HostRun,
    /// Only a run, which counts as a hang if it is not over almost at once.
    ShortRun,
}

impl<'b> Judge<'b> {
    pub(crate) fn new(
        bench: &'b Workbench,
        profile: Profile,
        (candidate, reference): (&str, Option<&str>),
        devices: &[Device],
        runs: bool,
        flags: Vec<String>,
    ) -> Result<Self> {
        let reference = reference.map(|name| bench.toolchain(name)).transpose()?;
        let candidate = bench.toolchain(candidate)?;
        let candidate = candidate.against(reference.as_ref().unwrap_or(&candidate))?;
        let mut devices = if devices.is_empty() {
            profile.devices()
        } else {
            devices.to_vec()
        };
        devices.sort_unstable();
        devices.dedup();
        let executing: Vec<_> = devices
            .iter()
            .filter(|device| profile.runs_on(**device))
            .collect();
        let usual = profile.devices()[0];
        ensure!(
            !runs || !executing.is_empty(),
            "the programs of the profile {profile} run on none of these devices: add `--device {usual}`, or pass --no-run"
        );
        for toolchain in reference.iter().chain([&candidate]) {
            let language = if profile.language() == Language::Fortran {
                "Fortran"
            } else {
                "C++"
            };
            ensure!(
                toolchain.kind.reads(profile.language()),
                "{toolchain} does not read {language}, which the programs of the profile {profile} are in"
            );
            ensure!(
                !runs
                    || executing
                        .iter()
                        .all(|device| toolchain.builds_programs_for(**device)),
                "{toolchain} has no offload runtime (libomptarget); pass --no-run to check its IR only"
            );
        }
        Ok(Self {
            profile,
            candidate,
            reference,
            devices,
            runs,
            settings: Settings::new(Mode::TEST, flags),
            bench,
            slowest: AtomicU64::default(),
            folder: bench.folder()?,
        })
    }

    pub(super) fn blamed(&self, blame: Blame) -> impl Iterator<Item = &Toolchain> {
        let reference = self
            .reference
            .iter()
            .filter(move |_| blame != Blame::Candidate);
        reference.chain((blame != Blame::Reference).then_some(&self.candidate))
    }

    /// Names the blamed toolchain, as in "the reference clang-22".
    pub(crate) fn who(&self, blame: Blame) -> String {
        let candidate = &self.candidate;
        match (blame, &self.reference) {
            (_, None) => candidate.to_string(),
            (Blame::Candidate, _) => format!("the candidate {candidate}"),
            (Blame::Reference, Some(reference)) => format!("the reference {reference}"),
            (Blame::Both, Some(reference)) => format!("both {candidate} and {reference}"),
        }
    }

    /// Runs every check on the program, and returns the findings.
    pub(super) fn examine(&self, program: &Program) -> Result<Vec<(Device, Finding)>> {
        let extent = if self.runs {
            Extent::Both
        } else {
            Extent::Modules
        };
        let started = Instant::now();
        let findings = self.findings(
            program,
            &self.candidate,
            self.reference.as_ref(),
            &self.devices,
            extent,
            self.bench,
        )?;
        if findings
            .iter()
            .all(|(_, own)| own.cause.class() != Class::Timeout)
        {
            self.slowest
                .fetch_max(started.elapsed().as_secs(), Ordering::Relaxed);
        }
        Ok(findings)
    }

    /// A workbench for shrinking, on which a compiler that hangs is stopped early.
    pub(super) fn hasty_bench(&self) -> Result<Workbench> {
        let slowest = Duration::from_secs(self.slowest.load(Ordering::Relaxed));
        Workbench::new(slowest.max(SHORT_COMPILE).min(self.bench.timeout))
    }

    /// The fewest checks that show a symptom that the program has.
    pub(super) fn extent(
        &self,
        program: &Program,
        blame: Blame,
        symptom: &Symptom,
        device: Device,
        bench: &Workbench,
    ) -> Result<Extent> {
        Ok(match symptom.stage {
            // The optimizer and the back end run only when a program is built.
            Stage::Compile
                if self.runs
                    && !self.shows(program, blame, symptom, device, Extent::Modules, bench)? =>
            {
                Extent::Runs
            }
            Stage::Compile | Stage::Audit | Stage::Diff => Extent::Modules,
            Stage::Run if symptom.is_hang => Extent::ShortRun,
            Stage::Run => Extent::Runs,
            Stage::Trace => Extent::Both,
        })
    }

    pub(super) fn shows(
        &self,
        program: &Program,
        blame: Blame,
        symptom: &Symptom,
        device: Device,
        extent: Extent,
        bench: &Workbench,
    ) -> Result<bool> {
        let (candidate, reference) = match (blame, &self.reference) {
            (Blame::Reference, Some(reference)) => (reference, None),
            (Blame::Candidate, _) if symptom.stage < Stage::Diff => (&self.candidate, None),
            (_, reference) => (&self.candidate, reference.as_ref()),
        };
        let findings = self.findings(program, candidate, reference, &[device], extent, bench)?;
        Ok(failures(&findings).iter().any(|failure| {
            let is_shown = failure.has(symptom)
                || failure
                    .outcome
                    .as_ref()
                    .is_some_and(|(own, _)| own == symptom);
            is_shown && (reference.is_none() || failure.blame == blame)
        }))
    }

    pub(super) fn findings(
        &self,
        program: &Program,
        candidate: &Toolchain,
        reference: Option<&Toolchain>,
        devices: &[Device],
        extent: Extent,
        bench: &Workbench,
    ) -> Result<Vec<(Device, Finding)>> {
        self.findings_against(
            (program, &model::answer(program)?),
            (candidate, reference),
            devices,
            extent,
            bench,
        )
    }

    /// Whether the program passes with every region on the host.
    pub(super) fn passes_without_offloading(
        &self,
        program: &Program,
        toolchain: &Toolchain,
    ) -> Result<bool> {
        let checks = model::answer(program)?.without_offloading;
        let answer = Answer {
            without_offloading: Vec::new(),
            checks,
            launches: 0,
        };
        Ok(self
            .findings_against(
                (program, &answer),
                (toolchain, None),
                &[Device::X86_64],
                Extent::HostRun,
                self.bench,
            )?
            .is_empty())
    }

    fn findings_against(
        &self,
        (program, answer): (&Program, &Answer),
        (candidate, reference): (&Toolchain, Option<&Toolchain>),
        devices: &[Device],
        extent: Extent,
        bench: &Workbench,
    ) -> Result<Vec<(Device, Finding)>> {
        let mut file = tempfile::Builder::new()
            .prefix("program")
            .suffix(&format!(".{}", program.extension()))
            .tempfile_in(&self.folder)?;
        // A saved case starts with a comment line. The blank line keeps the line numbers in facts
        // equal.
        let name = file
            .path()
            .file_name()
            .unwrap_or_default()
            .display()
            .to_string();
        write!(
            file,
            "\n{}{}",
            render::source(program, answer),
            render::unit_directives(program, &name)
        )?;
        if extent != Extent::Modules {
            writeln!(
                file,
                "{} launches: {}",
                program.language.directive_marker(),
                answer.launches
            )?;
        }
        let case = Case::load_scratch(file.path())?;
        let mut settings = self.settings.clone();
        settings.only_runs = matches!(extent, Extent::Runs | Extent::HostRun | Extent::ShortRun);
        let limit = if extent == Extent::ShortRun {
            SHORT_RUN
        } else {
            LONGEST_RUN
        };
        settings.run_timeout = Some(limit.min(self.bench.timeout));
        settings
            .flags
            .extend((extent == Extent::HostRun).then(|| Job::NO_TARGETS.to_owned()));
        settings.checks_races = true;
        // offemit and clang lay out structs' slots differently on purpose, so the model judges each.
        let compares =
            !self.profile.has_tests() || reference.is_some_and(|own| own.kind == candidate.kind);
        settings.traces_copies = compares;
        let mut plan = Plan::new(&case, candidate, reference, devices, &settings, bench)?;
        if self.profile.runs_on(Device::Nvptx64) {
            plan = plan.on_capable_devices();
        }
        let mut findings = Vec::new();
        for judgement in plan.judge()? {
            let own = judgement.outcome.findings.into_iter();
            findings.extend(own.map(|finding| (judgement.device, finding)));
        }
        findings.retain(|(_, finding)| {
            finding.verdict() > Verdict::Known && (compares || symptom(finding).stage < Stage::Diff)
        });
        Ok(findings)
    }
}

impl Failure {
    /// The symptom of the program's run, unless several earlier symptoms could have caused it.
    pub(super) fn harm(&self) -> Option<&(Symptom, Device)> {
        let is_single = self
            .symptoms
            .iter()
            .all(|(own, ..)| *own == self.symptoms[0].0);
        self.outcome.as_ref().filter(|_| is_single)
    }

    pub(super) fn has(&self, symptom: &Symptom) -> bool {
        self.symptoms.iter().any(|(own, ..)| own == symptom)
    }
}

/// Returns at most one failure for each toolchain. A difference counts only if neither has a fault.
pub(super) fn failures(findings: &[(Device, Finding)]) -> Vec<Failure> {
    let blamed = |blame, keeps: &dyn Fn(&Finding) -> bool| {
        let own = findings.iter().filter(|(_, finding)| keeps(finding));
        let mut symptoms: Vec<_> = own
            .map(|(device, finding)| (symptom(finding), *device, finding.clone()))
            .collect();
        let first = symptoms.iter().map(|(symptom, ..)| symptom.stage).min()?;
        let outcome = symptoms
            .iter()
            .find(|(own, ..)| own.stage > first && own.stage == Stage::Run);
        let outcome = outcome.map(|(own, device, _)| (own.clone(), *device));
        symptoms.retain(|(symptom, ..)| symptom.stage == first);
        Some(Failure {
            blame,
            symptoms,
            outcome,
        })
    };
    let candidate = blamed(Blame::Candidate, &|finding| {
        is_fault_of(Role::Candidate, finding)
    });
    let reference = blamed(Blame::Reference, &|finding| {
        is_fault_of(Role::Reference, finding)
    });
    match (candidate, reference) {
        (None, None) => blamed(Blame::Candidate, &|_| true).into_iter().collect(),
        (Some(candidate), Some(reference)) if candidate.has(&reference.symptoms[0].0) => {
            vec![Failure {
                blame: Blame::Both,
                ..reference
            }]
        }
        (candidate, reference) => candidate.into_iter().chain(reference).collect(),
    }
}

/// A valid program that no toolchain compiles is the fault of each.
pub(super) fn is_fault_of(role: Role, finding: &Finding) -> bool {
    matches!(
        finding.cause,
        Cause::Skipped(Skip::Invalid(_) | Skip::Unsimulated(_))
    ) || finding
        .cause
        .party()
        .is_some_and(|party| party.role.unwrap_or(Role::Candidate) == role)
}

fn symptom(finding: &Finding) -> Symptom {
    let cause = &finding.cause;
    let (stage, text) = match cause {
        Cause::Compile {
            fault: CompileFault::Rejected,
            gist,
            ..
        }
        | Cause::Skipped(Skip::Invalid(gist)) => {
            (Stage::Compile, format!("rejects valid code: {gist}"))
        }
        Cause::Compile { .. } => (Stage::Compile, cause.kind_of_failure()),
        Cause::Skipped(Skip::Unsimulated(_)) => (Stage::Run, cause.title()),
        Cause::Audit { rule, .. } => (Stage::Audit, format!("audit {rule}")),
        // A generated program prints a line like this for each wrong value.
        Cause::Program {
            fault: ProgramFault::Ended(Ending::Exited(_)),
            gist,
            ..
        } if gist.starts_with("check ") => {
            (Stage::Run, "its program computes a wrong result".to_owned())
        }
        Cause::Program { .. } => (Stage::Run, format!("its {}", cause.kind_of_failure())),
        Cause::Programs(_) => (Stage::Trace, cause.title()),
        Cause::Skipped(Skip::UnstableOutput | Skip::UnstableTrace) => (Stage::Trace, cause.title()),
        _ => (Stage::Diff, cause.title()),
    };
    Symptom {
        stage,
        text,
        is_hang: cause.class() == Class::Timeout,
        signature: cause.signature(),
    }
}

impl fmt::Display for Symptom {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)
    }
}
