//! One allocation: its bytes, which of them are defined, and what they were before the launch.

use std::{
    ops::Range,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
};

use super::{
    ByteSet, Place,
    address::POISON,
    bits,
    bytes::Bytes,
    definedness::{Definedness, Extract},
};

/// The unit in which memory is saved, and in which the host's memory is mirrored.
pub(crate) const PAGE: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Owner {
    /// The host allocated it, usually for a mapping.
    Host,
    /// What libomptarget allocates for the device runtime.
    Runtime,
    /// The stacks of a kernel's threads, which GCC's runtime keeps in global memory.
    Stacks,
    /// A kernel's `malloc`.
    Heap,
    /// A local that the compiler has moved off the stack, so that a team can share it.
    Team,
    Variable(Arc<str>),
    /// The shared memory whose size the launch gives.
    Dynamic,
    /// The device's view of pinned or managed memory at this host address.
    Pinned(u64),
    /// Its view of a part of unified shared memory, which starts at this host address.
    Unified(u64),
    /// The same for one block from the host's `malloc`.
    HostBlock(u64),
}

impl Owner {
    /// The host address of which the allocation is a mirror.
    #[inline(always)]
    pub(crate) fn mirrored(&self) -> Option<u64> {
        match self {
            Self::Pinned(host) | Self::Unified(host) | Self::HostBlock(host) => Some(*host),
            _ => None,
        }
    }

    /// Whether a reduction passes the program's values through it, between warps or teams.
    pub(crate) fn is_for_reductions(&self) -> bool {
        match self {
            Self::Variable(name) => ["data_transfer_temporary_storage", "teams_reductions_buffer"]
                .iter()
                .any(|part| name.contains(part)),
            other => *other == Self::Runtime,
        }
    }

    pub(super) fn heap_cost(&self, size: u64) -> u64 {
        match self {
            Self::Heap | Self::Team => size,
            _ => 0,
        }
    }

    /// How much of the device's memory an allocation of this size takes.
    pub(super) fn cost(&self, size: u64) -> u64 {
        match self {
            Self::Unified(_) | Self::HostBlock(_) => 0,
            _ => size,
        }
    }
}

/// Some bytes, and which of them are defined.
pub(crate) struct Contents {
    pub(crate) bytes: Vec<u8>,
    definedness: Option<Extract>,
}

pub(crate) struct Allocation {
    pub(crate) base: u64,
    pub(crate) size: usize,
    /// The size, or 0 once it is freed, and while kernels run on another device.
    pub(crate) reach: usize,
    pub(crate) is_freed: bool,
    /// Tells it from earlier allocations at the same address.
    pub(crate) serial: u32,
    pub(crate) owner: Owner,
    pub(crate) device: u8,
    /// A hash of the name of the variable that it maps, so that two variables get two reports.
    pub(crate) label: AtomicU64,
    /// Whether nothing had written any of it when the launch began.
    pub(crate) was_untouched: bool,
    /// Each is stored as its difference from the poison, so that untouched memory is zeros. A word
    /// of padding follows them.
    bytes: Bytes,
    definedness: Definedness,
    /// Nothing from here on has been written since `Memory` last looked.
    pub(super) written_end: AtomicUsize,
    /// Pages as they were before their first write.
    pub(super) saved: OnceLock<Box<[OnceLock<Box<Contents>>]>>,
}

#[inline(always)]
fn flip(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte ^= POISON as u8);
}

impl Allocation {
    pub(super) fn new(
        base: u64,
        size: usize,
        serial: u32,
        owner: Owner,
        tracks_definedness: bool,
    ) -> Self {
        Self {
            base,
            size,
            reach: size,
            is_freed: false,
            serial,
            owner,
            device: 0,
            label: 0.into(),
            was_untouched: true,
            bytes: Bytes::zeroed(size + 8),
            definedness: Definedness::new(size, tracks_definedness),
            written_end: 0.into(),
            saved: OnceLock::new(),
        }
    }

    pub(crate) fn is_foreign_to(&self, device: u8) -> bool {
        self.device != device && self.owner.mirrored().is_none()
    }

    pub(super) fn set_reach(&mut self, device: u8) {
        self.reach = if self.is_freed || self.is_foreign_to(device) {
            0
        } else {
            self.size
        };
    }

    /// Makes it as it was before anything wrote it.
    pub(super) fn renew(&mut self, tracks_definedness: bool) {
        *self = Self {
            device: self.device,
            label: std::mem::take(&mut self.label),
            ..Self::new(
                self.base,
                self.size,
                self.serial,
                self.owner.clone(),
                tracks_definedness,
            )
        };
    }

    /// Keeps only what a report needs to describe it.
    pub(super) fn release(&mut self) {
        *self = Self {
            size: self.size,
            is_freed: true,
            device: self.device,
            ..Self::new(self.base, 0, self.serial, self.owner.clone(), false)
        };
    }

    pub(crate) fn describe(&self, offset: i64) -> Place {
        Place::Allocation {
            base: self.base,
            owner: self.owner.clone(),
            size: self.size as u64,
            offset,
            is_freed: self.is_freed,
        }
    }

