//! The instructions that only change registers, where `quick` has given up: with vector instructions
//! over rows, and with the operands' doubts if they have any.

use super::{
    collective::Routes, doubt::Doubt, execute::Runner, gang::Frame, quick::all_if, values::Values,
};
use crate::{
    model::bits,
    nvidia::{
        lanes::{
            ALL, Ends, Linear, Mask, Row, Section, WARP, choose, each_in_part, first, is_single,
            part, select, warps,
        },
        operation::{Evaluator, Operation},
        program::{Compute, Connective, Predicate, Source, Target},
    },
};

/// A value's words. One that is the same in all lanes has only one warp's.
#[derive(Clone, Copy)]
pub(super) struct Operand<'o>(&'o [Section]);

impl<'o> Operand<'o> {
    #[inline(always)]
    pub(super) fn section(self, warp: usize) -> &'o Section {
        self.0.get(warp).unwrap_or(&self.0[0])
    }
}

/// The words of a value that is the same in all lanes.
#[derive(Default)]
#[repr(align(64))]
pub(super) struct Uniform([Section; 1]);

/// Room for an instruction's operands and its result.
#[derive(Default)]
pub(super) struct Buffers {
    pub(super) uniforms: [Uniform; 3],
    pub(super) result: Box<Row>,
    pub(super) routes: Routes,
}

impl Values {
    /// The words of the first sources in the lanes of `mask`.
    #[inline(always)]
    pub(super) fn operands<'o, const N: usize>(
        &'o mut self,
        sources: &[Source],
        frame: &Frame,
        mask: Mask,
        uniforms: &'o mut [Uniform; 3],
    ) -> [Operand<'o>; N] {
        let mut rows = [None; N];
        for index in 0..N {
            let value = match sources[index] {
                Source::Constant(value) => value,
                Source::Register(register) => {
                    let register = frame.index(register);
                    match self.slots[register].line_in(mask) {
                        Some(Linear { base, stride: 0 }) => base,
                        _ => {
                            self.fill(register, mask);
                            rows[index] = Some(register);
                            continue;
                        }
                    }
                }
            };
            if uniforms[index].0[0][0] != value {
                uniforms[index].0 = [[value; WARP]];
            }
        }
        let mut operands = [Operand(&[]); N];
        for index in 0..N {
            operands[index] = Operand(match rows[index] {
                Some(register) => self.row(register).sections(),
                None => &uniforms[index].0,
            });
        }
        operands
    }
}

struct Rows<'r> {
    operands: [Operand<'r>; 3],
    mask: Mask,
    result: &'r mut Row,
}

impl Evaluator for Rows<'_> {
    type Output = ();

    #[inline(always)]
    fn quick(self, meaning: impl Fn(u64, u64, u64) -> u64) {
        let [a, b, c] = self.operands;
        for (warp, _) in warps(self.mask) {
            let (a, b, c) = (a.section(warp), b.section(warp), c.section(warp));
            let mut words = [0; WARP];
            for lane in 0..WARP {
                words[lane] = meaning(a[lane], b[lane], c[lane]);
            }
            *self.result.section_mut(warp) = words;
        }
    }

    #[inline(always)]
    fn slow(self, meaning: impl Fn(u64, u64, u64) -> u64) {
        let [a, b, c] = self.operands;
        for (warp, part) in warps(self.mask) {
            let (a, b, c) = (a.section(warp), b.section(warp), c.section(warp));
            let words = self.result.section_mut(warp);
            each_in_part(
                part,
                #[inline(always)]
                |lane| words[lane] = meaning(a[lane], b[lane], c[lane]),
            );
        }
    }
}

