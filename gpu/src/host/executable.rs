//! What the files of a running program say about the GPU that it needs.

use std::{collections::BTreeSet, fs, path::Path};

use object::{Object, ObjectSection, ReadCache, read::elf::ElfFile64};

use crate::nvidia::Architecture;

/// For each layout of an offload entry: its section, its size, and the offsets of its flags and
/// its data. Releases before 19 keep `requires` in code.
const ENTRY_LAYOUTS: [(&str, usize, usize, usize); 2] = [
    ("llvm_offload_entries", 56, 12, 40),
    ("omp_offloading_entries", 32, 24, 28),
];
const REQUIRES_FLAG: u8 = 0x10;
const UNIFIED_SHARED_MEMORY: u8 = 0x8;

/// That of the first image in the program's own file.
pub(super) fn architecture(process: &Path) -> Option<Architecture> {
    Architecture::embedded_in(&fs::read(process.join("exe")).ok()?)
}

/// Whether the program, or a library that it has loaded, `requires unified_shared_memory`.
pub(super) fn requires_unified_memory(process: &Path) -> bool {
    let maps = fs::read(process.join("maps")).unwrap_or_default();
    let maps = String::from_utf8_lossy(&maps);
    let libraries = maps
        .lines()
        .filter(|line| line.contains(" r-xp "))
        .filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
    let program = process.join("exe");
    let files = BTreeSet::from_iter(libraries.chain([&*program]));
    files
        .into_iter()
        .any(|file| has_requirement(file) == Some(true))
}

fn has_requirement(path: &Path) -> Option<bool> {
    let contents = ReadCache::new(fs::File::open(path).ok()?);
    let file = ElfFile64::<object::Endianness, _>::parse(&contents).ok()?;
    Some(ENTRY_LAYOUTS.iter().any(|&(name, size, flags, data)| {
        let entries = file.section_by_name(name).and_then(|own| own.data().ok());
        entries.unwrap_or_default().chunks_exact(size).any(|entry| {
            entry[flags] & REQUIRES_FLAG != 0 && entry[data] & UNIFIED_SHARED_MEMORY != 0
        })
    }))
}
