//! What a process has had its devices do, for a profile.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Instant,
};

use super::{HostStack, Kernel, SourceMap};

/// How many threads have executed each instruction of an image.
pub(crate) struct Coverage {
    pub(crate) source: Arc<SourceMap>,
    /// Each with its first instruction.
    pub(crate) kernels: Vec<(Arc<str>, u32)>,
    /// Whether an instruction stands for something that its line does.
    does_work: Vec<bool>,
    counts: Vec<AtomicU64>,
    total: AtomicU64,
}

impl Coverage {
    pub(crate) fn new(
        source: Arc<SourceMap>,
        kernels: Vec<(Arc<str>, u32)>,
        does_work: Vec<bool>,
    ) -> Self {
        Self {
            source,
            kernels,
            counts: does_work.iter().map(|_| 0.into()).collect(),
            does_work,
            total: 0.into(),
        }
    }

    /// A profiled kernel runs on one thread.
    pub(crate) fn count(&self, pc: u32, threads: u64) {
        for counter in [&self.counts[pc as usize], &self.total] {
            counter.store(counter.load(Relaxed) + threads, Relaxed);
        }
    }

    pub(crate) fn take_total(&self) -> u64 {
        self.total.swap(0, Relaxed)
    }

    pub(crate) fn count_at(&self, pc: u32) -> u64 {
        self.counts[pc as usize].load(Relaxed)
    }

    pub(crate) fn working_instructions(&self) -> impl Iterator<Item = u32> {
        (0..self.counts.len() as u32).filter(|pc| self.does_work[*pc as usize])
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Route {
    ToDevice,
    ToHost,
    WithinDevices,
}

/// Why a transfer was not needed. The kinds are those of Marzen et al., "Dynamic Detection of
/// Inefficient Data Mapping Patterns in Heterogeneous OpenMP Applications".
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Waste {
    /// That side has been sent the same bytes for the same variable before.
    Duplicate,
    /// It brings back, unchanged, what the other side was sent.
    RoundTrip,
    /// The device's copy was overwritten or freed before anything read it.
    Unused,
}

pub(crate) enum Work {
    Launch {
        kernel: Arc<Kernel>,
        /// The teams and the threads that the construct has asked for, or 0.
        asked: [u64; 2],
        instructions: u64,
    },
    Transfer {
        route: Route,
        size: u64,
        variable: Option<Arc<str>>,
        waste: Option<Waste>,
    },
}

pub(crate) struct Activity {
    pub(crate) work: Work,
    pub(crate) device: u8,
    pub(crate) stack: HostStack,
    pub(crate) start: Instant,
    pub(crate) end: Instant,
}

#[derive(Default)]
pub(crate) struct Profile {
    pub(crate) activities: Vec<Activity>,
    pub(crate) images: Vec<Arc<Coverage>>,
}
