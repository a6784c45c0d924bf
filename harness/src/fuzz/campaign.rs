//! Runs many seeds in parallel, shrinks what is new, and keeps a case for each cause.

use std::{
    fs,
    path::Path,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use anyhow::{Context, Error, Result, ensure};
use indicatif::ProgressBar;

use super::{
    Profile, culprit, feature, generate,
    group::Group,
    judge::{self, Blame, Extent, Failure, Judge, Symptom},
    known::{self, KnownFault},
    shrink,
    tally::Tally,
    tree::{Program, descendants},
};
use crate::{
    model::Device,
    report::console,
    toolchain::{files, process::Interrupted},
};

/// Without a terminal for the progress bar, a line is logged after this many programs.
const LOGGED_EVERY: u64 = 50;

/// Tests are independent, so if several are left and this many attempts in a row fail, the symptom
/// depends on chance, such as the layout of the compiler's heap.
const MOST_VAIN_ATTEMPTS: usize = 40;

pub(crate) struct Campaign<'c> {
    pub(crate) profile: Profile,
    /// How many tests a program should have, if not the profile's usual number.
    pub(crate) tests: Option<usize>,
    /// One for each member of the profile.
    pub(crate) judges: &'c [Judge<'c>],
    pub(crate) known: &'c [KnownFault],
    pub(crate) out: &'c Path,
    /// After the deadline, the only compiles are those needed to write out a case.
    pub(crate) deadline: Option<Instant>,
    pub(crate) progress: &'c ProgressBar,
}

/// The work on one seed.
#[derive(Clone, Copy)]
struct Trial<'t> {
    campaign: &'t Campaign<'t>,
    judge: &'t Judge<'t>,
    tally: &'t Mutex<Tally>,
    seed: u64,
}

#[derive(Debug, thiserror::Error)]
#[error("out of time")]
struct OutOfTime;

