//! Finds two accesses to shared or global memory, one of them a write, that nothing orders.
//!
//! # The algorithm
//!
//! Two accesses race unless one *happens before* the other, in the sense of Lamport's "Time, Clocks,
//! and the Ordering of Events in a Distributed System". `order` decides that with vector clocks.
//! `cells` keeps the accesses to each word that a later one could still race with, much as Flanagan
//! and Freund's FastTrack does, and compares each new access with them.
//!
//! That is exact, but it costs time for every lane and space for every word. So an access gets
//! there only if a cheap test cannot rule a race out. The test differs within a block and between
//! blocks, and both work on a whole group's access at once.
//!
//! **Within a block,** a barrier of all its threads orders everything before it with everything
//! after it. So only the accesses of one *epoch*, the time between two such barriers, need comparing.
//! `ownership` summarizes an epoch's accesses to each allocation. While nothing is written, or each
//! written byte provably belongs to one thread, there can be no race, and the accesses are only
//! noted in the `trace`. When that proof fails, the epoch's accesses to the allocation are replayed
//! from the trace into cells, and later ones are compared there. The replay compares nothing, since
//! the proof held until then.
//!
//! **Between blocks,** only atomics and fences order anything. When a block has ended, its trace is
//! *committed* to the `history`, which has a bit for each byte that earlier blocks read or wrote.
//! Only where the trace meets a conflicting bit is that page of the history replayed into cells.
//! Testing so late is sound as long as the block has learned nothing of another one, for then no
//! access of another block is ordered with its own. From its first acquire on, each access is tested
//! as it is made.
//!
//! Blocks are committed in one fixed order, and a block makes an atomic access to global memory only
//! after all earlier ones are committed. So knowledge flows only from earlier blocks to later ones,
//! and blocks may run at the same time until then. If an access that ran ahead meets a conflicting
//! bit, its result could depend on timing, and the launch is repeated on one thread.
//!
//! # Where it gives up exactness
//!
//! Each shortcut either forgets an access or finds more order than there is. That can hide a race,
//! but never invents one.
//!
//! - A word keeps only a few of its unordered reads, and the history only the first block's.
//! - A trace that outgrows its limit keeps only the last read and write of each byte.
//! - An atomic read learns from every earlier release of its address, and not only from the write
//!   that it read.
//! - Where a whole group is one thread, as in GCC's OpenMP kernels, its lanes never race.
//! - An atomic of 1, 2 or 16 bytes that GCC leaves to a library races with no read.
//! - A thread that has learned of other blocks through very many addresses knows all of them.

mod cells;
mod footprint;
mod history;
mod launch;
mod locks;
mod order;
mod ownership;
mod report;
#[cfg(test)]
mod tests;
mod trace;

use std::{
    ops::Range,
    sync::{Arc, Mutex},
};

use super::Selection;
use crate::model::{
    Access, Direction, Event, Findings, Kernel, Observer, Repeat, Scope, Space, Threads, View,
    address, bits,
};
use cells::{Cells, Conflict};
use history::History;
pub(crate) use launch::LaunchFootprint;
use locks::Locks;
use order::{Order, Releases};
use ownership::{Proof, Usages};
use report::Reporter;
use trace::{Record, Trace};

/// The running block's accesses to one state space.
#[derive(Default)]
struct Watch {
    trace: Trace,
    usages: Usages,
    cells: Cells,
}

impl Watch {
    fn end_epoch(&mut self) {
        self.trace.end_epoch();
        self.usages.end_epoch();
        self.cells.clear();
    }
}

/// What the committed blocks have left.
#[derive(Default)]
struct Past {
    history: History,
    releases: Releases,
}

pub(super) struct Races {
    /// With `Addresses`, it only notices when blocks that run at the same time affect each other.
    selection: Selection,
    is_ahead: bool,
    /// Whether nothing will ask what the block has done.
    is_forgetful: bool,
    order: Order,
    locks: Locks,
    shared: Watch,
    global: Watch,
    /// The traces of the blocks that have ended, and are not committed yet.
    ended: Vec<Record>,
    past: Arc<Mutex<Past>>,
    reporter: Reporter,
}

