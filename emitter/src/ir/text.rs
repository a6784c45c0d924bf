//! Lexical helpers over one line of IR.

use std::{borrow::Cow, fmt::Write, ops::Range};

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'-' | b'$')
}

/// The index after the quoted string that opens at `open`.
fn after_string(bytes: &[u8], open: usize) -> usize {
    memchr::memchr(b'"', &bytes[open + 1..]).map_or(bytes.len(), |length| open + length + 2)
}

/// The index after the name that follows the sigil at `sigil`.
pub(crate) fn after_name(text: &str, sigil: usize) -> usize {
    let bytes = text.as_bytes();
    if bytes.get(sigil + 1) == Some(&b'"') {
        return after_string(bytes, sigil + 1);
    }
    let name = bytes.iter().skip(sigil + 1);
    sigil + 1 + name.take_while(|&&byte| is_name_byte(byte)).count()
}

/// Where the names with this sigil are, outside strings. Each range includes the sigil.
pub(crate) fn names(text: &str, sigil: u8) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = at + memchr::memchr2(sigil, b'"', &bytes[at..])?;
            if bytes[start] == sigil {
                at = after_name(text, start);
                return Some(start..at);
            }
            at = after_string(bytes, start);
        }
    })
}

/// The symbols that the text refers to.
pub(crate) fn symbols(text: &str) -> impl Iterator<Item = Cow<'_, str>> {
    names(text, b'@').map(|range| decode(&text[range]))
}

/// Replaces each name with this sigil for which `replacement`, given the token, has one.
pub(crate) fn replace_names(
    text: &mut String,
    sigil: u8,
    mut replacement: impl FnMut(&str) -> Option<String>,
) {
    let mut result = String::new();
    let mut copied = 0;
    for range in names(text, sigil) {
        if let Some(new) = replacement(&text[range.clone()]) {
            result.push_str(&text[copied..range.start]);
            result.push_str(&new);
            copied = range.end;
        }
    }
    if copied > 0 {
        result.push_str(&text[copied..]);
        *text = result;
    }
}

/// The name in a token such as `@x`, `%"a b"` or `!"text"`.
pub(crate) fn decode(token: &str) -> Cow<'_, str> {
    unescape(token.get(1..).unwrap_or_default().trim_matches('"'))
}

/// Undoes [`escape`].
pub(crate) fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return text.into();
    }
    let mut bytes = Vec::new();
    let mut at = 0;
    while let Some(&byte) = text.as_bytes().get(at) {
        let code = text.get(at + 1..at + 3).filter(|_| byte == b'\\');
        let (byte, length) = match code.and_then(|hex| u8::from_str_radix(hex, 16).ok()) {
            Some(byte) => (byte, 3),
            None => (byte, if byte == b'\\' { 2 } else { 1 }),
        };
        bytes.push(byte);
        at += length;
    }
    String::from_utf8_lossy(&bytes).into_owned().into()
}

/// Escapes text for use inside an IR string.
pub(crate) fn escape(text: &str) -> String {
    text.bytes().fold(String::new(), |mut escaped, byte| {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => escaped.push(byte.into()),
            _ => _ = write!(escaped, "\\{byte:02X}"),
        }
        escaped
    })
}

/// The token for a name, quoted where LLVM quotes it.
pub(crate) fn token(sigil: char, name: &str) -> String {
    let plain = name.bytes().all(|byte| is_name_byte(byte) && byte != b'$');
    let numbered = name.bytes().all(|byte| byte.is_ascii_digit());
    if plain && (numbered || !name.starts_with(|first: char| first.is_ascii_digit())) {
        format!("{sigil}{name}")
    } else {
        format!("{sigil}\"{}\"", escape(name))
    }
}

/// The token for a symbol.
pub(crate) fn global(name: &str) -> String {
    token('@', name)
}

/// The bytes outside all brackets and strings. An outermost bracket counts as outside.
fn top_level(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let bytes = text.as_bytes();
    let (mut at, mut depth) = (0, 0usize);
    std::iter::from_fn(move || {
        loop {
            let (index, byte) = (at, *bytes.get(at)?);
            at += 1;
            let outside = depth == 0;
            match byte {
                b'"' => {
                    at = after_string(bytes, index);
                    continue;
                }
                b'(' | b'[' | b'{' | b'<' => depth += 1,
                b')' | b']' | b'}' | b'>' => depth = depth.saturating_sub(1),
                _ => {}
            }
            if outside || depth == 0 {
                return Some((index, byte));
            }
        }
    })
}

/// The index of the first `wanted` outside brackets and strings.
pub(crate) fn find_top_level(text: &str, wanted: &str) -> Option<usize> {
    let mut indexes = top_level(text).map(|(index, _)| index);
    indexes.find(|&index| text.as_bytes()[index..].starts_with(wanted.as_bytes()))
}

/// Splits text that starts with a bracket into what the bracket holds and what follows it.
pub(crate) fn split_bracket(text: &str) -> Option<(&str, &str)> {
    let (close, _) = top_level(text).nth(1)?;
    Some((text.get(1..close)?, text.get(close + 1..)?))
}

/// The items of a comma-separated list.
pub(crate) fn list(text: &str) -> Vec<&str> {
    let commas = top_level(text).filter(|&(_, byte)| byte == b',');
    let mut start = 0;
    let ends = commas.map(|(index, _)| index).chain([text.len()]);
    ends.map(|end| text[std::mem::replace(&mut start, end + 1)..end].trim())
        .filter(|item| !item.is_empty())
        .collect()
}

/// Splits off the first word. Brackets and strings do not end a word.
pub(crate) fn split_word(text: &str) -> (&str, &str) {
    match top_level(text).find(|&(_, byte)| byte == b' ') {
        Some((space, _)) => (&text[..space], text[space..].trim_start()),
        None => (text, ""),
    }
}

/// All the words, as [`split_word`] sees them.
pub(crate) fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let word;
        (word, text) = split_word(text.trim_start());
        (!word.is_empty()).then_some(word)
    })
}

/// Splits off the leading type.
pub(crate) fn split_type(text: &str) -> (&str, &str) {
    match split_word(text) {
        ("ptr", rest) if rest.starts_with("addrspace(") => {
            let (_, rest) = split_word(rest);
            (text[..text.len() - rest.len()].trim_end(), rest)
        }
        split => split,
    }
}

/// The number in `name(number)`, wherever that stands among the words.
pub(crate) fn number_in(text: &str, name: &str) -> Option<u64> {
    words(text).find_map(|word| {
        let number = word.strip_prefix(name)?.strip_prefix('(')?;
        number.strip_suffix(')')?.parse().ok()
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn strings_hide_names_and_commas() {
        let line = r#"ptr @a, [3 x i8] c"@b,", { ptr, ptr } { ptr @"c d", ptr null }"#;
        assert_eq!(symbols(line).collect::<Vec<_>>(), ["a", "c d"]);
        assert_eq!(list(line).len(), 3);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_name_survives_its_token(name in ".{1,12}") {
            let line = format!("call void {}(i32 0)", global(&name));
            prop_assert_eq!(symbols(&line).collect::<Vec<_>>(), [name]);
        }
    }
}
