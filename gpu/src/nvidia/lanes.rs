//! A warp's 32 threads execute together, so a value has a word for each lane.

use std::ops::{Deref, DerefMut};

use crate::model::bits;

pub(crate) const WARP: usize = 32;

/// A bit for each lane.
pub(crate) type Mask = u32;
pub(crate) const ALL: Mask = Mask::MAX;

/// The lanes in `mask`, in order.
#[inline(always)]
pub(crate) fn lanes(mask: Mask) -> impl Iterator<Item = usize> {
    bits::ones(mask.into()).map(|lane| lane % WARP)
}

#[inline(always)]
pub(crate) fn first(mask: Mask) -> usize {
    mask.trailing_zeros() as usize % WARP
}

#[inline(always)]
pub(crate) fn last(mask: Mask) -> usize {
    (mask.leading_zeros() as usize ^ (WARP - 1)) % WARP
}

/// Whether a mask that is not empty has one lane, as in the sequential part of a kernel.
#[inline(always)]
pub(crate) fn is_single(mask: Mask) -> bool {
    mask & mask.wrapping_sub(1) == 0
}

/// Whether the lane is in the mask, in the form that becomes vector code.
#[inline(always)]
pub(crate) fn has(mask: Mask, lane: usize) -> bool {
    u64::from(mask) & 1 << lane != 0
}

/// The lanes for which `holds` is true. It is asked about every lane, so as to become vector code.
#[inline(always)]
pub(crate) fn select(holds: impl Fn(usize) -> bool) -> Mask {
    let mut found = 0_u64;
    for lane in 0..WARP {
        found |= u64::from(holds(lane)) << lane;
    }
    found as Mask
}

/// A value narrower than 64 bits is in the low bits of its word. The other bits mean nothing.
#[derive(Clone, Default)]
#[repr(align(64))]
pub(crate) struct Row([u64; WARP]);

impl Row {
    #[inline(always)]
    pub(crate) fn from_fn(value: impl Fn(usize) -> u64) -> Self {
        let mut row = Self::default();
        for lane in 0..WARP {
            row[lane] = value(lane);
        }
        row
    }

    /// Sets each lane in `mask`, and leaves the others. `value` is asked about every lane.
    #[inline(always)]
    pub(crate) fn blend(&mut self, mask: Mask, value: impl Fn(usize) -> u64) {
        for lane in 0..WARP {
            let new = value(lane);
            self[lane] = if has(mask, lane) { new } else { self[lane] };
        }
    }
}

impl Deref for Row {
    type Target = [u64; WARP];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Row {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// A value that grows by the same amount from each lane to the next. Most are such: whatever is the
/// same in all threads, a thread's number, and the indices and addresses that come from those. One
/// step of arithmetic then serves the whole warp.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Linear {
    /// The value of lane 0. The sum wraps around.
    pub(crate) base: u64,
    pub(crate) stride: u64,
}

impl Linear {
    #[inline(always)]
    pub(crate) const fn uniform(value: u64) -> Self {
        Self {
            base: value,
            stride: 0,
        }
    }

    /// The one with this value in this lane.
    #[inline(always)]
    pub(crate) fn through(lane: usize, value: u64, stride: u64) -> Self {
        Self {
            base: value.wrapping_sub(stride.wrapping_mul(lane as u64)),
            stride,
        }
    }

    #[inline(always)]
    pub(crate) fn at(self, lane: usize) -> u64 {
        self.base
            .wrapping_add(self.stride.wrapping_mul(lane as u64))
    }

    #[inline(always)]
    pub(crate) fn plus(self, offset: u64) -> Self {
        Self {
            base: self.base.wrapping_add(offset),
            ..self
        }
    }

    /// The one that a row is in these lanes, if its first two neighbours give it away.
    #[inline(always)]
    pub(crate) fn fitting(row: &Row, mask: Mask) -> Option<Self> {
        let lane = first(mask & mask >> 1);
        let stride = row[(lane + 1) % WARP].wrapping_sub(row[lane]);
        let line = Self::through(lane, row[lane], stride);
        let fits = row[last(mask)] == line.at(last(mask))
            && mask & select(|lane| row[lane] != line.at(lane)) == 0;
        fits.then_some(line)
    }
}
