//! Words as sets of bits.

use std::ops::Range;

/// The positions of the bits that are set, from the lowest.
#[inline(always)]
pub(crate) fn ones(mut word: u128) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (word != 0).then_some(word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(position)
    })
}

/// A word whose lowest `count` bits are set.
#[inline(always)]
pub(crate) fn low(count: u64) -> u64 {
    if count >= 64 {
        u64::MAX
    } else {
        (1 << count) - 1
    }
}

/// Calls `each` with the index of every word of a bitmap that holds some of these bits, and with
/// those bits.
#[inline(always)]
pub(crate) fn for_words(bits: Range<usize>, mut each: impl FnMut(usize, u64)) {
    if bits.is_empty() {
        return;
    }
    let last = (bits.end - 1) / 64;
    let mut mask = u64::MAX << (bits.start % 64);
    for index in bits.start / 64..last {
        each(index, mask);
        mask = u64::MAX;
    }
    each(last, mask & u64::MAX >> (63 - (bits.end - 1) % 64));
}

/// From the first byte of a word that is not zero to the last.
pub(crate) fn nonzero_bytes(word: u64) -> Range<u8> {
    match word {
        0 => 0..0,
        _ => (word.trailing_zeros() / 8) as u8..(word.ilog2() / 8 + 1) as u8,
    }
}
