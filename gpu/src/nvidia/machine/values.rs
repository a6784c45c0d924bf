//! An array of values, each with a word for every lane: a gang's registers, or its stacks.
//!
//! A value is kept as a `Linear` for as long as possible, and its row is written only when an
//! instruction needs it. Lanes that have diverged may each have another form of the same value.

use pulp::Arch;

use super::doubt::Doubt;
use crate::nvidia::lanes::{ALL, Linear, Mask, Row};

#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Slot {
    pub(super) line: Linear,
    /// The lanes in which the line may not hold, or is in doubt.
    pub(super) irregular: Mask,
    /// The lanes in which only the line holds. The row holds in all others.
    pub(super) unwritten: Mask,
    /// The lanes of which its `Doubt` has something to say.
    pub(super) doubtful: Mask,
}

impl Slot {
    #[inline(always)]
    pub(super) const fn constant(value: u64) -> Self {
        Self {
            line: Linear::uniform(value),
            irregular: 0,
            unwritten: ALL,
            doubtful: 0,
        }
    }

    /// The line, if it holds in these lanes.
    #[inline(always)]
    pub(super) fn line_in(&self, mask: Mask) -> Option<Linear> {
        (mask & self.irregular & !self.unwritten == 0).then_some(self.line)
    }

    /// No other lane may need the old line.
    #[inline(always)]
    pub(super) fn set(&mut self, mask: Mask, line: Linear) {
        self.line = line;
        self.irregular = !mask;
        self.unwritten = mask;
        self.doubtful &= !mask;
    }

    #[inline(always)]
    fn set_doubtful(&mut self, doubtful: Mask) {
        self.doubtful = doubtful;
        self.irregular = self.irregular & !self.unwritten | doubtful;
    }
}

#[derive(Default)]
pub(super) struct Values {
    pub(super) slots: Vec<Slot>,
    /// A predicate is only this: the lanes in which it is true.
    pub(super) truths: Vec<Mask>,
    /// These two are at least as long as `slots`.
    #[expect(clippy::vec_box, reason = "a result changes places with its row")]
    rows: Vec<Box<Row>>,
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
        self.truths.clear();
        self.live = live;
        self.has_doubts = false;
        self.reserve(count);
    }

    #[inline]
    pub(super) fn reserve(&mut self, count: usize) {
        if self.slots.len() < count {
            self.slots.resize(count, Slot::constant(0));
            self.truths.resize(count, 0);
        }
        if self.rows.len() < count {
            self.rows.resize_with(count, Box::default);
            self.doubts.resize_with(count, Doubt::default);
        }
    }

    #[inline(always)]
    pub(super) fn lane(&self, index: usize, lane: usize) -> u64 {
        let slot = &self.slots[index];
        match slot.unwritten >> lane & 1 {
            0 => self.rows[index][lane],
            _ => slot.line.at(lane),
        }
    }

    #[inline(always)]
    pub(super) fn set_line(&mut self, index: usize, mask: Mask, line: Linear) {
        let slot = &mut self.slots[index];
        match slot.unwritten & self.live & !mask {
            0 => slot.set(mask, line),
            _ => self.set_line_beside_another(index, mask, line),
        }
    }

    #[inline(never)]
    fn set_line_beside_another(&mut self, index: usize, mask: Mask, line: Linear) {
        let slot = &mut self.slots[index];
        if slot.line == line {
            slot.unwritten |= mask;
            return slot.set_doubtful(slot.doubtful & !mask);
        }
        self.arch.dispatch(
            #[inline(always)]
            || self.fill(index, !mask),
        );
        self.slots[index].set(mask, line);
    }

    /// The row, which has been filled, has turned out to be linear in these lanes.
    #[inline(always)]
    pub(super) fn note_line(&mut self, index: usize, mask: Mask, line: Linear) {
        let slot = &mut self.slots[index];
        if slot.unwritten & self.live == 0 {
            slot.line = line;
            slot.irregular = !mask | slot.doubtful;
            slot.unwritten = 0;
        }
    }

    /// Makes the row hold in these lanes.
    #[inline(always)]
    pub(super) fn fill(&mut self, index: usize, mask: Mask) {
        let slot = &mut self.slots[index];
        if slot.unwritten & mask != 0 {
            let line = slot.line;
            let unwritten = std::mem::take(&mut slot.unwritten) & self.live;
            self.rows[index].blend(unwritten, |lane| line.at(lane));
        }
    }

    /// `fill` comes first.
    #[inline(always)]
    pub(super) fn row(&self, index: usize) -> &Row {
        &self.rows[index]
    }

    /// The caller must write the lanes in `mask`, and no other that is live.
    #[inline(always)]
    pub(super) fn overwrite(&mut self, index: usize, mask: Mask) -> &mut Box<Row> {
        let slot = &mut self.slots[index];
        slot.irregular |= mask;
        slot.unwritten &= !mask;
        slot.doubtful &= !mask;
        &mut self.rows[index]
    }

    /// Takes these lanes of a row, and may leave anything in its place.
    #[inline(always)]
    pub(super) fn take_row(&mut self, index: usize, mask: Mask, row: &mut Box<Row>) {
        let is_everyone = self.live & !mask == 0;
        let old = self.overwrite(index, mask);
        match is_everyone {
            true => std::mem::swap(old, row),
            false => old.blend(mask, |lane| row[lane]),
        }
    }

    #[inline(always)]
    pub(super) fn set_truth(&mut self, index: usize, mask: Mask, truth: Mask) {
        self.truths[index] = self.truths[index] & !mask | truth & mask;
        self.slots[index].doubtful &= !mask;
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
        slot.set_doubtful(stored.lanes());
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
        slot.set_doubtful(stored.lanes());
        self.has_doubts = true;
    }

    /// Nothing has been written to these bits of a value that has just been set in these lanes.
    #[inline(always)]
    pub(super) fn undefine(&mut self, index: usize, mask: Mask, bits: u64) {
        let slot = &mut self.slots[index];
        if slot.doubtful & self.live == 0 && self.doubts[index].make_blank(mask, bits) {
            slot.set_doubtful(mask);
        } else {
            self.add_doubt(index, Doubt::undefined(mask, bits));
        }
    }

    #[inline(always)]
    pub(super) fn clear_doubt(&mut self, index: usize, mask: Mask) {
        let slot = &mut self.slots[index];
        slot.set_doubtful(slot.doubtful & !mask);
    }
}
