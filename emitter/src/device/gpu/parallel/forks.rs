//! Starts `teams` and `parallel` regions, and tasks.

use std::collections::{HashMap, HashSet};

use super::{Context, call_runtime};
use crate::{
    device::gpu::math,
    ir::{Builder, Call, Function, Instruction, Layout, Linkage, Module, Operand, label, text},
    unit::call_outlined,
};

pub(super) const TEAMS: &str = "__kmpc_fork_teams";
pub(super) const PARALLEL: &str = "__kmpc_fork_call";
pub(super) const SERIALIZED: &str = "__kmpc_serialized_parallel";

/// The starts of the names of the libraries' functions, none of which starts a parallel region.
#[rustfmt::skip]
const OF_LIBRARIES: [&str; 10] = [
    "llvm.", "__kmpc_", "omp_", "__cxa_", "__assert", "__llvm_omp_", "_Zn", "_Zd", "__nv_", "__ocml_",
];
const OF_C: [&str; 5] = ["vprintf", "printf", "malloc", "free", "abort"];

/// The symbols that may lead to a `parallel`. Any function of another unit may.
pub(super) fn reaching_parallel(module: &Module) -> HashSet<String> {
    let mut users = HashMap::<_, Vec<_>>::new();
    let bodies = module
        .functions
        .iter()
        .map(|(name, own)| (name, &own.body[..]));
    let values = module
        .globals
        .iter()
        .map(|(name, own)| (name, own.initializer.as_slice()));
    for (name, texts) in bodies.chain(values) {
        for used in texts.iter().flat_map(|text| text::symbols(text)) {
            users.entry(used).or_default().push(name);
        }
    }
    let is_elsewhere = |(name, own): &(&String, &Function)| {
        own.body.is_empty()
            && !OF_LIBRARIES.iter().any(|start| name.starts_with(start))
            && !OF_C.contains(&name.as_str())
            && !math::is_of_c_library(name)
    };
    let elsewhere = module
        .functions
        .iter()
        .filter(is_elsewhere)
        .map(|own| own.0);
    let direct = [PARALLEL, SERIALIZED]
        .into_iter()
        .flat_map(|own| users.get(own));
    let mut pending = Vec::from_iter(elsewhere.chain(direct.flatten().copied()));
    let mut reaching = HashSet::new();
    while let Some(name) = pending.pop() {
        if reaching.insert(name.clone()) {
            pending.extend(users.get(name.as_str()).into_iter().flatten());
        }
    }
    reaching
}

/// The clauses of the next parallel region, as the arguments that pass them.
struct Clauses {
    condition: String,
    threads: String,
    is_strict: bool,
}

impl Default for Clauses {
    fn default() -> Self {
        Self {
            condition: "1".into(),
            threads: "-1".into(),
            is_strict: false,
        }
    }
}

/// The regions whose bodies are in `one_threaded` get one thread.
pub(super) fn lower(
    module: &mut Module,
    function: &mut Function,
    context: Context,
    one_threaded: &HashSet<String>,
) {
    let conditions = join_conditions(function);
    let mut clauses = Clauses::default();
    // The location of a `parallel if(0)`, whose body the host calls directly.
    let mut serialized: Option<String> = None;
    Builder::rewrite(function, "fork", |out, line| {
        if let Some(holds) = label(&line).and_then(|block| conditions.get(block)) {
            out.keep(line);
            clauses.condition = out.value(format_args!("zext i1 {holds} to i32"));
            return;
        }
        let instruction = Instruction::parse(&line);
        let Some(call) = instruction.call() else {
            return out.keep(line);
        };
        out.locate_at(&line);
        let (callee, arguments) = (&*call.callee, &call.arguments[..]);
        let (location, body, captures) = match (callee, arguments) {
            (TEAMS, [location, _, body, captures @ ..]) => {
                return run_directly(module, out, location.value, body.value, captures);
            }
            (PARALLEL, [location, _, body, captures @ ..]) => {
                (location.value.to_owned(), body.value.to_owned(), captures)
            }
            (SERIALIZED, [location, ..]) => {
                (serialized, clauses.condition) = (Some(location.value.into()), "0".into());
                return;
            }
            (_, [_, _, captures @ ..])
                if callee.contains(".omp_outlined") && serialized.is_some() =>
            {
                (
                    serialized.take().unwrap_or_default(),
                    text::global(callee),
                    captures,
                )
            }
            (_, [_, _, threads, ..]) if callee.starts_with("__kmpc_push_num_threads") => {
                (clauses.threads, clauses.is_strict) =
                    (threads.value.into(), callee.ends_with("strict"));
                return;
            }
            // The device runtime has these only without their device, and their `strict` modifier.
            ("__kmpc_omp_target_task_alloc", _) => {
                return without_argument(module, out, &instruction, "__kmpc_omp_task_alloc", 6);
            }
            ("__kmpc_taskloop_5", _) => {
                return without_argument(module, out, &instruction, "__kmpc_taskloop", 10);
            }
            _ if callee.starts_with("__kmpc_push_")
                || callee == "__kmpc_end_serialized_parallel" =>
            {
                return;
            }
            _ => return out.keep(line.clone()),
        };
        let mut own = std::mem::take(&mut clauses);
        if one_threaded.contains(&*text::decode(&body)) {
            own.condition = "0".into();
        }
        let wrapper = match context.is_spmd {
            true => "null".to_owned(),
            false => wrapper(module, &body, captures),
        };
        start_parallel(
            module,
            out,
            context,
            &location,
            &own,
            [&body, &wrapper],
            captures,
        );
    });
}

