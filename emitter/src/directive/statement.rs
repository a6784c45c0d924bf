//! Finds where a statement ends, without parsing expressions.

use super::{
    lex::{TokenKind, Tokens},
    pragma::Pragma,
};

/// How deep `if` and `do` may nest without braces, and namespaces and classes with them.
pub(super) const MOST_NESTING: usize = 256;

/// The directives that have no statement of their own.
const STANDALONE: [&str; 12] = [
    "barrier",
    "taskwait",
    "taskyield",
    "flush",
    "cancel",
    "cancellation",
    "depobj",
    "scan",
    "error",
    "target update",
    "target enter data",
    "target exit data",
];

/// The index after the statement that starts at `at`, unless it nests too deeply.
pub(super) fn end(tokens: &Tokens, at: usize) -> Option<usize> {
    end_within(tokens, at, MOST_NESTING)
}

fn end_within(tokens: &Tokens, mut at: usize, depth: usize) -> Option<usize> {
    let depth = depth.checked_sub(1)?;
    loop {
        if tokens.kind(at) == Some(TokenKind::Pragma) {
            if Pragma::at(tokens, at)
                .is_some_and(|pragma| STANDALONE.contains(&pragma.name.as_str()))
            {
                return Some(at + 1);
            }
            at += 1;
            continue;
        }
        at = match tokens.get(at) {
            b"{" => return Some(tokens.after(at)),
            b"if" => {
                let condition = at + 1 + usize::from(tokens.is(at + 1, "constexpr"));
                let then = end_within(tokens, tokens.after(condition), depth)?;
                if !tokens.is(then, "else") {
                    return Some(then);
                }
                then + 1
            }
            b"for" | b"while" | b"switch" => tokens.after(at + 1),
            b"do" => return Some(after_semicolon(tokens, end_within(tokens, at + 1, depth)?)),
            b"try" => {
                let mut end = tokens.after(at + 1);
                while tokens.is(end, "catch") {
                    end = tokens.after(tokens.after(end + 1));
                }
                return Some(end);
            }
            b"[" if tokens.is(at + 1, "[") => tokens.after(at),
            _ if tokens.is_identifier(at) && tokens.is(at + 1, ":") => at + 2,
            _ => return Some(after_semicolon(tokens, at)),
        };
    }
}

fn after_semicolon(tokens: &Tokens, start: usize) -> usize {
    let found = tokens
        .top_level(start..tokens.len())
        .find(|&at| matches!(tokens.get(at), b";" | b"}"));
    found.map_or(tokens.len(), |at| at + 1)
}

/// The directive that is the whole body of `outer`, if there is one.
pub(super) fn only_directive_in(tokens: &Tokens, outer: &Pragma) -> Option<Pragma> {
    let start = outer.index + 1;
    let outer_end = end(tokens, start)?;
    let first = (start..outer_end).find(|&at| !matches!(tokens.get(at), b"{" | b";"))?;
    let inner = Pragma::at(tokens, first)
        .filter(|inner| !STANDALONE[..4].contains(&inner.name.as_str()))?;
    (end(tokens, first)?..outer_end)
        .all(|at| matches!(tokens.get(at), b"}" | b";"))
        .then_some(inner)
}
