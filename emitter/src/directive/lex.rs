//! Splits preprocessed C and C++ into tokens, and follows its line markers.

use std::{borrow::Cow, ffi::OsString, ops::Range, os::unix::ffi::OsStringExt, path::PathBuf};

use crate::error::Location;

/// Bytes of the source, and what replaces them.
pub(super) type Edit = (Range<usize>, String);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TokenKind {
    Identifier,
    Literal,
    Punctuation,
    /// A whole line that starts with `#` and is not a line marker.
    Pragma,
}

#[derive(Clone, Debug)]
struct Token {
    kind: TokenKind,
    bytes: Range<usize>,
    line: u32,
    marker: usize,
    /// For an opening bracket, the token that closes it; otherwise the token itself.
    partner: usize,
}

/// A line such as `# 7 "a.c" 2 3`.
#[derive(Clone, Debug, Default)]
pub(super) struct LineMarker {
    /// The file name with its quotes and escapes.
    pub(super) quoted: String,
    pub(super) system: bool,
    /// The marker that names the file being read, whatever `#line` says.
    pub(super) physical: usize,
}

impl LineMarker {
    pub(super) fn path(&self) -> PathBuf {
        let inside = self
            .quoted
            .get(1..self.quoted.len().saturating_sub(1))
            .unwrap_or_default();
        let (mut path, mut bytes) = (Vec::new(), inside.bytes());
        while let Some(byte) = bytes.next() {
            path.push(match (byte == b'\\').then(|| bytes.next()).flatten() {
                None => byte,
                Some(b'n') => b'\n',
                Some(b't') => b'\t',
                Some(first @ b'0'..=b'3') => bytes
                    .by_ref()
                    .take(2)
                    .fold(first - b'0', |code, digit| (code << 3) | (digit & 7)),
                Some(escaped) => escaped,
            });
        }
        OsString::from_vec(path).into()
    }
}

/// Text and its tokens, which are addressed by index. Past the end, every token is empty.
#[derive(Clone, Debug)]
pub(super) struct Tokens {
    pub(super) source: Vec<u8>,
    tokens: Vec<Token>,
    pub(super) markers: Vec<LineMarker>,
}

impl Tokens {
    pub(super) fn new(source: Vec<u8>) -> Self {
        let (mut tokens, mut markers) = (Vec::<Token>::new(), vec![LineMarker::default()]);
        let (mut open, mut including) = (Vec::new(), Vec::new());
        let (mut at, mut line) = (0, 1u32);
        while let Some(&byte) = source.get(at) {
            // `clang -E` does not count the line ends in a raw string, and prints them again after it.
            if byte.is_ascii_whitespace() {
                line = line.wrapping_add((byte == b'\n').into());
                at += 1;
                continue;
            }
            let (kind, end) = next_token(&source, at);
            let bytes = std::mem::replace(&mut at, end)..end;
            let text = &source[bytes.clone()];
            if let Some((number, mut marker, flags)) = line_marker(kind, text) {
                if flags.contains(&b'2') {
                    including.pop();
                }
                if flags.contains(&b'1') || including.is_empty() {
                    including.push(markers.len());
                }
                marker.physical = including[including.len() - 1];
                markers.push(marker);
                line = number.wrapping_sub(1);
                continue;
            }
            let index = tokens.len();
            match text {
                b"(" | b"[" | b"{" => open.push(index),
                b")" | b"]" | b"}" => open
                    .pop()
                    .into_iter()
                    .for_each(|o: usize| tokens[o].partner = index),
                _ => {}
            }
            tokens.push(Token {
                kind,
                bytes,
                line,
                marker: markers.len() - 1,
                partner: index,
            });
        }
        Self {
            source,
            tokens,
            markers,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.tokens.len()
    }

    pub(super) fn kind(&self, index: usize) -> Option<TokenKind> {
        self.tokens.get(index).map(|token| token.kind)
    }

    pub(super) fn is_identifier(&self, index: usize) -> bool {
        self.kind(index) == Some(TokenKind::Identifier)
    }

    /// Where a token lies in the source.
    pub(super) fn bytes(&self, index: usize) -> Range<usize> {
        let end = self.source.len();
        self.tokens
            .get(index)
            .map_or(end..end, |token| token.bytes.clone())
    }

    pub(super) fn get(&self, index: usize) -> &[u8] {
        &self.source[self.bytes(index)]
    }

    pub(super) fn is(&self, index: usize, text: &str) -> bool {
        self.get(index) == text.as_bytes()
    }

    pub(super) fn word(&self, index: usize) -> Cow<'_, str> {
        String::from_utf8_lossy(self.get(index))
    }

