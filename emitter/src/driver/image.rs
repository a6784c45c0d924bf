//! The container in which an object holds a device's code, for clang's linker wrapper. It is version 1
//! of LLVM's offload binary, which every release from 15 on reads.

pub(super) const OBJECT: u16 = 1;
pub(super) const BITCODE: u16 = 2;

const MAGIC: [u8; 4] = [0x10, 0xff, 0x10, 0xad];
const VERSION: u32 = 1;
const OPENMP: u16 = 1;
const HEADER_BYTES: usize = 32;
const ENTRY_BYTES: usize = 40;
const ALIGNMENT: usize = 8;

/// A header, one entry, the offsets of its keys and values, those strings, and the code.
pub(super) fn wrap(kind: u16, triple: &str, architecture: &str, code: &[u8]) -> Vec<u8> {
    let strings = ["triple", triple, "arch", architecture];
    let table_at = HEADER_BYTES + ENTRY_BYTES;
    let (mut offsets, mut end) = (Vec::new(), table_at + strings.len() * size_of::<u64>());
    for string in strings {
        offsets.push(end);
        end += string.len() + 1;
    }
    let code_at = end.next_multiple_of(ALIGNMENT);
    let size = (code_at + code.len()).next_multiple_of(ALIGNMENT);
    let words = |numbers: &[usize]| {
        Vec::from_iter(numbers.iter().flat_map(|own| (*own as u64).to_le_bytes()))
    };
    let flags = 0u32;
    let mut bytes = [
        &MAGIC[..],
        &VERSION.to_le_bytes(),
        &words(&[size, HEADER_BYTES, ENTRY_BYTES]),
        &kind.to_le_bytes(),
        &OPENMP.to_le_bytes(),
        &flags.to_le_bytes(),
        &words(&[table_at, strings.len() / 2, code_at, code.len()]),
        &words(&offsets),
        strings.join("\0").as_bytes(),
    ]
    .concat();
    bytes.resize(code_at, 0);
    bytes.extend(code);
    bytes.resize(size, 0);
    bytes
}
