//! An OMPT tool, which tells offgpu of tasks, of what orders them, and of mappings.

use std::{
    cell::Cell,
    collections::BTreeSet,
    env,
    ffi::{CStr, c_char, c_int, c_uint, c_void},
    mem, ptr, slice,
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use crate::{
    access, constructs, log, notes, pace,
    protocol::{self, Note},
    stack, survey,
    system::{self, RTLD_NEXT},
    watch,
};

/// The runtime keeps a word for the tool with each task and region. It has a number and these flags.
type Data = AtomicU64;
const NUMBER: u64 = (1 << 56) - 1;
/// It may run at the same time as its creator.
const IS_STRAND: u64 = 1 << 56;
const IS_TARGET: u64 = 1 << 57;
const HAS_STARTED: u64 = 1 << 58;
const HAS_ENDED: u64 = 1 << 59;

// From omp-tools.h.
const BEGIN: c_int = 1;
const END: c_int = 2;
const SET_ALWAYS: c_int = 5;
const INITIAL_TASK: c_int = 0x1;
const UNDEFERRED_TASK: c_int = 0x0800_0000;
const DOACROSS: [c_int; 2] = [5, 6];

#[repr(C)]
struct Dependence {
    address: u64,
    kind: c_int,
}

type Lookup = extern "C" fn(*const c_char) -> *const c_void;
type TaskMemory = extern "C" fn(&mut u64, &mut u64, c_int) -> c_int;

#[repr(C)]
struct Tool {
    initialize: extern "C" fn(Lookup, c_int, *mut u64) -> c_int,
    finalize: extern "C" fn(*mut u64),
    data: AtomicU64,
}

static TASK_MEMORY: OnceLock<TaskMemory> = OnceLock::new();
/// The deferred tasks and the teams of several threads that have not ended.
static STRANDS: AtomicU64 = AtomicU64::new(0);
/// Parallel regions on the host alone are no reason to watch all that is mapped.
static MAY_RACE: AtomicBool = AtomicBool::new(false);

static HELD: Mutex<BTreeSet<u64>> = Mutex::new(BTreeSet::new());

thread_local! {
    static CURRENT: Cell<u64> = const { Cell::new(0) };
}

fn new_number() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Relaxed) + 1
}

/// A thread that is in no task of the runtime's counts as one.
pub(crate) fn current() -> u64 {
    if CURRENT.get() == 0 {
        CURRENT.set(new_number());
    }
    CURRENT.get() & NUMBER
}

pub(crate) fn is_in_target_task() -> bool {
    CURRENT.get() & IS_TARGET != 0
}

pub(crate) fn are_concurrent() -> bool {
    STRANDS.load(Relaxed) > 0
}

fn are_mapped_pages_watched() -> bool {
    MAY_RACE.load(Relaxed) && are_concurrent()
}

pub(crate) fn may_race() -> bool {
    are_mapped_pages_watched() || survey::is_on()
}

fn switch_to(task: &Data) {
    log::hand_in();
    CURRENT.set(task.load(Relaxed));
}

fn number(data: &Data) -> u64 {
    data.load(Relaxed) & NUMBER
}

fn begin_strand(data: &Data) {
    if data.fetch_or(IS_STRAND, Relaxed) & IS_STRAND == 0 {
        STRANDS.fetch_add(1, Relaxed);
        choose_pages();
    }
}

fn end_strand(data: &Data) {
    if data.fetch_and(!IS_STRAND, Relaxed) & IS_STRAND != 0 {
        STRANDS.fetch_sub(1, Relaxed);
        choose_pages();
    }
}

pub(crate) fn choose_pages() {
    if notes::are_wanted() {
        watch::choose(|| (are_mapped_pages_watched(), survey::is_on()));
    }
}

pub(crate) fn note_construct() {
    if are_concurrent() && !MAY_RACE.swap(true, Relaxed) {
        choose_pages();
    }
}

