//! The simpler forms of each variable, statement and clause, most promising first.

use crate::fuzz::{
    tree::{
        Class, Clauses, Condition, Construct, Guard, Home, Kind, Layout, Linkage, Map, Member,
        Motion, Operand,
    },
    variable::{Declared, Element, Form, Holder, Initializer, Mapper, Shape, Storage, Variable},
    work::{Clause, DIRECTIVES, Leaf, Loop, Nest, Operator, Schedule, Work},
};

/// A longer array's initializer is not simpler for being spelled out.
const LONG_ARRAY: usize = 12;

/// The variable without what is most often beside the point.
pub(super) fn undecorated(old: Variable) -> Variable {
    Variable {
        element: Element::Int,
        is_odd: false,
        row: None,
        ..old
    }
}

pub(super) fn simpler_variables(old: Variable) -> Vec<Variable> {
    let stored = |storage| Variable { storage, ..old };
    let initialized = |initializer| Variable { initializer, ..old };
    let scalar = Variable {
        shape: Shape::Scalar,
        length: 1,
        row: None,
        holder: Holder::Plain,
        is_odd: false,
        mapper: None,
        ..old
    };
    let mut simpler = vec![
        Variable {
            first: old.first,
            ..Variable::PLAIN
        },
        stored(Storage::Local),
        initialized(if old.length > LONG_ARRAY {
            old.initializer
        } else {
            Initializer::Full
        }),
        scalar,
        Variable {
            element: Element::Int,
            ..old
        },
        Variable {
            holder: Holder::Plain,
            ..old
        },
        Variable {
            is_odd: false,
            ..old
        },
        Variable { row: None, ..old },
        Variable {
            mapper: None,
            ..old
        },
    ];
    if old.is_numeric() && old.shape != Shape::Scalar {
        simpler.push(Variable {
            shape: Shape::Array,
            ..old
        });
    }
    if old.length > 2 {
        simpler.push(Variable { length: 2, ..old });
    }
    if old.length > LONG_ARRAY {
        simpler
            .extend([4, old.length / 4, old.length / 2].map(|length| Variable { length, ..old }));
    }
    if old.shape == Shape::Records {
        simpler.push(Variable { length: 1, ..old });
    }
    if let Some(own) = old.mapper {
        let mappers = [
            Mapper {
                is_named: false,
                ..own
            },
            Mapper {
                lists_members: false,
                ..own
            },
            Mapper {
                keeps_pointees: false,
                ..own
            },
        ];
        simpler.extend(mappers.map(|mapper| Variable {
            mapper: Some(mapper),
            ..old
        }));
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

pub(super) fn simpler_kinds(kind: &Kind) -> Vec<Kind> {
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
        Kind::Combine {
            target,
            operator,
            source,
            modulus,
            is_atomic,
        } => {
            let with = |(operator, is_atomic)| Kind::Combine {
                target,
                operator,
                source,
                modulus,
                is_atomic,
            };
            [(operator, false), (Operator::Add, is_atomic)]
                .map(with)
                .into()
        }
        Kind::Work(ref work) => simpler_works(work).into_iter().map(Kind::Work).collect(),
        Kind::Check(_) | Kind::Digest(_) | Kind::Lines(Layout::OneLine) => Vec::new(),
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
    let is_deferred = clauses.is_deferred;
    let with = |condition, maps| {
        Kind::Directive(
            construct,
            Clauses {
                is_deferred,
                condition,
                maps,
            },
        )
    };
    let mut simpler = vec![
        with(None, Vec::new()),
        with(clauses.condition, Vec::new()),
        with(None, clauses.maps.clone()),
    ];
    simpler.push(Kind::Directive(
        construct,
        Clauses {
            is_deferred: false,
            ..clauses.clone()
        },
    ));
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
                stride: None,
                ..map.clone()
            }),
            Some(Map {
                present: false,
                ..map.clone()
            }),
            Some(Map {
                is_dynamic: false,
                ..map.clone()
            }),
            Some(Map {
                stride: None,
                ..map.clone()
            }),
            Some(Map {
                handle: None,
                ..map.clone()
            }),
            Some(Map {
                section: map.section.clone().map(|cells| 0..cells.end),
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
    let mut sorted = clauses.maps.clone();
    sorted.sort_by_key(|map| map.variable);
    simpler.push(with(clauses.condition, sorted));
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

fn simpler_works(work: &Work) -> Vec<Work> {
    let with_clauses = |clauses| Work {
        clauses,
        ..work.clone()
    };
    let naming = work
        .clauses
        .iter()
        .filter(|clause| clause.variable().is_some());
    let mut simpler = vec![with_clauses(naming.cloned().collect())];
    let is_part = |leaves: &&[Leaf]| {
        leaves.len() < work.leaves.len() && leaves.iter().all(|leaf| work.has(*leaf))
    };
    let mut directives: Vec<_> = DIRECTIVES.into_iter().filter(is_part).collect();
    directives.sort_by_key(|leaves| leaves.len());
    for leaves in directives {
        let nest = work
            .nest
            .clone()
            .filter(|_| leaves.is_empty() || leaves.iter().any(|leaf| leaf.has_loops()));
        let mut other = Work {
            leaves,
            nest,
            ..work.clone()
        };
        other.clauses = work
            .clauses
            .iter()
            .filter(|clause| other.admits(clause))
            .cloned()
            .collect();
        other.is_combined &= other.may_be_combined();
        simpler.push(other);
    }
    for (index, clause) in work.clauses.iter().enumerate() {
        let others = match *clause {
            Clause::Schedule(kind, chunk) => vec![
                Clause::Schedule(kind, None),
                Clause::Schedule(Schedule::Static, chunk),
            ],
            Clause::DistSchedule(_) => vec![Clause::DistSchedule(None)],
            Clause::Reduction(operator, id, _) => vec![Clause::Reduction(operator, id, None)],
            _ => Vec::new(),
        };
        for other in [None].into_iter().chain(others.into_iter().map(Some)) {
            let mut clauses = work.clauses.clone();
            clauses.splice(index..=index, other);
            simpler.push(with_clauses(clauses));
        }
    }
    simpler.push(Work {
        is_combined: false,
        ..work.clone()
    });
    let nests = work.nest.iter().flat_map(simpler_nests);
    simpler.extend(nests.map(|nest| Work {
        nest: Some(nest),
        ..work.clone()
    }));
    simpler.retain(Work::is_well_formed);
    simpler
}

fn simpler_nests(nest: &Nest) -> Vec<Nest> {
    let with = |loops| Nest {
        loops,
        ..nest.clone()
    };
    let plain = |own: &Loop| Loop {
        low: 0,
        step: 1,
        descends: false,
        is_inclusive: false,
        is_dynamic: false,
        ..*own
    };
    let mut simpler = vec![Nest {
        element: Element::Int,
        ..with(nest.loops.iter().map(plain).collect())
    }];
    if let [first, .., _] = nest.loops[..] {
        simpler.extend([vec![first], nest.loops[..2].to_vec()].map(with));
    }
    for (index, &own) in nest.loops.iter().enumerate() {
        let others = [
            Loop {
                slope: None,
                high: own.slope.map_or(own.high, |_| own.high.max(own.low + 2)),
                ..own
            },
            Loop {
                descends: false,
                ..own
            },
            Loop { step: 1, ..own },
            Loop { low: 0, ..own },
            Loop {
                is_inclusive: false,
                ..own
            },
            Loop {
                is_dynamic: false,
                ..own
            },
            Loop {
                high: own.high.min(own.low + 4),
                ..own
            },
        ];
        for other in others {
            let mut loops = nest.loops.clone();
            loops[index] = other;
            simpler.push(with(loops));
        }
    }
    simpler.push(Nest {
        element: Element::Int,
        ..nest.clone()
    });
    simpler
}
