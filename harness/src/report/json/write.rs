//! Converts a run to the types of the JSON schema.

use std::path::Path;

use super::{DONE, class_name, schema, scope_name};
use crate::model::{AppliedPolicy, Finding, Offload, Outcome, Run};

fn text(path: &Path) -> String {
    path.display().to_string()
}

pub(super) fn report(run: &Run) -> schema::Report {
    let setup = &run.setup;
    let toolchains = setup.toolchains.iter().map(|(name, build)| {
        let toolchain = schema::Toolchain {
            path: build.path.clone(),
            version: build.version.clone(),
            hash: build.hash.clone(),
        };
        (name.clone(), toolchain)
    });
    let corpus_findings = run
        .corpus_findings
        .iter()
        .map(|(own, command)| schema::CorpusFinding {
            finding: finding(own),
            command: command.clone(),
        });
    let unusable = run.unusable.iter().map(|input| schema::Unusable {
        path: text(&input.path),
        line: input.line,
        reason: input.reason.clone(),
    });
    let sources = run
        .sources
        .iter()
        .map(|(path, lines)| (text(path), lines.clone()));
    schema::Report {
        format: schema::FORMAT.to_owned(),
        version: schema::VERSION,
        offcheck: env!("CARGO_PKG_VERSION").to_owned(),
        status: run.status().code(),
        stopped_early: run.stopped_early,
        command: setup.command.clone(),
        flags: setup.flags.clone(),
        sanitizer: run.sanitizer.map(|sanitizer| sanitizer.to_string()),
        shard: setup.shard.map(|shard| shard.to_string()),
        share: setup.share.as_ref().map(|share| schema::Share {
            all: share.all.iter().map(|path| text(path)).collect(),
            own: share.own.iter().map(|path| text(path)).collect(),
            outcomes: share.outcomes.unwrap_or(run.outcomes.len()),
        }),
        allowed: setup
            .allowed
            .iter()
            .map(|pattern| pattern.text.clone())
            .collect(),
        corpus_hash: setup.corpus.clone(),
        headers_hash: setup.headers.clone(),
        toolchains: toolchains.collect(),
        policy: setup.policy.as_ref().map(policy),
        outcomes: run.outcomes.iter().map(outcome).collect(),
        corpus_findings: corpus_findings.collect(),
        errors: run.errors.iter().map(ToString::to_string).collect(),
        error_cases: Vec::from_iter(
            run.errors
                .iter()
                .map(|error| error.case.as_deref().map(text)),
        ),
        unusable: unusable.collect(),
        inapplicable: run.inapplicable,
        removed_goldens: run.removed_goldens,
        sources: sources.collect(),
    }
}

fn policy(policy: &AppliedPolicy) -> schema::Policy {
    let exceptions = policy.exceptions.iter().map(|exception| schema::Exception {
        covers: exception.covers.clone(),
        reason: exception.reason.clone(),
        uses: exception.uses,
    });
    schema::Policy {
        path: policy.path.clone(),
        hash: policy.hash.clone(),
        references: policy.references.clone(),
        devices: policy.devices.clone(),
        sanitizers: policy.sanitizers.clone(),
        exceptions: exceptions.collect(),
    }
}

fn outcome(outcome: &Outcome) -> schema::Outcome {
    let coverage = &outcome.coverage;
    let mut done: Vec<_> = DONE
        .into_iter()
        .filter(|(_, step)| coverage.ran(*step))
        .map(|(name, _)| name.to_owned())
        .collect();
    done.dedup();
    schema::Outcome {
        case: text(&outcome.case),
        variant: outcome.variant.clone(),
        candidate: outcome.candidate.clone(),
        reference: outcome.reference.clone(),
        device: outcome.device.map(|device| device.to_string()),
        scope: scope_name(outcome.scope).to_owned(),
        verdict: outcome.verdict().name().to_owned(),
        done,
        checks: Some(
            coverage
                .steps
                .iter()
                .map(|(step, progress)| (step.name().to_owned(), progress.into()))
                .collect(),
        ),
        lines: coverage
            .lines
            .iter()
            .map(|(line, progress)| (*line, progress.into()))
            .collect(),
        offload: coverage.offload.map(
            |Offload {
                 kernels,
                 has_code,
                 undecoded,
             }| schema::Offload {
                kernels,
                has_code,
                undecoded,
            },
        ),
        foreign_libomp: coverage.foreign_libomp.iter().copied().collect(),
        gpu: coverage.gpu.clone().map(|gpu| schema::Gpu {
            kind: gpu.kind,
            architecture: gpu.architecture,
            runtimes: gpu.runtimes,
        }),
        blessed: outcome.blessed,
        rerun: outcome.rerun.clone(),
        findings: outcome.findings.iter().map(finding).collect(),
    }
}

fn finding(finding: &Finding) -> schema::Finding {
    let cause = &finding.cause;
    schema::Finding {
        check: cause.check().name().to_owned(),
        class: class_name(cause.class()).to_owned(),
        rule: cause.rule().map(str::to_owned),
        title: cause.title(),
        fact: cause.name(),
        failure: Some(cause.kind_of_failure()),
        file: finding.file.as_deref().map(text),
        line: finding.line,
        about: finding.about.clone(),
        difference: cause
            .difference()
            .cloned()
            .map(|difference| schema::Difference {
                kind: difference.kind.into_owned(),
                name: difference.name,
                expected: difference.expected,
                found: difference.found,
            }),
        detail: finding.detail.clone(),
        effect: cause.effect().map(str::to_owned),
        advice: finding.advice.clone(),
        diff: finding.diff.clone(),
        edits: Vec::from_iter(finding.edits.iter().cloned().map(|edit| schema::Edit {
            summary: edit.summary,
            pattern: edit.pattern,
            example: edit.example,
        })),
        excuse: finding.excuse.clone(),
    }
}
