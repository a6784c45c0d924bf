//! The master/worker scheme, in which the kernel divides its threads itself.
//!
//! The first lane of the last warp is the master, and runs the region. Threads before it are
//! workers, which wait at a barrier until the master stores 0 as the work id. The rest exit.

use super::protocol::Parts;
use crate::{
    abi::Abi,
    ir::{Builder, Function, Global, Linkage, Module, text},
};

const WORK_ID: &str = "ptr addrspace(3) @__tgt_work_id";
const WANTED: &str = "ptr addrspace(3) @__omp_num_threads";
const EXIT: &str = "%.sleepy.hollow";

fn read(module: &mut Module, out: &mut Builder, register: &str) -> String {
    let intrinsic = module.declare("i32", &format!("llvm.nvvm.read.ptx.sreg.{register}"), "");
    out.value(format_args!("call i32 {intrinsic}()"))
}

fn barrier(module: &mut Module, out: &mut Builder) {
    out.run(format_args!(
        "call void {}()",
        module.declare("void", "llvm.nvvm.barrier0", "")
    ));
}

/// Ends the block with a conditional branch, and opens one of its two successors.
fn branch(out: &mut Builder, comparison: String, [holds, fails]: [&str; 2], next: &str) {
    let condition = out.value(comparison);
    out.run(format_args!(
        "br i1 {condition}, label {holds}, label {fails}"
    ));
    out.block(next);
}

/// Ends the block with a jump, and opens another.
fn jump(out: &mut Builder, target: &str, next: &str) {
    out.run(format_args!("br label {target}"));
    out.block(next);
}

pub(super) fn wrap(abi: &Abi, module: &mut Module, kernel: &str, mut parts: Parts) {
    for (name, ty, alignment) in [("__omp_num_threads", "i32", 4), ("__tgt_work_id", "i64", 8)] {
        let shared = Global {
            address_space: 3,
            ..Global::variable(Linkage::Common, ty, "0").with(format!("align {alignment}"))
        };
        module.globals.entry(name.into()).or_insert(shared);
    }
    let worker = format!("{kernel}_worker");
    let function = worker_function(module);
    let position = module.functions.get_index_of(kernel).unwrap_or_default();
    module
        .functions
        .shift_insert(position, worker.clone(), function);
    module.add_function_attributes(&worker, "noinline nounwind");

    let out = &mut parts.out;
    let [threads, warp] = ["ntid.x", "warpsize"].map(|register| read(module, out, register));
    let [last_thread, last_lane] =
        [threads, warp].map(|count| out.value(format_args!("sub i32 {count}, 1")));
    let warp_mask = out.value(format_args!("xor i32 {last_lane}, -1"));
    let master = out.value(format_args!("and i32 {last_thread}, {warp_mask}"));
    let thread = read(module, out, "tid.x");
    branch(
        out,
        format!("icmp ugt i32 {thread}, {master}"),
        [EXIT, "%.check.for.worker"],
        "%.check.for.worker",
    );
    branch(
        out,
        format!("icmp ult i32 {thread}, {master}"),
        ["%.worker", "%.master"],
        "%.worker",
    );
    out.run(format_args!("call void {}()", text::global(&worker)));
    jump(out, EXIT, "%.master");
    let limit = read(module, out, "tid.x");
    out.run(format_args!(
        "call void {}(i32 0, i32 {limit})",
        module.declare("void", "__kmpc_kernel_init", "i32, i32")
    ));
    parts.run_region("%.master", "%.termination.notifier");
    let mut out = parts.out;
    out.run(format_args!("store i64 0, {WORK_ID}"));
    barrier(module, &mut out);
    jump(&mut out, EXIT, EXIT);
    out.run("ret void");
    module.functions[kernel].body = out.finish();
    // This scheme needs `!nvvm.annotations` in every ABI.
    if !abi.forms.annotates_kernels {
        module.add_named_metadata(
            "nvvm.annotations",
            format!("!{{ptr {}, !\"kernel\", i32 1}}", text::global(kernel)),
        );
    }
}

fn worker_function(module: &mut Module) -> Function {
    let mut builder = Builder::new("worker");
    let out = &mut builder;
    out.block("%entry");
    jump(out, "%.await.work", "%.await.work");
    barrier(module, out);
    let work = out.value(format_args!("load i64, {WORK_ID}"));
    branch(
        out,
        format!("icmp eq i64 {work}, 0"),
        [EXIT, "%.select.workers"],
        "%.select.workers",
    );
    let (thread, wanted) = (
        read(module, out, "tid.x"),
        out.value(format_args!("load i32, {WANTED}")),
    );
    branch(
        out,
        format!("icmp slt i32 {thread}, {wanted}"),
        ["%.execute.parallel", "%.barrier.parallel"],
        "%.execute.parallel",
    );
    jump(out, "%.terminate.parallel", "%.terminate.parallel");
    jump(out, "%.barrier.parallel", "%.barrier.parallel");
    barrier(module, out);
    jump(out, "%.await.work", EXIT);
    out.run("ret void");
    Function::procedure(Linkage::Internal, "", builder.finish())
}
