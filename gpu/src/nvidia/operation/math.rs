//! libdevice's math functions, by their names without `__nv_`. The `libm` crate computes them, so
//! that results are the same on every machine. Single precision is computed in double and rounded.

use std::f64::consts::{PI, SQRT_2};

use super::{
    BitOperation, Conversion, Float, Function, Operation, Routine,
    ieee::{self, Format, NEAREST, Round},
    special,
};
use crate::nvidia::ptx::Type;

pub(crate) struct Definition {
    /// How many parameters are values. A pointer for each output follows them.
    pub(crate) values: u32,
    pub(crate) result: Operation,
    pub(crate) outputs: Vec<(Type, Operation)>,
}

const INT: Type = Type::signed(32);
const LONG: Type = Type::signed(64);
const UNSIGNED: Type = Type::unsigned(32);

pub(crate) fn function(name: &str) -> Option<Definition> {
    let single = name.strip_prefix("fast_").unwrap_or(name).strip_suffix('f');
    let real = |name, format| with_outputs(name, format).or_else(|| real(name, format).map(pure));
    (integer(name).or_else(|| rounded(name)).map(pure))
        .or_else(|| real(name, Format::Double))
        .or_else(|| real(single?, Format::Single))
}

fn library(function: fn(Format, [u64; 3]) -> u64, format: Format) -> Operation {
    Operation::Library(Routine(function), format)
}

fn pure((values, result): (u32, Operation)) -> Definition {
    Definition {
        values,
        result,
        outputs: Vec::new(),
    }
}

/// Reducing the argument first keeps the zeros at whole numbers exact.
fn sin_pi(x: f64) -> f64 {
    let turn = libm::remainder(x, 2.0);
    match turn.abs() {
        part if part > 0.5 => libm::sin(PI * (1.0 - part)).copysign(turn),
        _ => libm::sin(PI * turn),
    }
}

fn cos_pi(x: f64) -> f64 {
    match libm::remainder(x, 2.0).abs() {
        part if part < 0.25 => libm::cos(PI * part),
        part => libm::sin(PI * (0.5 - part)),
    }
}

fn logb(x: f64) -> f64 {
    match x.abs() {
        0.0 => f64::NEG_INFINITY,
        size if size.is_finite() => libm::ilogb(x).into(),
        size => size,
    }
}

/// The operation that gives an expression of its first operands, each read as a number.
macro_rules! number {
    ($format:expr, |$($operand:ident),*| $result:expr) => {
        library(
            |format, [$($operand,)* ..]| {
                $(let $operand = format.widen($operand);)*
                format.narrow($result, NEAREST)
            },
            $format,
        )
    };
}

fn unary(name: &str, format: Format) -> Option<Operation> {
    macro_rules! from_libm {
        ($($function:ident)*) => {
            match name {
                $(stringify!($function) => number!(format, |x| libm::$function(x)),)*
                _ => return None,
            }
        };
    }
    let plain = |function| Operation::Float(Float::plain(function, format));
    Some(match name {
        "sqrt" => plain(Function::SquareRoot),
        "fabs" => plain(Function::Absolute),
        "rsqrt" => plain(Function::ReciprocalRoot),
        "nearbyint" => number!(format, |x| libm::rint(x)),
        "rcbrt" => number!(format, |x| libm::cbrt(x).recip()),
        "sinpi" => number!(format, |x| sin_pi(x)),
        "cospi" => number!(format, |x| cos_pi(x)),
        "normcdf" => number!(format, |x| libm::erfc(-x / SQRT_2) / 2.0),
        "erfinv" => number!(format, |x| special::inverse_erf(x)),
        "erfcinv" => number!(format, |x| special::inverse_erfc(x)),
        "normcdfinv" => number!(format, |x| 0.0 - SQRT_2 * special::inverse_erfc(2.0 * x)),
        "erfcx" => number!(format, |x| special::scaled_erfc(x)),
        "cyl_bessel_i0" => number!(format, |x| special::modified_bessel(0, x)),
        "cyl_bessel_i1" => number!(format, |x| special::modified_bessel(1, x)),
        // It has only the upper half of its operand, and gives only that of its result.
        "rcp64h" => library(
            |_, [a, ..]| f64::from_bits(a >> 32 << 32).recip().to_bits() >> 32 << 32,
            format,
        ),
        "saturate" => library(|format, [a, ..]| format.saturate(a), format),
        "logb" => number!(format, |x| logb(x)),
        _ => from_libm!(
            acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp10 exp2 expm1 floor
            j0 j1 lgamma log log10 log1p log2 rint round sin sinh tan tanh tgamma trunc y0 y1
        ),
    })
}

