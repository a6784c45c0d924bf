//! Proves that the accesses of one epoch to one allocation cannot race, without looking at lanes.
//!
//! In `a[i] += b[i]`, thread `t` goes to `origin + t * stride` in each array. Every such access that
//! has the same stride and nearly the same origin cuts memory into the same *stripes*, one for each
//! thread, so two threads never meet. A loop moves the origin by a whole number of stripes. That is
//! harmless if each move is a multiple of a *period* that is no less than the number of threads.
//!
//! Any other access is harmless if it lies wholly beside those that it could race with.

use std::ops::Range;

use smallvec::SmallVec;

use crate::model::{Access, Direction, Offsets, address, bits};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Proof {
    Holds,
    /// It held until this access.
    Fails,
    Failed,
}

#[derive(Clone, Copy)]
struct Stripes {
    origin: i64,
    stride: i64,
    /// The part of a stripe that is used, counted from the origin. It is no longer than the stride.
    low: i64,
    high: i64,
    /// In stripes. It is 0 while the origin has not moved.
    period: u64,
    threads: u64,
}

fn gcd(one: u64, other: u64) -> u64 {
    match other {
        0 => one,
        _ => gcd(other, one % other),
    }
}

impl Stripes {
    /// Returns whether the stripes still keep the threads apart.
    #[inline(always)]
    fn add(&mut self, origin: i64, size: i64, threads: u64) -> bool {
        let mut within = origin.wrapping_sub(self.origin);
        if within.unsigned_abs() >= self.stride as u64 {
            let mut stripes = within.div_euclid(self.stride);
            within = within.rem_euclid(self.stride);
            if within + size - self.low > self.stride {
                within -= self.stride;
                stripes += 1;
            }
            self.period = gcd(stripes.unsigned_abs(), self.period);
        }
        self.low = self.low.min(within);
        self.high = self.high.max(within + size);
        self.threads = self.threads.max(threads);
        self.high - self.low <= self.stride && (self.period == 0 || self.period >= self.threads)
    }
}

/// Which threads have touched which bytes.
#[derive(Clone, Copy, Default)]
enum Owners {
    #[default]
    Nobody,
    Thread(u32),
    Stripes(Stripes),
    /// Two threads may have touched the same byte.
    Mixed,
}

impl Owners {
    #[inline(always)]
    fn add(&mut self, access: &Access<'_>) {
        let lanes = access.threads.lanes;
        let last = access.threads.first + 127 - lanes.leading_zeros();
        let is_single = lanes & (lanes - 1) == 0;
        let size = i64::from(access.action.size);
        let origin = |stride: i64| {
            let offset = access.offsets.at((last - access.threads.first) as usize);
            (offset as i64).wrapping_sub(stride * i64::from(last))
        };
        let stride = match access.offsets {
            Offsets::Strided { stride, .. } => stride as i64,
            Offsets::Listed(_) => 0,
        };
        match self {
            Self::Mixed => {}
            Self::Nobody if is_single => *self = Self::Thread(last),
            Self::Nobody if stride >= size => {
                *self = Self::Stripes(Stripes {
                    origin: origin(stride),
                    stride,
                    low: 0,
                    high: size,
                    period: 0,
                    threads: u64::from(last) + 1,
                });
            }
            Self::Thread(only) if is_single && *only == last => {}
            Self::Stripes(stripes) if is_single || stride == stripes.stride => {
                if !stripes.add(origin(stripes.stride), size, u64::from(last) + 1) {
                    *self = Self::Mixed;
                }
            }
            _ => *self = Self::Mixed,
        }
    }

    fn is_mixed(&self) -> bool {
        matches!(self, Self::Mixed)
    }
}

/// One epoch's use of one allocation.
#[derive(Clone)]
struct Usage {
    epoch: u64,
    all: Owners,
    writers: Owners,
    /// From the first byte to the last.
    read: Range<u64>,
    written: Range<u64>,
    has_plain_access: bool,
    has_failed: bool,
}

impl Usage {
    const NOTHING: Range<u64> = Range {
        start: u64::MAX,
        end: 0,
    };

    fn new(epoch: u64) -> Self {
        Self {
            epoch,
            all: Owners::Nobody,
            writers: Owners::Nobody,
            read: Self::NOTHING,
            written: Self::NOTHING,
            has_plain_access: false,
            has_failed: false,
        }
    }

    /// Adds an access, and returns whether it cannot race with those before it, or with itself.
    #[inline(always)]
    fn add(&mut self, access: &Access<'_>) -> bool {
        let hull = &access.hull;
        let misses = |other: &Range<u64>| hull.end <= other.start || other.end <= hull.start;
        let widen =
            |other: &mut Range<u64>| *other = other.start.min(hull.start)..other.end.max(hull.end);
        self.has_plain_access |= access.action.atomic.is_none();
        self.all.add(access);
        let is_apart = match access.action.direction {
            Direction::Read => {
                widen(&mut self.read);
                misses(&self.written)
            }
            Direction::Write => {
                self.writers.add(access);
                let is_alone = !self.has_plain_access
                    || !self.writers.is_mixed()
                    || misses(&self.written) && are_lanes_apart(access);
                widen(&mut self.written);
                is_alone && misses(&self.read)
            }
        };
        is_apart || !self.all.is_mixed() || !self.has_plain_access
    }
}

/// Whether no two lanes of one access touch the same byte, as far as is quick to tell.
fn are_lanes_apart(access: &Access<'_>) -> bool {
    let size = u64::from(access.action.size);
    match access.offsets {
        Offsets::Strided { stride, .. } => {
            (stride as i64).unsigned_abs() >= size || access.threads.lanes.is_power_of_two()
        }
        Offsets::Listed(offsets) => {
            let lanes = bits::ones(access.threads.lanes);
            let mut sorted = SmallVec::<[u64; 128]>::from_iter(lanes.map(|lane| offsets[lane]));
            sorted.sort_unstable();
            sorted.is_sorted_by(|one, next| one + size <= *next)
        }
    }
}

/// By slot.
#[derive(Default)]
pub(super) struct Usages {
    epoch: u64,
    usages: Vec<Usage>,
}

impl Usages {
    pub(super) fn end_epoch(&mut self) {
        self.epoch += 1;
    }

    #[inline(always)]
    pub(super) fn add(&mut self, access: &Access<'_>) -> Proof {
        let slot = address::slot(access.allocation.base);
        if self.usages.len() <= slot {
            self.usages.resize(slot + 1, Usage::new(self.epoch));
        }
        let usage = &mut self.usages[slot];
        if usage.epoch != self.epoch {
            *usage = Usage::new(self.epoch);
        } else if usage.has_failed {
            return Proof::Failed;
        }
        if usage.add(access) {
            return Proof::Holds;
        }
        usage.has_failed = true;
        Proof::Fails
    }
}
