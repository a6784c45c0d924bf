//! What a device and its host announce, and the one interface through which the checks hear it.

use std::{ops::Range, sync::Arc};

use rustc_hash::FxHashSet;

use super::{
    Allocation, CallTree, Calls, Fault, HostEvent, Kernel, Memory, Omission, Place, Request, Scene,
    Site, Space, Use, bits,
};

/// A check. Each thread that runs blocks has a copy of its own.
pub(crate) trait Observer {
    fn observe(&mut self, event: &Event<'_>, findings: &mut Findings);
}

pub(crate) enum Event<'e> {
    Host(Scene<'e>, &'e HostEvent<'e>),
    /// A launch starts, or starts over.
    Launch,

    /// The blocks from here to the next `Commit` may run at the same time as earlier ones.
    RunAhead,
    StartBlock(View<'e>),
    EndBlock,
    /// Every block before those that this copy has seen is committed. It comes before a block's
    /// first atomic in global memory, and after the end of one block or several.
    Commit(View<'e>),
    Access(View<'e>, &'e Access<'e>),
    /// These groups of threads have passed a barrier together.
    Barrier {
        groups: u64,
    },
    /// These threads of one group have waited for each other.
    Converge(Threads),
    Fence(Threads, Scope),
    /// Undefined bits are used.
    Undefined(View<'e>, &'e Undefined),
}

/// What a check may look at while a block runs.
#[derive(Clone, Copy)]
pub(crate) struct View<'v> {
    pub(crate) block: &'v BlockState<'v>,
    pub(crate) global: &'v Memory,
}

/// What belongs to the running block alone.
pub(crate) struct BlockState<'b> {
    pub(crate) kernel: &'b Arc<Kernel>,
    pub(crate) position: u32,
    pub(crate) shared: &'b mut Memory,
    pub(crate) calls: &'b mut CallTree,
}

impl<'v> View<'v> {
    #[inline(always)]
    pub(crate) fn memory_of(self, address: u64) -> &'v Memory {
        match Space::Shared.holds(address) {
            true => self.block.shared,
            false => self.global,
        }
    }

    pub(crate) fn describe(self, address: u64) -> Place {
        self.memory_of(address).describe(address)
    }

    pub(crate) fn site(self, position: u32, thread: u32, point: Point) -> Site {
        Site {
            block: self.block.kernel.block_at(position),
            thread: self.block.kernel.geometry.thread(thread),
            instructions: self.block.calls.instructions(point.calls, point.pc),
        }
    }
}

/// An instruction, as reached through some calls.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Point {
    pub(crate) pc: u32,
    pub(crate) calls: Calls,
}

/// Some threads that execute in step. Lane `n` is the thread `first + n`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Threads {
    pub(crate) first: u32,
    pub(crate) lanes: u128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Direction {
    Read,
    Write,
}

/// The threads for which an atomic access is atomic, or a fence is a fence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    Block,
    Device,
}

/// What an access does to memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Action {
    pub(crate) direction: Direction,
    /// `None` for a plain access.
    pub(crate) atomic: Option<Scope>,
    /// In bytes. They never cross a multiple of eight.
    pub(crate) size: u8,
}

/// Where in an allocation each lane goes.
#[derive(Clone, Copy)]
pub(crate) enum Offsets<'o> {
    /// That of lane 0, which may be absent, and the distance to the next. Both wrap around.
    Strided {
        start: u64,
        stride: u64,
    },
    Listed(&'o [u64]),
}

impl Offsets<'_> {
    #[inline(always)]
    pub(crate) fn at(&self, lane: usize) -> u64 {
        match *self {
            Self::Strided { start, stride } => start.wrapping_add(stride.wrapping_mul(lane as u64)),
            Self::Listed(offsets) => offsets[lane],
        }
    }
}

/// One instruction's access to one allocation, within its bounds.
///
/// A load whose value may go unused is announced when it is used, if it ever is. That is never
/// later than the thread's next barrier, fence or atomic.
pub(crate) struct Access<'a> {
    pub(crate) allocation: &'a Allocation,
    pub(crate) point: Point,
    pub(crate) threads: Threads,
    pub(crate) action: Action,
    /// `None` unless it both reads and writes, as one atomic step.
    pub(crate) update: Option<Update>,
    pub(crate) offsets: Offsets<'a>,
    /// From the first byte that any lane touches to the last.
    pub(crate) hull: Range<u64>,
    /// The lanes whose plain write leaves memory as it was.
    pub(crate) unchanged: u128,
}

impl Access<'_> {
    /// Each lane's thread, and the address of the four aligned bytes in which it starts.
    pub(crate) fn words(&self) -> impl Iterator<Item = (u32, u64)> {
        bits::ones(self.threads.lanes).map(|lane| {
            let word = self.allocation.base + self.offsets.at(lane) / 4 * 4;
            (self.threads.first + lane as u32, word)
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Update {
    /// An attempt to take one of the device runtime's locks.
    Lock,
    Other,
}

/// A use of undefined bits.
pub(crate) struct Undefined {
    pub(crate) usage: Use,
    pub(crate) thread: u32,
    pub(crate) point: Point,
    /// The instruction that gave them.
    pub(crate) origin: Point,
    /// Where it read them. `None` for a value from a thread that took no part in an exchange.
    pub(crate) place: Option<Place>,
}

/// Why a launch whose blocks ran at the same time must be repeated on one thread.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Repeat {
    /// Only such a run gives the same report every time.
    ForReport,
    /// The kernel's blocks affect each other, or do something that cannot be undone.
    Always,
}

/// What the checks have found.
#[derive(Default)]
pub(crate) struct Findings {
    /// Those that have not been reported yet.
    pub(crate) pending: Vec<Fault>,
    /// The keys of all so far. A fault in a loop, or in every thread, is reported once.
    pub(crate) seen: Arc<FxHashSet<u64>>,
    /// Whether blocks are running at the same time.
    pub(crate) is_tentative: bool,
    pub(crate) repeat: Option<Repeat>,
    /// What the checks need of the program, before it goes on.
    pub(crate) requests: Vec<Request>,
    /// What they have just had to leave unchecked.
    pub(crate) omissions: Vec<Omission>,
}

impl Findings {
    /// Whether to add a fault with this key to `pending`.
    pub(crate) fn admits(&mut self, key: u64) -> bool {
        if self.seen.contains(&key) {
            false
        } else if self.is_tentative {
            self.repeat = self.repeat.max(Some(Repeat::ForReport));
            false
        } else {
            Arc::make_mut(&mut self.seen).insert(key)
        }
    }
}
