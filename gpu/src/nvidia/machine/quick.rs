//! The inner loop, for the instructions that one step of arithmetic does for the whole path: those
//! whose operands are linear and free of doubt. It gives up at the first that is not such.

use super::{gang::Limit, values::Slot};
use crate::nvidia::{
    lanes::{Ends, Linear, Mask},
    operation::Operation,
    program::{Compute, Instruction, Op, Predicate, Source, Target},
};

/// The running function's registers, for the lanes of one path.
pub(super) struct Quick<'q> {
    pub(super) slots: &'q mut [Slot],
    pub(super) truths: &'q mut [Mask],
    pub(super) mask: Mask,
    pub(super) ends: Ends,
    /// The live lanes that are not in the path.
    pub(super) others: Mask,
}

#[inline(always)]
pub(super) fn all_if(holds: bool) -> Mask {
    (-i64::from(holds)) as Mask
}

impl Quick<'_> {
    /// Runs from `pc` on, and returns the instruction at which it gave up. Branches count against
    /// `budget`, as the instructions before them do.
    #[inline(always)]
    pub(super) fn run(
        &mut self,
        code: &[Instruction],
        mut pc: u32,
        limit: Limit,
        budget: &mut i64,
    ) -> u32 {
        while pc != limit.pc {
            let instruction = &code[pc as usize];
            let is_done = match (&instruction.op, instruction.guard) {
                (Op::Branch([taken, otherwise]), guard) => {
                    let next = match guard.map_or(Some(self.mask), |guard| self.truth(guard)) {
                        Some(0) => *otherwise,
                        Some(mask) if mask == self.mask => *taken,
                        _ => break,
                    };
                    if *budget <= 0 || code[next as usize].rank >= limit.rank {
                        break;
                    }
                    *budget -= 1;
                    pc = next;
                    continue;
                }
                (_, Some(_)) => None,
                (Op::Compute(compute), _) => self.compute(compute),
                (Op::Test(compute, holds), _) => self.test(compute, *holds),
                (Op::Logic(connective, [one, other], target), _) => {
                    let truths = self.truth(*one).zip(self.truth(*other));
                    truths.map(|(one, other)| self.set_truth(*target, connective.apply(one, other)))
                }
                (Op::Select(predicate, sources, target), _) => {
                    self.select(*predicate, sources, *target)
                }
                _ => None,
            };
            if is_done.is_none() {
                break;
            }
            *budget -= 1;
            pc += 1;
        }
        pc
    }

    #[inline(always)]
    fn line(&self, source: &Source) -> Option<Linear> {
        match *source {
            Source::Constant(value) => Some(Linear::uniform(value)),
            Source::Register(register) => {
                let slot = self.slots.get(register as usize)?;
                (slot.irregular & self.mask == 0).then_some(slot.line)
            }
        }
    }

    #[inline(always)]
    fn set_line(&mut self, target: Target, line: Linear) -> Option<()> {
        let slot = self.slots.get_mut(target.register as usize)?;
        (slot.unwritten & self.others == 0).then(|| slot.set(self.mask, line))
    }

    /// The path's lanes in which it holds.
    #[inline(always)]
    fn truth(&self, predicate: Predicate) -> Option<Mask> {
        let index = predicate.register as usize;
        let truth = self.truths.get(index)? ^ all_if(predicate.is_negated);
        (self.slots.get(index)?.doubtful & self.mask == 0).then_some(truth & self.mask)
    }

    #[inline(always)]
    fn set_truth(&mut self, target: Target, truth: Mask) {
        let index = target.register as usize;
        self.truths[index] = self.truths[index] & !self.mask | truth & self.mask;
        self.slots[index].doubtful &= !self.mask;
    }

    #[inline(always)]
    fn compute(&mut self, compute: &Compute) -> Option<()> {
        let [a, b, c] = &compute.sources;
        let lines @ [a, b, c] = [self.line(a)?, self.line(b)?, self.line(c)?];
        let result = match a.stride | b.stride | c.stride {
            0 => Linear::uniform(compute.operation.apply([a.base, b.base, c.base])),
            _ => compute.operation.apply_to_lines(lines, self.ends)?,
        };
        self.set_line(compute.target, result)
    }

    #[inline(always)]
    fn test(&mut self, compute: &Compute, holds: bool) -> Option<()> {
        let [a, b] = [
            self.line(&compute.sources[0])?,
            self.line(&compute.sources[1])?,
        ];
        let values = [a.base, b.base, 0];
        let truth = match (&compute.operation, a.stride | b.stride) {
            (Operation::Less(of), 0) => all_if(Operation::Less(*of).apply(values) != 0),
            (Operation::Equal(of), 0) => all_if(Operation::Equal(*of).apply(values) != 0),
            (operation, 0) => all_if(operation.apply_rarely(values) & 1 != 0),
            (operation, _) => operation.compare_lines([a, b], self.ends)?,
        };
        self.set_truth(compute.target, truth ^ all_if(!holds));
        Some(())
    }

    #[inline(always)]
    fn select(&mut self, predicate: Predicate, [a, b]: &[Source; 2], target: Target) -> Option<()> {
        let line = match self.truth(predicate)? {
            0 => self.line(b)?,
            chosen if chosen == self.mask => self.line(a)?,
            _ => return None,
        };
        self.set_line(target, line)
    }
}
