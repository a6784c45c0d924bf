//! Runs processes under valgrind or with ASan's options, and reads the tool's own logs.
//!
//! The verdict comes from the log, since a compile that is meant to fail hides the exit status.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{LazyLock, Mutex, PoisonError},
};

use anyhow::{Context, Result};
use regex::Regex;
use tempfile::TempDir;

use super::{Kind, Toolchain, Workbench, workbench::llvm_installations};
use crate::model::{Device, Severity};

/// ASan's runtime reads the other sanitizers' variables too, and a `log_path` in any of them would
/// take a report away from the log.
const USER_OPTIONS: [&str; 7] = [
    "ASAN_OPTIONS",
    "ASAN_ACTIVATION_OPTIONS",
    "ASAN_SYMBOLIZER_PATH",
    "LSAN_OPTIONS",
    "UBSAN_OPTIONS",
    "VALGRIND_OPTS",
    "DEBUGINFOD_URLS",
];

/// clang passes a small scalar to a parallel region in a word whose other bytes it never writes, and
/// libomp compares whole words to avoid copying them. Either outcome gives the same result.
const LIBOMP_SUPPRESSION: &str = "{\nunwritten-padding\nMemcheck:Cond\nfun:__kmp_fork_call\n}\n";

/// How many frames of each stack a report keeps.
const FRAMES: usize = 8;
const BEGIN: &str = "offcheck-error-begin";
const END: &str = "offcheck-error-end";

#[derive(Clone, Debug)]
pub(crate) struct SanitizerReport {
    /// A description of the process, such as "the host pass for x86_64".
    pub(crate) process: String,
    /// The devices that the process compiles for.
    pub(crate) devices: Vec<Device>,
    pub(crate) severity: Severity,
    /// The sanitizer's summary, such as "Invalid read of size 1".
    pub(crate) headline: String,
    /// The access, and where the memory was freed and allocated.
    pub(crate) text: String,
}

impl SanitizerReport {
    pub(crate) fn is_about_uninitialised_value(&self) -> bool {
        self.headline.contains("uninitialised")
    }

    /// The function in the report's innermost frame.
    pub(crate) fn function(&self) -> Option<&str> {
        let frame = self.text.lines().find(|line| line.starts_with("    "))?;
        Some(frame.rsplit_once(" (")?.0)
    }
}

/// A log that ends early, so the absence of a report proves nothing.
pub(crate) struct UnfinishedLog {
    pub(crate) process: String,
    pub(crate) last_lines: String,
}

/// Keeps the user's environment from changing what a sanitizer finds, or where it reports it.
pub(super) fn ignore_user_options(command: &mut Command) {
    for name in USER_OPTIONS {
        match name {
            _ if command.get_envs().any(|(own, _)| own == name) => continue,
            // Compilers do not free memory at exit, so leaks must not fail an ASan build of one.
            "ASAN_OPTIONS" => command.env(name, "detect_leaks=0"),
            _ => command.env_remove(name),
        };
    }
}

/// The sanitizers that check a process on the host.
enum Tool {
    Valgrind { suppressions: Vec<PathBuf> },
    Asan,
}

/// A sanitizer, and the logs of the processes started through it.
pub(crate) struct SanitizerLogs {
    tool: Tool,
    folder: TempDir,
    /// The description and devices of each process. A process's log is named after its index.
    processes: Mutex<Vec<(String, Vec<Device>)>>,
}

