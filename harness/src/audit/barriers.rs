//! The rule `lost-barrier`: a kernel keeps the barriers between its worksharing constructs.

use rustc_hash::FxHashSet;

use super::{Fault, Modules, body::BodyReader, mark::is_gpu_helper};
use crate::{
    ir::{self, Blocks, Function, Instruction},
    model::AuditRule,
};

const BARRIER: &str = "__kmpc_barrier";
/// The call that runs a whole loop on a GPU. It has no barrier of its own.
const WHOLE_LOOP: &str = "__kmpc_for_static_loop";
const WORKSHARING: [&str; 5] = [
    "__kmpc_for_static_init",
    "__kmpc_dispatch_init",
    "__kmpc_single",
    "__kmpc_mas",
    "__kmpc_critical",
];

pub(super) fn lost<'a>(
    modules: &Modules<'_, 'a>,
    [host, device]: &mut [BodyReader<'_, 'a>; 2],
) -> Vec<Fault> {
    let mut functions = modules.device.functions.iter();
    if modules.optimized || !functions.any(|own| own.symbol.name.starts_with(WHOLE_LOOP)) {
        return Vec::new();
    }
    let kernels = modules.kernels().map(|(kernel, _)| kernel);
    let faults = kernels.filter_map(|kernel| {
        let name = modules.fallback(kernel)?.symbol.name;
        let needed = host.graph.with_helpers(name).into_iter().map(needed_barriers);
        let parts = device.graph.with_helpers(name).into_iter();
        let instructions = parts
            .filter(|part| !is_gpu_helper(part.symbol.name))
            .flat_map(Function::instructions);
        let needed: usize = needed.sum();
        let kept = instructions.filter(|own| calls(own, BARRIER)).count();
        (kept < needed).then(|| {
            Fault::new(AuditRule::LostBarrier, name, "a kernel lacks a barrier that its fallback has")
                .evidence(format!("barriers between worksharing constructs: {needed} in the fallback, {kept} in the kernel"))
                .effect("a thread starts the next construct while others are still in the loop before it")
                .fix("add a `barrier` directive after each worksharing loop that another construct follows")
        })
    });
    faults.collect()
}

fn calls(instruction: &Instruction<'_>, prefix: &str) -> bool {
    instruction.opcode == "call"
        && ir::globals_in(instruction.operands).any(|own| own.starts_with(prefix))
}

/// How many of its barriers are the last before another construct. The end of a `parallel`, and a
/// reduction, wait for all threads anyway.
fn needed_barriers(function: &Function<'_>) -> usize {
    let blocks = Blocks::of(function).all;
    let starts_work = |own: &Instruction<'_>| WORKSHARING.iter().any(|start| calls(own, start));
    let waits = |own: &Instruction<'_>| calls(own, BARRIER) || calls(own, "__kmpc_reduce");
    let is_needed = |start| {
        let (mut seen, mut pending) = (FxHashSet::default(), vec![start]);
        while let Some((block, from)) = pending.pop() {
            let block: &ir::Block<'_> = &blocks[block];
            let mut rest = block.instructions[from..].iter();
            match rest.find(|own| starts_work(own) || waits(own)) {
                Some(next) if starts_work(next) => return true,
                Some(_) => {}
                None => {
                    let unseen = block.successors.iter().filter(|own| seen.insert(**own));
                    pending.extend(unseen.map(|own| (*own, 0)));
                }
            }
        }
        false
    };
    let after_barriers = blocks.iter().enumerate().flat_map(|(index, block)| {
        let all = block.instructions.iter().enumerate();
        all.filter(|(_, own)| calls(own, BARRIER))
            .map(move |(at, _)| (index, at + 1))
    });
    after_barriers.filter(|start| is_needed(*start)).count()
}
