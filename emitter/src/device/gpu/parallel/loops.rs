//! Gives statically scheduled loops the GPU's calls and its default schedules.
//!
//! The host's default gives each thread one long chunk. A GPU is fast when neighbouring threads take
//! neighbouring iterations, so each team takes as many as it has threads, and each thread takes one.

use super::{Context, call_runtime, calls, escape::LAST_VALUES, hardware_threads, reduction};
use crate::{
    ir::{Builder, Call, Function, Instruction, Module},
    unit::is_in_distribute,
};

pub(super) const INIT: &str = "__kmpc_for_static_init_";
const FINI: &str = "__kmpc_for_static_fini";

const STATIC_CHUNKED: i64 = 33;
const STATIC: i64 = 34;
const DISTRIBUTE_CHUNKED: i64 = 91;
const DISTRIBUTE: i64 = 92;
const ALL_THREADS: i64 = 93;

/// Whether these functions are a `distribute parallel for` with a reduction, the default schedules
/// and no `lastprivate`.
pub(super) fn is_one_reducing_loop(family: &[(&str, &Function)]) -> bool {
    let lines = || family.iter().flat_map(|own| &own.1.body);
    let mut kinds = Vec::from_iter(lines().filter_map(|line| Call::to(INIT, line)?.integer(2)));
    kinds.sort_unstable();
    kinds == [STATIC, DISTRIBUTE]
        && family
            .iter()
            .any(|(_, own)| is_in_distribute(own) && calls(own, reduction::START))
        && !lines().any(|line| line.starts_with(LAST_VALUES))
}

/// The loop whose lines are being rewritten.
struct Loop {
    is_distribute: bool,
    ty: String,
    is_unsigned: bool,
    /// The addresses of its lower bound, its upper bound and its stride.
    slots: [String; 3],
    change: Change,
}

enum Change {
    None,
    /// The counter steps by the stride. Its address is known from the first store to it on.
    Step(Option<String>),
    /// The loop runs again for each chunk, from the block `again` on.
    Repeat {
        again: String,
        last: String,
    },
}

pub(super) fn lower(module: &mut Module, function: &mut Function, context: Context) {
    let mut open: Option<Loop> = None;
    let ends_as_distribute = context.abi.ends_as_distribute && is_in_distribute(function);
    Builder::rewrite(function, "loop", |out, line| {
        if let Some(call) = Call::to(INIT, &line) {
            out.locate_at(&line);
            open = start(module, out, &call, context);
            return;
        }
        match (&mut open, Call::to(FINI, &line)) {
            (Some(own), Some(_)) if own.is_distribute && context.is_flat => {}
            (Some(own), Some(call)) if own.is_distribute || ends_as_distribute => {
                out.locate_at(&line);
                own.repeat(out);
                let arguments = call.typed_arguments();
                call_runtime(
                    module,
                    out,
                    "void",
                    "__kmpc_distribute_static_fini",
                    &arguments,
                );
            }
            (Some(own), None) => own.keep(out, line),
            _ => out.keep(line),
        }
    });
}

