//! What offcheck needs of a toolchain. GCC only builds programs, and IR that is given builds none.

use anyhow::Result;

use super::{
    Compilation, Job, Product, ProgramJob, SanitizerLogs, Toolchain, Workbench, cache::Reads,
};
use crate::model::{Device, Side};

/// Writes LLVM IR. A failed compile is part of the result. An `Err` means that offcheck or the machine failed.
pub(crate) trait Compiler: Send + Sync {
    /// Compiles each job to its host and device IR.
    fn compile(
        &self,
        invocation: Invocation<'_>,
        jobs: &[(Device, Job)],
    ) -> Result<Vec<Compilation>>;

    /// Returns the text that one pass compiles, with line markers.
    fn preprocess(
        &self,
        invocation: Invocation<'_>,
        job: &Job,
        device: Device,
        side: Side,
    ) -> Result<Product>;

    /// The command line of each pass, without its input and output, if the passes are processes.
    fn front_end_lines(&self, _: Invocation<'_>, _: &Job, _: Device) -> Result<Vec<Vec<String>>> {
        Ok(Vec::new())
    }
}

/// Builds programs.
pub(crate) trait Builder: Send + Sync {
    /// Compiles and links the units into an executable.
    fn build(&self, invocation: Invocation<'_>, program: &ProgramJob) -> Result<Product>;
}

/// The context of one call to a [`Compiler`] or a [`Builder`].
#[derive(Clone, Copy)]
pub(crate) struct Invocation<'a> {
    pub(crate) toolchain: &'a Toolchain,
    pub(crate) bench: &'a Workbench,
    /// The sanitizer that the compiler's processes run under, if any.
    pub(crate) logs: Option<&'a SanitizerLogs>,
    /// The files that the compiler reads are recorded here, for the cache.
    pub(super) reads: Option<&'a Reads>,
}
