//! What a toolchain is asked to compile, and the results.

use std::{path::PathBuf, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Application, Target, process::Output};
use crate::model::{CompileFault, Ending, Language, Packaging, Side};

/// One translation unit. It is compiled in place, since kernel names hold its inode.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Job {
    /// The compiler's working directory, as an absolute path.
    pub(crate) directory: PathBuf,
    /// The source's path, as it appears on the compiler's command line.
    pub(crate) source: PathBuf,
    pub(crate) language: Language,
    pub(crate) flags: Vec<String>,
    pub(crate) host_flags: Vec<String>,
    pub(crate) device_flags: Vec<String>,
    pub(crate) offemit_flags: Vec<String>,
    /// Run the passes as separate processes even where the toolchain could join them.
    pub(crate) passes_apart: bool,
    /// The Fortran sources whose modules this one needs, as absolute paths in the order of their use.
    pub(crate) modules: Vec<PathBuf>,
    /// The GPU that a build names, in place of the device's usual one.
    pub(crate) architecture: Option<String>,
    /// Whether a GPU's pass gets the wrappers around the math headers, as in a real build.
    pub(crate) has_gpu_headers: bool,
    /// Whether LLVM's passes run on the device module.
    pub(crate) optimizes_device: bool,
    pub(crate) packaging: Packaging,
}

/// Somebody else's commands, which build a program and run it.
#[derive(Clone, Debug)]
pub(crate) enum Script {
    Application(Application),
    /// The absolute path of a test from LLVM's offload/test.
    Lit(PathBuf),
}

/// The units of one program.
pub(crate) struct ProgramJob {
    pub(crate) target: Target,
    pub(crate) units: Vec<Job>,
    /// Commands that build the program, in the place of `units`.
    pub(crate) script: Option<Script>,
    /// What each compile of the script gets.
    pub(crate) flags: Vec<String>,
    /// What the program is started with.
    pub(crate) arguments: Vec<String>,
    /// The limit for each run.
    pub(crate) timeout: Duration,
    /// Whether to add debug info, for a sanitizer's reports.
    pub(crate) debug: bool,
    /// ASan's shared runtime, if the program is to be instrumented.
    pub(crate) asan_runtime: Option<PathBuf>,
}

impl ProgramJob {
    /// Makes a job with no script, arguments or instrumentation.
    pub(crate) fn new(target: Target, units: Vec<Job>, timeout: Duration) -> Self {
        Self {
            target,
            units,
            script: None,
            flags: Vec::new(),
            arguments: Vec::new(),
            timeout,
            debug: false,
            asan_runtime: None,
        }
    }
}

impl Job {
    /// Makes a job with no flags.
    pub(crate) fn new(directory: PathBuf, source: PathBuf, language: Language) -> Self {
        Self {
            directory,
            source,
            language,
            flags: Vec::new(),
            host_flags: Vec::new(),
            device_flags: Vec::new(),
            offemit_flags: Vec::new(),
            passes_apart: false,
            modules: Vec::new(),
            architecture: None,
            has_gpu_headers: false,
            optimizes_device: false,
            packaging: Packaging::Object,
        }
    }

    /// Lets LLVM's passes run on the device module, at `-O2` unless the job names a level.
    pub(crate) fn optimize_device(&mut self) {
        self.optimizes_device = true;
        let mut flags = self.flags.iter().chain(&self.device_flags);
        if !flags.any(|flag| flag.starts_with("-O")) {
            self.device_flags.push("-O2".to_owned());
        }
    }

    /// When a pass's own flags start with this, the rest of them are its whole front-end command.
    pub(crate) const FRONT_END: &str = "-cc1";
    /// This flag leaves OpenMP on, but offloads nothing.
    pub(crate) const NO_TARGETS: &str = "-fopenmp-targets=";

    /// Whether there is a device pass. There is none under `-fno-openmp`, as in simd-only mode.
    pub(crate) fn offloads(&self) -> bool {
        if self.front_end_flags(Side::Host).is_some() {
            return self.front_end_flags(Side::Device).is_some();
        }
        self.flags
            .iter()
            .rfind(|flag| ["-fopenmp", "-fno-openmp", Self::NO_TARGETS].contains(&flag.as_str()))
            .is_none_or(|flag| flag == "-fopenmp")
    }

    /// The pass's flags, if they are for the front end rather than for the driver.
    pub(crate) fn front_end_flags(&self, side: Side) -> Option<&[String]> {
        let (first, rest) = self.pass_flags(side).split_first()?;
        (first == Self::FRONT_END).then_some(rest)
    }