/// The host has one branch for each value of an `if` clause, and the device runtime takes the value.
/// This keeps the branch that forks, and returns the condition of each such block.
fn join_conditions(function: &mut Function) -> HashMap<String, String> {
    let mut conditions = HashMap::new();
    for at in 2..function.body.len() {
        let (branch, block) = (
            Instruction::parse(&function.body[at - 2]),
            label(&function.body[at - 1]),
        );
        if let Some(block) = block.filter(|own| own.starts_with("omp_if.then"))
            && Call::to(PARALLEL, &function.body[at]).is_some()
            && let ("br", [condition, _, otherwise]) = (branch.opcode, &branch.parts()[..])
            // `masked` and `single` have a block of the same name, and no other branch.
            && otherwise.contains("%omp_if.else")
        {
            conditions.insert(block.to_owned(), Operand::parse(condition).value.to_owned());
            function.body[at - 2] = format!("br label %{block}");
        }
    }
    if !conditions.is_empty() {
        function.drop_unreachable_blocks();
    }
    conditions
}

fn without_argument(
    module: &mut Module,
    out: &mut Builder,
    original: &Instruction,
    callee: &str,
    index: usize,
) {
    let arguments = original
        .call()
        .map(|call| call.typed_arguments())
        .unwrap_or_default();
    let kept = arguments.iter().enumerate().filter(|own| own.0 != index);
    let kept = Vec::from_iter(kept.map(|own| own.1));
    let answer = call_runtime(
        module,
        out,
        original.result.map_or("void", |_| "ptr"),
        callee,
        &kept,
    );
    if let Some(result) = original.result {
        out.keep(format!("{result} = getelementptr i8, ptr {answer}, i32 0"));
    }
}

fn thread_number(module: &mut Module, out: &mut Builder, location: &str) -> String {
    call_runtime(
        module,
        out,
        "i32",
        "__kmpc_global_thread_num",
        &[format!("ptr {location}")],
    )
}

/// The launch has made the teams already.
fn run_directly(
    module: &mut Module,
    out: &mut Builder,
    location: &str,
    body: &str,
    captures: &[Operand],
) {
    let thread = thread_number(module, out, location);
    let captures = captures
        .iter()
        .map(|own| format!("{} {}", own.ty, own.value));
    call_outlined(out, body, &thread, &Vec::from_iter(captures));
}

fn start_parallel(
    module: &mut Module,
    out: &mut Builder,
    context: Context,
    location: &str,
    clauses: &Clauses,
    [body, wrapper]: [&str; 2],
    captures: &[Operand],
) {
    let ty = format!("[{} x ptr]", captures.len());
    let list = out.alloca("captures", &ty);
    for (index, Operand { ty: own, value, .. }) in captures.iter().enumerate() {
        let pointer = match *own {
            "ptr" => (*value).to_owned(),
            _ => out.value(format_args!("inttoptr {own} {value} to ptr")),
        };
        let slot = out.element(&ty, &list, index);
        out.store("ptr", pointer, &slot);
    }
    let thread = thread_number(module, out, location);
    let arguments = [
        format!("ptr {location}"),
        format!("i32 {thread}"),
        format!("i32 {}", clauses.condition),
        format!("i32 {}", clauses.threads),
        // No binding of threads to places.
        "i32 -1".to_owned(),
        format!("ptr {body}"),
        format!("ptr {wrapper}"),
        format!("ptr {list}"),
        format!("{} {}", Layout::of(module).size_type(), captures.len()),
        format!("i32 {}", u8::from(clauses.is_strict)),
    ];
    let (callee, count) = match context.abi.has_strict_threads {
        true => ("__kmpc_parallel_60", arguments.len()),
        false => ("__kmpc_parallel_51", arguments.len() - 1),
    };
    call_runtime(module, out, "void", callee, &arguments[..count]);
}

/// The function that a generic kernel's workers run. It fetches the captures from the runtime.
fn wrapper(module: &mut Module, body: &str, captures: &[Operand]) -> String {
    let name = format!("{}_wrapper", text::decode(body));
    let mut out = Builder::new("wrapper");
    out.block("%entry");
    let slot = out.alloca("captures", "ptr");
    call_runtime(
        module,
        &mut out,
        "void",
        "__kmpc_get_shared_variables",
        &[&format!("ptr {slot}")],
    );
    let list = out.load("ptr", &slot);
    let load = |(index, capture): (usize, &Operand)| {
        let address = out.value(format_args!("getelementptr ptr, ptr {list}, i32 {index}"));
        format!("{} {}", capture.ty, out.load(capture.ty, &address))
    };
    let captures = Vec::from_iter(captures.iter().enumerate().map(load));
    call_outlined(&mut out, body, "%thread", &captures);
    out.run("ret void");
    let function = Function::procedure(
        Linkage::Internal,
        "i16 zeroext %level, i32 %thread",
        out.finish(),
    );
    module.functions.insert(name.clone(), function);
    text::global(&name)
}
