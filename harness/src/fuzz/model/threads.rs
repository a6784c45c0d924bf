//! Runs parallel constructs on one thread, and refuses whatever would let the schedule show.
//!
//! Code that every team or thread executes is run once, for all of them. Each iteration of a shared
//! loop is an actor of its own, since any two iterations may be on different threads.

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use super::{Cells, Frame, Machine};
use crate::fuzz::{
    scope::Invalid,
    tree::{Kind, Operand, Place, Statement, StatementId, descendants},
    variable::VariableId,
    work::{Clause, Leaf, Operator, Privacy, Work},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
    Update(Operator, Protection),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Protection {
    None,
    Critical,
    Atomic,
}

/// One iteration, section or `single`. `None` stands for several, or for everyone.
type Actor = Option<usize>;

/// A league of teams, a team of threads, or the lanes of a `simd` loop.
struct Level {
    leaf: Leaf,
    actor: Actor,
    /// Who has accessed each shared cell since the last barrier, and how.
    log: BTreeMap<(VariableId, usize), (Actor, Access)>,
}

/// Where a variable on the device was declared or privatized.
#[derive(Clone, Default)]
struct Origin {
    /// The actors of the levels to which it is private.
    actors: Vec<Actor>,
    /// For a reduction's copy: the operator, and the first level that the reduction spans.
    reduction: Option<(Operator, usize)>,
}

#[derive(Default)]
pub(super) struct Threads {
    levels: Vec<Level>,
    enclosing: Vec<Leaf>,
    origins: BTreeMap<VariableId, Origin>,
    actors: usize,
    executed: BTreeSet<StatementId>,
}

/// What a clause hides while its construct runs.
struct Hidden<'w> {
    clause: &'w Clause,
    variable: VariableId,
    cells: Option<Cells>,
    origin: Option<Origin>,
}

impl Level {
    /// Fails on a race, or if the result depends on the number of actors.
    fn record(&mut self, cell: (VariableId, usize), access: Access) -> Option<()> {
        let access = match access {
            Access::Update(_, Protection::None) => Access::Write,
            Access::Update(_, Protection::Critical) if self.leaf != Leaf::Parallel => Access::Write,
            access => access,
        };
        let is_repeatable = match access {
            Access::Update(operator, _) => operator.is_idempotent(),
            _ => access == Access::Read,
        };
        (self.actor.is_some() || is_repeatable).then_some(())?;
        match self.log.entry(cell) {
            Entry::Vacant(entry) => drop(entry.insert((self.actor, access))),
            Entry::Occupied(entry) => {
                let (actor, earlier) = entry.into_mut();
                if actor.is_none() || *actor != self.actor {
                    (*earlier == access && access != Access::Write).then_some(())?;
                    *actor = None;
                } else if *earlier != access {
                    *earlier = Access::Write;
                }
            }
        }
        Some(())
    }
}

impl Threads {
    pub(super) fn declare(&mut self, variable: VariableId) {
        let actors = self.levels.iter().map(|level| level.actor).collect();
        self.origins.insert(
            variable,
            Origin {
                actors,
                reduction: None,
            },
        );
    }

    pub(super) fn access(
        &mut self,
        variable: VariableId,
        cell: usize,
        access: Access,
    ) -> Option<()> {
        let origin = self.origins.get(&variable)?;
        let (private, shared) = self.levels.split_at_mut_checked(origin.actors.len())?;
        let is_allowed = match (origin.reduction, access) {
            (Some((own, first)), Access::Update(operator, _)) => {
                own == operator
                    && (own.is_idempotent()
                        || private[first..].iter().all(|level| level.actor.is_some()))
            }
            (Some(_), _) => false,
            (None, Access::Read) => true,
            // Otherwise a thread's copy would depend on which iterations it got.
            (None, _) => private.iter().map(|level| &level.actor).eq(&origin.actors),
        };
        is_allowed.then_some(())?;
        shared
            .iter_mut()
            .try_for_each(|level| level.record((variable, cell), access))
    }

