//! The checks that listen to a device's events, and let the kernel go on.
//!
//! A fault that leaves a kernel no way to go on, such as a bad address, stops the machine itself.

mod blame;
mod race;
mod uninitialized;
mod unread;

use crate::model::{Access, Event, Findings, Observer, View};
use race::Races;
use uninitialized::Uninitialized;
use unread::Unread;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Selection {
    /// Only what stops a kernel.
    Addresses,
    All,
}

pub(crate) struct Checks {
    selection: Selection,
    races: Races,
    uninitialized: Uninitialized,
    unread: Unread,
    pub(crate) findings: Findings,
}

impl Checks {
    pub(crate) fn new(selection: Selection) -> Self {
        Self {
            selection,
            races: Races::new(selection),
            uninitialized: Uninitialized,
            unread: Unread::default(),
            findings: Findings::default(),
        }
    }

    /// A copy for blocks that run at the same time as others.
    pub(crate) fn fork(&self) -> Self {
        Self {
            selection: self.selection,
            races: self.races.fork(),
            uninitialized: Uninitialized,
            unread: self.unread.fork(),
            findings: Findings {
                seen: self.findings.seen.clone(),
                is_tentative: true,
                ..Findings::default()
            },
        }
    }

    /// Whether the machine must follow undefined bits, and loads that may go unused.
    #[inline(always)]
    pub(crate) fn follows_values(&self) -> bool {
        self.selection == Selection::All
    }

    /// Whether anything listens to a running block.
    #[inline(always)]
    pub(crate) fn is_listening(&self) -> bool {
        self.selection == Selection::All || self.findings.is_tentative
    }

    /// The most frequent event, compiled once for all the places that announce it.
    #[inline(never)]
    pub(crate) fn announce_access(&mut self, view: View<'_>, access: &Access<'_>) {
        self.announce(&Event::Access(view, access));
    }

    #[inline(always)]
    pub(crate) fn announce(&mut self, event: &Event<'_>) {
        // Races are also what makes it wrong to run blocks at the same time.
        if self.is_listening() || matches!(event, Event::Launch | Event::Finish) {
            self.races.observe(event, &mut self.findings);
        }
        if self.selection == Selection::All {
            self.uninitialized.observe(event, &mut self.findings);
            self.unread.observe(event, &mut self.findings);
        }
    }
}
