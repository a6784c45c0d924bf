//! The registers that an instruction reads and writes.

use crate::nvidia::program::{
    Connective, Exchange, Function, Instruction, Op, RESULT_REGISTERS, Source, Target,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// The value has an effect beyond the registers.
    Decides,
    /// The result depends on it.
    Feeds,
    /// Another operand says whether the result does.
    MayFeed,
}

impl Function {
    /// Whether the register passes a value to or from another function.
    pub(super) fn is_passed(&self, register: u32) -> bool {
        register < self.passed || register >= self.registers
    }
}

impl Instruction {
    pub(super) fn each_read(&self, mut each: impl FnMut(u32, Role)) {
        let mut read = |sources: &[Source], role| {
            let registers = sources.iter().filter_map(|source| source.register());
            registers.for_each(|register| each(register, role));
        };
        if let Some(guard) = self.guard {
            read(&[Source::Register(guard.register)], Role::Decides);
        }
        match &self.op {
            Op::Compute(compute) | Op::Test(compute, _) => read(&compute.sources, Role::Feeds),
            Op::Logic(connective, [one, other], _) => {
                let is_strict = *connective == Connective::Xor || one == other;
                read(
                    &[one.register, other.register].map(Source::Register),
                    if is_strict {
                        Role::Feeds
                    } else {
                        Role::MayFeed
                    },
                );
            }
            Op::Select(predicate, sources, _) => {
                read(&[Source::Register(predicate.register)], Role::Feeds);
                read(sources, Role::MayFeed);
            }
            Op::Load(access, _) => read(&[access.base], Role::Decides),
            Op::Store(access, value) => read(&[access.base, *value], Role::Decides),
            Op::Atomic(atomic) => {
                read(&[atomic.access.base], Role::Decides);
                read(&atomic.operands, Role::Decides);
            }
            Op::Allocate(source, ..) | Op::RestoreStack(source) | Op::Switch(source, _) => {
                read(&[*source], Role::Decides);
            }
            Op::Call(call) => read(&[call.callee], Role::Decides),
            Op::Barrier(barrier) => {
                read(&[barrier.number], Role::Decides);
                read(barrier.threads.as_slice(), Role::Decides);
                if let Some((_, vote, _)) = barrier.reduction {
                    read(&[Source::Register(vote.register)], Role::Decides);
                }
            }
            Op::Collective(collective) => {
                read(&[collective.members], Role::Decides);
                read(&collective.sources, Role::Decides);
            }
            Op::Service(_) => read(&[Source::Register(RESULT_REGISTERS)], Role::Decides),
            // The loop that a word copy stands in reads all that it does.
            Op::CopyWords(_) => {}
            Op::Fence(_) | Op::Special(..) | Op::SaveStack(_) => {}
            Op::Branch(_) | Op::Return | Op::Exit | Op::Trap => {}
        }
    }

    pub(super) fn target(&self) -> Option<Target> {
        match &self.op {
            Op::Compute(compute) | Op::Test(compute, _) => Some(compute.target),
            Op::Logic(.., target)
            | Op::Select(.., target)
            | Op::Load(_, target)
            | Op::Special(_, target)
            | Op::Allocate(.., target)
            | Op::SaveStack(target) => Some(*target),
            Op::Atomic(atomic) => Some(atomic.target),
            Op::Barrier(barrier) => barrier.reduction.map(|(.., target)| target),
            Op::Collective(collective) => collective.result,
            _ => None,
        }
    }

    /// Whether it may order the thread's accesses with another's.
    pub(super) fn synchronizes(&self) -> bool {
        match &self.op {
            Op::Barrier(_) | Op::Fence(_) | Op::Call(_) | Op::Atomic(_) => true,
            Op::Collective(collective) => collective.exchange == Exchange::Nothing,
            Op::Load(access, _) | Op::Store(access, _) => access.scope.is_some(),
            _ => false,
        }
    }
}
