//! What offcheck needs of a way to run programs, and what all executors share.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
    time::Duration,
};

use anyhow::Result;
use regex::Regex;
use tempfile::TempDir;

use super::{
    Event, Product, Runtime, SanitizerLogs, SanitizerReport, Simulator, Workbench,
    process::{self, Output},
    trace,
    workbench::children,
};
use crate::model::{Device, Gpu, GpuKind, Severity};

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

    fn run(&self, program: &Runnable, bench: &Workbench, checks: Checks<'_>) -> Result<Execution>;
}

/// A program or an application that has been built.
pub(crate) struct Runnable {
    pub(crate) start: Start,
    pub(super) runtime: Runtime,
    pub(super) arguments: Vec<String>,
    pub(super) surroundings: Surroundings,
    pub(super) timeout: Duration,
    /// Whether the runtime's trace has the transfers as well as the launches.
    pub(crate) traces_copies: bool,
}

/// How a lit test starts its program.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Surroundings {
    pub(crate) environment: Vec<(String, String)>,
    /// `2>&1`.
    pub(crate) merges_errors: bool,
}

pub(crate) enum Start {
    /// An executable file, and the shared libraries that it expects beside itself.
    File {
        bytes: Vec<u8>,
        libraries: Vec<Vec<u8>>,
    },
    /// A shell command, which runs at the root of an application's copy.
    Script {
        _folder: TempDir,
        root: PathBuf,
        command: String,
    },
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
    pub(crate) trace: Vec<Event>,
    /// How many times a target region was launched.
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
        let trace;
        (trace, output.stderr) = trace::separate(&output.stderr);
        let launches = trace.iter().filter(|event| event.is_region()).count();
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

/// Runs `program` with its own runtime, and the trace on. `start` makes the command from the name of
/// the file to execute.
pub(super) fn run_traced(
    program: &Runnable,
    bench: &Workbench,
    start: impl FnOnce(&Path) -> Command,
) -> Result<Execution> {
    let (folder, loader_logs) = (bench.folder()?, bench.folder()?);
    let (directory, mut command) = match &program.start {
        Start::File { bytes, libraries } => {
            for (index, library) in libraries.iter().enumerate() {
                process::write_executable(
                    &folder.path().join(Product::library_name(index)),
                    library,
                )?;
            }
            // Every toolchain's program gets the same name, in case the program prints it.
            let name = Path::new("./program");
            process::write_executable(&folder.path().join(name), bytes)?;
            (folder.path(), start(name))
        }
        Start::Script { root, command, .. } => {
            // A filter after the program must not hide its crash.
            let mut shell = start(Path::new("bash"));
            shell.args(["-o", "pipefail", "-c", command]);
            (&**root, shell)
        }
    };
    for variable in IGNORED_VARIABLES {
        command.env_remove(variable);
    }
    command
        .args(&program.arguments)
        .current_dir(directory)
        .env(
            "LIBOMPTARGET_INFO",
            trace::level(program.runtime.release, program.traces_copies),
        )
        .env(
            "LD_LIBRARY_PATH",
            program.runtime.search_path("LD_LIBRARY_PATH")?,
        )
        .env("LD_DEBUG", "files")
        .env("LD_DEBUG_OUTPUT", loader_logs.path().join("loaded"));
    let Surroundings {
        environment,
        merges_errors,
    } = &program.surroundings;
    let output = bench.run_program(
        command.envs(environment.iter().cloned()),
        *merges_errors,
        program.timeout,
    );
    let logs = children(loader_logs.path()).into_iter().flat_map(fs::read);
    let log = String::from_utf8_lossy(&logs.collect::<Vec<_>>().concat()).into_owned();
    remove_device_images(&log);
    let mut output = output?;
    program.runtime.check_loaded(&log)?;
    // Each run has a folder of its own, which is no difference between the programs.
    output.stdout = output.stdout.replace(&*directory.to_string_lossy(), ".");
    if *merges_errors {
        output.stderr.clone_from(&output.stdout);
    }
    let mut execution = Execution::new(output);
    // The trace stays in the output only if the test asked for it.
    if *merges_errors
        && environment
            .iter()
            .all(|(name, _)| name != "LIBOMPTARGET_INFO")
    {
        execution.output.stdout.clone_from(&execution.output.stderr);
    }
    Ok(execution)
}

/// The x86_64 device leaves a copy of each image in /tmp. The loader's log says which are ours.
fn remove_device_images(log: &str) {
    static IMAGE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"file=(/tmp/tmpfile_[[:alnum:]]{6}) ").expect("valid"));
    for image in IMAGE.captures_iter(log) {
        let _ = fs::remove_file(&image[1]);
    }
}
