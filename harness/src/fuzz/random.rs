//! The SplitMix64 generator, which gives a seed the same numbers on every machine.

use std::ops::Range;

pub(super) struct Random(pub(super) u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub(super) fn within(&mut self, range: Range<usize>) -> usize {
        range.start + (self.next() % range.len() as u64) as usize
    }

    pub(super) fn number(&mut self, range: Range<u32>) -> u32 {
        self.within(range.start as usize..range.end as usize) as u32
    }

    pub(super) fn percent(&mut self, chance: usize) -> bool {
        self.within(0..100) < chance
    }

    pub(super) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.within(0..choices.len())].clone()
    }

    /// The first choice, and each of the others with its chance in percent.
    pub(super) fn subset<T: Copy>(&mut self, first: T, others: &[(T, usize)]) -> Vec<T> {
        let others = others.iter().filter(|(_, chance)| self.percent(*chance));
        [first]
            .into_iter()
            .chain(others.map(|(choice, _)| *choice))
            .collect()
    }
}
