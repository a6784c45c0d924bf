//! The accesses of a launch's committed blocks to global memory.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    cells::{Cells, Conflict, Earlier},
    footprint::{Footprint, Kinds},
    trace::Record,
};

/// The reads of a small allocation may wait until they take four times its size, up to this.
const ROOMY: usize = 32 << 20;

/// What has been done to one allocation.
#[derive(Default)]
struct Summary {
    kinds: Kinds,
    /// Most allocations are only read, so reads wait here until something could race with them, or
    /// until they take too much room.
    waiting: Vec<Record>,
    waiting_weight: usize,
    /// Its addresses, and the volume of all its reads.
    bytes: Range<u64>,
    volume: u64,
    /// How many of its bytes the footprint has, for each kind of access.
    covered: [u64; Kinds::COUNT],
}

/// The records that were first to touch some byte, and where they did.
#[derive(Default)]
pub(super) struct Index {
    pub(super) footprint: Footprint,
    pub(super) records: Vec<Record>,
}

impl Index {
    fn add(&mut self, record: &Record, summary: &mut Summary) {
        let new = self.footprint.add(record, Some(self.records.len() as u32));
        if new > 0 {
            self.records.push(record.clone());
        }
        summary.covered[Kinds::of(record.action).index()] += new;
    }

    fn add_waiting(&mut self, summary: &mut Summary) {
        for record in std::mem::take(&mut summary.waiting) {
            self.add(&record, summary);
        }
        summary.waiting_weight = 0;
    }
}

#[derive(Default)]
pub(super) struct History {
    /// By serial number.
    summaries: FxHashMap<u32, Summary>,
    index: Index,
    cells: Cells,
}

impl History {
    /// `size` is that of the record's allocation.
    pub(super) fn add(&mut self, record: &Record, size: usize) {
        let summary = self.summaries.entry(record.serial).or_default();
        let kind = Kinds::of(record.action);
        summary.kinds.0 |= kind.0;
        if summary.covered[kind.index()] == size as u64 {
            return;
        } else if kind != Kinds::READ {
            return self.index.add(record, summary);
        }
        summary.bytes = record.base..record.base + size as u64;
        summary.volume += record.volume();
        summary.waiting_weight += record.weight();
        summary.waiting.push(record.clone());
        if summary.waiting_weight > (4 * size).min(ROOMY).max(size / 2) {
            self.index.add_waiting(summary);
        }
    }

    /// Listing a kernel's reads costs more than comparing a whole allocation, if they could fill half of
    /// it. So those of one that is only read are left out, unless `matters` says otherwise.
    pub(super) fn into_index(mut self, mut matters: impl FnMut(Range<u64>) -> bool) -> Index {
        let mut left_out = FxHashSet::default();
        for (serial, summary) in &mut self.summaries {
            let is_dense = 2 * summary.volume >= summary.bytes.end - summary.bytes.start;
            if summary.kinds != Kinds::READ || !is_dense || matters(summary.bytes.clone()) {
                self.index.add_waiting(summary);
            } else if summary.covered[Kinds::READ.index()] > 0 {
                left_out.insert(*serial);
            }
        }
        if !left_out.is_empty() {
            self.index
                .footprint
                .0
                .retain(|(serial, _), _| !left_out.contains(serial));
        }
        self.index
    }

    fn collisions(&mut self, record: &Record) -> Vec<u32> {
        let Some(summary) = self.summaries.get_mut(&record.serial) else {
            return Vec::new();
        };
        let rivals = Kinds(summary.kinds.0 & Kinds::of(record.action).rivals().0);
        if rivals == Kinds::default() {
            return Vec::new();
        }
        if rivals.0 & Kinds::READ.0 != 0 {
            self.index.add_waiting(summary);
        }
        self.index.footprint.collisions(record, rivals)
    }

    /// Whether it races with an earlier block, unless something orders the two.
    pub(super) fn conflicts_with(&mut self, record: &Record) -> bool {
        !self.collisions(record).is_empty()
    }

    /// `is_known` says whether an access of an earlier block happens before a thread's in the record,
    /// at an address.
    pub(super) fn compare(
        &mut self,
        record: &Record,
        is_known: impl Fn(Earlier, u32, u64) -> bool,
    ) -> Vec<Conflict> {
        let mut conflicts = Vec::new();
        for page in self.collisions(record) {
            let (range, numbers) = self.index.footprint.take_records(record.serial, page);
            for number in numbers {
                let old = &self.index.records[number as usize];
                old.each_within(&range, |offset, stamp| {
                    self.cells.replay(old, offset, stamp);
                });
            }
            record.each_within(&range, |offset, stamp| {
                // The block's own accesses have been compared with each other as they were made.
                let is_before = |earlier: Earlier| {
                    earlier.block == record.block
                        || is_known(earlier, stamp.thread(), record.base + offset)
                };
                self.cells
                    .visit(record, offset, stamp, is_before, &mut conflicts);
            });
        }
        conflicts
    }
}
