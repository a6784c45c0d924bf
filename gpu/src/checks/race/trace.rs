//! A block's accesses, in little space: a loop's regular accesses make one record.

use std::{ops::Range, sync::Arc};

use super::{
    cells::Stamp,
    footprint::Footprint,
    order::{Order, Time},
};
use crate::model::{Access, Action, Allocation, Direction, Offsets, Point, Threads, bits};

/// A trace is thinned out when it has grown by this many bytes, and at least doubled.
const MOST_BYTES: usize = 16 << 20;
const RECENT: usize = 2048;

/// In round `r`, lane `n` goes to `start + r * step + n * stride`. The sum wraps around.
#[derive(Clone, Copy)]
struct Grid {
    start: u64,
    stride: u64,
    step: u64,
    rounds: u32,
    /// The rounds before this one were made in earlier epochs, before any fence.
    first_in_epoch: u32,
}

impl Grid {
    #[inline(always)]
    fn at(&self, round: u32, lane: usize) -> u64 {
        self.start
            .wrapping_add(self.step.wrapping_mul(round.into()))
            .wrapping_add(self.stride.wrapping_mul(lane as u64))
    }

    /// The rounds in which a lane's offset is in the range.
    fn rounds_within(&self, lane: usize, range: &Range<u64>) -> Range<u32> {
        let first = self.at(0, lane) as i64;
        let (near, far, step) = match self.step as i64 {
            step @ 0.. => (range.start as i64 - first, range.end as i64 - first, step),
            step => (
                first + 1 - range.end as i64,
                first + 1 - range.start as i64,
                -step,
            ),
        };
        let round = |distance: i64| {
            let round = (distance.max(0) as u64).div_ceil(step.max(1) as u64);
            round.min(self.rounds.into()) as u32
        };
        round(near)..round(far)
    }
}

#[derive(Clone)]
enum Layout {
    Grid(Grid),
    Listed(Arc<[u64]>),
}

/// What one instruction did to one allocation, once or in several rounds.
#[derive(Clone)]
pub(super) struct Record {
    pub(super) base: u64,
    pub(super) serial: u32,
    pub(super) block: u32,
    pub(super) action: Action,
    /// Whether it reads too, as one atomic step.
    pub(super) is_update: bool,
    /// Whether it has been compared with the earlier blocks.
    pub(super) is_tested: bool,
    pub(super) point: Point,
    threads: Threads,
    unchanged: u128,
    /// That of the last round.
    time: Time,
    /// How many accesses the block had made before its first round, and before its last.
    moments: [u32; 2],
    layout: Layout,
}

impl Record {
    #[inline(always)]
    pub(super) fn new(access: &Access<'_>, order: &Order) -> Self {
        Self {
            base: access.allocation.base,
            serial: access.allocation.serial,
            block: order.block,
            action: access.action,
            is_update: access.update.is_some(),
            is_tested: false,
            point: access.point,
            threads: access.threads,
            unchanged: access.unchanged,
            time: order.now,
            moments: [0; 2],
            layout: match access.offsets {
                Offsets::Strided { start, stride } => Layout::Grid(Grid {
                    start,
                    stride,
                    step: 0,
                    rounds: 1,
                    first_in_epoch: 0,
                }),
                Offsets::Listed(offsets) => Layout::Listed(offsets.into()),
            },
        }
    }

    /// The memory that it takes.
    #[inline(always)]
    pub(super) fn weight(&self) -> usize {
        size_of::<Self>()
            + match &self.layout {
                Layout::Grid(_) => 0,
                Layout::Listed(offsets) => size_of_val(&**offsets),
            }
    }

    /// How many bytes it goes to, some of which may be the same.
    pub(super) fn volume(&self) -> u64 {
        u64::from(self.threads.lanes.count_ones())
            * u64::from(self.rounds())
            * u64::from(self.action.size)
    }