    pub(crate) fn pass_flags(&self, side: Side) -> &[String] {
        match side {
            Side::Host => &self.host_flags,
            Side::Device => &self.device_flags,
        }
    }

    /// Whether the word names an object or a library.
    pub(crate) fn is_link_input(word: &str) -> bool {
        !word.starts_with('-') && [".a", ".so", ".o"].iter().any(|end| word.ends_with(end))
    }

    pub(super) fn all_flags(&self) -> impl Iterator<Item = &String> {
        self.flags
            .iter()
            .chain(&self.host_flags)
            .chain(&self.device_flags)
    }

    /// The flags, without the files that only a link takes.
    pub(super) fn compile_flags(&self) -> impl Iterator<Item = &String> {
        self.flags.iter().filter(|flag| !Self::is_link_input(flag))
    }

    /// The per-pass flags as a driver takes them.
    pub(super) fn xarch_flags(&self) -> impl Iterator<Item = &str> {
        let host = self
            .host_flags
            .iter()
            .flat_map(|flag| ["-Xarch_host", flag]);
        host.chain(
            self.device_flags
                .iter()
                .flat_map(|flag| ["-Xarch_device", flag]),
        )
    }
}

/// The text of a host module, and of the device module built from it.
#[derive(Clone, Debug)]
pub(crate) struct Pair {
    pub(crate) host: Arc<String>,
    pub(crate) device: Option<Arc<String>>,
}

impl Pair {
    /// Whether the two pairs are identical, apart from the `ModuleID` that names a temporary file.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        fn content(text: &Arc<String>) -> &str {
            let after_id = text
                .strip_prefix("; ModuleID")
                .and_then(|rest| rest.split_once('\n'));
            after_id.map_or(text, |(_, rest)| rest)
        }
        content(&self.host) == content(&other.host)
            && self.device.as_ref().map(content) == other.device.as_ref().map(content)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CompileFailure {
    /// The pass that failed, or `None` if one process does both passes.
    pub(crate) side: Option<Side>,
    pub(crate) fault: CompileFault,
}

#[derive(Clone, Debug)]
pub(crate) struct Compilation {
    pub(crate) result: Result<Pair, CompileFailure>,
    /// The standard error of every pass that ran.
    pub(crate) stderr: String,
}

impl Compilation {
    pub(crate) fn failed(side: Option<Side>, fault: CompileFault, stderr: String) -> Self {
        Self {
            result: Err(CompileFailure { side, fault }),
            stderr,
        }
    }
}

/// What a compiler wrote: a program, or preprocessed text.
pub(crate) struct Product {
    pub(crate) result: Result<Vec<u8>, CompileFault>,
    /// The program's shared libraries, each named by [`Self::library_name`].
    pub(crate) libraries: Vec<Vec<u8>>,
    pub(crate) stderr: String,
}

impl Product {
    pub(crate) fn new(result: Result<Vec<u8>, CompileFault>, stderr: String) -> Self {
        Self {
            result,
            libraries: Vec::new(),
            stderr,
        }
    }

    pub(super) fn library_name(index: usize) -> String {
        format!("libunit{index}.so")
    }
}

/// Classifies how a compiler ended. Returns `None` for success.
pub(super) fn fault_of(output: &Output) -> Option<CompileFault> {
    // A driver turns its child's crash into an ordinary error.
    let signs = [
        "PLEASE submit a bug report",
        "failed due to signal",
        "error in backend",
        "LLVM ERROR: ",
        "internal compiler error: ",
    ];
    let crashed = signs.iter().any(|sign| output.stderr.contains(sign));
    let after = |marker: &str| {
        let mut errors = output
            .stderr
            .lines()
            .filter(|line| line.contains("error: "));
        errors.find_map(|line| Some(line.split_once(marker)?.1.trim().to_owned()))
    };
    Some(match output.ending {
        Ending::Exited(0) => return None,
        Ending::TimedOut(limit) => CompileFault::TimedOut(limit),
        Ending::Exited(1) if !crashed => CompileFault::Rejected,
        Ending::Exited(3) => after("error: unsupported: ")
            .map_or(CompileFault::Crashed(output.ending), CompileFault::Refused),
        ending => after("not yet implemented: ")
            .map_or(CompileFault::Crashed(ending), CompileFault::Unimplemented),
    })
}
