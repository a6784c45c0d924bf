//! The slots of one item: one for its storage, and one for each pointer on the way there.

use super::{Slot, group::Group};
use crate::{
    host::writer::Writer,
    ir::Int,
    map_flags::MapFlags,
    unit::{Mapped, Path, Root, Subscript, Value},
};

/// A pointer on the way is only attached, never copied.
const MOTION: MapFlags = MapFlags::TO_FROM
    .union(MapFlags::ALWAYS)
    .union(MapFlags::DELETE)
    .union(MapFlags::CLOSE);

impl Writer<'_> {
    /// The bytes that the path selects at this step.
    pub(super) fn size_at(&mut self, path: &Path, at: usize) -> Int {
        let element = self.int(path.steps[at].size);
        match path.steps[at].subscript {
            None => element,
            Some(Subscript {
                length: Some(length),
                ..
            }) => {
                let length = self.int(length);
                self.out.multiply(&length, &element)
            }
            Some(Subscript { lower, .. }) => {
                let (array, lower) = (self.int(path.steps[at - 1].size), self.int(lower));
                let skipped = self.out.multiply(&lower, &element);
                self.out.subtract(&array, &skipped)
            }
        }
    }

    /// The first step to walk, the base of its slot, and whether that base is a pointer's address.
    fn start(&mut self, path: &Path, attached: Option<usize>) -> (usize, String, bool) {
        if let Some(pointer) = attached {
            return (pointer + 1, self.pointee(&path.steps[pointer]), false);
        }
        let root = &path.steps[0];
        let through = root.is_pointer && path.steps.len() > 1;
        let symbol = match &path.root {
            Root::Variable { symbol, .. } => symbol.as_ref(),
            Root::This => None,
        };
        match symbol.and_then(|symbol| self.symbols.references.get(symbol)) {
            Some(reference) => (through.into(), reference.clone(), true),
            None if !through => (0, self.object(root), false),
            // The device may have a copy of a global pointer, which must then point to the data.
            None if symbol.is_some() && path.steps.iter().all(|step| step.member().is_none()) => {
                (1, self.object(root), true)
            }
            None => (1, self.pointee(root), false),
        }
    }

    /// Adds the item's slots to the group. With `attached`, it starts behind that pointer.
    pub(super) fn walk(
        &mut self,
        index: usize,
        map: &Mapped,
        attached: Option<usize>,
        group: &mut Group,
    ) {
        let path = &map.path;
        let (start, mut base, mut indirect) = self.start(path, attached);
        // Until the walk follows a pointer, it is in the object that the group shares.
        let (mut in_object, mut first_member, mut has_parent) = (true, None, false);
        for (at, step) in path.steps.iter().enumerate().skip(start) {
            if in_object && first_member.is_none() && step.member().is_some() {
                (first_member, has_parent) = (Some(at), true);
                group.object.get_or_insert(base.clone());
            }
            if step.is_reference {
                base = self.address(&step.address);
                group
                    .extents
                    .extend(in_object.then(|| (base.clone(), self.pointer_size())));
                (in_object, indirect) = (false, true);
            }
            let ends = at + 1 == path.steps.len() || step.is_range();
            if !ends && !step.is_pointer {
                continue;
            }
            let begin = self.object(step);
            let size = if ends {
                self.size_at(path, at)
            } else {
                self.pointer_size()
            };
            group
                .extents
                .extend(in_object.then(|| (begin.clone(), size.clone())));
            group.has_range |= step.is_range();
            // The parent slot already holds a pointer that is a direct member.
            if ends || first_member != Some(at) || !in_object {
                let mut flags = if ends || in_object {
                    map.flags
                } else {
                    map.flags - MOTION
                };
                flags.set(MapFlags::POINTER_AND_OBJECT, indirect);
                let slot = Slot {
                    mapper: map.mapper.filter(|_| ends),
                    item: Some(index),
                    ..Slot::new(base, begin.clone(), size, flags)
                };
                group.push(slot, !in_object && std::mem::take(&mut has_parent));
            }
            if ends {
                return;
            }
            (base, in_object, indirect) = (begin, false, true);
        }
    }

    /// Adds a slot for each part of a struct that lies between the members that are mapped apart.
    pub(super) fn walk_around(
        &mut self,
        whole: &Mapped,
        mut parts: Vec<&Path>,
        attached: Option<usize>,
        group: &mut Group,
    ) {
        let (_, base, _) = self.start(&whole.path, attached);
        let last = whole.path.steps.len() - 1;
        let (begin, size) = (
            self.object(whole.path.last()),
            self.size_at(&whole.path, last),
        );
        let end = self.out.offset(&begin, &size);
        group.extents.push((begin.clone(), size.clone()));
        let member_offset = |part: &Path| {
            part.steps
                .iter()
                .rfind(|step| step.member().is_some())
                .map(|step| step.static_offset)
        };
        parts.sort_by_key(|part| member_offset(part));

        // Where the gap starts and, if that is known now, the offset up to which it is only padding.
        let mut gap = (begin, Some(whole.path.last().static_offset));
        let mut close_gap = |writer: &mut Self,
                             (from, padded): (String, Option<i64>),
                             to: &str,
                             offset: Option<i64>| {
            let empty = padded
                .zip(offset)
                .is_some_and(|(padded, offset)| offset <= padded);
            if !(empty && writer.unit.abi.skips_empty_gaps) {
                let size = writer.out.distance(&from, to);
                group.push(Slot::new(base.clone(), from, size, whole.flags), false);
            }
        };
        for part in parts {
            let at = (last + 1..part.steps.len())
                .find(|&at| part.steps[at].is_reference || part.steps[at].is_range());
            let at = at.unwrap_or(part.steps.len() - 1);
            let step = &part.steps[at];
            let begin = self.address(&step.address);
            let size = if step.is_reference {
                self.pointer_size()
            } else {
                self.size_at(part, at)
            };
            let offset = part.steps[last + 1..=at]
                .iter()
                .all(|step| step.subscript.is_none())
                .then_some(step.static_offset);
            let next = match size {
                Int::Constant(size) => offset.map(|offset| offset + size + step.padding as i64),
                Int::Dynamic(_) => None,
            };
            let after = (self.out.offset(&begin, &size), next);
            close_gap(self, std::mem::replace(&mut gap, after), &begin, offset);
        }
        let end_offset = match whole.path.last().size {
            Value::Constant(size) => Some(whole.path.last().static_offset + size),
            Value::Saved(_) => None,
        };
        close_gap(self, gap, &end, end_offset);
    }
}
