//! Builds a program for the x86_64 offload device, and runs it with the runtime's trace on.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use anyhow::Result;
use regex::Regex;
use tempfile::TempDir;

use super::{
    Device, Fault, Job, Kind, Language, Toolchain, Watch, Workbench, offemit, process::Output,
};

/// `LIBOMPTARGET_INFO`'s bits for kernel launches and for transfers.
const TRACE: &str = "48";

pub(crate) struct Program {
    folder: TempDir,
}

#[derive(Debug)]
pub(crate) struct Execution {
    /// Its standard error is without the trace.
    pub(crate) output: Output,
    /// Launches and transfers, without addresses.
    pub(crate) trace: Vec<String>,
}

impl Execution {
    pub(crate) fn launches(&self) -> usize {
        self.trace
            .iter()
            .filter(|event| event.starts_with("launch "))
            .count()
    }
}

impl Toolchain {
    /// ASan's shared runtime, which the host program and its device image must both use.
    pub(crate) fn asan_runtime(&self, bench: &Workbench) -> Result<Option<PathBuf>> {
        for name in ["libclang_rt.asan-x86_64.so", "libclang_rt.asan.so"]
            .into_iter()
            .filter(|_| self.kind == Kind::Clang)
        {
            let answer =
                bench.ask(Command::new(&self.path).arg(format!("-print-file-name={name}")))?;
            let path = PathBuf::from(answer.stdout.trim_end());
            if path.is_absolute() && path.is_file() {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    /// Compiles and links the units. A failure comes with what the toolchain said.
    pub(crate) fn build(
        &self,
        bench: &Workbench,
        units: &[Job],
        debug: bool,
        asan_runtime: Option<&Path>,
    ) -> Result<Result<Program, (Fault, String)>> {
        let program = Program {
            folder: bench.folder()?,
        };
        let start = |job: &Job, language| {
            let mut command = Command::new(&self.path);
            command.current_dir(&job.directory);
            match (self.kind, language) {
                (Kind::Clang, Language::Cxx) => {
                    command.args(["--driver-mode=g++", "-fno-crash-diagnostics"])
                }
                (Kind::Clang, _) => command.arg("-fno-crash-diagnostics"),
                (Kind::Flang, _) => command.arg("-module-dir").arg(program.folder.path()),
                (Kind::Offemit, _) => &mut command,
            };
            command.arg("-fopenmp").args(
                job.offloads()
                    .then(|| format!("-fopenmp-targets={}", Device::X86_64.triple())),
            );
            // valgrind 3.19 cannot read DWARF 5.
            command.args(debug.then_some("-gdwarf-4"));
            command.args(
                asan_runtime
                    .map(|_| ["-fsanitize=address", "-fno-sanitize-link-runtime"])
                    .into_iter()
                    .flatten(),
            );
            command
        };
        let Some(first) = units.first() else {
            return Ok(Ok(program));
        };
        let has_cxx = units.iter().any(|job| job.language == Language::Cxx);
        let mut link = start(
            first,
            if has_cxx {
                Language::Cxx
            } else {
                first.language
            },
        );
        link.args(asan_runtime);
        let mut steps = Vec::new();
        if units.len() == 1 {
            link.arg(&first.source).args(first.xarch_flags());
        } else {
            for (index, job) in units.iter().enumerate() {
                let object = program.folder.path().join(format!("{index}.o"));
                let mut compile = start(job, job.language);
                compile
                    .arg("-c")
                    .arg(&job.source)
                    .args(&job.flags)
                    .args(job.xarch_flags())
                    .arg("-o")
                    .arg(&object);
                steps.push(compile);
                link.arg(object);
            }
        }
        link.args(&first.flags)
            .args(["-lm", "-latomic", "-o"])
            .arg(program.path());
        for folder in self
            .runtime_folder()
            .as_deref()
            .filter(|_| self.kind != Kind::Offemit)
            .into_iter()
            .chain(asan_runtime.and_then(Path::parent))
        {
            link.args(
                ["-L", "-Wl,-rpath,"]
                    .map(|option| OsString::from_iter([option.as_ref(), folder.as_os_str()])),
            );
        }
        for mut step in steps.into_iter().chain([link]) {
            let output = bench.run(&mut step)?;
            let fault = if self.kind == Kind::Offemit {
                offemit::fault(self, &output)?
            } else {
                Fault::of(&output)
            };
            if let Some(fault) = fault {
                return Ok(Err((fault, output.stderr)));
            }
        }
        Ok(Ok(program))
    }
}

impl Program {
    fn path(&self) -> PathBuf {
        self.folder.path().join("program")
    }

    pub(crate) fn run(&self, bench: &Workbench, watch: Option<&Watch>) -> Result<Execution> {
        // The same name for every toolchain, in case the program prints it.
        let name = Path::new("./program");
        let mut command = watch.map_or_else(
            || Command::new(name),
            |watch| watch.command(name, "the program"),
        );
        command
            .current_dir(self.folder.path())
            .env("LIBOMPTARGET_INFO", TRACE);
        if watch.is_some() {
            // The runtime's pool would hide a use after unmapping.
            command.env("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD", "0");
        }
        let loader_logs = bench.folder()?;
        command
            .env("LD_DEBUG", "files")
            .env("LD_DEBUG_OUTPUT", loader_logs.path().join("loaded"));
        let output = bench.run(&mut command);
        remove_device_images(loader_logs.path());
        Ok(split_trace(output?))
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
        Regex::new(r"Launching kernel (?:__omp_offloading_+[[:xdigit:]]+_[[:xdigit:]]+_)?(.*)|Copying data (from \w+ to \w+), .*?Size=(\d+)").expect("valid")
    });
    let events = EVENT
        .captures_iter(&output.stderr)
        .map(|event| match event.get(1) {
            Some(kernel) => format!("launch {}", kernel.as_str()),
            None => format!("copy {} bytes {}", &event[3], &event[2]),
        });
    let trace = events.collect();
    output.stderr = output
        .stderr
        .lines()
        .filter(|line| !line.contains(" info: ") && !EVENT.is_match(line))
        .flat_map(|line| [line, "\n"])
        .collect();
    Execution { output, trace }
}
