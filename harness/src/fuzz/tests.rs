//! The model on programs whose answer the standard gives, and the shrinker on planted faults.

use std::convert::Infallible;

use super::{
    Profile, feature, generate, model, render,
    scope::Invalid,
    shrink::shrink,
    tree::{
        Clauses, Construct, Kind, Map, Motion, Operand, Place, Program, Statement, StatementId,
    },
    variable::{Declared, Form, Shape, Storage, Variable, VariableId},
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

/// A change here changes the program of every seed that users have written down.
#[test]
fn a_seed_keeps_its_bytes() {
    let all: String = (1..=200)
        .chain([u64::MAX])
        .map(|seed| super::case(Profile::Entries, seed).1)
        .collect();
    assert_eq!(
        &blake3::hash(all.as_bytes()).to_hex()[..16],
        "2e578fd8b3219bee"
    );
}

#[test]
fn the_grammar_reaches_every_construct() {
    let seen: feature::Features = (1..=200)
        .flat_map(|seed| feature::of(&generate::program(Profile::Entries, seed)))
        .collect();
    let expected = "#line, VLA, always, constexpr variable, constructor, data member, data region, dead code, \
        declare target, delete, destructor, device routine, dynamic initializer, enter and exit data, \
        false condition, file static, firstprivate, generic lambda, inline variable, \
        lambda as template argument, link, list, macro, member function, namespace-scope lambda, \
        partial initializer, pointer, section, shared line, static member, struct, template, update, \
        variable template, variable with a destructor, virtual base";
    for name in expected.split(", ") {
        assert!(seen.contains(name), "no program has: {name}");
    }
}

#[test]
fn shrinking_leaves_the_planted_cause_and_little_else() {
    let cause = feature::Features::from(["constructor", "virtual base", "link"]);
    let has_cause = |program: &Program| feature::of(program).is_superset(&cause);
    for mut program in (1..)
        .map(|seed| generate::program(Profile::Entries, seed))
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
