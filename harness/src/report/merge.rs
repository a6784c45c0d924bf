//! Joins the runs of shards into the run that one machine would have made.

use std::{collections::BTreeSet, path::PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{Run, Setup, Shard, text::abridge};

/// Gives the whole, and a sentence about the shards that are missing from it, if any are.
pub(crate) fn join(mut parts: Vec<(PathBuf, Run)>) -> Result<(Run, Vec<String>)> {
    parts.sort_by_key(|(_, run)| run.setup.shard);
    let mut parts = parts.into_iter();
    let (first, mut whole) = parts.next().context("there is no report")?;
    let mut present: BTreeSet<_> = whole.setup.shard.into_iter().collect();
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
        absorb(&mut whole, part);
    }
    whole.sort();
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
    Ok((whole, sentence.into_iter().collect()))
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
