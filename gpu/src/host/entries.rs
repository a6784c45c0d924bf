//! Reads the offload entries of an image that the program registers.

use std::io;

use super::{Recorder, program::Program};
use crate::{
    checks::Selection,
    model::{HostEvent, Memory},
};

/// The unused bytes after each block of the host's, where kernels can reach those.
const GAP: u64 = 64;

/// Where an offload entry has its fields.
struct EntryLayout {
    bytes: usize,
    flags: usize,
    address: usize,
    data: usize,
}

/// From release 20 on, an entry begins with a word of zeros and then its version and its kind.
const NEW_ENTRY: EntryLayout = EntryLayout {
    bytes: 56,
    flags: 12,
    address: 16,
    data: 40,
};
const OLD_ENTRY: EntryLayout = EntryLayout {
    bytes: 32,
    flags: 24,
    address: 0,
    data: 28,
};
/// The flags of `declare target to` and `enter`.
const VARIABLE_FLAGS: [u8; 2] = [0, 2];
const REQUIRES_FLAG: u8 = 0x10;
const UNIFIED_SHARED_MEMORY: u8 = 0x8;

impl<R: Recorder> Program<R> {
    pub(super) fn register(&mut self, memory: &Memory, entries: u64, end: u64) -> io::Result<()> {
        self.recorder.begin_program();
        self.names.clear();
        self.memory.forget_files();
        let mut table = vec![0; end.saturating_sub(entries) as usize];
        self.connection.read(entries, &mut table)?;
        let layout = if matches!(table[..], [0, 0, 0, 0, 0, 0, 0, 0, 0 | 1, 0, 0..=8, 0, ..]) {
            NEW_ENTRY
        } else {
            OLD_ENTRY
        };
        let mut variables = Vec::new();
        for entry in table.chunks_exact(layout.bytes) {
            let [address, name, size] = [0, 1, 2]
                .map(|index| u64::from_le_bytes(entry[layout.address..].as_chunks().0[index]));
            if entry[layout.flags] & REQUIRES_FLAG != 0 {
                self.shares_all_memory |= entry[layout.data] & UNIFIED_SHARED_MEMORY != 0;
            } else if size > 0 && address != 0 && VARIABLE_FLAGS.contains(&entry[layout.flags]) {
                variables.push((self.connection.string(name)?, address..address + size));
            }
        }
        if self.tracks_blocks.is_none() {
            let gap = if self.shares_all_memory { GAP } else { 0 };
            self.tracks_blocks = Some(self.connection.track_blocks(gap)?);
            self.has_gaps = self.shares_all_memory;
        }
        if self.settings.checks < Selection::All {
            self.stop_waiting_once();
        } else {
            self.connection.survey()?;
        }
        for (name, bytes) in variables {
            self.announce(
                memory,
                &HostEvent::Declare(bytes.clone(), self.settings.devices),
            );
            self.variables.insert(name, bytes);
        }
        Ok(())
    }
}
