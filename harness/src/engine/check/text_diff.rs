//! Compares whole normalized modules, part by part, and other texts line by line.

use std::time::Duration;

use anyhow::Result;
use rustc_hash::FxHashMap;

use crate::{
    engine::{TextDiff, decoded::Decoded},
    ir::Locals,
    model::{Cause, Finding, Side},
};

/// How many differing parts get a unified diff, and how many the summary names.
const DIFFED: usize = 50;
const NAMED: usize = 3;
/// Past this deadline, a diff is still correct but may not be minimal.
const DEADLINE: Duration = Duration::from_millis(200);

pub(super) fn unified(expected: &str, found: &str) -> String {
    similar::TextDiff::configure()
        .timeout(DEADLINE)
        .diff_lines(expected, found)
        .unified_diff()
        .context_radius(2)
        .to_string()
}

#[derive(Default)]
struct Differences {
    names: Vec<String>,
    diff: String,
    hasher: blake3::Hasher,
}

impl Differences {
    /// Further parts would change neither the verdict nor what is shown.
    fn is_full(&self) -> bool {
        self.names.len() > DIFFED
    }

    fn compare(&mut self, name: &str, expected: &str, found: &str) {
        if expected == found {
            return;
        }
        for text in [name, expected, found] {
            self.hasher.update(text.as_bytes()).update(b"\0");
        }
        if !self.is_full() {
            if self.names.len() < DIFFED {
                self.diff += &format!("in {name}:\n{}", unified(expected, found));
            }
            self.names.push(name.to_owned());
        }
    }
}

/// Compares one part at a time, so that no whole normalized module is ever held in memory.
pub(super) fn modules(
    expected: &Decoded<'_>,
    found: &Decoded<'_>,
    side: Side,
    extent: TextDiff,
) -> Result<Option<Finding>> {
    let (Some(mut old), Some(mut new)) = (
        expected.normalizer(side, Locals::Positional),
        found.normalizer(side, Locals::Positional),
    ) else {
        return Ok(None);
    };
    let mut differences = Differences::default();
    let (mut old_text, mut new_text) = (String::new(), String::new());
    for (name, old_part, new_part) in pair_up(old.parts(), new.parts()) {
        if differences.is_full() && extent != TextDiff::Whole {
            break;
        }
        old_text.clear();
        new_text.clear();
        old_part
            .map(|part| old.print(part, &mut old_text))
            .transpose()?;
        new_part
            .map(|part| new.print(part, &mut new_text))
            .transpose()?;
        differences.compare(&name, &old_text, &new_text);
    }
    for (name, old_node, new_node) in pair_up(old.take_nodes(), new.take_nodes()) {
        differences.compare(
            &name,
            &old_node.unwrap_or_default(),
            &new_node.unwrap_or_default(),
        );
    }
    let is_full = differences.is_full();
    let Differences {
        names,
        mut diff,
        hasher,
    } = differences;
    if is_full {
        diff += &format!("and more; `offcheck show --ir {side}` prints a whole module\n");
    }
    let more = match names.len().saturating_sub(NAMED) {
        0 => String::new(),
        more if is_full => format!(" and at least {more} more"),
        more => format!(" and {more} more"),
    };
    Ok((!names.is_empty()).then(|| Finding {
        diff,
        digest: (extent == TextDiff::Whole)
            .then(|| format!("{:.16}", hasher.finalize().to_hex().as_str())),
        ..Finding::new(Cause::Text(side)).detail(format!(
            "in {}{more}",
            names[..names.len().min(NAMED)].join(", ")
        ))
    }))
}

/// Joins two lists by name, in the order of the first and then of the second.
fn pair_up<T>(old: Vec<(String, T)>, new: Vec<(String, T)>) -> Vec<(String, Option<T>, Option<T>)> {
    let positions: FxHashMap<&str, usize> = old
        .iter()
        .enumerate()
        .map(|(index, (name, _))| (name.as_str(), index))
        .collect();
    let partners: Vec<_> = new
        .iter()
        .map(|(name, _)| positions.get(name.as_str()).copied())
        .collect();
    let mut pairs: Vec<_> = old
        .into_iter()
        .map(|(name, item)| (name, Some(item), None))
        .collect();
    for ((name, item), partner) in new.into_iter().zip(partners) {
        match partner {
            Some(index) if pairs[index].2.is_none() => pairs[index].2 = Some(item),
            _ => pairs.push((name, None, Some(item))),
        }
    }
    pairs
}
