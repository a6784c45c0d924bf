//! The wall time, CPU time and peak memory of commands.

use std::{
    fmt, fs,
    process::{Command, ExitStatus, Stdio},
    thread,
    time::{Duration, Instant},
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
        Self::allowing(command, &[0])
    }

    /// Like [`Self::of`], for a command that must exit with one of `statuses`.
    pub(super) fn allowing(command: &mut Command, statuses: &[i32]) -> Result<Self> {
        let (cost, status) = Self::with_status(command, Stdio::null())?;
        ensure!(
            status.code().is_some_and(|code| statuses.contains(&code)),
            "{command:?}: {status}"
        );
        Ok(cost)
    }

    /// Runs `command`, whose standard output goes to `stdout`.
    pub(super) fn with_status(command: &mut Command, stdout: Stdio) -> Result<(Self, ExitStatus)> {
        let start = Instant::now();
        let child = command.stdin(Stdio::null()).stdout(stdout).spawn();
        let ended = child
            .and_then(|mut child| child.wait4())
            .with_context(|| format!("cannot run {command:?}"))?;
        let cost = Self {
            wall: start.elapsed().as_secs_f64(),
            cpu: (ended.rusage.utime + ended.rusage.stime).as_secs_f64(),
            peak: ended.rusage.maxrss as f64 / 1e6,
        };
        Ok((cost, ended.status))
    }

    /// Runs `commands` one after the other.
    pub(super) fn of_all(commands: &mut [Command]) -> Result<Self> {
        let costs: Result<Vec<_>> = commands.iter_mut().map(Self::of).collect();
        Ok(Self::sum(&costs?))
    }

    /// Times add up, and the largest peak counts.
    pub(super) fn sum(costs: &[Self]) -> Self {
        Self {
            wall: costs.iter().map(|cost| cost.wall).sum(),
            cpu: costs.iter().map(|cost| cost.cpu).sum(),
            peak: costs.iter().map(|cost| cost.peak).fold(0.0, f64::max),
        }
    }

    pub(super) fn median(costs: &[Self]) -> Self {
        Self {
            wall: median(costs.iter().map(|cost| cost.wall)),
            cpu: median(costs.iter().map(|cost| cost.cpu)),
            peak: median(costs.iter().map(|cost| cost.peak)),
        }
    }

    /// The median cost of each sequence of commands over `rounds` runs.
    ///
    /// The sequences take turns, so that a change in the machine's load affects them alike.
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
        Ok(samples.map(|costs| Self::median(&costs)))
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

/// A process's own cost, apart from that of its children.
pub(super) struct Share {
    pub(super) own: Cost,
    children_cpu: f64,
}

impl Share {
    pub(super) fn ratio(&self) -> f64 {
        self.own.cpu / self.children_cpu
    }

    /// Runs `command`, which must exit with `status`. Only /proc tells the two costs apart.
    pub(super) fn of(command: &mut Command, status: i32) -> Result<Self> {
        /// The unit of times in /proc, on every kernel that runs x86_64 programs.
        const TICKS: f64 = 100.0;
        let start = Instant::now();
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn()?;
        let read = |name: &str| fs::read_to_string(format!("/proc/{}/{name}", child.id()));
        let mut peak = 0.0;
        let times: Vec<f64> = loop {
            // The peak memory is lost when the process ends, but its times remain until it is
            // reaped.
            let mark = read("status")?.lines().find_map(|line| {
                line.strip_prefix("VmHWM:")?
                    .trim()
                    .strip_suffix(" kB")?
                    .parse::<f64>()
                    .ok()
            });
            peak = mark.map_or(peak, |kilobytes| kilobytes * 1024.0 / 1e6);
            if let Some((_, fields)) = read("stat")?.rsplit_once(") Z ") {
                break fields
                    .split(' ')
                    .skip(10)
                    .take(4)
                    .map(str::parse)
                    .collect::<Result<_, _>>()?;
            }
            thread::sleep(Duration::from_millis(10));
        };
        let ended = child.wait()?;
        ensure!(ended.code() == Some(status), "{command:?}: {ended}");
        let [own, children] = [0, 2].map(|user| (times[user] + times[user + 1]) / TICKS);
        Ok(Self {
            own: Cost {
                wall: start.elapsed().as_secs_f64(),
                cpu: own,
                peak,
            },
            children_cpu: children,
        })
    }
}

pub(super) fn median(values: impl Iterator<Item = f64>) -> f64 {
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
