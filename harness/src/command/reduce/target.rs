//! Chooses the finding to keep, and the toolchains that show it.

use std::cmp::Reverse;

use anyhow::{Result, bail};
use regex::Regex;

use super::{
    predicate::{self, Predicate},
    signature::Signature,
};
use crate::{
    bisect::{Subject, finding_matches},
    case::{Corpus, Origin, Setting},
    report::{Check, Class, Finding},
    toolchain::{Device, Job, Kind, Toolchain, Workbench},
};

/// How many findings the error lists when `--fact` selects none.
const LISTED: usize = 12;

/// Whose findings to look at.
#[derive(clap::Args)]
pub(super) struct Toolchains {
    /// Keep a crash or an audit finding of this toolchain [default: clang-22 or flang-22]
    #[arg(long, value_name = "T", conflicts_with_all = ["candidate", "reference"])]
    toolchain: Option<String>,
    /// Keep a difference between this toolchain and the reference [default: offemit]
    #[arg(long, value_name = "T")]
    candidate: Option<String>,
    /// The toolchain to compare with [default: clang-22 or flang-22]
    #[arg(long, value_name = "T")]
    reference: Option<String>,
}

pub(super) struct Target {
    pub(super) finding: Finding,
    pub(super) device: Device,
    pub(super) candidate: Toolchain,
    /// `None` for a finding of one toolchain.
    pub(super) reference: Option<Toolchain>,
}

impl Toolchains {
    /// Each candidate with its reference, in the order in which they are tried.
    fn setups<'t>(
        &'t self,
        usual: &'t Corpus,
        subject: &Subject,
    ) -> Vec<(&'t str, Option<&'t str>)> {
        let reference = self
            .reference
            .as_ref()
            .unwrap_or(&usual.references(subject.case.language)[0]);
        let candidate = self.candidate.as_ref().unwrap_or(&usual.candidate);
        let comparison = (&**candidate, Some(&**reference));
        match &self.toolchain {
            Some(toolchain) => vec![(toolchain, None)],
            None if self.candidate.is_none() && self.reference.is_none() => {
                vec![(reference, None), comparison]
            }
            None => vec![comparison, (candidate, None), (reference, None)],
        }
    }

    /// Leaves `subject` with the finding's device alone.
    pub(super) fn choose(
        &self,
        subject: &mut Subject,
        fact: Option<&Regex>,
        bench: &Workbench,
    ) -> Result<Target> {
        let usual = Corpus::default();
        let mut others = Vec::new();
        for (candidate, reference) in self.setups(&usual, subject) {
            let candidate = Toolchain::probe(candidate, bench)?;
            let reference = reference
                .map(|name| Toolchain::probe(name, bench))
                .transpose()?;
            let kinds = || {
                reference
                    .iter()
                    .chain([&candidate])
                    .map(|toolchain| toolchain.kind)
            };
            if !kinds().all(|kind| kind.reads(subject.case.language)) {
                continue;
            }
            if let Origin::Lit { front_end, .. } = &mut subject.case.origin
                && kinds().any(|kind| kind == Kind::Offemit)
            {
                *front_end = None;
            }
            let mut findings = subject.findings(&candidate, reference.as_ref(), bench)?;
            findings
                .retain(|(_, finding)| is_reducible(finding, reference.is_some(), fact.is_some()));
            findings.sort_by_key(|(_, finding)| Reverse(rank(finding)));
            for (device, finding) in findings {
                if fact.is_none_or(|fact| finding_matches(fact, &finding)) {
                    subject.devices = vec![device];
                    return Ok(Target {
                        finding,
                        device,
                        candidate,
                        reference,
                    });
                }
                others.extend(
                    finding
                        .fact
                        .filter(|name| others.len() < LISTED && !others.contains(name)),
                );
            }
        }
        let path = subject.case.path.display();
        match fact {
            Some(fact) if !others.is_empty() => bail!(
                "no finding of {path} matches `{fact}`; among them are\n  {}",
                others.join("\n  ")
            ),
            _ => bail!("{path} has no difference, audit error or crash to keep"),
        }
    }
}

/// That one toolchain rejects a file is no finding, unless the other accepts it or the user says so.
fn is_reducible(finding: &Finding, is_comparison: bool, is_named: bool) -> bool {
    match (finding.check, finding.class) {
        (Check::Compile, Class::Crash) | (Check::Audit, Class::Fault) => true,
        (Check::Audit, Class::Warning) => is_named,
        (Check::Compile, Class::Fault) => is_comparison || is_named,
        (Check::Diff | Check::Diagnostics, Class::Fault) => {
            is_comparison && (is_named || finding.excuse.is_none())
        }
        _ => false,
    }
}

/// Crashes first; a mere difference of text last.
fn rank(finding: &Finding) -> (bool, bool, bool) {
    (
        finding.class == Class::Crash,
        finding.check != Check::Diff && finding.check != Check::Diagnostics,
        finding.difference.is_some(),
    )
}

impl Target {
    pub(super) fn job(&self, subject: &Subject) -> Job {
        let toolchain = self.reference.as_ref().unwrap_or(&self.candidate);
        subject
            .case
            .job(Setting::new(toolchain, self.device, 0), &subject.flags)
    }

    /// Without a header yet.
    pub(super) fn predicate(
        &self,
        subject: &Subject,
        fact: Option<&Regex>,
        bench: &Workbench,
    ) -> Result<Predicate> {
        let absolute = |toolchain: &Toolchain| match toolchain.name.rsplit_once(':') {
            Some((_, abi)) if toolchain.kind == Kind::Offemit => {
                format!("{}:{abi}", toolchain.path.display())
            }
            _ => toolchain.path.display().to_string(),
        };
        Ok(Predicate {
            version: predicate::VERSION,
            candidate: absolute(&self.candidate),
            reference: self.reference.as_ref().map(absolute),
            timeout: subject.timeout,
            header: String::new(),
            signature: Signature::of(&self.finding),
            crash: predicate::crash(
                subject,
                &self.finding,
                &self.candidate,
                self.reference.as_ref(),
                bench,
            )?,
            fact: fact
                .filter(|fact| predicate::survives_moving(fact, &self.finding))
                .map(Regex::to_string),
        })
    }

    /// The directives under which a corpus accepts the finding, if it is a released compiler's
    /// own. Any other finding is to fail there, until it is fixed.
    pub(super) fn acceptance(&self) -> Vec<String> {
        let toolchain = match &self.reference {
            Some(reference) if predicate::blames_reference(&self.finding) => reference,
            None if self.candidate.kind != Kind::Offemit && !self.candidate.name.contains('/') => {
                &self.candidate
            }
            _ => return Vec::new(),
        };
        let (kind, release) = (toolchain.kind.name(), toolchain.release);
        let verb = if self.finding.class == Class::Crash {
            "crashes"
        } else {
            "rejects"
        };
        match &self.finding.rule {
            Some(rule) => vec![format!("[{kind} {release}] audit: {rule}")],
            None => vec![
                format!("[{release}] known: reference {verb}"),
                format!("because: {kind} {release} {verb} here"),
            ],
        }
    }
}
