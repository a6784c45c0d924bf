//! Lets an orphaned worksharing construct name a reference in a clause that needs a shared variable.
//!
//! The front end takes each parameter and local there for private, even if it is a reference to a
//! shared variable. Inside a `parallel` it does not, so the construct gets one, which
//! `unit::orphans` takes away again.

use super::{
    lex::{Edit, Tokens},
    marker,
    pragma::Pragma,
    statement,
};
use crate::error::Result;

const NEED_SHARED: [&str; 3] = ["reduction", "firstprivate", "lastprivate"];

pub(super) fn enclosed(tokens: &Tokens) -> Result<Vec<Edit>> {
    let (mut edits, mut team_end) = (Vec::new(), 0);
    for pragma in (0..tokens.len()).filter_map(|at| Pragma::at(tokens, at)) {
        let at = pragma.index;
        let end = || statement::end(tokens, at + 1).unwrap_or(at);
        if pragma.has("parallel") && at >= team_end {
            team_end = end();
        }
        let shares_work = ["for", "for simd", "sections", "single"].contains(&pragma.name.as_str());
        let mut items = NEED_SHARED
            .iter()
            .flat_map(|name| pragma.variables_in(name));
        if !shares_work || at < team_end || !items.any(|name| is_reference(tokens, at, &name)) {
            continue;
        }
        // The `parallel` would make a task share the locals that it should copy.
        if (at..end()).any(|at| Pragma::at(tokens, at).is_some_and(|own| own.starts_tasks())) {
            return Err(pragma.location.unsupported(
                "a task in an orphaned construct with a reference in a data-sharing clause",
            ));
        }
        let lines = [
            marker::before_statement(marker::ORPHAN, 0),
            "#pragma omp parallel".into(),
        ];
        edits.push(tokens.inserted_before(at, lines));
    }
    Ok(edits)
}

/// Whether the name is declared as a reference before `at`, as in `int &sum` or `int (&row)[3]`.
fn is_reference(tokens: &Tokens, at: usize, name: &str) -> bool {
    let is_declared = |&at: &usize| {
        let follows_type = |at: usize| {
            tokens.is_identifier(at - 1) && !matches!(tokens.get(at - 1), b"return" | b"else")
                || matches!(tokens.get(at - 1), b">" | b"*" | b"&")
        };
        tokens.is(at, name)
            && matches!(tokens.get(at + 1), b"," | b")" | b"=" | b"{" | b";" | b"[")
            && (follows_type(at - 1) && tokens.is(at - 1, "&")
                || tokens.is(at - 1, "&") && tokens.is(at + 1, ")") && tokens.is(at + 2, "[")
                || tokens.is_identifier(at - 1) && follows_type(at))
    };
    let declaration = (2..at).rev().find(is_declared);
    declaration.is_some_and(|at| tokens.is(at - 1, "&"))
}
