//! Reads the top level of a module, which holds one entity per line as LLVM prints it.

use super::{
    Error, Function, Global, Module, Result, Symbol, Type,
    layout::DataLayout,
    lex::{self, Cursor, Token},
    module::{Parameter, Slot},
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
        let mut cursor = Cursor::new(line);
        match cursor.advance() {
            Token::End | Token::Punctuation(b'^') => {}
            Token::Word("source_filename") => self.source_filename = assigned_text(&mut cursor)?,
            Token::Word("target") => {
                match cursor.advance() {
                    Token::Word("triple") => self.triple = assigned_text(&mut cursor)?,
                    _ => self.layout = DataLayout::parse(assigned_text(&mut cursor)?),
                }
                self.other_lines.push(line);
            }
            Token::Word("module") | Token::Comdat(_) => self.other_lines.push(line),
            Token::Word("uselistorder" | "uselistorder_bb") => {}
            Token::Word("attributes") => {
                let Token::Attributes(number) = cursor.advance() else {
                    return Err(Error::new("expected the number of an attribute group"));
                };
                cursor.expect(b'=')?;
                cursor.expect(b'{')?;
                let inside = cursor
                    .rest()
                    .strip_suffix('}')
                    .ok_or_else(|| Error::new("the attribute group is not closed"))?;
                self.attributes.insert(number, inside.trim_ascii());
            }
            Token::Word(keyword @ ("declare" | "define")) => {
                let mut function = function(line, cursor)?;
                if keyword == "define" {
                    let unclosed = || {
                        Error::new(format!(
                            "the body of @{} is not closed",
                            function.symbol.name
                        ))
                    };
                    function.body = Some(take_body(rest).ok_or_else(unclosed)?);
                }
                self.define(function.symbol.name, Slot::Function(self.functions.len()))?;
                self.functions.push(function);
            }
            Token::Local(name) => {
                cursor.expect(b'=')?;
                cursor.eat_word("type");
                self.types.insert(name, cursor.parse_type()?);
                self.type_lines.push((name, line));
            }
            Token::Global(name) => {
                self.define(name, Slot::Global(self.globals.len()))?;
                self.globals.push(global(name, line, cursor)?);
            }
            Token::Metadata(name) => {
                cursor.expect(b'=')?;
                if name.starts_with(|first: char| first.is_ascii_digit()) {
                    self.nodes.insert(name, cursor.rest());
                } else {
                    self.named_metadata.push((name, cursor.rest()));
                }
            }
            _ => return Err(Cursor::new(line).expected("textual LLVM IR")),
        }
        Ok(())
    }

    fn define(&mut self, name: &'a str, slot: Slot) -> Result<()> {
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

fn assigned_text<'a>(cursor: &mut Cursor<'a>) -> Result<&'a str> {
    cursor.expect(b'=')?;
    match cursor.peek() {
        Token::Text(text) => Ok(text),
        _ => Err(cursor.expected("a string")),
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

fn global<'a>(name: &'a str, line: &'a str, mut cursor: Cursor<'a>) -> Result<Global<'a>> {
    cursor.expect(b'=')?;
    let start = cursor.position();
    let mut address_space = 0;
    let mut declared = false;
    let alias = loop {
        match cursor.peek() {
            Token::Word("global" | "constant") => break false,
            Token::Word("alias" | "ifunc") => break true,
            Token::Word("addrspace") => address_space = cursor.address_space()?,
            token @ (Token::Word(_) | Token::Punctuation(b'(')) => {
                declared |= matches!(token, Token::Word("external" | "extern_weak"));
                cursor.skip()?;
            }
            _ => return Err(cursor.expected("`global` or `constant`")),
        }
    };
    cursor.advance();
    let keywords = cursor.since(start);
    let ty = cursor.parse_type()?;
    if alias {
        cursor.expect(b',')?;
        if cursor.at_type() {
            cursor.parse_type()?;
        }
    }
    let initializer = if declared { None } else { Some(cursor.item()?) };
    if initializer == Some("") {
        return Err(cursor.expected("an initializer"));
    }
    let symbol = Symbol {
        name,
        keywords,
        trailer: cursor.rest(),
        line,
    };
    Ok(Global {
        symbol,
        ty,
        address_space,
        initializer,
    })
}

fn function<'a>(line: &'a str, mut cursor: Cursor<'a>) -> Result<Function<'a>> {
    let start = cursor.position();
    cursor.skip_to_type()?;
    let keywords = cursor.since(start);
    let result = cursor.parse_type()?;
    let Token::Global(name) = cursor.peek() else {
        return Err(cursor.expected("a function's name"));
    };
    cursor.advance();
    cursor.expect(b'(')?;
    let mut parameters = cursor.list(b')', parameter)?;
    parameters.shrink_to_fit();
    let symbol = Symbol {
        name,
        keywords,
        trailer: cursor.rest(),
        line,
    };
    Ok(Function {
        symbol,
        result,
        parameters,
        body: None,
    })
}

fn parameter<'a>(cursor: &mut Cursor<'a>) -> Result<Parameter<'a>> {
    let ty = if cursor.eat_word("...") {
        Type::Unsized("...")
    } else {
        cursor.parse_type()?
    };
    let start = cursor.position();
    while !matches!(
        cursor.peek(),
        Token::Local(_) | Token::End | Token::Punctuation(b',' | b')')
    ) {
        cursor.skip()?;
    }
    let attributes = cursor.since(start);
    let mut name = None;
    if let Token::Local(local) = cursor.peek() {
        cursor.advance();
        name = Some(local);
    }
    Ok(Parameter {
        ty,
        attributes,
        name,
    })
}
