//! Instances of declare-target variable templates, which the front end takes for plain globals.

use std::{collections::HashSet, ops::Range};

use indexmap::IndexSet;

use super::{
    item::qualified_name,
    lex::{Edit, Tokens},
    pragma::Pragma,
    scope::Outline,
    statement,
};

/// An expression that uses a variable without capturing it. It has no `.` or `*`, since a region
/// would try to map their operands.
fn accessor(variable: &str) -> String {
    let call =
        format!("__attribute__((always_inline)) auto &operator()() {{ return {variable}; }}");
    format!("(__extension__({{ struct __offemit_at {{ {call} }}; __offemit_at(); }})())")
}

const MAPS: &[&str] = &["has_device_addr", "map"];
const COPIES: &[&str] = &[
    "firstprivate",
    "in_reduction",
    "is_device_ptr",
    "lastprivate",
    "linear",
    "private",
    "reduction",
];

/// The names of the writable variable templates that a block declares.
pub(super) fn templates(tokens: &Tokens, outline: &Outline, block: Range<usize>) -> Vec<String> {
    let templates = outline.within(block).iter().filter(|declaration| {
        let mut words = tokens
            .top_level(declaration.tokens.clone())
            .take_while(|&at| !tokens.is(at, "{"));
        let other = |at| {
            matches!(
                tokens.get(at),
                b"const" | b"constexpr" | b"using" | b"concept" | b"operator"
            )
        };
        tokens.is(declaration.tokens.start, "template") && !words.any(other)
    });
    let names = templates.flat_map(|declaration| declaration.declared(tokens));
    let variables = names.filter(|&name| {
        !tokens.is(name + 1, "(")
            && !matches!(tokens.get(name - 1), b"struct" | b"class" | b"union")
    });
    variables.map(|name| tokens.word(name).into()).collect()
}

/// Edits that reach instances through an [`accessor`] in the lambdas and constructs of a
/// `declare target` block, where the front end rejects any global that is not declare target.
pub(super) fn accessed_in_block(
    tokens: &Tokens,
    outline: &Outline,
    block: Range<usize>,
    templates: &HashSet<String>,
    is_in_region: impl Fn(usize) -> bool,
) -> Vec<Edit> {
    let closure = |at: usize| match Pragma::at(tokens, at) {
        Some(_) if outline.pragmas.contains_key(&at) => None,
        Some(_) => Some(at + 1..statement::end(tokens, at + 1)?),
        None => lambda_body(tokens, at),
    };
    let closures = Vec::from_iter(block.clone().filter_map(closure));
    let uses = Uses::within(tokens, block, templates);
    uses.through_accessor(HashSet::new(), |at| {
        !is_in_region(at) && closures.iter().any(|own| own.contains(&at))
    })
}

fn lambda_body(tokens: &Tokens, at: usize) -> Option<Range<usize>> {
    let follows_operand = matches!(tokens.get(at - 1), b")" | b"]" | b">")
        || tokens.is_identifier(at - 1) && !tokens.is(at - 1, "return");
    let rest = tokens.after(at);
    let continues = matches!(tokens.get(rest), b"(" | b"{" | b"<" | b"mutable" | b"->");
    if !tokens.is(at, "[") || follows_operand || !continues {
        return None;
    }
    let mut words = tokens.top_level(rest..tokens.len());
    let open = words.find(|&at| matches!(tokens.get(at), b"{" | b";"))?;
    tokens.is(open, "{").then(|| tokens.inside(open))
}

/// The instances that the body of a region or block names.
pub(super) struct Uses<'t> {
    tokens: &'t Tokens,
    body: Range<usize>,
    names: Vec<Range<usize>>,
}

impl<'t> Uses<'t> {
    pub(super) fn of(tokens: &'t Tokens, region: &Pragma, templates: &HashSet<String>) -> Self {
        let body = region.index + 1..statement::end(tokens, region.index + 1).unwrap_or_default();
        Self::within(tokens, body, templates)
    }

