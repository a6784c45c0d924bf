//! Recognizes the lock of LLVM's device runtime, which is inlined without a name. It swaps 0 for 1,
//! and watches the clock while it waits.

use crate::nvidia::{
    operation::Operation,
    program::{Instruction, Op, Source, Special},
};

pub(super) fn mark_locks(code: &mut [Instruction]) {
    let reads_clock = |own: &Instruction| matches!(own.op, Op::Special(Special::Clock, _));
    if !code.iter().any(reads_clock) {
        return;
    }
    for instruction in code {
        if let Op::Atomic(atomic) = &mut instruction.op {
            atomic.takes_lock = matches!(atomic.updates[0], Operation::CompareAndSwap(_))
                && atomic.operands == [0, 1].map(Source::Constant);
        }
    }
}
