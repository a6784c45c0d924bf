//! libdevice's math functions, by their names without `__nv_`. The `libm` crate computes them, so
//! that results are the same on every machine. Single precision is computed in double and rounded.

use std::f64::consts::{PI, SQRT_2};

use super::{
    decode::permute,
    ieee::{self, Arithmetic, Format, NEAREST, Round},
};
use crate::{
    lanes::{Lanewise, lanewise},
    ptx::{Kind, Type},
};

pub(super) struct Function {
    /// How many parameters are values. A pointer for each output follows them.
    pub(super) values: u32,
    pub(super) result: Lanewise,
    pub(super) outputs: Vec<(Type, Lanewise)>,
}

const INT: Type = Type {
    kind: Kind::Signed,
    bits: 32,
};
const LONG: Type = Type {
    kind: Kind::Signed,
    bits: 64,
};

fn pure(values: u32, operation: impl Fn(u64, u64, u64) -> u64 + 'static) -> Function {
    Function {
        values,
        result: lanewise(operation),
        outputs: Vec::new(),
    }
}

pub(super) fn function(name: &str) -> Option<Function> {
    let fast = name.strip_prefix("fast_").unwrap_or(name);
    integer(name)
        .or_else(|| rounded(name))
        .or_else(|| real(name, Format::Double))
        .or_else(|| real(fast.strip_suffix('f')?, Format::Single))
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

fn unary(name: &str) -> Option<fn(f64) -> f64> {
    macro_rules! from_libm {
        ($($function:ident)*) => { [$((stringify!($function), libm::$function as fn(f64) -> f64)),*] };
    }
    let known = from_libm!(
        acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp10 exp2 expm1 fabs floor
        j0 j1 lgamma log log10 log1p log2 rint round sin sinh sqrt tan tanh tgamma trunc y0 y1
    );
    Some(match name {
        "nearbyint" => libm::rint,
        "rsqrt" => |x| x.sqrt().recip(),
        "rcbrt" => |x| libm::cbrt(x).recip(),
        "sinpi" => sin_pi,
        "cospi" => cos_pi,
        "normcdf" => |x| libm::erfc(-x / SQRT_2) / 2.0,
        "saturate" => |x| if x > 0.0 { x.min(1.0) } else { 0.0 },
        "logb" => |x| match x.abs() {
            0.0 => f64::NEG_INFINITY,
            size if size.is_finite() => libm::ilogb(x).into(),
            size => size,
        },
        _ => known.into_iter().find(|own| own.0 == name)?.1,
    })
}

fn binary(name: &str) -> Option<fn(f64, f64) -> f64> {
    Some(match name {
        "atan2" => libm::atan2,
        "copysign" => libm::copysign,
        "fdim" => libm::fdim,
        "fdivide" => |x, y| x / y,
        "fmod" => libm::fmod,
        "hypot" => libm::hypot,
        "pow" => libm::pow,
        "remainder" => libm::remainder,
        "rhypot" => |x, y| libm::hypot(x, y).recip(),
        _ => return None,
    })
}

fn real(name: &str, format: Format) -> Option<Function> {
    let (read, write) = (
        move |bits| format.widen(bits),
        move |value| format.narrow(value, NEAREST),
    );
    let float = Type {
        kind: Kind::Float,
        bits: format.sign().ilog2() + 1,
    };
    let of_one = |function: fn(f64) -> f64| lanewise(move |a, _, _| write(function(read(a))));
    let test = |holds: fn(f64) -> bool| pure(1, move |a, _, _| holds(read(a)).into());
    let with = |values, result, outputs| Function {
        values,
        result,
        outputs,
    };
    if let Some(function) = unary(name) {
        return Some(with(1, of_one(function), Vec::new()));
    } else if let Some(function) = binary(name) {
        return Some(pure(2, move |a, b, _| write(function(read(a), read(b)))));
    }
    Some(match name {
        "fma" => pure(3, move |a, b, c| {
            format.compute(Arithmetic::FusedMultiplyAdd, NEAREST, [a, b, c])
        }),
        "fmax" => pure(2, move |a, b, _| format.extreme(a, b, true)),
        "fmin" => pure(2, move |a, b, _| format.extreme(a, b, false)),
        "nextafter" if format == Format::Single => pure(2, |a, b, _| {
            ieee::single_bits(libm::nextafterf(ieee::single(a), ieee::single(b)))
        }),
        "nextafter" => pure(2, move |a, b, _| write(libm::nextafter(read(a), read(b)))),
        "norm3d" => pure(3, move |a, b, c| {
            write(libm::hypot(libm::hypot(read(a), read(b)), read(c)))
        }),
        "ldexp" | "scalbn" => pure(2, move |a, b, _| write(libm::scalbn(read(a), b as i32))),
        "powi" => pure(2, move |a, b, _| {
            write(libm::pow(read(a), (b as i32).into()))
        }),
        "jn" => pure(2, move |a, b, _| write(libm::jn(a as i32, read(b)))),
        "yn" => pure(2, move |a, b, _| write(libm::yn(a as i32, read(b)))),
        "ilogb" => pure(1, move |a, _, _| libm::ilogb(read(a)) as u64),
        "llrint" => pure(1, move |a, _, _| ieee::to_integer(format, a, LONG, NEAREST)),
        "llround" => pure(1, move |a, _, _| read(a).round() as i64 as u64),
        "nan" => pure(1, move |_, _, _| write(f64::NAN)),
        "isfinited" | "finite" => test(f64::is_finite),
        "isinfd" | "isinf" => test(f64::is_infinite),
        "isnand" | "isnan" => test(f64::is_nan),
        "signbitd" | "signbit" => pure(1, move |a, _, _| (a & format.sign() != 0).into()),
        "modf" => with(
            1,
            of_one(|x| libm::modf(x).0),
            vec![(float, of_one(f64::trunc))],
        ),
        "frexp" => with(
            1,
            of_one(|x| libm::frexp(x).0),
            vec![(INT, lanewise(move |a, _, _| libm::frexp(read(a)).1 as u64))],
        ),
        "sincos" => with(
            1,
            of_one(|x| x),
            vec![(float, of_one(libm::sin)), (float, of_one(libm::cos))],
        ),
        "sincospi" => with(
            1,
            of_one(|x| x),
            vec![(float, of_one(sin_pi)), (float, of_one(cos_pi))],
        ),
        "remquo" => {
            let both = move |a, b| libm::remquo(read(a), read(b));
            with(
                2,
                lanewise(move |a, b, _| write(both(a, b).0)),
                vec![(INT, lanewise(move |a, b, _| both(a, b).1 as u64))],
            )
        }
        _ => return None,
    })
}

/// Those whose name ends in a rounding mode, such as `dadd_rz` and `float2int_rn`.
fn rounded(name: &str) -> Option<Function> {
    let (name, mode) = name.rsplit_once('_')?;
    let round = match mode {
        "rd" => Round::TowardNegative,
        "ru" => Round::TowardPositive,
        _ => ieee::rounding(mode)?,
    };
    if let Some((from, to)) = name.split_once('2') {
        return conversion(from, to, round);
    }
    let (format, name) = match name {
        "fma" => (Format::Double, name),
        "fmaf" | "fmaf_ieee" => (Format::Single, "fma"),
        _ => name
            .strip_prefix('d')
            .map(|name| (Format::Double, name))
            .or(name.strip_prefix('f').map(|name| (Format::Single, name)))?,
    };
    let exact = |values, operation| {
        pure(values, move |a, b, c| {
            format.compute(operation, round, [a, b, c])
        })
    };
    Some(match name {
        "add" => exact(2, Arithmetic::Add),
        "sub" => exact(2, Arithmetic::Subtract),
        "mul" => exact(2, Arithmetic::Multiply),
        "div" => exact(2, Arithmetic::Divide),
        "fma" => exact(3, Arithmetic::FusedMultiplyAdd),
        "rcp" => pure(1, move |a, _, _| format.reciprocal(a, round)),
        "sqrt" => pure(1, move |a, _, _| format.square_root(a, round)),
        _ => return None,
    })
}

fn conversion(from: &str, to: &str, round: Round) -> Option<Function> {
    let named = |name| {
        let types = [
            ("int", "s32"),
            ("uint", "u32"),
            ("ll", "s64"),
            ("ull", "u64"),
            ("half", "f16"),
            ("float", "f32"),
            ("double", "f64"),
        ];
        Type::named(types.into_iter().find(|own| own.0 == name)?.1)
    };
    let (from, to) = (named(from)?, named(to)?);
    Some(pure(1, move |a, _, _| {
        match (from.is_integer(), to.is_integer()) {
            (true, _) => Format::of(to).round_integer(from.widen(a), round),
            (_, true) => ieee::to_integer(Format::of(from), a, to, round),
            _ => Format::of(to).narrow(Format::of(from).widen(a), round),
        }
    }))
}

fn integer(name: &str) -> Option<Function> {
    let (values, operation): (u32, fn(u64, u64, u64) -> u64) = match name {
        "abs" => (1, |a, _, _| (a as i32).unsigned_abs().into()),
        "llabs" => (1, |a, _, _| (a as i64).unsigned_abs()),
        "min" => (2, |a, b, _| (a as i32).min(b as i32) as u64),
        "max" => (2, |a, b, _| (a as i32).max(b as i32) as u64),
        "umin" => (2, |a, b, _| (a as u32).min(b as u32).into()),
        "umax" => (2, |a, b, _| (a as u32).max(b as u32).into()),
        "llmin" => (2, |a, b, _| (a as i64).min(b as i64) as u64),
        "llmax" => (2, |a, b, _| (a as i64).max(b as i64) as u64),
        "ullmin" => (2, |a, b, _| a.min(b)),
        "ullmax" => (2, |a, b, _| a.max(b)),
        "brev" => (1, |a, _, _| (a as u32).reverse_bits().into()),
        "brevll" => (1, |a, _, _| a.reverse_bits()),
        "clz" => (1, |a, _, _| (a as u32).leading_zeros().into()),
        "clzll" => (1, |a, _, _| a.leading_zeros().into()),
        "ffs" => (1, |a, _, _| (((a as u32).trailing_zeros() + 1) % 33).into()),
        "ffsll" => (1, |a, _, _| ((a.trailing_zeros() + 1) % 65).into()),
        "popc" => (1, |a, _, _| (a as u32).count_ones().into()),
        "popcll" => (1, |a, _, _| a.count_ones().into()),
        "byte_perm" => (3, |a, b, c| permute(a, b, c & 0x7777)),
        "mulhi" => (2, |a, b, _| INT.high_product(a, b)),
        "umulhi" => (2, |a, b, _| Type::unsigned(32).high_product(a, b)),
        "mul64hi" => (2, |a, b, _| LONG.high_product(a, b)),
        "umul64hi" => (2, |a, b, _| Type::WORD.high_product(a, b)),
        "half2float" => (1, |a, _, _| {
            Format::Single.narrow(Format::Half.widen(a), NEAREST)
        }),
        "double2hiint" => (1, |a, _, _| a >> 32),
        "hiloint2double" => (2, |a, b, _| a << 32 | b & 0xffff_ffff),
        "double2loint" | "double_as_longlong" | "longlong_as_double" | "float_as_int"
        | "float_as_uint" | "int_as_float" | "uint_as_float" => (1, |a, _, _| a),
        _ => return None,
    };
    Some(pure(values, operation))
}
