//! Replaces calls to the host's OpenMP and C++ runtimes with code that does the same on one thread.
//!
//! A master/worker kernel needs that for every call, and any other for those that the device runtime
//! lacks. There, a loop with `ordered(n)` or with a task reduction is all given to thread 0.

use std::collections::HashSet;

use super::parallel;
use crate::ir::{Builder, Call, Function, Instruction, Layout, Module, Operand, text};

/// Calls that do nothing for one thread, by the prefix after `__kmpc_`, with their results.
const TRIVIAL: [(&str, &str); 34] = [
    ("global_thread_num", "0"),
    ("push_", "0"),
    ("end_", "0"),
    ("barrier", "0"),
    ("flush", "0"),
    ("critical", "0"),
    ("ordered", "0"),
    ("serialized_parallel", "0"),
    ("for_static_fini", "0"),
    ("dispatch_fini", "0"),
    ("dispatch_deinit", "0"),
    ("doacross", "0"),
    ("copyprivate", "0"),
    ("cancel", "0"),
    ("taskgroup", "0"),
    ("omp_taskwait", "0"),
    ("omp_wait_deps", "0"),
    ("omp_taskyield", "0"),
    ("omp_task_begin_if0", "0"),
    ("omp_task_complete_if0", "0"),
    ("omp_reg_task_with_affinity", "0"),
    ("taskred_", "0"),
    ("task_reduction_modifier_fini", "0"),
    ("set_thread_limit", "0"),
    ("init_allocator", "0"),
    ("destroy_allocator", "0"),
    ("single", "1"),
    ("master", "1"),
    ("reduce", "1"),
    ("scope", "0"),
    // These are full names, without `__kmpc_`. A league has one team, however many blocks run.
    ("omp_get_num_teams", "1"),
    ("omp_get_team_num", "0"),
    ("__cxa_guard_abort", "0"),
    ("__cxa_atexit", "0"),
];

/// The layout of a task, with its shared variables, its function, and a loop's "last iteration"
/// flag.
const TASK: &str = "{ ptr, ptr, i32, ptr, ptr, i64, i64, i64, i32 }";
const TASK_HAS_DESTRUCTORS: i64 = 8;

/// Starts `reduction(task, …)`. Its third argument says whether that is on a worksharing construct.
pub(super) const TASK_REDUCTION: &str = "__kmpc_taskred_modifier_init";

/// With `is_parallel`, it leaves the calls that a parallel kernel makes.
pub(super) fn serialize(
    module: &mut Module,
    function: &mut Function,
    is_parallel: bool,
) -> Result<(), String> {
    let (mut dispatch, mut refused) = (None, None);
    // Whether the next or current loop is for one thread, and whether it has started.
    let (mut is_for_one, mut has_started) = (false, false);
    let allocations = function
        .body
        .iter()
        .filter(|line| Call::to("__kmpc_alloc", line).is_some_and(|call| is_for_stack(&call)));
    let on_stack = HashSet::from_iter(
        allocations.filter_map(|line| Some(Instruction::parse(line).result?.to_owned())),
    );
    Builder::rewrite(function, "serial", |out, line| {
        let Some(call) = ["__kmpc_", "__cxa_", "omp_get_"]
            .into_iter()
            .find_map(|prefix| Call::to(prefix, &line))
        else {
            return out.keep(line);
        };
        // The device runtime would not run a task's destructors.
        let destructs = call.callee.ends_with("task_alloc")
            && call
                .integer(2)
                .is_none_or(|flags| flags & TASK_HAS_DESTRUCTORS != 0);
        let name = call.callee.trim_start_matches("__kmpc_");
        if name == "doacross_init" || call.callee == TASK_REDUCTION && call.integer(2) == Some(1) {
            (is_for_one, has_started) = (true, false);
        } else if name.starts_with("for_static_init") || name.starts_with("dispatch_init") {
            is_for_one &= !std::mem::replace(&mut has_started, true);
        }
        let is_of_loop = name.starts_with("for_static_") || name.starts_with("dispatch_");
        if is_parallel
            && parallel::handles(&call.callee)
            && !destructs
            && !(is_for_one && is_of_loop)
        {
            return out.keep(line);
        }
        out.locate_at(&line);
        let instruction = Instruction::parse(&line);
        let mut lowering = Lowering {
            on_stack: &on_stack,
            module,
            out,
            call: &call,
            dispatch: &mut dispatch,
            is_parallel,
        };
        match (lowering.replacement(), instruction.result) {
            (Some(value), Some(result)) => out.run(
                match text::words(instruction.rest)
                    .find(|&word| matches!(word, "ptr" | "i32" | "i64"))
                {
                    Some("ptr") if value == "0" => format!("{result} = inttoptr i32 0 to ptr"),
                    Some("ptr") => format!("{result} = getelementptr i8, ptr {value}, i32 0"),
                    ty => format!("{result} = add {} {value}, 0", ty.unwrap_or("i32")),
                },
            ),
            (Some(_), None) => {}
            (None, _) if call.callee.starts_with("__kmpc_") => {
                refused = Some(format!("the construct that calls '{}'", call.callee))
            }
            (None, _) => out.keep(line.clone()),
        }
    });
    refused.map_or(Ok(()), Err)
}

