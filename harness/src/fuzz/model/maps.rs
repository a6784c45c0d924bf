//! The device's data environment: what is present, reference counts, copies and attached pointers.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use super::{Cells, Frame, Machine};
use crate::fuzz::{
    scope::Invalid,
    tree::{Clauses, Construct, Map, Motion, Statement},
    variable::{Declared, Shape, VariableId},
    work::{Clause, Privacy},
};

/// The value of a pointer that holds the device address of its pointee.
const DEVICE_ADDRESS: Option<u32> = Some(u32::MAX);

/// A variable's storage on the device.
pub(super) struct Mapping {
    present: Range<usize>,
    /// The reference count. `None` is infinite.
    references: Option<usize>,
    /// Indexed like the whole variable.
    cells: Cells,
    /// No copy changes an attached pointer, on either side.
    is_attached: bool,
    /// The item that brought it to the device: itself, or a record around it.
    item: VariableId,
}

impl Mapping {
    pub(super) fn resident(item: VariableId, cells: Cells) -> Self {
        Self {
            present: 0..cells.len(),
            references: None,
            cells,
            item,
            is_attached: false,
        }
    }
}

/// The data environment of the region that is running.
#[derive(Default)]
pub(super) struct Region {
    pub(super) offloaded: bool,
    pub(super) private: BTreeMap<VariableId, Cells>,
    /// The variables that the region may access only in part, each with that part.
    reach: BTreeMap<VariableId, Range<usize>>,
    /// The pointers of which the region has a copy that points to the device's storage.
    translated: BTreeSet<VariableId>,
}

/// For each variable, all the cells that some of the maps name.
fn hulls(maps: &[Map], cells: impl Fn(&Map) -> Range<usize>) -> BTreeMap<VariableId, Range<usize>> {
    let mut hulls = BTreeMap::new();
    for map in maps {
        let own = cells(map);
        let hull = hulls.entry(map.variable).or_insert(own.clone());
        *hull = hull.start.min(own.start)..hull.end.max(own.end);
    }
    hulls
}

