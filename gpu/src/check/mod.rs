//! The checks. The machine only executes, and tells each of these what it is about to do.
//!
//! `address` and `barrier` always run, and their reports stop the kernel. The others need
//! `--check all`, and let it go on.

pub(crate) mod address;
pub(crate) mod barrier;
mod context;
mod order;
mod race;
mod uninitialized;
mod unread;

use rustc_hash::FxHashSet;

pub(crate) use context::{Caller, Context, Geometry};

use crate::{
    lanes::{Mask, Row},
    memory::Allocation,
    program::Access,
    report::{Check, Report},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Read,
    Write,
}

impl Direction {
    fn noun(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
        }
    }
}

/// A warp's access to memory, whose addresses have been checked.
pub(crate) struct Event<'e> {
    pub(crate) access: &'e Access,
    pub(crate) mask: Mask,
    pub(crate) addresses: &'e Row,
}

/// The reports that have not been printed yet.
#[derive(Default)]
pub(crate) struct Reports {
    pub(crate) pending: Vec<Report>,
    seen: FxHashSet<(Check, [u64; 2])>,
}

impl Reports {
    fn has(&self, check: Check, mut places: [u64; 2]) -> bool {
        places.sort_unstable();
        self.seen.contains(&(check, places))
    }
    /// Whether this check has said nothing yet about these places. A fault in a loop, or in
    /// every thread, is reported once.
    fn is_new(&mut self, check: Check, mut places: [u64; 2]) -> bool {
        places.sort_unstable();
        self.seen.insert((check, places))
    }
}

/// The checks of `--check all`.
#[derive(Default)]
pub(crate) struct Thorough {
    pub(crate) races: race::Races,
    pub(crate) uninitialized: uninitialized::Uninitialized,
    pub(crate) unread: unread::Unread,
    pub(crate) reports: Reports,
}

impl Thorough {
    pub(crate) fn freeing(&mut self, allocation: &Allocation) {
        self.unread.freeing(allocation, &mut self.reports);
        self.uninitialized.forget(allocation.base);
        self.races.forget(allocation.base);
    }
}