fn start(module: &mut Module, out: &mut Builder, call: &Call, context: Context) -> Option<Loop> {
    let [_, _, kind, _, lower, upper, stride, increment, _] = &call.arguments[..] else {
        return None;
    };
    let (kind, ty) = (kind.integer()?, increment.ty);
    let mut arguments = call.typed_arguments();
    let is_distribute = matches!(kind, DISTRIBUTE | DISTRIBUTE_CHUNKED);
    if is_distribute && context.is_flat {
        // Each team hands the whole loop to its threads, once.
        let [first, last] = [lower, upper].map(|bound| out.load(ty, bound.value));
        let span = out.value(format_args!("sub {ty} {last}, {first}"));
        let count = out.value(format_args!("add {ty} {span}, 1"));
        out.store(ty, count, stride.value);
    }
    // `sections` has the same call, and no schedule to choose.
    let is_default =
        kind == STATIC && !context.schedules.of_threads && !lower.value.contains("sections");
    let repeats =
        kind == DISTRIBUTE && context.is_spmd && !context.is_flat && !context.schedules.of_teams;
    let last = (is_default || repeats).then(|| out.load(ty, upper.value));
    if is_default {
        arguments[2] = format!(
            "i32 {}",
            if context.is_flat {
                ALL_THREADS
            } else {
                STATIC_CHUNKED
            }
        );
    } else if repeats {
        let mut chunk = hardware_threads(module, out);
        if ty != "i32" {
            chunk = out.value(format_args!("zext i32 {chunk} to {ty}"));
        }
        (arguments[2], arguments[8]) =
            (format!("i32 {DISTRIBUTE_CHUNKED}"), format!("{ty} {chunk}"));
    }
    let callee = match is_distribute {
        true => call.callee.replace("_for_", "_distribute_"),
        false => call.callee.to_string(),
    };
    if !(is_distribute && context.is_flat) {
        call_runtime(module, out, "void", &callee, &arguments);
    }
    let change = match last {
        Some(last) if repeats => {
            let again = out.fresh("chunk");
            out.close_conditional(&again);
            Change::Repeat { again, last }
        }
        Some(last) => {
            out.store(ty, last, upper.value);
            Change::Step(None)
        }
        None => Change::None,
    };
    Some(Loop {
        is_distribute,
        ty: ty.into(),
        is_unsigned: call.callee.ends_with('u'),
        slots: [lower, upper, stride].map(|own| own.value.to_owned()),
        change,
    })
}

impl Loop {
    /// Keeps a line of the loop. Each store to the counter but the first stores it plus one.
    fn keep(&mut self, out: &mut Builder, line: String) {
        let instruction = Instruction::parse(&line);
        let store = instruction.stored().zip(instruction.accessed());
        match (&mut self.change, store) {
            (Change::Step(Some(counter)), Some((_, address)))
                if counter == address && out.is_in("omp.inner.for.inc") =>
            {
                out.locate_at(&line);
                let ty = &self.ty;
                let [own, stride] = [address, &self.slots[2]].map(|slot| out.load(ty, slot));
                let flags = if self.is_unsigned { "" } else { "nsw " };
                let next = out.value(format_args!("add {flags}{ty} {own}, {stride}"));
                return out.store(ty, next, address);
            }
            (Change::Step(counter @ None), Some((_, address)))
                if address.starts_with("%.omp.iv") =>
            {
                *counter = Some(address.into());
            }
            _ => {}
        }
        out.keep(line);
    }

    /// Goes back to the start of the loop with the team's next chunk, if there is one.
    fn repeat(&self, out: &mut Builder) {
        let (Change::Repeat { again, last }, ty) = (&self.change, &self.ty) else {
            return;
        };
        let [lower, stride] = [0, 2].map(|slot| out.load(ty, &self.slots[slot]));
        // The test makes no sum, which could overflow.
        let order = if self.is_unsigned { "ule" } else { "sle" };
        let has_room = out.value(format_args!("icmp {order} {ty} {stride}, {last}"));
        let limit = out.value(format_args!("sub {ty} {last}, {stride}"));
        let is_below = out.value(format_args!("icmp {order} {ty} {lower}, {limit}"));
        let goes_on = match self.is_unsigned {
            true => out.value(format_args!("and i1 {has_room}, {is_below}")),
            false => is_below,
        };
        let done = out.open_conditional(&goes_on);
        let previous = out.load(ty, &self.slots[1]);
        let [next, upper] =
            [lower, previous].map(|own| out.value(format_args!("add {ty} {own}, {stride}")));
        out.store(ty, next, &self.slots[0]);
        out.store(ty, upper, &self.slots[1]);
        out.run(format_args!("br label {again}"));
        out.block(&done);
    }
}
