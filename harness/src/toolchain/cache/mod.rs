//! Keeps modules, preprocessed text and programs between runs.
//!
//! An entry's name covers the toolchain, the jobs and the environment. The entry itself lists the
//! files that the compile read or looked for, and is used only while they are as they were.
//! Whatever cannot be told for sure is not kept.

mod entry;
mod files;
mod fortran;
mod reads;
mod store;

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering},
    time::SystemTime,
};

use anyhow::{Context, Result};

pub(super) use reads::Reads;

use super::{Invocation, Job, Kind, Target, Toolchain, Workbench};
use crate::model::{Device, Side};
use entry::Cached;
use files::Files;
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

/// What a compiler is asked to do with some jobs.
#[derive(Clone, Copy, Debug)]
pub(super) enum Task<'t> {
    Compile,
    #[expect(dead_code, reason = "the side is read as part of the key")]
    Preprocess(Side),
    #[expect(dead_code, reason = "the options are read as part of the key")]
    Build {
        target: &'t Target,
        debug: bool,
        asan_runtime: Option<&'t Path>,
    },
}

/// How many results of a kind were reused, and how many were asked for.
#[derive(Default)]
pub(crate) struct Reuse {
    reused: AtomicUsize,
    asked: AtomicUsize,
}

impl Reuse {
    pub(crate) fn counts(&self) -> (usize, usize) {
        (
            self.reused.load(Ordering::Relaxed),
            self.asked.load(Ordering::Relaxed),
        )
    }
}

pub(crate) struct Cache {
    store: Store,
    files: Files,
    front_ends: reads::FrontEnds,
    /// What every key of this run starts with.
    common: blake3::Hasher,
    pub(crate) compiles: Reuse,
    pub(crate) programs: Reuse,
}

impl Cache {
    /// The inner error says why the folder cannot be used. A run can go on without a cache.
    pub(crate) fn open(bench: &Workbench) -> Result<Result<Self>> {
        let megabytes = match env::var("OFFCHECK_CACHE_MB") {
            Ok(text) => text.parse().ok().with_context(|| {
                format!("OFFCHECK_CACHE_MB is `{text}`, not a whole number of megabytes")
            })?,
            Err(_) => DEFAULT_MEGABYTES,
        };
        let store = folder()
            .context("there is no home folder; set OFFCHECK_CACHE_DIR")
            .and_then(|folder| {
                Store::open(folder.join("pairs"), megabytes.saturating_mul(1 << 20))
            });
        let store = match store {
            Ok(store) => store,
            Err(error) => return Ok(Err(error)),
        };

        let mut environment: BTreeMap<_, _> = env::vars_os().collect();
        environment.retain(|name, _| {
            let name = name.to_string_lossy();
            !["_", "PWD", "TMPDIR"].contains(&&*name)
                && !INCIDENTAL_VARIABLES
                    .iter()
                    .any(|start| name.starts_with(start))
        });
        // Other code for the toolchains may compile in another way, or lay out entries differently.
        let writer = env!("CACHE_WRITER");
        let mut common = blake3::Hasher::new();
        common.update(format!("{writer} {:?} {environment:?}", bench.timeout).as_bytes());
        common.update(&fs::read(bench.headers().join("omp.h")).unwrap_or_default());
        Ok(Ok(Self {
            store,
            files: Files::default(),
            front_ends: reads::FrontEnds::default(),
            common,
            compiles: Reuse::default(),
            programs: Reuse::default(),
        }))
    }

