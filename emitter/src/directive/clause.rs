//! The clauses that say how data reaches the device.

use std::{collections::HashMap, ops::Range};

use super::{
    item::{DeviceUse, Item, qualified_name},
    pragma::{Clause, Pragma},
};
use crate::{error::Result, map_flags::MapFlags};

/// Clauses that clang's outliner or [`super::shape`] takes care of.
const HANDLED_ELSEWHERE: [&str; 25] = [
    "if",
    "device",
    "num_teams",
    "thread_limit",
    "num_threads",
    "nowait",
    "depend",
    "private",
    "shared",
    "default",
    "collapse",
    "schedule",
    "dist_schedule",
    "order",
    "ordered",
    "proc_bind",
    "safelen",
    "simdlen",
    "aligned",
    "nontemporal",
    "allocate",
    "bind",
    "copyin",
    "message",
    "severity",
];

#[derive(Clone, Debug)]
pub(crate) struct Map {
    pub(crate) item: Item,
    pub(crate) flags: MapFlags,
    /// The mapper that the clause names; `default` if it names none.
    pub(crate) mapper: String,
}

/// What a clause other than `map` says about a captured variable. Of several, the last variant
/// wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sharing {
    /// An allocator or its traits in `uses_allocators`, which are implicitly private.
    Allocator,
    Firstprivate,
    /// The region hands a value back: `reduction`, `lastprivate` or `linear`.
    Returned,
    DevicePointer,
    DeviceAddress,
}

/// The categories of `defaultmap`, in the order of their implicit maps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Category {
    Scalar,
    Aggregate,
    Pointer,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct DataClauses {
    pub(crate) maps: Vec<Map>,
    pub(crate) device_uses: Vec<(Item, DeviceUse)>,
    pub(crate) sharing: HashMap<String, Sharing>,
    pub(crate) default_maps: HashMap<Category, MapFlags>,
    /// Whether a `defaultmap(firstprivate)` names pointers, or scalars, among which clang counts them.
    pub(crate) private_pointers: bool,
}

impl DataClauses {
    pub(super) fn parse(pragma: &Pragma) -> Result<Self> {
        let mut data = Self::default();
        let (mut copied_back, mut reduced) = (Vec::new(), Vec::new());
        for clause in &pragma.clauses {
            let (_, after_modifiers) = pragma.split_modifiers(clause.arguments.clone());
            match clause.name.as_str() {
                "map" => data.maps.extend(maps(pragma, clause, None)?),
                "to" => data.maps.extend(maps(pragma, clause, Some(MapFlags::TO))?),
                "from" => copied_back.extend(maps(pragma, clause, Some(MapFlags::FROM))?),
                "use_device_ptr" => {
                    data.use_on_device(pragma, after_modifiers, DeviceUse::Pointer)?
                }
                "use_device_addr" => {
                    data.use_on_device(pragma, after_modifiers, DeviceUse::Address)?
                }
                "firstprivate" => data.share(pragma, after_modifiers, Sharing::Firstprivate),
                "is_device_ptr" => data.share(pragma, after_modifiers, Sharing::DevicePointer),
                "has_device_addr" => data.share(pragma, after_modifiers, Sharing::DeviceAddress),
                "lastprivate" => data.share(pragma, after_modifiers, Sharing::Returned),
                "reduction" | "in_reduction" => {
                    data.share(pragma, after_modifiers.clone(), Sharing::Returned);
                    reduced.extend(items(pragma, after_modifiers)?);
                }
                "linear" => data.mention(
                    pragma,
                    pragma.split_colons(clause.arguments.clone())[0].clone(),
                    Sharing::Returned,
                ),
                "uses_allocators" => {
                    data.mention(pragma, clause.arguments.clone(), Sharing::Allocator)
                }
                "defaultmap" => data.set_default(pragma, clause)?,
                name if HANDLED_ELSEWHERE.contains(&name) => {}
                name => return Err(pragma.location.unsupported(format!("the '{name}' clause"))),
            }
        }
        data.maps.append(&mut copied_back);
        // A section in `reduction` needs an implicit map. A whole variable gets one as a capture.
        reduced.retain(|item| {
            !item.accesses.is_empty() && !data.maps.iter().any(|map| map.item.root == item.root)
        });
        let flags = MapFlags::TO_FROM | MapFlags::IMPLICIT;
        data.maps.extend(reduced.into_iter().map(|item| Map {
            item,
            flags,
            mapper: "default".into(),
        }));
        data.device_uses
            .sort_by_key(|&(_, usage)| usage == DeviceUse::Address);
        Ok(data)
    }

