//! Makes the module files that a Fortran source needs from other sources, once for each.

use std::{
    collections::HashMap,
    ffi::OsString,
    path::PathBuf,
    process::Command,
    sync::{Arc, Mutex, PoisonError},
};

use anyhow::Result;
use tempfile::TempDir;

use super::{Invocation, Job};

/// By toolchain, source and flags. A slot is locked while its folder is filled.
#[derive(Default)]
pub(super) struct ModuleFolders(Mutex<HashMap<Key, Arc<Mutex<Option<TempDir>>>>>);

type Key = (PathBuf, PathBuf, Vec<String>);

impl Invocation<'_> {
    /// The options with which flang finds the job's modules. One that does not compile is left
    /// out: its own case reports that, and this job then fails for want of it.
    pub(super) fn module_options(&self, job: &Job) -> Result<Vec<OsString>> {
        let Self {
            toolchain, bench, ..
        } = self;
        let mut options: Vec<OsString> = Vec::new();
        for source in &job.modules {
            let key = (toolchain.path.clone(), source.clone(), job.flags.clone());
            let slot = bench
                .module_folders
                .0
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .entry(key)
                .or_default()
                .clone();
            let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
            let folder = match &mut *slot {
                Some(folder) => folder,
                empty => {
                    let folder = bench.folder()?;
                    let mut command = Command::new(&toolchain.path);
                    command
                        .current_dir(&job.directory)
                        .args(["-fopenmp", "-fsyntax-only", "-module-dir"])
                        .arg(folder.path())
                        .args(&options)
                        .args(job.compile_flags().filter(|flag| *flag != Job::NO_TARGETS))
                        .arg(source);
                    bench.run_tool(&mut command)?;
                    empty.insert(folder)
                }
            };
            options.extend(["-I".into(), folder.path().into()]);
        }
        Ok(options)
    }
}
