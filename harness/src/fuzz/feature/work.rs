//! The features of parallel constructs.

use std::ops::Range;

use super::{Context, present};
use crate::fuzz::{
    tree::{Kind, Motion, Program, Statement, descendants},
    variable::{Element, Shape, Variable, VariableId},
    work::{Clause, Leaf, Loop, Nest, Operator, Privacy, Schedule, Work},
};

pub(super) fn of(context: Context<'_>, statement: &Statement, work: &Work) -> Vec<&'static str> {
    let (scopes, enclosing) = (context.scopes, context.enclosing.unwrap_or_default());
    let has_work = descendants(&statement.body)
        .iter()
        .any(|own| matches!(own.kind, Kind::Work(_)));
    let has_locals = || {
        scopes
            .owned(Some(statement.id))
            .iter()
            .any(|id| !scopes.is_counter(*id))
    };
    let calls_work = |own: &Statement| {
        matches!(own.kind, Kind::Call(..))
            && own
                .body
                .iter()
                .any(|inner| matches!(inner.kind, Kind::Work(_)))
    };
    let mut features: Vec<_> = work.leaves.iter().map(|leaf| leaf.name()).collect();
    features.extend(present(&[
        (work.leaves.is_empty(), "sequential loop"),
        (work.is_combined, "combined with target"),
        (work.leaves == [Leaf::Parallel, Leaf::Loop], "parallel loop"),
        (work.leaves == [Leaf::Teams, Leaf::Loop], "teams loop"),
        (
            work.leaves == [Leaf::Teams, Leaf::Loop] && !work.is_combined,
            "separate teams loop",
        ),
        (
            work.has(Leaf::Distribute) && work.has(Leaf::For),
            "distribute parallel for",
        ),
        (
            work.has(Leaf::Simd) && work.leaves.len() > 1,
            "composite simd",
        ),
        (
            matches!(
                work.leaves,
                [Leaf::Distribute | Leaf::For | Leaf::Sections, ..]
            ),
            "separate worksharing",
        ),
        (
            work.has(Leaf::Parallel) && enclosing.contains(&Leaf::Parallel),
            "nested parallel",
        ),
        (
            work.leaves.first() == Some(&Leaf::Parallel) && enclosing.contains(&Leaf::Teams),
            "parallel inside teams",
        ),
        (
            !work.leaves.is_empty() && enclosing.last().is_some_and(|leaf| leaf.has_loops()),
            "construct in a shared loop",
        ),
        (has_locals(), "local on the device"),
        (
            work.leaves.first() == Some(&Leaf::Parallel) && !work.is_combined,
            "separate parallel",
        ),
        (has_work && has_locals(), "local around a construct"),
        (statement.body.iter().any(calls_work), "orphaned construct"),
    ]));
    features.extend(
        work.clauses
            .iter()
            .flat_map(|clause| of_clause(context, statement, work, clause)),
    );
    features.extend(work.nest.iter().flat_map(of_nest));
    features
}

fn of_clause(
    context: Context<'_>,
    statement: &Statement,
    work: &Work,
    clause: &Clause,
) -> Vec<&'static str> {
    let program = context.program;
    let is_orphaned = !work.has(Leaf::Parallel)
        && clause
            .variable()
            .is_some_and(|id| context.parameters.contains(&id));
    let is_array = clause
        .variable()
        .is_some_and(|id| program.variable(id).shape == Shape::Array);
    let shares_work = matches!(work.leaves, [Leaf::For | Leaf::Sections, ..]);
    let surrounds_parallel = descendants(&statement.body)
        .iter()
        .any(|inner| matches!(&inner.kind, Kind::Work(work) if work.has(Leaf::Parallel)));
    match clause {
        Clause::Teams(_) => vec!["num_teams"],
        Clause::ThreadLimit(_) => vec!["thread_limit"],
        Clause::Threads(_) => vec!["num_threads"],
        Clause::If(_) => vec!["if(parallel)"],
        Clause::Schedule(kind, chunk) => present(&[
            (true, "schedule"),
            (chunk.is_some(), "chunk"),
            (*kind == Schedule::Dynamic, "dynamic schedule"),
            (*kind == Schedule::Guided, "guided schedule"),
            (
                matches!(kind, Schedule::Auto | Schedule::Runtime),
                "auto or runtime schedule",
            ),
        ]),
        Clause::DistSchedule(chunk) => {
            present(&[(true, "dist_schedule"), (chunk.is_some(), "chunk")])
        }
        Clause::Nowait => vec!["nowait"],
        Clause::Private(privacy, _) => present(&[
            (*privacy == Privacy::Plain, "private"),
            (*privacy == Privacy::First, "firstprivate"),
            (
                *privacy == Privacy::First && work.is_combined,
                "firstprivate on a combined target",
            ),
            (*privacy == Privacy::Last, "lastprivate"),
            (
                *privacy == Privacy::Last && work.has(Leaf::Distribute),
                "lastprivate across teams",
            ),
            (
                *privacy == Privacy::Last
                    && work
                        .nest
                        .as_ref()
                        .is_some_and(|nest| !nest.is_rectangular()),
                "lastprivate on a non-rectangular nest",
            ),
            (
                *privacy == Privacy::Last && is_orphaned,
                "lastprivate of a reference",
            ),
            (
                *privacy == Privacy::Last && work.has(Leaf::Distribute) && work.has(Leaf::For),
                "lastprivate on distribute parallel for",
            ),
            (
                *privacy == Privacy::Last && work.has(Leaf::Distribute) && surrounds_parallel,
                "lastprivate on distribute around parallel",
            ),
            (
                *privacy == Privacy::Last && is_orphaned && shares_work,
                "worksharing lastprivate of a reference",
            ),
            (is_array, "private array"),
        ]),
        Clause::Reduction(_, id, section) => present(&[
            (true, "reduction"),
            (work.has(Leaf::Teams), "reduction across teams"),
            (work.has(Leaf::Simd), "reduction across lanes"),
            (is_array, "reduction of an array"),
            (
                is_array
                    && is_loosely_aligned(program.variable(*id), section.clone())
                    && has_several_threads(context, work),
                "reduction of a small array across threads",
            ),
            (
                section.as_ref().is_some_and(|cells| cells.len() == 1),
                "section of one element",
            ),
            (shares_work, "reduction on separate worksharing"),
            (section.is_some(), "reduction of a section"),
            (is_orphaned, "reduction of a reference"),
            (
                is_orphaned && shares_work,
                "worksharing reduction of a reference",
            ),
        ]),
    }
}

