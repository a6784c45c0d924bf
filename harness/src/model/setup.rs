//! How a run came about: enough to repeat it, and to tell whether two shards belong together.

use std::{collections::BTreeMap, fmt, path::PathBuf, str::FromStr};

use super::Glob;

const MAX_SHARDS: usize = 100_000;

#[derive(Debug, Default)]
pub(crate) struct Setup {
    /// The subcommand and those of its arguments that decide what is found.
    pub(crate) command: Vec<String>,
    /// The flags that are added to every compile.
    pub(crate) flags: Vec<String>,
    /// The patterns of `--allow`.
    pub(crate) allowed: Vec<Glob>,
    /// A hash of the cases of all shards.
    pub(crate) corpus: String,
    /// A hash of the other files that those cases read, such as their headers.
    pub(crate) headers: Option<String>,
    /// The toolchains that the run used, by name.
    pub(crate) toolchains: BTreeMap<String, ToolchainRecord>,
    pub(crate) shard: Option<Shard>,
    /// Only a shard has a share, and its report may omit it.
    pub(crate) share: Option<Share>,
    pub(crate) policy: Option<AppliedPolicy>,
}

/// A shard's part of the work. `merge` uses it to check that the shard's report is complete.
#[derive(Debug)]
pub(crate) struct Share {
    /// The files of all shards, sorted.
    pub(crate) all: Vec<PathBuf>,
    pub(crate) own: Vec<PathBuf>,
    /// How many outcomes the report had when it was written, or `None` before that.
    pub(crate) outcomes: Option<usize>,
}

#[derive(Debug)]
pub(crate) struct ToolchainRecord {
    pub(crate) path: String,
    pub(crate) version: String,
    pub(crate) hash: String,
}

/// What a gate required.
#[derive(Debug)]
pub(crate) struct AppliedPolicy {
    pub(crate) path: String,
    pub(crate) hash: String,
    pub(crate) references: Vec<String>,
    pub(crate) devices: Vec<String>,
    pub(crate) sanitizers: Vec<String>,
    pub(crate) exceptions: Vec<Exception>,
}

#[derive(Debug)]
pub(crate) struct Exception {
    pub(crate) covers: String,
    pub(crate) reason: String,
    /// How many findings the exception excused.
    pub(crate) uses: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Shard {
    /// Shards are numbered from 1.
    pub(crate) index: usize,
    pub(crate) count: usize,
}

impl Shard {
    pub(crate) fn is_first(self) -> bool {
        self.index == 1
    }

    /// Deals the items out in turn, so that each shard gets its part of every topic.
    pub(crate) fn pick<T>(self, items: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
        items.into_iter().skip(self.index - 1).step_by(self.count)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.split_once('/')
            .and_then(|(index, count)| {
                Some(Self {
                    index: index.parse().ok()?,
                    count: count.parse().ok()?,
                })
            })
            .filter(|shard| (1..=shard.count).contains(&shard.index) && shard.count <= MAX_SHARDS)
            .ok_or_else(|| {
                format!("a shard is I/N, with I from 1 to N, and N at most {MAX_SHARDS}")
            })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}
