//! Joins the items that lie in one object under a parent slot, and attaches their pointer.

use std::ops::Range;

use super::Slot;
use crate::{
    directive::{Access, Kind},
    host::writer::Writer,
    ir::Int,
    map_flags::MapFlags,
    unit::{Mapped, Path, Root},
};

/// A mapped item and its index in the site.
pub(super) type Item<'a> = (usize, &'a Mapped);

/// Items of one variable that are reached through the same pointer, or through none.
pub(super) struct Members<'a> {
    /// The index of that pointer's step, if the ABI attaches the pointer with a slot of its own.
    pub(super) attached: Option<usize>,
    pub(super) items: Vec<Item<'a>>,
}

/// A range of bytes in an object.
#[derive(Clone)]
pub(super) struct Extent {
    pub(super) begin: String,
    pub(super) size: Int,
    /// The offset of its first byte in the object, if that is constant.
    pub(super) offset: Option<i64>,
}

impl Extent {
    /// The offsets of its ends, if they are constant.
    pub(super) fn range(&self) -> Option<Range<i64>> {
        let Int::Constant(size) = self.size else {
            return None;
        };
        Some(self.offset?..self.offset?.checked_add(size)?)
    }
}

#[derive(Default)]
pub(super) struct Group {
    /// Each slot, and whether it maps data outside the object through a pointer in the object.
    slots: Vec<(Slot, bool)>,
    /// The struct's address, once an item has selected a member of it.
    pub(super) object: Option<String>,
    /// The parts of the object that the items touch.
    pub(super) extents: Vec<Extent>,
    /// Whether even a single member gets a parent slot.
    pub(super) needs_parent: bool,
}

impl Group {
    pub(super) fn push(&mut self, slot: Slot, points_out: bool) {
        self.slots.push((slot, points_out));
    }
}

/// Whether `part` is a member of the struct that `whole` maps, with no pointer or virtual base
/// between them.
fn is_part_of(part: &Path, whole: &Path) -> bool {
    let length = whole.steps.len();
    part.shares(whole, length)
        && part
            .steps
            .get(length)
            .is_some_and(|step| step.member().is_some())
        && part.base_pointer() == whole.base_pointer()
        && !part.enters_virtual_base()
}