    /// The access that a `Combine` statement makes, or `None` if it may not stand here.
    pub(super) fn update(
        &mut self,
        id: StatementId,
        operator: Operator,
        is_atomic: bool,
    ) -> Option<Access> {
        self.executed.insert(id);
        let closest = self.enclosing.last();
        let protection = match closest {
            _ if is_atomic && self.enclosing.contains(&Leaf::Loop) => return None,
            Some(Leaf::Teams) if is_atomic => return None,
            _ if is_atomic => Protection::Atomic,
            Some(Leaf::Critical) => Protection::Critical,
            _ => Protection::None,
        };
        Some(Access::Update(operator, protection))
    }

    /// The rules for nesting are checked as constructs run, so each must run.
    pub(super) fn check_all_ran(&self, main: &[Statement]) -> Result<(), Invalid> {
        let is_unchecked = |statement: &&Statement| {
            matches!(
                statement.kind,
                Kind::Work(_)
                    | Kind::Combine {
                        is_atomic: true,
                        ..
                    }
            ) && !self.executed.contains(&statement.id)
        };
        descendants(main)
            .into_iter()
            .find(is_unchecked)
            .map_or(Ok(()), |own| Err(Invalid(own.id)))
    }

    /// Gives the levels from `first` on to a new actor.
    fn next_actor(&mut self, first: usize) {
        self.actors += 1;
        for level in &mut self.levels[first..] {
            level.actor = Some(self.actors);
        }
    }
}

