//! Copies the source around each finding, and the directives of each file with an edit, into the
//! run. A report can then be read, and merged, away from the files.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use super::directives;
use crate::{case, model::Run};

/// Longer lines are cut. A directive gets more room, since each of its clauses may matter.
const WIDTH: usize = 300;
const DIRECTIVE_WIDTH: usize = 4000;

/// The lines that are quoted for a finding at `line`, or for one about the whole file.
pub(super) fn excerpt(line: Option<usize>) -> RangeInclusive<usize> {
    line.map_or(1..=40, |line| {
        line.saturating_sub(3)..=line.saturating_add(5)
    })
}

pub(crate) fn quote_sources(run: &mut Run) {
    let mut wanted: BTreeMap<_, BTreeSet<usize>> = BTreeMap::new();
    let mut edited = BTreeSet::new();
    for outcome in &run.outcomes {
        for finding in &outcome.findings {
            let path = finding.file.as_ref().unwrap_or(&outcome.case);
            wanted
                .entry(path)
                .or_default()
                .extend(excerpt(finding.line));
            if !finding.edits.is_empty() {
                edited.insert(path);
            }
        }
    }
    for (path, numbers) in wanted {
        let Ok(text) = case::read_source(path) else {
            continue;
        };
        let numbered = || (1..).zip(text.lines());
        let mut lines: BTreeMap<_, _> = numbered()
            .filter(|(number, _)| numbers.contains(number))
            .map(|(number, line)| (number, cut(line, WIDTH)))
            .collect();
        if edited.contains(path) {
            for directive in directives::scan(numbered()) {
                let kept = directive.lines.into_iter();
                lines.extend(kept.map(|(number, line)| (number, cut(line, DIRECTIVE_WIDTH))));
            }
        }
        run.sources.insert(path.clone(), lines);
    }
}

fn cut(line: &str, width: usize) -> String {
    match line.char_indices().nth(width) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.to_owned(),
    }
}
