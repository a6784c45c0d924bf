//! The entry layer: what makes a host module and a device module meet.
//!
//! The host pass registers each region and declare-target variable with a [`Manager`], which
//! numbers them. [`emit`] records the list in `!omp_offload.info` and writes the entry table. The
//! device pass starts from that list ([`Manager::load`]), generates a kernel wherever
//! [`Manager::expects_region`] says so, registers what it made, and calls [`emit`] too.
//!
//! The layer knows no front end and no source language. `examples/tiny_front_end.rs` drives it.
//!
//! ```
//! use offemit::entries::*;
//! use offemit::ir::{Global, Linkage, Module};
//!
//! let config = Config::new(Profile::Abi22, Mode::Host);
//! let (mut module, mut manager) = (Module::default(), Manager::new(config));
//! module.globals.insert("x".into(), Global::variable(Linkage::External, "i32", "0"));
//! declare_variable(&mut manager, &mut module, "x", VariableKind::To, FileId::default());
//! emit(&manager, &mut module, Box::new(|kind, key| panic!("{kind:?} for {key:?}")));
//! assert!(module.has_symbol(".offloading.entry.x"));
//! ```

#[cfg(debug_assertions)]
mod canary;
mod config;
mod emit;
mod info;
mod key;
mod manager;
mod record;
mod symbols;
#[cfg(test)]
mod tests;

pub(crate) use config::Forms;
pub use config::{Config, Mode, Profile};
pub use emit::{ErrorCallback, ErrorKind, emit};
pub use info::InfoError;
pub use key::{FileId, RegionKey};
pub use manager::{Manager, Order, Region, RegionKind, Variable, VariableKind};
pub use symbols::{
    declare_indirect, declare_initializer, declare_region, declare_variable, declare_vtable,
    reference_pointer,
};
