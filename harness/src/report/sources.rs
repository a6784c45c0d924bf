//! Copies the source around each finding into the run, so that a report can be read away from the
//! files.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use crate::{case, model::Run};

const WIDTH: usize = 300;

/// The lines that are quoted for a finding at `line`, or for one about the whole file.
pub(super) fn excerpt(line: Option<usize>) -> RangeInclusive<usize> {
    line.map_or(1..=40, |line| {
        line.saturating_sub(3)..=line.saturating_add(5)
    })
}

pub(crate) fn quote_sources(run: &mut Run) {
    let mut wanted: BTreeMap<_, BTreeSet<usize>> = BTreeMap::new();
    for outcome in &run.outcomes {
        for finding in &outcome.findings {
            wanted
                .entry(finding.file.as_ref().unwrap_or(&outcome.case))
                .or_default()
                .extend(excerpt(finding.line));
        }
    }
    for (path, numbers) in wanted {
        let Ok(text) = case::read_source(path) else {
            continue;
        };
        let lines = (1..)
            .zip(text.lines())
            .filter(|(number, _)| numbers.contains(number));
        run.sources.insert(
            path.clone(),
            lines
                .map(|(number, line)| (number, line.chars().take(WIDTH).collect()))
                .collect(),
        );
    }
}
