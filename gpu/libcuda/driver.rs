//! CUDA's driver functions. Nearly all are only forwarded.

use std::{
    cell::Cell,
    ffi::c_int,
    io::{self, Write},
    process,
    sync::atomic::{AtomicU64, Ordering},
};

use crate::{
    connection, constructs, ending, gomp, notes,
    protocol::{self, header},
    stack, tasks,
};

const NOT_INITIALIZED: c_int = 3;

/// One more than the number of calls that have failed.
static ERA: AtomicU64 = AtomicU64::new(1);

thread_local! {
    /// One more than its device's number.
    static CONTEXT: Cell<u64> = const { Cell::new(0) };
    /// Those below it, a byte for each. A thread's exit handlers may still need them.
    static PUSHED: Cell<u128> = const { Cell::new(0) };
}

/// `idle_in` is the era in which offgpu last said that this function may be skipped.
fn forward(name: &str, idle_in: &AtomicU64, mut arguments: [u64; protocol::ARGUMENTS]) -> c_int {
    gomp::before_driver_call(name, &mut arguments);
    if name == "cuInit" {
        notes::begin();
    }
    let is_runtimes = constructs::is_in_runtime();
    if is_runtimes && idle_in.load(Ordering::Relaxed) == ERA.load(Ordering::Relaxed) {
        return 0;
    }
    let mut words = [0; header::END];
    words[..protocol::ARGUMENTS].copy_from_slice(&arguments);
    words[header::TASK] = tasks::current();
    words[header::CONTEXT] = CONTEXT.get();
    words[header::IS_RUNTIMES] = is_runtimes.into();
    if !constructs::is_in_one() && (name.starts_with("cuMem") || name.starts_with("cuLaunchKernel"))
    {
        words[header::STACK] = stack::current();
    }
    let Some(stream) = connection::take() else {
        return NOT_INITIALIZED;
    };
    if name.starts_with("cuMemAlloc") {
        ending::catch_crashes();
    }
    let reply =
        stream.and_then(|mut stream| connection::call(&mut stream, name, words, &notes::take()));
    // After an error status, the OpenMP runtime could run the region on the host instead.
    let reply = reply.unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "offgpu: error: {name} failed: {error}");
        process::abort()
    });
    let era = ERA.fetch_add((reply.status != 0).into(), Ordering::Relaxed);
    idle_in.store(if reply.is_idle { era } else { 0 }, Ordering::Relaxed);
    if name == "cuMemAlloc" && reply.status == 0 {
        // SAFETY: the call has just stored the address there.
        gomp::after_allocation(unsafe { *(arguments[0] as *const u64) });
    }
    reply.status
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSetCurrent(context: u64) -> c_int {
    CONTEXT.set(context);
    0
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetCurrent(result: &mut u64) -> c_int {
    *result = CONTEXT.get();
    0
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxPushCurrent_v2(context: u64) -> c_int {
    PUSHED.set(PUSHED.get() << 8 | u128::from(CONTEXT.replace(context)));
    0
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxPopCurrent_v2(result: Option<&mut u64>) -> c_int {
    let popped = CONTEXT.replace((PUSHED.replace(PUSHED.get() >> 8) as u8).into());
    result.into_iter().for_each(|result| *result = popped);
    0
}

/// A device has only one context here.
#[unsafe(no_mangle)]
extern "C" fn cuCtxCreate_v2(result: &mut u64, _flags: u32, device: u32) -> c_int {
    *result = u64::from(device) + 1;
    cuCtxPushCurrent_v2(*result)
}

/// Each function takes as many words as the longest. In the C calling convention the words that a
/// caller did not pass hold leftovers, which offgpu ignores. Each also gets the name with `_v2`,
/// which `cuda.h` substitutes for many of them.
macro_rules! forward_all {
    ($($name:ident)*) => {$(
        forward_all!(@ $name as stringify!($name));
        forward_all!(@ $name as concat!(stringify!($name), "_v2"));
    )*};
    (@ $name:ident as $symbol:expr) => {
        const _: () = {
            #[unsafe(export_name = $symbol)]
            extern "C" fn function(
                a: u64, b: u64, c: u64, d: u64, e: u64, f: u64, g: u64, h: u64, i: u64, j: u64, k: u64,
            ) -> c_int {
                static IDLE_IN: AtomicU64 = AtomicU64::new(0);
                forward(stringify!($name), &IDLE_IN, [a, b, c, d, e, f, g, h, i, j, k])
            }
        };
    };
}

// An OpenMP runtime ignores a driver that lacks any function it looks up, and runs regions on the host.
// So this also lists functions that offgpu refuses.
forward_all! {
    cuCtxEnablePeerAccess cuCtxGetDevice cuCtxGetLimit cuCtxSetLimit
    cuCtxSynchronize cuDeviceCanAccessPeer cuDeviceGet cuDeviceGetAttribute cuDeviceGetCount
    cuDeviceGetName cuDeviceGetUuid cuDevicePrimaryCtxGetState cuDevicePrimaryCtxRelease
    cuDevicePrimaryCtxRetain cuDevicePrimaryCtxSetFlags cuDeviceTotalMem cuDriverGetVersion
    cuEventCreate cuEventDestroy cuEventElapsedTime cuEventQuery cuEventRecord cuEventSynchronize
    cuFuncGetAttribute cuFuncGetParamInfo cuFuncSetAttribute cuGetErrorString cuInit cuLaunchKernel
    cuMemAddressFree cuMemAddressReserve cuMemAlloc cuMemAllocAsync cuMemAllocHost
    cuMemAllocManaged cuMemCreate cuMemFree cuMemFreeAsync cuMemFreeHost
    cuMemGetAllocationGranularity cuMemMap cuMemPrefetchAsync cuMemRelease cuMemSetAccess cuMemUnmap
    cuMemcpyDtoDAsync cuMemcpyDtoH cuMemcpyDtoHAsync cuMemcpyHtoD cuMemcpyHtoDAsync
    cuMemcpyPeerAsync cuMemsetD16Async cuMemsetD2D16Async cuMemsetD2D32Async cuMemsetD2D8Async
    cuMemsetD32Async cuMemsetD8Async cuModuleGetFunction cuModuleGetGlobal cuModuleLoadDataEx
    cuModuleUnload cuOccupancyMaxPotentialBlockSize cuStreamCreate cuStreamDestroy cuStreamQuery
    cuStreamSynchronize cuStreamWaitEvent
    cuCtxDestroy cuLaunchKernelEx cuLinkAddData cuLinkComplete cuLinkCreate cuLinkDestroy
    cuMemGetAddressRange cuMemGetInfo cuMemHostAlloc cuMemHostGetDevicePointer cuMemcpy cuMemcpy2D
    cuMemcpy2DUnaligned cuMemcpy3D cuMemcpyAsync cuMemsetD8 cuModuleLoad cuModuleLoadData
    cuOccupancyMaxActiveBlocksPerMultiprocessor cuPointerGetAttribute cuPointerGetAttributes
}

/// Every call has finished when it returns, so a stream's callbacks are due at once, on this thread.
fn await_stream(stream: u64) {
    static IDLE_IN: AtomicU64 = AtomicU64::new(0);
    forward("cuStreamSynchronize", &IDLE_IN, [stream; _]);
}

#[unsafe(no_mangle)]
extern "C" fn cuLaunchHostFunc(stream: u64, function: extern "C" fn(u64), data: u64) -> c_int {
    await_stream(stream);
    function(data);
    0
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamAddCallback(
    stream: u64,
    callback: extern "C" fn(u64, c_int, u64),
    data: u64,
) -> c_int {
    await_stream(stream);
    callback(stream, 0, data);
    0
}
