//! The features of records, and of the items in map clauses.

use super::{items::implicit_uses, present};
use crate::fuzz::{
    tree::{Clauses, Construct, Handle, Map, Motion, Program, Statement},
    variable::{Holder, Shape, VariableId},
};

pub(super) fn of_part(program: &Program, id: VariableId) -> Vec<&'static str> {
    let variable = program.variable(id);
    let owner = variable.owner().map(|owner| program.variable(owner).shape);
    let is_record = matches!(variable.shape, Shape::Record | Shape::Records);
    let is_member = owner == Some(Shape::Record);
    let mapper = variable.mapper;
    present(&[
        (variable.shape == Shape::Records, "array of structs"),
        (is_record && is_member, "nested struct"),
        (
            is_record && owner == Some(Shape::Address),
            "pointer to struct",
        ),
        (
            variable.shape == Shape::Address && is_member,
            "pointer member",
        ),
        (
            variable.shape == Shape::Address && owner == Some(Shape::Address),
            "pointer to pointer",
        ),
        (
            variable.holder == Holder::Allocatable && is_member,
            "allocatable member",
        ),
        (
            variable.holder != Holder::Plain && is_record,
            "struct behind a reference or descriptor",
        ),
        (
            variable.is_odd,
            if program.is_fortran() {
                "lower bound"
            } else {
                "alignas"
            },
        ),
        (mapper.is_some(), "mapper"),
        (mapper.is_some_and(|own| own.is_named), "named mapper"),
        (
            mapper.is_some_and(|own| own.lists_members),
            "mapper of members",
        ),
        (
            mapper.is_some_and(|own| own.keeps_pointees),
            "mapper with map type",
        ),
        (
            mapper.is_some()
                && program
                    .parts(id)
                    .iter()
                    .any(|part| program.has_mapper(*part)),
            "nested mappers",
        ),
        (mapper.is_some() && is_member, "mapper of a member"),
        (
            mapper.is_some() && owner == Some(Shape::Records),
            "mapper in an array",
        ),
    ])
}

pub(super) fn of(
    program: &Program,
    statement: &Statement,
    construct: Construct,
    clauses: &Clauses,
) -> Vec<&'static str> {
    let maps = &clauses.maps;
    let pairs = || {
        maps.iter()
            .enumerate()
            .flat_map(|(index, first)| maps[index + 1..].iter().map(move |second| (first, second)))
    };
    let is_object = |first: &Map, second: &Map| {
        program.object(first.variable) == program.object(second.variable)
    };
    let is_around = |outer: &Map, inner: &Map| {
        is_object(outer, inner)
            && program
                .lineage(inner.variable)
                .any(|id| id == outer.variable)
    };
    let is_root =
        |first: &Map, second: &Map| program.root(first.variable) == program.root(second.variable);
    let implicit = implicit_uses(program, statement, maps);
    let mut features = present(&[
        (
            pairs().any(|(first, second)| is_object(first, second)),
            "several members",
        ),
        (
            pairs().any(|(first, second)| is_around(first, second) || is_around(second, first)),
            "member with its struct",
        ),
        (
            pairs()
                .any(|(first, second)| is_root(first, second) && first.variable > second.variable),
            "items out of order",
        ),
        (
            pairs().any(|(first, second)| is_root(first, second) && !is_object(first, second)),
            "pointer with its pointee",
        ),
        (
            pairs().any(|(first, second)| is_root(first, second) && first.motion != second.motion),
            "mixed map types",
        ),
        (
            implicit.iter().any(|id| program.root(*id) != *id),
            "implicit map of a struct or pointer",
        ),
    ]);
    features.extend(maps.iter().flat_map(|map| of_item(program, construct, map)));
    features
}

fn of_item(program: &Program, construct: Construct, map: &Map) -> Vec<&'static str> {
    let (id, variable) = (map.variable, program.variable(map.variable));
    let within: Vec<_> = program
        .lineage(id)
        .skip(1)
        .map(|owner| program.variable(owner).shape)
        .collect();
    let (is_member, pointers) = (program.object(id) != id, program.pointers_to(id).count());
    let is_update = construct == Construct::Update;
    let has_bounds = map.section.is_some() || program.is_pointee(id) && !program.is_fortran();
    present(&[
        (is_member, "mapped member"),
        (is_member && is_update, "updated member"),
        (is_member && map.section.is_some(), "section of a member"),
        (
            is_member && within.get(1).is_some_and(|shape| *shape == Shape::Record),
            "mapped member of a member",
        ),
        (is_member && pointers > 0, "member behind a pointer"),
        (within.contains(&Shape::Records), "part of an element"),
        (
            !variable.is_numeric() && is_update,
            "updated struct or pointer",
        ),
        (variable.shape == Shape::Address, "mapped pointer"),
        (
            variable.shape == Shape::Records && map.section.is_some(),
            "section of structs",
        ),
        (
            program.is_pointee(id) && within.len() > 1,
            "mapped pointee of a member",
        ),
        (pointers > 1, "chain of pointers"),
        (
            map.section.as_ref().is_some_and(|cells| cells.start > 0),
            "offset",
        ),
        (map.is_dynamic && has_bounds, "run-time bounds"),
        (map.stride.is_some(), "stride"),
        (map.present, "present"),
        (
            map.always
                && program
                    .family(id)
                    .into_iter()
                    .any(|part| program.variable(part).shape == Shape::Address),
            "always on a pointer or its struct",
        ),
        (map.handle == Some(Handle::Pointer), "use_device_ptr"),
        (map.handle == Some(Handle::Address), "use_device_addr"),
        (
            variable.owner().is_some() && !is_update && map.motion != Motion::ToFrom,
            "one-way map of a part",
        ),
    ])
}
