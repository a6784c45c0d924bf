//! Reads the top level of a module, which holds one entity per line as LLVM prints it.

use super::{
    Error, Function, Global, Module, Result, Symbol, Type,
    layout::DataLayout,
    lex::{self, Lexer, Token},
    module::{Parameter, SymbolIndex},
};

impl<'a> Module<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self> {
        let mut module = Self {
            text,
            ..Self::default()
        };
        let mut rest = text.strip_prefix('\u{feff}').unwrap_or(text);
        while !rest.is_empty() {
            let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
            rest = after;
            module
                .entity(line.trim_ascii(), &mut rest)
                .map_err(|error| error.at(text, line))?;
        }
        if module.triple.is_empty() && module.symbols.is_empty() {
            return Err(Error::new("it holds no target triple and no symbol"));
        }
        module.measure_types()?;
        module.check_references()?;
        Ok(module)
    }

    fn entity(&mut self, line: &'a str, rest: &mut &'a str) -> Result<()> {
        let mut lexer = Lexer::new(line);
        match lexer.advance() {
            Token::End | Token::Punctuation(b'^') => {}
            Token::Word("source_filename") => self.source_filename = assigned_text(&mut lexer)?,
            Token::Word("target") => {
                match lexer.advance() {
                    Token::Word("triple") => self.triple = assigned_text(&mut lexer)?,
                    _ => self.layout = DataLayout::parse(assigned_text(&mut lexer)?),
                }
                self.other_lines.push(line);
            }
            // From release 23 on, the strings of `module asm` follow it on lines of their own.
            Token::Word("module") | Token::Comdat(_) => self.other_lines.push(line),
            Token::Text(_)
                if self.other_lines.last().is_some_and(|last| {
                    last.starts_with("module asm") || last.starts_with('"')
                }) =>
            {
                self.other_lines.push(line)
            }
            Token::Word("uselistorder" | "uselistorder_bb") => {}
            Token::Word("attributes") => {
                let Token::Attributes(number) = lexer.advance() else {
                    return Err(Error::new("expected the number of an attribute group"));
                };
                lexer.expect(b'=')?;
                lexer.expect(b'{')?;
                let inside = lexer
                    .rest()
                    .strip_suffix('}')
                    .ok_or_else(|| Error::new("the attribute group is not closed"))?;
                self.attributes.insert(number, inside.trim_ascii());
            }
            Token::Word(keyword @ ("declare" | "define")) => {
                let mut function = function(line, lexer)?;
                if keyword == "define" {
                    let unclosed = || {
                        Error::new(format!(
                            "the body of @{} is not closed",
                            function.symbol.name
                        ))
                    };
                    function.body = Some(take_body(rest).ok_or_else(unclosed)?);
                }
                self.define(
                    function.symbol.name,
                    SymbolIndex::Function(self.functions.len()),
                )?;
                self.functions.push(function);
            }
            Token::Local(name) => {
                lexer.expect(b'=')?;
                lexer.eat_word("type");
                self.types.insert(name, lexer.parse_type()?);
                self.type_lines.push((name, line));
            }
            Token::Global(name) => {
                self.define(name, SymbolIndex::Global(self.globals.len()))?;
                self.globals.push(global(name, line, lexer)?);
            }
            Token::Metadata(name) => {
                lexer.expect(b'=')?;
                if name.starts_with(|first: char| first.is_ascii_digit()) {
                    self.nodes.insert(name, lexer.rest());
                } else {
                    self.named_metadata.push((name, lexer.rest()));
                }
            }
            _ => return Err(Lexer::new(line).expected("textual LLVM IR")),
        }
        Ok(())
    }

    fn define(&mut self, name: &'a str, slot: SymbolIndex) -> Result<()> {
        match self.symbols.insert(name, slot) {
            Some(_) => Err(Error::new(format!("@{name} is defined twice"))),
            None => Ok(()),
        }
    }

    /// Catches a file that was cut short, which would otherwise read as a smaller module.
    fn check_references(&self) -> Result<()> {
        let headers = self
            .functions
            .iter()
            .map(|function| function.symbol.trailer);
        for text in headers.chain(self.named_metadata.iter().map(|(_, list)| *list)) {
            for token in lex::tokens(text) {
                let missing = match token {
                    Token::Attributes(number) if !self.attributes.contains_key(number) => {
                        format!("#{number}")
                    }
                    Token::Metadata(number)
                        if number.parse::<u64>().is_ok() && !self.nodes.contains_key(number) =>
                    {
                        format!("!{number}")
                    }
                    _ => continue,
                };
                return Err(self.locate(
                    Error::new(format!("{missing} is used but not defined")),
                    text,
                ));
            }
        }
        Ok(())
    }
}

