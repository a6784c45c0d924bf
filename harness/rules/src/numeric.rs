//! Numeric blocks, `[[#%x,NAME: == expression]]`: their syntax and their arithmetic.

use memchr::{memchr, memchr2};
use num_bigint::BigInt;

use super::{
    cursor::Cursor,
    format::Format,
    variables::{Symbols, Unevaluable, Values, Variable, take_name},
};

const MAX_NESTING: usize = 100;
const MAX_BITS: u64 = 1 << 18;

#[derive(Clone, Copy, Debug)]
enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Max,
    Min,
}

#[derive(Debug)]
enum Term {
    Constant(BigInt),
    Variable(Variable),
    Apply(Operator),
}

/// An expression, in postfix order.
#[derive(Debug)]
pub(super) struct Expression(Vec<Term>);

impl Expression {
    pub(super) fn variables(&self) -> impl Iterator<Item = Variable> {
        self.0.iter().filter_map(|term| match term {
            Term::Variable(variable) => Some(*variable),
            _ => None,
        })
    }

    pub(super) fn evaluate(&self, values: &Values) -> Result<BigInt, Unevaluable> {
        let mut stack = Vec::new();
        for term in &self.0 {
            let value = match term {
                Term::Constant(value) => value.clone(),
                Term::Variable(variable) => values
                    .number(*variable)
                    .ok_or(Unevaluable::Undefined(*variable))?
                    .clone(),
                Term::Apply(operator) => {
                    let right = stack.pop().expect("the parser supplies two operands");
                    let left = stack.pop().expect("the parser supplies two operands");
                    apply(*operator, left, right).map_err(Unevaluable::Arithmetic)?
                }
            };
            stack.push(value);
        }
        Ok(stack.pop().expect("an expression is never empty"))
    }
}

fn apply(operator: Operator, left: BigInt, right: BigInt) -> Result<BigInt, String> {
    Ok(match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply if left.bits() + right.bits() > MAX_BITS => {
            return Err(format!("a product has more than {MAX_BITS} bits"));
        }
        Operator::Multiply => left * right,
        Operator::Divide => left.checked_div(&right).ok_or("division by zero")?,
        Operator::Max => left.max(right),
        Operator::Min => left.min(right),
    })
}

/// A parsed numeric block. Without an expression it matches any number in its format.
#[derive(Debug)]
pub(super) struct Block {
    pub(super) format: Format,
    pub(super) defines: Option<Variable>,
    pub(super) expression: Option<Expression>,
}

impl Block {
    /// Parses what stands between `[[#` and `]]` on `line` of the check file.
    pub(super) fn parse(
        mut text: &[u8],
        line: Option<usize>,
        symbols: &mut Symbols,
    ) -> Result<Self, String> {
        let (mut format, mut explicit) = (Format::default(), false);
        if let Some(comma) = memchr2(b',', b'(', text).filter(|&at| text[at] == b',') {
            (format, explicit) = Format::parse(&text[..comma])?;
            text = &text[comma + 1..];
        }
        let colon = memchr(b':', text);
        let cursor = Cursor(&text[colon.map_or(0, |at| at + 1)..]);
        let mut parser = Parser {
            cursor,
            line,
            symbols,
            terms: Vec::new(),
            formats: Vec::new(),
        };
        parser.constraint()?;
        let Parser { terms, formats, .. } = parser;
        if let Some(&implied) = formats.first().filter(|_| !explicit) {
            if let Some(other) = formats.iter().find(|&&other| other != implied) {
                return Err(format!(
                    "the operands have the formats {implied} and {other}; name one for the result"
                ));
            }
            format = implied;
        }
        let defines = match colon {
            Some(colon) => {
                Some(symbols.define_number(defined_name(&text[..colon])?, format, line)?)
            }
            None => None,
        };
        Ok(Self {
            format,
            defines,
            expression: (!terms.is_empty()).then_some(Expression(terms)),
        })
    }

    /// Parses the older `[[@LINE]]`, `[[@LINE+N]]` and `[[@LINE-N]]`, whose offset is decimal.
    pub(super) fn parse_line(
        text: &[u8],
        line: Option<usize>,
        symbols: &mut Symbols,
    ) -> Result<Self, String> {
        let invalid = || "expected `@LINE`, `@LINE+N` or `@LINE-N`".to_owned();
        let mut cursor = Cursor(text);
        if !cursor.eat("@LINE") {
            return Err(invalid());
        }
        let mut terms = vec![line_term(line, symbols)];
        if !cursor.is_empty() {
            let operator = sign(&mut cursor).ok_or_else(invalid)?;
            let offset = integer(&mut cursor, |_| 10)
                .filter(|_| cursor.is_empty())
                .ok_or_else(invalid)?;
            terms.extend([Term::Constant(offset), Term::Apply(operator)]);
        }
        Ok(Self {
            format: Format::default(),
            defines: None,
            expression: Some(Expression(terms)),
        })
    }
}

