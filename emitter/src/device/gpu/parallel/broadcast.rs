//! `copyprivate`, which the device runtime lacks.
//!
//! The thread that ran the `single` publishes its list of variables, and the others copy from them.
//! So the list and the variables are moved off that thread's stack.

use std::collections::HashSet;

use super::{NO_ARGUMENTS, call_runtime};
use crate::ir::{Builder, Call, Definitions, Function, Global, Instruction, Linkage, Module};

pub(super) const COPY: &str = "__kmpc_copyprivate";
const PUBLISHED: &str = "_omp_copyprivate_list";

/// Each list of the function, and each address in one.
pub(super) fn addresses(function: &Function) -> HashSet<&str> {
    let calls = function.body.iter().filter_map(|line| Call::to(COPY, line));
    let lists = HashSet::from_iter(calls.filter_map(|call| call.value(3)));
    if lists.is_empty() {
        return lists;
    }
    let definitions = Definitions::of(&function.body);
    let listed = function.body.iter().filter_map(|line| {
        let store = Instruction::parse(line);
        let list = definitions.base_address(store.accessed()?);
        Some(store.stored().filter(|_| lists.contains(list))?.value)
    });
    listed.chain(lists.iter().copied()).collect()
}

/// Whether it copies from a variable that may be on the stack of a caller.
pub(in crate::device::gpu) fn copies_reference(function: &Function) -> bool {
    let definitions = std::cell::LazyCell::new(|| Definitions::of(&function.body));
    let is_local = |address| {
        definitions
            .get(address)
            .is_some_and(|own| own.opcode == "alloca")
    };
    !addresses(function).into_iter().all(is_local)
}

pub(super) fn lower(module: &mut Module, function: &mut Function) {
    Builder::rewrite(function, "broadcast", |out, line| {
        let call = Call::to(COPY, &line);
        let Some([location, thread, _, list, copy, has_run]) =
            call.as_ref().map(|call| &call.arguments[..])
        else {
            return out.keep(line);
        };
        out.locate_at(&line);
        let slot = Global {
            address_space: 3,
            ..Global::variable(Linkage::Internal, "ptr", "poison").with("align 8")
        };
        if module.globals.insert(PUBLISHED.into(), slot).is_none() {
            // Otherwise OpenMPOpt takes the list that a thread loads for the one that it would store.
            let address = format!("ptr {}", module.generic_address(PUBLISHED));
            module.extend_array("llvm.compiler.used", [address]);
        }
        let slot = format!("ptr addrspace(3) @{PUBLISHED}");
        let barrier = [location, thread].map(|own| format!("{} {}", own.ty, own.value));

        // A block can have many nested teams of one thread at once, and has only one slot.
        let threads = call_runtime(module, out, "i32", "omp_get_num_threads", NO_ARGUMENTS);
        let has_others = out.value(format_args!("icmp sgt i32 {threads}, 1"));
        let end = out.open_conditional(&has_others);
        let sends = out.value(format_args!("icmp ne i32 {}, 0", has_run.value));
        let after = out.open_conditional(&sends);
        out.run(format_args!("store ptr {}, {slot}", list.value));
        out.close_conditional(&after);
        call_runtime(module, out, "void", "__kmpc_barrier", &barrier);
        let receives = out.value(format_args!("xor i1 {sends}, true"));
        let after = out.open_conditional(&receives);
        let source = out.value(format_args!("load ptr, {slot}"));
        out.run(format_args!(
            "call void {}(ptr {}, ptr {source})",
            copy.value, list.value
        ));
        out.close_conditional(&after);
        call_runtime(module, out, "void", "__kmpc_barrier", &barrier);
        out.close_conditional(&end);
    });
}
