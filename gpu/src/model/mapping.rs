//! Which device memory stands for which of the host's.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use rustc_hash::FxHashMap;

use super::{HostStack, address};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// A data construct has made it, or `omp_target_associate_ptr`.
    Data,
    /// A kernel's own construct has, so it normally ends with that.
    Region,
    /// A `declare target` variable.
    Variable,
    /// A `firstprivate` copy, which stands for nothing on the host.
    Private,
    /// A scalar that a region gets by value. It has no address on the device.
    Scalar,
    /// An allocation that is no mapping at all, as from `omp_target_alloc`.
    Buffer,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Mapping {
    pub(crate) purpose: Purpose,
    pub(crate) host: u64,
    pub(crate) size: u64,
    pub(crate) device: u8,
    /// On that device.
    pub(crate) address: u64,
    /// As the map clause has it, such as `a[0:n]`.
    pub(crate) name: Option<Arc<str>>,
    /// The address of what it is a member of, as an array's data is of its descriptor, or else `host`.
    pub(crate) holder: u64,
    pub(crate) origin: HostStack,
    /// Whether the code that made it tells of its reads and writes.
    pub(crate) is_instrumented: bool,
}

impl Mapping {
    pub(crate) fn is_shared_with_host(&self) -> bool {
        !matches!(
            self.purpose,
            Purpose::Private | Purpose::Scalar | Purpose::Buffer
        )
    }

    /// Whether it is known to be an array: a section, or what a member or a descriptor points to.
    pub(crate) fn is_array(&self) -> bool {
        self.holder != self.host || self.name.as_ref().is_some_and(|name| name.ends_with(']'))
    }

    pub(crate) fn on_host(&self) -> Range<u64> {
        self.host..self.host + self.size
    }

    pub(crate) fn to_host(&self, address: u64) -> u64 {
        address.wrapping_sub(self.address).wrapping_add(self.host)
    }

    pub(crate) fn to_device(&self, host: u64) -> u64 {
        host.wrapping_sub(self.host).wrapping_add(self.address)
    }
}

type ByStart = BTreeMap<u64, Arc<Mapping>>;

/// From the last to the first.
fn overlapping(all: &ByStart, bytes: Range<u64>) -> impl Iterator<Item = &Arc<Mapping>> {
    all.range(..bytes.end)
        .rev()
        .take_while(move |(start, mapping)| **start + mapping.size > bytes.start)
        .map(|(_, mapping)| mapping)
}

#[derive(Default)]
pub(crate) struct Mappings {
    /// The live ones that are shared with the host. Those of one device do not overlap there.
    by_address: ByStart,
    by_host: BTreeMap<u8, ByStart>,
    /// What each allocation is or was, by its slot.
    by_slot: FxHashMap<usize, Arc<Mapping>>,
}

impl Mappings {
    pub(crate) fn add(&mut self, mapping: &Arc<Mapping>) {
        self.by_slot
            .insert(address::slot(mapping.address), mapping.clone());
        if mapping.is_shared_with_host() {
            self.by_address.insert(mapping.address, mapping.clone());
            self.by_host
                .entry(mapping.device)
                .or_default()
                .insert(mapping.host, mapping.clone());
        }
    }

    pub(crate) fn remove(&mut self, mapping: &Mapping) {
        self.by_address.remove(&mapping.address);
        self.by_host
            .entry(mapping.device)
            .or_default()
            .remove(&mapping.host);
    }

    pub(crate) fn on_device(&self, addresses: Range<u64>) -> impl Iterator<Item = &Arc<Mapping>> {
        overlapping(&self.by_address, addresses)
    }

    /// Those of every device.
    pub(crate) fn on_host(&self, bytes: Range<u64>) -> impl Iterator<Item = &Arc<Mapping>> {
        self.by_host
            .values()
            .flat_map(move |all| overlapping(all, bytes.clone()))
    }

    /// What an address was aimed at, even if it misses or comes too late.
    pub(crate) fn aimed_at(&self, address: u64) -> Option<&Arc<Mapping>> {
        let last = || self.by_slot.get(&address::slot(address));
        let found = self
            .on_device(address..address.saturating_add(1))
            .next()
            .or_else(last);
        found.filter(|mapping| address::is_in_same_window(mapping.address, address))
    }
}
