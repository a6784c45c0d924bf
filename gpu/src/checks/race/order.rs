//! Which accesses happen before which.
//!
//! A block has one clock, which advances at each synchronization, and an access has the time at which
//! it was made. A thread's *knowledge* is a vector clock: for each thread of the block, the time
//! before which all of that thread's accesses happen before its own next one.
//!
//! Threads pass knowledge on in two ways. At a barrier, all learn what any of them knew. And a fence
//! followed by an atomic write *releases* the thread's knowledge to that address, from where an
//! atomic read followed by a fence *acquires* it. Between blocks, that takes fences and atomics whose
//! scope is the device.
//!
//! A vector with an entry for each thread of each block would be too long. But a block has ended
//! before a later one acquires anything from it. So knowledge of other blocks is a list of addresses,
//! each with the last block whose releases to it are known, and `Releases` has what those were.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::cells::Earlier;
use crate::model::{Kernel, Scope, Threads, bits};

pub(super) type Time = u64;

/// Knowledge that came through more addresses than this covers all earlier blocks.
const MOST_ADDRESSES: usize = 64;
/// A thread that reads more addresses than this before its next fence joins what they hold.
const MOST_PENDING: usize = 8;

/// What a thread knows of other blocks.
#[derive(Clone, Default)]
struct Foreign {
    /// The blocks before this position are known in full.
    blocks: u32,
    /// An address, and the position of the last block whose releases to it are known.
    addresses: Vec<(u64, u32)>,
}

impl Foreign {
    fn is_empty(&self) -> bool {
        self.blocks == 0 && self.addresses.is_empty()
    }

    fn add(&mut self, address: u64, block: u32) {
        if let Some(known) = self.addresses.iter_mut().find(|known| known.0 == address) {
            known.1 = block.max(known.1);
        } else if block >= self.blocks {
            self.addresses.push((address, block));
        }
        if self.addresses.len() > MOST_ADDRESSES {
            let ends = self.addresses.drain(..).map(|(_, block)| block + 1);
            self.blocks = ends.fold(self.blocks, u32::max);
        }
    }

    fn absorb(&mut self, other: &Self) {
        self.blocks = self.blocks.max(other.blocks);
        for (address, block) in &other.addresses {
            self.add(*address, *block);
        }
    }
}

#[derive(Clone, Default)]
struct Knowledge {
    /// The least time for any thread, which spares most entries of `threads`.
    everyone: Time,
    threads: Vec<Time>,
    foreign: Foreign,
}

impl Knowledge {
    fn covers(&self, Earlier { thread, time, .. }: Earlier) -> bool {
        let known = self.threads.get(thread as usize);
        time < self.everyone || known.is_some_and(|known| time < *known)
    }

    fn learn(&mut self, threads: std::ops::Range<usize>, time: Time) {
        self.threads.resize(self.threads.len().max(threads.end), 0);
        self.threads[threads].fill(time);
    }

    fn absorb(&mut self, other: &Self) {
        self.everyone = self.everyone.max(other.everyone);
        self.threads
            .resize(self.threads.len().max(other.threads.len()), 0);
        for (time, other) in self.threads.iter_mut().zip(&other.threads) {
            *time = (*time).max(*other);
        }
        self.foreign.absorb(&other.foreign);
    }

    /// Threads that have met share one value, which is then read once.
    fn of_all<'k>(parts: impl IntoIterator<Item = &'k Arc<Self>>) -> Self {
        let mut all = Self::default();
        let mut previous = None;
        for part in parts {
            if previous.replace(Arc::as_ptr(part)) != Some(Arc::as_ptr(part)) {
                all.absorb(part);
            }
        }
        all
    }
}

fn join_into(known: &mut Arc<Knowledge>, more: &Arc<Knowledge>) {
    if !Arc::ptr_eq(known, more) {
        Arc::make_mut(known).absorb(more);
    }
}

/// What blocks have released to each other.
#[derive(Default)]
pub(super) struct Releases {
    /// What an acquire of each address learns.
    addresses: FxHashMap<u64, Foreign>,
    /// What a block released to an address.
    blocks: FxHashMap<(u64, u32), Arc<Knowledge>>,
}

impl Releases {
    pub(super) fn is_empty(&self) -> bool {
        self.addresses.is_empty()
    }
}

