//! POSIX extended regular expressions over bytes, in FileCheck's dialect.
//!
//! A test has thousands of patterns, each used once, so building an automaton per pattern would
//! cost far more than the search. A pattern becomes a few instructions instead.

mod bracket;
mod machine;
mod program;
mod search;
mod syntax;
mod visits;

pub(super) use machine::{GaveUp, Machine};
pub(super) use program::Program;
pub(super) use search::Haystack;
pub(super) use syntax::{Look, Node, Regex};

/// A set of bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct ByteSet([u64; 4]);

impl ByteSet {
    pub(super) const ALL: Self = Self([u64::MAX; 4]);

    pub(super) fn of(byte: u8) -> Self {
        let mut set = Self::default();
        set.insert(byte);
        set
    }

    #[inline]
    pub(super) fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte >> 6)] >> (byte & 63) & 1 == 1
    }

    fn insert(&mut self, byte: u8) {
        self.0[usize::from(byte >> 6)] |= 1 << (byte & 63);
    }

    fn add(&mut self, other: &Self) {
        for (word, more) in self.0.iter_mut().zip(other.0) {
            *word |= more;
        }
    }

    /// The other bytes, except the newline: `.` and `[^x]` stay on their line.
    fn negated(mut self) -> Self {
        self.insert(b'\n');
        Self(self.0.map(|word| !word))
    }
}
