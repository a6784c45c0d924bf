//! Finds the offload pragmas in preprocessed source, and puts marker calls before them.
//!
//! For `map(x)`, one of the calls is `__offemit_step(&x, sizeof(x), ...)`. Clang compiles the
//! rewritten source without offloading, but it evaluates these arguments, so the IR shows each
//! clause's addresses, sizes and values.

mod attribute;
mod clause;
mod construct;
mod declare;
mod instances;
mod item;
mod iterator;
mod lambda;
mod lex;
pub(crate) mod marker;
mod metadirective;
mod nest;
mod orphan;
mod place;
mod pragma;
mod program;
mod scope;
mod shape;
mod statement;
mod task;
mod variant;

pub(crate) use clause::{Category, Sharing};
pub(crate) use construct::{Construct, Kind};
pub(crate) use declare::{Listing, Side};
pub(crate) use item::{Access, DeviceUse, Item};
pub(crate) use marker::Language;
pub(crate) use program::Program;
pub(crate) use shape::{Schedules, Shape, Teams};
pub(crate) use variant::device_name;