impl Writer<'_> {
    /// Groups one variable's items by the last pointer on their path, the shortest paths first.
    pub(super) fn by_pointer<'a>(&self, items: Vec<Item<'a>>) -> Vec<Members<'a>> {
        let attaches = self.unit.abi.attaches_pointers && self.site.kind != Kind::Mapper;
        let mut groups: Vec<Members> = Vec::new();
        for item in items {
            let path = &item.1.path;
            let attached = path.base_pointer().filter(|_| attaches);
            let same = |group: &&mut Members| {
                group.attached == attached
                    && attached.is_none_or(|at| path.shares(&group.items[0].1.path, at + 1))
            };
            match groups.iter_mut().find(same) {
                Some(group) => group.items.push(item),
                None => groups.push(Members {
                    attached,
                    items: vec![item],
                }),
            }
        }
        groups.sort_by_key(|group| group.attached);
        groups
    }

    /// Appends the slots of a group. With `splits`, a struct leaves out the members that other
    /// items map.
    pub(super) fn add_group(
        &mut self,
        slots: &mut Vec<Slot>,
        Members { attached, items }: &Members,
        splits: bool,
    ) {
        let mut group = Group::default();
        let longest = items.iter().map(|(_, map)| map.path.steps.len()).max();
        let parts_of = |whole: &Mapped| -> Vec<&Path> {
            if Some(whole.path.steps.len()) == longest {
                return Vec::new();
            }
            let parts = items
                .iter()
                .map(|(_, part)| &part.path)
                .filter(|part| splits && is_part_of(part, &whole.path));
            let all: Vec<_> = parts.collect();
            all.iter()
                .copied()
                .filter(|part| !all.iter().any(|other| is_part_of(part, other)))
                .collect()
        };
        let (split, plain): (Vec<Item>, Vec<Item>) = items
            .iter()
            .partition(|(_, map)| map.mapper.is_none() && !parts_of(map).is_empty());
        split
            .into_iter()
            .for_each(|(_, map)| self.walk_around(map, parts_of(map), *attached, &mut group));
        for (index, map) in plain {
            match self.strided(map) {
                Some(slot) => group.push(slot, false),
                None => self.walk(index, map, *attached, &mut group),
            }
        }

        let (first, path) = (slots.len(), &items[0].1.path);
        let is_single = matches!(group.slots[..], [(_, false)]);
        let alone = is_single && !group.needs_parent;
        // A section of one member must not extend an earlier mapping of that member alone.
        let mut whole = self
            .site
            .whole_object
            .filter(|_| path.root == Root::This && attached.is_none() && !is_single);
        // A virtual base lies beyond the size of a class that is itself a base.
        if items.iter().any(|(_, map)| map.path.enters_virtual_base())
            && let Some((begin, size)) = group.object.clone().zip(whole.take())
        {
            group.extents.push(Extent {
                begin,
                size: Int::Constant(size),
                offset: None,
            });
        }
        let mut parent = group
            .object
            .take()
            .filter(|_| !alone)
            .map(|object| self.parent(object, whole, &group));
        let is_linked = |slot: &&mut Slot| {
            self.symbols
                .references
                .values()
                .any(|pointer| *pointer == slot.base)
        };
        if let Some(parent) = parent
            .as_mut()
            .filter(is_linked)
            .filter(|_| !self.unit.program.unified_shared_memory)
        {
            // Let the parent slot set a `link` variable's reference pointer. Clang leaves that to
            // the members' slots, and the runtime then finds them present and copies nothing.
            parent.flags |= MapFlags::POINTER_AND_OBJECT;
            let variable = self.object(&path.steps[0]);
            for (slot, _) in group
                .slots
                .iter_mut()
                .filter(|(slot, _)| slot.base == parent.base)
            {
                (slot.base, slot.flags) =
                    (variable.clone(), slot.flags - MapFlags::POINTER_AND_OBJECT);
            }
        }
        let held = parent.as_ref().map(|parent| parent.flags & MapFlags::HOLD);
        slots.extend(parent);
        for (mut slot, points_out) in group.slots {
            if let Some(held) = held {
                slot.flags |= held;
                slot.parent = (points_out || !slot.flags.contains(MapFlags::POINTER_AND_OBJECT))
                    .then_some(first);
            }
            slots.push(slot);
        }
        self.join_targets(slots, first);
        // Clang attaches nothing for a section of a section, such as `p[0:n][0:4]`. A pointer that
        // is a member is attached all the same, since the kernel has no other way to the data.
        let is_section = |at: usize| {
            matches!(
                path.steps.get(at).and_then(|step| step.access.as_ref()),
                Some(Access::Section { .. })
            )
        };
        let attaches = |&at: &usize| {
            !(matches!(self.site.kind, Kind::ExitData | Kind::Update)
                || (at == 0 && is_section(1) && is_section(2)))
        };
        if let Some(pointer) = attached.filter(attaches) {
            let (pointer, target) = (
                self.object(&path.steps[pointer]),
                slots[first].begin.clone(),
            );
            slots.push(Slot::new(
                pointer,
                target,
                self.pointer_size(),
                MapFlags::ATTACH,
            ));
        }
    }

    /// The slot that allocates the object, from the first byte that is mapped to the last.
    fn parent(&mut self, object: String, whole: Option<i64>, group: &Group) -> Slot {
        let flags = group
            .slots
            .iter()
            .fold(MapFlags::empty(), |all, (slot, _)| all | slot.flags)
            & (MapFlags::PRESENT | MapFlags::HOLD);
        if let Some(size) = whole {
            return Slot::new(object.clone(), object, Int::Constant(size), flags);
        }
        let ranges: Option<Vec<_>> = group.extents.iter().map(Extent::range).collect();
        let span = ranges.and_then(|ranges| {
            ranges
                .into_iter()
                .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
        });
        if let Some((span, lowest)) =
            span.zip(group.extents.iter().min_by_key(|extent| extent.offset))
        {
            return Slot::new(
                object,
                lowest.begin.clone(),
                Int::Constant(span.end - span.start),
                flags,
            );
        }
        let extents = group
            .extents
            .iter()
            .map(|own| (own.begin.clone(), own.size.clone()));
        let (begin, size) = match group.extents.is_empty() {
            true => (object.clone(), Int::Constant(0)),
            false => self.span(extents.collect()),
        };
        Slot::new(object, begin, size, flags)
    }

    /// The start and size of the least range that holds each of these.
    pub(super) fn span(&mut self, ranges: Vec<(String, Int)>) -> (String, Int) {
        let ends = |(begin, size): (String, Int)| (begin.clone(), self.out.offset(&begin, &size));
        let bounds = Vec::from_iter(ranges.into_iter().map(ends));
        let widest = bounds.into_iter().reduce(|a, b| {
            (
                self.out.pick("ult", "ptr", a.0, b.0),
                self.out.pick("ugt", "ptr", a.1, b.1),
            )
        });
        let (begin, end) = widest.unwrap_or_default();
        let size = self.out.distance(&begin, &end);
        (begin, size)
    }
}

/// Puts `present` items first, so that they are checked before anything is mapped.
pub(super) fn presence_first(items: &mut [Item], allocations_last: bool) {
    items.sort_by_key(|(_, map)| {
        let allocates = !map.flags.intersects(MapFlags::TO_FROM | MapFlags::DELETE);
        (
            !map.flags.contains(MapFlags::PRESENT),
            allocates == allocations_last,
        )
    });
}
