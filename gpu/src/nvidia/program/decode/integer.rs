//! Integer and logic instructions.

use super::{Decoded, Decoder, Opcode, Refusal, operand::exactly};
use crate::nvidia::{
    operation::{BitOperation, Limit, Operation},
    program::{Connective, Op, Predicate, Source, Target},
    ptx::{Kind, Operand, S64, Type},
};

const ONES: Source = Source::Constant(u64::MAX);

fn multiplication(code: &mut Opcode<'_>, of: Type) -> Decoded<Operation> {
    Ok(match (code.take_next()?, of.bits) {
        ("lo", _) => Operation::MultiplyLow(of),
        ("wide", 16 | 32) => Operation::MultiplyWide(of),
        ("hi", _) => Operation::MultiplyHigh(of),
        _ => return Err(Refusal::Unsupported),
    })
}

fn sum_or_difference(name: &str) -> Operation {
    match name.ends_with("add") {
        true => Operation::Add,
        false => Operation::Subtract,
    }
}

/// The number of sources, and the operation.
fn meaning(code: &mut Opcode<'_>, of: Type) -> Decoded<(usize, Operation)> {
    let limit = |code: &mut Opcode<'_>| match code.take_next()? {
        "wrap" if of.bits == 32 => Ok(Limit::Wrap),
        "clamp" if of.bits == 32 => Ok(Limit::Clamp),
        _ => Err(Refusal::Unsupported),
    };
    let bits = |count, operation| (count, Operation::Bits(operation, of));
    let name = code.name;
    Ok(match name {
        "and" => (2, Operation::And),
        "or" => (2, Operation::Or),
        "xor" => (2, Operation::Xor),
        "add" => (2, Operation::Add),
        "sub" => (2, Operation::Subtract),
        "mul" => (2, multiplication(code, of)?),
        "mad" => (3, multiplication(code, of)?),
        "mul24" | "mad24" => {
            let shift = if code.take_next()? == "hi" { 16 } else { 0 };
            bits(
                2 + usize::from(name == "mad24"),
                BitOperation::Multiply24(shift),
            )
        }
        "div" => (2, Operation::Divide(of)),
        "rem" => (2, Operation::Remainder(of)),
        "min" => (2, Operation::Minimum(of)),
        "max" => (2, Operation::Maximum(of)),
        "abs" => (1, Operation::Absolute(of)),
        "cnot" => (1, Operation::Equal(of)),
        "shl" => (2, Operation::ShiftLeft),
        "shr" => (2, Operation::ShiftRight(of)),
        "shf" if code.take("l") => bits(3, BitOperation::FunnelLeft(limit(code)?)),
        "shf" if code.take("r") => bits(3, BitOperation::FunnelRight(limit(code)?)),
        "szext" => bits(2, BitOperation::ExtendField(limit(code)?)),
        "bmsk" => bits(2, BitOperation::Mask(limit(code)?)),
        "sad" => bits(3, BitOperation::AddDistance),
        "bfe" => bits(3, BitOperation::ExtractField),
        "prmt" => bits(3, BitOperation::Permute),
        "brev" => bits(1, BitOperation::Reverse),
        "popc" => bits(1, BitOperation::CountOnes),
        "clz" => bits(1, BitOperation::LeadingZeros),
        "bfind" if code.take("shiftamt") => bits(1, BitOperation::ShiftToTop),
        "bfind" => bits(1, BitOperation::HighestBit),
        _ => return Err(Refusal::Unsupported),
    })
}

pub(super) fn connective(name: &str) -> Option<Connective> {
    Some(match name {
        "and" => Connective::And,
        "or" => Connective::Or,
        "xor" => Connective::Xor,
        _ => return None,
    })
}

