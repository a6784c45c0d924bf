//! The slots of a launch. Each capture's slots come first, with one marked as the kernel's
//! parameter, and then those of the items that are not captured.

use super::{
    Slot,
    group::{Item, presence_first},
};
use crate::{
    abi::DynPtr,
    directive::Sharing,
    host::writer::Writer,
    ir::Int,
    map_flags::MapFlags,
    unit::{Capture, Mapped, Passing, Path, Region, Root, Step, Value},
};

impl Writer<'_> {
    pub(in crate::host) fn launch_slots(&mut self, region: &Region) -> Vec<Slot> {
        let mut slots = Vec::new();
        let items = || self.site.maps.iter().enumerate();
        let (mut by_capture, mut uncaptured) =
            (vec![Vec::new(); region.captures.len()], Vec::new());
        for item in items() {
            item.1
                .capture
                .map_or(&mut uncaptured, |capture| &mut by_capture[capture])
                .push(item);
        }
        for (index, (capture, items)) in region.captures.iter().zip(by_capture).enumerate() {
            let first = slots.len();
            self.add_capture(&mut slots, index, capture, items);
            slots[first].flags |= MapFlags::PARAMETER;
            slots[first]
                .name
                .get_or_insert_with(|| capture.name.clone());
            self.add_closure(&mut slots, first, index, capture);
        }
        self.add_variables(&mut slots, uncaptured);
        if self.unit.abi.dyn_ptr == DynPtr::Last {
            let flags = MapFlags::PARAMETER | MapFlags::LITERAL;
            slots.push(Slot::new(
                "null".into(),
                "null".into(),
                Int::Constant(0),
                flags,
            ));
        }
        slots
    }

    fn add_capture(
        &mut self,
        slots: &mut Vec<Slot>,
        index: usize,
        capture: &Capture,
        items: Vec<Item>,
    ) {
        if items.is_empty() || capture.sharing >= Some(Sharing::DevicePointer) {
            return slots.push(self.unmapped(index, capture));
        }
        let pointers = self.unmapped_pointer_members(&items);
        let mut items = items;
        presence_first(&mut items, true);
        items.extend(pointers.iter().map(|pointer| (usize::MAX, pointer)));
        let groups = self.by_pointer(items);
        // The kernel's parameter comes from the first group only if that starts at the capture.
        let starts_here = groups[0]
            .attached
            .is_none_or(|pointer| pointer == 0 && capture.passing == Passing::Pointer);
        if !starts_here {
            slots.push(self.unmapped(index, capture));
            // The front end captures `p` by reference for `map(p[0]->x)`, so the kernel reads a copy
            // of the pointer, which must be attached.
            let root = &groups[0].items[0].1.path.steps[0];
            if root.is_pointer && capture.passing == Passing::Reference {
                let (pointer, target) = (self.object(root), self.pointee(root));
                slots.push(Slot::new(
                    pointer,
                    target,
                    self.pointer_size(),
                    MapFlags::ATTACH,
                ));
            }
        }
        groups
            .iter()
            .for_each(|group| self.add_group(slots, group, true));
    }

    /// Makes a map for each pointer member that must be attached, but that no item maps.
    fn unmapped_pointer_members(&self, items: &[Item]) -> Vec<Mapped> {
        let mut pointers: Vec<Mapped> = Vec::new();
        for Mapped { path, .. } in items
            .iter()
            .map(|(_, map)| map)
            .filter(|_| self.unit.abi.attaches_pointers)
        {
            let is_this = path.root == Root::This;
            // The pointer must lie in the captured object itself.
            let in_object = |path: &Path| path.base_pointer().is_none_or(|at| is_this && at == 0);
            let Some(at) = path.base_pointer().filter(|at| *at > 0) else {
                continue;
            };
            let mut path = Path {
                root: path.root.clone(),
                steps: path.steps[..=at].into(),
            };
            let maps = || items.iter().map(|&(_, map)| map).chain(&pointers);
            let covers = |map: &Mapped| {
                let length = map
                    .path
                    .steps
                    .iter()
                    .position(Step::is_range)
                    .unwrap_or(map.path.steps.len());
                in_object(&map.path) && map.path.shares(&path, length)
            };
            // Without any map of the object, it is mapped as a whole, except for a direct member.
            let is_needed =
                at == 1 && !path.steps[0].is_pointer || maps().any(|map| in_object(&map.path));
            if in_object(&path)
                && is_needed
                && !path.steps.iter().any(Step::is_range)
                && !maps().any(covers)
            {
                if let Int::Constant(size) = self.pointer_size() {
                    path.steps[at].size = Value::Constant(size);
                }
                pointers.push(Mapped::new(path, MapFlags::TO_FROM | MapFlags::IMPLICIT));
            }
        }
        pointers
    }

    /// The slot of a capture that no `map` clause names.
    fn unmapped(&mut self, index: usize, capture: &Capture) -> Slot {
        let literal = if self.unit.abi.literal_addresses {
            MapFlags::LITERAL
        } else {
            MapFlags::empty()
        };
        let on_device = capture.sharing >= Some(Sharing::DevicePointer);
        let pointers_are_private = self.construct().data.private_pointers;
        let flags = match (capture.passing, capture.sharing) {
            _ if on_device => MapFlags::LITERAL,
            (Passing::Integer, Some(Sharing::Firstprivate)) => MapFlags::LITERAL,
            (Passing::Integer, _) => MapFlags::LITERAL | MapFlags::IMPLICIT,
            (Passing::Pointer, Some(Sharing::Firstprivate)) => literal,
            (Passing::Pointer, _) if pointers_are_private => literal | MapFlags::IMPLICIT,
            (Passing::Pointer, _) => MapFlags::IMPLICIT,
            (Passing::Reference, _) => capture.default,
        };
        let size = if on_device {
            self.pointer_size()
        } else {
            self.int(capture.size)
        };
        let argument = self.argument(index);
        Slot::new(argument.clone(), argument, size, flags)
    }

    /// Makes the runtime translate the addresses that a closure holds.
    fn add_closure(
        &mut self,
        slots: &mut Vec<Slot>,
        parent: usize,
        index: usize,
        capture: &Capture,
    ) {
        for &(offset, size) in capture.closure.iter().flatten() {
            let closure = self.argument(index);
            let field = self.out.offset(&closure, &Int::Constant(offset));
            let target = self.out.load("ptr", &field);
            let flags = MapFlags::POINTER_AND_OBJECT | MapFlags::LITERAL | MapFlags::IMPLICIT;
            slots.push(Slot {
                parent: Some(parent),
                ..Slot::new(field, target, Int::Constant(size), flags)
            });
        }
    }
}
