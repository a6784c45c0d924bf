//! What a campaign has found, and which of its groups show one fault.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use anyhow::Error;

use super::{group::Group, symptom::Fault};
use crate::model::Status;

/// What became of one test with one toolchain.
pub(super) enum TestVerdict {
    Passed,
    Failed,
    /// It ran, and had a known fault's symptom.
    FailedAsKnown,
    /// It has the constructs of the fault that this case shows.
    LeftOut(String),
}

/// How many of a toolchain's tests got each verdict.
#[derive(Default)]
pub(super) struct TestCounts {
    pub(super) passed: usize,
    pub(super) failed: usize,
    pub(super) failed_as_known: usize,
    /// By the fault's case.
    pub(super) left_out: BTreeMap<String, usize>,
}

#[derive(Default)]
pub(crate) struct Tally {
    /// The seeds all of whose tests have their verdicts.
    pub(super) finished: BTreeSet<u64>,
    /// The seeds of which some test passed.
    pub(super) with_passes: BTreeSet<u64>,
    /// By the toolchain, in words.
    pub(super) tests: BTreeMap<String, TestCounts>,
    /// The target regions of the tests that passed.
    pub(super) regions: usize,
    pub(super) groups: Vec<Group>,
    /// Why the harness could not go on.
    pub(crate) error: Option<Error>,
}

impl TestCounts {
    pub(super) fn checked(&self) -> usize {
        self.passed + self.failed + self.failed_as_known
    }
}

impl Tally {
    pub(super) fn record(&mut self, seed: u64, who: String, verdict: &TestVerdict) {
        let counts = self.tests.entry(who).or_default();
        match verdict {
            TestVerdict::Passed => {
                counts.passed += 1;
                self.with_passes.insert(seed);
            }
            TestVerdict::Failed => counts.failed += 1,
            TestVerdict::FailedAsKnown => counts.failed_as_known += 1,
            TestVerdict::LeftOut(case) => *counts.left_out.entry(case.clone()).or_default() += 1,
        }
    }

    /// Moves the tests that were left out for one case to the case that replaces it.
    pub(super) fn rename_case(&mut self, old: &Path, new: &Path) {
        for TestCounts { left_out, .. } in self.tests.values_mut() {
            if let Some(tests) = left_out.remove(&old.display().to_string()) {
                *left_out.entry(new.display().to_string()).or_default() += tests;
            }
        }
    }

    /// Adds a new group's seed to an earlier group that explains its fault, if there is one. A shrunk
    /// program never joins a group whose shrinking was cut short, since it is the better example.
    pub(super) fn join(&mut self, new: &Group, fault: &Fault) -> bool {
        let earlier = self.groups.iter_mut().find(|earlier| {
            earlier.who == new.who
                && (earlier.is_shrunk || !new.is_shrunk)
                && earlier.explains(fault, &new.features)
        });
        earlier
            .map(|group| group.seeds.extend(&new.seeds))
            .is_some()
    }

    pub(super) fn failed_seeds(&self) -> BTreeSet<u64> {
        let seeds = self.groups.iter().flat_map(|group| &group.seeds);
        seeds.copied().collect()
    }

    /// The programs that were finished, or that had failed when the campaign ended.
    pub(crate) fn programs(&self) -> usize {
        self.finished.union(&self.failed_seeds()).count()
    }

    /// An unsupported construct leaves its program unchecked, but is not a fault.
    pub(crate) fn status(&self) -> Status {
        let of_group = |group: &Group| {
            if group.is_refusal() {
                Status::Incomplete
            } else {
                Status::Failed
            }
        };
        let has_no_evidence = self.tests.values().any(|counts| counts.checked() == 0);
        self.groups
            .iter()
            .map(of_group)
            .chain(has_no_evidence.then_some(Status::Incomplete))
            .max()
            .unwrap_or(Status::Ok)
    }

    /// The groups of each fault, with the one that needs the fewest constructs first.
    pub(super) fn faults(&self) -> Vec<Vec<&Group>> {
        let mut faults: Vec<Vec<&Group>> = Vec::new();
        for group in &self.groups {
            let is_same =
                |fault: &mut Vec<&Group>| fault.iter().any(|other| other.shares_fault_with(group));
            let mut merged: Vec<_> = faults
                .extract_if(.., is_same)
                .flatten()
                .chain([group])
                .collect();
            merged.sort_by_key(|group| group.features.len());
            faults.push(merged);
        }
        faults.sort_by_key(|fault| (fault[0].is_refusal(), fault[0].blame, fault[0].seeds[0]));
        faults
    }
}
