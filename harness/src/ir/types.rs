//! IR types. A typed pointer is read as an opaque one.

use std::fmt;

use super::{
    Result,
    lex::{Lexer, Token},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Type<'a> {
    Integer(u32),
    /// Its keyword and its width in bits.
    Float(&'a str, u32),
    /// Its address space.
    Pointer(u32),
    Array(u64, Box<Type<'a>>),
    Vector(u64, Box<Type<'a>>),
    Struct {
        fields: Vec<Type<'a>>,
        packed: bool,
    },
    Named(&'a str),
    /// `void`, `metadata`, a function type, and whatever else has no size.
    Unsized(&'a str),
}

fn keyword_type(word: &str) -> Option<Type<'_>> {
    Some(match word {
        "ptr" => Type::Pointer(0),
        "half" | "bfloat" => Type::Float(word, 16),
        "float" => Type::Float(word, 32),
        "double" => Type::Float(word, 64),
        "x86_fp80" => Type::Float(word, 80),
        "fp128" | "ppc_fp128" => Type::Float(word, 128),
        "void" | "label" | "metadata" | "token" | "opaque" | "target" | "x86_amx" | "x86_mmx" => {
            Type::Unsized(word)
        }
        _ => Type::Integer(word.strip_prefix(['i', 'b'])?.parse().ok()?),
    })
}

impl<'a> Lexer<'a> {
    pub(super) fn at_type(&self) -> bool {
        match self.peek() {
            Token::Word(word) => keyword_type(word).is_some(),
            Token::Local(_) | Token::Punctuation(b'[' | b'{' | b'<') => true,
            _ => false,
        }
    }

    /// Skips the flags and attributes in front of a type.
    pub(super) fn skip_to_type(&mut self) -> Result<()> {
        while !self.at_type() {
            if self.peek() == Token::End {
                return Err(self.expected("a type"));
            }
            self.skip()?;
        }
        Ok(())
    }

    pub(super) fn parse_type(&mut self) -> Result<Type<'a>> {
        let mut parsed = self.nested(Self::base_type)?;
        loop {
            match self.peek() {
                Token::Punctuation(b'*') | Token::Word("addrspace") => {
                    parsed = Type::Pointer(self.address_space()?);
                    self.eat(b'*');
                }
                Token::Punctuation(b'(') => {
                    self.skip()?;
                    parsed = Type::Unsized("function");
                }
                _ => return Ok(parsed),
            }
        }
    }

    fn base_type(&mut self) -> Result<Type<'a>> {
        let before = *self;
        match self.advance() {
            Token::Word(word) => keyword_type(word).ok_or_else(|| before.expected("a type")),
            Token::Local(name) => Ok(Type::Named(name)),
            Token::Punctuation(b'{') => Ok(Type::Struct {
                fields: self.list(b'}', Self::parse_type)?,
                packed: false,
            }),
            Token::Punctuation(b'<') if self.eat(b'{') => {
                let fields = self.list(b'}', Self::parse_type)?;
                self.expect(b'>')?;
                Ok(Type::Struct {
                    fields,
                    packed: true,
                })
            }
            Token::Punctuation(open @ (b'[' | b'<')) => {
                if self.eat_word("vscale") {
                    self.eat_word("x");
                }
                let count = self.number()?;
                if !self.eat_word("x") {
                    return Err(self.expected("`x`"));
                }
                let element = Box::new(self.parse_type()?);
                if open == b'[' {
                    self.expect(b']').map(|()| Type::Array(count, element))
                } else {
                    self.expect(b'>').map(|()| Type::Vector(count, element))
                }
            }
            _ => Err(before.expected("a type")),
        }
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(bits) => write!(out, "i{bits}"),
            Self::Float(name, _) | Self::Unsized(name) => out.write_str(name),
            Self::Pointer(0) => out.write_str("ptr"),
            Self::Pointer(space) => write!(out, "ptr addrspace({space})"),
            Self::Array(count, element) => write!(out, "[{count} x {element}]"),
            Self::Vector(count, element) => write!(out, "<{count} x {element}>"),
            Self::Named(name) => write!(out, "%{}", super::rename::stem(name)),
            Self::Struct { fields, packed } => {
                let fields: Vec<_> = fields.iter().map(Self::to_string).collect();
                let (open, close) = if *packed { ("<{", "}>") } else { ("{", "}") };
                write!(out, "{open} {} {close}", fields.join(", "))
            }
        }
    }
}
