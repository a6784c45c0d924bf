//! Shrinks a failing program, and saves it as a case unless a group explains it.

use std::{fs, slice};

use anyhow::{Context, Error, Result, ensure};

use super::{
    campaign::lock,
    culprit, feature,
    group::Group,
    judge::{Extent, Setup},
    shrink,
    symptom::{Fault, Roles, Stage, Symptom},
    tree::Program,
    trial::Trial,
};
use crate::{
    model::{Class, Failure},
    report::console,
    toolchain::files,
};

/// Tests are independent, so if several are left and this many attempts in a row fail, the symptom
/// depends on chance, such as the layout of the compiler's heap.
const MOST_VAIN_ATTEMPTS: usize = 40;

#[derive(Debug, thiserror::Error)]
#[error("the symptom does not survive any edit")]
struct Unstable;

impl Trial<'_> {
    /// Gives the shrunk program, and who is to blame for it. The case is saved even if an error cuts
    /// the shrinking short.
    pub(super) fn investigate(
        &self,
        original: &Program,
        checked: Roles,
        fault: &Fault,
    ) -> Result<(Program, Roles)> {
        let Self { judge, seed, .. } = *self;
        let symptom = &fault.symptoms[0];
        let meter = &self.campaign.meter;
        meter.describe(&format!("shrinking seed {seed}: {symptom}"));
        let mut program = original.clone();
        let mut ended = self.shrink(&mut program, checked, symptom);
        let mut is_shrunk = ended.is_ok();
        if ended.as_ref().is_err_and(Error::is::<Unstable>) {
            ended = Ok(());
        }
        let symptoms = judge.symptoms(&program, judge.setup(checked));
        let symptoms = symptoms.unwrap_or_else(|error| {
            ended = Err(error);
            Vec::new()
        });
        // The other toolchain may have gained or lost the fault during shrinking.
        let confirmed = Fault::among(&symptoms, checked).into_iter().find(|last| {
            last.symptoms.contains(symptom) && last.blame.each().any(|role| fault.blame.has(role))
        });
        // A failure that comes and goes misleads the shrinker.
        if confirmed.is_none() && ended.is_ok() {
            program = original.clone();
            is_shrunk = false;
        }
        let fault = confirmed.as_ref().unwrap_or(fault);
        let shown = fault.symptoms.iter().find(|shown| *shown == symptom);
        let toolchains = fault.blame.each().map(|role| judge.toolchain(role));
        let mut group = Group {
            blame: fault.blame,
            who: judge.who(fault.blame),
            toolchains: toolchains.cloned().collect(),
            attribution: None,
            symptom: shown.unwrap_or(symptom).clone(),
            features: feature::of(&program),
            seeds: vec![seed],
            outcome: fault.outcome.clone(),
            is_shrunk,
            path: self.campaign.out.to_owned(),
            lines: 0,
        };
        if !lock(self.tally).join(&group, fault) {
            if is_shrunk && ended.is_ok() {
                ended = culprit::attribute(judge, &program, fault.blame, &group.symptom)
                    .map(|attribution| group.attribution = Some(attribution));
            }
            self.keep(group, fault, &program, checked, symptoms)?;
        }
        meter.describe(&format!("{} found", lock(self.tally).groups.len()));
        ended.map(|()| (program, fault.blame))
    }

    /// Shrinks with the fewest toolchains and checks that show the symptom.
    fn shrink(&self, program: &mut Program, checked: Roles, symptom: &Symptom) -> Result<()> {
        let finding = &symptom.finding;
        let bench = self.judge.hasty_bench()?;
        // A finding names no role once its toolchain is checked alone.
        let failure = Failure {
            blamed: None,
            ..Failure::of(finding)
        };
        let recurs = |program: &Program, extent| -> Result<bool> {
            self.campaign.check_time()?;
            let setup = Setup {
                devices: slice::from_ref(&symptom.device),
                extent,
                bench: &bench,
                ..self
                    .judge
                    .setup(finding.role().map_or(checked, Roles::from))
            };
            let recurrences = self
                .judge
                .with_plan(program, setup, |plan| plan.recurrences(&failure))?;
            Ok(!recurrences.is_empty())
        };
        let extent = match symptom.stage() {
            // The optimizer and the back end run only when a program is built.
            Stage::Compile if self.judge.runs && !recurs(program, Extent::Modules)? => Extent::Runs,
            Stage::Compile | Stage::Audit | Stage::Diff => Extent::Modules,
            Stage::Run if finding.cause.class() == Class::Timeout => Extent::ShortRun,
            Stage::Run => Extent::Runs,
            Stage::Trace => Extent::Both,
        };
        let mut vain_attempts = 0;
        shrink::shrink(program, |smaller| {
            let still_fails = recurs(smaller, extent)?;
            let is_vain = !still_fails && smaller.main.len() > 2;
            vain_attempts = if is_vain { vain_attempts + 1 } else { 0 };
            ensure!(vain_attempts < MOST_VAIN_ATTEMPTS, Unstable);
            Ok(still_fails)
        })
    }

    /// Saves the case. It replaces any case with the same symptom that needs all its features.
    fn keep(
        &self,
        mut group: Group,
        fault: &Fault,
        program: &Program,
        checked: Roles,
        mut symptoms: Vec<Symptom>,
    ) -> Result<()> {
        // The case's `known` lines must also cover how the reference differs from the candidate.
        if checked == Roles::Reference && group.attribution.is_some() {
            symptoms = self
                .judge
                .symptoms(program, self.judge.setup(Roles::Both))?;
        }
        let mut tally = lock(self.tally);
        // Another thread may have shrunk the same failure meanwhile.
        if tally.join(&group, fault) {
            return Ok(());
        }
        group.path.push(group.file_name(program, &tally.groups));
        let text = group.case(self.judge, program, &symptoms)?;
        group.lines = text.lines().count();
        files::write_text(&group.path, &text)?;
        let line = format!("seed {}: {}: {}", self.seed, group.who, group.symptom);
        self.campaign.meter.suspend(|| console::say(&line));
        let is_wider = |earlier: &mut Group| {
            group.is_shrunk
                && earlier.who == group.who
                && earlier.symptom == group.symptom
                && group.features.is_subset(&earlier.features)
        };
        for wider in Vec::from_iter(tally.groups.extract_if(.., is_wider)) {
            tally.rename_case(&wider.path, &group.path);
            group.seeds.extend(wider.seeds);
            fs::remove_file(&wider.path)
                .with_context(|| format!("cannot remove {}", wider.path.display()))?;
        }
        tally.groups.push(group);
        self.campaign.list_faults(&tally.groups)
    }
}
