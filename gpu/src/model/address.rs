//! What a device address means. Its top four bits give the state space.
//!
//! Each allocation has a window of its own, and starts in the middle of it. So an access that misses
//! by any likely distance still tells what it was aimed at. No host address looks like any of them.

const SPACE_SHIFT: u32 = 60;
const CODE: u64 = 5;

const SLOT_SHIFT: u32 = 36;
pub(crate) const SLOTS: usize = 1 << (SPACE_SHIFT - SLOT_SHIFT);

/// The largest allocation that leaves room in its window for an access to miss it.
pub(crate) const LARGEST: u64 = 1 << (SLOT_SHIFT - 2);

/// Each word of memory holds this before anything is written. As a pointer it is in no state space.
pub(crate) const POISON: u64 = 0xcdcd_cdcd_cdcd_cdcd;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Global = 1,
    Constant,
    /// Each block has its own.
    Shared,
    /// The threads' stacks.
    Local,
}

impl Space {
    pub(crate) fn of(address: u64) -> Option<Self> {
        [Self::Global, Self::Constant, Self::Shared, Self::Local]
            .into_iter()
            .find(|space| space.holds(address))
    }

    #[inline(always)]
    pub(crate) fn holds(self, address: u64) -> bool {
        address >> SPACE_SHIFT == self as u64
    }
}

pub(crate) fn is_null(address: u64) -> bool {
    address < 4096
}

pub(crate) fn is_host(address: u64) -> bool {
    address >> SPACE_SHIFT == 0 && !is_null(address)
}

pub(crate) fn is_code(address: u64) -> bool {
    address >> SPACE_SHIFT == CODE
}

pub(crate) fn of_code(module: usize) -> u64 {
    CODE << SPACE_SHIFT | ((module % SLOTS) as u64) << SLOT_SHIFT
}

pub(crate) fn of_allocation(space: Space, slot: usize) -> u64 {
    (space as u64) << SPACE_SHIFT | ((slot % SLOTS) as u64) << SLOT_SHIFT | 1 << (SLOT_SHIFT - 1)
}

#[inline(always)]
pub(crate) fn slot(address: u64) -> usize {
    (address >> SLOT_SHIFT) as usize % SLOTS
}

#[inline(always)]
pub(crate) fn is_in_same_window(one: u64, other: u64) -> bool {
    (one ^ other) >> SLOT_SHIFT == 0
}

/// The distance from the start of the allocation.
pub(crate) fn offset(address: u64) -> i64 {
    (address % (1 << SLOT_SHIFT)) as i64 - (1 << (SLOT_SHIFT - 1))
}

/// Addresses on a stack. From the top, one has the block, the thread, the private variable that the
/// pointer was made from, and the offset in the stack.
pub(crate) mod stack {
    use super::{SPACE_SHIFT, Space};

    const VARIABLE_SHIFT: u32 = 24;
    const THREAD_SHIFT: u32 = 40;
    const BLOCK_SHIFT: u32 = 50;
    const MIDDLE: u64 = 1 << (VARIABLE_SHIFT - 1);

    /// The distance between the stacks of neighbouring threads.
    pub(crate) const STRIDE: u64 = 1 << THREAD_SHIFT;

    /// `serial` counts the blocks of all launches, so that a pointer does not outlive its block.
    #[inline(always)]
    pub(crate) fn start(serial: u64, thread: usize) -> u64 {
        let block = serial % (1 << (SPACE_SHIFT - BLOCK_SHIFT));
        (Space::Local as u64) << SPACE_SHIFT
            | block << BLOCK_SHIFT
            | (thread as u64) << THREAD_SHIFT
            | MIDDLE
    }

    /// What to add to an address so that it names this variable, if there is room for its index.
    pub(crate) fn tag(variable: usize) -> Option<u64> {
        let number = u16::try_from(variable + 1).ok()?;
        Some(u64::from(number) << VARIABLE_SHIFT)
    }

    #[inline(always)]
    pub(crate) fn variable(address: u64) -> Option<usize> {
        usize::from((address >> VARIABLE_SHIFT) as u16).checked_sub(1)
    }

    #[inline(always)]
    pub(crate) fn is_same(one: u64, other: u64) -> bool {
        (one ^ other) >> THREAD_SHIFT == 0
    }

    pub(crate) fn is_in_same_block(one: u64, other: u64) -> bool {
        (one ^ other) >> BLOCK_SHIFT == 0
    }

    pub(crate) fn thread(address: u64) -> usize {
        ((address % (1 << BLOCK_SHIFT)) >> THREAD_SHIFT) as usize
    }

    #[inline(always)]
    pub(crate) fn offset(address: u64) -> i64 {
        (address % (1 << VARIABLE_SHIFT)) as i64 - MIDDLE as i64
    }
}
