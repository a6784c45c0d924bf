//! Check files and inputs as bytes: canonical white space, lines, and safe display.

use std::{borrow::Cow, fmt::Write, ops::Range};

use memchr::{memchr, memchr_iter, memmem, memrchr};

use super::cursor::{Cursor, is_blank};

/// Turns CRLF into LF and, unless `strict`, each run of spaces and tabs into one space.
pub(super) fn canonical(text: &[u8], strict: bool) -> Cow<'_, [u8]> {
    let mut text = Cow::Borrowed(text);
    if memchr(b'\r', &text).is_some() {
        let mut kept = Vec::with_capacity(text.len());
        let mut start = 0;
        for at in memmem::find_iter(&text, b"\r\n") {
            kept.extend_from_slice(&text[start..at]);
            start = at + 1;
        }
        kept.extend_from_slice(&text[start..]);
        text = Cow::Owned(kept);
    }
    if strict {
        return text;
    }
    if memchr(b'\t', &text).is_some() {
        text = text
            .iter()
            .map(|&byte| if is_blank(byte) { b' ' } else { byte })
            .collect();
    }
    let two_spaces = memmem::Finder::new("  ");
    let mut kept = Vec::with_capacity(text.len());
    let mut rest = Cursor(&text);
    while let Some(at) = two_spaces.find(rest.0) {
        kept.extend_from_slice(rest.take(at + 1));
        rest.skip_blanks();
    }
    kept.extend_from_slice(rest.0);
    Cow::Owned(kept)
}

/// The number of line breaks, up to 2. A lone CR is one, and so is a CR beside an LF.
pub(super) fn line_breaks(mut text: &[u8]) -> usize {
    let mut count = 0;
    while count < 2
        && let Some(at) = memchr::memchr2(b'\n', b'\r', text)
    {
        let paired = matches!(text[at..], [b'\n', b'\r', ..] | [b'\r', b'\n', ..]);
        text = &text[at + 1 + usize::from(paired)..];
        count += 1;
    }
    count
}

/// The line that holds `position`, without its newline.
pub(super) fn line_around(text: &[u8], position: usize) -> Range<usize> {
    let start = memrchr(b'\n', &text[..position]).map_or(0, |at| at + 1);
    start..memchr(b'\n', &text[position..]).map_or(text.len(), |at| position + at)
}

/// Turns positions into line numbers.
pub(super) struct LineIndex(Vec<usize>);

impl LineIndex {
    pub(super) fn of(text: &[u8]) -> Self {
        Self(memchr_iter(b'\n', text).collect())
    }

    /// Counts from 1.
    pub(super) fn line(&self, position: usize) -> usize {
        self.0.partition_point(|&newline| newline < position) + 1
    }
}

/// Text that is safe for a terminal: control characters and stray bytes become escapes.
pub fn printable(bytes: &[u8]) -> String {
    let mut shown = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if character.is_control() || character == '\u{feff}' {
                shown.extend(character.escape_default());
            } else {
                shown.push(character);
            }
        }
        for byte in chunk.invalid() {
            let _ = write!(shown, "\\x{byte:02x}");
        }
    }
    shown
}
