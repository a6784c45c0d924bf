//! Where each variable is declared, how it reaches its uses, and whether the result is valid source.

mod clauses;
mod units;

use std::collections::{BTreeMap, BTreeSet};

use super::{
    tree::{Home, Kind, Linkage, Program, Statement, StatementId, descendants, reads_argument},
    variable::{Declared, Shape, Storage, VariableId},
    work::{Leaf, Work},
};

use units::Units;

/// The statement that makes a program invalid, or its result unspecified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the model refuses a generated program")]
pub(super) struct Invalid(pub(super) StatementId);

/// What declares variables: a routine, identified by its `Call` statement, or the body of a `Work`
/// statement. `None` is `main`.
pub(super) type Routine = Option<StatementId>;

#[derive(Clone, Copy)]
struct Enclosing {
    id: StatementId,
    /// `None` for the body of a `Work` statement.
    home: Option<Home>,
    on_device: bool,
    /// Whether it is a destructor that reads the routine's argument.
    reads_argument: bool,
    /// The units that its code is compiled in.
    units: Units,
}

pub(super) struct Scopes<'p> {
    program: &'p Program,
    /// For each variable in use, the routines that hold all its uses, outermost first.
    homes: BTreeMap<VariableId, Vec<Enclosing>>,
    /// For each variable in use, the units that name it.
    users: BTreeMap<VariableId, Units>,
    /// The loop counters, each with its `Work` statement.
    counters: BTreeMap<VariableId, StatementId>,
}

/// Called with a statement, the routines around it, and whether it is device code.
type Visitor<'v> = dyn FnMut(&Statement, &[Enclosing], bool) + 'v;

fn visit(
    program: &Program,
    block: &[Statement],
    path: &[Enclosing],
    on_device: bool,
    visitor: &mut Visitor<'_>,
) {
    for statement in block {
        visitor(statement, path, on_device);
        let mut path = path.to_vec();
        path.extend(Enclosing::of(program, statement, &path, on_device));
        let on_device = on_device || statement.kind.is_region();
        visit(program, &statement.body, &path, on_device, visitor);
    }
}

impl Enclosing {
    fn of(
        program: &Program,
        statement: &Statement,
        path: &[Self],
        on_device: bool,
    ) -> Option<Self> {
        let home = match &statement.kind {
            Kind::Call(home, _) => Some(*home),
            Kind::Work(work) if work.has_scope() => None,
            _ => return None,
        };
        Some(Self {
            id: statement.id,
            home,
            on_device,
            reads_argument: home.is_some_and(Home::is_destructor)
                && reads_argument(&statement.body),
            units: program
                .units_of(statement, on_device)
                .unwrap_or(Units::around(path)),
        })
    }
}

impl<'p> Scopes<'p> {
    pub(super) fn of(program: &'p Program) -> Self {
        let mut scopes = Self {
            program,
            homes: BTreeMap::new(),
            users: BTreeMap::new(),
            counters: BTreeMap::new(),
        };
        visit(
            program,
            &program.main,
            &[],
            false,
            &mut |statement, path, on_device| {
                for id in statement.kind.variables() {
                    scopes.add_use(program.root(id), path);
                }
                if let Kind::Work(Work {
                    nest: Some(nest), ..
                }) = &statement.kind
                {
                    let inside = Enclosing::of(program, statement, path, on_device);
                    scopes.add_use(nest.counter, &[path, inside.as_slice()].concat());
                    scopes.counters.insert(nest.counter, statement.id);
                }
            },
        );
        scopes
    }

    fn add_use(&mut self, id: VariableId, path: &[Enclosing]) {
        self.users.entry(id).or_default().0 |= Units::around(path).0;
        let path = if self.program.variable(id).is_global() {
            &[]
        } else {
            path
        };
        let common = self.homes.entry(id).or_insert_with(|| path.to_vec());
        let shared = common.iter().zip(path).take_while(|(a, b)| a.id == b.id);
        common.truncate(shared.count());
    }

    pub(super) fn is_counter(&self, id: VariableId) -> bool {
        self.counters.contains_key(&id)
    }

    /// The variables that have a name in the source.
    pub(super) fn used(&self) -> impl Iterator<Item = VariableId> {
        self.homes.keys().copied()
    }

    /// The variables that start anew with each call of a routine.
    pub(super) fn owned(&self, routine: Routine) -> Vec<VariableId> {
        let is_owned = |id: &VariableId| {
            !self.program.variable(*id).is_global()
                && self.homes[id].last().map(|owner| owner.id) == routine
        };
        self.used().filter(is_owned).collect()
    }

    /// The routine's data member. A class gets at most one, because OpenMP restricts mapping two
    /// members separately.
    pub(super) fn field(&self, routine: Routine) -> Option<VariableId> {
        self.owned(routine).into_iter().find(|id| {
            self.program.variable(*id).storage == Storage::Field
                && self.homes[id]
                    .last()
                    .is_some_and(|own| own.home.is_some_and(Home::has_this))
        })
    }

