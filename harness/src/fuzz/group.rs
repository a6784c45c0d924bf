//! The failures of one cause, and the corpus case that stands for them.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
    path::PathBuf,
};

use anyhow::Result;

use super::{
    culprit::{Attribution, Culprit},
    feature::Features,
    judge::Judge,
    known::KnownFault,
    model, render,
    symptom::{Fault, Roles, Stage, Symptom},
    tree::Program,
};
use crate::{
    model::{Cause, Class, CompileFault, Device, Role, Skip},
    toolchain::{Kind, Toolchain},
};

pub(super) struct Group {
    pub(super) blame: Roles,
    /// The blamed toolchains, in words.
    pub(super) who: String,
    pub(super) toolchains: Vec<Toolchain>,
    /// This is `None` if the campaign ended first.
    pub(super) attribution: Option<Attribution>,
    /// The shrunk program's symptom.
    pub(super) symptom: Symptom,
    /// The features that the shrunk program still uses.
    pub(super) features: Features,
    /// The first seed is the one that was shrunk.
    pub(super) seeds: Vec<u64>,
    /// The symptom of the program's run, if `symptom` comes from an earlier stage.
    pub(super) outcome: Option<Symptom>,
    /// This is false if the campaign ended before the shrinking did.
    pub(super) is_shrunk: bool,
    pub(super) path: PathBuf,
    pub(super) lines: usize,
}

impl Group {
    pub(super) fn cause(&self) -> String {
        match Vec::from_iter(self.features.iter().copied()).join(", ") {
            _ if !self.is_shrunk => {
                "not known, since the run ended before it was shrunk, or it does not always fail"
                    .to_owned()
            }
            none if none.is_empty() => "no particular construct".to_owned(),
            features => features,
        }
    }

    /// Whether the run went wrong though the audit found nothing.
    pub(super) fn escaped_audit(&self) -> bool {
        self.symptom.stage() == Stage::Run
    }

    pub(super) fn is_refusal(&self) -> bool {
        // flang says so in an ordinary error if it finds out late.
        let is_late = matches!(&self.symptom.finding.cause, Cause::Skipped(Skip::Invalid(gist)) | Cause::Compile { gist, .. } if gist.starts_with("not yet implemented"));
        is_late || self.symptom.finding.cause.class() == Class::Unsupported
    }

    /// Whether a program with these features may fail in this way for the same cause.
    pub(super) fn explains(&self, fault: &Fault, features: &Features) -> bool {
        fault.symptoms.contains(&self.symptom)
            && (!self.is_shrunk || self.features.is_subset(features))
            // A program that runs wrongly must not be hidden in a group whose program runs
            // correctly.
            && (self.outcome.is_some() || fault.outcome.is_none())
    }

    /// Whether the toolchain would fail a test with these features for this cause.
    pub(super) fn foretells(&self, toolchain: &Toolchain, features: &Features) -> bool {
        let is_blamed = |blamed: &Toolchain| blamed.name == toolchain.name;
        self.is_shrunk
            && !self.features.is_empty()
            && self.features.is_subset(features)
            && self.toolchains.iter().any(is_blamed)
    }

    pub(super) fn culprit(&self) -> Culprit {
        self.attribution
            .as_ref()
            .map_or(Culprit::Compiler, |own| own.culprit)
    }

    /// One fault may be reached in several ways, and may show in several.
    pub(super) fn shares_fault_with(&self, other: &Self) -> bool {
        // A crash's frames and an error's text say where in the compiler the fault lies. An audit
        // rule says so only for programs that have something in common.
        let is_same_place = self.symptom == other.symptom
            && match self.symptom.stage() {
                Stage::Compile => !matches!(
                    self.symptom.finding.cause,
                    Cause::Compile {
                        fault: CompileFault::TimedOut(_),
                        ..
                    }
                ),
                Stage::Audit => {
                    2 * self.features.intersection(&other.features).count()
                        >= self.features.len().max(other.features.len())
                }
                _ => false,
            };
        // Wrong code gives a wrong number in one program, and a bad address in the next.
        let is_silent = |group: &Self| {
            matches!(group.symptom.stage(), Stage::Audit | Stage::Run) && !group.features.is_empty()
        };
        let is_same_cause = is_silent(self)
            && is_silent(other)
            && (self.features.is_subset(&other.features)
                || other.features.is_subset(&self.features));
        self.is_shrunk
            && other.is_shrunk
            && self.who == other.who
            && self.culprit() == other.culprit()
            && (is_same_place || is_same_cause)
    }

