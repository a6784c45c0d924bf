//! Wraps the program's allocator, so that offgpu can learn where the host's blocks end, and when
//! those that it watches are freed.
//!
//! Until offgpu asks for that, each function just calls the allocator's own, and the blocks from that
//! time stay unknown.

use std::{
    alloc::{GlobalAlloc, Layout},
    collections::BTreeMap,
    ffi::{CStr, c_char, c_int, c_void},
    hint::black_box,
    mem,
    ops::Range,
    ptr,
    sync::{
        Mutex, MutexGuard,
        atomic::{AtomicBool, AtomicPtr, AtomicU64, Ordering::Relaxed},
    },
};

use crate::{
    constructs, notes,
    protocol::Note,
    stack, survey,
    system::{RTLD_DEFAULT, RTLD_NEXT, dlsym, lock},
};

type Block = *mut c_void;
type Address = AtomicPtr<c_void>;

static IS_WANTED: AtomicBool = AtomicBool::new(false);
/// The unused bytes that are added to each block. A kernel that goes there has overrun it.
static GAP: AtomicU64 = AtomicU64::new(0);
/// The bytes before each block that the allocator keeps for itself.
static HEADER: AtomicU64 = AtomicU64::new(0);

fn is_tracking() -> bool {
    IS_WANTED.load(Relaxed) && notes::are_wanted()
}

#[derive(Clone, Copy)]
struct Known {
    size: u64,
    is_watched: bool,
}

/// By their address.
fn blocks() -> MutexGuard<'static, BTreeMap<u64, Known>> {
    static BLOCKS: Mutex<BTreeMap<u64, Known>> = Mutex::new(BTreeMap::new());
    lock(&BLOCKS)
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

// SAFETY: these give the size and the alignment, and `free` takes what they gave.
unsafe impl GlobalAlloc for Untracked {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { next::memalign(layout.align().max(8), layout.size()).cast() }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        assert!(layout.align() <= 16);
        unsafe { next::calloc(1, layout.size()).cast() }
    }

    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        unsafe { next::free(block.cast()) }
    }
}

/// Returns whether the program's `malloc` is the one here.
pub(crate) fn track(gap: u64) -> bool {
    GAP.store(gap, Relaxed);
    IS_WANTED.store(true, Relaxed);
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
    IS_WANTED.store(is_ours, Relaxed);
    is_ours
}

/// The blocks that have a byte in the range, or a gap, as `LIST_BLOCKS` gives them.
pub(crate) fn within(start: u64, end: u64) -> Vec<[u64; 4]> {
    let (header, gap) = (HEADER.load(Relaxed), GAP.load(Relaxed));
    let blocks = blocks();
    let downward = blocks.range(..end + header).rev();
    let listed = downward.map(|(at, known)| [at - header, *at, known.size, at + known.size + gap]);
    Vec::from_iter(listed.take_while(|[.., after]| *after > start))
}

/// offgpu is to hear when a block with any of these bytes is freed.
pub(crate) fn watch(bytes: Range<u64>) {
    blocks()
        .range_mut(..bytes.end)
        .rev()
        .take_while(|(at, known)| **at + known.size > bytes.start)
        .for_each(|(_, known)| known.is_watched = true);
}

/// `allocate` gets the size to ask for.
fn add(size: usize, allocate: impl FnOnce(usize) -> Block) -> Block {
    if !is_tracking() {
        return allocate(size);
    }
    let block = allocate(size.saturating_add(GAP.load(Relaxed) as usize));
    if !block.is_null() {
        let known = Known {
            size: size as u64,
            is_watched: false,
        };
        blocks().insert(block as u64, known);
    }
    block
}

fn remove(block: Block) -> Option<Known> {
    let known = is_tracking().then(|| blocks().remove(&(block as u64)))??;
    if known.is_watched || survey::is_on() && !constructs::is_in_runtime() {
        let stack = if known.is_watched {
            stack::current()
        } else {
            0
        };
        notes::add(Note::Free {
            address: block as u64,
            size: known.size,
            stack,
        });
        survey::charge(survey::NOTE);
    }
    Some(known)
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
    let known = remove(old);
    if size == 0 {
        return unsafe { next::realloc(old, 0) };
    }
    let new = add(size, |size| unsafe { next::realloc(old, size) });
    if let Some(known) = known.filter(|_| new.is_null()) {
        blocks().insert(old as u64, known);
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
        |known| known.size as usize,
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
