//! What is known of one page of the host's, and of one device's copy of it.

use std::sync::Arc;

use crate::{
    checks::host::contents::Page,
    model::{ByteSet, Mapping, PAGE, Step},
};

/// Who last did something to each of a page's bytes.
pub(super) struct Ledger<T>(Vec<(T, ByteSet)>);

impl<T> Default for Ledger<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: PartialEq> Ledger<T> {
    pub(super) fn add(&mut self, who: T, bytes: ByteSet) {
        self.remove(&bytes);
        match self.0.iter_mut().find(|(other, _)| *other == who) {
            Some(entry) => *entry = (who, &entry.1 | &bytes),
            None if bytes.is_empty() => {}
            None => self.0.push((who, bytes)),
        }
    }

    pub(super) fn remove(&mut self, bytes: &ByteSet) {
        self.0.retain_mut(|(_, own)| own.remove(bytes));
    }

    pub(super) fn forget(&mut self, is_forgotten: impl Fn(&T) -> bool) {
        self.0.retain(|(who, _)| !is_forgotten(who));
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &(T, ByteSet)> {
        self.0.iter()
    }

    pub(super) fn all(&self) -> ByteSet {
        self.0
            .iter()
            .fold(ByteSet::Empty, |all, (_, own)| &all | own)
    }

    pub(super) fn meets(&self, bytes: &ByteSet) -> bool {
        self.0.iter().any(|(_, own)| own.meets(bytes))
    }

    pub(super) fn at(&self, offset: usize) -> Option<&T> {
        self.0
            .iter()
            .find(|(_, own)| own.contains(offset))
            .map(|(who, _)| who)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// What a kernel or a transfer did to a mapping.
#[derive(Clone)]
pub(super) struct Deed {
    pub(super) step: Step,
    pub(super) mapping: Arc<Mapping>,
    /// How many times the host had got results from a device until then.
    pub(super) deliveries: u64,
}

/// A loop's launches count as one.
impl PartialEq for Deed {
    fn eq(&self, other: &Self) -> bool {
        let instruction = |deed: &Self| deed.step.kernel.as_ref().map(|(_, pc)| *pc);
        Arc::ptr_eq(&self.mapping, &other.mapping)
            && Arc::ptr_eq(&self.step.stack, &other.step.stack)
            && instruction(self) == instruction(other)
    }
}

#[derive(Default)]
pub(super) struct State {
    /// What the host had when it was last seen, in the bytes that are `known`.
    snapshot: Option<Box<Page>>,
    pub(super) known: ByteSet,
    /// The bytes in which the host is ahead, with the instruction that wrote them, or 0.
    pub(super) host_writes: Ledger<u64>,
    /// Those in which the device is ahead.
    pub(super) device_writes: Ledger<Deed>,
    /// Those in which it was when their mapping ended.
    pub(super) lost: Ledger<Deed>,
    /// Those that a transfer has brought to the host, though nothing had written them.
    pub(super) undefined: Ledger<Deed>,
    /// The last call that gave a library an address from which it could reach the page, or 0.
    pub(super) lender: u64,
    /// The bytes that it could reach, if none of those has changed since.
    pub(super) lent: ByteSet,
    /// Those that a kernel has read, in the launch that last wrote them or later.
    pub(super) used: ByteSet,
    /// Pointers that the runtime has set for the device.
    pub(super) attached: ByteSet,
}

impl State {
    pub(super) fn write_on_host(&mut self, pc: u64, bytes: &ByteSet) {
        self.renew(bytes);
        self.lent.remove(bytes);
        self.host_writes
            .add(pc, &(bytes & &self.known) - &self.attached);
    }

    pub(super) fn read_on_device(&mut self, bytes: &ByteSet) {
        if !self.device_writes.is_empty() {
            self.used = &self.used | bytes;
        }
    }

    pub(super) fn write_on_device(&mut self, deed: Deed, bytes: ByteSet) {
        self.host_writes.remove(&bytes);
        self.lost.remove(&bytes);
        self.lent.remove(&bytes);
        self.used.remove(&bytes);
        self.device_writes.add(deed, bytes);
    }

    /// A library may have given the host any value, even the one that it had already.
    pub(super) fn fill(&mut self, bytes: &ByteSet) {
        self.device_writes.remove(bytes);
        self.lost.remove(bytes);
    }

    /// What the host had in these bytes is gone, so no read of them can be wrong.
    pub(super) fn renew(&mut self, bytes: &ByteSet) {
        self.fill(bytes);
        self.undefined.remove(bytes);
    }

    /// Both sides have the same in these bytes, or it no longer matters.
    pub(super) fn agree(&mut self, bytes: &ByteSet) {
        self.host_writes.remove(bytes);
        self.device_writes.remove(bytes);
    }

    /// Like `agree`, but the snapshot also stops counting, except in what the host must not read.
    pub(super) fn settle(&mut self, bytes: &ByteSet) {
        self.agree(bytes);
        self.known = &self.known - &(&(bytes - &self.lost.all()) - &self.undefined.all());
    }

    /// Notices the writes that no instrumented code has told of.
    pub(super) fn compare(&mut self, host: &Page) {
        let Some(snapshot) = &mut self.snapshot else {
            self.snapshot = Some(Box::new(*host));
            return;
        };
        if **snapshot != *host {
            let changed = &ByteSet::differences(snapshot, host) & &self.known;
            **snapshot = *host;
            let untold = &changed - &self.host_writes.all();
            if untold.meets(&self.lent) {
                let lent = std::mem::take(&mut self.lent);
                self.fill(&lent);
            }
            self.write_on_host(self.lender, &untold);
        }
    }

    pub(super) fn snapshot(&self) -> Option<&Page> {
        self.snapshot.as_deref()
    }

    pub(super) fn remember(&mut self, offsets: std::ops::Range<usize>, host: &Page) {
        let snapshot = self.snapshot.get_or_insert_with(|| Box::new([0; PAGE]));
        snapshot[offsets.clone()].copy_from_slice(&host[offsets.clone()]);
        self.known = &self.known | &offsets.into();
    }

    /// What the host must not read, after `compare`.
    pub(super) fn may_be_marked(&self) -> bool {
        !(self.device_writes.is_empty() && self.lost.is_empty() && self.undefined.is_empty())
    }

    pub(super) fn is_blank(&self) -> bool {
        self.known.is_empty() && self.attached.is_empty() && !self.may_be_marked()
    }
}