    /// Where a run of tokens lies in the source.
    pub(super) fn extent(&self, range: Range<usize>) -> Range<usize> {
        let start = self.bytes(range.start).start;
        start..if range.is_empty() {
            start
        } else {
            self.bytes(range.end - 1).end
        }
    }

    /// The source of a run of tokens.
    pub(super) fn text(&self, range: Range<usize>) -> String {
        String::from_utf8_lossy(&self.source[self.extent(range)]).into()
    }

    /// The same without line ends and line markers.
    pub(super) fn on_one_line(&self, range: Range<usize>) -> String {
        let word = |at: usize| {
            let is_apart = at > range.start && self.bytes(at - 1).end < self.bytes(at).start;
            format!("{}{}", if is_apart { " " } else { "" }, self.word(at))
        };
        range.clone().map(word).collect()
    }

    /// The tokens of the name that ends with this one, as in `::a::b`.
    pub(super) fn qualified(&self, last: usize) -> Range<usize> {
        let mut first = last;
        while first > 1 && self.is(first - 1, "::") {
            first -= 1 + usize::from(self.is_identifier(first - 2));
        }
        first..last + 1
    }

    /// The index after a token, or after the bracket that it opens.
    pub(super) fn after(&self, index: usize) -> usize {
        self.tokens.get(index).map_or(index, |token| token.partner) + 1
    }

    /// The tokens between a bracket and its partner.
    pub(super) fn inside(&self, open: usize) -> Range<usize> {
        open + 1..(self.after(open) - 1).max(open + 1)
    }

    /// The tokens of a range that are outside all its brackets, and the opening brackets
    /// themselves.
    pub(super) fn top_level(&self, range: Range<usize>) -> impl Iterator<Item = usize> + Clone {
        let end = range.end.min(self.len());
        std::iter::successors(Some(range.start), |&at| Some(self.after(at)))
            .take_while(move |&at| at < end)
    }

    pub(super) fn line(&self, index: usize) -> u32 {
        self.tokens[index].line
    }

    pub(super) fn marker(&self, index: usize) -> &LineMarker {
        &self.markers[self.tokens[index].marker]
    }

    /// The line marker that gives the next line the place of this token.
    pub(super) fn line_marker(&self, index: usize, system: bool) -> String {
        let flag = if system { " 3" } else { "" };
        format!(
            "# {} {}{flag}\n",
            self.line(index),
            self.marker(index).quoted
        )
    }

    /// Lines that all have the place of this token. Those that are no pragma are marked as a system
    /// header, so that they raise no warning.
    pub(super) fn lines_at(&self, index: usize, lines: impl IntoIterator<Item = String>) -> String {
        let marked = |line: String| {
            let system = self.marker(index).system || !line.starts_with("#pragma omp");
            format!("{}{line}\n", self.line_marker(index, system))
        };
        lines.into_iter().map(marked).collect()
    }

    /// Puts [such lines](Self::lines_at) before a pragma.
    pub(super) fn inserted_before(
        &self,
        pragma: usize,
        lines: impl IntoIterator<Item = String>,
    ) -> Edit {
        let (start, resume) = (self.bytes(pragma).start, self.marker(pragma).system);
        let text = self.lines_at(pragma, lines) + &self.line_marker(pragma, resume);
        (start..start, text)
    }

    pub(super) fn edited(&self, mut edits: Vec<Edit>) -> Vec<u8> {
        edits.sort_by_key(|(bytes, _)| (bytes.start, bytes.end));
        let (mut source, mut copied) = (Vec::new(), 0);
        for (bytes, text) in edits {
            source.extend([&self.source[copied..bytes.start], text.as_bytes()].concat());
            copied = bytes.end;
        }
        source.extend(&self.source[copied..]);
        source
    }

