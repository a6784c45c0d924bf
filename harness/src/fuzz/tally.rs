//! What a campaign has found, and which of its groups show one fault.

use std::collections::BTreeMap;

use anyhow::Error;

use super::{
    feature::Features,
    group::Group,
    judge::{Failure, Judge},
};
use crate::model::Status;

#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) programs: u64,
    pub(super) passed: u64,
    /// The programs that failed only for known faults.
    pub(super) known: u64,
    /// The programs all of whose tests were left out.
    pub(super) emptied: u64,
    pub(super) tests_passed: usize,
    /// How many tests were left out for each known fault, by its case.
    pub(super) tests_known: BTreeMap<String, usize>,
    /// The target regions that got a verdict.
    pub(super) regions: usize,
    pub(super) groups: Vec<Group>,
    /// Why the harness could not go on.
    pub(crate) error: Option<Error>,
}

impl Tally {
    /// Adds the seed to a group that explains its failure, if there is one. A shrunk program never
    /// joins a group whose shrinking was cut short, since it is the better example.
    pub(super) fn join(
        &mut self,
        seed: u64,
        judge: &Judge<'_>,
        failure: &Failure,
        features: &Features,
        is_shrunk: bool,
    ) -> bool {
        let who = judge.who(failure.blame);
        let mut groups = self
            .groups
            .iter_mut()
            .filter(|group| group.who == who && (group.is_shrunk || !is_shrunk));
        let group = groups.find(|group| group.explains(failure, features));
        group.map(|group| group.seeds.push(seed)).is_some()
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
        let ran_nothing = (self.emptied == self.programs).then_some(Status::Incomplete);
        self.groups
            .iter()
            .map(of_group)
            .chain(ran_nothing)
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
            merged.sort_by_key(|own| own.features.len());
            faults.push(merged);
        }
        faults.sort_by_key(|fault| (fault[0].is_refusal(), fault[0].blame, fault[0].seeds[0]));
        faults
    }
}
