//! The declarations and target regions of one pass's text, and how to find them in C and C++.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{
    fragment::{self, Fragment, Surroundings, is_name},
    tokens::{PRAGMA, SourceTokens},
};
use crate::audit::flow::hash;

/// The name declared by what may change any code, such as `#pragma pack` or `using namespace`.
pub(super) const EVERYTHING: &str = "a pragma or a `using` or `use` line";
/// The name declared by each lambda and unnamed class, which a template can have as an argument.
pub(super) const UNNAMED: &str = "a lambda or an unnamed class";

#[derive(Default)]
pub(super) struct Declaration<'t> {
    pub(super) span: Range<usize>,
    /// The parts of the span that do not matter to its users, or that are declarations themselves.
    pub(super) gaps: Vec<Range<usize>>,
    pub(super) names: Vec<&'t str>,
    /// The names of the classes that it is a member of.
    pub(super) classes: Vec<&'t str>,
    /// The head of the innermost of those, such as `template <> struct limits<double>`.
    pub(super) class_head: Range<usize>,
    /// A hash of its namespaces and classes, and of a data member's position.
    pub(super) scope: u64,
    pub(super) is_function: bool,
    pub(super) is_template: bool,
    pub(super) has_variant: bool,
}

impl<'t> Declaration<'t> {
    pub(super) fn over(span: Range<usize>, names: Vec<&'t str>) -> Self {
        Self {
            span,
            names,
            ..Self::default()
        }
    }

    /// The tokens that matter to its users.
    pub(super) fn texts(&self, tokens: &SourceTokens<'t>) -> impl Iterator<Item = &'t str> {
        let starts = [self.span.start]
            .into_iter()
            .chain(self.gaps.iter().map(|gap| gap.end));
        let ends = self.gaps.iter().map(|gap| gap.start).chain([self.span.end]);
        starts
            .zip(ends)
            .flat_map(|(start, end)| tokens.texts(start..end))
    }
}

pub(super) struct Outline<'t> {
    /// Those outside functions, in the order in which they start.
    pub(super) declarations: Vec<Declaration<'t>>,
    /// Each target directive with its statement.
    pub(super) regions: Vec<Range<usize>>,
}

/// Whether the tokens from `index` on are a directive that may give a kernel.
pub(super) fn is_target_directive(tokens: &SourceTokens<'_>, index: usize) -> bool {
    let (name, rest) = match [0, 1, 2].map(|ahead| tokens.at(index + ahead)) {
        [PRAGMA, "omp", name] => (name, index + 3..tokens.after(index)),
        ["[", "[", "omp" | "using"] => ("metadirective", tokens.inside(index)),
        _ => return false,
    };
    match name {
        "target" => !matches!(tokens.at(rest.start), "data" | "enter" | "exit" | "update"),
        "metadirective" | "begin" => tokens.texts(rest).any(|word| word == "target"),
        _ => false,
    }
}

pub(super) fn of_c<'t>(tokens: &SourceTokens<'t>) -> Outline<'t> {
    let mut scopes = ScopeReader {
        tokens,
        declarations: Vec::new(),
        variant_blocks: 0,
        types: FxHashSet::default(),
    };
    scopes.read(0..tokens.len(), &Declaration::default());
    let directives = (0..tokens.len()).filter(|index| is_target_directive(tokens, *index));
    Outline {
        declarations: scopes.declarations,
        regions: directives
            .map(|start| start..fragment::statement_end(tokens, start))
            .collect(),
    }
}

/// Reads a file, and the namespaces and classes in it.
struct ScopeReader<'s, 't> {
    tokens: &'s SourceTokens<'t>,
    declarations: Vec<Declaration<'t>>,
    /// How many `begin declare variant` blocks are open.
    variant_blocks: usize,
    /// The classes and enumerations that have been defined so far.
    types: FxHashSet<&'t str>,
}

