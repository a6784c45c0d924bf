//! Makes a call to offgpu, and carries out its requests until the call returns.

use std::{
    env,
    ffi::{CStr, c_char, c_int},
    io::{self, Read, Write},
    os::{
        fd::AsRawFd,
        linux::net::SocketAddrExt,
        unix::net::{SocketAddr, UnixStream},
    },
    process, ptr, slice,
    sync::{
        Mutex, MutexGuard, OnceLock,
        atomic::{AtomicU16, AtomicU32, AtomicU64, Ordering},
    },
};

use crate::{
    heap, pace,
    protocol::{self, header},
    survey,
    system::{fflush, lock},
    watch,
};

const POLLIN: i16 = 1;

#[repr(C)]
struct PollRequest {
    file: c_int,
    wanted: i16,
    seen: i16,
}

unsafe extern "C" {
    static stdout: *mut std::ffi::c_void;
    fn printf(format: *const c_char, ...) -> c_int;
    fn poll(only: &mut PollRequest, count: u64, milliseconds: c_int) -> c_int;
}

pub(crate) type Words = [u64; header::END];

pub(crate) struct Reply {
    pub(crate) status: c_int,
    pub(crate) is_idle: bool,
}

pub(crate) fn connect() -> io::Result<UnixStream> {
    let name = env::var(protocol::SOCKET_VARIABLE).map_err(io::Error::other)?;
    UnixStream::connect_addr(&SocketAddr::from_abstract_name(name)?)
}

/// `None` in the child of a fork. As with NVIDIA's driver, the device does not survive one.
fn shared() -> Option<&'static io::Result<Mutex<UnixStream>>> {
    static CONNECTION: OnceLock<(u32, io::Result<Mutex<UnixStream>>)> = OnceLock::new();
    let (owner, stream) = CONNECTION.get_or_init(|| (process::id(), connect().map(Mutex::new)));
    (*owner == process::id()).then_some(stream)
}

/// Waits for the calls of other threads.
pub(crate) fn take() -> Option<io::Result<MutexGuard<'static, UnixStream>>> {
    Some(
        shared()?
            .as_ref()
            .map(lock)
            .map_err(|error| error.kind().into()),
    )
}

pub(crate) fn take_if_free() -> Option<MutexGuard<'static, UnixStream>> {
    shared()?.as_ref().ok()?.try_lock().ok()
}

pub(crate) fn call(
    stream: &mut UnixStream,
    name: &str,
    mut words: Words,
    notes: &[u64],
) -> io::Result<Reply> {
    words[header::NOTES] = notes.len() as u64;
    let mut message = name.as_bytes().to_vec();
    message.resize(protocol::NAME_BYTES, 0);
    message.extend(
        words
            .iter()
            .chain(notes)
            .flat_map(|word| word.to_le_bytes()),
    );
    stream.write_all(&message)?;
    let _busy = pace::Busy::begin();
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
            protocol::TRACK_BLOCKS => {
                stream.write_all(&u64::from(heap::track(word)).to_le_bytes())?
            }
            protocol::LIST_BLOCKS => {
                let blocks = heap::within(word, word + length as u64);
                let words = [blocks.len() as u64]
                    .into_iter()
                    .chain(blocks.into_iter().flatten());
                stream.write_all(&Vec::from_iter(words.flat_map(u64::to_le_bytes)))?;
            }
            protocol::WATCH => watch::change(text()?.as_chunks().0),
            protocol::GO_ON => pace::stop_waiting(),
            protocol::SURVEY => survey::IS_WANTED.store(true, Ordering::Relaxed),
            protocol::PRINT_INTEGER => unsafe {
                let format = text()?;
                printf(format.as_ptr().cast(), word);
                // Fortran and C++ may have buffers of their own for the same output.
                if format.ends_with(b"\n\0") {
                    fflush(stdout);
                }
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
                return Ok(Reply {
                    status: word as c_int,
                    is_idle: length == 1,
                });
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