impl Machine<'_> {
    pub(super) fn directive(
        &mut self,
        statement: &Statement,
        construct: Construct,
        clauses: &Clauses,
        frame: Frame,
    ) -> Result<(), Invalid> {
        let invalid = Invalid(statement.id);
        let mut active = self.holds(clauses.condition, frame).ok_or(invalid)? && self.has_device;
        let listed = clauses
            .maps
            .iter()
            .flat_map(|map| self.program.expand(map, true));
        let mut maps: Vec<_> = listed.collect();
        let mut items: Vec<_> = clauses.maps.iter().map(|map| map.variable).collect();
        if construct != Construct::Update && self.has_device {
            self.add_base_pointers(&mut maps, statement.kind.is_region())
                .ok_or(invalid)?;
        }
        if let Construct::Region { maps_scalars } = construct {
            let implicit = self.implicit_maps(statement, clauses, maps_scalars, frame);
            items.extend(implicit.iter().map(|map| map.variable));
            maps.extend(
                implicit
                    .iter()
                    .flat_map(|map| self.program.expand(map, false)),
            );
            self.region = Some(self.environment(statement, &maps, active).ok_or(invalid)?);
            maps.retain(|map| map.motion != Motion::Firstprivate);
            self.launches += usize::from(active);
        }
        if active {
            if items.iter().any(|item| self.lacks_padding(*item)) {
                return Err(invalid);
            }
            match construct {
                Construct::Update => self.update(&maps),
                _ => self.enter(&maps, &items),
            }
            .ok_or(invalid)?;
        }
        self.block(&statement.body, frame)?;
        self.region = None;
        match construct {
            Construct::Update => return Ok(()),
            Construct::EnterExit => {
                active = self.holds(clauses.condition, frame).ok_or(invalid)? && self.has_device;
            }
            Construct::Region { .. } | Construct::Data => {}
        }
        if active {
            self.exit(&maps).ok_or(invalid)?;
        }
        Ok(())
    }

    /// Adds each member pointer that is mapped only because its pointee is. Fails if compilers may
    /// differ on whether it is.
    fn add_base_pointers(&self, maps: &mut Vec<Map>, is_region: bool) -> Option<()> {
        let program = self.program;
        let mut index = 0;
        while let Some(map) = maps.get(index) {
            index += 1;
            let Some(pointer) = program.pointers_to(map.variable).next() else {
                continue;
            };
            let root = program.root(pointer);
            if root == pointer
                || self.device.contains_key(&pointer)
                || maps.iter().any(|own| own.variable == pointer)
            {
                continue;
            }
            let is_implied = program.is_fortran() || is_region && !program.has_mapper(root);
            (is_implied && program.object(pointer) == root).then_some(())?;
            maps.push(Map::new(pointer, Motion::Alloc));
        }
        Some(())
    }

    fn implicit_maps(
        &self,
        region: &Statement,
        clauses: &Clauses,
        maps_scalars: bool,
        frame: Frame,
    ) -> Vec<Map> {
        let inherited = region.combined().map_or(&[][..], |work| &work.clauses);
        let implicit = |id: VariableId| {
            let variable = self.program.variable(id);
            let is_named = clauses
                .maps
                .iter()
                .any(|map| self.program.root(map.variable) == id);
            let is_copied = variable.shape == Shape::Scalar
                && !maps_scalars
                && variable.declared() == Declared::No
                && frame.field != Some(id);
            if is_named
                || variable.is_resident()
                || matches!(variable.shape, Shape::Pointer | Shape::Address)
            {
                return None;
            }
            Some(
                match inherited
                    .iter()
                    .find(|clause| clause.variable() == Some(id))
                {
                    Some(Clause::Reduction(.., section)) => Map {
                        section: section.clone(),
                        ..Map::new(id, Motion::ToFrom)
                    },
                    Some(Clause::Private(Privacy::Last, _)) => Map::new(id, Motion::ToFrom),
                    Some(Clause::Private(Privacy::First, _)) => Map::new(id, Motion::Firstprivate),
                    _ if is_copied => Map::new(id, Motion::Firstprivate),
                    _ => Map::new(id, Motion::ToFrom),
                },
            )
        };
        let free = self.scopes.free(region, true);
        free.into_iter().filter_map(implicit).collect()
    }

    fn environment(&self, statement: &Statement, maps: &[Map], offloaded: bool) -> Option<Region> {
        let program = self.program;
        let mut region = Region {
            offloaded,
            ..Region::default()
        };
        // A pointer that no clause names is translated only if it points into mapped storage.
        let starts_present = |id| {
            self.device
                .get(&id)
                .is_some_and(|mapping| mapping.present.start == 0)
        };
        for id in self.scopes.free(statement, true) {
            match program.variable(id).shape {
                Shape::Pointer if !starts_present(id) => drop(region.reach.insert(id, 0..0)),
                Shape::Address if maps.iter().all(|map| map.variable != id) => {
                    let is_cell = |own: &VariableId| {
                        !matches!(program.variable(*own).shape, Shape::Record | Shape::Records)
                    };
                    let first = program.family(id).into_iter().skip(1).find(is_cell)?;
                    let is_base = |map: &Map| program.pointers_to(map.variable).next() == Some(id);
                    region
                        .translated
                        .extend((starts_present(first) || maps.iter().any(is_base)).then_some(id));
                }
                _ => {}
            }
        }
        let (copied, mapped): (Vec<_>, Vec<_>) = maps
            .iter()
            .cloned()
            .partition(|map| map.motion == Motion::Firstprivate);
        for map in copied {
            let cells = self.host[&map.variable].clone();
            cells.iter().try_for_each(|cell| cell.map(drop))?;
            region.private.insert(map.variable, cells);
        }
        region
            .reach
            .extend(hulls(&mapped, |map| program.cells(map)));
        Some(region)
    }

    /// Whether some of the object that the variable lies in is present. No more of it can then be
    /// mapped.
    fn is_partly_present(&self, id: VariableId) -> bool {
        let object = self.program.object(id);
        self.device
            .keys()
            .any(|other| self.program.object(*other) == object)
    }

    /// Whether a record's members came to the device one by one, and so without its padding.
    fn lacks_padding(&self, record: VariableId) -> bool {
        let is_within = |item: VariableId| {
            item != record
                && self.program.object(item) == self.program.object(record)
                && self.program.lineage(item).any(|own| own == record)
        };
        self.device.values().any(|mapping| is_within(mapping.item))
    }

    fn enter(&mut self, maps: &[Map], named: &[VariableId]) -> Option<()> {
        let items = hulls(maps, |map| self.program.cells(map));
        let new: BTreeSet<_> = items
            .keys()
            .copied()
            .filter(|id| !self.device.contains_key(id))
            .collect();
        let is_refused = |map: &Map| map.present || self.is_partly_present(map.variable);
        if maps
            .iter()
            .any(|map| new.contains(&map.variable) && is_refused(map))
        {
            return None;
        }
        for (&id, cells) in &items {
            let object = self.program.object(id);
            let within = self
                .program
                .lineage(id)
                .take_while(|own| self.program.object(*own) == object);
            // A mapper brings a pointee that no clause names.
            let item = within
                .filter(|own| named.contains(own))
                .last()
                .unwrap_or(object);
            let mapping = self.device.entry(id).or_insert_with(|| Mapping {
                present: cells.clone(),
                references: Some(0),
                cells: vec![None; self.program.variable(id).length],
                is_attached: false,
                item,
            });
            mapping.references = mapping.references.map(|count| count + 1);
        }
        for map in maps {
            let copies = map.motion.copies_in() && (new.contains(&map.variable) || map.always);
            self.transfer(map, copies.then_some(Motion::To))?;
        }
        for id in items.keys() {
            if let Some(pointer) = self.program.pointers_to(*id).next()
                && (new.contains(id) || new.contains(&pointer))
                && let Some(mapping) = self.device.get_mut(&pointer)
            {
                (mapping.is_attached, mapping.cells[0]) = (true, DEVICE_ADDRESS);
            }
        }
        Some(())
    }

    fn exit(&mut self, maps: &[Map]) -> Option<()> {
        let mut ended = BTreeSet::new();
        let motions: BTreeMap<_, _> = maps.iter().map(|map| (map.variable, map.motion)).collect();
        for (id, motion) in motions {
            if let Some(mapping) = self.device.get_mut(&id) {
                mapping.references = mapping.references.map(|count| match motion {
                    Motion::Delete => 0,
                    _ => count - 1,
                });
                ended.extend((mapping.references == Some(0)).then_some(id));
            }
        }
        for map in maps {
            let copies = map.motion.copies_out() && (ended.contains(&map.variable) || map.always);
            self.transfer(map, copies.then_some(Motion::From))?;
        }
        self.device.retain(|id, _| !ended.contains(id));
        for id in ended {
            // The runtime has one count for all the members of an object.
            (!self.is_partly_present(id)).then_some(())?;
            let pointer = self.program.pointers_to(id).next();
            if let Some(mapping) = pointer.and_then(|pointer| self.device.get_mut(&pointer)) {
                mapping.cells[0] = None;
            }
        }
        Some(())
    }

    fn update(&mut self, maps: &[Map]) -> Option<()> {
        let direction = |map: &Map| Some(map.motion).filter(|motion| *motion != Motion::Alloc);
        maps.iter()
            .try_for_each(|map| self.transfer(map, direction(map)))
    }

    /// Does nothing if the storage is not present, and fails if it is only partly present.
    fn transfer(&mut self, map: &Map, direction: Option<Motion>) -> Option<()> {
        let id = map.variable;
        let Some(mapping) = self.device.get_mut(&id) else {
            return (!map.present && !self.is_partly_present(id)).then_some(());
        };
        let cells = self.program.cells(map);
        if cells.start < mapping.present.start || cells.end > mapping.present.end {
            return None;
        }
        let host = self.host.get_mut(&id)?;
        for cell in self
            .program
            .copied_cells(map)
            .filter(|_| !mapping.is_attached)
        {
            match direction {
                Some(Motion::To) => mapping.cells[cell] = host[cell],
                Some(_) => host[cell] = mapping.cells[cell],
                None => {}
            }
        }
        // The host's pointers stay valid, so that it can always name their pointees.
        (self.program.variable(id).shape != Shape::Address || host[0].is_some()).then_some(())
    }

    /// One number of the device's, if the running region can reach it.
    pub(super) fn device_cell(&mut self, id: VariableId, cell: usize) -> Option<&mut Option<u32>> {
        let region = self.region.as_ref()?;
        let leads_on = |pointer| {
            let is_seen =
                self.program.root(pointer) != pointer || region.reach.contains_key(&pointer);
            region.translated.contains(&pointer)
                || is_seen
                    && self
                        .device
                        .get(&pointer)
                        .is_some_and(|own| own.cells[0] == DEVICE_ADDRESS)
        };
        self.program.pointers_to(id).all(leads_on).then_some(())?;
        let mapping = self.device.get_mut(&id)?;
        let reach = region.reach.get(&id).unwrap_or(&mapping.present);
        reach.contains(&cell).then(|| &mut mapping.cells[cell])
    }
}
