//! The instructions that change where a path stands, or its state.

use super::{
    MAX_STACK_BYTES, Step,
    barrier::BARRIERS,
    execute::Runner,
    gang::{Frame, State},
};
use crate::{
    model::{BadBarrier, BadCall, Event, Growth, Lack, Problem, Use, address, bits},
    nvidia::{
        lanes::{WARP, first, those},
        program::{Barrier, Call, Op, Source},
    },
};

/// The registers of all the calls that a thread is in.
const MAX_REGISTERS: u32 = 1 << 18;
const MAX_CALLS: usize = 1 << 14;
const NARROW: u64 = u32::MAX as u64;

impl Runner<'_, '_, '_> {
    /// The value that the path's first lane has. Lanes with another leave the path, and will execute
    /// the instruction by themselves.
    #[inline(always)]
    pub(super) fn agree(&mut self, source: Source, width: u64, usage: Use) -> Step<u64> {
        let mask = self.path.mask;
        self.decide(source, mask, usage)?;
        if let Some(line) = self.line(source, mask).filter(|line| line.stride == 0) {
            return Ok(line.base & width);
        }
        let leader = self.lane(source, first(mask)) & width;
        let alike = those(mask, |lane| self.lane(source, lane) & width == leader);
        if alike != mask {
            self.part(alike, self.path.frame.pc);
        }
        Ok(leader)
    }

    #[inline(never)]
    pub(super) fn steer(&mut self, op: &Op) -> Step {
        match op {
            Op::Barrier(barrier) => return self.wait(barrier),
            Op::Collective(collective) => return self.gather(collective),
            Op::Call(call) => return self.call(call),
            Op::Switch(index, targets) => {
                let index = self.agree(*index, NARROW, Use::Branch)?;
                let problem = Problem::Call(BadCall::BranchIndex {
                    index,
                    targets: targets.len(),
                });
                let target = targets.get(index as usize);
                self.path.frame.pc = *target.ok_or_else(|| self.stop(problem))?;
                return Ok(());
            }
            Op::Return | Op::Exit => match self.path.callers.pop() {
                Some(caller) if matches!(op, Op::Return) => self.path.frame = caller,
                _ => self.gang.exit(std::mem::take(&mut self.path.mask)),
            },
            Op::Allocate(size, align, target) => self.allocate(*size, *align, *target)?,
            Op::SaveStack(target) => self.point_to_stack(*target, self.path.frame.stack_top.into()),
            Op::RestoreStack(saved) => self.restore_stack(*saved)?,
            _ => return Err(self.stop(Problem::Trap)),
        }
        self.path.frame.pc += 1;
        Ok(())
    }

    #[inline(always)]
    fn wait(&mut self, barrier: &Barrier) -> Step {
        let number = self.agree(barrier.number, NARROW, Use::Barrier)? as u32;
        let threads = match barrier.threads {
            Some(threads) => Some(self.agree(threads, NARROW, Use::Barrier)? as u32),
            None => None,
        };
        if number >= BARRIERS as u32
            || threads.is_some_and(|threads| threads == 0 || threads % WARP as u32 != 0)
        {
            return Err(self.stop(Problem::Barrier(BadBarrier::Operands)));
        }
        if let Some((_, vote, _)) = barrier.reduction {
            self.decide(Source::Register(vote.register), self.path.mask, Use::Vote)?;
        }
        let mask = self.path.mask;
        self.announce_held(mask);
        let block = self.world.block.kernel.geometry.threads() as u32;
        let warps = block.div_ceil(WARP as u32);
        let is_everyone = self.gang.lanes.count_ones() == block && mask == self.gang.live();
        if !is_everyone
            || !barrier.waits
            || threads.is_some_and(|threads| threads / WARP as u32 != warps)
        {
            self.path.state = State::Waiting(number, threads);
            return Ok(());
        }
        // The path has all that is left of the block, so it need not wait.
        if let Some((vote, predicate, target)) = barrier.reduction {
            let ayes = (self.truth(predicate) & mask).count_ones();
            self.set_outcome(target, mask, vote.of_block(ayes, mask.count_ones()));
        }
        let groups = bits::low(warps.into());
        self.checks.announce(&Event::Barrier { groups });
        self.path.frame.pc += 1;
        Ok(())
    }

    /// The linker sizes a kernel's stack for all but recursion, which gets only the driver's setting. On
    /// hardware a call also saves registers, so this finds an overflow later than that would.
    #[inline(always)]
    fn check_recursion(&mut self, callee: u32) -> Step {
        const RETURN_ADDRESS: u64 = 8;
        let (callers, frame) = (&self.path.callers, &self.path.frame);
        let limit = self.world.launch.budget.stack;
        let used = |start: u32, calls: usize| {
            u64::from(frame.stack_top.saturating_sub(start)) + RETURN_ADDRESS * calls as u64
        };
        if used(0, callers.len()) <= limit {
            return Ok(());
        }
        let mut frames = callers.iter().chain([frame]).enumerate();
        match frames.find(|(_, own)| own.function == callee) {
            Some((depth, first)) if used(first.stack_start, callers.len() - depth) > limit => {
                Err(self.stop(Problem::StackPastSetting(Growth::Recursion, limit)))
            }
            _ => Ok(()),
        }
    }

    fn call(&mut self, call: &Call) -> Step {
        let callee = self.agree(call.callee, u64::MAX, Use::Callee)?;
        let mask = self.path.mask;
        let Some(index) = self.program.function_at(callee) else {
            let own = address::slot(self.program.code_address);
            let problem = if address::is_code(callee) && address::slot(callee) != own {
                Problem::Unsupported(Lack::CallIntoOtherImage)
            } else if address::is_host(callee) {
                Problem::Call(BadCall::HostFunction)
            } else {
                Problem::Call(BadCall::NoFunction)
            };
            let fault = self.fault_of(first(mask), problem);
            return Err(fault.at(self.describe(callee, first(mask))).into());
        };
        let function = &self.program.functions[index as usize];
        let caller = self.path.frame;
        let base = caller.base + call.base;
        if call.passed < function.passed {
            let problem = Problem::Call(BadCall::TooFewArguments(function.name.clone()));
            return Err(self.stop(problem));
        } else if base + function.extent > MAX_REGISTERS || self.path.callers.len() == MAX_CALLS {
            return Err(self.stop(Problem::TooDeep(self.path.callers.len())));
        }
        self.check_recursion(index)?;
        self.announce_held(mask);
        let registers = &mut self.gang.registers;
        registers.reserve((base + function.extent) as usize);
        // The callee's registers hold what an earlier call left.
        if registers.has_doubts {
            for register in base + function.passed..base + function.extent {
                registers.clear_doubt(register as usize, mask);
            }
        }
        let align = function.stack_align.min(MAX_STACK_BYTES) as u32;
        self.path.callers.push(caller);
        self.path.frame = Frame {
            pc: function.entry,
            base,
            function: index,
            calls: self.world.block.calls.extend(caller.calls, caller.pc),
            stack_start: caller.stack_top.next_multiple_of(align),
            stack_top: caller.stack_top,
        };
        Ok(())
    }
}