fn binary(name: &str, format: Format) -> Option<Operation> {
    let plain = |function| Operation::Float(Float::plain(function, format));
    Some(match name {
        "fdivide" => plain(Function::Divide),
        "fmax" => plain(Function::Maximum),
        "fmin" => plain(Function::Minimum),
        "atan2" => number!(format, |x, y| libm::atan2(x, y)),
        "copysign" => number!(format, |x, y| libm::copysign(x, y)),
        "fdim" => number!(format, |x, y| libm::fdim(x, y)),
        "fmod" => number!(format, |x, y| libm::fmod(x, y)),
        "hypot" => number!(format, |x, y| libm::hypot(x, y)),
        "pow" => number!(format, |x, y| libm::pow(x, y)),
        "remainder" => number!(format, |x, y| libm::remainder(x, y)),
        "rhypot" => number!(format, |x, y| libm::hypot(x, y).recip()),
        "nextafter" if format == Format::Double => number!(format, |x, y| libm::nextafter(x, y)),
        "nextafter" => number!(format, |x, y| libm::nextafterf(x as f32, y as f32).into()),
        _ => return None,
    })
}

/// Unlike the C library's, libdevice's take no negative order.
fn bessel(function: fn(i32, f64) -> f64, format: Format, order: u64, x: u64) -> u64 {
    let value = match order as i32 {
        ..0 => f64::NAN,
        order => function(order, format.widen(x)),
    };
    format.narrow(value, NEAREST)
}

/// The number of operands, and the operation.
fn real(name: &str, format: Format) -> Option<(u32, Operation)> {
    type Meaning = fn(Format, [u64; 3]) -> u64;
    let (values, function): (u32, Meaning) = match name {
        "fma" => {
            let fused = Float::plain(Function::FusedMultiplyAdd, format);
            return Some((3, Operation::Float(fused)));
        }
        "norm3d" => {
            return Some((
                3,
                number!(format, |x, y, z| libm::hypot(libm::hypot(x, y), z)),
            ));
        }
        "rnorm3d" => {
            return Some((
                3,
                number!(format, |x, y, z| libm::hypot(libm::hypot(x, y), z).recip()),
            ));
        }
        "jn" | "yn" => (
            2,
            if name == "jn" {
                |of, [a, b, _]| bessel(libm::jn, of, a, b)
            } else {
                |of, [a, b, _]| bessel(libm::yn, of, a, b)
            },
        ),
        "ldexp" | "scalbn" => (2, |of, [a, b, _]| {
            of.narrow(libm::scalbn(of.widen(a), b as i32), NEAREST)
        }),
        "powi" => (2, |of, [a, b, _]| {
            of.narrow(libm::pow(of.widen(a), (b as i32).into()), NEAREST)
        }),
        "ilogb" => (1, |of, [a, ..]| libm::ilogb(of.widen(a)) as u64),
        "llrint" => (1, |of, [a, ..]| ieee::to_integer(of, a, LONG, NEAREST)),
        "llround" => (1, |of, [a, ..]| {
            ieee::to_integer(of, a, LONG, Round::NearestTiesToAway)
        }),
        "nan" => (1, |of, _| of.narrow(f64::NAN, NEAREST)),
        "isfinited" | "finite" => (1, |of, [a, ..]| of.widen(a).is_finite().into()),
        "isinfd" | "isinf" => (1, |of, [a, ..]| of.widen(a).is_infinite().into()),
        "isnand" | "isnan" => (1, |of, [a, ..]| of.widen(a).is_nan().into()),
        "signbitd" | "signbit" => (1, |of, [a, ..]| (a & of.sign() != 0).into()),
        _ => {
            let unary = unary(name, format).map(|operation| (1, operation));
            return unary.or_else(|| Some((2, binary(name, format)?)));
        }
    };
    Some((values, library(function, format)))
}

/// Those that store further results through pointers.
fn with_outputs(name: &str, format: Format) -> Option<Definition> {
    let float = |operation| (format.scalar(), operation);
    let int = |function| (INT, library(function, format));
    let (values, result, outputs) = match name {
        "modf" => (
            1,
            number!(format, |x| libm::modf(x).0),
            vec![float(number!(format, |x| x.trunc()))],
        ),
        "frexp" => (
            1,
            number!(format, |x| libm::frexp(x).0),
            vec![int(|of, [a, ..]| libm::frexp(of.widen(a)).1 as u64)],
        ),
        "remquo" => (
            2,
            number!(format, |x, y| libm::remquo(x, y).0),
            vec![int(|of, [a, b, _]| {
                libm::remquo(of.widen(a), of.widen(b)).1 as u64
            })],
        ),
        "sincos" | "sincospi" => {
            let suffix = &name["sincos".len()..];
            let part = |name: &str| unary(&format!("{name}{suffix}"), format).map(float);
            (1, Operation::Copy, vec![part("sin")?, part("cos")?])
        }
        _ => return None,
    };
    Some(Definition {
        values,
        result,
        outputs,
    })
}

