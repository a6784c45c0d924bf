//! A task inside a region, which must be told to share the globals that it uses.

use super::{
    lex::{Edit, Tokens},
    marker,
    pragma::Pragma,
    statement,
};

const DATA_SHARING: [&str; 6] = [
    "shared",
    "private",
    "firstprivate",
    "lastprivate",
    "reduction",
    "in_reduction",
];

pub(super) struct Task(pub(super) Pragma);

impl Task {
    /// Adds a variable with static storage to its `shared` clause, as its body spells it. Returns
    /// whether that is new.
    pub(super) fn share(&mut self, tokens: &Tokens, name: &str) -> bool {
        let start = self.0.index + 1;
        let mut body = start..statement::end(tokens, start).unwrap_or(start);
        let is_use =
            |&at: &usize| tokens.is(at, name) && !matches!(tokens.get(at - 1), b"." | b"->");
        let Some(last) = body.find(is_use) else {
            return false;
        };
        let spelling = tokens.on_one_line(tokens.qualified(last));
        let mut statement = (start..last).rev().take_while(|&at| !tokens.is(at, ";"));
        let is_own = statement.any(|at| matches!(tokens.get(at), b"static" | b"extern"));
        if is_own || DATA_SHARING.iter().any(|own| self.0.lists(own, name)) {
            return false;
        }
        self.0 = self.0.clone().with_clause(&format!("shared({spelling})"));
        true
    }

    /// Replaces its pragma, with a marker before it that has its number.
    pub(super) fn edits(&self, tokens: &Tokens, number: usize) -> [Edit; 2] {
        let at = self.0.index;
        [
            tokens.inserted_before(at, [marker::before_statement(marker::TASK, number)]),
            (tokens.bytes(at), self.0.rewritten(Vec::new())),
        ]
    }
}
