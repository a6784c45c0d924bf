//! Which accesses of a launch happen before which.
//!
//! One clock advances at each synchronization, and an access has the time at which it was made.
//! Barriers and warp-wide instructions order the threads of a block. A fence and an atomic write
//! *release* an address, and an atomic read and a fence *acquire* it, which orders any two threads.
//! Where this simplifies, it finds more order than there is, so it never invents a race.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::{
    lanes::{Mask, WARP, lanes},
    program::MAX_INSTRUCTIONS,
};

/// A thread that has acquired more addresses than this counts as having acquired all.
const MAX_ACQUIRED: usize = 16;

type Time = u32;

/// The clock stops here, so that a time fits in a `Stamp`.
const LAST_TIME: Time = (1 << 29) - 1;

/// An access: its time, its thread and its instruction, in one word. Time 0 stands for none.
#[derive(Clone, Copy, Default)]
pub(super) struct Stamp(u64);

impl Stamp {
    const REPEATED: u64 = 1 << 63;

    /// Marks a write of the value that another thread wrote at the same time.
    pub(super) fn repeated(self) -> Self {
        Self(self.0 | Self::REPEATED)
    }

    pub(super) fn is_repeated(self) -> bool {
        self.0 & Self::REPEATED != 0
    }

    pub(super) fn time(self) -> Time {
        (self.0 >> 34) as Time & LAST_TIME
    }

    pub(super) fn thread(self) -> usize {
        (self.0 >> 24) as usize % (WARP * WARP)
    }