    /// Whether the host allocated it, and nothing has written any of it.
    pub(crate) fn is_unwritten_mapping(&self) -> bool {
        self.owner == Owner::Host && self.was_untouched && !self.is_written()
    }

    /// Whether the running launch has written any of it.
    #[inline(always)]
    pub(crate) fn is_written(&self) -> bool {
        self.written_end.load(Relaxed) > 0
    }

    #[inline(always)]
    pub(crate) fn read(&self, offset: usize, into: &mut [u8]) {
        self.bytes.read(offset, into);
        flip(into);
    }

    /// Reads up to eight bytes, of which the first is in bounds.
    #[inline(always)]
    pub(crate) fn value(&self, offset: usize, size: usize) -> u64 {
        let mut word = [0; 8];
        // A wider read would have to wait for a recent narrow write.
        match size {
            8 => self.bytes.read(offset, &mut word),
            4 => self.bytes.read(offset, &mut word[..4]),
            2 => self.bytes.read(offset, &mut word[..2]),
            _ => self.bytes.read(offset, &mut word[..1]),
        }
        (u64::from_le_bytes(word) ^ POISON) & bits::low(8 * size as u64)
    }

    /// `Memory::prepare_write` comes first. The buffer is left scrambled.
    #[inline(always)]
    pub(crate) fn write(&self, offset: usize, from: &mut [u8]) {
        flip(from);
        self.bytes.write(offset, from);
    }

    /// `Memory::prepare_write` comes first.
    #[inline(always)]
    pub(crate) fn set_value(&self, offset: usize, size: usize, value: u64) {
        let word = (value ^ POISON).to_le_bytes();
        match size {
            8 => self.bytes.write(offset, &word),
            4 => self.bytes.write(offset, &word[..4]),
            2 => self.bytes.write(offset, &word[..2]),
            _ => self.bytes.write(offset, &word[..1]),
        }
    }

    #[inline(always)]
    pub(crate) fn may_have_gaps(&self) -> bool {
        self.definedness.may_have_gaps()
    }

    #[inline(always)]
    pub(crate) fn is_defined(&self, range: Range<usize>) -> bool {
        self.definedness.covers(range)
    }

    #[inline(always)]
    pub(crate) fn define(&self, range: Range<usize>) {
        self.definedness.define(range);
    }

    /// The undefined bits of a value. Those past the end count as defined.
    pub(crate) fn undefined_bits(&self, offset: usize, size: usize) -> u64 {
        (offset..self.size.min(offset + size))
            .rev()
            .fold(0, |word, at| {
                word << 8 | u64::from(self.definedness.undefined_bits(at))
            })
    }

    pub(crate) fn set_undefined_bits(&self, offset: usize, size: usize, undefined: u64) {
        for (at, bits) in (offset..offset + size).zip(undefined.to_le_bytes()) {
            self.definedness.set_undefined_bits(at, bits);
        }
    }

    /// Fills `into` with a page's worth of bytes from this address on, as far as they are its own.
    /// Returns the undefined ones.
    pub(crate) fn read_page(&self, address: u64, into: &mut [u8; PAGE]) -> ByteSet {
        let offset = |at: u64| at.saturating_sub(address).min(PAGE as u64) as usize;
        let own = offset(self.base)..offset(self.base + self.size as u64);
        if own.is_empty() || self.is_freed {
            return ByteSet::Empty;
        }
        let start = (address + own.start as u64 - self.base) as usize;
        self.read(start, &mut into[own.clone()]);
        let Some(extract) = self.definedness.extract(start..start + own.len()) else {
            return ByteSet::Empty;
        };
        let [undefined, _] = extract.undefined_bytes().shifted(own.start);
        &undefined & &own.into()
    }

    pub(crate) fn contents(&self, range: Range<usize>) -> Contents {
        let mut bytes = vec![0; range.len()];
        self.read(range.start, &mut bytes);
        Contents {
            bytes,
            definedness: self.definedness.extract(range),
        }
    }

    pub(crate) fn set_contents(&mut self, offset: usize, mut contents: Contents) {
        let range = offset..offset + contents.bytes.len();
        self.write(offset, &mut contents.bytes);
        self.definedness
            .insert(range, contents.definedness.as_ref());
        self.settle();
    }

    /// Lets the host write a range in place.
    pub(crate) fn fill<E>(
        &mut self,
        range: Range<usize>,
        write: impl FnOnce(&mut [u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let bytes = &mut self.bytes.as_mut_slice()[range.clone()];
        let result = write(bytes);
        flip(bytes);
        self.define(range);
        self.settle();
        result
    }

    /// Takes note of what has been written.
    pub(super) fn settle(&mut self) {
        self.was_untouched = false;
        self.definedness.look_for_gaps();
    }

    /// Returns the bytes before `end` to their first state.
    pub(super) fn clear(&mut self, end: usize) {
        self.bytes.as_mut_slice()[..end].fill(0);
        self.definedness.undefine(0..end.min(self.size));
    }
}