    fn key(
        &self,
        toolchain: &Toolchain,
        bench: &Workbench,
        task: Task<'_>,
        jobs: &[(Device, Job)],
    ) -> Option<String> {
        let (_, first) = jobs.first()?;
        let links = matches!(task, Task::Build { .. });
        let is_plain = |(_, job): &(Device, Job)| {
            let mut flags = job.all_flags();
            let is_opaque = |flag: &String| {
                reads::hides_inputs(flag) || links && reads::adds_link_inputs(flag, job)
            };
            job.directory == first.directory && !flags.any(is_opaque)
        };
        if !jobs.iter().all(is_plain) {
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
        key.update(
            format!("{path:?} {release} {stamps:?} {defaults:?} {task:?} {jobs:?}").as_bytes(),
        );
        key.update(format!("{:?}", toolchain.runtime()).as_bytes());
        if jobs
            .iter()
            .any(|(_, job)| job.all_flags().any(|flag| flag.ends_with("=native")))
        {
            key.update(identity.native_processor(bench)?.as_bytes());
        }
        if let Task::Build { target, .. } = task {
            match target {
                Target::Cpu => {}
                // It holds the assembler, the linker and the stand-in for the device runtime.
                Target::SimulatedGpu(simulator) => {
                    key.update(format!("{:?}", self.files.stamp(&simulator.path)?).as_bytes());
                    key.update(simulator.tools.as_bytes());
                }
                // The vendor's toolkit is not tracked.
                Target::RealGpu { .. } => return None,
            }
            let runtime = toolchain.runtime()?;
            // offemit has the clang of its ABI link the program.
            let linker = (toolchain.kind == Kind::Offemit)
                .then(|| bench.toolchain(&format!("clang-{}", toolchain.release)));
            let linker = linker.and_then(Result::ok);
            let of_linker = linker
                .iter()
                .filter_map(|own| own.identity(bench).linking(bench))
                .flatten();
            for path in identity
                .linking(bench)?
                .iter()
                .chain(&runtime.folders)
                .chain(&runtime.files())
                .chain(of_linker)
            {
                key.update(format!("{:?}", self.files.change_time(path)).as_bytes());
            }
        }
        Some(key.finalize().to_string())
    }
}

impl Invocation<'_> {
    /// The stored result of the task, or else that of `work`. A sanitizer must see the work done.
    pub(super) fn cached<T: Cached>(
        self,
        task: Task<'_>,
        jobs: &[(Device, Job)],
        work: impl FnOnce(Invocation<'_>) -> Result<T>,
    ) -> Result<T> {
        let Self {
            toolchain, bench, ..
        } = self;
        let Some(cache) = bench.cache.as_ref().filter(|_| self.logs.is_none()) else {
            return work(self);
        };
        let (reuse, amount) = match task {
            Task::Compile => (&cache.compiles, jobs.len()),
            Task::Preprocess(_) => (&cache.compiles, 0),
            Task::Build { .. } => (&cache.programs, 1),
        };
        reuse.asked.fetch_add(amount, Ordering::Relaxed);
        let Some(key) = cache.key(toolchain, bench, task, jobs) else {
            return work(self);
        };
        let stored = cache.store.get(&key);
        if let Some(result) =
            stored.and_then(|file| entry::read(file, |inputs| cache.files.are_unchanged(inputs)))
        {
            reuse.reused.fetch_add(amount, Ordering::Relaxed);
            return Ok(result);
        }
        let (reads, start) = (Reads::new(bench)?, SystemTime::now());
        let is_flang = toolchain.kind == Kind::Flang;
        let result = work(Invocation {
            reads: (!is_flang).then_some(&reads),
            ..self
        })?;
        // The folder of the shared omp.h has another name in each run.
        let headers = bench.headers();
        let headers = memchr::memmem::Finder::new(headers.as_os_str().as_encoded_bytes());
        if !result.is_repeatable(&|text| headers.find(text.as_bytes()).is_none()) {
            return Ok(result);
        }
        let inputs = if is_flang {
            let front_end = toolchain.identity(bench).front_end.as_ref();
            front_end.and_then(|flang| fortran::inputs(flang, jobs, &cache.files, start))
        } else {
            if reads.lacks_front_ends() {
                cache.front_ends.note(toolchain, bench, jobs, &reads)?;
            }
            reads.inputs(jobs, bench, &cache.files, start)
        };
        if let Some(inputs) = inputs {
            // A full disk costs the next run time, and this one nothing.
            let _ = cache
                .store
                .put(&key, |file| entry::write(file, &inputs, &result));
        }
        Ok(result)
    }
}
