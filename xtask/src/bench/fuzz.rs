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
fn campaign(bench: &Bench, name: &str, options: &[&str], known: Option<&Path>) -> Result<f64> {
    let log = bench.scratch.join(format!("{name}.log"));
    let mut command = Command::new(&bench.programs.offcheck);
    command.args(["fuzz", "--seed", FIRST_SEED]).args(options);
    command.arg("--out").arg(bench.scratch.join(name));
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
    let singly = ["--profile", "entries", "--count", "200", "--tests", "1"];
    let baseline = campaign(bench, "baseline", &singly, None)?;
    let known = crate::workspace()?.join("ci/faults.toml");
    for (profile, count) in [("maps", "20"), ("parallel", "20"), ("units", "10")] {
        let options = ["--profile", profile, "--count", count];
        let rate = campaign(bench, profile, &options, Some(&known))?;
        bench.ratio(
            &format!("regions per CPU-second, {profile} / entries with one test to a program"),
            rate / baseline,
            Goal::AtLeast(5.0),
        );
    }
    Ok(())
}
