//! Shrinks a program on its tree. The model repairs each edit, so every attempt is a valid program.

use std::collections::HashSet;

use super::{
    model, render,
    scope::Scopes,
    tree::{
        Class, Clauses, Condition, Construct, Guard, Home, Kind, Layout, Linkage, Map, Member,
        Motion, Operand, Program, Statement, StatementId, descendants,
    },
    variable::{Declared, Element, Form, Initializer, Shape, Storage, Variable, VariableId},
};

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
    shrinker.halve()?;
    loop {
        let before = shrinker.best.clone();
        shrinker.edit_statements(|statement| vec![Vec::new(), statement.body.clone()])?;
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
        let answer = model::repair(&mut program);
        let source = render::source(&program, &answer);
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

    /// Tries large deletions first, since each attempt costs a compile.
    fn halve(&mut self) -> Result<(), E> {
        self.attempt(|program| {
            let checks = descendants(&program.main)
                .into_iter()
                .filter(|own| matches!(own.kind, Kind::Check(_)));
            for id in checks.map(|check| check.id).collect::<Vec<_>>() {
                program.replace(id, &[]);
            }
        })?;
        while let half @ 2.. = self.best.main.len() / 2 {
            if !self.attempt(|program| program.main.truncate(half))?
                && !self.attempt(|program| drop(program.main.drain(..half)))?
            {
                break;
            }
        }
        Ok(())
    }

    /// Replaces each statement with the first of its replacements that still fails, and repeats.
    fn edit_statements(
        &mut self,
        replacements: impl Fn(&Statement) -> Vec<Vec<Statement>>,
    ) -> Result<(), E> {
        let ids: Vec<StatementId> = descendants(&self.best.main)
            .iter()
            .map(|own| own.id)
            .collect();
        for id in ids {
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
        for id in Scopes::of(self.best).used().collect::<Vec<_>>() {
            'variable: while Scopes::of(self.best).used().any(|used| used == id) {
                for variable in simpler_variables(*self.best.variable(id)) {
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

/// Changes a variable's declaration. Uses of cells that no longer exist move to its last cell.
fn redeclare(program: &mut Program, id: VariableId, variable: Variable) {
    fn clamp(block: &mut [Statement], id: VariableId, length: usize) {
        for Statement { kind, body, .. } in block {
            for place in kind.places_mut().filter(|place| place.variable == id) {
                place.cell = place.cell.min(length - 1);
            }
            if let Kind::Directive(_, clauses) = kind {
                for map in clauses.maps.iter_mut().filter(|map| map.variable == id) {
                    let clamped = map.section.take().filter(|_| length > 1);
                    map.section = clamped.map(|own| own.start.min(length - 1)..own.end.min(length));
                }
            }
            clamp(body, id, length);
        }
    }
    program.variables[id.0] = variable;
    clamp(&mut program.main, id, variable.length);
}

fn simpler_variables(old: Variable) -> Vec<Variable> {
    let stored = |storage| Variable { storage, ..old };
    let initialized = |initializer| Variable { initializer, ..old };
    let plain = Variable {
        element: Element::Int,
        shape: Shape::Scalar,
        length: 1,
        storage: Storage::Local,
        initializer: Initializer::Full,
    };
    let mut simpler = vec![
        plain,
        stored(Storage::Local),
        initialized(Initializer::Full),
        Variable {
            shape: Shape::Scalar,
            length: 1,
            ..old
        },
        Variable {
            element: Element::Int,
            ..old
        },
    ];
    if old.shape != Shape::Scalar {
        simpler.push(Variable {
            shape: Shape::Array,
            ..old
        });
        simpler.push(Variable { length: 2, ..old });
    }
    if old.has_constructor() {
        simpler.extend([Initializer::Dynamic, Initializer::Constructor].map(initialized));
    }
    if let Storage::Global(form, declared) = old.storage {
        let forms: &[_] = match form {
            Form::InlineMember => &[Form::Plain, Form::Inline, Form::Member],
            Form::ConstexprMember => &[Form::Plain, Form::Constexpr, Form::InlineMember],
            _ => &[Form::Plain],
        };
        simpler.extend(
            forms
                .iter()
                .map(|form| stored(Storage::Global(*form, declared))),
        );
        if declared == Declared::List {
            simpler.push(stored(Storage::Global(form, Declared::Block)));
        }
    }
    simpler.retain(|variable| *variable != old && variable.is_well_formed());
    simpler
}

fn simpler_conditions(condition: Option<Condition>) -> Vec<Condition> {
    match condition {
        None | Some(Condition::Literal(_)) => Vec::new(),
        Some(Condition::ConstexprCall(value)) => vec![Condition::Literal(value)],
        Some(Condition::Exceeds(..)) => [false, true].map(Condition::Literal).into(),
    }
}

fn simpler_kinds(kind: &Kind) -> Vec<Kind> {
    let mut simpler = match *kind {
        Kind::Assign {
            target,
            accumulates,
            source,
            constant,
        } => {
            let argument = source.map(|_| Operand::Argument);
            [
                (false, None),
                (accumulates, None),
                (accumulates, argument),
                (false, source),
            ]
            .map(|(accumulates, source)| Kind::Assign {
                target,
                accumulates,
                source,
                constant,
            })
            .into()
        }
        Kind::Check(_) | Kind::Lines(Layout::OneLine) => Vec::new(),
        Kind::Directive(construct, ref clauses) => simpler_directives(construct, clauses),
        Kind::Guard(Guard::If(condition)) => simpler_conditions(Some(condition))
            .into_iter()
            .map(|condition| Kind::Guard(Guard::If(condition)))
            .collect(),
        Kind::Guard(_) => [Condition::Literal(false)]
            .into_iter()
            .chain(kind.condition())
            .map(|condition| Kind::Guard(Guard::If(condition)))
            .collect(),
        Kind::Call(home, ref arguments) => {
            let homes = simpler_homes(home)
                .into_iter()
                .map(|home| Kind::Call(home, arguments.clone()));
            homes
                .chain(arguments.iter().map(|only| Kind::Call(home, vec![*only])))
                .collect()
        }
        Kind::Lines(Layout::Macro) => vec![Kind::Lines(Layout::OneLine)],
        Kind::Lines(Layout::Renumbered { line, .. }) => {
            let own_file = Layout::Renumbered {
                line,
                missing_file: false,
            };
            vec![Kind::Lines(Layout::OneLine), Kind::Lines(own_file)]
        }
    };
    simpler.retain(|other| other != kind);
    simpler
}

fn simpler_directives(construct: Construct, clauses: &Clauses) -> Vec<Kind> {
    let with = |condition, maps| Kind::Directive(construct, Clauses { condition, maps });
    let mut simpler = vec![
        with(None, Vec::new()),
        with(clauses.condition, Vec::new()),
        with(None, clauses.maps.clone()),
    ];
    let conditions = simpler_conditions(clauses.condition).into_iter();
    simpler.extend(conditions.map(|condition| with(Some(condition), clauses.maps.clone())));
    for (index, map) in clauses.maps.iter().enumerate() {
        let others = [
            None,
            Some(Map {
                always: false,
                ..map.clone()
            }),
            Some(Map {
                section: None,
                ..map.clone()
            }),
            Some(Map {
                motion: Motion::ToFrom,
                ..map.clone()
            }),
        ];
        for other in others {
            let mut maps = clauses.maps.clone();
            maps.splice(index..=index, other);
            simpler.push(with(clauses.condition, maps));
        }
    }
    match construct {
        Construct::Region { .. } => {
            simpler.push(Kind::Directive(
                Construct::Region {
                    maps_scalars: false,
                },
                clauses.clone(),
            ));
        }
        Construct::EnterExit => simpler.push(Kind::Directive(Construct::Data, clauses.clone())),
        Construct::Data | Construct::Update => {}
    }
    simpler
}

fn simpler_homes(home: Home) -> Vec<Home> {
    let mut simpler = vec![Home::Function(Linkage::External)];
    match home {
        Home::Functor => simpler.push(Home::Template),
        Home::Lambda { .. } => simpler.push(Home::Lambda { generic: false }),
        Home::Class(class) => {
            simpler.extend(class.template.then_some(Home::Template));
            simpler.extend(
                [
                    Class {
                        member: Member::Method,
                        ..class
                    },
                    Class {
                        template: false,
                        ..class
                    },
                    Class {
                        virtual_base: false,
                        ..class
                    },
                    Class {
                        derived: false,
                        ..class
                    },
                    Class {
                        out_of_line: false,
                        ..class
                    },
                ]
                .map(Home::Class),
            );
        }
        Home::Function(_) | Home::Template | Home::GlobalLambda => {}
    }
    simpler
}