fn defined_name(text: &[u8]) -> Result<&[u8], &'static str> {
    let mut cursor = Cursor(text);
    cursor.skip_blanks();
    let name = take_name(&mut cursor).filter(|name| name[0] != b'@');
    cursor.skip_blanks();
    name.filter(|_| cursor.is_empty())
        .ok_or("expected a variable's name before `:`")
}

/// On the command line `@LINE` is a variable that never has a value.
fn line_term(line: Option<usize>, symbols: &mut Symbols) -> Term {
    match line {
        Some(line) => Term::Constant(line.into()),
        None => Term::Variable(symbols.variable(b"@LINE")),
    }
}

fn sign(cursor: &mut Cursor) -> Option<Operator> {
    if cursor.eat("+") {
        Some(Operator::Add)
    } else {
        cursor.eat("-").then_some(Operator::Subtract)
    }
}

fn integer(cursor: &mut Cursor, take_radix: fn(&mut Cursor) -> u32) -> Option<BigInt> {
    let negative = cursor.eat("-");
    let radix = take_radix(cursor);
    let value = BigInt::parse_bytes(
        cursor.take_while(|byte| char::from(byte).is_digit(radix)),
        radix,
    )?;
    Some(if negative { -value } else { value })
}

fn take_radix(cursor: &mut Cursor) -> u32 {
    let (length, radix) = match cursor.0 {
        [b'0', b'x' | b'X', ..] => (2, 16),
        [b'0', b'b' | b'B', ..] => (2, 2),
        [b'0', b'o', ..] => (2, 8),
        [b'0', b'0'..=b'9', ..] => (1, 8),
        _ => (0, 10),
    };
    cursor.take(length);
    radix
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    line: Option<usize>,
    symbols: &'a mut Symbols,
    terms: Vec<Term>,
    /// The formats of the variables that were used.
    formats: Vec<Format>,
}

impl Parser<'_> {
    fn constraint(&mut self) -> Result<(), String> {
        self.cursor.skip_blanks();
        if self.cursor.eat("==") || !self.cursor.is_empty() {
            self.sum(0)?;
        }
        if self.cursor.is_empty() {
            Ok(())
        } else {
            Err(self.expected("`+`, `-` or the end of the block"))
        }
    }

    fn expected(&self, what: &str) -> String {
        if self.cursor.is_empty() {
            format!("expected {what} at the end of the numeric block")
        } else {
            format!(
                "expected {what} at `{}`",
                super::text::printable(self.cursor.0)
            )
        }
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.cursor.eat(token) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{token}`")))
        }
    }

    fn sum(&mut self, depth: usize) -> Result<(), String> {
        if depth > MAX_NESTING {
            return Err(format!("the expression nests more than {MAX_NESTING} deep"));
        }
        self.operand(depth)?;
        while let Some(operator) = sign(&mut self.cursor) {
            self.operand(depth)?;
            self.terms.push(Term::Apply(operator));
        }
        Ok(())
    }

    fn operand(&mut self, depth: usize) -> Result<(), String> {
        self.cursor.skip_blanks();
        if self.cursor.eat("(") {
            self.sum(depth + 1)?;
            self.expect(")")?;
        } else if let Some(name) = take_name(&mut self.cursor) {
            self.cursor.skip_blanks();
            let term = if self.cursor.eat("(") {
                self.call(name, depth)?
            } else {
                self.variable(name)?
            };
            self.terms.push(term);
        } else {
            let problem = self.cursor;
            let Some(value) = integer(&mut self.cursor, take_radix) else {
                self.cursor = problem;
                return Err(self.expected("a number, a variable or a function"));
            };
            self.terms.push(Term::Constant(value));
        }
        self.cursor.skip_blanks();
        Ok(())
    }

    fn variable(&mut self, name: &[u8]) -> Result<Term, String> {
        let (term, format) = match name {
            b"@LINE" => (line_term(self.line, self.symbols), Format::default()),
            [b'@', ..] => return Err("the only built-in variable is `@LINE`".to_owned()),
            _ => {
                let (variable, format) = self.symbols.use_number(name, self.line)?;
                (Term::Variable(variable), format)
            }
        };
        self.formats.push(format);
        Ok(term)
    }

    fn call(&mut self, name: &[u8], depth: usize) -> Result<Term, String> {
        let operator = match name {
            b"add" => Operator::Add,
            b"sub" => Operator::Subtract,
            b"mul" => Operator::Multiply,
            b"div" => Operator::Divide,
            b"max" => Operator::Max,
            b"min" => Operator::Min,
            _ => return Err("the functions are add, sub, mul, div, max and min".to_owned()),
        };
        for end in [",", ")"] {
            self.sum(depth + 1)?;
            self.expect(end)?;
        }
        Ok(Term::Apply(operator))
    }
}