/// Whether the allocator is `omp_thread_mem_alloc`, whose memory can be on the stack.
fn is_threads_own(allocator: &str) -> bool {
    ["inttoptr (i64 8 to ptr)", "inttoptr (i32 8 to ptr)"].contains(&allocator)
}

/// Whether a call allocates a constant number of bytes with that allocator.
fn is_for_stack(call: &Call) -> bool {
    call.callee == "__kmpc_alloc"
        && call.value(2).is_some_and(is_threads_own)
        && call.integer(1).is_some()
}

struct Lowering<'a> {
    /// The results of the calls that [`is_for_stack`] holds for.
    on_stack: &'a HashSet<String>,
    module: &'a mut Module,
    out: &'a mut Builder,
    call: &'a Call<'a>,
    /// For the last dynamically scheduled loop, the stack slots that hold its bounds and whether
    /// its chunk is still to be handed out.
    dispatch: &'a mut Option<[String; 4]>,
    is_parallel: bool,
}

impl Lowering<'_> {
    /// Writes what replaces the call, and gives its result.
    fn replacement(&mut self) -> Option<String> {
        let name = self.call.callee.trim_start_matches("__kmpc_");
        let argument = |index| self.call.value(index);
        let nothing = Some("0".to_owned());
        match name {
            "fork_call" | "fork_teams" => self.fork().and(nothing),
            _ if name.starts_with("for_static_init") => self.static_loop().and(nothing),
            _ if name.starts_with("dispatch_init") => self.start_dispatch().and(nothing),
            _ if name.starts_with("dispatch_next") => self.next_chunk(),
            "masked" => Some(self.flag(format!("icmp eq i32 {}, 0", argument(2)?))),
            "omp_task_alloc" | "omp_target_task_alloc" => self.allocate_task(),
            "omp_task" | "omp_task_with_deps" => self.run_task(argument(2)?).and(nothing),
            "taskloop" | "taskloop_5" => {
                let last = self.out.element(TASK, argument(2)?, 8);
                self.out.store("i32", 1, &last);
                self.run_task(argument(2)?).and(nothing)
            }
            "task_reduction_get_th_data" => argument(2).map(String::from),
            "alloc" if is_for_stack(self.call) => {
                let slot = format_args!("alloca [{} x i8], align 16", argument(1)?);
                Some(self.out.early_value("own", slot))
            }
            "free" if self.on_stack.contains(argument(1)?) => nothing,
            "alloc" | "aligned_alloc" => {
                let Operand { ty, value, .. } = self.call.arguments.iter().nth_back(1)?;
                let malloc = self.module.declare("ptr", "malloc", ty);
                Some(
                    self.out
                        .value(format_args!("call ptr {malloc}({ty} noundef {value})")),
                )
            }
            "free" => {
                let free = self.module.declare("void", "free", "ptr");
                self.out
                    .run(format_args!("call void {free}(ptr {})", argument(1)?));
                nothing
            }
            // One thread initializes a global, and the code before has tested its guard.
            "__cxa_guard_acquire" if !argument(0)?.contains("_ZGVZ") => {
                self.out.store("i8", 1, argument(0)?);
                Some("1".into())
            }
            "__cxa_guard_release" if !argument(0)?.contains("_ZGVZ") => nothing,
            "__cxa_guard_acquire" => {
                let done = self.out.load("i8", argument(0)?);
                Some(self.flag(format!("icmp eq i8 {done}, 0")))
            }
            "__cxa_guard_release" => {
                self.out.store("i8", 1, argument(0)?);
                nothing
            }
            "__cxa_allocate_exception" | "__cxa_throw" | "__cxa_rethrow" => {
                let trap = self.module.declare("void", "llvm.trap", "");
                self.out.run(format_args!("call void {trap}()"));
                nothing
            }
            _ => TRIVIAL
                .iter()
                .find(|(prefix, _)| name.starts_with(prefix))
                .map(|&(_, result)| result.into()),
        }
    }

    fn flag(&mut self, comparison: String) -> String {
        let holds = self.out.value(comparison);
        self.out.value(format_args!("zext i1 {holds} to i32"))
    }

    /// Calls the outlined function as thread 0.
    fn fork(&mut self) -> Option<()> {
        let thread = self.out.alloca("thread", "i32");
        self.out.store("i32", 0, &thread);
        let captures: String = self
            .call
            .arguments
            .get(3..)?
            .iter()
            .map(|Operand { ty, value, .. }| format!(", {ty} {value}"))
            .collect();
        self.out.run(format_args!(
            "call void {}(ptr {thread}, ptr {thread}{captures})",
            self.call.value(2)?
        ));
        Some(())
    }

    /// The `i1` that says whether the thread is the one that runs a loop.
    fn is_first_thread(&mut self) -> String {
        if !self.is_parallel {
            return "true".into();
        }
        let query = self.module.declare("i32", "omp_get_thread_num", "");
        let thread = self.out.value(format_args!("call i32 {query}()"));
        self.out.value(format_args!("icmp eq i32 {thread}, 0"))
    }

    /// Gives the first thread the whole loop: the bounds stay as they are, and the stride steps past
    /// them. Any other starts after the end.
    fn static_loop(&mut self) -> Option<()> {
        let [_, _, _, last, lower, upper, stride, increment, ..] = &self.call.arguments[..] else {
            return None;
        };
        let ty = increment.ty;
        let [first, end] = [lower, upper].map(|bound| self.out.load(ty, bound.value));
        let after = self.out.value(format_args!("add {ty} {end}, 1"));
        let count = self.out.value(format_args!("sub {ty} {after}, {first}"));
        self.out.store(ty, count, stride.value);
        let runs = self.is_first_thread();
        let start = self
            .out
            .value(format_args!("select i1 {runs}, {ty} {first}, {ty} {after}"));
        self.out.store(ty, start, lower.value);
        let is_last = self.out.value(format_args!("zext i1 {runs} to i32"));
        self.out.store("i32", is_last, last.value);
        Some(())
    }

    fn start_dispatch(&mut self) -> Option<()> {
        let [_, _, _, lower, upper, stride, ..] = &self.call.arguments[..] else {
            return None;
        };
        let runs = self.is_first_thread();
        let pending = Operand {
            ty: "i32",
            attributes: "",
            value: &self.out.value(format_args!("zext i1 {runs} to i32")),
        };
        *self.dispatch = Some([&pending, lower, upper, stride].map(
            |Operand { ty, value, .. }| {
                let saved = self.out.alloca("dispatch", ty);
                self.out.store(ty, value, &saved);
                saved
            },
        ));
        Some(())
    }

    /// Hands out all iterations as one chunk on the first call, and none after that.
    fn next_chunk(&mut self) -> Option<String> {
        let saved = self.dispatch.clone()?;
        let index_type = if self.call.callee.contains('8') {
            "i64"
        } else {
            "i32"
        };
        let pending = self.out.load("i32", &saved[0]);
        self.out.store("i32", 0, &saved[0]);
        let last = self.call.value(2)?;
        let was_last = self.out.load("i32", last);
        let is_last = self.out.value(format_args!("or i32 {was_last}, {pending}"));
        self.out.store("i32", is_last, last);
        for (source, destination) in saved[1..].iter().zip(self.call.arguments.get(3..)?) {
            let value = self.out.load(index_type, source);
            self.out.store(index_type, value, destination.value);
        }
        Some(pending)
    }

    /// Allocates a task on the stack, which is safe because it runs at once.
    fn allocate_task(&mut self) -> Option<String> {
        self.call
            .integer(2)
            .filter(|flags| flags & TASK_HAS_DESTRUCTORS == 0)?;
        let own = u64::try_from(self.call.integer(3)?)
            .ok()?
            .next_multiple_of(2 * Layout::of(self.module).pointer_size());
        let task = self.out.early_value(
            "task",
            format_args!(
                "alloca [{} x i8], align 16",
                own as i64 + self.call.integer(4)?
            ),
        );
        let shared = self
            .out
            .value(format_args!("getelementptr i8, ptr {task}, i64 {own}"));
        for (field, (ty, value)) in [
            ("ptr", shared.as_str()),
            ("ptr", self.call.value(5)?),
            ("i32", "0"),
        ]
        .into_iter()
        .enumerate()
        {
            let address = self.out.element(TASK, &task, field);
            self.out.store(ty, value, &address);
        }
        Some(task)
    }

    fn run_task(&mut self, task: &str) -> Option<()> {
        let field = self.out.element(TASK, task, 1);
        let entry = self.out.load("ptr", &field);
        self.out
            .value(format_args!("call i32 {entry}(i32 0, ptr {task})"));
        Some(())
    }
}
