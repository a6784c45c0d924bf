//! Decodes the arguments of one call into the offload runtime, in each release's convention.

use super::{Properties, list, map_type::MapType, yes_or_no};
use crate::ir::{self, Memory, Module, Traced, Type};

/// A larger count of map slots is taken to be garbage, and is not decoded.
const MAX_SLOTS: i64 = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Site<'a> {
    /// The global that is the region's id, unless the call computes it.
    Launch(Option<&'a str>),
    /// `begin`, `end` or `update`.
    Data(&'a str),
}

/// One item of a call's map arrays.
pub(crate) struct MapSlot<'a> {
    pub(crate) ty: Option<MapType>,
    /// The global variable whose own bytes it maps.
    pub(crate) variable: Option<&'a str>,
    /// The global that holds those bytes, or that points to them.
    pub(crate) base: Option<&'a str>,
}

/// A launch or a data operation.
pub(crate) struct RuntimeCall<'a> {
    pub(crate) site: Site<'a>,
    /// The version of its `__tgt_kernel_arguments`, or 0 if the call passes none.
    pub(crate) version: Option<i64>,
    pub(crate) slots: Option<Vec<MapSlot<'a>>>,
    pub(super) properties: Properties,
}

/// The state of memory at a call.
pub(super) struct CallSite<'w, 'm, 'a> {
    pub(super) module: &'m Module<'a>,
    pub(super) memory: &'w mut Memory<'m, 'a>,
}

impl<'a> CallSite<'_, '_, 'a> {
    pub(super) fn decode(
        &mut self,
        callee: &'a str,
        arguments: &[Traced<'a>],
    ) -> ir::Result<RuntimeCall<'a>> {
        let at = |index: usize| arguments.get(index).copied().unwrap_or(Traced::Unknown);
        // From release 13 on, a source location comes first, and names and mappers follow the types.
        let modern = callee.ends_with("_mapper") || callee.contains("_kernel");
        let device = usize::from(modern);
        let mut properties = vec![("device", at(device).to_string())];
        let mut call = callee.to_owned();
        let mut nowait = callee.contains("_nowait");
        let data = callee
            .strip_prefix("__tgt_target_data_")
            .and_then(|rest| rest.split('_').next());
        let (id, version, slots) = if callee.contains("_kernel") {
            let (version, flags) = self.kernel_arguments(at(5), [at(2), at(3)], &mut properties)?;
            call = format!("{callee}, version {version}");
            nowait |= flags & 1 != 0;
            properties.extend((flags & !1 != 0).then(|| ("flags", format!("{flags:#x}"))));
            let width = self.pointer_size();
            let count = self.read(at(5).offset(4))?;
            let [bases, starts, types] =
                [0, 1, 3].map(|index| self.read(at(5).offset(8 + index * width)));
            (
                at(4),
                version.number(),
                self.slots(count, [bases?, starts?], types?)?,
            )
        } else {
            let count = device + if data.is_some() { 1 } else { 2 };
            let mappers = if modern {
                at(count + 6)
            } else {
                Traced::Number(0)
            };
            self.maps(
                at(count),
                at(count + 3),
                at(count + 4),
                mappers,
                &mut properties,
            )?;
            if callee.contains("_teams") {
                let teams = count + if modern { 7 } else { 5 };
                properties.extend([
                    ("teams", at(teams).to_string()),
                    ("threads", at(teams + 1).to_string()),
                ]);
            }
            let slots = self.slots(at(count), [at(count + 1), at(count + 2)], at(count + 4))?;
            (at(device + 1), Some(0), slots)
        };
        properties.extend([("call", call), ("nowait", yes_or_no(nowait))]);
        let site = match (data, id) {
            (Some(operation), _) => Site::Data(operation),
            (None, id) => Site::Launch(id.global()),
        };
        Ok(RuntimeCall {
            site,
            version,
            slots,
            properties,
        })
    }

