//! What loads, stores and atomics share. An access that stays within an allocation is checked and
//! done for the whole gang at once. Any other is taken apart into its lanes.

use std::{hash::BuildHasher, ops::Range};

use rustc_hash::FxBuildHasher;

use super::{
    Step,
    execute::Runner,
    spread::{LONGEST_STRIDE, Span, Spread},
};
use crate::{
    model::{
        Allocation, Direction, Fault, Flaw, Memory, PAGE, Place, Problem, Space, Use, View,
        address::{self},
    },
    nvidia::{
        lanes::{Linear, Mask, Row, Section, WARP, each_lane, section},
        program::Access,
    },
};

/// The allocation that holds `size` bytes at each address, if the access may go there.
#[inline(always)]
pub(super) fn locate<'v>(
    view: View<'v>,
    span: Span,
    size: u64,
    access: &Access,
    direction: Direction,
) -> Option<&'v Allocation> {
    let allocation = view
        .memory_of(span.lowest)
        .slot(address::slot(span.lowest))?;
    let room = (allocation.reach as u64).checked_sub(size)?;
    let is_allowed = span.lowest >= allocation.base
        && span.highest - allocation.base <= room
        && span.bits & (access.align - 1) == 0
        && access
            .space
            .is_none_or(|space| space.holds(allocation.base))
        && (direction == Direction::Read || !Space::Constant.holds(allocation.base));
    is_allowed.then_some(allocation)
}

/// Where a warp's elements start, if they adjoin and all of them are in bounds.
#[inline(always)]
pub(super) fn section_start(
    offsets: &impl Spread,
    warp: usize,
    size: usize,
    allocation: &Allocation,
) -> Option<usize> {
    let start = offsets.at(WARP * warp) as usize;
    let room = allocation.reach.checked_sub(WARP * size)?;
    (offsets.stride() == Some(size as u64) && start <= room).then_some(start)
}

#[inline(always)]
pub(super) fn read_section(allocation: &Allocation, offset: usize, size: usize) -> Section {
    #[inline(always)]
    fn of_size<const SIZE: usize>(allocation: &Allocation, offset: usize) -> Section {
        let mut elements = [[0; SIZE]; WARP];
        allocation.read(offset, elements.as_flattened_mut());
        section(|lane| {
            let mut word = [0; 8];
            word[..SIZE].copy_from_slice(&elements[lane]);
            u64::from_le_bytes(word)
        })
    }
    match size {
        8 => of_size::<8>(allocation, offset),
        4 => of_size::<4>(allocation, offset),
        2 => of_size::<2>(allocation, offset),
        _ => of_size::<1>(allocation, offset),
    }
}

#[inline(always)]
pub(super) fn prepare_write(
    memory: &Memory,
    allocation: &Allocation,
    hull: Range<usize>,
    offsets: &impl Spread,
    size: usize,
    mask: Mask,
) {
    if hull.len() <= PAGE || !memory.saves_pages_of(allocation) {
        return memory.prepare_write(allocation, hull);
    }
    each_lane(mask, |lane| {
        let offset = offsets.at(lane) as usize;
        memory.prepare_write(allocation, offset..hull.end.min(offset + size));
    });
}

/// Runs `work` with the size as a constant.
#[inline(always)]
pub(super) fn with_size<T>(size: usize, mut work: impl FnMut(usize) -> T) -> T {
    match size {
        8 => work(8),
        4 => work(4),
        2 => work(2),
        _ => work(1),
    }
}

#[inline(always)]
pub(super) fn hull(span: Span, size: usize, allocation: &Allocation) -> Range<usize> {
    (span.lowest - allocation.base) as usize..(span.highest - allocation.base) as usize + size
}

pub(super) enum Addresses {
    Linear(Linear),
    /// Each line with its lanes.
    Lines(Vec<(Linear, Mask)>),
    /// `listed_addresses` has them.
    Listed,
}

#[inline(always)]
fn is_short(line: Linear) -> bool {
    line.stride.wrapping_add(LONGEST_STRIDE) < 2 * LONGEST_STRIDE
}

