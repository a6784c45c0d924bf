//! Chooses the user-defined mapper of each mapped item, and of the members inside it.

use super::{
    implicit::member_step,
    site::{Base, Mapped, Passing, Path, Root, SITE, Site, Step, Value},
    types::{Type, Types},
};
use crate::{
    directive::{Construct, Kind, Program, marker},
    error::Result,
    ir::{Function, Linkage, MetadataId, Module},
    map_flags::MapFlags,
};

pub(super) fn resolve(
    program: &Program,
    types: &Types,
    module: &mut Module,
    sites: &mut Vec<Site>,
) -> Result<()> {
    let mappers = sites
        .iter()
        .enumerate()
        .filter(|(_, site)| site.kind == Kind::Mapper);
    let declared = mappers.map(|(index, site)| {
        Ok((
            index,
            &program.constructs[site.construct],
            types.parameter(site, 0)?.id(),
        ))
    });
    let mut chooser = Chooser {
        declared: declared.collect::<Result<_>>()?,
        module,
        implicit: Vec::new(),
        known_sites: sites.len(),
    };
    if chooser.declared.is_empty() {
        return Ok(());
    }
    chooser
        .declared
        .sort_by_key(|&(site, ..)| sites[site].construct);
    for site in sites.iter_mut() {
        let construct = &program.constructs[site.construct];
        site.maps.extend(unmapped_captures(site));
        let mut members = Vec::new();
        for index in 0..site.maps.len() {
            let Some(ty) = item_type(construct, types, site, index)? else {
                continue;
            };
            let name = construct
                .data
                .maps
                .get(index)
                .map_or("default", |map| &map.mapper);
            let map = &mut site.maps[index];
            map.mapper = chooser.choose(construct, name, ty);
            if map.mapper.is_some() {
                continue;
            }
            if name != "default" {
                return Err(construct.location().unsupported(format!(
                    "the mapper '{name}' on a type that it was not declared for"
                )));
            }
            // An update must run the members' mappers before a copy has overwritten their pointers.
            if ty.is_array() || map.path.last().subscript.is_some() || site.kind == Kind::Update {
                map.mapper = chooser.implicit(construct, site.construct, ty.element());
            } else {
                chooser.add_members(construct, map, ty, &mut members);
            }
        }
        members.retain(|member: &Mapped| {
            !site
                .maps
                .iter()
                .any(|map| map.path.shares(&member.path, member.path.steps.len()))
        });
        site.maps.append(&mut members);
    }
    sites.append(&mut chooser.implicit);
    Ok(())
}

/// Makes explicit the default maps of the variables that a region captures.
fn unmapped_captures(site: &Site) -> Vec<Mapped> {
    let captures = site
        .region
        .iter()
        .flat_map(|region| region.captures.iter().enumerate());
    let unmapped = captures.filter(|&(index, capture)| {
        let shared = capture.passing == Passing::Reference
            && capture.sharing.is_none()
            && !capture.default.contains(MapFlags::PRIVATE);
        shared && capture.name != "this" && !site.maps_capture(index)
    });
    let maps = unmapped.map(|(index, capture)| {
        let root = Root::Variable {
            name: capture.name.clone(),
            symbol: capture.symbol.clone(),
        };
        let path = Path {
            root,
            steps: vec![Step::object(Base::Argument(index).into(), capture.size)],
        };
        Mapped {
            capture: Some(index),
            ..Mapped::new(path, capture.default)
        }
    });
    maps.collect()
}

fn item_type<'a>(
    construct: &Construct,
    types: &'a Types,
    site: &Site,
    index: usize,
) -> Result<Option<Type<'a>>> {
    let map = &site.maps[index];
    Ok(match (map.capture, map.path.last().member()) {
        _ if index < construct.data.maps.len() => Some(types.item(site, index)?),
        (Some(capture), None) => Some(types.parameter(site, capture)?),
        (Some(capture), Some(name)) => types
            .parameter(site, capture)?
            .members()
            .iter()
            .find(|member| member.name == name)
            .map(|member| member.ty),
        (None, _) => None,
    })
}

struct Chooser<'a> {
    /// The site, directive and type of each mapper, in source order.
    declared: Vec<(usize, &'a Construct, MetadataId)>,
    module: &'a mut Module,
    /// The sites of implicit mappers. They are appended to the unit's sites.
    implicit: Vec<Site>,
    known_sites: usize,
}

impl Chooser<'_> {
    fn choose(&self, construct: &Construct, name: &str, ty: Type) -> Option<usize> {
        let mut visible = self
            .declared
            .iter()
            .filter(|(_, mapper, _)| construct.sees(mapper) && mapper.mapper.name == name);
        visible
            .rfind(|&&(_, _, element)| element == ty.element().id())
            .map(|&(site, ..)| site)
    }

    /// Adds a map for each member of `owner`, at any depth, that has a default mapper.
    fn add_members(
        &self,
        construct: &Construct,
        owner: &Mapped,
        ty: Type,
        found: &mut Vec<Mapped>,
    ) {
        for member in ty
            .members()
            .iter()
            .filter(|_| !owner.path.last().is_reference)
        {
            let mut map = Mapped {
                mapper: self.choose(construct, "default", member.ty),
                ..owner.clone()
            };
            map.path.steps.push(member_step(owner.path.last(), member));
            map.flags |= MapFlags::IMPLICIT;
            match map.mapper {
                Some(_) => found.push(map),
                None => self.add_members(construct, &map, member.ty, found),
            }
        }
    }

    /// Makes a mapper for a type, if it has members with mappers.
    fn implicit(&mut self, construct: &Construct, id: usize, element: Type) -> Option<usize> {
        let size = Value::Constant(element.size());
        let root = Root::Variable {
            name: "element".into(),
            symbol: None,
        };
        let whole = Mapped::new(
            Path {
                root,
                steps: vec![Step::object(Base::Argument(0).into(), size)],
            },
            MapFlags::TO_FROM,
        );
        let mut maps = vec![whole.clone()];
        self.add_members(construct, &whole, element, &mut maps);
        if maps.len() == 1 {
            return None;
        }
        // The members are copied one by one, where each has a fixed offset.
        if element.members_without_offset().is_empty() {
            maps.clear();
            for member in element.members() {
                let mapper = self
                    .choose(construct, "default", member.ty)
                    .or_else(|| self.implicit(construct, id, member.ty.element()));
                let mut map = Mapped {
                    mapper,
                    flags: whole.flags | MapFlags::IMPLICIT,
                    ..whole.clone()
                };
                map.path.steps.push(member_step(whole.path.last(), &member));
                maps.push(map);
            }
        }
        let index = self.known_sites + self.implicit.len();
        let name = format!("{}implicit_mapper{index}", marker::PREFIX);
        let body = vec![
            "entry:".into(),
            format!("call void @{SITE}(i32 {index})"),
            "ret void".into(),
        ];
        self.module.functions.insert(
            name.clone(),
            Function::procedure(
                Linkage::Internal,
                "ptr %element, ptr %handle, i64 %flags",
                body,
            ),
        );
        self.implicit.push(Site {
            maps,
            sizes: vec![size],
            ..Site::new(Kind::Mapper, id, name)
        });
        Some(index)
    }
}
