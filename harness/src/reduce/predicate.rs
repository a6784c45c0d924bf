//! The question that C-Vise asks of each variant: does the same failure persist?

use std::{fs, path::Path, time::Duration};

use anyhow::{Context, Result, ensure};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{Program, Trial};
use crate::{
    case::Case,
    model::{Cause, Failure, Finding},
    toolchain::Workbench,
};

pub(super) const VERSION: u32 = 3;

/// A predicate names no file except the toolchains, so it works wherever a variant is copied.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Predicate {
    pub(super) version: u32,
    pub(super) candidate: String,
    /// This is `None` for a finding about one toolchain.
    pub(super) reference: Option<String>,
    pub(super) timeout: Duration,
    /// The directives that precede each variant.
    pub(super) header: String,
    pub(super) failure: Failure,
    pub(super) fact: Option<String>,
    /// Whether the finding shows when the candidate's program is built and run.
    pub(super) run: bool,
    /// Whether the original's output varies between runs. If not, a variant's may not either.
    pub(super) output_varies: bool,
}

impl Predicate {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let value: serde_json::Value =
            serde_json::from_str(text).context("the predicate is malformed")?;
        ensure!(
            value["version"] == VERSION,
            "the predicate has version {}, and this offcheck reads version {VERSION}; run `offcheck reduce` on the file again",
            value["version"]
        );
        serde_json::from_value(value).context("the predicate is malformed")
    }

    /// Returns the finding if the header and `body` still produce it. `name` gives the language.
    pub(crate) fn check(&self, name: &Path, body: &str) -> Result<Option<Finding>> {
        let bench = Workbench::new(self.timeout)?;
        let folder = bench.folder()?;
        let path = folder.path().join(name.file_name().unwrap_or_default());
        fs::write(&path, format!("{}{body}", self.header))?;
        let case = Case::load_scratch(&path)?;
        let reference = self.reference.as_ref().map(|name| bench.toolchain(name));
        let trial = Trial {
            candidate: bench.toolchain(&self.candidate)?,
            reference: reference.transpose()?,
            runs: self.run,
        };
        let fact = self.fact.as_deref().map(Regex::new).transpose()?;
        let mut recurrences = trial.recurrences(&self.failure, &case, &bench)?.into_iter();
        let Some(finding) = recurrences.find(|finding| {
            fact.as_ref()
                .is_none_or(|fact| finding.is_selected_by(fact))
        }) else {
            return Ok(None);
        };
        if !self.run || matches!(finding.cause, Cause::Compile { .. }) {
            return Ok(Some(finding));
        }
        let sound = trial
            .reference
            .as_ref()
            .context("the predicate has no reference")?;
        for device in case.devices(&[]) {
            let program = Program {
                case: &case,
                toolchain: sound,
                device,
                flags: &[],
                bench: &bench,
            };
            let runs = program.runs()?;
            if runs.vary() && !self.output_varies || program.doubt(&runs)?.is_some() {
                return Ok(None);
            }
        }
        Ok(Some(finding))
    }
}
