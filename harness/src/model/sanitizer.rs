//! The memory checkers, and what they are applied to.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub(crate) enum Sanitizer {
    Valgrind,
    Asan,
}

impl fmt::Display for Sanitizer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Valgrind => "valgrind",
            Self::Asan => "asan",
        })
    }
}

/// What runs under a sanitizer: the candidate itself, or a program that it built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Sanitized {
    Compiler,
    Program,
}

impl fmt::Display for Sanitized {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Compiler => "compiler",
            Self::Program => "program",
        })
    }
}