impl<'t> Decoder<'_, 't> {
    pub(super) fn integer(&mut self, code: &mut Opcode<'t>, operands: &[Operand<'t>]) -> Decoded {
        let [whole] = code.types()?;
        let of = whole.half().unwrap_or(whole);
        if of.kind == Kind::Predicate {
            return self.logic(code, operands);
        }
        let sets_carry = code.take("cc");
        if sets_carry || matches!(code.name, "addc" | "subc" | "madc") {
            return self.extended(code, operands, sets_carry);
        } else if matches!(code.name, "add" | "sub") && code.take("sat") {
            return self.saturated(code, operands, of);
        }
        let (count, operation) = match code.name {
            "not" => (1, Operation::Xor),
            "neg" => (1, Operation::Subtract),
            "bfi" => (4, Operation::Bits(BitOperation::InsertField, of)),
            _ => meaning(code, of)?,
        };
        let (target, mut sources) = self.operands(operands, count, of)?;
        match code.name {
            "not" => sources.push(ONES),
            "neg" => sources.insert(0, Source::ZERO),
            "bfi" => {
                sources[2] = self.derive(Operation::Insert(Type::unsigned(8), 8), &sources[2..])
            }
            _ => {}
        }
        let clamps_at_zero = code.take("relu");
        self.compute_by_halves(whole, &sources, target, |decoder, sources, target| {
            if clamps_at_zero {
                let unclamped = decoder.derive(operation, sources);
                decoder.compute(Operation::Maximum(of), &[unclamped], target);
            } else {
                decoder.compute(operation, sources, target);
            }
        });
        Ok(())
    }

    fn saturated(&mut self, code: &Opcode<'t>, operands: &[Operand<'t>], of: Type) -> Decoded {
        let (target, sources) = self.operands(operands, 2, of)?;
        let wide = [0, 1].map(|index| self.derive(Operation::Extract(of, 0), &[sources[index]]));
        let exact = self.derive(sum_or_difference(code.name), &wide);
        self.compute(
            Operation::Bits(BitOperation::Saturate(of), S64),
            &[exact],
            target,
        );
        Ok(())
    }

    /// `vadd` and `vsub` with `.add`, which GCC uses for sums of three.
    pub(super) fn accumulate(
        &mut self,
        code: &mut Opcode<'t>,
        operands: &[Operand<'t>],
    ) -> Decoded {
        let ([of, _, _], true) = (code.types()?, code.take("add")) else {
            return Err(Refusal::Unsupported);
        };
        let (target, sources) = self.operands(operands, 3, of)?;
        let first = self.derive(sum_or_difference(code.name), &sources[..2]);
        self.compute(Operation::Add, &[first, sources[2]], target);
        Ok(())
    }

    pub(super) fn logic(&mut self, code: &Opcode<'t>, operands: &[Operand<'t>]) -> Decoded {
        let (connective, result, sources) = if let Some(connective) = connective(code.name) {
            let [result, a, b] = exactly(operands)?;
            (connective, result, [self.predicate(a)?, self.predicate(b)?])
        } else if let "mov" | "not" = code.name {
            let [result, source] = exactly(operands)?;
            let source = self.predicate(source)?;
            let source = Predicate {
                is_negated: source.is_negated != (code.name == "not"),
                ..source
            };
            (Connective::And, result, [source; 2])
        } else {
            return Err(Refusal::Unsupported);
        };
        let target = self.predicate_target(super::operand::scalar(result)?)?;
        self.emit(Op::Logic(connective, sources, target));
        Ok(())
    }

    /// The additions that read or set the carry flag, from which 128-bit arithmetic is built.
    ///
    /// The hardware subtracts by adding the complement, so a borrow clears the flag.
    fn extended(
        &mut self,
        code: &mut Opcode<'t>,
        operands: &[Operand<'t>],
        sets_carry: bool,
    ) -> Decoded {
        let [of] = code.types()?;
        let carry = Target {
            register: self.frame.carry,
            bits: 32,
        };
        let (name, carry_in) = match code.name.strip_suffix('c') {
            Some(name) => (name, carry.into()),
            None => (code.name, Source::Constant((code.name == "sub").into())),
        };
        let (target, sources) = self.operands(operands, if name == "mad" { 3 } else { 2 }, of)?;
        let [a, b] = match name {
            "add" => [sources[0], sources[1]],
            "sub" => [sources[0], self.derive(Operation::Xor, &[sources[1], ONES])],
            "mad" => [
                self.derive(multiplication(code, of)?, &sources[..2]),
                sources[2],
            ],
            _ => return Err(Refusal::Unsupported),
        };
        // The result may replace a source that the carry still needs.
        let sum = self.derive(Operation::Add, &[a, b]);
        let sum = self.derive(Operation::Add, &[sum, carry_in]);
        if sets_carry {
            let overflow = Operation::Bits(BitOperation::Carry, of);
            self.compute(overflow, &[a, b, carry_in], carry);
        }
        self.assign(target, sum);
        Ok(())
    }
}