#[derive(Clone, Default)]
struct Thread {
    /// What it knows beyond its group.
    knowledge: Option<Arc<Knowledge>>,
    /// What its next fence acquires, by the address that it came from.
    pending: Vec<(u64, Arc<Knowledge>)>,
    pending_foreign: Foreign,
    /// What it knew at its last fence, and at the last whose scope was the device.
    fenced: Option<Arc<Knowledge>>,
    fenced_widely: Option<Arc<Knowledge>>,
}

/// The order of the running block's accesses.
#[derive(Default)]
pub(super) struct Order {
    pub(super) block: u32,
    pub(super) now: Time,
    /// When all the threads last met at a barrier.
    pub(super) epoch_start: Time,
    /// Whether a thread has synchronized in a way that does not reach other blocks.
    pub(super) has_narrow_scope: bool,
    has_fenced: bool,
    knows_other_blocks: bool,
    group_size: usize,
    /// The bits of a thread's number that do not count, because its whole group is one thread.
    lane_bits: u32,
    all_groups: u64,
    /// What all threads of each group know. Both lists stay empty for as long as they can.
    groups: Vec<Option<Arc<Knowledge>>>,
    threads: Vec<Thread>,
    released: FxHashMap<u64, Arc<Knowledge>>,
}

impl Order {
    pub(super) fn start_block(&mut self, kernel: &Kernel, position: u32) {
        let groups = kernel.geometry.threads().div_ceil(kernel.group_size.into());
        *self = Self {
            block: position,
            group_size: kernel.group_size as usize,
            lane_bits: if kernel.is_group_one_thread {
                kernel.group_size - 1
            } else {
                0
            },
            all_groups: bits::low(groups),
            ..Self::default()
        };
    }

    #[inline(always)]
    pub(super) fn has_fenced(&self) -> bool {
        self.has_fenced
    }

    #[inline(always)]
    pub(super) fn knows_other_blocks(&self) -> bool {
        self.knows_other_blocks
    }

    /// The thread that stands for this one.
    #[inline(always)]
    fn leader(&self, thread: u32) -> u32 {
        thread & !self.lane_bits
    }

    fn thread(&mut self, thread: usize) -> &mut Thread {
        if self.threads.len() <= thread {
            self.threads.resize(thread + 1, Thread::default());
        }
        &mut self.threads[thread]
    }

    fn knowledge_of(&self, thread: usize) -> impl Iterator<Item = &Arc<Knowledge>> {
        let of_group = self.groups.get(thread / self.group_size);
        let of_thread = self
            .threads
            .get(self.leader(thread as u32) as usize)
            .map(|thread| &thread.knowledge);
        of_group.into_iter().chain(of_thread).flatten()
    }

    /// Returns whether all of the block's threads took part, which ends the epoch.
    #[inline]
    pub(super) fn barrier(&mut self, groups: u64) -> bool {
        self.now += 1;
        let is_whole = groups == self.all_groups;
        if is_whole {
            self.epoch_start = self.now;
        }
        if !is_whole || self.knows_other_blocks {
            self.meet(groups);
        }
        is_whole
    }

    fn meet(&mut self, groups: u64) {
        self.groups
            .resize(self.all_groups.count_ones() as usize, None);
        let members = |group: usize| group * self.group_size..(group + 1) * self.group_size;
        let of_groups = bits::ones(groups.into()).flat_map(|group| &self.groups[group]);
        let mut all = Knowledge::of_all(of_groups);
        for group in bits::ones(groups.into()) {
            let threads = self.threads.iter_mut().skip(group * self.group_size);
            for thread in threads.take(self.group_size) {
                if let Some(knowledge) = thread.knowledge.take() {
                    all.absorb(&knowledge);
                }
            }
        }
        bits::ones(groups.into()).for_each(|group| all.learn(members(group), self.now));
        let all = Arc::new(all);
        bits::ones(groups.into()).for_each(|group| self.groups[group] = Some(all.clone()));
    }