    /// Takes the access as another round, if it is one.
    #[inline(always)]
    fn extend(&mut self, access: &Access<'_>, order: &Order, moment: u32) -> bool {
        let (Layout::Grid(grid), Offsets::Strided { start, stride }) =
            (&mut self.layout, access.offsets)
        else {
            return false;
        };
        // Any later release covers the earlier epochs, so their times do not matter.
        let is_new_epoch = self.time < order.epoch_start && !order.has_fenced();
        let is_alike = self.point == access.point
            && self.threads == access.threads
            && self.serial == access.allocation.serial
            && self.unchanged == access.unchanged
            && self.action == access.action
            && grid.stride == stride;
        if !is_alike || self.time != order.now && !is_new_epoch || grid.rounds == u32::MAX {
            return false;
        }
        if start != grid.at(grid.rounds - 1, 0) {
            if grid.rounds == 1 {
                grid.step = start.wrapping_sub(grid.start);
            } else if start != grid.at(grid.rounds, 0) {
                return false;
            }
            grid.rounds += 1;
            self.moments[1] = moment;
        }
        if is_new_epoch {
            grid.first_in_epoch = grid.rounds - 1;
        }
        self.time = order.now;
        true
    }

    /// Calls `each` with ranges that together hold exactly the bytes that it touches.
    #[inline(always)]
    pub(super) fn each_range(&self, mut each: impl FnMut(Range<u64>)) {
        let size = u64::from(self.action.size);
        let mut lanes = self.threads.lanes;
        let grid = match &self.layout {
            Layout::Grid(grid) => grid,
            Layout::Listed(offsets) => {
                return bits::ones(lanes)
                    .for_each(|lane| each(offsets[lane]..offsets[lane] + size));
            }
        };
        while lanes != 0 {
            // The lanes from `lane` on whose bytes adjoin.
            let lane = lanes.trailing_zeros() as usize;
            let (count, length) = match grid.stride {
                0 => (128, size),
                stride if stride == size => {
                    let count = u64::from((lanes >> lane).trailing_ones());
                    (count, count * size)
                }
                _ => (1, size),
            };
            lanes &= u128::MAX.unbounded_shl(lane as u32 + count as u32);
            if grid.step <= length {
                each(grid.at(0, lane)..grid.at(grid.rounds - 1, lane) + length);
            } else {
                for start in (0..grid.rounds).map(|round| grid.at(round, lane)) {
                    each(start..start + length);
                }
            }
        }
    }

    fn stamp(&self, lane: usize, time: Time) -> Stamp {
        Stamp {
            first: self.threads.first + lane as u32 / 32 * 32,
            lanes: 1 << (lane % 32),
            block: self.block,
            time,
            point: self.point,
            action: self.action,
            is_silent: self.unchanged >> lane & 1 != 0,
        }
    }

    /// If all read the same bytes, two stand for the rest: no writer can be both of them.
    fn lanes(&self) -> impl Iterator<Item = usize> {
        let lanes = self.threads.lanes;
        let is_broadcast = matches!(self.layout, Layout::Grid(Grid { stride: 0, .. }))
            && self.action.direction == Direction::Read;
        bits::ones(match is_broadcast {
            true => 1 << lanes.trailing_zeros() | 1 << lanes.ilog2(),
            false => lanes,
        })
    }

    /// Its first visit to a byte.
    pub(super) fn visit(&self, offset: u64) -> Option<Visit<'_>> {
        let starts = (offset + 1).saturating_sub(self.action.size.into())..offset + 1;
        let visits = bits::ones(self.threads.lanes).filter_map(|lane| {
            let round = match &self.layout {
                Layout::Listed(offsets) => starts.contains(&offsets[lane]).then_some(0),
                Layout::Grid(grid) => grid.rounds_within(lane, &starts).next(),
            };
            Some((round?, lane))
        });
        visits.min().map(|(round, lane)| Visit {
            record: self,
            thread: self.threads.first + lane as u32,
            round,
        })
    }

    fn rounds(&self) -> u32 {
        match &self.layout {
            Layout::Grid(grid) => grid.rounds,
            Layout::Listed(_) => 1,
        }
    }

    /// Calls `each` with the offset and the stamp of each thread's accesses in its last epoch.
    #[inline]
    pub(super) fn each_in_epoch(&self, mut each: impl FnMut(u64, Stamp)) {
        for lane in self.lanes() {
            let stamp = self.stamp(lane, self.time);
            match &self.layout {
                Layout::Listed(offsets) => each(offsets[lane], stamp),
                Layout::Grid(grid) => (grid.first_in_epoch..grid.rounds)
                    .for_each(|round| each(grid.at(round, lane), stamp)),
            }
        }
    }

    /// The same for the accesses of any epoch that start in a range.
    pub(super) fn each_within(&self, range: &Range<u64>, mut each: impl FnMut(u64, Stamp)) {
        for lane in self.lanes() {
            match &self.layout {
                Layout::Listed(offsets) if range.contains(&offsets[lane]) => {
                    each(offsets[lane], self.stamp(lane, self.time));
                }
                Layout::Listed(_) => {}
                Layout::Grid(grid) => {
                    for round in grid.rounds_within(lane, range) {
                        let time = self.time * Time::from(round >= grid.first_in_epoch);
                        each(grid.at(round, lane), self.stamp(lane, time));
                    }
                }
            }
        }
    }
}

