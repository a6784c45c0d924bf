//! Finds the directives in a check file: `PREFIX-KIND{MODIFIER}: pattern`.

use std::cmp::Reverse;

use memchr::{memchr_iter, memchr2, memmem::Finder};

use super::cursor::{Cursor, is_identifier};

/// What a rule asks of the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// This many matches in turn; a plain rule asks for one.
    Count(u32),
    Next,
    Same,
    Empty,
    Not,
    Dag,
    Label,
}

pub(super) const SUFFIXES: [(&str, Kind); 6] = [
    ("NEXT", Kind::Next),
    ("SAME", Kind::Same),
    ("EMPTY", Kind::Empty),
    ("NOT", Kind::Not),
    ("DAG", Kind::Dag),
    ("LABEL", Kind::Label),
];

/// What a prefix and the text after it amount to: a rule, a comment or a malformed directive.
#[derive(Clone, Copy, Debug)]
pub(super) enum Meaning {
    Rule { kind: Kind, literal: bool },
    Comment,
    Malformed(&'static str),
}

#[derive(Debug)]
pub(super) struct Directive<'a> {
    pub(super) line: usize,
    pub(super) prefix: &'a str,
    pub(super) meaning: Meaning,
    /// From the prefix to the end of the line.
    pub(super) text: &'a [u8],
    /// The length of the part before the pattern.
    pub(super) head: usize,
}

pub(super) fn is_word(byte: u8) -> bool {
    is_identifier(byte) || byte == b'-'
}

struct Prefix<'a> {
    name: &'a str,
    is_comment: bool,
    finder: Finder<'a>,
    next: Option<usize>,
}

/// The directives of a text, in order.
pub(super) struct Scanner<'a> {
    text: &'a [u8],
    prefixes: Vec<Prefix<'a>>,
    position: usize,
    line: usize,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(text: &'a [u8], checks: &[&'a str], comments: &[&'a str]) -> Self {
        let prefix = |name: &'a str, is_comment| {
            let finder = Finder::new(name);
            Prefix {
                name,
                is_comment,
                next: finder.find(text),
                finder,
            }
        };
        let checks = checks.iter().map(|name| prefix(name, false));
        let prefixes = checks
            .chain(comments.iter().map(|name| prefix(name, true)))
            .collect();
        Self {
            text,
            prefixes,
            position: 0,
            line: 1,
        }
    }

    /// Moves to the next prefix: the longest, where several start at one place.
    fn advance(&mut self) -> Option<(&'a str, bool)> {
        let (from, rest) = (self.position, &self.text[self.position..]);
        for prefix in &mut self.prefixes {
            if prefix.next.is_some_and(|at| at < from) {
                prefix.next = prefix.finder.find(rest).map(|at| from + at);
            }
        }
        let found = self
            .prefixes
            .iter()
            .filter_map(|prefix| Some((prefix.next?, prefix)));
        let (at, prefix) = found.min_by_key(|(at, prefix)| (*at, Reverse(prefix.name.len())))?;
        self.line += memchr_iter(b'\n', &self.text[from..at]).count();
        self.position = at;
        Some((prefix.name, prefix.is_comment))
    }
}

impl<'a> Iterator for Scanner<'a> {
    type Item = Directive<'a>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (prefix, is_comment) = self.advance()?;
            let (before, rest) = self.text.split_at(self.position);
            let mut cursor = Cursor(&rest[prefix.len()..]);
            let meaning = if before.last().is_some_and(|&byte| is_word(byte)) {
                None
            } else if is_comment {
                cursor.eat(":").then_some(Meaning::Comment)
            } else {
                meaning(&mut cursor)
            };
            let Some(meaning) = meaning else {
                self.position += Cursor(rest).take_while(is_word).len();
                continue;
            };
            // Where the file ends at the colon, FileCheck takes the suffix for the pattern.
            let head = if cursor.is_empty() {
                prefix.len()
            } else {
                rest.len() - cursor.0.len()
            };
            let end = memchr2(b'\n', b'\r', &rest[head..]).map_or(rest.len(), |at| head + at);
            self.position += end;
            return Some(Directive {
                line: self.line,
                prefix,
                meaning,
                text: &rest[..end],
                head,
            });
        }
    }
}

/// Reads from the end of a check prefix through the colon. Returns `None` if it is not a directive.
pub(super) fn meaning(cursor: &mut Cursor) -> Option<Meaning> {
    if cursor.eat("_") {
        return suffixed(cursor).map(|_| Meaning::Malformed("write `-` after the prefix, not `_`"));
    }
    if cursor.eat("-") {
        suffixed(cursor)
    } else {
        modifiers(cursor, Kind::Count(1))
    }
}

fn suffixed(cursor: &mut Cursor) -> Option<Meaning> {
    if cursor.eat("COUNT-") {
        let count = cursor.number().filter(|&count| count.cast_signed() > 0);
        return match count.filter(|_| cursor.sees(":") || cursor.sees("{")) {
            Some(count) => modifiers(cursor, Kind::Count(count)),
            None => Some(Meaning::Malformed(
                "`-COUNT-` needs a number from 1 to 2147483647, then `:`",
            )),
        };
    }
    let take_kind = |cursor: &mut Cursor| {
        SUFFIXES
            .iter()
            .find(|(name, _)| cursor.eat(name))
            .map(|(_, kind)| *kind)
    };
    let kind = take_kind(cursor)?;
    if !cursor.eat("-") {
        return modifiers(cursor, kind);
    }
    let pair = [kind, take_kind(cursor)?];
    let negated = pair[0] != pair[1] && pair.contains(&Kind::Not) && !pair.contains(&Kind::Label);
    (negated && cursor.sees(":")).then_some(Meaning::Malformed(
        "`-NOT` cannot be combined with another suffix",
    ))
}

fn modifiers(cursor: &mut Cursor, kind: Kind) -> Option<Meaning> {
    let is_space = |byte| matches!(byte, b' ' | b'\t'..=b'\r');
    let literal = cursor.eat("{");
    if literal {
        loop {
            cursor.take_while(is_space);
            cursor.eat("LITERAL").then_some(())?;
            cursor.take_while(is_space);
            if !cursor.eat(",") {
                break;
            }
        }
    }
    cursor
        .eat(if literal { "}:" } else { ":" })
        .then_some(Meaning::Rule { kind, literal })
}