    fn within(tokens: &'t Tokens, body: Range<usize>, templates: &HashSet<String>) -> Self {
        let is_instance =
            |&at: &usize| tokens.is(at + 1, "<") && templates.contains(&*tokens.word(at));
        let names = body.clone().filter(is_instance).filter_map(|mut start| {
            while tokens.is(start - 1, "::") && tokens.is_identifier(start - 2) {
                start -= 2;
            }
            start -= usize::from(tokens.is(start - 1, "::"));
            Some(start..qualified_name(tokens, start..body.end)?.1)
        });
        let names = names.collect();
        Self {
            tokens,
            body,
            names,
        }
    }

    /// Adds a `map` to the region for each instance that none of its clauses lists.
    ///
    /// The front end would capture a scalar instance by value. With a `map`, the runtime finds it
    /// present, and the region gets the device's own copy.
    pub(super) fn mapped(&self, region: Pragma) -> Pragma {
        let listed = &listed(&region, MAPS) | &listed(&region, COPIES);
        let names = self.names.iter().map(|name| self.tokens.text(name.clone()));
        let unlisted: IndexSet<_> = names
            .filter(|name| !listed.contains(&squeezed(name)))
            .collect();
        unlisted.iter().fold(region, |region, instance| {
            region.with_clause(&format!("map(alloc : {instance})"))
        })
    }

    /// Edits that reach mapped instances through an [`accessor`], from the first generic lambda on.
    ///
    /// The front end instantiates such a lambda after the region's captures are fixed, and then
    /// rejects any global in it that is not declare target.
    pub(super) fn accessed(&self, region: &Pragma) -> Vec<Edit> {
        let tokens = self.tokens;
        let opens_generic_lambda = |&at: &usize| {
            tokens.is(at - 1, "]")
                && (tokens.is(at, "(") && tokens.inside(at).any(|at| tokens.is(at, "auto"))
                    || tokens.is(at, "<")
                        && ["class", "typename"]
                            .iter()
                            .any(|word| tokens.is(at + 1, word)))
        };
        let Some(from) = self.body.clone().find(opens_generic_lambda) else {
            return Vec::new();
        };
        self.through_accessor(listed(region, COPIES), |at| at >= from)
    }

    fn through_accessor(
        &self,
        mut copied: HashSet<String>,
        is_affected: impl Fn(usize) -> bool,
    ) -> Vec<Edit> {
        let tokens = self.tokens;
        // The accessor would bypass a private copy, so privatized instances are left alone.
        let inner = self.body.clone().filter_map(|at| Pragma::at(tokens, at));
        copied.extend(inner.flat_map(|pragma| listed(&pragma, COPIES)));
        let (mut edits, mut from) = (Vec::new(), 0);
        for name in &self.names {
            let text = tokens.text(name.clone());
            // An instance in `decltype`, or in another's template arguments, is not evaluated.
            let is_evaluated = name.start >= from && !tokens.is(name.start - 2, "decltype");
            if is_evaluated && is_affected(name.start) && !copied.contains(&squeezed(&text)) {
                from = name.end;
                edits.push((
                    tokens.bytes(name.start).start..tokens.bytes(name.end - 1).end,
                    accessor(&text),
                ));
            }
        }
        edits
    }
}

/// The variables that the items of these clauses start with.
fn listed(region: &Pragma, clauses: &[&str]) -> HashSet<String> {
    let tokens = &region.tokens;
    let lists = region
        .clauses
        .iter()
        .filter(|clause| clauses.contains(&clause.name.as_str()));
    let names = lists.flat_map(|clause| {
        let Range { start, end } = clause.arguments;
        let starts_item =
            move |&at: &usize| at == start || tokens.is(at - 1, ",") || tokens.is(at - 1, ":");
        let items = tokens.top_level(start..end).filter(starts_item);
        items.filter_map(move |at| Some(at..qualified_name(tokens, at..end)?.1))
    });
    names.map(|name| squeezed(&tokens.text(name))).collect()
}

fn squeezed(name: &str) -> String {
    name.trim_start_matches("::").split_whitespace().collect()
}
