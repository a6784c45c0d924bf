//! A table of allocations: the devices', or those in one block's shared memory.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::Range,
    sync::{Mutex, OnceLock, atomic::Ordering::Relaxed},
};

use super::{
    Allocation, Owner, PAGE, Place, Space,
    address::{self, stack},
};

/// How many freed allocations are remembered before their addresses are used again.
const QUARANTINE: usize = 1 << 16;

/// What has been written since `Memory` last looked.
#[derive(Default)]
struct Journal {
    slots: Vec<usize>,
    /// The slot and the index of each page that has been saved.
    pages: Vec<(usize, usize)>,
}

pub(crate) struct Memory {
    slots: Vec<Allocation>,
    freed: VecDeque<usize>,
    allocations_made: u32,
    /// How many more bytes fit on each device.
    room: Vec<u64>,
    /// How many of each device's are in allocations from `malloc`.
    heap_bytes: Vec<u64>,
    /// The device that gets new allocations, and the one whose allocations kernels can reach.
    pub(crate) device: u8,
    reachable: u8,
    tracks_definedness: bool,
    /// The address of each mirror of pinned or managed memory, by its host address.
    mirrors: BTreeMap<u64, u64>,
    /// Whether `undo` must be able to take back the writes.
    pub(crate) keeps_old_contents: bool,
    journal: Mutex<Journal>,
}

impl Memory {
    pub(crate) fn new(capacities: Vec<u64>, tracks_definedness: bool) -> Self {
        Self {
            slots: Vec::new(),
            freed: VecDeque::new(),
            allocations_made: 0,
            heap_bytes: vec![0; capacities.len()],
            room: capacities,
            device: 0,
            reachable: 0,
            tracks_definedness,
            mirrors: BTreeMap::new(),
            keeps_old_contents: false,
            journal: Mutex::default(),
        }
    }

    /// `None` if the device is full.
    pub(crate) fn allocate(&mut self, space: Space, size: u64, owner: Owner) -> Option<u64> {
        let reused = self.freed.front().filter(|_| self.freed.len() > QUARANTINE);
        let slot = reused.copied().unwrap_or(self.slots.len());
        let room = &mut self.room[usize::from(self.device)];
        if owner.cost(size) > *room || slot >= address::SLOTS {
            return None;
        }
        let base = address::of_allocation(space, slot);
        if let Owner::Pinned(host) = owner {
            self.mirrors.insert(host, base);
        }
        self.allocations_made = self.allocations_made.wrapping_add(1);
        *room -= owner.cost(size);
        self.heap_bytes[usize::from(self.device)] += owner.heap_cost(size);
        let mut allocation = Allocation::new(
            base,
            size as usize,
            self.allocations_made,
            owner,
            self.tracks_definedness,
        );
        allocation.device = self.device;
        allocation.set_reach(self.reachable);
        if slot < self.slots.len() {
            self.freed.pop_front();
            self.slots[slot] = allocation;
        } else {
            self.slots.push(allocation);
        }
        Some(base)
    }

    /// Fails unless `base` is the start of a live allocation that `may_free` accepts.
    pub(crate) fn free(
        &mut self,
        base: u64,
        may_free: impl Fn(&Owner) -> bool,
    ) -> Option<&Allocation> {
        let allocation = self.slots.get_mut(address::slot(base))?;
        if allocation.base != base || allocation.is_freed || !may_free(&allocation.owner) {
            return None;
        }
        if let Owner::Pinned(host) = allocation.owner {
            self.mirrors.remove(&host);
        }
        allocation.release();
        self.room[usize::from(allocation.device)] += allocation.owner.cost(allocation.size as u64);
        self.heap_bytes[usize::from(allocation.device)] -=
            allocation.owner.heap_cost(allocation.size as u64);
        self.freed.push_back(address::slot(base));
        Some(allocation)
    }

    /// How many more bytes fit on the current device.
    pub(crate) fn room(&self) -> u64 {
        self.room[usize::from(self.device)]
    }

    pub(crate) fn heap_bytes(&self) -> u64 {
        self.heap_bytes[usize::from(self.device)]
    }

    /// Kernels are about to run on the current device.
    pub(crate) fn hide_other_devices(&mut self) {
        if std::mem::replace(&mut self.reachable, self.device) != self.device {
            self.slots
                .iter_mut()
                .for_each(|allocation| allocation.set_reach(self.device));
        }
    }

    /// The allocation in this slot, whatever its state.
    #[inline(always)]
    pub(crate) fn slot(&self, slot: usize) -> Option<&Allocation> {
        self.slots.get(slot)
    }

    /// The allocation, live or freed, whose window holds the address.
    pub(crate) fn find(&self, address: u64) -> Option<&Allocation> {
        let base = address.wrapping_sub(address::offset(address) as u64);
        self.slot(address::slot(address))
            .filter(|allocation| allocation.base == base)
    }

