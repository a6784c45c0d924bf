//! The tokens of IR, and a lexer over them.

use super::{Error, MAX_NESTING, Result};

/// Names and strings lose their sigils and quotes, but keep their escapes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Token<'a> {
    /// A keyword or a number.
    Word(&'a str),
    Global(&'a str),
    Local(&'a str),
    Metadata(&'a str),
    Attributes(&'a str),
    Comdat(&'a str),
    Text(&'a str),
    Punctuation(u8),
    End,
}

const NAME_BYTES: [bool; 256] = {
    let mut table = [false; 256];
    let mut index = 0;
    while index < 256 {
        let byte = index as u8;
        table[index] = byte.is_ascii_alphanumeric()
            || matches!(byte, b'_' | b'.' | b'$' | b'-' | b'+' | b'\\' | 0x80..);
        index += 1;
    }
    table
};

pub(crate) fn is_name_byte(byte: u8) -> bool {
    NAME_BYTES[usize::from(byte)]
}

#[derive(Clone, Copy)]
pub(crate) struct Lexer<'a> {
    text: &'a str,
    position: usize,
    depth: usize,
}

impl<'a> Lexer<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self {
            text,
            position: 0,
            depth: 0,
        }
    }

    pub(crate) fn position(&self) -> usize {
        self.position
    }

    pub(crate) fn rest(&self) -> &'a str {
        self.text[self.position..].trim_ascii()
    }

    /// The text from an earlier position to here.
    pub(crate) fn since(&self, start: usize) -> &'a str {
        self.text[start..self.position].trim_ascii()
    }

    fn byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.position).copied()
    }

    fn bare_name(&mut self) -> &'a str {
        let start = self.position;
        let rest = &self.text.as_bytes()[start..];
        self.position += rest.iter().take_while(|&&byte| is_name_byte(byte)).count();
        &self.text[start..self.position]
    }

    fn name(&mut self) -> &'a str {
        if self.byte() != Some(b'"') {
            return self.bare_name();
        }
        let rest = &self.text[self.position + 1..];
        let length = memchr::memchr(b'"', rest.as_bytes()).unwrap_or(rest.len());
        self.position = (self.position + length + 2).min(self.text.len());
        &rest[..length]
    }

    /// Moves to the start of the next token.
    pub(crate) fn skip_space(&mut self) {
        loop {
            match self.byte() {
                Some(b' ' | b'\t' | b'\r' | b'\n') => self.position += 1,
                Some(b';') => {
                    let rest = &self.text.as_bytes()[self.position..];
                    self.position += memchr::memchr(b'\n', rest).unwrap_or(rest.len());
                }
                _ => return,
            }
        }
    }

    pub(crate) fn advance(&mut self) -> Token<'a> {
        self.skip_space();
        let Some(first) = self.byte() else {
            return Token::End;
        };
        if first == b'"' {
            return Token::Text(self.name());
        }
        if first != b'$' && is_name_byte(first) {
            return Token::Word(self.bare_name());
        }
        self.position += 1;
        match first {
            b'@' => Token::Global(self.name()),
            b'%' => Token::Local(self.name()),
            b'$' => Token::Comdat(self.name()),
            b'#' => Token::Attributes(self.bare_name()),
            b'!' if self.byte().is_some_and(is_name_byte) => Token::Metadata(self.bare_name()),
            other => Token::Punctuation(other),
        }
    }

    pub(crate) fn peek(&self) -> Token<'a> {
        { *self }.advance()
    }

    fn eat_token(&mut self, first: Option<u8>, token: Token<'_>) -> bool {
        let mut ahead = *self;
        ahead.skip_space();
        // Most tries fail, and the first byte tells without reading the token.
        let found = ahead.byte() == first && ahead.advance() == token;
        if found {
            *self = ahead;
        }
        found
    }

    pub(crate) fn eat(&mut self, punctuation: u8) -> bool {
        self.eat_token(Some(punctuation), Token::Punctuation(punctuation))
    }

    pub(crate) fn eat_word(&mut self, word: &str) -> bool {
        self.eat_token(word.bytes().next(), Token::Word(word))
    }

    pub(crate) fn expect(&mut self, punctuation: u8) -> Result<()> {
        if self.eat(punctuation) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{}`", char::from(punctuation))))
        }
    }

    pub(crate) fn expected(&self, what: &str) -> Error {
        let found: String = self.rest().chars().take(40).collect();
        if found.is_empty() {
            return Error::new(format!("expected {what}, found the end of the line"));
        }
        Error::new(format!("expected {what}, found `{}`", found.escape_debug()))
    }

    pub(crate) fn number<T: std::str::FromStr>(&mut self) -> Result<T> {
        let before = *self;
        match self.advance() {
            Token::Word(word) => word.parse().map_err(|_| before.expected("a number")),
            _ => Err(before.expected("a number")),
        }
    }

    /// The `(N)` of an `addrspace(N)` that comes next, else 0.
    pub(crate) fn address_space(&mut self) -> Result<u32> {
        if !self.eat_word("addrspace") {
            return Ok(0);
        }
        self.expect(b'(')?;
        let space = self.number()?;
        self.expect(b')')?;
        Ok(space)
    }

    /// Skips one token, or a whole bracketed group.
    pub(crate) fn skip(&mut self) -> Result<()> {
        let mut open = 0_usize;
        loop {
            match self.advance() {
                Token::Punctuation(b'(' | b'[' | b'{' | b'<') => open += 1,
                Token::Punctuation(b')' | b']' | b'}' | b'>') => open = open.saturating_sub(1),
                Token::End if open > 0 => return Err(self.expected("a closing bracket")),
                _ => {}
            }
            if open == 0 {
                return Ok(());
            }
            if open > MAX_NESTING {
                return Err(too_deep());
            }
        }
    }

    /// The text up to the next comma or closing bracket of this level.
    pub(crate) fn item(&mut self) -> Result<&'a str> {
        let start = self.position;
        while !matches!(
            self.peek(),
            Token::End | Token::Punctuation(b',' | b')' | b']' | b'}' | b'>')
        ) {
            self.skip()?;
        }
        Ok(self.since(start))
    }

    /// Comma-separated elements, up to and including `close`.
    pub(crate) fn list<T>(
        &mut self,
        close: u8,
        mut element: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut elements = Vec::new();
        while !self.eat(close) {
            if !elements.is_empty() {
                self.expect(b',')?;
            }
            elements.push(element(self)?);
        }
        Ok(elements)
    }

    /// Runs `parse` one level deeper.
    pub(crate) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_NESTING {
            return Err(too_deep());
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }
}

pub(crate) fn too_deep() -> Error {
    Error::new(format!(
        "nested deeper than the limit of {MAX_NESTING} levels"
    ))
}

/// Every token of a text.
pub(crate) fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut lexer = Lexer::new(text);
    std::iter::from_fn(move || Some(lexer.advance()).filter(|token| *token != Token::End))
}

/// The globals that a text names, in order.
pub(crate) fn globals_in(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        loop {
            let start = memchr::memchr3(b'@', b'"', b';', rest.as_bytes())?;
            let mut lexer = Lexer::new(&rest[start..]);
            let token = lexer.advance();
            rest = &rest[start + lexer.position()..];
            if let Token::Global(name) = token {
                return Some(name);
            }
        }
    })
}
