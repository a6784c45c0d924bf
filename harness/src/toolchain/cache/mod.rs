//! Keeps compiled pairs between runs.
//!
//! An entry's name covers the toolchain, the jobs and the environment. The entry itself lists the
//! files that the compile read or looked for, and is used only while they are as they were.
//! Whatever cannot be told for sure is not kept.

mod entry;
mod files;
mod reads;
mod store;

use std::{
    collections::BTreeMap,
    env, fs,
    path::PathBuf,
    sync::atomic::{AtomicUsize, Ordering},
    time::SystemTime,
};

use anyhow::{Context, Result};

pub(super) use reads::Reads;

use super::{Compilation, Device, Job, Kind, Toolchain, Workbench};
use entry::Entry;
use files::{Files, Stamp};
use store::Store;

const DEFAULT_MEGABYTES: u64 = 2048;

/// Starts of the names of variables that differ between shells and jobs, and steer no compiler.
/// All others count, since a compiler under development may read any.
const INCIDENTAL_VARIABLES: [&str; 17] = [
    "ACTIONS_",
    "CARGO_",
    "COLUMNS",
    "DBUS_",
    "DISPLAY",
    "GITHUB_",
    "HOSTNAME",
    "LINES",
    "OFFCHECK_",
    "OLDPWD",
    "RUNNER_",
    "SHLVL",
    "SLURM_",
    "SSH_",
    "TERM",
    "TMUX",
    "XDG_",
];

/// Where offcheck keeps what outlives a run.
pub(crate) fn folder() -> Option<PathBuf> {
    let chosen = env::var_os("OFFCHECK_CACHE_DIR").filter(|path| !path.is_empty());
    chosen
        .map(PathBuf::from)
        .or_else(|| Some(dirs::cache_dir()?.join("offcheck")))
}

pub(crate) struct Cache {
    store: Store,
    files: Files,
    front_ends: reads::FrontEnds,
    /// What every key of this run starts with.
    common: blake3::Hasher,
    asked: AtomicUsize,
    reused: AtomicUsize,
}

impl Cache {
    /// `None`, after a warning, where the folder cannot be used: a run needs no cache.
    pub(crate) fn open(bench: &Workbench) -> Result<Option<Self>> {
        let megabytes = match env::var("OFFCHECK_CACHE_MB") {
            Ok(text) => text.parse().ok().with_context(|| {
                format!("OFFCHECK_CACHE_MB is `{text}`, not a whole number of megabytes")
            })?,
            Err(_) => DEFAULT_MEGABYTES,
        };
        let store = folder()
            .context("there is no home folder; set OFFCHECK_CACHE_DIR")
            .and_then(|folder| Store::open(folder.join("pairs"), megabytes.saturating_mul(1 << 20)))
            .inspect_err(|error| eprintln!("offcheck: warning: the cache is off: {error:#}"));
        let Ok(store) = store else { return Ok(None) };

        let mut environment: BTreeMap<_, _> = env::vars_os().collect();
        environment.retain(|name, _| {
            let name = name.to_string_lossy();
            !["_", "PWD", "TMPDIR"].contains(&&*name)
                && !INCIDENTAL_VARIABLES
                    .iter()
                    .any(|start| name.starts_with(start))
        });
        // Another build of offcheck may compile in another way, or lay out entries differently.
        let own = Stamp::of(&env::current_exe()?);
        let mut common = blake3::Hasher::new();
        common.update(format!("{own:?} {:?} {environment:?}", bench.timeout).as_bytes());
        for header in ["omp.h", "ompx.h"] {
            common.update(&fs::read(bench.headers().join(header)).unwrap_or_default());
        }
        Ok(Some(Self {
            store,
            files: Files::default(),
            front_ends: reads::FrontEnds::default(),
            common,
            asked: AtomicUsize::new(0),
            reused: AtomicUsize::new(0),
        }))
    }

    /// How many compiles were reused, and how many there were.
    pub(crate) fn tally(&self) -> (usize, usize) {
        (
            self.reused.load(Ordering::Relaxed),
            self.asked.load(Ordering::Relaxed),
        )
    }

    /// The stored result of `jobs`, or else that of `compile`.
    pub(super) fn fetch(
        &self,
        toolchain: &Toolchain,
        bench: &Workbench,
        jobs: &[(Device, Job)],
        compile: impl FnOnce(Option<&Reads>) -> Result<Vec<Compilation>>,
    ) -> Result<Vec<Compilation>> {
        self.asked.fetch_add(jobs.len(), Ordering::Relaxed);
        let Some(key) = self.key(toolchain, bench, jobs) else {
            return compile(None);
        };
        let stored = self.store.get(&key).and_then(Entry::read);
        if let Some(entry) = stored.filter(|entry| self.files.are_unchanged(&entry.inputs)) {
            self.reused.fetch_add(jobs.len(), Ordering::Relaxed);
            return Ok(entry.compilations);
        }
        let (reads, start) = (Reads::new(bench)?, SystemTime::now());
        let compilations = compile(Some(&reads))?;
        if !Entry::can_hold(&compilations, bench) {
            return Ok(compilations);
        }
        if toolchain.kind == Kind::Offemit {
            self.front_ends.note(toolchain, bench, jobs, &reads)?;
        }
        let Some(inputs) = reads.inputs(jobs, bench, &self.files, start) else {
            return Ok(compilations);
        };
        let entry = Entry {
            inputs,
            compilations,
        };
        // A full disk costs the next run time, and this one nothing.
        let _ = self.store.put(&key, |file| entry.write(file));
        Ok(entry.compilations)
    }

    fn key(
        &self,
        toolchain: &Toolchain,
        bench: &Workbench,
        jobs: &[(Device, Job)],
    ) -> Option<String> {
        let (_, first) = jobs.first()?;
        let is_plain = |(_, job): &(Device, Job)| {
            let mut flags = job
                .flags
                .iter()
                .chain(&job.host_flags)
                .chain(&job.device_flags);
            job.directory == first.directory && !flags.any(|flag| reads::hides_inputs(flag))
        };
        // Flang does not tell which module files it read.
        if toolchain.kind == Kind::Flang || !jobs.iter().all(is_plain) {
            return None;
        }
        let identity = toolchain.identity(bench);
        let stamps: Option<Vec<_>> = identity
            .files
            .iter()
            .map(|path| self.files.stamp(path))
            .collect();
        let stamps = stamps.filter(|_| identity.is_complete)?;
        let (path, release, defaults) = (&toolchain.path, toolchain.release, &identity.defaults);
        let mut key = self.common.clone();
        key.update(format!("{path:?} {release} {stamps:?} {defaults:?} {jobs:?}").as_bytes());
        Some(key.finalize().to_string())
    }
}
