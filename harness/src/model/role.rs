//! The parts that toolchains play in a comparison.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Role {
    Reference,
    Candidate,
}

impl Role {
    pub(crate) const BOTH: [Self; 2] = [Self::Reference, Self::Candidate];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Reference => "reference",
            Self::Candidate => "candidate",
        }
    }
}

/// The toolchain that a finding blames. It prints as "the reference clang-22".
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Party {
    /// This is `None` for a toolchain that is checked alone.
    pub(crate) role: Option<Role>,
    pub(crate) toolchain: String,
}

impl fmt::Display for Party {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.role {
            Some(role) => write!(out, "the {} {}", role.name(), self.toolchain),
            None => out.write_str(&self.toolchain),
        }
    }
}
