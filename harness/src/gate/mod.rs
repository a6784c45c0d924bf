//! The release gate: holds a run against a policy.

mod policy;

use std::path::Path;

use anyhow::Result;
use walkdir::WalkDir;

pub(crate) use policy::Policy;

use crate::{
    case::Corpora,
    report::{self, Check, Class, Exception, Finding, Outcome, Run, Scope, Setup},
};
use policy::{Accepted, Known};

/// Adds a skip wherever the pass's sanitizer did not see the candidate and nothing says so.
pub(crate) fn require_all(pass: &mut Run) {
    let Some(sanitizer) = pass.sanitizer else {
        return;
    };
    for outcome in &mut pass.outcomes {
        let told = outcome
            .findings
            .iter()
            .any(|finding| finding.check == Check::Sanitize);
        if outcome.scope != Scope::ReferenceOnly && !outcome.done.sanitized_compiler && !told {
            let title = format!("the compiler was not checked by {sanitizer}");
            outcome.findings.push(Finding::skipped(
                Check::Sanitize,
                &format!("{sanitizer}-compiler"),
                title,
            ));
        }
    }
}

/// Excuses what the policy accepts, fails what was skipped, and records the policy in the run.
pub(crate) fn apply(policy: &Policy, run: &mut Run) -> Result<()> {
    let mut exceptions: Vec<_> = policy.accepted.iter().map(Accepted::unused).collect();
    for outcome in &mut run.outcomes {
        let applies: Vec<_> = policy
            .accepted
            .iter()
            .map(|accepted| accepted.applies(outcome, &policy.corpus))
            .collect();
        for finding in &mut outcome.findings {
            if policy.known == Known::Refuse {
                finding.excuse = None;
            }
            // What did not run has not passed, whatever the policy's patterns match.
            if finding.class != Class::Skipped && finding.status() != 0 {
                for (index, accepted) in policy.accepted.iter().enumerate() {
                    if applies[index]
                        && finding
                            .fact
                            .as_ref()
                            .is_some_and(|fact| accepted.fact.matches(fact))
                    {
                        finding
                            .excuse
                            .get_or_insert_with(|| accepted.reason.clone());
                        exceptions[index].uses += 1;
                    }
                }
            }
            if finding.status() == 2 {
                finding.class = Class::Fault;
                finding
                    .title
                    .insert_str(0, "a required check did not run: ");
            }
        }
    }
    run.setup.corpus = corpus_hash(&policy.corpus)?;
    run.setup.policy = Some(report::Policy {
        path: policy.path.display().to_string(),
        hash: policy.hash.clone(),
        references: policy.references.clone(),
        devices: policy.devices.iter().map(ToString::to_string).collect(),
        sanitizers: policy.sanitizers.iter().map(ToString::to_string).collect(),
        exceptions,
    });
    Ok(())
}

/// What no single shard can tell. `missing` describes the shards that are not there.
pub(crate) fn judge_whole(run: &mut Run, missing: Vec<String>, rerun: &[String]) {
    let Some(policy) = &run.setup.policy else {
        return;
    };
    let mut findings: Vec<_> = missing
        .into_iter()
        .map(|title| Finding::new(Check::Gate, title))
        .collect();
    // What seems unused or unchecked may be in a missing shard.
    if findings.is_empty() {
        for exception in policy
            .exceptions
            .iter()
            .filter(|exception| exception.uses == 0)
        {
            let title = format!(
                "the exception for {} is stale: it covers no finding",
                exception.covers
            );
            findings.push(
                Finding::new(Check::Gate, title).detail(format!("delete it from {}", policy.path)),
            );
        }
        for reference in &policy.references {
            for device in &policy.devices {
                let checked = run.outcomes.iter().any(|outcome| {
                    outcome.reference == *reference
                        && outcome.device.is_some_and(|own| own.name() == device)
                });
                if !checked {
                    findings.push(Finding::new(
                        Check::Gate,
                        format!("no case was checked against {reference} on {device}"),
                    ));
                }
            }
        }
        if !run
            .outcomes
            .iter()
            .any(|outcome| outcome.scope != Scope::ReferenceOnly)
        {
            findings.push(Finding::new(Check::Gate, "no case checked the candidate"));
        }
    }
    run.corpus_findings.extend(
        findings
            .into_iter()
            .map(|finding| (finding, rerun.to_vec())),
    );
}

impl Accepted {
    fn applies(&self, outcome: &Outcome, corpus: &Path) -> bool {
        let case = outcome.case.strip_prefix(corpus).unwrap_or(&outcome.case);
        self.case
            .as_ref()
            .is_none_or(|own| own.matches(&case.to_string_lossy()))
            && self
                .reference
                .as_ref()
                .is_none_or(|own| *own == outcome.reference)
            && self.device.is_none_or(|own| Some(own) == outcome.device)
    }

    fn unused(&self) -> Exception {
        let parts = [
            Some(format!("`{}`", self.fact.text)),
            self.case.as_ref().map(|case| format!(" in {}", case.text)),
            self.reference
                .as_ref()
                .map(|reference| format!(" against {reference}")),
            self.device.map(|device| format!(" on {device}")),
        ];
        Exception {
            covers: parts.into_iter().flatten().collect(),
            reason: self.reason.clone(),
            uses: 0,
        }
    }
}

/// Of every file in the corpus and among its goldens, hidden ones aside.
fn corpus_hash(corpus: &Path) -> Result<String> {
    let around = Corpora::default().around(&corpus.canonicalize()?)?;
    let golden = around
        .iter()
        .map(|corpus| corpus.golden.as_path())
        .filter(|golden| golden.is_dir());
    let mut files = Vec::new();
    for root in [corpus].into_iter().chain(golden) {
        let walk = WalkDir::new(root)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter();
        for entry in walk.filter_entry(|entry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        }) {
            let path = entry?.into_path();
            if path.is_file() {
                files.push((path.strip_prefix(root)?.to_owned(), path));
            }
        }
    }
    Ok(Setup::hash(
        files
            .iter()
            .map(|(name, path)| (name.as_path(), path.as_path())),
    ))
}
