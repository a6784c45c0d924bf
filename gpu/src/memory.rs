//! The device's allocations, and the warps' stacks.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::Range,
};

use crate::{
    address::{self, POISON},
    lanes::{Row, WARP},
    ptx::{Space, Type},
};

pub(crate) const CAPACITY: u64 = 8 << 30;
/// How many freed allocations are remembered before their addresses are used again.
const QUARANTINE: usize = 1 << 16;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Owner {
    /// The host's `cuMemAlloc`.
    Host,
    /// What libomptarget allocates for the device runtime.
    Runtime,
    /// A kernel's `malloc`.
    Heap,
    Variable(String),
    /// The device's view of pinned or managed memory at this host address.
    Mirror(u64),
    /// Its view of the page of unified shared memory at this host address.
    Page(u64),
}

pub(crate) struct Allocation {
    pub(crate) base: u64,
    pub(crate) size: u64,
    /// Empty once it is freed.
    pub(crate) bytes: Vec<u8>,
    pub(crate) owner: Owner,
    pub(crate) is_freed: bool,
    /// Whether a kernel may have written it since this was last cleared.
    pub(crate) is_written: bool,
}

#[derive(Default)]
pub(crate) struct Memory {
    slots: Vec<Allocation>,
    freed: VecDeque<usize>,
    used: u64,
    /// The device address of each mirror, by its host address.
    pub(crate) mirrors: BTreeMap<u64, u64>,
    /// The shared variables that the running block has written.
    written_shared: Vec<u64>,
}

impl Memory {
    /// `None` if the device is full.
    pub(crate) fn allocate(&mut self, space: Space, size: u64, owner: Owner) -> Option<u64> {
        let mut bytes = Vec::new();
        (size <= CAPACITY - self.used).then(|| bytes.try_reserve_exact(size as usize).ok())??;
        bytes.resize(size as usize, POISON);
        let reused = (self.freed.len() > QUARANTINE)
            .then(|| self.freed.pop_front())
            .flatten();
        let slot =
            Some(reused.unwrap_or(self.slots.len())).filter(|slot| *slot < address::SLOTS)?;
        let base = address::of_allocation(space, slot);
        if let Owner::Mirror(host) = owner {
            self.mirrors.insert(host, base);
        }
        self.used += size;
        let allocation = Allocation {
            base,
            size,
            bytes,
            owner,
            is_freed: false,
            is_written: false,
        };
        match reused {
            Some(slot) => self.slots[slot] = allocation,
            None => self.slots.push(allocation),
        }
        Some(base)
    }

    /// Returns false unless `base` is the start of a live allocation that `may_free` accepts.
    pub(crate) fn free(&mut self, base: u64, may_free: impl Fn(&Owner) -> bool) -> bool {
        let found = self.slots.get_mut(address::slot(base));
        let Some(allocation) =
            found.filter(|own| own.base == base && !own.is_freed && may_free(&own.owner))
        else {
            return false;
        };
        if let Owner::Mirror(host) = allocation.owner {
            self.mirrors.remove(&host);
        }
        (allocation.is_freed, allocation.bytes) = (true, Vec::new());
        self.used -= allocation.size;
        self.freed.push_back(address::slot(base));
        true
    }

    /// The allocation, live or freed, whose window holds the address.
    pub(crate) fn find(&self, address: u64) -> Option<&Allocation> {
        let base = address.wrapping_sub(address::offset(address) as u64);
        self.slots
            .get(address::slot(address))
            .filter(|allocation| allocation.base == base)
    }

    /// The live allocation that holds all these bytes, and their place in it.
    pub(crate) fn span(
        &mut self,
        address: u64,
        length: u64,
    ) -> Option<(&mut Allocation, Range<usize>)> {
        let address = self.translate(address);
        let start = u64::try_from(address::offset(address)).ok()?;
        let end = start.checked_add(length)?;
        self.find(address)
            .filter(|allocation| !allocation.is_freed && end <= allocation.size)?;
        Some((
            &mut self.slots[address::slot(address)],
            start as usize..end as usize,
        ))
    }

    /// Turns a host address in pinned or managed memory into its mirror's.
    pub(crate) fn translate(&self, address: u64) -> u64 {
        match self.mirrors.range(..=address).next_back() {
            Some((host, base)) if address - host < self.slots[address::slot(*base)].size => {
                base + (address - host)
            }
            _ => address,
        }
    }

    /// The bytes of the allocation at a checked address.
    pub(crate) fn bytes(&self, address: u64) -> &[u8] {
        &self.slots[address::slot(address)].bytes
    }

