//! Where each variable is declared, how it reaches its uses, and whether the result is valid source.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    tree::{
        Construct, Home, Kind, Linkage, Motion, Program, Statement, StatementId, descendants,
        reads_argument,
    },
    variable::{Declared, Shape, Storage, VariableId},
};

/// The statement that makes a program invalid, or its result unspecified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the model refuses a generated program")]
pub(super) struct Invalid(pub(super) StatementId);

/// A routine, identified by its `Call` statement. `None` is `main`.
pub(super) type Routine = Option<StatementId>;

#[derive(Clone, Copy)]
struct Enclosing {
    id: StatementId,
    home: Home,
    on_device: bool,
    reads_argument: bool,
}

pub(super) struct Scopes<'p> {
    program: &'p Program,
    /// For each variable in use, the routines that hold all its uses, outermost first.
    homes: BTreeMap<VariableId, Vec<Enclosing>>,
}

/// Called with a statement, the routines around it, and whether it is device code.
type Visitor<'v> = dyn FnMut(&Statement, &[Enclosing], bool) + 'v;

fn visit(block: &[Statement], path: &[Enclosing], on_device: bool, visitor: &mut Visitor<'_>) {
    for statement in block {
        visitor(statement, path, on_device);
        let mut path = path.to_vec();
        if let Kind::Call(home, _) = statement.kind {
            path.push(Enclosing {
                id: statement.id,
                home,
                on_device,
                reads_argument: reads_argument(&statement.body),
            });
        }
        let on_device = on_device || statement.kind.is_region();
        visit(&statement.body, &path, on_device, visitor);
    }
}

impl<'p> Scopes<'p> {
    pub(super) fn of(program: &'p Program) -> Self {
        let mut homes: BTreeMap<_, Vec<Enclosing>> = BTreeMap::new();
        visit(&program.main, &[], false, &mut |statement, path, _| {
            for id in statement.kind.variables() {
                let path = if program.variable(id).is_global() {
                    &[]
                } else {
                    path
                };
                let common = homes.entry(id).or_insert_with(|| path.to_vec());
                let shared = common.iter().zip(path).take_while(|(a, b)| a.id == b.id);
                common.truncate(shared.count());
            }
        });
        Self { program, homes }
    }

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
                && self.homes[id].last().is_some_and(|own| own.home.has_this())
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
                own.into_iter().chain(self.free(inner, on_device))
            })
            .collect();
        if let Kind::Call(..) = statement.kind {
            let owned = self.owned(Some(statement.id));
            free.retain(|id| {
                let variable = self.program.variable(*id);
                let is_visible = if on_device {
                    variable.declared() != Declared::No
                } else {
                    variable.is_global()
                };
                !is_visible && !owned.contains(id)
            });
        }
        free
    }

    /// Checks the rules that apply even to code that never runs.
    pub(super) fn check(&self) -> Result<(), Invalid> {
        let mut verdict = Ok(());
        visit(
            &self.program.main,
            &[],
            false,
            &mut |statement, path, on_device| {
                let reaches = |id| self.reaches(id, path);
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
            // It is unspecified whether a lambda's use of a global maps that global.
            (Home::Lambda { .. }, _) if routine.on_device && variable.is_global() => {
                variable.is_resident()
            }
            (_, Declared::Block | Declared::List | Declared::Link) => true,
            _ if variable.is_global() && !routine.on_device => true,
            (home, _) => variable.shape != Shape::Vla && !home.is_destructor(),
        };
        // A GPU has no stack of dynamic size.
        let is_device_vla =
            variable.shape == Shape::Vla && owners.last().is_some_and(|owner| owner.on_device);
        !is_device_vla && crossed.iter().all(crosses)
    }

    fn allows(&self, statement: &Statement, path: &[Enclosing], on_device: bool) -> bool {
        let lacks_argument = path.last().is_some_and(|routine| {
            routine.home.is_destructor()
                && !routine.home.has_constant_argument()
                && routine.reads_argument
        });
        if lacks_argument && reads_argument(std::slice::from_ref(statement)) {
            return false;
        }
        match &statement.kind {
            Kind::Assign { target, .. } => !self.program.variable(target.variable).is_constant(),
            Kind::Check(_) => !on_device,
            Kind::Directive(construct, clauses) => {
                let is_region = statement.kind.is_region();
                let maps = clauses.maps.iter().all(|map| {
                    let variable = self.program.variable(map.variable);
                    let motion = match map.motion {
                        Motion::To | Motion::From => {
                            *construct != Construct::Update || variable.may_be_updated()
                        }
                        Motion::ToFrom | Motion::Alloc => *construct != Construct::Update,
                        Motion::Delete => *construct == Construct::EnterExit,
                        Motion::Firstprivate => is_region && variable.may_be_firstprivate(),
                    };
                    motion && variable.is_mappable()
                });
                !on_device && maps && (is_region || !clauses.maps.is_empty())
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
            .any(|statement| matches!(statement.kind, Kind::Check(_)))
    }
}
