//! Gathers what the checks read: each toolchain's modules, and what its program does.

mod memory;
mod program;

use std::{rc::Rc, sync::LazyLock};

use anyhow::{Context, Result};
use regex::Regex;

pub(super) use memory::MemoryReports;
pub(super) use program::{Expectation, Program, RunOfProgram};

use super::{
    Plan,
    check::Conclusion,
    decoded::{Decoded, Depth},
};
use crate::{
    case::{Origin, read_source},
    model::{CompileFault, Device, Offload, Role, Sanitizer, Scope, Side},
    toolchain::{Compilation, CompileFailure, Job, SanitizerLogs},
};

const ALONE: Conclusion = Conclusion::NotApplicable("only one toolchain takes part");

/// The compiles of one unit, for all of a plan's devices. offemit does those in one process.
pub(super) struct Compiles {
    /// Indexed by role, then by device. A role that takes no part has an empty list.
    by_role: [Vec<Compilation>; 2],
    /// What a sanitizer reported about the candidate compiler.
    pub(super) memory: Option<MemoryReports>,
}

/// What one toolchain made of one unit for one device.
pub(super) enum Compiled<'o> {
    /// The toolchain takes no part.
    Absent,
    /// ASan ended the compiler, and its report explains whatever else went wrong.
    Aborted,
    Failed {
        failure: &'o CompileFailure,
        stderr: &'o str,
        is_expected: bool,
    },
    Modules {
        decoded: Rc<Decoded<'o>>,
        stderr: &'o str,
    },
}

/// All that is known of a plan on one device.
pub(super) struct Observation<'o> {
    pub(super) plan: &'o Plan<'o>,
    pub(super) device: Device,
    pub(super) compiles: &'o [Compiles],
    /// The compile results, indexed by unit and then by role.
    pub(super) units: Vec<[Compiled<'o>; 2]>,
    pub(super) expectation: Option<Expectation>,
    /// Each role's program, or the reason why it has none.
    pub(super) programs: [Result<Program, Conclusion>; 2],
}

impl Plan<'_> {
    /// Compiles each unit.
    pub(super) fn compile_units(&self) -> Result<Vec<Compiles>> {
        let units = if self.is_unreadable() || self.only_runs() {
            0
        } else {
            self.case.units.len()
        };
        (0..units).map(|unit| self.compile_unit(unit)).collect()
    }

    fn compile_unit(&self, unit: usize) -> Result<Compiles> {
        // A compiler that was built with ASan checks itself, so it needs no second run.
        let checks_itself = self.settings.sanitizer == Some(Sanitizer::Asan)
            && self.scope.includes(Role::Candidate)
            && self.candidate.has_asan()?;
        let own_logs = checks_itself
            .then(|| SanitizerLogs::asan(self.bench))
            .transpose()?;
        let (reference, candidate) = rayon::join(
            || self.compile(Role::Reference, unit, None),
            || self.compile(Role::Candidate, unit, own_logs.as_ref()),
        );
        let by_role = [reference?, candidate?];
        Ok(Compiles {
            by_role,
            memory: self.sanitize_compiler(unit, own_logs.as_ref())?,
        })
    }

    fn compile(
        &self,
        role: Role,
        unit: usize,
        logs: Option<&SanitizerLogs>,
    ) -> Result<Vec<Compilation>> {
        if !self.scope.includes(role) {
            return Ok(Vec::new());
        }
        let jobs: Vec<_> = self
            .devices
            .iter()
            .map(|&device| (device, self.job(role, device, unit)))
            .collect();
        self.toolchain(role).compile(self.bench, &jobs, logs)
    }
}

impl<'o> Observation<'o> {
    /// Observes the plan on its device at `index`.
    pub(super) fn new(plan: &'o Plan<'o>, compiles: &'o [Compiles], index: usize) -> Result<Self> {
        let device = plan.devices[index];
        let mut seen = Self {
            plan,
            device,
            compiles,
            units: Vec::new(),
            expectation: Expectation::of(plan, device),
            programs: [Err(Conclusion::Blocked), Err(Conclusion::Blocked)],
        };
        for (unit, compiles) in compiles.iter().enumerate() {
            let [old, new] = compiles.by_role.each_ref().map(|all| all.get(index));
            let reference = seen.read(Role::Reference, unit, old, None)?;
            // Most patches leave most files' IR unchanged, so identical modules are decoded only
            // once.
            let pairs = [old, new].map(|compilation| compilation?.result.as_ref().ok());
            let same = reference
                .decoded()
                .filter(|_| matches!(pairs, [Some(old), Some(new)] if old.is_same_as(new)));
            let candidate = match &compiles.memory {
                Some(memory) if memory.ended_compiler_for(device) => Compiled::Aborted,
                _ => seen.read(Role::Candidate, unit, new, same)?,
            };
            seen.units.push([reference, candidate]);
        }
        seen.programs = program::observe(&seen)?;
        Ok(seen)
    }

