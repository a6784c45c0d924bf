//! Puts a program through the checks of `offcheck test`, and says who is to blame for what.

use std::{fmt, io::Write, sync::LazyLock};

use anyhow::Result;
use regex::Regex;
use tempfile::TempDir;

use super::{model, render, tree::Program};
use crate::{
    case::{Case, Corpora, RuleLines},
    check::{Mode, Settings, Trial, golden::Policy},
    report::{Check, Class, Finding, Scope, Verdict},
    toolchain::{Device, Toolchain, Workbench},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Blame {
    Candidate,
    Both,
    Reference,
}

/// How much must be done to see a symptom.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    Compile,
    Audit,
    Run,
    /// Each toolchain is right by itself, but their IR differs.
    Diff,
    /// Likewise, but their programs launch or transfer differently.
    Trace,
}

/// What went wrong, without the names and numbers of one program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Symptom {
    pub(crate) stage: Stage,
    pub(crate) text: String,
}

#[derive(Clone, Debug)]
pub(super) struct Failure {
    pub(super) blame: Blame,
    /// Those of the first stage that failed, each with a device and the finding. Never empty.
    pub(super) symptoms: Vec<(Symptom, Device, Finding)>,
    /// How the program ran, if wrongly and after an earlier stage had failed.
    pub(super) outcome: Option<Symptom>,
}

pub(crate) struct Judge<'b> {
    pub(super) candidate: Toolchain,
    /// `None` when one toolchain is tested against the model alone.
    pub(super) reference: Option<Toolchain>,
    pub(super) devices: Vec<Device>,
    pub(super) runs: bool,
    pub(super) settings: Settings,
    bench: &'b Workbench,
    /// One for all programs, since a driver's answers are kept by folder.
    folder: TempDir,
}

impl<'b> Judge<'b> {
    pub(crate) fn new(
        bench: &'b Workbench,
        candidate: Toolchain,
        reference: Option<Toolchain>,
        devices: Vec<Device>,
        runs: bool,
        flags: Vec<String>,
    ) -> Result<Self> {
        Ok(Self {
            candidate,
            reference,
            devices,
            runs,
            settings: Settings {
                mode: Mode::Test(Policy::Compare),
                flags,
                sanitizer: None,
                suppressions: Vec::new(),
                allowed: Vec::new(),
            },
            bench,
            folder: bench.folder()?,
        })
    }

    /// Such as "the reference clang-22".
    pub(crate) fn who(&self, blame: Blame) -> String {
        let candidate = &self.candidate;
        match (blame, &self.reference) {
            (_, None) => candidate.to_string(),
            (Blame::Candidate, _) => format!("the candidate {candidate}"),
            (Blame::Reference, Some(reference)) => format!("the reference {reference}"),
            (Blame::Both, Some(reference)) => format!("both {candidate} and {reference}"),
        }
    }

    /// Every finding of every check.
    pub(super) fn examine(&self, program: &Program) -> Result<Vec<(Device, Finding)>> {
        let reference = self.reference.as_ref();
        self.conduct(
            program,
            &self.candidate,
            reference,
            &self.devices,
            self.runs,
        )
    }

    /// Whether a program has the symptom, at the cost of only the checks that can show it.
    pub(super) fn shows(
        &self,
        program: &Program,
        blame: Blame,
        symptom: &Symptom,
        device: Device,
    ) -> Result<bool> {
        let (candidate, reference) = match (blame, &self.reference) {
            (Blame::Reference, Some(reference)) => (reference, None),
            (Blame::Candidate, _) if symptom.stage < Stage::Diff => (&self.candidate, None),
            (_, reference) => (&self.candidate, reference.as_ref()),
        };
        let runs = matches!(symptom.stage, Stage::Run | Stage::Trace);
        let findings = self.conduct(program, candidate, reference, &[device], runs)?;
        Ok(failures(&findings).iter().any(|failure| {
            let is_shown = failure.has(symptom) || failure.outcome.as_ref() == Some(symptom);
            is_shown && (reference.is_none() || failure.blame == blame)
        }))
    }

    fn conduct(
        &self,
        program: &Program,
        candidate: &Toolchain,
        reference: Option<&Toolchain>,
        devices: &[Device],
        runs: bool,
    ) -> Result<Vec<(Device, Finding)>> {
        let answer = model::answer(program)?;
        let mut file = tempfile::Builder::new()
            .prefix("program")
            .suffix(".cpp")
            .tempfile_in(&self.folder)?;
        // A written case has a line of comment here, and facts name lines.
        write!(file, "\n{}", render::source(program, &answer))?;
        if runs {
            writeln!(file, "//@ launches: {}", answer.launches)?;
        }
        let mut case = Case::load(file.path(), &mut Corpora::default())?;
        case.corpus = None;
        let trial = Trial {
            case: &case,
            rules: &RuleLines::default(),
            reference: reference.unwrap_or(candidate).clone(),
            candidate: candidate.clone(),
            scope: reference.map_or(Scope::CandidateOnly, |_| Scope::Both),
            devices: devices.to_vec(),
            described: true,
            runs_elsewhere: false,
            settings: &self.settings,
            bench: self.bench,
        };
        let sheets = devices.iter().zip(trial.conduct()?);
        let mut findings: Vec<_> = sheets
            .flat_map(|(device, sheet)| {
                sheet.findings.into_iter().map(|finding| (*device, finding))
            })
            .collect();
        findings.retain(|(_, finding)| finding.verdict() > Verdict::Known);
        Ok(findings)
    }
}

