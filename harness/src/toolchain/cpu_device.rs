//! Runs programs on libomptarget's x86_64 device, with the runtime's trace on.

use std::{fs, path::Path, process::Command, sync::LazyLock};

use anyhow::Result;
use regex::Regex;

use super::{
    Execution, Executor, SanitizerLogs, Workbench, machine,
    process::{self, Output},
};
use crate::model::{Device, Ending, kernel_name};

/// `LIBOMPTARGET_INFO`'s bits for kernel launches and for transfers.
const TRACE: &str = "48";
/// In the user's environment, these would move regions off the device or bury the trace.
const IGNORED_VARIABLES: [&str; 3] = [
    "OMP_TARGET_OFFLOAD",
    "OMP_DEFAULT_DEVICE",
    "LIBOMPTARGET_DEBUG",
];

pub(super) struct CpuDevice;

impl Executor for CpuDevice {
    fn device(&self) -> Device {
        Device::X86_64
    }

    fn run(
        &self,
        program: &[u8],
        bench: &Workbench,
        logs: Option<&SanitizerLogs>,
    ) -> Result<Execution> {
        // Every toolchain's program gets the same name, in case the program prints it.
        let name = Path::new("./program");
        let (folder, loader_logs) = (bench.folder()?, bench.folder()?);
        process::write_executable(&folder.path().join(name), program)?;
        let mut command = logs.map_or_else(
            || Command::new(name),
            |logs| logs.command(name, "the program", &[]),
        );
        for variable in IGNORED_VARIABLES {
            command.env_remove(variable);
        }
        if logs.is_some() {
            // The runtime's pool would hide a use after unmapping.
            command.env("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD", "0");
        }
        command
            .current_dir(folder.path())
            .env("LIBOMPTARGET_INFO", TRACE)
            .env("LD_DEBUG", "files")
            .env("LD_DEBUG_OUTPUT", loader_logs.path().join("loaded"));
        let output = bench.run(&mut command).and_then(|output| {
            if output.ending != Ending::SUCCESS {
                // The runtime unpacks the device image there, whatever TMPDIR says.
                machine::check_space(Path::new("/tmp"))?;
            }
            Ok(output)
        });
        remove_device_images(loader_logs.path());
        output.map(split_trace)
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

fn split_trace(mut output: Output) -> Execution {
    static EVENT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"Launching kernel (\S*)(.*)|Copying data (from \w+ to \w+), .*?Size=(\d+)")
            .expect("valid")
    });
    let mut launches = 0;
    let events = EVENT
        .captures_iter(&output.stderr)
        .map(|event| match event.get(1) {
            Some(kernel) => {
                launches += 1;
                format!(
                    "launch {}{}",
                    kernel_name::without_ids(kernel.as_str()),
                    &event[2]
                )
            }
            None => format!("copy {} bytes {}", &event[4], &event[3]),
        });
    let trace = events.collect();
    output.stderr = output
        .stderr
        .lines()
        .filter(|line| !line.contains(" info: ") && !EVENT.is_match(line))
        .flat_map(|line| [line, "\n"])
        .collect();
    Execution {
        output,
        trace,
        launches,
    }
}