    /// The live allocation that holds all these bytes, and their place in it.
    pub(crate) fn span(
        &mut self,
        address: u64,
        length: u64,
    ) -> Option<(&mut Allocation, Range<usize>)> {
        let start = usize::try_from(address::offset(address)).ok()?;
        let end = start.checked_add(length as usize)?;
        self.find(address)
            .filter(|allocation| !allocation.is_freed && end <= allocation.size)?;
        Some((&mut self.slots[address::slot(address)], start..end))
    }

    /// The address in a mirror that stands for a host address.
    pub(crate) fn mirror_of(&self, address: u64) -> Option<u64> {
        let (host, base) = self.mirrors.range(..=address).next_back()?;
        let size = self.slots[address::slot(*base)].size;
        (address - host < size as u64).then_some(base + (address - host))
    }

    /// A kernel is about to write these bytes.
    #[inline(always)]
    pub(crate) fn prepare_write(&self, allocation: &Allocation, range: Range<usize>) {
        if allocation.written_end.load(Relaxed) < range.end {
            self.note_write(allocation, range.end);
        }
        if self.saves_pages_of(allocation) {
            let pages = range.start / PAGE..range.end.div_ceil(PAGE);
            pages.for_each(|page| self.save(allocation, page));
        }
    }

    /// A mirror's old pages tell what to write back to the host.
    #[inline(always)]
    pub(crate) fn saves_pages_of(&self, allocation: &Allocation) -> bool {
        self.keeps_old_contents && !allocation.was_untouched
            || allocation.owner.mirrored().is_some()
    }

    fn note_write(&self, allocation: &Allocation, end: usize) {
        // Only shared memory is cleared often enough for the exact end to matter.
        let is_shared = Space::Shared.holds(allocation.base);
        if allocation.written_end.load(Relaxed) == 0 {
            let slot = address::slot(allocation.base);
            self.journal.lock().unwrap().slots.push(slot);
        }
        let end = if is_shared { end } else { allocation.size };
        allocation.written_end.store(end, Relaxed);
    }

    fn save(&self, allocation: &Allocation, page: usize) {
        let pages = allocation.saved.get_or_init(|| {
            (0..=allocation.size / PAGE)
                .map(|_| OnceLock::new())
                .collect()
        });
        pages[page].get_or_init(|| {
            let slot = address::slot(allocation.base);
            self.journal.lock().unwrap().pages.push((slot, page));
            let start = page * PAGE;
            Box::new(allocation.contents(start..allocation.size.min(start + PAGE)))
        });
    }

    fn journal(&mut self) -> &mut Journal {
        self.journal.get_mut().unwrap()
    }

    /// Calls `each` with every saved page, and with its allocation and its offset there.
    pub(crate) fn take_saved_pages(
        &mut self,
        mut each: impl FnMut(&mut Allocation, usize, super::Contents),
    ) {
        for (slot, page) in std::mem::take(&mut self.journal().pages) {
            let allocation = &mut self.slots[slot];
            let pages = allocation.saved.get_mut();
            if let Some(contents) = pages.and_then(|pages| pages.get_mut(page)?.take()) {
                each(allocation, page * PAGE, *contents);
            }
        }
    }

    /// Calls `each` with every allocation that has been written, and with the end of the writes.
    fn take_written(&mut self, each: impl Fn(&mut Allocation, usize)) {
        while let Some(slot) = self.journal().slots.pop() {
            let allocation = &mut self.slots[slot];
            let end = std::mem::take(allocation.written_end.get_mut());
            each(allocation, end);
        }
    }

    /// Accepts the writes of a launch.
    pub(crate) fn keep_writes(&mut self) {
        self.take_saved_pages(|_, _, _| {});
        self.take_written(|allocation, _| allocation.settle());
    }

    /// Takes back the writes of a launch.
    pub(crate) fn undo(&mut self) {
        self.take_saved_pages(Allocation::set_contents);
        let is_tracked = self.tracks_definedness;
        self.take_written(|old, _| {
            if old.was_untouched {
                old.renew(is_tracked);
            }
        });
    }

    /// Keeps the first `count` allocations, and makes them as new.
    #[inline]
    pub(crate) fn reset(&mut self, count: usize) {
        self.take_written(Allocation::clear);
        if self.slots.len() > count {
            self.room[0] += self
                .slots
                .drain(count..)
                .map(|own| own.reach as u64)
                .sum::<u64>();
            self.heap_bytes[0] = 0;
            self.freed.clear();
        }
    }

    /// Says what lies at an address that is not in another table.
    pub(crate) fn describe(&self, address: u64) -> Place {
        match self.find(address) {
            Some(allocation) => allocation.describe(address::offset(address)),
            None if Space::Local.holds(address) => Place::Stack {
                thread: stack::thread(address),
                offset: stack::offset(address),
            },
            None => Place::Nowhere(address),
        }
    }
}
