//! Operands and constants.

use super::{
    Result, Type,
    lex::{Lexer, Token},
};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value<'a> {
    Integer(i128),
    /// `null` or `zeroinitializer`.
    Zero,
    /// `undef` or `poison`.
    Undefined,
    Local(&'a str),
    Global(&'a str),
    /// The inside of `c"…"`, with its escapes.
    Bytes(&'a str),
    Aggregate(Vec<Typed<'a>>),
    Expression(Box<Expression<'a>>),
    /// A floating-point number, metadata, inline assembly and the like, as written.
    Other(&'a str),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Typed<'a> {
    pub(crate) ty: Type<'a>,
    pub(crate) value: Value<'a>,
}

/// A computation without side effects: a constant expression, or an instruction of that form.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Expression<'a> {
    pub(crate) opcode: &'a str,
    /// What a `getelementptr` indexes, or what a cast yields.
    pub(crate) ty: Option<Type<'a>>,
    pub(crate) operands: Vec<Typed<'a>>,
}

pub(super) fn is_cast(opcode: &str) -> bool {
    matches!(
        opcode,
        "bitcast"
            | "addrspacecast"
            | "ptrtoint"
            | "ptrtoaddr"
            | "inttoptr"
            | "sext"
            | "zext"
            | "trunc"
    )
}

pub(super) fn is_arithmetic(opcode: &str) -> bool {
    matches!(
        opcode,
        "add" | "sub" | "mul" | "sdiv" | "udiv" | "shl" | "and" | "or" | "xor"
    )
}

/// The result of a cast or of arithmetic on these numbers.
pub(super) fn fold_integers(expression: &Expression<'_>, numbers: &[i64]) -> Option<i64> {
    match (expression.opcode, &expression.ty, numbers) {
        ("zext", _, &[number]) => match expression.operands[0].ty {
            Type::Integer(bits @ ..63) => Some(number & ((1 << bits) - 1)),
            _ => Some(number),
        },
        ("trunc", Some(Type::Integer(1)), &[number]) => Some(number & 1),
        ("trunc", Some(Type::Integer(bits @ 1..64)), &[number]) => {
            Some(number << (64 - bits) >> (64 - bits))
        }
        ("add", _, &[left, right]) => left.checked_add(right),
        ("sub", _, &[left, right]) => left.checked_sub(right),
        ("mul", _, &[left, right]) => left.checked_mul(right),
        ("sdiv", _, &[left, right]) => left.checked_div(right),
        ("udiv", _, &[left, right]) if left >= 0 && right > 0 => Some(left / right),
        ("shl", _, &[left, right]) => left.checked_shl(right.try_into().ok()?),
        ("and", _, &[left, right]) => Some(left & right),
        ("or", _, &[left, right]) => Some(left | right),
        ("xor", _, &[left, right]) => Some(left ^ right),
        _ => None,
    }
}

impl<'a> Value<'a> {
    pub(crate) fn integer(&self) -> Option<i128> {
        match self {
            Self::Integer(number) => Some(*number),
            Self::Zero => Some(0),
            _ => None,
        }
    }

    /// The global that this points into, through casts and offsets.
    pub(crate) fn global(&self) -> Option<&'a str> {
        match self.base() {
            Self::Global(name) => Some(name),
            _ => None,
        }
    }

    /// What is left without casts and offsets.
    fn base(&self) -> &Self {
        match self {
            Self::Expression(inner) if inner.opcode == "getelementptr" || is_cast(inner.opcode) => {
                inner
                    .operands
                    .first()
                    .map_or(self, |operand| operand.value.base())
            }
            _ => self,
        }
    }

    /// The elements of an aggregate; none for anything else.
    pub(crate) fn elements(&self) -> &[Typed<'a>] {
        match self {
            Self::Aggregate(elements) => elements,
            _ => &[],
        }
    }
}

impl<'a> Lexer<'a> {
    /// A type, any parameter attributes, and a value.
    pub(super) fn typed(&mut self) -> Result<Typed<'a>> {
        self.eat_word("inrange");
        let ty = self.parse_type()?;
        if ty == Type::Unsized("metadata") {
            return Ok(Typed {
                ty,
                value: Value::Other(self.item()?),
            });
        }
        Ok(Typed {
            ty,
            value: self.value()?,
        })
    }

    pub(super) fn value(&mut self) -> Result<Value<'a>> {
        self.nested(Self::value_after_attributes)
    }

    fn value_after_attributes(&mut self) -> Result<Value<'a>> {
        loop {
            let before = *self;
            let start = self.position();
            return Ok(match self.advance() {
                Token::Local(name) => Value::Local(name),
                Token::Global(name) => Value::Global(name),
                Token::Punctuation(b'[') => Value::Aggregate(self.list(b']', Self::typed)?),
                Token::Punctuation(b'{') => Value::Aggregate(self.list(b'}', Self::typed)?),
                Token::Punctuation(b'<') if self.eat(b'{') => {
                    let fields = self.list(b'}', Self::typed)?;
                    self.expect(b'>')?;
                    Value::Aggregate(fields)
                }
                Token::Punctuation(b'<') => Value::Aggregate(self.list(b'>', Self::typed)?),
                Token::Word("null" | "zeroinitializer" | "none") => Value::Zero,
                Token::Word("undef" | "poison") => Value::Undefined,
                Token::Word("true") => Value::Integer(1),
                Token::Word("false") => Value::Integer(0),
                Token::Word("c") => match self.advance() {
                    Token::Text(bytes) => Value::Bytes(bytes),
                    _ => return Err(before.expected("a string")),
                },
                Token::Word("asm") => {
                    while !matches!(self.peek(), Token::Punctuation(b'(') | Token::End) {
                        self.advance();
                    }
                    Value::Other(self.since(start))
                }
                Token::Word(word)
                    if word.ends_with("nan")
                        && is_number(word)
                        && self.peek() == Token::Punctuation(b'(') =>
                {
                    self.skip()?;
                    Value::Other(self.since(start))
                }
                Token::Word(word) if is_number(word) => {
                    word.parse().map_or(Value::Other(word), Value::Integer)
                }
                Token::Word(word)
                    if word == "getelementptr" || is_cast(word) || is_arithmetic(word) =>
                {
                    self.constant_expression(word)?
                }
                Token::Word("align") => {
                    self.skip()?;
                    continue;
                }
                Token::Word(_) | Token::Text(_) | Token::Punctuation(b'=') => {
                    if self.peek() == Token::Punctuation(b'(') {
                        self.skip()?;
                    }
                    // What ends the operand was no attribute, but a constant of a rarer kind.
                    match self.peek() {
                        Token::End | Token::Punctuation(b',' | b')' | b']' | b'}' | b'>') => {
                            Value::Other(self.since(start))
                        }
                        _ => continue,
                    }
                }
                _ => return Err(before.expected("a value")),
            });
        }
    }

    fn constant_expression(&mut self, opcode: &'a str) -> Result<Value<'a>> {
        while let Token::Word(flag) = self.peek() {
            self.advance();
            if flag == "inrange" {
                self.skip()?;
            }
        }
        self.expect(b'(')?;
        let expression = self.expression(opcode, true)?;
        self.expect(b')')?;
        Ok(expression)
    }

    /// The operands of `opcode`. Only a constant repeats the type of its second operand.
    pub(super) fn expression(&mut self, opcode: &'a str, constant: bool) -> Result<Value<'a>> {
        let mut operands = Vec::with_capacity(3);
        let mut ty = None;
        if opcode == "getelementptr" {
            ty = Some(self.parse_type()?);
            while self.eat(b',') && !matches!(self.peek(), Token::Metadata(_)) {
                operands.push(self.typed()?);
            }
        } else if is_cast(opcode) {
            operands.push(self.typed()?);
            self.eat_word("to");
            ty = Some(self.parse_type()?);
        } else {
            let left = self.typed()?;
            self.expect(b',')?;
            let right = if constant {
                self.typed()?
            } else {
                Typed {
                    ty: left.ty.clone(),
                    value: self.value()?,
                }
            };
            operands.extend([left, right]);
        }
        Ok(Value::Expression(Box::new(Expression {
            opcode,
            ty,
            operands,
        })))
    }
}

pub(super) fn is_number(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_digit() || first == '-' || first == '+')
        || word.starts_with("f0x")
}
