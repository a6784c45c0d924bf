//! Runs many seeds in parallel.

use std::{
    path::Path,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use anyhow::{Error, Result};

use super::{
    group::Group,
    judge::Judge,
    known::{self, KnownFault},
    tally::Tally,
    trial::Trial,
};
use crate::{engine::Meter, toolchain::process::Interrupted};

pub(crate) struct Campaign<'c> {
    /// How many tests a program should have, if not the profile's usual number.
    pub(crate) tests: Option<usize>,
    /// One for each profile. The seeds take them in turn.
    pub(crate) judges: &'c [Judge<'c>],
    pub(crate) known: &'c [KnownFault],
    pub(crate) out: &'c Path,
    /// After the deadline, the only compiles are those needed to write out a case.
    pub(crate) deadline: Option<Instant>,
    pub(crate) meter: Meter,
}

#[derive(Debug, thiserror::Error)]
#[error("out of time")]
struct OutOfTime;

pub(super) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Campaign<'_> {
    pub(crate) fn run(
        self,
        seeds: impl Iterator<Item = u64> + Send,
        pool: &rayon::ThreadPool,
    ) -> Tally {
        let seeds = Mutex::new(seeds);
        let tally = Mutex::new(Tally::default());
        let next = || {
            lock(&seeds)
                .next()
                .filter(|_| self.check_time().is_ok() && lock(&tally).error.is_none())
        };
        let fail = |error: Error| _ = lock(&tally).error.get_or_insert(error);
        self.list_faults(&[]).unwrap_or_else(fail);
        pool.broadcast(|_| {
            while let Some(seed) = next() {
                let trial = Trial {
                    campaign: &self,
                    judge: &self.judges[(seed % self.judges.len() as u64) as usize],
                    tally: &tally,
                    seed,
                };
                match trial.run() {
                    Ok(()) => self.meter.advance(1),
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

    pub(super) fn check_time(&self) -> Result<()> {
        match self.deadline {
            Some(deadline) if Instant::now() >= deadline => Err(OutOfTime.into()),
            _ => Ok(()),
        }
    }

    /// Writes the faults that were known and those that are now.
    pub(super) fn list_faults(&self, groups: &[Group]) -> Result<()> {
        let found = groups
            .iter()
            .filter(|group| group.is_shrunk)
            .map(Group::known);
        known::write(
            &self.out.join(known::FILE_NAME),
            self.known.iter().cloned().chain(found).collect(),
        )
    }
}
