//! Runs all the cases of a command line: selects them, judges them in parallel, and looks after
//! what concerns the run as a whole.

use std::{
    collections::{BTreeMap, BTreeSet},
    num::NonZeroUsize,
    path::{self, PathBuf},
};

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::{
    Choice, Meter, Mode, Plan, Settings, accounting, fingerprint, goldens,
    judge::{Judgement, judge_program},
    planner::Planner,
};
use crate::{
    case::{self, Case, Corpora, Corpus, Inputs, Origin, Purpose},
    model::{Cause, Device, GpuKind, Outcome, Run, RunError, Sanitizer, Scope, Shard, Share},
    toolchain::{Kind, Simulator, Target, Workbench, process},
};

/// Which of the cases to run.
#[derive(Clone, Default)]
pub(crate) struct Selection {
    pub(crate) tag: Option<String>,
    /// For `--failed`: the absolute paths of the cases to keep.
    pub(crate) failed: Option<BTreeSet<PathBuf>>,
    pub(crate) shard: Option<Shard>,
}

/// The parts of the command that reruns a case.
#[derive(Clone, Default)]
pub(crate) struct Rerun {
    /// The program and its subcommand.
    pub(crate) start: Vec<String>,
    /// The arguments that follow the case, its reference and its device.
    pub(crate) end: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Suite {
    pub(crate) inputs: Inputs,
    pub(crate) selection: Selection,
    pub(crate) choice: Choice,
    pub(crate) settings: Settings,
    pub(crate) rerun: Rerun,
    pub(crate) jobs: Option<NonZeroUsize>,
    /// Hashes are optional: they read every library of a toolchain, and only report files show
    /// them.
    pub(crate) records_hashes: bool,
}

impl Suite {
    pub(crate) fn run(&self, bench: &Workbench) -> Result<Run> {
        let mut run = Run {
            sanitizer: self.settings.sanitizer,
            ..Run::default()
        };
        run.setup.allowed.clone_from(&self.settings.allowed);
        let (cases, runs_elsewhere) = self.load(bench, &mut run)?;
        let planner = Planner {
            choice: &self.choice,
            settings: &self.settings,
            bench,
            defaults: Corpus::default(),
        };
        let mut plans = Vec::new();
        for case in &cases {
            plans.extend(planner.plans(case)?);
        }
        let files = BTreeSet::from_iter(cases.iter().map(|case| &case.path));
        let planned = BTreeSet::from_iter(plans.iter().map(|plan| &plan.case.path));
        run.inapplicable = files.len() - planned.len();
        ensure!(
            !plans.is_empty() || !run.errors.is_empty() || self.selection.shard.is_some(),
            "no case applies to these toolchains and devices"
        );
        leave_programs_to_other_variants(&mut plans);
        let simulator = self.find_gpus(&plans, runs_elsewhere || !run.errors.is_empty())?;

        let mut results = self.judge(&plans)?.into_iter();
        for of_case in plans.chunk_by(|one, other| std::ptr::eq(one.case, other.case)) {
            let (case, start, mut is_whole) = (of_case[0].case, run.outcomes.len(), true);
            for (plan, result) in of_case.iter().zip(&mut results) {
                match result {
                    Ok(judgements) => run
                        .outcomes
                        .extend(judgements.into_iter().map(|own| self.with_rerun(plan, own))),
                    Err(message) => {
                        run.errors
                            .push(RunError::new(Some(case.path.clone()), message));
                        is_whole = false;
                    }
                }
            }
            if is_whole {
                run.errors.extend(accounting::unapplied(
                    of_case,
                    &mut run.outcomes[start..],
                    planner.is_full(case),
                ));
            }
        }
        if self.records_hashes {
            let used: BTreeSet<_> = plans
                .iter()
                .flat_map(|plan| [&*plan.candidate.name, &plan.reference.name])
                .collect();
            fingerprint::record_toolchains(bench, |name| used.contains(name), &mut run.setup)?;
            if let Some(simulator) = simulator {
                let name = Simulator::NAME.to_owned();
                run.setup.toolchains.insert(name, simulator.record()?);
            }
        }
        self.settle_orphans(&mut run)?;
        // Only `merge` can tell that no shard has offload code.
        if self.selection.shard.is_none() {
            run.require_offload_code();
        }
        Ok(run)
    }

