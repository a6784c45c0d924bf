//! What a device address means. Its top four bits give the state space.
//!
//! Each allocation and each thread's stack has a window of its own, and starts in the middle of it.
//! So an access that misses by any likely distance still tells what it was aimed at. No host
//! address looks like any of them.

use crate::ptx::Space;

const SPACE_SHIFT: u32 = 60;
const SPACES: [Space; 4] = [Space::Global, Space::Constant, Space::Shared, Space::Local];
const CODE: u64 = 5;

const SLOT_SHIFT: u32 = 36;
pub(crate) const SLOTS: usize = 1 << (SPACE_SHIFT - SLOT_SHIFT);

/// The distance between the stacks of neighbouring threads.
pub(crate) const STACK_STRIDE: u64 = 1 << 24;

/// What memory holds before anything is written. As a pointer it is in no state space.
pub(crate) const POISON: u8 = 0xcd;

pub(crate) fn space(address: u64) -> Option<Space> {
    SPACES
        .get(((address >> SPACE_SHIFT) as usize).checked_sub(1)?)
        .copied()
}

pub(crate) fn is_host(address: u64) -> bool {
    address >> SPACE_SHIFT == 0
}

pub(crate) fn is_code(address: u64) -> bool {
    address >> SPACE_SHIFT == CODE
}

fn window(space: Space, slot: usize) -> u64 {
    let index = SPACES.iter().position(|own| *own == space).unwrap_or(0);
    (index as u64 + 1) << SPACE_SHIFT | ((slot % SLOTS) as u64) << SLOT_SHIFT
}

pub(crate) fn of_code(module: usize) -> u64 {
    CODE << SPACE_SHIFT | ((module % SLOTS) as u64) << SLOT_SHIFT
}

pub(crate) fn of_allocation(space: Space, slot: usize) -> u64 {
    window(space, slot) | 1 << (SLOT_SHIFT - 1)
}

pub(crate) fn slot(address: u64) -> usize {
    (address >> SLOT_SHIFT) as usize % SLOTS
}

/// The distance from the start of the allocation.
pub(crate) fn offset(address: u64) -> i64 {
    (address % (1 << SLOT_SHIFT)) as i64 - (1 << (SLOT_SHIFT - 1))
}

/// `serial` counts the blocks of all launches, so that a pointer does not outlive its block.
pub(crate) fn of_stack(serial: u64, thread: usize) -> u64 {
    window(Space::Local, serial as usize) + thread as u64 * STACK_STRIDE + STACK_STRIDE / 2
}

pub(crate) fn stack_thread(address: u64) -> usize {
    (address % (1 << SLOT_SHIFT) / STACK_STRIDE) as usize
}

pub(crate) fn stack_offset(address: u64) -> i64 {
    (address % STACK_STRIDE) as i64 - (STACK_STRIDE / 2) as i64
}
