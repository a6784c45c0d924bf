//! The wall time, CPU time and peak memory of commands.

use std::{
    fmt,
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

/// What a command cost, with the processes that it waited for.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cost {
    /// Elapsed seconds.
    pub(super) wall: f64,
    /// User and system seconds.
    pub(super) cpu: f64,
    /// The resident size of the largest process, in megabytes.
    pub(super) peak: f64,
}

impl Cost {
    /// Runs `command` with its standard output discarded. It must succeed.
    pub(super) fn of(command: &mut Command) -> Result<Self> {
        let start = Instant::now();
        let child = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn();
        let ended = child
            .and_then(|mut child| child.wait4())
            .with_context(|| format!("cannot run {command:?}"))?;
        let wall = start.elapsed().as_secs_f64();
        ensure!(ended.status.success(), "{command:?}: {}", ended.status);
        Ok(Self {
            wall,
            cpu: (ended.rusage.utime + ended.rusage.stime).as_secs_f64(),
            peak: ended.rusage.maxrss as f64 / 1e6,
        })
    }

    /// Runs `commands` one after the other: their times add up, and the largest peak counts.
    pub(super) fn of_all(commands: &mut [Command]) -> Result<Self> {
        commands
            .iter_mut()
            .try_fold(Self::default(), |sum, command| {
                let cost = Self::of(command)?;
                Ok(Self {
                    wall: sum.wall + cost.wall,
                    cpu: sum.cpu + cost.cpu,
                    peak: sum.peak.max(cost.peak),
                })
            })
    }

    /// The median cost of each rival, a sequence of commands, over `rounds` runs.
    ///
    /// The rivals take turns, so that a change in the machine's load hits them alike.
    pub(super) fn medians<const N: usize>(
        rounds: usize,
        mut rivals: [&mut [Command]; N],
    ) -> Result<[Self; N]> {
        let mut samples = [const { Vec::new() }; N];
        for _ in 0..rounds {
            for (commands, costs) in rivals.iter_mut().zip(&mut samples) {
                costs.push(Self::of_all(commands)?);
            }
        }
        Ok(samples.map(|costs| Self {
            wall: median(costs.iter().map(|cost| cost.wall)),
            cpu: median(costs.iter().map(|cost| cost.cpu)),
            peak: median(costs.iter().map(|cost| cost.peak)),
        }))
    }

    /// Prints the cost on a line that starts with `what`.
    pub(super) fn print(self, what: &str) {
        println!("  {what:<36}{self}");
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { wall, cpu, peak } = self;
        write!(
            formatter,
            "{wall:>8.3} s wall{cpu:>9.3} s CPU{peak:>7.0} MB"
        )
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::{Cost, median};

    #[test]
    fn a_failing_command_gives_no_figure() {
        assert!(Cost::of(&mut Command::new("false")).is_err());
        assert!(Cost::of(&mut Command::new("true")).unwrap().peak > 0.0);
    }

    #[test]
    fn the_median_ignores_an_outlier() {
        assert_eq!(median([90.0, 1.0, 2.0].into_iter()), 2.0);
    }
}
