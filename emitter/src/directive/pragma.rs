//! The grammar that all OpenMP pragmas share: a name of some words, then clauses.

use std::ops::Range;

use super::{
    item::qualified_name,
    lex::{TokenKind, Tokens},
};
use crate::error::Location;

const NAME_WORDS: [&str; 17] = [
    "target",
    "data",
    "enter",
    "exit",
    "update",
    "teams",
    "distribute",
    "parallel",
    "for",
    "simd",
    "loop",
    "declare",
    "begin",
    "end",
    "mapper",
    "variant",
    "metadirective",
];

/// A word and what its parentheses hold, as token indexes of its pragma.
#[derive(Clone, Debug)]
pub(super) struct Clause {
    pub(super) name: String,
    pub(super) arguments: Range<usize>,
    pub(super) whole: Range<usize>,
}

#[derive(Clone, Debug)]
pub(super) struct Pragma {
    /// The tokens after `#pragma omp`.
    pub(super) tokens: Tokens,
    /// Such as `target enter data`.
    pub(super) name: String,
    /// What the parentheses straight after the name hold.
    pub(super) arguments: Option<Range<usize>>,
    pub(super) clauses: Vec<Clause>,
    /// Its index among the tokens of the source.
    pub(super) index: usize,
    pub(super) location: Location,
}

impl Pragma {
    /// Parses the token at `index`, if it is an OpenMP pragma.
    pub(super) fn at(source: &Tokens, index: usize) -> Option<Self> {
        let line =
            Some(source.get(index)).filter(|_| source.kind(index) == Some(TokenKind::Pragma))?;
        Some(Self::parse(
            line.strip_prefix(b"#pragma omp ")?.into(),
            index,
            source.location(index),
        ))
    }

    /// The same pragma with one more clause.
    pub(super) fn with_clause(self, clause: &str) -> Self {
        Self::parse(
            [&self.tokens.source[..], b" ", clause.as_bytes()].concat(),
            self.index,
            self.location,
        )
    }

    fn parse(line: Vec<u8>, index: usize, location: Location) -> Self {
        let tokens = Tokens::new(line);
        // `enter(x)` and `update(in)` are clauses, though their words also occur in names.
        let is_clause =
            |at: usize| tokens.is(at + 1, "(") && matches!(tokens.get(at), b"enter" | b"update");
        let words = 1
            + (1..)
                .take_while(|&at| NAME_WORDS.contains(&&*tokens.word(at)) && !is_clause(at))
                .count();
        let name = (0..words)
            .map(|at| tokens.word(at))
            .collect::<Vec<_>>()
            .join(" ");
        let arguments = tokens.is(words, "(").then(|| tokens.inside(words));
        let starts = tokens
            .top_level(words..tokens.len())
            .filter(|&at| tokens.is_identifier(at));
        let clauses = starts.map(|at| {
            let (arguments, end) = match tokens.is(at + 1, "(") {
                true => (tokens.inside(at + 1), tokens.after(at + 1)),
                false => (at + 1..at + 1, at + 1),
            };
            Clause {
                name: tokens.word(at).into(),
                arguments,
                whole: at..end,
            }
        });
        let clauses = clauses.collect();
        Self {
            tokens,
            name,
            arguments,
            clauses,
            index,
            location,
        }
    }

    /// Whether its name has this word.
    pub(super) fn has(&self, word: &str) -> bool {
        self.name.split(' ').any(|own| own == word)
    }

    pub(super) fn clause(&self, name: &str) -> Option<&Clause> {
        self.clauses.iter().find(|clause| clause.name == name)
    }

    /// Whether it is a `task`, or has `taskloop` among its constructs.
    pub(super) fn starts_tasks(&self) -> bool {
        self.name == "task" || self.has("taskloop") || self.clause("taskloop").is_some()
    }

    /// The unqualified name of the variable that starts each item of the clauses with this name.
    pub(super) fn variables_in(&self, name: &str) -> Vec<String> {
        let clauses = self.clauses.iter().filter(|clause| clause.name == name);
        clauses
            .flat_map(|clause| self.split_list(self.split_modifiers(clause.arguments.clone()).1))
            .filter_map(|item| Some(qualified_name(&self.tokens, item)?.0))
            .collect()
    }

    pub(super) fn lists(&self, clause: &str, variable: &str) -> bool {
        self.variables_in(clause).iter().any(|own| own == variable)
    }

    /// Splits at the colons that are not part of a conditional expression.
    pub(super) fn split_colons(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let tokens = &self.tokens;
        let (mut parts, mut start, mut questions) = (Vec::new(), range.start, 0);
        for at in tokens.top_level(range.clone()) {
            let qualifies = tokens.is_identifier(at + 1)
                && at > 0
                && tokens.kind(at - 1) != Some(TokenKind::Literal);
            match tokens.get(at) {
                b"?" => questions += 1,
                b":" if questions > 0 => questions -= 1,
                b":" => parts.push(std::mem::replace(&mut start, at + 1)..at),
                b"::" if !qualifies => {
                    parts.extend([std::mem::replace(&mut start, at + 1)..at, at..at])
                }
                _ => {}
            }
        }
        parts.push(start..range.end);
        parts
    }

    /// Splits `modifiers : rest`. The modifiers may be empty.
    pub(super) fn split_modifiers(&self, range: Range<usize>) -> (Range<usize>, Range<usize>) {
        match &self.split_colons(range.clone())[..] {
            [first, second, ..] => (first.clone(), second.start..range.end),
            _ => (range.start..range.start, range),
        }
    }

    /// Splits a list of variables at its commas, but not at those of template arguments.
    pub(super) fn split_list(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let (mut items, mut start, mut angles) = (Vec::new(), range.start, 0);
        for at in self.tokens.top_level(range.clone()) {
            match self.tokens.get(at) {
                b"<" => angles += 1,
                b">" => angles -= 1,
                b"," if angles <= 0 => items.push(std::mem::replace(&mut start, at + 1)..at),
                _ => {}
            }
        }
        items.push(start..range.end);
        items.retain(|item| !item.is_empty());
        items
    }

    /// The pragma's line, with runs of its tokens replaced.
    pub(super) fn rewritten(&self, mut edits: Vec<(Range<usize>, String)>) -> String {
        edits.sort_by_key(|(range, _)| range.start);
        let source = |bytes: Range<usize>| String::from_utf8_lossy(&self.tokens.source[bytes]);
        let (mut line, mut copied) = (String::from("#pragma omp "), 0);
        for (range, replacement) in edits {
            let bytes = self.tokens.extent(range);
            line.extend([source(copied..bytes.start), replacement.into()]);
            copied = bytes.end;
        }
        line + &source(copied..self.tokens.source.len())
    }
}
