//! Threads execute in step, so a value has a word for each of their *lanes*.
//!
//! On hardware those are the 32 threads of a warp. Here they are a *gang* of up to four warps, since
//! most of an instruction's cost is the same for any number of lanes.

use std::ops::{Deref, DerefMut};

use smallvec::SmallVec;

use crate::model::bits;

pub(crate) const WARP: usize = 32;
pub(crate) const LANES: usize = 128;

/// A bit for each lane.
pub(crate) type Mask = u128;
pub(crate) const ALL: Mask = Mask::MAX;

/// The lanes in `mask`, in order.
#[inline(always)]
pub(crate) fn lanes(mask: Mask) -> impl Iterator<Item = usize> {
    bits::ones(mask).map(|lane| lane % LANES)
}

/// The warps that have lanes in `mask`, each with those.
#[inline(always)]
pub(crate) fn warps(mask: Mask) -> impl Iterator<Item = (usize, u32)> {
    // A loop of known length would be unrolled, and the code for each warp is long.
    let (mut rest, mut warp) = (mask, 0);
    std::iter::from_fn(move || {
        while rest != 0 {
            let next = (warp % (LANES / WARP), rest as u32);
            (rest, warp) = (rest >> WARP, warp + 1);
            if next.1 != 0 {
                return Some(next);
            }
        }
        None
    })
}

#[inline(always)]
pub(crate) fn part(mask: Mask, warp: usize) -> u32 {
    (mask >> (WARP * warp)) as u32
}

/// These lanes of one warp.
#[inline(always)]
pub(crate) fn in_warp(warp: usize, part: u32) -> Mask {
    Mask::from(part) << (WARP * warp)
}

/// The same as a loop over `lanes`, and quicker.
#[inline(always)]
pub(crate) fn each_lane(mask: Mask, mut each: impl FnMut(usize)) {
    for (warp, part) in warps(mask) {
        each_in_part(part, |lane| each((WARP * warp + lane) % LANES));
    }
}

#[inline(always)]
pub(crate) fn each_in_part(mut part: u32, mut each: impl FnMut(usize)) {
    while part != 0 {
        each(part.trailing_zeros() as usize);
        part &= part - 1;
    }
}

#[inline(always)]
pub(crate) fn first(mask: Mask) -> usize {
    mask.trailing_zeros() as usize % LANES
}

#[inline(always)]
pub(crate) fn last(mask: Mask) -> usize {
    (mask.leading_zeros() as usize ^ (LANES - 1)) % LANES
}

/// Whether a mask that is not empty has one lane, as in the sequential part of a kernel.
#[inline(always)]
pub(crate) fn is_single(mask: Mask) -> bool {
    mask & mask.wrapping_sub(1) == 0
}

#[inline(always)]
pub(crate) fn has(mask: Mask, lane: usize) -> bool {
    mask >> lane & 1 != 0
}

/// The lanes of `mask` for which `holds` is true.
pub(crate) fn those(mask: Mask, holds: impl Fn(usize) -> bool) -> Mask {
    lanes(mask)
        .filter(|lane| holds(*lane))
        .map(|lane| 1 << lane)
        .sum()
}

/// The same, but it asks about all lanes of their warps, so as to become vector code.
#[inline(always)]
pub(crate) fn select(mask: Mask, holds: impl Fn(usize) -> bool) -> Mask {
    let mut found = 0;
    for (warp, _) in warps(mask) {
        let mut part = 0_u64;
        for lane in 0..WARP {
            part |= u64::from(holds(WARP * warp + lane)) << lane;
        }
        found |= in_warp(warp, part as u32);
    }
    found & mask
}

/// One warp's words.
pub(crate) type Section = [u64; WARP];

#[inline(always)]
pub(crate) fn section(value: impl Fn(usize) -> u64) -> Section {
    let mut words = [0; WARP];
    for (lane, word) in words.iter_mut().enumerate() {
        *word = value(lane);
    }
    words
}

/// A value narrower than 64 bits is in the low bits of its word. The other bits mean nothing.
#[derive(Clone)]
#[repr(align(64))]
pub(crate) struct Row([u64; LANES]);

impl Default for Row {
    #[inline(always)]
    fn default() -> Self {
        Self([0; LANES])
    }
}

