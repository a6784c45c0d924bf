//! Maps what a region uses without capturing it: members of `*this`, and `link` variables.

use std::collections::HashSet;

use super::{
    Unit,
    captures::category,
    names, outlined,
    site::{Base, Mapped, Path, Root, Site, Step, Value},
    types::{Member, Type},
};
use crate::{
    directive::{Access, Category, Construct, Kind, Listing, Sharing},
    ir::{Instruction, Layout, text},
    map_flags::MapFlags,
};

/// `this` is the index of that capture, and its class.
pub(super) fn add_maps(unit: &Unit, site: &mut Site, this: Option<(usize, Type)>) {
    let construct = &unit.program.constructs[site.construct];
    let mut declarations = unit.program.declarations.iter();
    let has_links = declarations.any(|declared| declared.listing == Listing::Link);
    let applies = site.kind == Kind::Region && (has_links || this.is_some());
    let Some(region) = site.region.as_ref().filter(|_| applies) else {
        return;
    };
    let uses = Uses::of(unit, construct, &region.function);
    if let Some((index, class)) = this {
        let members = used_members(construct, site, &uses, index, class);
        site.maps.extend(members);
    }
    let variables = used_links(unit, construct, site, &uses);
    site.maps.extend(variables);
}

/// The names in a region's source, and what its IR says about them.
struct Uses {
    names: Vec<(String, bool)>,
    locals: HashSet<String>,
    /// The fields that it selects, and the symbols that it refers to.
    accessed: HashSet<String>,
}

impl Uses {
    fn of(unit: &Unit, construct: &Construct, region: &str) -> Self {
        let (mut locals, mut accessed) = (HashSet::new(), HashSet::new());
        for (_, function) in outlined::with_outlined(&unit.module, region) {
            locals.extend(
                function
                    .parameters
                    .iter()
                    .map(|parameter| text::decode(&parameter.name).into_owned()),
            );
            for line in &function.body {
                accessed.extend(text::symbols(line).map(String::from));
                let instruction = Instruction::parse(line);
                let name = instruction.result.map(text::decode).unwrap_or_default();
                match instruction.opcode {
                    "alloca" => _ = locals.insert(name.into()),
                    "getelementptr" => accessed
                        .extend([name.trim_end_matches(char::is_numeric).into(), name.into()]),
                    _ => {}
                }
            }
        }
        Self {
            names: unit.program.names_in(construct),
            locals,
            accessed,
        }
    }

    /// Where the region first uses the member or global `name`, which the IR calls `symbol`.
    fn position(&self, name: &str, symbol: &str) -> Option<usize> {
        let hidden = self.locals.contains(name) && !self.accessed.contains(symbol);
        self.names
            .iter()
            .position(|(own, through_this)| own == name && (*through_this || !hidden))
    }
}

/// A step to a field of the object at `owner`.
pub(super) fn member_step(owner: &Step, member: &Member) -> Step {
    let object = member
        .ty
        .base()
        .filter(|_| member.ty.is_reference())
        .unwrap_or(member.ty);
    let mut address = owner.address.clone();
    for &(derived, before) in &member.virtual_bases {
        address.offset += derived;
        address = Base::Virtual(address.into(), before).into();
    }
    address.offset += member.offset;
    Step {
        access: Some(Access::Member {
            name: member.name.clone(),
            arrow: false,
        }),
        is_pointer: object.category() == Category::Pointer,
        is_reference: member.ty.is_reference(),
        static_offset: owner.static_offset + member.offset,
        vtable_pointer: (!member.virtual_bases.is_empty()).then(|| owner.address.clone()),
        ..Step::object(address, Value::Constant(object.size()))
    }
}

fn default_flags(construct: &Construct, category: Category) -> MapFlags {
    let chosen = construct
        .data
        .default_maps
        .get(&category)
        .filter(|flags| !flags.contains(MapFlags::PRIVATE));
    chosen.copied().unwrap_or(MapFlags::TO_FROM) | MapFlags::IMPLICIT
}

/// The members of `*this` that the region names and no clause maps.
fn used_members(
    construct: &Construct,
    site: &Site,
    uses: &Uses,
    capture: usize,
    class: Type,
) -> Vec<Mapped> {
    let explicit = site.maps.iter().filter(|map| map.path.root == Root::This);
    let explicit: Vec<_> = explicit
        .map(|map| map.path.steps.get(1).and_then(Step::member))
        .collect();
    if explicit.contains(&None) {
        return Vec::new();
    }
    let is_used = |name: &String| uses.position(name, name).is_some();
    let is_whole = (class.members_without_offset().iter())
        .any(|name| is_used(name) && !explicit.contains(&Some(name)));
    // Clang maps an inherited member implicitly even where a clause maps it.
    let is_mapped = |member: &Member| match member.virtual_bases.is_empty() {
        true => is_whole || !member.inherited && explicit.contains(&Some(&member.name)),
        // It lies outside the whole object if that is itself a base.
        false => explicit.contains(&Some(&member.name)),
    };
    let mut seen = HashSet::new();
    let members = class
        .members()
        .into_iter()
        .filter(|member| seen.insert(member.name.clone()) && !is_mapped(member));
    let mut used: Vec<_> = members
        .filter_map(|member| Some((uses.position(&member.name, &member.name)?, member)))
        .collect();
    used.sort_by_key(|&(position, _)| position);
    let this = Step::object(
        Base::Argument(capture).into(),
        Value::Constant(class.size()),
    );
    let map = |steps, flags| {
        let root = Root::This;
        Mapped {
            capture: Some(capture),
            ..Mapped::new(Path { root, steps }, flags)
        }
    };
    let maps = used.iter().filter_map(|(_, member)| {
        let flags = match construct.data.sharing.get(&member.name) {
            Some(Sharing::DevicePointer) => MapFlags::TO | MapFlags::IMPLICIT,
            Some(Sharing::DeviceAddress) | None => default_flags(construct, Category::Aggregate),
            Some(_) => return None,
        };
        Some(map(vec![this.clone(), member_step(&this, member)], flags))
    });
    let mut maps = Vec::from_iter(maps);
    // A capture that has no map is mapped whole in any case.
    if is_whole && !(maps.is_empty() && explicit.is_empty()) {
        let flags = default_flags(construct, Category::Aggregate);
        maps.insert(0, map(vec![this], flags));
    }
    maps
}

/// The `link` variables that the region names and no clause maps.
fn used_links(unit: &Unit, construct: &Construct, site: &Site, uses: &Uses) -> Vec<Mapped> {
    let links = unit.declared.iter().filter(|(_, declared)| {
        declared.listing == Listing::Link && !unit.program.unified_shared_memory
    });
    let mut used: Vec<_> = links
        .filter_map(|(symbol, _)| {
            let (name, ty) = (
                names::source_name(symbol).1,
                &unit.module.globals.get(symbol)?.ty,
            );
            let order = (
                category(ty).unwrap_or(Category::Aggregate),
                uses.position(&name, symbol)?,
            );
            let address = Base::Constant(unit.module.generic_address(symbol)).into();
            let step = Step::object(
                address,
                Value::Constant(Layout::of(&unit.module).size(ty) as i64),
            );
            let path = Path {
                root: Root::Variable {
                    name,
                    symbol: Some(symbol.clone()),
                },
                steps: vec![step],
            };
            let mapped = site.maps.iter().any(|map| map.path.root == path.root);
            (!mapped).then(|| (order, Mapped::new(path, default_flags(construct, order.0))))
        })
        .collect();
    used.sort_by_key(|&(order, _)| order);
    used.into_iter().map(|(_, map)| map).collect()
}
