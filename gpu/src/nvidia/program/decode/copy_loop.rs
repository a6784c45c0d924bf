//! Recognizes the loop that LLVM makes of a `memcpy`. flang has one for each use of an allocatable
//! array, to copy its descriptor, and would otherwise spend nearly all of its time there.

use crate::nvidia::{
    operation::Operation,
    program::{Access, Compute, Instruction, Op, Source, Target, WordCopy},
    ptx::Type,
};

/// The first two operands and the target of a sum.
fn sum(op: &Op) -> Option<([Source; 2], Target)> {
    match *op {
        Op::Compute(Compute {
            operation: Operation::Add,
            sources: [a, b, _],
            target,
        }) => Some(([a, b], target)),
        _ => None,
    }
}

/// The access of a word in place of a byte, if `address` adds the index to a base for it.
fn widened(address: &Op, access: &Access, index: Source) -> Option<Access> {
    let (base, target) = match sum(address)? {
        ([base, other], target) | ([other, base], target) if other == index => (base, target),
        _ => return None,
    };
    let is_byte = access.element.bits == 8 && access.scope.is_none();
    (is_byte && access.base == target.into()).then(|| Access {
        space: access.space,
        ..Access::plain(base, access.offset, Type::WORD)
    })
}

/// `body` ends with the branch back to its start.
pub(super) fn word_copy(body: &[Instruction], temporary: Target) -> Option<WordCopy> {
    let (branch, body) = body.split_last().filter(|_| body.len() <= 8)?;
    let ops: Option<Vec<_>> = body
        .iter()
        .map(|own| own.guard.is_none().then_some(&own.op))
        .collect();
    let [
        from,
        Op::Load(load, byte),
        to,
        Op::Store(store, stored),
        step,
        ref narrowing @ ..,
        Op::Test(test, true),
    ] = ops?[..]
    else {
        return None;
    };
    let (step, index) = sum(step)?;
    let compared = match narrowing {
        [] => index,
        [
            Op::Compute(Compute {
                operation: Operation::Copy,
                sources,
                target,
            }),
        ] if sources[0] == index.into() => *target,
        _ => return None,
    };
    let Operation::Less(counter) = test.operation else {
        return None;
    };
    let copy = WordCopy {
        from: widened(from, load, index.into())?,
        to: widened(to, store, index.into())?,
        index,
        length: test.sources[1],
        counter,
        temporary,
    };
    let changing = [
        load.base,
        store.base,
        *stored,
        index.into(),
        compared.into(),
    ];
    let fixed = [copy.from.base, copy.to.base, copy.length];
    let is_copy = *stored == (*byte).into()
        && step == [index.into(), Source::Constant(1)]
        && test.sources[0] == compared.into()
        && !counter.is_signed()
        && branch.guard == Some(test.target.into())
        && !fixed.iter().any(|source| changing.contains(source))
        && !changing[..3].contains(&index.into())
        && store.base != *stored;
    is_copy.then_some(copy)
}
