//! `offcheck fuzz`.

use std::{
    fs,
    num::{NonZeroU64, NonZeroUsize},
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

use super::options::Compiling;
use crate::{
    engine::{self, Meter},
    fuzz::{self, Campaign, Judge, Profile, known},
    model::{Language, Shard, Status},
    report::console,
    toolchain::{Workbench, process},
};

const DEFAULT_COUNT: u64 = 100;
const DEFAULT_CANDIDATE: &str = "offemit";
const DEFAULT_FLANG: &str = "flang-22";

/// Hunt for compiler faults with generated programs that know their own answer
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  offcheck fuzz --time 600 --out found
  offcheck fuzz --toolchain ./build/bin/clang --seed 1000 --count 200 --out found
  offcheck fuzz --profile maps --known found/faults.toml --seed 5000 --shard 1/4 --out more
  offcheck fuzz --toolchain clang-16 --no-run --out found
  offcheck fuzz --seed 17 --count 1 --generate-only --out .")]
pub(super) struct Arguments {
    /// The kind of programs
    #[arg(long, value_enum, default_value_t)]
    profile: Profile,
    /// The first program's seed; each further program has the next
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// How many programs [default: 100, or no limit with --time]
    #[arg(long, value_name = "N")]
    count: Option<NonZeroU64>,
    /// How many independent tests a program has at most
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=100))]
    tests: Option<u8>,
    /// Stop after this long
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    time: Option<u32>,
    /// The folder for the shrunk cases
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The toolchain under test
    #[arg(long, value_name = "T", default_value = DEFAULT_CANDIDATE)]
    candidate: String,
    /// The toolchain to compare with
    #[arg(long, value_name = "T", default_value = "clang-22")]
    reference: String,
    /// Test this toolchain alone, with no diff
    #[arg(long, value_name = "T", conflicts_with_all = ["candidate", "reference"])]
    toolchain: Option<String>,
    /// The toolchain for Fortran programs, unless the others are flangs [default: flang-22]
    #[arg(long, value_name = "T")]
    flang: Option<String>,
    /// Leave out the faults in this faults.toml, which an earlier campaign wrote; repeatable
    #[arg(long, value_name = "FILE")]
    known: Vec<PathBuf>,
    /// Only the Ith of N parts of the seeds
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Compile, audit and diff only, as a toolchain without an offload runtime needs
    #[arg(long)]
    no_run: bool,
    /// Write each program to DIR/seed_N.cpp or .f90, and compile nothing
    #[arg(long, conflicts_with_all = ["time", "candidate", "reference", "toolchain", "flang", "known", "no_run", "devices", "flags"])]
    generate_only: bool,
    /// How many programs are checked at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    compiling: Compiling,
}

pub(super) fn run(arguments: Arguments) -> Result<Status> {
    let count = arguments
        .count
        .map(u64::from)
        .or(arguments.time.is_none().then_some(DEFAULT_COUNT));
    let last = count.map_or(Some(u64::MAX), |count| {
        arguments.seed.checked_add(count - 1)
    });
    let seeds = arguments.seed..=last.context("--seed plus --count is past the largest seed")?;
    let shard = arguments.shard.unwrap_or(Shard { index: 1, count: 1 });
    let count =
        count.map(|count| (count + (shard.count - shard.index) as u64) / shard.count as u64);
    ensure!(count != Some(0), "the shard {shard} has none of the seeds");
    let seeds = shard.pick(seeds);
    let tests = arguments.tests.map(usize::from);
    let out = &arguments.out;
    let create = || {
        fs::create_dir_all(out)
            .with_context(|| format!("cannot create the folder {}", out.display()))
    };
    if arguments.generate_only {
        create()?;
        for seed in seeds {
            process::check_interrupt()?;
            let (name, text) = fuzz::case(arguments.profile, seed, tests);
            let path = out.join(name);
            fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
        }
        return Ok(Status::Ok);
    }

    let started = Instant::now();
    let bench = Workbench::new(arguments.compiling.timeout(None))?;
    let known = arguments
        .known
        .iter()
        .map(|path| known::read(path))
        .collect::<Result<Vec<_>>>()?;
    let judges = arguments.judges(&bench)?;
    create()?;
    tempfile::tempfile_in(out).with_context(|| format!("cannot write in {}", out.display()))?;
    let pool = engine::thread_pool(arguments.jobs)?;
    let campaign = Campaign {
        tests,
        judges: &judges,
        known: &known.concat(),
        out,
        deadline: arguments
            .time
            .map(|seconds| started + Duration::from_secs(seconds.into())),
        meter: Meter::new(count, "programs checked"),
    };
    let tally = campaign.run(seeds, &pool);
    console::print(&tally.summary(!arguments.no_run, arguments.seed, started.elapsed()))?;
    if let Some(error) = tally.error {
        return Err(error);
    }
    ensure!(
        tally.programs() > 0,
        "the time was up before a program was checked"
    );
    Ok(tally.status())
}

impl Arguments {
    fn judges<'b>(&self, bench: &'b Workbench) -> Result<Vec<Judge<'b>>> {
        let named = match &self.toolchain {
            Some(alone) => (alone.as_str(), None),
            None => (self.candidate.as_str(), Some(self.reference.as_str())),
        };
        let reads_fortran = |name| {
            bench
                .toolchain(name)
                .map(|found| found.kind.reads(Language::Fortran))
        };
        let tests_fortran = reads_fortran(named.0)?;
        let names_candidate = self.toolchain.is_some() || named.0 != DEFAULT_CANDIDATE;
        let has_flang = tests_fortran || self.flang.is_some() || !names_candidate;
        let flang = self.flang.as_deref().unwrap_or(DEFAULT_FLANG);
        let devices = &self.compiling.devices;
        let judge = |profile: Profile| {
            let toolchains = match profile.language() {
                Language::Fortran if !tests_fortran => {
                    ensure!(
                        has_flang,
                        "{} does not read Fortran; name a flang or a gfortran",
                        named.0
                    );
                    (flang, None)
                }
                // The default reference reads no Fortran.
                Language::Fortran if !named.1.map_or(Ok(true), reads_fortran)? => {
                    (named.0, Some(flang))
                }
                _ => named,
            };
            let flags = self.compiling.flags();
            Judge::new(bench, profile, toolchains, devices, !self.no_run, flags)
        };
        let suits_options = |profile: &Profile| {
            let is_read = match profile.language() {
                Language::Fortran => has_flang,
                _ => !tests_fortran,
            };
            let has_device =
                devices.is_empty() || devices.iter().any(|device| profile.runs_on(*device));
            is_read && (self.no_run || has_device)
        };
        let (suitable, unsuitable): (Vec<_>, Vec<_>) =
            self.profile.members().into_iter().partition(suits_options);
        if suitable.is_empty() {
            // Its judge says why a profile does not suit.
            return unsuitable.into_iter().map(judge).collect();
        }
        for profile in unsuitable {
            console::say(&format!(
                "the profile {profile} is left out, since it needs another toolchain or device"
            ));
        }
        suitable.into_iter().map(judge).collect()
    }
}
