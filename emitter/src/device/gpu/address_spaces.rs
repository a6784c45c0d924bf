//! Moves variables to a GPU's address spaces. Code keeps using generic pointers to them.

use std::collections::HashMap;

use crate::{
    ir::{Builder, Call, Function, Instruction, Module, text},
    target::Gpu,
    unit::Unit,
};

const SHARED: u64 = 3;

pub(super) fn assign(unit: &Unit, gpu: &Gpu, module: &mut Module) {
    let mut moved = Vec::new();
    for (name, global) in module
        .globals
        .iter_mut()
        .filter(|(name, global)| global.address_space == 0 && !name.starts_with("llvm."))
    {
        global.address_space = match (
            unit.allocated.get(name),
            gpu.spaces[usize::from(global.constant)],
        ) {
            (Some(&space), _) => space,
            (None, 0) => continue,
            (None, space) => space,
        };
        if global.address_space == SHARED && global.initializer.is_some() {
            global.initializer = Some("poison".into());
        }
        moved.push(name.clone());
    }
    let casts: HashMap<_, _> = moved
        .iter()
        .map(|name| (name.as_str(), module.generic_address(name)))
        .collect();
    if !casts.is_empty() {
        module.replace_symbols(|name| casts.get(name).cloned());
    }
}

fn move_stack(function: &mut Function, stack: u64) {
    Builder::rewrite(function, "stack", |out, line| {
        let instruction = Instruction::parse(&line);
        // These intrinsics need the `alloca` itself, not a cast of it. Dropping them is safe,
        // because the stack is freed on return.
        let managing = ["llvm.lifetime.", "llvm.stacksave", "llvm.stackrestore"]
            .into_iter()
            .any(|name| Call::to(name, &line).is_some());
        match instruction.result {
            Some(result) if instruction.opcode == "alloca" => {
                let allocation = text::token('%', &format!("{}.stack", text::decode(result)));
                out.keep(format!(
                    "{allocation} = alloca {}, addrspace({stack})",
                    instruction.rest
                ));
                out.keep(format!(
                    "{result} = addrspacecast ptr addrspace({stack}) {allocation} to ptr"
                ));
            }
            Some(result) if managing => out.keep(format!("{result} = inttoptr i64 0 to ptr")),
            None if managing => {}
            _ => out.keep(line),
        }
    });
}

/// Moves stack slots and the pointers to indirect functions to their address spaces. This runs
/// last, because kernels and entries add more of them. No code refers to those pointers.
pub(super) fn finish(gpu: &Gpu, module: &mut Module) {
    let [variables, _, stack] = gpu.spaces;
    for function in module.functions.values_mut().filter(|_| stack != 0) {
        move_stack(function, stack);
    }
    let pointers = module.globals.iter_mut().filter(|(name, global)| {
        name.starts_with("__omp_offloading_") && global.address_space == 0
    });
    pointers.for_each(|(_, global)| global.address_space = variables);
}
