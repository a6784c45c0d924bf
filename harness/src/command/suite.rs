//! What `test`, `diff`, `audit` and `gate` share: from options to a suite, and from a run to reports.

use std::{collections::BTreeSet, time::Duration};

use anyhow::Result;

use super::{
    invocation,
    options::{Baselines, Running},
};
use crate::{
    engine::Suite,
    gate::Baseline,
    model::{Run, Status, ToolchainRecord},
    report::{self, Destinations, console, last_failures, text::count},
    toolchain::{Workbench, cache::Cache, files},
};

pub(super) fn run(suite: &Suite, timeout: Duration, options: &Running) -> Result<Run> {
    let mut bench = Workbench::new(timeout)?;
    if !options.no_cache {
        let warn =
            |error: &_| console::say(&format!("offcheck: warning: the cache is off: {error:#}"));
        bench.cache = Cache::open(&bench)?.inspect_err(warn).ok();
    }
    let mut run = suite.run(&bench)?;
    record_aliases(&mut run, &bench)?;
    for cache in bench.cache.iter().filter(|_| options.verbose) {
        for ((reused, all), noun) in [
            (cache.compiles.counts(), "compiles"),
            (cache.programs.counts(), "programs"),
        ] {
            if all > 0 {
                console::say(&format!(
                    "offcheck: {reused} of {all} {noun} came from the cache"
                ));
            }
        }
    }
    Ok(run)
}

/// Reports tell by their hashes that two names are one compiler. A run without report files takes no
/// hashes otherwise.
fn record_aliases(run: &mut Run, bench: &Workbench) -> Result<()> {
    let outcomes = run.outcomes.iter();
    let names = outcomes.flat_map(|outcome| [&outcome.reference, &outcome.candidate]);
    let names = BTreeSet::from_iter(names.filter(|name| !name.is_empty()));
    let toolchains = Vec::from_iter(names.into_iter().flat_map(|name| bench.toolchain(name)));
    for toolchain in &toolchains {
        let alike = toolchains
            .iter()
            .filter(|other| other.is_same_as(toolchain));
        if alike.count() > 1 && !run.setup.toolchains.contains_key(&toolchain.name) {
            let record = ToolchainRecord {
                path: toolchain.path.display().to_string(),
                version: toolchain.version.clone(),
                hash: toolchain.hash(bench)?,
            };
            run.setup.toolchains.insert(toolchain.name.clone(), record);
        }
    }
    Ok(())
}

/// Does the job, and sends its run to the terminal and the report files.
pub(super) fn report(
    options: &Running,
    flags: &[String],
    job: impl FnOnce() -> Result<Run>,
) -> Result<Status> {
    let command = invocation::words();
    let destinations = Destinations {
        files: &options.reports,
        verbose: options.verbose,
        command: command.clone(),
        inputs: &[],
    };
    destinations.report(|| {
        let Baselines {
            baseline,
            save_baseline,
        } = &options.baselines;
        let mut baseline = baseline.as_deref().map(Baseline::load).transpose()?;
        let mut run = job()?;
        if let Some(path) = save_baseline {
            let saved = baseline.insert(Baseline::of(&run.outcomes));
            files::write_text(path, &saved.text())?;
            let edits = count(saved.edits(), "edit");
            console::say(&format!(
                "offcheck: wrote {edits} to {}; read it before you commit it",
                path.display()
            ));
        }
        if let Some(baseline) = baseline {
            baseline.accept(&mut run.outcomes)?;
        }
        run.sort();
        run.setup.command = command;
        run.setup.flags.extend_from_slice(flags);
        last_failures::update(&run);
        report::quote_sources(&mut run);
        Ok(run)
    })
}
