//! Runs programs on libomptarget's x86_64 device.

use std::{fs, path::Path, process::Command, sync::LazyLock};

use anyhow::Result;
use regex::Regex;

use super::{Checks, Execution, Executor, Target, Workbench, executor::run_traced, machine};
use crate::model::{Device, Ending, GpuKind};

pub(super) struct CpuDevice;

impl Executor for CpuDevice {
    fn serves(&self, device: Device, _: GpuKind) -> bool {
        device == Device::X86_64
    }

    fn target(&self, _: &Workbench) -> Result<Result<Target, String>> {
        Ok(Ok(Target::Cpu))
    }

    fn run(&self, program: &[u8], bench: &Workbench, checks: Checks<'_>) -> Result<Execution> {
        let loader_logs = bench.folder()?;
        let start = |name: &Path| {
            let mut command = Command::new(name);
            if let Checks::Logged(logs) = checks {
                command = logs.command(name, "the program", &[]);
                // The runtime's pool would hide a use after unmapping.
                command.env("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD", "0");
            }
            command
                .env("LD_DEBUG", "files")
                .env("LD_DEBUG_OUTPUT", loader_logs.path().join("loaded"));
            command
        };
        let execution = run_traced(program, bench, start).and_then(|execution| {
            if execution.output.ending != Ending::SUCCESS {
                // The runtime unpacks the device image there, whatever TMPDIR says.
                machine::check_space(Path::new("/tmp"))?;
            }
            Ok(execution)
        });
        remove_device_images(loader_logs.path());
        execution
    }
}

/// The runtime leaves a copy of each device image in /tmp. The loader's log says which are ours.
fn remove_device_images(logs: &Path) {
    static IMAGE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"file=(/tmp/tmpfile_[[:alnum:]]{6}) ").expect("valid"));
    for log in fs::read_dir(logs).into_iter().flatten().flatten() {
        let text = fs::read(log.path()).unwrap_or_default();
        for image in IMAGE.captures_iter(&String::from_utf8_lossy(&text)) {
            let _ = fs::remove_file(&image[1]);
        }
    }
}
