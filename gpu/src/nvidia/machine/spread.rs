//! How the addresses of one access are spread over memory.

use crate::{
    model::Offsets,
    nvidia::lanes::{Linear, Mask, Row, WARP, choose, first, last, warps},
};

/// What bounds and alignment depend on.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) lowest: u64,
    pub(super) highest: u64,
    /// Has at least the low bits that any address has.
    pub(super) bits: u64,
}

impl Span {
    #[inline(always)]
    pub(super) fn of(address: u64) -> Self {
        Self {
            lowest: address,
            highest: address,
            bits: address,
        }
    }
}

/// An address, or an offset, for each lane. Each access is compiled once for both kinds.
pub(super) trait Spread: Sized {
    fn at(&self, lane: usize) -> u64;
    fn span(&self, mask: Mask) -> Span;
    fn shifted(&self, distance: u64, mask: Mask) -> Self;
    fn stride(&self) -> Option<u64>;
    fn offsets(&self, mask: Mask) -> Offsets<'_>;
    fn pattern(&self) -> Pattern;
}

/// A `Spread` that is kept for later.
pub(super) enum Pattern {
    Linear(Linear),
    Listed(Box<Row>),
}

/// With a stride below this, a line cannot wrap all the way around.
pub(super) const LONGEST_STRIDE: u64 = 1 << 48;

impl Spread for Linear {
    #[inline(always)]
    fn at(&self, lane: usize) -> u64 {
        Linear::at(*self, lane)
    }

    #[inline(always)]
    fn span(&self, mask: Mask) -> Span {
        let start = self.at(first(mask));
        let end = self.at(last(mask));
        Span {
            lowest: start.min(end),
            highest: start.max(end),
            bits: start | self.stride,
        }
    }

    #[inline(always)]
    fn shifted(&self, distance: u64, _: Mask) -> Self {
        self.plus(distance)
    }

    #[inline(always)]
    fn stride(&self) -> Option<u64> {
        Some(self.stride)
    }

    #[inline(always)]
    fn offsets(&self, _: Mask) -> Offsets<'_> {
        Offsets::Strided {
            start: self.base,
            stride: self.stride,
        }
    }

    fn pattern(&self) -> Pattern {
        Pattern::Linear(*self)
    }
}

impl Spread for Row {
    #[inline(always)]
    fn at(&self, lane: usize) -> u64 {
        self[lane]
    }

    #[inline(always)]
    fn span(&self, mask: Mask) -> Span {
        let mut span = Span {
            lowest: u64::MAX,
            highest: 0,
            bits: 0,
        };
        let any = [self[first(mask)]; WARP];
        for (warp, part) in warps(mask) {
            for address in choose(part, &self.sections()[warp], &any) {
                span.lowest = span.lowest.min(address);
                span.highest = span.highest.max(address);
                span.bits |= address;
            }
        }
        span
    }

    #[inline(always)]
    fn shifted(&self, distance: u64, mask: Mask) -> Self {
        Self::from_fn(mask, |lane| self[lane].wrapping_add(distance))
    }

    #[inline(always)]
    fn stride(&self) -> Option<u64> {
        None
    }

    #[inline(always)]
    fn offsets(&self, mask: Mask) -> Offsets<'_> {
        Offsets::Listed(&self[..=last(mask)])
    }

    fn pattern(&self) -> Pattern {
        Pattern::Listed(Box::new(self.clone()))
    }
}
