//! The slots of one item: one for its storage, and one for each pointer on the way there.

use super::{
    Slot,
    group::{Extent, Group},
    strided::is_partial,
};
use crate::{
    host::writer::Writer,
    ir::Int,
    map_flags::MapFlags,
    unit::{Mapped, Path, Root, Subscript, Value},
};

/// The flags that are dropped for a pointer on the way to an item, which is attached and not
/// copied.
const MOTION: MapFlags = MapFlags::TO_FROM
    .union(MapFlags::ALWAYS)
    .union(MapFlags::DELETE)
    .union(MapFlags::CLOSE);

/// Whether the sections after the step `at` may leave out part of each row, as in `a[i:n][j:m]`.
fn is_cut_within(path: &Path, at: usize) -> bool {
    let inner = &path.steps[at..];
    inner
        .windows(2)
        .all(|pair| !pair[0].is_pointer && pair[1].subscript.is_some())
        && inner
            .windows(2)
            .any(|pair| is_partial(&pair[0], &pair[1]) != Some(false))
}

/// Whether mapping only the step `at` would misalign the struct that has the step `member`, for a
/// vector instruction. The runtime pads an allocation only if it is a parent slot's.
fn is_shifted(path: &Path, member: usize, at: usize) -> bool {
    const VECTOR: i64 = 16;
    path.steps[member - 1].struct_alignment >= VECTOR
        && matches!(path.steps[at].size, Value::Constant(VECTOR..))
        && path.offset_at(at).is_none_or(|offset| offset % VECTOR != 0)
}

impl Writer<'_> {
    /// The size in bytes of what the path selects at this step.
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

    /// The start and size of an item that ends with the step `at`, which starts at `begin`, or with
    /// further sections inside that step.
    fn bytes_from(&mut self, path: &Path, at: usize, begin: String) -> (String, Int) {
        if self.has_whole_rows || !is_cut_within(path, at) {
            return (begin, self.size_at(path, at));
        }
        // From the first element to the last: each outer dimension has all its rows, less what the
        // inner ones leave out of one.
        let last = path.steps.len() - 1;
        let (begin, mut size) = (self.object(path.last()), self.size_at(path, last));
        for outer in (at..last).rev() {
            let (rows, row) = (self.size_at(path, outer), self.int(path.steps[outer].size));
            let has_rows = match &rows {
                Int::Constant(bytes) => Int::Constant((*bytes != 0).into()),
                Int::Dynamic(bytes) => {
                    let holds = self.out.value(format_args!("icmp ne i64 {bytes}, 0"));
                    Int::Dynamic(self.out.value(format_args!("zext i1 {holds} to i64")))
                }
            };
            let left_out = self.out.subtract(&row, &size);
            let left_out = self.out.multiply(&left_out, &has_rows);
            size = self.out.subtract(&rows, &left_out);
        }
        (begin, size)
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
            // With shared memory, the pointer that is attached is the host's own.
            Some(_) if through && self.unit.program.unified_shared_memory => {
                (1, self.object(root), true)
            }
            Some(reference) => (through.into(), reference.clone(), true),
            None if !through => (0, self.object(root), false),
            // The device may have a copy of a global pointer, which must then point to the data.
            None if symbol.is_some() && path.steps.iter().all(|step| step.member().is_none()) => {
                (1, self.object(root), true)
            }
            None => (1, self.pointee(root), false),
        }
    }

    /// Adds the item's slots to the group. With `attached`, it starts at the target of that
    /// pointer.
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
                    .extend(in_object.then(|| self.extent(path, at)));
                (in_object, indirect) = (false, true);
            }
            let ends = at + 1 == path.steps.len() || step.is_range();
            if !ends && !step.is_pointer {
                continue;
            }
            let begin = self.object(step);
            let extent = self.extent_from(path, at, begin, ends);
            group.extents.extend(in_object.then(|| extent.clone()));
            let Extent { begin, size, .. } = extent;
            group.needs_parent |= step.is_range()
                || in_object && first_member.is_some_and(|member| is_shifted(path, member, at));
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
                    name: Some(path.name(at)),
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

    /// For `map(s, s.b)`, adds slots for the bytes of `s` before and after `b`, which has its own.
    pub(super) fn walk_around(
        &mut self,
        whole: &Mapped,
        mut parts: Vec<&Path>,
        attached: Option<usize>,
        group: &mut Group,
    ) {
        let (_, base, _) = self.start(&whole.path, attached);
        let last = whole.path.steps.len() - 1;
        let all = self.extent(&whole.path, last);
        let member = |part: &Path| part.steps.iter().rposition(|step| step.member().is_some());
        parts.sort_by_key(|part| member(part).and_then(|at| part.offset_at(at)));

        // The gaps lie between fences: each mapped member with its padding, and the struct's two
        // ends.
        let edge = |begin, offset| {
            (
                Extent {
                    begin,
                    size: Int::Constant(0),
                    offset,
                },
                0,
            )
        };
        let mut fences = vec![edge(all.begin.clone(), all.offset)];
        for part in parts {
            let stops = |&at: &usize| part.steps[at].is_reference || part.steps[at].is_range();
            let at = (last + 1..part.steps.len())
                .find(stops)
                .unwrap_or(part.steps.len() - 1);
            fences.push((self.extent(part, at), part.steps[at].padding as i64));
        }
        fences.push(edge(
            self.out.offset(&all.begin, &all.size),
            all.range().map(|range| range.end),
        ));
        for ((before, padding), (after, _)) in fences.iter().zip(&fences[1..]) {
            let known = before
                .range()
                .zip(after.offset)
                .map(|(before, after)| after - before.end);
            if !(self.unit.abi.skips_empty_gaps && known.is_some_and(|size| size <= *padding)) {
                let begin = self.out.offset(&before.begin, &before.size);
                let size =
                    known.map_or_else(|| self.out.distance(&begin, &after.begin), Int::Constant);
                group.push(Slot::new(base.clone(), begin, size, whole.flags), false);
            }
        }
        group.extents.push(all);
    }

    /// The bytes that a step occupies in its object. For a reference member, that is the field
    /// itself.
    fn extent(&mut self, path: &Path, at: usize) -> Extent {
        let step = &path.steps[at];
        let whole = !step.is_reference && (at + 1 == path.steps.len() || step.is_range());
        let begin = self.address(&step.address);
        self.extent_from(path, at, begin, whole)
    }

    /// The bytes of the item from `begin` on if it is `whole`, or else those of the pointer there.
    fn extent_from(&mut self, path: &Path, at: usize, begin: String, whole: bool) -> Extent {
        let (begin, size) = if whole {
            self.bytes_from(path, at, begin)
        } else {
            (begin, self.pointer_size())
        };
        Extent {
            begin,
            size,
            offset: path.offset_at(at).filter(|_| !is_cut_within(path, at)),
        }
    }
}
