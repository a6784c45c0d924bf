//! Integer and logic instructions.

#![expect(
    clippy::unnecessary_cast,
    reason = "`with_integer!` has an arm for u64 too"
)]

use super::{Decoded, Decoder, Opcode, Refusal};
use crate::{
    lanes::{Lanewise, lanewise},
    program::{Flow, Source, Target},
    ptx::{Operand, Type},
};

/// Evaluates the expression with `$T` as the Rust type of a PTX integer type. Frequent operations
/// use this so that their loops become vector code.
macro_rules! with_integer {
    ($of:expr, $T:ident => $expression:expr) => {
        match ($of.is_signed(), $of.bits) {
            (false, 16) => {
                type $T = u16;
                $expression
            }
            (false, 32) => {
                type $T = u32;
                $expression
            }
            (false, 64) => {
                type $T = u64;
                $expression
            }
            (true, 16) => {
                type $T = i16;
                $expression
            }
            (true, 32) => {
                type $T = i32;
                $expression
            }
            (true, 64) => {
                type $T = i64;
                $expression
            }
            _ => return Err(Refusal::Unsupported),
        }
    };
}
pub(super) use with_integer;

fn low_bits(count: u64) -> u64 {
    if count >= 64 {
        u64::MAX
    } else {
        (1 << count) - 1
    }
}

fn extract_field(of: Type, value: u64, position: u64, length: u64) -> u64 {
    let (position, length) = (position & 0xff, length & 0xff);
    let field = (of.widen(value) >> position.min(127)) as u64 & low_bits(length);
    let is_negative = of.is_signed() && length > 0 && field >> (length.min(64) - 1) & 1 != 0;
    if is_negative {
        field | !low_bits(length)
    } else {
        field
    }
}

/// `prmt`: each nibble of `selector` picks one of the eight bytes, or its sign.
pub(in crate::program) fn permute(a: u64, b: u64, selector: u64) -> u64 {
    let bytes = (b << 32 | a & 0xffff_ffff).to_le_bytes();
    (0..4).fold(0, |result, index| {
        let nibble = selector >> (4 * index);
        let byte = bytes[nibble as usize & 7];
        let byte = if nibble & 8 == 0 {
            byte
        } else {
            (byte as i8 >> 7) as u8
        };
        result | u64::from(byte) << (8 * index)
    })
}

/// The number of sources, the flow and the operation.
type Meaning = (usize, Flow, Lanewise);

fn multiplication(code: &mut Opcode<'_>, of: Type) -> Decoded<Meaning> {
    let count = if code.name == "mul" { 2 } else { 3 };
    let (flow, operation) = match (code.take_next()?, of.bits) {
        ("lo", 64) => (
            Flow::Carries,
            lanewise(|a, b, c| a.wrapping_mul(b).wrapping_add(c)),
        ),
        ("lo", _) => (
            Flow::Carries,
            lanewise(|a, b, c| (u64::from(a as u32) * u64::from(b as u32)).wrapping_add(c)),
        ),
        ("wide", 16 | 32) => (
            Flow::Carries,
            with_integer!(of, T => lanewise(|a, b, c| (a as T as u64).wrapping_mul(b as T as u64).wrapping_add(c))),
        ),
        ("hi", _) => (
            Flow::Everything,
            lanewise(move |a, b, c| of.high_product(a, b).wrapping_add(c)),
        ),
        _ => return Err(Refusal::Unsupported),
    };
    Ok((count, flow, operation))
}

