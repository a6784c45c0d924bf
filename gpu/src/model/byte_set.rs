//! Some of the bytes of one page.

use std::ops::{BitAnd, BitOr, Range, Sub};

use super::{PAGE, bits};

const WORDS: usize = PAGE / 64;
pub(crate) type PageBits = [u64; WORDS];

/// Most pages are touched wholly or not at all, and then need no bits.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum ByteSet {
    #[default]
    Empty,
    Full,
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

impl From<&PageBits> for ByteSet {
    fn from(words: &PageBits) -> Self {
        let (any, all) = words
            .iter()
            .fold((0, u64::MAX), |(any, all), word| (any | word, all & word));
        match (any, all) {
            (0, _) => Self::Empty,
            (_, u64::MAX) => Self::Full,
            _ => Self::Part(Box::new(*words)),
        }
    }
}

impl From<Range<usize>> for ByteSet {
    fn from(offsets: Range<usize>) -> Self {
        if offsets.len() == PAGE {
            return Self::Full;
        }
        let mut words = [0; WORDS];
        bits::for_words(offsets, |index, mask| words[index] = mask);
        Self::from(&words)
    }
}

impl ByteSet {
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

    pub(crate) fn words(&self) -> &PageBits {
        match self {
            Self::Empty => &[0; WORDS],
            Self::Full => &[u64::MAX; WORDS],
            Self::Part(words) => words,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        matches!(self, Self::Empty)
    }

    pub(crate) fn meets(&self, other: &Self) -> bool {
        let common = || {
            self.words()
                .iter()
                .zip(other.words())
                .fold(0, |all, (own, other)| all | own & other)
        };
        !self.is_empty() && !other.is_empty() && common() != 0
    }

    /// Returns whether any are left.
    pub(crate) fn remove(&mut self, other: &Self) -> bool {
        if self.meets(other) {
            *self = &*self - other;
        }
        !self.is_empty()
    }

    pub(crate) fn contains(&self, offset: usize) -> bool {
        self.words()[offset / 64] >> (offset % 64) & 1 != 0
    }

    pub(crate) fn offsets(&self) -> impl Iterator<Item = usize> {
        let words = self.words().iter().enumerate();
        words.flat_map(|(index, word)| bits::ones((*word).into()).map(move |bit| 64 * index + bit))
    }

    pub(crate) fn first(&self) -> Option<usize> {
        let index = self
            .words()
            .iter()
            .position(|word| *word != 0 || self.is_empty())?;
        (!self.is_empty()).then(|| 64 * index + self.words()[index].trailing_zeros() as usize)
    }

    pub(crate) fn count(&self) -> usize {
        self.words()
            .iter()
            .map(|word| word.count_ones() as usize)
            .sum()
    }

    /// The addresses from its first byte to its last, in this page.
    pub(crate) fn hull(&self, page: u64) -> Range<u64> {
        let last = self
            .words()
            .iter()
            .rposition(|word| *word != 0)
            .unwrap_or(0);
        let end = 64 * (last + 1) - self.words()[last].leading_zeros() as usize;
        page + self.first().unwrap_or(0) as u64..page + end as u64
    }

    /// Moves each byte up by less than a page. The second set is that of the next page.
    pub(crate) fn shifted(&self, distance: usize) -> [Self; 2] {
        if distance == 0 || self.is_empty() {
            return [self.clone(), Self::Empty];
        }
        let mut both = [[0; WORDS]; 2];
        let moved = &mut both.as_flattened_mut()[distance / 64..];
        for (index, word) in self.words().iter().enumerate() {
            let wide = u128::from(*word) << (distance % 64);
            moved[index] |= wide as u64;
            moved[index + 1] = (wide >> 64) as u64;
        }
        both.each_ref().map(Self::from)
    }

    fn combine(&self, other: &Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        let (own, others) = (self.words(), other.words());
        let (part, outcomes) = match (self, other) {
            (Self::Part(_), Self::Part(_)) => {
                return Self::from_words(|index| combine(own[index], others[index]));
            }
            (Self::Part(_), _) => (self, [0, u64::MAX].map(|word| combine(word, others[0]))),
            (_, Self::Part(_)) => (other, [0, u64::MAX].map(|word| combine(own[0], word))),
            _ => (self, [combine(own[0], others[0]); 2]),
        };
        // What becomes of the bytes that are not in the part, and of those that are.
        match outcomes.map(|word| word != 0) {
            [false, false] => Self::Empty,
            [true, true] => Self::Full,
            [false, true] => part.clone(),
            [true, false] => Self::from_words(|index| !part.words()[index]),
        }
    }
}

impl BitAnd for &ByteSet {
    type Output = ByteSet;

    fn bitand(self, other: Self) -> ByteSet {
        self.combine(other, |own, other| own & other)
    }
}

impl BitOr for &ByteSet {
    type Output = ByteSet;

    fn bitor(self, other: Self) -> ByteSet {
        self.combine(other, |own, other| own | other)
    }
}

impl Sub for &ByteSet {
    type Output = ByteSet;

    fn sub(self, other: Self) -> ByteSet {
        self.combine(other, |own, other| own & !other)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn it_agrees_with_a_set_of_offsets() {
        let mut random = fastrand::Rng::with_seed(1);
        let list = |set: &ByteSet| BTreeSet::from_iter(set.offsets());
        for round in 0..100 {
            let mut page = [0; PAGE];
            let start = random.usize(..PAGE) * (round % 2);
            let end = if round % 3 == 0 {
                PAGE
            } else {
                random.usize(start..=PAGE)
            };
            (0..round % 7 * 300).for_each(|_| page[random.usize(..PAGE)] = random.u8(..));
            let (one, other) = (
                ByteSet::from(start..end),
                ByteSet::differences(&page, &[0; PAGE]),
            );
            assert_eq!(list(&one), (start..end).collect());
            assert_eq!(
                list(&other),
                (0..PAGE).filter(|at| page[*at] != 0).collect()
            );
            assert_eq!(list(&(&one & &other)), &list(&one) & &list(&other));
            assert_eq!(list(&(&one | &other)), &list(&one) | &list(&other));
            assert_eq!(list(&(&one - &other)), &list(&one) - &list(&other));
            let distance = random.usize(..PAGE);
            let [low, high] = other.shifted(distance);
            let moved = low.offsets().chain(high.offsets().map(|at| at + PAGE));
            assert!(moved.eq(other.offsets().map(|at| at + distance)));
        }
    }
}
