//! Turns the host's `teams`, `parallel` and worksharing into calls of the GPU's device runtime.
//!
//! In an SPMD kernel every thread runs all of the code. In a generic kernel one thread runs what is
//! outside `parallel`, so the locals that it shares must move off its stack.

mod broadcast;
mod critical;
mod escape;
mod exchange;
mod forks;
mod locals;
mod loops;
mod reduction;
mod sequential;

use std::collections::{BTreeSet, HashMap, HashSet};

pub(super) use broadcast::copies_reference;
pub(super) use reduction::RECORDS;

use super::serial::TASK_REDUCTION;
use crate::{
    abi::{Abi, TeamReductions},
    device::Kernel,
    directive::Schedules,
    ir::{Builder, Call, Function, Module, text},
    unit::{Capture, Unit, is_in_distribute, with_outlined},
};

/// The calls that the device runtime has, or that are rewritten here, by their prefix after
/// `__kmpc_`.
#[rustfmt::skip]
const HANDLED: [&str; 29] = [
    "global_thread_num", "push_", "fork_call", "fork_teams", "serialized_parallel", "end_serialized",
    "for_static_", "dispatch_", "reduce", "end_reduce", "barrier", "flush", "cancel", "critical",
    "end_critical", "ordered", "end_ordered", "single", "end_single", "mas", "end_mas", "omp_task",
    "omp_target_task_alloc", "omp_wait_deps", "taskgroup", "end_taskgroup", "taskloop", "omp_get_",
    "copyprivate",
];

const NO_ARGUMENTS: &[&str] = &[];
const LOCK: &str = ".gomp_critical_user_";

pub(super) fn handles(callee: &str) -> bool {
    let name = callee.trim_start_matches("__kmpc_");
    HANDLED.iter().any(|start| name.starts_with(start))
}

/// What a kernel's environment must say.
#[derive(Clone, Copy)]
pub(in crate::device) struct Execution {
    pub(super) is_spmd: bool,
    /// The bytes that each team contributes to a reduction across teams.
    pub(super) reduction_bytes: u64,
}

/// Where a function runs.
#[derive(Clone, Copy)]
struct Context<'c> {
    abi: &'c Abi,
    /// The captures of the kernel that it was outlined from.
    captures: &'c [Capture],
    /// Whether the kernel is one loop, which is shared among all threads without a `distribute`.
    is_flat: bool,
    is_spmd: bool,
    /// Whether it is the body of a `teams` construct.
    is_team: bool,
    schedules: Schedules,
}

/// Rewrites every function, and returns each kernel's execution.
pub(in crate::device) fn lower(
    unit: &Unit,
    kernels: &[Kernel],
    module: &mut Module,
) -> Vec<Execution> {
    let (mut executions, mut owners) = (Vec::new(), HashMap::new());
    let (mut teams, mut locked_teams, mut flat) = (HashSet::new(), HashSet::new(), HashSet::new());
    for (index, kernel) in kernels.iter().enumerate() {
        let shape = &unit.program.constructs[kernel.site.construct].shape;
        let family = with_outlined(module, &kernel.name);
        let forks = |own: &Function| calls(own, forks::PARALLEL) || calls(own, forks::SERIALIZED);
        let starts_parallel = family.iter().any(|(_, own)| match shape.is_loop {
            true => is_in_distribute(own),
            false => forks(own),
        });
        executions.push(Execution {
            is_spmd: shape.is_spmd && (starts_parallel || shape.sequential),
            reduction_bytes: 0,
        });
        if family
            .iter()
            .any(|(_, own)| reduction::needs_lock(module, own))
        {
            locked_teams.insert(index);
        }
        let schedules = unit.program.constructs[kernel.site.construct].schedules;
        if unit.abi.team_reductions == TeamReductions::CrossTeam
            && executions[index].is_spmd
            && !schedules.of_teams
            && !schedules.of_threads
            && loops::is_one_reducing_loop(&family)
        {
            flat.insert(index);
        }
        owners.extend(family.into_iter().map(|(name, _)| (name.to_owned(), index)));
    }
    for line in module.functions.values().flat_map(|own| &own.body) {
        let body = Call::to(forks::TEAMS, line).and_then(|call| call.arguments.get(2)?.symbol());
        teams.extend(body.map(String::from));
    }
    let originals = module.functions.keys();
    let one_threaded = originals.filter(|name| {
        let original = unit.module.functions.get(*name);
        original.is_some_and(has_task_reduction)
    });
    let one_threaded = one_threaded.cloned().collect();
    let forking = forks::reaching_parallel(module);
    let routines_fork = forking.iter().any(|name| !owners.contains_key(name));
    let mut kept_generic = BTreeSet::new();

    let defined = module
        .functions
        .iter()
        .filter(|(_, own)| !own.body.is_empty());
    for name in Vec::from_iter(defined.map(|(name, _)| name.clone())) {
        let kernel = owners.get(&name).copied();
        let context = Context {
            abi: unit.abi,
            captures: kernel.map_or(&[], |index| &kernels[index].region.captures),
            is_flat: kernel.is_some_and(|index| flat.contains(&index)),
            is_spmd: kernel.is_some_and(|index| executions[index].is_spmd),
            is_team: teams.contains(&name),
            schedules: kernel.map_or(unit.program.schedules, |index| {
                unit.program.constructs[kernels[index].site.construct].schedules
            }),
        };
        let mut function = std::mem::take(&mut module.functions[&name]);
        let locals = locals::Shared::find(module, &function, context, routines_fork);
        if let Some(index) = kernel.filter(|_| !context.is_spmd)
            && (context.is_team || name == kernels[index].name)
            && forking.contains(&kernels[index].name)
            && !sequential::is_repeatable(&function, &locals)
        {
            kept_generic.insert(index);
        }
        if function.body.iter().any(|line| line.contains("@__kmpc_")) {
            let must_lock =
                context.is_team && kernel.is_some_and(|own| locked_teams.contains(&own));
            let bytes = reduction::lower(module, &name, &mut function, context, must_lock);
            if let Some(execution) = kernel.map(|index| &mut executions[index]) {
                execution.reduction_bytes = execution.reduction_bytes.max(bytes);
            }
            forks::lower(module, &mut function, context, &one_threaded);
            loops::lower(module, &mut function, context);
            critical::lower(module, &mut function);
            broadcast::lower(module, &mut function);
        }
        locals.place(module, &name, &mut function, context);
        module.functions[&name] = function;
    }
    for index in kept_generic {
        sequential::keep_generic(module, &kernels[index].name);
    }
    drop_host_runtime(module);
    executions
}

