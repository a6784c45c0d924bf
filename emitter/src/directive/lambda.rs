//! Moves a namespace-scope lambda that has a region into a function, which returns it.
//!
//! The front end names a region after the function around it, and crashes if there is none.

use super::{
    construct::Kind,
    lex::{Edit, Tokens},
    pragma::Pragma,
    scope::{Declaration, Outline},
};

pub(super) fn in_functions(tokens: &Tokens) -> Vec<Edit> {
    let outline = Outline::of(tokens).unwrap_or_default();
    let at_namespace_scope = outline
        .declarations
        .iter()
        .filter(|own| !own.scope.is_class);
    at_namespace_scope
        .filter_map(|declaration| in_function(tokens, declaration))
        .flatten()
        .collect()
}

/// Handles a declaration such as `static auto name = [](int n) { … };`.
fn in_function(tokens: &Tokens, declaration: &Declaration) -> Option<[Edit; 2]> {
    let mut all = declaration.tokens.clone();
    let (start, semicolon) = (all.start, all.end - 1);
    let is_specifier = |at| {
        ["static", "inline", "const", "constexpr", "auto"]
            .iter()
            .any(|word| tokens.is(at, word))
    };
    let name = all.find(|&at| !is_specifier(at))?;
    let has = |word| (start..name).any(|at| tokens.is(at, word));
    let is_region = |pragma| Kind::of(&pragma) == Some(Kind::Region);
    let applies = has("auto")
        && tokens.is(name + 1, "=")
        && tokens.is(name + 2, "[")
        && declaration.declared(tokens) == [name]
        && all.filter_map(|at| Pragma::at(tokens, at)).any(is_region);
    if !applies {
        return None;
    }
    let function = format!("__lambda_{}()", tokens.word(name));
    let linkage = if has("inline") { "inline" } else { "static" };
    let constness = if has("constexpr") { "constexpr" } else { "" };
    let head = tokens.on_one_line(start..name + 2);
    let opening = format!("{linkage} {constness} auto {function} {{ return");
    let resume = tokens.line_marker(name + 1, tokens.marker(name + 1).system);
    Some([
        (
            tokens.extent(start..name + 2),
            format!("{opening}\n{resume}"),
        ),
        (tokens.bytes(semicolon), format!("; }} {head} {function};")),
    ])
}
