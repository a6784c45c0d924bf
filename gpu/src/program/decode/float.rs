//! Floating-point instructions. An approximate one gives the correctly rounded result, which is
//! within the error that PTX allows.

use super::{Decoded, Decoder, Opcode, Refusal};
use crate::{
    lanes::{Lanewise, lanewise},
    program::{
        Flow,
        ieee::{self, Arithmetic, Format, NEAREST, single, single_bits},
    },
    ptx::{Kind, Operand, Type},
};

pub(super) type Scalar = Box<dyn Fn(u64, u64, u64) -> u64>;

/// The frequent operations, which the host's own hardware computes.
fn native(name: &str, of: Type) -> Option<(usize, Lanewise)> {
    macro_rules! operations {
        ($read:expr, $write:expr) => {
            match name {
                "add" => (2, lanewise(|a, b, _| $write($read(a) + $read(b)))),
                "sub" => (2, lanewise(|a, b, _| $write($read(a) - $read(b)))),
                "mul" => (2, lanewise(|a, b, _| $write($read(a) * $read(b)))),
                "div" => (2, lanewise(|a, b, _| $write($read(a) / $read(b)))),
                "rcp" => (1, lanewise(|a, _, _| $write($read(a).recip()))),
                "sqrt" => (1, lanewise(|a, _, _| $write($read(a).sqrt()))),
                "fma" | "mad" => (
                    3,
                    lanewise(|a, b, c| $write($read(a).mul_add($read(b), $read(c)))),
                ),
                _ => return None,
            }
        };
    }
    Some(match Format::of(of) {
        Format::Single => operations!(single, single_bits),
        Format::Double => operations!(f64::from_bits, f64::to_bits),
        _ => return None,
    })
}

fn scalar(code: &mut Opcode<'_>, format: Format, round: ieee::Round) -> Decoded<(usize, Scalar)> {
    let sign = format.sign();
    let exact = |count, operation| -> (usize, Scalar) {
        (
            count,
            Box::new(move |a, b, c| format.compute(operation, round, [a, b, c])),
        )
    };
    let approximate = |function: fn(f64) -> f64| -> (usize, Scalar) {
        (
            1,
            Box::new(move |a, _, _| format.narrow(function(format.widen(a)), NEAREST)),
        )
    };
    Ok(match code.name {
        "add" => exact(2, Arithmetic::Add),
        "sub" => exact(2, Arithmetic::Subtract),
        "mul" => exact(2, Arithmetic::Multiply),
        "div" => exact(2, Arithmetic::Divide),
        "fma" | "mad" => exact(3, Arithmetic::FusedMultiplyAdd),
        "rcp" => (1, Box::new(move |a, _, _| format.reciprocal(a, round))),
        "sqrt" => (1, Box::new(move |a, _, _| format.square_root(a, round))),
        "abs" => (1, Box::new(move |a, _, _| a & !sign)),
        "neg" => (1, Box::new(move |a, _, _| a ^ sign)),
        "copysign" => (2, Box::new(move |a, b, _| a & sign | b & !sign)),
        "min" | "max" => {
            let (wants_max, keeps_nan) = (code.name == "max", code.take("NaN"));
            (
                2,
                Box::new(move |a, b, _| {
                    match keeps_nan && (format.widen(a).is_nan() || format.widen(b).is_nan()) {
                        true => sign - 1,
                        false => format.extreme(a, b, wants_max),
                    }
                }),
            )
        }
        "rsqrt" => approximate(|x| x.sqrt().recip()),
        "sin" => approximate(libm::sin),
        "cos" => approximate(libm::cos),
        "tanh" => approximate(libm::tanh),
        "ex2" => approximate(libm::exp2),
        "lg2" => approximate(libm::log2),
        "testp" => {
            let holds: fn(f64, bool) -> bool = match code.take_next()? {
                "finite" => |x, _| x.is_finite(),
                "infinite" => |x, _| x.is_infinite(),
                "number" => |x, _| !x.is_nan(),
                "notanumber" => |x, _| x.is_nan(),
                "normal" => |x, is_subnormal| x.is_finite() && !is_subnormal,
                "subnormal" => |_, is_subnormal| is_subnormal,
                _ => return Err(Refusal::Unsupported),
            };
            (
                1,
                Box::new(move |a, _, _| holds(format.widen(a), format.is_subnormal(a)).into()),
            )
        }
        _ => return Err(Refusal::Unsupported),
    })
}

/// Makes an operation work on both halves of a register, if the type is a pair.
pub(super) fn over_pairs(of: Type, operation: Scalar) -> Scalar {
    match of.kind {
        Kind::FloatPair | Kind::BrainPair => Box::new(move |a, b, c| {
            operation(a, b, c) & 0xffff | (operation(a >> 16, b >> 16, c >> 16) & 0xffff) << 16
        }),
        _ => operation,
    }
}

impl<'t> Decoder<'_, 't> {
    pub(super) fn float(&mut self, code: &mut Opcode<'t>, operands: &[Operand<'t>]) -> Decoded {
        let [of] = code.types()?;
        let format = Format::of(of);
        let round = code.take_with(ieee::rounding).unwrap_or(NEAREST);
        code.take_any(&["approx", "full"]);
        let (flushes, saturates) = (code.take("ftz"), code.take("sat"));
        let (count, operation) = match native(code.name, of) {
            Some(native) if round == NEAREST && !flushes && !saturates => native,
            _ => {
                let (count, mut operation) = scalar(code, format, round)?;
                if flushes {
                    let flush = move |bits| format.flush(bits);
                    operation =
                        Box::new(move |a, b, c| flush(operation(flush(a), flush(b), flush(c))));
                }
                if saturates {
                    operation = Box::new(move |a, b, c| format.saturate(operation(a, b, c)));
                }
                (count, lanewise(over_pairs(of, operation)))
            }
        };
        let (target, sources) = self.operands(operands, count, of)?;
        self.compute(target, &sources, Flow::Everything, operation);
        Ok(())
    }
}
