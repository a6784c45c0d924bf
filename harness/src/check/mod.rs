//! The checks, a file each, and the order in which a case goes through them.

pub(crate) mod audit;
mod decoded;
mod diagnostics;
pub(crate) mod diff;
mod execute;
pub(crate) mod golden;
mod known;
mod limit;
mod rules;
mod sanitize;
mod spelling;
mod text_diff;
#[path = "../engine/texts.rs"]
pub(crate) mod texts;

use std::{fmt, path::PathBuf, rc::Rc};

use anyhow::{Context, Result};

pub(crate) use decoded::Decoded;
pub(crate) use diagnostics::failure;
pub(crate) use known::allow;

use crate::{
    case::{Case, Glob, RuleLines, Setting},
    report::{Check, Done, Finding, Scope},
    toolchain::{Compilation, Device, Job, Sanitizer, Toolchain, Watch, Workbench},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Compare the toolchains, and with `run` their programs.
    Diff { run: bool },
    /// Also check rules and goldens, and run the cases that say so.
    Test(golden::Policy),
}

/// What holds for every case of a run.
pub(crate) struct Settings {
    pub(crate) mode: Mode,
    /// From the command line, for every compile.
    pub(crate) flags: Vec<String>,
    pub(crate) sanitizer: Option<Sanitizer>,
    pub(crate) suppressions: Vec<PathBuf>,
    pub(crate) allowed: Vec<Glob>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Reference,
    Candidate,
}

impl fmt::Display for Role {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Reference => "reference",
            Self::Candidate => "candidate",
        })
    }
}

/// One case with one reference, on each of its devices.
pub(crate) struct Trial<'r> {
    pub(crate) case: &'r Case,
    pub(crate) rules: &'r RuleLines,
    pub(crate) reference: Toolchain,
    pub(crate) candidate: Toolchain,
    pub(crate) scope: Scope,
    pub(crate) devices: Vec<Device>,
    /// Whether the case's known divergences describe this candidate.
    pub(crate) described: bool,
    /// Whether another reference of the corpus runs the programs, so that this one need not.
    pub(crate) runs_elsewhere: bool,
    pub(crate) settings: &'r Settings,
    pub(crate) bench: &'r Workbench,
}

/// What the checks saw on one device.
#[derive(Default)]
pub(crate) struct Sheet {
    pub(crate) findings: Vec<Finding>,
    pub(crate) done: Done,
    /// Each role's units, until the audit has seen them all.
    audited: [Vec<(crate::audit::Unit, Job)>; 2],
    /// Whose compile failed, expectedly or not.
    failed: Vec<Role>,
    /// Whether ASan ended the candidate, which explains whatever else went wrong with it.
    aborted: bool,
    /// Whether the host module launches kernels.
    has_launches: bool,
    /// Whether it starts threads or tasks, whose events may come in any order.
    concurrent: bool,
}