/// Whether a private copy of the array may be less aligned than the words that hold it. From 16
/// bytes on, an array is aligned to 16.
fn is_loosely_aligned(array: &Variable, section: Option<Range<usize>>) -> bool {
    let cells = section.unwrap_or(array.cells()).len();
    let width = match array.element {
        Element::Bool | Element::Char => 1,
        Element::Short => 2,
        Element::Int | Element::Unsigned | Element::Float => 4,
        Element::Long | Element::Double => 8,
    };
    cells > 1 && cells * width < 16
}

/// Whether several threads of a team run the construct. A nested `parallel` gets only one.
fn has_several_threads(context: Context<'_>, work: &Work) -> bool {
    let leaves = context
        .enclosing
        .unwrap_or_default()
        .iter()
        .chain(work.leaves);
    let is_serialized = |clause: &Clause| {
        matches!(
            clause,
            Clause::If(false) | Clause::Threads(1) | Clause::ThreadLimit(1)
        )
    };
    leaves.filter(|leaf| **leaf == Leaf::Parallel).count() == 1
        && work.leaves != [Leaf::Simd]
        && !work.clauses.iter().any(is_serialized)
}

fn of_nest(nest: &Nest) -> Vec<&'static str> {
    let any = |holds: fn(&Loop) -> bool| nest.loops.iter().any(holds);
    present(&[
        (nest.loops.len() > 1, "collapse"),
        (!nest.is_rectangular(), "non-rectangular"),
        (
            nest.loops.iter().filter(|own| own.slope.is_some()).count() > 1,
            "twice non-rectangular",
        ),
        (
            !nest.is_rectangular() && nest.counts(0).is_empty(),
            "empty nest",
        ),
        (
            !nest.is_rectangular()
                && nest.element == Element::Unsigned
                && any(|level| level.descends),
            "unsigned non-rectangular nest that descends",
        ),
        (any(|own| own.descends), "descending loop"),
        (any(|own| own.step > 1), "loop step"),
        (any(|own| own.is_dynamic), "run-time loop bounds"),
        (nest.element != Element::Int, "loop variable other than int"),
        (nest.element == Element::Unsigned, "unsigned loop variable"),
        (
            matches!(nest.element, Element::Char | Element::Short),
            "narrow loop variable",
        ),
    ])
}

pub(super) fn of_update(
    program: &Program,
    id: VariableId,
    operator: Operator,
    is_atomic: bool,
) -> Vec<&'static str> {
    let variable = program.variable(id);
    let reaches_host = |own: &&Statement| match &own.kind {
        Kind::Directive(_, clauses) => {
            let mut maps = clauses.maps.iter();
            maps.any(|map| map.variable == id && map.motion != Motion::Firstprivate)
        }
        kind => kind.is_check() && kind.variables() == [id],
    };
    present(&[
        (is_atomic, "atomic"),
        (
            is_atomic && !descendants(&program.main).iter().any(reaches_host),
            "atomic on a private variable",
        ),
        (operator == Operator::Multiply, "product"),
        (
            matches!(operator, Operator::Min | Operator::Max),
            "min or max",
        ),
        (
            matches!(
                operator,
                Operator::BitAnd | Operator::BitOr | Operator::BitXor
            ),
            "bitwise operator",
        ),
        (operator.is_logical(), "logical operator"),
        (variable.element.is_real(), "update of a real"),
        (
            matches!(
                variable.element,
                Element::Bool | Element::Char | Element::Short
            ),
            "update of a narrow integer",
        ),
    ])
}
