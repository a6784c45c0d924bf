//! Runs many seeds in parallel, shrinks what is new, and keeps a case for each cause.

use std::{
    fs,
    io::Write,
    ops::RangeInclusive,
    os::unix::fs::PermissionsExt,
    path::Path,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use anyhow::{Context, Error, Result, bail};
use indicatif::ProgressBar;

use super::{
    feature, generate,
    group::Group,
    judge::{self, Blame, Failure, Judge, Stage},
    model, render, shrink,
    tree::Program,
};
use crate::toolchain::process::Interrupted;

pub(crate) struct Campaign<'c> {
    pub(crate) judge: &'c Judge<'c>,
    pub(crate) out: &'c Path,
    /// After it, no compile is started but the one that describes a case.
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
        }
        self.progress.inc(1);
        let features = feature::of(&program);
        let mut result = Ok(());
        for failure in &failures {
            let mut known = lock(tally);
            match known
                .groups
                .iter_mut()
                .find(|group| group.explains(failure, &features))
            {
                Some(group) => group.seeds.push(seed),
                None => {
                    drop(known);
                    result = result.and(self.investigate(seed, program.clone(), failure, tally));
                }
            }
        }
        result
    }

    /// Keeps the failure even where the shrinking is cut short.
    fn investigate(
        &self,
        seed: u64,
        mut program: Program,
        failure: &Failure,
        tally: &Mutex<Tally>,
    ) -> Result<()> {
        let (symptom, device, finding) = &failure.symptoms[0];
        self.progress
            .set_message(format!("shrinking seed {seed}: {symptom}"));
        let shrunk = shrink::shrink(&mut program, |smaller| {
            self.check_time()?;
            self.judge.shows(smaller, failure.blame, symptom, *device)
        });
        let (findings, examined) = match self.judge.examine(&program) {
            Ok(findings) => (findings, Ok(())),
            Err(error) => (Vec::new(), Err(error)),
        };
        // The other toolchain may have gained or lost the fault on the way.
        let is_same = |own: &Failure| {
            own.has(symptom)
                && (own.blame == failure.blame || [own.blame, failure.blame].contains(&Blame::Both))
        };
        let failure = judge::failures(&findings)
            .into_iter()
            .find(is_same)
            .unwrap_or_else(|| failure.clone());
        let role = if failure.blame == Blame::Candidate {
            "candidate"
        } else {
            "reference"
        };
        let outcomes = findings
            .iter()
            .filter(|(_, own)| judge::is_fault_of(role, own));
        let mut group = Group {
            blame: failure.blame,
            symptom: symptom.clone(),
            features: feature::of(&program),
            seeds: vec![seed],
            finding: failure
                .symptoms
                .iter()
                .find(|(own, ..)| own == symptom)
                .map_or(finding, |(.., own)| own)
                .clone(),
            outcome: outcomes
                .map(|(_, own)| judge::symptom(own))
                .find(|own| own.stage == Stage::Run && own != symptom),
            is_shrunk: shrunk.is_ok(),
            path: self.out.to_owned(),
            lines: 0,
        };
        let Ok(answer) = model::answer(&program) else {
            bail!("the model does not accept a shrunk program");
        };
        let text = group.case(
            self.judge,
            &render::source(&program, &answer),
            &answer,
            &findings,
        )?;
        group.path.push(group.file_name());
        group.lines = text.lines().count();
        let mut tally = lock(tally);
        self.keep(group, &failure, &text, &mut tally.groups)?;
        self.progress
            .set_message(format!("{} found", tally.groups.len()));
        shrunk.and(examined)
    }

    /// Of two cases with one symptom, the one that needs only a part of the other's features stays.
    fn keep(
        &self,
        mut group: Group,
        failure: &Failure,
        text: &str,
        groups: &mut Vec<Group>,
    ) -> Result<()> {
        if let Some(known) = groups.iter_mut().find(|known| {
            known.explains(failure, &group.features) && (known.is_shrunk || !group.is_shrunk)
        }) {
            known.seeds.extend(group.seeds);
            return Ok(());
        }
        let write = || -> Result<()> {
            let mut file = tempfile::Builder::new()
                .permissions(fs::Permissions::from_mode(0o666))
                .tempfile_in(self.out)?;
            file.write_all(text.as_bytes())?;
            file.persist(&group.path)?;
            Ok(())
        };
        write().with_context(|| format!("cannot write {}", group.path.display()))?;
        self.progress.suspend(|| {
            eprintln!(
                "seed {}: {}: {}",
                group.seeds[0],
                self.judge.who(group.blame),
                group.symptom
            )
        });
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
