//! Keeps OpenMPOpt from letting every thread run the sequential part of a generic kernel.
//!
//! It would leave each store to thread 0, with no barrier after the others' earlier loads, and let
//! every thread do each `memcpy`. That is sound only if the part does next to nothing.

use std::collections::HashSet;

use super::{forks, locals::Shared};
use crate::ir::{Definitions, Function, Instruction, Module, label};

/// The starts of the names of the calls that any thread may repeat.
const HARMLESS: [&str; 7] = [
    forks::TEAMS,
    forks::PARALLEL,
    "__kmpc_global_thread_num",
    "__kmpc_push_",
    "__kmpc_for_static_",
    "llvm.lifetime.",
    "omp_get_",
];

/// Whether it writes only a thread's own locals, apart from giving shared ones their first values.
pub(super) fn is_repeatable(function: &Function, shared: &Shared) -> bool {
    let definitions = Definitions::of(&function.body);
    let (mut accessed, mut is_entry) = (HashSet::new(), true);
    function.body.iter().skip(1).all(|line| {
        is_entry &= label(line).is_none();
        let instruction = Instruction::parse(line);
        let base = instruction
            .accessed()
            .map(|own| definitions.base_address(own));
        let is_first = base.is_some_and(|base| accessed.insert(base));
        match (instruction.opcode, base) {
            ("store", Some(base)) => {
                let local = definitions.get(base).and_then(|own| own.fixed_allocation());
                local.is_some() && (!shared.has(base) || is_entry && is_first)
            }
            ("call", _) => instruction
                .call()
                .is_some_and(|call| HARMLESS.iter().any(|own| call.callee.starts_with(own))),
            (opcode, _) => !matches!(opcode, "atomicrmw" | "cmpxchg"),
        }
    })
}

/// OpenMPOpt leaves a kernel generic if it has a call of which it knows nothing.
pub(super) fn keep_generic(module: &mut Module, kernel: &str) {
    let unknown =
        r#"call void asm sideeffect "", "~{memory}"() "llvm.assume"="omp_no_parallelism""#;
    module.functions[kernel].body.insert(1, unknown.into());
}