    /// What a region captures or a routine takes: all that its body names and does not declare,
    /// except the globals that a routine names directly.
    pub(super) fn free(&self, statement: &Statement, on_device: bool) -> BTreeSet<VariableId> {
        let on_device = on_device || statement.kind.is_region();
        let mut free: BTreeSet<_> = statement
            .body
            .iter()
            .flat_map(|inner| {
                let own = inner.kind.variables();
                own.into_iter()
                    .map(|id| self.program.root(id))
                    .chain(self.free(inner, on_device))
            })
            .collect();
        if let Kind::Call(..) | Kind::Work(_) = statement.kind {
            let owned = self.owned(Some(statement.id));
            free.retain(|id| !owned.contains(id));
        }
        if let Kind::Call(..) = statement.kind {
            free.retain(|id| {
                let variable = self.program.variable(*id);
                let is_visible = if on_device {
                    variable.declared() != Declared::No
                } else {
                    variable.is_global()
                };
                !is_visible
            });
        }
        free
    }

    /// Checks the rules that apply even to code that never runs.
    pub(super) fn check(&self) -> Result<(), Invalid> {
        let mut verdict = Ok(());
        visit(
            self.program,
            &self.program.main,
            &[],
            false,
            &mut |statement, path, on_device| {
                let reaches = |id| {
                    let root = self.program.root(id);
                    self.program.exists(id)
                        && self.reaches(root, path)
                        && self.is_in_image(root, path)
                };
                if verdict.is_ok()
                    && !(self.allows(statement, path, on_device)
                        && statement.kind.variables().into_iter().all(reaches))
                {
                    verdict = Err(Invalid(statement.id));
                }
            },
        );
        verdict
    }

    /// Whether code inside the routines of `path` can name a variable.
    fn reaches(&self, id: VariableId, path: &[Enclosing]) -> bool {
        let variable = self.program.variable(id);
        let (owners, crossed) = path.split_at(self.homes[&id].len());
        let crosses = |routine: &Enclosing| match (routine.home, variable.declared()) {
            (None, _) => true,
            // It is unspecified whether a lambda's use of a global maps that global.
            (Some(Home::Lambda { .. }), _) if routine.on_device && variable.is_global() => {
                variable.is_resident()
            }
            (_, Declared::Block | Declared::List | Declared::Link) => true,
            _ if variable.is_global() && !routine.on_device => true,
            (Some(home), _) => variable.shape != Shape::Vla && !home.is_destructor(),
        };
        // A GPU has no stack of dynamic size.
        let is_device_vla =
            variable.shape == Shape::Vla && owners.last().is_some_and(|owner| owner.on_device);
        !is_device_vla && crossed.iter().all(crosses)
    }

    fn allows(&self, statement: &Statement, path: &[Enclosing], on_device: bool) -> bool {
        let lacks_argument = path.last().is_some_and(|routine| {
            routine.reads_argument && !routine.home.is_some_and(Home::has_constant_argument)
        });
        if lacks_argument && reads_argument(std::slice::from_ref(statement)) {
            return false;
        }
        let starts_teams =
            |inner: &Statement| matches!(&inner.kind, Kind::Work(work) if work.has(Leaf::Teams));
        if statement.body.iter().any(starts_teams)
            && !(statement.kind.is_region() && statement.body.len() == 1)
        {
            return false;
        }
        let is_writable = |id| !self.program.variable(id).is_constant() && !self.is_counter(id);
        match &statement.kind {
            Kind::Assign { target, .. } => is_writable(target.variable),
            &Kind::Combine {
                target,
                operator,
                is_atomic,
                ..
            } => {
                on_device
                    && is_writable(target.variable)
                    && operator.fits(self.program.variable(target.variable).element)
                    && !(is_atomic && operator.is_logical())
            }
            Kind::Check(_) => !on_device,
            Kind::Digest(id) => !on_device && self.program.variable(*id).shape == Shape::Array,
            Kind::Work(work) => on_device && self.allows_work(statement, work),
            Kind::Directive(construct, clauses) => {
                !on_device && self.allows_clauses(statement, *construct, clauses)
            }
            // These use closure objects that are globals, which the device does not have.
            Kind::Call(Home::Functor | Home::GlobalLambda, _) => !on_device,
            Kind::Call(Home::Function(Linkage::DeclareTarget), _) => on_device,
            Kind::Call(..) | Kind::Guard(_) | Kind::Lines(_) => true,
        }
    }

    pub(super) fn has_checks(&self) -> bool {
        descendants(&self.program.main)
            .iter()
            .any(|statement| statement.kind.is_check())
    }
}