#[derive(Debug, thiserror::Error)]
#[error("the symptom does not survive any edit")]
struct Unstable;

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Campaign<'_> {
    pub(crate) fn run(
        &self,
        seeds: impl Iterator<Item = u64> + Send,
        pool: &rayon::ThreadPool,
    ) -> Tally {
        let (seeds, tally) = (Mutex::new(seeds), Mutex::new(Tally::default()));
        let next = || {
            lock(&seeds)
                .next()
                .filter(|_| self.check_time().is_ok() && lock(&tally).error.is_none())
        };
        let fail = |error: Error| _ = lock(&tally).error.get_or_insert(error);
        self.list_faults(&lock(&tally)).unwrap_or_else(fail);
        pool.broadcast(|_| {
            while let Some(seed) = next() {
                let profile = self.profile.of_seed(seed);
                let mut judges = self.judges.iter().filter(|judge| judge.profile == profile);
                match judges.try_for_each(|judge| {
                    Trial {
                        campaign: self,
                        judge,
                        tally: &tally,
                        seed,
                    }
                    .run()
                }) {
                    Ok(()) => {}
                    Err(error) if error.is::<Interrupted>() || error.is::<OutOfTime>() => break,
                    Err(error) => fail(error.context(format!("seed {seed}"))),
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

    /// Writes the faults that were known and those that are now.
    fn list_faults(&self, tally: &Tally) -> Result<()> {
        let found = tally
            .groups
            .iter()
            .filter(|group| group.is_shrunk)
            .map(Group::known);
        known::write(
            &self.out.join(known::FILE_NAME),
            self.known.iter().cloned().chain(found).collect(),
        )
    }
}

impl Trial<'_> {
    fn run(&self) -> Result<()> {
        let has_tests = self.judge.profile.has_tests();
        let mut program =
            generate::program_of(self.judge.profile, self.seed, self.campaign.tests, |test| {
                self.admits(test)
            });
        let mut failures = self.failures(&program)?;
        {
            let mut tally = lock(self.tally);
            tally.programs += 1;
            tally.passed += u64::from(failures.is_empty() && !program.main.is_empty());
            tally.emptied += u64::from(program.main.is_empty());
            if self.campaign.progress.is_hidden() && tally.programs.is_multiple_of(LOGGED_EVERY) {
                console::say(&format!(
                    "{} programs so far, {} passed",
                    tally.programs, tally.passed
                ));
            }
        }
        self.campaign.progress.inc(1);
        if !has_tests {
            let features = feature::of(&program);
            let is_known = |failure: &Failure| {
                let is_same = |known: &KnownFault| {
                    failure
                        .symptoms
                        .iter()
                        .any(|(own, ..)| own.signature.kind == known.symptom)
                };
                self.known(failure.blame)
                    .any(|known| is_same(known) && known.is_within(&features))
            };
            let new = failures
                .extract_if(.., |failure| !is_known(failure))
                .collect::<Vec<_>>();
            lock(self.tally).known += u64::from(new.is_empty() && !failures.is_empty());
            let unexplained = new.iter().filter(|failure| {
                !lock(self.tally).join(self.seed, self.judge, failure, &features, false)
            });
            return unexplained
                .map(|failure| self.investigate(&program, failure).map(drop))
                .fold(Ok(()), Result::and);
        }
        // One test's failure must not hide those of the others.
        while let Some(failure) = failures.first() {
            let shrunk = self.investigate(&program, failure)?;
            let (ids, count) = (
                Vec::from_iter(descendants(&shrunk.main).iter().map(|own| own.id)),
                program.main.len(),
            );
            program.main.retain(|test| {
                !descendants(std::slice::from_ref(test))
                    .iter()
                    .any(|own| ids.contains(&own.id))
            });
            if program.main.len() == count {
                break;
            }
            for test in std::mem::take(&mut program.main) {
                let alone = program.with_main(vec![test]);
                if self.admits(&alone) {
                    program.main.extend(alone.main);
                }
            }
            self.campaign.check_time()?;
            failures = self.failures(&program)?;
        }
        Ok(())
    }

    fn known(&self, blame: Blame) -> impl Iterator<Item = &KnownFault> {
        let applies = move |known: &&KnownFault| {
            self.judge
                .blamed(blame)
                .any(|own| known.compilers.contains(&own.kind))
        };
        self.campaign.known.iter().filter(applies)
    }

    /// Refuses and counts a test that has all the constructs of a fault that has been found.
    fn admits(&self, test: &Program) -> bool {
        let (features, mut tally) = (feature::of(test), lock(self.tally));
        let is_shown = |known: &&KnownFault| !known.cause.is_empty() && known.is_within(&features);
        if let Some(known) = self.known(Blame::Both).find(is_shown) {
            *tally.tests_known.entry(known.case.clone()).or_default() += 1;
            return false;
        }
        let group = tally
            .groups
            .iter_mut()
            .find(|group| group.steers(self.judge, &features));
        group.map(|group| group.tests_left_out += 1).is_none()
    }

    /// Checks a program, and counts its regions if the verdict holds for all of them.
    fn failures(&self, program: &Program) -> Result<Vec<Failure>> {
        if program.main.is_empty() {
            return Ok(Vec::new());
        }
        let failures = judge::failures(&self.judge.examine(program)?);
        if failures.is_empty() || !self.judge.profile.has_tests() {
            let mut tally = lock(self.tally);
            tally.regions += descendants(&program.main)
                .iter()
                .filter(|own| own.kind.is_region())
                .count();
            tally.tests_passed += if self.judge.profile.has_tests() {
                program.main.len()
            } else {
                0
            };
        }
        Ok(failures)
    }

    /// Shrinks the program and saves it as a case, even if the shrinking is cut short.
    fn investigate(&self, original: &Program, failure: &Failure) -> Result<Program> {
        let (Self { judge, seed, .. }, blame) = (*self, failure.blame);
        let (symptom, device, _) = &failure.symptoms[0];
        self.campaign
            .progress
            .set_message(format!("shrinking seed {seed}: {symptom}"));
        let bench = judge.hasty_bench()?;
        let shows = |program: &Program, (symptom, device): (&Symptom, Device), extent| {
            self.campaign.check_time()?;
            judge.shows(program, blame, symptom, device, extent, &bench)
        };
        let mut program = original.clone();
        let (mut extent, mut vain_attempts) = (Extent::Both, 0);
        let mut ended = judge
            .extent(original, blame, symptom, *device, &bench)
            .and_then(|fewest| {
                extent = fewest;
                shrink::shrink(&mut program, |smaller| {
                    let is_shown = shows(smaller, (symptom, *device), fewest)?;
                    let is_vain = !is_shown && judge.profile.has_tests() && smaller.main.len() > 2;
                    vain_attempts = if is_vain { vain_attempts + 1 } else { 0 };
                    ensure!(vain_attempts < MOST_VAIN_ATTEMPTS, Unstable);
                    Ok(is_shown)
                })
            });
        let mut is_shrunk = ended.is_ok();
        if ended.as_ref().is_err_and(Error::is::<Unstable>) {
            ended = Ok(());
        }
        if lock(self.tally).join(seed, judge, failure, &feature::of(&program), is_shrunk) {
            return ended.map(|()| program);
        }
        // If shrinking lost the wrong run, shrink again and keep it, so that the case shows the
        // harm. In a program of several tests, another test may have done that.
        if let Some((outcome, place)) = failure
            .harm()
            .filter(|_| is_shrunk && !judge.profile.has_tests())
            && shows(&program, (outcome, *place), Extent::Runs).is_ok_and(|shown| !shown)
        {
            let mut harmful = original.clone();
            ended = shrink::shrink(&mut harmful, |smaller| {
                Ok(shows(smaller, (symptom, *device), extent)?
                    && shows(smaller, (outcome, *place), Extent::Runs)?)
            });
            if ended.is_ok() {
                program = harmful;
            }
        }
        let findings = judge.examine(&program).unwrap_or_else(|error| {
            ended = Err(error);
            Vec::new()
        });
        // The other toolchain may have gained or lost the fault during shrinking.
        let is_same = |own: &Failure| {
            own.has(symptom) && (own.blame == blame || [own.blame, blame].contains(&Blame::Both))
        };
        let last = judge::failures(&findings).into_iter().find(is_same);
        // A failure that comes and goes misleads the shrinker.
        if last.is_none() && ended.is_ok() {
            (program, is_shrunk) = (original.clone(), false);
        }
        let last = last.as_ref().unwrap_or(failure);
        let shown = last.symptoms.iter().find(|(own, ..)| own == symptom);
        let (_, device, finding) = shown.unwrap_or(&failure.symptoms[0]);
        let attribution = match ended {
            Ok(()) if is_shrunk => {
                culprit::attribute(judge, &program, last.blame, *device, finding)
                    .map_err(|error| ended = Err(error))
                    .ok()
            }
            _ => None,
        };
        let mut group = Group {
            blame: last.blame,
            who: judge.who(last.blame),
            compilers: judge
                .blamed(last.blame)
                .map(|toolchain| toolchain.kind)
                .collect(),
            attribution,
            symptom: symptom.clone(),
            features: feature::of(&program),
            seeds: vec![seed],
            tests_left_out: 0,
            finding: finding.clone(),
            outcome: last.outcome.clone().map(|(own, _)| own),
            is_shrunk,
            path: self.campaign.out.to_owned(),
            lines: 0,
        };
        let mut tally = lock(self.tally);
        // Another thread may have shrunk the same failure meanwhile.
        if !tally.join(seed, judge, last, &group.features, is_shrunk) {
            group.path.push(group.file_name(&program, &tally.groups));
            let text = group.case(judge, &program, &findings)?;
            group.lines = text.lines().count();
            self.keep(group, &text, &mut tally.groups)?;
            self.campaign.list_faults(&tally)?;
        }
        self.campaign
            .progress
            .set_message(format!("{} found", tally.groups.len()));
        ended.map(|()| program)
    }

    /// Saves the case. It replaces any case with the same symptom that needs all its features.
    fn keep(&self, mut group: Group, text: &str, groups: &mut Vec<Group>) -> Result<()> {
        files::write_text(&group.path, text)?;
        let line = format!("seed {}: {}: {}", group.seeds[0], group.who, group.symptom);
        self.campaign.progress.suspend(|| console::say(&line));
        let is_wider = |known: &mut Group| {
            group.is_shrunk
                && known.who == group.who
                && known.symptom == group.symptom
                && group.features.is_subset(&known.features)
        };
        for wider in groups.extract_if(.., is_wider).collect::<Vec<_>>() {
            group.seeds.extend(wider.seeds);
            group.tests_left_out += wider.tests_left_out;
            fs::remove_file(&wider.path)
                .with_context(|| format!("cannot remove {}", wider.path.display()))?;
        }
        groups.push(group);
        Ok(())
    }
}
