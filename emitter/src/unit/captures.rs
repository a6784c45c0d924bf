//! Reads a region's captures from its parameters, and ties its maps to them.

use super::{
    Unit, implicit, names, outlined,
    site::{Capture, Mapped, Passing, Root, Site, Value},
    types::{Member, Type, Types},
};
use crate::{
    directive::{Access, Category, Construct, Kind, Program, Sharing},
    error::Result,
    ir::{Call, Definitions, Instruction, Layout, Module, Parameter, text},
    map_flags::MapFlags,
};

/// The variable that a parameter is named after. A variable `entry` may become `%entry1`, because
/// LLVM adds digits to a name that one of the front end's own blocks or values has taken.
fn variable_name(program: &Program, construct: &Construct, parameter: &str) -> String {
    let stem = parameter.trim_end_matches(|last: char| last.is_ascii_digit());
    if stem == parameter || !matches!(stem, "entry" | "retval" | "return" | "allocapt" | "vla") {
        return parameter.into();
    }
    let names = program.names_in(construct);
    let mut shorter = (stem.len()..=parameter.len())
        .rev()
        .map(|length| &parameter[..length]);
    shorter
        .find(|&candidate| names.iter().any(|(name, _)| name == candidate))
        .unwrap_or(stem)
        .into()
}

fn passing(parameter: &Parameter) -> Passing {
    match parameter.ty.as_str() {
        "ptr" if parameter.name == "%this" || parameter.attributes.contains("align ") => {
            Passing::Reference
        }
        "ptr" if parameter.attributes.contains("nonnull") => Passing::Reference,
        ty if ty.starts_with("ptr") => Passing::Pointer,
        _ => Passing::Integer,
    }
}

/// The regions that capture a variable by value though a clause hands its value back, each with that
/// variable. From OpenMP 5.0 on, such a variable is mapped.
pub(crate) fn unreturned_captures(program: &Program, module: &Module) -> Vec<(usize, String)> {
    let mut flags = module.nodes(Module::FLAGS);
    if flags.any(|flag| flag.text.ends_with("\"openmp\", i32 45}")) {
        return Vec::new();
    }
    let found = outlined::beginnings(module).flat_map(|(function, at, (id, _))| {
        let construct = &program.constructs[id];
        let sharing = &construct.data.sharing;
        let region = (sharing.values().any(|own| *own == Sharing::Returned))
            .then(|| outlined::next_region(module, &function.body[at..]));
        let parameters = region.into_iter().flatten().flat_map(|own| &own.parameters);
        parameters
            .filter(|parameter| passing(parameter) != Passing::Reference)
            .map(move |own| {
                (
                    id,
                    variable_name(program, construct, &text::decode(&own.name)),
                )
            })
            .filter(|(_, name)| sharing.get(name) == Some(&Sharing::Returned))
    });
    found.collect()
}

/// The constructs that may capture a variable-length array without mapping it, each with that
/// variable. Only `sizeof` tells their size, so the front end must run again.
pub(crate) fn unsized_captures(program: &Program, module: &Module) -> Vec<(usize, String)> {
    let regions = outlined::beginnings(module)
        .filter(|(_, _, (id, _))| program.constructs[*id].kind == Kind::Region);
    let found = regions.flat_map(|(function, at, (id, _))| {
        let construct = &program.constructs[id];
        let parameters = outlined::next_region(module, &function.body[at..])
            .into_iter()
            .flat_map(|region| &region.parameters);
        // The bounds of such an array are captured before it.
        let after_bound = parameters.skip_while(|parameter| !parameter.name.starts_with("%vla"));
        let names = after_bound
            .filter(|parameter| passing(parameter) == Passing::Reference)
            .map(|parameter| variable_name(program, construct, &text::decode(&parameter.name)));
        let mapped = |name: &str| {
            construct.data.maps.iter().any(|map| {
                map.item.name == name
                    && map
                        .item
                        .accesses
                        .iter()
                        .all(|access| !matches!(access, Access::Member { .. }))
            })
        };
        let visible = move |name: &str| {
            name != "this"
                && !module
                    .globals
                    .keys()
                    .any(|global| names::source_name(global).1 == name && global != name)
        };
        names
            .filter(move |name| !mapped(name) && visible(name))
            .map(move |name| (id, name))
    });
    found.collect()
}

