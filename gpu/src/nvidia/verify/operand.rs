//! Whether an operand is what an instruction's form asks for, in the notation of forms.txt.

use super::{
    body::{Body, Named, Role, Verdict},
    forms::Fit,
};
use crate::nvidia::ptx::{Instruction, Operand, Space, Type, Value};

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Predicate,
    Bits,
    Integer,
    Float,
    /// Such as `bf16` and `s16x2`, which only a register of plain bits can hold.
    Packed,
}

fn class_and_bits(name: &str) -> (Class, u32) {
    let class = match name {
        "pred" => Class::Predicate,
        "f16" | "f32" | "f64" => Class::Float,
        _ if name.ends_with("x2") || name.starts_with("bf") => Class::Packed,
        _ if name.starts_with('b') => Class::Bits,
        _ => Class::Integer,
    };
    (class, Type::named(name).map_or(0, |own| own.bits))
}

/// Whether a register of the type `given` may stand where an instruction has the type `wanted`.
pub(super) fn agree(wanted: &str, given: &str, may_be_wider: bool) -> bool {
    if wanted == given {
        return true;
    }
    let ((wanted, bits), (given, width)) = (class_and_bits(wanted), class_and_bits(given));
    let have_same_kind =
        wanted == Class::Bits || given == Class::Bits || [wanted, given] == [Class::Integer; 2];
    have_same_kind && (width == bits || may_be_wider && width > bits)
}

pub(super) fn takes_literal(wanted: &str, value: Value<'_>) -> bool {
    match (value, class_and_bits(wanted)) {
        (Value::Bits(_), (class, _)) => {
            matches!(class, Class::Bits | Class::Integer | Class::Predicate)
        }
        (Value::Single(_) | Value::Double(_), (Class::Float, bits)) => bits > 16,
        (Value::Single(_), (Class::Bits, 32)) | (Value::Double(_), (Class::Bits, 64)) => true,
        _ => false,
    }
}

/// The widths in which a special register can be read.
fn special_widths(name: &str) -> &'static [u32] {
    match name.split('.').next() {
        Some("%tid" | "%ntid" | "%ctaid" | "%nctaid") => &[16, 32],
        Some("%gridid") => &[16, 32, 64],
        Some("%clock64" | "%globaltimer") => &[64],
        _ => &[32],
    }
}

fn space_of(instruction: &Instruction<'_>) -> Option<Space> {
    instruction.opcode.split('.').find_map(Space::named)
}

fn ensure(holds: bool, why: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(why()) }
}

impl<'t> Body<'_, '_, 't> {
    pub(super) fn operand(
        &self,
        operand: &Operand<'t>,
        pattern: &str,
        fit: &Fit,
        instruction: &Instruction<'t>,
    ) -> Verdict {
        let is_part_of_name = |letter: char| letter.is_ascii_alphanumeric();
        let mut names = pattern
            .split(|letter| !is_part_of_name(letter))
            .filter(|name| !name.is_empty());
        let wanted = match names.next().unwrap_or_default() {
            "T" => fit.types[0],
            "U" => fit.types[1],
            "W" => match fit.types[0] {
                "s16" | "u16" => "u32",
                _ => "u64",
            },
            name => name,
        };
        let check = |value: &Value<'t>, wanted| self.value(*value, wanted, pattern, instruction);
        let length = [("v2", 2), ("v4", 4), ("v8", 8)]
            .into_iter()
            .find(|own| instruction.has(own.0));
        let length = length
            .filter(|_| pattern.contains('{'))
            .map_or(1, |own| own.1);
        match (operand, pattern) {
            (Operand::Address(address), "[]") => self.address(*address, instruction),
            (_, "[]") => Err("it needs an address in brackets".into()),
            (Operand::Value(Value::Bits(_)), "#") => Ok(()),
            (_, "#") => Err("it needs a number".into()),
            (Operand::Value(Value::Name(name, 0)), "label")
                if matches!(self.find(name), Some(Named::Label)) =>
            {
                Ok(())
            }
            (Operand::Value(Value::Name(name, _)), "label") => {
                Err(format!("there is no label `{name:.80}`"))
            }
            (_, "label") => Err("it needs a label".into()),
            (Operand::Value(value), _) if length == 1 && !pattern.contains('<') => {
                check(value, wanted)
            }
            (Operand::List(values), _) if pattern.contains('|') && values.len() == 2 => {
                check(&values[0], wanted).and_then(|()| check(&values[1], "pred"))
            }
            (Operand::List(values), _) if pattern.contains('{') && values.len() == length => {
                self.have_one_type(values)?;
                values.iter().try_for_each(|value| check(value, wanted))
            }
            (Operand::List(values), _)
                if pattern.contains('<') && matches!(values.len(), 1 | 2 | 4) =>
            {
                let part = format!("b{}", class_and_bits(wanted).1 / values.len() as u32);
                self.have_one_type(values)?;
                values
                    .iter()
                    .try_for_each(|value| self.value(*value, &part, pattern, instruction))
            }
            _ => Err("an operand has the wrong number of elements".into()),
        }
    }

