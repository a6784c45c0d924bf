//! What the file of the calling program says about the GPU that it needs.

use object::{Object, ObjectSection};

use crate::image::Architecture;

/// For each layout of an offload entry: its section, its size, and the offsets of its flags and
/// its data. Releases before 19 keep `requires` in code.
const ENTRY_LAYOUTS: [(&str, usize, usize, usize); 2] = [
    ("llvm_offload_entries", 56, 12, 40),
    ("omp_offloading_entries", 32, 24, 28),
];
const REQUIRES_FLAG: u8 = 0x10;
const UNIFIED_SHARED_MEMORY: u8 = 0x8;

#[derive(Default)]
pub(super) struct Needs {
    pub(super) architecture: Option<Architecture>,
    pub(super) unified_shared_memory: bool,
}

impl Needs {
    pub(super) fn of(program: &[u8]) -> Self {
        let file = object::read::elf::ElfFile64::<object::Endianness>::parse(program).ok();
        let unified_shared_memory = ENTRY_LAYOUTS.iter().any(|&(name, size, flags, data)| {
            let entries = file
                .as_ref()
                .and_then(|file| file.section_by_name(name)?.data().ok());
            entries.unwrap_or_default().chunks_exact(size).any(|entry| {
                entry[flags] & REQUIRES_FLAG != 0 && entry[data] & UNIFIED_SHARED_MEMORY != 0
            })
        });
        Self {
            architecture: Architecture::embedded_in(program),
            unified_shared_memory,
        }
    }
}
