//! Prints a constant as the value at each offset, so that its IR type does not matter.

use std::fmt::Write;

use super::Decoder;
use crate::{
    ir::{self, Base, Traced, Tracer, Type, Typed, Value},
    model::kernel_name,
};

/// A longer value is cut, and ends in a hash of the whole.
const MAX_TEXT: usize = 160;
/// How far pointers to private constants are followed.
const MAX_INDIRECTION: usize = 3;

impl<'a> Decoder<'_, 'a> {
    pub(super) fn constant(&self, constant: &Typed<'a>) -> ir::Result<String> {
        self.constant_at(constant, 0)
    }

    fn constant_at(&self, constant: &Typed<'a>, depth: usize) -> ir::Result<String> {
        let aggregate = matches!(
            self.module.resolve(&constant.ty),
            Type::Array(..) | Type::Vector(..) | Type::Struct { .. }
        );
        let mut text = String::new();
        match &constant.value {
            Value::Undefined => return Ok("undef".to_owned()),
            _ if aggregate => self.flatten(constant, 0, depth, &mut text)?,
            _ => return self.scalar(constant, depth),
        }
        let text = match text.strip_suffix(", ") {
            Some(leaves) => self
                .accidents
                .scrub(&format!("{{ {leaves} }}"))
                .into_owned(),
            None => "zero".to_owned(),
        };
        if text.len() <= MAX_TEXT {
            return Ok(text);
        }
        let start: String = text.chars().take(MAX_TEXT / 2).collect();
        Ok(format!(
            "{start}... (hash {})",
            &blake3::hash(text.as_bytes()).to_hex()[..16]
        ))
    }

    /// Appends `offset: type value, ` for each leaf that is not zero. Padding may be `undef`.
    fn flatten(
        &self,
        constant: &Typed<'a>,
        offset: i64,
        depth: usize,
        out: &mut String,
    ) -> ir::Result<()> {
        match &constant.value {
            Value::Zero | Value::Undefined => {}
            Value::Aggregate(elements) => {
                for (index, element) in (0..).zip(elements) {
                    let within = self
                        .module
                        .element(&constant.ty, index)
                        .map_or(0, |(within, _)| within);
                    self.flatten(element, offset.wrapping_add(within), depth, out)?;
                }
            }
            Value::Bytes(bytes) => {
                let bytes = bytes.trim_end_matches("\\00");
                if !bytes.is_empty() {
                    let _ = write!(out, "{offset}: \"{bytes}\", ");
                }
            }
            _ => {
                let scalar = self.scalar(constant, depth)?;
                if !matches!(scalar.as_str(), "0" | "0.0" | "null") {
                    let ty = if matches!(constant.ty, Type::Pointer(_)) {
                        String::new()
                    } else {
                        format!("{} ", constant.ty)
                    };
                    let _ = write!(out, "{offset}: {ty}{scalar}, ");
                }
            }
        }
        Ok(())
    }

    fn scalar(&self, constant: &Typed<'a>, depth: usize) -> ir::Result<String> {
        let pointer = matches!(constant.ty, Type::Pointer(_));
        Ok(
            match (
                &constant.value,
                Tracer::new(self.module).value(&constant.value),
            ) {
                (Value::Other(text), _) => match constant.ty {
                    Type::Float(keyword, _) => ir::float_spelling(keyword, text),
                    _ => None,
                }
                .unwrap_or_else(|| (*text).to_owned()),
                (_, Traced::Number(0)) if pointer => "null".to_owned(),
                (_, Traced::Number(number)) => number.to_string(),
                (_, Traced::Relative(Base::Global(name), offset)) => {
                    let offset = if offset == 0 {
                        String::new()
                    } else {
                        format!("{offset:+}")
                    };
                    format!("{}{offset}", self.pointee(name, depth)?)
                }
                (Value::Expression(expression), _) => {
                    let operands: ir::Result<Vec<_>> = expression
                        .operands
                        .iter()
                        .map(|operand| self.scalar(operand, depth))
                        .collect();
                    format!("{}({})", expression.opcode, operands?.join(", "))
                }
                _ => "undef".to_owned(),
            },
        )
    }

    /// A private constant has no name that matters, so its value is printed instead.
    fn pointee(&self, name: &str, depth: usize) -> ir::Result<String> {
        let anonymous = self.module.global(name).filter(|global| {
            global.symbol.linkage() == "private" && !name.starts_with(kernel_name::PREFIX)
        });
        match anonymous {
            Some(_) if depth >= MAX_INDIRECTION => Ok("&...".to_owned()),
            Some(global) => {
                let value = self.module.initializer(global)?.unwrap_or(Value::Undefined);
                Ok(format!(
                    "&{}",
                    self.constant_at(
                        &Typed {
                            ty: global.ty.clone(),
                            value
                        },
                        depth + 1
                    )?
                ))
            }
            None => Ok(format!("@{name}")),
        }
    }
}
