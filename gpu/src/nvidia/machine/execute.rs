//! Runs one path of a gang until it has to make way.

use super::{
    Step, Stop,
    block::World,
    gang::{Gang, Limit, Path, State},
    quick::Active,
    values::Slot,
};
use crate::{
    checks::Checks,
    model::{Event, Fault, Problem, Scope, Threads, Use},
    nvidia::{
        lanes::{Linear, Mask, WARP, first, in_warp, is_single, part, warps},
        program::{Instruction, Op, Predicate, Program, Source, Special, Target},
    },
};

/// In place of the next instruction, if the path does not go on for now.
pub(super) const STOP: u32 = u32::MAX;

/// A path, with all that its instructions can reach.
pub(super) struct Runner<'r, 'w, 'e> {
    pub(super) world: &'r mut World<'w, 'e>,
    pub(super) checks: &'r mut Checks,
    pub(super) program: &'w Program,
    pub(super) gang: &'r mut Gang,
    pub(super) path: Path,
    pub(super) active: Active,
    limit: Limit,
    deadline: u64,
    /// Why the kernel cannot go on.
    failure: Option<Stop>,
}

impl<'r, 'w, 'e> Runner<'r, 'w, 'e> {
    #[inline(always)]
    pub(super) fn new(
        world: &'r mut World<'w, 'e>,
        checks: &'r mut Checks,
        gang: &'r mut Gang,
        path: Path,
    ) -> Self {
        Self {
            program: world.launch.program,
            world,
            checks,
            gang,
            active: Active::of(path.mask),
            path,
            limit: Limit::NONE,
            deadline: 0,
            failure: None,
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

    /// Runs until the path must wait, another is behind it, or the clock reaches the deadline.
    #[inline(always)]
    pub(super) fn run(&mut self, deadline: u64) -> Step {
        self.limit = self.gang.limit(&self.path, self.program);
        self.deadline = deadline;
        self.gang.registers.activate(self.active.mask);
        self.gang.stacks.activate(self.active.mask);
        let code = &self.program.code[..];
        let handlers = &self.world.launch.plan.handlers[..code.len()];
        let mut pc = self.path.frame.pc;
        while let Some(instruction) = code.get(pc as usize) {
            if pc == self.limit.pc {
                self.path.frame.pc = pc;
                break;
            }
            self.world.clock += 1;
            pc = handlers[pc as usize](self, instruction, pc);
        }
        self.failure.take().map_or(Ok(()), Err)
    }

    #[cold]
    pub(super) fn fail(&mut self, stop: Stop) -> u32 {
        self.failure = Some(stop);
        STOP
    }

    /// Whether the path may go on after a branch.
    #[inline(always)]
    pub(super) fn may_go_to(&self, pc: u32) -> bool {
        self.world.clock < self.deadline
            && (!self.limit.has_rival || self.program.code[pc as usize].rank < self.limit.rank)
    }

    #[inline(always)]
    fn is_whole_and_ready(&self) -> bool {
        self.path.mask == self.active.mask && self.path.state == State::Ready
    }

    /// Executes any instruction, and moves the path on unless it must wait. Returns whether it may go on.
    #[inline(always)]
    pub(super) fn execute(&mut self, instruction: &Instruction) -> Step<bool> {
        let mut mask = self.path.mask;
        if let Some(guard) = instruction.guard {
            self.decide(Source::Register(guard.register), mask, Use::Branch)?;
            mask &= self.truth(guard);
        }
        let is_needed = instruction.is_needed;
        match &instruction.op {
            Op::Branch([taken, otherwise]) => {
                if mask != 0 && mask != self.path.mask {
                    self.part(mask, *otherwise);
                }
                self.jump(instruction, if mask == 0 { *otherwise } else { *taken });
                return Ok(self.is_whole_and_ready() && self.may_go_to(self.path.frame.pc));
            }
            _ if mask == 0 => {}
            Op::Compute(compute) => self.compute(compute, None, is_needed, mask),
            Op::Test(compute, holds) => self.compute(compute, Some(*holds), is_needed, mask),
            Op::Logic(connective, operands, target) => {
                self.logic(*connective, *operands, *target, is_needed, mask);
            }
            Op::Select(predicate, sources, target) => {
                self.select(*predicate, sources, *target, is_needed, mask);
            }
            Op::Load(access, target) => self.load(access, *target, is_needed, mask)?,
            Op::Store(access, source) => self.store(access, *source, mask)?,
            Op::CopyWords(copy) => self.copy_words(copy, mask)?,
            Op::Atomic(atomic) => self.atomic(atomic, mask)?,
            Op::Special(special, target) => self.special(*special, *target, mask)?,
            Op::Service(service) => self.serve(*service, mask)?,
            Op::Fence(scope) => self.fence(*scope, mask),
            // All that follows changes the path as a whole, so other lanes must leave it.
            op => {
                if mask != self.path.mask {
                    self.part(mask, self.path.frame.pc + 1);
                }
                let next = self.path.frame.pc + 1;
                self.steer(op)?;
                let may_jump = !self.limit.has_rival && self.world.clock < self.deadline;
                return Ok(self.is_whole_and_ready() && (self.path.frame.pc == next || may_jump));
            }
        }
        self.path.frame.pc += 1;
        Ok(true)
    }

    /// The lanes outside `mask` go on as a path of their own.
    #[inline(never)]
    pub(super) fn part(&mut self, mask: Mask, pc: u32) {
        let mut others = self.path.split(self.path.mask & !mask);
        others.frame.pc = pc;
        self.gang.put(others);
    }

    #[inline(always)]
    fn jump(&mut self, from: &Instruction, to: u32) {
        let is_backward = self.program.code[to as usize].rank <= from.rank;
        if is_backward && std::mem::take(&mut self.path.has_polled) {
            self.path.state = State::Spinning;
        }
        self.path.frame.pc = to;
    }

    #[inline(never)]
    fn fence(&mut self, scope: Scope, mask: Mask) {
        self.announce_held(mask);
        self.checks
            .announce(&Event::Fence(self.threads(mask), scope));
    }

    #[inline(always)]
    pub(super) fn index(&self, register: u32) -> usize {
        self.path.frame.index(register)
    }

    #[inline(always)]
    pub(super) fn slot(&self, source: Source) -> Slot {
        match source {
            Source::Register(register) => self.gang.registers.slots[self.index(register)],
            Source::Constant(value) => Slot::constant(value),
        }
    }

    #[inline(always)]
    pub(super) fn lane(&self, source: Source, lane: usize) -> u64 {
        self.gang.lane(&self.path, source, lane)
    }

    /// The value, if it is linear in these lanes.
    #[inline(always)]
    pub(super) fn line(&self, source: Source, mask: Mask) -> Option<Linear> {
        match is_single(mask) {
            true => Some(Linear::uniform(self.lane(source, first(mask)))),
            false => self.slot(source).line_in(mask),
        }
    }

    #[inline(always)]
    pub(super) fn truth(&self, predicate: Predicate) -> Mask {
        self.gang.truth(&self.path, predicate)
    }

    #[inline(always)]
    pub(super) fn set_line(&mut self, target: Target, mask: Mask, line: Linear) {
        let index = self.index(target.register);
        self.gang.registers.set_line(index, mask, line);
    }

    #[inline(always)]
    pub(super) fn set_row(&mut self, target: Target, mask: Mask, value: impl Fn(usize) -> u64) {
        let index = self.index(target.register);
        self.gang
            .registers
            .overwrite(index, mask)
            .blend(mask, value);
    }

    #[inline(always)]
    pub(super) fn set_truth(&mut self, target: Target, mask: Mask, truth: Mask) {
        let index = self.index(target.register);
        self.gang.registers.set_truth(index, mask, truth);
    }

    /// Gives all the lanes one number, or one truth.
    pub(super) fn set_outcome(&mut self, target: Target, mask: Mask, outcome: u32) {
        match target.bits {
            1 => self.set_truth(target, mask, if outcome == 0 { 0 } else { mask }),
            _ => self.set_line(target, mask, Linear::uniform(outcome.into())),
        }
    }

    /// The same, with another outcome for each warp.
    pub(super) fn set_for_each_warp(
        &mut self,
        target: Target,
        mask: Mask,
        outcome: impl Fn(usize) -> u32,
    ) {
        let leader = outcome(first(mask) / WARP);
        if warps(mask).all(|(warp, _)| outcome(warp) == leader) {
            return self.set_outcome(target, mask, leader);
        }
        for (warp, part) in warps(mask) {
            self.set_outcome(target, in_warp(warp, part), outcome(warp));
        }
    }

    #[inline(always)]
    pub(super) fn threads(&self, mask: Mask) -> Threads {
        self.gang.threads(mask)
    }

    pub(super) fn fault_of(&self, lane: usize, problem: Problem) -> Fault {
        let site = self.world.site(self.gang, &self.path, lane);
        Fault::in_kernel(problem, self.world.block.kernel, vec![site])
    }

    #[cold]
    pub(super) fn stop(&self, problem: Problem) -> Stop {
        self.fault_of(first(self.path.mask), problem).into()
    }

    #[inline(never)]
    fn special(&mut self, special: Special, target: Target, mask: Mask) -> Step {
        let geometry = self.world.block.kernel.geometry;
        let start = self.gang.first_thread;
        let (base, stride) = match special {
            Special::Thread(axis) if geometry.block[1..] == [1, 1] => match axis {
                0 => (start as u64, 1),
                _ => (0, 0),
            },
            Special::Lane if mask <= u32::MAX.into() => (0, 1),
            Special::Thread(_) | Special::Lane | Special::Warp => {
                self.set_row(target, mask, |lane| match special {
                    Special::Thread(axis) => geometry.thread((start + lane) as u32)[axis].into(),
                    Special::Lane => (lane % WARP) as u64,
                    _ => ((start + lane) / WARP) as u64,
                });
                return Ok(());
            }
            Special::BlockSize(axis) => (geometry.block[axis].into(), 0),
            Special::Block(axis) => (self.world.coordinates[axis].into(), 0),
            Special::GridSize(axis) => (geometry.grid[axis].into(), 0),
            Special::ActiveMask => {
                self.set_for_each_warp(target, mask, |warp| part(mask, warp));
                return Ok(());
            }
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
