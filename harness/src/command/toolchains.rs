//! `offcheck toolchains`.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use crate::{
    engine::inspect,
    model::{Device, GpuKind, Status},
    report::console,
    toolchain::{Toolchain, Workbench, install, process},
};

const TIMEOUT: Duration = Duration::from_secs(60);

/// List the toolchains of this machine and what each can do, or install one
#[derive(clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "\
Examples:
  offcheck toolchains
  offcheck toolchains ./build/bin/clang
  offcheck toolchains install 17 18 21 23 gcc-16
  offcheck toolchains install --runtime 16 19"
)]
pub(super) struct Arguments {
    /// List only these
    #[arg(value_name = "T")]
    names: Vec<String>,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Get releases of LLVM or GCC with their offload runtimes, without root
    Install {
        /// Such as 18, flang-23, gcc-16 or 18.1.8; a number alone stands for clang
        #[arg(required = true, value_name = "RELEASE", value_parser = version)]
        versions: Vec<(String, String)>,
        /// Unpack only the offload runtime, for the system's clang of a release from 13 to 19
        #[arg(long)]
        runtime: bool,
    },
}

/// The compiler's name and its version.
fn version(text: &str) -> Result<(String, String), &'static str> {
    let (compiler, version) = text.split_once('-').unwrap_or(("clang", text));
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    (install::is_offered(compiler) && version.split('.').all(is_number))
        .then(|| (compiler.to_owned(), version.to_owned()))
        .ok_or("expected a release, such as 18, flang-23, gcc-16 or 18.1.8")
}

fn install_runtime(version: &str, bench: &Workbench) -> Result<Toolchain> {
    let release = version
        .parse()
        .context("--runtime takes a release, such as 16")?;
    install::install_runtime(release, console::say)?;
    let advice = || {
        format!(
            "the runtime is in place; to use it, run `apt-get install clang-{release} clang-tools-{release}`"
        )
    };
    let toolchain = bench
        .toolchain(&format!("clang-{release}"))
        .with_context(advice)?;
    if !inspect::runs(&toolchain, Device::X86_64, GpuKind::default(), bench)? {
        bail!(advice());
    }
    Ok(toolchain)
}

fn install_compiler(compiler: &str, version: &str, bench: &Workbench) -> Result<Toolchain> {
    let path = install::install(compiler, version, console::say)?;
    // A compiler of the same name on PATH takes precedence over the installed one.
    match bench.toolchain(&format!("{compiler}-{version}")) {
        Ok(toolchain) if toolchain.path.canonicalize()? == path.canonicalize()? => Ok(toolchain),
        _ => bench.toolchain(&path.display().to_string()),
    }
}

pub(super) fn run(arguments: Arguments) -> Result<Status> {
    let bench = Workbench::new(TIMEOUT)?;
    let mut wanted = Vec::new();
    match arguments.action {
        Some(Action::Install { versions, runtime }) => {
            for (compiler, version) in versions {
                let installed = if runtime {
                    install_runtime(&version, &bench)
                } else {
                    install_compiler(&compiler, &version, &bench)
                };
                process::check_interrupt()?;
                wanted.push((format!("{compiler}-{version}"), installed));
            }
        }
        None if arguments.names.is_empty() => {
            for toolchain in discover(&bench)? {
                wanted.push((toolchain.name.clone(), Ok(toolchain)));
            }
        }
        None => {
            for name in arguments.names {
                let probed = bench.toolchain(&name);
                wanted.push((name, probed));
            }
        }
    }
    list(wanted, &bench)
}

