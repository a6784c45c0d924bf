//! The hook of instrumented code. It stops at a read of marked bytes, and notes the other accesses
//! to watched pages.

use std::{
    cell::{Cell, RefCell},
    ffi::{c_int, c_void},
    ops::Range,
    sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed},
};

use crate::{
    buffers, constructs, ending,
    hook::{self, Kind},
    notes,
    protocol::{Note, access, watch::RACY},
    stack, tasks,
    watch::{self, PAGE},
};

const SITES: usize = 251;
/// Stands for every lock and atomic variable that the runtime does not tell of.
const ANY_LOCK: u64 = 0;

unsafe extern "C" {
    safe fn __errno_location() -> &'static Cell<c_int>;
}

/// Adjoining bytes that one instruction has touched.
#[derive(Clone, Copy)]
struct Run {
    pc: u64,
    kind: u64,
    start: u64,
    end: u64,
}

impl Run {
    const NONE: Self = Self {
        pc: 0,
        kind: 0,
        start: 0,
        end: 0,
    };

    fn note(self) -> Note {
        Note::Access {
            kind: self.kind,
            address: self.start,
            size: self.end - self.start,
            pc: self.pc,
        }
    }
}

/// A thread's accesses since its last other note.
struct Log {
    /// By a hash of the instruction, the runs that may yet grow.
    open: [Run; SITES],
    used: Vec<u8>,
    closed: Vec<Run>,
}

impl Log {
    const MOST_CLOSED: usize = 4096;

    /// Returns whether the log is full.
    #[inline]
    fn add(&mut self, run: Run) -> bool {
        let site = run.pc as usize % SITES;
        let open = &mut self.open[site];
        let is_alike = (open.pc, open.kind) == (run.pc, run.kind);
        if is_alike && run.start <= open.end && open.start <= run.end {
            open.start = open.start.min(run.start);
            open.end = open.end.max(run.end);
            return false;
        }
        match std::mem::replace(open, run) {
            Run { end: 0, .. } => self.used.push(site as u8),
            old => self.closed.push(old),
        }
        self.closed.len() >= Self::MOST_CLOSED
    }

    fn hand_in(&mut self) {
        if !self.used.is_empty() {
            let take = |site: u8| std::mem::replace(&mut self.open[usize::from(site)], Run::NONE);
            let runs = self.closed.drain(..).chain(self.used.drain(..).map(take));
            notes::append(tasks::current(), runs.map(Run::note));
        }
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        if notes::are_wanted() {
            self.hand_in();
        }
    }
}

