//! The failures of one cause, and the corpus case that stands for them.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
    path::PathBuf,
};

use anyhow::Result;

use super::{
    feature::Features,
    judge::{self, Blame, Failure, Judge, Stage, Symptom},
    model, render,
    tree::Program,
};
use crate::{
    model::{Class, Device, Finding, Role},
    toolchain::Kind,
};

#[derive(Debug)]
pub(crate) struct Group {
    pub(crate) blame: Blame,
    pub(crate) symptom: Symptom,
    /// The features that the shrunk program still uses.
    pub(super) features: Features,
    /// The first seed is the one that was shrunk.
    pub(crate) seeds: Vec<u64>,
    /// The shrunk program's finding.
    pub(crate) finding: Finding,
    /// The symptom of the program's run, if `symptom` comes from an earlier stage.
    pub(crate) outcome: Option<Symptom>,
    /// This is false if the campaign ended before the shrinking did.
    pub(crate) is_shrunk: bool,
    pub(crate) path: PathBuf,
    pub(crate) lines: usize,
}

impl Group {
    pub(crate) fn cause(&self) -> String {
        match Vec::from_iter(self.features.iter().copied()).join(", ") {
            _ if !self.is_shrunk => {
                "not known, since the run ended before it was shrunk".to_owned()
            }
            none if none.is_empty() => "no particular construct".to_owned(),
            features => features,
        }
    }

    /// Whether the run went wrong though the audit found nothing.
    pub(crate) fn escaped_audit(&self) -> bool {
        self.symptom.stage == Stage::Run
    }

    pub(crate) fn is_refusal(&self) -> bool {
        self.finding.cause.class() == Class::Unsupported
    }

    /// Whether a program with these features may fail in this way for the same cause.
    pub(super) fn explains(&self, failure: &Failure, features: &Features) -> bool {
        self.blame == failure.blame
            && failure.has(&self.symptom)
            && (!self.is_shrunk || self.features.is_subset(features))
            // A program that runs wrongly must not be hidden in a group whose program runs
            // correctly.
            && (self.outcome.is_some() || failure.harm().is_none())
    }

    pub(super) fn file_name(&self) -> String {
        let stage = match self.symptom.stage {
            Stage::Compile => "compile",
            Stage::Audit => "audit",
            Stage::Run => "run",
            Stage::Diff | Stage::Trace => "diff",
        };
        let blame = match self.blame {
            Blame::Candidate => "candidate",
            Blame::Both => "both",
            Blame::Reference => "reference",
        };
        format!("{blame}_{stage}_{}.cpp", self.seeds[0])
    }

    /// Renders the corpus case. A reference's fault is marked as known, and any other fault makes
    /// the case fail until it is fixed.
    pub(super) fn case(
        &self,
        judge: &Judge<'_>,
        program: &Program,
        findings: &[(Device, Finding)],
    ) -> Result<String> {
        let answer = model::answer(program)?;
        let source = render::source(program, &answer);
        let mut text = format!(
            "// Generated from seed {}. Cause: {}.\n{source}",
            self.seeds[0],
            self.cause()
        );
        if !judge.settings.flags.is_empty() {
            let flags = shlex::try_join(judge.settings.flags.iter().map(String::as_str))?;
            writeln!(text, "//@ flags: {flags}")?;
        }
        if judge.devices != Device::DEFAULT {
            let names: Vec<_> = judge.devices.iter().map(|device| device.name()).collect();
            writeln!(text, "//@ devices: {}", names.join(" "))?;
        }
        if judge.runs {
            writeln!(text, "//@ launches: {}", answer.launches)?;
        }
        let Some(reference) = judge
            .reference
            .as_ref()
            .filter(|_| self.blame == Blame::Reference)
        else {
            return Ok(text);
        };
        // This maps each directive to the devices that need it.
        let mut needed: BTreeMap<String, BTreeSet<Device>> = BTreeMap::new();
        for (device, finding) in findings {
            if let Some(directive) = excuse(finding) {
                needed.entry(directive).or_default().insert(*device);
            }
        }
        writeln!(text, "//@ only: {}", reference.release)?;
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
                "" => writeln!(text, "//@ {directive}")?,
                condition => writeln!(text, "//@ [{condition}] {directive}")?,
            }
        }
        if needed
            .keys()
            .any(|directive| directive.starts_with("known"))
        {
            let (kind, release) = (reference.kind.name(), reference.release);
            let shown = self.outcome.as_ref().unwrap_or(&self.symptom);
            writeln!(text, "//@ because: {kind} {release} is wrong: {shown}")?;
        }
        Ok(text)
    }
}

/// The directive that expects a finding, if it follows from the reference's fault.
fn excuse(finding: &Finding) -> Option<String> {
    let cause = &finding.cause;
    let name = cause.name()?;
    Some(match (cause.rule(), cause.difference()) {
        _ if cause.class() != Class::Unsupported
            && judge::is_fault_of(Role::Candidate, finding) =>
        {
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
