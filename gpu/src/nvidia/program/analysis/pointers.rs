//! What accesses through the same pointer say about each other.

use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::Graph;
use crate::nvidia::{
    operation::Operation,
    program::{Access, Compute, Function, Instruction, Op, Source},
};

/// Bounds a search in a function whose registers define each other.
const LONGEST_CHAIN: usize = 8;

/// The instructions that write each register.
struct Definitions<'c> {
    code: &'c [Instruction],
    indices: Vec<smallvec::SmallVec<[u32; 2]>>,
}

impl<'c> Definitions<'c> {
    fn of(code: &'c [Instruction], function: &Function) -> Self {
        let mut indices = vec![smallvec::SmallVec::new(); function.extent as usize];
        for (index, instruction) in (0..).zip(code) {
            if let Some(target) = instruction.target() {
                indices[target.register as usize].push(index);
            }
        }
        Self { code, indices }
    }

    /// The pointer and the offset from it. The back end may fold an offset into one access, and not
    /// into another.
    fn root(&self, access: &Access) -> (Source, u64) {
        let mut root = (access.base, access.offset);
        for _ in 0..LONGEST_CHAIN {
            let indices = root.0.register().map(|own| &self.indices[own as usize][..]);
            let Some(&[only]) = indices else { break };
            root = match self.code[only as usize].op {
                Op::Compute(Compute {
                    operation: Operation::Copy | Operation::Add,
                    sources: [base, Source::Constant(more), _],
                    ..
                }) => (base, root.1.wrapping_add(more)),
                _ => break,
            };
        }
        match root {
            (Source::Constant(base), offset) => (Source::ZERO, base.wrapping_add(offset)),
            _ => root,
        }
    }

    /// The loads from an address whose bits reach a value unchanged.
    fn loads_into(&self, value: Source, address: (Source, u64)) -> Vec<usize> {
        let mut loads = Vec::new();
        let mut registers = Vec::from_iter(value.register());
        for _ in 0..LONGEST_CHAIN {
            let earlier = std::mem::take(&mut registers)
                .into_iter()
                .take(LONGEST_CHAIN);
            let definitions = earlier
                .flat_map(|register| self.indices[register as usize].iter().take(LONGEST_CHAIN));
            for index in definitions.map(|index| *index as usize) {
                match &self.code[index].op {
                    Op::Load(access, _) if self.root(access) == address => loads.push(index),
                    Op::Compute(Compute {
                        operation:
                            Operation::Copy | Operation::Extract(..) | Operation::And | Operation::Or,
                        sources,
                        ..
                    }) => registers.extend(sources.iter().filter_map(|own| own.register())),
                    _ => {}
                }
            }
        }
        loads
    }
}

/// Sets `is_guess` and `is_lone`.
pub(super) fn mark_accesses(code: &mut [Instruction], function: &Function, graph: &Graph) {
    let definitions = Definitions::of(code, function);
    let mut guesses = FxHashSet::default();
    let mut merged = FxHashSet::default();
    let mut lone = Vec::new();
    for block in &graph.blocks {
        let mut stores = FxHashMap::default();
        for index in block.code.clone() {
            match &code[index].op {
                Op::Atomic(atomic) if matches!(atomic.updates[0], Operation::CompareAndSwap(_)) => {
                    let address = definitions.root(&atomic.access);
                    guesses.extend(definitions.loads_into(atomic.operands[0], address));
                    merged.extend(definitions.loads_into(atomic.operands[1], address));
                }
                Op::Store(access, _) => {
                    let only = stores.entry(definitions.root(access).0);
                    only.and_modify(|only| *only = None).or_insert(Some(index));
                }
                _ => {}
            }
        }
        lone.extend(stores.into_values().flatten());
    }
    for index in guesses.into_iter().chain(lone) {
        match &mut code[index].op {
            Op::Load(access, _) => {
                // From release 23 on, LLVM loads the word around a `char` or a `short` atomically. The
                // rest of that word is merged into the new value.
                access.scope.take_if(|_| merged.contains(&index));
                access.is_guess = access.scope.is_none();
            }
            // A loop that copies a struct has only one store too, of a byte.
            Op::Store(access, _) => access.is_lone = access.element.bits > 8,
            _ => {}
        }
    }
}