pub(super) struct Visit<'r> {
    pub(super) record: &'r Record,
    pub(super) thread: u32,
    round: u32,
}

impl Visit<'_> {
    /// Only the moments of a record's ends are known, so this may deny what is so.
    pub(super) fn is_before(&self, other: &Self) -> bool {
        let (own, others) = (self.record, other.record);
        if own.block != others.block {
            return own.block < others.block;
        }
        let latest = match self.round {
            0 => own.moments[0],
            round => own.moments[1].saturating_sub(own.rounds() - 1 - round),
        };
        let are_in_one_loop = own.rounds() == others.rounds()
            && own.moments[0] < others.moments[0]
            && own.moments[1] < others.moments[1];
        latest < others.moments[0].saturating_add(other.round)
            || are_in_one_loop && self.round <= other.round
    }
}

pub(super) struct Trace {
    pub(super) records: Vec<Record>,
    /// The indices of those that have a round in this epoch.
    epoch: Vec<u32>,
    /// By a hash of its instruction and its group, the index of the record that an access may extend.
    recent: Box<[u32; RECENT]>,
    /// How many more bytes may come before it is thinned out.
    room: usize,
    /// How many accesses it has had.
    moment: u32,
}

impl Default for Trace {
    fn default() -> Self {
        Self {
            records: Vec::new(),
            epoch: Vec::new(),
            recent: Box::new([0; RECENT]),
            room: MOST_BYTES,
            moment: 0,
        }
    }
}

impl Trace {
    pub(super) fn clear(&mut self) {
        self.records.clear();
        self.epoch.clear();
        self.room = MOST_BYTES;
        self.moment = 0;
    }

    pub(super) fn end_epoch(&mut self) {
        self.epoch.clear();
    }

    pub(super) fn epoch_of(&self, allocation: &Allocation) -> impl Iterator<Item = &Record> {
        let records = self
            .epoch
            .iter()
            .map(|index| &self.records[*index as usize]);
        records.filter(|record| record.serial == allocation.serial)
    }

    #[inline(always)]
    pub(super) fn add(&mut self, access: &Access<'_>, order: &Order, is_tested: bool) {
        let Point { pc, calls } = access.point;
        let hash = pc as usize + 61 * calls.0 as usize + 13 * access.threads.first as usize;
        self.moment = self.moment.saturating_add(1);
        let index = &mut self.recent[hash % RECENT];
        if let Some(record) = self.records.get_mut(*index as usize) {
            let is_in_epoch = record.time >= order.epoch_start;
            if record.is_tested == is_tested && record.extend(access, order, self.moment) {
                if !is_in_epoch {
                    self.epoch.push(*index);
                }
                return;
            }
        }
        *index = self.records.len() as u32;
        self.epoch.push(*index);
        let record = Record {
            is_tested,
            moments: [self.moment; 2],
            ..Record::new(access, order)
        };
        self.room = self.room.saturating_sub(record.weight());
        self.records.push(record);
        if self.room == 0 {
            self.thin_out(order);
        }
    }

    /// Drops each record whose bytes later ones all touch in the same way.
    #[cold]
    fn thin_out(&mut self, order: &Order) {
        let mut footprint = Footprint::default();
        self.records.reverse();
        self.records
            .retain(|record| footprint.add(record, None) > 0);
        self.records.reverse();
        let indices = 0..self.records.len() as u32;
        self.epoch = indices
            .filter(|index| self.records[*index as usize].time >= order.epoch_start)
            .collect();
        self.room = MOST_BYTES.max(self.records.iter().map(Record::weight).sum());
    }
}
