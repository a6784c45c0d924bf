//! Takes the short-lived values out of a function's frame.
//!
//! LLVM gives each value a register of its own, and most are dead a few instructions later. If no
//! other path can run in between, the value goes to one of the gang's *scratch* registers, which
//! need keep nothing for other lanes. That spares blending rows, and makes frames small.

use super::flow::Graph;
use crate::nvidia::program::{Function, Instruction, Op, SCRATCH, SCRATCH_REGISTERS};

/// Whether the instruction always ends with the path as it was, and uses only its own operands.
fn is_straight(op: &Op) -> bool {
    matches!(
        op,
        Op::Compute(_)
            | Op::Test(..)
            | Op::Logic(..)
            | Op::Select(..)
            | Op::Load(..)
            | Op::Store(..)
            | Op::Atomic(_)
            | Op::Special(..)
            | Op::Branch(_)
    )
}

/// For each register, whether it must be in the frame.
fn lasting(code: &mut [Instruction], function: &Function, graph: &Graph) -> Vec<bool> {
    let mut lasts = Vec::from_iter((0..function.extent).map(|own| function.is_passed(own)));
    let mut written_at = vec![None; lasts.len()];
    for block in &graph.blocks {
        let mut last_pause = block.code.start;
        for index in block.code.clone() {
            let instruction = &mut code[index];
            let is_straight = is_straight(&instruction.op);
            let is_guarded = instruction.guard.is_some();
            // The scratch registers are used in turn, so a value survives that many instructions.
            let since = last_pause.max(index.saturating_sub(SCRATCH_REGISTERS as usize - 1));
            instruction.each_register(|register, is_written| {
                let register = *register as usize;
                lasts[register] |= !is_straight
                    || match is_written {
                        true => is_guarded,
                        false => written_at[register].is_none_or(|at| at < since),
                    };
                if is_written {
                    written_at[register] = Some(index);
                }
            });
            if !is_straight {
                last_pause = index + 1;
            }
        }
    }
    lasts
}

/// `held` are the function's entries of `Program::held`.
pub(super) fn renumber(
    code: &mut [Instruction],
    function: &mut Function,
    graph: &Graph,
    held: &mut [(u32, Box<[u32]>)],
) {
    let mut lasts = lasting(code, function, graph);
    for register in held.iter().flat_map(|(_, registers)| registers) {
        lasts[*register as usize] = true;
    }
    let mut numbers = Vec::new();
    let mut kept = 0;
    for lasts in &lasts {
        numbers.push(kept);
        kept += u32::from(*lasts);
    }
    function.registers -= function.extent - kept;
    function.extent = kept;

    for register in held.iter_mut().flat_map(|(_, registers)| registers) {
        *register = numbers[*register as usize];
    }
    for (pc, instruction) in (function.entry..).zip(code) {
        instruction.each_register(|register, is_written| {
            if is_written && !lasts[*register as usize] {
                numbers[*register as usize] = SCRATCH + pc % SCRATCH_REGISTERS;
            }
            *register = numbers[*register as usize];
        });
        if let Op::Call(call) = &mut instruction.op {
            call.base = function.registers;
        }
    }
}
