//! What the machine computes: each operation takes up to three words, and gives one.
//!
//! `Operation::with_meaning` is the one definition of them all. `linear` and `undefined` only know
//! properties of the operations, and get any value that they need from it.

mod bits;
mod float;
pub(crate) mod ieee;
mod linear;
pub(crate) mod math;
mod special;
#[cfg(test)]
mod tests;
mod undefined;

pub(crate) use bits::{BitOperation, Limit};
pub(crate) use float::{Class, Conversion, Float, Function, Relation};

use super::ptx::{S32, Type, U32};
use ieee::Format;

/// The operands are `a`, `b` and `c`. Without a type, the result's low bits are right for any width.
#[derive(Clone, Copy, Debug, PartialEq)]
// A tag of its own is quicker to dispatch on.
#[repr(u8)]
pub(crate) enum Operation {
    Copy,
    /// The field of this type that starts at this bit, extended to a word.
    Extract(Type, u32),
    /// `a` with that field replaced by `b`.
    Insert(Type, u32),
    And,
    Or,
    Xor,
    Add,
    Subtract,
    /// These add `c` to the low half of `a * b`, to all of it, or to its high half.
    MultiplyLow(Type),
    MultiplyWide(Type),
    MultiplyHigh(Type),
    Divide(Type),
    Remainder(Type),
    Minimum(Type),
    Maximum(Type),
    Absolute(Type),
    ShiftLeft,
    ShiftRight(Type),
    /// These two give 1 or 0.
    Equal(Type),
    Less(Type),
    /// `c` if `a` equals `b`, and otherwise `a`.
    CompareAndSwap(Type),
    Bits(BitOperation, Type),
    Float(Float),
    Convert(Conversion),
    /// A function of libdevice.
    Library(Routine, Format),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Routine(fn(Format, [u64; 3]) -> u64);

/// Nothing needs to recognize one.
impl PartialEq for Routine {
    fn eq(&self, _: &Self) -> bool {
        false
    }
}

/// Something to do with an operation's meaning, which is compiled into it for each operation.
pub(crate) trait Evaluator {
    type Output;

    /// The meaning is a few instructions, which may run for all lanes, whatever their operands.
    fn quick(self, meaning: impl Fn(u64, u64, u64) -> u64) -> Self::Output;
    fn slow(self, meaning: impl Fn(u64, u64, u64) -> u64) -> Self::Output;
}

impl Evaluator for [u64; 3] {
    type Output = u64;

    #[inline(always)]
    fn quick(self, meaning: impl Fn(u64, u64, u64) -> u64) -> u64 {
        meaning(self[0], self[1], self[2])
    }

    #[inline(always)]
    fn slow(self, meaning: impl Fn(u64, u64, u64) -> u64) -> u64 {
        self.quick(meaning)
    }
}

#[inline(always)]
fn product(of: Type, a: u64, b: u64) -> u64 {
    of.extend(a).wrapping_mul(of.extend(b))
}

/// PTX leaves division by zero to the machine, and NVIDIA's sets every bit of both results.
#[inline(always)]
fn divide(of: Type, a: u64, b: u64) -> [u64; 2] {
    match (of.extend(a), of.extend(b)) {
        (_, 0) => [u64::MAX; 2],
        (a, b) if of.is_signed() => {
            let (a, b) = (a.cast_signed(), b.cast_signed());
            [a.wrapping_div(b), a.wrapping_rem(b)].map(i64::cast_unsigned)
        }
        (a, b) => [a / b, a % b],
    }
}

/// The same for up to 32 bits. No processor divides vectors of integers, but a double holds these.
#[inline(always)]
fn divide_narrow(of: Type, a: u64, b: u64) -> [u64; 2] {
    /// The lowest bits of a sum with this are the other term, rounded to an integer.
    const SHIFTER: f64 = (1_u64 << 52) as f64;
    let (a, b) = (of.extend(a) as i64, of.extend(b) as i64);
    let (dividend, divisor) = (a.unsigned_abs(), b.unsigned_abs());
    let real = |number: u64| f64::from_bits(SHIFTER.to_bits() | number) - SHIFTER;
    let nearest = u64::from((real(dividend) / real(divisor) + SHIFTER).to_bits() as u32);
    let size = (nearest - u64::from(nearest * u64::from(divisor as u32) > dividend)) as i64;
    let quotient = if a ^ b < 0 { -size } else { size };
    match b {
        0 => [u64::MAX; 2],
        _ => [
            quotient as u64,
            a.wrapping_sub(quotient.wrapping_mul(b)) as u64,
        ],
    }
}

impl Operation {
    #[inline(always)]
    pub(crate) fn apply(&self, operands: [u64; 3]) -> u64 {
        self.with_meaning(operands)
    }

