//! An editable model of a textual LLVM 22 module.
//!
//! Symbols are structured. Instructions and metadata stay text, and are taken apart on demand:
//! the offload layer touches few of them.

pub(crate) mod blocks;
mod builder;
mod instruction;
mod layout;
mod metadata;
mod module;
mod parse;
mod print;
mod substitute;
mod symbol;
pub(crate) mod text;

pub(crate) use builder::{Builder, Int};
pub(crate) use instruction::{Call, Definitions, Instruction, Operand, label};
pub(crate) use layout::{Layout, Structures};
pub(crate) use metadata::Node;
pub use module::Module;
pub use parse::ParseError;
pub(crate) use substitute::substitute;
pub use symbol::{Alias, Function, Global, Linkage, MetadataId, Parameter, Visibility};
