//! Shrinks a program on its tree. The model repairs each edit, so every attempt is a valid program.

mod simpler;

use std::collections::HashSet;

use super::{
    model, render,
    scope::Scopes,
    tree::{Kind, Place, Program, Statement, StatementId, descendants},
    variable::{Shape, Storage, Variable, VariableId},
    work::{Clause, Operator},
};
use crate::model::{CommonFlags, Packaging};
use simpler::{simpler_kinds, simpler_variables, undecorated};

/// Shrinks until no edit keeps `fails` true. After an error, `program` is the best so far.
pub(super) fn shrink<E>(
    program: &mut Program,
    fails: impl FnMut(&Program) -> Result<bool, E>,
) -> Result<(), E> {
    let mut shrinker = Shrinker {
        best: program,
        fails,
        tried: HashSet::new(),
    };
    shrinker.halve(None)?;
    shrinker.edit_build()?;
    shrinker.delete(&shrinker.ids(Kind::is_check))?;
    shrinker.delete_in_bulk(Kind::is_check)?;
    shrinker.delete_in_bulk(|kind| matches!(kind, Kind::Assign { .. } | Kind::Combine { .. }))?;
    loop {
        let before = shrinker.best.clone();
        shrinker.edit_build()?;
        shrinker.edit_statements(|statement| vec![Vec::new(), statement.body.clone()])?;
        shrinker.edit_all_variables()?;
        shrinker.edit_variables()?;
        shrinker.edit_statements(|statement| {
            let with = |kind| {
                vec![Statement {
                    kind,
                    ..statement.clone()
                }]
            };
            simpler_kinds(&statement.kind)
                .into_iter()
                .map(with)
                .collect()
        })?;
        if *shrinker.best == before {
            return Ok(());
        }
    }
}

struct Shrinker<'p, F> {
    best: &'p mut Program,
    fails: F,
    /// The sources that did not fail.
    tried: HashSet<String>,
}

impl<E, F: FnMut(&Program) -> Result<bool, E>> Shrinker<'_, F> {
    /// Keeps the edit if the program still fails.
    fn attempt(&mut self, edit: impl FnOnce(&mut Program)) -> Result<bool, E> {
        let mut program = self.best.clone();
        edit(&mut program);
        if !Scopes::of(&program)
            .used()
            .all(|id| program.is_declarable(id))
        {
            return Ok(false);
        }
        let answer = model::repair(&mut program);
        let source = render::source(&program, &answer) + &render::unit_directives(&program, "");
        if program == *self.best || self.tried.contains(&source) {
            return Ok(false);
        }
        let still_fails = (self.fails)(&program)?;
        if still_fails {
            *self.best = program;
        } else {
            self.tried.insert(source);
        }
        Ok(still_fails)
    }

    /// Tries large deletions first, since each attempt costs a compile. `parent` is the statement
    /// whose body is cut down, or `None` for `main`.
    fn halve(&mut self, parent: Option<StatementId>) -> Result<(), E> {
        let children = |program: &Program| {
            let statement = descendants(&program.main)
                .into_iter()
                .find(|own| Some(own.id) == parent);
            let block = if parent.is_none() {
                &program.main[..]
            } else {
                statement.map_or(&[][..], |own| &own.body)
            };
            Vec::from_iter(
                block
                    .iter()
                    .filter(|own| !own.kind.is_check())
                    .map(|own| own.id),
            )
        };
        loop {
            let ids = children(self.best);
            let (front, back) = ids.split_at(ids.len().div_ceil(2));
            if ids.len() < 2 || !self.delete(back)? && !self.delete(front)? {
                break;
            }
        }
        for id in children(self.best) {
            self.halve(Some(id))?;
        }
        Ok(())
    }

    fn ids(&self, is_wanted: fn(&Kind) -> bool) -> Vec<StatementId> {
        let wanted = descendants(&self.best.main)
            .into_iter()
            .filter(|own| is_wanted(&own.kind));
        wanted.map(|own| own.id).collect()
    }

    fn delete(&mut self, ids: &[StatementId]) -> Result<bool, E> {
        self.attempt(|program| ids.iter().for_each(|id| program.replace(*id, &[])))
    }

    /// Deletes half of the statements of one kind at a time, for as long as that works.
    fn delete_in_bulk(&mut self, is_wanted: fn(&Kind) -> bool) -> Result<(), E> {
        loop {
            let ids = self.ids(is_wanted);
            let (front, back) = ids.split_at(ids.len() / 2);
            if ids.len() < 3 || !self.delete(back)? && !self.delete(front)? {
                return Ok(());
            }
        }
    }

    fn edit_build(&mut self) -> Result<(), E> {
        if !self.attempt(|program| program.flags = CommonFlags::default())? {
            let is_optimized = self.best.flags.level.is_some();
            if is_optimized && !self.attempt(|program| program.flags.level = None)? {
                self.attempt(|program| program.flags.level = Some(CommonFlags::USUAL_LEVEL))?;
            }
            for index in (0..self.best.flags.others.len()).rev() {
                self.attempt(|program| _ = program.flags.others.remove(index))?;
            }
        }
        self.attempt(|program| program.units.clear())?;
        for index in (0..self.best.units.len()).rev() {
            if !self.attempt(|program| _ = program.units.remove(index))? {
                self.attempt(|program| program.units[index] = Packaging::Object)?;
            }
        }
        Ok(())
    }

    /// Edits that seldom matter, made to all variables at once.
    fn edit_all_variables(&mut self) -> Result<(), E> {
        self.attempt(|program| {
            let statements = descendants(&program.main).into_iter();
            let named = statements.flat_map(|own| own.kind.variables());
            let needed: HashSet<_> = named
                .flat_map(|id| program.lineage(id))
                .map(|id| program.prototype(id).0)
                .collect();
            for id in declared(program) {
                let owner = program.variable(id).owner();
                let is_member = owner.is_some_and(|owner| {
                    program.variable(owner).shape == Shape::Record && program.parts(owner).len() > 1
                });
                if is_member && !needed.contains(&id.0) {
                    redeclare(
                        program,
                        id,
                        Variable {
                            storage: Storage::Local,
                            ..*program.variable(id)
                        },
                    );
                }
            }
        })?;
        self.attempt(|program| {
            for id in declared(program) {
                redeclare(program, id, undecorated(*program.variable(id)));
            }
        })?;
        // A reduction's operator is in its clause and in its updates.
        self.attempt(|program| {
            visit_mut(&mut program.main, &mut |kind| match kind {
                Kind::Combine { operator, .. } => *operator = Operator::Add,
                Kind::Work(work) => {
                    for clause in &mut work.clauses {
                        if let Clause::Reduction(operator, ..) = clause {
                            *operator = Operator::Add;
                        }
                    }
                }
                _ => {}
            });
        })?;
        Ok(())
    }

    /// Replaces each statement with the first of its replacements that still fails, and repeats.
    fn edit_statements(
        &mut self,
        replacements: impl Fn(&Statement) -> Vec<Vec<Statement>>,
    ) -> Result<(), E> {
        for id in self.ids(|_| true) {
            'statement: while let Some(statement) =
                descendants(&self.best.main).iter().find(|own| own.id == id)
            {
                for others in replacements(statement) {
                    if self.attempt(|program| program.replace(id, &others))? {
                        continue 'statement;
                    }
                }
                break;
            }
        }
        Ok(())
    }

    fn edit_variables(&mut self) -> Result<(), E> {
        for id in declared(self.best) {
            'variable: while declared(self.best).contains(&id) {
                let old = *self.best.variable(id);
                // An array's elements come and go with its length.
                let is_element = old
                    .owner()
                    .is_some_and(|owner| self.best.variable(owner).shape == Shape::Records);
                let keeps_element = |new: &Variable| {
                    !is_element || (new.storage, new.shape) == (old.storage, old.shape)
                };
                for variable in simpler_variables(old).into_iter().filter(keeps_element) {
                    if self.attempt(|program| redeclare(program, id, variable))? {
                        continue 'variable;
                    }
                }
                break;
            }
        }
        Ok(())
    }
}

