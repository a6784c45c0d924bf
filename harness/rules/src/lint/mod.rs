//! Finds lines that look like rules but never run: misspelt directives and unused prefixes.

mod judge;
mod run_lines;
mod suspect;

use std::collections::BTreeSet;

use judge::Judge;
use run_lines::RunPrefixes;
pub use run_lines::{lit_commands, split_commands};
use suspect::Suspect;

use super::{
    directive::{Meaning, Scanner, is_word},
    printable,
};

/// A line that silently never runs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Lint {
    /// Counted from 1.
    pub line: usize,
    /// In bytes, counted from 1.
    pub column: usize,
    /// What is wrong, and what was probably meant.
    pub message: String,
}

/// Lints a check file. A prefix is in use if it is in `enabled` or a RUN line enables it.
pub fn lint(text: &[u8], enabled: &[String]) -> Vec<Lint> {
    lint_ignoring(text, enabled, &[])
}

/// Like [`lint`]. The words of `comments` hide the rest of their line, as `COM:` and `RUN:` do.
pub fn lint_ignoring(text: &[u8], enabled: &[String], comments: &[&str]) -> Vec<Lint> {
    let text = String::from_utf8_lossy(text);
    let lines: Vec<_> = text.lines().collect();
    let run = RunPrefixes::read(&text);
    let enabled = valid(enabled.iter().chain(&run.checks).map(String::as_str));
    let comments = valid(
        run.comments
            .iter()
            .map(String::as_str)
            .chain(["COM", "RUN"])
            .chain(comments.iter().copied()),
    );

    let (mut rules, mut taken, mut lints) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    // Each RUN line sees only its own prefixes, so one prefix must not hide another.
    for prefix in enabled.iter().map(std::slice::from_ref).chain([&[][..]]) {
        for directive in Scanner::new(text.as_bytes(), prefix, &comments) {
            let line = directive.line;
            taken.insert(line);
            match directive.meaning {
                Meaning::Comment => {}
                Meaning::Rule { .. } => _ = rules.insert(line),
                Meaning::Malformed(reason) => {
                    let head = printable(&directive.text[..directive.head]);
                    let column = lines[line - 1].find(&head).unwrap_or_default() + 1;
                    lints.insert(Lint {
                        line,
                        column,
                        message: format!("`{head}` is malformed: {reason}"),
                    });
                }
            }
        }
    }
    // `A_NOT:` is not a mistake if `A_NOT` is a prefix too.
    lints.retain(|lint| !rules.contains(&lint.line));

    let idle = (1..)
        .zip(lines)
        .filter(|(number, _)| !taken.contains(number));
    let suspects: Vec<_> = idle
        .filter_map(|(number, line)| Suspect::in_line(number, line))
        .collect();
    let evident = suspects
        .iter()
        .filter(|suspect| suspect.is_evident_rule())
        .map(|suspect| suspect.stem)
        .collect();
    let judge = Judge {
        enabled,
        open_ended: &run.open_ended,
        rules,
        evident,
    };
    for suspect in &suspects {
        lints.extend(judge.complaint(suspect).map(|message| Lint {
            line: suspect.line,
            column: suspect.column,
            message,
        }));
    }
    lints.into_iter().collect()
}

fn valid<'a>(prefixes: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let distinct: BTreeSet<_> = prefixes
        .filter(|prefix| !prefix.is_empty() && prefix.bytes().all(is_word))
        .collect();
    distinct.into_iter().collect()
}
