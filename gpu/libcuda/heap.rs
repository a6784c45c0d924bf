//! Wraps the program's allocator, so that offgpu can learn where the host's blocks end.
//!
//! That matters only under unified shared memory. Until offgpu asks for it, each function just calls
//! the allocator's own, and the blocks from that time stay unknown.

use std::{
    alloc::{GlobalAlloc, Layout},
    collections::BTreeMap,
    ffi::{CStr, c_char, c_int, c_void},
    hint::black_box,
    mem, process, ptr,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, Ordering::Relaxed},
    },
};

type Block = *mut c_void;
type Address = AtomicPtr<c_void>;
type Handler = extern "C" fn();

const RTLD_DEFAULT: isize = 0;
const RTLD_NEXT: isize = -1;

unsafe extern "C" {
    fn dlsym(handle: isize, name: *const c_char) -> *mut c_void;
    safe fn pthread_atfork(before: Handler, in_parent: Handler, in_child: Option<Handler>)
    -> c_int;
}

/// The unused bytes that are added to each block. A kernel that goes there has overrun it.
const GAP: u64 = 64;

/// The process that keeps the table, or 0.
static TRACKER: AtomicU32 = AtomicU32::new(0);
/// How many forks are under way. In a child, its own never ends.
static FORKS: AtomicU32 = AtomicU32::new(0);
/// The bytes before each block that the allocator keeps for itself.
static HEADER: AtomicU64 = AtomicU64::new(0);

/// The child of a fork has no device, and another thread may have held the table's lock.
fn is_tracking() -> bool {
    match TRACKER.load(Relaxed) {
        0 => false,
        tracker => FORKS.load(Relaxed) == 0 || tracker == process::id(),
    }
}

/// The size of each block, by its address.
fn blocks() -> MutexGuard<'static, BTreeMap<u64, u64>> {
    static BLOCKS: Mutex<BTreeMap<u64, u64>> = Mutex::new(BTreeMap::new());
    BLOCKS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Defines functions that call those of the same name in the libraries after this one.
macro_rules! next {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        mod next {
            use super::*;

            $(mod $name {
                pub(super) static ADDRESS: super::Address = super::Address::new(std::ptr::null_mut());
            })*

            /// All at once, because `dlsym` may call `free`.
            fn look_up() {
                static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
                if HAS_BEGUN.swap(true, Relaxed) {
                    return;
                }
                $(let name = concat!(stringify!($name), "\0");
                // SAFETY: the name ends with a zero.
                $name::ADDRESS.store(unsafe { dlsym(RTLD_NEXT, name.as_ptr().cast()) }, Relaxed);)*
            }

            $(pub(super) unsafe fn $name($($argument: $type),*) -> $result {
                if $name::ADDRESS.load(Relaxed).is_null() {
                    look_up();
                }
                type Function = unsafe extern "C" fn($($type),*) -> $result;
                // SAFETY: the C library has the function, and the caller keeps its rules. Before
                // glibc 2.34, `dlsym` itself calls `calloc`, and can do with a null pointer.
                unsafe {
                    match mem::transmute::<Block, Option<Function>>($name::ADDRESS.load(Relaxed)) {
                        Some(function) => function($($argument),*),
                        None => mem::zeroed(),
                    }
                }
            })*
        }
    };
}

next! {
    fn free(block: Block) -> ();
    fn malloc(size: usize) -> Block;
    fn calloc(count: usize, size: usize) -> Block;
    fn realloc(block: Block, size: usize) -> Block;
    fn memalign(align: usize, size: usize) -> Block;
    fn posix_memalign(result: *mut Block, align: usize, size: usize) -> c_int;
    fn malloc_usable_size(block: Block) -> usize;
}

/// This library's own memory, that of the table included, must not go through the table.
struct Untracked;

#[global_allocator]
static ALLOCATOR: Untracked = Untracked;

// SAFETY: `memalign` gives the size and the alignment, and `free` takes what it gave.
unsafe impl GlobalAlloc for Untracked {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { next::memalign(layout.align().max(8), layout.size()).cast() }
    }

    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        unsafe { next::free(block.cast()) }
    }
}

