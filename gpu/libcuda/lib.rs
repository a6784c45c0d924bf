//! Stands in for NVIDIA's `libcuda.so`.
//!
//! It knows nothing about CUDA. It forwards each call to the offgpu process, and reads and writes
//! the program's memory when offgpu asks. Device memory is therefore in another process.
//! It is preloaded for the sake of `heap`.

mod heap;
mod protocol;

use std::{
    env,
    ffi::{CStr, c_char, c_int, c_void},
    io::{self, Read, Write},
    os::{
        fd::AsRawFd,
        linux::net::SocketAddrExt,
        unix::net::{SocketAddr, UnixStream},
    },
    process, ptr, slice,
    sync::{
        Mutex, OnceLock, PoisonError,
        atomic::{AtomicU16, AtomicU32, AtomicU64, Ordering},
    },
};

const NOT_INITIALIZED: c_int = 3;

const POLLIN: i16 = 1;

#[repr(C)]
struct PollRequest {
    file: c_int,
    wanted: i16,
    seen: i16,
}

unsafe extern "C" {
    fn printf(format: *const c_char, ...) -> c_int;
    fn fflush(stream: *mut c_void) -> c_int;

    fn poll(only: &mut PollRequest, count: u64, milliseconds: c_int) -> c_int;
}

fn connect() -> io::Result<UnixStream> {
    let name = env::var(protocol::SOCKET_VARIABLE).map_err(io::Error::other)?;
    UnixStream::connect_addr(&SocketAddr::from_abstract_name(name)?)
}

/// One more than the number of calls that have failed.
static ERA: AtomicU64 = AtomicU64::new(1);

/// `idle_in` is the era in which offgpu last said that this function may be skipped.
fn forward(name: &str, idle_in: &AtomicU64, arguments: [u64; protocol::ARGUMENTS]) -> c_int {
    static CONNECTION: OnceLock<(u32, io::Result<Mutex<UnixStream>>)> = OnceLock::new();
    let (owner, stream) = CONNECTION.get_or_init(|| (process::id(), connect().map(Mutex::new)));
    // As with NVIDIA's driver, the device does not survive a fork.
    if *owner != process::id() {
        return NOT_INITIALIZED;
    } else if idle_in.load(Ordering::Relaxed) == ERA.load(Ordering::Relaxed) {
        return 0;
    }
    let status = match stream {
        Ok(stream) => {
            let mut stream = stream.lock().unwrap_or_else(PoisonError::into_inner);
            call(&mut stream, name, idle_in, arguments)
        }
        Err(error) => Err(error.kind().into()),
    };
    // After an error status, the OpenMP runtime could run the region on the host instead.
    status.unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "offgpu: error: {name} failed: {error}");
        process::abort()
    })
}

