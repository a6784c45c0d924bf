//! The host's memory that a kernel may use: pinned, managed, or all of it for a program that
//! `requires unified_shared_memory`.
//!
//! A kernel works on a mirror, into which each page is fetched when it is first touched. Only the
//! bytes that the kernel changed are written back, because the host's other threads go on using the
//! rest. An atomic access is made in the program itself. Everything is written back before one, and
//! fetched anew after it, which is all the order that it could ask for.

use std::{
    collections::{BTreeMap, hash_map::Entry},
    io,
    sync::Arc,
};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Step, Stop, atomic::Updates, execute::Runner, spread::Spread};
use crate::{
    model::{
        Fault, HostBlock, HostUpdate, Kernel, Memory, Omission, Owner, PAGE, Problem, Process,
        Space, address,
    },
    nvidia::{
        lanes::{Mask, lanes},
        operation::{Operation, ieee::Format},
        program::{Access, Atomic, Source},
    },
};

/// Each block from the host's `malloc` has a mirror of its own size. The rest of unified shared memory
/// is mirrored in allocations of this size.
const CHUNK: u64 = 1 << 20;

/// What a block may use when no other runs beside it.
pub(super) struct Exclusive<'e> {
    pub(super) memory: &'e mut Memory,
    pub(super) process: &'e mut dyn Process,
    kernel: &'e Arc<Kernel>,
    /// The mirrors of unified shared memory, by their owner and size.
    mirrors: FxHashMap<(Owner, u64), u64>,
    /// The host's blocks by the start of their surroundings, and the host's pages for which all are there.
    blocks: BTreeMap<u64, HostBlock>,
    listed: FxHashSet<u64>,
    /// The pages of the mirrors that hold what the host has.
    fetched: FxHashSet<u64>,
}

impl<'e> Exclusive<'e> {
    pub(super) fn new(
        memory: &'e mut Memory,
        process: &'e mut dyn Process,
        kernel: &'e Arc<Kernel>,
    ) -> Self {
        Self {
            memory,
            process,
            kernel,
            mirrors: FxHashMap::default(),
            blocks: BTreeMap::new(),
            listed: FxHashSet::default(),
            fetched: FxHashSet::default(),
        }
    }

    fn unreachable(&self, error: &io::Error) -> Stop {
        let problem = Problem::CannotReachHost(error.to_string());
        Fault::in_kernel(problem, self.kernel, Vec::new()).into()
    }

    /// The block that holds an address, or that the address has just missed.
    fn block_at(&mut self, host: u64) -> Step<Option<HostBlock>> {
        let known = |blocks: &BTreeMap<u64, HostBlock>| {
            let (_, block) = blocks.range(..=host).next_back()?;
            block.surroundings.contains(&host).then(|| block.clone())
        };
        let page = host - host % PAGE as u64;
        if known(&self.blocks).is_none() && self.listed.insert(page) {
            let blocks = self.process.blocks(page..page + PAGE as u64);
            let blocks = blocks.map_err(|error| self.unreachable(&error))?;
            self.blocks.extend(
                blocks
                    .into_iter()
                    .map(|block| (block.surroundings.start, block)),
            );
        }
        Ok(known(&self.blocks))
    }

    fn unified_mirror(&mut self, host: u64) -> Step<u64> {
        let chunk = host - host % CHUNK;
        let (owner, start, size) = match self.block_at(host)? {
            Some(HostBlock { address, size, .. }) if size <= address::LARGEST => {
                (Owner::HostBlock(address), address, size)
            }
            _ => (Owner::Unified(chunk), chunk, CHUNK),
        };
        let base = match self.mirrors.entry((owner.clone(), size)) {
            Entry::Occupied(known) => Some(*known.get()),
            Entry::Vacant(new) => {
                if let Owner::Unified(_) = owner {
                    self.process.omit(Omission::HostBounds);
                }
                let base = self.memory.allocate(Space::Global, size, owner);
                base.map(|base| *new.insert(base))
            }
        };
        let base = base.ok_or_else(|| self.unreachable(&io::ErrorKind::OutOfMemory.into()))?;
        Ok(base + host - start)
    }

