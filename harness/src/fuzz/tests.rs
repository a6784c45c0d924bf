//! The model on programs whose answer the standard gives, and the shrinker on planted faults.

use std::convert::Infallible;

use super::{
    Profile, feature, generate, model, render,
    scope::Invalid,
    shrink::shrink,
    tree::{
        Clauses, Construct, Kind, Map, Motion, Operand, Place, Program, Statement, StatementId,
    },
    variable::{Declared, Element, Form, Mapper, Shape, Storage, Variable, VariableId},
    work::{Clause, Leaf, Loop, Nest, Operator, Work},
};
use crate::model::Language;

const REGION: Construct = Construct::Region {
    maps_scalars: false,
};
const ONLY: VariableId = VariableId(0);
const FIRST: Place = Place::new(ONLY, 0);

fn statement(kind: Kind, body: &[Statement]) -> Statement {
    Statement {
        id: StatementId(0),
        kind,
        body: body.to_vec(),
    }
}

fn add(constant: u32) -> Statement {
    let source = Some(Operand::Place(FIRST));
    statement(
        Kind::Assign {
            target: FIRST,
            accumulates: false,
            source,
            constant,
        },
        &[],
    )
}

fn map(motion: Motion) -> Map {
    Map::new(ONLY, motion)
}

fn directive(construct: Construct, map: impl Into<Option<Map>>, body: &[Statement]) -> Statement {
    let clauses = Clauses {
        maps: Vec::from_iter(map.into()),
        ..Clauses::default()
    };
    statement(Kind::Directive(construct, clauses), body)
}

/// The host's first cell after `main`, which starts at 1.
fn result(shape: Shape, storage: Storage, main: &[Statement]) -> Result<u32, Invalid> {
    let program = Program {
        variables: vec![Variable {
            shape,
            length: if shape == Shape::Scalar { 1 } else { 3 },
            storage,
            ..Variable::PLAIN
        }],
        main: [main, &[statement(Kind::Check(FIRST), &[])]].concat(),
        ..Program::new(Language::Cxx)
    };
    model::answer(&program).map(|answer| answer.checks[0])
}

#[test]
fn implicit_maps_follow_the_shape_and_the_declaration() {
    let global = |declared| Storage::Global(Form::Plain, declared);
    let main = [directive(REGION, None, &[add(10)])];
    assert_eq!(result(Shape::Scalar, Storage::Local, &main), Ok(1));
    assert_eq!(result(Shape::Array, Storage::Local, &main), Ok(11));
    assert_eq!(result(Shape::Scalar, global(Declared::Link), &main), Ok(11));
    assert_eq!(result(Shape::Array, global(Declared::Block), &main), Ok(1));
    assert!(result(Shape::Pointer, Storage::Local, &main).is_err());
}

#[test]
fn only_the_outermost_map_copies_unless_it_says_always() {
    let nested = |always| {
        let region = directive(
            REGION,
            Map {
                always,
                ..map(Motion::ToFrom)
            },
            &[add(10)],
        );
        let main = [directive(
            Construct::Data,
            map(Motion::ToFrom),
            &[add(100), region],
        )];
        result(Shape::Scalar, Storage::Local, &main)
    };
    assert_eq!(nested(false), Ok(11));
    assert_eq!(nested(true), Ok(111));
}

#[test]
fn what_the_standard_leaves_open_is_refused() {
    let array = |main: Statement| result(Shape::Array, Storage::Local, &[main]);
    let section = |cells| Map {
        section: Some(cells),
        ..map(Motion::ToFrom)
    };
    assert_eq!(array(directive(REGION, section(0..2), &[add(1)])), Ok(2));
    let reads_unwritten = directive(REGION, map(Motion::Alloc), &[add(1)]);
    let copies_unwritten = directive(REGION, map(Motion::From), &[]);
    let leaves_section = directive(REGION, section(1..2), &[add(1)]);
    let extends = directive(
        Construct::Data,
        section(0..1),
        &[directive(REGION, section(0..2), &[])],
    );
    for main in [reads_unwritten, copies_unwritten, leaves_section, extends] {
        assert!(array(main.clone()).is_err(), "{main:?}");
    }
    let file_static = Storage::Global(Form::Static, Declared::Block);
    let update = directive(Construct::Update, map(Motion::To), &[]);
    assert!(result(Shape::Scalar, file_static, &[update]).is_err());
}

/// `main` over these variables, and what its checks see.
fn checks(variables: &[Variable], main: &[Statement]) -> Result<Vec<u32>, Invalid> {
    fn number(block: &mut [Statement], next: &mut usize) {
        for statement in block {
            *next += 1;
            statement.id = StatementId(*next);
            number(&mut statement.body, next);
        }
    }
    let mut program = Program {
        variables: variables.to_vec(),
        main: main.to_vec(),
        ..Program::new(Language::Cxx)
    };
    number(&mut program.main, &mut 0);
    model::answer(&program).map(|answer| answer.checks)
}

fn with_maps(construct: Construct, maps: &[(usize, Motion)], body: &[Statement]) -> Statement {
    let maps = maps
        .iter()
        .map(|&(id, motion)| Map::new(VariableId(id), motion))
        .collect();
    statement(
        Kind::Directive(
            construct,
            Clauses {
                maps,
                ..Clauses::default()
            },
        ),
        body,
    )
}

fn increment(target: Place) -> Statement {
    statement(
        Kind::Assign {
            target,
            accumulates: true,
            source: None,
            constant: 10,
        },
        &[],
    )
}

