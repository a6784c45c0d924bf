//! What offcheck needs of a way to run programs, and what all executors share.

use std::{
    collections::BTreeMap,
    env,
    ffi::OsString,
    fs::{self, File},
    io::{BufRead, BufReader},
    path::Path,
    process::Command,
    sync::LazyLock,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use regex::Regex;

use super::{
    Event, Product, Runtime, SanitizerLogs, SanitizerReport, Simulator, Workbench,
    application::BuiltApplication,
    lit::{LitCode, LitResult, LitTest},
    machine,
    preloaded::{JUMPING_CLOCK, TRACER},
    process::{self, Output},
    runtime::Library,
    trace::{self, Trace},
    tree::Listing,
    workbench::children,
};
use crate::model::{Device, Ending, Gpu, GpuKind, Produced, Severity, Sink};

/// From this release on, the runtime traces the copies with which it sets up an image on a GPU.
const FIRST_TO_TRACE_SETTINGS: u32 = 20;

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
    pub(super) device: Device,
    pub(super) timeout: Duration,
    /// Whether the runtime's trace has the transfers as well as the launches.
    pub(crate) traces_copies: bool,
}

impl Runnable {
    /// libgomp tells only that a kernel was launched.
    pub(crate) fn has_full_trace(&self) -> bool {
        self.runtime.library == Library::Libomptarget
    }
}

pub(crate) enum Start {
    /// An executable file, and the shared libraries that it expects beside itself.
    File {
        bytes: Vec<u8>,
        libraries: Vec<Vec<u8>>,
    },
    Application(BuiltApplication),
    /// A test that builds its programs as it runs.
    Lit(LitTest),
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
    /// On the simulated GPU: also with the checks between the host and the device.
    WithHost,

    /// With clocks that jump ahead whenever they are read.
    JumpingClock,
}

#[derive(Clone, Debug)]
pub(crate) struct Execution {
    /// If the program failed, the runtime's own messages follow its standard error.
    pub(crate) output: Output,
    /// The text of each file that it wrote under its working directory.
    pub(crate) files: BTreeMap<String, String>,
    /// Whether it ended while the runtime was at work on a `target update`.
    pub(crate) ended_in_update: bool,
    /// lit's verdict, if this was a run of lit. Such a run has no trace.
    pub(crate) lit: Option<LitResult>,
    /// The kernel launches and data transfers, without their addresses.
    pub(crate) trace: Vec<Event>,
    /// How many times a target region was launched.
    pub(crate) launches: usize,
    /// This is `None` if the program did not use a GPU.
    pub(crate) gpu: Option<Gpu>,
    /// What the checks of a simulated GPU found.
    pub(crate) reports: Vec<SanitizerReport>,
    /// Those of its checks that could not run.
    pub(crate) not_checked: Vec<String>,
    /// What a simulated GPU could not do. The run then shows nothing about the program.
    pub(crate) unsimulated: Option<SanitizerReport>,
}

impl Execution {
    pub(crate) fn new(output: Output) -> Self {
        Self {
            output,
            files: BTreeMap::new(),
            ended_in_update: false,
            lit: None,
            trace: Vec::new(),
            launches: 0,
            gpu: None,
            reports: Vec::new(),
            not_checked: Vec::new(),
            unsimulated: None,
        }
    }

    /// What is compared with another run. A failed program's standard error is left out, since it
    /// holds the runtime's messages, and the failure is reported by itself.
    pub(crate) fn produced(&self) -> Produced {
        let files = self
            .files
            .iter()
            .map(|(path, text)| (Sink::File(path.clone()), text.clone()));
        let mut produced = Produced::from_iter(files);
        produced.insert(Sink::Stdout, self.output.stdout.clone());
        if self.output.ending == Ending::SUCCESS {
            produced.insert(Sink::Stderr, self.output.stderr.clone());
        }
        produced
    }

