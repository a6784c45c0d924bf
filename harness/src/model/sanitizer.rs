//! The memory checkers, and what they are applied to.

use std::fmt;

use super::Device;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub(crate) enum Sanitizer {
    Valgrind,
    Asan,
    Gpu,
}

impl Sanitizer {
    /// The device whose programs it checks.
    pub(crate) fn device(self) -> Device {
        match self {
            Self::Valgrind | Self::Asan => Device::X86_64,
            Self::Gpu => Device::Nvptx64,
        }
    }

    pub(crate) fn checks_compilers(self) -> bool {
        self != Self::Gpu
    }

    /// Its name in a sentence.
    pub(crate) fn tool(self) -> &'static str {
        match self {
            Self::Valgrind => "valgrind",
            Self::Asan => "asan",
            Self::Gpu => "offgpu",
        }
    }
}

impl fmt::Display for Sanitizer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Valgrind => "valgrind",
            Self::Asan => "asan",
            Self::Gpu => "gpu",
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

/// Whether a check of offgpu's is for a read of a stale copy. OpenMP defines what that gives.
pub(crate) fn is_stale_copy(check: &str) -> bool {
    check.starts_with("stale-")
}
