//! Lets offgpu explain a crash, and makes a process that had an error exit with a failure.

use std::{
    ffi::{c_int, c_void},
    ops::Range,
    ptr,
    sync::Mutex,
    thread,
    time::Duration,
};

use crate::{
    notes,
    protocol::Note,
    stack,
    system::{fflush, lock},
};

/// Those of global and constant memory. Every address of the host's is below them.
pub(crate) const DEVICE_ADDRESSES: Range<u64> = 1 << 60..3 << 60;

const SIGBUS: c_int = 7;
const SIGSEGV: c_int = 11;
const SA_SIGINFO_ONSTACK: c_int = 0x4 | 0x0800_0000;
/// The processor has refused the address itself, and the signal does not say what it was.
const SI_KERNEL: c_int = 0x80;

/// `struct sigaction`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Action {
    handler: u64,
    mask: [u64; 16],
    flags: c_int,
    restorer: u64,
}

/// The start of `siginfo_t`.
#[repr(C)]
struct Cause {
    signal: c_int,
    error: c_int,
    code: c_int,
}

/// The start of `ucontext_t`.
#[repr(C)]
struct Context {
    before: [u64; 5],
    registers: [u64; 16],
}

unsafe extern "C" {
    safe fn sigaction(signal: c_int, new: Option<&Action>, old: Option<&mut Action>) -> c_int;
    safe fn raise(signal: c_int) -> c_int;
    safe fn on_exit(handler: extern "C" fn(c_int, *mut c_void), data: *mut c_void) -> c_int;
    safe fn _exit(status: c_int) -> !;
}

/// The handlers that `on_crash` has replaced, the latest last. One of them may call it in turn.
static REPLACED: Mutex<Vec<(c_int, Action)>> = Mutex::new(Vec::new());

/// Goes in front of any handler that the program or its MPI has installed so far.
pub(crate) fn catch_crashes() {
    let own = Action {
        handler: on_crash as *const () as u64,
        flags: SA_SIGINFO_ONSTACK,
        ..Action::default()
    };
    let mut replaced = lock(&REPLACED);
    for signal in [SIGSEGV, SIGBUS] {
        let mut old = Action::default();
        sigaction(signal, Some(&own), Some(&mut old));
        if old.handler != own.handler {
            replaced.push((signal, old));
        }
    }
}

extern "C" fn on_crash(signal: c_int, cause: &Cause, context: &Context) {
    let previous = REPLACED.try_lock().ok().and_then(|mut replaced| {
        let last = replaced.iter().rposition(|(own, _)| *own == signal)?;
        Some(replaced.remove(last).1)
    });
    sigaction(signal, Some(&previous.unwrap_or_default()), None);
    let suspects = context
        .registers
        .into_iter()
        .filter(|value| DEVICE_ADDRESSES.contains(value));
    if cause.code == SI_KERNEL && suspects.clone().next().is_some() {
        let stack = stack::current();
        deliver_soon(suspects.map(|value| Note::Pointer { value, stack }));
    }
    // A fault happens again by itself, for the previous handler.
    if cause.code <= 0 {
        raise(signal);
    }
}

/// The program passes this to a library as the address of a buffer.
pub(crate) fn suspect(value: u64) {
    if DEVICE_ADDRESSES.contains(&value) {
        let stack = stack::current();
        notes::deliver(Note::Pointer { value, stack });
    }
}

/// Another thread may be in a kernel that never ends.
fn deliver_soon(last: impl Iterator<Item = Note> + Clone) -> Option<bool> {
    (0..100).take_while(|_| notes::are_wanted()).find_map(|_| {
        notes::deliver_if_free(last.clone()).or_else(|| {
            thread::sleep(Duration::from_millis(2));
            None
        })
    })
}

/// The first handler runs last, after all destructors.
pub(crate) fn catch_exit() {
    extern "C" fn finish(status: c_int, _: *mut c_void) {
        if deliver_soon([Note::Exit {}].into_iter()) == Some(true) && status == 0 {
            // SAFETY: null stands for all streams.
            unsafe { fflush(ptr::null_mut()) };
            _exit(1);
        }
    }
    on_exit(finish, ptr::null_mut());
}
