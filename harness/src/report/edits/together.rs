//! Finds the edits that always come together, and so are most likely one change to the compiler.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashSet},
    path::Path,
};

use crate::{
    model::{Outcome, Run},
    report::{
        extent::{self, Subject},
        group::Group,
    },
};

/// Where an edit shows.
struct Reach<'r> {
    cases: BTreeSet<&'r Path>,
    /// A subject counts apart for each variant, reference and device.
    subjects: HashSet<(*const Outcome, Subject<'r>)>,
    /// Whether it shows in a region or a data operation, and not only in a module's symbols.
    has_construct: bool,
}

impl<'r> Reach<'r> {
    fn of(group: &Group<'r>) -> Self {
        let subjects: HashSet<_> = extent::subjects(&group.members)
            .into_iter()
            .map(|(outcome, subject)| (std::ptr::from_ref(outcome), subject))
            .collect();
        let is_construct = |noun| ["launch", "kernel", "data operation", "task"].contains(&noun);
        Self {
            cases: extent::cases(&group.members),
            has_construct: subjects
                .iter()
                .any(|(_, subject)| is_construct(subject.noun)),
            subjects,
        }
    }

    /// Anything occurs together with an edit that most cases show, so such a lead takes in only the
    /// edits of exactly its subjects. `compared` is the number of cases that could have shown it.
    fn comes_with(&self, lead: &Self, compared: usize) -> bool {
        let is_within = !self.subjects.is_empty()
            && self.cases.is_subset(&lead.cases)
            && self.subjects.is_subset(&lead.subjects);
        if lead.cases.len() * 2 > compared {
            return is_within && self.subjects.len() == lead.subjects.len();
        }
        is_within || !self.has_construct && self.cases == lead.cases
    }
}

/// Each list starts with its lead: the edit that reaches furthest, or else says the most. The lists
/// keep the order of their leads.
pub(super) fn gather<'r>(groups: Vec<Group<'r>>, run: &Run) -> Vec<Vec<Group<'r>>> {
    let offloading = run.outcomes.iter().filter(|outcome| {
        let offload = outcome.coverage.offload;
        offload.is_none_or(|offload| offload.has_code)
    });
    let compared = BTreeSet::from_iter(offloading.map(|outcome| &outcome.case)).len();
    let mut edits: Vec<_> = (0..)
        .zip(groups)
        .map(|(position, group)| (position, Reach::of(&group), group))
        .collect();
    edits.sort_by_key(|(_, reach, group)| {
        let [old, new] = group.first().values().unwrap_or_default();
        Reverse((
            reach.cases.len(),
            reach.has_construct,
            reach.subjects.len(),
            old.len() + new.len(),
        ))
    });
    let mut gathered: Vec<(usize, Reach<'r>, Vec<Group<'r>>)> = Vec::new();
    for (position, reach, group) in edits {
        let mut leads = gathered.iter_mut();
        match leads.find(|(_, lead, _)| reach.comes_with(lead, compared)) {
            Some((_, _, groups)) => groups.push(group),
            None => gathered.push((position, reach, vec![group])),
        }
    }
    gathered.sort_by_key(|(position, ..)| *position);
    gathered.into_iter().map(|(.., groups)| groups).collect()
}
