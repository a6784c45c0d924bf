//! Finds and runs compilers, and runs the programs that they build.

mod application;
pub(crate) mod cache;
mod clang;
pub(crate) mod command_line;
mod compiler;
mod cpu_device;
mod dialect;
mod executor;
pub(crate) mod files;
mod gcc;
mod given;
mod identity;
pub(crate) mod install;
mod job;
mod link;
pub(crate) mod lit;
mod machine;
mod modules;
mod offemit;
mod preloaded;
mod probe;
pub(crate) mod process;
mod provenance;
mod real_gpu;
mod redirection;
mod runtime;
mod sanitizer;
mod simulated_gpu;
mod trace;
mod tree;
mod watchdog;
mod workbench;

use std::{
    fmt,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use anyhow::{Context, Result, bail};

pub(crate) use application::Application;
pub(crate) use compiler::{Builder, Compiler, Invocation};
pub(crate) use executor::{Checks, Execution, Executor, Runnable, Start, Target};
pub(crate) use job::{Compilation, CompileFailure, Job, Pair, Product, ProgramJob, Script};
pub(crate) use probe::ensure_exists;
pub(crate) use redirection::Redirection;
pub(crate) use runtime::Runtime;
pub(crate) use sanitizer::{SanitizerLogs, SanitizerReport, UnfinishedLog};
pub(crate) use simulated_gpu::Simulator;
pub(crate) use trace::Event;
pub(crate) use workbench::Workbench;

use crate::model::{CompileFault, Device, Language, Side};
use cache::Task;
use dialect::{Dialect, Llvm};
use identity::Identity;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Clang,
    Flang,
    Offemit,
    Gcc,
    Gfortran,
}

impl Kind {
    pub(crate) const ALL: [Self; 5] = [
        Self::Clang,
        Self::Flang,
        Self::Offemit,
        Self::Gcc,
        Self::Gfortran,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Clang => "clang",
            Self::Flang => "flang",
            Self::Offemit => "offemit",
            Self::Gcc => "gcc",
            Self::Gfortran => "gfortran",
        }
    }

    pub(crate) fn reads(self, language: Language) -> bool {
        matches!(self, Self::Flang | Self::Gfortran) == (language == Language::Fortran)
    }

    pub(crate) fn is_gcc(self) -> bool {
        matches!(self, Self::Gcc | Self::Gfortran)
    }
}

/// The LLVM releases whose ABI offemit can emit. The last is also the release of its front end.
pub(crate) const OFFEMIT_ABIS: [u32; 4] = [16, 19, 22, 23];
/// The release of offemit's front end, which is also its default ABI.
pub(crate) const OFFEMIT_FRONT_END: u32 = 22;

#[derive(Clone)]
pub(crate) struct Toolchain {
    /// The name as the user wrote it.
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    pub(crate) kind: Kind,
    /// The major version of LLVM or GCC; for offemit, its ABI.
    pub(crate) release: u32,
    /// The first line of `--version`.
    pub(crate) version: String,
    /// Whether this is `offemit` with no ABI named, which adopts the reference's ABI.
    adapts: bool,
    /// The triple that it compiles for by default, if that is x86-64. Its configuration files and
    /// Fortran modules are kept under that name.
    host_triple: Option<String>,
    /// The installed offload runtimes that its programs could use. offemit has one for each ABI.
    pub(crate) runtimes: Vec<Runtime>,
    compiler: Option<Arc<dyn Compiler>>,
    builder: Option<Arc<dyn Builder>>,
    dialect: &'static dyn Dialect,
    /// These two are computed on demand, once for all clones.
    asan: Arc<OnceLock<bool>>,
    identity: Arc<OnceLock<Identity>>,
}

impl Toolchain {
    pub(crate) fn new(name: &str, path: PathBuf, kind: Kind, release: u32) -> Self {
        Self {
            name: name.to_owned(),
            path,
            kind,
            release,
            version: String::new(),
            adapts: false,
            host_triple: None,
            runtimes: Vec::new(),
            compiler: None,
            builder: None,
            dialect: &Llvm,
            asan: Arc::default(),
            identity: Arc::default(),
        }
    }

    pub(crate) fn served_by(self, both: impl Compiler + Builder + 'static) -> Self {
        let both = Arc::new(both);
        Self {
            compiler: Some(both.clone()),
            builder: Some(both),
            ..self
        }
    }

    /// Without IR, only its programs can be checked.
    pub(crate) fn writes_ir(&self) -> bool {
        self.compiler.is_some()
    }

    /// Whether anything can be checked of it on this device.
    pub(crate) fn targets(&self, device: Device) -> bool {
        self.writes_ir() || device == Device::Nvptx64
    }

    fn compiler(&self) -> Result<&dyn Compiler> {
        let compiler = self.compiler.as_deref();
        compiler.with_context(|| {
            format!("{self} writes no LLVM IR, so only its programs can be checked")
        })
    }

