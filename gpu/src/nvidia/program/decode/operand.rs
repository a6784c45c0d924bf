//! Operands, and the instructions that only copy them: `mov`, `cvta` and `selp`.

use super::{Decoded, Decoder, Opcode, Refusal, frame::Binding, invalid};
use crate::nvidia::{
    lanes::WARP,
    operation::Operation,
    program::{Compute, Op, Predicate, Source, Special, Target},
    ptx::{Kind, Operand, Space, Type, Value},
};

pub(super) fn exactly<'o, 't, const N: usize>(
    operands: &'o [Operand<'t>],
) -> Decoded<&'o [Operand<'t>; N]> {
    operands
        .try_into()
        .or_else(|_| invalid(format!("it takes {N} operands")))
}

/// The elements of a vector, or a scalar as the only element.
pub(super) fn elements<'o, 't>(operand: &'o Operand<'t>) -> Decoded<&'o [Value<'t>]> {
    match operand {
        Operand::Value(value) => Ok(std::slice::from_ref(value)),
        Operand::List(values) => Ok(values),
        Operand::Address(_) => invalid("it has an address in place of a value"),
    }
}

pub(super) fn scalar<'t>(operand: &Operand<'t>) -> Decoded<Value<'t>> {
    match elements(operand)? {
        [value] => Ok(*value),
        _ => invalid("it has a vector in place of a scalar"),
    }
}

fn special(name: &str) -> Option<Special> {
    let (name, axis) = name.split_once('.').unwrap_or((name, ""));
    Some(
        match (name, ["x", "y", "z"].iter().position(|own| *own == axis)) {
            ("%tid", Some(axis)) => Special::Thread(axis),
            ("%ntid", Some(axis)) => Special::BlockSize(axis),
            ("%ctaid", Some(axis)) => Special::Block(axis),
            ("%nctaid", Some(axis)) => Special::GridSize(axis),
            ("%laneid", None) => Special::Lane,
            ("%warpid", None) => Special::Warp,
            ("%clock" | "%clock64" | "%globaltimer", None) => Special::Clock,
            ("%dynamic_smem_size", None) => Special::DynamicSharedBytes,
            _ => return None,
        },
    )
}

/// These bits, shifted left by the lane's number and then flipped where the second word says.
fn lane_mask(name: &str) -> Option<[u64; 2]> {
    Some(match name.strip_prefix("%lanemask_")? {
        "eq" => [1, 0],
        "lt" => [!0, !0],
        "le" => [!1, !0],
        "gt" => [!1, 0],
        "ge" => [!0, 0],
        _ => return None,
    })
}