    fn read(
        &self,
        role: Role,
        unit: usize,
        compilation: Option<&'o Compilation>,
        same: Option<&Rc<Decoded<'o>>>,
    ) -> Result<Compiled<'o>> {
        let Self { plan, device, .. } = *self;
        let Some(Compilation { result, stderr }) = compilation else {
            return Ok(Compiled::Absent);
        };
        let decoded = match (result, same) {
            (Err(failure), _) => {
                let is_expected = failure.fault == CompileFault::Rejected
                    && plan.case.expects_error(plan.setting(role, device, unit));
                return Ok(Compiled::Failed {
                    failure,
                    stderr,
                    is_expected,
                });
            }
            (_, Some(same)) => Rc::clone(same),
            (Ok(pair), None) if matches!(plan.case.origin, Origin::Modules) => {
                let name = match plan.scope {
                    Scope::Alone => plan.case.path.display().to_string(),
                    _ => plan.toolchain(role).to_string(),
                };
                Rc::new(Decoded::given(pair).with_context(|| format!("{name} is malformed"))?)
            }
            (Ok(pair), None) => {
                let depth = Depth::between(&plan.reference, &plan.candidate);
                let decoded = Decoded::new(pair, &plan.job(role, device, unit), plan.bench, depth);
                Rc::new(decoded.with_context(|| {
                    format!(
                        "cannot read the IR of {} for {device}",
                        plan.toolchain(role)
                    )
                })?)
            }
        };
        Ok(Compiled::Modules { decoded, stderr })
    }

    /// The role's units that gave modules, each with its index.
    pub(super) fn modules(&self, role: Role) -> impl Iterator<Item = (usize, &Decoded<'o>)> {
        let units = self.units.iter().enumerate();
        units.filter_map(move |(unit, by_role)| Some((unit, &**by_role[role as usize].decoded()?)))
    }

    /// Why the role lacks the modules of some unit, if it does.
    pub(super) fn obstacle(&self, role: Role) -> Option<Conclusion> {
        let obstacles = self
            .units
            .iter()
            .filter_map(|by_role| match by_role[role as usize] {
                Compiled::Absent => Some(ALONE),
                Compiled::Failed {
                    is_expected: true, ..
                } => Some(Conclusion::NotApplicable(
                    "the case expects the compile to fail",
                )),
                Compiled::Aborted | Compiled::Failed { .. } => Some(Conclusion::Blocked),
                Compiled::Modules { .. } => None,
            });
        obstacles
            .chain(self.plan.is_unreadable().then_some(Conclusion::Blocked))
            .chain(
                (!self.plan.scope.includes(role))
                    .then_some(ALONE)
                    .filter(|_| self.plan.only_runs()),
            )
            .reduce(Conclusion::and)
    }

    /// The offload code of whichever toolchain emits the most, or `None` if neither gave a module.
    pub(super) fn offload(&self) -> Result<Option<Offload>> {
        let of_role = |role| {
            self.modules(role)
                .map(|(_, decoded)| decoded.offload())
                .reduce(Offload::plus)
        };
        let mut offload = self
            .plan
            .roles()
            .filter_map(of_role)
            .max_by_key(|offload| (offload.kernels, offload.has_code, offload.undecoded));
        if let Some(offload) = offload.as_mut().filter(|offload| !offload.has_code) {
            offload.has_code = self.has_conditional_directive()?;
        }
        Ok(offload)
    }

    /// A data directive whose `if` clause is constant and false leaves no call in the IR. It still
    /// counts as offload code, since the compiler's handling of it was checked.
    fn has_conditional_directive(&self) -> Result<bool> {
        static DIRECTIVE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\bomp\s+target\b.*\bif\s*\(").expect("valid"));
        let role = self.plan.roles().next().unwrap_or(Role::Candidate);
        let job = self.plan.job(role, self.device, 0);
        Ok(job.offloads() && self.has_directive(role, &job, &DIRECTIVE)?)
    }

    /// Whether this is a unit of a build that compiles it for the host alone, despite a target region.
    pub(super) fn has_unoffloaded_region(&self) -> Result<bool> {
        static REGION: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?im)^[ \t]*(?:#[ \t]*pragma[ \t]+|!\$)omp[ \t]+target\b|(?:_Pragma\("|omp::directive\()(?:omp )?target\b"#).expect("valid")
        });
        if !matches!(self.plan.case.origin, Origin::Build { .. }) {
            return Ok(false);
        }
        let job = self.plan.job(Role::Candidate, self.device, 0);
        let has_outlined_region = || {
            self.modules(Role::Candidate)
                .any(|(_, decoded)| decoded.has_outlined_region())
        };
        Ok(!job.offloads()
            && (has_outlined_region() || self.has_directive(Role::Candidate, &job, &REGION)?))
    }

    /// Whether the source has such a directive, and the preprocessor keeps it.
    fn has_directive(&self, role: Role, job: &Job, directive: &Regex) -> Result<bool> {
        let is_written = read_source(&job.directory.join(&job.source))
            .is_ok_and(|text| directive.is_match(&text));
        let toolchain = self.plan.toolchain(role);
        Ok(is_written
            && toolchain
                .preprocess(self.plan.bench, job, self.device, Side::Host)?
                .is_ok_and(|text| directive.is_match(&text)))
    }
}

impl<'o> Compiled<'o> {
    pub(super) fn decoded(&self) -> Option<&Rc<Decoded<'o>>> {
        match self {
            Self::Modules { decoded, .. } => Some(decoded),
            _ => None,
        }
    }

    /// What the compiler printed, if it succeeded or failed as the case expects.
    pub(super) fn expected_stderr(&self) -> Option<&'o str> {
        match self {
            Self::Modules { stderr, .. }
            | Self::Failed {
                stderr,
                is_expected: true,
                ..
            } => Some(stderr),
            _ => None,
        }
    }
}
