//! What each object holds, and under which condition it was stored there.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Condition, Term, term::AtomId};

/// How many stores to one place are remembered.
const HISTORY: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content {
    /// A zero may span several elements.
    Value(Term),
    /// The bytes at this address, of which no more is known.
    CopyOf(Term),
}

impl Content {
    /// What is left from `offset` on, unless that cuts a value in two.
    fn after(self, offset: i64) -> Option<Self> {
        match self {
            Self::CopyOf(source) => Some(Self::CopyOf(source.plus(offset))),
            Self::Value(value) => (offset == 0 || value == Term::ZERO).then_some(self),
        }
    }
}

/// The stores to a place, oldest first.
pub(super) type History = Vec<(Condition, Content)>;

#[derive(Clone)]
pub(super) struct Cell {
    pub(super) size: i64,
    pub(super) history: History,
}

impl Cell {
    fn part(&self, offset: i64, size: i64) -> Self {
        let stores = self.history.iter();
        let rest = stores.filter_map(|(guard, content)| Some((*guard, content.after(offset)?)));
        Self {
            size,
            history: rest.collect(),
        }
    }
}

#[derive(Default)]
pub(super) struct Memory(FxHashMap<AtomId, BTreeMap<i64, Cell>>);

impl Memory {
    pub(super) fn has(&self, object: AtomId) -> bool {
        self.0.contains_key(&object)
    }

    pub(super) fn forget(&mut self, object: AtomId) {
        self.0.remove(&object);
    }

    /// The cells of a range, cut to fit it, each with its offset in the range.
    pub(super) fn cells(&self, object: AtomId, start: i64, size: i64) -> Vec<(i64, Cell)> {
        let end = start.saturating_add(size.max(1));
        let before_end = self.0.get(&object).into_iter();
        let overlapping = before_end
            .flat_map(|cells| cells.range(..end).rev())
            .take_while(|(at, cell)| at.saturating_add(cell.size) > start);
        let cut = |(&at, cell): (&i64, &Cell)| {
            let (from, to) = (at.max(start), at.saturating_add(cell.size).min(end));
            let part = cell.part(from.wrapping_sub(at), to.wrapping_sub(from));
            (from.wrapping_sub(start), part)
        };
        overlapping.map(cut).collect()
    }

    /// Adds the stores of `cell` to those of its place.
    pub(super) fn write(&mut self, object: AtomId, start: i64, mut cell: Cell) {
        cell.size = cell.size.max(1);
        let end = start.saturating_add(cell.size);
        let cells = self.0.entry(object).or_default();
        while let Some((&at, old)) = cells.range(..end).next_back()
            && at.saturating_add(old.size) > start
            && let Some(old) = cells.remove(&at)
        {
            let old_end = at.saturating_add(old.size);
            if at < start {
                cells.insert(at, old.part(0, start.wrapping_sub(at)));
            }
            if old_end > end {
                cells.insert(
                    end,
                    old.part(end.wrapping_sub(at), old_end.wrapping_sub(end)),
                );
            }
            if at <= start {
                let earlier = old.part(start.wrapping_sub(at), 0).history;
                cell.history.splice(..0, earlier);
            }
        }
        cell.history
            .drain(..cell.history.len().saturating_sub(HISTORY));
        cells.insert(start, cell);
    }
}
