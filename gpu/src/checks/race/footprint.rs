//! A bit for each byte that some accesses have touched, for each kind of access.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::trace::Record;
use crate::model::{Action, ByteSet, Direction, PageBits, Scope, Touches, bits};

const PAGE: u64 = 4096;
/// A page that has this many may have had more.
pub(super) const MOST_INSTRUCTIONS: usize = 32;

/// A set of kinds of access, as another block sees them.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Kinds(pub(super) u8);

impl Kinds {
    pub(super) const READ: Self = Self(1);
    const WRITE: Self = Self(2);
    const ATOMIC_READ: Self = Self(4);
    const ATOMIC_WRITE: Self = Self(8);
    pub(super) const COUNT: usize = 4;

    pub(super) fn of(action: Action) -> Self {
        match (action.direction, action.atomic) {
            (Direction::Read, Some(Scope::Device)) => Self::ATOMIC_READ,
            (Direction::Write, Some(Scope::Device)) => Self::ATOMIC_WRITE,
            (Direction::Read, _) => Self::READ,
            (Direction::Write, _) => Self::WRITE,
        }
    }

    /// That of a single kind.
    pub(super) fn index(self) -> usize {
        self.0.ilog2() as usize
    }

    /// Those that can race with this one.
    pub(super) fn rivals(self) -> Self {
        Self(match self {
            Self::READ => Self::WRITE.0 | Self::ATOMIC_WRITE.0,
            Self::ATOMIC_READ => Self::WRITE.0,
            Self::ATOMIC_WRITE => Self::READ.0 | Self::WRITE.0,
            _ => 15,
        })
    }
}

#[derive(Default)]
pub(super) struct Page {
    touched: [Option<Box<PageBits>>; Kinds::COUNT],
    /// The numbers of the records that were first to touch something here.
    pub(super) records: Vec<u32>,
    /// The instructions of those that read, and of those that write.
    pub(super) instructions: [SmallVec<[u32; 4]>; 2],
    /// How many of the records have been taken.
    taken: usize,
}

impl Page {
    pub(super) fn touches(&self) -> Touches {
        let [read, written, atomic_read, atomic_written] = self
            .touched
            .each_ref()
            .map(|bits| bits.as_deref().map_or(ByteSet::Empty, ByteSet::from));
        let atomic = &atomic_read | &atomic_written;
        Touches {
            atomic: &(&atomic - &read) - &written,
            // An atomic update reads too.
            read: &read | &atomic,
            written: &written | &atomic_written,
            instructions: [None; 2],
        }
    }
}

/// By an allocation's serial number and the page's index in it.
#[derive(Default)]
pub(super) struct Footprint(pub(super) FxHashMap<(u32, u32), Page>);

/// Calls `each` with the index of each page that the record touches, and a range in that page.
#[inline(always)]
fn each_piece(record: &Record, mut each: impl FnMut(u32, Range<usize>)) {
    record.each_range(|Range { mut start, end }| {
        while start < end {
            let page = start / PAGE;
            let stop = end.min((page + 1) * PAGE);
            each(
                page as u32,
                (start % PAGE) as usize..(stop - page * PAGE) as usize,
            );
            start = stop;
        }
    });
}

type Pieces = SmallVec<[Range<usize>; 4]>;

impl Footprint {
    /// Returns how many of the record's bytes are new. Each page with such bytes lists `number`.
    pub(super) fn add(&mut self, record: &Record, number: Option<u32>) -> u64 {
        let kind = Kinds::of(record.action).index();
        let mut total = 0;
        // A record of an unrolled loop has many small pieces in a row, which share one look-up.
        let mut pieces = Pieces::new();
        let mut add = |index: u32, pieces: &mut Pieces| {
            let page = self.0.entry((record.serial, index)).or_default();
            let touched = page.touched[kind].get_or_insert_with(|| Box::new([0; _]));
            let mut new = 0;
            for range in pieces.drain(..) {
                bits::for_words(range, |word, mask| {
                    new += match mask & !touched[word] {
                        0 => 0,
                        // Counting bits is slow on the oldest x86_64, and a mask has no holes.
                        all if all == mask => 64 - mask.leading_zeros() - mask.trailing_zeros(),
                        some => some.count_ones(),
                    };
                    touched[word] |= mask;
                });
            }
            if new > 0 && page.records.last() != number.as_ref() {
                page.records.extend(number);
                let known = &mut page.instructions[record.action.direction as usize];
                if known.len() < MOST_INSTRUCTIONS && !known.contains(&record.point.pc) {
                    known.push(record.point.pc);
                }
            }
            total += u64::from(new);
        };
        let mut last = None;
        each_piece(record, |index, range| {
            if let Some(last) = last.replace(index).filter(|last| *last != index) {
                add(last, &mut pieces);
            }
            pieces.push(range);
        });
        if let Some(last) = last {
            add(last, &mut pieces);
        }
        total
    }

    /// The pages in which the record touches a byte that one of these kinds has touched.
    pub(super) fn collisions(&self, record: &Record, kinds: Kinds) -> Vec<u32> {
        let mut found = Vec::new();
        each_piece(record, |index, range| {
            let Some(page) = self.0.get(&(record.serial, index)) else {
                return;
            };
            let mut common = 0;
            for touched in bits::ones(kinds.0.into()).flat_map(|kind| &page.touched[kind]) {
                bits::for_words(range.clone(), |word, mask| common |= touched[word] & mask);
            }
            if common != 0 && found.last() != Some(&index) {
                found.push(index);
            }
        });
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The page's offsets, and the records that it has listed since the last call.
    pub(super) fn take_records(&mut self, serial: u32, index: u32) -> (Range<u64>, Vec<u32>) {
        let page = self.0.entry((serial, index)).or_default();
        let start = u64::from(index) * PAGE;
        let taken = std::mem::replace(&mut page.taken, page.records.len());
        (start..start + PAGE, page.records[taken..].to_vec())
    }
}