impl Observer for Races {
    #[inline(always)]
    fn observe(&mut self, event: &Event<'_>, findings: &mut Findings) {
        match *event {
            Event::Access(view, access) if view.block.kernel.is_group_one_thread => {
                self.access_of_groups(view, access, findings)
            }
            Event::Access(view, access) => self.access(view, access, findings),
            Event::Launch => drop(self.take_past()),
            Event::RunAhead => self.is_ahead = true,
            Event::StartBlock(view) => {
                self.is_forgetful =
                    view.block.kernel.geometry.blocks() == 1 && self.selection != Selection::All;
                self.order
                    .start_block(view.block.kernel, view.block.position);
                self.locks = Locks::default();
            }
            Event::EndBlock => self.end_block(),
            Event::Commit(view) => self.commit(view, findings),
            Event::Barrier { groups } => {
                if self.order.barrier(groups) {
                    self.end_epoch();
                }
            }
            Event::Converge(threads) => self.order.converge(threads),
            Event::Fence(threads, scope) => {
                self.order.fence(threads, scope);
                self.locks.fence(threads);
            }
            Event::Host(..) | Event::Undefined(..) => {}
        }
    }
}

impl Races {
    pub(super) fn new(selection: Selection) -> Self {
        Self {
            selection,
            is_ahead: false,
            is_forgetful: false,
            order: Order::default(),
            locks: Locks::default(),
            shared: Watch::default(),
            global: Watch::default(),
            ended: Vec::new(),
            past: Arc::default(),
            reporter: Reporter::default(),
        }
    }

    pub(super) fn fork(&self) -> Self {
        Self {
            past: self.past.clone(),
            ..Self::new(self.selection)
        }
    }

    fn take_past(&mut self) -> Past {
        self.reporter = Reporter::default();
        std::mem::take(&mut *self.past.lock().unwrap())
    }

    /// The launch has ended, and its results stand.
    pub(super) fn finish(
        &mut self,
        kernel: &Arc<Kernel>,
        matters: impl FnMut(Range<u64>) -> bool,
    ) -> LaunchFootprint {
        let history = self.take_past().history;
        let is_wanted = self.selection == Selection::All;
        LaunchFootprint::new(
            kernel,
            if is_wanted {
                history
            } else {
                History::default()
            }
            .into_index(matters),
        )
    }

    fn end_epoch(&mut self) {
        self.shared.end_epoch();
        self.global.end_epoch();
        self.shared.trace.clear();
        self.locks.end_epoch();
    }

    fn end_block(&mut self) {
        self.end_epoch();
        if !self.is_forgetful {
            self.ended.append(&mut self.global.trace.records);
        }
        self.global.trace.clear();
    }

    #[inline(always)]
    fn access(&mut self, view: View<'_>, access: &Access<'_>, findings: &mut Findings) {
        let is_global = Space::Global.holds(access.allocation.base);
        let is_compared = self.selection >= Selection::Kernels;
        let watch = if is_global {
            &mut self.global
        } else if is_compared && Space::Shared.holds(access.allocation.base) {
            &mut self.shared
        } else {
            return;
        };
        if access.action.size > 0 {
            if is_compared && let proof @ (Proof::Fails | Proof::Failed) = watch.usages.add(access)
            {
                let conflicts = compare_in_block(watch, &self.order, access, proof);
                self.reporter
                    .report(view, &self.order, &self.locks, &conflicts, findings);
            }
            let is_tested = is_global && self.order.knows_other_blocks();
            watch.trace.add(access, &self.order, is_tested);
            if is_tested {
                self.test_at_once(view, access, findings);
            }
        }
        if is_compared && let Some(scope) = access.action.atomic {
            self.locks.before_atomic(access, &mut self.order);
            self.synchronize(access, scope);
            self.locks
                .after_atomic(view, access, &mut self.order, findings);
        }
    }

