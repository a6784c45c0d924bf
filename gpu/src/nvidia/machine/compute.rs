//! The instructions that only change registers.
//!
//! Each tries three ways in turn: once for the whole warp, if its operands are linear; with vector
//! instructions over rows; and the same with the operands' doubts, if they have any.

use super::{doubt::Doubt, execute::Runner};
use crate::{
    model::bits,
    nvidia::{
        lanes::{ALL, Linear, Mask, Row, first, is_single, lanes, select},
        operation::{Evaluator, Operation},
        program::{Compute, Connective, Predicate, Source, Target},
    },
};

struct Rows<'r> {
    operands: [&'r Row; 3],
    mask: Mask,
    result: &'r mut Row,
}

impl Evaluator for Rows<'_> {
    type Output = ();

    #[inline(always)]
    fn quick(self, meaning: impl Fn(u64, u64, u64) -> u64) {
        let [a, b, c] = self.operands;
        for (lane, word) in self.result.iter_mut().enumerate() {
            *word = meaning(a[lane], b[lane], c[lane]);
        }
    }

    #[inline(always)]
    fn slow(self, meaning: impl Fn(u64, u64, u64) -> u64) {
        let [a, b, c] = self.operands;
        for lane in lanes(self.mask) {
            self.result[lane] = meaning(a[lane], b[lane], c[lane]);
        }
    }
}

/// Rows for an instruction's constants and its result.
#[derive(Default)]
pub(super) struct Scratch {
    constants: [Row; 3],
    result: Row,
}

#[inline(always)]
fn all_if(holds: bool) -> Mask {
    Mask::from(holds).wrapping_neg()
}

