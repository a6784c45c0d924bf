//! Replaces each `metadirective` with the directive that it chooses.
//!
//! Only clang can evaluate a selector. So a probe of the source gives each choice a name that nothing
//! declares, and clang's errors tell which of them it took.

use std::{collections::HashSet, ops::Range};

use super::{
    lex::{Edit, Tokens},
    pragma::Pragma,
    variant,
};
use crate::target::Device;

const CHOICE: &str = "__offemit_choice_";

/// The tokens of each directive that the pragma can become. An empty one means none.
fn choices(pragma: &Pragma) -> impl Iterator<Item = Range<usize>> {
    pragma
        .clauses
        .iter()
        .map(|clause| match clause.name.as_str() {
            "when" => pragma.split_modifiers(clause.arguments.clone()).1,
            _ => clause.arguments.clone(),
        })
}

pub(super) fn probe(source: &Tokens, pragma: &Pragma, device: Option<&Device>) -> Edit {
    let named = choices(pragma)
        .enumerate()
        .filter(|(_, own)| !own.is_empty());
    let named = named.map(|(number, own)| {
        (
            own,
            format!("parallel num_threads({CHOICE}{}_{number})", pragma.index),
        )
    });
    let traded = device
        .map(|device| variant::trades(pragma, device))
        .unwrap_or_default();
    let mut edits = Vec::from_iter(named);
    // A choice may hold a selector of its own.
    let outside = Vec::from_iter(
        traded
            .into_iter()
            .filter(|trade| !edits.iter().any(|own| own.0.contains(&trade.0.start))),
    );
    edits.extend(outside);
    (source.bytes(pragma.index), pragma.rewritten(edits))
}

/// `diagnostics` are clang's for the probe.
pub(super) fn chosen(source: &Tokens, pragmas: &[&Pragma], diagnostics: &str) -> Vec<Edit> {
    let quoted = diagnostics
        .lines()
        .filter(|line| line.contains("error: "))
        .flat_map(|line| line.split('\''));
    let taken = HashSet::<_>::from_iter(quoted.filter_map(|name| name.strip_prefix(CHOICE)));
    let edit = |pragma: &&Pragma| {
        let is_taken =
            |(number, _): &(usize, _)| taken.contains(&*format!("{}_{number}", pragma.index));
        let text = choices(pragma)
            .enumerate()
            .find(is_taken)
            .map(|(_, own)| pragma.tokens.text(own));
        let line = text
            .filter(|text| text != "nothing")
            .map(|text| format!("#pragma omp {text}"));
        (source.bytes(pragma.index), line.unwrap_or_default())
    };
    pragmas.iter().map(edit).collect()
}
