//! The flags that people build with, as a dimension of a test.

/// The flags of one build. None of them changes what a sound program computes with small integers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct CommonFlags {
    /// None for `-O0`, which is the default.
    pub(crate) level: Option<&'static str>,
    pub(crate) others: Vec<&'static str>,
}

const LEVELS: [&str; 4] = ["-O1", "-O2", "-O3", "-Os"];
const LTO: &str = "-foffload-lto";
const VERSIONS: [&str; 2] = ["-fopenmp-version=52", "-fopenmp-version=60"];
/// How clang rejects the spellings that OpenMP 5.2 removed, such as `declare target to`.
const REMOVED_SPELLINGS: [&str; 2] = ["use 'enter' instead", "was deprecated, use new syntax"];
/// Each flag, with its chance in percent.
const SWITCHES: [(&str, usize); 4] = [("-g", 50), (LTO, 25), ("-fPIC", 25), ("-ffast-math", 25)];
/// The first release that Debian has with [`LTO`] and both [`VERSIONS`].
const FIRST_WITH_ALL: u32 = 19;

impl CommonFlags {
    pub(crate) const USUAL_LEVEL: &str = "-O2";

    /// `below` gives a random number that is less than its argument.
    pub(crate) fn drawn(is_optimized: bool, mut below: impl FnMut(usize) -> usize) -> Self {
        let level = is_optimized.then(|| LEVELS[below(LEVELS.len())]);
        let switches = SWITCHES.into_iter().filter(|own| below(100) < own.1);
        let mut others = Vec::from_iter(switches.map(|(flag, _)| flag));
        others.extend(VERSIONS.get(below(3 * VERSIONS.len())));
        Self { level, others }
    }

    /// The flags that these words always give.
    pub(crate) fn named_by(words: &str) -> Self {
        let bytes = *blake3::hash(words.as_bytes()).as_bytes();
        let is_optimized = bytes[0].is_multiple_of(2);
        let mut pairs = bytes[2..].chunks_exact(2);
        let mut next = || {
            pairs
                .next()
                .map_or(0, |own| u16::from_le_bytes([own[0], own[1]]))
        };
        Self::drawn(is_optimized, |limit| usize::from(next()) % limit)
    }

    /// Drops those that this release of LLVM lacks.
    pub(crate) fn suit(&mut self, release: u32) {
        if release < FIRST_WITH_ALL {
            self.others.retain(|own| *own != LTO);
            self.drop_version();
        }
    }

    pub(crate) fn drop_version(&mut self) {
        self.others.retain(|own| !VERSIONS.contains(own));
    }

    /// Whether a compiler's first error is for a spelling that their version of OpenMP has removed.
    pub(crate) fn is_too_new_for(&self, diagnostics: &str) -> bool {
        let first = diagnostics.lines().find(|line| line.contains("error: "));
        let is_removed = |line: &str| REMOVED_SPELLINGS.iter().any(|own| line.contains(own));
        self.is_after_openmp_51() && first.is_some_and(is_removed)
    }

    /// Whether they ask for a version of OpenMP after 5.1, which is clang's default.
    pub(crate) fn is_after_openmp_51(&self) -> bool {
        self.others.iter().any(|own| VERSIONS.contains(own))
    }

    pub(crate) fn words(&self) -> impl Iterator<Item = &'static str> {
        self.level.into_iter().chain(self.others.iter().copied())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn names_reach_each_level_with_each_other_flag() {
        let all = (0..400).map(|number| CommonFlags::named_by(&number.to_string()));
        let pairs = all.flat_map(|own| own.others.into_iter().map(move |flag| (own.level, flag)));
        let flags = SWITCHES.len() + VERSIONS.len();
        assert_eq!(
            pairs.collect::<HashSet<_>>().len(),
            (LEVELS.len() + 1) * flags
        );
    }
}
