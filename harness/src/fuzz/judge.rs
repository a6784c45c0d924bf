//! Puts a program through the checks of `offcheck test`.

use std::{
    io::Write,
    sync::atomic::{AtomicU64, Ordering},
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use super::{
    Profile, model, render,
    symptom::{Roles, Stage, Symptom},
    tree::Program,
};
use crate::{
    case::Case,
    engine::{Mode, Plan, Settings},
    model::{Class, Device, Language, Role, Verdict},
    toolchain::{Job, Toolchain, Workbench},
};

/// A generated program that is right takes a fraction of a second.
const LONGEST_RUN: Duration = Duration::from_secs(20);
/// Shrinking a hang would take too long otherwise. The result is checked with the longer limit.
const SHORT_RUN: Duration = Duration::from_millis(1500);
/// The least time that a compiler gets for a step of shrinking.
const SHORT_COMPILE: Duration = Duration::from_secs(3);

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

/// How a program is checked.
#[derive(Clone, Copy)]
pub(super) struct Setup<'s> {
    pub(super) candidate: &'s Toolchain,
    pub(super) reference: Option<&'s Toolchain>,
    pub(super) devices: &'s [Device],
    pub(super) extent: Extent,
    pub(super) bench: &'s Workbench,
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
            let mut usual = profile.devices();
            usual.retain(|device| {
                reference
                    .iter()
                    .chain([&candidate])
                    .all(|own| own.targets(*device))
            });
            usual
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
                runs || toolchain.writes_ir(),
                "{toolchain} writes no LLVM IR, so --no-run would leave nothing to check"
            );
            ensure!(
                !runs
                    || executing
                        .iter()
                        .all(|device| toolchain.builds_programs_for(**device)),
                "{toolchain} has no offload runtime for these devices; pass --no-run to check only its IR, if it writes any"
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

    pub(super) fn roles(&self) -> Roles {
        match self.reference {
            Some(_) => Roles::Both,
            None => Roles::Candidate,
        }
    }

    pub(super) fn toolchain(&self, role: Role) -> &Toolchain {
        match (role, &self.reference) {
            (Role::Reference, Some(reference)) => reference,
            _ => &self.candidate,
        }
    }

    /// Names toolchains, as in "the reference clang-22".
    pub(super) fn who(&self, roles: Roles) -> String {
        let candidate = &self.candidate;
        match (roles, &self.reference) {
            (_, None) => candidate.to_string(),
            (Roles::Candidate, _) => format!("the candidate {candidate}"),
            (Roles::Reference, Some(reference)) => format!("the reference {reference}"),
            (Roles::Both, Some(reference)) => format!("both {candidate} and {reference}"),
        }
    }

    /// Every check of the campaign, for some of its toolchains.
    pub(super) fn setup(&self, roles: Roles) -> Setup<'_> {
        Setup {
            candidate: match roles {
                Roles::Reference => self.toolchain(Role::Reference),
                Roles::Candidate | Roles::Both => &self.candidate,
            },
            reference: self.reference.as_ref().filter(|_| roles == Roles::Both),
            devices: &self.devices,
            extent: if self.runs {
                Extent::Both
            } else {
                Extent::Modules
            },
            bench: self.bench,
        }
    }

    /// A workbench for shrinking, on which a compiler that hangs is stopped early.
    pub(super) fn hasty_bench(&self) -> Result<Workbench> {
        let slowest = Duration::from_secs(self.slowest.load(Ordering::Relaxed));
        Workbench::new(slowest.max(SHORT_COMPILE).min(self.bench.timeout))
    }

    /// All that is wrong with the program.
    pub(super) fn symptoms(&self, program: &Program, setup: Setup<'_>) -> Result<Vec<Symptom>> {
        let started = Instant::now();
        let findings = self.with_plan(program, setup, |plan| plan.findings())?;
        if findings
            .iter()
            .all(|(_, finding)| finding.cause.class() != Class::Timeout)
        {
            self.slowest
                .fetch_max(started.elapsed().as_secs(), Ordering::Relaxed);
        }
        Ok(findings
            .into_iter()
            .filter(|(_, finding)| finding.verdict() > Verdict::Known)
            .map(|(device, finding)| Symptom { device, finding })
            .filter(|symptom| self.compares() || symptom.stage() < Stage::Diff)
            .collect())
    }

    /// Whether a difference between the toolchains is a fault, though each is right by itself.
    fn compares(&self) -> bool {
        let is_alike = |reference: &Toolchain| reference.kind == self.candidate.kind;
        self.profile.has_one_contract() || self.reference.as_ref().is_some_and(is_alike)
    }

    /// Writes the program as a case, and asks its plan a question.
    pub(super) fn with_plan<T>(
        &self,
        program: &Program,
        setup: Setup<'_>,
        ask: impl FnOnce(&Plan<'_>) -> Result<T>,
    ) -> Result<T> {
        let Setup {
            candidate,
            reference,
            devices,
            extent,
            bench,
        } = setup;
        let mut answer = model::answer(program)?;
        if extent == Extent::HostRun {
            answer.checks.clone_from(&answer.without_offloading);
            answer.launches = 0;
        }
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
            render::source(program, &answer),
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

        settings.traces_copies = self.compares();
        let plan = Plan::new(&case, candidate, reference, devices, &settings, bench)?;
        ask(&plan.on_capable_devices())
    }
}
