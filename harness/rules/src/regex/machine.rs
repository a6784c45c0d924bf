//! Runs a program from one position, and keeps the longest match.
//!
//! The machine backtracks, but never visits an instruction twice at one position, so a search
//! is linear in the text. Only back-references escape that; a budget bounds them.

use std::ops::Range;

use super::{Haystack, Look, Program, program::Instruction, visits::Visits};
use crate::cursor::is_identifier;

const BASE_STEPS: usize = 30_000_000;
const STEPS_PER_BYTE: usize = 100;
/// The backtracking stack's limit, which comes to 256 MB.
const MAX_PENDING: usize = 1 << 23;
const UNSET: usize = usize::MAX;

/// The search used up its budget of steps or memory.
#[derive(Debug)]
pub(crate) struct GaveUp;

/// An entry of the backtracking stack.
enum Pending {
    /// Go on at `next` from each of these positions, last first.
    Resume {
        next: usize,
        positions: Range<usize>,
    },
    /// Every way through the body of a `Longest` has been tried.
    Yielded {
        next: usize,
    },
    Restore {
        slot: usize,
        value: usize,
    },
}

/// The working memory of searches, and the groups of the last match.
#[derive(Default)]
pub(crate) struct Machine {
    pending: Vec<Pending>,
    visits: Visits,
    yielded: Vec<usize>,
    slots: Vec<usize>,
    best: Vec<usize>,
    steps_left: usize,
}

impl Machine {
    /// The text that an outermost group matched in the last match.
    pub(crate) fn group(&self, group: usize) -> Range<usize> {
        self.best[2 * group]..self.best[2 * group + 1]
    }

    pub(super) fn prepare(&mut self, program: &Program, haystack: Haystack) {
        self.pending.clear();
        self.yielded.clear();
        self.slots.clear();
        self.slots.resize(program.slots, UNSET);
        self.visits.prepare(program.code.len());
        self.steps_left = BASE_STEPS + STEPS_PER_BYTE * haystack.text.len();
    }

    /// The end of the longest match at `start`. Starts must rise from one call to the next.
    pub(super) fn longest_at(
        &mut self,
        program: &Program,
        haystack: Haystack,
        start: usize,
    ) -> Result<Option<usize>, GaveUp> {
        self.visits.advance(start);
        let mut longest = None;
        let mut thread = Some((0, start));
        while let Some((next, position)) = thread {
            let end = self.follow(program, haystack, next, position)?;
            if end > longest {
                longest = end;
                self.best.clone_from(&self.slots);
            }
            thread = self.backtrack(program, haystack.text)?;
        }
        Ok(longest)
    }

    #[inline]
    fn spend(&mut self, steps: usize) -> Result<(), GaveUp> {
        self.steps_left = self.steps_left.checked_sub(steps).ok_or(GaveUp)?;
        Ok(())
    }

    fn defer(&mut self, next: usize, positions: Range<usize>) -> Result<(), GaveUp> {
        if self.pending.len() >= MAX_PENDING {
            return Err(GaveUp);
        }
        self.pending.push(Pending::Resume { next, positions });
        Ok(())
    }

    fn store(&mut self, program: &Program, slot: usize, value: usize) -> Result<(), GaveUp> {
        self.slots[slot] = value;
        if let Some(first) = program.first_affected_by(slot) {
            // A path that failed with the group's old text may succeed with its new text.
            let work = self.visits.forget(first);
            self.spend(work)?;
        }
        Ok(())
    }

    fn backtrack(
        &mut self,
        program: &Program,
        text: &[u8],
    ) -> Result<Option<(usize, usize)>, GaveUp> {
        while let Some(pending) = self.pending.pop() {
            match pending {
                Pending::Restore { slot, value } => self.store(program, slot, value)?,
                Pending::Yielded { next } => {
                    self.yielded.sort_unstable();
                    let resume = |end: usize| Pending::Resume {
                        next,
                        positions: end..end + 1,
                    };
                    self.pending.extend(self.yielded.drain(..).map(resume));
                }
                Pending::Resume {
                    next,
                    mut positions,
                } => {
                    let position = match program.first_byte_at(next) {
                        Some(byte) => {
                            positions.rfind(|&position| text.get(position) == Some(&byte))
                        }
                        None => positions.next_back(),
                    };
                    if let Some(position) = position {
                        if !positions.is_empty() {
                            self.pending.push(Pending::Resume { next, positions });
                        }
                        return Ok(Some((next, position)));
                    }
                }
            }
        }
        Ok(None)
    }