    fn slots(
        &mut self,
        count: Traced<'a>,
        [bases, starts]: [Traced<'a>; 2],
        types: Traced<'a>,
    ) -> ir::Result<Option<Vec<MapSlot<'a>>>> {
        let Traced::Number(count @ 0..=MAX_SLOTS) = count else {
            return Ok(None);
        };
        let width = self.pointer_size();
        let slot = |index| {
            let ty = self
                .read(types.offset(index * 8))?
                .number()
                .map(|bits| MapType(bits as u64));
            // With these bits, the base is a pointer to the data and not their container.
            let indirect = ty.is_none_or(|ty| ty.has("ptr-and-obj") || ty.has("attach"));
            let base = self.read(bases.offset(index * width))?.global();
            let start = self.read(starts.offset(index * width))?.global();
            let variable = start.or(base.filter(|_| !indirect));
            Ok(MapSlot { ty, variable, base })
        };
        (0..count).map(slot).collect::<ir::Result<_>>().map(Some)
    }

    fn pointer_size(&self) -> i64 {
        self.module
            .size_of(&Type::Pointer(0))
            .map_or(8, |size| size.min(16) as i64)
    }

    fn read(&mut self, address: Traced<'a>) -> ir::Result<Traced<'a>> {
        Ok(self.memory.read(address)?.unwrap_or(Traced::Unknown))
    }

    /// Decodes `__tgt_kernel_arguments`, and returns its version and flags.
    fn kernel_arguments(
        &mut self,
        block: Traced<'a>,
        passed: [Traced<'a>; 2],
        properties: &mut Properties,
    ) -> ir::Result<(Traced<'a>, i64)> {
        // Two 32-bit numbers, then six pointers, then the trip count.
        let width = self.pointer_size();
        let [sizes, types, mappers, tail] =
            [2, 3, 5, 6].map(|pointers| block.offset(8 + pointers * width));
        let (version, count) = (self.read(block)?, self.read(block.offset(4))?);
        let (sizes, types, mappers) = (self.read(sizes)?, self.read(types)?, self.read(mappers)?);
        self.maps(count, sizes, types, mappers, properties)?;
        properties.push(("trip-count", self.read(tail)?.to_string()));
        let extended = version != Traced::Number(1);
        for ((property, offset), passed) in [("teams", 16), ("threads", 28)].into_iter().zip(passed)
        {
            let mut value = passed.to_string();
            if extended {
                let stored: ir::Result<Vec<_>> = (0..3)
                    .map(|axis| Ok(self.read(tail.offset(offset + 4 * axis))?.to_string()))
                    .collect();
                let stored = stored?;
                if stored != [value.as_str(), "0", "0"] {
                    value = format!("{value} (in the arguments: {})", list(stored));
                }
            }
            properties.push((property, value));
        }
        if !extended {
            return Ok((version, 0));
        }
        let shared = self.read(tail.offset(40))?;
        properties
            .extend((shared != Traced::Number(0)).then(|| ("shared-memory", shared.to_string())));
        Ok(match self.read(tail.offset(8))? {
            Traced::Number(flags) => (version, flags),
            _ => (version, -2),
        })
    }

    fn maps(
        &mut self,
        count: Traced<'a>,
        sizes: Traced<'a>,
        types: Traced<'a>,
        mappers: Traced<'a>,
        properties: &mut Properties,
    ) -> ir::Result<()> {
        let Traced::Number(count @ 0..=MAX_SLOTS) = count else {
            properties.push(("map-types", format!("{count} slots")));
            return Ok(());
        };
        let width = self.pointer_size();
        let mut slots = |array: Traced<'a>, width: i64| -> ir::Result<Vec<_>> {
            (0..count)
                .map(|slot| self.memory.read(array.offset(slot * width)))
                .collect()
        };
        let describe = |known: Option<Traced<'_>>| {
            known.map_or("unknown".to_owned(), |known| known.to_string())
        };
        let types = slots(types, 8)?.into_iter().map(|known| match known {
            Some(Traced::Number(bits)) => MapType(bits as u64).to_string(),
            other => describe(other),
        });
        properties.push(("map-types", list(types)));
        properties.push(("sizes", list(slots(sizes, 8)?.into_iter().map(describe))));
        let mappers: Vec<_> = slots(mappers, width)?
            .into_iter()
            .map(|known| matches!(known, Some(Traced::Relative(..))))
            .collect();
        properties.extend(
            mappers
                .contains(&true)
                .then(|| ("mappers", list(mappers.into_iter().map(yes_or_no)))),
        );
        Ok(())
    }
}