impl Runner<'_, '_, '_> {
    #[inline(always)]
    pub(super) fn addresses(&mut self, access: &Access, mask: Mask) -> Step<Addresses> {
        self.decide(access.base, mask, Use::Address)?;
        Ok(match self.line(access.base, mask) {
            Some(line) if is_short(line) => Addresses::Linear(line.plus(access.offset)),
            _ => self.find_lines(access, mask),
        })
    }

    #[inline(never)]
    fn find_lines(&mut self, access: &Access, mask: Mask) -> Addresses {
        let index = self.index(access.base.register().unwrap_or_default());
        let lines = self.vectorized(
            #[inline(always)]
            |runner| {
                runner.gang.registers.fill(index, mask);
                runner.gang.registers.row(index).lines(mask)
            },
        );
        match lines.as_deref() {
            Some(&[(line, _)]) if is_short(line) => {
                self.gang.registers.note_line(index, mask, line);
                Addresses::Linear(line.plus(access.offset))
            }
            Some(lines) if is_short(lines[0].0) => {
                let moved = lines
                    .iter()
                    .map(|(line, mask)| (line.plus(access.offset), *mask));
                Addresses::Lines(moved.collect())
            }
            _ => Addresses::Listed,
        }
    }

    /// Only after `addresses` has found no line.
    pub(super) fn listed_addresses(&mut self, access: &Access, mask: Mask) -> Row {
        let index = self.index(access.base.register().unwrap_or_default());
        self.vectorized(
            #[inline(always)]
            |runner| {
                runner
                    .gang
                    .registers
                    .row(index)
                    .shifted(access.offset, mask)
            },
        )
    }

    #[inline(always)]
    pub(super) fn is_watched(&self, address: u64) -> bool {
        self.checks.is_listening()
            && !address::is_in_same_window(address, self.world.launch.thread_state)
    }

    /// An atomic in global memory sees what the earlier blocks did.
    #[inline(always)]
    pub(super) fn prepare_atomic(&mut self, span: Span, mask: Mask) -> Step {
        self.announce_held(mask);
        match Space::Global.holds(span.lowest) {
            true => self.world.take_turn(self.checks),
            false => Ok(()),
        }
    }

    /// The fault of a write that cannot be made.
    #[cold]
    pub(super) fn refuse(&self, address: u64, lane: usize, access: &Access) -> Fault {
        let (flaw, _) = self.diagnose(address, lane, access, Direction::Write);
        self.access_fault(address, lane, access, Direction::Write, flaw)
    }

    /// The kernel stops, unless this is an overrun that the user has excused.
    #[cold]
    pub(super) fn stop_unless_excused(&mut self, fault: Fault) -> Step {
        let (
            Problem::Access(way, _, Flaw::OutsideAllocation),
            Some(Place::Allocation { base, .. }),
        ) = (&fault.problem, &fault.place)
        else {
            return Err(fault.into());
        };
        let key = FxBuildHasher.hash_one((
            way,
            base,
            self.program.code_address,
            &fault.sites[0].instructions,
        ));
        if self.checks.findings.seen.contains(&key) {
            return Ok(());
        } else if !self.world.exclusive()?.process.excuses(&fault) {
            return Err(fault.into());
        }
        self.checks.findings.admits(key);
        Ok(())
    }

    /// Why an access cannot be made, and how many of its first bytes could.
    #[cold]
    pub(super) fn diagnose(
        &self,
        address: u64,
        lane: usize,
        access: &Access,
        way: Direction,
    ) -> (Flaw, u64) {
        let allocation = self.world.view().memory_of(address).find(address);
        let (flaw, room) = match allocation {
            _ if Space::Local.holds(address) => self.room_on_stack(address, lane),
            None if address::is_null(address) => (Flaw::Null, 0),
            None if address::is_host(address) => (Flaw::Host, 0),
            None => (Flaw::Wild, 0),
            Some(allocation) if allocation.is_freed => (Flaw::Freed, 0),
            Some(allocation) if allocation.reach < allocation.size => (Flaw::OtherDevice, 0),
            Some(allocation) => {
                let offset = address.wrapping_sub(allocation.base);
                (
                    Flaw::OutsideAllocation,
                    (allocation.size as u64).saturating_sub(offset),
                )
            }
        };
        match room {
            0 => (flaw, 0),
            _ if address & (access.align - 1) != 0 => (Flaw::Misaligned, 0),
            _ if let Some((named, actual)) = access.space.zip(Space::of(address))
                && named != actual =>
            {
                (Flaw::OtherSpace { named, actual }, 0)
            }
            _ if way == Direction::Write && Space::Constant.holds(address) => (Flaw::Constant, 0),
            _ if room >= access.element.bytes() => (Flaw::AtomicOnStack, 0),
            _ => (flaw, room),
        }
    }

    #[cold]
    pub(super) fn access_fault(
        &self,
        address: u64,
        lane: usize,
        access: &Access,
        direction: Direction,
        flaw: Flaw,
    ) -> Fault {
        let size = match flaw {
            Flaw::Misaligned => access.align,
            _ => access.element.bytes(),
        };
        self.fault_of(lane, Problem::Access(direction, size, flaw))
            .at(self.describe(address, lane))
    }
}
