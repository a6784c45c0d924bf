//! A launch of a kernel, and places in it.

use std::{fmt, sync::Arc};

use rustc_hash::FxHashMap;

use super::SourceMap;

#[derive(Clone, Copy)]
pub(crate) struct Geometry {
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
}

fn volume(sizes: [u32; 3]) -> u64 {
    sizes
        .into_iter()
        .map(u64::from)
        .fold(1, u64::saturating_mul)
}

fn coordinates(sizes: [u32; 3], index: u32) -> [u32; 3] {
    match sizes {
        [_, 1, 1] => [index, 0, 0],
        [x, y, _] => [index % x, index / x % y, index / x / y],
    }
}

impl Geometry {
    pub(crate) fn blocks(&self) -> u64 {
        volume(self.grid)
    }

    /// In each block.
    pub(crate) fn threads(&self) -> u64 {
        volume(self.block)
    }

    pub(crate) fn thread(&self, index: u32) -> [u32; 3] {
        coordinates(self.block, index)
    }
}

/// The order in which blocks run. A block's *position* is its place in that order.
#[derive(Clone, Copy)]
pub(crate) struct BlockOrder {
    start: u64,
    stride: u64,
}

impl BlockOrder {
    pub(crate) const NATURAL: Self = Self {
        start: 0,
        stride: 1,
    };

    pub(crate) fn shuffled(blocks: u64, random: &mut fastrand::Rng) -> Self {
        // A prime that is larger than any grid shares no factor with it.
        const PRIMES: [u64; 4] = [4_294_967_311, 5_915_587_277, 7_427_466_391, 9_576_890_767];
        Self {
            start: random.u64(..blocks),
            stride: PRIMES[random.usize(..4)] % blocks,
        }
    }
}

/// Whose code implements OpenMP on the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Runtime {
    Toolchain,
    StandIn,
}

impl fmt::Display for Runtime {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Toolchain => "the toolchain's own device runtime",
            Self::StandIn => "offgpu's stand-in device runtime",
        })
    }
}

/// Where in shared memory the device runtime counts the parallel regions that a thread is in.
#[derive(Clone, Copy)]
pub(crate) struct Levels {
    /// The lowest byte of the count of thread 0.
    pub(crate) address: u64,
    /// The distance to that of the next thread.
    pub(crate) stride: u64,
}

/// How the OpenMP runtime uses a kernel's threads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mode {
    /// One thread of each team runs the code outside parallel regions, and the others wait.
    Generic,
    Spmd,
    /// The optimizer has made the first into the second.
    GenericSpmd,
}

/// A kernel as one launch runs it.
pub(crate) struct Kernel {
    pub(crate) name: Arc<str>,
    pub(crate) geometry: Geometry,
    pub(crate) order: BlockOrder,
    /// How many threads the hardware executes together, as a *group*. It is at most 64.
    pub(crate) group_size: u32,
    /// In GCC's OpenMP kernels, a group's threads all repeat the work of one.
    pub(crate) is_group_one_thread: bool,
    pub(crate) source: Arc<SourceMap>,
    /// `None` if the kernel uses no OpenMP runtime.
    pub(crate) runtime: Option<Runtime>,
    pub(crate) levels: Option<Levels>,
    pub(crate) mode: Option<Mode>,
}

impl Kernel {
    pub(crate) fn block_at(&self, position: u32) -> [u32; 3] {
        let BlockOrder { start, stride } = self.order;
        let index = (start + u64::from(position) * stride) % self.geometry.blocks();
        coordinates(self.geometry.grid, index as u32)
    }
}

/// Where one thread stood.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Site {
    pub(crate) block: [u32; 3],
    pub(crate) thread: [u32; 3],
    /// The instruction, then the calls that led to it.
    pub(crate) instructions: Vec<u32>,
}

/// A chain of calls in a `CallTree`. The default is that of the kernel itself.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Calls(pub(crate) u32);

/// Names each chain of calls by a number, so that a check can remember it for every access.
#[derive(Default)]
pub(crate) struct CallTree {
    /// The chain before each but the first, and the call that extends it.
    links: Vec<(Calls, u32)>,
    known: FxHashMap<(Calls, u32), Calls>,
}

impl CallTree {
    /// Recursion can make any number of chains. Past this many, reports lack the inner calls.
    const MOST_CHAINS: usize = 1 << 16;
    /// Deep recursion would bury the rest of a report.
    const MOST_FRAMES: usize = 12;

    pub(crate) fn extend(&mut self, calls: Calls, pc: u32) -> Calls {
        if let Some(known) = self.known.get(&(calls, pc)) {
            return *known;
        } else if self.links.len() == Self::MOST_CHAINS {
            return calls;
        }
        self.links.push((calls, pc));
        let longer = Calls(self.links.len() as u32);
        self.known.insert((calls, pc), longer);
        longer
    }

    pub(crate) fn clear(&mut self) {
        self.links.clear();
        self.known.clear();
    }

    /// The instruction, then the calls that led to it.
    pub(crate) fn instructions(&self, calls: Calls, pc: u32) -> Vec<u32> {
        let outer = |(calls, _): &(Calls, u32)| {
            let index = calls.0.checked_sub(1)?;
            self.links.get(index as usize).copied()
        };
        std::iter::successors(Some((calls, pc)), outer)
            .map(|(_, pc)| pc)
            .take(Self::MOST_FRAMES)
            .collect()
    }
}
