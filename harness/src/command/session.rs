//! What the commands that run many cases share: selecting, running in parallel, and reporting.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    path::{Path, PathBuf},
    process::ExitCode,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;

use super::{invocation, last_failures, options::Running, reports};
use crate::{
    report::{Build, Outcome, Run, Setup},
    toolchain::{Toolchain, Workbench, cache::Cache, process},
};

pub(crate) struct Session<'o> {
    options: &'o Running,
    pub(crate) bench: Workbench,
    /// By the name that the user or the corpus gave.
    probed: Mutex<BTreeMap<String, Toolchain>>,
}

impl<'o> Session<'o> {
    pub(crate) fn start(options: &'o Running, timeout: Duration) -> Result<Self> {
        let mut bench = Workbench::new(timeout)?;
        if !options.no_cache {
            bench.cache = Cache::open(&bench)?;
        }
        Ok(Self {
            options,
            bench,
            probed: Mutex::default(),
        })
    }

    /// Probes each name once.
    pub(crate) fn toolchain(&self, name: &str) -> Result<Toolchain> {
        let mut probed = self.probed.lock().unwrap_or_else(PoisonError::into_inner);
        if !probed.contains_key(name) {
            probed.insert(name.to_owned(), Toolchain::probe(name, &self.bench)?);
        }
        Ok(probed[name].clone())
    }

    /// The cases that the options select. Those with one path stay together.
    pub(crate) fn select<T>(
        &self,
        mut cases: Vec<T>,
        path: impl Fn(&T) -> &Path,
        run: &mut Run,
    ) -> Result<Vec<T>> {
        ensure!(
            !cases.is_empty() || run.errors.is_empty(),
            "{}",
            run.errors.join("\n")
        );
        if let Some(filter) = &self.options.filter {
            cases.retain(|case| filter.is_match(&path(case).to_string_lossy()));
            ensure!(!cases.is_empty(), "no case matches --filter");
        }
        if self.options.failed {
            let failed = last_failures::read();
            cases.retain(|case| failed.contains(&last_failures::name(path(case))));
            ensure!(
                !cases.is_empty(),
                "--failed: none of these cases failed when it last ran from this folder"
            );
        }
        let files: BTreeSet<_> = cases.iter().map(|case| path(case).to_owned()).collect();
        if !self.options.reports.is_empty() {
            run.setup.corpus = Setup::hash(files.iter().map(|file| {
                (
                    file.file_name().unwrap_or_default().as_ref(),
                    file.as_path(),
                )
            }));
        }
        run.setup.shard = self.options.shard;
        if let Some(shard) = self.options.shard {
            let own: BTreeSet<_> = shard.pick(files).collect();
            cases.retain(|case| own.contains(path(case)));
        }
        Ok(cases)
    }

    /// Does `work` on each item in parallel, and adds its outcomes, or its error, to `run`.
    pub(crate) fn conduct<T: Sync>(
        &self,
        items: &[T],
        path: impl Fn(&T) -> &Path + Sync,
        work: impl Fn(&T) -> Result<Vec<Outcome>> + Sync,
        run: &mut Run,
    ) -> Result<()> {
        for (item, result) in items.iter().zip(self.each(items, &path, work)?) {
            match result {
                Ok(outcomes) => run.outcomes.extend(outcomes),
                Err(error) => {
                    run.unfinished.push(path(item).to_owned());
                    let (path, error) = (path(item).display().to_string(), format!("{error:#}"));
                    run.errors.push(if error.contains(&path) {
                        error
                    } else {
                        format!("{path}: {error}")
                    });
                }
            }
        }
        run.errors.dedup();
        if let Some(cache) = self.bench.cache.as_ref().filter(|_| self.options.verbose) {
            let (reused, all) = cache.tally();
            eprintln!("offcheck: {reused} of {all} compiles came from the cache");
        }
        // Hashing a toolchain reads all its libraries, and only a report file shows the result.
        if !self.options.reports.is_empty() {
            self.record_toolchains(&mut run.setup)?;
        }
        Ok(())
    }

    fn record_toolchains(&self, setup: &mut Setup) -> Result<()> {
        let probed = self.probed.lock().unwrap_or_else(PoisonError::into_inner);
        for (name, toolchain) in probed.iter() {
            let build = Build {
                path: toolchain.path.display().to_string(),
                version: toolchain.version.clone(),
                hash: toolchain.hash(&self.bench)?,
            };
            setup.toolchains.insert(name.clone(), build);
        }
        Ok(())
    }

    /// Maps the items in parallel, with a progress bar.
    pub(crate) fn each<T: Sync, R: Send>(
        &self,
        items: &[T],
        path: impl Fn(&T) -> &Path + Sync,
        work: impl Fn(&T) -> R + Sync,
    ) -> Result<Vec<R>> {
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}")?;
        let progress = ProgressBar::new(items.len() as u64).with_style(style);
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.options.jobs.map_or(0, usize::from))
            .stack_size(8 << 20)
            .build()?;
        let step = |item: &T| {
            progress.set_message(path(item).to_string_lossy().escape_debug().to_string());
            let result = work(item);
            progress.inc(1);
            result
        };
        let results = pool.install(|| items.par_iter().with_max_len(1).map(step).collect());
        progress.finish_and_clear();
        process::check_interrupt()?;
        Ok(results)
    }
}

/// Writes the reports, and gives the exit status.
pub(crate) fn conclude(mut run: Run, options: &Running) -> Result<ExitCode> {
    run.sort();
    run.setup.command = invocation::words();
    last_failures::update(&run);
    if !options.reports.is_empty() {
        run.quote_sources();
    }
    reports::tell(&run, &options.reports, options.verbose)
}

/// How this program was called, and a subcommand.
pub(crate) fn command_line(subcommand: &str) -> Vec<String> {
    let program = PathBuf::from(env::args_os().next().unwrap_or("offcheck".into()));
    let nearby = env::current_dir()
        .ok()
        .and_then(|here| Some(Path::new(".").join(program.strip_prefix(here).ok()?)));
    vec![
        nearby.unwrap_or(program).display().to_string(),
        subcommand.to_owned(),
    ]
}
