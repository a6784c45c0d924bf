//! Takes away the `parallel` that `directive::orphan` put around an orphaned construct.

use super::call_outlined;
use crate::{
    directive::marker,
    ir::{Builder, Call, Module},
};

/// Calls the body of each marked `parallel` directly, on the thread that reaches it.
pub(super) fn run_in_place(module: &mut Module) {
    if module.functions.shift_remove(marker::ORPHAN).is_none() {
        return;
    }
    let own_number = module.declare("i32", "__kmpc_global_thread_num", "ptr");
    for function in module.functions.values_mut() {
        let mut is_marked = false;
        Builder::rewrite(function, "orphan", |out, line| {
            if Call::to(marker::ORPHAN, &line).is_some() {
                return is_marked = true;
            }
            let fork = Call::to("__kmpc_fork_call", &line).filter(|_| is_marked);
            let Some((fork, body)) = fork
                .as_ref()
                .zip(fork.as_ref().and_then(|own| own.value(2)))
            else {
                return out.keep(line);
            };
            is_marked = false;
            out.locate_at(&line);
            let arguments = fork.typed_arguments();
            let thread = out.value(format_args!("call i32 {own_number}({})", arguments[0]));
            call_outlined(out, body, &thread, &arguments[3..]);
        });
    }
}