    pub(super) fn converge(&mut self, Threads { first, lanes }: Threads) {
        if self.lane_bits != 0 {
            return;
        }
        self.now += 1;
        if lanes == bits::low(self.group_size as u64).into() {
            return self.meet(1 << (first as usize / self.group_size));
        }
        let members = || bits::ones(lanes).map(|lane| first as usize + lane);
        let known = members().filter_map(|thread| self.threads.get(thread)?.knowledge.as_ref());
        let mut all = Knowledge::of_all(known);
        members().for_each(|thread| all.learn(thread..thread + 1, self.now));
        let all = Arc::new(all);
        members().for_each(|thread| self.thread(thread).knowledge = Some(all.clone()));
    }

    pub(super) fn fence(&mut self, Threads { first, lanes }: Threads, scope: Scope) {
        self.now += 1;
        self.has_fenced = true;
        self.has_narrow_scope |= scope == Scope::Block;
        let mut previous = None;
        for lane in bits::ones(lanes) {
            let index = self.leader(first + lane as u32) as usize;
            if previous.replace(index) == Some(index) {
                continue;
            }
            let pending = std::mem::take(&mut self.thread(index).pending);
            let acquired = pending.iter().map(|(_, knowledge)| knowledge);
            let mut all = Knowledge::of_all(self.knowledge_of(index).chain(acquired));
            all.everyone = self.epoch_start;
            all.learn(index..index + 1 + self.lane_bits as usize, self.now);
            let thread = &mut self.threads[index];
            if scope == Scope::Device {
                all.foreign
                    .absorb(&std::mem::take(&mut thread.pending_foreign));
                self.knows_other_blocks |= !all.foreign.is_empty();
            }
            thread.knowledge = Some(Arc::new(all));
            thread.fenced = thread.knowledge.clone();
            if scope == Scope::Device {
                thread.fenced_widely = thread.knowledge.clone();
            }
        }
    }

    /// `releases` is absent if the atomic does not reach other blocks.
    pub(super) fn atomic_read(&mut self, thread: u32, address: u64, releases: Option<&Releases>) {
        let thread = self.leader(thread);
        if let Some(released) = self.released.get(&address).cloned() {
            let pending = &mut self.thread(thread as usize).pending;
            pending.retain(|(from, _)| *from != address);
            if pending.len() == MOST_PENDING {
                let all = Knowledge::of_all(pending.iter().map(|(_, knowledge)| knowledge));
                *pending = vec![(0, Arc::new(all))];
            }
            pending.push((address, released));
        }
        if let Some(foreign) = releases.and_then(|releases| releases.addresses.get(&address)) {
            self.thread(thread as usize).pending_foreign.absorb(foreign);
        }
    }

    pub(super) fn atomic_write(
        &mut self,
        thread: u32,
        address: u64,
        releases: Option<&mut Releases>,
    ) {
        let Some(thread) = self.threads.get(self.leader(thread) as usize) else {
            return;
        };
        if let Some(fenced) = &thread.fenced {
            let released = self.released.entry(address);
            join_into(released.or_insert_with(|| fenced.clone()), fenced);
        }
        if let (Some(fenced), Some(releases)) = (&thread.fenced_widely, releases) {
            let foreign = releases.addresses.entry(address).or_default();
            foreign.absorb(&fenced.foreign);
            foreign.add(address, self.block);
            let released = releases.blocks.entry((address, self.block));
            join_into(released.or_insert_with(|| fenced.clone()), fenced);
        }
    }

    /// Whether an access of this block happens before what `thread` does now.
    #[inline]
    pub(super) fn is_before(&self, earlier: Earlier, thread: u32) -> bool {
        self.leader(earlier.thread) == self.leader(thread)
            || earlier.time < self.epoch_start
            || self
                .knowledge_of(thread as usize)
                .any(|knowledge| knowledge.covers(earlier))
    }

    /// The same for an access of an earlier block.
    pub(super) fn knows_of_other_block(
        &self,
        thread: u32,
        earlier: Earlier,
        accessed: u64,
        releases: &Releases,
    ) -> bool {
        let is_released = |(address, last): &(u64, u32)| {
            let released = releases.blocks.get(&(*address, earlier.block));
            // The atomic that made the release comes after its fence, and yet has been seen.
            let is_seen = earlier.is_atomic && *address == accessed / 4 * 4;
            earlier.block <= *last
                && released.is_some_and(|released| is_seen || released.covers(earlier))
        };
        self.knowledge_of(thread as usize).any(|knowledge| {
            earlier.block < knowledge.foreign.blocks
                || knowledge.foreign.addresses.iter().any(is_released)
        })
    }
}
