//! Which values are sure to be used.
//!
//! LLVM moves a load out of a branch if it cannot trap, so a thread may load what the source never
//! has it read. Such a load must not count as a race unless its value is used. Following a value at
//! run time is slow, so the machine does it only for the loads that this cannot prove to be used.

use fixedbitset::FixedBitSet;

use super::{flow::Graph, operands::Role};
use crate::nvidia::program::{Function, Instruction, Op};

/// In a function with more blocks times registers than this, every load counts as used.
const MOST_BITS: usize = 1 << 28;

/// The registers at some point of a function.
#[derive(Clone, PartialEq)]
struct State {
    /// Those that some way from here may use.
    live: FixedBitSet,
    /// Those that every way does.
    needed: FixedBitSet,
}

impl State {
    /// Goes back over an instruction, and returns whether its result is needed.
    fn step_back(&mut self, instruction: &Instruction, function: &Function) -> bool {
        let target = instruction.target().map(|target| target.register);
        let is_needed =
            target.is_none_or(|target| function.is_passed(target) || self.needed[target as usize]);
        if let Some(target) = target {
            self.needed.remove(target as usize);
            if instruction.guard.is_none() {
                self.live.remove(target as usize);
            }
        }
        // A load must be announced before its thread synchronizes, if it may yet be used.
        if instruction.synchronizes() && instruction.guard.is_none() {
            self.needed.union_with(&self.live);
        }
        instruction.each_read(|register, role| {
            self.live.insert(register as usize);
            let is_guard = instruction.guard.map(|guard| guard.register) == Some(register);
            let is_sure = role == Role::Decides || role == Role::Feeds && is_needed;
            if is_guard || is_sure && instruction.guard.is_none() {
                self.needed.insert(register as usize);
            }
        });
        is_needed
    }
}

/// Sets `is_needed`, and returns the entries of `Program::held`.
pub(super) fn mark_needed(
    code: &mut [Instruction],
    function: &Function,
    graph: &Graph,
) -> Vec<(u32, Box<[u32]>)> {
    let registers = function.extent as usize;
    if registers * graph.blocks.len() > MOST_BITS {
        return Vec::new();
    }
    let none = FixedBitSet::with_capacity(registers);
    let mut all = none.clone();
    all.insert_range(..);
    let state = |needed: &FixedBitSet| State {
        live: none.clone(),
        needed: needed.clone(),
    };
    let at_end = |block: usize, at_start: &[State]| {
        let successors = &graph.blocks[block].successors;
        let mut joined = state(if successors.is_empty() { &none } else { &all });
        for next in successors {
            joined.live.union_with(&at_start[*next].live);
            joined.needed.intersect_with(&at_start[*next].needed);
        }
        joined
    };

    // What is needed grows with what is live, so that comes first.
    let mut at_start = vec![state(&all); graph.blocks.len()];
    for is_finding_live in [true, false] {
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &block in graph.order.iter().rev() {
                let mut state = at_end(block, &at_start);
                for instruction in code[graph.blocks[block].code.clone()].iter_mut().rev() {
                    instruction.is_needed = state.step_back(instruction, function);
                }
                if is_finding_live {
                    state.needed.insert_range(..);
                }
                has_changed |= state != at_start[block];
                at_start[block] = state;
            }
        }
    }

    let unsure = unsure_registers(code, graph, none.clone());
    let mut held = Vec::new();
    for &block in graph.order.iter().filter(|_| !unsure.is_clear()) {
        let mut state = at_end(block, &at_start);
        for index in graph.blocks[block].code.clone().rev() {
            state.step_back(&code[index], function);
            if code[index].synchronizes() && !state.live.is_disjoint(&unsure) {
                let registers = state.live.intersection(&unsure).map(|own| own as u32);
                held.push((function.entry + index as u32, registers.collect()));
            }
        }
    }
    held
}

/// The registers that may ever hold a value from a load that is not known to be used.
fn unsure_registers(code: &[Instruction], graph: &Graph, mut unsure: FixedBitSet) -> FixedBitSet {
    let indices = graph
        .order
        .iter()
        .flat_map(|block| graph.blocks[*block].code.clone());
    let unneeded = Vec::from_iter(indices.filter(|index| !code[*index].is_needed));
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for instruction in unneeded.iter().map(|index| &code[*index]) {
            let mut is_unsure = matches!(instruction.op, Op::Load(..));
            instruction.each_read(|register, role| {
                is_unsure |= role != Role::Decides && unsure[register as usize];
            });
            if let Some(target) = instruction.target().filter(|_| is_unsure) {
                has_changed |= !unsure.put(target.register as usize);
            }
        }
    }
    unsure
}
