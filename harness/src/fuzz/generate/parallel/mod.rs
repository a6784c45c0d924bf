//! The grammar of the profile `parallel`: teams, threads and worksharing, nested freely.

mod clauses;

use super::Builder;
use crate::fuzz::{
    tree::{Clauses, Construct, Home, Kind, Linkage, Map, Motion, Operand, Place, Statement},
    variable::{Element, Holder, Initializer, Shape, Variable, VariableId},
    work::{DIRECTIVES, Leaf, Operator, Work},
};

const MAX_DEPTH: usize = 4;
/// The most cells in an array that has one for each iteration.
const MAX_CELLS: u32 = 360;
/// The same, for an array that is declared on the device.
const MAX_LOCAL_CELLS: u32 = 48;

/// The clauses and statements that one test uses.
struct Dialect {
    has_sizes: bool,
    has_schedules: bool,
    has_odd_loops: bool,
    has_collapse: bool,
    has_reductions: bool,
    has_privates: bool,
    has_atomics: bool,
    has_locals: bool,
    has_routines: bool,
}

/// A variable that iterations may update with one operator.
#[derive(Clone)]
struct Accumulator {
    variable: VariableId,
    operator: Operator,
    section: Option<std::ops::Range<usize>>,
}

/// What the statements at one point may do. The results that they write belong to the innermost
/// scope that has results: the test, or a construct's body that publishes them afterwards.
#[derive(Clone)]
struct Context {
    enclosing: Vec<Leaf>,
    /// How many of `enclosing` lie outside the results' scope.
    outside: usize,
    depth: usize,
    /// Whether every team, or every thread of a team, runs these statements.
    is_replicated: bool,
    /// The counter that tells apart the iterations in the results' scope, and its range.
    counter: Option<VariableId>,
    extent: u32,
    max_cells: u32,
    sources: Vec<Place>,
    accumulators: Vec<Accumulator>,
}

struct Generator<'b, 'r> {
    builder: &'b mut Builder<'r>,
    dialect: Dialect,
    results: Vec<VariableId>,
}

/// A test is one region, so that a known fault costs no other region its check.
pub(super) fn block(builder: &mut Builder<'_>) -> Vec<Statement> {
    let random = &mut *builder.random;
    let dialect = Dialect {
        has_sizes: random.percent(70),
        has_schedules: random.percent(50),
        has_odd_loops: random.percent(50),
        has_collapse: random.percent(40),
        has_reductions: random.percent(60),
        has_privates: random.percent(40),
        has_atomics: random.percent(35),
        has_locals: random.percent(50),
        has_routines: random.percent(30),
    };
    let mut generator = Generator {
        builder,
        dialect,
        results: Vec::new(),
    };
    generator.region()
}

impl Generator<'_, '_> {
    fn percent(&mut self, chance: usize) -> bool {
        self.builder.random.percent(chance)
    }

    /// A target region, and the checks of its results.
    fn region(&mut self) -> Vec<Statement> {
        let input = self.scalar();
        let context = Context {
            enclosing: Vec::new(),
            outside: 0,
            depth: 0,
            is_replicated: false,
            counter: None,
            extent: 1,
            max_cells: MAX_CELLS,
            sources: vec![Place::new(input, 0)],
            accumulators: Vec::new(),
        };
        let body = match self.percent(75) {
            true => vec![self.work(&context, true)],
            false => self.body(&context),
        };
        let results = std::mem::take(&mut self.results);
        let mut maps: Vec<_> = results
            .iter()
            .map(|id| Map::new(*id, Motion::ToFrom))
            .collect();
        let maps_arrays = self.percent(50);
        maps.retain(|map| {
            maps_arrays || self.builder.program.variable(map.variable).shape == Shape::Scalar
        });
        let kind = Kind::Directive(
            Construct::Region {
                maps_scalars: false,
            },
            Clauses {
                maps,
                ..Clauses::default()
            },
        );
        let region = self.builder.statement(kind, body);
        // The check of the input keeps its declaration on the host.
        let checks = results
            .into_iter()
            .chain([input])
            .map(|id| self.builder.check(id));
        [region].into_iter().chain(checks).collect()
    }

    fn scalar(&mut self) -> VariableId {
        let variable = Variable {
            element: self.builder.element(),
            first: self.builder.random.number(1..9),
            ..Variable::PLAIN
        };
        self.builder.declare(variable)
    }

    fn result(&mut self, variable: Variable) -> VariableId {
        let id = self.builder.declare(variable);
        self.results.push(id);
        id
    }

