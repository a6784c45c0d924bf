//! What every simulated GPU has: memory, launches, events and faults.
//!
//! Nothing here knows a vendor, or how many threads execute together.

pub(crate) mod address;
mod allocation;
pub(crate) mod bits;
mod byte_set;
#[expect(unsafe_code)]
mod bytes;
mod definedness;
mod event;
mod fault;
mod host;
mod launch;
mod mapping;
mod memory;
mod process;
mod profile;
mod source;

pub(crate) use address::Space;
pub(crate) use allocation::{Allocation, Contents, Owner, PAGE};
pub(crate) use byte_set::{ByteSet, PageBits, page_of, pages};
pub(crate) use bytes::{Allocator, ON_OUT_OF_MEMORY};
pub(crate) use event::*;
pub(crate) use fault::*;
pub(crate) use host::*;
pub(crate) use launch::{
    BlockOrder, CallTree, Calls, Geometry, Kernel, Levels, Mode, Runtime, Site,
};
pub(crate) use mapping::{Mapping, Mappings, Purpose};
pub(crate) use memory::Memory;
pub(crate) use process::{HostBlock, HostUpdate, Identity, Piece, Process};
pub(crate) use profile::*;
pub(crate) use source::{Location, SourceMap, demangle, gccs_library, is_fortran_file};
