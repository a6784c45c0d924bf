//! The loops and clauses of a parallel construct.

use super::{Accumulator, Context, Dialect, Generator};
use crate::fuzz::{
    tree::{Place, Statement},
    variable::{Element, Shape, Variable, VariableId},
    work::{Bound, Clause, Leaf, Loop, Nest, Operator, Privacy, Schedule, Work},
};

impl Generator<'_, '_> {
    pub(super) fn nest(&mut self, context: &Context) -> Nest {
        let room = (context.max_cells / context.extent).max(3);
        let depth = if self.dialect.has_collapse && room >= 16 && self.percent(60) {
            2 + u32::from(room > 200 && self.percent(20))
        } else {
            1
        };
        let side = (f64::from(room).powf(1.0 / f64::from(depth)) as u32).min(if self.percent(50) {
            12
        } else {
            100
        });
        let (is_odd, random) = (self.dialect.has_odd_loops, &mut *self.builder.random);
        let mut loops: Vec<Loop> = Vec::new();
        for _ in 0..depth {
            let mut step = if is_odd && side > 6 && random.percent(50) {
                random.number(2..4)
            } else {
                1
            };
            let slope = loops.last().filter(|_| random.percent(45)).map(|outer| {
                step = if outer.step % step == 0 { step } else { 1 };
                random.pick(&[Bound::Low, Bound::High])
            });
            let descends = is_odd && side > 4 && random.percent(30);
            let low = u32::from(descends) * step
                + if is_odd && side > 6 {
                    random.number(0..3)
                } else {
                    0
                };
            let high = if slope == Some(Bound::High) {
                low + random.number(0..2)
            } else {
                random.number(side / 2..side)
            };
            let [is_inclusive, is_dynamic] = [30, 40].map(|chance| random.percent(chance));
            loops.push(Loop {
                low,
                high,
                step,
                descends,
                is_inclusive,
                is_dynamic,
                slope,
            });
        }
        let element = match self.builder.element() {
            element if is_odd && !element.is_real() => element,
            _ => Element::Int,
        };
        let counter = self.builder.declare(Variable {
            first: 0,
            ..Variable::PLAIN
        });
        Nest {
            loops,
            element,
            counter,
            base: context.counter,
        }
    }

    pub(super) fn add_sizes(&mut self, work: &mut Work) {
        use Schedule::{Auto, Dynamic, Guided, Runtime, Static};
        let (
            Dialect {
                has_sizes,
                has_schedules,
                ..
            },
            random,
        ) = (&self.dialect, &mut *self.builder.random);
        let [chunk, team_chunk] =
            [(); 2].map(|()| random.percent(60).then(|| random.pick(&[1, 2, 3, 7, 40])));
        let kind = random.pick(&[Static, Static, Dynamic, Guided, Auto, Runtime]);
        let candidates = [
            (*has_sizes, 70, Clause::Teams(random.number(1..6))),
            (
                *has_sizes,
                40,
                Clause::ThreadLimit(random.pick(&[1, 7, 32, 33, 64])),
            ),
            (
                *has_sizes,
                50,
                Clause::Threads(random.pick(&[1, 2, 5, 32, 33, 70])),
            ),
            (*has_sizes, 12, Clause::If(random.percent(50))),
            (
                *has_schedules,
                70,
                Clause::Schedule(kind, chunk.filter(|_| !matches!(kind, Auto | Runtime))),
            ),
            (*has_schedules, 50, Clause::DistSchedule(team_chunk)),
            (true, 25, Clause::Nowait),
        ];
        for (is_used, chance, clause) in candidates {
            if is_used && random.percent(chance) && work.admits(&clause) {
                work.clauses.push(clause);
            }
        }
    }

    pub(super) fn add_reductions(&mut self, work: &mut Work, outer: &Context, inner: &mut Context) {
        let clause =
            |own: &Accumulator| Clause::Reduction(own.operator, own.variable, own.section.clone());
        let may_reduce = work.admits(&Clause::Reduction(Operator::Add, VariableId(0), None));
        // Worksharing may update the copies of a reduction around it, and only new threads need
        // their own.
        if work.leaves.iter().any(|leaf| leaf.forks()) && !matches!(work.leaves, [Leaf::For, ..]) {
            work.clauses.extend(inner.accumulators.iter().map(clause));
        } else if work.has(Leaf::Simd) {
            inner.accumulators.clear();
        }
        let is_alone =
            outer.counter.is_none() && !outer.enclosing[outer.outside..].contains(&Leaf::Teams);
        if may_reduce && is_alone && self.dialect.has_reductions {
            for _ in 0..self.builder.random.within(0..3) {
                let accumulator = self.accumulator(false);
                work.clauses.push(clause(&accumulator));
                inner.accumulators.push(accumulator);
            }
        }
    }

    /// Returns the statements that set the private copies, with which the body must start.
    pub(super) fn add_privates(
        &mut self,
        work: &mut Work,
        outer: &Context,
        inner: &mut Context,
    ) -> Vec<Statement> {
        let mut start = Vec::new();
        for privacy in [Privacy::First, Privacy::Plain, Privacy::Last] {
            let is_possible = work.admits(&Clause::Private(privacy, VariableId(0)))
                && !work.has(Leaf::Sections)
                && (privacy != Privacy::Last || outer.counter.is_none());
            if !(self.dialect.has_privates && is_possible && self.percent(45)) {
                continue;
            }
            let length = if self.percent(25) { 3 } else { 1 };
            let shape = if length == 1 {
                Shape::Scalar
            } else {
                Shape::Array
            };
            let element = self.builder.random.pick(&[
                Element::Short,
                Element::Int,
                Element::Long,
                Element::Double,
            ]);
            let variable = Variable {
                element,
                shape,
                length,
                first: 3,
                ..Variable::PLAIN
            };
            let id = if privacy == Privacy::Last {
                self.result(variable)
            } else {
                self.builder.declare(variable)
            };
            work.clauses.push(Clause::Private(privacy, id));
            for cell in (0..length).filter(|_| privacy != Privacy::First) {
                let source = self.source(inner);
                start.push(self.assign(Place::new(id, cell), false, source));
            }
            inner.sources.insert(0, Place::new(id, length - 1));
        }
        start
    }
}
