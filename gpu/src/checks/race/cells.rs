//! The accesses to each word that a later one could still race with.
//!
//! A write that changes memory replaces all that came before it: each of those is either ordered
//! before it, so that whatever follows the write follows them too, or has just been reported.
//!
//! Threads often write the same value to one place, as in `found = 1`. That is a race too, but a
//! mild one, and such writes are all kept. A thread that has written the value itself, or is ordered
//! after one that has, may read it back. Any other reader races.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{order::Time, trace::Record};
use crate::model::{Action, Direction, Point, Scope, bits};

/// How many like accesses a word keeps. There is room for one write of the same value by each 32 threads.
const MOST_READS: usize = 4;
const MOST_WRITES: usize = 36;

/// An access of some threads to one word.
#[derive(Clone, Copy)]
pub(super) struct Stamp {
    /// Up to 32 threads: `first`, plus the position of each bit.
    pub(super) first: u32,
    pub(super) lanes: u32,
    pub(super) block: u32,
    pub(super) time: Time,
    pub(super) point: Point,
    pub(super) action: Action,
    /// For a plain write that leaves memory as it was.
    pub(super) is_silent: bool,
}

impl Stamp {
    /// The first, if there are several.
    pub(super) fn thread(&self) -> u32 {
        self.first + self.lanes.trailing_zeros()
    }

    fn find_lane(&self, holds: impl Fn(Earlier) -> bool) -> Option<usize> {
        bits::ones(self.lanes.into()).find(|lane| {
            holds(Earlier {
                block: self.block,
                thread: self.first + *lane as u32,
                time: self.time,
                is_atomic: self.action.atomic.is_some(),
            })
        })
    }

    fn is_write(&self) -> bool {
        self.action.direction == Direction::Write
    }

    fn is_plain_write(&self) -> bool {
        self.is_write() && self.action.atomic.is_none()
    }

    /// Atomics do not race with each other if the scope of each includes the other's thread.
    fn can_race_with(&self, other: &Self) -> bool {
        let reaches = |stamp: &Self| match stamp.action.atomic {
            Some(Scope::Device) => true,
            Some(Scope::Block) => self.block == other.block,
            None => false,
        };
        (self.is_write() || other.is_write()) && !(reaches(self) && reaches(other))
    }
}

/// When and by whom an access was made.
#[derive(Clone, Copy)]
pub(super) struct Earlier {
    pub(super) block: u32,
    pub(super) thread: u32,
    pub(super) time: Time,
    pub(super) is_atomic: bool,
}

pub(super) struct Conflict {
    pub(super) base: u64,
    pub(super) offset: u64,
    /// Each has one thread.
    pub(super) later: Stamp,
    pub(super) earlier: Stamp,
    pub(super) is_same_value: bool,
}

struct Entry {
    stamp: Stamp,
    /// A bit for each byte of the word.
    bytes: u8,
    /// For a plain write, the bytes that still hold its value. For a read, those whose value was
    /// written before it.
    settled: u8,
}

/// By an allocation's serial number and the word's index in it.
#[derive(Default)]
pub(super) struct Cells(FxHashMap<(u32, u32), SmallVec<[Entry; 1]>>);

impl Cells {
    #[inline]
    pub(super) fn clear(&mut self) {
        // Clearing takes as long as the table is large, so one large epoch must not slow the rest.
        if self.0.capacity() > 1024.max(8 * self.0.len()) {
            self.0 = FxHashMap::default();
        } else if !self.0.is_empty() {
            self.0.clear();
        }
    }

    /// Adds an access that is known to race with none of those here.
    pub(super) fn replay(&mut self, record: &Record, offset: u64, stamp: Stamp) {
        self.visit(record, offset, stamp, |_| true, &mut Vec::new());
    }

    /// Adds one thread's access, and lists those that it races with.
    #[inline]
    pub(super) fn visit(
        &mut self,
        record: &Record,
        offset: u64,
        stamp: Stamp,
        is_before: impl Fn(Earlier) -> bool,
        conflicts: &mut Vec<Conflict>,
    ) {
        let entries = self
            .0
            .entry((record.serial, (offset / 8) as u32))
            .or_default();
        let bytes = (bits::low(stamp.action.size.into()) << (offset % 8)) as u8;
        let overlapping = || entries.iter().filter(|old| old.bytes & bytes != 0);
        let settled = match stamp.action.direction {
            Direction::Write if stamp.is_plain_write() => bytes,
            Direction::Write => 0,
            Direction::Read => overlapping()
                .filter(|old| old.stamp.is_write() && old.stamp.find_lane(&is_before).is_some())
                .fold(0, |settled, old| settled | old.settled),
        };
        for old in overlapping().filter(|old| old.stamp.can_race_with(&stamp)) {
            let is_settled = old.bytes & bytes & !(old.settled & settled) == 0;
            let sees_same_value = is_settled && (stamp.is_silent || !stamp.is_write());
            let are_writes = stamp.is_write() && old.stamp.is_write();
            let is_listed = conflicts.last().is_some_and(|last| {
                last.earlier.point == old.stamp.point && last.is_same_value == sees_same_value
            });
            if sees_same_value && !are_writes || is_listed {
                continue;
            }
            if let Some(lane) = old.stamp.find_lane(|earlier| !is_before(earlier)) {
                let mut earlier = old.stamp;
                earlier.lanes = 1 << lane;
                conflicts.push(Conflict {
                    base: record.base,
                    offset,
                    later: stamp,
                    earlier,
                    is_same_value: sees_same_value,
                });
            }
        }
        let new = Entry {
            stamp,
            bytes,
            settled,
        };
        match entries.is_empty() {
            true => entries.push(new),
            false => insert(entries, new),
        }
    }
}

fn insert(entries: &mut SmallVec<[Entry; 1]>, new: Entry) {
    let is_alike = |old: &Entry| old.stamp.action == new.stamp.action && old.bytes == new.bytes;
    let is_in_group =
        |old: &Entry| old.stamp.block == new.stamp.block && old.stamp.first == new.stamp.first;
    entries.retain(|old| {
        if new.stamp.is_plain_write() && !new.stamp.is_silent {
            old.bytes &= !new.bytes;
        } else if new.stamp.is_write() && !new.stamp.is_silent {
            old.settled &= !new.bytes;
        }
        // Whatever follows a thread's access also follows its earlier ones.
        if is_alike(old) && is_in_group(old) {
            old.stamp.lanes &= !new.stamp.lanes;
        }
        old.bytes != 0 && old.stamp.lanes != 0
    });
    let twin = entries.iter_mut().rev().find(|old| {
        is_alike(old)
            && is_in_group(old)
            && old.stamp.point == new.stamp.point
            && old.stamp.time == new.stamp.time
            && old.settled == new.settled
    });
    if let Some(twin) = twin {
        twin.stamp.lanes |= new.stamp.lanes;
        return;
    }
    // The oldest and the newest are the likeliest to lack an order with what comes next.
    let mut alike = (0..entries.len()).filter(|index| is_alike(&entries[*index]));
    if let Some(second) = alike.nth(1) {
        let is_own_write =
            new.stamp.is_plain_write() && entries[second].stamp.block == new.stamp.block;
        let most = if is_own_write {
            MOST_WRITES
        } else {
            MOST_READS
        };
        if 2 + alike.count() >= most {
            entries.remove(second);
        }
    }
    entries.push(new);
}
