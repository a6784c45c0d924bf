//! Variables: their names and kinds, fixed by the check file, and their values during a run.

use std::{borrow::Cow, collections::HashMap};

use num_bigint::BigInt;

use super::{
    cursor::{Cursor, is_identifier},
    format::Format,
};

/// A variable's place in [`Symbols`] and [`Values`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Variable(usize);

#[derive(Debug)]
struct Symbol {
    name: String,
    defined_as_text: bool,
    numeric: Option<Numeric>,
}

/// The properties of a numeric variable, which its first mention fixes.
#[derive(Clone, Copy, Debug, Default)]
struct Numeric {
    format: Format,
    defined_on: Option<usize>,
}

/// Every variable that the rules mention.
#[derive(Debug, Default)]
pub(super) struct Symbols {
    by_name: HashMap<Vec<u8>, Variable>,
    symbols: Vec<Symbol>,
}

/// Takes a name, with its `$` (global) or `@` (built in).
pub(super) fn take_name<'a>(cursor: &mut Cursor<'a>) -> Option<&'a [u8]> {
    let mut ahead = *cursor;
    let sigil = usize::from(ahead.eat("$") || ahead.eat("@"));
    let word = ahead.take_while(is_identifier);
    (!word.first()?.is_ascii_digit()).then(|| cursor.take(sigil + word.len()))
}

impl Symbols {
    pub(super) fn name(&self, variable: Variable) -> &str {
        &self.symbols[variable.0].name
    }

    pub(super) fn variable(&mut self, name: &[u8]) -> Variable {
        if let Some(&variable) = self.by_name.get(name) {
            return variable;
        }
        let variable = Variable(self.symbols.len());
        self.by_name.insert(name.to_vec(), variable);
        let name = String::from_utf8_lossy(name).into_owned();
        self.symbols.push(Symbol {
            name,
            defined_as_text: false,
            numeric: None,
        });
        variable
    }

    pub(super) fn define_text(&mut self, name: &[u8]) -> Result<Variable, String> {
        let variable = self.variable(name);
        let symbol = &mut self.symbols[variable.0];
        if symbol.numeric.is_some() {
            return Err(format!("`{}` is already a numeric variable", symbol.name));
        }
        symbol.defined_as_text = true;
        Ok(variable)
    }

    pub(super) fn define_number(
        &mut self,
        name: &[u8],
        format: Format,
        line: Option<usize>,
    ) -> Result<Variable, String> {
        let variable = self.variable(name);
        let Symbol {
            name,
            defined_as_text,
            numeric,
        } = &mut self.symbols[variable.0];
        if *defined_as_text {
            return Err(format!("`{name}` is already a string variable"));
        }
        let earlier = numeric
            .get_or_insert(Numeric {
                format,
                defined_on: line,
            })
            .format;
        if earlier != format {
            return Err(format!(
                "`{name}` has the format {format} here, but {earlier} earlier"
            ));
        }
        Ok(variable)
    }

    pub(super) fn use_number(
        &mut self,
        name: &[u8],
        line: Option<usize>,
    ) -> Result<(Variable, Format), String> {
        let variable = self.variable(name);
        let Symbol { name, numeric, .. } = &mut self.symbols[variable.0];
        let numeric = numeric.get_or_insert_default();
        if line.is_some() && numeric.defined_on == line {
            return Err(format!(
                "the numeric variable `{name}` is used in the rule that defines it"
            ));
        }
        Ok((variable, numeric.format))
    }

    pub(super) fn format(&self, variable: Variable) -> Format {
        self.symbols[variable.0].numeric.unwrap_or_default().format
    }
}

/// A value, and the line of the rule that gave it (none for `-D`).
#[derive(Clone, Debug)]
pub(super) struct Binding<'a> {
    pub(super) value: Value<'a>,
    pub(super) line: Option<usize>,
}

#[derive(Clone, Debug)]
pub(super) enum Value<'a> {
    Text(Cow<'a, [u8]>),
    Number(BigInt),
}

/// The variables' current values.
#[derive(Clone, Debug, Default)]
pub(super) struct Values<'a> {
    bindings: Vec<Option<Binding<'a>>>,
    /// The variables that have a value, so that ending a scope need not visit all the others.
    bound: Vec<Variable>,
}

impl<'a> Values<'a> {
    pub(super) fn get(&self, variable: Variable) -> Option<&Binding<'a>> {
        self.bindings.get(variable.0)?.as_ref()
    }

    pub(super) fn text(&self, variable: Variable) -> Option<&[u8]> {
        match &self.get(variable)?.value {
            Value::Text(text) => Some(text),
            Value::Number(_) => None,
        }
    }

    pub(super) fn number(&self, variable: Variable) -> Option<&BigInt> {
        match &self.get(variable)?.value {
            Value::Number(number) => Some(number),
            Value::Text(_) => None,
        }
    }

    pub(super) fn set(&mut self, variable: Variable, value: Value<'a>, line: Option<usize>) {
        if self.bindings.len() <= variable.0 {
            self.bindings.resize(variable.0 + 1, None);
        }
        if self.bindings[variable.0]
            .replace(Binding { value, line })
            .is_none()
        {
            self.bound.push(variable);
        }
    }

    /// Forgets the variables whose names do not start with `$`.
    pub(super) fn end_scope(&mut self, symbols: &Symbols) {
        for variable in self.bound.drain(..) {
            if !symbols.name(variable).starts_with('$') {
                self.bindings[variable.0] = None;
            }
        }
    }
}

/// Why the variables or expressions of a pattern cannot be evaluated.
#[derive(Debug)]
pub(super) enum Unevaluable {
    Undefined(Variable),
    Arithmetic(String),
}

impl Unevaluable {
    pub(super) fn describe(&self, symbols: &Symbols) -> String {
        match self {
            Self::Undefined(variable) => {
                format!("the variable `{}` has no value", symbols.name(*variable))
            }
            Self::Arithmetic(reason) => reason.clone(),
        }
    }
}
