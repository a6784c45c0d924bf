//! Runs programs on libomptarget's x86_64 device.

use std::{path::Path, process::Command};

use anyhow::Result;

use super::{Checks, Execution, Executor, Runnable, Start, Target, Workbench, executor, machine};
use crate::model::{Device, Ending, GpuKind};

pub(super) struct CpuDevice;

impl Executor for CpuDevice {
    fn serves(&self, device: Device, _: GpuKind) -> bool {
        device == Device::X86_64
    }

    fn target(&self, _: &Workbench) -> Result<Result<Target, String>> {
        Ok(Ok(Target::Cpu))
    }

    fn run(&self, program: &Runnable, bench: &Workbench, checks: Checks<'_>) -> Result<Execution> {
        let start = |name: &Path| {
            let Checks::Logged(logs) = checks else {
                return Command::new(name);
            };
            let mut command = logs.command(name, "the program", &[]);
            // The runtime's pool would hide a use after unmapping.
            command.env("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD", "0");
            command
        };
        let execution = match &program.start {
            // A sanitizer watches the test's programs, and not lit.
            Start::Lit(test) => executor::run_lit(
                program,
                bench,
                test,
                Command::new(test.lit()),
                &start(Path::new("%t")),
            )?,
            _ => executor::run(program, bench, checks, start)?,
        };
        if execution.output.ending != Ending::SUCCESS {
            // The runtime unpacks the device image there, whatever TMPDIR says.
            machine::check_space(Path::new("/tmp"))?;
        }
        Ok(execution)
    }
}
