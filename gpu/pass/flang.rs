//! Names the two faults of flang that keep an ordinary kernel from building for an NVIDIA GPU.

use std::io::{self, Write};

use crate::llvm::{self, Handle, Llvm, list};

/// The intrinsics that its back end for NVIDIA cannot compile in any precision.
const FUNCTIONS: [&str; 11] = [
    "exp", "log", "log10", "pow", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh",
];
/// It has approximate instructions for these, in single precision.
const IN_DOUBLE: [&str; 3] = ["sin", "cos", "tanh"];

/// A name in PTX may have no dot.
pub(crate) fn rename_locks(llvm: &Llvm, module: Handle) {
    let is_lock = |variable: &Handle| llvm.name(*variable).starts_with(".gomp_critical_user_");
    let locks = Vec::from_iter(list((llvm.first_global)(module), llvm.next_global).filter(is_lock));
    for lock in &locks {
        // clang's name for it.
        let name = llvm.name(*lock).replacen('.', "_", 1).replace('.', "$");
        (llvm.set_name)(*lock, name.as_ptr(), name.len());
    }
    if !locks.is_empty() {
        let _ = writeln!(
            io::stderr(),
            "offgpu: warning: this file will not build for a real NVIDIA GPU, since flang gives the lock of `critical` a name that ptxas rejects; offgpu has renamed it"
        );
    }
}

/// Release 22 is about to crash.
pub(crate) fn explain_missing_math(llvm: &Llvm, module: Handle) {
    let mut functions = list((llvm.first_function)(module), llvm.next_function);
    let missing = functions.find_map(|function| {
        let name = llvm.name(function).to_string();
        let (stem, precision) = name.strip_prefix("llvm.")?.split_once('.')?;
        let is_missing =
            FUNCTIONS.contains(&stem) || precision == "f64" && IN_DOUBLE.contains(&stem);
        // A constant exponent becomes multiplications.
        let fails = |usage| match stem {
            "powi" => (llvm.as_integer)((llvm.operand)((llvm.user)(usage), 1)) == Handle::NONE,
            _ => is_missing,
        };
        list((llvm.first_use)(function), llvm.next_use)
            .any(fails)
            .then(|| stem.to_owned())
    });
    if let Some(name) = missing.filter(|_| llvm::release() == 22) {
        let spelled = if name.starts_with("pow") { "**" } else { &name };
        let _ = writeln!(
            io::stderr(),
            "offgpu: note: release 22 cannot compile `{spelled}` for an NVIDIA GPU; use flang 23, or call it in a `declare target` function in C, through an interface with `bind(c)`"
        );
    }
}
