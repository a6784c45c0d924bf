//! Turns mapped items into the slots that the runtime takes.
//!
//! `map(to: a[0:n])` gives the slot `(&a, &a[0], n * sizeof a[0], TO)`. A slot is one index of the
//! runtime's parallel arrays of base pointers, pointers, sizes and map types.
//!
//! `walk` makes the slots of one item. `group` joins the items that share an object under a parent
//! slot. `region` and `standalone` put the groups in clang's order.

mod group;
mod region;
mod standalone;
mod strided;
mod target;
mod walk;

use crate::{ir::Int, map_flags::MapFlags};

#[derive(Clone, Debug)]
pub(super) struct Slot {
    /// The base pointer: the host address for the kernel's argument, or the pointer to attach.
    pub(super) base: String,
    /// The first byte that is mapped.
    pub(super) begin: String,
    pub(super) size: Int,
    pub(super) flags: MapFlags,
    /// The slot that `MEMBER_OF` names, which holds this slot's data or the pointer to it.
    pub(super) parent: Option<usize>,
    /// The index of the site of its `declare mapper`.
    pub(super) mapper: Option<usize>,
    /// What reports call it, as in `row.cells`.
    pub(super) name: Option<String>,
    /// The index of the item that it was made for.
    item: Option<usize>,
}

impl Slot {
    fn new(base: String, begin: String, size: Int, flags: MapFlags) -> Self {
        Self {
            base,
            begin,
            size,
            flags,
            parent: None,
            mapper: None,
            name: None,
            item: None,
        }
    }

    pub(super) fn map_type(&self) -> u64 {
        self.flags.bits()
            | self
                .parent
                .map_or(0, |parent| (parent as u64 + 1) << MapFlags::MEMBER_SHIFT)
    }
}
