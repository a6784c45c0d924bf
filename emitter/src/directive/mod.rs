//! Finds the offload pragmas in preprocessed source, and rewrites them to markers.
//!
//! Clang compiles the rewritten source without offloading. The markers are calls whose arguments
//! make it evaluate the clauses, so the IR shows what the entry layer needs to know.

mod clause;
mod construct;
mod declare;
mod instances;
mod item;
mod lex;
pub(crate) mod marker;
mod place;
mod pragma;
mod program;
mod scope;
mod shape;
mod statement;
mod variant;

pub(crate) use clause::{Category, DeviceUse, Sharing};
pub(crate) use construct::{Construct, Kind};
pub(crate) use declare::{Listing, Side};
pub(crate) use item::{Access, Item};
pub(crate) use program::{Language, Program};
pub(crate) use shape::Teams;
pub(crate) use variant::device_name;
