//! Lays two texts side by side, with the words that differ marked.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use crate::report::text::printable;

/// Past the deadline, the marks may cover more than differs. Texts longer than `MAX_MARKED` are not
/// compared word by word.
const DEADLINE: Duration = Duration::from_secs(1);
const MAX_MARKED: usize = 4000;

pub(super) struct Piece {
    pub(super) text: String,
    pub(super) differs: bool,
}

pub(super) enum Row {
    /// Names the part of the module that follows; empty between the hunks of one part.
    Heading(String),
    Same(String),
    /// The old and the new line. A side is empty if it has no such line.
    Changed([Vec<Piece>; 2]),
}

pub(super) fn marked(old: &str, new: &str) -> [Vec<Piece>; 2] {
    let texts = [printable(old), printable(new)];
    if texts
        .iter()
        .any(|text| text.is_empty() || text.len() > MAX_MARKED)
    {
        return texts.map(|text| {
            Vec::from_iter((!text.is_empty()).then_some(Piece {
                text,
                differs: false,
            }))
        });
    }
    let [old, new] = texts.each_ref().map(|text| words(text));
    let mut sides: [Vec<Piece>; 2] = Default::default();
    for change in TextDiff::configure()
        .timeout(DEADLINE)
        .diff_slices(&old, &new)
        .iter_all_changes()
    {
        let (shown, differs) = match change.tag() {
            ChangeTag::Equal => (0..2, false),
            ChangeTag::Delete => (0..1, true),
            ChangeTag::Insert => (1..2, true),
        };
        for side in &mut sides[shown] {
            match side.last_mut().filter(|last| last.differs == differs) {
                Some(last) => last.text += change.value(),
                None => side.push(Piece {
                    text: change.value().to_owned(),
                    differs,
                }),
            }
        }
    }
    sides
}

/// Splits text into runs of letters and digits, and single other characters.
fn words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let end = rest
            .find(|letter: char| !letter.is_alphanumeric())
            .unwrap_or(rest.len());
        let (word, after) = rest.split_at(end.max(first.len_utf8()));
        words.push(word);
        rest = after;
    }
    words
}

/// Turns the first `limit` lines of a unified diff into rows.
pub(super) fn rows(unified: &str, limit: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut lines = unified
        .lines()
        .take(limit)
        .filter(|line| !line.starts_with('\\'))
        .peekable();
    while lines.peek().is_some() {
        let [old, new] = ['-', '+'].map(|sign| {
            let changed = std::iter::from_fn(|| lines.next_if(|line| line.starts_with(sign)));
            changed.map(|line| &line[1..]).collect::<Vec<_>>()
        });
        rows.extend((0..old.len().max(new.len())).map(|index| {
            Row::Changed(marked(
                old.get(index).unwrap_or(&""),
                new.get(index).unwrap_or(&""),
            ))
        }));
        let Some(line) = lines.next_if(|line| !line.starts_with(['-', '+'])) else {
            continue;
        };
        match (line.strip_prefix(' '), line.starts_with("@@")) {
            (Some(text), _) => rows.push(Row::Same(printable(text))),
            (_, true) if matches!(rows.last(), None | Some(Row::Heading(_))) => {}
            (_, true) => rows.push(Row::Heading(String::new())),
            _ => rows.push(Row::Heading(printable(line))),
        }
    }
    if unified.lines().nth(limit).is_some() {
        rows.push(Row::Heading("The JSON report has the rest.".to_owned()));
    }
    rows
}
