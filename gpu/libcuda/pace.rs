//! Lets a `nowait` construct finish before the thread that created it goes on.
//!
//! That is a legal order, and the same in every run. In it, offgpu knows what the construct has
//! touched by the time that the host code after it runs, and can watch just those pages.

use std::{
    cell::Cell,
    sync::{
        Condvar, Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use crate::{notes, protocol, system::lock};

/// A task that makes no driver call for this long is taken to wait for its creator.
const PATIENCE: Duration = Duration::from_secs(1);

static IS_WORTH_WAITING: AtomicBool = AtomicBool::new(true);
/// Grows at the start and the end of each call to offgpu, so it is odd during one.
static ACTIVITY: AtomicU64 = AtomicU64::new(0);
static ALLOCATING: AtomicU64 = AtomicU64::new(0);
static AWAITED: Mutex<Vec<u64>> = Mutex::new(Vec::new());
static CHANGED: Condvar = Condvar::new();

#[derive(Clone, Copy)]
enum Stage {
    Idle,
    /// With the address of the runtime's record of the task.
    Allocated(u64),
    Submitted,
    /// With the task's number.
    Created(u64),
}

thread_local! {
    static STAGE: Cell<Stage> = const { Cell::new(Stage::Idle) };
}

pub(crate) struct Busy;

impl Busy {
    pub(crate) fn begin() -> Self {
        ACTIVITY.fetch_add(1, Relaxed);
        Self
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        ACTIVITY.fetch_add(1, Relaxed);
    }
}

pub(crate) fn allocate_target_task(allocate: impl Fn() -> u64) -> u64 {
    ALLOCATING.fetch_add(1, Relaxed);
    let record = allocate();
    ALLOCATING.fetch_sub(1, Relaxed);
    STAGE.set(Stage::Allocated(record));
    record
}

/// The first target task starts a team of helper threads, which lasts to the end.
pub(crate) fn is_starting_helpers() -> bool {
    ALLOCATING.load(Relaxed) > 0
}

pub(crate) fn submit(record: u64, submit: impl Fn() -> u64) -> u64 {
    let is_target = matches!(STAGE.get(), Stage::Allocated(allocated) if allocated == record);
    if !is_target || !notes::are_wanted() {
        return submit();
    }
    STAGE.set(Stage::Submitted);
    let result = submit();
    if let Stage::Created(task) = STAGE.replace(Stage::Idle) {
        wait_for(task);
    }
    result
}

/// Returns whether the new task is that of a `nowait` construct.
pub(crate) fn create(task: u64) -> bool {
    let is_target = matches!(STAGE.get(), Stage::Submitted);
    if is_target {
        STAGE.set(Stage::Created(task));
        lock(&AWAITED).push(task);
    }
    is_target
}

/// The task has ended, or cannot start yet.
pub(crate) fn release(task: u64) {
    lock(&AWAITED).retain(|awaited| *awaited != task);
    CHANGED.notify_all();
}

pub(crate) fn stop_waiting() {
    IS_WORTH_WAITING.store(false, Relaxed);
    release(0);
}

fn wait_for(task: u64) {
    let is_pending = |awaited: &[u64]| IS_WORTH_WAITING.load(Relaxed) && awaited.contains(&task);
    protocol::linger_until(|| !is_pending(&lock(&AWAITED)));
    let mut awaited = lock(&AWAITED);
    let mut last_seen = (ACTIVITY.load(Relaxed), Instant::now());
    while is_pending(&awaited) {
        let activity = ACTIVITY.load(Relaxed);
        if activity != last_seen.0 || activity % 2 == 1 {
            last_seen = (activity, Instant::now());
        } else if last_seen.1.elapsed() >= PATIENCE {
            IS_WORTH_WAITING.store(false, Relaxed);
            break;
        }
        let woken = CHANGED.wait_timeout(awaited, PATIENCE);
        awaited = woken.unwrap_or_else(|poison| poison.into_inner()).0;
    }
}