impl Runner<'_, '_, '_> {
    /// With `holds`, the target is a predicate.
    #[inline(never)]
    pub(super) fn compute(
        &mut self,
        compute: &Compute,
        holds: Option<bool>,
        is_needed: bool,
        mask: Mask,
    ) {
        let [a, b, c] = compute.sources;
        let doubtful = self.slot(a).doubtful | self.slot(b).doubtful | self.slot(c).doubtful;
        let doubt = (doubtful & mask != 0).then(|| self.doubt_of_result(compute, mask));
        if !self.compute_once(compute, holds, mask) {
            self.vectorized(
                #[inline(always)]
                |runner| runner.compute_rows::<3>(&compute.operation, compute, holds, mask),
            );
        }
        if let Some(doubt) = doubt {
            self.pass_on(*doubt, compute.target, is_needed);
        }
    }

    /// Returns whether one step has done for all lanes.
    #[inline(always)]
    fn compute_once(&mut self, compute: &Compute, holds: Option<bool>, mask: Mask) -> bool {
        let [a, b, c] = compute.sources;
        let line = |source| match is_single(mask) {
            true => Some(Linear::uniform(self.lane(source, first(mask)))),
            false => self.slot(source).line_in(mask),
        };
        let lines = (|| Some([line(a)?, line(b)?, line(c)?]))();
        let result = lines.and_then(|lines| compute.operation.apply_once(lines, Ends::of(mask)));
        match (result, holds) {
            (None, _) => return false,
            (Some(line), None) => self.set_line(compute.target, mask, line),
            (Some(line), Some(holds)) => {
                self.set_truth(compute.target, mask, all_if((line.base & 1 != 0) == holds));
            }
        }
        true
    }

    /// Only the first `COUNT` operands may be other than zero.
    #[inline(always)]
    pub(super) fn compute_rows<const COUNT: usize>(
        &mut self,
        operation: &Operation,
        compute: &Compute,
        holds: Option<bool>,
        mask: Mask,
    ) {
        let target = self.index(compute.target.register);
        let registers = &mut self.gang.registers;
        let Buffers {
            uniforms, result, ..
        } = &mut *self.world.buffers;
        let given: [_; COUNT] =
            registers.operands(&compute.sources, &self.path.frame, mask, uniforms);
        let operand = |index: usize| given.get(index).copied().unwrap_or(Operand(&[[0; WARP]]));
        operation.with_meaning(Rows {
            operands: [operand(0), operand(1), operand(2)],
            mask,
            result,
        });
        match holds {
            Some(holds) => {
                let truth = select(mask, |lane| result[lane] & 1 != 0);
                registers.set_truth(target, mask, truth ^ all_if(!holds));
            }
            None => registers.take_row(target, mask, result),
        }
    }

    #[cold]
    #[inline(never)]
    fn doubt_of_result(&mut self, compute: &Compute, mask: Mask) -> Box<Doubt> {
        let doubts = compute.sources.map(|source| self.doubt(source, mask));
        Box::new(Doubt::of_result(
            &compute.operation,
            doubts.each_ref(),
            |lane| compute.sources.map(|source| self.lane(source, lane)),
            mask,
            bits::low(compute.target.bits.into()),
        ))
    }

    /// An operand does not matter where the other one settles the result by itself.
    #[inline(never)]
    pub(super) fn logic(
        &mut self,
        connective: Connective,
        operands: [Predicate; 2],
        target: Target,
        is_needed: bool,
        mask: Mask,
    ) {
        let truths = operands.map(|operand| self.truth(operand));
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
        self.set_truth(target, mask, connective.apply(truths[0], truths[1]));
        self.pass_on(doubt, target, is_needed);
    }

    #[inline(never)]
    pub(super) fn select(
        &mut self,
        predicate: Predicate,
        sources @ &[a, b]: &[Source; 2],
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
            Box::new(doubt)
        });
        let only = if chosen == 0 { b } else { a };
        match self
            .line(only, mask)
            .filter(|_| chosen == 0 || chosen == mask)
        {
            Some(line) => self.set_line(target, mask, line),
            None => self.vectorized(
                #[inline(always)]
                |runner| {
                    let target = runner.index(target.register);
                    let registers = &mut runner.gang.registers;
                    let Buffers {
                        uniforms, result, ..
                    } = &mut *runner.world.buffers;
                    let [a, b] = registers.operands(sources, &runner.path.frame, mask, uniforms);
                    for (warp, _) in warps(mask) {
                        let (a, b) = (a.section(warp), b.section(warp));
                        *result.section_mut(warp) = choose(part(chosen, warp), a, b);
                    }
                    registers.take_row(target, mask, result);
                },
            ),
        }
        if let Some(doubt) = doubt {
            self.pass_on(*doubt, target, is_needed);
        }
    }
}
