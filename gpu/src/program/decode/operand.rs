//! Operands, and the instructions that only copy them: `mov`, `cvta` and `selp`.

use super::{Decoded, Decoder, Opcode, Refusal, frame::Binding, invalid};
use crate::{
    lanes::{WARP, lanewise},
    program::{Flow, Guard, Op, Source, Special, Target},
    ptx::{Operand, Space, Type, Value},
};

pub(super) const PREDICATE: Type = Type::unsigned(1);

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

fn lane_mask(name: &str) -> Option<fn(u64) -> u64> {
    Some(match name.strip_prefix("%lanemask_")? {
        "eq" => |lane| 1 << lane,
        "lt" => |lane| (1 << lane) - 1,
        "le" => |lane| (2 << lane) - 1,
        "gt" => |lane| !1 << lane,
        "ge" => |lane| !0 << lane,
        _ => return None,
    })
}

impl<'t> Decoder<'_, 't> {
    pub(super) fn constant(&mut self, word: u64) -> Source {
        Source::Constant(*self.constants.entry(word).or_insert_with(|| {
            self.program.constants.push([word; WARP]);
            self.program.constants.len() as u32 - 1
        }))
    }

    /// A value as a source and an offset to add to it.
    pub(super) fn displaced(&mut self, value: Value<'t>, of: Type) -> Decoded<(Source, u64)> {
        let (name, offset) = match value {
            Value::Name(name, offset) => (name, offset as u64),
            Value::Not(name) => {
                let predicate = self.value(Value::Name(name, 0), PREDICATE)?;
                return Ok((
                    self.derive(1, &[predicate], Flow::Bitwise, lanewise(|a, _, _| !a)),
                    0,
                ));
            }
            _ => return Ok((self.constant(value.literal(of).unwrap_or_default()), 0)),
        };
        let mut read = |special| {
            let target = self.frame.temporary(64);
            self.emit(Op::Special(special, target));
            Source::from(target)
        };
        if let Some(special) = special(name) {
            return Ok((read(special), offset));
        } else if let Some(mask) = lane_mask(name) {
            let lane = read(Special::Lane);
            return Ok((
                self.derive(
                    32,
                    &[lane],
                    Flow::Everything,
                    lanewise(move |a, _, _| mask(a)),
                ),
                offset,
            ));
        }
        match (self.frame.find(name), self.symbols.get(name)) {
            (Some(Binding::Register(register)), _) => Ok((register.into(), offset)),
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
                    self.constant(self.program.address(*symbol).wrapping_add(offset)),
                    0,
                ))
            }
            (None, None) if name == "WARP_SZ" => Ok((self.constant(WARP as u64), offset)),
            (None, None) => invalid(format!(
                "`{name:.80}` is neither declared nor a special register that offgpu simulates"
            )),
        }
    }

    pub(super) fn value(&mut self, value: Value<'t>, of: Type) -> Decoded<Source> {
        Ok(match self.displaced(value, of)? {
            (source, 0) => source,
            (source, offset) => self.derive(
                64,
                &[source],
                Flow::Carries,
                lanewise(move |a, _, _| a.wrapping_add(offset)),
            ),
        })
    }

    pub(super) fn source(&mut self, operand: &Operand<'t>, of: Type) -> Decoded<Source> {
        self.value(scalar(operand)?, of)
    }

    pub(super) fn register(&mut self, value: Value<'t>) -> Decoded<Target> {
        match value {
            Value::Name("_", 0) => Ok(self.frame.temporary(64)),
            Value::Name(name, 0) => match self.frame.find(name) {
                Some(Binding::Register(register)) => Ok(register),
                _ => invalid(format!("`{name:.80}` is not a declared register")),
            },
            _ => invalid("its result is not a register"),
        }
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

    pub(super) fn guard_of(&mut self, value: Value<'t>) -> Decoded<Guard> {
        let (name, expected) = match value {
            Value::Not(name) => (Value::Name(name, 0), false),
            _ => (value, true),
        };
        Ok(Guard {
            predicate: self.register(name)?.into(),
            expected,
        })
    }

    pub(super) fn assign(&mut self, target: Target, source: Source) {
        self.compute(target, &[source], Flow::Moves(1), lanewise(|a, _, _| a));
    }

    /// `mov`, which also packs and unpacks vectors, and `cvta`.
    pub(super) fn copy(&mut self, code: &mut Opcode<'t>, operands: &[Operand<'t>]) -> Decoded {
        let ([whole], [to, from]) = (code.types()?, exactly(operands)?);
        if code.name == "cvta" {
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
                    self.insert(target, sources, part, index * part.bits);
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

    /// Replaces the field at `shift` in the first source with the second.
    pub(super) fn insert(&mut self, target: Target, sources: [Source; 2], field: Type, shift: u32) {
        let mask = field.mask() << shift;
        self.compute(
            target,
            &sources,
            Flow::Moves(2),
            lanewise(move |a, b, _| a & !mask | b << shift & mask),
        );
    }

    pub(super) fn extract(&mut self, target: Target, source: Source, field: Type, shift: u32) {
        let (mask, sign) = (
            field.mask(),
            u64::from(field.is_signed()) << (field.bits - 1),
        );
        let operation = lanewise(move |a, _, _| ((a >> shift & mask) ^ sign).wrapping_sub(sign));
        self.compute(target, &[source], Flow::Moves(1), operation);
    }

    pub(super) fn choose(&mut self, code: &Opcode<'t>, operands: &[Operand<'t>]) -> Decoded {
        let [of] = code.types()?;
        let (target, sources) = self.operands(operands, 3, of)?;
        let operation = lanewise(|a, b, c| b ^ (a ^ b) & (c & 1).wrapping_neg());
        self.compute(target, &sources, Flow::Moves(2), operation);
        Ok(())
    }
}
