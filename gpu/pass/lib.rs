//! A plugin for clang and flang, which lets offgpu see what the host's code reads and writes.
//!
//! It runs between the optimizer and the back end, through the compiler's own copy of LLVM's C API.
//! Releases before 22 load it too, but give a plugin no such place, so there it does nothing.

mod accesses;
mod flang;
mod hook;
mod instrument;
mod libraries;
mod llvm;
mod names;
mod scalars;

use std::ffi::c_char;

use llvm::{Handle, Llvm};

/// `PassPluginLibraryInfo`. Each version of the interface has one field more than the last.
#[repr(C)]
struct Plugin {
    version: u32,
    name: *const c_char,
    own_version: *const c_char,
    register_passes: extern "C" fn(Handle),
    before_back_end: extern "C" fn(Handle, Handle) -> bool,
    parse_arguments: usize,
}

extern "C" fn register_passes(_builder: Handle) {}

/// Returns whether it has done the back end's work.
extern "C" fn before_back_end(module: Handle, machine: Handle) -> bool {
    if let Some(llvm) = Llvm::find() {
        instrument::run(&llvm, module, machine);
    }
    false
}

/// The result is returned through a pointer, and its size depends on the release.
#[unsafe(no_mangle)]
unsafe extern "C" fn llvmGetPassPluginInfo(result: *mut Plugin) -> *mut Plugin {
    let version = match llvm::release() {
        ..22 => 1,
        22 | 23 => 2,
        _ => 3,
    };
    let plugin = Plugin {
        version,
        name: c"offgpu".as_ptr(),
        own_version: c"1".as_ptr(),
        register_passes,
        before_back_end,
        parse_arguments: 0,
    };
    // SAFETY: that version has three words, and one for each number up to its own.
    unsafe {
        result
            .cast::<usize>()
            .copy_from((&raw const plugin).cast(), 3 + version as usize)
    };
    result
}