fn assigned_text<'a>(lexer: &mut Lexer<'a>) -> Result<&'a str> {
    lexer.expect(b'=')?;
    match lexer.peek() {
        Token::Text(text) => Ok(text),
        _ => Err(lexer.expected("a string")),
    }
}

/// Splits off the lines before the next one that starts with `}`.
fn take_body<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let bytes = rest.as_bytes();
    let end = memchr::memchr_iter(b'}', bytes).find(|&at| at == 0 || bytes[at - 1] == b'\n')?;
    let body = &rest[..end];
    *rest = &rest[end + 1..];
    Some(body)
}

fn global<'a>(name: &'a str, line: &'a str, mut lexer: Lexer<'a>) -> Result<Global<'a>> {
    lexer.expect(b'=')?;
    let start = lexer.position();
    let mut address_space = 0;
    let mut declared = false;
    let alias = loop {
        match lexer.peek() {
            Token::Word("global" | "constant") => break false,
            Token::Word("alias" | "ifunc") => break true,
            Token::Word("addrspace") => address_space = lexer.address_space()?,
            token @ (Token::Word(_) | Token::Punctuation(b'(')) => {
                declared |= matches!(token, Token::Word("external" | "extern_weak"));
                lexer.skip()?;
            }
            _ => return Err(lexer.expected("`global` or `constant`")),
        }
    };
    lexer.advance();
    let keywords = lexer.since(start);
    let ty = lexer.parse_type()?;
    if alias {
        lexer.expect(b',')?;
        if lexer.at_type() {
            lexer.parse_type()?;
        }
    }
    let initializer = if declared { None } else { Some(lexer.item()?) };
    if initializer == Some("") {
        return Err(lexer.expected("an initializer"));
    }
    let symbol = Symbol {
        name,
        keywords,
        trailer: lexer.rest(),
        line,
    };
    Ok(Global {
        symbol,
        ty,
        address_space,
        initializer,
    })
}

fn function<'a>(line: &'a str, mut lexer: Lexer<'a>) -> Result<Function<'a>> {
    let start = lexer.position();
    lexer.skip_to_type()?;
    let keywords = lexer.since(start);
    let result = lexer.parse_type()?;
    let Token::Global(name) = lexer.peek() else {
        return Err(lexer.expected("a function's name"));
    };
    lexer.advance();
    lexer.expect(b'(')?;
    let mut parameters = lexer.list(b')', parameter)?;
    parameters.shrink_to_fit();
    let symbol = Symbol {
        name,
        keywords,
        trailer: lexer.rest(),
        line,
    };
    Ok(Function {
        symbol,
        result,
        parameters,
        body: None,
    })
}

fn parameter<'a>(lexer: &mut Lexer<'a>) -> Result<Parameter<'a>> {
    let ty = if lexer.eat_word("...") {
        Type::Unsized("...")
    } else {
        lexer.parse_type()?
    };
    let start = lexer.position();
    while !matches!(
        lexer.peek(),
        Token::Local(_) | Token::End | Token::Punctuation(b',' | b')')
    ) {
        lexer.skip()?;
    }
    let attributes = lexer.since(start);
    let mut name = None;
    if let Token::Local(local) = lexer.peek() {
        lexer.advance();
        name = Some(local);
    }
    Ok(Parameter {
        ty,
        attributes,
        name,
    })
}
