//! Works out which names mean different things to the host pass and the device pass.
//!
//! A name does if its declarations differ between the two texts, if they hold a construct that
//! each target resolves in its own way, or if they use another such name. Names are matched by
//! spelling alone, so overloads and namespaces make the answer err towards "differs".

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use rustc_hash::FxHashMap;

use super::{
    PassText,
    fragment::is_name,
    outline::{Declaration, EVERYTHING, UNNAMED},
    tokens::is_identifier,
};
use crate::audit::{flow::hash, mark};

/// Types and builtins whose size or value depends on the architecture.
#[rustfmt::skip]
const ARCHITECTURAL: [&str; 13] = [
    "__builtin_va_list", "__float128", "_Float16", "__fp16", "__bf16", "__ibm128", "__int128",
    "__int128_t", "__uint128_t", "__atomic_always_lock_free", "__atomic_is_lock_free",
    "__c11_atomic_is_lock_free", "__builtin_omp_required_simd_align",
];

/// Why the source lets two passes compile something differently.
#[derive(Clone, Copy)]
pub(crate) struct Reason<'t> {
    /// The name whose declaration is the cause, or `None` for the region itself.
    pub(super) name: Option<&'t str>,
    /// The construct that it holds, or `None` if its text differs.
    pub(super) construct: Option<&'t str>,
}

impl fmt::Display for Reason<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name {
            Some(name) if is_identifier(name) => {
                write!(out, "the region depends on `{name}`, which")?
            }
            Some(kind) => write!(out, "the region depends on {kind} that")?,
            None => out.write_str("the region")?,
        }
        match self.construct {
            Some(construct) => write!(out, " uses `{construct}`"),
            None => out.write_str(" has different text in the two passes"),
        }
    }
}

/// The names that differ, each with the first cause that was found.
pub(super) type Differing<'t> = FxHashMap<&'t str, Reason<'t>>;

/// The first construct that resolves differently for the host and the device, though its text is
/// the same. Types do that only if the two have different architectures.
pub(super) fn construct<'t>(
    texts: impl Iterator<Item = &'t str>,
    same_architecture: bool,
) -> Option<&'t str> {
    let mut previous = "";
    texts.into_iter().find_map(
        |text| match (std::mem::replace(&mut previous, text), text) {
            (_, "metadirective") => Some(text),
            ("declare", "variant") => Some("declare variant"),
            _ if same_architecture => None,
            ("long", "double") | ("double", "long") => Some("long double"),
            ("aligned" | "__aligned__", ")" | "," | "]") => Some("aligned"),
            _ if is_long_double_literal(text) => Some("long double"),
            _ => ARCHITECTURAL.contains(&text).then_some(text),
        },
    )
}

fn is_long_double_literal(token: &str) -> bool {
    let exponents = if token.starts_with("0x") {
        ['p', 'P']
    } else {
        ['e', 'E']
    };
    token.ends_with(['l', 'L'])
        && token.starts_with(|first: char| first.is_ascii_digit() || first == '.')
        && (token.contains('.') || token.contains(exponents))
}

/// What the declarations of one name have shown so far.
#[derive(Default)]
struct NameSummary<'t> {
    /// The hashes of the declarations, by side.
    texts: [BTreeSet<u64>; 2],
    construct: Option<&'t str>,
    /// The construct that every system function of this name has, such as `long double` for `sqrtl`
    /// but not for the overloaded `sqrt`. It is `None` until such a function is met.
    in_every_overload: Option<Option<&'t str>>,
}

/// The names among `declarations` that differ. `outer` holds those of the enclosing scope.
pub(super) fn differing<'t>(
    passes: &[PassText<'t>; 2],
    declarations: [&[Declaration<'t>]; 2],
    outer: &Differing<'t>,
    same_architecture: bool,
) -> Differing<'t> {
    let mut summaries: BTreeMap<&str, NameSummary<'t>> = BTreeMap::new();
    // For each name, the declarations that use it.
    let mut users: FxHashMap<&str, Vec<&Declaration<'t>>> = FxHashMap::default();
    let mut pending = Vec::new();
    for (side, pass) in passes.iter().enumerate() {
        for declaration in declarations[side] {
            let texts = || declaration.texts(&pass.tokens);
            let is_system = pass.is_system(declaration.span.start);
            let is_library_call = is_system && declaration.is_function;
            // The templates of a standard library lead to every type, `long double` included, and
            // the body of a library function does not change the code that calls it.
            let is_opaque = is_system && declaration.is_template || is_library_call;
            let names = if is_system {
                library_names(pass, declaration)
            } else {
                &declaration.names
            };
            let text = texts().fold(declaration.scope, |all, text| hash((all, text)));
            let found = construct(texts(), same_architecture);
            for name in names {
                let summary = summaries.entry(name).or_default();
                if is_library_call {
                    let common = summary.in_every_overload.unwrap_or(found).and(found);
                    summary.in_every_overload = Some(common);
                }
                // The comparison of kernels already allows for these calls.
                if is_library_call && mark::is_provided(name) {
                    continue;
                }
                summary.texts[side].insert(text);
                let variant = declaration.has_variant.then_some("declare variant");
                summary.construct = summary
                    .construct
                    .or(variant)
                    .or(found.filter(|_| !is_opaque));
            }
            if is_opaque || names.is_empty() {
                continue;
            }
            for used in texts()
                .filter(|text| is_name(text))
                .chain(declaration.classes.iter().copied())
            {
                let users = users.entry(used).or_default();
                if users.is_empty() {
                    pending.extend(outer.get(used).map(|reason| (used, *reason)));
                }
                if users
                    .last()
                    .is_none_or(|last| !std::ptr::eq(*last, declaration))
                {
                    users.push(declaration);
                }
            }
        }
    }
    let mut differing = Differing::default();
    for (name, summary) in summaries {
        let construct = summary.construct.or(summary.in_every_overload.flatten());
        if construct.is_some() || summary.texts[0] != summary.texts[1] {
            let reason = Reason {
                name: Some(name),
                construct,
            };
            differing.insert(name, reason);
            pending.push((name, reason));
        }
    }
    while let Some((name, reason)) = pending.pop() {
        for user in users.remove(name).unwrap_or_default() {
            for name in &user.names {
                differing.entry(name).or_insert_with(|| {
                    pending.push((name, reason));
                    reason
                });
            }
        }
    }
    differing
}

/// The names whose meaning a declaration in a system header is part of.
fn library_names<'d, 't>(pass: &PassText<'t>, declaration: &'d Declaration<'t>) -> &'d [&'t str] {
    let texts = || declaration.texts(&pass.tokens);
    // Code that uses `numeric_limits<long double>` has to name that type itself.
    let head = pass.tokens.texts(declaration.class_head.clone());
    let is_specialization =
        declaration.is_template && construct(head.chain(texts()), false).is_some();
    match () {
        () if is_specialization => &[],
        () if declaration
            .names
            .iter()
            .any(|name| matches!(*name, EVERYTHING | UNNAMED)) =>
        {
            &[]
        }
        () if !declaration.is_function || declaration.classes.is_empty() => &declaration.names,
        // Member functions have common names such as `max`, so they go by their class. Only one
        // that yields a constant can change the code of its caller.
        () if ["static", "constexpr"]
            .iter()
            .all(|word| texts().any(|text| text == *word)) =>
        {
            &declaration.classes
        }
        () => &[],
    }
}
