//! The C library's functions that several modules need, and the way to stand in front of a function.

use std::{
    cell::Cell,
    ffi::{CStr, c_char, c_int, c_void},
    mem, ptr,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicPtr, Ordering::Relaxed},
    },
};

use crate::stack;

pub(crate) const RTLD_DEFAULT: isize = 0;
pub(crate) const RTLD_NEXT: isize = -1;
const RTLD_LAZY_NOLOAD: c_int = 0x1 | 0x4;

/// `Dl_info`.
#[repr(C)]
struct Owner {
    file: *const c_char,
    base: u64,
    symbol: *const c_char,
    symbol_address: u64,
}

unsafe extern "C" {
    pub(crate) fn dlsym(handle: isize, name: *const c_char) -> *mut c_void;
    pub(crate) fn fflush(stream: *mut c_void) -> c_int;
    fn dlopen(path: *const c_char, flags: c_int) -> isize;
    safe fn dladdr(address: u64, owner: &mut Owner) -> c_int;
    safe fn dlerror() -> *const c_char;
    safe fn __errno_location() -> &'static Cell<c_int>;
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Instrumented code may be between a call and its look at `errno`.
pub(crate) fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    let errno = __errno_location().get();
    let result = work();
    __errno_location().set(errno);
    result
}

/// Leaves no error behind for the program's own `dlerror`.
pub(crate) fn find(library: isize, name: &CStr) -> *mut c_void {
    // SAFETY: the name ends with a zero, and the handle is open or special.
    let address = unsafe { dlsym(library, name.as_ptr()) };
    dlerror();
    address
}

fn owner_of(address: u64) -> Owner {
    let mut owner = Owner {
        file: ptr::null(),
        base: 0,
        symbol: ptr::null(),
        symbol_address: 0,
    };
    dladdr(address, &mut owner);
    owner
}

pub(crate) fn are_in_one_file(one: u64, other: u64) -> bool {
    owner_of(one).base == owner_of(other).base
}

/// That of an exported function. Finding it is slow.
pub(crate) fn name_of(function: u64) -> Option<&'static CStr> {
    let name = owner_of(function).symbol;
    // SAFETY: the name is the loader's own, and the program is about to call the function.
    (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) })
}

/// A program that is not position-independent lies at low addresses, and takes a stub of its own for
/// the address of a library's function.
pub(crate) fn behind_stub(function: u64) -> Option<u64> {
    let found = find(
        RTLD_NEXT,
        (function >> 32 == 0).then(|| name_of(function))??,
    );
    (!found.is_null()).then_some(found as u64)
}

/// A function that the program would call if this library were not there.
pub(crate) struct Next {
    name: &'static CStr,
    address: AtomicPtr<c_void>,
}

impl Next {
    pub(crate) const fn named(name: &'static CStr) -> Self {
        Self {
            name,
            address: AtomicPtr::new(ptr::null_mut()),
        }
    }

    pub(crate) fn address(&self) -> *mut c_void {
        if self.address.load(Relaxed).is_null() {
            self.address.store(find(RTLD_NEXT, self.name), Relaxed);
        }
        match self.address.load(Relaxed) {
            missing if missing.is_null() => self.in_callers_scope(),
            found => found,
        }
    }

    /// A module that an interpreter opens keeps its libraries out of the global scope.
    fn in_callers_scope(&self) -> *mut c_void {
        let own = Self::named as *const () as u64;
        let callers = stack::frames().into_iter().map(|frame| frame.address);
        let found = callers.filter_map(|caller| {
            // SAFETY: the path is the loader's own.
            let library = unsafe { dlopen(owner_of(caller).file, RTLD_LAZY_NOLOAD) };
            let address = find(library, self.name);
            (!address.is_null() && !are_in_one_file(address as u64, own)).then_some(address)
        });
        { found }.next().unwrap_or(ptr::null_mut())
    }

    /// # Safety
    ///
    /// `F` must be the type of a pointer to the function.
    pub(crate) unsafe fn function<F>(&self) -> Option<F> {
        let address = self.address();
        (!address.is_null()).then(|| unsafe { mem::transmute_copy(&address) })
    }
}

/// Defines a function in front of the one of that name. Each argument is an integer or a pointer, and
/// so is passed as a word. The body calls the other function through the closure that it names.
macro_rules! interpose {
    ($name:ident($($argument:ident)*) |$next:ident| $body:expr) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: u64),*) -> u64 {
            const NAME: &[u8] = concat!(stringify!($name), "\0").as_bytes();
            // SAFETY: the name has one zero, at its end.
            static NEXT: $crate::system::Next =
                $crate::system::Next::named(unsafe { std::ffi::CStr::from_bytes_with_nul_unchecked(NAME) });
            // SAFETY: the caller was linked with a definition that takes these arguments.
            let function = unsafe { NEXT.function::<extern "C" fn($($argument: u64),*) -> u64>() };
            let $next = || function.expect("the caller was linked with it")($($argument),*);
            $body
        }
    };
}
pub(crate) use interpose;