impl Row {
    #[inline(always)]
    pub(crate) fn sections(&self) -> &[Section] {
        self.0.as_chunks().0
    }

    #[inline(always)]
    pub(crate) fn section_mut(&mut self, warp: usize) -> &mut Section {
        &mut self.0.as_chunks_mut().0[warp]
    }

    #[inline(always)]
    pub(crate) fn from_fn(mask: Mask, value: impl Fn(usize) -> u64) -> Self {
        let mut row = Self::default();
        row.set(mask, value);
        row
    }

    /// Sets all lanes of the warps in `mask`.
    #[inline(always)]
    pub(crate) fn set(&mut self, mask: Mask, value: impl Fn(usize) -> u64) {
        for (warp, _) in warps(mask) {
            *self.section_mut(warp) = section(|lane| value(WARP * warp + lane));
        }
    }

    /// Sets each lane in `mask`, and leaves the others. `value` is asked about their whole warps.
    #[inline(always)]
    pub(crate) fn blend(&mut self, mask: Mask, value: impl Fn(usize) -> u64) {
        for (warp, part) in warps(mask) {
            let new = section(|lane| value(WARP * warp + lane));
            blend(self.section_mut(warp), part, &new);
        }
    }

    /// The row as a few lines, each with its lanes. Those of a collapsed loop make one for each turn
    /// of the outer loop.
    #[inline(always)]
    pub(crate) fn lines(&self, mask: Mask) -> Option<SmallVec<[(Linear, Mask); MOST_LINES]>> {
        let pairs = mask & mask >> 1;
        let middle = pairs & ALL << ((first(pairs) + last(pairs)) / 2);
        let [low, mid, high] = [first(pairs), first(middle), last(pairs)]
            .map(|lane| self[(lane + 1) % LANES].wrapping_sub(self[lane]));
        if pairs == 0 || low != mid && low != high && mid != high {
            return None;
        }
        let stride = if low == high { low } else { mid };
        let mut lines = SmallVec::new();
        let mut rest = mask;
        while rest != 0 && lines.len() < MOST_LINES {
            let line = Linear::through(first(rest), self[first(rest)], stride);
            let fitting = select(rest, |lane| self[lane] == line.at(lane));
            lines.push((line, fitting));
            rest &= !fitting;
        }
        (rest == 0).then_some(lines)
    }
}

const MOST_LINES: usize = 6;

/// For each byte of a mask, its bits as whole words. Any test of the bits themselves may be compiled
/// into a branch for each lane.
static SPREAD_BITS: [Eight; 256] = {
    let mut table = [Eight([0; 8]); 256];
    let mut bit = 0;
    while bit < 256 * 8 {
        table[bit / 8].0[bit % 8] = ((bit / 8) as u64 >> (bit % 8) & 1).wrapping_neg();
        bit += 1;
    }
    table
};

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Eight([u64; 8]);

/// The words of `one` in the lanes of `part`, and those of `other` in the rest.
#[inline(always)]
pub(crate) fn choose(part: u32, one: &Section, other: &Section) -> Section {
    let mut masks = [[0; 8]; WARP / 8];
    for (index, mask) in masks.iter_mut().enumerate() {
        *mask = SPREAD_BITS[(part >> (8 * index)) as usize % 256].0;
    }
    let masks = masks.as_flattened();
    section(|lane| other[lane] ^ (one[lane] ^ other[lane]) & masks[lane])
}

#[inline(always)]
pub(crate) fn blend(words: &mut Section, part: u32, new: &Section) {
    match part {
        u32::MAX => *words = *new,
        _ => *words = choose(part, new, words),
    }
}

impl Deref for Row {
    type Target = [u64; LANES];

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

/// The first and the last lane of a mask.
#[derive(Clone, Copy)]
pub(crate) struct Ends {
    pub(crate) first: usize,
    pub(crate) last: usize,
}

impl Ends {
    #[inline(always)]
    pub(crate) fn of(mask: Mask) -> Self {
        Self {
            first: first(mask),
            last: last(mask),
        }
    }
}

/// A value that grows by the same amount from each lane to the next. Most are such: whatever is the
/// same in all threads, a thread's number, and the indices and addresses that come from those. One
/// step of arithmetic then serves the whole gang.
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
}