/// The program's own tool goes first, since there can be only one.
#[unsafe(no_mangle)]
extern "C" fn ompt_start_tool(version: c_uint, runtime: *const c_char) -> *const Tool {
    static TOOL: Tool = Tool {
        initialize,
        finalize,
        data: AtomicU64::new(0),
    };
    extern "C" fn finalize(_: *mut u64) {}
    type Start = Option<extern "C" fn(c_uint, *const c_char) -> *const Tool>;
    // SAFETY: OpenMP gives the function this signature.
    let other: Start = unsafe { mem::transmute(system::find(RTLD_NEXT, c"ompt_start_tool")) };
    let other = other.map_or(ptr::null(), |start| start(version, runtime));
    match other.is_null() && env::var_os("OMP_TOOL_LIBRARIES").is_none() {
        true => &TOOL,
        false => other,
    }
}

extern "C" fn initialize(lookup: Lookup, _: c_int, _: *mut u64) -> c_int {
    let find = |name: &CStr| lookup(name.as_ptr());
    // SAFETY: OpenMP gives these signatures to the functions, and those below to the callbacks.
    let set: extern "C" fn(c_int, *const ()) -> c_int =
        unsafe { mem::transmute(find(c"ompt_set_callback")) };
    let memory: Option<TaskMemory> = unsafe { mem::transmute(find(c"ompt_get_task_memory")) };
    memory.map(|memory| TASK_MEMORY.set(memory));
    let callbacks = [
        (3, begin_region as *const ()),
        (4, end_region as _),
        (5, create as _),
        (6, schedule as _),
        (7, implicit_task as _),
        (12, initialize_device as _),
        (17, release as _),
        (18, depend as _),
        (19, follow as _),
        (23, wait as _),
        (27, acquire as _),
        (34, data_operation as _),
    ];
    (callbacks.map(|(event, callback)| set(event, callback)) == [SET_ALWAYS; _]).into()
}

/// Only a libomptarget that tells of mappings calls this.
extern "C" fn initialize_device() {
    notes::add(Note::Tool {});
}

extern "C" fn begin_region(
    task: &Data,
    _: u64,
    region: &Data,
    threads: c_uint,
    _flags: c_int,
    place: u64,
) {
    region.store(new_number(), Relaxed);
    if threads > 1 && !pace::is_starting_helpers() {
        survey::begin_region(number(region), place);
    }
    notes::add_for(
        number(task),
        [Note::Fork {
            region: number(region),
        }],
    );
}

extern "C" fn end_region(region: &Data, task: &Data) {
    end_strand(region);
    switch_to(task);
    notes::add(Note::Join {
        region: number(region),
    });
    survey::end_region(number(region));
    after_wait();
}

extern "C" fn implicit_task(
    endpoint: c_int,
    region: Option<&Data>,
    task: &Data,
    team_size: c_uint,
    _index: c_uint,
    flags: c_int,
) {
    if endpoint != BEGIN {
        return notes::add_for(number(task), [Note::Complete {}]);
    }
    // The teams of a league are initial tasks too, and have a region that was forked.
    let region = region.filter(|region| number(region) != 0);
    let is_thread = region.is_none() && flags & INITIAL_TASK != 0;
    task.store(if is_thread { current() } else { new_number() }, Relaxed);
    switch_to(task);
    if let Some(region) = region {
        if team_size > 1 && !pace::is_starting_helpers() {
            begin_strand(region);
        }
        notes::add(Note::Implicit {
            region: number(region),
            team_size: team_size.into(),
        });
    }
}

extern "C" fn create(_: u64, _: u64, task: &Data, flags: c_int) {
    let child = new_number();
    // The runtime calls every task undeferred that it creates outside a parallel region.
    let is_target = pace::create(child);
    let is_deferred = is_target || flags & UNDEFERRED_TASK == 0;
    task.store(child | if is_target { IS_TARGET } else { 0 }, Relaxed);
    if is_deferred {
        MAY_RACE.store(true, Relaxed);
        begin_strand(task);
    }
    notes::add(Note::Create {
        child,
        is_deferred: is_deferred.into(),
        stack: if is_target { stack::current() } else { 0 },
    });
    notes::deliver_if_full();
}

extern "C" fn depend(task: &Data, dependences: *const Dependence, count: c_int) {
    // SAFETY: the runtime gives that many.
    let dependences = unsafe { slice::from_raw_parts(dependences, count as usize) };
    if dependences
        .iter()
        .any(|dependence| DOACROSS.contains(&dependence.kind))
    {
        return access::synchronize();
    }
    let note = |&Dependence { address, kind }| Note::Depend {
        address,
        kind: kind as u64,
    };
    notes::add_for(number(task), dependences.iter().map(note));
}

