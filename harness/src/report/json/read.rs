//! Reads a JSON report back into a run. Verdicts and the status are recomputed.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde::Deserialize;

use super::{CLASSES, DONE, SCOPES, class_name, schema, scope_name};
use crate::model::{
    AppliedPolicy, Cause, Check, Class, Coverage, Device, Difference, Edit, Exception, Finding,
    Glob, Gpu, Offload, Outcome, Progress, Run, RunError, Sanitizer, Setup, Share, Status, Step,
    StoredCause, ToolchainRecord, Unusable,
};

/// The fields that every version of the report has.
#[derive(Deserialize)]
struct Label {
    format: String,
    version: u64,
}

pub(crate) fn read(text: &str) -> Result<Run> {
    const FOREIGN: &str = "it is not a JSON report of offcheck";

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
                ToolchainRecord {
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
    let paths = |texts: Vec<String>| texts.into_iter().map(Into::into).collect();
    let share = report.share.map(|share| Share {
        all: paths(share.all),
        own: paths(share.own),
        outcomes: Some(share.outcomes),
    });
    let mut error_cases = report.error_cases.into_iter();
    let errors = report
        .errors
        .into_iter()
        .map(|text| error(text, error_cases.next().flatten(), share.as_ref()))
        .collect();
    let run = Run {
        setup: Setup {
            share,
            allowed: report
                .allowed
                .iter()
                .map(|text| Glob::new(text))
                .collect::<Result<_, _>>()?,
            headers: report.headers_hash,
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
        errors,
        stopped_early: report.stopped_early,
        sources: report
            .sources
            .into_iter()
            .map(|(path, lines)| (path.into(), lines))
            .collect(),
        unusable: unusable.collect(),
        sanitizer: report.sanitizer.map(sanitizer).transpose()?,
        inapplicable: report.inapplicable,
        removed_goldens: report.removed_goldens,
    };
    ensure!(
        report.status == 0 || run.status() != Status::Ok,
        "it has the status {}, but holds no finding or error; some are missing",
        report.status
    );
    Ok(run)
}

/// An error's text starts with the path of its case, unless the message has that path. Where the
/// report does not name the case, it may be among those of its shard.
fn error(text: String, case: Option<String>, share: Option<&Share>) -> RunError {
    let without = |case: &Path| text.strip_prefix(&format!("{}: ", case.display()));
    let mut of_shard = share.iter().flat_map(|share| &share.own);
    let case = case
        .map(PathBuf::from)
        .or_else(|| of_shard.find(|case| without(case).is_some()).cloned());
    let message = case.as_deref().and_then(without).unwrap_or(&text);
    let error = RunError::new(case.clone(), message);
    if error.to_string() == text {
        error
    } else {
        RunError::new(case, &text)
    }
}

fn named<T: Copy>(what: &str, name: &str, all: &[T], name_of: fn(T) -> &'static str) -> Result<T> {
    all.iter()
        .copied()
        .find(|value| name_of(*value) == name)
        .with_context(|| format!("`{name}` is no {what}"))
}

fn policy(policy: schema::Policy) -> AppliedPolicy {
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
    AppliedPolicy {
        path: policy.path,
        hash: policy.hash,
        references: policy.references,
        devices: policy.devices,
        sanitizers: policy.sanitizers,
        exceptions: exceptions.collect(),
    }
}

fn outcome(outcome: schema::Outcome) -> Result<Outcome> {
    let findings: Vec<_> = outcome
        .findings
        .into_iter()
        .map(finding)
        .collect::<Result<_>>()?;
    let mut coverage = Coverage {
        lines: outcome
            .lines
            .into_iter()
            .map(|(line, progress)| (line, progress.into()))
            .collect(),
        offload: outcome.offload.map(
            |schema::Offload {
                 kernels,
                 has_code,
                 undecoded,
             }| Offload {
                kernels,
                has_code,
                undecoded,
            },
        ),
        foreign_libomp: outcome.foreign_libomp.into_iter().collect(),
        gpu: outcome.gpu.map(|gpu| Gpu {
            kind: gpu.kind,
            architecture: gpu.architecture,
            runtimes: gpu.runtimes,
        }),
        ..Coverage::default()
    };
    if let Some(checks) = outcome.checks {
        for (name, progress) in checks {
            coverage.steps.insert(
                named("check", &name, &Step::ALL, Step::name)?,
                progress.into(),
            );
        }
    } else {
        let failed = findings
            .iter()
            .any(|finding| finding.cause.check() == Check::Compile);
        let done = DONE
            .into_iter()
            .filter(|(name, _)| outcome.done.iter().any(|own| own == name));
        coverage
            .steps
            .extend(failed.then(|| (Step::Diff, Progress::blocked())));
        coverage.steps.extend(
            done.map(|(_, step)| step)
                .chain([Step::Compile])
                .map(|step| (step, Progress::Ran)),
        );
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
        findings,
        coverage,
        blessed: outcome.blessed,
        rerun: outcome.rerun,
    })
}

fn finding(finding: schema::Finding) -> Result<Finding> {
    let class = named("class", &finding.class, &CLASSES, class_name)?;
    // The format has no field of its own for the name that `--allow` takes.
    let allowance = finding.fact.as_deref().and_then(|fact| match class {
        Class::Skipped => fact.strip_prefix("skipped "),
        Class::Unsupported => fact.split_once(" refuses ").map(|(_, name)| name),
        _ => None,
    });
    let cause = StoredCause {
        check: named("check", &finding.check, &Check::ALL, Check::name)?,
        class,
        allowance: allowance.map(str::to_owned),
        signature: finding
            .failure
            .unwrap_or_else(|| format!("{}: {}", finding.title, finding.detail)),
        title: finding.title,
        name: finding.fact,
        rule: finding.rule,
        effect: finding.effect,
        difference: finding.difference.map(|difference| Difference {
            kind: difference.kind.into(),
            name: difference.name,
            expected: difference.expected,
            found: difference.found,
        }),
    };
    Ok(Finding {
        cause: Cause::Stored(Box::new(cause)),
        file: finding.file.map(Into::into),
        line: finding.line,
        about: finding.about,
        detail: finding.detail,
        advice: finding.advice,
        diff: finding.diff,
        edits: Vec::from_iter(finding.edits.into_iter().map(|edit| Edit {
            summary: edit.summary,
            pattern: edit.pattern,
            example: edit.example,
        })),
        digest: None,
        excuse: finding.excuse,
    })
}
