//! Replaces a constant address by a computed one.

use super::{instruction::CONSTANT_OPERATORS, text};

/// Replaces the token `old` by the local value `new` in an instruction.
///
/// A constant expression cannot hold a local value, so each one around `old` becomes an
/// instruction: `hoist` places it right after the definition of `new`, and returns its result.
pub(crate) fn substitute(
    line: &mut String,
    old: &str,
    new: &str,
    hoist: &mut dyn FnMut(String) -> String,
) {
    let sigil = old.as_bytes()[0];
    loop {
        let Some(mut found) = text::names(line, sigil).find(|name| line[name.clone()] == *old)
        else {
            return;
        };
        let mut value = new.to_owned();
        loop {
            line.replace_range(found.clone(), &value);
            let Some((expression, instruction)) = enclosing_constant(line, found.start) else {
                break;
            };
            (found, value) = (expression, hoist(instruction));
        }
    }
}

/// Where the innermost constant expression around `at` is, and the instruction that does the same.
fn enclosing_constant(line: &str, at: usize) -> Option<(std::ops::Range<usize>, String)> {
    let mut opens = line[..at].rmatch_indices(" (").map(|(space, _)| space + 1);
    let (open, inside) = opens.find_map(|open| {
        let (inside, _) = text::split_bracket(&line[open..])?;
        (at <= open + inside.len()).then_some((open, inside))
    })?;
    let mut head = line[..open].trim_end();
    let operator = loop {
        let word;
        (head, word) = head.rsplit_once(' ')?;
        match word {
            "inbounds" | "nuw" | "nusw" | "nsw" => {}
            _ => {
                break CONSTANT_OPERATORS
                    .into_iter()
                    .find(|&operator| operator == word)?;
            }
        }
    };
    let start = head.len() + 1;
    let operands = match (operator, &text::list(inside)[..]) {
        ("add" | "sub" | "xor", [left, right]) => format!("{left}, {}", text::split_type(right).1),
        _ => inside.to_owned(),
    };
    Some((
        start..open + inside.len() + 2,
        format!("{}{operands}", &line[start..open]),
    ))
}

#[cfg(test)]
mod tests {
    #[test]
    fn nested_constant_expressions_become_instructions() {
        let mut line =
            "call void @f(i64 ptrtoint (ptr getelementptr inbounds (i8, ptr @g, i64 4) to i64), ptr @g)".into();
        let mut hoisted = Vec::new();
        super::substitute(&mut line, "@g", "%g", &mut |instruction| {
            hoisted.push(instruction);
            format!("%{}", hoisted.len())
        });
        assert_eq!(
            hoisted,
            [
                "getelementptr inbounds i8, ptr %g, i64 4",
                "ptrtoint ptr %1 to i64"
            ]
        );
        assert_eq!(line, "call void @f(i64 %2, ptr %g)");
    }
}
