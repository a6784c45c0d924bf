//! Counts cases by how they ended. Every count of verdicts in a report comes from here.

use std::{collections::BTreeMap, fmt, path::Path};

use super::text::count;
use crate::model::{Outcome, Run, Verdict};

/// How a case ended, over all its variants, toolchains and devices.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    Judged(Verdict),
    /// An error interrupted it, and the checks that did run found nothing.
    Unfinished,
}

impl Standing {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Judged(verdict) => verdict.name(),
            Self::Unfinished => "unfinished",
        }
    }
}

/// The standing of each case. A file is one case, however many variants it has.
pub(super) struct Tally<'r> {
    pub(super) cases: BTreeMap<&'r Path, Standing>,
}

impl<'r> Tally<'r> {
    /// Every case of the run, including those that an error left without an outcome.
    pub(super) fn of_run(run: &'r Run) -> Self {
        let mut tally = Self::of(&run.outcomes, run);
        for case in interrupted(run) {
            tally.cases.entry(case).or_insert(Standing::Unfinished);
        }
        tally
    }

    /// The cases of some of the run's outcomes.
    pub(super) fn of(outcomes: impl IntoIterator<Item = &'r Outcome>, run: &Run) -> Self {
        let mut cases = BTreeMap::new();
        for outcome in outcomes {
            let standing = Standing::Judged(outcome.verdict());
            let worst = cases.entry(outcome.case.as_path()).or_insert(standing);
            *worst = standing.max(*worst);
        }
        for case in interrupted(run) {
            if let Some(standing @ Standing::Judged(Verdict::Passed | Verdict::Known)) =
                cases.get_mut(case)
            {
                *standing = Standing::Unfinished;
            }
        }
        Self { cases }
    }

    /// The standings that occur, best first, each with its number of cases.
    pub(super) fn counts(&self) -> Vec<(Standing, usize)> {
        let judged = Verdict::ALL.into_iter().map(Standing::Judged);
        let cases = |standing| {
            self.cases
                .values()
                .filter(|case| **case == standing)
                .count()
        };
        judged
            .chain([Standing::Unfinished])
            .map(|standing| (standing, cases(standing)))
            .filter(|(_, cases)| *cases > 0)
            .collect()
    }

    /// As a part of `whole`: "2 of 3 cases: 1 passed, 1 failed".
    pub(super) fn within(&self, whole: &Self) -> String {
        let all = count(whole.cases.len(), "case");
        let describe =
            |(standing, cases): (Standing, usize)| format!("{cases} {}", standing.name());
        let counts = Vec::from_iter(self.counts().into_iter().map(describe)).join(", ");
        match self.cases.len() {
            0 => all,
            cases if cases == whole.cases.len() => format!("{all}: {counts}"),
            cases => format!("{cases} of {all}: {counts}"),
        }
    }
}

impl fmt::Display for Tally<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.within(self))
    }
}

fn interrupted(run: &Run) -> impl Iterator<Item = &Path> {
    run.errors.iter().filter_map(|error| error.case.as_deref())
}
