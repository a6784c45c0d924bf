//! Which instructions the machine has already tried at which positions.

use super::GaveUp;

/// The record's limit, which comes to 256 MB.
const MAX_WORDS: usize = 1 << 25;

/// A bit for each position, and the range of words in which a bit may be set.
#[derive(Default)]
struct Row {
    words: Vec<u64>,
    dirty: Option<(usize, usize)>,
}

/// A row for each instruction, over the positions from `origin` on.
#[derive(Default)]
pub(super) struct Visits {
    rows: Vec<Row>,
    dirty_rows: Vec<usize>,
    words: usize,
    origin: usize,
    furthest: usize,
}

impl Visits {
    pub(super) fn prepare(&mut self, instructions: usize) {
        if self.words > MAX_WORDS / 16 {
            *self = Self::default();
        }
        self.forget(0);
        (self.origin, self.furthest) = (0, 0);
        if self.rows.len() < instructions {
            self.rows.resize_with(instructions, Row::default);
        }
    }

    /// No position before `start` will be entered again.
    pub(super) fn advance(&mut self, start: usize) {
        if start > self.furthest {
            self.forget(0);
            (self.origin, self.furthest) = (start, start);
        }
    }

    /// Forgets the visits of the instructions from `first` on. Returns the work that it took.
    pub(super) fn forget(&mut self, first: usize) -> usize {
        let mut work = self.dirty_rows.len();
        self.dirty_rows.retain(|&instruction| {
            let row = &mut self.rows[instruction];
            if let Some((low, high)) = row.dirty.take_if(|_| instruction >= first) {
                row.words[low..=high].fill(0);
                work += (high - low) / 8;
            }
            instruction < first
        });
        work
    }

    /// Records a visit, and says whether it is the first.
    pub(super) fn enter(&mut self, instruction: usize, position: usize) -> Result<bool, GaveUp> {
        Ok(self.enter_while(instruction, position, |_| false)? > position)
    }

    /// Visits `start`, and the position after each one that `goes_on` accepts, until one was
    /// visited before. Returns the end of the new visits.
    #[inline]
    pub(super) fn enter_while(
        &mut self,
        instruction: usize,
        start: usize,
        goes_on: impl Fn(usize) -> bool,
    ) -> Result<usize, GaveUp> {
        let row = &mut self.rows[instruction];
        let mut end = start;
        let mut word;
        loop {
            word = (end - self.origin) / 64;
            if word >= row.words.len() {
                self.words += word + 8 - row.words.len();
                if self.words > MAX_WORDS {
                    *self = Self::default();
                    return Err(GaveUp);
                }
                row.words.resize(word + 8, 0);
            }
            let bit = 1 << ((end - self.origin) % 64);
            if row.words[word] & bit != 0 {
                break;
            }
            row.words[word] |= bit;
            end += 1;
            if !goes_on(end - 1) {
                break;
            }
        }
        let first = (start - self.origin) / 64;
        let (low, high) = row.dirty.unwrap_or_else(|| {
            self.dirty_rows.push(instruction);
            (first, word)
        });
        row.dirty = Some((low.min(first), high.max(word)));
        self.furthest = self.furthest.max(end.saturating_sub(1));
        Ok(end)
    }
}
