//! Whose fault a finding is, and which findings are the same.

use std::{
    hash::{BuildHasher, Hash},
    sync::atomic::Ordering::Relaxed,
};

use rustc_hash::FxBuildHasher;

use crate::model::{
    HostFrame, HostStack, Kernel, Owner, Place, View, address, demangle, gccs_library,
};

pub(super) fn key(parts: impl Hash) -> u64 {
    FxBuildHasher.hash_one(parts)
}

/// Stands for a source line's use of a variable, so that the copies of an unrolled or inlined
/// instruction count as one. Without `-g`, a whole function counts as one line.
pub(super) fn line_key(kernel: &Kernel, pc: u32, owner: Option<&Owner>) -> u64 {
    let location = kernel.source.locations_of(pc).next();
    let line = location.map(|location| (&location.file, location.line));
    let function = line.is_none().then(|| kernel.source.function_of(pc));
    let variable = owner.filter(|owner| owner.mirrored().is_none());
    key((function, line, variable))
}

/// Stands for the mapped variable at a place, in whichever allocation it is this time.
pub(super) fn label(view: View<'_>, place: Option<&Place>) -> Option<u64> {
    match place? {
        Place::Allocation { base, .. } => Some(view.global.find(*base)?.label.load(Relaxed)),
        _ => None,
    }
}

fn is_reserved(name: &str) -> bool {
    const PREFIXES: [&str; 9] = [
        "__kmpc_",
        "ompx::",
        "_OMP::",
        "__omp_rtl_",
        "_openmp_",
        "__openmp_",
        "__offgpu_",
        "IsSPMDMode",
        "ThreadDST",
    ];
    let name = demangle(name);
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// LLVM's runtime keeps the locals that a team shares in a stack, and then a byte for each thread.
fn is_top_of_shared_stack(place: &Place) -> bool {
    const MOST_THREADS: i64 = 1024;
    matches!(place, Place::Allocation { owner: Owner::Variable(name), size, offset, .. }
        if demangle(name) == "(anonymous namespace)::SharedMemorySmartStack"
            && offset + MOST_THREADS >= *size as i64)
}

/// Which of GCC's libraries has the instruction, if any.
pub(super) fn gccs_library_at(kernel: &Kernel, pc: u32) -> Option<&'static str> {
    let location = kernel.source.locations_of(pc).next();
    // A few of libgomp's functions have no lines.
    let by_name = || {
        kernel
            .source
            .function_of(pc)
            .starts_with("GOMP_")
            .then_some("libgomp")
    };
    location
        .and_then(|own| gccs_library(&own.file))
        .or_else(by_name)
}

/// Whether an access is the device runtime's own business. Inlining leaves only the variable's name
/// to tell by.
pub(super) fn is_in_runtime(kernel: &Kernel, pc: u32, place: &Place) -> bool {
    match place.owner() {
        Some(Owner::Runtime) => true,
        Some(Owner::Variable(name)) if is_reserved(name) || is_top_of_shared_stack(place) => true,
        Some(Owner::Variable(_) | Owner::Heap | Owner::Team) => {
            let function = kernel.source.function_of(pc);
            is_reserved(function) || function.starts_with("omp_")
        }
        _ => false,
    }
}

/// Whether the device runtime says that a thread of the running block is in no parallel region.
pub(super) fn is_sequential(view: View<'_>, thread: u32) -> bool {
    view.block.kernel.levels.is_some_and(|levels| {
        let at = levels.address + levels.stride * u64::from(thread);
        let offset = address::offset(at) as usize;
        let variable = view.block.shared.find(at);
        variable.is_some_and(|variable| offset < variable.size && variable.value(offset, 1) == 0)
    })
}

/// The start of a stack, which stands for a construct however the program got to it.
pub(super) fn callers(stack: &HostStack) -> &[HostFrame] {
    &stack[..stack.len().min(1)]
}
