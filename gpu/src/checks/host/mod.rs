//! The checks between the host and its devices. A process has one set of them.

mod freed;
mod race;
mod stale;
mod unread;

use std::{cell::Cell, ops::Range};

use crate::model::{
    ByteSet, Event, Findings, HostEvent, Interest, Mapping, Observer, PAGE, Request, Scene,
    address, page_of,
};

#[derive(Default)]
pub(crate) struct HostChecks {
    races: race::Races,
    stale: stale::Stale,
    unread: unread::Unread,
    pub(crate) findings: Findings,
}

impl HostChecks {
    pub(crate) fn announce(&mut self, scene: Scene<'_>, event: &HostEvent<'_>) {
        let checks: [&mut dyn Observer; 4] = [
            &mut self.races,
            &mut self.stale,
            &mut self.unread,
            &mut freed::FreedWhileMapped,
        ];
        for check in checks {
            check.observe(&Event::Host(scene, event), &mut self.findings);
        }
    }
}

type Page = [u8; PAGE];

/// An access that begins this far before some bytes may reach them, so the library also watches there.
const MARGIN: u64 = 64;

/// A page's worth of a device's memory.
struct DevicePage {
    bytes: Page,
    undefined: ByteSet,
}

impl DevicePage {
    /// The page may begin before the allocation in which it ends.
    fn at(scene: Scene<'_>, address: u64) -> Self {
        let mut bytes = [0; PAGE];
        let allocation = scene.memory.find(address);
        let undefined = allocation.map_or(ByteSet::Empty, |own| own.read_page(address, &mut bytes));
        Self { bytes, undefined }
    }

    /// A pointer that differs only because each side has its own addresses does not count.
    fn differences(&self, scene: Scene<'_>, host: &Page) -> ByteSet {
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

fn host_page(scene: Scene<'_>, page: u64) -> Option<Page> {
    let mut bytes = [0; PAGE];
    (scene.host.gather(&[whole(page)], &mut bytes) == PAGE).then_some(bytes)
}

/// Calls `each` with the index of each range that the host still has, and with its bytes. None is
/// longer than a page.
fn each_host_range(scene: Scene<'_>, ranges: &[Range<u64>], mut each: impl FnMut(usize, &[u8])) {
    const AT_ONCE: usize = 64;
    thread_local! {
        static BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
    }
    let mut buffer = BUFFER.take();
    buffer.resize(AT_ONCE * PAGE, 0);
    let mut index = 0;
    while index < ranges.len() {
        let batch = &ranges[index..ranges.len().min(index + AT_ONCE)];
        let count = scene.host.gather(batch, &mut buffer);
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

fn each_host_page(scene: Scene<'_>, pages: &[u64], mut each: impl FnMut(usize, &Page)) {
    let ranges = Vec::from_iter(pages.iter().copied().map(whole));
    each_host_range(scene, &ranges, |index, bytes| {
        bytes
            .first_chunk()
            .into_iter()
            .for_each(|page| each(index, page))
    });
}

/// Adds to a recent request, if that is for the bytes just before.
fn watch(findings: &mut Findings, bytes: Range<u64>, interest: Interest) {
    let mut recent = findings.requests.iter_mut().rev().take(2);
    let adjoining = recent.find_map(|request| match request {
        Request::Watch(last, same) if *same == interest && last.end == bytes.start => Some(last),
        _ => None,
    });
    match adjoining {
        Some(last) => last.end = bytes.end,
        None => findings.requests.push(Request::Watch(bytes, interest)),
    }
}

/// The pages stay watched if another mapping has a byte in them, or just after them.
fn unwatch(scene: Scene<'_>, ended: &Mapping, interest: Interest, findings: &mut Findings) {
    let bytes = ended.on_host();
    let is_needed = |page: u64| {
        scene
            .mappings
            .on_host(page..page + PAGE as u64 + MARGIN)
            .next()
            .is_some()
    };
    let (mut first, mut last) = (
        page_of(bytes.start.saturating_sub(MARGIN)),
        page_of(bytes.end - 1),
    );
    while first <= last && is_needed(first) {
        first += PAGE as u64;
    }
    while first <= last && is_needed(last) {
        last -= PAGE as u64;
    }
    if first <= last && scene.mappings.on_host(first..last + 1).next().is_none() {
        findings
            .requests
            .push(Request::Unwatch(first..last + 1, interest));
    }
}
