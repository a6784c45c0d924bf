//! What one toolchain makes of a case: its contracts, and the findings of the checks on it alone.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Result, ensure};

use super::result::ProgramResult;
use crate::{
    case::Case,
    engine::{Judgement, Plan, Settings},
    model::{Cause, CompileFault, Device, Ending, Finding, ProgramFault, Sanitized, Step},
    toolchain::{Execution, Workbench, process},
};

/// A case, and how to check it.
pub(crate) struct BisectedCase {
    pub(crate) case: Case,
    pub(crate) devices: Vec<Device>,
    pub(crate) settings: Settings,
    pub(crate) timeout: Duration,
}

/// Why a toolchain gives no contract.
#[derive(Clone, Debug)]
pub(super) struct Obstacle {
    pub(super) reason: String,
    /// Whether the compiler crashed or hung.
    pub(super) is_breakdown: bool,
}

/// The case as one toolchain or commit compiles it.
pub(super) struct Sample {
    /// The text of each contract, by device and unit.
    pub(super) contracts: Result<BTreeMap<(Device, usize), String>, Obstacle>,
    /// Known findings are included, since a known fault also has a first bad commit.
    pub(super) findings: Vec<(Device, Finding)>,
    /// What its program does on each device, or why that is not known. Only `--run` fills this in.
    pub(super) results: BTreeMap<Device, Result<ProgramResult, String>>,
    /// With `--run`: how its program fails on the first device where it does.
    pub(super) failed_run: Option<String>,
    pub(super) has_runtime: bool,
    pub(super) sanitized: bool,
}

impl BisectedCase {
    /// Returns the toolchain's sample, or the reason why it cannot be used at all.
    pub(super) fn observe(&self, name: &str) -> Result<Result<Sample, String>> {
        // A workbench caches a driver's answers, and every commit's driver has the same path, so
        // each sample needs a new one.
        let sample = self.sample(name, &Workbench::new(self.timeout)?);
        process::check_interrupt()?;
        Ok(sample.map_err(|error| format!("{error:#}")))
    }

    fn sample(&self, name: &str, bench: &Workbench) -> Result<Sample> {
        let toolchain = bench.toolchain(name)?;
        ensure!(
            self.case.is_read_by(toolchain.kind),
            "it does not read the case's language"
        );
        let mut settings = self.settings.clone();
        settings.keeps_contracts = true;
        let mut sample = Sample {
            contracts: Ok(BTreeMap::new()),
            findings: Vec::new(),
            results: BTreeMap::new(),
            failed_run: None,
            has_runtime: toolchain.builds_programs(),
            sanitized: false,
        };
        let mut plan = Plan::new(
            &self.case,
            &toolchain,
            None,
            &self.devices,
            &settings,
            bench,
        )?;
        if settings.only_runs {
            plan = plan.on_each_device();
        }
        for Judgement {
            device,
            outcome,
            contracts,
            runs,
            jumped,
        } in plan.judge()?
        {
            if settings.keeps_runs {
                let why = |reason: &str| match outcome.findings.first().filter(|_| runs.is_empty())
                {
                    Some(finding) => format!("{}\n{}", finding.cause.title(), finding.detail),
                    None => reason.to_owned(),
                };
                if let Some(failure) = runs.iter().find_map(failure_of) {
                    sample
                        .failed_run
                        .get_or_insert(format!("on {device}, its program {failure}"));
                }
                sample.results.insert(
                    device,
                    ProgramResult::of(&runs, jumped, plan.leeway(device)).map_err(why),
                );
            }
            match &mut sample.contracts {
                Ok(all) if contracts.len() == self.case.units.len() => {
                    all.extend(
                        contracts
                            .into_iter()
                            .enumerate()
                            .map(|(unit, text)| ((device, unit), text)),
                    );
                }
                Ok(_) => sample.contracts = Err(Obstacle::new(&outcome.findings, device)),
                Err(_) => {}
            }
            sample.sanitized |= [Sanitized::Compiler, Sanitized::Program]
                .into_iter()
                .any(|target| outcome.coverage.ran(Step::Sanitize(target)));
            sample.findings.extend(
                outcome
                    .findings
                    .into_iter()
                    .map(|finding| (device, finding)),
            );
        }
        Ok(sample)
    }
}

fn failure_of(run: &Execution) -> Option<String> {
    let fault = match run.first_error() {
        Some(report) => ProgramFault::OnGpu(report.headline.clone()),
        None if run.output.ending != Ending::SUCCESS => ProgramFault::Ended(run.output.ending),
        None if run.launches == 0 => ProgramFault::NoLaunch,
        None => return None,
    };
    Some(fault.describe())
}

impl Obstacle {
    /// Without a compile finding, the case expected the failure, which is then a rejection.
    fn new(findings: &[Finding], device: Device) -> Self {
        let failure = findings.iter().find_map(|finding| match &finding.cause {
            Cause::Compile { fault, .. } => Some((fault, finding.detail.as_str())),
            _ => None,
        });
        let (fault, said) = failure.unwrap_or((&CompileFault::Rejected, ""));
        let (what, is_breakdown) = match fault {
            CompileFault::Crashed(_) | CompileFault::BrokenModule => ("crashes on", true),
            CompileFault::TimedOut(_) => ("times out on", true),
            _ => ("does not compile", false),
        };
        let error = said.lines().find(|line| line.contains("error"));
        let error = error.map(|line| format!(": {line}")).unwrap_or_default();
        Self {
            reason: format!("it {what} the case for {device}{error}"),
            is_breakdown,
        }
    }
}