    pub(crate) fn bytes_mut(&mut self, address: u64) -> &mut [u8] {
        let allocation = &mut self.slots[address::slot(address)];
        if !std::mem::replace(&mut allocation.is_written, true)
            && address::space(address) == Some(Space::Shared)
        {
            self.written_shared.push(allocation.base);
        }
        &mut allocation.bytes
    }

    /// Poisons what a block wrote to shared memory, and passes on each such variable.
    pub(crate) fn reset_shared(&mut self, mut each: impl FnMut(&Allocation)) {
        for base in self.written_shared.drain(..) {
            let allocation = &mut self.slots[address::slot(base)];
            allocation.bytes.fill(POISON);
            allocation.is_written = false;
            each(allocation);
        }
    }

    /// Gives dynamic shared memory the size that a launch asks for.
    pub(crate) fn resize(&mut self, base: u64, size: u64) {
        let allocation = &mut self.slots[address::slot(base)];
        self.used = (self.used - allocation.size + size).min(CAPACITY);
        (allocation.size, allocation.bytes) = (size, vec![POISON; size as usize]);
    }
}

/// Reads a value. Bytes past the end, which only an atomic update or a vector load may touch, read as zero.
#[inline]
pub(crate) fn read(bytes: &[u8], offset: usize, element: Type) -> u64 {
    let rest = &bytes[offset..];
    let word = rest
        .first_chunk()
        .copied()
        .unwrap_or_else(|| std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0)));
    u64::from_le_bytes(word) & element.mask()
}

#[inline]
pub(crate) fn write(bytes: &mut [u8], offset: usize, element: Type, value: u64) {
    let rest = &mut bytes[offset..];
    match rest.first_chunk_mut() {
        Some(word) => {
            *word =
                (u64::from_le_bytes(*word) & !element.mask() | value & element.mask()).to_le_bytes()
        }
        None => rest
            .iter_mut()
            .zip(&value.to_le_bytes()[..element.bytes() as usize])
            .for_each(|(byte, new)| *byte = *new),
    }
}

/// Reads an element of `size` bytes for each lane. With a constant size, the loop becomes vector code.
pub(crate) fn read_row(bytes: &[u8], size: usize, row: &mut Row) {
    fn of_size<const SIZE: usize>(bytes: &[u8], row: &mut Row) {
        for (word, element) in row.iter_mut().zip(&bytes.as_chunks::<SIZE>().0[..WARP]) {
            let mut wide = [0; 8];
            wide[..SIZE].copy_from_slice(element);
            *word = u64::from_le_bytes(wide);
        }
    }
    [of_size::<1>, of_size::<2>, of_size::<4>, of_size::<8>][size.ilog2() as usize](bytes, row);
}

pub(crate) fn write_row(bytes: &mut [u8], size: usize, row: &Row) {
    fn of_size<const SIZE: usize>(bytes: &mut [u8], row: &Row) {
        for (word, element) in row.iter().zip(&mut bytes.as_chunks_mut::<SIZE>().0[..WARP]) {
            element.copy_from_slice(&word.to_le_bytes()[..SIZE]);
        }
    }
    [of_size::<1>, of_size::<2>, of_size::<4>, of_size::<8>][size.ilog2() as usize](bytes, row);
}

/// The stacks of a warp's threads, interleaved as on hardware: a row holds eight bytes of each.
#[derive(Default)]
pub(crate) struct Stacks(pub(crate) Vec<Row>);

impl Stacks {
    pub(crate) fn reserve(&mut self, bytes: u64) {
        if self.0.len() < bytes as usize / 8 {
            self.0
                .resize(bytes as usize / 8, [u64::from_le_bytes([POISON; 8]); WARP]);
        }
    }

    /// The row and the shift of a checked address.
    pub(crate) fn place(address: u64) -> (usize, u32) {
        let offset = address::stack_offset(address) as usize;
        (offset / 8, 8 * (offset % 8) as u32)
    }

    pub(crate) fn read(&self, lane: usize, address: u64, element: Type) -> u64 {
        let (row, shift) = Self::place(address);
        self.0[row][lane] >> shift & element.mask()
    }

    pub(crate) fn write(&mut self, lane: usize, address: u64, element: Type, value: u64) {
        let (row, shift) = Self::place(address);
        let (word, mask) = (&mut self.0[row][lane], element.mask() << shift);
        *word = *word & !mask | value << shift & mask;
    }
}
