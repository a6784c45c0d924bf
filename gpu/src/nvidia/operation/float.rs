//! Floating-point operations and conversions. An approximate one gives the correctly rounded result,
//! which is within the error that PTX allows.
//!
//! Each has one general definition. The frequent cases call it with constants, so that the compiler
//! makes vector code of them.

use super::{
    Evaluator,
    ieee::{self, Arithmetic, Format, NEAREST, Round},
};
use crate::nvidia::ptx::{F32, F64, Kind, S32, S64, Type, U32, U64};

/// A NaN is in no relation but the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    Less,
    LessOrEqual,
    Equal,
    LessOrGreater,
    Unordered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Finite,
    Infinite,
    Number,
    NotANumber,
    Normal,
    Subnormal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Function {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// It multiplies by the reciprocal, which is 0 where it would be subnormal.
    DivideApproximately,
    FusedMultiplyAdd,
    Reciprocal,
    SquareRoot,
    Absolute,
    Negate,
    CopySign,
    Minimum,
    Maximum,
    MinimumOrNan,
    MaximumOrNan,
    ReciprocalRoot,
    Sine,
    Cosine,
    HyperbolicTangent,
    PowerOfTwo,
    BinaryLogarithm,
    /// These two give 1 or 0.
    Compare(Relation),
    Classify(Class),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Float {
    pub(crate) function: Function,
    pub(crate) format: Format,
    pub(crate) round: Round,
    /// Whether it works on both halves of a register.
    pub(crate) is_pair: bool,
    pub(crate) flushes: bool,
    pub(crate) saturates: bool,
}

impl Float {
    #[inline(always)]
    pub(crate) const fn plain(function: Function, format: Format) -> Self {
        Self {
            function,
            format,
            round: NEAREST,
            is_pair: false,
            flushes: false,
            saturates: false,
        }
    }

    #[inline(always)]
    pub(super) fn with_meaning<E: Evaluator>(self, lanes: E) -> E::Output {
        macro_rules! frequent {
            ($format:expr, $flushes:expr) => {
                frequent!($format, $flushes; Add, Subtract, Multiply, Divide, DivideApproximately,
                    FusedMultiplyAdd, Reciprocal, SquareRoot, Absolute, Negate, Minimum, Maximum,
                    Compare(Less), Compare(LessOrEqual), Compare(Equal), Compare(LessOrGreater))
            };
            ($format:expr, $flushes:expr; $($name:ident $(($relation:ident))?),*) => {
                match self.function {
                    $(Function::$name $((Relation::$relation))? => {
                        return lanes.quick(
                            #[inline(always)]
                            |a, b, c| {
                                let function = Function::$name $((Relation::$relation))?;
                                Self { flushes: $flushes, ..Self::plain(function, $format) }.apply(a, b, c)
                            },
                        );
                    })*
                    _ => {}
                }
            };
        }
        if self.round == NEAREST && !self.saturates {
            match (self.format, self.flushes) {
                (Format::Double, false) => frequent!(Format::Double, false),
                (Format::Single, false) => frequent!(Format::Single, false),
                (Format::Single, true) => frequent!(Format::Single, true),
                _ => {}
            }
        }
        lanes.slow(|a, b, c| self.apply_in_general(a, b, c))
    }

    #[inline(never)]
    fn apply_in_general(self, a: u64, b: u64, c: u64) -> u64 {
        let half = |shift: u32| self.apply(a >> shift, b >> shift, c >> shift);
        match self.is_pair {
            true => half(0) & 0xffff | (half(16) & 0xffff) << 16,
            false => half(0),
        }
    }

    #[inline(always)]
    fn flush(self, bits: u64) -> u64 {
        match self.flushes {
            true => self.format.flush(bits),
            false => bits,
        }
    }

    #[inline(always)]
    fn apply(self, a: u64, b: u64, c: u64) -> u64 {
        let result = self.apply_to_flushed([self.flush(a), self.flush(b), self.flush(c)]);
        match self.function {
            Function::Compare(_) | Function::Classify(_) => result,
            _ if self.saturates => self.format.saturate(self.flush(result)),
            _ => self.flush(result),
        }
    }

    #[inline(always)]
    fn apply_to_flushed(self, operands @ [a, b, _]: [u64; 3]) -> u64 {
        let Self { format, round, .. } = self;
        let (x, y) = (format.widen(a), format.widen(b));
        let sign = format.sign();
        match self.function {
            Function::Add => format.compute(Arithmetic::Add, round, operands),
            Function::Subtract => format.compute(Arithmetic::Subtract, round, operands),
            Function::Multiply => format.compute(Arithmetic::Multiply, round, operands),
            Function::DivideApproximately if y.abs() > (1_u128 << 126) as f64 => {
                format.compute(Arithmetic::Multiply, round, [a, b & sign, 0])
            }
            Function::Divide | Function::DivideApproximately => {
                format.compute(Arithmetic::Divide, round, operands)
            }
            Function::FusedMultiplyAdd => {
                format.compute(Arithmetic::FusedMultiplyAdd, round, operands)
            }
            Function::Reciprocal => format.compute(
                Arithmetic::Divide,
                round,
                [format.narrow(1.0, NEAREST), a, 0],
            ),
            Function::SquareRoot => format.square_root(a, round),
            Function::Absolute => a & !sign,
            Function::Negate => a ^ sign,
            Function::CopySign => a & sign | b & !sign,
            Function::MinimumOrNan | Function::MaximumOrNan if x.is_nan() || y.is_nan() => sign - 1,
            Function::Minimum | Function::MinimumOrNan => format.extreme(a, b, false),
            Function::Maximum | Function::MaximumOrNan => format.extreme(a, b, true),
            Function::ReciprocalRoot => format.narrow(x.sqrt().recip(), NEAREST),
            Function::Sine => format.narrow(libm::sin(x), NEAREST),
            Function::Cosine => format.narrow(libm::cos(x), NEAREST),
            Function::HyperbolicTangent => format.narrow(libm::tanh(x), NEAREST),
            Function::PowerOfTwo => format.narrow(libm::exp2(x), NEAREST),
            Function::BinaryLogarithm => format.narrow(libm::log2(x), NEAREST),
            Function::Compare(relation) => u64::from(match relation {
                Relation::Less => x < y,
                Relation::LessOrEqual => x <= y,
                Relation::Equal => x == y,
                Relation::LessOrGreater => x.partial_cmp(&y).is_some_and(|order| order.is_ne()),
                Relation::Unordered => x.is_nan() || y.is_nan(),
            }),
            Function::Classify(class) => u64::from(match class {
                Class::Finite => x.is_finite(),
                Class::Infinite => x.is_infinite(),
                Class::Number => !x.is_nan(),
                Class::NotANumber => x.is_nan(),
                Class::Normal => x.is_finite() && !format.is_subnormal(a),
                Class::Subnormal => format.is_subnormal(a),
            }),
        }
    }
}

/// From a float, to one, or both. A pair is made of two operands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Conversion {
    pub(crate) from: Type,
    pub(crate) to: Type,
    pub(crate) round: Round,
    /// Whether `round` applies to the nearest integer, and not to the nearest float.
    pub(crate) is_integral: bool,
    pub(crate) flushes: bool,
    pub(crate) saturates: bool,
}

