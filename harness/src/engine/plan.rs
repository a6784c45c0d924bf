//! What is to be checked: one case, with one reference, on each of its devices.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, ensure};

use super::{decoded::Depth, placement::Placement};
use crate::{
    case::{Case, Directive, Line, Setting},
    model::{Device, Glob, GpuKind, Leeway, Party, Role, Sanitizer, Scope},
    toolchain::{Job, Kind, Toolchain, Workbench},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Run every check. With `bless`, goldens are written rather than compared.
    Test {
        bless: bool,
    },
    /// Compare the toolchains, and with `run` their programs.
    Diff {
        run: bool,
    },
    Audit,
}

impl Mode {
    pub(crate) const TEST: Self = Self::Test { bless: false };

    pub(super) fn is_test(self) -> bool {
        matches!(self, Self::Test { .. })
    }

    pub(super) fn runs_programs(self) -> bool {
        matches!(self, Self::Test { .. } | Self::Diff { run: true })
    }
}

/// How much of two modules' text a diff goes through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TextDiff {
    Omitted,
    /// It stops at more differences than a report shows.
    FirstParts,
    /// A baseline must know every difference.
    Whole,
}

/// The settings that all cases of a run share.
#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) mode: Mode,
    /// The command line's flags, which are added to every compile.
    pub(crate) flags: Vec<String>,
    pub(crate) gpu: GpuKind,
    pub(crate) sanitizer: Option<Sanitizer>,
    /// The absolute paths of valgrind's suppression files.
    pub(super) suppressions: Vec<PathBuf>,
    pub(crate) allowed: Vec<Glob>,
    /// Whether each [`super::Judgement`] holds the text of the candidate's contracts.
    pub(crate) keeps_contracts: bool,
    /// Whether each holds what the candidate's program did, in several runs.
    pub(crate) keeps_runs: bool,
    /// Whether only the programs are checked, and not the modules or the compilers.
    pub(crate) only_runs: bool,
    /// Whether a program that one reference runs is left out with the later ones.
    pub(crate) runs_once: bool,
    /// If set, the candidate's programs get common flags, which differ by case and by this number.
    pub(crate) flag_round: Option<u32>,
    /// What programs are started with, after a case's own arguments.
    pub(crate) arguments: Vec<String>,
    pub(crate) leeway: Leeway,
    pub(crate) text_diff: TextDiff,
    /// Whether device modules are taken after LLVM's optimizer.
    pub(crate) optimized: bool,
    /// Whether the runtime's trace has the transfers as well as the launches.
    pub(crate) traces_copies: bool,
    /// The limit for a program's run, if that is not the compilers'.
    pub(crate) run_timeout: Option<Duration>,
}

impl Settings {
    pub(crate) fn new(mode: Mode, flags: Vec<String>) -> Self {
        Self {
            mode,
            flags,
            gpu: GpuKind::default(),
            sanitizer: None,
            suppressions: Vec::new(),
            allowed: Vec::new(),
            keeps_contracts: false,
            keeps_runs: false,
            only_runs: false,
            runs_once: false,
            flag_round: None,
            arguments: Vec::new(),
            leeway: Leeway::default(),
            text_diff: TextDiff::FirstParts,
            optimized: false,

            traces_copies: true,
            run_timeout: None,
        }
    }

    /// Sets the sanitizer, and fails early if valgrind or a suppression file is missing.
    pub(crate) fn sanitized(
        self,
        sanitizer: Option<Sanitizer>,
        suppressions: &[PathBuf],
    ) -> Result<Self> {
        if sanitizer == Some(Sanitizer::Valgrind) {
            ensure!(which::which("valgrind").is_ok(), "valgrind is not on PATH");
        }
        let locate = |path: &PathBuf| {
            path.canonicalize()
                .with_context(|| format!("cannot read {}", path.display()))
        };
        Ok(Self {
            sanitizer,
            suppressions: suppressions.iter().map(locate).collect::<Result<_>>()?,
            ..self
        })
    }
}

pub(crate) struct Plan<'a> {
    pub(super) case: &'a Case,
    /// When one toolchain is checked alone, this is the same as `candidate`.
    pub(super) reference: Toolchain,
    pub(super) candidate: Toolchain,
    pub(super) scope: Scope,
    pub(super) devices: Vec<Device>,
    pub(super) placement: Placement,
    /// For `test --toolchain`: the role whose `known` lines and goldens are about the one toolchain.
    pub(super) lone_role: Option<Role>,
    /// Whether this is the candidate that the case's `known` lines were written for.
    pub(super) is_usual_candidate: bool,
    /// Whether this plan does not run the program, and another plan of the same run does.
    pub(super) leaves_programs_to_another: bool,
    pub(super) settings: &'a Settings,
    pub(super) bench: &'a Workbench,
}

