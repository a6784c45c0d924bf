//! What offcheck needs of a way to run programs, and what all executors share.

use std::{path::Path, process::Command, sync::LazyLock};

use anyhow::Result;
use regex::Regex;

use super::{
    SanitizerLogs, SanitizerReport, Simulator, Workbench,
    process::{self, Output},
};
use crate::model::{Device, Gpu, GpuKind, Severity, kernel_name};

/// `LIBOMPTARGET_INFO`'s bits for kernel launches and for transfers.
const TRACE: &str = "48";
/// In the user's environment, these would move regions off the device or bury the trace.
const IGNORED_VARIABLES: [&str; 3] = [
    "OMP_TARGET_OFFLOAD",
    "OMP_DEFAULT_DEVICE",
    "LIBOMPTARGET_DEBUG",
];

pub(crate) trait Executor: Send + Sync {
    /// Whether it runs the device's programs when the user asks for this kind of GPU.
    fn serves(&self, device: Device, gpu: GpuKind) -> bool;

    /// What its programs must be built for. The inner error says why the machine seems to lack the
    /// hardware.
    fn target(&self, bench: &Workbench) -> Result<Result<Target, String>>;

    /// Runs the executable file that `program` holds.
    fn run(&self, program: &[u8], bench: &Workbench, checks: Checks<'_>) -> Result<Execution>;
}

/// What a program is built for.
#[derive(Clone, Debug)]
pub(crate) enum Target {
    Cpu,
    /// The simulator stands in for NVIDIA's tools during the build too.
    SimulatedGpu(Simulator),
    RealGpu {
        device: Device,
        architecture: String,
    },
}

impl Target {
    pub(super) fn device(&self) -> Device {
        match self {
            Self::Cpu => Device::X86_64,
            Self::SimulatedGpu(_) => Device::Nvptx64,
            Self::RealGpu { device, .. } => *device,
        }
    }

    /// A CPU needs none.
    pub(super) fn architecture(&self) -> Option<&str> {
        match self {
            Self::RealGpu { architecture, .. } => Some(architecture),
            _ => self.device().architecture(),
        }
    }
}

/// How closely a run is watched.
#[derive(Clone, Copy)]
pub(crate) enum Checks<'l> {
    Usual,
    /// On the x86_64 device: under the sanitizer that writes these logs.
    Logged(&'l SanitizerLogs),
    /// On the simulated GPU: with its slow checks too.
    All,
}

#[derive(Clone, Debug)]
pub(crate) struct Execution {
    /// The runtime's trace has been removed from this output's standard error.
    pub(crate) output: Output,
    /// The kernel launches and data transfers, without their addresses.
    pub(crate) trace: Vec<String>,
    pub(crate) launches: usize,
    /// This is `None` if the program did not use a GPU.
    pub(crate) gpu: Option<Gpu>,
    /// What the checks of a simulated GPU found.
    pub(crate) reports: Vec<SanitizerReport>,
    /// What a simulated GPU could not do. The run then shows nothing about the program.
    pub(crate) unsimulated: Option<SanitizerReport>,
}

impl Execution {
    /// Separates the runtime's trace from what the program printed.
    pub(crate) fn new(mut output: Output) -> Self {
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
        Self {
            output,
            trace,
            launches,
            gpu: None,
            reports: Vec::new(),
            unsimulated: None,
        }
    }

    pub(crate) fn first_error(&self) -> Option<&SanitizerReport> {
        self.reports
            .iter()
            .find(|report| report.severity == Severity::Error)
    }
}

/// Runs `program` in a folder of its own, with the runtime's trace on. `start` makes the command
/// from the program's name.
pub(super) fn run_traced(
    program: &[u8],
    bench: &Workbench,
    start: impl FnOnce(&Path) -> Command,
) -> Result<Execution> {
    // Every toolchain's program gets the same name, in case the program prints it.
    let (name, folder) = (Path::new("./program"), bench.folder()?);
    process::write_executable(&folder.path().join(name), program)?;
    let mut command = start(name);
    for variable in IGNORED_VARIABLES {
        command.env_remove(variable);
    }
    command
        .current_dir(folder.path())
        .env("LIBOMPTARGET_INFO", TRACE);
    bench.run(&mut command).map(Execution::new)
}
