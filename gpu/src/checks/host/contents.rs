//! Reads the two sides' bytes, and compares them.

use std::{cell::Cell, ops::Range, thread};

use crate::model::{ByteSet, HostMemory, PAGE, Scene, address};

pub(super) type Page = [u8; PAGE];

/// A page's worth of a device's memory.
pub(super) struct DevicePage {
    pub(super) bytes: Page,
    pub(super) undefined: ByteSet,
}

impl DevicePage {
    /// The page may begin before the allocation in which it ends.
    pub(super) fn at(scene: Scene<'_>, address: u64) -> Self {
        let mut bytes = [0; PAGE];
        let allocation = scene.memory.find(address);
        let undefined = allocation.map_or(ByteSet::Empty, |own| own.read_page(address, &mut bytes));
        Self { bytes, undefined }
    }

    /// A pointer that differs only because each side has its own addresses does not count.
    pub(super) fn differences(&self, scene: Scene<'_>, host: &Page) -> ByteSet {
        let differences = ByteSet::differences(&self.bytes, host);
        if differences.is_empty() {
            return differences;
        }
        let is_pointer = |word: &[u8; 8]| {
            let value = u64::from_le_bytes(*word);
            let is_data = || {
                scene
                    .memory
                    .find(value)
                    .is_some_and(|own| value.wrapping_sub(own.base) <= own.size as u64)
            };
            address::is_code(value) && value >> 48 & 0xfff == 0 || is_data()
        };
        let pointers = ByteSet::from_words(|index| {
            let words = self.bytes.as_chunks().0[8 * index..][..8].iter().rev();
            words.fold(0, |all, word| {
                all << 8 | if is_pointer(word) { 0xff } else { 0 }
            })
        });
        &differences - &pointers
    }
}

fn whole(page: u64) -> Range<u64> {
    page..page + PAGE as u64
}

pub(super) fn host_page(scene: Scene<'_>, page: u64) -> Option<Page> {
    let mut bytes = [0; PAGE];
    (scene.host.gather(&[whole(page)], &mut bytes) == PAGE).then_some(bytes)
}

/// Calls `each` with the index of each range that the host still has, and with its bytes. None is
/// longer than a page.
fn each_host_range(
    host: &dyn HostMemory,
    ranges: &[Range<u64>],
    mut each: impl FnMut(usize, &[u8]),
) {
    const AT_ONCE: usize = 64;
    thread_local! {
        static BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
    }
    let mut buffer = BUFFER.take();
    buffer.resize(AT_ONCE * PAGE, 0);
    let mut index = 0;
    while index < ranges.len() {
        let batch = &ranges[index..ranges.len().min(index + AT_ONCE)];
        let count = host.gather(batch, &mut buffer);
        let mut bytes = &buffer[..count];
        for range in batch {
            index += 1;
            let Some(own) = bytes.split_off(..(range.end - range.start) as usize) else {
                break;
            };
            each(index - 1, own);
        }
    }
    BUFFER.set(buffer);
}

pub(super) fn each_host_page(scene: Scene<'_>, pages: &[u64], mut each: impl FnMut(usize, &Page)) {
    let ranges = Vec::from_iter(pages.iter().copied().map(whole));
    each_host_range(scene.host, &ranges, |index, bytes| {
        bytes
            .first_chunk()
            .into_iter()
            .for_each(|page| each(index, page))
    });
}

/// Says for each address whether the host has those bytes there. It uses up to `jobs` threads.
pub(super) fn host_has(host: &dyn HostMemory, expected: &[(u64, &[u8])], jobs: usize) -> Vec<bool> {
    /// Fewer pages are not worth a thread.
    const LEAST_SHARE: usize = 512;
    let compare = |expected: &[(u64, &[u8])], answers: &mut [bool]| {
        let ranges = expected
            .iter()
            .map(|(start, bytes)| *start..start + bytes.len() as u64);
        each_host_range(host, &Vec::from_iter(ranges), |index, bytes| {
            answers[index] = bytes == expected[index].1
        });
    };
    let mut answers = vec![false; expected.len()];
    let share = expected.len().div_ceil(jobs).max(LEAST_SHARE);
    let mut shares = expected.chunks(share).zip(answers.chunks_mut(share));
    thread::scope(|scope| {
        let own = shares.next();
        for (expected, answers) in shares {
            // If there is no thread to be had, the answers stay "no", and the caller looks again.
            let _ = thread::Builder::new().spawn_scoped(scope, move || compare(expected, answers));
        }
        own.into_iter()
            .for_each(|(expected, answers)| compare(expected, answers));
    });
    answers
}