    fn use_on_device(
        &mut self,
        pragma: &Pragma,
        list: Range<usize>,
        usage: DeviceUse,
    ) -> Result<()> {
        self.device_uses
            .extend(items(pragma, list)?.into_iter().map(|item| (item, usage)));
        Ok(())
    }

    fn set(&mut self, name: String, sharing: Sharing) {
        let known = self.sharing.entry(name).or_insert(sharing);
        *known = sharing.max(*known);
    }

    fn share(&mut self, pragma: &Pragma, list: Range<usize>, sharing: Sharing) {
        for item in pragma.split_list(list) {
            let member = pragma.tokens.is(item.start, "this");
            if let Some((name, _)) = qualified_name(
                &pragma.tokens,
                item.start + 2 * usize::from(member)..item.end,
            ) {
                self.set(name, sharing);
            }
        }
    }

    /// Like [`Self::share`], for a list whose variables may stand in parentheses.
    fn mention(&mut self, pragma: &Pragma, list: Range<usize>, sharing: Sharing) {
        for at in list.filter(|&at| pragma.tokens.is_identifier(at)) {
            self.set(pragma.tokens.word(at).into(), sharing);
        }
    }

    fn set_default(&mut self, pragma: &Pragma, clause: &Clause) -> Result<()> {
        let start = clause.arguments.start;
        let flags = match pragma.tokens.get(start) {
            b"none" | b"default" => return Ok(()),
            b"firstprivate" => MapFlags::PRIVATE | MapFlags::TO,
            _ => map_word(pragma, start)?,
        };
        let categories: &[Category] = match pragma.tokens.get(start + 2) {
            _ if clause.arguments.len() < 3 => {
                &[Category::Scalar, Category::Aggregate, Category::Pointer]
            }
            b"scalar" => &[Category::Scalar],
            b"aggregate" => &[Category::Aggregate],
            b"pointer" => &[Category::Pointer],
            _ => &[Category::Scalar, Category::Aggregate, Category::Pointer],
        };
        self.private_pointers |= flags.contains(MapFlags::PRIVATE)
            && matches!(categories, [Category::Scalar | Category::Pointer]);
        self.default_maps
            .extend(categories.iter().map(|&category| (category, flags)));
        Ok(())
    }
}

fn items(pragma: &Pragma, list: Range<usize>) -> Result<Vec<Item>> {
    pragma
        .split_list(list)
        .into_iter()
        .map(|item| Item::parse(pragma, item))
        .collect()
}

const MAP_TYPES: [(&str, MapFlags); 7] = [
    ("to", MapFlags::TO),
    ("from", MapFlags::FROM),
    ("tofrom", MapFlags::TO_FROM),
    ("alloc", MapFlags::empty()),
    ("storage", MapFlags::empty()),
    ("release", MapFlags::empty()),
    ("delete", MapFlags::DELETE),
];

const MAP_MODIFIERS: [(&str, MapFlags); 4] = [
    ("always", MapFlags::ALWAYS),
    ("close", MapFlags::CLOSE),
    ("present", MapFlags::PRESENT),
    ("ompx_hold", MapFlags::HOLD),
];

fn map_word(pragma: &Pragma, at: usize) -> Result<MapFlags> {
    let word = pragma.tokens.word(at);
    let known = MAP_TYPES
        .iter()
        .chain(&MAP_MODIFIERS)
        .find(|(name, _)| *name == word);
    known.map(|&(_, flags)| flags).ok_or_else(|| {
        pragma
            .location
            .unsupported(format!("the '{word}' modifier"))
    })
}

/// The items of a `map` clause, or of a motion clause with this direction.
fn maps(pragma: &Pragma, clause: &Clause, motion: Option<MapFlags>) -> Result<Vec<Map>> {
    let tokens = &pragma.tokens;
    let (modifiers, list) = pragma.split_modifiers(clause.arguments.clone());
    let (mut flags, mut mapper) = (MapFlags::empty(), "default".to_owned());
    let mut untyped = motion.or(Some(match pragma.name.as_str() {
        "target enter data" => MapFlags::TO,
        "target exit data" => MapFlags::FROM,
        _ => MapFlags::TO_FROM,
    }));
    for at in tokens
        .top_level(modifiers)
        .filter(|&at| tokens.is_identifier(at))
    {
        if tokens.is(at, "mapper") {
            mapper = tokens.word(tokens.inside(at + 1).end - 1).into();
            continue;
        }
        flags |= map_word(pragma, at)?;
        untyped = untyped.filter(|_| !MAP_TYPES.iter().any(|(name, _)| tokens.is(at, name)));
    }
    flags |= untyped.unwrap_or_default();
    Ok(items(pragma, list)?
        .into_iter()
        .map(|item| Map {
            item,
            flags,
            mapper: mapper.clone(),
        })
        .collect())
}
