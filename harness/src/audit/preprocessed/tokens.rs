//! Splits a preprocessor's output into tokens, and pairs their brackets.

use std::ops::Range;

use rustc_hash::FxHashMap;

/// The deepest nesting of brackets that is read. It is clang's default limit in most releases.
const MAX_DEPTH: usize = 256;

/// The token that opens a pragma. The pragma is a bracketed group, which a line break closes.
pub(super) const PRAGMA: &str = "#pragma";

/// A file that line markers name.
pub(super) struct MarkedFile<'t> {
    pub(super) path: &'t str,
    pub(super) is_system: bool,
}

struct SourceToken<'t> {
    text: &'t str,
    /// An index into `files`.
    file: u32,
    line: u32,
    /// The index of the closing bracket for an opening one, and otherwise the token's own.
    last: usize,
}

pub(super) struct SourceTokens<'t> {
    tokens: Vec<SourceToken<'t>>,
    pub(super) files: Vec<MarkedFile<'t>>,
}

impl<'t> SourceTokens<'t> {
    pub(super) fn read(text: &'t str) -> Result<Self, String> {
        let mut all = Self {
            tokens: Vec::new(),
            files: vec![MarkedFile {
                path: "",
                is_system: false,
            }],
        };
        let mut known_files = FxHashMap::default();
        let (mut file, mut line) = (0, 1_u32);
        let mut open: Vec<usize> = Vec::new();
        // Within a pragma, how many brackets were open before it.
        let mut pragma = None;
        let mut rest = text;
        while let Some(&first) = rest.as_bytes().first() {
            if first == b'#' && pragma.is_none() && !rest.starts_with(PRAGMA) {
                let directive;
                (directive, rest) = rest.split_once('\n').unwrap_or((rest, ""));
                let (number, named) = marker(directive).unwrap_or((line.saturating_add(1), None));
                line = number;
                if let Some(named) = named {
                    file = *known_files.entry(named.path).or_insert_with(|| {
                        all.files.push(named);
                        all.files.len() as u32 - 1
                    });
                }
                continue;
            }
            let text;
            (text, rest) = rest.split_at(token_length(rest));
            let index = all.tokens.len();
            let still_open = match text {
                "\n" => pragma.take(),
                ")" | "]" | "}" => {
                    let innermost = open.len().checked_sub(1);
                    innermost.filter(|depth| pragma.is_none_or(|outer| *depth > outer))
                }
                _ => None,
            };
            for opener in open.drain(still_open.unwrap_or(open.len())..) {
                all.tokens[opener].last = index;
            }
            if !first.is_ascii_whitespace() || still_open.is_some() {
                all.tokens.push(SourceToken {
                    text,
                    file,
                    line,
                    last: index,
                });
            }
            if matches!(text, "(" | "[" | "{" | PRAGMA) {
                pragma = pragma.or((text == PRAGMA).then_some(open.len()));
                open.push(index);
                if open.len() > MAX_DEPTH {
                    return Err(format!("brackets nest more than {MAX_DEPTH} deep"));
                }
            }
            line = line.saturating_add(text.bytes().filter(|byte| *byte == b'\n').count() as u32);
        }
        Ok(all)
    }

    pub(super) fn len(&self) -> usize {
        self.tokens.len()
    }

    /// A token's text, which is empty past the end.
    pub(super) fn at(&self, index: usize) -> &'t str {
        self.tokens.get(index).map_or("", |token| token.text)
    }

    /// The file, as an index into `files`, and the line of a token.
    pub(super) fn place(&self, index: usize) -> (usize, usize) {
        let token = self.tokens.get(index);
        token.map_or((0, 0), |token| (token.file as usize, token.line as usize))
    }

    /// The index after a token, or after the whole group if it is an opening bracket.
    pub(super) fn after(&self, index: usize) -> usize {
        self.tokens.get(index).map_or(index, |token| token.last) + 1
    }

    /// The tokens between an opening bracket and its closing one.
    pub(super) fn inside(&self, index: usize) -> Range<usize> {
        index + 1..(self.after(index) - 1).max(index + 1)
    }

    /// The indices in a range that are not inside one of its brackets.
    pub(super) fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(range.start), |index| Some(self.after(*index)))
            .take_while(move |index| *index < range.end)
    }

    pub(super) fn texts(&self, range: Range<usize>) -> impl Iterator<Item = &'t str> {
        range.map(|index| self.at(index))
    }

    /// The texts in a range without the keywords of pragmas, so that `map` is not `std::map`.
    pub(super) fn operands(&self, range: Range<usize>) -> impl Iterator<Item = &'t str> {
        let (mut pragma_end, mut clause_end) = (0, 0);
        range.filter_map(move |index| {
            match self.at(index) {
                PRAGMA => pragma_end = self.after(index),
                "(" if index < pragma_end => clause_end = clause_end.max(self.after(index)),
                _ => {}
            }
            (index >= pragma_end || index < clause_end).then(|| self.at(index))
        })
    }
}

pub(super) fn is_identifier(token: &str) -> bool {
    let mut bytes = token.bytes();
    bytes
        .next()
        .is_some_and(|first| is_in_word(first) && !first.is_ascii_digit())
        && bytes.all(is_in_word)
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// Reads clang's `# 4 "file" 1 3`, and flang's `#line "file" 4` and `#line 4`.
fn marker(directive: &str) -> Option<(u32, Option<MarkedFile<'_>>)> {
    let rest = directive
        .strip_prefix("#line")
        .or(directive.strip_prefix('#'))?;
    let Some((before, quoted)) = rest.split_once('"') else {
        return Some((rest.trim().parse().ok()?, None));
    };
    let (path, after) = quoted.rsplit_once('"')?;
    let mut numbers = before.split_whitespace().chain(after.split_whitespace());
    let line = numbers.next()?.parse().ok()?;
    let is_system = numbers.any(|flag| flag == "3");
    Some((line, Some(MarkedFile { path, is_system })))
}

/// The length of the token or the white space character that a text starts with.
fn token_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    match bytes {
        [b':', b':', ..] | [b'-', b'>', ..] | [b'=', b'=', ..] => 2,
        [b'#', ..] if text.starts_with(PRAGMA) => PRAGMA.len(),
        [quote @ (b'"' | b'\''), ..] => {
            let mut is_escaped = false;
            let end = bytes[1..].iter().position(|byte| {
                let ends = *byte == b'\n' || byte == quote && !is_escaped;
                is_escaped = *byte == b'\\' && !is_escaped;
                ends
            });
            end.map_or(bytes.len(), |end| {
                end + 1 + usize::from(bytes[end + 1] == *quote)
            })
        }
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let continues = |pair: &[u8]| {
                matches!(
                    pair,
                    [_, b'.' | b'\''] | [b'e' | b'E' | b'p' | b'P', b'+' | b'-']
                ) || is_in_word(pair[1])
            };
            1 + bytes.windows(2).take_while(|pair| continues(pair)).count()
        }
        _ => {
            let word = bytes.iter().take_while(|byte| is_in_word(**byte)).count();
            let is_raw = matches!(&text[..word], "R" | "LR" | "uR" | "UR" | "u8R");
            let raw = text[word..].strip_prefix('"').filter(|_| is_raw);
            raw.map_or(word.max(1), |raw| {
                let delimiter = raw.split('(').next().unwrap_or_default();
                let end = raw.split_once(&format!("){delimiter}\""));
                text.len() - end.map_or(0, |(_, after)| after.len())
            })
        }
    }
}