    /// Returns this toolchain as the candidate against `reference`, with its ABI settled.
    pub(crate) fn against(&self, reference: &Self) -> Result<Self> {
        if !self.adapts || reference.kind.is_gcc() {
            return Ok(self.clone());
        }
        if !OFFEMIT_ABIS.contains(&reference.release) {
            bail!(
                "offemit has no ABI for {} (release {}): use a reference of release 16, 19, 22 or 23, or name an ABI, as in `--candidate offemit:22`",
                reference.name,
                reference.release
            );
        }
        Ok(Self {
            release: reference.release,
            ..self.clone()
        })
    }

    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        let real = |toolchain: &Self| {
            toolchain
                .path
                .canonicalize()
                .unwrap_or_else(|_| toolchain.path.clone())
        };
        self.release == other.release && real(self) == real(other)
    }

    /// A name that finds this toolchain from any folder.
    pub(crate) fn absolute_name(&self) -> String {
        match self.kind {
            Kind::Offemit if !self.adapts => format!("{}:{}", self.path.display(), self.release),
            _ => self.path.display().to_string(),
        }
    }

    /// The condition that selects its release in a case's directive.
    pub(crate) fn condition(&self) -> String {
        match self.kind.is_gcc() {
            true => format!("{} {}", self.kind.name(), self.release),
            false => self.release.to_string(),
        }
    }

    fn runtime(&self) -> Option<&Runtime> {
        self.runtimes
            .iter()
            .find(|runtime| runtime.release == self.release)
    }

    /// The release of the libomp that its programs load, if that is another.
    pub(crate) fn foreign_libomp(&self) -> Option<u32> {
        self.runtime()?
            .libomp_release()
            .filter(|release| *release != self.release)
    }

    pub(crate) fn builds_programs(&self) -> bool {
        self.runtime().is_some()
    }

    pub(crate) fn builds_programs_for(&self, device: Device) -> bool {
        self.runtime().is_some_and(|runtime| runtime.serves(device))
    }

    fn triple_of(&self, device: Device) -> &str {
        self.host_triple
            .as_deref()
            .filter(|_| device == Device::X86_64)
            .unwrap_or(device.triple())
    }

    /// Compiles each job for its device. With `logs`, each pass runs under that sanitizer.
    pub(crate) fn compile(
        &self,
        bench: &Workbench,
        jobs: &[(Device, Job)],
        logs: Option<&SanitizerLogs>,
    ) -> Result<Vec<Compilation>> {
        let invocation = Invocation {
            logs,
            ..self.invocation(bench)
        };
        invocation.cached(Task::Compile, jobs, |invocation| {
            self.compiler()?.compile(invocation, jobs)
        })
    }

    /// The text that one pass compiles, with line markers; or why the preprocessor gives none.
    pub(crate) fn preprocess(
        &self,
        bench: &Workbench,
        job: &Job,
        device: Device,
        side: Side,
    ) -> Result<Result<String, String>> {
        let product = self.invocation(bench).cached(
            Task::Preprocess(side),
            &[(device, job.clone())],
            |invocation| self.compiler()?.preprocess(invocation, job, device, side),
        )?;
        Ok(product
            .result
            .map(|text| String::from_utf8_lossy(&text).into_owned())
            .map_err(|fault| format!("the preprocessor of {self} {}", fault.describe(Some(side)))))
    }

    pub(crate) fn front_end_lines(
        &self,
        bench: &Workbench,
        job: &Job,
        device: Device,
    ) -> Result<Vec<Vec<String>>> {
        match &self.compiler {
            Some(compiler) => compiler.front_end_lines(self.invocation(bench), job, device),
            None => Ok(Vec::new()),
        }
    }

    /// Builds a program, or an application. Also returns what a failed build printed.
    pub(crate) fn build(
        &self,
        bench: &Workbench,
        program: &ProgramJob,
    ) -> Result<(Result<Runnable, CompileFault>, String)> {
        let runtime = self
            .runtime()
            .with_context(|| format!("{self} has no offload runtime"))?;
        bench.check_scratch()?;
        let driver = link::Driver {
            toolchain: self,
            runtime,
            program,
            bench,
        };
        let (start, said) = match &program.script {
            Some(Script::Application(application)) => {
                let (built, said) = application.build(&driver)?;
                (built.map(Start::Application), said)
            }
            Some(Script::Lit(path)) => (
                Ok(Start::Lit(lit::LitTest::prepare(path, &driver)?)),
                String::new(),
            ),
            None => {
                let Product {
                    result,
                    libraries,
                    stderr,
                } = self.link(bench, program)?;
                (result.map(|bytes| Start::File { bytes, libraries }), stderr)
            }
        };
        let runnable = |start| Runnable {
            start,
            runtime: runtime.clone(),
            arguments: program.arguments.clone(),
            device: program.target.device(),
            timeout: program.timeout,
            traces_copies: true,
        };
        Ok((start.map(runnable), said))
    }

    fn link(&self, bench: &Workbench, program: &ProgramJob) -> Result<Product> {
        let task = Task::Build {
            target: &program.target,
            debug: program.debug,
            asan_runtime: program.asan_runtime.as_deref(),
        };
        let jobs: Vec<_> = program
            .units
            .iter()
            .map(|job| (program.target.device(), job.clone()))
            .collect();
        let builder = self.builder.as_ref();
        let builder = builder.with_context(|| format!("{self} builds no programs"))?;
        self.invocation(bench)
            .cached(task, &jobs, |invocation| builder.build(invocation, program))
    }

    fn invocation<'a>(&'a self, bench: &'a Workbench) -> Invocation<'a> {
        Invocation {
            toolchain: self,
            bench,
            logs: None,
            reads: None,
        }
    }
}

impl fmt::Display for Toolchain {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.name)
    }
}
