//! The question that C-Vise asks of each variant: does the same failure persist?

use std::{fs, path::Path, time::Duration};

use anyhow::{Context, Result, ensure};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{result::Trial, target::findings};
use crate::{
    case::Case,
    model::{Finding, Role, Signature},
    toolchain::Workbench,
};

pub(super) const VERSION: u32 = 2;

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
    pub(super) signature: Signature,
    pub(super) blamed: Option<Role>,
    pub(super) fact: Option<String>,
    /// Whether the finding is a wrong result of the candidate's program.
    #[serde(default)]
    pub(super) run: bool,
    /// Whether valgrind checks the reference's program too, which takes longer than all the rest.
    #[serde(default)]
    pub(super) with_valgrind: bool,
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
        let candidate = bench.toolchain(&self.candidate)?;
        let reference = self
            .reference
            .as_ref()
            .map(|name| bench.toolchain(name))
            .transpose()?;
        if let (true, Some(sound), &[device]) = (self.run, &reference, &case.devices(&[])[..]) {
            let trial = Trial {
                case: &case,
                sound,
                faulty: &candidate,
                device,
                flags: &[],
                bench: &bench,
            };
            let finding = trial
                .wrong_result()?
                .filter(|finding| finding.cause.signature().is_same_as(&self.signature));
            return Ok(
                if finding.is_some() && trial.doubt(self.with_valgrind)?.is_none() {
                    finding
                } else {
                    None
                },
            );
        }
        let fact = self.fact.as_deref().map(Regex::new).transpose()?;
        let found = findings(
            &case,
            &candidate,
            reference.as_ref(),
            &case.devices(&[]),
            &[],
            &bench,
        )?;
        Ok(found
            .into_iter()
            .map(|(_, finding)| finding)
            .find(|finding| {
                finding.role() == self.blamed
                    && finding.cause.signature().is_same_as(&self.signature)
                    && fact
                        .as_ref()
                        .is_none_or(|fact| finding.is_selected_by(fact))
            }))
    }
}
