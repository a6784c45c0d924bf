//! Runs many seeds in parallel, shrinks what is new, and keeps a case for each cause.

use std::{
    fs,
    ops::RangeInclusive,
    path::Path,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use anyhow::{Context, Error, Result};
use indicatif::ProgressBar;

use super::{
    feature::{self, Features},
    generate,
    group::Group,
    judge::{self, Blame, Failure, Judge},
    shrink,
    tree::Program,
};
use crate::{
    model::Device,
    report::console,
    toolchain::{files, process::Interrupted},
};

/// Without a terminal for the progress bar, a line is logged after this many programs.
const LOGGED_EVERY: u64 = 50;

pub(crate) struct Campaign<'c> {
    pub(crate) judge: &'c Judge<'c>,
    pub(crate) out: &'c Path,
    /// After the deadline, the only compiles are those needed to write out a case.
    pub(crate) deadline: Option<Instant>,
    pub(crate) progress: &'c ProgressBar,
}

/// What a campaign found, up to where it ended.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) programs: u64,
    pub(crate) passed: u64,
    pub(crate) groups: Vec<Group>,
    /// Why the harness could not go on.
    pub(crate) error: Option<Error>,
}

impl Tally {
    /// Adds the seed to a group that explains its failure, if there is one. A shrunk program never
    /// joins a group whose shrinking was cut short, since it is the better example.
    fn join(&mut self, seed: u64, failure: &Failure, features: &Features, is_shrunk: bool) -> bool {
        let mut groups = self
            .groups
            .iter_mut()
            .filter(|group| group.is_shrunk || !is_shrunk);
        let group = groups.find(|group| group.explains(failure, features));
        group.map(|group| group.seeds.push(seed)).is_some()
    }
}

#[derive(Debug, thiserror::Error)]
#[error("out of time")]
struct OutOfTime;

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Campaign<'_> {
    pub(crate) fn run(&self, seeds: RangeInclusive<u64>, pool: &rayon::ThreadPool) -> Tally {
        let (seeds, tally) = (Mutex::new(seeds), Mutex::new(Tally::default()));
        let next = || {
            lock(&seeds)
                .next()
                .filter(|_| self.check_time().is_ok() && lock(&tally).error.is_none())
        };
        pool.broadcast(|_| {
            while let Some(seed) = next() {
                match self.try_seed(seed, &tally) {
                    Ok(()) => {}
                    Err(error) if error.is::<Interrupted>() || error.is::<OutOfTime>() => break,
                    Err(error) => drop(
                        lock(&tally)
                            .error
                            .get_or_insert(error.context(format!("seed {seed}"))),
                    ),
                }
            }
        });
        let mut tally = tally.into_inner().unwrap_or_else(PoisonError::into_inner);
        tally
            .groups
            .sort_by_key(|group| (group.blame, group.seeds[0]));
        tally
    }

    fn check_time(&self) -> Result<()> {
        match self.deadline {
            Some(deadline) if Instant::now() >= deadline => Err(OutOfTime.into()),
            _ => Ok(()),
        }
    }

    fn try_seed(&self, seed: u64, tally: &Mutex<Tally>) -> Result<()> {
        let program = generate::program(seed);
        let failures = judge::failures(&self.judge.examine(&program)?);
        {
            let mut tally = lock(tally);
            tally.programs += 1;
            tally.passed += u64::from(failures.is_empty());
            if self.progress.is_hidden() && tally.programs.is_multiple_of(LOGGED_EVERY) {
                console::say(&format!(
                    "{} programs so far, {} passed",
                    tally.programs, tally.passed
                ));
            }
        }
        self.progress.inc(1);
        let features = feature::of(&program);
        let mut result = Ok(());
        for failure in &failures {
            if !lock(tally).join(seed, failure, &features, false) {
                result = result.and(self.investigate(seed, &program, failure, tally));
            }
        }
        result
    }

    /// Shrinks the program and saves it as a case, even if the shrinking is cut short.
    fn investigate(
        &self,
        seed: u64,
        original: &Program,
        failure: &Failure,
        tally: &Mutex<Tally>,
    ) -> Result<()> {
        let (symptom, device, _) = &failure.symptoms[0];
        self.progress
            .set_message(format!("shrinking seed {seed}: {symptom}"));
        let shows = |program: &Program, symptom, device| {
            self.check_time()?;
            self.judge.shows(program, failure.blame, symptom, device)
        };
        let mut program = original.clone();
        let mut ended = shrink::shrink(&mut program, |smaller| shows(smaller, symptom, *device));
        let (is_shrunk, features) = (ended.is_ok(), feature::of(&program));
        if lock(tally).join(seed, failure, &features, is_shrunk) {
            return ended;
        }
        // If shrinking lost the wrong run, shrink again and keep it, so that the case shows the
        // harm.
        if let Some(outcome) = failure.harm().filter(|_| is_shrunk)
            && shows(&program, outcome, Device::X86_64).is_ok_and(|shown| !shown)
        {
            let mut harmful = original.clone();
            ended = shrink::shrink(&mut harmful, |smaller| {
                Ok(shows(smaller, symptom, *device)? && shows(smaller, outcome, Device::X86_64)?)
            });
            if ended.is_ok() {
                program = harmful;
            }
        }
        let findings = self.judge.examine(&program).unwrap_or_else(|error| {
            ended = Err(error);
            Vec::new()
        });
        // The other toolchain may have gained or lost the fault during shrinking.
        let is_same = |own: &Failure| {
            own.has(symptom)
                && (own.blame == failure.blame || [own.blame, failure.blame].contains(&Blame::Both))
        };
        let last = judge::failures(&findings).into_iter().find(is_same);
        let last = last.as_ref().unwrap_or(failure);
        let shown = last.symptoms.iter().find(|(own, ..)| own == symptom);
        let mut group = Group {
            blame: last.blame,
            symptom: symptom.clone(),
            features,
            seeds: vec![seed],
            finding: shown.unwrap_or(&failure.symptoms[0]).2.clone(),
            outcome: last.outcome.clone(),
            is_shrunk,
            path: self.out.to_owned(),
            lines: 0,
        };
        let text = group.case(self.judge, &program, &findings)?;
        group.path.push(group.file_name());
        group.lines = text.lines().count();
        let mut tally = lock(tally);
        // Another thread may have shrunk the same failure meanwhile.
        if !tally.join(seed, last, &group.features, is_shrunk) {
            self.keep(group, &text, &mut tally.groups)?;
        }
        self.progress
            .set_message(format!("{} found", tally.groups.len()));
        ended
    }

    /// Saves the case. It replaces any case with the same symptom that needs all its features.
    fn keep(&self, mut group: Group, text: &str, groups: &mut Vec<Group>) -> Result<()> {
        files::write_text(&group.path, text)?;
        let line = format!(
            "seed {}: {}: {}",
            group.seeds[0],
            self.judge.who(group.blame),
            group.symptom
        );
        self.progress.suspend(|| console::say(&line));
        let is_wider = |known: &mut Group| {
            group.is_shrunk
                && known.blame == group.blame
                && known.symptom == group.symptom
                && group.features.is_subset(&known.features)
        };
        for wider in groups.extract_if(.., is_wider).collect::<Vec<_>>() {
            group.seeds.extend(wider.seeds);
            fs::remove_file(&wider.path)
                .with_context(|| format!("cannot remove {}", wider.path.display()))?;
        }
        groups.push(group);
        Ok(())
    }
}
