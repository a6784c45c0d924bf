//! What offcheck needs of a compiler. `clang` and `offemit` implement it.

use anyhow::Result;

use super::{
    Compilation, Job, Product, ProgramJob, SanitizerLogs, Toolchain, Workbench, cache::Reads,
};
use crate::model::{Device, Side};

/// A compiler's own failure is part of a result. An `Err` means that offcheck or the machine failed.
pub(crate) trait Compiler: Send + Sync {
    /// The host and device IR of each job.
    fn compile(
        &self,
        invocation: Invocation<'_>,
        jobs: &[(Device, Job)],
    ) -> Result<Vec<Compilation>>;

    /// The text that one pass compiles, with line markers.
    fn preprocess(
        &self,
        invocation: Invocation<'_>,
        job: &Job,
        device: Device,
        side: Side,
    ) -> Result<Product>;

    /// An executable file.
    fn build(&self, invocation: Invocation<'_>, program: &ProgramJob) -> Result<Product>;

    /// Whether the offload runtime that its programs need is installed.
    fn has_runtime(&self, toolchain: &Toolchain) -> bool;
}

/// What surrounds one call of a [`Compiler`].
#[derive(Clone, Copy)]
pub(crate) struct Invocation<'a> {
    pub(crate) toolchain: &'a Toolchain,
    pub(crate) bench: &'a Workbench,
    /// The sanitizer that its processes run under.
    pub(crate) logs: Option<&'a SanitizerLogs>,
    /// Where it records the files that it reads, for the cache.
    pub(super) reads: Option<&'a Reads>,
}