impl Machine<'_> {
    pub(super) fn work(
        &mut self,
        statement: &Statement,
        work: &Work,
        frame: Frame,
    ) -> Result<(), Invalid> {
        let invalid = Invalid(statement.id);
        self.threads.executed.insert(statement.id);
        let head = work.leaves.first().copied();
        if !head.is_none_or(|leaf| leaf.may_be_in(&self.threads.enclosing)) {
            return Err(invalid);
        }
        let (outer, depth) = (self.threads.levels.len(), self.threads.enclosing.len());
        // Worksharing binds to the innermost level that is already there.
        let binds = head.is_some_and(|leaf| leaf.divides() && !leaf.forks());
        let first = outer - usize::from(binds);
        let counts = self.counts(statement, work, frame).ok_or(invalid)?;
        let hidden = self.fork(work, first).ok_or(invalid)?;
        for (index, &count) in counts.iter().enumerate() {
            if work.leaves.iter().any(|leaf| leaf.divides()) {
                self.threads.next_actor(first);
            }
            self.start_iteration(statement, work, count)
                .ok_or(invalid)?;
            match work.has(Leaf::Sections) {
                true => self.statement(&statement.body[index], frame)?,
                false => self.block(&statement.body, frame)?,
            }
        }
        self.threads.levels.truncate(outer);
        self.threads.enclosing.truncate(depth);
        for hidden in hidden {
            self.join(hidden, first).ok_or(invalid)?;
        }
        if binds {
            self.threads.levels[first].actor = None;
        }
        let waits = matches!(
            head,
            Some(Leaf::For | Leaf::Sections | Leaf::Single | Leaf::Barrier)
        );
        if waits && !work.clauses.contains(&Clause::Nowait) {
            self.threads.levels[outer - 1].log.clear();
        }
        Ok(())
    }

    /// The counter's value for each run of the body.
    fn counts(&mut self, statement: &Statement, work: &Work, frame: Frame) -> Option<Vec<u32>> {
        Some(match &work.nest {
            Some(nest) => nest.counts(match nest.base {
                Some(base) => self.read(Operand::Place(Place::new(base, 0)), frame)?,
                None => 0,
            }),
            None if work.has(Leaf::Sections) => vec![0; statement.body.len()],
            None => vec![0],
        })
    }

    /// Starts the construct's levels, and makes its private copies.
    fn fork<'w>(&mut self, work: &'w Work, first: usize) -> Option<Vec<Hidden<'w>>> {
        let outer = self.threads.levels.len();
        let mut copies = Vec::new();
        for clause in &work.clauses {
            let Some(variable) = clause.variable() else {
                continue;
            };
            let cells = self.program.variable(variable).cells();
            let must_be_shared = first < outer
                && match clause {
                    Clause::Reduction(..) => !work.has(Leaf::Distribute),
                    _ => !matches!(clause, Clause::Private(Privacy::Plain, _)),
                };
            if must_be_shared && self.threads.origins.get(&variable)?.actors.len() > first {
                return None;
            }
            let cells: Cells = match clause {
                Clause::Private(Privacy::First, _) => cells
                    .map(|cell| (*self.cell(Place::new(variable, cell), Access::Read)?).map(Some))
                    .collect::<Option<_>>()?,
                Clause::Reduction(operator, _, section) => {
                    let is_reduced = |cell| section.as_ref().is_none_or(|own| own.contains(&cell));
                    cells
                        .map(|cell| is_reduced(cell).then_some(operator.identity()))
                        .collect()
                }
                _ => cells.map(|_| None).collect(),
            };
            copies.push((clause, variable, cells));
        }
        self.threads.enclosing.extend(work.leaves);
        for &leaf in work.leaves.iter().filter(|leaf| leaf.forks()) {
            self.threads.levels.push(Level {
                leaf,
                actor: None,
                log: BTreeMap::new(),
            });
        }
        let hide = |(clause, variable, cells): (&'w Clause, _, _)| {
            let origin = self.threads.origins.get(&variable).cloned();
            self.threads.declare(variable);
            if let Clause::Reduction(operator, ..) = clause {
                self.threads.origins.get_mut(&variable)?.reduction = Some((*operator, first));
            }
            let cells = self.region.as_mut()?.private.insert(variable, cells);
            Some(Hidden {
                clause,
                variable,
                cells,
                origin,
            })
        };
        copies.into_iter().map(hide).collect()
    }

    fn start_iteration(&mut self, statement: &Statement, work: &Work, count: u32) -> Option<()> {
        for id in self.scopes.owned(Some(statement.id)) {
            self.declare(id);
        }
        let private = &mut self.region.as_mut()?.private;
        if let Some(nest) = &work.nest {
            private.insert(nest.counter, vec![Some(count)]);
        }
        // An iteration cannot know which one ran before it on its thread.
        for clause in &work.clauses {
            if let Clause::Private(Privacy::Plain | Privacy::Last, variable) = clause {
                private.get_mut(variable)?.fill(None);
                self.threads.declare(*variable);
            }
        }
        Some(())
    }

    /// Ends a private copy, and updates the original from it if the clause says so.
    fn join(
        &mut self,
        Hidden {
            clause,
            variable,
            cells,
            origin,
        }: Hidden<'_>,
        first: usize,
    ) -> Option<()> {
        let private = &mut self.region.as_mut()?.private;
        let copy = private.remove(&variable)?;
        private.extend(cells.map(|cells| (variable, cells)));
        self.threads
            .origins
            .extend(origin.map(|origin| (variable, origin)));
        let is_among_teams = self
            .threads
            .levels
            .get(first)
            .is_some_and(|level| level.leaf == Leaf::Teams);
        for (cell, value) in copy.into_iter().enumerate() {
            let place = Place::new(variable, cell);
            self.threads.next_actor(first);
            match (clause, value) {
                (Clause::Private(Privacy::Last, _), _) => {
                    self.write(place, value?, Access::Write)?
                }
                (&Clause::Reduction(operator, ..), Some(value)) => {
                    let access = Access::Update(operator, Protection::None);
                    self.combine(place, operator, value, access)?;
                    // Below `distribute`, each team does so by itself.
                    if is_among_teams {
                        self.threads.next_actor(first);
                        self.combine(place, operator, operator.identity(), access)?;
                    }
                }
                _ => {}
            }
        }
        Some(())
    }
}
