//! The instructions of a function's body, decoded on demand.

use super::{
    Function, Module, Result, Type, Typed, Value,
    lex::{self, Lexer, Token},
    value,
};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction<'a> {
    pub(crate) result: Option<&'a str>,
    pub(crate) opcode: &'a str,
    /// The rest of the line. The cases of a `switch` and the targets of an `invoke` are not in it.
    pub(crate) operands: &'a str,
}

#[derive(Debug)]
pub(crate) struct Call<'a> {
    pub(crate) callee: Value<'a>,
    pub(crate) arguments: Vec<Typed<'a>>,
}

#[derive(Debug)]
pub(crate) enum Operation<'a> {
    Alloca,
    Load {
        ty: Type<'a>,
        address: Value<'a>,
    },
    Store {
        stored: Typed<'a>,
        address: Value<'a>,
    },
    /// `atomicrmw` or `cmpxchg`.
    Update {
        address: Value<'a>,
    },
    /// `insertvalue`.
    Insert {
        aggregate: Typed<'a>,
        element: Typed<'a>,
        indices: Vec<i64>,
    },
    /// `call` or `invoke`.
    Call(Call<'a>),
    /// An address computation, a cast or integer arithmetic.
    Compute(Value<'a>),
    Other,
}

impl<'a> Operation<'a> {
    /// The name of the function that a direct call calls.
    pub(crate) fn callee(&self) -> Option<&'a str> {
        match self {
            Self::Call(call) => call.callee.global(),
            _ => None,
        }
    }

    /// The address that a store, an atomic update or a memory intrinsic writes to.
    pub(crate) fn written(&self) -> Option<&Value<'a>> {
        match self {
            Self::Store { address, .. } | Self::Update { address } => Some(address),
            Self::Call(call) if self.callee()?.starts_with("llvm.mem") => {
                Some(&call.arguments.first()?.value)
            }
            _ => None,
        }
    }
}

/// The instructions on some lines of a body.
pub(crate) fn instructions_in(text: &str) -> impl Iterator<Item = Instruction<'_>> {
    text.lines().filter_map(|line| {
        let mut lexer = Lexer::new(line);
        let (result, mut first) = match lexer.advance() {
            Token::Local(name) if lexer.eat(b'=') => (Some(name), lexer.advance()),
            other => (None, other),
        };
        if let Token::Word("tail" | "musttail" | "notail") = first {
            first = lexer.advance();
        }
        let operands = lexer.rest();
        match first {
            Token::Word(opcode) if !operands.starts_with(':') && !continues(opcode) => {
                Some(Instruction {
                    result,
                    opcode,
                    operands,
                })
            }
            _ => None,
        }
    })
}

impl<'a> Function<'a> {
    /// The instructions in the order of the text, without labels and debug records.
    pub(crate) fn instructions(&self) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
        instructions_in(self.body.unwrap_or_default())
    }

    /// The value of each case of each `switch`, in the order of the text.
    pub(crate) fn switch_cases(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.body.unwrap_or_default().lines().filter_map(|line| {
            let mut words = line.split_ascii_whitespace();
            words
                .next()
                .filter(|word| word.starts_with('i') && continues(word))?;
            words.next()?.strip_suffix(',')
        })
    }

    /// The functions and variables that the body names, in order, with repeats.
    pub(crate) fn references(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        lex::globals_in(self.body.unwrap_or_default())
    }
}

/// Whether a line that starts with `word` belongs to the instruction above it.
fn continues(word: &str) -> bool {
    matches!(word, "to" | "catch" | "cleanup" | "filter")
        || word
            .strip_prefix('i')
            .is_some_and(|bits| bits.parse::<u32>().is_ok())
}

impl<'a> Module<'a> {
    /// The operands of any instruction, without their types. Blocks and named types count as locals.
    pub(crate) fn values(&self, instruction: &Instruction<'a>) -> Result<Vec<Value<'a>>> {
        let mut lexer = Lexer::new(instruction.operands);
        let mut values = Vec::new();
        loop {
            let is_value = match lexer.peek() {
                Token::End | Token::Metadata(_) | Token::Word("align") => return Ok(values),
                Token::Local(_) | Token::Global(_) => true,
                Token::Word(word) => {
                    value::is_number(word)
                        || value::is_cast(word)
                        || matches!(word, "getelementptr" | "true" | "false" | "null")
                }
                _ => false,
            };
            if is_value {
                values.push(
                    lexer
                        .value()
                        .map_err(|error| self.locate(error, instruction.operands))?,
                );
            } else {
                lexer.advance();
            }
        }
    }

    pub(crate) fn operation(&self, instruction: &Instruction<'a>) -> Result<Operation<'a>> {
        instruction
            .decode()
            .map_err(|error| self.locate(error, instruction.operands))
    }
}

impl<'a> Instruction<'a> {
    /// A number that grows along the module's text.
    pub(crate) fn position(&self) -> usize {
        self.operands.as_ptr() as usize
    }

    fn decode(&self) -> Result<Operation<'a>> {
        let mut lexer = Lexer::new(self.operands);
        Ok(match self.opcode {
            "alloca" => Operation::Alloca,
            "load" => {
                lexer.skip_to_type()?;
                let ty = lexer.parse_type()?;
                lexer.expect(b',')?;
                Operation::Load {
                    ty,
                    address: lexer.typed()?.value,
                }
            }
            "store" => {
                lexer.skip_to_type()?;
                let stored = lexer.typed()?;
                lexer.expect(b',')?;
                Operation::Store {
                    stored,
                    address: lexer.typed()?.value,
                }
            }
            "atomicrmw" | "cmpxchg" => {
                lexer.skip_to_type()?;
                Operation::Update {
                    address: lexer.typed()?.value,
                }
            }
            "insertvalue" => {
                let aggregate = lexer.typed()?;
                lexer.expect(b',')?;
                let element = lexer.typed()?;
                let mut indices = Vec::new();
                while lexer.eat(b',') && matches!(lexer.peek(), Token::Word(_)) {
                    indices.push(lexer.number()?);
                }
                Operation::Insert {
                    aggregate,
                    element,
                    indices,
                }
            }
            "call" | "invoke" => {
                lexer.skip_to_type()?;
                lexer.parse_type()?;
                let callee = lexer.value()?;
                lexer.expect(b'(')?;
                let argument = |lexer: &mut Lexer<'a>| {
                    if lexer.eat_word("...") {
                        Ok(None)
                    } else {
                        lexer.typed().map(Some)
                    }
                };
                let arguments = lexer.list(b')', argument)?.into_iter().flatten().collect();
                Operation::Call(Call { callee, arguments })
            }
            opcode
                if opcode == "getelementptr"
                    || value::is_cast(opcode)
                    || value::is_arithmetic(opcode) =>
            {
                lexer.skip_to_type()?;
                Operation::Compute(lexer.expression(opcode, false)?)
            }
            _ => Operation::Other,
        })
    }
}
