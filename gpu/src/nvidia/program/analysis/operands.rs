//! The registers that an instruction reads and writes.

use smallvec::SmallVec;

use crate::nvidia::program::{
    Access, Connective, Exchange, Function, Instruction, Op, RESULT_REGISTERS, Source, Target,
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

    /// Calls `each` with every register that it names, and with whether it writes that. Reads come first.
    pub(super) fn each_register(&mut self, mut each: impl FnMut(&mut u32, bool)) {
        let mut sources = SmallVec::<[&mut Source; 4]>::new();
        let mut predicates = SmallVec::<[_; 4]>::from_iter(&mut self.guard);
        let mut targets = SmallVec::<[&mut Target; 2]>::new();
        match &mut self.op {
            Op::Compute(compute) | Op::Test(compute, _) => {
                sources.extend(&mut compute.sources);
                targets.push(&mut compute.target);
            }
            Op::Logic(_, operands, target) => {
                predicates.extend(operands);
                targets.push(target);
            }
            Op::Select(predicate, choices, target) => {
                predicates.push(predicate);
                sources.extend(choices);
                targets.push(target);
            }
            Op::Load(Access { base: source, .. }, target) | Op::Allocate(source, _, target) => {
                sources.push(source);
                targets.push(target);
            }
            Op::Store(access, value) => sources.extend([&mut access.base, value]),
            Op::CopyWords(copy) => {
                sources.extend([&mut copy.from.base, &mut copy.to.base, &mut copy.length]);
                targets.extend([&mut copy.index, &mut copy.temporary]);
            }
            Op::Atomic(atomic) => {
                sources.push(&mut atomic.access.base);
                sources.extend(&mut atomic.operands);
                targets.push(&mut atomic.target);
            }
            Op::Special(_, target) | Op::SaveStack(target) => targets.push(target),
            Op::RestoreStack(source) | Op::Switch(source, _) => sources.push(source),
            Op::Call(call) => sources.push(&mut call.callee),
            Op::Barrier(barrier) => {
                sources.push(&mut barrier.number);
                sources.extend(&mut barrier.threads);
                if let Some((_, vote, target)) = &mut barrier.reduction {
                    predicates.push(vote);
                    targets.push(target);
                }
            }
            Op::Collective(collective) => {
                sources.push(&mut collective.members);
                sources.extend(&mut collective.sources);
                targets.extend(collective.result.iter_mut().chain(&mut collective.in_range));
            }
            Op::Service(_) | Op::Fence(_) | Op::Branch(_) | Op::Return | Op::Exit | Op::Trap => {}
        }
        for source in sources {
            if let Source::Register(register) = source {
                each(register, false);
            }
        }
        predicates
            .into_iter()
            .for_each(|predicate| each(&mut predicate.register, false));
        targets
            .into_iter()
            .for_each(|target| each(&mut target.register, true));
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
