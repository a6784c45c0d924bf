//! From a run to the stored types.

use std::path::Path;

use super::{class_name, schema, scope_name, steps};
use crate::report::{Finding, Outcome, Policy, Run};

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
        status: run.exit_status(),
        command: setup.command.clone(),
        flags: setup.flags.clone(),
        sanitizer: run.sanitizer.map(|sanitizer| sanitizer.to_string()),
        shard: setup.shard.map(|shard| shard.to_string()),
        corpus_hash: setup.corpus.clone(),
        toolchains: toolchains.collect(),
        policy: setup.policy.as_ref().map(policy),
        outcomes: run.outcomes.iter().map(outcome).collect(),
        corpus_findings: corpus_findings.collect(),
        errors: run.errors.clone(),
        unusable: unusable.collect(),
        inapplicable: run.inapplicable,
        removed_goldens: run.removed_goldens,
        sources: sources.collect(),
    }
}

fn policy(policy: &Policy) -> schema::Policy {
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
    let mut done = outcome.done;
    let taken = steps(&mut done).into_iter().filter(|(_, taken)| **taken);
    schema::Outcome {
        case: text(&outcome.case),
        variant: outcome.variant.clone(),
        candidate: outcome.candidate.clone(),
        reference: outcome.reference.clone(),
        device: outcome.device.map(|device| device.to_string()),
        scope: scope_name(outcome.scope).to_owned(),
        verdict: outcome.verdict().name().to_owned(),
        done: taken.map(|(name, _)| name.to_owned()).collect(),
        blessed: outcome.done.blessed,
        rerun: outcome.rerun.clone(),
        findings: outcome.findings.iter().map(finding).collect(),
    }
}

fn finding(finding: &Finding) -> schema::Finding {
    let finding = finding.clone();
    schema::Finding {
        check: finding.check.name().to_owned(),
        class: class_name(finding.class).to_owned(),
        rule: finding.rule,
        title: finding.title,
        fact: finding.fact,
        file: finding.file.as_deref().map(text),
        line: finding.line,
        about: finding.about,
        difference: finding.difference.map(|difference| schema::Difference {
            kind: difference.kind,
            name: difference.name,
            expected: difference.expected,
            found: difference.found,
        }),
        detail: finding.detail,
        effect: finding.effect,
        advice: finding.advice,
        diff: finding.diff,
        excuse: finding.excuse,
    }
}
