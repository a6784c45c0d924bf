//! The grammar of variables and their initializers.

use super::Parser;
use crate::nvidia::ptx::{Datum, Linkage, Result, Space, Type, Value, Variable, lex::Token};

/// The most bytes of one variable.
const MAX_VARIABLE: u64 = 1 << 32;

impl<'t> Parser<'t> {
    /// Reads the attributes and the first name of a declaration.
    pub(super) fn variable(&mut self, linkage: Linkage) -> Result<Variable<'t>> {
        let (mut space, mut element, mut align, mut is_pointer) = (None, None, None, false);
        let mut length = 1;
        while let Some(attributes) = self.directive_ahead() {
            self.advance()?;
            for attribute in attributes.split('.') {
                match (attribute, Space::named(attribute), Type::named(attribute)) {
                    ("ptr", ..) if space == Some(Space::Parameter) => is_pointer = true,
                    ("v2", ..) => length = 2,
                    ("v4", ..) => length = 4,
                    // After `.ptr`, the attributes describe what is pointed to.
                    ("align", ..) if is_pointer => drop(self.alignment()?),
                    (_, Some(_), _) if is_pointer => {}
                    ("align", ..) => align = Some(self.alignment()?),
                    (_, Some(named), _) if space.is_none() && element.is_none() => {
                        space = Some(named)
                    }
                    (_, Some(_), _) => {
                        return self.fail("a variable has one state space, before its type".into());
                    }
                    (_, _, Some(named)) if element.is_none() => element = Some((named, attribute)),
                    _ if attribute.starts_with("gomp_critical") => {
                        return self.fail("flang has put a dot in the name of a `critical` construct's lock, which NVIDIA's ptxas rejects".into());
                    }
                    _ => return self.unsupported(&format!(".{attribute}")),
                }
            }
        }
        let (Some(space), Some((element, type_name))) = (space, element) else {
            return self.expected("a state space and a type");
        };
        let align = align.unwrap_or(element.bytes() * u64::from(length));
        self.declarator(Variable {
            line: self.lexer.line,
            name: "",
            linkage,
            space,
            element,
            type_name,
            length,
            is_array: false,
            align,
            bytes: 0,
            numbered: None,
            initializer: Vec::new(),
        })
    }

    fn alignment(&mut self) -> Result<u64> {
        match self.integer()? {
            align if align.is_power_of_two() && align <= 1 << 20 => Ok(align),
            align => self.fail(format!("{align} is not a valid alignment")),
        }
    }

    /// Reads a name with its size and initializer. The rest comes from `like`.
    fn declarator(&mut self, like: Variable<'t>) -> Result<Variable<'t>> {
        let name = self.word()?;
        let mut bytes = like.element.bytes() * u64::from(like.length);
        let mut numbered = None;
        if self.accept_mark('<')? {
            numbered = Some(self.integer()?);
            self.mark('>')?;
        }
        let is_array = self.token == Token::Mark('[');
        while self.accept_mark('[')? {
            let length = self.until(']', Self::integer)?.pop();
            bytes = bytes.saturating_mul(length.unwrap_or(0));
        }
        let initializer = match self.accept_mark('=')? {
            true if is_array || like.length > 1 => {
                self.mark('{')?;
                self.until('}', Self::datum)?
            }
            true => vec![self.datum()?],
            false => Vec::new(),
        };
        let initialized = initializer.len() as u64 * like.element.bytes();
        bytes = if bytes == 0 { initialized } else { bytes };
        if bytes > MAX_VARIABLE {
            return self.fail(format!(
                "`{name}` is past the limit of {MAX_VARIABLE} bytes"
            ));
        } else if like.element.bits < 64
            && initializer
                .iter()
                .any(|own| !own.is_masked && matches!(own.value, Value::Name(..)))
        {
            return self.fail(format!(
                "the elements of `{name}` are too small for an address"
            ));
        } else if initialized > bytes {
            return self.fail(format!("the initializer of `{name}` is too long"));
        }
        Ok(Variable {
            name,
            is_array,
            bytes,
            numbered,
            initializer,
            ..like
        })
    }

    /// Reads a whole declaration, and returns the variables that do not belong to the unit.
    pub(super) fn declarations(&mut self, linkage: Linkage) -> Result<Vec<Variable<'t>>> {
        let mut variables = vec![self.variable(linkage)?];
        let like = Variable {
            initializer: Vec::new(),
            ..variables[0]
        };
        while self.accept_mark(',')? {
            variables.push(self.declarator(like.clone())?);
        }
        self.mark(';')?;
        if matches!(like.space, Space::Global | Space::Constant | Space::Shared) {
            self.unit.variables.append(&mut variables);
        }
        Ok(variables)
    }

    fn datum(&mut self) -> Result<Datum<'t>> {
        let value = self.value()?;
        match value {
            Value::Bits(mask) if mask != 0 && self.accept_mark('(')? => {
                let value = self.value()?;
                self.mark(')').map(|()| Datum {
                    value,
                    shift: mask.trailing_zeros(),
                    is_masked: true,
                })
            }
            _ => Ok(Datum {
                value,
                shift: 0,
                is_masked: false,
            }),
        }
    }
}