    /// Whether it made the same launches and transfers, in any order.
    pub(crate) fn has_trace_of(&self, other: &Self) -> bool {
        Event::sorted(&self.trace) == Event::sorted(&other.trace)
    }

    pub(crate) fn first_error(&self) -> Option<&SanitizerReport> {
        self.reports
            .iter()
            .find(|report| report.severity == Severity::Error)
    }
}

/// Runs `program` with its own runtime. `start` makes the command from the name of the file to execute.
pub(super) fn run(
    program: &Runnable,
    bench: &Workbench,
    checks: Checks<'_>,
    start: impl FnOnce(&Path) -> Command,
) -> Result<Execution> {
    let folder = bench.folder()?;
    let directory = folder.path().canonicalize()?;
    match &program.start {
        Start::File { bytes, libraries } => {
            for (index, library) in libraries.iter().enumerate() {
                process::write_executable(&directory.join(Product::library_name(index)), library)?;
            }
            // Every toolchain's program gets the same name, in case the program prints it.
            let name = Path::new("./program");
            process::write_executable(&directory.join(name), bytes)?;
            let before = Listing::of(&directory)?;
            Ok(run_traced(program, bench, checks, start(name), &directory, &before)?.0)
        }
        Start::Application(application) => {
            // A filter after the program must not hide its crash.
            let mut shell = start(Path::new("bash"));
            shell.args(["-o", "pipefail", "-c", &application.command]);
            let before = Listing::of(&application.root)?;
            let (execution, trace) =
                run_traced(program, bench, checks, shell, &application.root, &before)?;
            if execution.trace.iter().any(Event::is_launch) {
                application
                    .ledger
                    .check(&trace.kernels, &trace.images, &application.root)?;
            }
            before
                .restore(&application.backup)
                .context("cannot undo what the run wrote")?;
            Ok(execution)
        }
        Start::Lit(test) => run_lit(
            program,
            bench,
            test,
            start(&test.lit()),
            &Command::new("%t"),
        ),
    }
}

/// `lit` starts lit, and `wrapped` is how each of the test's programs is started.
pub(super) fn run_lit(
    program: &Runnable,
    bench: &Workbench,
    test: &LitTest,
    mut lit: Command,
    wrapped: &Command,
) -> Result<Execution> {
    let folder = bench.folder()?;
    let directory = folder.path().canonicalize()?;
    lit.args(test.configure(&directory, wrapped)?)
        .current_dir(&directory)
        .env("LIBRARY_PATH", program.runtime.search_path("LIBRARY_PATH")?)
        .env("LC_ALL", "C");
    for variable in [
        "LIBOMPTARGET_INFO",
        "LIT_OPTS",
        "LIT_FILTER",
        "LIT_FILTER_OUT",
        "LIT_XFAIL",
        "LIT_XFAIL_NOT",
        "FILECHECK_OPTS",
    ] {
        lit.env_remove(variable);
    }
    let (output, loaded) = run_with_runtime(program, bench, &mut lit)?;
    let mut execution = Execution::new(output);
    if !execution.output.ending.is_timeout() {
        let result = LitTest::result(&directory, &loaded.concat(), execution.output.complaint())?;
        if result.code == LitCode::Fail {
            machine::check_words(&result.output)?;
        }
        execution.lit = Some(result);
    }
    Ok(execution)
}

