//! What one toolchain makes of a case: its contract, and the findings of the checks on it alone.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use anyhow::{Context, Result};

use crate::{
    case::{Case, RuleLines, Setting},
    check::{Decoded, Mode, Settings, Trial, golden::Policy},
    report::{Check, Done, Finding, Scope},
    toolchain::{Device, Fault, Sanitizer, Toolchain, Workbench, process},
};

/// A case, and how to compile it.
pub(crate) struct Subject {
    pub(crate) case: Case,
    pub(crate) rules: RuleLines,
    pub(crate) devices: Vec<Device>,
    pub(crate) flags: Vec<String>,
    pub(crate) timeout: Duration,
    pub(crate) sanitizer: Option<Sanitizer>,
    pub(crate) suppressions: Vec<PathBuf>,
}

type Findings = Vec<(Device, Finding)>;

/// The text of a contract, by device and unit.
pub(super) type Contracts = BTreeMap<(Device, usize), String>;

/// Why a toolchain gives no contract.
#[derive(Clone, Debug)]
pub(super) struct Obstacle {
    pub(super) reason: String,
    /// Whether it crashed or hung.
    pub(super) is_breakdown: bool,
}

pub(super) struct Observation {
    pub(super) contracts: Result<Contracts, Obstacle>,
    /// Known ones too, since a fault that is known has still begun somewhere.
    pub(super) findings: Findings,
    pub(super) has_runtime: bool,
    pub(super) sanitized: bool,
}

impl Subject {
    /// The findings of `candidate` against `reference`; without one, those of the checks that need
    /// neither a second toolchain nor a golden.
    pub(crate) fn findings(
        &self,
        candidate: &Toolchain,
        reference: Option<&Toolchain>,
        bench: &Workbench,
    ) -> Result<Findings> {
        Ok(self.conduct(candidate, reference, bench)?.0)
    }

    fn conduct(
        &self,
        candidate: &Toolchain,
        reference: Option<&Toolchain>,
        bench: &Workbench,
    ) -> Result<(Findings, Vec<Done>)> {
        let (mode, scope) = match reference {
            Some(_) => (Mode::Diff { run: false }, Scope::Both),
            None => (Mode::Test(Policy::Compare), Scope::CandidateOnly),
        };
        let settings = Settings {
            mode,
            flags: self.flags.clone(),
            sanitizer: self.sanitizer,
            suppressions: self.suppressions.clone(),
            allowed: Vec::new(),
        };
        let is_alone = reference.is_none();
        let reference = reference.unwrap_or(candidate);
        let trial = Trial {
            case: &self.case,
            rules: &self.rules,
            candidate: candidate.against(reference)?,
            reference: reference.clone(),
            scope,
            devices: self.devices.clone(),
            described: false,
            runs_elsewhere: false,
            settings: &settings,
            bench,
        };
        let (mut findings, mut done) = (Vec::new(), Vec::new());
        for (device, sheet) in self.devices.iter().zip(trial.conduct()?) {
            for mut finding in sheet
                .findings
                .into_iter()
                .filter(|finding| finding.check != Check::Known)
            {
                if is_alone {
                    finding.title = finding.title.replacen("the candidate ", "", 1);
                }
                findings.push((*device, finding));
            }
            done.push(sheet.done);
        }
        Ok((findings, done))
    }

    /// Or why the toolchain cannot be used at all.
    pub(super) fn observe(&self, name: &str) -> Result<Result<Observation, String>> {
        // A bench remembers what a driver said, and the next commit's has the same path.
        let bench = Workbench::new(self.timeout)?;
        let observed = Toolchain::probe(name, &bench).and_then(|toolchain| {
            anyhow::ensure!(
                toolchain.kind.reads(self.case.language),
                "it does not read the case's language"
            );
            let (findings, done) = self.conduct(&toolchain, None, &bench)?;
            Ok(Observation {
                contracts: self.contracts(&toolchain, &bench)?,
                findings,
                has_runtime: toolchain.builds_programs(),
                sanitized: done
                    .iter()
                    .any(|done| done.sanitized_compiler || done.sanitized_program),
            })
        });
        process::check_interrupt()?;
        Ok(observed.map_err(|error| format!("{error:#}")))
    }

    fn contracts(
        &self,
        toolchain: &Toolchain,
        bench: &Workbench,
    ) -> Result<Result<Contracts, Obstacle>> {
        let mut contracts = Contracts::new();
        for unit in 0..self.case.units.len() {
            let job = |device: &Device| {
                (
                    *device,
                    self.case
                        .job(Setting::new(toolchain, *device, unit), &self.flags),
                )
            };
            let jobs: Vec<_> = self.devices.iter().map(job).collect();
            for ((device, job), compilation) in
                jobs.iter().zip(toolchain.compile(bench, &jobs, None)?)
            {
                let pair = match compilation.result {
                    Ok(pair) => pair,
                    Err(failure) => {
                        return Ok(Err(Obstacle::new(
                            &failure.fault,
                            *device,
                            &compilation.stderr,
                        )));
                    }
                };
                let decoded = Decoded::compiled(&pair, job, bench)
                    .with_context(|| format!("cannot read its IR for {device}"))?;
                contracts.insert((*device, unit), decoded.contract.facts.to_string());
            }
        }
        Ok(Ok(contracts))
    }
}

impl Obstacle {
    fn new(fault: &Fault, device: Device, stderr: &str) -> Self {
        let (what, is_breakdown) = match fault {
            Fault::Rejected | Fault::Refused(_) => ("does not compile", false),
            Fault::Crashed(_) | Fault::BrokenModule => ("crashes on", true),
            Fault::TimedOut => ("times out on", true),
        };
        let error = stderr.lines().find(|line| line.contains("error"));
        let error = error.map(|line| format!(": {line}")).unwrap_or_default();
        Self {
            reason: format!("it {what} the case for {device}{error}"),
            is_breakdown,
        }
    }
}
