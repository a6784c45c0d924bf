//! What offgpu has yet to hear. The notes of all threads wait in one queue, and go with the next call.

use std::{
    ffi::c_int,
    mem,
    os::unix::net::UnixStream,
    process,
    sync::{
        Mutex,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

use crate::{
    connection, log,
    protocol::{self, Note, header},
    system::lock,
    tasks,
};

type Handler = extern "C" fn();

unsafe extern "C" {
    safe fn pthread_atfork(before: Handler, in_parent: Handler, in_child: Option<Handler>)
    -> c_int;
}

/// With this many words, the queue does not wait for a driver call.
const FULL: usize = 1 << 15;

static QUEUE: Mutex<Vec<u64>> = Mutex::new(Vec::new());
/// The process that has registered an image or started the driver, or 0.
static OWNER: AtomicU32 = AtomicU32::new(0);
/// How many forks are under way. In a child, its own never ends.
static FORKS: AtomicU32 = AtomicU32::new(0);

/// The child of a fork has no device, and another thread may have held any of this library's locks.
pub(crate) fn are_wanted() -> bool {
    match OWNER.load(Relaxed) {
        0 => false,
        owner => FORKS.load(Relaxed) == 0 || owner == process::id(),
    }
}

pub(crate) fn begin() {
    extern "C" fn begin_fork() {
        FORKS.fetch_add(1, Relaxed);
    }
    extern "C" fn end_fork() {
        FORKS.fetch_sub(1, Relaxed);
    }
    if OWNER.load(Relaxed) == 0 && matches!(connection::take(), Some(Ok(_))) {
        pthread_atfork(begin_fork, end_fork, None);
        OWNER.store(process::id(), Relaxed);
    }
}

pub(crate) fn add(note: Note) {
    add_for(tasks::current(), [note]);
}

/// They follow the thread's accesses so far.
pub(crate) fn add_for(task: u64, notes: impl IntoIterator<Item = Note>) {
    if are_wanted() {
        log::hand_in();
        append(task, notes);
    }
}

pub(crate) fn append(task: u64, notes: impl IntoIterator<Item = Note>) {
    let mut queue = lock(&QUEUE);
    notes
        .into_iter()
        .for_each(|note| note.encode(task, &mut queue));
}

/// It never waits for another thread's kernel, which may be waiting for this thread.
pub(crate) fn deliver_if_full() {
    if are_wanted() && lock(&QUEUE).len() >= FULL {
        deliver_if_free([]);
    }
}

pub(crate) fn take() -> Vec<u64> {
    log::hand_in();
    mem::take(&mut lock(&QUEUE))
}

/// Returns whether the process has had an error, or `None` if offgpu cannot be reached now.
pub(crate) fn deliver_if_free(last: impl IntoIterator<Item = Note>) -> Option<bool> {
    let mut stream = are_wanted().then(connection::take_if_free)??;
    send(&mut stream, take(), last)
}

pub(crate) fn deliver(last: Note) {
    if let Some(Some(Ok(mut stream))) = are_wanted().then(connection::take) {
        send(&mut stream, take(), [last]);
    }
}

/// For a process that has no image. Its children may still get a device.
pub(crate) fn send_apart(note: Note) -> Option<bool> {
    send(&mut connection::connect().ok()?, Vec::new(), [note])
}

fn send(
    stream: &mut UnixStream,
    mut notes: Vec<u64>,
    last: impl IntoIterator<Item = Note>,
) -> Option<bool> {
    last.into_iter()
        .for_each(|note| note.encode(tasks::current(), &mut notes));
    let reply = connection::call(stream, protocol::DELIVER, [0; header::END], &notes);
    Some(reply.ok()?.status != 0)
}
