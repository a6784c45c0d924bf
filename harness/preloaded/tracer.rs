//! A library that offcheck preloads into each program, to keep the runtime's trace apart from the
//! program's own streams. It also notes in the trace what libomptarget does not tell.
//!
//! libomptarget prints its trace with `fprintf(stderr, …)`, and finds `stderr` through a slot of its
//! global offset table. Pointing that slot at another stream moves the trace, and nothing else. The
//! same holds for libgomp.

use std::{
    env,
    ffi::{CStr, c_char, c_int, c_void},
    mem, process, ptr, slice,
    sync::atomic::{AtomicPtr, Ordering},
};

type Pointer = *mut c_void;

const RTLD_NEXT: Pointer = -1_isize as Pointer;
const RTLD_LAZY_NOLOAD: c_int = 0x1 | 0x4;
const PT_LOAD: u32 = 1;
const PF_W: u32 = 2;
const PROT_READ_WRITE: c_int = 0x1 | 0x2;
const LINE_BUFFERED: c_int = 1;
const PAGE: usize = 4096;

/// `Dl_info`.
#[repr(C)]
struct Owner {
    file: *const c_char,
    rest: [usize; 3],
}

/// The start of `dl_phdr_info`.
#[repr(C)]
struct Library {
    base: usize,
    path: *const c_char,
    segments: *const Segment,
    segment_count: u16,
}

/// `Elf64_Phdr`.
#[repr(C)]
struct Segment {
    kind: u32,
    flags: u32,
    offset: usize,
    address: usize,
    physical_address: usize,
    size_in_file: usize,
    rest: [usize; 2],
}

unsafe extern "C" {
    static stderr: Pointer;
    fn fopen(path: *const c_char, mode: *const c_char) -> Pointer;
    fn setvbuf(stream: Pointer, buffer: Pointer, mode: c_int, size: usize) -> c_int;
    fn fprintf(stream: Pointer, format: *const c_char, ...) -> c_int;
    fn realpath(path: *const c_char, resolved: *mut c_char) -> *const c_char;
    fn mprotect(start: usize, length: usize, protection: c_int) -> c_int;
    fn dladdr(address: Pointer, owner: *mut Owner) -> c_int;
    fn dlopen(path: *const c_char, flags: c_int) -> Pointer;
    fn dlsym(library: Pointer, name: *const c_char) -> Pointer;
    fn dl_iterate_phdr(
        visit: unsafe extern "C" fn(&Library, usize, Pointer) -> c_int,
        data: Pointer,
    ) -> c_int;
}

/// What libomptarget takes for `stderr`. It is null until the first image is registered.
static TRACE: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
/// Where libomptarget's own functions are looked up.
static RUNTIME: AtomicPtr<c_void> = AtomicPtr::new(RTLD_NEXT);

fn note(event: &CStr, subject: &CStr) {
    let trace = TRACE.load(Ordering::Relaxed);
    if !trace.is_null() {
        // SAFETY: The stream is open, and the format takes two strings.
        unsafe {
            fprintf(
                trace,
                c"offcheck: %s %s\n".as_ptr(),
                event.as_ptr(),
                subject.as_ptr(),
            )
        };
    }
}

/// Each process has its own file, so that the lines of MPI's ranks do not mix.
fn open_trace() {
    let Some(folder) =
        env::var_os("OFFCHECK_TRACE").filter(|_| TRACE.load(Ordering::Relaxed).is_null())
    else {
        return;
    };
    let mut path = folder.into_encoded_bytes();
    path.extend(format!("/{:010}\0", process::id()).bytes());
    // SAFETY: The path ends with a zero, and the stream is checked before its use.
    unsafe {
        let trace = fopen(path.as_ptr().cast(), c"ae".as_ptr());
        if !trace.is_null() {
            // A crash then loses no line.
            setvbuf(trace, ptr::null_mut(), LINE_BUFFERED, 0);
            TRACE.store(trace, Ordering::Relaxed);
        }
    }
}

