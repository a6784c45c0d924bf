//! `offgpu run`: starts the command, and serves its driver calls until it ends.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, Write},
    num::NonZeroUsize,
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus},
    sync::{Arc, Mutex, OnceLock},
    thread,
};

use anyhow::{Context, Result};
use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, setrlimit};
use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM},
    iterator::Signals,
};

use super::serve::{self, Options};
use crate::{
    checks::Selection,
    model::{Fault, ON_OUT_OF_MEMORY, Problem},
    nvidia::{Architecture, Settings, toolkit},
    protocol,
    reports::{Log, Report},
};

/// These three are as in `env` and `timeout`.
pub(super) const OWN_FAILURE: u8 = 125;
const CANNOT_START: u8 = 126;
const NOT_FOUND: u8 = 127;

pub(super) const HELP: &str = "\
Examples:
  offgpu run -- clang-22 -fopenmp --offload-arch=sm_70 -g x.c -o x
  offgpu run -- ./x

The exit status is the command's, or 1 if that is 0 and a check reported an error.
It is 125 if offgpu itself fails, and 126 or 127 if the command cannot start.";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Checks {
    /// Only the faults that stop a kernel: addresses, traps and barriers
    Addresses,
    /// Also data races, uninitialized memory and unread results
    All,
}

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// What to check
    #[arg(long, value_enum, default_value = "all", value_name = "SET")]
    check: Checks,
    /// Threads for one kernel [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Run blocks and warps in another legal order, which this number chooses
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Also write the reports to this file, as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Print no reports and no summary
    #[arg(long)]
    quiet: bool,
    /// The GPU to pose as [default: the one that the program was built for, or sm_70]
    #[arg(long, value_name = "sm_N")]
    arch: Option<Architecture>,
    /// The clang or flang that the command builds with, which decides whether the stand-in device
    /// runtime is needed [default: the command if it is a compiler, or clang-22]
    #[arg(long, value_name = "COMPILER")]
    toolchain: Option<PathBuf>,
    /// The build or the program, with its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub(super) fn run(arguments: &Arguments) -> Result<u8> {
    let program = Path::new(&arguments.command[0]);
    let is_compiler = toolkit::is_compiler(program);
    let compiler = match &arguments.toolchain {
        Some(name) => Some(
            which::which(name)
                .with_context(|| format!("cannot find the toolchain {}", name.display()))?,
        ),
        None if is_compiler => which::which(program).ok(),
        None => which::which(toolkit::DEFAULT_COMPILER).ok(),
    };
    // Opening it first finds a bad path early, and leaves no stale report behind.
    let cannot_write = |path: &Path| format!("cannot write the report {}", path.display());
    let report = arguments
        .report
        .as_deref()
        .map(|path| {
            File::create(path)
                .map(|file| (path, file))
                .with_context(|| cannot_write(path))
        })
        .transpose()?;

    let mut command = Command::new(program);
    command.args(&arguments.command[1..]);
    toolkit::put_in_place(&mut command, compiler.as_deref())?;
    let log = Arc::new(Log::default());
    let jobs = arguments
        .jobs
        .or_else(|| thread::available_parallelism().ok());
    let options = Options {
        settings: Settings {
            checks: match arguments.check {
                Checks::Addresses => Selection::Addresses,
                Checks::All => Selection::All,
            },
            seed: arguments.seed,
            jobs: jobs.map_or(1, NonZeroUsize::get),
        },
        architecture: arguments.arch,
        is_quiet: arguments.quiet,
    };
    command.env(
        protocol::SOCKET_VARIABLE,
        serve::listen(options, log.clone())?,
    );

    let signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    let (status, shortage) = match command.spawn() {
        Ok(child) => {
            let shortage = Shortage::watch(Pid::from_child(&child));
            (wait(child, signals)?, shortage.size())
        }
        Err(error) => {
            let _ = writeln!(
                io::stderr(),
                "offgpu: error: cannot run {}: {error}",
                program.display()
            );
            return Ok(if error.kind() == io::ErrorKind::NotFound {
                NOT_FOUND
            } else {
                CANNOT_START
            });
        }
    };

    if let Some(size) = shortage {
        let report = Report::from(&Fault::new(Problem::OutOfMemory(size)));
        if !arguments.quiet {
            let _ = write!(io::stderr(), "{report}");
        }
        log.add(report);
    }
    let record = log.finish();
    if let Some((path, mut file)) = report {
        file.write_all(record.to_json()?.as_bytes())
            .with_context(|| cannot_write(path))?;
    }
    if !arguments.quiet && !is_compiler {
        let _ = writeln!(io::stderr(), "offgpu: {record}");
    }
    Ok(match status.code() {
        _ if shortage.is_some() => OWN_FAILURE,
        Some(0) => record.has_error().into(),
        Some(code) => code as u8,
        None => die_of(status.signal().unwrap_or(SIGTERM)),
    })
}

/// Ends the command if offgpu runs out of memory, and keeps back enough to write the reports.
struct Shortage {
    reserve: Mutex<Vec<u8>>,
    size: OnceLock<u64>,
}

impl Shortage {
    const RESERVE: usize = 16 << 20;

    fn watch(command: Pid) -> Arc<Self> {
        let shortage = Arc::new(Self {
            reserve: Mutex::new(Vec::with_capacity(Self::RESERVE)),
            size: OnceLock::new(),
        });
        let watched = shortage.clone();
        let _ = ON_OUT_OF_MEMORY.set(Box::new(move |size| {
            if watched.size.set(size as u64).is_ok() {
                *watched.reserve.lock().unwrap() = Vec::new();
                let _ = kill_process(command, Signal::KILL);
            }
        }));
        shortage
    }

    /// That of the allocation which failed.
    fn size(&self) -> Option<u64> {
        self.size.get().copied()
    }
}

/// Passes signals on to the command meanwhile.
fn wait(mut child: Child, mut signals: Signals) -> io::Result<ExitStatus> {
    let (pid, handle) = (Pid::from_child(&child), signals.handle());
    thread::spawn(move || {
        for signal in signals.forever().filter_map(Signal::from_named_raw) {
            let _ = kill_process(pid, signal);
        }
    });
    let status = child.wait();
    handle.close();
    status
}

/// Ends as the command did, but leaves no second core dump.
fn die_of(signal: i32) -> u8 {
    let _ = setrlimit(
        Resource::Core,
        Rlimit {
            current: Some(0),
            maximum: Some(0),
        },
    );
    let _ = signal_hook::low_level::emulate_default_handler(signal);
    128 + signal as u8
}
