//! Keeps debug info from changing the code that the rest of offemit sees.
//!
//! With `-g` the front end splits each outlined function in two, and puts debug records among the
//! instructions. Both are undone before anything else reads the module, so that `-g` leaves only a
//! `!dbg` on each instruction. The records return when a module is complete.

mod lines;
mod records;
mod wrapper;

pub(crate) use lines::keep_only_lines;
pub(crate) use records::Records;

use crate::ir::Module;

pub(super) fn set_aside(module: &mut Module) -> Records {
    wrapper::merge_all(module);
    Records::take(module)
}
