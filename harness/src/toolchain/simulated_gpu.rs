//! Runs programs on offgpu's simulated NVIDIA GPU, and reads what its checks found.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::{
    Checks, Execution, Executor, Kind, Runnable, SanitizerReport, Target, Toolchain, Workbench,
    executor, machine, probe, process::Output,
};
use crate::model::{Device, DeviceRuntime, Ending, Gpu, GpuKind, Severity, ToolchainRecord};

const REPORT_VERSION: u64 = 1;

fn check_flags(with_host: bool) -> [&'static str; 2] {
    ["--check", if with_host { "all" } else { "kernels" }]
}

/// The offgpu program.
#[derive(Clone, Debug)]
pub(crate) struct Simulator {
    pub(super) path: PathBuf,
    version: String,
    /// What it says of NVIDIA's own tools, with which it builds if they are installed.
    pub(super) tools: String,
}

impl Simulator {
    pub(crate) const NAME: &str = "offgpu";

    fn find(bench: &Workbench) -> Result<Self> {
        let path = probe::locate(Self::NAME)?;
        let output = bench.ask(Command::new(&path).arg("--version"))?;
        let version = output.stdout.lines().next().unwrap_or_default().to_owned();
        ensure!(
            output.ending == Ending::SUCCESS && version.starts_with(Self::NAME),
            "{} is not offgpu: its --version says `{version}`",
            path.display()
        );
        let tools = bench.ask(Command::new(&path).arg("tools"))?.stdout;
        Ok(Self {
            path,
            version,
            tools,
        })
    }

    /// The start of a command that runs the toolchain's driver with the stand-ins for NVIDIA's tools.
    pub(super) fn driver(
        &self,
        toolchain: &Toolchain,
        bench: &Workbench,
        is_instrumented: bool,
    ) -> Command {
        let mut command = Command::new(&self.path);
        command
            .args(["run", "--quiet"])
            .args(check_flags(is_instrumented));
        // offgpu cannot tell which clang is behind offemit or a script.
        let front_end = toolchain.identity(bench).front_end.clone();
        let clang = toolchain.linker().or(front_end);
        if let Some(clang) = clang.filter(|_| toolchain.kind != Kind::Flang) {
            command.arg("--toolchain").arg(clang);
        }
        command.arg("--");
        command
    }

    /// offgpu's own failure during a build says nothing about the toolchain, so it is an error.
    pub(super) fn check_build(output: &Output) -> Result<()> {
        if let Ending::Exited(125..=127) = output.ending {
            bail!(
                "offgpu could not run the build: {}",
                output.stderr.trim_end()
            );
        }
        Ok(())
    }

    /// What offgpu's `ptxas` or `nvlink` said that it lacks, in the output of a failed build.
    pub(crate) fn refusal(stderr: &str) -> Option<&str> {
        let undefined = stderr
            .lines()
            .filter_map(|line| Some(&line[line.find("undefined reference to ")?..]));
        let (lacking, missing): (Vec<_>, Vec<_>) =
            undefined.partition(|line| line.ends_with("stand-in device runtime lacks it"));
        match stderr.find("offgpu does not ") {
            Some(start) => stderr[start..].lines().next(),
            // Any other undefined name is the compiler's fault, or the program's.
            None => lacking.first().copied().filter(|_| missing.is_empty()),
        }
    }

    pub(crate) fn record(&self) -> Result<ToolchainRecord> {
        let bytes =
            fs::read(&self.path).with_context(|| format!("cannot read {}", self.path.display()))?;
        Ok(ToolchainRecord {
            path: self.path.display().to_string(),
            version: self.version.clone(),
            hash: blake3::hash(&bytes).to_string(),
        })
    }
}

#[derive(Default)]
pub(super) struct SimulatedGpu(OnceLock<Simulator>);

