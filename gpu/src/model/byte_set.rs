//! Some of the bytes of one page.

use std::{
    borrow::Cow,
    ops::{BitAnd, BitOr, Range, Sub},
};

use super::{PAGE, bits};

const WORDS: usize = PAGE / 64;
pub(crate) type PageBits = [u64; WORDS];

/// The bytes of most sets adjoin, and then need no bits.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum ByteSet {
    #[default]
    Empty,
    /// From the first offset up to the second, which is greater.
    Span(u16, u16),
    /// It has a gap.
    Part(Box<PageBits>),
}

/// The address of each page that has some of these bytes, and their offsets in it.
pub(crate) fn pages(bytes: Range<u64>) -> impl Iterator<Item = (u64, Range<usize>)> {
    let first = if bytes.is_empty() {
        bytes.end
    } else {
        page_of(bytes.start)
    };
    (first..bytes.end).step_by(PAGE).map(move |page| {
        let end = (bytes.end - page).min(PAGE as u64);
        (
            page,
            bytes.start.saturating_sub(page) as usize..end as usize,
        )
    })
}

pub(crate) fn page_of(address: u64) -> u64 {
    address - address % PAGE as u64
}

/// From the first bit that is set to the last.
fn bounds(words: &PageBits) -> Option<Range<usize>> {
    let first = words.iter().position(|word| *word != 0)?;
    let last = words.iter().rposition(|word| *word != 0)?;
    let start = 64 * first + words[first].trailing_zeros() as usize;
    Some(start..64 * (last + 1) - words[last].leading_zeros() as usize)
}

impl From<&PageBits> for ByteSet {
    fn from(words: &PageBits) -> Self {
        let Some(bounds) = bounds(words) else {
            return Self::Empty;
        };
        let mut gaps = 0;
        bits::for_words(bounds.clone(), |index, mask| gaps |= mask & !words[index]);
        match gaps {
            0 => bounds.into(),
            _ => Self::Part(Box::new(*words)),
        }
    }
}

impl From<Range<usize>> for ByteSet {
    fn from(offsets: Range<usize>) -> Self {
        match offsets.is_empty() {
            true => Self::Empty,
            false => Self::Span(offsets.start as u16, offsets.end as u16),
        }
    }
}

impl ByteSet {
    pub(crate) const FULL: Self = Self::Span(0, PAGE as u16);

    pub(crate) fn from_words(word: impl FnMut(usize) -> u64) -> Self {
        Self::from(&std::array::from_fn(word))
    }

    /// Those of a page that are among these addresses.
    pub(crate) fn within(page: u64, bytes: &Range<u64>) -> Self {
        let offset = |address: u64| address.saturating_sub(page).min(PAGE as u64) as usize;
        Self::from(offset(bytes.start)..offset(bytes.end))
    }

    pub(crate) fn differences(one: &[u8; PAGE], other: &[u8; PAGE]) -> Self {
        if one == other {
            return Self::Empty;
        }
        let [one, other] = [one, other].map(|page| page.as_chunks::<8>().0);
        let of_eight = |index: usize| {
            const LOW: u64 = 0x7f7f_7f7f_7f7f_7f7f;
            let both = u64::from_le_bytes(one[index]) ^ u64::from_le_bytes(other[index]);
            let tops = (((both & LOW) + LOW) | both) & !LOW;
            // The product gathers the top bit of each byte in its highest byte.
            tops.wrapping_mul(0x0002_0408_1020_4081) >> 56
        };
        Self::from_words(|word| {
            (0..8).fold(0, |all, part| all | of_eight(8 * word + part) << (8 * part))
        })
    }

