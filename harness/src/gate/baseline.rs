//! A baseline: the edits that someone has reviewed. It accepts those, and no others.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::{
    model::{Cause, Check, Edit, Finding, Outcome, Status},
    toolchain::files,
};

const VERSION: i64 = 1;
const HEADER: &str = "\
# The edits that `offcheck --baseline` accepts. Delete an edit, or one of its forms, to refuse it.
# In a form, `*` and capital letters stand for a case's own names and numbers.
";
const EXCUSE: &str = "the baseline accepts it";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    version: i64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    edit: Vec<StoredEdit>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredEdit {
    summary: String,
    forms: BTreeSet<String>,
}

/// The forms of each edit, by its summary.
#[derive(Default)]
pub(crate) struct Baseline(BTreeMap<String, BTreeSet<String>>);

impl Baseline {
    pub(crate) fn load(path: &Path) -> Result<Self> {
        let read = || files::parse_versioned_toml::<Stored>(&files::read_text(path)?, VERSION);
        let stored =
            read().with_context(|| format!("cannot use the baseline {}", path.display()))?;
        let mut baseline = Self::default();
        for StoredEdit { summary, forms } in stored.edit {
            baseline.0.entry(summary).or_default().extend(forms);
        }
        Ok(baseline)
    }

    /// The edits of every finding that fails these outcomes.
    pub(crate) fn of(outcomes: &[Outcome]) -> Self {
        let mut baseline = Self::default();
        for outcome in outcomes {
            let findings = outcome.findings.iter();
            for (summary, form) in findings.flat_map(|finding| keys(&outcome.case, finding)) {
                baseline.0.entry(summary).or_default().insert(form);
            }
        }
        baseline
    }

    pub(crate) fn edits(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn text(&self) -> String {
        let edits = self.0.clone().into_iter();
        let stored = Stored {
            version: VERSION,
            edit: Vec::from_iter(edits.map(|(summary, forms)| StoredEdit { summary, forms })),
        };
        HEADER.to_owned() + &toml::to_string_pretty(&stored).expect("it holds only strings")
    }

    /// Excuses each finding whose edits are all listed. The others keep only those that are not.
    pub(crate) fn accept(&self, outcomes: &mut [Outcome]) {
        for Outcome { case, findings, .. } in outcomes {
            for finding in findings {
                let lists = |(summary, form): (String, String)| {
                    self.0.get(&summary).is_some_and(|own| own.contains(&form))
                };
                let listed = Vec::from_iter(keys(case, finding).into_iter().map(lists));
                if !listed.is_empty() && !listed.contains(&false) {
                    finding.excuse = Some(EXCUSE.to_owned());
                } else {
                    let mut listed = listed.into_iter();
                    finding.edits.retain(|_| listed.next() != Some(true));
                }
            }
        }
    }
}

/// A summary and a form for each of a finding's edits, or none if no baseline may accept it.
fn keys(case: &Path, finding: &Finding) -> Vec<(String, String)> {
    let cause = &finding.cause;
    match cause {
        _ if finding.status() != Status::Failed => Vec::new(),
        Cause::Required(_) | Cause::StaleKnown(_) => Vec::new(),
        _ if cause.check() == Check::Golden => Vec::new(),
        Cause::Fact(change) => {
            let key = |edit: &Edit| {
                let (side, kind) = (change.side, &change.difference.kind);
                let fact = match (&edit.example, &edit.summary) {
                    (Some(_), _) => String::new(),
                    (_, Some(_)) => format!("{side} {kind} {}: ", change.property),
                    (None, None) => format!("{side}: "),
                };
                let summary = edit.summary.clone().unwrap_or_else(|| cause.title());
                (summary, fact + &edit.pattern)
            };
            finding.edits.iter().map(key).collect()
        }
        Cause::Text(_) => vec![(cause.title(), "in any way that no fact shows".to_owned())],
        // Anything else is accepted in its own case only.
        _ => {
            let summary = cause.name().filter(|_| cause.check() != Check::Audit);
            let summary = summary.unwrap_or_else(|| cause.check().name().to_owned());
            let role = finding
                .role()
                .map(|role| format!(" of the {}", role.name()));
            let mut form = format!(
                "{}: {}{}",
                case.file_name().unwrap_or_default().display(),
                cause.kind_of_failure(),
                role.unwrap_or_default()
            );
            if let Cause::Programs(_) = cause {
                let both = format!("{}{}", finding.detail, finding.diff);
                form += &format!(", as in {}", &blake3::hash(both.as_bytes()).to_hex()[..8]);
            }
            vec![(summary, form)]
        }
    }
}
