//! `offcheck gate`.

use std::{num::NonZeroUsize, path::PathBuf, slice, time::Duration};

use anyhow::{Context, Result};

use super::{
    invocation,
    options::{self, Baselines, Comparing, Compiling, Running},
    suite,
};
use crate::{
    engine::{Mode, TextDiff},
    gate::{self, Pass, Policy},
    model::{GpuKind, Sanitizer, Shard, Status},
    report::ReportFile,
};

/// Decide whether a toolchain may be released: every check that a policy requires, with no cache
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  offcheck gate --report gate.json --report gate.html
  offcheck gate --policy release.toml --candidate ./build/bin/clang --asan-candidate ./asan/bin/clang
  offcheck gate --shard 2/8 --report gate-2.json     then: offcheck merge gate-*.json")]
pub(super) struct Arguments {
    /// What is required, and what is accepted
    #[arg(long, value_name = "FILE", default_value = "ci/gate.toml")]
    policy: PathBuf,
    /// The toolchain to release [default: the policy's]
    #[arg(long, value_name = "T")]
    candidate: Option<String>,
    /// Its build with ASan [default: the policy's, or else the candidate]
    #[arg(long, value_name = "T")]
    asan_candidate: Option<String>,
    /// The GPU that runs programs [default: the policy's, or else simulated]
    #[arg(long, value_name = "KIND")]
    gpu: Option<GpuKind>,
    /// Only the Ith of N parts of the cases; `offcheck merge` gives the verdict on the parts
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Also write a report: .json, .xml (JUnit), .html or .md; repeatable
    #[arg(long = "report", value_name = "FILE", value_parser = options::report_file())]
    reports: Vec<ReportFile>,
    /// How many compilers run at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// The limit for each compiler pass and each program [default: 120; with valgrind 600]
    #[arg(long, value_name = "SECONDS", value_parser = options::seconds)]
    timeout: Option<Duration>,
    /// Show every finding in full, accepted ones and text diffs included
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    baselines: Baselines,
}

pub(super) fn run(arguments: Arguments) -> Result<Status> {
    let Arguments {
        policy: path,
        candidate,
        asan_candidate,
        gpu,
        shard,
        reports,
        jobs,
        timeout,
        verbose,
        baselines,
    } = arguments;
    let replaces_baseline = baselines.baseline.is_some() || baselines.save_baseline.is_some();
    let running = Running {
        shard,
        reports,
        no_cache: true,
        jobs,
        verbose,
        baselines,
        ..Running::default()
    };
    suite::report(&running, &[], || {
        let mut policy = Policy::load(&path, replaces_baseline)
            .with_context(|| format!("cannot use the policy {}", path.display()))?;
        policy.candidate = candidate.or(policy.candidate);
        policy.asan_candidate = asan_candidate.or(policy.asan_candidate);
        policy.gpu = gpu.unwrap_or(policy.gpu);
        let test = |pass: Pass| {
            let Pass {
                flag_round,
                candidate,
                devices,
                gpu,
                sanitizer,
            } = pass;
            let under_valgrind = sanitizer == Some(Sanitizer::Valgrind);
            let options = Comparing {
                candidate,
                references: policy.references.clone(),
                gpu: Some(gpu),
                sanitize: sanitizer,
                suppressions: if under_valgrind {
                    policy.suppressions.clone()
                } else {
                    Vec::new()
                },
                running: running.clone(),
                compiling: Compiling {
                    devices,
                    timeout,
                    flags: policy.flags.clone(),
                },
                ..Comparing::default()
            };
            let mut cases = options.suite(Mode::TEST, slice::from_ref(&policy.corpus), None)?;
            cases.choice.own_devices_win = true;
            cases.settings.flag_round = flag_round;
            // The policy may name a baseline.
            cases.settings.text_diff = TextDiff::Whole;
            suite::run(&cases, options.timeout(), &running)
        };
        let mut run = gate::run(
            &policy,
            &[vec![invocation::program()], invocation::words()].concat(),
            test,
        )?;
        run.setup.flags = policy.flags;
        Ok(run)
    })
}
