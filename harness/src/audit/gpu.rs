//! The rules `launch-bound`, `shared-stack` and `constant-store`, on what only a GPU cannot do.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::{Fault, Modules};
use crate::{
    contract::reach,
    ir::{self, Base, Function, Module, Operation, Tracer, Value, ValueOrigin},
    model::{AuditRule, Device, Severity},
};

/// The most threads in a block of an NVIDIA GPU.
const MOST_THREADS: u64 = 1024;
const CONSTANT_SPACE: &str = "addrspace(4)";

pub(super) fn all(modules: &Modules<'_, '_>) -> ir::Result<Vec<Fault>> {
    let (device, mut faults) = (modules.device, Vec::new());
    if !Device::is_gpu_triple(device.triple) {
        return Ok(faults);
    }
    for (kernel, _) in modules.kernels() {
        faults.extend(launch_bound(device, kernel));
        // The optimizer may have made the kernel SPMD, and then moves its locals back to the stack.
        if !modules.optimized {
            faults.extend(shared_stack(device, kernel)?);
        }
    }
    faults.extend(constant_stores(device)?);
    Ok(faults)
}

fn launch_bound<'a>(device: &Module<'a>, kernel: &Function<'a>) -> Option<Fault> {
    let mut attributes = device.string_attributes(kernel).into_iter();
    let (_, limit) = attributes.find(|(key, _)| *key == "omp_target_thread_limit")?;
    let limit: u64 = limit?.parse().ok()?;
    // Before kernels had an environment, the bound did not reach the back end.
    let environment = device.global(&format!("{}_kernel_environment", kernel.symbol.name));
    if limit <= MOST_THREADS || environment.is_none() || !device.triple.starts_with("nvptx") {
        return None;
    }
    let title = "a kernel is built for more threads than a block can have";
    let fault = Fault::new(AuditRule::LaunchBound, kernel.symbol.name, title)
        .evidence(format!(
            "its bound is {limit} threads, and a GPU's is {MOST_THREADS}"
        ))
        .effect("the optimizer may reduce the kernel to one that only exits")
        .fix("keep a constant `thread_limit` or `num_threads` at 1024 or less");
    Some(match device.has_attribute(kernel, "optnone") {
        true => fault.severity(Severity::Warning),
        false => fault,
    })
}

/// In a generic kernel, the main thread starts a `parallel` and other threads run it.
fn shared_stack<'a>(device: &Module<'a>, kernel: &Function<'a>) -> ir::Result<Option<Fault>> {
    // The functions that the main thread runs. A `parallel` names its body, and does not call it.
    let mut sequential = IndexSet::from([kernel.symbol.name]);
    let mut next = 0;
    while let Some(function) = sequential
        .get_index(next)
        .and_then(|own| device.function(own))
    {
        next += 1;
        let mut tracer = Tracer::within(device, function);
        // For each array on the stack, a local whose address it holds.
        let mut holders = FxHashMap::default();
        for instruction in function.instructions() {
            let operation = device.operation(&instruction)?;
            tracer.step(&instruction, &operation);
            match (&operation, operation.callee()) {
                (Operation::Store { stored, address }, _) => {
                    let [local, holder] =
                        [&stored.value, address].map(|own| slot(&mut tracer, own));
                    holders.extend(holder.zip(local));
                }
                (Operation::Call(call), Some("__kmpc_parallel_51" | "__kmpc_parallel_60")) => {
                    let [_, _, condition, threads, _, _, wrapper, captures, ..] =
                        &call.arguments[..]
                    else {
                        continue;
                    };
                    let has_workers = wrapper.value.global().is_some()
                        && condition.value.integer() != Some(0)
                        && threads.value.integer() != Some(1);
                    let local = slot(&mut tracer, &captures.value).and_then(|own| holders.get(own));
                    if let Some(local) = local.filter(|_| has_workers) {
                        let title =
                            "a `parallel` region shares a local that is on one thread's stack";
                        return Ok(Some(
                            Fault::new(AuditRule::SharedStack, kernel.symbol.name, title)
                                .evidence(format!("the main thread passes the address of %{local} to the others"))
                                .effect("each thread uses that address in its own stack, so the result is wrong")
                                .fix("use a variable that is declared inside the construct, in place of a clause's private copy; try without -g and -fopenmp-cuda-mode"),
                        ));
                    }
                }
                (_, Some(callee)) if reach::is_compilers(device, callee) => {
                    sequential.insert(callee);
                }
                _ => {}
            }
        }
    }
    Ok(None)
}

/// The stack slot that an address is in.
fn slot<'a>(tracer: &mut Tracer<'_, 'a>, address: &Value<'a>) -> Option<&'a str> {
    let address = tracer.value(address);
    match tracer.object(address)? {
        Base::Node(node) if let ValueOrigin::Stack(name) = tracer.origin(node) => Some(name),
        _ => None,
    }
}

fn constant_stores(device: &Module<'_>) -> ir::Result<Vec<Fault>> {
    let mut faults = Vec::new();
    let is_constant = |name: &&str| {
        let global = device.global(name);
        global.is_some_and(|own| {
            own.symbol
                .line
                .contains(&format!(" {CONSTANT_SPACE} global "))
        })
    };
    let users = device.functions.iter();
    for function in users.filter(|own| own.body.is_some_and(|body| body.contains(CONSTANT_SPACE))) {
        let mut tracer = Tracer::within(device, function);
        for instruction in function.instructions() {
            let operation = device.operation(&instruction)?;
            tracer.step(&instruction, &operation);
            let written = operation
                .written()
                .and_then(|own| tracer.value(own).global());
            faults.extend(written.filter(is_constant).map(|name| {
                Fault::new(
                    AuditRule::ConstantStore,
                    name,
                    "device code stores to constant memory",
                )
                .evidence(format!(
                    "{} writes it",
                    super::fault::describe_user(function.symbol.name)
                ))
                .effect("a GPU cannot do that, so the kernel faults or reads another value")
                .fix("give the variable another allocator than `omp_const_mem_alloc`")
            }));
        }
    }
    Ok(faults)
}
