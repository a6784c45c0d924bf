//! Reads a policy file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;
use serde::Deserialize;

use super::Baseline;
use crate::{
    model::{Device, Excuse, ExcuseScope, ExcuseSource, Glob, GpuKind, Matcher, Role, Sanitizer},
    toolchain::files,
};

const VERSION: i64 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Stored {
    #[serde(rename = "version")]
    _version: i64,
    corpus: PathBuf,
    candidate: Option<String>,
    asan_candidate: Option<String>,
    references: Vec<String>,
    devices: Vec<String>,
    #[serde(default)]
    gpu: GpuKind,
    sanitizers: Vec<String>,
    #[serde(default)]
    suppressions: Vec<PathBuf>,
    #[serde(default)]
    flags: Vec<String>,
    #[serde(default)]
    vary_flags: bool,
    #[serde(default)]
    known: KnownDivergences,
    #[serde(default)]
    accept: Vec<StoredAccepted>,
    baseline: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredAccepted {
    fact: String,
    case: Option<String>,
    reference: Option<String>,
    device: Option<String>,
    reason: String,
}

/// How a gate treats the findings that a case, or a documented limit of offemit, marks as known.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum KnownDivergences {
    #[default]
    Accept,
    /// They fail, unless the policy accepts them too.
    Refuse,
}

/// A loaded policy. Its paths are resolved, so they work from the working directory.
pub(crate) struct Policy {
    pub(super) path: PathBuf,
    pub(super) hash: String,
    pub(crate) corpus: PathBuf,
    pub(crate) candidate: Option<String>,
    pub(crate) asan_candidate: Option<String>,
    pub(crate) references: Vec<String>,
    pub(crate) devices: Vec<Device>,
    pub(crate) gpu: GpuKind,
    pub(crate) sanitizers: Vec<Sanitizer>,
    pub(crate) suppressions: Vec<PathBuf>,
    pub(crate) flags: Vec<String>,
    pub(super) varies_flags: bool,
    pub(super) known: KnownDivergences,
    /// The divergences that do not stop a release. A case's name is its path within the corpus.
    pub(super) exceptions: Vec<Excuse>,
    pub(super) baseline: Baseline,
}

impl Policy {
    /// With `without_baseline`, the policy's own baseline is not read, and need not exist yet.
    pub(crate) fn load(path: &Path, without_baseline: bool) -> Result<Self> {
        let text = files::read_text(path)?;
        let stored: Stored = files::parse_versioned_toml(&text, VERSION)?;
        ensure!(!stored.references.is_empty(), "`references` is empty");
        ensure!(!stored.devices.is_empty(), "`devices` is empty");

        let folder = path.parent().unwrap_or(Path::new(""));
        let toolchain = |name: String| {
            if name.contains('/') {
                folder.join(name).display().to_string()
            } else {
                name
            }
        };
        let references: Vec<_> = stored.references.into_iter().map(toolchain).collect();
        let accepted = |stored: StoredAccepted| {
            ensure!(
                !stored.reason.trim().is_empty(),
                "`{}` is accepted without a reason",
                stored.fact
            );
            let fact = Glob::new(&stored.fact)?;
            let scope = ExcuseScope {
                case: stored.case.as_deref().map(Glob::new).transpose()?,
                variant: None,
                reference: stored.reference.map(toolchain),
                device: stored.device.as_ref().map(named).transpose()?,
            };
            let parts = [
                Some(format!("`{}`", fact.text)),
                scope.case.as_ref().map(|case| format!(" in {}", case.text)),
                scope
                    .reference
                    .as_ref()
                    .map(|reference| format!(" against {reference}")),
                scope.device.map(|device| format!(" on {device}")),
            ];
            Ok(Excuse {
                source: ExcuseSource::Exception {
                    policy: path.display().to_string(),
                    covers: parts.into_iter().flatten().collect(),
                },
                matcher: Matcher::Name(fact, Role::Candidate),
                scope,
                reason: stored.reason,
            })
        };
        let corpus = folder.join(stored.corpus);
        let corpus = corpus
            .canonicalize()
            .with_context(|| format!("cannot read the corpus {}", corpus.display()))?;
        // A relative path gives the cases the same names in the reports of every checkout.
        let corpus = match corpus.strip_prefix(std::env::current_dir()?) {
            Ok(inside) if inside.as_os_str().is_empty() => ".".into(),
            Ok(inside) => inside.to_owned(),
            Err(_) => corpus,
        };
        let baseline = stored.baseline.filter(|_| !without_baseline);
        let baseline = baseline
            .map(|file| Baseline::load(&folder.join(file)))
            .transpose()?;
        let listed = baseline.as_ref().map(Baseline::text).unwrap_or_default();
        let policy = Self {
            baseline: baseline.unwrap_or_default(),
            path: path.to_owned(),
            hash: blake3::hash((text + &listed).as_bytes()).to_string(),
            corpus,
            candidate: stored.candidate.map(toolchain),
            asan_candidate: stored.asan_candidate.map(toolchain),
            references,
            devices: stored.devices.iter().map(named).collect::<Result<_>>()?,
            gpu: stored.gpu,
            sanitizers: stored.sanitizers.iter().map(named).collect::<Result<_>>()?,
            suppressions: stored
                .suppressions
                .iter()
                .map(|file| folder.join(file))
                .collect(),
            flags: stored.flags,
            varies_flags: stored.vary_flags,
            known: stored.known,
            exceptions: stored
                .accept
                .into_iter()
                .map(accepted)
                .collect::<Result<_>>()?,
        };
        // No shard could tell that the others ran nothing on a GPU either.
        if policy.sanitizers.contains(&Sanitizer::Gpu) {
            ensure!(
                policy.devices.contains(&Sanitizer::Gpu.device()),
                "the sanitizer `gpu` needs nvptx64 among the `devices`"
            );
        }
        Ok(policy)
    }
}

fn named<T: ValueEnum>(name: impl AsRef<str>) -> Result<T> {
    T::from_str(name.as_ref(), false).map_err(|_| {
        let values = T::value_variants().iter().filter_map(T::to_possible_value);
        let names: Vec<_> = values.map(|value| value.get_name().to_owned()).collect();
        anyhow!("`{}` is not one of: {}", name.as_ref(), names.join(", "))
    })
}
