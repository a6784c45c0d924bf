//! Joins the runs of shards into the run that one machine would have made.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use anyhow::{Context, Result, bail, ensure};

use super::{json, text::abridge};
use crate::{
    model::{Run, Setup, Shard},
    toolchain::files,
};

/// The runs of several reports, as one.
pub(crate) struct Merged {
    pub(crate) run: Run,
    /// Whether the reports were shards, so that the run has not yet been judged as a whole.
    pub(crate) was_split: bool,
    /// A sentence about the shards that are missing, if any are.
    pub(crate) missing: Option<String>,
}

pub(crate) fn read(paths: &[PathBuf]) -> Result<Merged> {
    let read = |path: &PathBuf| {
        let run = files::read_text(path)
            .map_err(anyhow::Error::from)
            .and_then(|text| json::read(&text));
        Ok((
            path.clone(),
            run.with_context(|| format!("cannot read {}", path.display()))?,
        ))
    };
    join(paths.iter().map(read).collect::<Result<_>>()?)
}

pub(super) fn join(mut parts: Vec<(PathBuf, Run)>) -> Result<Merged> {
    if let Some((path, run)) = parts
        .iter()
        .find(|(_, run)| run.stopped_early && parts.len() > 1)
    {
        bail!(
            "{}: {}",
            path.display(),
            abridge(run.errors.iter().map(ToString::to_string), 1)
        );
    }
    let cases: BTreeSet<_> = parts
        .iter()
        .flat_map(|(_, run)| &run.outcomes)
        .map(|outcome| &outcome.case)
        .collect();
    for (path, run) in &parts {
        ensure_whole(run, cases.len())
            .with_context(|| format!("{} is not the whole report of its shard", path.display()))?;
    }
    parts.sort_by_key(|(_, run)| run.setup.shard);
    let mut parts = parts.into_iter();
    let (first, mut whole) = parts.next().context("there is no report")?;
    let mut present: BTreeSet<_> = whole.setup.shard.into_iter().collect();
    let mut owners: BTreeMap<_, _> = whole
        .outcomes
        .iter()
        .map(|outcome| (outcome.case.clone(), first.clone()))
        .collect();
    for (path, part) in parts {
        agree(&whole.setup, &part.setup).with_context(|| {
            format!(
                "{} and {} are not of one run",
                first.display(),
                path.display()
            )
        })?;
        if let Some(shard) = part.setup.shard {
            ensure!(
                present.insert(shard),
                "shard {shard} is given twice, once as {}",
                path.display()
            );
        }
        for case in BTreeSet::from_iter(part.outcomes.iter().map(|outcome| &outcome.case)) {
            // Names that differ only in bytes that are not UTF-8 are one name in a report.
            let other = owners
                .insert(case.clone(), path.clone())
                .filter(|_| !case.to_string_lossy().contains('\u{fffd}'));
            if let Some(other) = other {
                bail!(
                    "{} and {} both hold {}, so one is not the shard that it claims to be",
                    other.display(),
                    path.display(),
                    case.display()
                );
            }
        }
        absorb(&mut whole, part);
    }
    whole.sort();
    whole.setup.share = None;
    let count = whole.setup.shard.take().map_or(0, |shard| shard.count);
    let missing: Vec<_> = (1..=count)
        .map(|index| Shard { index, count })
        .filter(|shard| !present.contains(shard))
        .map(|shard| shard.to_string())
        .collect();
    let sentence = match &missing[..] {
        [] => None,
        [one] => Some(format!("shard {one} is missing")),
        many => Some(format!("shards {} are missing", abridge(many, 20))),
    };
    let was_split = count > 0;
    if was_split {
        whole.require_offload_code();
    }
    Ok(Merged {
        run: whole,
        was_split,
        missing: sentence,
    })
}

/// `cases` is how many cases all the given reports have outcomes for.
fn ensure_whole(run: &Run, cases: usize) -> Result<()> {
    let Some(shard) = run.setup.shard else {
        return Ok(());
    };
    let Some(share) = &run.setup.share else {
        // Without a share, the only detectable loss is an empty shard that should have had a case.
        let is_empty = run.outcomes.is_empty() && run.errors.is_empty() && run.inapplicable == 0;
        ensure!(!is_empty || cases < shard.index, "its outcomes are missing");
        return Ok(());
    };
    let own: BTreeSet<_> = share.own.iter().collect();
    ensure!(
        shard.pick(&share.all).eq(&share.own)
            && run
                .outcomes
                .iter()
                .all(|outcome| own.contains(&outcome.case)),
        "it claims to be shard {shard}, but has the cases of another"
    );
    let written = share.outcomes.unwrap_or(run.outcomes.len());
    ensure!(
        written == run.outcomes.len(),
        "it has {} of its {written} outcomes",
        run.outcomes.len()
    );
    Ok(())
}

fn agree(one: &Setup, other: &Setup) -> Result<()> {
    let (Some(shard), Some(other_shard)) = (one.shard, other.shard) else {
        bail!("one was made without --shard");
    };
    ensure!(
        shard.count == other_shard.count,
        "they are shards {shard} and {other_shard}"
    );
    ensure!(
        one.command == other.command,
        "their commands are `{}` and `{}`",
        one.command.join(" "),
        other.command.join(" ")
    );
    let policy = |setup: &Setup| setup.policy.as_ref().map(|policy| policy.hash.clone());
    ensure!(policy(one) == policy(other), "their policies differ");
    ensure!(one.corpus == other.corpus, "their cases differ");
    ensure!(
        one.headers == other.headers,
        "the headers, further units or offcheck.toml of their cases differ"
    );
    for (name, build) in &other.toolchains {
        let same = one
            .toolchains
            .get(name)
            .is_none_or(|own| own.hash == build.hash);
        ensure!(same, "they used different builds of {name}");
    }
    Ok(())
}

fn absorb(whole: &mut Run, part: Run) {
    for (name, build) in part.setup.toolchains {
        whole.setup.toolchains.entry(name).or_insert(build);
    }
    if let (Some(policy), Some(own)) = (&mut whole.setup.policy, part.setup.policy) {
        for (exception, own) in policy.exceptions.iter_mut().zip(own.exceptions) {
            exception.uses = exception.uses.saturating_add(own.uses);
        }
    }
    for (path, lines) in part.sources {
        whole.sources.entry(path).or_default().extend(lines);
    }
    whole.corpus_findings.extend(part.corpus_findings);
    whole.outcomes.extend(part.outcomes);
    whole.errors.extend(part.errors);
    whole.unusable.extend(part.unusable);
    whole.inapplicable = whole.inapplicable.saturating_add(part.inapplicable);
    whole.removed_goldens = whole.removed_goldens.saturating_add(part.removed_goldens);
}
