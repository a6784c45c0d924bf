//! `offcheck fuzz`.

use std::{
    fs,
    io::{self, Write},
    num::{NonZeroU64, NonZeroUsize},
    path::PathBuf,
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};

use super::{ERROR_STATUS, ignoring_closed_pipe, options::Compiling};
use crate::{
    fuzz::{self, Campaign, Group, Judge, Tally},
    toolchain::{Device, Language, Toolchain, Workbench, process},
};

const DEFAULT_COUNT: u64 = 100;
/// How many of a group's seeds are listed.
const LISTED_SEEDS: usize = 8;

/// Hunt for compiler faults with generated programs that know their own answer
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  offcheck fuzz --time 600 --out found
  offcheck fuzz --toolchain ./build/bin/clang --seed 1000 --count 200 --out found
  offcheck fuzz --toolchain clang-16 --no-run --out found
  offcheck fuzz --seed 17 --count 1 --generate-only --out .")]
pub(super) struct Arguments {
    /// The first program's seed; each further program has the next
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// How many programs [default: 100, or no limit with --time]
    #[arg(long, value_name = "N")]
    count: Option<NonZeroU64>,
    /// Stop after this long
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    time: Option<u32>,
    /// The folder for the shrunk cases
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The toolchain under test
    #[arg(long, value_name = "T", default_value = "offemit")]
    candidate: String,
    /// The toolchain to compare with
    #[arg(long, value_name = "T", default_value = "clang-22")]
    reference: String,
    /// Test this toolchain alone, with no diff
    #[arg(long, value_name = "T", conflicts_with_all = ["candidate", "reference"])]
    toolchain: Option<String>,
    /// Compile, audit and diff only, as a toolchain without an offload runtime needs
    #[arg(long)]
    no_run: bool,
    /// Write each program to DIR/seed_N.cpp, and compile nothing
    #[arg(long, conflicts_with_all = ["time", "candidate", "reference", "toolchain", "no_run", "devices", "flags"])]
    generate_only: bool,
    /// How many programs are checked at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    compiling: Compiling,
}

pub(super) fn run(arguments: Arguments) -> Result<ExitCode> {
    let count = arguments
        .count
        .map(u64::from)
        .or(arguments.time.is_none().then_some(DEFAULT_COUNT));
    let last = count.map_or(Some(u64::MAX), |count| {
        arguments.seed.checked_add(count - 1)
    });
    let seeds = arguments.seed..=last.context("--seed plus --count is past the largest seed")?;
    let out = &arguments.out;
    let create = || {
        fs::create_dir_all(out)
            .with_context(|| format!("cannot create the folder {}", out.display()))
    };
    if arguments.generate_only {
        create()?;
        for seed in seeds {
            process::check_interrupt()?;
            let path = out.join(format!("seed_{seed}.cpp"));
            fs::write(&path, fuzz::case(seed))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        return Ok(ExitCode::SUCCESS);
    }

    let started = Instant::now();
    let bench = Workbench::new(arguments.compiling.timeout(None))?;
    let judge = judge(&arguments, &bench)?;
    create()?;
    tempfile::tempfile_in(out).with_context(|| format!("cannot write in {}", out.display()))?;
    let template = count.map_or(
        "{spinner} {pos} programs {elapsed} {wide_msg}",
        |_| "{bar:30} {pos}/{len} {wide_msg}",
    );
    let progress =
        ProgressBar::new(count.unwrap_or(0)).with_style(ProgressStyle::with_template(template)?);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(arguments.jobs.map_or(0, usize::from))
        .stack_size(8 << 20)
        .build()?;
    let campaign = Campaign {
        judge: &judge,
        out,
        deadline: arguments
            .time
            .map(|seconds| started + Duration::from_secs(seconds.into())),
        progress: &progress,
    };
    let tally = campaign.run(seeds, &pool);
    progress.finish_and_clear();
    ignoring_closed_pipe(report(
        &arguments,
        &judge,
        &tally,
        started.elapsed(),
        &mut io::stdout().lock(),
    ))?;
    if let Some(error) = tally.error {
        return Err(error);
    }
    ensure!(
        tally.programs > 0,
        "the time was up before a program was checked"
    );
    Ok(match tally.groups.as_slice() {
        [] => ExitCode::SUCCESS,
        groups if groups.iter().all(Group::is_refusal) => ERROR_STATUS.into(),
        _ => ExitCode::FAILURE,
    })
}

fn judge<'b>(arguments: &Arguments, bench: &'b Workbench) -> Result<Judge<'b>> {
    let (candidate, reference) = match &arguments.toolchain {
        Some(name) => (Toolchain::probe(name, bench)?, None),
        None => {
            let reference = Toolchain::probe(&arguments.reference, bench)?;
            (
                Toolchain::probe(&arguments.candidate, bench)?.against(&reference)?,
                Some(reference),
            )
        }
    };
    let mut devices = arguments.compiling.devices.clone();
    if devices.is_empty() {
        devices.extend(Device::DEFAULT);
    }
    devices.sort_unstable();
    devices.dedup();
    let runs = !arguments.no_run;
    ensure!(
        !runs || devices.contains(&Device::X86_64),
        "programs run on the device x86_64 only: add `--device x86_64`, or pass --no-run"
    );
    for toolchain in reference.iter().chain([&candidate]) {
        ensure!(
            toolchain.kind.reads(Language::Cxx),
            "{toolchain} does not read C++, which the programs are in"
        );
        ensure!(
            !runs || toolchain.builds_programs(),
            "{toolchain} has no offload runtime (libomptarget); pass --no-run to check its IR only"
        );
    }
    Judge::new(
        bench,
        candidate,
        reference,
        devices,
        runs,
        arguments.compiling.flags(),
    )
}

