//! Chooses the finding to keep, and the toolchains that show it.

use std::{cmp::Reverse, fs, path::Path, process::Command};

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use super::{
    Program, Reduction, Trial,
    predicate::{self, Predicate},
};
use crate::{
    case::{Case, Corpus, Origin, Setting},
    model::{
        Cause, Check, Class, CompileFault, Device, Disagreement, Ending, Failure, Finding,
        ProgramFault, Role, Severity, kernel_name,
    },
    report::console,
    toolchain::{Job, Kind, Toolchain, Workbench, process},
};

/// How many findings the error lists when `--fact` selects none.
const LISTED: usize = 12;
/// A variant of a program may not gain one of these warnings about undefined behaviour.
const UNDEFINED_BEHAVIOUR: [&str; 6] = [
    "uninitialized",
    "return-type",
    "format",
    "deprecated-non-prototype",
    "implicit",
    "int-conversion",
];

/// Which finding is wanted. The options of `offcheck reduce` say what each field means.
#[derive(Clone)]
pub(crate) struct Wanted {
    pub(crate) fact: Option<Regex>,
    pub(crate) run: bool,
    pub(crate) toolchain: Option<String>,
    pub(crate) candidate: Option<String>,
    pub(crate) reference: Option<String>,
    pub(crate) devices: Vec<Device>,
    pub(crate) flags: Vec<String>,
}

pub(crate) struct Target {
    pub(crate) finding: Finding,
    pub(crate) device: Device,
    pub(crate) trial: Trial,
    /// With `--run`: whether the sound program's output varies between runs.
    output_varies: bool,
}

impl Target {
    pub(crate) fn find(wanted: &Wanted, case: &mut Case, bench: &Workbench) -> Result<Self> {
        match (wanted.run, &wanted.toolchain) {
            (true, Some(name)) => Self::of_lone_program(wanted, name, case, bench),
            (true, None) => Self::of_program(wanted, case, bench),
            (false, _) => Self::choose(wanted, case, bench),
        }
    }

    /// The failure of a program that checks its own result, with no second toolchain to confirm it.
    fn of_lone_program(
        wanted: &Wanted,
        name: &str,
        case: &Case,
        bench: &Workbench,
    ) -> Result<Self> {
        let path = case.path.display();
        ensure!(
            case.runs(),
            "--run with --toolchain needs a program that checks itself: give {path} a `run` line"
        );
        let trial = Trial {
            candidate: bench.toolchain(name)?,
            reference: None,
            runs: true,
        };
        let findings = trial.findings(case, &wanted.devices, &wanted.flags, bench)?;
        let (device, finding) = findings
            .into_iter()
            .find(|(_, finding)| matches!(finding.cause, Cause::Program { .. }))
            .with_context(|| format!("the program of {path} does not fail with {name}"))?;
        Ok(Self {
            finding,
            device,
            trial,
            output_varies: false,
        })
    }

    fn choose(wanted: &Wanted, case: &mut Case, bench: &Workbench) -> Result<Self> {
        let defaults = Corpus::default();
        let fact = wanted.fact.as_ref();
        let reference = wanted
            .reference
            .as_ref()
            .unwrap_or(&defaults.references(case.language)[0]);
        let candidate = wanted.candidate.as_ref().unwrap_or(&defaults.candidate);
        let comparison = (candidate, Some(reference));
        let pairs = match &wanted.toolchain {
            Some(toolchain) => vec![(toolchain, None)],
            None if wanted.candidate.is_none() && wanted.reference.is_none() => {
                vec![(reference, None), comparison]
            }
            None => vec![comparison, (candidate, None), (reference, None)],
        };
        let mut others = Vec::new();
        for (candidate, reference) in pairs {
            let candidate = bench.toolchain(candidate)?;
            let reference = reference.map(|name| bench.toolchain(name)).transpose()?;
            let kinds = || {
                reference
                    .iter()
                    .chain([&candidate])
                    .map(|toolchain| toolchain.kind)
            };
            if !kinds().all(|kind| kind.reads(case.language)) {
                continue;
            }
            if let Origin::Lit { front_end, .. } = &mut case.origin
                && kinds().any(|kind| kind == Kind::Offemit)
            {
                *front_end = None;
            }
            let is_comparison = reference.is_some();
            // Without IR, a compiler's crash or rejection shows when it builds the program.
            let runs = !reference
                .iter()
                .chain([&candidate])
                .all(Toolchain::writes_ir);
            let trial = Trial {
                candidate,
                reference,
                runs,
            };
            let mut found = trial.findings(case, &wanted.devices, &wanted.flags, bench)?;
            found.retain(|(_, finding)| is_reducible(finding, is_comparison, fact.is_some()));
            found.sort_by_key(|(_, finding)| Reverse(rank(&finding.cause)));
            for (device, finding) in found {
                if fact.is_none_or(|fact| finding.is_selected_by(fact)) {
                    return Ok(Self {
                        finding,
                        device,
                        trial,
                        output_varies: false,
                    });
                }
                let name = finding.labels().swap_remove(0);
                others.extend((others.len() < LISTED && !others.contains(&name)).then_some(name));
            }
        }
        let path = case.path.display();
        match fact {
            Some(fact) if !others.is_empty() => {
                bail!(
                    "no finding of {path} matches `{fact}`; among them are\n  {}",
                    others.join("\n  ")
                )
            }
            _ => bail!(
                "{path} has no difference, audit error or crash to keep; if its program gives a wrong result, pass --run"
            ),
        }
    }

