//! Reads a user's text file as clang does.

use std::path::Path;

/// Drops a UTF-8 byte order mark, and makes each line end LF. Clang also accepts CRLF and a lone CR.
pub(crate) fn normalized(bytes: &[u8]) -> Vec<u8> {
    let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
    let byte = |(at, &byte)| match byte {
        b'\r' if bytes.get(at + 1usize) == Some(&b'\n') => None,
        b'\r' => Some(b'\n'),
        byte => Some(byte),
    };
    bytes.iter().enumerate().filter_map(byte).collect()
}

/// A message for a file that is not UTF-8 because it starts with a wider byte order mark, or with a
/// wide ASCII character.
pub(crate) fn wide_encoding(path: &Path, bytes: &[u8]) -> Option<String> {
    matches!(
        bytes,
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, _, ..] | [_, 0, ..]
    )
    .then(|| {
        format!(
            "{} is in UTF-16 or UTF-32; save it as UTF-8",
            path.display()
        )
    })
}