    pub(super) fn location(&self, index: usize) -> Location {
        Location {
            file: self.marker(index).path(),
            line: self.line(index),
        }
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'\\' | 0x80..)
}

/// The kind and the end of the token that starts at `start`.
fn next_token(source: &[u8], start: usize) -> (TokenKind, usize) {
    let rest = &source[start..];
    let (kind, length) = match rest {
        [b'#', ..] if start == 0 || source[start - 1] == b'\n' => (
            TokenKind::Pragma,
            memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
        ),
        [quote @ (b'"' | b'\''), ..] => {
            let mut at = 1;
            while rest
                .get(at)
                .is_some_and(|byte| byte != quote && *byte != b'\n')
            {
                at += if rest[at] == b'\\' { 2 } else { 1 };
            }
            (
                TokenKind::Literal,
                at + usize::from(rest.get(at) == Some(quote)),
            )
        }
        [b'0'..=b'9', ..] => {
            let digits = rest
                .iter()
                .take_while(|&&byte| is_word_byte(byte) || matches!(byte, b'.' | b'\''));
            (TokenKind::Literal, digits.count())
        }
        [first, ..] if is_word_byte(*first) => {
            let length = rest.iter().take_while(|&&byte| is_word_byte(byte)).count();
            match raw_string(&rest[..length], &rest[length..]) {
                Some(string) => (TokenKind::Literal, length + string),
                None => (TokenKind::Identifier, length),
            }
        }
        [b':', b':', ..]
        | [b'-', b'>' | b'-', ..]
        | [b'+', b'+', ..]
        | [b'=' | b'!' | b'<', b'=', ..] => (TokenKind::Punctuation, 2),
        _ => (TokenKind::Punctuation, 1),
    };
    (kind, start + length.min(rest.len()))
}

/// The length of the raw string that follows a prefix such as `R`.
fn raw_string(prefix: &[u8], rest: &[u8]) -> Option<usize> {
    let inside = rest
        .strip_prefix(b"\"")
        .filter(|_| matches!(prefix, b"R" | b"LR" | b"uR" | b"UR" | b"u8R"))?;
    let delimiter = &inside[..inside.iter().take(17).position(|&byte| byte == b'(')?];
    let closing = [b")", delimiter, b"\""].concat();
    Some(memchr::memmem::find(rest, &closing).map_or(rest.len(), |at| at + closing.len()))
}

/// The line number, the file and the flags of a line marker.
fn line_marker(kind: TokenKind, text: &[u8]) -> Option<(u32, LineMarker, &[u8])> {
    let rest = text
        .strip_prefix(b"# ")
        .filter(|_| kind == TokenKind::Pragma)?;
    let (open, close) = (memchr::memchr(b'"', rest)?, memchr::memrchr(b'"', rest)?);
    let number = str::from_utf8(&rest[..open]).ok()?.trim().parse().ok()?;
    let (quoted, flags) = (
        String::from_utf8_lossy(&rest[open..=close]).into(),
        &rest[close + 1..],
    );
    Some((
        number,
        LineMarker {
            quoted,
            system: flags.contains(&b'3'),
            physical: 0,
        },
        flags,
    ))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_raw_string_hides_a_pragma_and_its_line_ends_do_not_count() {
        let source =
            "# 7 \"a\\303\\251 b.c\"\nR\"x(\n#pragma omp target\n)x\" 1'0\n\n\n#pragma once\n";
        let tokens = Tokens::new(source.into());
        assert_eq!((tokens.len(), tokens.kind(2)), (3, Some(TokenKind::Pragma)));
        assert_eq!(tokens.location(2).to_string(), "aé b.c:10");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn tokens_cover_all_but_white_space(source in r#"[a-zR0-9 \n"'\\(){}:<=>-]{0,60}"#) {
            let tokens = Tokens::new(source.clone().into());
            let joined: String = (0..tokens.len()).map(|index| tokens.word(index)).collect();
            let squeezed = |text: &str| text.split_whitespace().collect::<String>();
            prop_assert_eq!(squeezed(&joined), squeezed(&source));
        }
    }
}
