//! The HTML report, a self-contained page. Its filters are CSS rules, so it has no script.

mod card;
mod compare;
mod edit;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    io::{self, Write},
};

use askama::Template;

use super::{
    Reporter, group, summary,
    text::{count, printable, shell},
};
use crate::model::{Outcome, Run, Verdict};
use card::Card;
use compare::Row;
use edit::EditCard;

pub(super) struct Html;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'r> {
    run: &'r Run,
    word: &'static str,
    total: String,
    notes: Vec<String>,
    command: String,
    /// The pairs of toolchains, each with the number of its columns.
    pairs: Vec<(String, usize)>,
    columns: Vec<Column>,
    /// The verdicts that occur, worst first, each with its number of cases.
    verdicts: Vec<(Verdict, usize)>,
    folders: Vec<String>,
    edits: Vec<EditCard>,
    causes: Vec<CauseRow>,
    cases: Vec<CaseRow>,
}

struct Column {
    setting: String,
    device: &'static str,
}

/// The findings that share a heading and a title, across all cases.
struct CauseRow {
    heading: String,
    title: String,
    verdict: Verdict,
    cases: usize,
}

struct CaseRow {
    name: String,
    folder: usize,
    verdict: Verdict,
    /// The case's verdict in each column.
    cells: Vec<Option<Verdict>>,
    causes: BTreeSet<usize>,
    cards: Vec<Card>,
}

impl Verdict {
    fn style(self) -> String {
        self.name().replace(' ', "-")
    }
}

impl CaseRow {
    /// The CSS classes by which the filters select this row.
    fn classes(&self) -> String {
        let causes: String = self
            .causes
            .iter()
            .map(|cause| format!(" cause-{cause}"))
            .collect();
        let columns = self
            .cells
            .iter()
            .enumerate()
            .filter(|(_, cell)| cell.is_some());
        let columns: String = columns.map(|(column, _)| format!(" in-{column}")).collect();
        format!(
            "case is-{} folder-{}{causes}{columns}",
            self.verdict.style(),
            self.folder
        )
    }
}

impl Reporter for Html {
    fn report(&self, run: &Run, out: &mut dyn Write) -> io::Result<()> {
        Page::new(run).write_into(out)
    }
}

impl<'r> Page<'r> {
    fn new(run: &'r Run) -> Self {
        let mut page = Self {
            run,
            word: summary::word(run),
            total: summary::total(run),
            notes: summary::notes(run),
            command: printable(&shell(&run.setup.command)),
            pairs: Vec::new(),
            columns: Vec::new(),
            verdicts: Vec::new(),
            folders: Vec::new(),
            edits: Vec::new(),
            causes: Vec::new(),
            cases: Vec::new(),
        };
        let groups = group::by_cause(&run.outcomes);
        let open = groups
            .iter()
            .filter(|own| own.first().finding.excuse.is_none());
        page.edits
            .extend(open.filter_map(|group| EditCard::new(group, run)));
        for outcomes in summary::by_setting(run) {
            let (pair, device) = (outcomes[0].toolchains(), outcomes[0].device);
            match page.pairs.last_mut().filter(|(last, _)| *last == pair) {
                Some((_, width)) => *width += 1,
                None => page.pairs.push((pair, 1)),
            }
            let device = device.map_or("IR", |device| device.name());
            page.columns.push(Column {
                setting: outcomes[0].setting(),
                device,
            });
        }
        let mut cases: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for outcome in &run.outcomes {
            cases
                .entry((&outcome.case, &outcome.variant))
                .or_default()
                .push(outcome);
        }
        // The cases with the worst verdicts come first.
        let mut cases: Vec<_> = cases.into_values().collect();
        cases.sort_by_cached_key(|outcomes| std::cmp::Reverse(worst(outcomes.iter().copied())));
        let folders: BTreeSet<_> = run.outcomes.iter().map(folder).collect();
        page.folders.extend(folders);
        let mut causes = HashMap::new();
        for outcomes in cases {
            page.add_case(&outcomes, &mut causes);
        }
        let tally = |verdict| {
            (
                verdict,
                page.cases
                    .iter()
                    .filter(|case| case.verdict == verdict)
                    .count(),
            )
        };
        page.verdicts = Verdict::ALL
            .into_iter()
            .rev()
            .map(tally)
            .filter(|(_, cases)| *cases > 0)
            .collect();
        page
    }

    fn add_case(&mut self, outcomes: &[&Outcome], causes: &mut HashMap<(String, String), usize>) {
        let settings: Vec<_> = outcomes.iter().map(|outcome| outcome.setting()).collect();
        let cell = |column: &Column| {
            let own = outcomes
                .iter()
                .zip(&settings)
                .filter(|(_, setting)| **setting == column.setting);
            worst(own.map(|(outcome, _)| *outcome))
        };
        let mut case = CaseRow {
            name: printable(&outcomes[0].name()),
            folder: self
                .folders
                .binary_search(&folder(outcomes[0]))
                .unwrap_or(0),
            verdict: worst(outcomes.iter().copied()).unwrap_or(Verdict::Passed),
            cells: self.columns.iter().map(cell).collect(),
            causes: BTreeSet::new(),
            cards: Vec::new(),
        };
        for group in group::by_cause(outcomes.iter().copied()) {
            let mut card = Card::new(&group, self.run, &self.columns);
            let mut edits = self.edits.iter();
            card.edit =
                edits.position(|own| (&own.heading, &own.title) == (&card.heading, &card.title));
            card.cause = *causes
                .entry((card.heading.clone(), card.title.clone()))
                .or_insert_with(|| {
                    self.causes.push(CauseRow {
                        heading: card.heading.clone(),
                        title: card.title.clone(),
                        verdict: card.verdict,
                        cases: 0,
                    });
                    self.causes.len() - 1
                });
            if case.causes.insert(card.cause) {
                self.causes[card.cause].cases += 1;
            }
            if let Some(edit) = card.edit {
                let own = [
                    format!("folder-{}", case.folder),
                    format!("cause-{}", card.cause),
                ];
                let columns = card.columns.iter().map(|column| format!("in-{column}"));
                self.edits[edit].classes.extend(columns.chain(own));
            }
            case.cards.push(card);
        }
        case.cards
            .sort_by_key(|card| std::cmp::Reverse(card.verdict));
        let mut shown = BTreeSet::new();
        for card in &mut case.cards {
            let blamed = card.source.iter().filter(|line| line.is_blamed);
            let news = blamed.filter(|line| shown.insert((card.file.clone(), line.number)));
            card.opens_source = news.count() > 0;
        }
        self.cases.push(case);
    }
}

fn worst<'r>(outcomes: impl Iterator<Item = &'r Outcome>) -> Option<Verdict> {
    outcomes.map(Outcome::verdict).max()
}

fn folder(outcome: &Outcome) -> String {
    let folder = outcome
        .case
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty());
    folder.map_or(".".to_owned(), |folder| {
        printable(&folder.to_string_lossy())
    })
}
