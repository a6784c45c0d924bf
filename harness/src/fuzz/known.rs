//! The file in which a campaign lists its faults, so that a later one can leave them out.

use std::{collections::BTreeSet, path::Path};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::feature::Features;
use crate::toolchain::{Kind, files};

pub(crate) const FILE_NAME: &str = "faults.toml";
const VERSION: i64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    version: i64,
    #[serde(default)]
    fault: Vec<KnownFault>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct KnownFault {
    /// The case that shows it, for the reader.
    pub(super) case: String,
    pub(super) compilers: Vec<Kind>,
    /// The kind of its signature. Only the profile `entries` needs it.
    #[serde(default)]
    pub(super) symptom: String,
    /// The constructs that it needs.
    pub(super) cause: BTreeSet<String>,
}

impl KnownFault {
    pub(super) fn is_within(&self, features: &Features) -> bool {
        self.cause
            .iter()
            .all(|name| features.contains(name.as_str()))
    }
}

pub(crate) fn read(path: &Path) -> Result<Vec<KnownFault>> {
    let parse = || files::parse_versioned_toml::<Stored>(&files::read_text(path)?, VERSION);
    let stored =
        parse().with_context(|| format!("cannot read the known faults in {}", path.display()))?;
    Ok(stored.fault)
}

pub(super) fn write(path: &Path, fault: Vec<KnownFault>) -> Result<()> {
    files::write_text(
        path,
        &toml::to_string(&Stored {
            version: VERSION,
            fault,
        })?,
    )
}