    /// The mirror's address for a host address. `None` if the kernel may not use it.
    fn mirror(&mut self, host: u64) -> Step<Option<u64>> {
        let address = match self.memory.mirror_of(host) {
            Some(pinned) => pinned,
            None if self.process.shares_all_memory() => self.unified_mirror(host)?,
            None => return Ok(None),
        };
        let within = address % PAGE as u64;
        let page = address - within;
        if !self.fetched.contains(&page)
            && let Some((mirror, range)) = self.memory.span(page, 0)
        {
            let range = range.start..mirror.size.min(range.start + PAGE);
            match mirror.fill(range, |bytes| self.process.peek(host - within, bytes)) {
                Ok(()) => self.fetched.insert(page),
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                    return Err(self.unreachable(&error));
                }
                Err(_) => return Ok(None),
            };
        }
        Ok(Some(address))
    }

    /// Writes back what the kernel has changed, and forgets what it has fetched.
    fn flush(&mut self) -> Step {
        let mut result = Ok(());
        self.fetched.clear();
        self.blocks.clear();
        self.listed.clear();
        self.memory.take_saved_pages(|mirror, offset, old| {
            let Some(host) = mirror.owner.mirrored().filter(|_| !mirror.is_freed) else {
                return;
            };
            let new = mirror.contents(offset..offset + old.bytes.len());
            if result.is_ok() {
                result = self
                    .process
                    .poke(host + offset as u64, &old.bytes, &new.bytes);
            }
        });
        result.map_err(|error| self.unreachable(&error))
    }

    pub(super) fn finish(mut self) -> Step {
        let result = self.flush();
        for mirror in self.mirrors.into_values() {
            self.memory.free(mirror, |_| true);
        }
        result
    }
}

impl Runner<'_, '_, '_> {
    /// The addresses in a mirror, if all are the host's and one mirror has them.
    pub(super) fn reach_host<S: Spread>(
        &mut self,
        addresses: &S,
        access: &Access,
        mask: Mask,
    ) -> Step<Option<S>> {
        let span = addresses.span(mask);
        if !address::is_host(span.lowest) || !address::is_host(span.highest) {
            return Ok(None);
        }
        let exclusive = self.world.exclusive()?;
        if access.scope.is_some() {
            exclusive.process.stop_waiting();
            exclusive.flush()?;
        }
        let Some(lowest) = exclusive.mirror(span.lowest)? else {
            return Ok(None);
        };
        let distance = lowest - span.lowest;
        if exclusive.mirror(span.highest)? != Some(span.highest + distance) {
            return Ok(None);
        }
        // The lanes between those two are then in the same mirror, and in a page that is fetched.
        let is_short = span.highest - span.lowest < PAGE as u64
            && exclusive
                .blocks
                .range(span.lowest + 1..span.highest + 1)
                .next()
                .is_none();
        let others = lanes(if is_short { 0 } else { mask }).map(|lane| addresses.at(lane));
        for host in others {
            if exclusive.mirror(host)? != Some(host + distance) {
                return Ok(None);
            }
        }
        Ok(Some(addresses.shifted(distance, mask)))
    }

    /// Repeats in the program an atomic store that has been made to its mirror.
    pub(super) fn write_through(
        &mut self,
        addresses: &impl Spread,
        mask: Mask,
        access: &Access,
        source: Source,
    ) -> Step {
        for lane in lanes(mask) {
            let bytes = self.lane(source, lane).to_le_bytes();
            let bytes = &bytes[..access.element.bytes() as usize];
            let exclusive = self.world.exclusive()?;
            exclusive.memory.take_saved_pages(|_, _, _| {});
            let result = exclusive.process.write(addresses.at(lane), bytes);
            result.map_err(|error| exclusive.unreachable(&error))?;
        }
        Ok(())
    }

    pub(super) fn update_in_host(
        &mut self,
        addresses: &impl Spread,
        mask: Mask,
        atomic: &Atomic,
        updates: &mut Updates,
    ) -> Step {
        let element = atomic.access.element;
        let operation = &atomic.updates[0];
        for lane in lanes(mask) {
            let [a, b] = atomic.operands.map(|source| self.lane(source, lane));
            let new = |old| operation.apply_rarely([old, a, b]) & element.mask();
            let exclusive = self.world.exclusive()?;
            exclusive.fetched.clear();
            // A sum is the program's to make, since a swap could fail forever beside a busy thread.
            let sum = match operation {
                Operation::Add => Some(HostUpdate::Add(a)),
                Operation::Float(float)
                    if matches!(float.format, Format::Single | Format::Double) =>
                {
                    Some(HostUpdate::AddFloat(a))
                }
                _ => None,
            };
            let mut expected = 0;
            let old = loop {
                let swap = HostUpdate::CompareAndSwap {
                    expected,
                    new: new(expected),
                };
                let size = element.bytes() as usize;
                let old = exclusive
                    .process
                    .update(addresses.at(lane), size, sum.unwrap_or(swap));
                let old = old.map_err(|error| exclusive.unreachable(&error))?;
                if sum.is_some() || old == expected || new(old) == old {
                    break old;
                }
                expected = old;
            };
            updates.old[lane] = old;
            updates.new[lane] = new(old);
        }
        Ok(())
    }
}