    /// Leaves out the lanes that only repeat the one before them in their group.
    #[inline(never)]
    fn access_of_groups(&mut self, view: View<'_>, access: &Access<'_>, findings: &mut Findings) {
        let group_size = view.block.kernel.group_size as usize;
        let (mut previous, mut lanes) = (None, 0);
        for lane in bits::ones(access.threads.lanes) {
            let place = (lane / group_size, access.offsets.at(lane));
            lanes |= u128::from(previous.replace(place) != Some(place)) << lane;
        }
        let distinct = Access {
            threads: Threads {
                lanes,
                ..access.threads
            },
            hull: access.hull.clone(),
            unchanged: access.unchanged & lanes,
            ..*access
        };
        self.access(view, &distinct, findings);
    }

    #[inline(never)]
    fn test_at_once(&mut self, view: View<'_>, access: &Access<'_>, findings: &mut Findings) {
        let Past { history, releases } = &mut *self.past.lock().unwrap();
        let conflicts = history.compare(
            &Record::new(access, &self.order),
            |earlier, thread, address| {
                self.order
                    .knows_of_other_block(thread, earlier, address, releases)
            },
        );
        self.reporter
            .report(view, &self.order, &self.locks, &conflicts, findings);
    }

    /// An atomic read may acquire what an atomic write of the same word has released.
    #[inline(never)]
    fn synchronize(&mut self, access: &Access<'_>, scope: Scope) {
        let is_wide = scope == Scope::Device && Space::Global.holds(access.allocation.base);
        let mut past = is_wide.then(|| self.past.lock().unwrap());
        let mut releases = past.as_mut().map(|past| &mut past.releases);
        if !self.order.has_fenced() && releases.as_ref().is_none_or(|own| own.is_empty()) {
            return;
        }
        if locks::binds_to_team(access.allocation) {
            releases = None;
            self.order.has_narrow_scope = true;
        }
        for (thread, word) in access.words() {
            if access.update.is_some() || access.action.direction == Direction::Read {
                self.order.atomic_read(thread, word, releases.as_deref());
            }
            if access.action.direction == Direction::Write {
                self.order
                    .atomic_write(thread, word, releases.as_deref_mut());
            }
        }
    }

    fn commit(&mut self, view: View<'_>, findings: &mut Findings) {
        let history = &mut self.past.lock().unwrap().history;
        let was_ahead = std::mem::take(&mut self.is_ahead);
        let mut test = |history: &mut History, records: &mut [Record]| {
            for record in records {
                if std::mem::replace(&mut record.is_tested, true) {
                    continue;
                }
                if was_ahead && history.conflicts_with(record) {
                    findings.repeat = Some(Repeat::Always);
                } else if !was_ahead && self.selection >= Selection::Kernels {
                    let conflicts = history.compare(record, |_, _, _| false);
                    self.reporter
                        .report(view, &self.order, &self.locks, &conflicts, findings);
                }
            }
        };
        for block in self.ended.chunk_by_mut(|one, next| one.block == next.block) {
            test(history, block);
            for record in block {
                let allocation = view.global.slot(address::slot(record.base));
                if let Some(allocation) = allocation.filter(|own| !own.is_freed) {
                    history.add(record, allocation.size);
                }
            }
        }
        self.ended.clear();
        // The running block's accesses so far are those that ran ahead.
        if was_ahead {
            test(history, &mut self.global.trace.records);
        }
    }
}

#[inline(never)]
fn compare_in_block(
    watch: &mut Watch,
    order: &Order,
    access: &Access<'_>,
    proof: Proof,
) -> Vec<Conflict> {
    let mut conflicts = Vec::new();
    if proof == Proof::Fails {
        for record in watch.trace.epoch_of(access.allocation) {
            record.each_in_epoch(|offset, stamp| watch.cells.replay(record, offset, stamp));
        }
    }
    let record = Record::new(access, order);
    record.each_in_epoch(|offset, stamp| {
        let is_before = |earlier: cells::Earlier| order.is_before(earlier, stamp.thread());
        watch
            .cells
            .visit(&record, offset, stamp, is_before, &mut conflicts);
    });
    conflicts
}
