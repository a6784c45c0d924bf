//! Floating-point arithmetic on raw bits, in every format and rounding mode.

use rustc_apfloat::{
    Float, FloatConvert,
    ieee::{BFloat, Double, Half, Single},
};

pub(crate) use rustc_apfloat::Round;

use crate::nvidia::ptx::{Kind, Type};

pub(crate) const NEAREST: Round = Round::NearestTiesToEven;

pub(crate) fn rounding(name: &str) -> Option<Round> {
    Some(match name {
        "rn" => NEAREST,
        "rz" => Round::TowardZero,
        "rm" => Round::TowardNegative,
        "rp" => Round::TowardPositive,
        _ => return None,
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Half,
    Brain,
    Single,
    Double,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    FusedMultiplyAdd,
}

macro_rules! with_format {
    ($format:expr, $F:ident => $expression:expr) => {
        match $format {
            Format::Half => {
                type $F = Half;
                $expression
            }
            Format::Brain => {
                type $F = BFloat;
                $expression
            }
            Format::Single => {
                type $F = Single;
                $expression
            }
            Format::Double => {
                type $F = Double;
                $expression
            }
        }
    };
}

#[inline(always)]
pub(crate) fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

/// NVIDIA's GPUs give one NaN in every format but double precision.
#[inline(always)]
pub(crate) fn single_bits(value: f32) -> u64 {
    if value.is_nan() {
        0x7fff_ffff
    } else {
        value.to_bits().into()
    }
}

impl Format {
    /// The format of a float, or of each half of a pair.
    #[inline(always)]
    pub(crate) fn of(float: Type) -> Self {
        match (float.kind, float.bits) {
            (Kind::Brain | Kind::BrainPair, _) => Self::Brain,
            (Kind::FloatPair, _) | (_, 16) => Self::Half,
            (_, 32) => Self::Single,
            _ => Self::Double,
        }
    }

    pub(crate) const fn scalar(self) -> Type {
        let (kind, bits) = match self {
            Self::Half => (Kind::Float, 16),
            Self::Brain => (Kind::Brain, 16),
            Self::Single => (Kind::Float, 32),
            Self::Double => (Kind::Float, 64),
        };
        Type { kind, bits }
    }

    #[inline(always)]
    pub(crate) fn sign(self) -> u64 {
        with_format!(self, F => 1 << (F::BITS - 1))
    }

    fn canonical(self, value: impl Float) -> u64 {
        if value.is_nan() && self != Self::Double {
            self.sign() - 1
        } else {
            value.to_bits() as u64
        }
    }

    fn decode<F: Float>(bits: u64) -> F {
        F::from_bits(u128::from(bits) & ((1 << F::BITS) - 1))
    }

    /// Exact, since a double holds every value of the other formats.
    #[inline(always)]
    pub(crate) fn widen(self, bits: u64) -> f64 {
        match self {
            Self::Double => f64::from_bits(bits),
            Self::Single => single(bits).into(),
            Self::Brain => single(bits << 16).into(),
            Self::Half => Self::widen_half(bits),
        }
    }

    #[inline(never)]
    fn widen_half(bits: u64) -> f64 {
        let wide: Double = Self::decode::<Half>(bits).convert(&mut false).value;
        f64::from_bits(wide.to_bits() as u64)
    }

    #[inline(always)]
    pub(crate) fn narrow(self, value: f64, round: Round) -> u64 {
        match self {
            Self::Double => value.to_bits(),
            Self::Single if round == NEAREST => single_bits(value as f32),
            _ => self.narrow_in_software(value, round),
        }
    }

    #[inline(never)]
    fn narrow_in_software(self, value: f64, round: Round) -> u64 {
        with_format!(self, F => {
            let narrow: F = Self::decode::<Double>(value.to_bits()).convert_r(round, &mut false).value;
            self.canonical(narrow)
        })
    }

    #[inline(always)]
    pub(crate) fn round_integer(self, of: Type, bits: u64, round: Round) -> u64 {
        let value = of.extend(bits);
        match (self, round, of.is_signed()) {
            (Self::Double, NEAREST, true) => (value as i64 as f64).to_bits(),
            (Self::Double, NEAREST, false) => (value as f64).to_bits(),
            (Self::Single, NEAREST, true) => (value as i64 as f32).to_bits().into(),
            (Self::Single, NEAREST, false) => (value as f32).to_bits().into(),
            _ => {
                with_format!(self, F => self.canonical(F::from_i128_r(of.widen(bits), round).value))
            }
        }
    }

    #[inline(always)]
    pub(crate) fn is_subnormal(self, bits: u64) -> bool {
        let least_normal = with_format!(self, F => 1 << (F::PRECISION - 1));
        (1..least_normal).contains(&(bits & (self.sign() - 1)))
    }

    /// `.ftz`: a subnormal number becomes a zero of its sign.
    #[inline(always)]
    pub(crate) fn flush(self, bits: u64) -> u64 {
        if self.is_subnormal(bits) {
            bits & self.sign()
        } else {
            bits
        }
    }

    /// `.sat`: clamps to the range from 0 to 1. A NaN becomes 0.
    pub(crate) fn saturate(self, bits: u64) -> u64 {
        let value = self.widen(bits);
        self.narrow(if value > 0.0 { value.min(1.0) } else { 0.0 }, NEAREST)
    }

    #[inline(always)]
    pub(crate) fn compute(self, operation: Arithmetic, round: Round, [a, b, c]: [u64; 3]) -> u64 {
        macro_rules! in_hardware {
            ($read:path) => {
                match operation {
                    Arithmetic::Add => $read(a) + $read(b),
                    Arithmetic::Subtract => $read(a) - $read(b),
                    Arithmetic::Multiply => $read(a) * $read(b),
                    Arithmetic::Divide => $read(a) / $read(b),
                    Arithmetic::FusedMultiplyAdd => $read(a).mul_add($read(b), $read(c)),
                }
            };
        }
        match (self, round) {
            (Self::Double, NEAREST) => in_hardware!(f64::from_bits).to_bits(),
            (Self::Single, NEAREST) => single_bits(in_hardware!(single)),
            _ => self.compute_in_software(operation, round, [a, b, c]),
        }
    }

    #[inline(never)]
    fn compute_in_software(self, operation: Arithmetic, round: Round, operands: [u64; 3]) -> u64 {
        with_format!(self, F => {
            let [a, b, c] = operands.map(Self::decode::<F>);
            self.canonical(match operation {
                Arithmetic::Add => a.add_r(b, round),
                Arithmetic::Subtract => a.sub_r(b, round),
                Arithmetic::Multiply => a.mul_r(b, round),
                Arithmetic::Divide => a.div_r(b, round),
                Arithmetic::FusedMultiplyAdd => a.mul_add_r(b, c, round),
            }.value)
        })
    }

    #[inline(always)]
    pub(crate) fn square_root(self, bits: u64, round: Round) -> u64 {
        let value = self.widen(bits);
        let nearest = self.narrow(value.sqrt(), NEAREST);
        // The sign of the remainder tells on which side of the exact root the nearest one lies.
        // Scaling keeps that remainder from underflowing.
        let scale = if value < 1e-200 { 2_f64.powi(200) } else { 1.0 };
        let root = self.widen(nearest) * scale;
        let excess = root.mul_add(root, -value * scale * scale);
        match round {
            Round::TowardPositive if excess < 0.0 => nearest + 1,
            Round::TowardNegative | Round::TowardZero if excess > 0.0 => nearest - 1,
            _ => nearest,
        }
    }

    /// `min` or `max`. A NaN loses against a number, and -0 is less than +0.
    #[inline(always)]
    pub(crate) fn extreme(self, a: u64, b: u64, wants_max: bool) -> u64 {
        let (x, y) = (self.widen(a), self.widen(b));
        match (x.is_nan(), y.is_nan()) {
            (true, true) => self.narrow(y, NEAREST),
            (true, _) => b,
            (_, true) => a,
            _ if x.total_cmp(&y).is_gt() == wants_max => a,
            _ => b,
        }
    }
}

#[inline(always)]
pub(crate) fn to_integral(value: f64, round: Round) -> f64 {
    match round {
        Round::TowardZero => value.trunc(),
        Round::TowardNegative => value.floor(),
        Round::TowardPositive => value.ceil(),
        Round::NearestTiesToAway => value.round(),
        Round::NearestTiesToEven => value.round_ties_even(),
    }
}

/// Converts as `cvt` does: a value out of range saturates.
#[inline(always)]
pub(crate) fn to_integer(from: Format, bits: u64, to: Type, round: Round) -> u64 {
    let value = from.widen(bits);
    if value.is_nan() {
        let is_wide = from == Format::Double || to.bits == 64;
        return to.extend(u64::from(is_wide) << (to.bits - 1));
    }
    // `as` truncates by itself.
    let value = if round == Round::TowardZero {
        value
    } else {
        to_integral(value, round)
    };
    match to.is_signed() {
        true => (value as i64).clamp(!(to.mask() >> 1) as i64, (to.mask() >> 1) as i64) as u64,
        false => (value as u64).min(to.mask()),
    }
}
