//! Which bytes of a load anything may use. LLVM loads a word where it needs three of its bytes, and
//! four elements where it needs the first and the third.

use crate::{
    model::bits,
    nvidia::{
        operation::Operation,
        program::{Compute, Function, Instruction, Op, Source},
    },
};

/// A chain of copies that runs against the order of the code takes a round for each link.
const MOST_ROUNDS: usize = 8;

/// The bits of an operand on which these bits of the result may depend.
fn used_of_operand(compute: &Compute, operand: usize, used: u64) -> u64 {
    let Compute {
        operation, sources, ..
    } = compute;
    let constants = sources.map(|source| match source {
        Source::Constant(value) => Some(value),
        Source::Register(_) => None,
    });
    let moved = operation.moved_operands();
    match (operation, constants[usize::from(operand == 0)]) {
        _ if used == 0 => 0,
        (Operation::Copy, _) => used,
        (Operation::And, other) => used & other.unwrap_or(u64::MAX),
        (Operation::Or, other) => used & !other.unwrap_or(0),
        (Operation::Xor, _) => used,
        (Operation::Add | Operation::Subtract | Operation::MultiplyLow(_), _) => {
            bits::low((used.ilog2() + 1).into())
        }
        _ if operand < moved && constants[moved..].iter().all(Option::is_some) => {
            let values = constants.map(Option::unwrap_or_default);
            let bytes = (0..8).map(|byte| 0xff << (8 * byte));
            let reaches_use = |byte: &u64| {
                let mut marked = [0; 3];
                marked[operand] = *byte;
                operation.undefined_bits(values, marked) & used != 0
            };
            bytes.filter(reaches_use).sum()
        }
        _ => u64::MAX,
    }
}

pub(super) fn narrow_loads(code: &mut [Instruction], function: &Function) {
    let registers = 0..function.extent;
    let mut used = Vec::from_iter(
        registers.map(|register| match function.is_passed(register) {
            true => u64::MAX,
            false => 0,
        }),
    );
    let is_settled = (0..MOST_ROUNDS).any(|_| {
        let before = used.clone();
        code.iter().rev().for_each(|own| note_uses(own, &mut used));
        before == used
    });
    for instruction in code.iter_mut().filter(|_| is_settled) {
        if let Op::Load(access, target) = &mut instruction.op
            && access.scope.is_none()
        {
            let used = used[target.register as usize] & bits::low(target.bits.into());
            let uses_sign = used & !access.element.mask() != 0;
            let sign = if uses_sign { access.element.sign() } else { 0 };
            access.used = bits::nonzero_bytes(used & access.element.mask() | sign);
        }
    }
}

fn note_uses(instruction: &Instruction, used: &mut [u64]) {
    let of_result = instruction.target().map_or(0, |target| {
        used[target.register as usize] & bits::low(target.bits.into())
    });
    let mut note = |source: Source, bits: &dyn Fn() -> u64| {
        if let Source::Register(register) = source
            && used[register as usize] != u64::MAX
        {
            used[register as usize] |= bits();
        }
    };
    match &instruction.op {
        Op::Compute(compute) => {
            for (operand, source) in compute.sources.iter().enumerate() {
                note(*source, &|| used_of_operand(compute, operand, of_result));
            }
        }
        Op::Select(_, sources, _) => sources.iter().for_each(|own| note(*own, &|| of_result)),
        Op::Store(access, value) => {
            note(access.base, &|| u64::MAX);
            note(*value, &|| access.element.mask());
        }
        _ => instruction.each_read(|register, _| note(Source::Register(register), &|| u64::MAX)),
    }
}
