//! Features that need several things to meet on one item of a clause, or on one directive.

use super::{Context, present};
use crate::fuzz::{
    tree::{Clauses, Construct, Handle, Home, Map, Program, Statement, descendants},
    variable::{Declared, Holder, Shape, VariableId},
};

pub(super) fn of(
    context: Context<'_>,
    statement: &Statement,
    construct: Construct,
    clauses: &Clauses,
) -> Vec<&'static str> {
    let program = context.program;
    let maps = &clauses.maps;
    let is_update = construct == Construct::Update;
    let implicit = implicit_uses(program, statement, maps);
    let has_scattered = maps.iter().any(|map| is_scattered(program, map));
    let is_member = |map: &Map| {
        let root = program.root(map.variable);
        context.is_data_member(root) || is_in_record(program, map.variable)
    };
    let is_pointer_reference =
        |root| program.variable(root).shape == Shape::Address && context.is_reference(root);
    let is_behind_reference =
        |id: &VariableId| is_in_record(program, *id) && is_pointer_reference(program.root(*id));
    let listed = || maps.iter().map(|map| map.variable);
    let mut features = present(&[
        (
            is_update && has_scattered && maps.iter().any(is_member),
            "update of a member and a scattered section",
        ),
        (
            implicit.iter().any(is_behind_reference),
            "implicit map of a reference to a struct pointer",
        ),
        (
            statement.kind.is_region() && listed().filter(is_behind_reference).count() > 1,
            "members behind a reference to a pointer",
        ),
        (
            listed()
                .chain(implicit.iter().map(|id| program.root(*id)))
                .any(|id| applies_mapper(program, id)),
            "map through a mapper",
        ),
        (
            implicit
                .iter()
                .any(|id| has_allocatable_member(program, program.root(*id))),
            "implicit map of a struct with an allocatable member",
        ),
        (clauses.is_deferred && is_update, "deferred update"),
        (
            clauses.is_deferred && construct == Construct::EnterExit,
            "deferred enter and exit data",
        ),
    ]);
    for (index, map) in maps.iter().enumerate() {
        features.extend(of_item(context, construct, map));
        for later in maps[index + 1..].iter().filter(|_| !is_update) {
            features.extend(of_pair(context, maps, map, later));
        }
    }
    features
}

/// The variables and parts that a region uses, though no clause names their roots.
pub(super) fn implicit_uses(
    program: &Program,
    region: &Statement,
    maps: &[Map],
) -> Vec<VariableId> {
    let is_unlisted = |id: &VariableId| {
        let mut roots = maps.iter().map(|map| program.root(map.variable));
        region.kind.is_region() && roots.all(|root| root != program.root(*id))
    };
    let inside = descendants(&region.body).into_iter();
    let named = inside.flat_map(|statement| statement.kind.variables());
    named.filter(is_unlisted).collect()
}

/// Whether an update passes the section to the runtime dimension by dimension.
fn is_scattered(program: &Program, map: &Map) -> bool {
    map.stride.is_some() || program.variable(map.variable).row.is_some() && map.section.is_some()
}

fn is_in_record(program: &Program, id: VariableId) -> bool {
    let mut around = program.lineage(id).skip(1);
    around.any(|owner| program.variable(owner).shape == Shape::Record)
}

fn is_allocatable_member(program: &Program, id: VariableId) -> bool {
    program.variable(id).holder == Holder::Allocatable && program.root(id) != id
}

fn has_allocatable_member(program: &Program, id: VariableId) -> bool {
    let mut parts = program.family(id).into_iter().skip(1);
    parts.any(|part| is_allocatable_member(program, part))
}

/// Whether the variable's own storage holds a record that has a mapper.
fn applies_mapper(program: &Program, id: VariableId) -> bool {
    program.family(id).into_iter().any(|part| {
        program.variable(part).mapper.is_some() && program.object(part) == program.object(id)
    })
}

/// Whether a map copies a pointer that is present and attached, together with numbers beside it.
fn copies_attached_pointer(context: Context<'_>, map: &Map) -> bool {
    let program = context.program;
    let leaves = |map: &Map| {
        program
            .expand(map, true)
            .into_iter()
            .map(|leaf| leaf.variable)
    };
    let copied: Vec<_> = leaves(map).collect();
    let is_present = |id| {
        context
            .data_maps
            .iter()
            .flat_map(leaves)
            .any(|leaf| leaf == id)
    };
    // A pointer stays attached after the directive that mapped its pointee.
    let is_attached = |pointer| {
        let mapped = context.all_maps.iter().flat_map(leaves);
        mapped
            .into_iter()
            .any(|leaf| program.pointers_to(leaf).next() == Some(pointer))
    };
    let has_neighbour = |pointer| {
        let mut numbers = copied
            .iter()
            .filter(|leaf| program.variable(**leaf).is_numeric());
        numbers.any(|number| program.object(*number) == program.object(pointer))
    };
    map.motion.copies_in()
        && copied.iter().any(|&leaf| {
            program.variable(leaf).shape == Shape::Address
                && has_neighbour(leaf)
                && is_present(leaf)
                && is_attached(leaf)
        })
}

