//! Tells the compiler's own values in a function from the user's.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{self, Function, Instruction, Module, Operation, Token, Value};

/// The values and types that an instruction names.
pub(super) fn locals<'a>(instruction: &Instruction<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    ir::tokens(instruction.operands).filter_map(|token| {
        if let Token::Local(name) = token {
            Some(name)
        } else {
            None
        }
    })
}

/// The slots that schedule loops, choose cleanups or pack `printf`'s arguments, and what is read
/// from them or from the runtime.
pub(super) fn machinery<'a>(
    module: &Module<'a>,
    function: &Function<'a>,
) -> ir::Result<FxHashSet<&'a str>> {
    let mut found = FxHashSet::default();
    // Where each cast or load comes from.
    let mut origins = FxHashMap::default();
    let mut copies = Vec::new();
    for instruction in function.instructions() {
        let origin = |name: &'a str| origins.get(name).copied().unwrap_or(name);
        let Some(first) = locals(&instruction).next().or(instruction.result) else {
            continue;
        };
        match (instruction.opcode, module.operation(&instruction)?) {
            ("alloca", _)
                if instruction.result.is_some_and(|name| {
                    name.starts_with("cleanup.dest") || name.starts_with(".omp.")
                }) =>
            {
                found.extend(instruction.result)
            }
            // Without value names, any switch may be the one that chooses a cleanup.
            ("switch", _) if origin(first).starts_with(|first: char| first.is_ascii_digit()) => {
                found.insert(origin(first));
            }
            (_, Operation::Call(call)) => {
                let callee = call.callee.global().unwrap_or_default();
                let schedules = callee.starts_with("__kmpc_")
                    && (callee.contains("_static_init") || callee.contains("dispatch_next"));
                if schedules || callee.ends_with("vprintf") {
                    let slots = call
                        .arguments
                        .iter()
                        .filter(|argument| matches!(argument.ty, ir::Type::Pointer(_)));
                    found.extend(slots.filter_map(|slot| {
                        if let Value::Local(name) = slot.value {
                            Some(origin(name))
                        } else {
                            None
                        }
                    }));
                }
                if ["__kmpc_", "llvm.nvvm.", "llvm.amdgcn."]
                    .iter()
                    .any(|prefix| callee.starts_with(prefix))
                    && !callee.contains("alloc")
                    && !callee.contains("push_stack")
                {
                    found.extend(instruction.result);
                }
            }
            (
                _,
                Operation::Store {
                    stored,
                    address: Value::Local(slot),
                },
            ) => {
                if let Value::Local(name) = stored.value {
                    copies.push((origin(name), origin(slot)));
                }
            }
            (
                _,
                Operation::Load {
                    address: Value::Local(name),
                    ..
                },
            ) => origins.extend(instruction.result.zip(Some(origin(name)))),
            (_, Operation::Compute(value)) => {
                if let Value::Local(name) = value.base() {
                    origins.extend(instruction.result.zip(Some(origin(name))));
                }
            }
            // A test of the runtime's answer.
            ("icmp", _) if found.contains(first) => found.extend(instruction.result),
            _ => {}
        }
    }
    // The iteration variable starts as a copy of the lower bound.
    let copied: Vec<_> = copies
        .into_iter()
        .filter(|(from, _)| found.contains(from))
        .map(|(_, to)| to)
        .collect();
    found.extend(copied);
    let derived: Vec<_> = origins
        .into_iter()
        .filter(|(_, origin)| found.contains(origin))
        .map(|(name, _)| name)
        .collect();
    found.extend(derived);
    Ok(found)
}
