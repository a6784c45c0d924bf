//! The question that C-Vise asks of each variant: does the same finding persist?

use std::{fs, path::Path, sync::LazyLock, time::Duration};

use anyhow::{Context, Result, ensure};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::signature::{self, Signature};
use crate::{
    bisect::{Subject, finding_matches},
    case::{Case, Corpora, RuleLines, Setting},
    report::{Class, Finding},
    toolchain::{Toolchain, Workbench},
};

pub(super) const VERSION: u32 = 1;

/// Names no file but the toolchains, so it holds wherever a variant is copied.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Predicate {
    pub(super) version: u32,
    pub(super) candidate: String,
    /// `None` for a finding of one toolchain.
    pub(super) reference: Option<String>,
    pub(super) timeout: Duration,
    /// The directives that precede each variant.
    pub(super) header: String,
    pub(super) signature: Signature,
    pub(super) crash: Option<String>,
    pub(super) fact: Option<String>,
}

impl Predicate {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let value: serde_json::Value =
            serde_json::from_str(text).context("the predicate is malformed")?;
        ensure!(
            value["version"] == VERSION,
            "the predicate has version {}, and this offcheck reads version {VERSION}",
            value["version"]
        );
        serde_json::from_value(value).context("the predicate is malformed")
    }

    /// The finding, if the header and `body` still give it. `name` says what language that is.
    pub(super) fn check(&self, name: &Path, body: &str) -> Result<Option<Finding>> {
        let bench = Workbench::new(self.timeout)?;
        let folder = bench.folder()?;
        let path = folder.path().join(name.file_name().unwrap_or_default());
        fs::write(&path, format!("{}{body}", self.header))?;
        let case = Case::load(&path, &mut Corpora::default())?;
        let subject = Subject {
            devices: case.devices(&[]),
            case,
            rules: RuleLines::default(),
            flags: Vec::new(),
            timeout: self.timeout,
            sanitizer: None,
            suppressions: Vec::new(),
        };
        let candidate = Toolchain::probe(&self.candidate, &bench)?;
        let reference = self
            .reference
            .as_ref()
            .map(|name| Toolchain::probe(name, &bench))
            .transpose()?;
        let fact = self.fact.as_deref().map(Regex::new).transpose()?;
        let mut findings = subject
            .findings(&candidate, reference.as_ref(), &bench)?
            .into_iter();
        let Some((_, finding)) = findings.find(|(_, finding)| {
            self.signature.covers(&Signature::of(finding))
                && fact
                    .as_ref()
                    .is_none_or(|fact| finding_matches(fact, finding))
        }) else {
            return Ok(None);
        };
        let crash = crash(&subject, &finding, &candidate, reference.as_ref(), &bench)?;
        Ok((crash == self.crash).then_some(finding))
    }
}

pub(super) fn blames_reference(finding: &Finding) -> bool {
    finding
        .fact
        .as_ref()
        .is_some_and(|fact| fact.starts_with("reference "))
}

/// If the finding is a crash, what tells it from others. A finding quotes too little for that.
pub(super) fn crash(
    subject: &Subject,
    finding: &Finding,
    candidate: &Toolchain,
    reference: Option<&Toolchain>,
    bench: &Workbench,
) -> Result<Option<String>> {
    if finding.class != Class::Crash {
        return Ok(None);
    }
    let toolchain = match reference {
        Some(reference) if blames_reference(finding) => reference.clone(),
        Some(reference) => candidate.against(reference)?,
        None => candidate.clone(),
    };
    let device = subject.devices[0];
    let job = subject
        .case
        .job(Setting::new(&toolchain, device, 0), &subject.flags);
    let compilations = toolchain.compile(bench, &[(device, job)], None)?;
    Ok(compilations
        .first()
        .map(|compilation| signature::crash(&compilation.stderr)))
}

/// Whether `fact` would still select the finding on another line.
pub(super) fn survives_moving(fact: &Regex, finding: &Finding) -> bool {
    static LINE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"_l\d+").expect("valid"));
    let moved = Finding {
        fact: finding
            .fact
            .as_ref()
            .map(|name| LINE.replace_all(name, "_l0").into_owned()),
        ..finding.clone()
    };
    finding_matches(fact, &moved)
}
