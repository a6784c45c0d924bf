//! What the processes of one run share: toolchains, executors, a scratch folder and the timeout.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::{
    Executor, Toolchain,
    cache::Cache,
    clang::DriverAnswers,
    cpu_device::CpuDevice,
    machine,
    modules::ModuleFolders,
    probe,
    process::{self, Output},
    real_gpu::RealGpu,
    sanitizer,
    simulated_gpu::SimulatedGpu,
};
use crate::{
    ir,
    model::{Device, Ending, GpuKind},
};

/// Queries such as `--version` get this timeout, however short the user's is.
const PROBE_TIMEOUT: Duration = Duration::from_secs(20);

pub(crate) struct Workbench {
    scratch: TempDir,
    pub(crate) timeout: Duration,
    pub(super) driver_answers: DriverAnswers,
    pub(super) module_folders: ModuleFolders,
    pub(crate) cache: Option<Cache>,
    /// The toolchains probed so far, by the name that the user or the corpus gave.
    pub(crate) toolchains: Mutex<HashMap<String, Toolchain>>,
    pub(crate) executors: Vec<Box<dyn Executor>>,
}

impl Workbench {
    pub(crate) fn new(timeout: Duration) -> Result<Self> {
        let [nvidia, amd] = RealGpu::of_each_vendor();
        let bench = Self {
            scratch: process::scratch_folder()?,
            timeout,
            driver_answers: DriverAnswers::default(),
            module_folders: ModuleFolders::default(),
            cache: None,
            toolchains: Mutex::default(),
            executors: vec![
                Box::new(CpuDevice),
                Box::<SimulatedGpu>::default(),
                Box::new(nvidia),
                Box::new(amd),
            ],
        };
        // Debian can install only one release's omp.h, so every toolchain gets a copy. Its folder
        // cannot be shared, since that holds the release's other built-in headers too.
        fs::create_dir(bench.headers())?;
        let installed = llvm_installations()
            .flat_map(|root| children(&root.join("lib/clang")))
            .map(|folder| folder.join("include/omp.h"));
        if let Some(path) = installed.into_iter().find(|path| path.is_file()) {
            let copy = bench.headers().join("omp.h");
            fs::copy(path, &copy).with_context(|| format!("cannot write {}", copy.display()))?;
        }
        Ok(bench)
    }

    /// Finds a toolchain and asks what it is, once for each name.
    pub(crate) fn toolchain(&self, name: &str) -> Result<Toolchain> {
        let known = || {
            self.toolchains
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        if let Some(toolchain) = known().get(name) {
            return Ok(toolchain.clone());
        }
        let probed = probe::probe(name, self)?;
        Ok(known().entry(name.to_owned()).or_insert(probed).clone())
    }

    pub(crate) fn executor(&self, device: Device, gpu: GpuKind) -> Option<&dyn Executor> {
        self.executors
            .iter()
            .map(Box::as_ref)
            .find(|executor| executor.serves(device, gpu))
    }

    pub(crate) fn headers(&self) -> PathBuf {
        self.scratch.path().join("include")
    }

    /// Fails if programs cannot be built and started in the scratch folder.
    pub(super) fn check_scratch(&self) -> Result<()> {
        machine::check_usable(self.scratch.path())
    }

    /// A folder that is removed when dropped.
    pub(crate) fn folder(&self) -> Result<TempDir> {
        tempfile::tempdir_in(self.scratch.path()).context("cannot create a scratch folder")
    }

    /// Runs a program. If it fails while the disk is full, that is an error.
    pub(super) fn run_program(&self, command: &mut Command, timeout: Duration) -> Result<Output> {
        sanitizer::ignore_user_options(command);
        // Files that a killed process leaves behind are removed with the scratch folder.
        let output = process::run(command.env("TMPDIR", self.scratch.path()), timeout)?;
        if output.ending != Ending::SUCCESS {
            machine::check_space(self.scratch.path())?;
        }
        Ok(output)
    }

    /// Runs a compiler or a linker. If it blames the machine for its failure, that is an error.
    pub(crate) fn run_tool(&self, command: &mut Command) -> Result<Output> {
        // offcheck parses the tool's messages, so they must not be translated.
        let output = self.run_program(command.env("LC_ALL", "C"), self.timeout)?;
        if output.ending != Ending::SUCCESS {
            machine::check_words(&output.stderr)?;
            machine::check_not_killed(output.ending, command)?;
        }
        Ok(output)
    }

    pub(super) fn ask(&self, command: &mut Command) -> Result<Output> {
        sanitizer::ignore_user_options(command);
        command.env("LC_ALL", "C");
        process::run(command.env("TMPDIR", self.scratch.path()), PROBE_TIMEOUT)
    }

    /// Reads a module's text.
    pub(crate) fn read_ir(path: &Path) -> Result<String> {
        let context = || format!("cannot read {}", path.display());
        let size = fs::metadata(path).with_context(context)?.len();
        ensure!(
            size <= ir::MAX_BYTES,
            "{} has {size} bytes, past the limit of {} for a module",
            path.display(),
            ir::MAX_BYTES
        );
        let bytes = fs::read(path).with_context(context)?;
        ensure!(
            !bytes.starts_with(b"BC\xc0\xde"),
            "{} is bitcode; turn it into text with llvm-dis",
            path.display()
        );
        Ok(String::from_utf8(bytes)
            .unwrap_or_else(|error| encoding_rs::UTF_8.decode(error.as_bytes()).0.into_owned()))
    }
}

pub(super) fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}

/// Debian's LLVM folders, newest first.
pub(super) fn llvm_installations() -> impl Iterator<Item = PathBuf> {
    (11..100)
        .rev()
        .map(|release| PathBuf::from(format!("/usr/lib/llvm-{release}")))
        .filter(|root| root.is_dir())
}
