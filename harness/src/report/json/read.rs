//! From a report's text back to a run. Verdicts and the status are worked out anew.

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde::Deserialize;

use super::{CLASSES, SCOPES, class_name, schema, scope_name, steps};
use crate::{
    report::{
        Build, Check, Difference, Done, Exception, Finding, Outcome, Policy, Run, Setup, Unusable,
    },
    toolchain::{Device, Sanitizer},
};

/// What every version has.
#[derive(Deserialize)]
struct Label {
    format: String,
    version: u64,
}

pub(crate) fn read(text: &str) -> Result<Run> {
    const FOREIGN: &str = "it is not a JSON report of offcheck";
    let text = text.trim_start_matches('\u{feff}');
    let Label { format, version } = serde_json::from_str(text).context(FOREIGN)?;
    ensure!(format == schema::FORMAT, FOREIGN);
    ensure!(
        version == schema::VERSION,
        "it has version {version}, and this offcheck reads version {}",
        schema::VERSION
    );
    let report: schema::Report = serde_json::from_str(text)?;
    let toolchains = report.toolchains.into_iter().map(
        |(
            name,
            schema::Toolchain {
                path,
                version,
                hash,
            },
        )| {
            (
                name,
                Build {
                    path,
                    version,
                    hash,
                },
            )
        },
    );
    let corpus_findings = report
        .corpus_findings
        .into_iter()
        .map(|own| Ok((finding(own.finding)?, own.command)));
    let unusable = report.unusable.into_iter().map(|input| Unusable {
        path: input.path.into(),
        line: input.line,
        reason: input.reason,
    });
    let sanitizer = |name: String| Sanitizer::from_str(&name, false).map_err(anyhow::Error::msg);
    Ok(Run {
        setup: Setup {
            command: report.command,
            flags: report.flags,
            corpus: report.corpus_hash,
            toolchains: toolchains.collect(),
            shard: report
                .shard
                .map(|text| text.parse())
                .transpose()
                .map_err(|error: String| anyhow::anyhow!(error))?,
            policy: report.policy.map(policy),
        },
        outcomes: report
            .outcomes
            .into_iter()
            .map(outcome)
            .collect::<Result<_>>()?,
        corpus_findings: corpus_findings.collect::<Result<_>>()?,
        errors: report.errors,
        unfinished: Vec::new(),
        sources: report
            .sources
            .into_iter()
            .map(|(path, lines)| (path.into(), lines))
            .collect(),
        unusable: unusable.collect(),
        sanitizer: report.sanitizer.map(sanitizer).transpose()?,
        inapplicable: report.inapplicable,
        removed_goldens: report.removed_goldens,
    })
}

fn named<T: Copy>(what: &str, name: &str, all: &[T], name_of: fn(T) -> &'static str) -> Result<T> {
    all.iter()
        .copied()
        .find(|value| name_of(*value) == name)
        .with_context(|| format!("`{name}` is no {what}"))
}

fn policy(policy: schema::Policy) -> Policy {
    let exceptions = policy.exceptions.into_iter().map(
        |schema::Exception {
             covers,
             reason,
             uses,
         }| Exception {
            covers,
            reason,
            uses,
        },
    );
    Policy {
        path: policy.path,
        hash: policy.hash,
        references: policy.references,
        devices: policy.devices,
        sanitizers: policy.sanitizers,
        exceptions: exceptions.collect(),
    }
}

fn outcome(outcome: schema::Outcome) -> Result<Outcome> {
    let mut done = Done {
        blessed: outcome.blessed,
        ..Done::default()
    };
    for (name, taken) in steps(&mut done) {
        *taken = outcome.done.iter().any(|step| step == name);
    }
    Ok(Outcome {
        case: outcome.case.into(),
        variant: outcome.variant,
        candidate: outcome.candidate,
        reference: outcome.reference,
        device: outcome
            .device
            .map(|name| named("device", &name, &Device::ALL, Device::name))
            .transpose()?,
        scope: named("scope", &outcome.scope, &SCOPES, scope_name)?,
        findings: outcome
            .findings
            .into_iter()
            .map(finding)
            .collect::<Result<_>>()?,
        done,
        rerun: outcome.rerun,
    })
}

fn finding(finding: schema::Finding) -> Result<Finding> {
    Ok(Finding {
        check: named("check", &finding.check, &Check::ALL, Check::name)?,
        class: named("class", &finding.class, &CLASSES, class_name)?,
        rule: finding.rule,
        title: finding.title,
        fact: finding.fact,
        file: finding.file.map(Into::into),
        line: finding.line,
        about: finding.about,
        difference: finding.difference.map(|difference| Difference {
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
    })
}
