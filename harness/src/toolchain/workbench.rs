//! What the compiles of one run share: a scratch folder, the timeout, and drivers' answers.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::{
    cache::Cache,
    clang::Plans,
    process::{self, Output},
};
use crate::ir;

/// For questions such as `--version`, however short the user's timeout is.
const PROBE_TIMEOUT: Duration = Duration::from_secs(20);

pub(crate) struct Workbench {
    scratch: TempDir,
    pub(crate) timeout: Duration,
    pub(super) plans: Plans,
    pub(crate) cache: Option<Cache>,
}

impl Workbench {
    pub(crate) fn new(timeout: Duration) -> Result<Self> {
        let scratch = tempfile::Builder::new()
            .prefix("offcheck-")
            .tempdir_in(std::path::absolute(std::env::temp_dir())?);
        let bench = Self {
            scratch: scratch.context("cannot create a scratch folder")?,
            timeout,
            plans: Plans::default(),
            cache: None,
        };
        // Debian can install one release's omp.h only. The folder around it cannot be shared,
        // since it holds that release's other built-in headers too.
        fs::create_dir(bench.headers())?;
        for header in ["omp.h", "ompx.h"] {
            let installed = llvm_installations()
                .flat_map(|root| children(&root.join("lib/clang")))
                .map(|folder| folder.join("include").join(header));
            if let Some(path) = installed.into_iter().find(|path| path.is_file()) {
                fs::copy(path, bench.headers().join(header))?;
            }
        }
        Ok(bench)
    }

    pub(crate) fn headers(&self) -> PathBuf {
        self.scratch.path().join("include")
    }

    /// A folder that is removed when dropped.
    pub(crate) fn folder(&self) -> Result<TempDir> {
        tempfile::tempdir_in(self.scratch.path()).context("cannot create a scratch folder")
    }

    pub(super) fn run(&self, command: &mut Command) -> Result<Output> {
        if std::env::var_os("ASAN_OPTIONS").is_none()
            && command.get_envs().all(|(name, _)| name != "ASAN_OPTIONS")
        {
            // Compilers do not free at exit, which an ASan build must not count as failing.
            command.env("ASAN_OPTIONS", "detect_leaks=0");
        }
        // What a killed compiler leaves behind goes with the scratch folder.
        process::run(command.env("TMPDIR", self.scratch.path()), self.timeout)
    }

    pub(super) fn ask(&self, command: &mut Command) -> Result<Output> {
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
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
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
