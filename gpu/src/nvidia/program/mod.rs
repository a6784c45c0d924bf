//! Linked and decoded PTX: what the machine executes.

mod analysis;
mod decode;
mod instruction;
mod library;
mod link;
mod reach;

use std::{ops::Range, sync::Arc};

use rustc_hash::FxHashMap;

pub(crate) use instruction::*;
pub(crate) use library::RESULT;
pub(crate) use link::Placement;

use super::ptx::{Linkage, Space};
use crate::model::{Runtime, SourceMap};

/// A frame starts with registers for the result, at least this many, and then the parameters. The
/// caller writes those in place, just past its own registers.
pub(crate) const RESULT_REGISTERS: u32 = 2;

/// The registers from this number on are in no frame. A value there lasts only while its path runs.
pub(crate) const SCRATCH: u32 = 1 << 31;
pub(crate) const SCRATCH_REGISTERS: u32 = 128;
/// How the names of the stand-in runtime's variables start.
pub(crate) const STAND_IN_PREFIX: &str = "__offgpu_";
/// The variable in which GCC's OpenMP kernels keep each warp's stack pointer.
const SOFT_STACKS: &str = "__nvptx_stacks";
const MAX_INSTRUCTIONS: u32 = 1 << 24;

#[derive(Default)]
pub(crate) struct Program {
    /// The instructions of all functions.
    pub(crate) code: Vec<Instruction>,
    /// It is taken out of here when the program is loaded.
    pub(crate) source: SourceMap,
    /// In the order of their code.
    pub(crate) functions: Vec<Function>,
    /// The address of the first function.
    pub(crate) code_address: u64,
    pub(crate) variables: Vec<Variable>,
    pub(crate) privates: Vec<Private>,
    /// For an instruction that synchronizes: the registers that may hold a loaded value which has
    /// not been used yet, and may be later.
    pub(crate) held: FxHashMap<u32, Box<[u32]>>,
    /// The names that are declared, and defined by no unit.
    pub(crate) externals: Vec<String>,
    /// Those that some function or variable uses, sorted by name.
    pub(crate) external_uses: Vec<ExternalUse>,
}

pub(crate) struct ExternalUse {
    pub(crate) name: String,
    pub(crate) user: String,
    /// Whether a kernel or a variable leads to the user.
    pub(crate) is_reached: bool,
    /// Whether the simulator supplies it.
    pub(crate) is_simulated: bool,
}

pub(crate) struct Function {
    pub(crate) name: Arc<str>,
    pub(crate) linkage: Linkage,
    pub(crate) is_kernel: bool,
    /// Whether its unit has scalars on the stack, and does not say where.
    pub(crate) hides_scalars: bool,
    pub(crate) entry: u32,
    pub(crate) parameters: Vec<Parameter>,
    /// The registers that hold the result and the parameters.
    pub(crate) passed: u32,
    pub(crate) registers: u32,
    /// Its registers, and those of its callees that it writes.
    pub(crate) extent: u32,
    pub(crate) stack_align: u64,
    pub(crate) max_threads: Option<u64>,
    pub(crate) required_threads: Option<[u64; 3]>,
    /// For a kernel: the size of the shared variables that it reaches, apart from the stand-in runtime's.
    pub(crate) shared_bytes: u64,
    /// For a kernel: whether it is one of GCC's for OpenMP, in which a warp is one thread.
    pub(crate) has_soft_stack: bool,
}

#[derive(Clone, Copy)]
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

/// A variable on the stack whose address is taken.
#[derive(Clone)]
pub(crate) struct Private {
    pub(crate) function: u32,
    /// Its place in the function's frame. It reaches to the next variable that is known.
    pub(crate) bytes: Range<u64>,
    pub(crate) name: Option<Arc<str>>,
}

impl Program {
    const FUNCTION_ALIGN: u64 = 16;

    /// `None` if it uses no OpenMP runtime.
    pub(crate) fn runtime(&self) -> Option<Runtime> {
        let has = |prefix| {
            self.variables
                .iter()
                .any(|variable| variable.name.starts_with(prefix))
        };
        if has(STAND_IN_PREFIX) {
            Some(Runtime::StandIn)
        } else {
            (has("__omp_rtl_device_environment")
                || has("omptarget_device_environment")
                || has(SOFT_STACKS))
            .then_some(Runtime::Toolchain)
        }
    }

    fn address_of(&self, function: u32) -> u64 {
        self.code_address + u64::from(function) * Self::FUNCTION_ALIGN
    }

    /// The index of the function that a pointer may call.
    #[inline]
    pub(crate) fn function_at(&self, address: u64) -> Option<u32> {
        let offset = address.checked_sub(self.code_address)?;
        let index = u32::try_from(offset / Self::FUNCTION_ALIGN).ok()?;
        let function = self.functions.get(index as usize)?;
        (offset.is_multiple_of(Self::FUNCTION_ALIGN) && !function.is_kernel).then_some(index)
    }

    fn push(&mut self, guard: Option<Predicate>, op: Op, position: Option<u32>) {
        self.code.push(Instruction {
            op,
            guard,
            rank: self.code.len() as u32,
            is_needed: true,
        });
        self.source.positions.push(position);
    }
}
