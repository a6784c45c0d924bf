//! When an operation on linear values gives a linear value.
//!
//! Sums and products wrap around as the values do, so they always do. Other operations need their
//! operands to run from the first lane to the last without wrapping. What is then the same at both
//! ends, such as a quotient or the outcome of a comparison, is the same in between.

use super::Operation;
use crate::{
    model::bits::low,
    nvidia::{
        lanes::{Linear, Mask, first, last},
        ptx::Type,
    },
};

/// The value as an integer of this type, extended to a word, if it wraps around in none of the lanes.
#[inline(always)]
fn extended(value: Linear, of: Type, mask: Mask) -> Option<Linear> {
    let stride = Type::signed(of.bits).extend(value.stride) as i64;
    let rise = stride.checked_mul((last(mask) - first(mask)) as i64)?;
    let start = value.at(first(mask));
    let end = of.rank(start).checked_add_signed(rise)?;
    (end <= of.mask()).then(|| Linear::through(first(mask), of.extend(start), stride as u64))
}

#[inline(always)]
fn difference(one: Linear, other: Linear) -> Linear {
    Linear {
        base: one.base.wrapping_sub(other.base),
        stride: one.stride.wrapping_sub(other.stride),
    }
}

#[inline(always)]
fn times_plus(value: Linear, factor: u64, addend: Linear) -> Linear {
    Linear {
        base: value.base.wrapping_mul(factor).wrapping_add(addend.base),
        stride: value
            .stride
            .wrapping_mul(factor)
            .wrapping_add(addend.stride),
    }
}

#[inline(always)]
fn product_plus(a: Linear, b: Linear, c: Linear) -> Option<Linear> {
    match (a.stride, b.stride) {
        (_, 0) => Some(times_plus(a, b.base, c)),
        (0, _) => Some(times_plus(b, a.base, c)),
        _ => None,
    }
}

#[inline(always)]
fn field(value: Linear, of: Type, shift: u32, mask: Mask) -> Option<Linear> {
    if shift == 0 {
        return extended(value, of, mask);
    }
    let above = difference(value, extended(value, Type::unsigned(shift), mask)?);
    let start = above.at(first(mask)) >> shift;
    let shifted = Linear::through(first(mask), start, above.stride >> shift);
    extended(shifted, of, mask)
}

/// `value & bits`. Only the lowest bits of the value may vary, and `bits` keeps all or none of them.
#[inline(always)]
fn masked(value: Linear, bits: u64, mask: Mask) -> Option<Linear> {
    let run = (bits ^ (bits & 1).wrapping_neg()).trailing_zeros();
    let varying = extended(value, Type::unsigned(run), mask)?;
    let rest = difference(value, varying);
    let kept = times_plus(varying, bits & 1, Linear::default());
    (rest.stride == 0 || bits & !low(run.into()) == 0)
        .then(|| kept.plus(rest.at(first(mask)) & bits))
}

impl Operation {
    /// The result in the lanes of `mask`, if it is linear and there is a quick way to tell.
    #[inline(always)]
    pub(crate) fn apply_to_lines(&self, [a, b, c]: [Linear; 3], mask: Mask) -> Option<Linear> {
        match *self {
            Self::Copy => Some(a),
            Self::Add => Some(times_plus(a, 1, b)),
            Self::Subtract => Some(difference(a, b)),
            Self::MultiplyLow(_) => product_plus(a, b, c),
            Self::MultiplyWide(of) => {
                product_plus(extended(a, of, mask)?, extended(b, of, mask)?, c)
            }
            Self::ShiftLeft if b.stride == 0 => Some(times_plus(
                a,
                1_u64.unbounded_shl(b.base as u32),
                Linear::default(),
            )),
            Self::Extract(of, shift) => field(a, of, shift, mask),
            _ => self.apply_to_lines_rarely([a, b, c], mask),
        }
    }

    /// The outcome of a comparison, if it is the same in all the lanes.
    #[inline(always)]
    pub(crate) fn decide_for_lines(&self, [a, b, _]: [Linear; 3], mask: Mask) -> Option<bool> {
        match *self {
            Self::Less(of) => is_less(a, b, of, mask),
            Self::Equal(of) => {
                let gap = extended(difference(a, b), Type::unsigned(of.bits), mask)?;
                let starts_equal = gap.at(first(mask)) == 0;
                (starts_equal == (gap.at(last(mask)) == 0)).then_some(starts_equal)
            }
            _ => None,
        }
    }

    #[inline(never)]
    fn apply_to_lines_rarely(&self, [a, b, c]: [Linear; 3], mask: Mask) -> Option<Linear> {
        // For an operation that never falls, or never rises, as its first operand grows.
        let constant = |operation: Self, of: Type| {
            extended(a, of, mask).filter(|_| b.stride == 0 && c.stride == 0)?;
            let [start, end] = [first(mask), last(mask)]
                .map(|lane| operation.apply_rarely([a.at(lane), b.base, c.base]));
            (start == end).then_some(start)
        };
        match *self {
            Self::Insert(of, shift) => {
                let of = Type::unsigned(of.bits);
                let change = difference(extended(b, of, mask)?, field(a, of, shift, mask)?);
                Some(times_plus(change, 1 << shift, a))
            }
            Self::And | Self::Or => {
                let (value, bits) = if b.stride == 0 { (a, b) } else { (b, a) };
                (bits.stride == 0).then_some(())?;
                match self {
                    Self::And => masked(value, bits.base, mask),
                    _ => Some(masked(value, !bits.base, mask)?.plus(bits.base)),
                }
            }
            Self::Equal(_) | Self::Less(_) => {
                let holds = self.decide_for_lines([a, b, c], mask)?;
                Some(Linear::uniform(holds.into()))
            }
            Self::Minimum(of) => Some(if is_less(a, b, of, mask)? { a } else { b }),
            Self::Maximum(of) => Some(if is_less(a, b, of, mask)? { b } else { a }),
            // The lowest number divided by -1 wraps around, but no other has that quotient.
            Self::Divide(of) | Self::ShiftRight(of) | Self::MultiplyHigh(of) => {
                constant(*self, of).map(Linear::uniform)
            }
            Self::Remainder(of) if b.base & of.mask() != 0 => {
                let quotient = constant(Self::Divide(of), of)?;
                Some(times_plus(b, quotient.wrapping_neg(), a))
            }
            _ => None,
        }
    }
}

/// `None` unless the answer is the same in all lanes.
#[inline(always)]
fn is_less(a: Linear, b: Linear, of: Type, mask: Mask) -> Option<bool> {
    extended(a, of, mask)?;
    extended(b, of, mask)?;
    let holds = |lane| of.rank(a.at(lane)) < of.rank(b.at(lane));
    (holds(first(mask)) == holds(last(mask))).then(|| holds(first(mask)))
}