    fn have_one_type(&self, values: &[Value<'t>]) -> Verdict {
        let types = values
            .iter()
            .filter_map(|value| match self.find(value.name()?)? {
                Named::Variable(variable, _) => Some(variable.type_name),
                _ => None,
            });
        let types = Vec::from_iter(types);
        ensure(
            types
                .iter()
                .all(|one| types.iter().all(|other| agree(one, other, false))),
            || "the elements of a vector have different types".into(),
        )
    }

    /// `marks` are those of the operand's pattern.
    pub(super) fn value(
        &self,
        value: Value<'t>,
        wanted: &str,
        marks: &str,
        instruction: &Instruction<'t>,
    ) -> Verdict {
        let is_result = marks.starts_with('>');
        let Some(name) = value.name() else {
            ensure(!is_result, || "its result is not a register".into())?;
            return ensure(takes_literal(wanted, value), || {
                format!("it has a number that is no `.{wanted}`")
            });
        };
        let is_plain = matches!(value, Value::Name(_, 0) | Value::Element(..));
        ensure(is_plain || !is_result, || {
            "its result is not a register".into()
        })?;
        ensure(!matches!(value, Value::Not(_)) || wanted == "pred", || {
            format!("`!{name:.80}` is no `.{wanted}`")
        })?;
        let (_, bits) = class_and_bits(wanted);
        match self.find(name) {
            Some(Named::Variable(register, _)) if register.space == Space::Register => ensure(
                agree(wanted, register.type_name, marks.contains('+')),
                || {
                    format!(
                        "`{name}` is a `.{}`, where it needs a `.{wanted}`",
                        register.type_name
                    )
                },
            ),
            Some(Named::Variable(variable, role)) if marks.contains('&') => {
                ensure(
                    variable.space != Space::Parameter || role != Role::Other,
                    || format!("it takes the address of the argument `{name}`"),
                )?;
                ensure(
                    space_of(instruction).is_none_or(|space| space == variable.space),
                    || format!("`{name}` is in another state space"),
                )
            }
            Some(Named::Function(_)) if marks.contains('&') && space_of(instruction).is_none() => {
                Ok(())
            }
            Some(_) => Err(format!("`{name:.80}` is not a register")),
            None if name == "WARP_SZ" => self.value(Value::Bits(0), wanted, marks, instruction),
            None if name == "_" => ensure(
                marks.contains(['{', '<', '|']) || is_result && instruction.name() == "atom",
                || "it cannot leave out an operand".into(),
            ),
            // The decoder knows which special registers there are.
            None if name.starts_with('%') && marks.contains('%') => ensure(
                special_widths(name)
                    .iter()
                    .any(|width| *width == bits || *width > bits && marks.contains('+')),
                || {
                    format!(
                        "`{name:.80}` is not declared, and no special register of the type `.{wanted}`"
                    )
                },
            ),
            None => Err(format!("`{name:.80}` is not declared before it")),
        }
    }

    fn address(&self, address: Value<'t>, instruction: &Instruction<'t>) -> Verdict {
        let space = space_of(instruction);
        let Some(name) = address.name() else {
            return ensure(space == Some(Space::Local), || {
                "only local memory has constant addresses".into()
            });
        };
        let Some(Named::Variable(variable, role)) = self.find(name) else {
            return Err(format!(
                "`{name:.80}` is not declared as a variable before it"
            ));
        };
        if variable.space == Space::Register {
            let (class, bits) = class_and_bits(variable.type_name);
            let is_wide_enough = bits == 64 || !matches!(space, None | Some(Space::Global));
            return ensure(
                matches!(class, Class::Bits | Class::Integer) && is_wide_enough,
                || {
                    format!(
                        "`{name}` is a `.{}`, which is no address",
                        variable.type_name
                    )
                },
            );
        }
        let is_parameter = variable.space == Space::Parameter;
        let is_reachable = space.map_or(
            !is_parameter && variable.space != Space::Constant,
            |space| space == variable.space,
        );
        let forbidden = if instruction.name() == "st" {
            Role::Input
        } else {
            Role::Output
        };
        ensure(is_reachable, || {
            format!("`{name}` is in another state space")
        })?;
        ensure(role != forbidden, || {
            format!("it may not use the parameter `{name}` in that direction")
        })?;
        ensure(
            !is_parameter || role != Role::Other || instruction.guard.is_none(),
            || "the passing of an argument cannot have a guard".into(),
        )
    }
}
