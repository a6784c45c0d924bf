//! Decides whether a program is well defined, so that its result can be taken as the right one.
//!
//! Deleting code easily leaves a read of unwritten memory, which two compilers may then print
//! differently. No one checker sees all such faults:
//!
//! - offgpu follows a kernel's accesses, but not what the host does with the bytes that come back;
//! - ASan knows the bounds of variables, but not what was written;
//! - valgrind follows unwritten bits through the host, the transfers and the x86_64 device alike.
//!
//! So a program for a GPU is also built for the x86_64 device, and checked there.

use anyhow::Result;

use crate::{
    case::Case,
    engine::{Judgement, Mode, Plan, Settings},
    model::{
        Cause, Class, Device, Ending, Finding, Leeway, ProgramFault, Sanitized, Sanitizer, Step,
        is_stale_copy,
    },
    toolchain::{Execution, Kind, Toolchain, Workbench, process::Output},
};

/// How much longer than the program itself its run under a sanitizer may take.
pub(super) const SLOWDOWN: u32 = 12;

/// A case's program, as one toolchain builds it for one device.
pub(crate) struct Program<'p> {
    pub(crate) case: &'p Case,
    pub(crate) toolchain: &'p Toolchain,
    pub(crate) device: Device,
    pub(crate) flags: &'p [String],
    pub(crate) bench: &'p Workbench,
}

/// What a program did in several runs.
pub(crate) struct Runs {
    /// This is empty if the program does not build.
    pub(crate) executions: Vec<Execution>,
    pub(crate) leeway: Leeway,
    findings: Vec<Finding>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stream {
    Output,
    Error,
}

impl Stream {
    pub(crate) const BOTH: [Self; 2] = [Self::Output, Self::Error];

    pub(crate) fn of(self, output: &Output) -> &str {
        match self {
            Self::Output => &output.stdout,
            Self::Error => &output.stderr,
        }
    }
}

impl Runs {
    pub(crate) fn is_ignored(&self, line: &str) -> bool {
        let mut patterns = self.leeway.ignored.iter();
        patterns.any(|pattern| pattern.is_match(line))
    }

    /// The first line that is not the same in every run, and that the case does not ignore.
    pub(crate) fn varying_line(&self, stream: Stream) -> Option<&str> {
        let mut texts = self.executions.iter().map(|execution| {
            let lines = stream.of(&execution.output).lines();
            Vec::from_iter(lines.filter(|line| !self.is_ignored(line)))
        });
        let first = texts.next()?;
        texts.find_map(|other| {
            let place = (0..first.len().max(other.len()))
                .find(|&place| first.get(place) != other.get(place))?;
            first.get(place).or(other.get(place)).copied()
        })
    }

    pub(super) fn vary(&self) -> bool {
        let mut streams = Stream::BOTH.into_iter();
        streams.any(|stream| self.varying_line(stream).is_some())
    }
}

impl Program<'_> {
    pub(crate) fn runs(&self) -> Result<Runs> {
        let mut settings = self.settings();
        settings.keeps_runs = true;
        let plan = self.plan(self.device, &settings, self.bench)?;
        let mut runs = Runs {
            executions: Vec::new(),
            leeway: plan.leeway(self.device),
            findings: Vec::new(),
        };
        for judgement in plan.judge()? {
            runs.executions.extend(judgement.runs);
            runs.findings.extend(judgement.outcome.findings);
        }
        Ok(runs)
    }

    /// Why the program cannot be trusted, given its `runs`. The slowest checks come last.
    pub(crate) fn doubt(&self, runs: &Runs) -> Result<Option<String>> {
        if let Some(doubt) = self.doubt_about_ending(runs) {
            return Ok(Some(doubt));
        }
        let bench = Workbench::new(self.bench.timeout.saturating_mul(SLOWDOWN))?;
        let host_checker = self.host_checker()?;
        for sanitizer in [Sanitizer::Gpu, Sanitizer::Asan, Sanitizer::Valgrind] {
            let checker = match sanitizer {
                Sanitizer::Gpu => Some(self.toolchain).filter(|_| self.device.is_gpu()),
                Sanitizer::Asan => host_checker.as_ref().filter(|own| own.kind != Kind::Flang),
                Sanitizer::Valgrind => host_checker.as_ref(),
            };
            if let Some(toolchain) = checker
                && let Some(doubt) = (Program { toolchain, ..*self }).doubt_of(sanitizer, &bench)?
            {
                return Ok(Some(doubt));
            }
        }
        Ok(None)
    }

    /// What builds the program for the x86_64 device. GCC has none, so offemit serves for C and C++.
    fn host_checker(&self) -> Result<Option<Toolchain>> {
        Ok(match self.toolchain.kind {
            Kind::Gcc => Some(self.bench.toolchain(Kind::Offemit.name())?),
            Kind::Gfortran => None,
            _ => Some(self.toolchain.clone()),
        })
    }

    /// Every run must launch a kernel and exit with 0.
    pub(crate) fn doubt_about_ending(&self, runs: &Runs) -> Option<String> {
        if let Some(finding) = runs.findings.iter().find(|finding| is_grave(finding)) {
            return Some(finding.cause.title());
        }
        let ends_well = |run: &Execution| {
            run.output.ending == Ending::SUCCESS && run.launches > 0 && run.first_error().is_none()
        };
        (runs.executions.is_empty() || !runs.executions.iter().all(ends_well)).then(|| {
            let toolchain = self.toolchain;
            format!("the program of {toolchain} does not launch a kernel and exit with 0")
        })
    }

    fn doubt_of(&self, sanitizer: Sanitizer, bench: &Workbench) -> Result<Option<String>> {
        let device = sanitizer.device();
        let mut settings = self.settings().sanitized(Some(sanitizer), &[])?;
        if !device.is_gpu() {
            // The optimizer deletes the very accesses that are undefined.
            settings.flags.push("-O0".to_owned());
        }
        // A program that expects a GPU's teams and threads may say so in its exit status.
        let is_expected = |finding: &Finding| {
            device != self.device
                && matches!(
                    finding.cause,
                    Cause::Program {
                        fault: ProgramFault::Ended(Ending::Exited(_))
                            | ProgramFault::Launches { .. },
                        ..
                    }
                )
        };
        let mut has_run = false;
        for Judgement { outcome, .. } in self.plan(device, &settings, bench)?.judge()? {
            let mut findings = outcome.findings.iter();
            if let Some(finding) = findings.find(|found| is_grave(found) && !is_expected(found)) {
                return Ok(Some(format!("on {device}, {}", finding.cause.title())));
            }
            has_run |= outcome.coverage.ran(Step::Sanitize(Sanitized::Program));
        }
        Ok((!has_run).then(|| {
            let tool = sanitizer.tool();
            let toolchain = self.toolchain;
            format!("on {device}, {tool} could not check the program of {toolchain}")
        }))
    }

    fn settings(&self) -> Settings {
        let mut settings = Settings::new(Mode::Diff { run: true }, self.flags.to_vec());
        settings.only_runs = true;
        settings
    }

    fn plan<'s>(
        &'s self,
        device: Device,
        settings: &'s Settings,
        bench: &'s Workbench,
    ) -> Result<Plan<'s>> {
        let plan = Plan::new(self.case, self.toolchain, None, &[device], settings, bench)?;
        Ok(plan.on_each_device())
    }
}

fn is_grave(finding: &Finding) -> bool {
    let is_defined =
        matches!(&finding.cause, Cause::Memory { headline, .. } if is_stale_copy(headline));
    !is_defined && !matches!(finding.cause.class(), Class::Note | Class::Warning)
}
