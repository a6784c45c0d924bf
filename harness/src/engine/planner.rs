//! Turns a case and the user's choice of toolchains and devices into plans.

use anyhow::Result;

use super::{Mode, Plan, Settings, placement::Placement};
use crate::{
    case::{Case, Corpus, Setting},
    model::{Device, Role},
    toolchain::{Kind, Toolchain, Workbench},
};

/// The toolchains and devices that a command names. What it leaves out comes from the corpus.
#[derive(Clone, Default)]
pub(crate) struct Choice {
    /// An audit has only one toolchain, which is named here.
    pub(crate) candidate: Option<String>,
    pub(crate) references: Vec<String>,
    /// The one toolchain of a `test` that compares nothing.
    pub(crate) lone: Option<String>,
    pub(crate) devices: Vec<Device>,
    /// Whether a case's own `devices` line overrides the requested devices.
    pub(crate) own_devices_win: bool,
}

pub(super) struct Planner<'a> {
    pub(super) choice: &'a Choice,
    pub(super) settings: &'a Settings,
    pub(super) bench: &'a Workbench,
    /// Stands in for the corpus of a case that has none.
    pub(super) defaults: Corpus,
}

impl<'a> Planner<'a> {
    /// Makes a plan for each reference that the case applies to.
    pub(super) fn plans(&self, case: &'a Case) -> Result<Vec<Plan<'a>>> {
        if self.settings.mode == Mode::Audit {
            return self.audit(case);
        }
        if let Some(name) = &self.choice.lone {
            return self.alone(case, name);
        }
        let is_test = self.settings.mode.is_test();
        let corpus = self.corpus(case);
        let candidate = self
            .bench
            .toolchain(self.choice.candidate.as_ref().unwrap_or(&corpus.candidate))?;
        let is_usual_kind = case
            .corpus()
            .is_none_or(|corpus| self.has_kind_of(&candidate, corpus));
        let names = match &self.choice.references[..] {
            [] => corpus.references(case.language),
            chosen => chosen,
        };
        let mut plans = Vec::new();
        for name in names {
            let reference = self.bench.toolchain(name)?;
            let devices = self.devices(case, |device| {
                case.exists_in(Setting::new(&reference, device, 0))
                    && self.suits(&[&reference, &candidate], device)
            });
            let needs_offemit = is_test && case.is_for_offemit() && candidate.kind != Kind::Offemit;
            if !devices.is_empty() && case.is_read_by(reference.kind) && !needs_offemit {
                let mut plan = Plan::new(
                    case,
                    &candidate,
                    Some(&reference),
                    &devices,
                    self.settings,
                    self.bench,
                )?;
                plan.is_usual_candidate = is_usual_kind && !plan.candidate.is_same_as(&reference);
                plan.placement = self.placement_by_name(case).unwrap_or(plan.placement);
                plans.push(plan);
            }
        }
        // A reference without an offload runtime is not a skip if another reference runs the program.
        let runs = |plan: &Plan<'_>| plan.reference.builds_programs() && plan.runs_on_any();
        if is_test && plans.iter().any(runs) {
            plans.iter_mut().for_each(|plan| {
                plan.leaves_programs_to_another = !plan.reference.builds_programs()
            });
        }
        for index in (1..plans.len()).filter(|_| self.settings.runs_once) {
            let is_repeat = plans[..index]
                .iter()
                .any(|earlier| earlier.runs_programs_of(&plans[index]));
            plans[index].leaves_programs_to_another |= is_repeat;
        }
        plans.retain(|plan| !(plan.leaves_programs_to_another && plan.only_runs()));
        plans.retain(|plan| plan.has_ir() || plan.wants_programs());
        Ok(plans)
    }

    fn alone(&self, case: &'a Case, name: &str) -> Result<Vec<Plan<'a>>> {
        let toolchain = self.bench.toolchain(name)?;
        let devices = self.devices(case, |device| {
            case.exists_in(Setting::new(&toolchain, device, 0)) && self.suits(&[&toolchain], device)
        });
        let is_offemit = toolchain.kind == Kind::Offemit;
        if devices.is_empty()
            || !case.is_read_by(toolchain.kind)
            || case.is_for_offemit() && !is_offemit
        {
            return Ok(Vec::new());
        }
        let mut plan = Plan::new(case, &toolchain, None, &devices, self.settings, self.bench)?;
        plan.lone_role = Some(if is_offemit {
            Role::Candidate
        } else {
            Role::Reference
        });
        plan.placement = self.placement_by_name(case).unwrap_or(plan.placement);
        Ok(Vec::from_iter(
            (plan.has_ir() || plan.wants_programs()).then_some(plan),
        ))
    }

    /// A device that the user names is kept, so that it is reported as not run.
    fn suits(&self, toolchains: &[&Toolchain], device: Device) -> bool {
        !self.choice.devices.is_empty() || toolchains.iter().all(|own| own.targets(device))
    }

    /// Naming devices asks to run on them, unless a corpus says what `run` means.
    fn placement_by_name(&self, case: &Case) -> Option<Placement> {
        // A gate's devices are defaults for the cases, and are not named for this run.
        if self.choice.devices.is_empty() || self.choice.own_devices_win || case.script().is_some()
        {
            None
        } else if self.settings.mode.is_test() {
            case.corpus().is_none().then_some(Placement::Capable)
        } else {
            Some(Placement::Named)
        }
    }

    fn audit(&self, case: &'a Case) -> Result<Vec<Plan<'a>>> {
        let name = self
            .choice
            .candidate
            .as_ref()
            .unwrap_or(&self.defaults.references(case.language)[0]);
        let toolchain = self.bench.toolchain(name)?;
        let devices = self.devices(case, |device| {
            let setting = Setting::new(&toolchain, device, 0);
            case.exists_in(setting) && !case.expects_error(setting)
        });
        let plan = (!devices.is_empty())
            .then(|| Plan::new(case, &toolchain, None, &devices, self.settings, self.bench));
        plan.into_iter().collect()
    }

    /// Whether the case runs with all its usual toolchains and devices, so that each of its rules
    /// and directives should apply.
    pub(super) fn is_full(&self, case: &Case) -> bool {
        let (
            corpus,
            Choice {
                candidate,
                references,
                ..
            },
        ) = (self.corpus(case), self.choice);
        let has_kind = |name: &String| {
            self.bench
                .toolchain(name)
                .is_ok_and(|own| self.has_kind_of(&own, corpus))
        };
        let devices = self.devices(case, |_| true);
        self.choice.lone.is_none()
            && candidate.as_ref().is_none_or(|name| {
                *name == corpus.candidate || !name.contains(':') && has_kind(name)
            })
            && (references.is_empty()
                || corpus
                    .references(case.language)
                    .iter()
                    .all(|name| references.contains(name)))
            && case
                .devices(&[])
                .iter()
                .all(|device| devices.contains(device))
    }

    /// Only `test` takes its toolchains from the corpus.
    fn corpus<'c>(&'c self, case: &'c Case) -> &'c Corpus {
        case.corpus()
            .filter(|_| self.settings.mode.is_test())
            .unwrap_or(&self.defaults)
    }

    /// Whether the toolchain is of the same kind as the corpus's own candidate, as far as is known.
    fn has_kind_of(&self, toolchain: &Toolchain, corpus: &Corpus) -> bool {
        if corpus.candidate.starts_with("offemit") {
            return toolchain.kind == Kind::Offemit;
        }
        self.bench
            .toolchain(&corpus.candidate)
            .map_or(true, |own| own.kind == toolchain.kind)
    }

    fn devices(&self, case: &Case, keep: impl Fn(Device) -> bool) -> Vec<Device> {
        // Nothing is checked of a script on a device where it does not run.
        if case.script().is_some() && self.choice.devices.is_empty() {
            // An application's language is not known, but whoever names a flang has Fortran.
            let needs_gpu = |name: &String| {
                self.bench.toolchain(name).is_ok_and(|own| {
                    case.is_application() && own.kind == Kind::Flang || !own.targets(Device::X86_64)
                })
            };
            let Choice {
                candidate,
                references,
                lone,
                ..
            } = self.choice;
            return vec![match candidate
                .iter()
                .chain(references)
                .chain(lone)
                .any(needs_gpu)
            {
                true => Device::Nvptx64,
                false => case.usual_device(),
            }];
        }
        let names_own = case.devices(&[]) == case.devices(&Device::ALL);
        let requested = if self.choice.own_devices_win && names_own {
            &[][..]
        } else {
            &self.choice.devices
        };
        case.devices(requested)
            .into_iter()
            .filter(|device| keep(*device))
            .collect()
    }
}
