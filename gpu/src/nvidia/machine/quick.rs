//! Shortcuts for the instructions that kernels spend their time on.
//!
//! Each instruction has a function that executes it. `Runner::execute` would do for all, but spends
//! most of its time finding out what to do. So a frequent kind of instruction gets a function into
//! which its operation is compiled. That function handles operands that are free of doubt, for the
//! whole path, and hands anything else to `execute`.

use std::sync::Arc;

use super::{
    execute::{Runner, STOP},
    values::Slot,
};
use crate::model::Coverage;
use crate::nvidia::{
    lanes::{Ends, Linear, Mask, is_single},
    operation::{
        Conversion, Float, Function, Operation, Relation,
        ieee::{Format, NEAREST},
    },
    program::{Compute, Instruction, Op, Predicate, Program, Source, Target},
    ptx::{F32, F64, S32, S64, Type, U32, U64},
};

/// Executes the instruction at this index, and returns the next, or `STOP`.
pub(super) type Handler = fn(&mut Runner<'_, '_, '_>, &Instruction, u32) -> u32;

/// A handler for each of a program's instructions.
pub(crate) struct Plan {
    pub(super) handlers: Vec<Handler>,
    /// For a profile, every handler counts its instruction here, and then calls the one beside it.
    counted: Option<(Arc<Coverage>, Vec<Handler>)>,
}

/// The lanes of a path, in the forms that instructions ask for.
#[derive(Clone, Copy)]
pub(super) struct Active {
    pub(super) mask: Mask,
    pub(super) ends: Ends,
    pub(super) is_single: bool,
}

impl Active {
    #[inline(always)]
    pub(super) fn of(mask: Mask) -> Self {
        Self {
            mask,
            ends: Ends::of(mask),
            is_single: is_single(mask),
        }
    }
}

#[inline(always)]
pub(super) fn all_if(holds: bool) -> Mask {
    (-i64::from(holds)) as Mask
}

/// Chooses among handlers that each have one of these operations compiled in. The number is that of
/// its operands.
macro_rules! specialized {
    ($method:ident, $compute:expr; $($count:literal: $($operation:expr),*;)*) => {{
        let compute: &Compute = $compute;
        $($(if compute.operation == $operation && compute.sources[$count..].iter().all(|own| *own == Source::ZERO) {
            return |runner, instruction, pc| {
                runner.$method::<$count>(instruction, pc, #[inline(always)] |_| &const { $operation })
            };
        })*)*
        |runner, instruction, pc| runner.$method::<3>(instruction, pc, #[inline(always)] |own| own)
    }};
}

#[inline(always)]
const fn single(function: Function) -> Operation {
    Operation::Float(Float::plain(function, Format::Single))
}

#[inline(always)]
const fn double(function: Function) -> Operation {
    Operation::Float(Float::plain(function, Format::Double))
}

#[inline(always)]
const fn convert(from: Type, to: Type) -> Operation {
    Operation::Convert(Conversion::plain(from, to, NEAREST))
}

fn handler(instruction: &Instruction) -> Handler {
    use Operation::*;
    match &instruction.op {
        Op::Branch(_) => |runner, instruction, pc| runner.quick_branch(instruction, pc),
        _ if instruction.guard.is_some() => in_general,
        Op::Compute(compute) => specialized!(quick_compute, compute;
            1: Copy, Extract(S32, 0), Extract(U32, 0), Extract(U32, 32), convert(S32, F64),
                convert(U32, F64), convert(S32, F32), convert(F32, F64), convert(F64, F32);
            2: Add, Subtract, And, Or, Xor, ShiftLeft, ShiftRight(U32), ShiftRight(S32),
                ShiftRight(U64), ShiftRight(S64), MultiplyLow(S32), MultiplyLow(S64),
                MultiplyWide(S32), MultiplyWide(U32), Minimum(S32), Maximum(S32),
                single(Function::Add), single(Function::Subtract), single(Function::Multiply),
                double(Function::Add), double(Function::Subtract), double(Function::Multiply);
            3: MultiplyLow(S32), MultiplyLow(S64), MultiplyWide(S32),
                single(Function::FusedMultiplyAdd), double(Function::FusedMultiplyAdd);
        ),
        Op::Test(compute, _) => specialized!(quick_test, compute;
            2: Equal(U32), Equal(S32), Equal(U64), Equal(S64), Less(S32), Less(U32), Less(S64), Less(U64),
                single(Function::Compare(Relation::Less)), double(Function::Compare(Relation::Less));
        ),
        Op::Logic(..) => |runner, instruction, pc| runner.quick_logic(instruction, pc),
        Op::Select(..) => |runner, instruction, pc| runner.quick_select(instruction, pc),
        Op::Load(..) => |runner, instruction, pc| runner.quick_load(instruction, pc),
        Op::Store(..) => |runner, instruction, pc| runner.quick_store(instruction, pc),
        _ => in_general,
    }
}

impl Plan {
    pub(crate) fn of(program: &Program, coverage: Option<Arc<Coverage>>) -> Self {
        let handlers = Vec::from_iter(program.code.iter().map(handler));
        match coverage {
            None => Self {
                handlers,
                counted: None,
            },
            Some(coverage) => Self {
                handlers: vec![count; handlers.len()],
                counted: Some((coverage, handlers)),
            },
        }
    }

    pub(crate) fn coverage(&self) -> Option<&Arc<Coverage>> {
        self.counted.as_ref().map(|(coverage, _)| coverage)
    }
}

fn count(runner: &mut Runner<'_, '_, '_>, instruction: &Instruction, pc: u32) -> u32 {
    let Some((coverage, handlers)) = &runner.world.launch.plan.counted else {
        return STOP;
    };
    coverage.count(pc, runner.path.mask.count_ones().into());
    handlers[pc as usize](runner, instruction, pc)
}

#[inline(never)]
fn in_general(runner: &mut Runner<'_, '_, '_>, instruction: &Instruction, pc: u32) -> u32 {
    runner.path.frame.pc = pc;
    match runner.execute(instruction) {
        Ok(true) => runner.path.frame.pc,
        Ok(false) => STOP,
        Err(stop) => runner.fail(stop),
    }
}

impl Runner<'_, '_, '_> {
    #[inline(always)]
    fn register(&self, register: u32) -> Option<&Slot> {
        self.gang.registers.slots.get(self.index(register))
    }

    /// The value, if it is linear and free of doubt in the path's lanes.
    #[inline(always)]
    pub(super) fn sure_line(&self, source: &Source) -> Option<Linear> {
        match *source {
            Source::Constant(value) => Some(Linear::uniform(value)),
            Source::Register(register) => self.gang.registers.sure_line(self.index(register)),
        }
    }

    #[inline(always)]
    fn sure_lines<const COUNT: usize>(&self, sources: &[Source; 3]) -> Option<[Linear; 3]> {
        let mut lines = [Linear::default(); 3];
        for index in 0..COUNT {
            lines[index] = self.sure_line(&sources[index])?;
        }
        Some(lines)
    }

    #[inline(always)]
    pub(super) fn put_line(&mut self, target: Target, line: Linear) {
        let index = self.index(target.register);
        self.gang.registers.put_line(index, line);
    }

    #[inline(always)]
    fn quick_compute<const COUNT: usize>(
        &mut self,
        instruction: &Instruction,
        pc: u32,
        known: impl Fn(&Operation) -> &Operation,
    ) -> u32 {
        if let Op::Compute(compute) = &instruction.op
            && let Some(lines @ [a, b, c]) = self.sure_lines::<COUNT>(&compute.sources)
        {
            let operation = known(&compute.operation);
            let result = match a.stride | b.stride | c.stride {
                0 => Some(Linear::uniform(operation.apply([a.base, b.base, c.base]))),
                _ => operation.apply_to_lines(lines, self.active.ends),
            };
            if let Some(line) = result {
                self.put_line(compute.target, line);
                return pc + 1;
            }
        }
        self.quick_rows::<COUNT>(instruction, pc, known)
    }

    #[inline(always)]
    fn quick_test<const COUNT: usize>(
        &mut self,
        instruction: &Instruction,
        pc: u32,
        known: impl Fn(&Operation) -> &Operation,
    ) -> u32 {
        if let Op::Test(compute, holds) = &instruction.op
            && let Some([a, b, _]) = self.sure_lines::<2>(&compute.sources)
        {
            let operation = known(&compute.operation);
            let truth = match a.stride | b.stride {
                0 => Some(all_if(operation.apply([a.base, b.base, 0]) & 1 != 0)),
                _ => operation.compare_lines([a, b], self.active.ends),
            };
            if let Some(truth) = truth {
                self.set_truth(compute.target, self.active.mask, truth ^ all_if(!holds));
                return pc + 1;
            }
        }
        self.quick_rows::<COUNT>(instruction, pc, known)
    }

    #[inline(never)]
    fn quick_rows<const COUNT: usize>(
        &mut self,
        instruction: &Instruction,
        pc: u32,
        known: impl Fn(&Operation) -> &Operation,
    ) -> u32 {
        let (compute, holds) = match &instruction.op {
            Op::Compute(compute) if !self.active.is_single => (compute, None),
            Op::Test(compute, holds) if !self.active.is_single => (compute, Some(*holds)),
            _ => return in_general(self, instruction, pc),
        };
        let sources = &compute.sources[..COUNT];
        let is_doubtful = |source: &Source| self.slot(*source).doubtful & self.active.mask != 0;
        if self.gang.registers.has_doubts && sources.iter().any(is_doubtful) {
            return in_general(self, instruction, pc);
        }
        self.vectorized(
            #[inline(always)]
            |runner| {
                runner.compute_rows::<COUNT>(
                    known(&compute.operation),
                    compute,
                    holds,
                    runner.active.mask,
                )
            },
        );
        pc + 1
    }

    /// The path's lanes in which a predicate holds, if it is free of doubt.
    #[inline(always)]
    fn sure_truth(&self, predicate: Predicate) -> Option<Mask> {
        let slot = self.register(predicate.register)?;
        let is_sure = !self.gang.registers.has_doubts || slot.doubtful & self.active.mask == 0;
        is_sure.then_some((slot.truth ^ all_if(predicate.is_negated)) & self.active.mask)
    }

    #[inline(always)]
    fn quick_branch(&mut self, instruction: &Instruction, pc: u32) -> u32 {
        let truth = match instruction.guard {
            Some(guard) => self.sure_truth(guard),
            None => Some(self.active.mask),
        };
        let next = match (&instruction.op, truth) {
            _ if self.path.has_polled => return in_general(self, instruction, pc),
            (Op::Branch([_, otherwise]), Some(0)) => *otherwise,
            (Op::Branch([taken, _]), Some(mask)) if mask == self.active.mask => *taken,
            _ => return in_general(self, instruction, pc),
        };
        if self.may_go_to(next) {
            return next;
        }
        self.path.frame.pc = next;
        STOP
    }

    #[inline(always)]
    fn quick_logic(&mut self, instruction: &Instruction, pc: u32) -> u32 {
        if let Op::Logic(connective, [one, other], target) = instruction.op
            && let Some((one, other)) = self.sure_truth(one).zip(self.sure_truth(other))
        {
            self.set_truth(target, self.active.mask, connective.apply(one, other));
            return pc + 1;
        }
        in_general(self, instruction, pc)
    }

    #[inline(always)]
    fn quick_select(&mut self, instruction: &Instruction, pc: u32) -> u32 {
        let Op::Select(predicate, sources @ [a, b], target) = &instruction.op else {
            return in_general(self, instruction, pc);
        };
        let line = match self.sure_truth(*predicate) {
            Some(0) => self.sure_line(b),
            Some(chosen) if chosen == self.active.mask => self.sure_line(a),
            _ => None,
        };
        if let Some(line) = line {
            self.put_line(*target, line);
        } else {
            self.path.frame.pc = pc;
            self.select(
                *predicate,
                sources,
                *target,
                instruction.is_needed,
                self.active.mask,
            );
        }
        pc + 1
    }

    #[inline(always)]
    fn quick_load(&mut self, instruction: &Instruction, pc: u32) -> u32 {
        let Op::Load(access, target) = &instruction.op else {
            return in_general(self, instruction, pc);
        };
        self.path.frame.pc = pc;
        match self.load_for_path(access, *target, instruction.is_needed) {
            Ok(()) => pc + 1,
            Err(stop) => self.fail(stop),
        }
    }

    #[inline(always)]
    fn quick_store(&mut self, instruction: &Instruction, pc: u32) -> u32 {
        let Op::Store(access, source) = &instruction.op else {
            return in_general(self, instruction, pc);
        };
        self.path.frame.pc = pc;
        match self.store_for_path(access, source) {
            Ok(()) => pc + 1,
            Err(stop) => self.fail(stop),
        }
    }
}
