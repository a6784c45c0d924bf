//! The file in which a campaign lists its faults, so that a later one can leave them out.

mod version_1;

use std::{collections::BTreeSet, path::Path};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::{
    Profile,
    feature::{Features, names},
    symptom::Fault,
};
use crate::toolchain::{Kind, files};

pub(crate) const FILE_NAME: &str = "faults.toml";
const VERSION: i64 = 2;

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
    /// If it names none, it holds in every profile.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) profiles: Vec<Profile>,
    /// The kind of its signature. With one, a test is not left out, but may fail in this way.
    pub(super) symptom: Option<String>,
    /// The constructs that it needs.
    pub(super) cause: BTreeSet<String>,
}

impl KnownFault {
    /// Whether a compiler may show the fault in a test with these features.
    pub(super) fn concerns(&self, compiler: Kind, profile: Profile, features: &Features) -> bool {
        let covers = |named: &Profile| named.members().contains(&profile);
        let is_used = |name: &String| features.contains(name.as_str());
        self.compilers.contains(&compiler)
            && (self.profiles.is_empty() || self.profiles.iter().any(covers))
            && self.cause.iter().all(is_used)
    }

    pub(super) fn has_symptom_of(&self, fault: &Fault) -> bool {
        let mut symptoms = fault.symptoms.iter();
        symptoms.any(|symptom| Some(symptom.finding.cause.signature().kind) == self.symptom)
    }

    fn validate(&self) -> Result<()> {
        let case = &self.case;
        ensure!(
            !self.cause.is_empty() || self.symptom.is_some(),
            "the fault of `{case}` needs a cause or a symptom"
        );
        for name in &self.cause {
            let nearest = names::nearest(name);
            if nearest != name {
                bail!(
                    "the fault of `{case}` has the unknown construct `{name}`; the nearest is `{nearest}`"
                );
            }
        }
        Ok(())
    }
}

pub(super) fn parse(text: &str) -> Result<Vec<KnownFault>> {
    let stored: Stored = files::parse_versioned_toml(text, VERSION)?;
    let faults = match stored.version {
        1 => Vec::from_iter(stored.fault.into_iter().flat_map(version_1::upgrade)),
        _ => stored.fault,
    };
    faults.iter().try_for_each(KnownFault::validate)?;
    Ok(faults)
}

pub(crate) fn read(path: &Path) -> Result<Vec<KnownFault>> {
    let load = || parse(&files::read_text(path)?);
    load().with_context(|| format!("cannot read the known faults in {}", path.display()))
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