impl Toolchain {
    /// ASan's shared runtime, which the host program and its device image must both use.
    pub(crate) fn asan_runtime(&self, bench: &Workbench) -> Result<Option<PathBuf>> {
        let driver = match self.kind {
            Kind::Clang => &self.path,
            Kind::Offemit => &self.identity(bench).driver,
            _ => return Ok(None),
        };
        for name in ["libclang_rt.asan-x86_64.so", "libclang_rt.asan.so"] {
            let answer = bench.ask(Command::new(driver).arg(format!("-print-file-name={name}")))?;
            let path = PathBuf::from(answer.stdout.trim_end());
            if path.is_absolute() && path.is_file() {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    /// Whether its binary was built with ASan.
    pub(crate) fn has_asan(&self) -> Result<bool> {
        if let Some(known) = self.asan.get() {
            return Ok(*known);
        }
        let bytes =
            fs::read(&self.path).with_context(|| format!("cannot read {}", self.path.display()))?;
        Ok(*self
            .asan
            .get_or_init(|| memchr::memmem::find(&bytes, b"\0__asan_init\0").is_some()))
    }
}

impl SanitizerLogs {
    pub(crate) fn valgrind(suppressions: &[PathBuf], bench: &Workbench) -> Result<Self> {
        let folder = bench.folder()?;
        let own = folder.path().join("libomp.supp");
        fs::write(&own, LIBOMP_SUPPRESSION)?;
        let suppressions = [suppressions, &[own]].concat();
        Ok(Self::new(Tool::Valgrind { suppressions }, folder))
    }

    pub(crate) fn asan(bench: &Workbench) -> Result<Self> {
        Ok(Self::new(Tool::Asan, bench.folder()?))
    }

    pub(super) fn is_valgrind(&self) -> bool {
        matches!(self.tool, Tool::Valgrind { .. })
    }

    fn new(tool: Tool, folder: TempDir) -> Self {
        Self {
            tool,
            folder,
            processes: Mutex::default(),
        }
    }

    pub(super) fn command(&self, program: &Path, description: &str, devices: &[Device]) -> Command {
        let mut processes = self
            .processes
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let log = self.folder.path().join(processes.len().to_string());
        processes.push((description.to_owned(), devices.to_vec()));
        let joined = |option: &str, path: &Path, end: &str| {
            OsString::from_iter([option.as_ref(), path.as_os_str(), end.as_ref()])
        };
        let mut command = match &self.tool {
            Tool::Valgrind { suppressions } => {
                let mut command = Command::new("valgrind");
                command.args([
                    // This makes valgrind ignore .valgrindrc files.
                    "--command-line-only=yes",
                    "--tool=memcheck",
                    "--leak-check=no",
                    "--vgdb=no",
                    "--child-silent-after-fork=yes",
                    "--num-callers=24",
                ]);
                command
                    .arg(format!("--error-markers={BEGIN},{END}"))
                    .arg(joined("--log-file=", &log, ".%p"));
                command
                    .args(
                        suppressions
                            .iter()
                            .map(|path| joined("--suppressions=", path, "")),
                    )
                    .arg(program);
                command
            }
            Tool::Asan => {
                let mut command = Command::new(program);
                // The host's and the x86_64 device's copies of a variable share its name. The tracer
                // is loaded before ASan's runtime, and replaces none of its functions.
                command.env(
                    "ASAN_OPTIONS",
                    joined(
                        "detect_leaks=0:detect_odr_violation=0:verify_asan_link_order=0:log_path=\"",
                        &log,
                        "\"",
                    ),
                );
                let symbolizer = llvm_installations()
                    .map(|root| root.join("bin/llvm-symbolizer"))
                    .find(|path| path.is_file());
                command.envs(symbolizer.map(|path| ("ASAN_SYMBOLIZER_PATH", path)));
                command
            }
        };
        // A preloaded allocator would hide the heap from the sanitizer.
        command.env_remove("LD_PRELOAD");
        command
    }

    /// Returns the reports of every process so far, or an unfinished log if there are none.
    pub(crate) fn reports(&self) -> Result<Result<Vec<SanitizerReport>, UnfinishedLog>> {
        // On a full disk, a log is empty whatever happened.
        super::machine::check_space(self.folder.path())?;
        let mut logs = Vec::new();
        for entry in fs::read_dir(self.folder.path())? {
            let path = entry?.path();
            let index: Option<usize> = path
                .file_stem()
                .and_then(|stem| stem.to_str()?.parse().ok());
            logs.push((
                index,
                String::from_utf8_lossy(&fs::read(&path)?).into_owned(),
            ));
        }
        let mut reports = Vec::new();
        let mut unfinished = None;
        for (index, (process, devices)) in self
            .processes
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .enumerate()
        {
            let log: String = logs
                .iter()
                .filter(|(of, _)| *of == Some(index))
                .map(|(_, text)| text.as_str())
                .collect();
            let (found, finished) = match self.tool {
                Tool::Valgrind { .. } => (valgrind_reports(&log), log.contains("ERROR SUMMARY")),
                Tool::Asan => (
                    asan_report(&log).into_iter().collect(),
                    log.lines().all(|line| line.contains("WARNING")),
                ),
            };
            reports.extend(found.into_iter().map(|(headline, text)| SanitizerReport {
                process: process.clone(),
                devices: devices.clone(),
                severity: Severity::Error,
                headline,
                text,
            }));
            if !finished {
                let tail: Vec<_> = log.lines().rev().take(FRAMES).collect();
                let tail: Vec<_> = tail.into_iter().rev().collect();
                unfinished = Some(UnfinishedLog {
                    process: process.clone(),
                    last_lines: tail.join("\n"),
                });
            }
        }
        Ok(unfinished
            .filter(|_| reports.is_empty())
            .map_or(Ok(reports), Err))
    }
}

/// Drops process ids, addresses of frames, and the outer frames of each stack.
fn condense(log: &str) -> String {
    static NOISE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^==\d+== ?| \(BuildId: \w+\)").expect("valid"));
    static FRAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^\s+(at|by|#\d+) 0x\w+(:| in)? +").expect("valid"));
    let mut lines = Vec::new();
    let mut depth = 0;
    for line in log
        .lines()
        .map(|line| NOISE.replace_all(line, ""))
        .filter(|line| !line.trim().is_empty())
    {
        depth = if FRAME.is_match(&line) { depth + 1 } else { 0 };
        // Frames of Rust's standard library would crowd out the ones that locate the fault.
        let library = ["/library/core/", "/library/alloc/", "/library/std/"]
            .iter()
            .any(|folder| line.contains(folder));
        if library && depth > 1 {
            depth -= 1;
        } else if depth <= FRAMES {
            lines.push(FRAME.replace(&line, "    $1 ").into_owned());
        }
    }
    lines.join("\n")
}

fn valgrind_reports(log: &str) -> Vec<(String, String)> {
    let report = |part: &str| {
        let text = condense(part.split_once(END)?.0);
        let headline = text
            .lines()
            .find(|line| !line.starts_with("Thread "))?
            .to_owned();
        Some((headline, text))
    };
    log.split(BEGIN).skip(1).filter_map(report).collect()
}

fn asan_report(log: &str) -> Option<(String, String)> {
    let (_, report) = log.split_once("ERROR: AddressSanitizer: ")?;
    let text = condense(report.split("SUMMARY: ").next()?);
    Some((text.split([' ', ':', '\n']).next()?.to_owned(), text))
}
