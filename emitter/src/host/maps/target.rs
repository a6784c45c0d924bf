//! Gives the members behind one pointer a single allocation, in an ABI without `attach` slots.
//!
//! For `map(p->q->a, p->q->b)`, clang 19 allocates each member apart and attaches `p->q` to both, so
//! the kernel can reach only one of them.

use indexmap::IndexMap;

use super::Slot;
use crate::{host::writer::Writer, map_flags::MapFlags};

impl Writer<'_> {
    /// Puts a slot that spans them before each set of such members, among the slots from `first` on.
    pub(super) fn join_targets(&mut self, slots: &mut Vec<Slot>, first: usize) {
        let site = self.site;
        let path = |slot: &Slot| Some(&site.maps.get(slot.item?)?.path);
        let mut sets: IndexMap<usize, Vec<usize>> = IndexMap::new();
        for at in first..slots.len() {
            let is_last_of_item = slots
                .get(at + 1)
                .is_none_or(|next| next.item != slots[at].item);
            let Some((own, pointer)) =
                path(&slots[at]).and_then(|own| Some((own, own.base_pointer()?)))
            else {
                continue;
            };
            let is_member = own.steps[pointer + 1].member().is_some();
            if is_last_of_item
                && is_member
                && slots[at].flags.contains(MapFlags::POINTER_AND_OBJECT)
            {
                let shares = |leader: &&usize| {
                    path(&slots[**leader]).is_some_and(|other| {
                        other.base_pointer() == Some(pointer) && other.shares(own, pointer + 1)
                    })
                };
                let leader = sets.keys().find(shares).copied();
                sets.entry(leader.unwrap_or(at)).or_default().push(at);
            }
        }
        sets.retain(|_, members| members.len() > 1);
        if sets.is_empty() {
            return;
        }
        let old = slots.split_off(first);
        // The span of each member, once it has been added.
        let mut spans = IndexMap::new();
        for (at, slot) in (first..).zip(&old) {
            if let Some(members) = sets.get(&at) {
                spans.extend(members.iter().map(|member| (*member, slots.len())));
                let extents = members.iter().map(|own| {
                    (
                        old[own - first].begin.clone(),
                        old[own - first].size.clone(),
                    )
                });
                let (begin, size) = self.span(extents.collect());
                let flags = slot.flags
                    & (MapFlags::POINTER_AND_OBJECT | MapFlags::PRESENT | MapFlags::HOLD);
                slots.push(Slot {
                    parent: slot.parent,
                    ..Slot::new(slot.base.clone(), begin, size, flags)
                });
            }
            slots.push(match spans.get(&at) {
                Some(&span) => Slot {
                    base: slot.begin.clone(),
                    flags: slot.flags - MapFlags::POINTER_AND_OBJECT,
                    parent: Some(span),
                    ..slot.clone()
                },
                None => slot.clone(),
            });
        }
    }
}