impl SimulatedGpu {
    fn simulator(&self, bench: &Workbench) -> Result<&Simulator> {
        if let Some(known) = self.0.get() {
            return Ok(known);
        }
        let found = Simulator::find(bench)?;
        Ok(self.0.get_or_init(|| found))
    }
}

impl Executor for SimulatedGpu {
    fn serves(&self, device: Device, gpu: GpuKind) -> bool {
        (device, gpu) == (Device::Nvptx64, GpuKind::Simulated)
    }

    fn target(&self, bench: &Workbench) -> Result<Result<Target, String>> {
        Ok(Ok(Target::SimulatedGpu(self.simulator(bench)?.clone())))
    }

    fn run(&self, program: &Runnable, bench: &Workbench, checks: Checks<'_>) -> Result<Execution> {
        let (simulator, folder) = (self.simulator(bench)?, bench.folder()?);
        let file = folder.path().join("report.json");
        let start = |name: &Path| {
            let mut command = Command::new(&simulator.path);
            // offcheck counts the launches itself.
            command
                .args(["run", "--quiet", "--allow-no-launch", "--report"])
                .arg(&file);
            command.args(check_flags(matches!(checks, Checks::WithHost)));

            command.arg("--").arg(name);
            command
        };
        let mut execution = executor::run(program, bench, checks, start)?;
        let Output { ending, stderr, .. } = &execution.output;
        let mut gpu = Gpu {
            kind: GpuKind::Simulated,
            architecture: Device::Nvptx64.architecture().unwrap_or_default().into(),
            runtimes: BTreeSet::new(),
        };
        // offgpu was killed with the program, before it could write.
        if ending.is_timeout() {
            execution.gpu = (execution.launches > 0).then_some(gpu);
            return Ok(execution);
        }
        machine::check_space(folder.path())?;
        let text = fs::read_to_string(&file)
            .ok()
            .with_context(|| format!("offgpu {ending}, and wrote no report\n{stderr}"))?;
        let stored = read(&text).context("cannot read the report of offgpu")?;
        // The trace also shows launches on any other device.
        execution.launches = execution.launches.min(stored.launches);
        gpu.runtimes = stored.runtimes;
        execution.not_checked = stored.not_checked;
        execution.gpu = (stored.launches > 0 || !stored.reports.is_empty()).then_some(gpu);
        for report in stored.reports {
            if report.check == "unsupported" {
                let headline = report.headline.clone();
                execution.unsimulated.get_or_insert(SanitizerReport {
                    headline,
                    ..report.into()
                });
            } else {
                execution.reports.push(report.into());
            }
        }
        Ok(execution)
    }
}

/// What `offgpu run --report` writes, as far as offcheck reads it.
#[derive(Deserialize)]
struct Stored {
    launches: usize,
    runtimes: BTreeSet<DeviceRuntime>,
    reports: Vec<StoredReport>,
    #[serde(default)]
    not_checked: Vec<String>,
}

#[derive(Deserialize)]
struct StoredReport {
    severity: StoredSeverity,
    check: String,
    headline: String,
    text: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredSeverity {
    Error,
    Warning,
    Runtime,
}

fn read(text: &str) -> Result<Stored> {
    let value: serde_json::Value = serde_json::from_str(text)?;
    ensure!(
        value["version"] == REPORT_VERSION,
        "it has version {}, and this offcheck reads version {REPORT_VERSION}",
        value["version"]
    );
    Ok(serde_json::from_value(value)?)
}

impl From<StoredReport> for SanitizerReport {
    fn from(stored: StoredReport) -> Self {
        Self {
            process: "the program".to_owned(),
            devices: Vec::new(),
            severity: match stored.severity {
                StoredSeverity::Error => Severity::Error,
                StoredSeverity::Warning => Severity::Warning,
                StoredSeverity::Runtime => Severity::Note,
            },
            // Unlike offgpu's headline, the name of the check has no sizes or addresses.
            headline: stored.check,
            text: stored.text.trim_end().to_owned(),
        }
    }
}
