//! Runs one path of a warp until it has to make way.

use super::{
    Step, Stop,
    block::World,
    values::Slot,
    warp::{Path, State, Warp},
};
use crate::{
    checks::Checks,
    model::{Event, Fault, Problem, Threads, Use},
    nvidia::{
        lanes::{Linear, Mask, Row, WARP, first},
        program::{Instruction, Op, Predicate, Program, Source, Special, Target},
    },
};

/// A path, with all that its instructions can reach.
pub(super) struct Runner<'r, 'w, 'e> {
    pub(super) world: &'r mut World<'w, 'e>,
    pub(super) checks: &'r mut Checks,
    pub(super) program: &'w Program,
    pub(super) warp: &'r mut Warp,
    pub(super) path: Path,
}

impl<'r, 'w, 'e> Runner<'r, 'w, 'e> {
    #[inline(always)]
    pub(super) fn new(
        world: &'r mut World<'w, 'e>,
        checks: &'r mut Checks,
        warp: &'r mut Warp,
        path: Path,
    ) -> Self {
        Self {
            program: world.launch.program,
            world,
            checks,
            warp,
            path,
        }
    }

    /// Compiles `work` for each set of vector instructions, and runs the best that this machine has.
    /// Only what is inlined into it gains.
    #[inline(always)]
    pub(super) fn vectorized<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.world.arch.dispatch(
            #[inline(always)]
            || work(self),
        )
    }

    /// Returns whether the other warps should get their turn now.
    #[inline(never)]
    pub(super) fn run(&mut self, deadline: u64) -> Step<bool> {
        self.vectorized(
            #[inline(always)]
            |runner| runner.run_until(deadline),
        )
    }

    #[inline(always)]
    fn run_until(&mut self, deadline: u64) -> Step<bool> {
        let code = &self.program.code[..];
        let limit = self.warp.limit(&self.path, self.program);
        let mut pc = self.path.frame.pc;
        loop {
            self.path.frame.pc = pc;
            if pc == limit.pc {
                return Ok(false);
            }
            let instruction = &code[pc as usize];
            self.world.clock += 1;
            let mut mask = self.path.mask;
            if let Some(guard) = instruction.guard {
                self.decide(Source::Register(guard.register), mask, Use::Branch)?;
                mask &= self.truth(guard);
                if mask == 0 && !matches!(instruction.op, Op::Branch(_)) {
                    pc += 1;
                    continue;
                }
            }
            let is_needed = instruction.is_needed;
            match &instruction.op {
                Op::Compute(compute) => self.compute(compute, is_needed, mask),
                Op::Test(compute, holds) => self.test(compute, *holds, is_needed, mask),
                Op::Logic(connective, operands, target) => {
                    self.logic(*connective, *operands, *target, is_needed, mask);
                }
                Op::Select(predicate, sources, target) => {
                    self.select(*predicate, sources, *target, is_needed, mask);
                }
                Op::Load(access, target) => self.load(access, *target, is_needed, mask)?,
                Op::Store(access, source) => self.store(access, *source, mask)?,
                Op::Special(special, target) => self.special(*special, *target, mask)?,
                Op::Branch([taken, otherwise]) => {
                    if mask != 0 && mask != self.path.mask {
                        self.part(mask, *otherwise);
                        self.jump(instruction, *taken);
                        return Ok(true);
                    }
                    pc = if mask == 0 { *otherwise } else { *taken };
                    let is_behind = code[pc as usize].rank < limit.rank;
                    if !is_behind || self.path.has_polled || self.world.clock >= deadline {
                        self.jump(instruction, pc);
                        if self.path.state == State::Spinning {
                            return Ok(true);
                        } else if !is_behind || self.world.clock >= deadline {
                            return Ok(false);
                        }
                    }
                    continue;
                }
                _ => {
                    let paths = self.warp.paths.len();
                    self.execute_rarely(instruction, mask)?;
                    let has_split = self.warp.paths.len() > paths;
                    let has_jumped = self.path.frame.pc != pc + 1;
                    if has_split
                        || self.path.mask == 0
                        || self.path.state != State::Ready
                        || has_jumped && (limit.has_rival || self.world.clock >= deadline)
                    {
                        return Ok(has_split);
                    }
                    pc = self.path.frame.pc;
                    continue;
                }
            }
            pc += 1;
        }
    }

    /// The lanes outside `mask` go on as a path of their own.
    #[inline(never)]
    pub(super) fn part(&mut self, mask: Mask, pc: u32) {
        let mut others = self.path.split(self.path.mask & !mask);
        others.frame.pc = pc;
        self.warp.put(others);
    }

    #[inline(always)]
    fn jump(&mut self, from: &Instruction, to: u32) {
        let is_backward = self.program.code[to as usize].rank <= from.rank;
        if is_backward && std::mem::take(&mut self.path.has_polled) {
            self.path.state = State::Spinning;
        }
        self.path.frame.pc = to;
    }

    /// Also moves the path on, unless it must wait.
    #[inline(never)]
    fn execute_rarely(&mut self, instruction: &Instruction, mask: Mask) -> Step {
        match &instruction.op {
            Op::CopyWords(copy) => self.copy_words(copy, mask)?,
            Op::Atomic(atomic) => self.atomic(atomic, mask)?,
            Op::Service(service) => self.serve(*service, mask)?,
            Op::Fence(scope) => {
                self.announce_held(mask);
                self.checks
                    .announce(&Event::Fence(self.threads(mask), *scope));
            }
            // All that follows changes the path as a whole, so other lanes must leave it.
            op => {
                if mask != self.path.mask {
                    self.part(mask, self.path.frame.pc + 1);
                }
                return self.steer(op);
            }
        }
        self.path.frame.pc += 1;
        Ok(())
    }

    /// A register's index in the warp's.
    #[inline(always)]
    pub(super) fn index(&self, register: u32) -> usize {
        self.path.frame.base as usize + register as usize
    }

    #[inline(always)]
    pub(super) fn slot(&self, source: Source) -> Slot {
        match source {
            Source::Register(register) => *self.warp.registers.slot(self.index(register)),
            Source::Constant(value) => Slot::constant(value),
        }
    }

    #[inline(always)]
    pub(super) fn lane(&self, source: Source, lane: usize) -> u64 {
        self.warp.lane(&self.path, source, lane)
    }

    /// The value in the lanes of `mask`.
    #[inline(always)]
    pub(super) fn row(&mut self, source: Source, mask: Mask) -> Row {
        match source {
            Source::Register(register) => {
                let index = self.index(register);
                self.warp.registers.fill(index, mask);
                self.warp.registers.row(index).clone()
            }
            Source::Constant(value) => Row::from_fn(|_| value),
        }
    }

    #[inline(always)]
    pub(super) fn truth(&self, predicate: Predicate) -> Mask {
        let truth = self
            .warp
            .registers
            .slot(self.index(predicate.register))
            .truth;
        truth ^ Mask::from(predicate.is_negated).wrapping_neg()
    }

    #[inline(always)]
    pub(super) fn set_line(&mut self, target: Target, mask: Mask, line: Linear) {
        let index = self.index(target.register);
        self.warp.registers.set_line(index, mask, line);
    }

    #[inline(always)]
    pub(super) fn set_row(&mut self, target: Target, mask: Mask, row: &Row) {
        let index = self.index(target.register);
        self.warp.registers.set_row(index, mask, row);
    }

    #[inline(always)]
    pub(super) fn set_truth(&mut self, target: Target, mask: Mask, truth: Mask) {
        let index = self.index(target.register);
        self.warp.registers.set_truth(index, mask, truth);
    }

    /// Gives all the lanes one number, or one truth.
    pub(super) fn set_outcome(&mut self, target: Target, mask: Mask, outcome: u32) {
        match target.bits {
            1 => self.set_truth(target, mask, if outcome == 0 { 0 } else { mask }),
            _ => self.set_line(target, mask, Linear::uniform(outcome.into())),
        }
    }

    #[inline(always)]
    pub(super) fn threads(&self, mask: Mask) -> Threads {
        Threads {
            first: (self.warp.index * WARP) as u32,
            lanes: mask.into(),
        }
    }

    pub(super) fn fault_of(&self, lane: usize, problem: Problem) -> Fault {
        let site = self.world.site(self.warp.index, &self.path, lane);
        Fault::in_kernel(problem, self.world.block.kernel, vec![site])
    }

    #[cold]
    pub(super) fn stop(&self, problem: Problem) -> Stop {
        self.fault_of(first(self.path.mask), problem).into()
    }

    #[inline(always)]
    fn special(&mut self, special: Special, target: Target, mask: Mask) -> Step {
        let geometry = &self.world.block.kernel.geometry;
        let start = self.warp.index * WARP;
        let (base, stride) = match special {
            Special::Thread(axis) if geometry.block[1..] == [1, 1] => match axis {
                0 => (start as u64, 1),
                _ => (0, 0),
            },
            Special::Thread(axis) => {
                let row = Row::from_fn(|lane| geometry.thread((start + lane) as u32)[axis].into());
                self.set_row(target, mask, &row);
                return Ok(());
            }
            Special::Lane => (0, 1),
            Special::BlockSize(axis) => (geometry.block[axis].into(), 0),
            Special::Block(axis) => (self.world.coordinates[axis].into(), 0),
            Special::GridSize(axis) => (geometry.grid[axis].into(), 0),
            Special::Warp => (self.warp.index as u64, 0),
            Special::ActiveMask => (mask.into(), 0),
            Special::Clock => {
                self.world.take_turn(self.checks)?;
                (self.world.clock_base + self.world.clock, 0)
            }
            Special::DynamicSharedBytes => (self.world.launch.dynamic_shared_bytes, 0),
        };
        self.set_line(target, mask, Linear { base, stride });
        Ok(())
    }
}
