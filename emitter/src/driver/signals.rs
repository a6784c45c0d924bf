//! Postpones a fatal signal until the running tool has ended and temporary files are removed.
//!
//! This calls `sigaction` itself because [`crate::run`] must leave its caller's signals as it found
//! them, and the signal crates neither respect an ignored signal nor restore the default action.

#![allow(unsafe_code)]

use std::{
    mem, ptr,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicI32, Ordering::SeqCst},
    },
};

use libc::{SIG_DFL, SIGHUP, SIGINT, SIGQUIT, SIGTERM, c_int, pid_t, sighandler_t};

use crate::error::{Error, Result};

/// How many [`Postponed`] values exist.
static GUARDS: Mutex<usize> = Mutex::new(0);
/// The signal that arrived, or 0.
static CAUGHT: AtomicI32 = AtomicI32::new(0);
/// The process group of the running tool, or 0.
static GROUP: AtomicI32 = AtomicI32::new(0);

/// While one exists, a fatal signal only ends the running tool. Dropping the last one delivers it.
pub(super) struct Postponed(());

impl Postponed {
    pub(super) fn new() -> Self {
        let mut guards = GUARDS.lock().unwrap_or_else(PoisonError::into_inner);
        if *guards == 0 {
            replace_action(SIG_DFL, handler());
        }
        *guards += 1;
        Self(())
    }

    /// Calls `wait`, which waits for a tool in this process group. A signal ends the group, and
    /// makes this fail.
    pub(super) fn wait_for<T>(&self, group: pid_t, wait: impl FnOnce() -> T) -> Result<T> {
        GROUP.store(group, SeqCst);
        if CAUGHT.load(SeqCst) != 0 {
            send(group, SIGTERM);
        }
        let result = wait();
        let _ = GROUP.compare_exchange(group, 0, SeqCst, SeqCst);
        match CAUGHT.load(SeqCst) {
            0 => Ok(result),
            signal => Err(Error::Interrupted(signal as u8)),
        }
    }
}

impl Drop for Postponed {
    fn drop(&mut self) {
        let mut guards = GUARDS.lock().unwrap_or_else(PoisonError::into_inner);
        *guards -= 1;
        if *guards == 0 {
            replace_action(handler(), SIG_DFL);
            if let signal @ 1.. = CAUGHT.swap(0, SeqCst) {
                // SAFETY: `raise` takes no pointer.
                unsafe { libc::raise(signal) };
            }
        }
    }
}

fn handler() -> sighandler_t {
    extern "C" fn catch(signal: c_int) {
        CAUGHT.store(signal, SeqCst);
        // On SIGTERM clang removes its partial output. On SIGQUIT it would report a crash.
        send(GROUP.load(SeqCst), SIGTERM);
    }
    catch as extern "C" fn(c_int) as sighandler_t
}

/// Sends a signal to a process group, unless that is 0.
pub(super) fn send(group: pid_t, signal: c_int) {
    if group != 0 {
        // SAFETY: `kill` takes no pointer, and may be called in a signal handler.
        unsafe { libc::kill(-group, signal) };
    }
}

/// Changes only the signals whose action is `old`, so that SIGHUP stays ignored under `nohup`.
fn replace_action(old: sighandler_t, new: sighandler_t) {
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
        // SAFETY: all zeros is a valid `sigaction`, and each pointer is to that local or null.
        // `new` is the default action or `catch`, which uses only atomics and `kill`.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            if action.sa_sigaction == old {
                action.sa_sigaction = new;
                action.sa_flags = libc::SA_RESTART;
                libc::sigaction(signal, &action, ptr::null_mut());
            }
        }
    }
}
