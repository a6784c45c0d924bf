//! How many target regions a campaign checks for each second of CPU time.

use std::{
    fs::{self, File},
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, Result};

use super::{Bench, Goal, measure::Cost};

/// The known faults were not collected on these seeds.
const FIRST_SEED: &str = "6001";

/// Runs a campaign with the default toolchains and devices, and returns its regions per CPU-second.
fn campaign(bench: &Bench, profile: &str, count: u32, known: Option<&Path>) -> Result<f64> {
    let name = format!("{profile}{}", if known.is_some() { "-known" } else { "" });
    let log = bench.scratch.join(format!("{name}.log"));
    let mut command = Command::new(&bench.programs.offcheck);
    command.args(["fuzz", "--profile", profile, "--count", &count.to_string()]);
    command.args(["--seed", FIRST_SEED]);
    command.arg("--out").arg(bench.scratch.join(&name));
    if let Some(known) = known {
        command.arg("--known").arg(known);
    }
    let (cost, status) =
        Cost::with_status(command.stderr(Stdio::null()), File::create(&log)?.into())?;
    let text = fs::read_to_string(&log)?;
    let regions = text
        .lines()
        .find_map(|line| line.split_once(" regions checked")?.0.parse::<u32>().ok());
    let regions = regions.with_context(|| format!("{command:?}: {status}\n{text}"))?;
    let shrunk = text.matches("\n  case: ").count();
    cost.print(&format!("{name}: {regions} regions, {shrunk} shrunk"));
    Ok(f64::from(regions) / cost.cpu)
}

pub(super) fn run(bench: &mut Bench) -> Result<()> {
    let entries = campaign(bench, "entries", 200, None)?;
    // The other profiles are told the known faults, so this shows how much that alone gains.
    let found = bench.scratch.join("entries/faults.toml");
    campaign(bench, "entries", 40, Some(&found))?;
    let known = crate::workspace()?.join("ci/faults.toml");
    for (profile, count) in [("maps", 20), ("parallel", 20), ("units", 10)] {
        let rate = campaign(bench, profile, count, Some(&known))?;
        bench.ratio(
            &format!("regions per CPU-second, {profile} / entries"),
            rate / entries,
            Goal::AtLeast(5.0),
        );
    }
    Ok(())
}