    pub(crate) fn words(&self) -> Cow<'_, PageBits> {
        match self {
            Self::Part(words) => Cow::Borrowed(words),
            _ => {
                let mut words = [0; WORDS];
                bits::for_words(self.bounds(), |index, mask| words[index] = mask);
                Cow::Owned(words)
            }
        }
    }

    /// The offsets from its first byte to its last.
    pub(crate) fn bounds(&self) -> Range<usize> {
        match self {
            Self::Empty => 0..0,
            Self::Span(start, end) => usize::from(*start)..usize::from(*end),
            Self::Part(words) => bounds(words).unwrap_or_default(),
        }
    }

    /// The same as addresses, in this page.
    pub(crate) fn hull(&self, page: u64) -> Range<u64> {
        let bounds = self.bounds();
        page + bounds.start as u64..page + bounds.end as u64
    }

    pub(crate) fn is_empty(&self) -> bool {
        matches!(self, Self::Empty)
    }

    #[inline]
    pub(crate) fn meets(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Empty, _) | (_, Self::Empty) => false,
            (Self::Span(start, end), Self::Span(from, to)) => start < to && from < end,
            (Self::Part(own), Self::Part(others)) => {
                let both = own.iter().zip(others.iter());
                both.fold(0, |all, (own, other)| all | own & other) != 0
            }
            (Self::Part(words), span) | (span, Self::Part(words)) => {
                let mut common = 0;
                bits::for_words(span.bounds(), |index, mask| common |= words[index] & mask);
                common != 0
            }
        }
    }

    /// Returns whether any are left.
    #[inline]
    pub(crate) fn remove(&mut self, other: &Self) -> bool {
        if self.meets(other) {
            *self = &*self - other;
        }
        !self.is_empty()
    }

    pub(crate) fn contains(&self, offset: usize) -> bool {
        self.meets(&(offset..offset + 1).into())
    }

    pub(crate) fn offsets(&self) -> impl Iterator<Item = usize> {
        let words = self.words().into_owned().into_iter().enumerate();
        words.flat_map(|(index, word)| bits::ones(word.into()).map(move |bit| 64 * index + bit))
    }

    pub(crate) fn first(&self) -> Option<usize> {
        self.bounds().next()
    }

    pub(crate) fn count(&self) -> usize {
        self.words()
            .iter()
            .map(|word| word.count_ones() as usize)
            .sum()
    }

    /// Moves each byte up by less than a page. The second set is that of the next page.
    pub(crate) fn shifted(&self, distance: usize) -> [Self; 2] {
        let Self::Part(words) = self else {
            let moved = self.hull(distance as u64);
            return [0, PAGE as u64].map(|page| Self::within(page, &moved));
        };
        let mut both = [[0; WORDS]; 2];
        let moved = &mut both.as_flattened_mut()[distance / 64..];
        for (index, word) in words.iter().enumerate() {
            let wide = u128::from(*word) << (distance % 64);
            moved[index] |= wide as u64;
            moved[index + 1] = (wide >> 64) as u64;
        }
        both.each_ref().map(Self::from)
    }

    fn combine(&self, other: &Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        let (own, others) = (self.words(), other.words());
        let (own, others) = (own.as_ref(), others.as_ref());
        Self::from_words(|index| combine(own[index], others[index]))
    }
}

impl BitAnd for &ByteSet {
    type Output = ByteSet;

    fn bitand(self, other: Self) -> ByteSet {
        match (self, other) {
            _ if !self.meets(other) => ByteSet::Empty,
            (ByteSet::Span(start, end), ByteSet::Span(from, to)) => {
                ByteSet::Span(*start.max(from), *end.min(to))
            }
            (full, set) | (set, full) if *full == ByteSet::FULL => set.clone(),
            _ => self.combine(other, |own, other| own & other),
        }
    }
}

impl BitOr for &ByteSet {
    type Output = ByteSet;

    fn bitor(self, other: Self) -> ByteSet {
        match (self, other) {
            (ByteSet::Empty, set) | (set, ByteSet::Empty) => set.clone(),
            (ByteSet::Span(start, end), ByteSet::Span(from, to)) if start <= to && from <= end => {
                ByteSet::Span(*start.min(from), *end.max(to))
            }
            _ if *self == ByteSet::FULL || *other == ByteSet::FULL => ByteSet::FULL,
            _ => self.combine(other, |own, other| own | other),
        }
    }
}

impl Sub for &ByteSet {
    type Output = ByteSet;

    fn sub(self, other: Self) -> ByteSet {
        match (self, other) {
            _ if !self.meets(other) => self.clone(),
            _ if *other == ByteSet::FULL => ByteSet::Empty,
            (ByteSet::Span(start, end), ByteSet::Span(from, to)) if from <= start => {
                (usize::from(*to)..usize::from(*end)).into()
            }
            (ByteSet::Span(start, end), ByteSet::Span(from, to)) if end <= to => {
                ByteSet::Span(*start, *from)
            }
            _ => self.combine(other, |own, other| own & !other),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// Empty, full, adjoining or scattered.
    fn any_set(random: &mut fastrand::Rng) -> (ByteSet, BTreeSet<usize>) {
        let mut offset = || match random.u8(..3) {
            0 => random.usize(..=PAGE),
            _ => random.usize(..=4) * PAGE / 4,
        };
        let range = offset()..offset();
        if random.bool() {
            return (range.clone().into(), range.collect());
        }
        let step = random.usize(1..4);
        let offsets = BTreeSet::from_iter(range.step_by(step));
        let page = std::array::from_fn(|at| random.u8(1..) * u8::from(offsets.contains(&at)));
        (ByteSet::differences(&page, &[0; PAGE]), offsets)
    }

    #[test]
    fn it_agrees_with_a_set_of_offsets() {
        let mut random = fastrand::Rng::with_seed(1);
        let check = |set: &ByteSet, offsets: &BTreeSet<usize>| {
            assert!(set.offsets().eq(offsets.iter().copied()));
            assert_eq!(set.first(), offsets.first().copied());
            assert_eq!(set.bounds().next_back(), offsets.last().copied());
            assert_eq!(*set, ByteSet::from(&*set.words()));
        };
        for _ in 0..400 {
            let (one, own) = any_set(&mut random);
            let (other, others) = any_set(&mut random);
            check(&one, &own);
            check(&(&one & &other), &(&own & &others));
            check(&(&one | &other), &(&own | &others));
            check(&(&one - &other), &(&own - &others));
            assert_eq!(one.meets(&other), !own.is_disjoint(&others));
            let distance = random.usize(..PAGE);
            let [low, high] = one.shifted(distance);
            let moved = low.offsets().chain(high.offsets().map(|at| at + PAGE));
            assert!(moved.eq(own.iter().map(|at| at + distance)));
        }
    }
}