extern "C" fn follow(earlier: &Data, later: &Data) {
    if later.load(Relaxed) & IS_TARGET != 0 && earlier.load(Relaxed) & HAS_ENDED == 0 {
        pace::release(number(later));
    }
}

extern "C" fn schedule(prior: &Data, status: c_int, next: Option<&Data>) {
    const COMPLETE: c_int = 1;
    const CANCEL: c_int = 3;
    const EARLY_FULFIL: c_int = 5;
    const LATE_FULFIL: c_int = 6;
    const TASKWAIT_COMPLETE: c_int = 8;
    if let EARLY_FULFIL | LATE_FULFIL = status {
        notes::add(Note::Fulfil {
            detached: number(prior),
        });
    }
    if let COMPLETE | CANCEL | LATE_FULFIL | TASKWAIT_COMPLETE = status {
        notes::add_for(number(prior), [Note::Complete {}]);
        end_strand(prior);
        if prior.fetch_or(HAS_ENDED, Relaxed) & IS_TARGET != 0 {
            pace::release(number(prior));
        }
    }
    let Some(next) = next else {
        return;
    };
    switch_to(next);
    if next.fetch_or(HAS_STARTED, Relaxed) & HAS_STARTED == 0 {
        renew_task_memory();
    }
}

/// The runtime reuses the memory of a task's private variables.
fn renew_task_memory() {
    let (mut address, mut size) = (0, 0);
    if let Some(memory) = TASK_MEMORY.get().filter(|_| notes::are_wanted()) {
        memory(&mut address, &mut size, 0);
        access::write(protocol::access::RENEW, address, size, 0);
    }
}

extern "C" fn wait(kind: c_int, endpoint: c_int, _: u64, task: Option<&Data>) {
    const TASKWAIT: c_int = 5;
    const TASKGROUP: c_int = 6;
    const REDUCTION: c_int = 7;
    let note = match (kind, endpoint) {
        (TASKWAIT, BEGIN) | (REDUCTION, _) => return,
        (TASKWAIT, _) => Note::AwaitChildren {},
        (TASKGROUP, BEGIN) => Note::BeginGroup {},
        (TASKGROUP, _) => Note::EndGroup {},
        (_, BEGIN) => Note::EnterBarrier {},
        _ => Note::LeaveBarrier {},
    };
    notes::add_for(task.map_or_else(current, number), [note]);
    if endpoint == END {
        after_wait();
    }
}

/// offgpu may now stop watching for races, which it does only when it gets the notes.
fn after_wait() {
    match watch::has_racy_pages() && !are_concurrent() {
        true => _ = notes::deliver_if_free([]),
        false => notes::deliver_if_full(),
    }
}

/// The runtime tells of a release after it has happened, so the next holder waits for that note.
extern "C" fn acquire(_kind: c_int, lock: u64) {
    /// A lock that is destroyed while it is held is never released.
    const PATIENCE: Duration = Duration::from_millis(200);
    if notes::are_wanted() {
        let start = Instant::now();
        while !system::lock(&HELD).insert(lock) && start.elapsed() < PATIENCE {
            thread::yield_now();
        }
        notes::add(Note::Acquire { lock });
    }
}

extern "C" fn release(_kind: c_int, lock: u64) {
    if notes::are_wanted() {
        notes::add(Note::Release { lock });
        system::lock(&HELD).remove(&lock);
        notes::deliver_if_full();
    }
}

extern "C" fn data_operation(
    endpoint: c_int,
    _task: u64,
    _target: u64,
    _operation: u64,
    kind: c_int,
    host: u64,
    _host_number: c_int,
    device: u64,
    _device_number: c_int,
    size: u64,
) {
    const ALLOCATE: c_int = 1;
    const ASSOCIATE: c_int = 5;
    const DISASSOCIATE: c_int = 6;
    constructs::IS_IN_DATA_OPERATION.set(endpoint == BEGIN);
    match kind {
        _ if endpoint == BEGIN || host == 0 => {}
        ALLOCATE => notes::add(Note::Map { host, device, size }),
        ASSOCIATE => notes::deliver(Note::Map { host, device, size }),
        DISASSOCIATE => notes::deliver(Note::Disassociate { host, device }),
        _ => {}
    }
}
