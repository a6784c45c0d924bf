//! Mends the loop that the front end writes for `schedule(static, 1)` in `distribute parallel for`.
//!
//! That loop steps by the runtime's stride, and takes each chunk to be one iteration. But a team of
//! one thread gets all its iterations as one chunk, and a stride that passes them.

use super::is_in_distribute;
use crate::ir::{Builder, Call, Function, Instruction, Module, label};

pub(super) fn mend_strides(module: &mut Module) {
    let functions = module.functions.values_mut();
    for function in functions.filter(|own| steps_by_stride(own)) {
        Builder::rewrite(function, "cyclic", |out, line| {
            out.keep(line.clone());
            if let Some(call) = Call::to("__kmpc_for_static_init_", &line)
                && let [_, _, _, _, lower, upper, stride, increment, _] = &call.arguments[..]
            {
                out.locate_at(&line);
                let ty = increment.ty;
                let [first, last, step] = [lower, upper, stride].map(|own| out.load(ty, own.value));
                let order = if call.callee.ends_with('u') {
                    "ult"
                } else {
                    "slt"
                };
                let is_long = out.value(format_args!("icmp {order} {ty} {first}, {last}"));
                let step = out.value(format_args!("select i1 {is_long}, {ty} 1, {ty} {step}"));
                out.store(ty, step, stride.value);
            }
        });
    }
}

fn steps_by_stride(function: &Function) -> bool {
    let mut block = "";
    is_in_distribute(function)
        && function.body.iter().any(|line| {
            block = label(line).unwrap_or(block);
            block.starts_with("omp.inner.for.inc")
                && Instruction::parse(line).accessed() == Some("%.omp.stride")
        })
}
