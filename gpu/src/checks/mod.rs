//! The checks that listen to the events of a device and its host, and let the kernel go on.
//!
//! A fault that leaves a kernel no way to go on, such as a bad address, stops the machine itself.

mod blame;
mod host;
mod race;
mod uninitialized;

use std::{ops::Range, sync::Arc};

use crate::model::{Access, Event, Findings, Kernel, Observer, View};
pub(crate) use host::HostChecks;
use race::{LaunchFootprint, Races};
use uninitialized::Uninitialized;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Selection {
    /// Only what stops a kernel.
    Addresses,
    /// Also what goes wrong within a kernel.
    Kernels,
    /// Also what goes wrong between the host and the device.
    All,
}

pub(crate) struct Checks {
    selection: Selection,
    races: Races,
    uninitialized: Uninitialized,
    pub(crate) findings: Findings,
}

impl Checks {
    pub(crate) fn new(selection: Selection) -> Self {
        Self {
            selection,
            races: Races::new(selection),
            uninitialized: Uninitialized,

            findings: Findings::default(),
        }
    }

    /// A copy for blocks that run at the same time as others.
    pub(crate) fn fork(&self) -> Self {
        Self {
            selection: self.selection,
            races: self.races.fork(),
            uninitialized: Uninitialized,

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
        self.selection >= Selection::Kernels
    }

    /// Whether anything listens to a running block.
    #[inline(always)]
    pub(crate) fn is_listening(&self) -> bool {
        self.selection >= Selection::Kernels || self.findings.is_tentative
    }

    /// A launch has ended. The result is empty unless all checks are on.
    /// `matters` says whether it matters which of an allocation's bytes were read, given their addresses.
    pub(crate) fn finish(
        &mut self,
        kernel: &Arc<Kernel>,
        matters: impl FnMut(Range<u64>) -> bool,
    ) -> LaunchFootprint {
        self.races.finish(kernel, matters)
    }

    /// The most frequent event, compiled once for all the places that announce it.
    #[inline(never)]
    pub(crate) fn announce_access(&mut self, view: View<'_>, access: &Access<'_>) {
        self.announce(&Event::Access(view, access));
    }

    #[inline(always)]
    pub(crate) fn announce(&mut self, event: &Event<'_>) {
        // Races are also what makes it wrong to run blocks at the same time.
        if self.is_listening() || matches!(event, Event::Launch) {
            self.races.observe(event, &mut self.findings);
        }
        if self.selection >= Selection::Kernels {
            self.uninitialized.observe(event, &mut self.findings);
        }
    }
}
