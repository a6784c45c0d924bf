//! Shows one line of text with parts of it marked, clipped to fit a terminal.

use std::ops::Range;

use super::text::printable;

const WIDTH: usize = 150;
/// How much of a long line is kept before its first mark.
const LEAD: usize = 70;

pub(super) struct Excerpt {
    pub(super) text: String,
    /// Carets to print under the text; empty if nothing is marked.
    pub(super) marks: String,
}

impl Excerpt {
    /// `spans` are in rising order. An empty one marks the character that follows it.
    pub(super) fn new(line: &[u8], spans: &[Range<usize>]) -> Self {
        let focus = spans.first().map_or(0, |span| span.start);
        let start = boundary(
            line,
            focus
                .saturating_sub(LEAD)
                .min(line.len().saturating_sub(WIDTH)),
        );
        let end = boundary(line, line.len().min(start + WIDTH));
        let (before, after) = (
            if start > 0 { "..." } else { "" },
            if end < line.len() { "..." } else { "" },
        );
        let column = |at: usize| {
            before.len()
                + printable(&line[start..boundary(line, at.clamp(start, end))])
                    .chars()
                    .count()
        };
        let mut marks = String::new();
        for span in spans.iter().filter(|span| span.start <= end) {
            let (first, last) = (column(span.start), column(span.end));
            marks += &" ".repeat(first.saturating_sub(marks.len()));
            marks += &"^".repeat(last.max(first + 1).saturating_sub(marks.len()));
        }
        Self {
            text: [before, &printable(&line[start..end]), after].concat(),
            marks,
        }
    }
}

/// The start of the UTF-8 character that holds `at`.
fn boundary(line: &[u8], at: usize) -> usize {
    let starts_character = |&at: &usize| line.get(at).is_none_or(|byte| byte & 0xc0 != 0x80);
    (at.saturating_sub(3)..=at)
        .rfind(starts_character)
        .unwrap_or(at)
}