/// Reads the captures from the outlined call, which is the last of these lines.
pub(super) fn read(
    module: &Module,
    lines: &[String],
    definitions: &Definitions,
    call: &Call,
) -> Option<Vec<Capture>> {
    let layout = Layout::of(module);
    let parameters = &module.functions.get(&*call.callee)?.parameters;
    let captures = parameters
        .iter()
        .zip(&call.arguments)
        .map(|(parameter, argument)| {
            let (passing, definition) = (passing(parameter), definitions.get(argument.value));
            let symbol = argument.symbol().map(String::from);
            let allocated = definition
                .filter(|definition| definition.opcode == "alloca")
                .map(|alloca| alloca.parts());
            let fixed =
                allocated.and_then(|parts| parts.get(1)?.starts_with("align").then(|| parts[0]));
            let evident_type =
                fixed.or_else(|| Some(module.globals.get(symbol.as_ref()?)?.ty.as_str()));
            let size = match (passing, evident_type) {
                (Passing::Pointer, _) => 0,
                (Passing::Reference, Some(ty)) => layout.size(ty),
                // `dereferenceable` leaves out a class's tail padding.
                (Passing::Reference, None) => {
                    let alignment = text::words(&parameter.attributes)
                        .find_map(|word| word.parse().ok())
                        .unwrap_or(1);
                    text::number_in(&parameter.attributes, "dereferenceable")
                        .unwrap_or(0)
                        .next_multiple_of(alignment)
                }
                // A scalar is widened through a temporary, and the store to that shows the scalar's
                // type.
                (Passing::Integer, _) => {
                    let temporary = definition
                        .and_then(|load| load.accessed())
                        .filter(|address| address.contains(".casted"));
                    let mut stores = lines
                        .iter()
                        .rev()
                        .map(|line| Instruction::parse(line))
                        .filter(|line| line.opcode == "store");
                    let store = temporary.and_then(|temporary| {
                        stores
                            .find(|store| store.accessed() == Some(temporary))?
                            .stored()
                    });
                    layout.size(store.map_or(&parameter.ty, |stored| stored.ty))
                }
            };
            // The bound of a variable-length array is not a variable, and uses no temporary.
            let is_bound = passing == Passing::Integer
                && parameter.name.starts_with("%vla")
                && !definition.is_some_and(|load| load.rest.contains(".casted"));
            Capture {
                name: if is_bound {
                    String::new()
                } else {
                    text::decode(&parameter.name).into()
                },
                passing,
                size: Value::Constant(size as i64),
                evident_type: evident_type.map(String::from),
                symbol,
                sharing: None,
                default: MapFlags::TO_FROM | MapFlags::IMPLICIT,
                closure: None,
            }
        });
    Some(captures.collect())
}

/// The category of an IR type, unless it is a closure's.
pub(super) fn category(ty: &str) -> Option<Category> {
    let complex = text::split_bracket(ty).is_some_and(|(fields, _)| ty.starts_with('{') && matches!(text::list(fields)[..], [a, b] if a == b && !a.starts_with(['[', '%', 'p', '<', '{'])));
    match ty.bytes().next()? {
        _ if ty.starts_with("%class.anon") => None,
        b'[' | b'%' | b'<' | b'{' if !complex => Some(Category::Aggregate),
        _ if ty.starts_with("ptr") => Some(Category::Pointer),
        _ => Some(Category::Scalar),
    }
}

