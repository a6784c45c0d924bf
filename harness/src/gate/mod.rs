//! The release gate: runs a corpus as a policy requires, and judges the result by that policy.

mod baseline;
mod policy;
#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::Result;

pub(crate) use baseline::Baseline;
pub(crate) use policy::Policy;

use crate::{
    case::Corpora,
    engine,
    model::{
        AppliedPolicy, Cause, Device, Exception, Excuse, ExcuseSource, Finding, GpuKind, Outcome,
        Progress, Role, Run, Sanitizer, Scope, Status, Step, Violation,
    },
};
use policy::KnownDivergences;

/// One run of the corpus.
pub(crate) struct Pass {
    /// `None` selects the corpus's own candidate.
    pub(crate) candidate: Option<String>,
    pub(crate) devices: Vec<Device>,
    pub(crate) gpu: GpuKind,
    pub(crate) sanitizer: Option<Sanitizer>,
    /// The round of `--vary-flags`.
    pub(crate) flag_round: Option<u32>,
}

/// Calls `test` for each pass that the policy requires, and applies the policy to the outcomes.
/// `rerun` is the gate's own command.
pub(crate) fn run(
    policy: &Policy,
    rerun: &[String],
    mut test: impl FnMut(Pass) -> Result<Run>,
) -> Result<Run> {
    let required = |sanitizer| policy.sanitizers.contains(&sanitizer).then_some(sanitizer);
    let pass = |sanitizer, round| Pass {
        flag_round: policy.varies_flags.then_some(round),
        candidate: policy.candidate.clone(),
        devices: policy.devices.clone(),
        gpu: policy.gpu,
        sanitizer,
    };
    // A valgrind pass makes every other check too, with the candidate as it will be released.
    let mut run = test(pass(required(Sanitizer::Valgrind), 1))?;
    let further = [
        Pass {
            candidate: policy.asan_candidate.clone().or(policy.candidate.clone()),
            ..pass(required(Sanitizer::Asan), 2)
        },
        Pass {
            devices: vec![Sanitizer::Gpu.device()],
            gpu: GpuKind::Simulated,
            ..pass(required(Sanitizer::Gpu), 3)
        },
    ];
    for pass in further.into_iter().filter(|pass| pass.sanitizer.is_some()) {
        let own = test(pass)?;
        run.outcomes.extend(own.outcomes);
        run.errors.extend(own.errors);
        run.setup.toolchains.extend(own.setup.toolchains);
    }
    let first = policy.sanitizers.first().copied();
    run.sanitizer = first.filter(|first| policy.sanitizers.iter().all(|own| own == first));
    let exceptions = accept(policy, &mut run.outcomes);
    policy.baseline.accept(&mut run.outcomes)?;
    require_all(&mut run.outcomes);
    run.setup.corpus = corpus_hash(&policy.corpus)?;
    run.setup.policy = Some(AppliedPolicy {
        path: policy.path.display().to_string(),
        hash: policy.hash.clone(),
        references: policy.references.clone(),
        devices: policy.devices.iter().map(ToString::to_string).collect(),
        sanitizers: policy.sanitizers.iter().map(ToString::to_string).collect(),
        exceptions,
    });
    if run.setup.shard.is_none() {
        judge_whole(&mut run, None, rerun);
    }
    Ok(run)
}

/// Excuses what the policy accepts, and counts the uses of each exception.
fn accept(policy: &Policy, outcomes: &mut [Outcome]) -> Vec<Exception> {
    if policy.known == KnownDivergences::Refuse {
        let findings = outcomes
            .iter_mut()
            .flat_map(|outcome| &mut outcome.findings);
        findings.for_each(|finding| finding.excuse = None);
    }
    let name_of = |outcome: &Outcome| {
        let inside = outcome.case.strip_prefix(&policy.corpus);
        inside.unwrap_or(&outcome.case).display().to_string()
    };
    let uses = Excuse::apply_in_scope(&policy.exceptions, outcomes, name_of);
    let record = |(excuse, uses): (&Excuse, usize)| match &excuse.source {
        ExcuseSource::Exception { covers, .. } => Some(Exception {
            covers: covers.clone(),
            reason: excuse.reason.clone(),
            uses,
        }),
        _ => None,
    };
    policy
        .exceptions
        .iter()
        .zip(uses)
        .filter_map(record)
        .collect()
}

/// Turns each skip or refusal into a failure, since a gate requires every check to run.
fn require_all(outcomes: &mut [Outcome]) {
    let findings = outcomes
        .iter_mut()
        .flat_map(|outcome| &mut outcome.findings);
    for finding in findings.filter(|finding| finding.status() == Status::Incomplete) {
        finding.cause = Cause::Required(Box::new(finding.cause.clone()));
    }
}

/// Makes the checks that need the results of all shards. `missing` describes any absent shards.
pub(crate) fn judge_whole(run: &mut Run, missing: Option<String>, rerun: &[String]) {
    let Some(policy) = &run.setup.policy else {
        return;
    };
    require_all(&mut run.outcomes);
    let finding = |violation| Finding::new(Cause::Gate(violation));
    // What seems unused or unchecked may be in a missing shard.
    let mut findings =
        Vec::from_iter(missing.map(|sentence| finding(Violation::MissingShards(sentence))));
    if findings.is_empty() {
        findings = ExcuseSource::stale(policy.exceptions.iter().map(|exception| {
            let source = ExcuseSource::Exception {
                policy: policy.path.clone(),
                covers: exception.covers.clone(),
            };
            (source, exception.uses)
        }));
        let checked: Vec<_> = run
            .outcomes
            .iter()
            .filter(|outcome| was_checked(outcome))
            .collect();
        for (reference, device) in policy
            .references
            .iter()
            .flat_map(|name| policy.devices.iter().map(move |device| (name, device)))
        {
            let is_here = |own: &&Outcome| {
                own.reference == *reference && own.device.is_some_and(|own| own.name() == device)
            };
            if !checked.iter().any(is_here) {
                findings.push(finding(Violation::Unchecked {
                    reference: reference.clone(),
                    device: device.clone(),
                }));
            }
        }
        if checked
            .iter()
            .all(|outcome| outcome.scope == Scope::ReferenceOnly)
        {
            findings.push(finding(Violation::CandidateUnchecked));
        }
    }
    run.corpus_findings.extend(
        findings
            .into_iter()
            .map(|finding| (finding, rerun.to_vec())),
    );
}

/// A case whose compile failed was not checked, even if an exception accepts that failure.
fn was_checked(Outcome { coverage, .. }: &Outcome) -> bool {
    coverage.ran(Step::Run(Role::Candidate))
        || !matches!(coverage.steps.get(&Step::Diff), Some(Progress::Blocked(_)))
}

/// Hashes every file of the corpus and its goldens, except hidden ones.
fn corpus_hash(corpus: &Path) -> Result<String> {
    let around = Corpora::default().around(corpus)?;
    let golden = around.iter().map(|folder| folder.corpus.golden.as_path());
    Ok(engine::hash_tree([corpus].into_iter().chain(golden)))
}