fn call(
    stream: &mut UnixStream,
    name: &str,
    idle_in: &AtomicU64,
    arguments: [u64; protocol::ARGUMENTS],
) -> io::Result<c_int> {
    let mut message = name.as_bytes().to_vec();
    message.resize(protocol::NAME_BYTES, 0);
    message.extend(arguments.iter().flat_map(|word| word.to_le_bytes()));
    stream.write_all(&message)?;
    loop {
        let mut waiting = PollRequest {
            file: stream.as_raw_fd(),
            wanted: POLLIN,
            seen: 0,
        };
        // SAFETY: the count is that of the one request.
        protocol::linger_until(|| unsafe { poll(&mut waiting, 1, 0) } != 0);
        let mut words = [[0; 8]; 3];
        stream.read_exact(words.as_flattened_mut())?;
        let [request, word, length] = words.map(u64::from_le_bytes);
        let (address, length) = (word as *mut u8, length as usize);
        let mut text = || {
            let mut bytes = vec![0; length + 1];
            stream.read_exact(&mut bytes[..length]).map(|()| bytes)
        };
        // SAFETY, for each block below: offgpu names only the memory that the caller passed to this
        // driver call, got from `ALLOCATE` or shares with a kernel, and only formats that take the one value it sends.
        match request {
            protocol::READ => {
                stream.write_all(unsafe { slice::from_raw_parts(address, length) })?
            }
            protocol::WRITE => {
                stream.read_exact(unsafe { slice::from_raw_parts_mut(address, length) })?;
            }
            protocol::PATCH => {
                let mut both = vec![0; 2 * length];
                stream.read_exact(&mut both)?;
                let (old, new) = both.split_at(length);
                for at in (0..length).filter(|at| old[*at] != new[*at]) {
                    unsafe { address.add(at).write_volatile(new[at]) };
                }
            }
            protocol::ANSWER => stream.write_all(&[0; 8])?,
            protocol::MEASURE => {
                let length = unsafe { CStr::from_ptr(address.cast()) }.count_bytes();
                stream.write_all(&(length as u64).to_le_bytes())?;
            }
            protocol::ALLOCATE => {
                stream.write_all(&(heap::pin(word as usize) as u64).to_le_bytes())?
            }
            protocol::FREE => unsafe { heap::release(address.cast()) },
            protocol::TRACK_BLOCKS => stream.write_all(&u64::from(heap::track()).to_le_bytes())?,
            protocol::LIST_BLOCKS => {
                let blocks = heap::within(word, word + length as u64);
                let words = [blocks.len() as u64]
                    .into_iter()
                    .chain(blocks.into_iter().flatten());
                stream.write_all(&Vec::from_iter(words.flat_map(u64::to_le_bytes)))?;
            }
            protocol::PRINT_INTEGER => unsafe {
                printf(text()?.as_ptr().cast(), word);
            },
            protocol::PRINT_DOUBLE => unsafe {
                printf(text()?.as_ptr().cast(), f64::from_bits(word));
            },
            protocol::COMPLAIN => {
                let text = text()?;
                // An abort often follows, and would lose what the program has printed.
                unsafe { fflush(ptr::null_mut()) };
                let _ = io::stderr().write_all(&text[..length]);
            }
            protocol::ADD | protocol::ADD_FLOAT | protocol::SWAP => {
                let mut operands = [[0; 8]; 2];
                stream.read_exact(operands.as_flattened_mut())?;
                let [first, second] = operands.map(u64::from_le_bytes);
                let new = |old: u64| match (request, length) {
                    (protocol::ADD, _) => Some(old.wrapping_add(first)),
                    (protocol::ADD_FLOAT, 4) => {
                        let sum = f32::from_bits(old as u32) + f32::from_bits(first as u32);
                        Some(sum.to_bits().into())
                    }
                    (protocol::ADD_FLOAT, _) => {
                        Some((f64::from_bits(old) + f64::from_bits(first)).to_bits())
                    }
                    _ => (old == first).then_some(second),
                };
                stream.write_all(&unsafe { update(address, length, new) }.to_le_bytes())?;
            }
            _ => {
                debug_assert_eq!(request, protocol::RETURN);
                let era = ERA.fetch_add((word != 0).into(), Ordering::Relaxed);
                idle_in.store(if length == 1 { era } else { 0 }, Ordering::Relaxed);
                return Ok(word as c_int);
            }
        }
    }
}

/// Replaces a value of `size` bytes atomically, and returns the old one.
///
/// # Safety
///
/// The address must be aligned, and in memory that the program may write.
unsafe fn update(address: *mut u8, size: usize, new: impl Fn(u64) -> Option<u64>) -> u64 {
    macro_rules! through {
        ($atomic:ty) => {{
            let cell = unsafe { <$atomic>::from_ptr(address.cast()) };
            let new = |old| new(u64::from(old)).map(|new| new as _);
            let (Ok(old) | Err(old)) = cell.fetch_update(Ordering::SeqCst, Ordering::SeqCst, new);
            u64::from(old)
        }};
    }
    match size {
        2 => through!(AtomicU16),
        4 => through!(AtomicU32),
        _ => through!(AtomicU64),
    }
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

// libomptarget ignores a driver that lacks any function it looks up, and runs regions on the host.
// So this also lists functions that offgpu refuses.
forward_all! {
    cuCtxEnablePeerAccess cuCtxGetDevice cuCtxGetLimit cuCtxSetCurrent cuCtxSetLimit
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
}

// Every call has finished when it returns, so a stream's callbacks are due at once.

#[unsafe(no_mangle)]
extern "C" fn cuLaunchHostFunc(_stream: u64, function: extern "C" fn(u64), data: u64) -> c_int {
    function(data);
    0
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamAddCallback(
    stream: u64,
    callback: extern "C" fn(u64, c_int, u64),
    data: u64,
) -> c_int {
    callback(stream, 0, data);
    0
}
