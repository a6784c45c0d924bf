//! Textual LLVM IR of releases 11-23: a zero-copy parser, a normalizer, and the analysis of where
//! a value comes from. No I/O.
//!
//! [`Module::parse`] reads the top level. Bodies, initializers and metadata stay slices of the
//! text until someone asks for them, which keeps memory near the size of the input.

mod blocks;
mod file_id;
mod float;
mod instruction;
mod layout;
mod lex;
mod metadata;
mod module;
mod normalize;
mod origin;
mod parse;
mod rename;
pub(crate) mod symbolic;
#[cfg(test)]
mod tests;
mod types;
mod value;

pub(crate) use blocks::{Block, Blocks};
pub(crate) use file_id::{FileIds, REFERENCE_SUFFIX};
pub(crate) use float::{float_spelling, float_value};
pub(crate) use instruction::{Call, Instruction, Operation, instructions_in};
pub(crate) use lex::{Token, globals_in, tokens, too_deep};
pub(crate) use metadata::{Row, RowKind};
pub(crate) use module::{Function, Global, Module, Parameter, Symbol};
pub(crate) use normalize::{Accidents, Locals, Normalizer};
pub(crate) use origin::{Base, NodeId, Traced, Tracer, ValueOrigin};
pub(crate) use rename::{demangle, stem};
pub(crate) use types::Type;
pub(crate) use value::{Typed, Value};

/// The largest module that is read.
pub(crate) const MAX_BYTES: u64 = 1 << 30;
/// The deepest nesting of types and constants.
pub(crate) const MAX_NESTING: usize = 128;

/// Why a text is not IR that can be read.
#[derive(Debug, thiserror::Error)]
#[error("{}{message}", line.map(|line| format!("line {line}: ")).unwrap_or_default())]
pub(crate) struct Error {
    line: Option<usize>,
    message: String,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self {
            line: None,
            message: message.into(),
        }
    }

    /// Adds the line at which `part`, a slice of `text`, starts.
    fn at(self, text: &str, part: &str) -> Self {
        let offset = (part.as_ptr() as usize).saturating_sub(text.as_ptr() as usize);
        let before = &text.as_bytes()[..offset.min(text.len())];
        let line = self
            .line
            .unwrap_or_else(|| memchr::memchr_iter(b'\n', before).count() + 1);
        Self {
            line: Some(line),
            ..self
        }
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;
