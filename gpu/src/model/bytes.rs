//! Raw memory, which several threads may write at once. This is the simulator's only `unsafe` code.
//!
//! Atomic bytes would be safe, but the compiler makes no vector code of them. Every access here is
//! checked against the bounds, and copies: no reference to the bytes is ever shared. Two threads
//! touch the same bytes only if the simulated kernel has a race between blocks, and such a launch
//! is undone and repeated on one thread.

use std::{
    alloc::{GlobalAlloc, Layout, System, handle_alloc_error},
    ptr, slice,
    sync::{OnceLock, atomic::AtomicU64},
    thread,
};

use mimalloc::MiMalloc;
use rustix::mm::{Advice, madvise};

const CACHE_LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;

/// Gets the size of an allocation that this machine could not make. The thread then stops for good.
pub(crate) static ON_OUT_OF_MEMORY: OnceLock<Box<dyn Fn(usize) + Send + Sync>> = OnceLock::new();

fn out_of_memory(size: usize) -> ! {
    let Some(handler) = ON_OUT_OF_MEMORY.get() else {
        handle_alloc_error(Layout::from_size_align(size, 1).unwrap_or(Layout::new::<u8>()))
    };
    handler(size);
    loop {
        thread::park();
    }
}

/// mimalloc, except that a failure goes to `ON_OUT_OF_MEMORY`, where Rust would abort.
pub(crate) struct Allocator;

fn or_out_of_memory(block: *mut u8, size: usize) -> *mut u8 {
    if block.is_null() {
        out_of_memory(size);
    }
    block
}

// SAFETY, here and below: each method passes its caller's promises on to mimalloc.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        or_out_of_memory(unsafe { MiMalloc.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        or_out_of_memory(unsafe { MiMalloc.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        or_out_of_memory(unsafe { MiMalloc.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}

pub(super) struct Bytes {
    start: *mut u8,
    length: usize,
    /// What the system's allocator gave, before it was aligned.
    block: *mut u8,
    layout: Layout,
}

// SAFETY: the block belongs to this value alone, and the module's comment covers shared use.
unsafe impl Send for Bytes {}
// SAFETY: as above.
unsafe impl Sync for Bytes {}

impl Bytes {
    /// Large blocks cost neither time nor space until they are touched.
    pub(super) fn zeroed(length: usize) -> Self {
        let is_large = length >= HUGE_PAGE;
        let align = if is_large { HUGE_PAGE } else { CACHE_LINE };
        // With a larger alignment, the allocator would write the zeros itself.
        let layout = Layout::from_size_align(length + align, 8).expect("no device is that large");
        // SAFETY: the layout is not empty.
        let block = or_out_of_memory(unsafe { System.alloc_zeroed(layout) }, length);
        let start = block.map_addr(|address| address.next_multiple_of(align));
        if is_large {
            // Without huge pages, page faults cost as much as a kernel.
            // SAFETY: the range lies in the block, and this advice changes no contents.
            let _ = unsafe { madvise(start.cast(), length, Advice::LinuxHugepage) };
        }
        Self {
            start,
            length,
            block,
            layout,
        }
    }

    #[inline(always)]
    fn at(&self, offset: usize, length: usize) -> *mut u8 {
        assert!(length <= self.length && offset <= self.length - length);
        self.start.wrapping_add(offset)
    }

    #[inline(always)]
    pub(super) fn read(&self, offset: usize, into: &mut [u8]) {
        let from = self.at(offset, into.len());
        // SAFETY: `at` checked the range, and nothing else refers to it.
        unsafe { ptr::copy_nonoverlapping(from, into.as_mut_ptr(), into.len()) }
    }

    #[inline(always)]
    pub(super) fn write(&self, offset: usize, from: &[u8]) {
        let into = self.at(offset, from.len());
        // SAFETY: as in `read`.
        unsafe { ptr::copy_nonoverlapping(from.as_ptr(), into, from.len()) }
    }

    pub(super) fn as_mut_slice(&mut self) -> &mut [u8] {
        // SAFETY: the bytes are initialized, and `&mut self` excludes every other use.
        unsafe { slice::from_raw_parts_mut(self.start, self.length) }
    }
}

impl Drop for Bytes {
    fn drop(&mut self) {
        // SAFETY: the block came from this allocator, with this layout.
        unsafe { System.dealloc(self.block, self.layout) }
    }
}

/// Atomic words that start as zeros, and like `Bytes` cost nothing until they are touched.
pub(super) struct Words(Bytes);

impl Words {
    pub(super) fn zeroed(count: usize) -> Self {
        Self(Bytes::zeroed(8 * count))
    }
}

impl std::ops::Deref for Words {
    type Target = [AtomicU64];

    #[inline(always)]
    fn deref(&self) -> &[AtomicU64] {
        // SAFETY: the bytes are aligned and initialized, and are only ever used as these words.
        unsafe { slice::from_raw_parts(self.0.start.cast(), self.0.length / 8) }
    }
}
