//! The hook of instrumented code. It stops at a read of marked bytes, and notes the other accesses
//! to watched pages.

use std::{
    cell::Cell,
    ffi::c_void,
    ops::Range,
    sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed},
};

use crate::{
    buffers, constructs, ending,
    hook::{self, Kind},
    log, notes,
    protocol::{
        Note, access,
        watch::{MAPPED, RACY},
    },
    stack, survey,
    system::{behind_stub, keeping_errno, name_of},
    tasks,
    watch::{self, PAGE, SURVEYED},
};

/// Stands for every lock and atomic variable that the runtime does not tell of.
const ANY_LOCK: u64 = 0;

/// Runs what takes locks or makes calls.
#[cold]
#[inline(never)]
fn aside(work: impl FnOnce()) {
    thread_local! {
        /// A signal's handler may be instrumented too.
        static IS_ASIDE: Cell<bool> = const { Cell::new(false) };
    }
    if !IS_ASIDE.replace(true) {
        keeping_errno(work);
        IS_ASIDE.set(false);
    }
}

/// `reasons` are those for which the page is watched.
#[inline]
fn note(kind: u64, bytes: Range<u64>, pc: u64, reasons: u8) {
    let kind = match (kind, reasons & (MAPPED | RACY), reasons & SURVEYED) {
        (access::READ | access::WRITE, 0, 1..) => kind | access::SURVEYED,
        (access::READ, 0, _) => return,
        (access::WRITE, 0, _) => access::WRITE_WITHOUT_RACE,
        _ => kind,
    };
    let is_new = log::add(kind, bytes, pc);
    if reasons & SURVEYED != 0 {
        survey::charge(if is_new { survey::NOTE } else { 1 });
    }
    // A race may be about to end the program.
    if is_new && reasons & RACY != 0 && is_first_on_racy_page(pc) {
        aside(|| _ = notes::deliver_if_free([]));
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
#[inline(always)]
fn each_watched(address: u64, size: u64, mut each: impl FnMut(Range<u64>, u8)) {
    let (mut start, end) = (address, address.saturating_add(size));
    while start < end && start < ending::DEVICE_ADDRESSES.start {
        let stop = end.min(start - start % PAGE + PAGE);
        let flags = watch::flags(start);
        if watch::reasons(flags) != 0 {
            each(start..stop, flags);
        }
        start = stop;
    }
}

/// The bytes are in one page. If that has no marks yet, it asks for them, and updates `flags`.
#[inline(always)]
fn is_forbidden(bytes: Range<u64>, element: u64, flags: &mut u8) -> bool {
    if watch::lacks_marks(*flags) {
        aside(|| {
            notes::deliver(Note::Ask {
                address: bytes.start,
            })
        });
        *flags = watch::flags(bytes.start);
    }
    watch::marks(bytes.start, *flags).is_some_and(|marks| marks.forbid(bytes, element))
}

/// The start of the first part of these bytes that has a stale one.
pub(crate) fn first_stale(address: u64, size: u64) -> Option<u64> {
    let mut first = None;
    each_watched(address, size, |bytes, mut flags| {
        first = first.or_else(|| is_forbidden(bytes.clone(), 0, &mut flags).then_some(bytes.start));
    });
    first
}

/// With no `pc`, the read cannot race.
#[inline]
pub(crate) fn read(address: u64, size: u64, element: u64, pc: Option<u64>) {
    each_watched(address, size, |bytes, mut flags| {
        if is_forbidden(bytes.clone(), element, &mut flags) {
            aside(|| {
                notes::deliver(Note::Hit {
                    address: bytes.start,
                    size: bytes.end - bytes.start,
                    element,
                    stack: stack::current(),
                })
            });
        }
        if let Some(pc) = pc {
            note(access::READ, bytes, pc, watch::reasons(flags));
        }
    });
}

#[inline]
pub(crate) fn write(kind: u64, address: u64, size: u64, pc: u64) {
    each_watched(address, size, |bytes, flags| {
        if let Some(marks) = watch::marks(bytes.start, flags) {
            marks.remove(bytes.clone());
        }
        note(kind, bytes, pc, watch::reasons(flags));
    });
}

fn is_instrumented(function: u64) -> bool {
    let prefix = function.wrapping_sub(hook::PREFIX.len() as u64);
    // SAFETY: the bytes are in the function's own page.
    function % PAGE >= hook::PREFIX.len() as u64
        && unsafe { (prefix as *const [u8; 16]).read() } == *hook::PREFIX
}

pub(crate) fn lend(address: u64, pc: u64) {
    log::add(access::LEND, address..address + 1, pc);
}

fn call(kind: Kind, address: u64, function: u64, pc: u64) {
    let is_library =
        || !is_instrumented(function) && !behind_stub(function).is_some_and(is_instrumented);
    // As when a smart pointer calls its deleter.
    let frees_stale_data = || {
        kind == Kind::LendToUnknown
            && first_stale(address, PAGE - address % PAGE).is_some()
            && name_of(function).is_some_and(|name| hook::frees(&name.to_string_lossy()))
    };
    if watch::flags(address) != 0 && is_library() && !frees_stale_data() {
        lend(address, pc);
    }
}

pub(crate) fn synchronize() {
    if tasks::may_race() {
        let notes = [
            Note::Acquire { lock: ANY_LOCK },
            Note::Release { lock: ANY_LOCK },
        ];
        notes::add_for(tasks::current(), notes);
        survey::charge(survey::NOTE);
        notes::deliver_if_full();
    } else if notes::are_wanted() {
        log::hand_in();
    }
}

extern "C" fn hook(kind: Kind, address: u64, size: u64, word: u64, pc: u64) {
    match kind {
        _ if !notes::are_wanted() => {}
        Kind::Read => read(address, size, word, Some(pc)),
        Kind::Write => write(access::WRITE, address, size, pc),
        _ => keeping_errno(|| hook_rarely(kind, address, size, word, pc)),
    }
}

#[inline(never)]
fn hook_rarely(kind: Kind, address: u64, size: u64, word: u64, pc: u64) {
    match kind {
        Kind::Read | Kind::Write => {}
        Kind::AtomicRead => read(address, size, size, None),
        Kind::AtomicWrite => write(access::WRITE_WITHOUT_RACE, address, size, pc),
        Kind::Renew => write(access::RENEW, address, size, pc),
        Kind::Lend | Kind::LendToUnknown => call(kind, address, word, pc),
        Kind::Synchronize => aside(synchronize),
        Kind::StartThread => notes::add(Note::StartThread {}),
        Kind::Construct => constructs::NEXT_INSIGHT.set(1 + size.min(1)),
        Kind::Name => notes::add(Note::Name {
            address,
            name: word,
        }),
        Kind::Assign | Kind::AssignAndUse => notes::add(Note::Assign {
            address,
            size,
            entry: word,
            is_used: (kind == Kind::AssignAndUse).into(),
        }),
        Kind::BufferRead => buffers::read(address, size, 0, pc),
        Kind::BufferWrite => buffers::fill(address, size, pc),
        Kind::MpiRead | Kind::MpiWrite | Kind::FortranMpiRead | Kind::FortranMpiWrite => {
            buffers::pass_to_mpi(kind, address, size, word, pc)
        }
        Kind::Namelist => buffers::print_namelist(address, pc),
        Kind::MpiRoot | Kind::FortranMpiRoot => buffers::begin_broadcast(kind, size, word),
        Kind::ArrayUse | Kind::ArrayRead | Kind::ArrayWrite | Kind::ArrayLend => {
            buffers::pass_array(kind, address, word, pc)
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn __offgpu_attach(version: u64, filter: &mut *const AtomicU8, own: &mut *const c_void) {
    if version == hook::VERSION {
        *filter = watch::FILTER.as_ptr();
        *own = hook as *const c_void;
    }
}