/// Whether it is the body of a `parallel` with `reduction(task, …)`. A task there may update the
/// variable itself, and not its thread's copy.
fn has_task_reduction(function: &Function) -> bool {
    let mut lines = function.body.iter();
    lines.any(|line| Call::to(TASK_REDUCTION, line).is_some_and(|call| call.integer(2) == Some(0)))
}

fn calls(function: &Function, prefix: &str) -> bool {
    let mut lines = function.body.iter();
    lines.any(|line| Call::to(prefix, line).is_some())
}

/// Calls a function of the device runtime, and declares it. Each argument starts with its type.
fn call_runtime(
    module: &mut Module,
    out: &mut Builder,
    result: &str,
    name: &str,
    arguments: &[impl AsRef<str>],
) -> String {
    let arguments = Vec::from_iter(arguments.iter().map(AsRef::as_ref));
    let types = Vec::from_iter(arguments.iter().map(|own| text::split_type(own).0));
    let is_new = !module.has_symbol(name);
    let callee = module.declare(result, name, &types.join(", "));
    if is_new {
        module.add_function_attributes(name, "convergent nounwind");
    }
    let call = format!("call {result} {callee}({})", arguments.join(", "));
    if result != "void" {
        return out.value(call);
    }
    out.run(call);
    String::new()
}

fn hardware_thread(module: &mut Module, out: &mut Builder) -> String {
    call_runtime(
        module,
        out,
        "i32",
        "__kmpc_get_hardware_thread_id_in_block",
        NO_ARGUMENTS,
    )
}

fn hardware_threads(module: &mut Module, out: &mut Builder) -> String {
    call_runtime(
        module,
        out,
        "i32",
        "__kmpc_get_hardware_num_threads_in_block",
        NO_ARGUMENTS,
    )
}

/// Removes the declarations, combiners and locks that only the host's calls used, and gives the other variables
/// names that PTX can spell.
fn drop_host_runtime(module: &mut Module) {
    let used: HashSet<_> = module.used_symbols().map(String::from).collect();
    let stays = |name: &str, prefix| !name.starts_with(prefix) || used.contains(name);
    let is_needed = |name: &str| used.contains(name) || !name.contains(".omp.reduction.");
    module
        .functions
        .retain(|name, _| stays(name, "__kmpc_") && is_needed(name));
    module.globals.retain(|name, _| stays(name, LOCK));
    let unspellable = module
        .globals
        .iter()
        .filter(|(name, own)| name.starts_with('.') && !own.linkage.is_local());
    let renames: HashMap<_, _> = unspellable
        .map(|(name, _)| (name.clone(), format!("_{}", name[1..].replace('.', "$"))))
        .collect();
    let spelled = |name: &str| renames.get(name).cloned();
    let globals = std::mem::take(&mut module.globals).into_iter();
    module.globals = globals
        .map(|(name, own)| (spelled(&name).unwrap_or(name), own))
        .collect();
    module.replace_symbols(|name| spelled(name).map(|new| text::global(&new)));
}
