//! The HTML report, a self-contained page. Its filters are CSS rules, so it has no script.

mod card;
mod compare;
mod edit;

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap},
    io::{self, Write},
    path::Path,
};

use askama::Template;

use super::{
    Reporter,
    directives::Directives,
    edits,
    group::{self, Group, partition},
    summary,
    tally::{Standing, Tally},
    text::{count, printable, shell},
};
use crate::model::{Run, Verdict};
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
    /// The lines of the terminal's summary.
    rows: Vec<(String, String)>,
    /// The standings that occur, worst first, each with its number of cases.
    standings: Vec<(Standing, usize)>,
    folders: Vec<String>,
    edits: Vec<EditCard>,
    causes: Vec<CauseRow>,
    cases: Vec<CaseRow>,
}

struct Column {
    setting: String,
    device: &'static str,
}

/// An edit, or the other findings that share a heading and a title, across all cases.
struct CauseRow {
    heading: String,
    title: String,
    verdict: Verdict,
    cases: usize,
}

struct CaseRow {
    name: String,
    folder: usize,
    standing: Standing,
    /// The case's standing in each column.
    cells: Vec<Option<Standing>>,
    causes: BTreeSet<usize>,
    cards: Vec<Card>,
}

impl Verdict {
    fn style(self) -> String {
        Standing::Judged(self).style()
    }
}

impl Standing {
    fn style(self) -> String {
        self.name().replace(' ', "-")
    }
}

impl CaseRow {
    /// Puts the worst cards first, and opens each blamed line of source once.
    fn arrange_cards(&mut self) {
        self.cards.sort_by_key(|card| Reverse(card.verdict));
        let mut shown = BTreeSet::new();
        for card in &mut self.cards {
            let blamed = card.source.iter().filter(|line| line.is_blamed);
            let news = blamed.filter(|line| shown.insert((card.file.clone(), line.number)));
            card.opens_source = news.count() > 0;
        }
    }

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
            self.standing.style(),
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
        let whole = Tally::of_run(run);
        let folders = BTreeSet::from_iter(whole.cases.keys().copied().map(folder));
        let mut page = Self {
            run,
            word: summary::word(run),
            total: summary::total(run),
            notes: summary::notes(run),
            command: printable(&shell(&run.setup.command)),
            pairs: Vec::new(),
            columns: Vec::new(),
            rows: summary::rows(run),
            standings: whole.counts().into_iter().rev().collect(),
            folders: folders.into_iter().collect(),
            edits: Vec::new(),
            causes: Vec::new(),
            cases: Vec::new(),
        };
        let tallies = page.add_columns();
        let mut cases = Vec::from_iter(whole.cases);
        cases.sort_by_key(|(_, standing)| Reverse(*standing));
        let mut rows = HashMap::new();
        for (case, standing) in cases {
            rows.insert(case, page.cases.len());
            page.cases.push(CaseRow {
                name: printable(&case.to_string_lossy()),
                folder: page.folders.binary_search(&folder(case)).unwrap_or(0),
                standing,
                cells: Vec::from_iter(tallies.iter().map(|tally| tally.cases.get(case).copied())),
                causes: BTreeSet::new(),
                cards: Vec::new(),
            });
        }
        page.add_findings(&rows);
        page.cases.iter_mut().for_each(CaseRow::arrange_cards);
        page
    }

    /// Returns the tally of each column.
    fn add_columns(&mut self) -> Vec<Tally<'r>> {
        let mut tallies = Vec::new();
        for outcomes in summary::by_setting(self.run) {
            let pair = printable(&outcomes[0].toolchains());
            match self.pairs.last_mut().filter(|(last, _)| *last == pair) {
                Some((_, width)) => *width += 1,
                None => self.pairs.push((pair, 1)),
            }
            self.columns.push(Column {
                setting: outcomes[0].setting(),
                device: outcomes[0].device.map_or("IR", |device| device.name()),
            });
            tallies.push(Tally::of(outcomes, self.run));
        }
        tallies
    }

    /// The cards are the run's groups split by case, so their counts are those of the terminal.
    /// `rows` gives the index of each case.
    fn add_findings(&mut self, rows: &HashMap<&Path, usize>) {
        let run = self.run;
        let mut others = group::by_cause(&run.outcomes, &run.setup);
        for edit in edits::extract(&mut others, run, &Directives::of(run)) {
            let more = match edit.parts.len() - 1 {
                0 => String::new(),
                parts => format!(", and {parts} more with it"),
            };
            let index = self.edits.len();
            self.edits.push(EditCard::new(&edit));
            let groups = Vec::from_iter(edit.parts.iter().map(|part| &part.group));
            self.add_cause(groups[0].title.clone() + &more, &groups, Some(index), rows);
        }
        others.sort_by_key(|group| Reverse(group.first().finding.verdict()));
        let name = |group: &&Group<'_>| (group.first().finding.heading(), group.title.clone());
        for alike in partition(others.iter(), name) {
            self.add_cause(alike[0].title.clone(), &alike, None, rows);
        }
    }

    fn add_cause(
        &mut self,
        title: String,
        groups: &[&Group<'_>],
        edit: Option<usize>,
        rows: &HashMap<&Path, usize>,
    ) {
        let cause = self.causes.len();
        let mut cases = 0;
        for group in groups {
            let members = group.members.iter().copied();
            for members in partition(members, |member| &member.outcome.case) {
                let case = &mut self.cases[rows[members[0].outcome.case.as_path()]];
                let card = Card {
                    cause,
                    edit,
                    ..Card::new(group, &members, self.run, &self.columns)
                };
                cases += usize::from(case.causes.insert(cause));
                if let Some(edit) = edit {
                    let classes = &mut self.edits[edit].classes;
                    classes.extend([format!("folder-{}", case.folder), format!("cause-{cause}")]);
                    classes.extend(card.columns.iter().map(|column| format!("in-{column}")));
                }
                case.cards.push(card);
            }
        }
        let finding = groups[0].first().finding;
        self.causes.push(CauseRow {
            heading: finding.heading(),
            title: printable(&title),
            verdict: finding.verdict(),
            cases,
        });
    }
}

fn folder(case: &Path) -> String {
    let folder = case
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty());
    folder.map_or(".".to_owned(), |folder| {
        printable(&folder.to_string_lossy())
    })
}