    /// The wrong result of whichever toolchain's program is at fault. That one becomes the candidate.
    pub(crate) fn of_program(wanted: &Wanted, case: &Case, bench: &Workbench) -> Result<Self> {
        let defaults = Corpus::default();
        let candidate =
            bench.toolchain(wanted.candidate.as_ref().unwrap_or(&defaults.candidate))?;
        let reference = bench.toolchain(
            wanted
                .reference
                .as_ref()
                .unwrap_or(&defaults.references(case.language)[0]),
        )?;
        let mut doubts = String::new();
        for &device in &wanted.devices {
            for (faulty, sound) in [(&candidate, &reference), (&reference, &candidate)] {
                let trial = Trial {
                    candidate: faulty.against(sound)?,
                    reference: Some(sound.against(faulty)?),
                    runs: true,
                };
                let findings = trial.findings(case, &[device], &wanted.flags, bench)?;
                let mut findings = findings.into_iter().map(|(_, finding)| finding);
                let Some(finding) = findings.find(is_wrong_result) else {
                    continue;
                };
                let program = Program {
                    case,
                    toolchain: &sound.against(faulty)?,
                    device,
                    flags: &wanted.flags,
                    bench,
                };
                let runs = program.runs()?;
                if let Some(doubt) = program.doubt(&runs)? {
                    doubts += &format!("\n  {doubt}");
                    continue;
                }
                if !doubts.is_empty() {
                    console::say(&format!(
                        "the program of {sound} is the one that must stay clean, because{doubts}"
                    ));
                }
                return Ok(Self {
                    finding,
                    device,
                    trial,
                    output_varies: runs.vary(),
                });
            }
        }
        let path = case.path.display();
        ensure!(
            doubts.is_empty(),
            "neither program of {path} runs cleanly, so the file itself may be at fault{doubts}"
        );
        bail!("{path} has no wrong result to keep; `offcheck diff --run` says what its programs do")
    }

    /// The directives, besides the device and the flags, that a copy needs to show the finding.
    pub(crate) fn directives(&self, case: &Case) -> String {
        let marker = case.language.directive_marker();
        let expectation = match self.finding.cause {
            Cause::Program {
                fault: ProgramFault::Launches { wanted, .. },
                ..
            } => format!("{marker} launches: {wanted}\n"),
            // Without the line, a failed program is only one that ends differently.
            Cause::Program { .. } if case.runs() => format!("{marker} run\n"),
            // Without the lines, a file that its only toolchain rejects counts as invalid.
            Cause::Compile {
                fault: CompileFault::Rejected,
                ..
            } if self.trial.reference.is_none() => {
                format!("{marker} known: reference rejects\n{marker} because: the code is valid\n")
            }
            _ => String::new(),
        };
        match self.trial.runs {
            true => expectation + &case.run_directives(),
            false => expectation,
        }
    }

    /// A command that fails for most variants, far sooner than the predicate would: a check of the
    /// syntax, by a toolchain that must accept the file.
    pub(super) fn screen(
        &self,
        job: &Job,
        header: &str,
        name: &Path,
        body: &str,
        bench: &Workbench,
    ) -> Result<Option<Vec<String>>> {
        let is_program = self.finding.cause.check() == Check::Run;
        let needs_valid_file = !matches!(
            self.finding.cause,
            Cause::Compile { .. } | Cause::Diagnostic { .. } | Cause::StrayText { .. }
        );
        let folder = bench.folder()?;
        let path = folder.path().join(name);
        fs::write(&path, format!("{header}{body}"))?;
        let case = Case::load_scratch(&path)?;
        let succeeds = |words: &[String]| -> Result<bool> {
            let mut command = Command::new(&words[0]);
            command.args(&words[1..]).current_dir(&folder);
            Ok(process::run(&mut command, bench.timeout)?.ending == Ending::SUCCESS)
        };
        // A release without a runtime of its own does not find `omp.h` here, so the other may serve.
        for toolchain in self.trial.reference.iter().chain([&self.trial.candidate]) {
            let mut words = vec![
                toolchain.absolute_name(),
                "-fsyntax-only".into(),
                "-fopenmp".into(),
                name.display().to_string(),
            ];
            let own = case.job(Setting::new(toolchain, self.device, 0), &[]);
            words.extend(toolchain.respelled(&own.flags));
            if toolchain.kind == Kind::Offemit
                || !needs_valid_file
                || !job.host_flags.is_empty()
                || !succeeds(&words)?
            {
                continue;
            }
            for warning in UNDEFINED_BEHAVIOUR.iter().filter(|_| is_program) {
                words.push(format!("-Werror={warning}"));
                if !succeeds(&words)? {
                    words.pop();
                }
            }
            return Ok(Some(words));
        }
        Ok(None)
    }

