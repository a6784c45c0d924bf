//! How a run came about: enough to repeat it, and to tell whether two shards belong together.

use std::{collections::BTreeMap, fmt, fs, path::Path, str::FromStr};

const MAX_SHARDS: usize = 100_000;

#[derive(Debug, Default)]
pub(crate) struct Setup {
    /// The subcommand and those of its arguments that decide what is found.
    pub(crate) command: Vec<String>,
    /// For every compile.
    pub(crate) flags: Vec<String>,
    /// A hash of the cases of all shards.
    pub(crate) corpus: String,
    /// By name.
    pub(crate) toolchains: BTreeMap<String, Build>,
    pub(crate) shard: Option<Shard>,
    pub(crate) policy: Option<Policy>,
}

#[derive(Debug)]
pub(crate) struct Build {
    pub(crate) path: String,
    pub(crate) version: String,
    pub(crate) hash: String,
}

/// What a gate required.
#[derive(Debug)]
pub(crate) struct Policy {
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
    /// How many findings it excused.
    pub(crate) uses: usize,
}

impl Setup {
    /// A hash of files, each under a name that does not depend on where the checkout is.
    pub(crate) fn hash<'p>(files: impl Iterator<Item = (&'p Path, &'p Path)>) -> String {
        let mut hasher = blake3::Hasher::new();
        for (name, path) in files {
            // A file that cannot be read is an error of its case.
            let contents = fs::read(path).unwrap_or_default();
            hasher
                .update(name.as_os_str().as_encoded_bytes())
                .update(b"\0")
                .update(blake3::hash(&contents).as_bytes());
        }
        hasher.finalize().to_string()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Shard {
    /// From 1.
    pub(super) index: usize,
    pub(super) count: usize,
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
