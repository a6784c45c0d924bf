//! Splits PTX text into tokens.

use std::fmt;

use super::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'t> {
    /// A name, number, directive or opcode, with all its dots.
    Word(&'t str),
    /// A string, without its quotes.
    Text(&'t str),
    Mark(char),
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(word) => write!(out, "`{word:.80}`"),
            Self::Text(_) => out.write_str("a string"),
            Self::Mark(mark) => write!(out, "`{}`", mark.escape_debug()),
            Self::End => out.write_str("the end of the file"),
        }
    }
}

pub(super) struct Lexer<'t> {
    rest: &'t str,
    /// The line of the last token.
    pub(super) line: u32,
}

impl<'t> Lexer<'t> {
    pub(super) fn new(text: &'t str) -> Self {
        Self {
            rest: text.trim_start_matches('\u{feff}'),
            line: 1,
        }
    }

    pub(super) fn rest_of_line(&self) -> &'t str {
        self.rest.lines().next().unwrap_or_default()
    }

    fn take(&mut self, length: usize) -> &'t str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn skip(&mut self, length: usize) {
        self.line += self
            .take(length)
            .bytes()
            .filter(|byte| *byte == b'\n')
            .count() as u32;
    }

    fn unclosed(&self, what: &str) -> Error {
        Error {
            line: self.line,
            message: format!("this {what} is not closed"),
        }
    }

    pub(super) fn next(&mut self) -> Result<Token<'t>> {
        loop {
            self.skip(self.rest.len() - self.rest.trim_ascii_start().len());
            if self.rest.starts_with("//") {
                self.take(self.rest.find('\n').unwrap_or(self.rest.len()));
            } else if let Some(comment) = self.rest.strip_prefix("/*") {
                self.skip(comment.find("*/").ok_or_else(|| self.unclosed("comment"))? + 4);
            } else {
                break;
            }
        }
        let bytes = self.rest.as_bytes();
        let mut length = 0;
        loop {
            length += match bytes[length..] {
                [b':', b':', ..] if length > 0 => 2,
                [byte, ..] if byte.is_ascii_alphanumeric() || b"_$%.".contains(&byte) => 1,
                _ => break,
            };
        }
        Ok(match self.rest.chars().next() {
            None => Token::End,
            Some(_) if length > 0 => Token::Word(self.take(length)),
            Some('"') => {
                let mut end = 1;
                loop {
                    end += match bytes.get(end) {
                        None | Some(b'\n') => return Err(self.unclosed("string")),
                        Some(b'"') => break,
                        Some(b'\\') => 2,
                        Some(_) => 1,
                    };
                }
                Token::Text(&self.take(end + 1)[1..end])
            }
            Some(mark) => {
                self.take(mark.len_utf8());
                Token::Mark(mark)
            }
        })
    }
}

/// The text of a string, in which LLVM writes other than ASCII characters as octal bytes.
pub(super) fn unescape(text: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), text.as_bytes());
    while let [first, tail @ ..] = rest {
        let (byte, tail) = match (first, tail) {
            (b'\\', [a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', tail @ ..]) => {
                ((a & 7) << 6 | (b & 7) << 3 | c & 7, tail)
            }
            (b'\\', [escaped, tail @ ..]) => (*escaped, tail),
            _ => (*first, tail),
        };
        bytes.push(byte);
        rest = tail;
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
