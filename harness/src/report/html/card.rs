//! What the page shows of one cause in one case: source, facts, tool output and diffs.

use std::collections::BTreeSet;

use super::{
    Column,
    compare::{self, Piece, Row},
};
use crate::{
    model::{Run, Verdict},
    report::{
        extent,
        group::{self, Group, Member, partition},
        sources::excerpt,
        text::{printable, shell},
    },
};

/// These limits on a card's findings and a diff's lines keep the page small enough for a browser.
const FINDINGS: usize = 25;
const DIFF_LINES: usize = 600;

pub(super) struct Card {
    pub(super) cause: usize,
    /// The edit at the top of the page that shows its values.
    pub(super) edit: Option<usize>,
    pub(super) heading: String,
    pub(super) title: String,
    pub(super) verdict: Verdict,
    pub(super) columns: BTreeSet<usize>,
    pub(super) excuse: Option<String>,
    pub(super) file: String,
    pub(super) source: Vec<SourceLine>,
    /// Whether the card blames a line that no earlier card of the case shows.
    pub(super) opens_source: bool,
    pub(super) items: Vec<Item>,
    /// How many findings are left out.
    pub(super) more: usize,
    pub(super) rerun: String,
}

pub(super) struct SourceLine {
    pub(super) number: usize,
    pub(super) text: String,
    pub(super) is_blamed: bool,
    pub(super) follows_gap: bool,
}

/// One finding, with every setting in which it is the same.
pub(super) struct Item {
    pub(super) subject: String,
    pub(super) facts: Vec<String>,
    /// The variants of the case that have it.
    pub(super) variants: BTreeSet<String>,
    pub(super) settings: String,
    /// The toolchains, or golden, that gave the expected and the found value.
    pub(super) sides: [String; 2],
    pub(super) values: Option<[Vec<Piece>; 2]>,
    pub(super) detail: String,
    pub(super) remarks: Vec<(&'static str, String)>,
    pub(super) diff: Vec<Row>,
}

impl Card {
    /// `members` are those of the group that are in one case.
    pub(super) fn new(
        group: &Group<'_>,
        members: &[Member<'_>],
        run: &Run,
        columns: &[Column],
    ) -> Self {
        let Member {
            outcome, finding, ..
        } = members[0];
        let alike = partition(members.iter().copied(), |member| {
            let finding = member.finding;
            let content = (
                finding.cause.difference(),
                group::message(finding),
                &finding.diff,
            );
            (member.place(), content)
        });
        let shown = &alike[..alike.len().min(FINDINGS)];
        let settings: BTreeSet<_> = members
            .iter()
            .map(|member| member.outcome.setting())
            .collect();
        let file = members[0].file();
        let blamed: BTreeSet<_> = shown
            .iter()
            .filter_map(|members| members[0].finding.line)
            .collect();
        let mut wanted: BTreeSet<_> = blamed
            .iter()
            .flat_map(|line| excerpt(Some(*line)))
            .collect();
        if wanted.is_empty() {
            wanted.extend(excerpt(None));
        }
        let mut source: Vec<SourceLine> = Vec::new();
        for number in wanted {
            if let Some(text) = run.sources.get(file).and_then(|lines| lines.get(&number)) {
                source.push(SourceLine {
                    number,
                    text: printable(text),
                    is_blamed: blamed.contains(&number),
                    follows_gap: source.last().is_some_and(|last| last.number + 1 < number),
                });
            }
        }
        Self {
            cause: 0,
            edit: None,
            heading: finding.heading(),
            title: printable(&group.title),
            verdict: finding.verdict(),
            columns: (0..columns.len())
                .filter(|column| settings.contains(&columns[*column].setting))
                .collect(),
            excuse: group.excuse().as_deref().map(printable),
            file: printable(&file.to_string_lossy()),
            source,
            opens_source: false,
            items: shown.iter().map(|members| Item::new(members)).collect(),
            more: alike.len() - shown.len(),
            rerun: printable(&shell(&outcome.rerun)),
        }
    }
}

impl Item {
    fn new(members: &[Member<'_>]) -> Self {
        let finding = members[0].finding;
        let subject = [
            finding.line.map(|line| format!("line {line}")),
            finding.about.clone(),
        ];
        let remarks = [
            ("Effect", finding.cause.effect()),
            ("Advice", finding.advice.as_deref()),
        ];
        let variants = members
            .iter()
            .filter_map(|member| member.outcome.variant.as_deref());
        let names = |side: usize| {
            let names: BTreeSet<_> = members
                .iter()
                .map(|member| member.outcome.sides(finding)[side])
                .collect();
            printable(&Vec::from_iter(names).join(", "))
        };
        Self {
            subject: printable(&subject.into_iter().flatten().collect::<Vec<_>>().join(": ")),
            facts: group::facts(members)
                .iter()
                .map(|fact| printable(fact))
                .collect(),
            variants: variants.map(printable).collect(),
            sides: [names(0), names(1)],
            values: finding.cause.difference().map(|difference| {
                let [expected, found] = [&difference.expected, &difference.found]
                    .map(|value| value.as_deref().unwrap_or_default());
                compare::marked(expected, found)
            }),
            detail: printable(&finding.detail),
            remarks: remarks
                .into_iter()
                .filter_map(|(name, text)| Some((name, printable(text?))))
                .collect(),
            diff: compare::rows(&finding.diff, DIFF_LINES),
            settings: printable(&extent::settings(members)),
        }
    }
}