impl<'a> Plan<'a> {
    /// Without a reference, the candidate gets the checks that need no second toolchain.
    pub(crate) fn new(
        case: &'a Case,
        candidate: &Toolchain,
        reference: Option<&Toolchain>,
        devices: &[Device],
        settings: &'a Settings,
        bench: &'a Workbench,
    ) -> Result<Self> {
        let scope = match reference {
            None => Scope::Alone,
            Some(_) if !case.is_read_by(candidate.kind) => Scope::ReferenceOnly,
            Some(_) if settings.mode.is_test() && case.is_for_offemit() => Scope::CandidateOnly,
            Some(_) => Scope::Both,
        };
        let reference = reference.unwrap_or(candidate);
        ensure!(
            !settings.optimized || ![reference.kind, candidate.kind].contains(&Kind::Offemit),
            "--optimized compares two clangs or two flangs: name one with --candidate"
        );
        for toolchain in [reference, candidate] {
            ensure!(
                toolchain.writes_ir() || settings.mode.runs_programs(),
                "{toolchain} writes no LLVM IR, so only its programs can be checked; `offcheck diff --run` compares them"
            );
        }
        Ok(Self {
            case,
            candidate: if scope.includes(Role::Candidate) {
                candidate.against(reference)?
            } else {
                candidate.clone()
            },
            reference: reference.clone(),
            scope,
            devices: devices.to_vec(),
            placement: match case.corpus() {
                _ if case.script().is_some() => Placement::Named,
                Some(_) if settings.mode.is_test() => Placement::Capable,
                _ => Placement::Usual,
            },
            lone_role: None,
            is_usual_candidate: false,
            leaves_programs_to_another: false,
            settings,
            bench,
        })
    }

    /// Whether the candidate cannot read the case's language, so that nothing can be checked.
    /// `test` is exempt, since it still checks the reference against the rules and goldens.
    pub(super) fn is_unreadable(&self) -> bool {
        let checks_reference = self.scope == Scope::ReferenceOnly && self.settings.mode.is_test();
        !self.case.is_read_by(self.candidate.kind) && !checks_reference
    }

    /// Runs the programs on each of the plan's devices, not only on the usual one.
    pub(crate) fn on_each_device(self) -> Self {
        Self {
            placement: Placement::Named,
            ..self
        }
    }

    /// Runs the programs on each of the plan's devices that can execute them.
    pub(crate) fn on_capable_devices(self) -> Self {
        Self {
            placement: Placement::Capable,
            ..self
        }
    }

    /// Whether the case's lines excuse findings, and must each apply.
    pub(super) fn heeds_lines(&self) -> bool {
        self.scope != Scope::Alone || self.lone_role.is_some()
    }

    pub(super) fn depth(&self) -> Depth {
        match Depth::between(&self.reference, &self.candidate) {
            Depth::WholeModule if self.settings.text_diff == TextDiff::Omitted => Depth::Nothing,
            depth => depth,
        }
    }

    pub(super) fn only_runs(&self) -> bool {
        self.settings.only_runs || self.case.script().is_some() || !self.has_ir()
    }

    pub(super) fn has_ir(&self) -> bool {
        self.reference.writes_ir() && self.candidate.writes_ir()
    }

    /// The directives about the program, whose conditions test the reference.
    pub(super) fn run_directives(
        &self,
        device: Device,
    ) -> impl Iterator<Item = (usize, &Directive)> {
        self.case
            .directives(self.setting(Role::Reference, device, 0))
    }

    pub(crate) fn leeway(&self, device: Device) -> Leeway {
        let mut leeway = self.settings.leeway.clone();
        for (_, directive) in self.run_directives(device) {
            match directive {
                Directive::IgnoredOutput(pattern) => leeway.ignored.push(pattern.clone()),
                Directive::Tolerance(own) => leeway.tolerance = leeway.tolerance.max(*own),
                _ => {}
            }
        }
        leeway
    }

    /// Whether the command or the case asks for the program to be run.
    pub(super) fn wants_programs(&self) -> bool {
        match self.settings.mode {
            Mode::Test { .. } => self.case.runs(),
            mode => mode.runs_programs(),
        }
    }

    /// The roles that take part.
    pub(super) fn roles(&self) -> impl Iterator<Item = Role> + use<> {
        let scope = self.scope;
        Role::BOTH
            .into_iter()
            .filter(move |role| scope.includes(*role))
    }

    pub(super) fn toolchain(&self, role: Role) -> &Toolchain {
        match role {
            Role::Reference => &self.reference,
            Role::Candidate => &self.candidate,
        }
    }

    pub(super) fn party(&self, role: Role) -> Party {
        Party {
            role: (self.scope != Scope::Alone).then_some(role),
            toolchain: self.toolchain(role).name.clone(),
        }
    }

    pub(super) fn setting(&self, role: Role, device: Device, unit: usize) -> Setting {
        Setting::new(self.toolchain(role), device, unit)
    }

    pub(super) fn job(&self, role: Role, device: Device, unit: usize) -> Job {
        let mut job = self
            .case
            .job(self.setting(role, device, unit), &self.settings.flags);
        if self.scope.includes(Role::Reference) {
            job.offemit_flags.clear();
        }
        // offemit has no such headers, so the two would compile different code.
        job.has_gpu_headers &= self.candidate.kind != Kind::Offemit;
        if self.settings.optimized {
            job.optimize_device();
        }
        job
    }

    /// Whether the line's condition holds for some toolchain and unit on this device.
    pub(super) fn selects(&self, line: &Line<'_>, device: Device) -> bool {
        let holds = |role| {
            (0..self.case.units.len()).any(|unit| line.holds(self.setting(role, device, unit)))
        };
        if line.is_about_reference() {
            holds(Role::Reference)
        } else {
            self.roles().any(holds)
        }
    }
}