fn arithmetic(code: &mut Opcode<'_>, of: Type) -> Decoded<Meaning> {
    Ok(match code.name {
        "and" => (2, Flow::And, lanewise(|a, b, _| a & b)),
        "or" => (2, Flow::Or, lanewise(|a, b, _| a | b)),
        "xor" => (2, Flow::Bitwise, lanewise(|a, b, _| a ^ b)),
        "not" => (1, Flow::Bitwise, lanewise(|a, _, _| !a)),
        _ if !of.is_integer() => return Err(Refusal::Unsupported),
        "add" => (2, Flow::Carries, lanewise(|a, b, _| a.wrapping_add(b))),
        "sub" => (2, Flow::Carries, lanewise(|a, b, _| a.wrapping_sub(b))),
        "neg" => (1, Flow::Carries, lanewise(|a, _, _| a.wrapping_neg())),
        "mul" | "mad" => multiplication(code, of)?,
        // PTX leaves division by zero to the machine, and NVIDIA's sets every bit.
        "div" => (
            2,
            Flow::Everything,
            with_integer!(of, T => lanewise(|a, b, _| match b as T {
                0 => u64::MAX,
                b => (a as T).wrapping_div(b) as u64,
            })),
        ),
        "rem" => (
            2,
            Flow::Everything,
            with_integer!(of, T => lanewise(|a, b, _| match b as T {
                0 => u64::MAX,
                b => (a as T).wrapping_rem(b) as u64,
            })),
        ),
        "min" => (
            2,
            Flow::Everything,
            with_integer!(of, T => lanewise(|a, b, _| (a as T).min(b as T) as u64)),
        ),
        "max" => (
            2,
            Flow::Everything,
            with_integer!(of, T => lanewise(|a, b, _| (a as T).max(b as T) as u64)),
        ),
        "abs" => (
            1,
            Flow::Everything,
            lanewise(move |a, _, _| of.widen(a).unsigned_abs() as u64),
        ),
        "sad" => (
            3,
            Flow::Everything,
            lanewise(move |a, b, c| (of.widen(a).abs_diff(of.widen(b)) as u64).wrapping_add(c)),
        ),
        _ => return bits(code, of),
    })
}

fn bits(code: &mut Opcode<'_>, of: Type) -> Decoded<Meaning> {
    let (mask, spare) = (of.mask(), 64 - of.bits);
    let limited = |code: &mut Opcode<'_>| -> Decoded<fn(u64) -> u64> {
        match code.take_next()? {
            "wrap" if of.bits == 32 => Ok(|count| count & 31),
            "clamp" if of.bits == 32 => Ok(|count| (count & 0xffff_ffff).min(32)),
            _ => Err(Refusal::Unsupported),
        }
    };
    Ok(match code.name {
        "shl" => (
            2,
            Flow::Moves(1),
            lanewise(|a, b, _| a.unbounded_shl(b as u32)),
        ),
        "shr" => (
            2,
            Flow::Moves(1),
            with_integer!(of, T => lanewise(|a, b, _| (a as T).unbounded_shr(b as u32) as u64)),
        ),
        "shf" => {
            let (is_left, limit) = (code.take_next()? == "l", limited(code)?);
            (
                3,
                Flow::Moves(2),
                lanewise(move |a, b, c| {
                    let joined = b << 32 | a & mask;
                    if is_left {
                        joined << limit(c) >> 32
                    } else {
                        joined >> limit(c)
                    }
                }),
            )
        }
        "szext" => {
            let limit = limited(code)?;
            (
                2,
                Flow::Moves(1),
                lanewise(move |a, b, _| extract_field(of, a, 0, limit(b))),
            )
        }
        "bmsk" => {
            let limit = limited(code)?;
            (
                2,
                Flow::Everything,
                lanewise(move |a, b, _| low_bits(limit(b)) << limit(a)),
            )
        }
        "bfe" => (
            3,
            Flow::Moves(1),
            lanewise(move |a, b, c| extract_field(of, a, b, c)),
        ),
        "prmt" => (3, Flow::Moves(2), lanewise(permute)),
        "brev" => (
            1,
            Flow::Moves(1),
            lanewise(move |a, _, _| a.reverse_bits() >> spare),
        ),
        "cnot" => (
            1,
            Flow::Everything,
            lanewise(move |a, _, _| (a & mask == 0).into()),
        ),
        "popc" => (
            1,
            Flow::Everything,
            lanewise(move |a, _, _| (a & mask).count_ones().into()),
        ),
        "clz" => (
            1,
            Flow::Everything,
            lanewise(move |a, _, _| ((a & mask).leading_zeros() - spare).into()),
        ),
        "bfind" => {
            let gives_shift = code.take("shiftamt");
            (
                1,
                Flow::Everything,
                lanewise(move |a, _, _| {
                    let value = of.widen(a);
                    match (value ^ value >> 127).checked_ilog2() {
                        Some(position) if gives_shift => (of.bits - 1 - position).into(),
                        position => position.unwrap_or(u32::MAX).into(),
                    }
                }),
            )
        }
        _ => return Err(Refusal::Unsupported),
    })
}

