//! The clauses that the host evaluates for a launch: condition, device, teams and threads.

use std::ops::Range;

use super::{
    lex::Tokens,
    pragma::{Clause, Pragma},
    statement::only_directive_in,
};
use crate::error::Result;

/// A clause expression for the host to evaluate.
#[derive(Clone, Debug)]
pub(super) struct Expression {
    pub(super) text: String,
    pub(super) boolean: bool,
    /// Its tokens in the construct's own pragma, if evaluating it there again could be observed.
    pub(super) repeated_at: Option<Range<usize>>,
    /// Whether it is evaluated only when the construct's condition holds.
    pub(super) guarded: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Teams {
    /// The region's body is not a directive.
    #[default]
    Absent,
    /// The region's body is a directive other than `teams`.
    One,
    /// `teams`, with the expression of its `num_teams`.
    League(Option<usize>),
}

/// What decides a launch. The numbers are indexes of expressions, in the order of their evaluation.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shape {
    pub(super) expressions: Vec<Expression>,
    pub(crate) condition: Option<usize>,
    pub(crate) device: Option<usize>,
    pub(crate) teams: Teams,
    /// Each `thread_limit` and `num_threads` that bounds the launch.
    pub(crate) thread_bounds: Vec<usize>,
    pub(crate) parallel_condition: Option<usize>,
    /// Whether that is the condition of a nested directive. Clang heeds it only if it is constant.
    pub(crate) is_condition_nested: bool,
    /// Whether the region is a `simd` loop, which one thread runs.
    pub(crate) sequential: bool,
    /// Whether nothing but `teams` comes before its `parallel` or `simd`, so that all of a GPU's
    /// threads can run it from the start.
    pub(crate) is_spmd: bool,
    /// Whether that `parallel` is implied by `teams loop`, where the front end may leave it out.
    pub(crate) is_loop: bool,
    /// Whether the region is a loop that is distributed over teams.
    pub(crate) distributed: bool,
    /// How many of the thread bounds the construct itself has, if `thread_limit` is among them.
    pub(crate) own_bounds: usize,
}

impl Shape {
    /// How many expressions the markers evaluate.
    pub(crate) fn evaluated(&self) -> usize {
        self.expressions.len()
    }

    /// How many of them are evaluated first, whether or not the condition holds.
    pub(crate) fn evaluated_first(&self) -> usize {
        self.expressions
            .iter()
            .take_while(|expression| !expression.guarded)
            .count()
    }

    pub(super) fn parse(source: &Tokens, pragma: &Pragma, launches: bool) -> Result<Self> {
        let mut shape = Self::default();
        let own = if launches { "target" } else { &pragma.name };
        shape.condition = condition(pragma, own).map(|range| shape.add(pragma, range, true, false));
        if let Some(clause) = pragma.clause("device") {
            if pragma.tokens.is(clause.arguments.start, "ancestor")
                && pragma.tokens.is(clause.arguments.start + 1, ":")
            {
                return Err(pragma
                    .location
                    .unsupported("reverse offload, 'device(ancestor: ...)'"));
            }
            shape.device = Some(shape.add_number(pragma, clause, !launches));
        }
        if launches {
            shape.read_parallelism(source, pragma);
        }
        Ok(shape)
    }

    fn add(&mut self, pragma: &Pragma, range: Range<usize>, boolean: bool, guarded: bool) -> usize {
        let tokens = &pragma.tokens;
        let calls =
            |at: usize| tokens.is(at, "(") && at > range.start && !tokens.is(at - 1, "sizeof");
        let effects = range
            .clone()
            .any(|at| calls(at) || matches!(tokens.get(at), b"++" | b"--" | b"="));
        let repeated_at = (!guarded && (effects || boolean)).then(|| range.clone());
        self.expressions.push(Expression {
            text: tokens.text(range),
            boolean,
            repeated_at,
            guarded,
        });
        self.expressions.len() - 1
    }

    fn add_number(&mut self, pragma: &Pragma, clause: &Clause, guarded: bool) -> usize {
        self.add(
            pragma,
            pragma.split_modifiers(clause.arguments.clone()).1,
            false,
            guarded,
        )
    }