fn of_item(context: Context<'_>, construct: Construct, map: &Map) -> Vec<&'static str> {
    let program = context.program;
    let id = map.variable;
    let variable = program.variable(id);
    let root = program.root(id);
    let object = program.object(id);
    let is_update = construct == Construct::Update;
    let cells = program.cells(map);
    let is_link = variable.declared() == Declared::Link;
    let lists_members = variable.shape == Shape::Struct && map.section.is_some();
    let has_base = matches!(context.homes.first(), Some(Home::Class(class)) if class.virtual_base);
    let holds_allocatable = has_allocatable_member(program, id);
    present(&[
        (
            map.always && copies_attached_pointer(context, map),
            "always on a struct with an attached pointer",
        ),
        (
            map.always && holds_allocatable,
            "always on a struct with an allocatable member",
        ),
        (
            map.handle == Some(Handle::Address)
                && map.section.is_some()
                && id == root
                && context.is_reference(root),
            "device address of a section of a reference",
        ),
        (
            map.handle == Some(Handle::Address) && variable.holder == Holder::FortranPointer,
            "device address of a Fortran pointer",
        ),
        (
            !is_update
                && is_in_record(program, id)
                && program
                    .pointers_to(id)
                    .any(|pointer| program.is_pointee(pointer)),
            "member behind a pointer to a pointer",
        ),
        (
            !is_update
                && object != id
                && program.is_pointee(object)
                && program.variable(object).shape == Shape::Records,
            "part of an element behind a pointer",
        ),
        (
            !is_update && map.is_dynamic && variable.row.is_some_and(|row| cells.len() < row),
            "part of a row with run-time bounds",
        ),
        (
            lists_members && !is_update && cells.len() > 1 && context.is_data_member(id),
            "members of a data member",
        ),
        (
            map.section.is_some() && !is_update && has_base && context.is_data_member(root),
            "section of a data member with a base",
        ),
        (lists_members && is_link, "members of a link struct"),
        (
            is_update && is_link && is_scattered(program, map),
            "scattered update of a link variable",
        ),
        (cells.start > 0 && is_link, "offset in a link variable"),
        (
            id != root && holds_allocatable,
            "mapped member with an allocatable member",
        ),
        (
            is_update
                && program
                    .lineage(id)
                    .skip(1)
                    .any(|owner| is_allocatable_member(program, owner)),
            "update behind an allocatable member",
        ),
    ])
}

/// The way to an item within each object that it passes through, outermost first. A class's data
/// member counts as a member of `this`, which has no number.
fn paths(context: Context<'_>, id: VariableId) -> Vec<Vec<Option<VariableId>>> {
    let program = context.program;
    let ends = [id].into_iter().chain(program.pointers_to(id));
    let path_to = |end| {
        let object = program.object(end);
        let within = program
            .lineage(end)
            .take_while(|part| program.object(*part) == object);
        let is_field = context.is_data_member(object);
        let mut path: Vec<_> = within.map(Some).chain(is_field.then_some(None)).collect();
        path.reverse();
        path
    };
    ends.map(path_to).collect()
}

fn of_pair(context: Context<'_>, maps: &[Map], first: &Map, second: &Map) -> Vec<&'static str> {
    let program = context.program;
    let root = program.root(first.variable);
    if root != program.root(second.variable) {
        return Vec::new();
    }
    let is_around = |outer: &Map, inner: &Map| {
        let mut owners = program.lineage(inner.variable).skip(1);
        program.variable(outer.variable).shape != Shape::Address
            && owners.any(|owner| owner == outer.variable)
    };
    let is_nested = is_around(first, second) || is_around(second, first);
    let all: Vec<_> = maps
        .iter()
        .flat_map(|map| paths(context, map.variable))
        .collect();
    let mut features = present(&[
        (
            is_nested
                && context.is_reference(root)
                && program.object(first.variable) == program.object(second.variable),
            "member with its struct behind a reference",
        ),
        (
            is_around(second, first)
                && program
                    .lineage(first.variable)
                    .any(|owner| program.variable(owner).shape == Shape::Records),
            "part of an element before its whole",
        ),
    ]);
    for one in paths(context, first.variable) {
        for other in paths(context, second.variable) {
            if one == other || one.len() < 2 || other.get(..2) != one.get(..2) {
                continue;
            }
            let of_object = all.iter().filter(|path| path[0] == one[0]);
            let members = of_object.filter_map(|path| path.get(1));
            let is_outermost = [members.clone().min(), members.max()].contains(&one.get(1));
            features.extend(is_outermost.then_some("parts of the first or last mapped member"));
        }
    }
    features
}