impl<'t> Decoder<'_, 't> {
    pub(super) fn integer(&mut self, code: &mut Opcode<'t>, operands: &[Operand<'t>]) -> Decoded {
        let [of] = code.types()?;
        let sets_carry = code.take("cc");
        if sets_carry || matches!(code.name, "addc" | "subc" | "madc") {
            return self.extended(code, operands, sets_carry);
        } else if code.name == "bfi" {
            return self.insert_field(of, operands);
        }
        let (count, flow, operation) = arithmetic(code, of)?;
        let (target, sources) = self.operands(operands, count, of)?;
        self.compute(target, &sources, flow, operation);
        Ok(())
    }

    fn insert_field(&mut self, of: Type, operands: &[Operand<'t>]) -> Decoded {
        let (target, sources) = self.operands(operands, 4, of)?;
        let field = self.derive(
            16,
            &sources[2..],
            Flow::Everything,
            lanewise(|position, length, _| position & 0xff | (length & 0xff) << 8),
        );
        self.compute(
            target,
            &[sources[0], sources[1], field],
            Flow::Moves(2),
            lanewise(|a, b, field| {
                let position = field as u32 & 0xff;
                let mask = low_bits(field >> 8).unbounded_shl(position);
                b & !mask | a.unbounded_shl(position) & mask
            }),
        );
        Ok(())
    }

    /// The additions that read or set the carry flag, from which 128-bit arithmetic is built.
    fn extended(
        &mut self,
        code: &mut Opcode<'t>,
        operands: &[Operand<'t>],
        sets_carry: bool,
    ) -> Decoded {
        let [of] = code.types()?;
        let carry = Target {
            register: self.frame.carry,
            bits: 1,
        };
        let (name, carry_in) = code
            .name
            .strip_suffix('c')
            .map_or((code.name, Source::ZERO), |name| (name, carry.into()));
        let (target, mut sources) =
            self.operands(operands, if name == "mad" { 3 } else { 2 }, of)?;
        match name {
            "mad" => {
                let (_, flow, product) = multiplication(code, of)?;
                sources = vec![
                    self.derive(of.bits, &sources[..2], flow, product),
                    sources[2],
                ];
            }
            "add" | "sub" => {}
            _ => return Err(Refusal::Unsupported),
        }
        sources.push(carry_in);
        let (mask, sign) = (of.mask(), if name == "sub" { -1 } else { 1 });
        let total = move |a: u64, b: u64, c: u64| {
            i128::from(a & mask) + sign * (i128::from(b & mask) + i128::from(c & 1))
        };
        // The result may replace a source that the carry still needs.
        let result = self.derive(
            of.bits,
            &sources,
            Flow::Carries,
            lanewise(move |a, b, c| total(a, b, c) as u64),
        );
        if sets_carry {
            self.compute(
                carry,
                &sources,
                Flow::Everything,
                lanewise(move |a, b, c| (total(a, b, c) >> of.bits) as u64),
            );
        }
        self.assign(target, result);
        Ok(())
    }
}