/// Gives the trace to the library, if its name starts with the string `runtime`, as a plugin's does.
unsafe extern "C" fn divert(library: &Library, _: usize, runtime: Pointer) -> c_int {
    // SAFETY: The loader describes mapped segments, and only words inside those are touched.
    unsafe {
        let path = CStr::from_ptr(library.path).to_bytes();
        let name = path.rsplit(|byte| *byte == b'/').next().unwrap_or(path);
        if !name.starts_with(CStr::from_ptr(runtime.cast()).to_bytes())
            || TRACE.load(Ordering::Relaxed).is_null()
        {
            return 0;
        }
        for segment in slice::from_raw_parts(library.segments, library.segment_count.into()) {
            if segment.kind != PT_LOAD || segment.flags & PF_W == 0 {
                continue;
            }
            let start = library.base + segment.address;
            let end = start + segment.size_in_file.saturating_sub(7);
            for slot in (start.next_multiple_of(8)..end).step_by(8) {
                if *(slot as *const usize) == &raw const stderr as usize
                    && mprotect(slot - slot % PAGE, PAGE, PROT_READ_WRITE) == 0
                {
                    *(slot as *mut usize) = TRACE.as_ptr() as usize;
                }
            }
        }
    }
    0
}

/// Notes which file holds a device image, and returns the runtime's function of this name.
///
/// # Safety
///
/// `image` must lie in a file that was linked with that function.
unsafe fn note_image(image: Pointer, name: *const c_char) -> Pointer {
    let mut owner = Owner {
        file: c"".as_ptr(),
        rest: [0; 3],
    };
    let mut buffer = [0; PAGE];
    open_trace();
    // SAFETY: The buffer has room for any path. The caller was linked with the function's definition.
    unsafe {
        dladdr(image, &mut owner);
        let library = dlopen(owner.file, RTLD_LAZY_NOLOAD);
        // The loader knows the main program only by the name that it was started with.
        let file = if library.is_null() {
            c"/proc/self/exe".as_ptr()
        } else {
            owner.file
        };
        if !realpath(file, buffer.as_mut_ptr()).is_null() {
            note(c"image", CStr::from_ptr(buffer.as_ptr()));
        }
        // A module that an interpreter opens keeps its libomptarget out of the global scope.
        if dlsym(RTLD_NEXT, name).is_null() {
            RUNTIME.store(library, Ordering::Relaxed);
        }
        dlsym(RUNTIME.load(Ordering::Relaxed), name)
    }
}

/// Passes a device image on to libomptarget.
///
/// # Safety
///
/// `image` must be what libomptarget's function of this name takes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __tgt_register_lib(image: Pointer) {
    let runtime = c"libomptarget".as_ptr() as Pointer;
    // SAFETY: The caller was linked with the function's definition.
    unsafe {
        let register: extern "C" fn(Pointer) =
            mem::transmute(note_image(image, c"__tgt_register_lib".as_ptr()));
        dl_iterate_phdr(divert, runtime);
        register(image);
        // Older releases have only now opened their plugins.
        dl_iterate_phdr(divert, runtime);
    }
}

/// Passes a device image on to libgomp, through which its plugins print too.
///
/// # Safety
///
/// The arguments must be what libgomp's function of this name takes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_offload_register_ver(
    version: usize,
    table: Pointer,
    device: usize,
    image: Pointer,
) {
    // SAFETY: The caller was linked with the function's definition.
    unsafe {
        let register: extern "C" fn(usize, Pointer, usize, Pointer) =
            mem::transmute(note_image(image, c"GOMP_offload_register_ver".as_ptr()));
        dl_iterate_phdr(divert, c"libgomp".as_ptr() as Pointer);
        register(version, table, device, image);
    }
}

/// Defines an entry point of `target update` that notes its start and its end.
macro_rules! noted_update {
    ($name:ident($($argument:ident)*)) => {
        /// Passes the call on to libomptarget.
        ///
        /// # Safety
        ///
        /// The arguments must be what libomptarget's function of this name takes.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: usize),*) {
            let name = concat!(stringify!($name), "\0").as_ptr().cast();
            note(c"update", c"starts");
            // SAFETY: Each argument is an integer or a pointer, and so is passed as a word.
            unsafe {
                let update: extern "C" fn($($argument: usize),*) =
                    mem::transmute(dlsym(RUNTIME.load(Ordering::Relaxed), name));
                update($($argument),*);
            }
            note(c"update", c"ends");
        }
    };
}

noted_update!(__tgt_target_data_update_mapper(
    place device count bases starts sizes types names mappers
));
noted_update!(__tgt_target_data_update_nowait_mapper(
    place device count bases starts sizes types names mappers
    dependence_count dependences unaliased_count unaliased
));
