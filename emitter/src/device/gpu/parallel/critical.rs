//! Lets the threads of a block enter a `critical` region in turn.
//!
//! The lanes of a warp may run in step, and then one that spins on the lock would stop its holder.

use super::{NO_ARGUMENTS, call_runtime, calls, hardware_thread, hardware_threads};
use crate::ir::{Builder, Call, Function, Module};

pub(super) const ENTER: &str = "__kmpc_critical";
pub(super) const LEAVE: &str = "__kmpc_end_critical";

/// The lock of release 16 does not order the accesses that it guards.
const FLUSH: &str = "fence acq_rel";

/// A loop over the block's threads, whose end is still to be written.
struct Turns {
    lanes: String,
    counter: String,
    /// The blocks that start a turn, that end one, and that follow the last.
    blocks: [String; 3],
}

pub(super) fn lower(module: &mut Module, function: &mut Function) {
    if !calls(function, ENTER) {
        return;
    }
    let (mut open, mut left) = (Vec::new(), function.body.len());
    Builder::rewrite(function, "critical", |out, line| {
        if let Some(call) = Call::to(ENTER, &line) {
            out.locate_at(&line);
            open.push(Turns::start(module, out));
            // The runtime takes no hint.
            let arguments = call.typed_arguments();
            call_runtime(
                module,
                out,
                "void",
                ENTER,
                &arguments[..arguments.len().min(3)],
            );
            out.run(FLUSH);
        } else {
            let turns = Call::to(LEAVE, &line).and_then(|_| open.pop());
            if turns.is_some() {
                out.run(FLUSH);
            }
            out.keep(line);
            if let Some(turns) = turns {
                out.run(format_args!("br label {}", turns.blocks[1]));
                turns.end(module, out);
            }
        }
        left -= 1;
        // A region that ends in `abort` is never left.
        for turns in open.extract_if(.., |_| left == 0) {
            turns.end(module, out);
            out.run("unreachable");
        }
    });
}

impl Turns {
    fn start(module: &mut Module, out: &mut Builder) -> Self {
        let lanes = call_runtime(
            module,
            out,
            "i64",
            "__kmpc_warp_active_thread_mask",
            NO_ARGUMENTS,
        );
        let (thread, threads) = (hardware_thread(module, out), hardware_threads(module, out));
        let counter = out.alloca("turn", "i32");
        out.store("i32", 0, &counter);
        let [next, test, body, end, after] =
            ["next", "test", "body", "end", "after"].map(|stem| out.fresh(stem));
        out.close_conditional(&next);
        let turn = out.load("i32", &counter);
        let goes_on = out.value(format_args!("icmp slt i32 {turn}, {threads}"));
        out.run(format_args!("br i1 {goes_on}, label {test}, label {after}"));
        out.block(&test);
        let is_own = out.value(format_args!("icmp eq i32 {turn}, {thread}"));
        out.run(format_args!("br i1 {is_own}, label {body}, label {end}"));
        out.block(&body);
        Self {
            lanes,
            counter,
            blocks: [next, end, after],
        }
    }

    fn end(self, module: &mut Module, out: &mut Builder) {
        let [next, end, after] = self.blocks;
        out.block(&end);
        call_runtime(
            module,
            out,
            "void",
            "__kmpc_syncwarp",
            &[&format!("i64 {}", self.lanes)],
        );
        let turn = out.load("i32", &self.counter);
        let following = out.value(format_args!("add nsw i32 {turn}, 1"));
        out.store("i32", following, &self.counter);
        out.run(format_args!("br label {next}"));
        out.block(&after);
    }
}
