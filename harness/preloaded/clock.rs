//! A library that offcheck preloads into one extra run of a program, to learn which of the numbers
//! that it prints are times. All clocks jump ahead whenever one of them is read, so every interval
//! grows, however coarsely it is printed.
//!
//! It asks the kernel itself, because allocators read the clock, and `dlsym` may allocate.

use std::{
    ffi::{c_int, c_long, c_void},
    sync::atomic::{AtomicI64, Ordering},
};

/// The numbers of the system calls on x86-64.
const SYS_GETTIMEOFDAY: c_long = 96;
const SYS_GETRUSAGE: c_long = 98;
const SYS_CLOCK_GETTIME: c_long = 228;

const CLOCK_REALTIME: c_int = 0;
const CLOCK_PROCESS_CPUTIME_ID: c_int = 2;
const CLOCKS_PER_SEC: i64 = 1_000_000;

/// `timespec` or `timeval`.
#[derive(Default)]
#[repr(C)]
struct Time {
    seconds: i64,
    fraction: i64,
}

unsafe extern "C" {
    fn syscall(number: c_long, ...) -> c_long;
}

/// Moves the clocks on by a second, and returns how many seconds they are now ahead.
fn jump() -> i64 {
    static READINGS: AtomicI64 = AtomicI64::new(1);
    READINGS.fetch_add(1, Ordering::Relaxed)
}

/// Adds the jump to a time that a system call has written, unless the call failed.
fn ahead(status: c_long, time: Option<&mut Time>) -> c_int {
    if let (0, Some(time)) = (status, time) {
        time.seconds += jump();
    }
    status as c_int
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(clock: c_int, time: *mut Time) -> c_int {
    // SAFETY: The caller gives what the C library's function takes, and so does the kernel's.
    unsafe { ahead(syscall(SYS_CLOCK_GETTIME, clock, time), time.as_mut()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn gettimeofday(time: *mut Time, zone: *mut c_void) -> c_int {
    // SAFETY: As for `clock_gettime`.
    unsafe { ahead(syscall(SYS_GETTIMEOFDAY, time, zone), time.as_mut()) }
}

/// An `rusage` starts with the user time and the system time.
#[unsafe(no_mangle)]
unsafe extern "C" fn getrusage(who: c_int, usage: *mut Time) -> c_int {
    // SAFETY: As for `clock_gettime`.
    unsafe {
        let status = syscall(SYS_GETRUSAGE, who, usage);
        ahead(status, usage.as_mut());
        ahead(status, usage.wrapping_add(1).as_mut())
    }
}

fn read(clock: c_int) -> Time {
    let mut time = Time::default();
    // SAFETY: The pointer is to a `timespec`.
    unsafe { clock_gettime(clock, &mut time) };
    time
}

// The C library's own versions of the rest do not go through the functions above.

#[unsafe(no_mangle)]
extern "C" fn time(copy: Option<&mut i64>) -> i64 {
    let seconds = read(CLOCK_REALTIME).seconds;
    if let Some(copy) = copy {
        *copy = seconds;
    }
    seconds
}

#[unsafe(no_mangle)]
extern "C" fn timespec_get(time: &mut Time, base: c_int) -> c_int {
    *time = read(CLOCK_REALTIME);
    base
}

#[unsafe(no_mangle)]
extern "C" fn clock() -> i64 {
    let Time { seconds, fraction } = read(CLOCK_PROCESS_CPUTIME_ID);
    seconds * CLOCKS_PER_SEC + fraction / 1000
}
