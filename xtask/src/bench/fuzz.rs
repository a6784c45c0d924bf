//! How many target regions a campaign checks for each second of CPU time.

use std::{fs::File, process::Command};

use anyhow::{Context, Result};

use super::{Bench, Goal, measure::Cost};

/// Runs a campaign with the default toolchains, and returns its regions per CPU-second.
fn campaign(bench: &Bench, profile: &str, count: u32) -> Result<f64> {
    let log = bench.scratch.join(format!("{profile}.log"));
    let mut command = Command::new("sh");
    command
        .args(["-c", r#""$@" >&2"#, "sh"])
        .arg(&bench.programs.offcheck);
    command.args([
        "fuzz",
        "--profile",
        profile,
        "--count",
        &count.to_string(),
        "--out",
    ]);
    command
        .arg(bench.scratch.join(profile))
        .arg("--known")
        .arg(crate::workspace()?.join("ci/faults.toml"));
    let cost = Cost::allowing(command.stderr(File::create(&log)?), &[0, 1, 2])?;
    let text = std::fs::read_to_string(&log)?;
    let regions = text
        .lines()
        .find_map(|line| line.split_once(" regions checked")?.0.parse::<u32>().ok());
    let regions = regions.with_context(|| format!("the campaign did not finish:\n{text}"))?;
    cost.print(&format!("{profile}: {count} programs, {regions} regions"));
    Ok(f64::from(regions) / cost.cpu)
}

pub(super) fn run(bench: &mut Bench) -> Result<()> {
    let entries = campaign(bench, "entries", 200)?;
    for (profile, count) in [("maps", 40), ("parallel", 40), ("units", 10)] {
        let rate = campaign(bench, profile, count)?;
        bench.ratio(
            &format!("regions per CPU-second, {profile} / entries"),
            rate / entries,
            Goal::AtLeast(5.0),
        );
    }
    Ok(())
}