#[test]
fn a_pointee_is_reached_only_through_an_attached_pointer() {
    // struct { int count; int *cells; }, with two cells.
    let part = |owner, shape, length| Variable {
        shape,
        length,
        storage: Storage::Part(VariableId(owner)),
        ..Variable::PLAIN
    };
    let row = |mapper| {
        [
            Variable {
                shape: Shape::Record,
                mapper,
                ..Variable::PLAIN
            },
            part(0, Shape::Scalar, 1),
            part(0, Shape::Address, 1),
            part(2, Shape::Array, 2),
        ]
    };
    let cell = Place::new(VariableId(3), 1);
    let run =
        |mapper, main: Statement| checks(&row(mapper), &[main, statement(Kind::Check(cell), &[])]);
    let region = |maps: &[_]| with_maps(REGION, maps, &[increment(cell)]);
    let (whole, pointee) = ((0, Motion::ToFrom), (3, Motion::ToFrom));
    assert_eq!(run(None, region(&[whole, pointee])), Ok(vec![12]));
    assert_eq!(run(None, region(&[whole, (3, Motion::To)])), Ok(vec![2]));
    assert_eq!(
        run(
            None,
            with_maps(Construct::Data, &[whole, pointee], &[region(&[])])
        ),
        Ok(vec![12])
    );
    assert!(run(None, region(&[whole])).is_err());
    // No more of a struct can be mapped once a member is.
    assert!(
        run(
            None,
            with_maps(
                Construct::Data,
                &[(1, Motion::To)],
                &[region(&[whole, pointee])]
            )
        )
        .is_err()
    );

    let mapper = |is_named, keeps_pointees| {
        Some(Mapper {
            is_named,
            keeps_pointees,
            lists_members: false,
        })
    };
    assert_eq!(run(mapper(false, false), region(&[])), Ok(vec![12]));
    assert_eq!(run(mapper(true, true), region(&[whole])), Ok(vec![2]));
    assert!(run(mapper(true, false), region(&[])).is_err());
}

#[test]
fn a_race_or_a_dependence_on_the_number_of_threads_is_refused() {
    use Leaf::{Barrier, Critical, Distribute, For, Parallel, Single, Teams};
    let (sum, counter) = (Place::new(ONLY, 0), Place::new(VariableId(1), 0));
    let work = |leaves: &'static [Leaf], clauses: &[Clause], body: &[Statement]| {
        let four = Loop {
            low: 0,
            high: 4,
            step: 1,
            descends: false,
            is_inclusive: false,
            is_dynamic: false,
            slope: None,
        };
        let nest = Nest {
            loops: vec![four],
            element: Element::Int,
            counter: counter.variable,
            base: None,
        };
        let nest = leaves.iter().any(|leaf| leaf.has_loops()).then_some(nest);
        statement(
            Kind::Work(Work {
                leaves,
                is_combined: false,
                nest,
                clauses: clauses.to_vec(),
            }),
            body,
        )
    };
    let run = |work: Statement| {
        let region = with_maps(REGION, &[(0, Motion::ToFrom)], &[work]);
        checks(
            &[Variable::PLAIN; 2],
            &[region, statement(Kind::Check(sum), &[])],
        )
        .ok()
    };
    // Adds 1 + 2 + 3 + 4 over the loop.
    let add = |is_atomic| {
        statement(
            Kind::Combine {
                target: sum,
                operator: Operator::Add,
                source: counter,
                modulus: 9,
                is_atomic,
            },
            &[],
        )
    };
    let reduction = [Clause::Reduction(Operator::Add, ONLY, None)];
    let critical = || work(&[Critical], &[], &[add(false)]);
    assert_eq!(
        run(work(&[Parallel, For], &reduction, &[add(false)])),
        Some(vec![11])
    );
    assert_eq!(
        run(work(&[Teams, Distribute], &[], &[add(true)])),
        Some(vec![11])
    );
    assert_eq!(
        run(work(&[Parallel, For], &[], &[critical()])),
        Some(vec![11])
    );
    assert_eq!(run(work(&[Parallel, For], &[], &[add(false)])), None);
    assert_eq!(run(work(&[Teams, Distribute], &[], &[critical()])), None);
    assert_eq!(run(work(&[Parallel], &[], &[add(true)])), None);
    assert_eq!(
        run(work(
            &[Teams],
            &[],
            &[work(
                &[Distribute, Parallel, For],
                &reduction,
                &[add(false)]
            )]
        )),
        None
    );

    let single = |clauses: &[Clause]| work(&[Single], clauses, &[increment(sum)]);
    let in_turn = |between: &[Statement]| {
        run(work(
            &[Parallel],
            &[],
            &[&[single(&[Clause::Nowait])], between, &[single(&[])]].concat(),
        ))
    };
    assert_eq!(in_turn(&[work(&[Barrier], &[], &[])]), Some(vec![21]));
    assert_eq!(in_turn(&[]), None);
}

#[test]
fn shrinking_leaves_the_planted_cause_and_little_else() {
    let cause = feature::Features::from(["constructor", "virtual base", "link"]);
    let has_cause = |program: &Program| feature::of(program).is_superset(&cause);
    for mut program in (1..)
        .map(|seed| generate::program(Profile::Entries, seed, Some(1)))
        .filter(has_cause)
        .take(5)
    {
        shrink(&mut program, |smaller| {
            Ok::<_, Infallible>(has_cause(smaller))
        })
        .unwrap();
        let source = render::source(&program, &model::answer(&program).unwrap());
        assert!(
            has_cause(&program) && source.lines().count() < 16,
            "{source}"
        );
    }
}