    pub(super) fn pc(self) -> u32 {
        self.0 as u32 % MAX_INSTRUCTIONS
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Threads {
    Block,
    Warp(u16),
    One(u16),
}

#[derive(Clone, Default)]
struct Acquired {
    addresses: Vec<u64>,
    is_everything: bool,
    /// Nothing after the latest acquire can be known through it.
    time: Time,
}

impl Acquired {
    fn add(&mut self, address: u64) {
        if !self.addresses.contains(&address) {
            self.is_everything |= self.addresses.len() == MAX_ACQUIRED;
            self.addresses
                .extend((!self.is_everything).then_some(address));
        }
    }

    fn absorb(&mut self, other: &Self) {
        other
            .addresses
            .iter()
            .for_each(|address| self.add(*address));
        self.is_everything |= other.is_everything;
        self.time = self.time.max(other.time);
    }
}

/// What the releases of one address have published.
#[derive(Default)]
struct Released {
    /// The accesses of these threads of a block before this time.
    before: FxHashMap<(u32, Threads), Time>,
    acquired: Acquired,
}

#[derive(Clone, Default)]
struct Thread {
    last_fence: Time,
    /// The released addresses that it has read since then.
    read: Acquired,
    acquired: Rc<Acquired>,
}

pub(super) struct Order {
    now: Time,
    block: u32,
    /// When the running block started, and when each block did. They run one after another.
    block_start: Time,
    starts: Vec<(Time, u32)>,
    /// Every thread of the block knows all of its accesses before this time.
    whole_block: Time,
    /// The same for what one warp knows of another, and one thread of another lane in its warp.
    warps: [[Time; WARP]; WARP],
    lanes: Vec<[Time; WARP]>,
    /// Empty until a thread of the block uses a fence or reads a released address.
    threads: Vec<Thread>,
    released: FxHashMap<u64, Released>,
}

impl Default for Order {
    fn default() -> Self {
        Self {
            now: 0,
            block: 0,
            block_start: 0,
            starts: Vec::new(),
            whole_block: 0,
            warps: [[0; WARP]; WARP],
            lanes: vec![[0; WARP]; WARP * WARP],
            threads: Vec::new(),
            released: FxHashMap::default(),
        }
    }
}

impl Order {
    fn tick(&mut self) -> Time {
        self.now = LAST_TIME.min(self.now + 1);
        self.now
    }

    pub(super) fn start_block(&mut self, block: u32) {
        let now = self.tick();
        (self.block, self.block_start, self.whole_block) = (block, now, now);
        self.starts.push((now, block));
        self.threads.clear();
    }

    /// Whether the clock can no longer tell accesses apart.
    pub(super) fn has_stopped(&self) -> bool {
        self.now == LAST_TIME
    }

    pub(super) fn stamp(&self, thread: usize, pc: u32) -> Stamp {
        Stamp(u64::from(self.now) << 34 | (thread as u64) << 24 | u64::from(pc))
    }

    pub(super) fn is_in_running_block(&self, stamp: Stamp) -> bool {
        stamp.time() >= self.block_start
    }

    pub(super) fn block_of(&self, stamp: Stamp) -> u32 {
        self.starts[self.starts.partition_point(|start| start.0 <= stamp.time()) - 1].1
    }

    fn thread(&mut self, thread: usize) -> &mut Thread {
        if self.threads.len() <= thread {
            self.threads.resize(thread + 1, Thread::default());
        }
        &mut self.threads[thread]
    }

    /// The threads meet, and each learns what the others have acquired.
    fn share(&mut self, threads: impl Iterator<Item = usize> + Clone) {
        let mut all = Acquired::default();
        if !self.threads.is_empty() {
            threads
                .clone()
                .filter_map(|thread| self.threads.get(thread))
                .for_each(|thread| all.absorb(&thread.acquired));
        }
        if all.time > 0 {
            let all = Rc::new(all);
            threads.for_each(|thread| self.thread(thread).acquired = all.clone());
        }
    }

    /// `warps` passed a barrier together. `block` has all the warps that there are.
    pub(super) fn barrier(&mut self, warps: Mask, block: Mask) {
        let now = self.tick();
        if warps == block {
            self.whole_block = now;
        } else {
            let known = std::array::from_fn(|other| match warps >> other & 1 {
                0 => lanes(warps)
                    .map(|warp| self.warps[warp][other])
                    .max()
                    .unwrap_or(0),
                _ => now,
            });
            lanes(warps).for_each(|warp| self.warps[warp] = known);
        }
        self.share(
            (0..WARP * (WARP - warps.leading_zeros() as usize))
                .filter(move |thread| warps >> (thread / WARP) & 1 != 0),
        );
    }

    /// The lanes in `members` executed a warp-wide instruction together.
    pub(super) fn converge(&mut self, warp: usize, members: Mask, is_whole_warp: bool) {
        let (now, start) = (self.tick(), warp * WARP);
        if is_whole_warp {
            self.warps[warp][warp] = now;
        } else {
            let known = std::array::from_fn(|other| match members >> other & 1 {
                0 => lanes(members)
                    .map(|lane| self.lanes[start + lane][other])
                    .max()
                    .unwrap_or(0),
                _ => now,
            });
            lanes(members).for_each(|lane| self.lanes[start + lane] = known);
        }
        self.share((start..start + WARP).filter(move |thread| members >> (thread % WARP) & 1 != 0));
    }

    pub(super) fn fence(&mut self, thread: usize) {
        let now = self.tick();
        let thread = self.thread(thread);
        thread.last_fence = now;
        if thread.read.time > 0 {
            Rc::make_mut(&mut thread.acquired).absorb(&std::mem::take(&mut thread.read));
        }
    }

    pub(super) fn atomic_read(&mut self, thread: usize, address: u64) {
        if self.released.contains_key(&address) {
            let now = self.tick();
            let read = &mut self.thread(thread).read;
            read.add(address);
            read.time = now;
        }
    }

    pub(super) fn atomic_write(&mut self, index: usize, address: u64) {
        let Some(thread) = self
            .threads
            .get(index)
            .filter(|thread| thread.last_fence > 0)
        else {
            return;
        };
        let released = self.released.entry(address).or_default();
        released.acquired.absorb(&thread.acquired);
        let start = index / WARP * WARP;
        let warps = (0..).map(Threads::Warp).zip(self.warps[index / WARP]);
        let lanes = (start as u16..).map(Threads::One).zip(self.lanes[index]);
        let own = [
            (Threads::One(index as u16), thread.last_fence),
            (Threads::Block, self.whole_block),
        ];
        for (threads, time) in warps
            .chain(lanes)
            .filter(|known| known.1 > self.whole_block)
            .chain(own)
        {
            let before = released.before.entry((self.block, threads)).or_default();
            *before = time.max(*before);
        }
    }

    /// Whether the earlier access happens before what `thread` of the running block does now.
    #[inline(always)]
    pub(super) fn is_before(&self, earlier: Stamp, thread: usize) -> bool {
        let (time, other) = (earlier.time(), earlier.thread());
        time == 0
            || self.is_in_running_block(earlier)
                && (other == thread
                    || time < self.whole_block
                    || time < self.warps[thread / WARP][other / WARP]
                    || thread / WARP == other / WARP && time < self.lanes[thread][other % WARP])
            || self
                .threads
                .get(thread)
                .is_some_and(|thread| self.is_published(earlier, &thread.acquired))
    }

    fn is_published(&self, earlier: Stamp, acquired: &Acquired) -> bool {
        if earlier.time() >= acquired.time {
            return false;
        }
        let (block, thread) = (self.block_of(earlier), earlier.thread() as u16);
        let groups = [
            Threads::One(thread),
            Threads::Warp(thread / WARP as u16),
            Threads::Block,
        ];
        let (mut reached, mut next) = (acquired.clone(), 0);
        while let Some(released) = reached
            .addresses
            .get(next)
            .and_then(|address| self.released.get(address))
        {
            let covers = |threads| {
                released
                    .before
                    .get(&(block, threads))
                    .is_some_and(|time| earlier.time() < *time)
            };
            if groups.into_iter().any(covers) {
                return true;
            }
            reached.absorb(&released.acquired);
            next += 1;
        }
        reached.is_everything
    }
}
