//! Combines the private copies of a reduction, within a team or across teams.
//!
//! The host's code has two ways to add a copy to the variable: plainly, and atomically. On a GPU the
//! runtime combines all copies first, and one thread then takes the plain way.

use std::collections::HashMap;

use super::{
    Context, NO_ARGUMENTS, call_runtime, critical,
    exchange::{Element, Exchange, Transfer},
};
use crate::{
    abi::TeamReductions,
    ir::{Builder, Call, Definitions, Function, Global, Instruction, Layout, Linkage, Module},
};

pub(super) const START: &str = "__kmpc_reduce";
const END: &str = "__kmpc_end_reduce";
/// How many teams' results the runtime's buffer holds.
pub(in crate::device::gpu) const RECORDS: u32 = 1024;

/// The private copies in each reduction's list, by the list's address. A list has none if the size
/// of one is known only at run time.
fn lists(module: &Module, function: &Function) -> HashMap<String, Option<Vec<Element>>> {
    let starts = function
        .body
        .iter()
        .filter_map(|line| Call::to(START, line)?.value(4));
    let mut lists = HashMap::from_iter(starts.map(|list| (list.to_owned(), Some(Vec::new()))));
    if lists.is_empty() {
        return lists;
    }
    let (definitions, layout) = (Definitions::of(&function.body), Layout::of(module));
    for store in function.body.iter().map(|line| Instruction::parse(line)) {
        let Some((copy, address)) = store.stored().zip(store.accessed()) else {
            continue;
        };
        if let Some(list) = lists.get_mut(definitions.base_address(address)) {
            let ty = definitions
                .get(copy.value)
                .and_then(|own| own.fixed_allocation());
            let element = ty.map(|ty| Element {
                bytes: layout.size(ty),
                alignment: layout.alignment(ty),
            });
            *list = list
                .take()
                .zip(element)
                .map(|(all, own)| [all, vec![own]].concat());
        }
    }
    lists
}

/// Whether the function has a reduction whose copies the runtime cannot move between threads.
pub(super) fn needs_lock(module: &Module, function: &Function) -> bool {
    lists(module, function).values().any(Option::is_none)
}

/// With `must_lock`, each thread adds its own copy in a critical region. Returns the size of the
/// largest record that goes across teams.
pub(super) fn lower(
    module: &mut Module,
    name: &str,
    function: &mut Function,
    context: Context,
    must_lock: bool,
) -> u64 {
    let lists = lists(module, function);
    if lists.is_empty() {
        return 0;
    }
    let mut record_bytes = 0;
    // Whether the thread goes on to add its copy, and whether it holds a lock for that.
    let (mut adds, mut is_locked) = (None, false);
    Builder::rewrite(function, "reduce", |out, line| {
        let instruction = Instruction::parse(&line);
        if let Some(call) = Call::to(START, &line)
            && let [location, thread, _, _, list, combiner, lock] = &call.typed_arguments()[..]
        {
            out.locate_at(&line);
            let elements = lists[&list["ptr ".len()..]].as_ref().filter(|_| !must_lock);
            is_locked = elements.is_none();
            let Some(elements) = elements else {
                call_runtime(
                    module,
                    out,
                    "void",
                    critical::ENTER,
                    &[location, thread, lock],
                );
                return adds = Some("true".to_owned());
            };
            let exchange = Exchange {
                owner: name,
                location,
                combiner: &combiner["ptr ".len()..],
                elements,
            };
            if context.is_team {
                record_bytes = record_bytes.max(exchange.record().1);
            }
            let answer = match context.is_team {
                true => across_teams(module, out, &exchange, [thread, list], context),
                false => within_team(module, out, &exchange, [thread, list], context),
            };
            adds = Some(out.value(format_args!("icmp eq i32 {answer}, 1")));
        } else if let Some(call) = Call::to(END, &line) {
            if is_locked {
                let arguments = call.typed_arguments();
                call_runtime(module, out, "void", critical::LEAVE, &arguments);
            } else if context.abi.team_reductions == TeamReductions::OwnBuffer {
                let thread = format!("i32 {}", call.value(1).unwrap_or("0"));
                call_runtime(
                    module,
                    out,
                    "void",
                    "__kmpc_nvptx_end_reduce_nowait",
                    &[thread],
                );
            }
        } else if let Some(adds) = adds.take()
            && let [after, plain, ..] = Vec::from_iter(instruction.successors())[..]
        {
            out.run(format_args!("br i1 {adds}, label {plain}, label {after}"));
        } else {
            out.keep(line);
        }
    });
    function.drop_unreachable_blocks();
    record_bytes
}

/// The size that the runtime is given: that of the largest copy, for each of them.
fn size(exchange: &Exchange) -> String {
    let largest = exchange.elements.iter().map(|own| own.bytes).max();
    format!(
        "i64 {}",
        largest.unwrap_or(0) * exchange.elements.len() as u64
    )
}

/// Returns the runtime's answer, which is 1 for the thread that has the combined result.
fn within_team(
    module: &mut Module,
    out: &mut Builder,
    exchange: &Exchange,
    [thread, list]: [&str; 2],
    context: Context,
) -> String {
    let mut arguments = vec![exchange.location.to_owned()];
    if context.abi.team_reductions == TeamReductions::OwnBuffer {
        let (count, layout) = (exchange.elements.len() as u64, Layout::of(module));
        let size = format!("{} {}", layout.size_type(), count * layout.pointer_size());
        arguments.extend([thread.into(), format!("i32 {count}"), size]);
    } else {
        arguments.push(size(exchange));
    }
    arguments.extend([
        list.into(),
        exchange.shuffle(module),
        exchange.gather(module),
    ]);
    call_runtime(
        module,
        out,
        "i32",
        "__kmpc_nvptx_parallel_reduce_nowait_v2",
        &arguments,
    )
}

/// Like [`within_team`], for the result of all teams.
fn across_teams(
    module: &mut Module,
    out: &mut Builder,
    exchange: &Exchange,
    [thread, list]: [&str; 2],
    context: Context,
) -> String {
    let (mut arguments, records) = (vec![exchange.location.to_owned()], format!("i32 {RECORDS}"));
    let mut callee = "__kmpc_nvptx_teams_reduce_nowait_v2";
    let mut transfers = Transfer::ALL.to_vec();
    match context.abi.team_reductions {
        TeamReductions::OwnBuffer => {
            let ty = format!("[{} x i8]", exchange.record().1 * u64::from(RECORDS));
            let buffer =
                Global::variable(Linkage::Internal, ty, "zeroinitializer").with("align 16");
            let buffer = module.add_global("_openmp_teams_reductions_buffer", buffer);
            arguments.extend([thread.into(), format!("ptr {buffer}"), records]);
        }
        TeamReductions::RuntimeBuffer => {
            let buffer = call_runtime(
                module,
                out,
                "ptr",
                "__kmpc_reduction_get_fixed_buffer",
                NO_ARGUMENTS,
            );
            arguments.extend([format!("ptr {buffer}"), records, size(exchange)]);
        }
        TeamReductions::CrossTeam => {
            callee = "__kmpc_gpu_xteam_reduce_nowait";
            transfers.retain(|own| *own != Transfer::AddToRecord);
        }
    }
    arguments.extend([
        list.into(),
        exchange.shuffle(module),
        exchange.gather(module),
    ]);
    arguments.extend(
        transfers
            .into_iter()
            .map(|own| exchange.transfer(module, own)),
    );
    call_runtime(module, out, "i32", callee, &arguments)
}
