//! A warp's 32 threads execute together, so a value is a row with a word for each lane.

pub(crate) const WARP: usize = 32;

/// A value narrower than 64 bits is in the low bits of its word. The other bits mean nothing.
pub(crate) type Row = [u64; WARP];

/// A bit for each lane.
pub(crate) type Mask = u32;
pub(crate) const ALL: Mask = Mask::MAX;

/// The lanes in `mask`, in order.
pub(crate) fn lanes(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| first(mask))?;
        mask &= mask - 1;
        Some(lane)
    })
}

pub(crate) fn first(mask: Mask) -> usize {
    mask.trailing_zeros() as usize % WARP
}

/// Whether a mask that is not empty has one lane, as in the sequential part of a kernel.
pub(crate) fn is_single(mask: Mask) -> bool {
    mask & mask.wrapping_sub(1) == 0
}

/// The lanes in `mask` for which `holds` is true.
#[inline]
pub(crate) fn select(mask: Mask, mut holds: impl FnMut(usize) -> bool) -> Mask {
    lanes(mask).fold(0, |found, lane| found | Mask::from(holds(lane)) << lane)
}

/// Whether `bits` is zero for every lane in `mask`.
#[inline(always)]
pub(crate) fn all_zero(mask: Mask, bits: impl Fn(usize) -> u64) -> bool {
    // Without an early exit, the loop over a whole warp becomes vector code.
    0 == match mask {
        ALL => (0..WARP).fold(0, |any, lane| any | bits(lane)),
        _ => lanes(mask).fold(0, |any, lane| any | bits(lane)),
    }
}

/// Sets each lane in `mask`, and leaves the others.
#[inline(always)]
pub(crate) fn fill(row: &mut Row, mask: Mask, value: impl Fn(usize, u64) -> u64) {
    if mask == ALL {
        for (lane, word) in row.iter_mut().enumerate() {
            *word = value(lane, *word);
        }
    } else {
        for lane in lanes(mask) {
            row[lane] = value(lane, row[lane]);
        }
    }
}

/// An operation on up to three words, applied to each lane in a mask.
pub(crate) type Lanewise = Box<dyn Operation>;

pub(crate) trait Operation {
    fn apply_once(&self, a: u64, b: u64, c: u64) -> u64;
    fn apply(&self, out: &mut Row, a: &Row, b: &Row, c: &Row, mask: Mask);
}

impl<F: Fn(u64, u64, u64) -> u64> Operation for F {
    fn apply_once(&self, a: u64, b: u64, c: u64) -> u64 {
        self(a, b, c)
    }
    fn apply(&self, out: &mut Row, a: &Row, b: &Row, c: &Row, mask: Mask) {
        fill(out, mask, |lane, _| self(a[lane], b[lane], c[lane]));
    }
}

pub(crate) fn lanewise(operation: impl Fn(u64, u64, u64) -> u64 + 'static) -> Lanewise {
    Box::new(operation)
}