    /// Follows one way through the program, deferring the others. Returns its end if it matches.
    fn follow(
        &mut self,
        program: &Program,
        haystack: Haystack,
        mut next: usize,
        mut position: usize,
    ) -> Result<Option<usize>, GaveUp> {
        let text = haystack.text;
        loop {
            self.spend(1)?;
            let here = next;
            next += 1;
            match program.code[here] {
                Instruction::Literal { start, end } => {
                    self.spend((end - start) / 64)?;
                    if !text[position..].starts_with(&program.text[start..end]) {
                        return Ok(None);
                    }
                    position += end - start;
                }
                Instruction::Run { .. } => {
                    let ends = self.run(program, text, here, position)?;
                    self.defer(next, ends)?;
                    return Ok(None);
                }
                Instruction::Look(look) if holds(look, text, position) => {}
                Instruction::Look(_) | Instruction::Fail => return Ok(None),
                Instruction::Save(slot) => {
                    self.pending.push(Pending::Restore {
                        slot,
                        value: self.slots[slot],
                    });
                    self.store(program, slot, position)?;
                }
                Instruction::BackReference { group, since } => {
                    let captured = self.slots[2 * group]..self.slots[2 * group + 1];
                    // Even under `--ignore-case`, the text must recur exactly.
                    let Some(captured) = haystack.exact.get(captured) else {
                        return Ok(None);
                    };
                    self.spend(captured.len() / 64)?;
                    let start = since.map_or(position, |slot| self.slots[slot]);
                    let end = start + captured.len();
                    if !haystack.exact[start..].starts_with(captured)
                        || since.is_some() && end != position
                    {
                        return Ok(None);
                    }
                    position = end;
                }
                Instruction::Jump(target) => next = target,
                Instruction::Again {
                    since: Some(slot), ..
                } if self.slots[slot] == position => {}
                Instruction::Accept => return Ok(Some(position)),
                _ if !self.visits.enter(here, position)? => return Ok(None),
                Instruction::Fork(target) => self.defer(target, position..position + 1)?,
                Instruction::Again { body, .. } => {
                    self.defer(next, position..position + 1)?;
                    next = body;
                }
                Instruction::Longest { next } => self.pending.push(Pending::Yielded { next }),
                Instruction::Yield => {
                    self.yielded.push(position);
                    return Ok(None);
                }
            }
        }
    }

    /// The positions, not tried before, at which the run of instruction `here` can end.
    fn run(
        &mut self,
        program: &Program,
        text: &[u8],
        here: usize,
        start: usize,
    ) -> Result<Range<usize>, GaveUp> {
        let Instruction::Run { set, min, max } = program.code[here] else {
            return Ok(0..0);
        };
        let set = &program.sets[set];
        if max.is_some() && !self.visits.enter(here, start)? {
            return Ok(0..0);
        }
        let counted = text[start..].iter().take(max.unwrap_or(min) as usize);
        let mut end = start + counted.take_while(|&&byte| set.contains(byte)).count();
        let first = start + min as usize;
        if max.is_some() {
            end += 1;
        } else if end == first {
            let is_member = |at: usize| text.get(at).is_some_and(|&byte| set.contains(byte));
            end = self.visits.enter_while(here, first, is_member)?;
        }
        self.spend(end - start)?;
        Ok(first..end)
    }
}

/// The ends of the searched text count as ends of a line, wherever they lie in the input.
fn holds(look: Look, text: &[u8], position: usize) -> bool {
    let before = position
        .checked_sub(1)
        .map_or(b'\n', |previous| text[previous]);
    let after = text.get(position).copied().unwrap_or(b'\n');
    match look {
        Look::LineStart => before == b'\n',
        Look::LineEnd => after == b'\n',
        Look::WordStart => !is_identifier(before) && is_identifier(after),
        Look::WordEnd => is_identifier(before) && !is_identifier(after),
    }
}