fn report(
    arguments: &Arguments,
    judge: &Judge<'_>,
    tally: &Tally,
    elapsed: Duration,
    out: &mut impl Write,
) -> io::Result<()> {
    for group in &tally.groups {
        writeln!(
            out,
            "fault of {}: {}",
            judge.who(group.blame),
            group.symptom
        )?;
        writeln!(out, "  cause: {}", group.cause())?;
        writeln!(
            out,
            "  case:  {} ({} lines)",
            group.path.display(),
            group.lines
        )?;
        let listed: Vec<_> = group
            .seeds
            .iter()
            .take(LISTED_SEEDS)
            .map(u64::to_string)
            .collect();
        match group.seeds.len() - listed.len() {
            0 => writeln!(out, "  seeds: {}", listed.join(", "))?,
            more => writeln!(out, "  seeds: {} and {more} more", listed.join(", "))?,
        }
        if let Some(outcome) = &group.outcome {
            writeln!(out, "  run:   {outcome}")?;
        }
        if group.escaped_audit() {
            writeln!(out, "  audit: found nothing")?;
        }
        let finding = &group.finding;
        if let (Some(difference), Some(fact)) = (&finding.difference, &finding.fact) {
            let [expected, found] = [&difference.expected, &difference.found]
                .map(|value| value.as_deref().unwrap_or("absent"));
            writeln!(
                out,
                "  | {fact}\n  | reference: {expected}\n  | candidate: {found}"
            )?;
        }
        let title = finding.rule.as_ref().map(|_| finding.title.as_str());
        for line in title.into_iter().chain(finding.detail.lines()).take(6) {
            writeln!(out, "  | {line}")?;
        }
        writeln!(out)?;
    }
    let plural = |count: u64| if count == 1 { "" } else { "s" };
    let (programs, causes) = (tally.programs, tally.groups.len() as u64);
    write!(
        out,
        "{programs} program{} from seed {} in {} s: {} passed",
        plural(programs),
        arguments.seed,
        elapsed.as_secs(),
        tally.passed
    )?;
    if causes > 0 {
        write!(
            out,
            ", {} failed, for {causes} cause{}",
            programs - tally.passed,
            plural(causes)
        )?;
    }
    writeln!(
        out,
        "{}",
        if arguments.no_run {
            "; none was run"
        } else {
            ""
        }
    )
}
