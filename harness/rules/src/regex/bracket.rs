//! Parses bracket expressions such as `[^,[:space:]a-f]`.

use super::ByteSet;
use crate::cursor::Cursor;

const UNCLOSED: &str = "`[` has no closing `]`";

/// POSIX's names for the ASCII characters below `0`, in order; `/` separates synonyms.
const LOW_NAMES: &str = "NUL SOH STX ETX EOT ENQ ACK BEL/alert BS/backspace HT/tab LF/newline \
    VT/vertical-tab FF/form-feed CR/carriage-return SO SI DLE DC1 DC2 DC3 DC4 NAK SYN ETB CAN EM \
    SUB ESC IS4/FS IS3/GS IS2/RS IS1/US space exclamation-mark quotation-mark number-sign \
    dollar-sign percent-sign ampersand apostrophe left-parenthesis right-parenthesis asterisk \
    plus-sign comma hyphen/hyphen-minus period/full-stop slash/solidus";

/// Runs of consecutive named characters, each with the code of its first character.
const NAMES: [(u8, &str); 4] = [
    (0, LOW_NAMES),
    (
        b'0',
        "zero one two three four five six seven eight nine colon semicolon less-than-sign \
        equals-sign greater-than-sign question-mark commercial-at",
    ),
    (
        b'[',
        "left-square-bracket backslash/reverse-solidus right-square-bracket \
        circumflex/circumflex-accent underscore/low-line grave-accent",
    ),
    (
        b'{',
        "left-brace/left-curly-bracket vertical-line right-brace/right-curly-bracket tilde DEL",
    ),
];

/// Parses what follows the opening `[`.
pub(super) fn parse(cursor: &mut Cursor, ignore_case: bool) -> Result<ByteSet, &'static str> {
    let negated = cursor.eat("^");
    let mut set = ByteSet::default();
    if cursor.eat("]") {
        set.insert(b']');
    } else if cursor.eat("-") {
        set.insert(b'-');
    }
    while !cursor.eat("]") {
        if cursor.eat("-]") {
            set.insert(b'-');
            break;
        }
        term(cursor, &mut set)?;
    }
    if ignore_case {
        for letter in b'a'..=b'z' {
            if set.contains(letter) || set.contains(letter.to_ascii_uppercase()) {
                set.insert(letter);
                set.insert(letter.to_ascii_uppercase());
            }
        }
    }
    Ok(if negated { set.negated() } else { set })
}

fn term(cursor: &mut Cursor, set: &mut ByteSet) -> Result<(), &'static str> {
    if cursor.sees("-") {
        return Err("`-` in brackets must come first, last or in a range");
    }
    if cursor.eat("[:") {
        let member = class(cursor.take_while(|byte| byte.is_ascii_alphabetic()))
            .filter(|_| cursor.eat(":]"))
            .ok_or("unknown character class")?;
        (0..128).filter(member).for_each(|byte| set.insert(byte));
    } else if cursor.eat("[=") {
        if cursor.sees("-") || cursor.sees("]") {
            return Err("unknown character name");
        }
        set.insert(named(cursor, "=]")?);
    } else {
        let first = character(cursor)?;
        let is_range = !cursor.sees("-]") && cursor.eat("-");
        let last = if is_range { character(cursor)? } else { first };
        // FileCheck orders bytes as signed characters.
        let range = first.cast_signed()..=last.cast_signed();
        if range.is_empty() {
            return Err("a range in brackets runs backwards");
        }
        range.for_each(|byte| set.insert(byte.cast_unsigned()));
    }
    Ok(())
}

fn character(cursor: &mut Cursor) -> Result<u8, &'static str> {
    if cursor.eat("[.") {
        named(cursor, ".]")
    } else {
        cursor.bump().ok_or(UNCLOSED)
    }
}

fn named(cursor: &mut Cursor, end: &str) -> Result<u8, &'static str> {
    let name = cursor.take_until(end).ok_or(UNCLOSED)?;
    if let [byte] = name {
        return Ok(*byte);
    }
    NAMES
        .iter()
        .flat_map(|(first, names)| names.split(' ').zip(*first..))
        .find(|(synonyms, _)| synonyms.split('/').any(|known| known.as_bytes() == name))
        .map(|(_, byte)| byte)
        .ok_or("unknown character name")
}

fn class(name: &[u8]) -> Option<fn(&u8) -> bool> {
    Some(match name {
        b"alnum" => u8::is_ascii_alphanumeric,
        b"alpha" => u8::is_ascii_alphabetic,
        b"blank" => |byte| matches!(byte, b' ' | b'\t'),
        b"cntrl" => |byte| *byte != 0 && byte.is_ascii_control(),
        b"digit" => u8::is_ascii_digit,
        b"graph" => u8::is_ascii_graphic,
        b"lower" => u8::is_ascii_lowercase,
        b"print" => |byte| matches!(byte, b' '..=b'~'),
        b"punct" => u8::is_ascii_punctuation,
        b"space" => |byte| matches!(byte, b' ' | b'\t'..=b'\r'),
        b"upper" => u8::is_ascii_uppercase,
        b"xdigit" => u8::is_ascii_hexdigit,
        _ => return None,
    })
}