/// Ties the site's maps to its captures, and adds the implicit ones.
pub(super) fn complete(unit: &Unit, types: &Types, site: &mut Site) -> Result<()> {
    let construct = &unit.program.constructs[site.construct];
    let mut captures = site
        .region
        .as_mut()
        .map(|region| std::mem::take(&mut region.captures))
        .unwrap_or_default();
    for capture in &mut captures {
        capture.name = variable_name(&unit.program, construct, &capture.name);
    }
    for map in &mut site.maps {
        map.capture = captures.iter().position(|capture| match &map.path.root {
            Root::This => capture.name == "this",
            Root::Variable {
                symbol: Some(symbol),
                ..
            } if capture.symbol.is_some() => capture.symbol.as_ref() == Some(symbol),
            Root::Variable { name, .. } => capture.name == *name,
        });
    }
    let this = captures.iter().position(|capture| capture.name == "this");
    let class = match this {
        Some(index) => Some(types.parameter(site, index)?),
        None => site
            .maps
            .iter()
            .any(|map| map.path.root == Root::This)
            .then(|| types.this(site))
            .transpose()?,
    };
    site.whole_object = class.filter(|class| class.has_bases()).map(Type::size);
    for (index, capture) in captures.iter_mut().enumerate() {
        capture.sharing = construct.data.sharing.get(&capture.name).copied();
        if capture.passing == Passing::Reference {
            describe(unit, types, site, index, capture)?;
        }
    }
    implicit::add_maps(unit, site, this.zip(class));
    for map in site
        .maps
        .iter_mut()
        .filter(|map| map.path.root == Root::This)
    {
        map.path.steps[0].struct_alignment = class.map_or(0, Type::alignment);
    }
    if let Some(region) = &mut site.region {
        region.captures = captures;
    }
    Ok(())
}

/// Settles the size and the default map of a variable that is captured by reference.
fn describe(
    unit: &Unit,
    types: &Types,
    site: &mut Site,
    index: usize,
    capture: &mut Capture,
) -> Result<()> {
    let construct = &unit.program.constructs[site.construct];
    let mut category = capture.evident_type.as_deref().and_then(category);
    let mapped = site
        .maps
        .iter()
        .any(|map| map.capture == Some(index) && map.path.base_pointer().is_none());
    let closures = || {
        unit.module
            .types
            .keys()
            .any(|name| name.starts_with("%class.anon"))
    };
    let asked = construct
        .sized_captures
        .iter()
        .position(|name| *name == capture.name);
    if category.is_none() && (!mapped || closures()) {
        let ty = types.parameter(site, index)?;
        // For a variable-length array, the debug info gives the type of its elements.
        let variable_length =
            asked.is_some_and(|asked| site.sizes[asked] != Value::Constant(ty.size()));
        category = Some(if variable_length {
            Category::Aggregate
        } else {
            ty.category()
        });
        capture.size = Value::Constant(ty.size());
        capture.closure = ty.is_closure().then(|| closure_addresses(ty));
    }
    capture.size = asked.map_or(capture.size, |asked| site.sizes[asked]);
    let category = category.unwrap_or(Category::Aggregate);
    let private = MapFlags::PRIVATE | MapFlags::TO;
    capture.default = match (capture.sharing, construct.data.default_maps.get(&category)) {
        (Some(Sharing::Firstprivate), _) => private,
        (Some(Sharing::Allocator), _) => private | MapFlags::IMPLICIT,
        (Some(_), _) => capture.default,
        (None, Some(&flags)) => flags | MapFlags::IMPLICIT,
        (None, None) if category == Category::Scalar || capture.closure.is_some() => {
            private | MapFlags::IMPLICIT
        }
        (None, None) => capture.default,
    };
    let copied_closure = |map: &&mut Mapped| {
        capture.closure.is_some()
            && map.capture == Some(index)
            && !map.flags.contains(MapFlags::FROM)
    };
    site.maps
        .iter_mut()
        .filter(copied_closure)
        .for_each(|map| map.flags |= MapFlags::IMPLICIT);
    Ok(())
}

/// The fields of a closure that hold addresses, `this` first, with the sizes that they refer to.
fn closure_addresses(closure: Type) -> Vec<(i64, i64)> {
    let mut members = closure.members();
    members.sort_by_key(|member| !member.is_this());
    let addresses = members
        .iter()
        .filter_map(|member @ Member { offset, ty, .. }| match ty.category() {
            _ if ty.is_reference() => Some((*offset, ty.base()?.size())),
            Category::Pointer => Some((*offset, if member.is_this() { ty.size() } else { 0 })),
            _ => None,
        });
    addresses.collect()
}