impl Failure {
    /// The wrong run, unless several symptoms leave open which of them caused it.
    pub(super) fn harm(&self) -> Option<&Symptom> {
        let is_single = self
            .symptoms
            .iter()
            .all(|(own, ..)| *own == self.symptoms[0].0);
        self.outcome.as_ref().filter(|_| is_single)
    }

    pub(super) fn has(&self, symptom: &Symptom) -> bool {
        self.symptoms.iter().any(|(own, ..)| own == symptom)
    }
}

/// At most one for each toolchain. A difference counts only where neither is wrong by itself.
pub(super) fn failures(findings: &[(Device, Finding)]) -> Vec<Failure> {
    let blamed = |blame, keeps: &dyn Fn(&Finding) -> bool| {
        let own = findings.iter().filter(|(_, finding)| keeps(finding));
        let mut symptoms: Vec<_> = own
            .map(|(device, finding)| (symptom(finding), *device, finding.clone()))
            .collect();
        let first = symptoms.iter().map(|(symptom, ..)| symptom.stage).min()?;
        let mut later = symptoms
            .iter()
            .map(|(symptom, ..)| symptom)
            .filter(|own| own.stage > first);
        let outcome = later.find(|own| own.stage == Stage::Run).cloned();
        symptoms.retain(|(symptom, ..)| symptom.stage == first);
        Some(Failure {
            blame,
            symptoms,
            outcome,
        })
    };
    let candidate = blamed(Blame::Candidate, &|finding| {
        is_fault_of("candidate", finding)
    });
    let reference = blamed(Blame::Reference, &|finding| {
        is_fault_of("reference", finding)
    });
    match (candidate, reference) {
        (None, None) => blamed(Blame::Candidate, &|_| true).into_iter().collect(),
        (Some(candidate), Some(reference)) if candidate.has(&reference.symptoms[0].0) => {
            vec![Failure {
                blame: Blame::Both,
                ..reference
            }]
        }
        (candidate, reference) => candidate.into_iter().chain(reference).collect(),
    }
}

pub(super) fn is_fault_of(role: &str, finding: &Finding) -> bool {
    // Stray text is a difference, and a valid program that nobody compiles is everybody's fault.
    finding.fact.as_deref().is_some_and(|fact| {
        fact == "skipped invalid" || fact.starts_with(role) && fact != "candidate stderr"
    })
}

fn symptom(finding: &Finding) -> Symptom {
    static WHO: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^.*?the (?:candidate|reference) .+? (crashed|emits|timed|does|exited|was|launched|made) ").expect("valid")
    });
    static PARTICULAR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\b_\w+\b|\b[A-Za-z]\d+(?:::)?\w*|'[^']*'|`[^']*'").expect("valid")
    });
    let fact = finding.fact.as_deref().unwrap_or_default();
    let error = || {
        let mut lines = finding.detail.lines();
        let text = lines.find_map(|line| {
            line.rsplit_once("error: ")
                .map(|(_, text)| text)
                .or(line.find("undefined").map(|start| &line[start..]))
        });
        text.map(|text| format!(": {}", PARTICULAR.replace_all(text, "…")))
            .unwrap_or_default()
    };
    let what = WHO.replace(&finding.title, "$1 ");
    let (stage, text) = match finding.check {
        Check::Audit => (
            Stage::Audit,
            format!("audit {}", finding.rule.as_deref().unwrap_or_default()),
        ),
        Check::Compile if fact.ends_with(" rejects") || finding.class == Class::Skipped => {
            (Stage::Compile, format!("rejects valid code{}", error()))
        }
        Check::Compile if finding.class == Class::Crash && !what.starts_with("emits") => {
            (Stage::Compile, "crashes".to_owned())
        }
        Check::Compile => (Stage::Compile, what.into_owned()),
        Check::Execute if fact.ends_with(" miscomputes") => {
            let text = if what.starts_with("made ") || what.starts_with("launched ") {
                "makes the wrong number of launches".to_owned()
            } else if finding.detail.starts_with("check ") {
                "computes a wrong result".to_owned()
            } else {
                format!("{what}{}", error())
            };
            (Stage::Run, format!("its program {text}"))
        }
        Check::Execute => (Stage::Trace, finding.title.clone()),
        _ => (Stage::Diff, finding.title.clone()),
    };
    Symptom { stage, text }
}

impl fmt::Display for Symptom {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)
    }
}
