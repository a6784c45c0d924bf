//! When an operation on linear values gives a linear value.
//!
//! Sums and products wrap around as the values do, so they always do. Other operations need their
//! operands to run from the first lane to the last without wrapping. What is then the same at both
//! ends, such as a quotient or the outcome of a comparison, is the same in between.

use super::Operation;
use crate::{
    model::bits::low,
    nvidia::{
        lanes::{ALL, Ends, Linear, Mask},
        ptx::Type,
    },
};

/// The value as an integer of this type, extended to a word, if it wraps around in none of the lanes.
#[inline(always)]
fn extended(value: Linear, of: Type, ends: Ends) -> Option<Linear> {
    let stride = Type::signed(of.bits).extend(value.stride) as i64;
    let rise = stride.checked_mul((ends.last - ends.first) as i64)?;
    let start = value.at(ends.first);
    let end = of.rank(start).checked_add_signed(rise)?;
    (end <= of.mask()).then(|| Linear::through(ends.first, of.extend(start), stride as u64))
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
fn field(value: Linear, of: Type, shift: u32, ends: Ends) -> Option<Linear> {
    if shift == 0 {
        return extended(value, of, ends);
    }
    let above = difference(value, extended(value, Type::unsigned(shift), ends)?);
    let start = above.at(ends.first) >> shift;
    let shifted = Linear::through(ends.first, start, above.stride >> shift);
    extended(shifted, of, ends)
}

/// `value & bits`. Only the lowest bits of the value may vary, and `bits` keeps all or none of them.
#[inline(always)]
fn masked(value: Linear, bits: u64, ends: Ends) -> Option<Linear> {
    let run = (bits ^ (bits & 1).wrapping_neg()).trailing_zeros();
    let varying = extended(value, Type::unsigned(run), ends)?;
    let rest = difference(value, varying);
    let kept = times_plus(varying, bits & 1, Linear::default());
    (rest.stride == 0 || bits & !low(run.into()) == 0)
        .then(|| kept.plus(rest.at(ends.first) & bits))
}

impl Operation {
    /// The result in the lanes between the ends, if it is linear and there is a quick way to tell.
    #[inline(always)]
    pub(crate) fn apply_to_lines(&self, [a, b, c]: [Linear; 3], ends: Ends) -> Option<Linear> {
        match *self {
            Self::Copy => Some(a),
            Self::Add => Some(times_plus(a, 1, b)),
            Self::Subtract => Some(difference(a, b)),
            Self::MultiplyLow(_) => product_plus(a, b, c),
            Self::MultiplyWide(of) => {
                product_plus(extended(a, of, ends)?, extended(b, of, ends)?, c)
            }
            Self::ShiftLeft if b.stride == 0 => Some(times_plus(
                a,
                1_u64.unbounded_shl(b.base as u32),
                Linear::default(),
            )),
            Self::Extract(of, shift) => field(a, of, shift, ends),
            _ => self.apply_to_lines_rarely([a, b, c], ends),
        }
    }

    /// The same for any lines, with the code that `apply` takes kept out of the way.
    #[inline(never)]
    pub(crate) fn apply_once(&self, lines: [Linear; 3], ends: Ends) -> Option<Linear> {
        match lines.map(|line| line.stride) {
            [0, 0, 0] => Some(Linear::uniform(
                self.apply_rarely(lines.map(|line| line.base)),
            )),
            _ => self.apply_to_lines(lines, ends),
        }
    }

    /// The lanes in which a comparison holds, if there is a quick way to tell.
    #[inline(always)]
    pub(crate) fn compare_lines(&self, [a, b]: [Linear; 2], ends: Ends) -> Option<Mask> {
        match *self {
            Self::Less(of) => is_less(a, b, of, ends).map(|holds| if holds { ALL } else { 0 }),
            Self::Equal(of) => {
                let gap = extended(difference(a, b), Type::unsigned(of.bits), ends)?;
                Some(
                    match [ends.first, ends.last].map(|lane| gap.at(lane) == 0) {
                        [true, true] => ALL,
                        [true, false] => 1 << ends.first,
                        [false, true] => 1 << ends.last,
                        [false, false] => 0,
                    },
                )
            }
            _ => None,
        }
    }

    #[inline(never)]
    fn apply_to_lines_rarely(&self, [a, b, c]: [Linear; 3], ends: Ends) -> Option<Linear> {
        // For an operation that never falls, or never rises, as its first operand grows.
        let constant = |operation: Self, of: Type| {
            extended(a, of, ends).filter(|_| b.stride == 0 && c.stride == 0)?;
            let [start, end] = [ends.first, ends.last]
                .map(|lane| operation.apply_rarely([a.at(lane), b.base, c.base]));
            (start == end).then_some(start)
        };
        match *self {
            Self::Insert(of, shift) => {
                let of = Type::unsigned(of.bits);
                let change = difference(extended(b, of, ends)?, field(a, of, shift, ends)?);
                Some(times_plus(change, 1 << shift, a))
            }
            Self::And | Self::Or => {
                let (value, bits) = if b.stride == 0 { (a, b) } else { (b, a) };
                (bits.stride == 0).then_some(())?;
                match self {
                    Self::And => masked(value, bits.base, ends),
                    _ => Some(masked(value, !bits.base, ends)?.plus(bits.base)),
                }
            }
            Self::Minimum(of) => Some(if is_less(a, b, of, ends)? { a } else { b }),
            Self::Maximum(of) => Some(if is_less(a, b, of, ends)? { b } else { a }),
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
fn is_less(a: Linear, b: Linear, of: Type, ends: Ends) -> Option<bool> {
    extended(a, of, ends)?;
    extended(b, of, ends)?;
    let holds = of.rank(a.at(ends.first)) < of.rank(b.at(ends.first));
    (holds == (of.rank(a.at(ends.last)) < of.rank(b.at(ends.last)))).then_some(holds)
}
