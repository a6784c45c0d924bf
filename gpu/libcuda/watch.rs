//! The pages that offgpu wants to hear about, and which of their bytes must not be read.

use std::{
    ops::Range,
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::Relaxed},
    },
};

use crate::{
    heap,
    hook::{FILTER_PAGES, WIDEST_FILTERED},
    protocol::{
        change,
        watch::{COPIED, MAPPED, RACY, STALE},
    },
    system::lock,
};

pub(crate) const PAGE: u64 = 4096;
/// The page's marks are up to date.
const HAS_MARKS: u8 = 16;
/// Every page has it. The masks do during a survey.
pub(crate) const SURVEYED: u8 = 32;

/// What instrumented code looks at: the flags of all pages that share an index, and the two masks.
pub(crate) static FILTER: [AtomicU8; FILTER_PAGES + 2] = {
    let mut filter = [const { AtomicU8::new(SURVEYED) }; _];
    filter[FILTER_PAGES] = AtomicU8::new(0);
    filter[FILTER_PAGES + 1] = AtomicU8::new(0);
    filter
};
static READ_MASK: &AtomicU8 = &FILTER[FILTER_PAGES];
static WRITE_MASK: &AtomicU8 = &FILTER[FILTER_PAGES + 1];
static REGIONS: [OnceLock<Box<Region>>; 1 << 15] = [const { OnceLock::new() }; _];
static IN_USE: Mutex<Vec<&Region>> = Mutex::new(Vec::new());
static HAS_RACY_PAGES: AtomicBool = AtomicBool::new(false);

/// As many pages as the filter has.
struct Region {
    flags: Box<[AtomicU8]>,
    marks: [OnceLock<Chunk>; FILTER_PAGES / CHUNK],
}

/// The marks of `CHUNK` pages.
type Chunk = Box<[OnceLock<Box<Marks>>]>;
const CHUNK: usize = 1024;

type Bits = [AtomicU64; PAGE as usize / 64];

pub(crate) struct Marks {
    stale: Bits,
    undefined: Bits,
}

fn index(address: u64) -> usize {
    (address / PAGE) as usize % FILTER_PAGES
}

fn region(address: u64) -> Option<&'static OnceLock<Box<Region>>> {
    REGIONS.get((address / PAGE) as usize / FILTER_PAGES)
}

fn pages(bytes: Range<u64>) -> impl Iterator<Item = u64> {
    (bytes.start - bytes.start % PAGE..bytes.end).step_by(PAGE as usize)
}

#[inline]
pub(crate) fn flags(address: u64) -> u8 {
    let region = region(address).and_then(OnceLock::get);
    region.map_or(0, |region| region.flags[index(address)].load(Relaxed))
}

/// Those of its flags, and `SURVEYED`, for which a write is noted now.
#[inline]
pub(crate) fn reasons(flags: u8) -> u8 {
    (flags | SURVEYED) & WRITE_MASK.load(Relaxed)
}

/// `choice` says whether to watch the mapped pages, and whether all.
pub(crate) fn choose(choice: impl Fn() -> (bool, bool)) {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = lock(&ONE_AT_A_TIME);
    let (mapped, all) = choice();
    let chosen = if mapped { MAPPED } else { 0 } | if all { SURVEYED } else { 0 };
    READ_MASK.store(RACY | STALE | chosen, Relaxed);
    WRITE_MASK.store(COPIED | RACY | STALE | chosen, Relaxed);
}

pub(crate) fn has_racy_pages() -> bool {
    HAS_RACY_PAGES.load(Relaxed)
}

/// It runs only during a call to offgpu, and so on one thread at a time.
pub(crate) fn change(mut words: &[[u8; 8]]) {
    while let Some((first, rest)) = words.split_first_chunk() {
        let [change, address, length, flags] = first.map(u64::from_le_bytes);
        words = rest;
        match change {
            change::SET => set(address..address + length, flags as u8),
            change::CLEAR => clear(address..address + length, flags as u8),
            _ => {
                debug_assert_eq!(change, change::MARK);
                mark(
                    address,
                    words.split_off(..length as usize).unwrap_or_default(),
                );
            }
        }
    }
}