/// Those whose name ends in a rounding mode, such as `dadd_rz` and `float2int_rn`.
fn rounded(name: &str) -> Option<(u32, Operation)> {
    let (name, mode) = name.rsplit_once('_')?;
    let round = match mode {
        "rd" => Round::TowardNegative,
        "ru" => Round::TowardPositive,
        _ => ieee::rounding(mode)?,
    };
    if let Some((from, to)) = name.split_once('2') {
        let conversion = Conversion::plain(type_named(from)?, type_named(to)?, round);
        return Some((1, Operation::Convert(conversion)));
    }
    let (format, name) = match name {
        "fma" => (Format::Double, name),
        "fmaf" | "fmaf_ieee" => (Format::Single, "fma"),
        _ => name
            .strip_prefix('d')
            .map(|name| (Format::Double, name))
            .or(name.strip_prefix('f').map(|name| (Format::Single, name)))?,
    };
    let (values, function) = match name {
        "add" => (2, Function::Add),
        "sub" => (2, Function::Subtract),
        "mul" => (2, Function::Multiply),
        "div" => (2, Function::Divide),
        "fma" => (3, Function::FusedMultiplyAdd),
        "rcp" => (1, Function::Reciprocal),
        "sqrt" => (1, Function::SquareRoot),
        "rsqrt" => (1, Function::ReciprocalRoot),
        _ => return None,
    };
    let float = Float {
        round,
        ..Float::plain(function, format)
    };
    Some((values, Operation::Float(float)))
}

fn type_named(name: &str) -> Option<Type> {
    Some(match name {
        "int" => INT,
        "uint" => UNSIGNED,
        "ll" => LONG,
        "ull" => Type::WORD,
        "half" => Format::Half.scalar(),
        "float" => Format::Single.scalar(),
        "double" => Format::Double.scalar(),
        _ => return None,
    })
}

fn half_sum(of: Type, a: u64, b: u64, rounding: i128) -> u64 {
    ((of.widen(a) + of.widen(b) + rounding) >> 1) as u64
}

fn integer(name: &str) -> Option<(u32, Operation)> {
    let of_bits = |function| library(function, Format::Double);
    Some(match name {
        "abs" => (1, Operation::Absolute(INT)),
        "llabs" => (1, Operation::Absolute(LONG)),
        "min" => (2, Operation::Minimum(INT)),
        "max" => (2, Operation::Maximum(INT)),
        "umin" => (2, Operation::Minimum(UNSIGNED)),
        "umax" => (2, Operation::Maximum(UNSIGNED)),
        "llmin" => (2, Operation::Minimum(LONG)),
        "llmax" => (2, Operation::Maximum(LONG)),
        "ullmin" => (2, Operation::Minimum(Type::WORD)),
        "ullmax" => (2, Operation::Maximum(Type::WORD)),
        "brev" => (1, Operation::Bits(BitOperation::Reverse, UNSIGNED)),
        "brevll" => (1, Operation::Bits(BitOperation::Reverse, Type::WORD)),
        "clz" => (1, Operation::Bits(BitOperation::LeadingZeros, UNSIGNED)),
        "clzll" => (1, Operation::Bits(BitOperation::LeadingZeros, Type::WORD)),
        "popc" => (1, Operation::Bits(BitOperation::CountOnes, UNSIGNED)),
        "popcll" => (1, Operation::Bits(BitOperation::CountOnes, Type::WORD)),
        "ffs" => (
            1,
            of_bits(|_, [a, ..]| (((a as u32).trailing_zeros() + 1) % 33).into()),
        ),
        "ffsll" => (
            1,
            of_bits(|_, [a, ..]| ((a.trailing_zeros() + 1) % 65).into()),
        ),
        "byte_perm" => (
            3,
            of_bits(|_, [a, b, c]| BitOperation::Permute.apply(UNSIGNED, a, b, c & 0x7777)),
        ),
        "mul24" => (2, Operation::Bits(BitOperation::Multiply24(0), INT)),
        "umul24" => (2, Operation::Bits(BitOperation::Multiply24(0), UNSIGNED)),
        "sad" => (3, Operation::Bits(BitOperation::AddDistance, INT)),
        "usad" => (3, Operation::Bits(BitOperation::AddDistance, UNSIGNED)),
        "hadd" => (2, of_bits(|_, [a, b, _]| half_sum(INT, a, b, 0))),
        "rhadd" => (2, of_bits(|_, [a, b, _]| half_sum(INT, a, b, 1))),
        "uhadd" => (2, of_bits(|_, [a, b, _]| half_sum(UNSIGNED, a, b, 0))),
        "urhadd" => (2, of_bits(|_, [a, b, _]| half_sum(UNSIGNED, a, b, 1))),
        "mulhi" => (2, Operation::MultiplyHigh(INT)),
        "umulhi" => (2, Operation::MultiplyHigh(UNSIGNED)),
        "mul64hi" => (2, Operation::MultiplyHigh(LONG)),
        "umul64hi" => (2, Operation::MultiplyHigh(Type::WORD)),
        "half2float" => return rounded("half2float_rn"),
        "double2hiint" => (1, Operation::Extract(UNSIGNED, 32)),
        "hiloint2double" => (2, of_bits(|_, [a, b, _]| a << 32 | b & 0xffff_ffff)),
        "double2loint" | "double_as_longlong" | "longlong_as_double" | "float_as_int"
        | "float_as_uint" | "int_as_float" | "uint_as_float" => (1, Operation::Copy),
        _ => return None,
    })
}
