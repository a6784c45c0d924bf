//! The instructions that change where a path stands, or its state.

use super::{
    MAX_STACK_BYTES, Step,
    barrier::BARRIERS,
    execute::Runner,
    warp::{Frame, State},
};
use crate::{
    model::{BadBarrier, BadCall, Problem, Use, address},
    nvidia::{
        lanes::{Mask, WARP, first, lanes},
        program::{Barrier, Call, Collective, Exchange, Op, Source},
    },
};

/// The registers of all the calls that a thread is in.
const MAX_REGISTERS: u32 = 1 << 18;
const NARROW: u64 = u32::MAX as u64;

impl Runner<'_, '_, '_> {
    /// The value that the path's first lane has. Lanes with another leave the path, and will execute
    /// the instruction by themselves.
    #[inline(always)]
    fn agree(&mut self, source: Source, width: u64, usage: Use) -> Step<u64> {
        let mask = self.path.mask;
        self.decide(source, mask, usage)?;
        let slot = self.slot(source);
        if mask & !slot.linear == 0 && slot.line.stride == 0 {
            return Ok(slot.line.base & width);
        }
        let leader = self.lane(source, first(mask)) & width;
        let alike = lanes(mask).filter(|lane| self.lane(source, *lane) & width == leader);
        let alike = alike.fold(0, |all, lane| all | 1 << lane);
        if alike != mask {
            self.part(alike, self.path.frame.pc);
        }
        Ok(leader)
    }

    #[inline(always)]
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
                _ => self.warp.exit(std::mem::take(&mut self.path.mask)),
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
        self.announce_held(self.path.mask);
        self.path.state = State::Waiting(number, threads);
        Ok(())
    }

    fn gather(&mut self, collective: &Collective) -> Step {
        let members = self.agree(collective.members, NARROW, Use::Members)? as Mask;
        let mask = self.path.mask;
        if mask & !members != 0 {
            return Err(self.stop(Problem::Barrier(BadBarrier::NotInMask)));
        }
        let [value, distance, bounds] = collective.sources;
        match collective.exchange {
            Exchange::Nothing => self.announce_held(mask),
            Exchange::Vote(_) | Exchange::MatchAny(_) => self.decide(value, mask, Use::Vote)?,
            Exchange::Shuffle(_) => {
                self.decide(distance, mask, Use::Members)?;
                self.decide(bounds, mask, Use::Members)?;
                if self.slot(value).doubtful & mask != 0 {
                    let mut doubt = self.doubt(value, mask);
                    self.announce_reads(&mut doubt);
                }
            }
        }
        if members & self.warp.live() == mask {
            self.exchange_within_path(collective);
        } else {
            self.path.state = State::Gathering;
        }
        Ok(())
    }

    fn call(&mut self, call: &Call) -> Step {
        let callee = self.agree(call.callee, u64::MAX, Use::Callee)?;
        let mask = self.path.mask;
        let Some(index) = self.program.function_at(callee) else {
            let problem = Problem::Call(match address::is_host(callee) {
                true => BadCall::HostFunction,
                false => BadCall::NoFunction,
            });
            let fault = self.fault_of(first(mask), problem);
            return Err(fault.at(self.describe(callee, first(mask))).into());
        };
        let function = &self.program.functions[index as usize];
        let caller = self.path.frame;
        let base = caller.base + call.base;
        if call.passed < function.passed {
            let problem = Problem::Call(BadCall::TooFewArguments(function.name.clone()));
            return Err(self.stop(problem));
        } else if base + function.extent > MAX_REGISTERS {
            return Err(self.stop(Problem::TooDeep(self.path.callers.len())));
        }
        self.announce_held(mask);
        let registers = &mut self.warp.registers;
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
