//! Finds the leftmost match: substring searches for the literals choose where the machine runs.

use std::{collections::BTreeSet, ops::Range};

use memchr::{memmem::Finder, memrchr};

use super::{ByteSet, GaveUp, Machine, Program, program::Instruction};

/// Most rules match within this many bytes of the previous match, where building substring
/// searchers would cost more than it saves.
const NEAR: usize = 64;

/// The text to search.
#[derive(Clone, Copy)]
pub(crate) struct Haystack<'a> {
    /// In lower case if case is ignored.
    pub(crate) text: &'a [u8],
    pub(crate) exact: &'a [u8],
}

impl Haystack<'_> {
    pub(crate) fn slice(self, range: Range<usize>) -> Self {
        Self {
            text: &self.text[range.clone()],
            exact: &self.exact[range],
        }
    }
}

impl Machine {
    /// The leftmost match, and of those the longest.
    pub(crate) fn find(
        &mut self,
        program: &Program,
        haystack: Haystack,
    ) -> Result<Option<Range<usize>>, GaveUp> {
        self.prepare(program, haystack);
        let text = haystack.text;
        let first_bytes = program.first_bytes();
        let mut literals = None;
        let mut starts = 0..text.len().min(NEAR) + 1;
        loop {
            for start in starts.clone() {
                if text
                    .get(start)
                    .is_none_or(|&byte| first_bytes.contains(byte))
                    && let Some(end) = self.longest_at(program, haystack, start)?
                {
                    return Ok(Some(start..end));
                }
            }
            if starts.end > text.len() {
                return Ok(None);
            }
            let literals = literals.get_or_insert_with(|| Literals::of(program));
            match literals.next_starts(text, starts.end) {
                Some(next) => starts = next,
                None => return Ok(None),
            }
        }
    }
}

/// The literals that every match holds, each with its next occurrence.
struct Literals<'a> {
    each: Vec<Literal<'a>>,
    on_one_line: bool,
}

struct Literal<'a> {
    finder: Finder<'a>,
    begins_match: bool,
    occurrence: usize,
}

impl<'a> Literals<'a> {
    fn of(program: &'a Program) -> Self {
        let leading = program.skip_saves(0);
        let mut each: Vec<_> = (program.required.iter())
            .filter_map(|&at| match program.code[at] {
                Instruction::Literal { start, end } => Some(Literal {
                    finder: Finder::new(&program.text[start..end]),
                    begins_match: at == leading,
                    occurrence: 0,
                }),
                _ => None,
            })
            .collect();
        // Long literals tend to be rare, and so to skip furthest.
        each.sort_by_key(|literal| std::cmp::Reverse(literal.finder.needle().len()));
        each.truncate(8);
        let crosses_lines =
            program.text.contains(&b'\n') || program.sets.iter().any(|set| set.contains(b'\n'));
        Self {
            each,
            on_one_line: !crosses_lines,
        }
    }

    /// The next positions, from `from` on, at which a match may start.
    fn next_starts(&mut self, text: &[u8], mut from: usize) -> Option<Range<usize>> {
        while self.each.iter().any(|literal| literal.occurrence < from) {
            for literal in &mut self.each {
                if literal.occurrence >= from {
                    continue;
                }
                literal.occurrence = from + literal.finder.find(&text[from..])?;
                if literal.begins_match {
                    from = literal.occurrence;
                } else if self.on_one_line {
                    from += memrchr(b'\n', &text[from..literal.occurrence]).map_or(0, |at| at + 1);
                }
            }
        }
        let last = self.each.iter().map(|literal| literal.occurrence).min();
        Some(from..last.unwrap_or(text.len()) + 1)
    }
}

impl Program {
    fn skip_saves(&self, mut at: usize) -> usize {
        while let Instruction::Save(_) = self.code[at] {
            at += 1;
        }
        at
    }

    /// The byte that must come next at an instruction, if a literal says so.
    pub(super) fn first_byte_at(&self, at: usize) -> Option<u8> {
        match self.code[self.skip_saves(at)] {
            Instruction::Literal { start, .. } => Some(self.text[start]),
            _ => None,
        }
    }

    /// The bytes that can stand where a match starts.
    fn first_bytes(&self) -> ByteSet {
        let mut bytes = ByteSet::default();
        let (mut forks, mut seen) = (Vec::new(), BTreeSet::new());
        let mut next = Some(0);
        while let Some(at) = next.or_else(|| forks.pop()) {
            next = match self.code[at] {
                Instruction::Literal { start, .. } => {
                    bytes.insert(self.text[start]);
                    None
                }
                Instruction::Run { set, min, .. } => {
                    bytes.add(&self.sets[set]);
                    (min == 0).then_some(at + 1)
                }
                Instruction::Fork(target) => seen.insert(at).then(|| {
                    forks.push(target);
                    at + 1
                }),
                Instruction::Jump(target) => Some(target),
                Instruction::Fail => None,
                Instruction::Accept | Instruction::BackReference { .. } => return ByteSet::ALL,
                _ => Some(at + 1),
            };
        }
        bytes
    }
}