    /// Loads the selected cases. The variants of one file stay in the same shard. Also says whether a
    /// case of another shard may run on a GPU.
    fn load(&self, bench: &Workbench, run: &mut Run) -> Result<(Vec<Case>, bool)> {
        let purpose = match self.settings.mode {
            Mode::Test { .. } => Purpose::Test,
            Mode::Diff { run: true } => Purpose::Run,
            Mode::Diff { run: false } => Purpose::Diff,
            Mode::Audit => Purpose::Audit,
        };
        let mut cases = self.inputs.load(purpose, run)?;
        if cases
            .iter()
            .any(|case| matches!(case.origin, Origin::Lit { .. }))
            && self.needs_driver(bench)?
        {
            case::through_driver(&mut cases, run);
        }
        if let Some(tag) = &self.selection.tag {
            cases.retain(|case| case.has_tag(tag));
            ensure!(!cases.is_empty(), "no case has the tag `{tag}`");
        }
        if let Some(failed) = &self.selection.failed {
            cases
                .retain(|case| path::absolute(&case.path).is_ok_and(|path| failed.contains(&path)));
            ensure!(
                !cases.is_empty() || !run.errors.is_empty(),
                "--failed: none of these cases failed when it last ran from this folder"
            );
        }
        let files: BTreeSet<_> = cases.iter().map(|case| case.path.clone()).collect();
        if self.records_hashes {
            fingerprint::record_cases(&cases, &files, &self.settings.flags, bench, &mut run.setup);
        }
        let mut runs_elsewhere = false;
        if let Some(shard) = self.selection.shard {
            let gpus = [Device::Nvptx64, Device::Amdgcn];
            runs_elsewhere = purpose != Purpose::Test
                || cases
                    .iter()
                    .any(|case| gpus.into_iter().any(|gpu| case.may_run_on(gpu)));
            let own: Vec<_> = shard.pick(files.iter().cloned()).collect();
            cases.retain(|case| own.binary_search(&case.path).is_ok());
            run.setup.shard = Some(shard);
            run.setup.share = Some(Share {
                all: files.into_iter().collect(),
                own,
                outcomes: None,
            });
        }
        if purpose == Purpose::Test {
            cases.retain_mut(|case| {
                let error = case.read_rules().err();
                error
                    .map(|error| {
                        run.errors
                            .push(RunError::new(Some(case.path.clone()), error))
                    })
                    .is_none()
            });
        }
        Ok((cases, runs_elsewhere))
    }