/// Returns whether the program's `malloc` is the one here.
pub(crate) fn track() -> bool {
    extern "C" fn begin_fork() {
        FORKS.fetch_add(1, Relaxed);
    }
    extern "C" fn end_fork() {
        FORKS.fetch_sub(1, Relaxed);
    }
    pthread_atfork(begin_fork, end_fork, None);
    TRACKER.store(process::id(), Relaxed);
    // SAFETY: any `malloc` and `free` have these signatures.
    let is_ours = unsafe {
        let allocate: extern "C" fn(usize) -> Block =
            mem::transmute(dlsym(RTLD_DEFAULT, c"malloc".as_ptr()));
        let release: extern "C" fn(Block) = mem::transmute(dlsym(RTLD_DEFAULT, c"free".as_ptr()));
        let block = black_box(allocate(1));
        let is_added = blocks().contains_key(&(block as u64));
        if is_added {
            // Blocks are aligned to 16 bytes, so a size that falls short of that leaves room for a header.
            let shortfall = next::malloc_usable_size(block).wrapping_neg() % 16;
            HEADER.store(if shortfall == 8 { 8 } else { 0 }, Relaxed);
        }
        release(block);
        is_added && !blocks().contains_key(&(block as u64))
    };
    if !is_ours {
        TRACKER.store(0, Relaxed);
    }
    is_ours
}

/// The blocks that have a byte in the range, or a gap, as `LIST_BLOCKS` gives them.
pub(crate) fn within(start: u64, end: u64) -> Vec<[u64; 4]> {
    let header = HEADER.load(Relaxed);
    let blocks = blocks();
    let downward = blocks.range(..end + header).rev();
    let listed = downward.map(|(at, size)| [at - header, *at, *size, at + size + GAP]);
    Vec::from_iter(listed.take_while(|[.., after]| *after > start))
}

/// `allocate` gets the size to ask for.
fn add(size: usize, allocate: impl FnOnce(usize) -> Block) -> Block {
    if !is_tracking() {
        return allocate(size);
    }
    let block = allocate(size.saturating_add(GAP as usize));
    if !block.is_null() {
        blocks().insert(block as u64, size as u64);
    }
    block
}

/// Returns its size, if it was known.
fn remove(block: Block) -> Option<u64> {
    is_tracking().then(|| blocks().remove(&(block as u64)))?
}

/// Pinned memory. The names below would not do for it, since a program may define some of its own.
pub(crate) fn pin(size: usize) -> Block {
    const PAGE: usize = 4096;
    // SAFETY: the alignment is a power of two.
    add(size, |size| unsafe { next::memalign(PAGE, size) })
}

/// # Safety
///
/// As for `free`.
pub(crate) unsafe fn release(block: Block) {
    remove(block);
    unsafe { next::free(block) }
}

// SAFETY, for each function below: it passes its caller's promises on.
#[unsafe(no_mangle)]
unsafe extern "C" fn malloc(size: usize) -> Block {
    add(size, |size| unsafe { next::malloc(size) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn calloc(count: usize, size: usize) -> Block {
    add(count.saturating_mul(size), |size| unsafe {
        next::calloc(1, size)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn realloc(old: Block, size: usize) -> Block {
    let old_size = remove(old);
    if size == 0 {
        return unsafe { next::realloc(old, 0) };
    }
    let new = add(size, |size| unsafe { next::realloc(old, size) });
    if let Some(old_size) = old_size.filter(|_| new.is_null()) {
        blocks().insert(old as u64, old_size);
    }
    new
}

#[unsafe(no_mangle)]
unsafe extern "C" fn memalign(align: usize, size: usize) -> Block {
    add(size, |size| unsafe { next::memalign(align, size) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn aligned_alloc(align: usize, size: usize) -> Block {
    // Some allocators want a multiple of the alignment here, which the gap would spoil.
    add(size, |size| unsafe { next::memalign(align, size) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn posix_memalign(result: *mut Block, align: usize, size: usize) -> c_int {
    let mut status = 0;
    add(size, |size| unsafe {
        status = next::posix_memalign(result, align, size);
        if status == 0 {
            *result
        } else {
            ptr::null_mut()
        }
    });
    status
}

#[unsafe(no_mangle)]
unsafe extern "C" fn malloc_usable_size(block: Block) -> usize {
    let known = is_tracking().then(|| blocks().get(&(block as u64)).copied());
    known.flatten().map_or_else(
        || unsafe { next::malloc_usable_size(block) },
        |size| size as usize,
    )
}

#[unsafe(no_mangle)]
unsafe extern "C" fn free(block: Block) {
    unsafe { release(block) }
}

/// AddressSanitizer's shared library would otherwise refuse to come after this one.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const c_char {
    const OPTIONS: &CStr = c"verify_asan_link_order=0";
    OPTIONS.as_ptr()
}
