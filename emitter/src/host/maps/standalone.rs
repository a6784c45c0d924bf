//! The slots of items that are not kernel parameters, in data operations, mappers and launches.

use super::{
    Slot,
    group::{Item, presence_first},
};
use crate::{
    host::writer::Writer,
    ir::Int,
    map_flags::MapFlags,
    unit::{DeviceUsed, Root},
};

impl Writer<'_> {
    pub(in crate::host) fn standalone_slots(&mut self) -> Vec<Slot> {
        let mut slots = Vec::new();
        self.add_variables(&mut slots, self.site.maps.iter().enumerate().collect());
        slots
    }

    /// Appends the items variable by variable, in the order of each one's first item.
    pub(super) fn add_variables(&mut self, slots: &mut Vec<Slot>, mut items: Vec<Item>) {
        while let Some((_, first)) = items.first().copied() {
            let mut own;
            (own, items) = items
                .into_iter()
                .partition::<Vec<_>, _>(|(_, map)| map.path.root == first.path.root);
            presence_first(&mut own, false);
            for mut group in self.by_pointer(own) {
                if self.unit.abi.attaches_pointers {
                    // A whole struct precedes its members.
                    let start = group.attached.map_or(0, |pointer| pointer + 1);
                    group.items.sort_by_key(|(_, map)| {
                        map.path.steps[start..]
                            .iter()
                            .any(|step| step.member().is_some())
                    });
                }
                self.add_group(slots, &group, false);
            }
        }
    }

    /// Asks the runtime for an item's device address. Returns the slot whose base pointer the
    /// runtime will overwrite with the answer, and the item's offset from that base.
    pub(in crate::host) fn ask_address(
        &mut self,
        slots: &mut Vec<Slot>,
        used: &DeviceUsed,
    ) -> (usize, Int) {
        let DeviceUsed {
            path, by_pointer, ..
        } = used;
        let pointer = by_pointer.then(|| path.steps.len() - 1);
        // Where a global pointer is mapped together with its target, it gets a slot of its own.
        let is_global = matches!(
            path.root,
            Root::Variable {
                symbol: Some(_),
                ..
            }
        );
        let apart = *by_pointer && is_global && !self.unit.abi.attaches_pointers;
        let mut maps = self.site.maps.iter().take_while(|_| !apart);
        let item = maps.position(|map| {
            map.path.shares(path, path.steps.len()) && map.path.base_pointer() == pointer
        });
        let Some(slot) =
            item.and_then(|item| slots.iter().rposition(|slot| slot.item == Some(item)))
        else {
            let address = if *by_pointer {
                self.pointee(path.last())
            } else {
                self.object(path.last())
            };
            slots.push(Slot::new(
                address.clone(),
                address,
                Int::Constant(0),
                MapFlags::RETURN,
            ));
            return (slots.len() - 1, Int::Constant(0));
        };
        slots[slot].flags |= MapFlags::RETURN;
        if *by_pointer || path.steps.len() == 1 || path.last().is_reference {
            return (slot, Int::Constant(0));
        }
        let member = self.object(path.last());
        (slot, self.out.distance(&slots[slot].base, &member))
    }
}