    /// Looks for the GPUs before any work is done, and returns the simulator if a plan needs it.
    /// With `is_partial`, a case without a plan here may be the one that runs on a GPU.
    fn find_gpus(&self, plans: &[Plan<'_>], is_partial: bool) -> Result<Option<Simulator>> {
        let (mut simulator, mut is_used) = (None, false);
        for device in Device::ALL.into_iter().filter(|device| device.is_gpu()) {
            let needs = |plan: &&Plan<'_>| plan.runs_program_on(device);
            if let Some(plan) = plans.iter().find(needs) {
                is_used = true;
                if let Ok(Target::SimulatedGpu(found)) = plan.target(device)? {
                    simulator = Some(found);
                }
            }
        }
        let advice = match self.settings.mode {
            Mode::Test { .. } => {
                "that takes a `run` line that holds for nvptx64 and, outside a corpus, --device nvptx64"
            }
            _ => "that takes --run and --device nvptx64",
        };
        ensure!(
            self.settings.sanitizer != Some(Sanitizer::Gpu) || simulator.is_some() || is_partial,
            "--sanitize gpu has nothing to check, since no program runs on the simulated GPU; {advice}"
        );
        ensure!(
            self.settings.gpu != GpuKind::Real || is_used || is_partial,
            "--gpu real has nothing to run, since no program runs on a GPU; {advice}"
        );
        Ok(simulator)
    }

    /// offemit and whole programs take a driver's flags, not a lit test's `-cc1` lines.
    fn needs_driver(&self, bench: &Workbench) -> Result<bool> {
        let Choice {
            candidate,
            references,
            ..
        } = &self.choice;
        let mut needs = self.settings.mode.runs_programs()
            || candidate.is_none() && self.settings.mode != Mode::Audit;
        for name in references.iter().chain(candidate) {
            needs |= bench.toolchain(name)?.kind == Kind::Offemit;
        }
        Ok(needs)
    }

    /// Whether the case is audited together with the other files of the command line.
    fn shares_program(&self, case: &Case) -> bool {
        self.settings.mode == Mode::Audit
            && case.corpus().is_none()
            && !matches!(case.origin, Origin::Lit { .. })
    }

    /// The judgements of each plan, or the message of its error.
    fn judge(&self, plans: &[Plan<'_>]) -> Result<Vec<Result<Vec<Judgement>, String>>> {
        let mut programs: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (index, plan) in plans.iter().enumerate() {
            programs
                .entry((!self.shares_program(plan.case)).then_some(index))
                .or_default()
                .push(index);
        }
        // The gate goes through the cases once for each sanitizer.
        let done = match self.settings.sanitizer {
            None => "checks done",
            Some(Sanitizer::Valgrind) => "checks with valgrind done",
            Some(Sanitizer::Asan) => "checks with ASan done",
            Some(Sanitizer::Gpu) => "checks with offgpu done",
        };
        let meter = Meter::new(Some(plans.len() as u64), done);
        let checked = |plan: &Plan<'_>| {
            meter.describe(&plan.case.path.to_string_lossy());
            meter.advance(1);
        };
        let judge = |indices: Vec<usize>| {
            let members: Vec<_> = indices.iter().map(|index| &plans[*index]).collect();
            let results: Vec<_> = match judge_program(&members, checked) {
                Ok(results) => results
                    .into_iter()
                    .map(|result| result.map_err(|error| format!("{error:#}")))
                    .collect(),
                Err(error) => indices.iter().map(|_| Err(format!("{error:#}"))).collect(),
            };
            indices.into_iter().zip(results)
        };
        let programs = Vec::from_iter(programs.into_values());
        let results: BTreeMap<_, _> = thread_pool(self.jobs)?.install(|| {
            programs
                .into_par_iter()
                .with_max_len(1)
                .flat_map_iter(judge)
                .collect()
        });
        drop(meter);
        process::check_interrupt()?;
        Ok(results.into_values().collect())
    }

    fn with_rerun(
        &self,
        plan: &Plan<'_>,
        Judgement {
            device,
            mut outcome,
            ..
        }: Judgement,
    ) -> Outcome {
        let mut causes = outcome.findings.iter().map(|finding| &finding.cause);
        let spans_units =
            causes.any(|cause| matches!(cause, Cause::Audit { rule, .. } if rule.spans_units()));
        let selector = if spans_units && self.shares_program(plan.case) {
            self.inputs.selector()
        } else {
            plan.case.selector.clone()
        };
        let option = if plan.scope == Scope::Alone {
            "--toolchain"
        } else {
            "--reference"
        };
        let mut options = vec![option, &plan.reference.name, "--device", device.name()];
        let round = self
            .settings
            .flag_round
            .map(|own| format!("--vary-flags={own}"));
        options.extend(round.as_deref());
        // Naming a device asks to run on it, so these options are repeated only where they applied.
        if plan.runs_program_on(device) {
            if plan.leaves_programs_to_another {
                options.extend(["--allow", "run"]);
            }
            if !self.settings.mode.is_test() {
                options.push("--run");
            }
            if device.is_gpu() && self.settings.gpu == GpuKind::Real {
                options.extend(["--gpu", "real"]);
            }
            if device == Sanitizer::Gpu.device() && self.settings.sanitizer == Some(Sanitizer::Gpu)
            {
                options.extend(["--sanitize", "gpu"]);
            }
        }
        let options = options.into_iter().map(String::from).collect();
        outcome.rerun = [
            self.rerun.start.clone(),
            selector,
            options,
            self.rerun.end.clone(),
        ]
        .concat();
        outcome
    }

    /// Reports or deletes the goldens that no case produces. They belong to no shard, so the first
    /// shard handles them.
    fn settle_orphans(&self, run: &mut Run) -> Result<()> {
        let Selection { tag, failed, shard } = &self.selection;
        let is_partial = self.inputs.filter.is_some() || tag.is_some() || failed.is_some();
        let (Mode::Test { bless }, false, true) = (
            self.settings.mode,
            is_partial,
            shard.is_none_or(Shard::is_first),
        ) else {
            return Ok(());
        };
        let (mut corpora, mut seen) = (Corpora::default(), BTreeSet::new());
        for folder in self.inputs.paths.iter().filter(|path| path.is_dir()) {
            for orphan in goldens::orphans(folder, &mut corpora)?
                .into_iter()
                .filter(|orphan| seen.insert(orphan.clone()))
            {
                if bless {
                    goldens::remove(&orphan)?;
                    run.removed_goldens += 1;
                } else {
                    let command = [
                        &self.rerun.start[..],
                        &["--bless".to_owned(), folder.display().to_string()],
                    ]
                    .concat();
                    run.corpus_findings
                        .push((goldens::orphan(&orphan), command));
                }
            }
        }
        Ok(())
    }
}

/// A lit test's variant that does not run is no skip if another of its variants runs.
fn leave_programs_to_other_variants(plans: &mut [Plan<'_>]) {
    for variants in plans.chunk_by_mut(|one, other| one.case.path == other.case.path) {
        if variants.iter().any(Plan::runs_on_any) {
            let others = variants.iter_mut().filter(|plan| !plan.runs_on_any());
            others.for_each(|plan| plan.leaves_programs_to_another = true);
        }
    }
}

/// Makes `jobs` threads, or one for each core, with stacks big enough for the most deeply nested IR
/// that the parser accepts.
pub(crate) fn thread_pool(jobs: Option<NonZeroUsize>) -> Result<rayon::ThreadPool> {
    Ok(rayon::ThreadPoolBuilder::new()
        .num_threads(jobs.map_or(0, usize::from))
        .stack_size(8 << 20)
        .build()?)
}
