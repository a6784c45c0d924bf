//! An array of values, each with a word for every lane: a gang's registers, or its stacks.
//!
//! A value is kept as a `Linear` for as long as possible, and its row is written only when an
//! instruction needs it. Lanes that have diverged may each have another form of the same value.

use pulp::Arch;

use super::doubt::Doubt;
use crate::nvidia::lanes::{ALL, Linear, Mask, Row, blend, warps};

/// Says in one word what the masks of a slot do, for the lanes of one path. It is that path's
/// `Values::stamp` if the last thing done to the slot was to set a line in just those lanes.
type Stamp = u64;
const NO_STAMP: Stamp = 0;
/// That of a path with all of the gang's lanes.
const WHOLE: Stamp = 1;

#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub(super) struct Slot {
    pub(super) line: Linear,
    stamp: Stamp,
    /// The lanes in which the line may not hold, or is in doubt.
    pub(super) irregular: Mask,
    /// The lanes in which only the line holds. The row holds in all others.
    unwritten: Mask,
    /// The lanes of which its `Doubt` has something to say.
    pub(super) doubtful: Mask,
    /// A predicate is only this: the lanes in which it is true.
    pub(super) truth: Mask,
}

impl Slot {
    #[inline(always)]
    pub(super) const fn constant(value: u64) -> Self {
        Self {
            line: Linear::uniform(value),
            stamp: WHOLE,
            irregular: 0,
            unwritten: ALL,
            doubtful: 0,
            truth: 0,
        }
    }

    /// The line, if it holds in these lanes.
    #[inline(always)]
    pub(super) fn line_in(&self, mask: Mask) -> Option<Linear> {
        (mask & self.irregular & !self.unwritten == 0).then_some(self.line)
    }

    /// No other lane may need the old line.
    #[inline(always)]
    fn set(&mut self, mask: Mask, line: Linear, stamp: Stamp) {
        self.line = line;
        self.stamp = stamp;
        self.irregular = !mask;
        self.unwritten = mask;
        self.doubtful &= !mask;
    }

    #[inline(always)]
    fn set_doubtful(&mut self, doubtful: Mask) {
        self.stamp = NO_STAMP;
        self.doubtful = doubtful;
        self.irregular = self.irregular & !self.unwritten | doubtful;
    }
}

#[derive(Default)]
pub(super) struct Values {
    pub(super) slots: Vec<Slot>,
    /// These two are at least as long as `slots`.
    #[expect(clippy::vec_box, reason = "a result changes places with its row")]
    rows: Vec<Box<Row>>,
    doubts: Vec<Doubt>,
    /// The gang's lanes, and those whose values still matter.
    lanes: Mask,
    pub(super) live: Mask,
    /// How many of the first values matter only to the running path.
    scratch: usize,
    /// The lanes of the running path, their stamp, and the last that any lanes were given.
    active: Mask,
    stamp: Stamp,
    last_stamp: Stamp,
    /// Whether any value has been doubtful since the reset.
    pub(super) has_doubts: bool,
    arch: Arch,
}

impl Values {
    /// Nothing of an earlier block shows through afterwards: the values are 0, but for the first
    /// `scratch`, which are written before they are read.
    pub(super) fn reset(&mut self, live: Mask, scratch: usize, count: usize) {
        let is_fit = live == self.lanes && !self.has_doubts;
        self.slots.truncate(if is_fit { scratch } else { 0 });
        self.scratch = scratch;
        self.lanes = live;
        self.live = live;
        self.active = live;
        self.stamp = WHOLE;
        self.last_stamp = self.last_stamp.max(WHOLE);
        self.has_doubts = false;
        self.reserve(count);
    }

    /// The lanes in which a value may yet be read.
    #[inline(always)]
    fn readers(&self, index: usize) -> Mask {
        if index < self.scratch {
            self.active
        } else {
            self.live
        }
    }

    /// A path with these lanes is about to run.
    #[inline(always)]
    pub(super) fn activate(&mut self, mask: Mask) {
        if mask != self.active {
            self.active = mask;
            self.last_stamp += 1;
            self.stamp = if mask == self.lanes {
                WHOLE
            } else {
                self.last_stamp
            };
        }
    }

    /// The value, if it is linear and free of doubt in the running path.
    #[inline(always)]
    pub(super) fn sure_line(&self, index: usize) -> Option<Linear> {
        let slot = self.slots.get(index)?;
        (slot.stamp == self.stamp || slot.irregular & self.active == 0).then_some(slot.line)
    }

    /// Sets a value in the running path.
    #[inline(always)]
    pub(super) fn put_line(&mut self, index: usize, line: Linear) {
        match self.slots.get_mut(index) {
            Some(slot) if slot.stamp == self.stamp => slot.line = line,
            _ => self.put_first_line(index, line.base, line.stride),
        }
    }

    #[inline(never)]
    fn put_first_line(&mut self, index: usize, base: u64, stride: u64) {
        self.set_line(index, self.active, Linear { base, stride });
    }

    #[inline]
    pub(super) fn reserve(&mut self, count: usize) {
        if self.slots.len() < count {
            self.slots.resize(count, Slot::constant(0));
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
        let readers = self.readers(index);
        let slot = &mut self.slots[index];
        match slot.unwritten & readers & !mask {
            0 => slot.set(
                mask,
                line,
                if mask == self.active {
                    self.stamp
                } else {
                    NO_STAMP
                },
            ),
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
        self.slots[index].set(mask, line, NO_STAMP);
    }

    /// The row, which has been filled, has turned out to be linear in these lanes.
    #[inline(always)]
    pub(super) fn note_line(&mut self, index: usize, mask: Mask, line: Linear) {
        let readers = self.readers(index);
        let slot = &mut self.slots[index];
        if slot.unwritten & readers == 0 {
            slot.line = line;
            slot.stamp = NO_STAMP;
            slot.irregular = !mask | slot.doubtful;
            slot.unwritten = 0;
        }
    }

    /// Makes the row hold in these lanes.
    #[inline(always)]
    pub(super) fn fill(&mut self, index: usize, mask: Mask) {
        let readers = self.readers(index);
        let slot = &mut self.slots[index];
        if slot.unwritten & mask != 0 {
            let line = slot.line;
            slot.stamp = NO_STAMP;
            let unwritten = std::mem::take(&mut slot.unwritten) & readers;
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
        slot.stamp = NO_STAMP;
        slot.irregular |= mask;
        slot.unwritten &= !mask;
        slot.doubtful &= !mask;
        &mut self.rows[index]
    }

    /// Takes these lanes of a row, and may leave anything in its place.
    #[inline(always)]
    pub(super) fn take_row(&mut self, index: usize, mask: Mask, row: &mut Box<Row>) {
        let is_everyone = self.readers(index) & !mask == 0;
        let old = self.overwrite(index, mask);
        match is_everyone {
            true => std::mem::swap(old, row),
            false => {
                for (warp, part) in warps(mask) {
                    blend(old.section_mut(warp), part, &row.sections()[warp]);
                }
            }
        }
    }

    #[inline(always)]
    pub(super) fn set_truth(&mut self, index: usize, mask: Mask, truth: Mask) {
        let slot = &mut self.slots[index];
        slot.truth = slot.truth & !mask | truth & mask;
        if self.has_doubts {
            slot.doubtful &= !mask;
        }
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
        let readers = self.readers(index);
        let slot = &mut self.slots[index];
        let stored = &mut self.doubts[index];
        if slot.doubtful & readers == 0 {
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