fn set(bytes: Range<u64>, flags: u8) {
    READ_MASK.fetch_or(RACY | STALE, Relaxed);
    WRITE_MASK.fetch_or(COPIED | RACY | STALE, Relaxed);
    HAS_RACY_PAGES.fetch_or(flags & RACY != 0, Relaxed);
    heap::watch(bytes.clone());
    let (margin, outdated) = match flags {
        STALE => (0, HAS_MARKS),
        _ => (WIDEST_FILTERED - 1, 0),
    };
    for page in pages(bytes.start.saturating_sub(margin)..bytes.end) {
        let Some(slot) = region(page) else {
            return;
        };
        let is_new = slot.get().is_none();
        let region = slot.get_or_init(|| {
            Box::new(Region {
                flags: std::iter::repeat_n(0, FILTER_PAGES)
                    .map(AtomicU8::new)
                    .collect(),
                marks: [const { OnceLock::new() }; _],
            })
        });
        if is_new {
            lock(&IN_USE).push(region);
        }
        let own = &region.flags[index(page)];
        own.store(own.load(Relaxed) & !outdated | flags, Relaxed);
        FILTER[index(page)].fetch_or(flags, Relaxed);
    }
}

fn clear(bytes: Range<u64>, flags: u8) {
    HAS_RACY_PAGES.fetch_and(flags & RACY == 0, Relaxed);
    let in_use = lock(&IN_USE);
    for page in pages(bytes) {
        if let Some(region) = region(page).and_then(OnceLock::get) {
            region.flags[index(page)].fetch_and(!flags, Relaxed);
            let sharing = in_use
                .iter()
                .map(|other| other.flags[index(page)].load(Relaxed));
            FILTER[index(page)].store(
                sharing.fold(SURVEYED, |all, own| all | own) & !HAS_MARKS,
                Relaxed,
            );
        }
    }
}

pub(crate) fn lacks_marks(flags: u8) -> bool {
    flags & (STALE | HAS_MARKS) == STALE
}

fn marks_of(address: u64) -> Option<&'static Marks> {
    let chunk = &region(address)?.get()?.marks[index(address) / CHUNK];
    let chunk = chunk.get_or_init(|| (0..CHUNK).map(|_| OnceLock::new()).collect());
    Some(chunk[index(address) % CHUNK].get_or_init(|| {
        Box::new(Marks {
            stale: [const { AtomicU64::new(0) }; _],
            undefined: [const { AtomicU64::new(0) }; _],
        })
    }))
}

#[inline]
pub(crate) fn marks(address: u64, flags: u8) -> Option<&'static Marks> {
    (flags & (STALE | HAS_MARKS) == STALE | HAS_MARKS).then(|| marks_of(address))?
}

/// Marks that are there already stay, since they know of writes that offgpu has yet to hear of.
fn mark(page: u64, bits: &[[u8; 8]]) {
    if !lacks_marks(flags(page)) {
        return;
    } else if bits.is_empty() {
        return clear(page..page + 1, STALE);
    }
    if let Some((marks, region)) = marks_of(page).zip(region(page).and_then(OnceLock::get)) {
        let words = marks.stale.iter().chain(&marks.undefined);
        for (word, bytes) in words.zip(bits) {
            word.store(u64::from_le_bytes(*bytes), Relaxed);
        }
        region.flags[index(page)].fetch_or(HAS_MARKS, Relaxed);
    }
}

/// The index of each word that has a bit for some of these bytes of one page, with those bits.
#[inline]
pub(crate) fn words(bytes: Range<u64>) -> impl Iterator<Item = (usize, u64)> {
    let (first, last) = (bytes.start % PAGE, (bytes.end - 1) % PAGE);
    (first / 64..last / 64 + 1).map(move |word| {
        let from = u64::MAX << first.saturating_sub(64 * word);
        let to = u64::MAX >> (64 * word + 63).saturating_sub(last);
        (word as usize, from & to)
    })
}

impl Marks {
    /// Whether a byte is stale, or all of a value of `element` bytes is undefined.
    #[inline]
    pub(crate) fn forbid(&self, bytes: Range<u64>, element: u64) -> bool {
        let any = |bits: &Bits| {
            words(bytes.clone()).any(|(index, mask)| bits[index].load(Relaxed) & mask != 0)
        };
        let is_undefined = |start: u64| {
            start + element <= bytes.end
                && words(start..start + element)
                    .all(|(index, mask)| self.undefined[index].load(Relaxed) & mask == mask)
        };
        any(&self.stale)
            || element > 0
                && any(&self.undefined)
                && bytes.clone().step_by(element as usize).any(is_undefined)
    }

    #[inline]
    pub(crate) fn remove(&self, bytes: Range<u64>) {
        for bits in [&self.stale, &self.undefined] {
            for (index, mask) in words(bytes.clone()) {
                let word = &bits[index];
                if word.load(Relaxed) & mask != 0 {
                    word.fetch_and(!mask, Relaxed);
                }
            }
        }
    }
}
