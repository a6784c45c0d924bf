//! Which bits of an allocation hold a value that something gave them.

use std::{
    ops::Range,
    sync::{
        OnceLock,
        atomic::{AtomicBool, AtomicU8, Ordering::Relaxed},
    },
};

use super::{ByteSet, allocation::PAGE, bits, bytes::Words};

/// The defined bits of each byte of a page.
type PartialPage = Box<[AtomicU8]>;

pub(super) struct Definedness {
    size: usize,
    /// A bit for each byte, which is set if all of the byte is defined. `None` if nothing is tracked.
    whole: Option<Words>,
    /// Only bit-fields and the like define a part of a byte, so few pages have this.
    partial: OnceLock<Box<[OnceLock<PartialPage>]>>,
    /// If this is false, every byte is defined.
    may_have_gaps: AtomicBool,
    /// The bytes before this one were defined when last seen.
    first_gap: usize,
    has_new_gaps: AtomicBool,
}

/// The state of some bytes, apart from their allocation.
pub(crate) struct Extract {
    /// A bit for each byte.
    whole: Vec<u64>,
    /// The offset and the undefined bits of each byte that is defined in part.
    partial: Vec<(usize, u8)>,
}

impl Extract {
    /// Those of its first page of which no bit is defined.
    pub(super) fn undefined_bytes(&self) -> ByteSet {
        let mut words = std::array::from_fn(|index| self.whole.get(index).map_or(0, |word| !word));
        for (offset, _) in &self.partial {
            words[offset / 64] &= !(1 << (offset % 64));
        }
        ByteSet::from(&words)
    }
}

impl Definedness {
    pub(super) fn new(size: usize, is_tracked: bool) -> Self {
        Self {
            size,
            whole: is_tracked.then(|| Words::zeroed(size / 64 + 2)),
            partial: OnceLock::new(),
            may_have_gaps: is_tracked.into(),
            first_gap: 0,
            has_new_gaps: false.into(),
        }
    }

    #[inline(always)]
    fn with_gaps(&self) -> Option<&Words> {
        self.whole
            .as_ref()
            .filter(|_| self.may_have_gaps.load(Relaxed))
    }

    #[inline(always)]
    pub(super) fn may_have_gaps(&self) -> bool {
        self.may_have_gaps.load(Relaxed)
    }

    #[inline(always)]
    pub(super) fn covers(&self, range: Range<usize>) -> bool {
        let Some(whole) = self.with_gaps() else {
            return true;
        };
        let mut missing = 0;
        bits::for_words(range, |index, mask| {
            missing |= mask & !whole[index].load(Relaxed);
        });
        missing == 0
    }

    #[inline(always)]
    pub(super) fn define(&self, range: Range<usize>) {
        let Some(whole) = self.with_gaps() else {
            return;
        };
        bits::for_words(range, |index, mask| {
            // Another block may own the other bytes of the word.
            if mask == u64::MAX {
                whole[index].store(mask, Relaxed);
            } else if mask & !whole[index].load(Relaxed) != 0 {
                whole[index].fetch_or(mask, Relaxed);
            }
        });
    }

    fn partial_byte(&self, offset: usize) -> Option<&AtomicU8> {
        Some(&self.partial.get()?[offset / PAGE].get()?[offset % PAGE])
    }

    pub(super) fn undefined_bits(&self, offset: usize) -> u8 {
        match self.covers(offset..offset + 1) {
            true => 0,
            false => !self
                .partial_byte(offset)
                .map_or(0, |bits| bits.load(Relaxed)),
        }
    }

    pub(super) fn set_undefined_bits(&self, offset: usize, undefined: u8) {
        if undefined == 0 {
            return self.define(offset..offset + 1);
        }
        self.undefine(offset..offset + 1);
        if undefined != u8::MAX {
            let pages = self
                .partial
                .get_or_init(|| (0..=self.size / PAGE).map(|_| OnceLock::new()).collect());
            let page = pages[offset / PAGE].get_or_init(|| (0..PAGE).map(|_| 0.into()).collect());
            page[offset % PAGE].store(!undefined, Relaxed);
        }
    }

    pub(super) fn undefine(&self, range: Range<usize>) {
        let Some(whole) = &self.whole else {
            return;
        };
        self.may_have_gaps.store(true, Relaxed);
        self.has_new_gaps.store(true, Relaxed);
        bits::for_words(range.clone(), |index, mask| {
            if mask == u64::MAX {
                whole[index].store(0, Relaxed);
            } else {
                whole[index].fetch_and(!mask, Relaxed);
            }
        });
        if self.partial.get().is_some() {
            range
                .filter_map(|offset| self.partial_byte(offset))
                .for_each(|bits| bits.store(0, Relaxed));
        }
    }

    /// Notices when the last gap has been filled, so that accesses need not look any more.
    pub(super) fn look_for_gaps(&mut self) {
        if std::mem::take(self.has_new_gaps.get_mut()) {
            self.first_gap = 0;
        }
        while self.first_gap < self.size
            && self.may_have_gaps()
            && self.covers(self.first_gap..self.size.min(self.first_gap + PAGE))
        {
            self.first_gap += PAGE;
        }
        *self.may_have_gaps.get_mut() &= self.first_gap < self.size;
    }

    /// `None` if all of the range is defined.
    pub(super) fn extract(&self, range: Range<usize>) -> Option<Extract> {
        let words = self.with_gaps().filter(|_| !self.covers(range.clone()))?;
        let whole = range.clone().step_by(64).map(|offset| {
            let [low, high] = [0, 1].map(|next| words[offset / 64 + next].load(Relaxed));
            ((u128::from(high) << 64 | u128::from(low)) >> (offset % 64)) as u64
        });
        let candidates = self.partial.get().map_or(0..0, |_| range.clone());
        let partial = candidates
            .map(|offset| (offset - range.start, self.undefined_bits(offset)))
            .filter(|(_, undefined)| ![0, u8::MAX].contains(undefined));
        Some(Extract {
            whole: whole.collect(),
            partial: partial.collect(),
        })
    }

    pub(super) fn insert(&self, range: Range<usize>, extract: Option<&Extract>) {
        self.define(range.clone());
        let Some(extract) = extract else {
            return;
        };
        for (word, start) in extract.whole.iter().zip(range.clone().step_by(64)) {
            let end = range.end.min(start + 64);
            match *word {
                0 => self.undefine(start..end),
                _ => bits::ones((!word & bits::low((end - start) as u64)).into())
                    .for_each(|byte| self.undefine(start + byte..start + byte + 1)),
            }
        }
        for (offset, undefined) in &extract.partial {
            self.set_undefined_bits(range.start + offset, *undefined);
        }
    }
}