impl Trial<'_> {
    /// A sheet for each device.
    pub(crate) fn conduct(&self) -> Result<Vec<Sheet>> {
        let mut sheets: Vec<_> = self.devices.iter().map(|_| Sheet::default()).collect();
        if self.scope == Scope::ReferenceOnly && !self.is_test() {
            let title = format!(
                "{} does not read this language, so nothing was compared",
                self.candidate
            );
            for sheet in &mut sheets {
                sheet
                    .findings
                    .push(Finding::skipped(Check::Compile, "language", &title));
                allow(&self.settings.allowed, &mut sheet.findings);
            }
            return Ok(sheets);
        }
        for unit in 0..self.case.units.len() {
            let watch = sanitize::built_in(self)?;
            let compile = |role, watch| {
                self.takes_part(role)
                    .then(|| self.compile(role, unit, watch))
                    .transpose()
            };
            let (expected, found) = rayon::join(
                || compile(Role::Reference, None),
                || compile(Role::Candidate, watch.as_ref()),
            );
            let (mut expected, mut found) = (
                expected?.into_iter().flatten(),
                found?.into_iter().flatten(),
            );
            sanitize::compiler(self, unit, watch.as_ref(), &mut sheets)?;
            for (&device, sheet) in self.devices.iter().zip(&mut sheets) {
                let found = found.next().filter(|_| !sheet.aborted);
                self.examine(device, unit, [expected.next(), found], sheet)?;
            }
        }
        for (&device, sheet) in self.devices.iter().zip(&mut sheets) {
            if device == Device::X86_64 {
                execute::check(self, sheet)?;
            }
            audit::check(self, device, sheet);
            known::apply(self, device, sheet);
        }
        Ok(sheets)
    }

    /// The checks on one unit's IR. `compilations` holds the reference's, then the candidate's.
    fn examine(
        &self,
        device: Device,
        unit: usize,
        compilations: [Option<Compilation>; 2],
        sheet: &mut Sheet,
    ) -> Result<()> {
        diagnostics::check(self, device, unit, &compilations, sheet)?;
        let mut decoded: [Option<Rc<Decoded<'_>>>; 2] = [None, None];
        let pairs = compilations
            .each_ref()
            .map(|compilation| compilation.as_ref()?.result.as_ref().ok());
        // Most patches leave most files' IR as it was, byte for byte.
        let is_unchanged = matches!(pairs, [Some(old), Some(new)] if old.is_same_as(new));
        let depth = diff::Depth::between(&self.reference, &self.candidate);
        for role in [Role::Reference, Role::Candidate] {
            let Some(compilation) = &compilations[role as usize] else {
                continue;
            };
            let Ok(pair) = &compilation.result else {
                sheet.failed.push(role);
                continue;
            };
            let toolchain = self.toolchain(role);
            let job = self.job(role, device, unit);
            let unreadable = || format!("cannot read the IR of {toolchain} for {device}");
            let modules = match &decoded[Role::Reference as usize] {
                Some(same) if is_unchanged => Rc::clone(same),
                _ => Rc::new(
                    Decoded::for_diff(pair, &job, self.bench, depth).with_context(unreadable)?,
                ),
            };
            if self.is_test() {
                let texts = texts::JobTexts::new(Some(toolchain), self.bench, job.clone(), device);
                let audited = modules.audit(&texts).with_context(unreadable)?;
                texts.finish()?;
                sheet.audited[role as usize].extend(audited.map(|unit| (unit, job.clone())));
            }
            rules::check_ir(
                self,
                role,
                Setting::new(toolchain, device, unit),
                &modules,
                sheet,
            )?;
            sheet.has_launches |= modules.contract.facts.has_kind("launch");
            sheet.concurrent |= modules.is_concurrent();
            decoded[role as usize] = Some(modules);
        }
        if let (Mode::Test(policy), Some(compilation)) =
            (self.settings.mode, &compilations[Role::Reference as usize])
        {
            golden::check(
                self,
                policy,
                device,
                unit,
                compilation,
                decoded[Role::Reference as usize].as_deref(),
                sheet,
            )?;
        }
        if let [Some(expected), Some(found)] = &decoded {
            let mut findings = if is_unchanged {
                Vec::new()
            } else {
                diff::compare(expected, found, depth)?
            };
            limit::apply(
                self,
                device,
                [&expected.contract, &found.contract],
                &mut findings,
            );
            if unit > 0 {
                for finding in &mut findings {
                    finding.line = None;
                    finding.about = Some(format!(
                        "{} (unit {})",
                        finding.about.as_deref().unwrap_or("the module"),
                        unit + 1
                    ));
                }
            }
            // Moving the few earlier findings costs less than moving thousands.
            findings.splice(..0, sheet.findings.drain(..));
            sheet.findings = findings;
            sheet.done.compared = true;
        }
        Ok(())
    }

    fn is_test(&self) -> bool {
        matches!(self.settings.mode, Mode::Test(_))
    }

    fn takes_part(&self, role: Role) -> bool {
        !matches!(
            (self.scope, role),
            (Scope::ReferenceOnly, Role::Candidate) | (Scope::CandidateOnly, Role::Reference)
        )
    }

    fn toolchain(&self, role: Role) -> &Toolchain {
        match role {
            Role::Reference => &self.reference,
            Role::Candidate => &self.candidate,
        }
    }

    /// Such as "the reference clang-22".
    fn who(&self, role: Role) -> String {
        format!("the {role} {}", self.toolchain(role))
    }

    fn job(&self, role: Role, device: Device, unit: usize) -> Job {
        let mut job = self.case.job(
            Setting::new(self.toolchain(role), device, unit),
            &self.settings.flags,
        );
        if self.scope != Scope::CandidateOnly {
            job.offemit_flags.clear();
        }
        job
    }

    fn compile(&self, role: Role, unit: usize, watch: Option<&Watch>) -> Result<Vec<Compilation>> {
        let jobs: Vec<_> = self
            .devices
            .iter()
            .map(|&device| (device, self.job(role, device, unit)))
            .collect();
        self.toolchain(role).compile(self.bench, &jobs, watch)
    }
}