thread_local! {
    static LOG: RefCell<Log> = const {
        RefCell::new(Log {
            open: [Run::NONE; SITES],
            used: Vec::new(),
            closed: Vec::new(),
        })
    };
    static HAS_LOG: Cell<bool> = const { Cell::new(false) };
    /// A signal's handler may be instrumented, and so may an allocator that this library calls.
    static IS_IN_HOOK: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn hand_in() {
    if HAS_LOG.get() {
        let _ = LOG.try_with(|log| log.try_borrow_mut().map(|mut log| log.hand_in()));
    }
}

#[inline]
fn log(kind: u64, Range { start, end }: Range<u64>, pc: u64, flags: u8) {
    let run = Run {
        pc,
        kind,
        start,
        end,
    };
    HAS_LOG.set(true);
    match LOG.try_with(|log| log.try_borrow_mut().is_ok_and(|mut log| log.add(run))) {
        // A race may be about to end the program.
        Ok(false) if flags & RACY != 0 && is_first_on_racy_page(pc) => {
            notes::deliver_if_free([]);
        }
        Ok(false) => {}
        Ok(true) => {
            hand_in();
            notes::deliver_if_full();
        }
        // The thread's variables are gone by the time that static objects are destroyed.
        Err(_) => notes::append(tasks::current(), [run.note()]),
    }
}

/// Two instructions may count as one.
#[inline]
fn is_first_on_racy_page(pc: u64) -> bool {
    static SEEN: [AtomicBool; 65_521] = [const { AtomicBool::new(false) }; _];
    let seen = &SEEN[pc as usize % SEEN.len()];
    !seen.load(Relaxed) && !seen.swap(true, Relaxed)
}

/// Calls `each` with the part of the bytes in each watched page, and with its flags.
#[inline]
fn each_watched(address: u64, size: u64, mut each: impl FnMut(Range<u64>, u8)) {
    let (mut start, end) = (address, address.saturating_add(size));
    while start < end && start < ending::HOST_ADDRESSES {
        let stop = end.min(start - start % PAGE + PAGE);
        match watch::flags(start) {
            0 => {}
            flags => each(start..stop, flags),
        }
        start = stop;
    }
}

/// With no `pc`, the read cannot race.
#[inline]
pub(crate) fn read(address: u64, size: u64, element: u64, pc: Option<u64>) {
    each_watched(address, size, |bytes, mut flags| {
        if watch::lacks_marks(flags) {
            notes::deliver(Note::Ask {
                address: bytes.start,
            });
            flags = watch::flags(bytes.start);
        }
        let marks = watch::marks(bytes.start, flags);
        if marks.is_some_and(|marks| marks.forbid(bytes.clone(), element)) {
            notes::deliver(Note::Hit {
                address: bytes.start,
                size: bytes.end - bytes.start,
                element,
                stack: stack::current(),
            });
        }
        if let Some(pc) = pc.filter(|_| watch::are_reads_noted(flags)) {
            log(access::READ, bytes, pc, flags);
        }
    });
}

#[inline]
pub(crate) fn write(kind: u64, address: u64, size: u64, pc: u64) {
    each_watched(address, size, |bytes, flags| {
        if let Some(marks) = watch::marks(bytes.start, flags) {
            marks.remove(bytes.clone());
        }
        log(kind, bytes, pc, flags);
    });
}

fn lend(address: u64, function: u64, pc: u64) {
    let prefix = function.wrapping_sub(hook::PREFIX.len() as u64);
    // SAFETY: the bytes are in the function's own page.
    let is_instrumented = function % PAGE >= hook::PREFIX.len() as u64
        && unsafe { (prefix as *const [u8; 16]).read() } == *hook::PREFIX;
    if !is_instrumented && watch::flags(address) != 0 {
        log(access::LEND, address..address + 1, pc, 0);
    }
}

pub(crate) fn synchronize() {
    if tasks::may_race() {
        let notes = [
            Note::Acquire { lock: ANY_LOCK },
            Note::Release { lock: ANY_LOCK },
        ];
        notes::add_for(tasks::current(), notes);
        notes::deliver_if_full();
    } else if notes::are_wanted() {
        hand_in();
    }
}

extern "C" fn hook(kind: Kind, address: u64, size: u64, word: u64, pc: u64) {
    if !notes::are_wanted() || IS_IN_HOOK.replace(true) {
        return;
    }
    let errno = __errno_location().get();
    match kind {
        Kind::Read => read(address, size, word, Some(pc)),
        Kind::Write => write(access::WRITE, address, size, pc),
        Kind::AtomicRead => read(address, size, size, None),
        Kind::AtomicWrite => write(access::ATOMIC_WRITE, address, size, pc),
        Kind::Renew => write(access::RENEW, address, size, pc),
        Kind::Lend => lend(address, word, pc),
        Kind::Synchronize => synchronize(),
        Kind::Construct => constructs::NEXT_INSIGHT.set(1 + size.min(1)),
        Kind::Assign => notes::add(Note::Assign {
            address,
            size,
            entry: word,
        }),
        Kind::BufferRead => buffers::read(address, size, pc),
        Kind::BufferWrite => buffers::write(address, size, pc),
        Kind::MpiRead | Kind::FortranMpiRead => buffers::send(kind, address, size, word, pc),
        Kind::ArrayRead => buffers::each_run(address, |start, size| buffers::read(start, size, pc)),
        Kind::ArrayWrite => {
            buffers::each_run(address, |start, size| buffers::write(start, size, pc))
        }
    }
    __errno_location().set(errno);
    IS_IN_HOOK.set(false);
}

#[unsafe(no_mangle)]
extern "C" fn __offgpu_attach(version: u64, filter: &mut *const AtomicU8, own: &mut *const c_void) {
    if version == hook::VERSION {
        *filter = watch::FILTER.as_ptr();
        *own = hook as *const c_void;
    }
}