impl Runner<'_, '_, '_> {
    /// The operands, if all are linear and free of doubt.
    #[inline(always)]
    fn lines(&self, [a, b, c]: &[Source; 3], mask: Mask) -> Option<[Linear; 3]> {
        let [a, b, c] = [self.slot(*a), self.slot(*b), self.slot(*c)];
        let irregular = a.irregular() | b.irregular() | c.irregular();
        (irregular & mask == 0).then_some([a.line, b.line, c.line])
    }

    #[inline(always)]
    pub(super) fn compute(&mut self, compute: &Compute, is_needed: bool, mask: Mask) {
        if let Some(lines @ [a, b, c]) = self.lines(&compute.sources, mask) {
            let result = match a.stride | b.stride | c.stride {
                0 => Some(Linear::uniform(
                    compute.operation.apply([a.base, b.base, c.base]),
                )),
                _ => compute.operation.apply_to_lines(lines, mask),
            };
            if let Some(line) = result {
                return self.set_line(compute.target, mask, line);
            }
        }
        self.compute_each(compute, None, is_needed, mask);
    }

    #[inline(always)]
    pub(super) fn test(&mut self, compute: &Compute, holds: bool, is_needed: bool, mask: Mask) {
        if let Some(lines @ [a, b, _]) = self.lines(&compute.sources, mask) {
            let result = match (&compute.operation, a.stride | b.stride) {
                (Operation::Less(of), 0) => Some(Operation::Less(*of).apply([a.base, b.base, 0])),
                (Operation::Equal(of), 0) => Some(Operation::Equal(*of).apply([a.base, b.base, 0])),
                (operation, 0) => Some(operation.apply_rarely([a.base, b.base, 0])),
                (operation, _) => operation.decide_for_lines(lines, mask).map(u64::from),
            };
            if let Some(result) = result {
                return self.set_truth(compute.target, mask, all_if((result & 1 != 0) == holds));
            }
        }
        self.compute_each(compute, Some(holds), is_needed, mask);
    }

    /// With `holds`, the target is a predicate.
    #[inline(never)]
    fn compute_each(
        &mut self,
        compute: &Compute,
        holds: Option<bool>,
        is_needed: bool,
        mask: Mask,
    ) {
        self.vectorized(
            #[inline(always)]
            |runner| {
                let [a, b, c] = compute.sources;
                let doubtful =
                    runner.slot(a).doubtful | runner.slot(b).doubtful | runner.slot(c).doubtful;
                if doubtful & mask != 0 {
                    return runner.compute_in_doubt(compute, holds, is_needed, mask);
                }
                runner.compute_values(compute, holds, mask);
            },
        );
    }

    #[inline(always)]
    fn compute_values(&mut self, compute: &Compute, holds: Option<bool>, mask: Mask) {
        let target = self.index(compute.target.register);
        if is_single(mask) {
            let operands = compute.sources.map(|source| self.lane(source, first(mask)));
            let result = compute.operation.apply_rarely(operands);
            let registers = &mut self.warp.registers;
            return match holds {
                Some(holds) => {
                    registers.set_truth(target, mask, all_if((result & 1 != 0) == holds))
                }
                None => registers.set_line(target, mask, Linear::uniform(result)),
            };
        }
        let base = self.path.frame.base as usize;
        let registers = &mut self.warp.registers;
        let Scratch { constants, result } = &mut *self.world.scratch;
        for (source, constant) in compute.sources.iter().zip(&mut *constants) {
            match *source {
                Source::Register(register) => registers.fill(base + register as usize, mask),
                Source::Constant(value) if constant[0] != value => constant.fill(value),
                Source::Constant(_) => {}
            }
        }
        let operand = |index: usize| match compute.sources[index] {
            Source::Register(register) => registers.row(base + register as usize),
            Source::Constant(_) => &constants[index],
        };
        compute.operation.with_meaning(Rows {
            operands: [operand(0), operand(1), operand(2)],
            mask,
            result,
        });
        match holds {
            Some(holds) => {
                let truth = select(|lane| result[lane] & 1 != 0);
                registers.set_truth(target, mask, truth ^ all_if(!holds));
            }
            None => registers.set_row(target, mask, result),
        }
    }

    #[cold]
    #[inline(never)]
    fn compute_in_doubt(
        &mut self,
        compute: &Compute,
        holds: Option<bool>,
        is_needed: bool,
        mask: Mask,
    ) {
        let doubts = compute.sources.map(|source| self.doubt(source, mask));
        let doubt = Doubt::of_result(
            &compute.operation,
            doubts.each_ref(),
            |lane| compute.sources.map(|source| self.lane(source, lane)),
            mask,
            bits::low(compute.target.bits.into()),
        );
        // The values take the usual way, with their doubts set aside.
        let registers = compute
            .sources
            .map(|source| Some(self.index(source.register()?)));
        let hidden = registers.map(|index| Some(self.warp.registers.hide_doubt(index?)));
        self.compute_without_doubt(compute, holds, mask);
        let target = self.index(compute.target.register);
        for (index, doubtful) in registers
            .into_iter()
            .flatten()
            .zip(hidden.into_iter().flatten())
        {
            self.warp.registers.restore_doubt(index, doubtful);
        }
        self.warp.registers.clear_doubt(target, mask);
        self.pass_on(doubt, compute.target, is_needed);
    }

    fn compute_without_doubt(&mut self, compute: &Compute, holds: Option<bool>, mask: Mask) {
        let lines = self
            .lines(&compute.sources, mask)
            .filter(|_| holds.is_none());
        let line = lines.and_then(|lines| match lines.map(|line| line.stride) {
            [0, 0, 0] => Some(Linear::uniform(
                compute.operation.apply_rarely(lines.map(|own| own.base)),
            )),
            _ => compute.operation.apply_to_lines(lines, mask),
        });
        match line {
            Some(line) => self.set_line(compute.target, mask, line),
            None => self.compute_each(compute, holds, false, mask),
        }
    }

    #[inline(always)]
    pub(super) fn logic(
        &mut self,
        connective: Connective,
        [one, other]: [Predicate; 2],
        target: Target,
        is_needed: bool,
        mask: Mask,
    ) {
        let truths @ [a, b] = [self.truth(one), self.truth(other)];
        let doubtful =
            |predicate: Predicate| self.slot(Source::Register(predicate.register)).doubtful;
        let doubt = ((doubtful(one) | doubtful(other)) & mask != 0)
            .then(|| self.doubt_of_logic(connective, [one, other], truths, mask));
        let truth = match connective {
            Connective::And => a & b,
            Connective::Or => a | b,
            Connective::Xor => a ^ b,
        };
        self.set_truth(target, mask, truth);
        if let Some(doubt) = doubt {
            self.pass_on(*doubt, target, is_needed);
        }
    }

    /// An operand does not matter where the other one settles the result by itself.
    #[cold]
    fn doubt_of_logic(
        &mut self,
        connective: Connective,
        operands: [Predicate; 2],
        truths: [Mask; 2],
        mask: Mask,
    ) -> Box<Doubt> {
        let doubts = operands.map(|own| self.doubt(Source::Register(own.register), mask));
        let settles = |index: usize| match connective {
            _ if operands[0] == operands[1] => 0,
            Connective::And => !truths[index] & !doubts[index].undefined,
            Connective::Or => truths[index] & !doubts[index].undefined,
            Connective::Xor => 0,
        };
        let [one, other] = [0, 1].map(|index| doubts[index].within(!settles(1 - index)));
        let mut doubt = Doubt::undefined(one.undefined | other.undefined, 1);
        doubt.inherit(&one, ALL);
        doubt.inherit(&other, ALL);
        Box::new(doubt)
    }

    #[inline(always)]
    pub(super) fn select(
        &mut self,
        predicate: Predicate,
        sources: &[Source; 2],
        target: Target,
        is_needed: bool,
        mask: Mask,
    ) {
        let chosen = self.truth(predicate) & mask;
        let source = self.slot(sources[usize::from(chosen == 0)]);
        let doubtful = self.slot(Source::Register(predicate.register)).doubtful;
        if (chosen == 0 || chosen == mask) && (source.irregular() | doubtful) & mask == 0 {
            self.set_line(target, mask, source.line);
        } else {
            self.select_each(predicate, sources, target, is_needed, mask);
        }
    }

    #[inline(never)]
    fn select_each(
        &mut self,
        predicate: Predicate,
        &[a, b]: &[Source; 2],
        target: Target,
        is_needed: bool,
        mask: Mask,
    ) {
        let chosen = self.truth(predicate) & mask;
        let condition = Source::Register(predicate.register);
        let doubtful = self.slot(a).doubtful & chosen
            | self.slot(b).doubtful & !chosen
            | self.slot(condition).doubtful;
        let doubt = (doubtful & mask != 0).then(|| {
            let mut choice = self.doubt(a, chosen);
            choice.absorb(self.doubt(b, mask & !chosen));
            let condition = self.doubt(condition, mask);
            let mut doubt = Doubt::undefined(condition.undefined, bits::low(target.bits.into()));
            doubt.inherit(&condition, ALL);
            doubt.absorb(choice.without_bits_in(condition.undefined));
            doubt
        });
        if is_single(mask) {
            let value = self.lane(if chosen == 0 { b } else { a }, first(mask));
            self.set_line(target, mask, Linear::uniform(value));
        } else {
            self.vectorized(
                #[inline(always)]
                |runner| {
                    let mut row = runner.row(b, mask & !chosen);
                    let first_choice = runner.row(a, chosen);
                    row.blend(chosen, |lane| first_choice[lane]);
                    runner.set_row(target, mask, &row);
                },
            );
        }
        if let Some(doubt) = doubt {
            self.pass_on(doubt, target, is_needed);
        }
    }
}