/// Lists the toolchains that work, and then says what is wrong with each of the others.
fn list(wanted: Vec<(String, Result<Toolchain>)>, bench: &Workbench) -> Result<Status> {
    let total = wanted.len();
    let tried: Vec<_> = wanted
        .into_par_iter()
        .map(|(name, toolchain)| (name, toolchain.and_then(|toolchain| row(&toolchain, bench))))
        .collect();
    process::check_interrupt()?;
    let rows = Vec::from_iter(tried.iter().flat_map(|(_, row)| row));
    if !rows.is_empty() {
        print_table(&rows)?;
    }
    let mut failed = Vec::new();
    for (name, row) in &tried {
        if let Err(error) = row {
            console::say(&format!("offcheck: error: {error:#}"));
            failed.push(name.as_str());
        }
    }
    if failed.is_empty() {
        return Ok(Status::Ok);
    }
    if total > 1 {
        console::say(&format!(
            "offcheck: {} of {total} failed: {}",
            failed.len(),
            failed.join(", ")
        ));
    }
    Ok(Status::Incomplete)
}

fn print_table(rows: &[&[String; 6]]) -> Result<()> {
    let heading = [
        "toolchain",
        "release",
        "devices",
        "runs programs",
        "ASan",
        "path",
    ]
    .map(String::from);
    let rows = [&[&heading], rows].concat();
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    for row in &rows {
        let cells = row
            .iter()
            .enumerate()
            .map(|(column, cell)| format!("{cell:0$}  ", width(column)));
        console::print(&format!("{}\n", cells.collect::<String>().trim_end()))?;
    }
    Ok(())
}

/// Lists each compiler once, sorted by kind and release.
fn discover(bench: &Workbench) -> Result<Vec<Toolchain>> {
    let names = install::names();
    let probed: Vec<_> = names.par_iter().map(|name| bench.toolchain(name)).collect();
    process::check_interrupt()?;
    let mut toolchains: Vec<Toolchain> = Vec::new();
    for result in probed {
        match result {
            Ok(toolchain) if toolchains.iter().any(|other| other.is_same_as(&toolchain)) => {}
            Ok(toolchain) => toolchains.push(toolchain),
            Err(error) => console::say(&format!("offcheck: warning: {error:#}")),
        }
    }
    ensure!(
        !toolchains.is_empty(),
        "there is no clang, flang or offemit here; `offcheck toolchains install 22` gets one"
    );
    toolchains.sort_by_key(|toolchain| (toolchain.kind.name(), toolchain.release));
    Ok(toolchains)
}

/// Tries a program on each device and kind of GPU, and names those that ran it.
fn places_that_run(toolchain: &Toolchain, bench: &Workbench) -> Result<Vec<String>> {
    let mut places = Vec::new();
    for device in Device::ALL {
        let kinds: &[_] = match device.is_gpu() {
            true => &[GpuKind::Simulated, GpuKind::Real],
            false => &[GpuKind::default()],
        };
        for &kind in kinds {
            let place = match device.is_gpu() {
                true => format!("{device}({kind})"),
                false => device.to_string(),
            };
            let runs = inspect::runs(toolchain, device, kind, bench);
            process::check_interrupt()?;
            match runs {
                Ok(runs) => places.extend(runs.then_some(place)),
                Err(error) => console::say(&format!(
                    "offcheck: warning: cannot try {toolchain} on {place}: {error:#}"
                )),
            }
        }
    }
    Ok(places)
}

fn row(toolchain: &Toolchain, bench: &Workbench) -> Result<[String; 6]> {
    let listed = |words: Vec<&str>| {
        if words.is_empty() {
            "no".to_owned()
        } else {
            words.join(" ")
        }
    };
    let runs = places_that_run(toolchain, bench)?;
    let instruments = toolchain.asan_runtime(bench)?.is_some();
    let asan = [
        (toolchain.has_asan()?, "compiler"),
        (
            runs.contains(&Device::X86_64.name().to_owned()) && instruments,
            "programs",
        ),
    ];
    Ok([
        toolchain.name.clone(),
        toolchain.release.to_string(),
        listed(
            inspect::devices(toolchain, bench)?
                .into_iter()
                .map(Device::name)
                .collect(),
        ),
        listed(runs.iter().map(String::as_str).collect()),
        listed(
            asan.into_iter()
                .filter_map(|(holds, word)| holds.then_some(word))
                .collect(),
        ),
        toolchain.path.display().to_string(),
    ])
}