    /// The cell of a new result that belongs to the running iteration.
    fn output(&mut self, context: &Context) -> Place {
        let element = match self.builder.element() {
            Element::Char => Element::Short,
            element => element,
        };
        let is_held =
            self.builder.program.is_fortran() && context.max_cells == MAX_CELLS && self.percent(25);
        let variable = Variable {
            element,
            shape: if context.counter.is_some() {
                Shape::Array
            } else {
                Shape::Scalar
            },
            length: context.extent as usize,
            initializer: Initializer::Zero,
            holder: if is_held && context.counter.is_some() {
                Holder::Allocatable
            } else {
                Holder::Plain
            },
            ..Variable::PLAIN
        };
        Place {
            index: context.counter,
            ..Place::new(self.result(variable), 0)
        }
    }

    fn assign(&mut self, target: Place, accumulates: bool, source: Place) -> Statement {
        let constant = self.builder.random.number(1..9);
        self.builder.statement(
            Kind::Assign {
                target,
                accumulates,
                source: Some(Operand::Place(source)),
                constant,
            },
            Vec::new(),
        )
    }

    fn source(&mut self, context: &Context) -> Place {
        match context.sources.last().filter(|_| self.percent(60)) {
            Some(innermost) => *innermost,
            None => self.builder.random.pick(&context.sources),
        }
    }

    fn accumulator(&mut self, is_atomic: bool) -> Accumulator {
        use Operator::{Add, And, BitAnd, BitOr, BitXor, Max, Min, Multiply, Or};
        let operators = [
            Add, Add, Add, Multiply, Min, Max, BitAnd, BitOr, BitXor, And, Or,
        ];
        let has_truths = !is_atomic && !self.builder.program.is_fortran();
        let operator = self
            .builder
            .random
            .pick(&operators[..if has_truths { 11 } else { 9 }]);
        let element = match self.builder.element() {
            _ if operator.is_logical() && self.percent(50) => Element::Bool,
            Element::Char if matches!(operator, Add | Multiply) => Element::Short,
            element if operator.fits(element) => element,
            _ => Element::Int,
        };
        let length = if !operator.is_logical() && self.percent(30) {
            self.builder.random.within(2..6)
        } else {
            1
        };
        let first = match operator {
            Min | BitAnd => 128 - length as u32,
            Or => 0,
            And => 1,
            _ => 2,
        };
        let shape = if length == 1 {
            Shape::Scalar
        } else {
            Shape::Array
        };
        let variable = self.result(Variable {
            element,
            shape,
            length,
            first,
            ..Variable::PLAIN
        });
        let start = self.builder.random.within(0..length);
        let section = start..self.builder.random.within(start..length) + 1;
        Accumulator {
            variable,
            operator,
            section: (length > 1 && self.percent(50)).then_some(section),
        }
    }

    fn combine(
        &mut self,
        accumulator: &Accumulator,
        is_atomic: bool,
        context: &Context,
    ) -> Statement {
        let Accumulator {
            variable,
            operator,
            section,
        } = accumulator.clone();
        let cells = section.unwrap_or(self.builder.program.variable(variable).cells());
        let target = Place::new(variable, self.builder.random.within(cells));
        let modulus = self.builder.random.number(match operator {
            Operator::Multiply | Operator::And | Operator::Or => {
                context.extent / 4 + 2..context.extent + 9
            }
            _ => 5..60,
        });
        let source = self.source(context);
        self.builder.statement(
            Kind::Combine {
                target,
                operator,
                source,
                modulus,
                is_atomic,
            },
            Vec::new(),
        )
    }

    fn body(&mut self, context: &Context) -> Vec<Statement> {
        let (mut context, mut block) = (context.clone(), Vec::new());
        if self.dialect.has_locals && self.percent(50) {
            let (local, source) = (Place::new(self.scalar(), 0), self.source(&context));
            self.builder.program.variables[local.variable.0].element = Element::Int;
            block.push(self.assign(local, false, source));
            context.sources.push(local);
        }
        let may_nest = context.depth < MAX_DEPTH
            && !matches!(context.enclosing.last(), Some(Leaf::Simd | Leaf::Critical));
        if context.is_replicated {
            for _ in 0..self.builder.random.within(1..3) {
                block.push(self.work(&context, false));
            }
            return block;
        }
        if may_nest
            && context.extent * 3 <= context.max_cells
            && self.percent(if context.depth == 0 { 100 } else { 45 })
        {
            match self.dialect.has_locals && self.percent(60) {
                true => block.extend(self.published(&context)),
                false => block.push(self.work(&context, false)),
            }
        }
        for accumulator in context.accumulators.clone() {
            block.push(self.combine(&accumulator, false, &context));
        }
        if self.dialect.has_atomics && !context.enclosing.contains(&Leaf::Loop) && self.percent(60)
        {
            block.push(self.protected(&context));
        }
        if block.is_empty() || self.percent(50) {
            let (target, source) = (self.output(&context), self.source(&context));
            block.push(self.assign(target, true, source));
        }
        block
    }

