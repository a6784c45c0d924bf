//! An array of values, each with a word for every lane: a warp's registers, or its stacks.
//!
//! A value is kept as a `Linear` for as long as possible, and its row is written only when an
//! instruction needs it. Lanes that have diverged may each have another form of the same value.

use pulp::Arch;

use super::doubt::Doubt;
use crate::nvidia::lanes::{ALL, Linear, Mask, Row};

#[derive(Clone, Copy)]
#[repr(align(32))]
pub(super) struct Slot {
    pub(super) line: Linear,
    /// The lanes in which the line holds. The row holds in the others.
    pub(super) linear: Mask,
    /// Those of them in which the row does not.
    unwritten: Mask,
    /// A predicate is only this: the lanes in which it is true.
    pub(super) truth: Mask,
    /// The lanes of which its `Doubt` has something to say.
    pub(super) doubtful: Mask,
}

impl Slot {
    #[inline(always)]
    pub(super) const fn constant(value: u64) -> Self {
        Self {
            line: Linear::uniform(value),
            linear: ALL,
            unwritten: ALL,
            truth: 0,
            doubtful: 0,
        }
    }

    /// The lanes in which the line is not all there is to know.
    #[inline(always)]
    pub(super) fn irregular(&self) -> Mask {
        !self.linear | self.doubtful
    }
}

#[derive(Default)]
pub(super) struct Values {
    slots: Vec<Slot>,
    /// These two are at least as long as `slots`.
    rows: Vec<Row>,
    doubts: Vec<Doubt>,
    /// The lanes whose values still matter.
    pub(super) live: Mask,
    /// Whether any value has been doubtful since the reset.
    pub(super) has_doubts: bool,
    arch: Arch,
}

impl Values {
    /// All are 0 afterwards, so that nothing of an earlier block shows through.
    pub(super) fn reset(&mut self, live: Mask, count: usize) {
        self.slots.clear();
        self.live = live;
        self.has_doubts = false;
        self.reserve(count);
    }

    #[inline]
    pub(super) fn reserve(&mut self, count: usize) {
        if self.slots.len() < count {
            self.slots.resize(count, Slot::constant(0));
        }
        if self.rows.len() < count {
            self.rows.resize_with(count, Row::default);
            self.doubts.resize_with(count, Doubt::default);
        }
    }

    #[inline(always)]
    pub(super) fn slot(&self, index: usize) -> &Slot {
        &self.slots[index]
    }

    #[inline(always)]
    pub(super) fn lane(&self, index: usize, lane: usize) -> u64 {
        let slot = &self.slots[index];
        match slot.linear >> lane & 1 {
            0 => self.rows[index][lane],
            _ => slot.line.at(lane),
        }
    }

    #[inline(always)]
    pub(super) fn set_line(&mut self, index: usize, mask: Mask, line: Linear) {
        let slot = &mut self.slots[index];
        if slot.unwritten & self.live & !mask != 0 {
            return self.set_line_beside_another(index, mask, line);
        }
        slot.line = line;
        slot.linear = mask;
        slot.unwritten = mask;
        slot.doubtful &= !mask;
    }

    #[inline(never)]
    fn set_line_beside_another(&mut self, index: usize, mask: Mask, line: Linear) {
        if self.slots[index].line != line {
            self.arch.dispatch(
                #[inline(always)]
                || self.fill(index, !mask),
            );
            let slot = &mut self.slots[index];
            slot.line = line;
            slot.linear = 0;
        }
        let slot = &mut self.slots[index];
        slot.linear |= mask;
        slot.unwritten |= mask;
        slot.doubtful &= !mask;
    }

    /// The row has turned out to be linear in these lanes.
    #[inline(always)]
    pub(super) fn note_line(&mut self, index: usize, mask: Mask, line: Linear) {
        let slot = &mut self.slots[index];
        if slot.unwritten & self.live == 0 {
            slot.line = line;
            slot.linear = mask;
            slot.unwritten = 0;
        }
    }

    /// Makes the row hold in these lanes.
    #[inline(always)]
    pub(super) fn fill(&mut self, index: usize, mask: Mask) {
        let slot = &mut self.slots[index];
        if slot.unwritten & mask != 0 {
            let line = slot.line;
            self.rows[index].blend(std::mem::take(&mut slot.unwritten), |lane| line.at(lane));
        }
    }

    /// `fill` comes first.
    #[inline(always)]
    pub(super) fn row(&self, index: usize) -> &Row {
        &self.rows[index]
    }

    /// The caller must write the lanes in `mask`, and no other that is live.
    #[inline(always)]
    pub(super) fn overwrite(&mut self, index: usize, mask: Mask) -> &mut Row {
        let slot = &mut self.slots[index];
        slot.linear &= !mask;
        slot.unwritten &= !mask;
        slot.doubtful &= !mask;
        &mut self.rows[index]
    }

    #[inline(always)]
    pub(super) fn set_row(&mut self, index: usize, mask: Mask, row: &Row) {
        let is_everyone = self.live & !mask == 0;
        let old = self.overwrite(index, mask);
        match is_everyone {
            true => old.clone_from(row),
            false => old.blend(mask, |lane| row[lane]),
        }
    }

    #[inline(always)]
    pub(super) fn set_truth(&mut self, index: usize, mask: Mask, truth: Mask) {
        let slot = &mut self.slots[index];
        slot.truth = slot.truth & !mask | truth & mask;
        slot.doubtful &= !mask;
    }

    /// It says nothing of lanes that are not doubtful.
    #[inline(always)]
    pub(super) fn stored_doubt(&self, index: usize) -> &Doubt {
        &self.doubts[index]
    }

    pub(super) fn doubt(&mut self, index: usize, mask: Mask) -> Doubt {
        let slot = &mut self.slots[index];
        if slot.doubtful & mask == 0 {
            return Doubt::default();
        }
        let stored = &mut self.doubts[index];
        stored.keep(slot.doubtful);
        slot.doubtful = stored.lanes();
        stored.within(mask)
    }

    /// Adds to a value that has just been set in the doubt's lanes.
    pub(super) fn add_doubt(&mut self, index: usize, doubt: Doubt) {
        if doubt.lanes() == 0 {
            return;
        }
        let slot = &mut self.slots[index];
        let stored = &mut self.doubts[index];
        if slot.doubtful & self.live == 0 {
            *stored = doubt;
        } else {
            stored.keep(slot.doubtful);
            stored.absorb(doubt);
        }
        slot.doubtful = stored.lanes();
        self.has_doubts = true;
    }

    /// Nothing has been written to a value that has just been set in these lanes.
    #[inline(always)]
    pub(super) fn undefine(&mut self, index: usize, mask: Mask) {
        let slot = &mut self.slots[index];
        if slot.doubtful & self.live == 0 && self.doubts[index].is_blank(mask) {
            slot.doubtful = mask;
        } else {
            self.add_doubt(index, Doubt::undefined(mask, u64::MAX));
        }
    }

    /// Makes a value pass for certain, until `restore_doubt` gets the result.
    pub(super) fn hide_doubt(&mut self, index: usize) -> Mask {
        std::mem::take(&mut self.slots[index].doubtful)
    }

    #[inline(always)]
    pub(super) fn restore_doubt(&mut self, index: usize, doubtful: Mask) {
        self.slots[index].doubtful |= doubtful;
    }

    #[inline(always)]
    pub(super) fn clear_doubt(&mut self, index: usize, mask: Mask) {
        self.slots[index].doubtful &= !mask;
    }
}