/// The variables and parts that have a declaration of their own in the source.
fn declared(program: &Program) -> Vec<VariableId> {
    let scopes = Scopes::of(program);
    let all = scopes
        .used()
        .filter(|id| !scopes.is_counter(*id))
        .flat_map(|id| program.family(id));
    all.filter(|id| program.prototype(*id) == *id).collect()
}

fn visit_mut(block: &mut [Statement], edit: &mut impl FnMut(&mut Kind)) {
    for Statement { kind, body, .. } in block {
        edit(kind);
        visit_mut(body, edit);
    }
}

/// Changes a declaration. Uses of cells that no longer exist move to the variable's last cell.
fn redeclare(program: &mut Program, prototype: VariableId, variable: Variable) {
    let (old, length) = (*program.variable(prototype), variable.length);
    let family = program.family(program.root(prototype)).into_iter();
    let sharing: Vec<_> = family
        .filter(|id| program.prototype(*id) == prototype)
        .collect();
    for id in sharing {
        let own = &mut program.variables[id.0];
        let storage = if variable.storage == old.storage {
            own.storage
        } else {
            variable.storage
        };
        *own = Variable {
            storage,
            first: own.first,
            ..variable
        };
        visit_mut(&mut program.main, &mut |kind| {
            for place in kind
                .places_mut()
                .into_iter()
                .filter(|place| place.variable == id)
            {
                place.cell = place.cell.min(length - 1);
                place.index = place.index.filter(|_| length > 1);
            }
            match kind {
                Kind::Directive(_, clauses) => {
                    for map in clauses.maps.iter_mut().filter(|map| map.variable == id) {
                        let clamped = map.section.take().filter(|_| length > 1);
                        map.section =
                            clamped.map(|own| own.start.min(length - 1)..own.end.min(length));
                    }
                }
                Kind::Digest(own) if *own == id && variable.shape == Shape::Scalar => {
                    *kind = Kind::Check(Place::new(id, 0))
                }
                _ => {}
            }
        });
    }
}
