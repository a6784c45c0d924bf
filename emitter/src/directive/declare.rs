//! Rewrites `declare target` so that the front end's IR shows which symbols it covers.
//!
//! Each declaration in a block gets an annotation attribute. A list gets a function that passes
//! each item's address to a marker.

use std::ops::Range;

use super::{
    lex::Tokens,
    marker::{DECLARE, LIST, PREFIX},
    pragma::Pragma,
    scope::Outline,
};
use crate::error::Location;

/// Whether `device_type` puts a declaration on the host, on the device or on both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Side {
    #[default]
    Both,
    Host,
    Device,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Listing {
    To,
    Link,
    /// An `allocate` directive puts the variable in this address space of a GPU.
    Allocated(u64),
}

/// What a directive says about each of its items. Markers and annotations refer to it by index.
#[derive(Clone, Debug)]
pub(crate) struct DeclareTarget {
    pub(crate) listing: Listing,
    pub(crate) side: Side,
    pub(crate) indirect: bool,
    pub(crate) location: Location,
    pub(super) token: usize,
}

impl DeclareTarget {
    pub(super) fn new(pragma: &Pragma, listing: Listing) -> Self {
        let argument = |name| {
            pragma
                .clause(name)
                .map(|clause| pragma.tokens.text(clause.arguments.clone()))
        };
        let side = match argument("device_type").as_deref() {
            Some("host") => Side::Host,
            Some("nohost") => Side::Device,
            _ => Side::Both,
        };
        let indirect =
            argument("indirect").is_some_and(|value| !matches!(value.as_str(), "false" | "0"));
        Self {
            listing,
            side,
            indirect,
            location: pragma.location.clone(),
            token: pragma.index,
        }
    }
}

/// The lists of a `declare target` or `allocate` directive. A block has none.
pub(super) fn lists(pragma: &Pragma) -> Vec<(Listing, Vec<String>)> {
    let items = |range: Range<usize>| {
        pragma
            .split_list(range)
            .into_iter()
            .map(|item| pragma.tokens.text(item))
            .collect()
    };
    let direct = match pragma
        .clause("allocator")
        .map(|clause| pragma.tokens.get(clause.arguments.start))
    {
        Some(b"omp_pteam_mem_alloc") => Some(Listing::Allocated(3)),
        Some(b"omp_const_mem_alloc") => Some(Listing::Allocated(4)),
        _ => (pragma.name != "allocate").then_some(Listing::To),
    };
    let clauses = pragma
        .clauses
        .iter()
        .filter_map(|clause| match clause.name.as_str() {
            "to" | "enter" => Some((Listing::To, clause.arguments.clone())),
            "link" => Some((Listing::Link, clause.arguments.clone())),
            _ => None,
        });
    direct
        .zip(pragma.arguments.clone())
        .into_iter()
        .chain(clauses)
        .map(|(listing, range)| (listing, items(range)))
        .collect()
}

/// The pragma without the clauses that would make the front end omit a definition or write an
/// entry.
pub(super) fn for_front_end(pragma: &Pragma) -> String {
    let ours = pragma
        .clauses
        .iter()
        .filter(|clause| matches!(clause.name.as_str(), "device_type" | "indirect"));
    let with_comma = |whole: &Range<usize>| {
        whole.start..whole.end + usize::from(pragma.tokens.is(whole.end, ","))
    };
    pragma.rewritten(
        ours.map(|clause| (with_comma(&clause.whole), String::new()))
            .collect(),
    )
}

/// Statements that name the items.
pub(super) fn list_calls(index: usize, items: &[String]) -> String {
    items
        .iter()
        .map(|item| {
            format!("{DECLARE}({index}, (const volatile void *)__builtin_addressof({item})); ")
        })
        .collect()
}

/// A function that passes the items to a marker. `unique` makes its name distinct.
pub(super) fn list_marker(index: usize, unique: usize, items: &[String]) -> String {
    format!(
        "__attribute__((used)) static void {LIST}{index}_{unique}(void) {{ {}}}",
        list_calls(index, items)
    )
}

fn annotation(index: usize) -> String {
    format!("__attribute__((annotate(\"{PREFIX}{index}\")))")
}

pub(super) fn open_block(index: usize) -> String {
    format!(
        "#pragma clang attribute offemit.push ({}, apply_to = any(function, variable(is_global)))",
        annotation(index)
    )
}

pub(super) const CLOSE_BLOCK: &str = "#pragma clang attribute offemit.pop";

/// Text to insert, with its byte offset, for the declarations that a block's annotation misses.
pub(super) fn block_insertions(
    tokens: &Tokens,
    outline: &Outline,
    index: usize,
    block: Range<usize>,
    in_class: bool,
) -> Vec<(usize, String)> {
    let insertions = outline.within(block).iter().filter_map(|declaration| {
        let Range { start, end } = declaration.tokens;
        let has = |word| tokens.top_level(start..end).any(|at| tokens.is(at, word));
        if in_class {
            // `#pragma clang attribute` is not allowed in a class.
            let skipped = ["using", "typedef", "friend", "static_assert", "template"]
                .into_iter()
                .any(has);
            let member = has("static")
                || declaration
                    .declared(tokens)
                    .iter()
                    .any(|&name| tokens.is(name + 1, "("));
            return (member && !skipped)
                .then(|| (tokens.bytes(start).start, annotation(index) + " "));
        }
        // Only definitions show their annotations in the IR.
        let variables = declaration
            .declared(tokens)
            .into_iter()
            .filter(|&name| !tokens.is(name + 1, "("));
        let variables: Vec<_> = variables
            .map(|name| tokens.word(name).into_owned())
            .collect();
        let external =
            has("extern") && !has("template") && !has("operator") && tokens.is(end - 1, ";");
        (external && !variables.is_empty()).then(|| {
            (
                tokens.bytes(end - 1).end,
                list_marker(index, start, &variables),
            )
        })
    });
    insertions.collect()
}