    /// Reads the construct's own clauses, then those of nested directives that are its whole body.
    fn read_parallelism(&mut self, source: &Tokens, target: &Pragma) {
        let inner = |outer: &Pragma| only_directive_in(source, outer);
        let child = matches!(target.name.as_str(), "target" | "target teams")
            .then(|| inner(target))
            .flatten();
        let grandchild = child
            .as_ref()
            .filter(|child| matches!(child.name.as_str(), "teams" | "distribute"))
            .and_then(inner);
        let chain: Vec<&Pragma> = [Some(target), child.as_ref(), grandchild.as_ref()]
            .into_iter()
            .flatten()
            .collect();
        self.distributed = chain
            .iter()
            .any(|link| link.has("distribute") || (link.has("teams") && link.has("loop")));
        let mut links = chain.iter();
        let first =
            links.find(|link| !matches!(link.name.as_str(), "target" | "target teams" | "teams"));
        self.is_loop = first.is_some_and(|link| link.has("teams") && link.has("loop"));
        self.is_spmd =
            self.is_loop || target.has("simd") || first.is_some_and(|link| link.has("parallel"));
        if chain.len() > 1 || target.name != "target" {
            self.teams = Teams::One;
        }
        for link in chain {
            let nested = link.index != target.index;
            if link.has("teams") {
                self.teams = Teams::League(
                    link.clause("num_teams")
                        .map(|clause| self.add_number(link, clause, nested)),
                );
            }
            // Clang leaves the threads of a `parallel` under a separate `teams` to the device.
            let below_teams = target.name == "target"
                && grandchild
                    .as_ref()
                    .is_some_and(|last| last.index == link.index);
            let parallel = link.has("parallel") && !below_teams;
            for name in ["thread_limit"]
                .into_iter()
                .chain(parallel.then_some("num_threads"))
            {
                let bound = link
                    .clause(name)
                    .map(|clause| self.add_number(link, clause, nested));
                self.thread_bounds.extend(bound);
            }
            if let Some(range) = condition(link, "parallel").filter(|_| parallel) {
                let shared = self
                    .condition
                    .filter(|_| !nested && condition(link, "target") == Some(range.clone()));
                self.is_condition_nested = nested;
                self.parallel_condition =
                    Some(shared.unwrap_or_else(|| self.add(link, range, true, nested)));
            }
            if !nested && link.has("teams") && link.clause("thread_limit").is_some() {
                self.own_bounds = self.thread_bounds.len();
            }
            self.sequential |= link.has("simd") && !link.has("parallel");
        }
    }
}

/// The expression of the `if` clause that applies to the named construct.
pub(super) fn condition(pragma: &Pragma, construct: &str) -> Option<Range<usize>> {
    pragma
        .clauses
        .iter()
        .filter(|clause| clause.name == "if")
        .find_map(|clause| {
            let (modifier, expression) = pragma.split_modifiers(clause.arguments.clone());
            let applies = modifier.is_empty()
                || modifier
                    .map(|at| pragma.tokens.word(at))
                    .eq(construct.split(' '));
            applies.then_some(expression)
        })
}

/// Which loops ask for `static` without a chunk. The host's IR does not tell that from no schedule,
/// for which a GPU has another default.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Schedules {
    pub(crate) of_teams: bool,
    pub(crate) of_threads: bool,
}

impl Schedules {
    /// Reads the pragmas among these tokens.
    pub(super) fn within(source: &Tokens, tokens: Range<usize>) -> Self {
        let mut found = Self::default();
        for pragma in tokens.filter_map(|index| Pragma::at(source, index)) {
            let is_plain = |name| {
                let last = pragma
                    .clause(name)
                    .and_then(|own| own.arguments.clone().last());
                last.is_some_and(|at| pragma.tokens.is(at, "static"))
            };
            found.of_teams |= is_plain("dist_schedule");
            found.of_threads |= is_plain("schedule");
        }
        found
    }
}