    pub(super) fn known(&self) -> KnownFault {
        KnownFault {
            case: self
                .path
                .file_name()
                .unwrap_or_default()
                .display()
                .to_string(),
            compilers: self.toolchains.iter().map(|blamed| blamed.kind).collect(),
            profiles: Vec::new(),
            // Without a cause, only the symptom tells this fault from others.
            symptom: self
                .features
                .is_empty()
                .then(|| self.symptom.finding.cause.signature().kind),
            cause: self
                .features
                .iter()
                .map(|name| (*name).to_owned())
                .collect(),
        }
    }

    /// A name that none of the other groups has.
    pub(super) fn file_name(&self, program: &Program, others: &[Self]) -> String {
        let stage = match self.symptom.stage() {
            Stage::Compile => "compile",
            Stage::Audit => "audit",
            Stage::Run => "run",
            Stage::Diff | Stage::Trace => "diff",
        };
        let blame = match self.blame {
            Roles::Candidate => "candidate",
            Roles::Both => "both",
            Roles::Reference => "reference",
        };
        let name = |suffix: String| {
            format!(
                "{blame}_{stage}_{}{suffix}.{}",
                self.seeds[0],
                program.extension()
            )
        };
        let mut names = (1..).map(|count| {
            name(if count == 1 {
                String::new()
            } else {
                format!("_{count}")
            })
        });
        names
            .find(|name| others.iter().all(|other| !other.path.ends_with(name)))
            .unwrap_or_default()
    }

    /// Renders the corpus case. A reference's fault is marked as known, and any other fault makes
    /// the case fail until it is fixed.
    pub(super) fn case(
        &self,
        judge: &Judge<'_>,
        program: &Program,
        symptoms: &[Symptom],
    ) -> Result<String> {
        let answer = model::answer(program)?;
        let source = render::source(program, &answer);
        let name = self
            .path
            .file_name()
            .unwrap_or_default()
            .display()
            .to_string();
        let mut text = format!(
            "{} Generated from {}. Cause: {}.\n{source}{}",
            program.comment(),
            judge.profile.origin(self.seeds[0]),
            self.cause(),
            render::unit_directives(program, &name)
        );
        let marker = program.language.directive_marker();
        if !judge.settings.flags.is_empty() {
            let flags = shlex::try_join(judge.settings.flags.iter().map(String::as_str))?;
            writeln!(text, "{marker} flags: {flags}")?;
        }
        if judge.devices != Device::DEFAULT {
            let names: Vec<_> = judge.devices.iter().map(|device| device.name()).collect();
            writeln!(text, "{marker} devices: {}", names.join(" "))?;
        }
        if judge.runs {
            writeln!(text, "{marker} launches: {}", answer.launches)?;
        }
        let Some(reference) = judge
            .reference
            .as_ref()
            .filter(|_| self.blame == Roles::Reference)
        else {
            return Ok(text);
        };
        // This maps each directive to the devices that need it.
        let mut needed: BTreeMap<String, BTreeSet<Device>> = BTreeMap::new();
        for symptom in symptoms {
            if let Some(directive) = excuse(symptom) {
                needed.entry(directive).or_default().insert(symptom.device);
            }
        }
        writeln!(text, "{marker} only: {}", reference.condition())?;
        for (directive, devices) in &needed {
            let names: Vec<_> = devices.iter().map(|device| device.name()).collect();
            let mut terms =
                Vec::from_iter((devices.len() < judge.devices.len()).then(|| names.join("|")));
            // An `audit` line applies to each toolchain in turn, so its condition must select the
            // reference.
            if directive.starts_with("audit") {
                terms.push(match judge.candidate.kind {
                    Kind::Offemit => reference.kind.name().to_owned(),
                    _ => reference.release.to_string(),
                });
            }
            match terms.join(" ").as_str() {
                "" => writeln!(text, "{marker} {directive}")?,
                condition => writeln!(text, "{marker} [{condition}] {directive}")?,
            }
        }
        if needed
            .keys()
            .any(|directive| directive.starts_with("known"))
        {
            let (kind, release) = (reference.kind.name(), reference.release);
            let shown = self.outcome.as_ref().unwrap_or(&self.symptom);
            writeln!(text, "{marker} because: {kind} {release} is wrong: {shown}")?;
        }
        Ok(text)
    }
}

/// The directive that expects a finding, if it follows from the reference's fault.
fn excuse(symptom: &Symptom) -> Option<String> {
    let cause = &symptom.finding.cause;
    let name = cause.name()?;
    Some(match (cause.rule(), cause.difference()) {
        _ if cause.class() != Class::Unsupported && symptom.is_fault_of(Role::Candidate) => {
            return None;
        }
        (Some(rule), _) => format!("audit: {rule}"),
        // One `known` line covers all the facts of a symbol, on both sides.
        (_, Some(difference)) if !difference.name.is_empty() => {
            format!("known: * {} *", difference.name)
        }
        _ => format!("known: {name}"),
    })
}
