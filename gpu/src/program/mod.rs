//! Linked and decoded PTX: what the machine executes.

mod decode;
mod ieee;
mod instruction;
mod library;
mod link;
mod math;

use std::fmt;

pub(crate) use instruction::*;
pub(crate) use library::RESULT;
pub(crate) use link::Placement;

use crate::{
    lanes::Row,
    ptx::{Linkage, Space},
};

/// A frame starts with registers for the result, at least this many, and then the parameters. The
/// caller writes those in place, just past its own registers.
pub(crate) const RESULT_REGISTERS: u32 = 2;

/// The race check keeps an instruction's index in this few bits.
pub(crate) const MAX_INSTRUCTIONS: u32 = 1 << 24;

#[derive(Default)]
pub(crate) struct Program {
    /// The instructions of all functions.
    pub(crate) code: Vec<Instruction>,
    /// For each instruction, an index into `locations`.
    positions: Vec<Option<u32>>,
    locations: Vec<Location>,
    /// The immediate operands.
    pub(crate) constants: Vec<Row>,
    /// In the order of their code.
    pub(crate) functions: Vec<Function>,
    /// The address of the first function.
    pub(crate) code_address: u64,
    pub(crate) variables: Vec<Variable>,
    /// The names that are declared, and defined by no unit.
    pub(crate) externals: Vec<String>,
    /// The externals that a kernel can reach and the library lacks, each with one user.
    pub(crate) undefined: Vec<(String, String)>,
}

pub(crate) struct Function {
    pub(crate) name: String,
    pub(crate) linkage: Linkage,
    pub(crate) is_kernel: bool,
    pub(crate) entry: u32,
    pub(crate) parameters: Vec<Parameter>,
    /// The registers that hold the result and the parameters.
    pub(crate) passed: u32,
    pub(crate) registers: u32,
    /// Its registers, and those of its callees that it writes.
    pub(crate) extent: u32,
    pub(crate) max_threads: Option<u64>,
}

pub(crate) struct Parameter {
    /// Its place in a kernel's buffer of arguments.
    pub(crate) offset: u64,
    pub(crate) bytes: u64,
}

pub(crate) struct Variable {
    pub(crate) name: String,
    pub(crate) linkage: Linkage,
    pub(crate) space: Space,
    pub(crate) address: u64,
    pub(crate) bytes: u64,
    /// Its first bytes. The rest are zero.
    pub(crate) contents: Vec<u8>,
}

/// A place in the source.
pub(crate) struct Location {
    file: std::rc::Rc<str>,
    line: u64,
    column: u64,
    inlined_at: Option<u32>,
}

impl Location {
    pub(crate) fn line(&self) -> (&str, u64) {
        (&self.file, self.line)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)?;
        match self.column {
            0 => Ok(()),
            column => write!(out, ":{column}"),
        }
    }
}

impl Program {
    const FUNCTION_ALIGN: u64 = 16;

    pub(crate) fn has_stand_in(&self) -> bool {
        self.variables
            .iter()
            .any(|variable| variable.name.starts_with("__offgpu_"))
    }

    pub(crate) fn function_of(&self, pc: u32) -> &Function {
        &self.functions[self
            .functions
            .partition_point(|function| function.entry <= pc)
            - 1]
    }

    fn address_of(&self, function: u32) -> u64 {
        self.code_address + u64::from(function) * Self::FUNCTION_ALIGN
    }

    /// The function that a pointer may call.
    pub(crate) fn function_at(&self, address: u64) -> Option<&Function> {
        let offset = address.checked_sub(self.code_address)?;
        self.functions
            .get(usize::try_from(offset / Self::FUNCTION_ALIGN).ok()?)
            .filter(|function| offset.is_multiple_of(Self::FUNCTION_ALIGN) && !function.is_kernel)
    }

    /// The instruction's source line, then each that it was inlined at. Empty without `-g`.
    pub(crate) fn locations_of(&self, pc: u32) -> impl Iterator<Item = &Location> {
        let at = |index: Option<u32>| Some(&self.locations[index? as usize]);
        std::iter::successors(at(self.positions[pc as usize]), move |inner| {
            at(inner.inlined_at)
        })
        .filter(|location| location.line != 0)
    }
}