impl<'t> ScopeReader<'_, 't> {
    /// `outer` holds what the declarations in `range` inherit from their scope.
    fn read(&mut self, range: Range<usize>, outer: &Declaration<'t>) {
        let tokens = self.tokens;
        let mut follows_variant = false;
        let mut layout = outer.scope;
        for fragment in fragments(tokens, range, Surroundings::Scope) {
            let start = fragment.span.start;
            match [0, 2, 3, 4].map(|ahead| tokens.at(start + ahead)) {
                [PRAGMA, "declare", "variant", _] => follows_variant = true,
                [PRAGMA, "begin", "declare", "variant"] => self.variant_blocks += 1,
                [PRAGMA, "end", "declare", "variant"] => {
                    self.variant_blocks = self.variant_blocks.saturating_sub(1);
                }
                _ => {}
            }
            let (members, is_operator) = (fragment.members, fragment.is_operator);
            let mut found = declaration(tokens, fragment);
            found.classes.clone_from(&outer.classes);
            (found.scope, found.class_head) = (outer.scope, outer.class_head.clone());
            found.is_template = outer.is_template
                || tokens
                    .texts(start..start + 2)
                    .any(|text| text == "template");
            if tokens.at(start) != PRAGMA {
                found.has_variant = std::mem::take(&mut follows_variant) || self.variant_blocks > 0;
            }
            let head = || {
                tokens
                    .texts(start..members.unwrap_or(found.span.end))
                    .take_while(|text| *text != "{")
            };
            let inner = members.map(|brace| {
                let mut inner = Declaration::over(tokens.inside(brace), Vec::new());
                inner.classes = [&outer.classes[..], &found.names].concat();
                inner.scope = head().fold(outer.scope, |scope, text| hash((scope, text)));
                inner.is_template = found.is_template;
                inner.class_head = if found.names.is_empty() {
                    0..0
                } else {
                    start..brace
                };
                inner
            });
            if members.is_some() || tokens.at(start) == "enum" {
                self.types.extend(&found.names);
            }
            // Code can use these without naming them, so their classes stand for them.
            let is_implicit = is_operator || head().any(|text| text == "virtual");
            if is_operator && outer.classes.is_empty() {
                found
                    .names
                    .extend(head().filter(|word| self.types.contains(word)));
            } else if is_implicit {
                found.names.extend(&outer.classes);
            } else if !found.is_function && !outer.classes.is_empty() {
                // The order of the members matters, and so does the initializer of each.
                layout = hash((layout, &found.names));
                (found.scope, found.gaps) = (layout, Vec::new());
                found.names.clone_from(&outer.classes);
            }
            if let Some(inner) = &inner {
                found.gaps = vec![inner.span.clone()];
            } else if !found.is_function && lambdas(tokens, found.span.clone()).next().is_some() {
                found.names.push(UNNAMED);
            }
            self.declarations.push(found);
            if let Some(inner) = inner {
                self.read(inner.span.clone(), &inner);
            }
        }
    }
}

/// The parameters, local declarations and lambdas of a function.
pub(super) fn locals<'t>(
    tokens: &SourceTokens<'t>,
    function: Range<usize>,
) -> Vec<Declaration<'t>> {
    let mut found = Vec::new();
    let mut index = function.start;
    while index < function.end {
        let surroundings = match [tokens.at(index.wrapping_sub(1)), tokens.at(index)] {
            [_, "{"] | ["for" | "if" | "switch", "("] => Some(Surroundings::Block),
            [_, "(" | "["] => Some(Surroundings::List),
            _ => None,
        };
        if let Some(surroundings) = surroundings {
            let inside = fragments(tokens, tokens.inside(index), surroundings);
            found.extend(inside.map(|fragment| declaration(tokens, fragment)));
        }
        // The clauses of a directive declare nothing.
        index = if tokens.at(index) == PRAGMA {
            tokens.after(index)
        } else {
            index + 1
        };
    }
    found.retain(|local| !local.names.is_empty());
    found.extend(lambdas(tokens, function).map(|span| Declaration::over(span, vec![UNNAMED])));
    found
}

fn fragments<'t>(
    tokens: &SourceTokens<'t>,
    mut range: Range<usize>,
    surroundings: Surroundings,
) -> impl Iterator<Item = Fragment<'t>> {
    std::iter::from_fn(move || {
        let fragment =
            (!range.is_empty()).then(|| Fragment::read(tokens, range.clone(), surroundings))?;
        range.start = fragment.span.end;
        Some(fragment)
    })
}

fn declaration<'t>(tokens: &SourceTokens<'t>, fragment: Fragment<'t>) -> Declaration<'t> {
    let start = fragment.span.start;
    let names = match [0, 1, 2, 3].map(|ahead| tokens.at(start + ahead)) {
        ["using", "namespace" | "enum", ..]
        | [PRAGMA, "pack" | "STDC" | "float_control" | "options", ..]
        | [PRAGMA, "clang", "fp" | "attribute", _] => vec![EVERYTHING],
        [PRAGMA, "omp", "declare", "reduction" | "mapper"] => {
            let head = tokens.texts(tokens.inside(start + 4));
            head.filter(|word| is_name(word) && !word.starts_with("omp_"))
                .collect()
        }
        // `using ns::name` has no type in front of the name.
        ["using", ..] if fragment.names.is_empty() => {
            vec![tokens.at(fragment.span.end.saturating_sub(2))]
        }
        [first, ..]
            if first != "typedef"
                && fragment.members.is_some_and(|brace| {
                    matches!(tokens.at(brace - 1), "struct" | "class" | "union")
                }) =>
        {
            [&fragment.names[..], &[UNNAMED]].concat()
        }
        _ => fragment.names,
    };
    Declaration {
        gaps: fragment.run_time_values,
        is_function: fragment.is_function,
        ..Declaration::over(fragment.span, names)
    }
}

/// The lambda expressions in a range, from their captures to the end of their bodies.
fn lambdas(tokens: &SourceTokens<'_>, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    range.clone().filter_map(move |index| {
        let before = tokens.at(index.wrapping_sub(1));
        let is_capture_list = tokens.at(index) == "["
            && !is_name(before)
            && !matches!(before, ")" | "]" | "[")
            && tokens.at(index + 1) != "[";
        let rest = is_capture_list.then(|| tokens.after(index)..range.end)?;
        let mut rest = tokens.outermost(rest);
        let body = rest.find(|at| matches!(tokens.at(*at), "{" | "[" | ";" | ")" | "]" | "}"))?;
        (tokens.at(body) == "{").then(|| index..tokens.after(body))
    })
}