impl Conversion {
    #[inline(always)]
    pub(crate) const fn plain(from: Type, to: Type, round: Round) -> Self {
        Self {
            from,
            to,
            round,
            is_integral: matches!(to.kind, Kind::Signed | Kind::Unsigned),
            flushes: false,
            saturates: false,
        }
    }

    #[inline(always)]
    pub(super) fn with_meaning<E: Evaluator>(self, lanes: E) -> E::Output {
        const TRUNCATE: Round = Round::TowardZero;
        macro_rules! frequent {
            ($($from:ident $to:ident $round:ident,)*) => {
                match (self.from, self.to, self.round) {
                    $(($from, $to, $round) => {
                        return lanes.quick(
                            #[inline(always)]
                            |a, _, _| Self::plain($from, $to, $round).apply(a),
                        );
                    })*
                    _ => {}
                }
            };
        }
        if !self.flushes && !self.saturates && self.is_integral == self.to.is_integer() {
            frequent!(
                S32 F64 NEAREST, U32 F64 NEAREST, S64 F64 NEAREST, U64 F64 NEAREST,
                S32 F32 NEAREST, U32 F32 NEAREST, S64 F32 NEAREST, U64 F32 NEAREST,
                F32 F64 NEAREST, F64 F32 NEAREST,
                F32 S32 TRUNCATE, F64 S32 TRUNCATE, F64 S64 TRUNCATE,
            );
        }
        lanes.slow(|a, b, _| match self.to.is_pair() {
            true => self.apply_in_general(a) << 16 | self.apply_in_general(b),
            false => self.apply_in_general(a),
        })
    }

    #[inline(never)]
    fn apply_in_general(self, a: u64) -> u64 {
        self.apply(a)
    }

    #[inline(always)]
    fn flush(self, of: Type, bits: u64) -> u64 {
        match self.flushes && of == Format::Single.scalar() {
            true => Format::Single.flush(bits),
            false => bits,
        }
    }

    #[inline(always)]
    fn apply(self, a: u64) -> u64 {
        let (source, result) = (Format::of(self.from), Format::of(self.to));
        let a = self.flush(self.from, a);
        let bits = if self.to.is_integer() {
            return ieee::to_integer(source, a, self.to, self.round);
        } else if self.from.is_integer() {
            result.round_integer(self.from, a, self.round)
        } else if self.is_integral {
            result.narrow(ieee::to_integral(source.widen(a), self.round), NEAREST)
        } else {
            result.narrow(source.widen(a), self.round)
        };
        match self.saturates {
            true => result.saturate(bits),
            false => self.flush(self.to, bits),
        }
    }
}
