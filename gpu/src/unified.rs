//! The host's memory, for a program that `requires unified_shared_memory`.
//!
//! A kernel works on a copy of each page that it touches. When it ends, only the bytes that it
//! changed are written back, because the host's other threads go on using the rest.

use std::{fs::File, io, os::unix::fs::FileExt};

use rustc_hash::FxHashMap;

use crate::{
    memory::{Memory, Owner},
    ptx::Space,
};

const PAGE: u64 = 4096;

pub(crate) struct Unified {
    /// The program's `/proc/PID/mem`.
    host: File,
    /// By host address: the device address of the page's copy, and what it held at first.
    pages: FxHashMap<u64, (u64, Vec<u8>)>,
}

impl Unified {
    pub(crate) fn new(host: File) -> Self {
        Self {
            host,
            pages: FxHashMap::default(),
        }
    }

    /// The device address for a host address. `None` if the host has no memory there either.
    pub(crate) fn borrow(&mut self, memory: &mut Memory, address: u64) -> Option<u64> {
        let page = address - address % PAGE;
        if !self.pages.contains_key(&page) {
            let mut bytes = vec![0; PAGE as usize];
            self.host.read_exact_at(&mut bytes, page).ok()?;
            let base = memory.allocate(Space::Global, PAGE, Owner::Page(page))?;
            memory.bytes_mut(base).copy_from_slice(&bytes);
            self.pages.insert(page, (base, bytes));
        }
        Some(self.pages[&page].0 + address % PAGE)
    }

    pub(crate) fn give_back(&mut self, memory: &mut Memory) -> io::Result<()> {
        for (page, (base, old)) in self.pages.drain() {
            let (new, mut start) = (memory.bytes(base), 0);
            while let Some(first) = (start..old.len()).find(|at| old[*at] != new[*at]) {
                start = (first..old.len())
                    .find(|at| old[*at] == new[*at])
                    .unwrap_or(old.len());
                self.host
                    .write_all_at(&new[first..start], page + first as u64)?;
            }
            memory.free(base, |_| true);
        }
        Ok(())
    }
}