impl<'t> Decoder<'_, 't> {
    /// A value as a source and an offset to add to it.
    pub(super) fn displaced(&mut self, value: Value<'t>, of: Type) -> Decoded<(Source, u64)> {
        let (name, offset) = match value {
            Value::Name(name, offset) => (name, offset as u64),
            Value::Element(..) => return Ok((self.register(value)?.into(), 0)),
            Value::Not(_) => return invalid("it has a predicate in place of a value"),
            _ => return Ok((Source::Constant(value.literal(of).unwrap_or_default()), 0)),
        };
        let mut read = |special| {
            let target = self.frame.temporary(64);
            self.emit(Op::Special(special, target));
            Source::from(target)
        };
        if let Some(special) = special(name) {
            return Ok((read(special), offset));
        } else if let Some(mask) = lane_mask(name) {
            let [bits, flipped] = mask.map(Source::Constant);
            let lane = read(Special::Lane);
            let shifted = self.derive(Operation::ShiftLeft, &[bits, lane]);
            return Ok((self.derive(Operation::Xor, &[shifted, flipped]), offset));
        }
        match (self.frame.find(name), self.symbols.get(name)) {
            (Some(Binding::Register(_)), _) => {
                Ok((self.register(Value::Name(name, 0))?.into(), offset))
            }
            (Some(Binding::Local(start)), _) => Ok((
                Source::Register(self.frame.stack),
                start.wrapping_add(offset),
            )),
            (Some(Binding::Parameter(..)), _) => {
                invalid(format!("it takes the address of `{name}`"))
            }
            (None, Some(symbol)) => {
                self.used.push(*symbol);
                Ok((
                    Source::Constant(self.program.address(*symbol).wrapping_add(offset)),
                    0,
                ))
            }
            // Every block runs on the first multiprocessor.
            (None, None) if name == "%smid" => Ok((Source::ZERO, offset)),
            (None, None) if name == "WARP_SZ" => Ok((Source::Constant(WARP as u64), offset)),
            (None, None) => invalid(format!(
                "`{name:.80}` is neither declared nor a special register that offgpu simulates"
            )),
        }
    }

    pub(super) fn value(&mut self, value: Value<'t>, of: Type) -> Decoded<Source> {
        Ok(match self.displaced(value, of)? {
            (source, 0) => source,
            (source, offset) => self.derive(Operation::Add, &[source, Source::Constant(offset)]),
        })
    }

    pub(super) fn source(&mut self, operand: &Operand<'t>, of: Type) -> Decoded<Source> {
        self.value(scalar(operand)?, of)
    }

    fn register_of_kind(&mut self, value: Value<'t>, is_predicate: bool) -> Decoded<Target> {
        match value {
            Value::Name("_", 0) => Ok(self.frame.temporary(if is_predicate { 1 } else { 64 })),
            Value::Name(name, 0) => match self.frame.find(name) {
                Some(Binding::Register(register)) if (register.bits == 1) == is_predicate => {
                    Ok(register)
                }
                Some(Binding::Register(_)) if is_predicate => {
                    invalid(format!("`{name:.80}` is not a predicate"))
                }
                Some(Binding::Register(_)) => invalid(format!("`{name:.80}` is a predicate")),
                _ => invalid(format!("`{name:.80}` is not a declared register")),
            },
            Value::Element(name, index) => {
                let first = self.register_of_kind(Value::Name(name, 0), is_predicate)?;
                Ok(Target {
                    register: first.register + index,
                    ..first
                })
            }
            _ => invalid("its result is not a register"),
        }
    }

    pub(super) fn register(&mut self, value: Value<'t>) -> Decoded<Target> {
        self.register_of_kind(value, false)
    }

    pub(super) fn predicate_target(&mut self, value: Value<'t>) -> Decoded<Target> {
        self.register_of_kind(value, true)
    }

    pub(super) fn target(&mut self, operand: &Operand<'t>) -> Decoded<Target> {
        self.register(scalar(operand)?)
    }

    /// A result followed by `count` sources of one type.
    pub(super) fn operands(
        &mut self,
        operands: &[Operand<'t>],
        count: usize,
        of: Type,
    ) -> Decoded<(Target, Vec<Source>)> {
        if operands.len() != count + 1 {
            return invalid(format!("it takes {} operands", count + 1));
        }
        let sources = operands[1..]
            .iter()
            .map(|operand| self.source(operand, of))
            .collect::<Decoded<_>>()?;
        Ok((self.target(&operands[0])?, sources))
    }

    pub(super) fn predicate(&mut self, operand: &Operand<'t>) -> Decoded<Predicate> {
        match scalar(operand)? {
            Value::Not(name) => Ok(Predicate {
                is_negated: true,
                ..self.predicate_target(Value::Name(name, 0))?.into()
            }),
            Value::Bits(bits) => {
                let target = self.frame.temporary(1);
                let constant = Compute::new(Operation::Copy, &[Source::Constant(bits)], target);
                self.emit(Op::Test(constant, true));
                Ok(target.into())
            }
            name => Ok(self.predicate_target(name)?.into()),
        }
    }

    pub(super) fn assign(&mut self, target: Target, source: Source) {
        self.compute(Operation::Copy, &[source], target);
    }

    /// `mov`, which also packs and unpacks vectors, and `cvta`.
    pub(super) fn copy(&mut self, code: &mut Opcode<'t>, operands: &[Operand<'t>]) -> Decoded {
        let ([whole], [to, from]) = (code.types()?, exactly(operands)?);
        if whole.kind == Kind::Predicate {
            return self.logic(code, operands);
        } else if code.name == "cvta" {
            // An address is the same in every state space. An access checks that it is the right one.
            code.take("to");
            code.take_with(Space::named)
                .filter(|_| whole.bits == 64)
                .ok_or(Refusal::Unsupported)?;
        }
        let part = |parts: &[Value<'t>]| match parts.len() {
            2 | 4 if whole.bits >= 16 => Ok(Type::unsigned(whole.bits / parts.len() as u32)),
            _ => invalid("a vector has two or four elements"),
        };
        match (elements(to)?, elements(from)?) {
            (targets, values) if code.take_any(&["v2", "v4"]).is_some() => {
                // A result may replace a source that a later one still needs.
                let mut copies = Vec::new();
                for value in values.iter().take(4) {
                    let source = self.value(*value, whole)?;
                    copies.push(self.derive(Operation::Copy, &[source]));
                }
                for (target, copy) in targets.iter().zip(copies) {
                    let target = self.register(*target)?;
                    self.assign(target, copy);
                }
            }
            (&[to], &[from]) => {
                let (target, source) = (self.register(to)?, self.value(from, whole)?);
                self.assign(target, source);
            }
            (&[to], parts) => {
                let (part, mut packed) = (part(parts)?, Source::ZERO);
                for (index, value) in (0..).zip(parts) {
                    let sources = [packed, self.value(*value, part)?];
                    let target = if index + 1 == parts.len() as u32 {
                        self.register(to)?
                    } else {
                        self.frame.temporary(64)
                    };
                    self.compute(Operation::Insert(part, index * part.bits), &sources, target);
                    packed = target.into();
                }
            }
            (parts, &[from]) => {
                let (part, source) = (part(parts)?, self.value(from, whole)?);
                for (index, value) in (0..).zip(parts) {
                    let target = self.register(*value)?;
                    self.extract(target, source, part, index * part.bits);
                }
            }
            _ => return Err(Refusal::Unsupported),
        }
        Ok(())
    }

    pub(super) fn extract(&mut self, target: Target, source: Source, field: Type, shift: u32) {
        match shift == 0 && target.bits <= field.bits {
            true => self.assign(target, source),
            false => self.compute(Operation::Extract(field, shift), &[source], target),
        }
    }

    pub(super) fn choose(&mut self, code: &Opcode<'t>, operands: &[Operand<'t>]) -> Decoded {
        let [of] = code.types()?;
        let [result, a, b, predicate] = exactly(operands)?;
        let sources = [self.source(a, of)?, self.source(b, of)?];
        let op = Op::Select(self.predicate(predicate)?, sources, self.target(result)?);
        self.emit(op);
        Ok(())
    }
}
