//! Finds the calls and functions that clang's outliner made, and the markers before them.

use std::collections::HashMap;

use indexmap::IndexSet;

use crate::{
    directive::marker,
    ir::{Builder, Call, Function, Module, text},
};

/// The prefix of the front end's name for every region.
pub(super) const REGION: &str = "__omp_offloading_";
const TARGET_TASK: &str = "__kmpc_omp_target_task_alloc";
const TASK: &str = "__kmpc_omp_task_alloc";

/// Whether the front end made this function out of a part of another.
pub(super) fn is_outlined(name: &str) -> bool {
    name.starts_with(REGION) || name.starts_with("__captured_stmt") || name.contains(".omp_")
}

/// Calls an outlined region, which takes the addresses of two thread numbers before its captures.
pub(crate) fn call_outlined(out: &mut Builder, body: &str, thread: &str, captures: &[String]) {
    let [own, bound] = [thread, "0"].map(|number| {
        let slot = out.alloca("thread", "i32");
        out.store("i32", number, &slot);
        format!("ptr {slot}")
    });
    let arguments = [&[own, bound], captures].concat();
    out.run(format_args!("call void {body}({})", arguments.join(", ")));
}

/// Whether the function is the `parallel for` of a `distribute parallel for`.
pub(crate) fn is_in_distribute(function: &Function) -> bool {
    function
        .parameters
        .iter()
        .any(|own| own.name == "%.previous.lb.")
}

/// The allocation of a task, if the line is one.
pub(super) fn task_allocation(line: &str) -> Option<Call<'_>> {
    Call::to(TARGET_TASK, line).or_else(|| Call::to(TASK, line))
}

/// The name of the function that holds the code of an allocated task.
pub(super) fn task_body(module: &Module, allocation: &Call) -> Option<String> {
    let entry = module
        .functions
        .get(&*allocation.arguments.get(5)?.symbol()?)?;
    entry
        .body
        .iter()
        .find_map(|line| Call::to(".omp_outlined.", line))
        .map(|call| call.callee.into())
}

/// The region that the first outlined call or task in these lines runs.
pub(super) fn next_region<'a>(module: &'a Module, lines: &'a [String]) -> Option<&'a Function> {
    lines.iter().find_map(|line| match task_allocation(line) {
        Some(task) => next_region(
            module,
            &module.functions.get(&task_body(module, &task)?)?.body,
        ),
        None => module.functions.get(&*Call::to(REGION, line)?.callee),
    })
}

/// A function, and all that was outlined from it.
pub(crate) fn with_outlined<'a>(module: &'a Module, name: &str) -> Vec<(&'a str, &'a Function)> {
    let (mut names, mut functions) = (IndexSet::from([name.to_owned()]), Vec::new());
    let mut next = 0;
    while let Some(name) = names.get_index(next) {
        next += 1;
        let Some((name, function)) = module.functions.get_key_value(name) else {
            continue;
        };
        let used = function.body.iter().flat_map(|line| text::symbols(line));
        names.extend(used.filter(|used| is_outlined(used)).map(String::from));
        functions.push((name.as_str(), function));
    }
    functions
}

/// Each construct's first marker in the module: its function, its line, and the construct with
/// its occurrence.
pub(super) fn beginnings(
    module: &Module,
) -> impl Iterator<Item = (&Function, usize, (usize, usize))> {
    let mut occurrences = HashMap::<usize, usize>::new();
    let lines = module.functions.values().flat_map(|function| {
        function
            .body
            .iter()
            .enumerate()
            .map(move |line| (function, line))
    });
    lines.filter_map(move |(function, (at, line))| {
        let construct = usize::try_from(Call::to(marker::BEGIN, line)?.integer(0)?).ok()?;
        let seen = occurrences.entry(construct).or_default();
        Some((
            function,
            at,
            (construct, std::mem::replace(seen, *seen + 1)),
        ))
    })
}