/// Runs the command in `directory` with the tracer, and collects what it produced.
fn run_traced(
    program: &Runnable,
    bench: &Workbench,
    checks: Checks<'_>,
    mut command: Command,
    directory: &Path,
    before: &Listing,
) -> Result<(Execution, Trace)> {
    let folder = bench.folder()?;
    let tracer = TRACER.path()?;
    let mut preloaded = OsString::from(&tracer);
    if matches!(checks, Checks::JumpingClock) {
        preloaded.extend([":".as_ref(), JUMPING_CLOCK.path()?.as_ref()]);
    }
    let is_dropped = command.get_envs().any(|(name, _)| name == "LD_PRELOAD");
    if let Some(users) = env::var_os("LD_PRELOAD").filter(|_| !is_dropped) {
        preloaded.extend([":".as_ref(), &*users]);
    }
    command
        .args(&program.arguments)
        .current_dir(directory)
        .env("LD_PRELOAD", preloaded)
        .env("OFFCHECK_TRACE", folder.path())
        .envs([trace::switch(&program.runtime, program.traces_copies)]);
    let (output, loaded) = run_with_runtime(program, bench, &mut command)?;
    ensure!(
        !loaded.iter().any(|log| starts_untraced(log, &tracer)),
        "the run replaces LD_PRELOAD, so its kernels cannot be traced; add to that variable instead"
    );
    let mut execution = Execution::new(output);
    // A full disk would have cut the trace short.
    machine::check_space(folder.path())?;
    let Runtime {
        library, release, ..
    } = &program.runtime;
    let copies_settings = program.device.is_gpu() && *release >= FIRST_TO_TRACE_SETTINGS;
    let mut trace = Trace::default();
    for file in children(folder.path()) {
        let lines = BufReader::new(File::open(file)?)
            .split(b'\n')
            .map_while(Result::ok);
        let lines = lines.map(|line| String::from_utf8_lossy(&line).into_owned());
        trace.append(match library {
            Library::Libomptarget => Trace::read(lines, copies_settings),
            Library::Libgomp(_) => Trace::read_libgomps(lines),
        });
    }
    execution.trace = std::mem::take(&mut trace.events);
    execution.launches = execution
        .trace
        .iter()
        .filter(|event| event.is_region())
        .count();
    execution.ended_in_update = trace.open_updates > 0;
    execution.files = before.written()?;
    let Output {
        ending,
        stdout,
        stderr,
    } = &mut execution.output;
    if *ending != Ending::SUCCESS {
        *stderr += &trace.messages;
    }
    // Each run has a folder of its own, which is no difference between the programs.
    for text in [stdout, stderr]
        .into_iter()
        .chain(execution.files.values_mut())
    {
        *text = text.replace(&*directory.to_string_lossy(), ".");
    }
    Ok((execution, trace))
}

/// Also returns the loader's log of each process, which has shown that no other runtime was loaded.
fn run_with_runtime(
    program: &Runnable,
    bench: &Workbench,
    command: &mut Command,
) -> Result<(Output, Vec<String>)> {
    let loader_logs = bench.folder()?;
    for variable in IGNORED_VARIABLES {
        command.env_remove(variable);
    }
    command
        .env(
            "LD_LIBRARY_PATH",
            program.runtime.search_path("LD_LIBRARY_PATH")?,
        )
        .env("LD_DEBUG", "files")
        .env("LD_DEBUG_OUTPUT", loader_logs.path().join("loaded"));
    let output = bench.run_program(command, program.timeout);
    let logs = children(loader_logs.path()).into_iter().flat_map(fs::read);
    let logs = Vec::from_iter(logs.map(|log| String::from_utf8_lossy(&log).into_owned()));
    let log = logs.concat();
    remove_device_images(&log);
    let output = output?;
    program.runtime.check_loaded(&log)?;
    Ok((output, logs))
}

/// Whether a process's log shows a program that started with libomptarget, and without the tracer.
fn starts_untraced(log: &str, tracer: &str) -> bool {
    let mut starts = log.rsplit("transferring control").skip(1);
    starts.any(|start| start.contains("libomptarget") && !start.contains(tracer))
}

/// The x86_64 device leaves a copy of each image in /tmp. The loader's log says which are ours.
fn remove_device_images(log: &str) {
    static IMAGE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"file=(/tmp/tmpfile_[[:alnum:]]{6}) ").expect("valid"));
    for image in IMAGE.captures_iter(log) {
        let _ = fs::remove_file(&image[1]);
    }
}
