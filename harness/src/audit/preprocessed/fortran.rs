//! Finds the declarations and target regions in what flang's preprocessor prints.
//!
//! Scopes are ignored: a variable that one procedure declares counts for all of them.

use std::ops::Range;

use super::{
    outline::{Declaration, EVERYTHING, Outline, is_target_directive},
    tokens::{PRAGMA, SourceTokens, is_identifier},
};

/// Words that start a declaration without `::`.
#[rustfmt::skip]
const DECLARING: [&str; 11] = [
    "integer", "real", "double", "complex", "logical", "character", "type", "parameter",
    "dimension", "common", "data",
];

/// Rewrites the text so that it reads like C: one statement on each line, in lower case, ended by
/// a semicolon, with directives as pragmas. flang puts a line marker after each continued line.
pub(super) fn respell(text: &str) -> String {
    let joined = text.replace("&\n     &", "").replace("&\n!$omp&", "");
    let respell_line = |line: &str| match line.to_lowercase().strip_prefix("!$omp") {
        _ if line.starts_with('#') || line.trim().is_empty() => format!("{line}\n"),
        Some(directive) => format!("{PRAGMA} omp {directive}\n"),
        None => format!("{};\n", line.to_lowercase()),
    };
    joined.lines().map(respell_line).collect()
}

pub(super) fn outline<'t>(tokens: &SourceTokens<'t>) -> Outline<'t> {
    let mut statements = Vec::new();
    let mut start = 0;
    for index in tokens.outermost(0..tokens.len()) {
        if matches!(tokens.at(index), ";" | PRAGMA) {
            statements.push(start..tokens.after(index));
            start = tokens.after(index);
        }
    }
    let mut declarations: Vec<Declaration<'t>> = Vec::new();
    // The procedures and derived types that have not ended yet.
    let mut open: Vec<usize> = Vec::new();
    for span in &statements {
        let words: Vec<_> = tokens
            .outermost(span.clone())
            .map(|at| tokens.at(at))
            .collect();
        let opens = |keyword: &[&str]| matches!(keyword[0], "subroutine" | "function" | "program");
        let names = match words[..] {
            [
                "end",
                ";" | "subroutine" | "function" | "program" | "type",
                ..,
            ]
            | [
                "endsubroutine" | "endfunction" | "endprogram" | "endtype",
                ..,
            ] => {
                if let Some(ended) = open.pop() {
                    declarations[ended].span.end = span.end;
                }
                continue;
            }
            ["use" | "implicit", ..] => vec![EVERYTHING],
            ["type", second, .., name, ";"] | ["type", second @ name, ";"]
                if !matches!(second, "(" | "is" | "=") =>
            {
                open.push(declarations.len());
                vec![name]
            }
            _ => match words
                .windows(2)
                .find(|pair| opens(pair) && is_identifier(pair[1]))
            {
                Some(pair) => {
                    open.push(declarations.len());
                    // flang calls the main program `_QQmain`, whatever its name.
                    vec![if pair[0] == "program" {
                        "main"
                    } else {
                        pair[1]
                    }]
                }
                None => variables(tokens, span.clone(), &words),
            },
        };
        if !names.is_empty() {
            declarations.push(Declaration::over(span.clone(), names));
        }
    }
    let directives =
        (0..statements.len()).filter(|at| is_target_directive(tokens, statements[*at].start));
    Outline {
        declarations,
        regions: directives
            .map(|at| region(tokens, &statements[at..]))
            .collect(),
    }
}

/// The names that a statement declares. `words` are its tokens outside parentheses.
fn variables<'t>(tokens: &SourceTokens<'t>, span: Range<usize>, words: &[&'t str]) -> Vec<&'t str> {
    match words.iter().position(|word| *word == "::") {
        Some(colons) => {
            let pairs = words[colons..].windows(2);
            pairs
                .filter(|pair| matches!(pair[0], "::" | ","))
                .map(|pair| pair[1])
                .collect()
        }
        None if words.first().is_some_and(|first| DECLARING.contains(first)) => {
            let names = tokens.texts(span).filter(|word| is_identifier(word));
            names.filter(|word| !DECLARING.contains(word)).collect()
        }
        None => Vec::new(),
    }
}

/// The region that starts with the first statement. `end target` closes it. A loop construct needs
/// none, and then it is taken to reach the next region or the end of its procedure.
fn region(tokens: &SourceTokens<'_>, statements: &[Range<usize>]) -> Range<usize> {
    let end = statements[1..]
        .iter()
        .map(|span| span.start)
        .find(
            |&start| match [0, 1, 2, 3].map(|ahead| tokens.at(start + ahead)) {
                [PRAGMA, _, "end", "target"] | [PRAGMA, _, "endtarget", _] => true,
                ["end", ";" | "subroutine" | "function" | "program", ..] => true,
                _ => is_target_directive(tokens, start),
            },
        );
    statements[0].start..end.unwrap_or(tokens.len())
}