    /// An update of a result that all iterations share.
    fn protected(&mut self, context: &Context) -> Statement {
        let inside = &context.enclosing[context.outside..];
        let may_lock =
            !inside.contains(&Leaf::Teams) && Leaf::Critical.may_be_in(&context.enclosing);
        let is_atomic = !may_lock || self.percent(50);
        let accumulator = self.accumulator(is_atomic);
        let update = self.combine(&accumulator, is_atomic, context);
        let critical = Work {
            leaves: &[Leaf::Critical],
            is_combined: false,
            nest: None,
            clauses: Vec::new(),
        };
        if is_atomic {
            update
        } else {
            self.builder.statement(Kind::Work(critical), vec![update])
        }
    }

    /// A construct whose results are locals of this body, and statements that pass them on.
    fn published(&mut self, context: &Context) -> Vec<Statement> {
        let inner = Context {
            outside: context.enclosing.len(),
            counter: None,
            extent: 1,
            max_cells: MAX_LOCAL_CELLS,
            accumulators: Vec::new(),
            ..context.clone()
        };
        let earlier = self.results.len();
        let mut block = vec![self.work(&inner, false)];
        let locals = self.results.split_off(earlier);
        let target = self.output(context);
        for local in locals {
            let cells = self.builder.program.variable(local).cells();
            for _ in 0..cells.len().min(2) {
                let source = Place::new(local, self.builder.random.within(cells.clone()));
                block.push(self.assign(target, true, source));
            }
        }
        block
    }

    fn directive(&mut self, context: &Context, may_start_teams: bool) -> &'static [Leaf] {
        let is_in_loop = context.enclosing.contains(&Leaf::Loop);
        let fits = |leaves: &&[Leaf]| match leaves.first() {
            None => !context.is_replicated && context.depth > 0,
            Some(Leaf::Teams) => may_start_teams,
            Some(Leaf::Critical) => false,
            Some(Leaf::Barrier) => {
                context.is_replicated && Leaf::Barrier.may_be_in(&context.enclosing)
            }
            Some(Leaf::Parallel | Leaf::Simd) if context.is_replicated => false,
            Some(first) => {
                let ends_replicated = !leaves.iter().any(|leaf| leaf.divides());
                first.may_be_in(&context.enclosing)
                    && !(ends_replicated && (is_in_loop || context.depth + 1 >= MAX_DEPTH))
            }
        };
        let mut choices: Vec<_> = DIRECTIVES.into_iter().filter(fits).collect();
        // A construct with a body of its own has more variants than a combined one.
        let open = choices.iter().copied().filter(|leaves| {
            matches!(
                leaves,
                [Leaf::Teams | Leaf::Parallel | Leaf::For | Leaf::Distribute]
            )
        });
        choices.extend(open.collect::<Vec<_>>().repeat(2));
        self.builder.random.pick(&choices)
    }

    fn work(&mut self, context: &Context, is_whole_region: bool) -> Statement {
        let leaves = self.directive(context, is_whole_region);
        let mut work = Work {
            leaves,
            is_combined: false,
            nest: None,
            clauses: Vec::new(),
        };
        work.is_combined = is_whole_region && work.may_be_combined() && self.percent(65);
        let mut inner = Context {
            depth: context.depth + 1,
            ..context.clone()
        };
        inner.enclosing.extend(leaves);
        inner.is_replicated = leaves.last().is_some_and(|leaf| !leaf.divides());
        if leaves.is_empty() || leaves.iter().any(|leaf| leaf.has_loops()) {
            let nest = self.nest(context);
            (inner.counter, inner.extent) = (
                Some(nest.counter),
                context.extent * nest.widths().iter().product::<u32>(),
            );
            inner.sources.push(Place::new(nest.counter, 0));
            work.nest = Some(nest);
        }
        self.add_sizes(&mut work);
        self.add_reductions(&mut work, context, &mut inner);
        let mut body = self.add_privates(&mut work, context, &mut inner);
        match leaves.last() {
            Some(Leaf::Barrier) => {}
            Some(Leaf::Sections) => {
                let sections = (0..2).flat_map(|_| {
                    let (target, source) = (self.output(&inner), self.source(&inner));
                    let updates = inner
                        .accumulators
                        .iter()
                        .map(|own| self.combine(own, false, &inner))
                        .collect::<Vec<_>>();
                    updates
                        .into_iter()
                        .chain([self.assign(target, true, source)])
                });
                body = sections.collect();
            }
            _ => body.extend(self.body(&inner)),
        }
        let statement = self.builder.statement(Kind::Work(work), body);
        if is_whole_region
            || !self.dialect.has_routines
            || context.enclosing.contains(&Leaf::Loop)
            || self.percent(50)
        {
            return statement;
        }
        let homes = [
            Home::Function(Linkage::External),
            Home::Function(Linkage::DeclareTarget),
            Home::Lambda { generic: false },
        ];
        let home = self.builder.random.pick(
            &homes[..if self.builder.program.is_fortran() {
                2
            } else {
                3
            }],
        );
        self.builder
            .statement(Kind::Call(home, vec![1]), vec![statement])
    }
}