    /// The same as `apply`, for where speed matters less than the size of the code.
    #[inline(never)]
    pub(crate) fn apply_rarely(&self, operands: [u64; 3]) -> u64 {
        self.apply(operands)
    }

    #[inline(always)]
    pub(crate) fn with_meaning<E: Evaluator>(&self, lanes: E) -> E::Output {
        match *self {
            Self::Copy => lanes.quick(|a, _, _| a),
            Self::Extract(field, shift) => lanes.quick(|a, _, _| field.extend(a >> shift)),
            Self::Insert(field, shift) => {
                let mask = field.mask() << shift;
                lanes.quick(|a, b, _| a & !mask | b << shift & mask)
            }
            Self::And => lanes.quick(|a, b, _| a & b),
            Self::Or => lanes.quick(|a, b, _| a | b),
            Self::Xor => lanes.quick(|a, b, _| a ^ b),
            Self::Add => lanes.quick(|a, b, _| a.wrapping_add(b)),
            Self::Subtract => lanes.quick(|a, b, _| a.wrapping_sub(b)),
            Self::MultiplyLow(Type { bits: 64, .. }) => {
                lanes.quick(|a, b, c| a.wrapping_mul(b).wrapping_add(c))
            }
            Self::MultiplyLow(_) | Self::MultiplyWide(U32) => {
                lanes.quick(|a, b, c| product(U32, a, b).wrapping_add(c))
            }
            Self::MultiplyWide(S32) => lanes.quick(|a, b, c| {
                (i64::from(a as i32) * i64::from(b as i32)).wrapping_add_unsigned(c) as u64
            }),
            Self::MultiplyWide(of) => lanes.quick(|a, b, c| product(of, a, b).wrapping_add(c)),
            Self::MultiplyHigh(of @ Type { bits: 64, .. }) => {
                lanes.slow(|a, b, c| of.high_product(a, b).wrapping_add(c))
            }
            Self::MultiplyHigh(of) => {
                lanes.quick(|a, b, c| (product(of, a, b) >> of.bits).wrapping_add(c))
            }
            Self::Divide(of) if of.bits <= 32 => lanes.quick(|a, b, _| divide_narrow(of, a, b)[0]),
            Self::Remainder(of) if of.bits <= 32 => {
                lanes.quick(|a, b, _| divide_narrow(of, a, b)[1])
            }
            Self::Divide(of) => lanes.slow(|a, b, _| divide(of, a, b)[0]),
            Self::Remainder(of) => lanes.slow(|a, b, _| divide(of, a, b)[1]),
            Self::Minimum(of) => lanes.quick(|a, b, _| if of.rank(a) < of.rank(b) { a } else { b }),
            Self::Maximum(of) => lanes.quick(|a, b, _| if of.rank(a) < of.rank(b) { b } else { a }),
            Self::Absolute(of) => lanes.quick(|a, _, _| (of.extend(a) as i64).unsigned_abs()),
            Self::ShiftLeft => lanes.quick(|a, b, _| a.unbounded_shl(b as u32)),
            Self::ShiftRight(of) if of.is_signed() => {
                lanes.quick(|a, b, _| (of.extend(a) as i64 >> (b & U32.mask()).min(63)) as u64)
            }
            Self::ShiftRight(of) => lanes.quick(|a, b, _| (a & of.mask()).unbounded_shr(b as u32)),
            Self::Equal(of) => lanes.quick(|a, b, _| ((a ^ b) & of.mask() == 0).into()),
            Self::Less(of) => lanes.quick(|a, b, _| (of.rank(a) < of.rank(b)).into()),
            Self::CompareAndSwap(of) => {
                lanes.slow(|a, b, c| if (a ^ b) & of.mask() == 0 { c } else { a })
            }
            Self::Bits(operation, of) => lanes.slow(|a, b, c| operation.apply(of, a, b, c)),
            Self::Float(float) => float.with_meaning(lanes),
            Self::Convert(conversion) => conversion.with_meaning(lanes),
            Self::Library(routine, format) => lanes.slow(|a, b, c| routine.0(format, [a, b, c])),
        }
    }
}
