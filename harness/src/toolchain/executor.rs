//! What offcheck needs of a way to run programs. `cpu_device` implements it.

use anyhow::Result;

use super::{SanitizerLogs, Workbench, process::Output};
use crate::model::Device;

pub(crate) trait Executor: Send + Sync {
    /// The device whose programs it runs.
    fn device(&self) -> Device;

    /// Runs the executable file that `program` holds. With `logs`, it runs under that sanitizer.
    fn run(
        &self,
        program: &[u8],
        bench: &Workbench,
        logs: Option<&SanitizerLogs>,
    ) -> Result<Execution>;
}

#[derive(Clone, Debug)]
pub(crate) struct Execution {
    /// The runtime's trace has been removed from this output's standard error.
    pub(crate) output: Output,
    /// The kernel launches and data transfers, without their addresses.
    pub(crate) trace: Vec<String>,
    pub(crate) launches: usize,
}