    pub(crate) fn job(&self, case: &Case, flags: &[String]) -> Job {
        let toolchain = self
            .trial
            .reference
            .as_ref()
            .unwrap_or(&self.trial.candidate);
        case.job(Setting::new(toolchain, self.device, 0), flags)
    }

    /// Makes the predicate. The caller fills in its header.
    pub(super) fn predicate(&self, reduction: &Reduction) -> Predicate {
        // A pattern that names a region's line would stop matching when the region moves.
        let labels: Vec<_> = self
            .finding
            .labels()
            .iter()
            .map(|label| kernel_name::with_line_erased(label))
            .collect();
        let fact = reduction
            .wanted
            .fact
            .as_ref()
            .filter(|fact| labels.iter().any(|label| fact.is_match(label)));
        Predicate {
            version: predicate::VERSION,
            candidate: self.trial.candidate.absolute_name(),
            reference: self.trial.reference.as_ref().map(Toolchain::absolute_name),
            timeout: reduction.timeout,
            header: String::new(),
            failure: Failure::of(&self.finding),
            fact: fact.map(ToString::to_string),
            run: self.trial.runs,
            output_varies: self.output_varies,
        }
    }

    /// The directives that make a corpus accept the finding, if it is a released compiler's own
    /// fault. Any other finding gets none, so that the case fails until it is fixed.
    pub(super) fn acceptance(&self) -> Vec<String> {
        let toolchain = match &self.trial.reference {
            Some(reference) if self.finding.role() == Some(Role::Reference) => reference,
            None if self.trial.candidate.kind != Kind::Offemit
                && !self.trial.candidate.name.contains('/') =>
            {
                &self.trial.candidate
            }
            _ => return Vec::new(),
        };
        let (kind, release, cause) = (
            toolchain.kind.name(),
            toolchain.release,
            &self.finding.cause,
        );
        match (
            cause.rule(),
            cause.names(Role::Reference.name()).first(),
            cause.names(&format!("{kind} {release}")).first(),
        ) {
            (Some(rule), ..) => vec![format!("[{kind} {release}] audit: {rule}")],
            (None, Some(name), Some(reason)) => vec![
                format!("[{}] known: {name}", toolchain.condition()),
                format!("because: {reason} here"),
            ],
            _ => Vec::new(),
        }
    }
}

/// Whether the candidate's program builds and goes wrong.
fn is_wrong_result(finding: &Finding) -> bool {
    match &finding.cause {
        Cause::Program { fault, .. } => {
            finding.role() == Some(Role::Candidate) && *fault != ProgramFault::DoesNotLink
        }
        cause => matches!(
            cause,
            Cause::Programs(Disagreement::Status | Disagreement::Output)
        ),
    }
}

/// A rejected file is worth reducing only if another toolchain accepts it, or `--fact` selects it.
fn is_reducible(finding: &Finding, is_comparison: bool, is_named: bool) -> bool {
    match &finding.cause {
        Cause::Compile { fault, .. } => match fault {
            CompileFault::Crashed(_)
            | CompileFault::BrokenModule
            | CompileFault::Unimplemented(_) => true,
            CompileFault::Rejected => is_comparison || is_named,
            CompileFault::Refused(_) | CompileFault::TimedOut(_) => false,
        },
        Cause::Audit { severity, .. } => {
            *severity == Severity::Error || *severity == Severity::Warning && is_named
        }
        Cause::Fact(_) | Cause::Text(_) | Cause::Diagnostic { .. } | Cause::StrayText { .. } => {
            is_comparison && (is_named || finding.excuse.is_none())
        }
        _ => false,
    }
}

/// Crashes rank highest, and a difference in the IR's text alone ranks lowest.
fn rank(cause: &Cause) -> (bool, bool, bool) {
    (
        cause.class() == Class::Crash,
        !matches!(cause.check(), Check::Diff | Check::Diagnostics),
        cause.difference().is_some(),
    )
}
