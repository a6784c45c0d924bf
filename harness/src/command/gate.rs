//! `offcheck gate`.

use std::{num::NonZeroUsize, path::PathBuf, process::ExitCode, slice, time::Duration};

use anyhow::{Context, Result};

use super::{
    invocation,
    options::{self, Comparing, Compiling, Running},
    reports::ReportFile,
    session, test,
};
use crate::{
    check::golden,
    gate::{self, Policy},
    report::{Run, Shard},
    toolchain::Sanitizer,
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
    /// Only the Ith of N parts of the cases; `offcheck merge` gives the verdict on the parts
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Also write a report: .json, .xml (JUnit) or .html; repeatable
    #[arg(long = "report", value_name = "FILE", value_parser = ReportFile::parser())]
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
}

pub(super) fn run(arguments: Arguments) -> Result<ExitCode> {
    let policy = Policy::load(&arguments.policy)
        .with_context(|| format!("cannot use the policy {}", arguments.policy.display()))?;
    let plain = Comparing {
        candidate: arguments.candidate.or(policy.candidate.clone()),
        references: policy.references.clone(),
        own_devices_win: true,
        running: Running {
            shard: arguments.shard,
            reports: arguments.reports,
            no_cache: true,
            jobs: arguments.jobs,
            verbose: arguments.verbose,
            ..Running::default()
        },
        compiling: Compiling {
            devices: policy.devices.clone(),
            timeout: arguments.timeout,
            flags: policy.flags.clone(),
        },
        ..Comparing::default()
    };
    // A valgrind pass makes every other check too, with the candidate as it will be released.
    let mut passes = vec![plain.clone()];
    if policy.sanitizers.contains(&Sanitizer::Valgrind) {
        passes[0].sanitize = Some(Sanitizer::Valgrind);
        passes[0].suppressions.clone_from(&policy.suppressions);
    }
    if policy.sanitizers.contains(&Sanitizer::Asan) {
        passes.push(Comparing {
            candidate: arguments
                .asan_candidate
                .or(policy.asan_candidate.clone())
                .or(plain.candidate.clone()),
            sanitize: Some(Sanitizer::Asan),
            ..plain.clone()
        });
    }

    let corpus = slice::from_ref(&policy.corpus);
    let mut run = Run::default();
    for (index, options) in passes.iter().enumerate() {
        let mut pass = test::conduct(corpus, options, golden::Policy::Compare)?;
        gate::require_all(&mut pass);
        if index == 0 {
            run = pass;
        } else {
            run.outcomes.extend(pass.outcomes);
            run.errors.extend(pass.errors);
            run.setup.toolchains.extend(pass.setup.toolchains);
            run.sanitizer = run.sanitizer.xor(pass.sanitizer);
        }
    }
    gate::apply(&policy, &mut run)?;
    if run.setup.shard.is_none() {
        let rerun = [&session::command_line("gate")[..1], &invocation::words()].concat();
        gate::judge_whole(&mut run, Vec::new(), &rerun);
    }
    session::conclude(run, &plain.running)
}
