//! Version 1 of the JSON report, as docs/reference/reports.md describes it. A field may be added
//! to it, and must then have a default.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::model::{DeviceRuntime, GpuKind};

pub(super) const FORMAT: &str = "offcheck-report";
pub(super) const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Report {
    pub(super) format: String,
    pub(super) version: u64,
    pub(super) offcheck: String,
    pub(super) status: u8,
    #[serde(default)]
    pub(super) stopped_early: bool,
    pub(super) command: Vec<String>,
    pub(super) flags: Vec<String>,
    pub(super) sanitizer: Option<String>,
    pub(super) shard: Option<String>,
    #[serde(default)]
    pub(super) share: Option<Share>,
    #[serde(default)]
    pub(super) allowed: Vec<String>,
    pub(super) corpus_hash: String,
    #[serde(default)]
    pub(super) headers_hash: Option<String>,
    pub(super) toolchains: BTreeMap<String, Toolchain>,
    pub(super) policy: Option<Policy>,
    pub(super) outcomes: Vec<Outcome>,
    pub(super) corpus_findings: Vec<CorpusFinding>,
    pub(super) errors: Vec<String>,
    /// The case of each error.
    #[serde(default)]
    pub(super) error_cases: Vec<Option<String>>,
    pub(super) unusable: Vec<Unusable>,
    pub(super) inapplicable: usize,
    pub(super) removed_goldens: usize,
    pub(super) sources: BTreeMap<String, BTreeMap<usize, String>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Toolchain {
    pub(super) path: String,
    pub(super) version: String,
    pub(super) hash: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Policy {
    pub(super) path: String,
    pub(super) hash: String,
    pub(super) references: Vec<String>,
    pub(super) devices: Vec<String>,
    pub(super) sanitizers: Vec<String>,
    pub(super) exceptions: Vec<Exception>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Exception {
    pub(super) covers: String,
    pub(super) reason: String,
    pub(super) uses: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Outcome {
    pub(super) case: String,
    pub(super) variant: Option<String>,
    pub(super) candidate: String,
    pub(super) reference: String,
    pub(super) device: Option<String>,
    pub(super) scope: String,
    pub(super) verdict: String,
    pub(super) done: Vec<String>,
    #[serde(default)]
    pub(super) checks: Option<BTreeMap<String, Progress>>,
    #[serde(default)]
    pub(super) lines: BTreeMap<usize, Progress>,
    #[serde(default)]
    pub(super) offload: Option<Offload>,
    #[serde(default)]
    pub(super) gpu: Option<Gpu>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) foreign_libomp: Vec<[u32; 2]>,
    pub(super) blessed: usize,
    pub(super) rerun: Vec<String>,
    pub(super) findings: Vec<Finding>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Finding {
    pub(super) check: String,
    pub(super) class: String,
    pub(super) rule: Option<String>,
    pub(super) title: String,
    pub(super) fact: Option<String>,
    #[serde(default)]
    pub(super) failure: Option<String>,
    pub(super) file: Option<String>,
    pub(super) line: Option<usize>,
    pub(super) about: Option<String>,
    pub(super) difference: Option<Difference>,
    pub(super) detail: String,
    pub(super) effect: Option<String>,
    pub(super) advice: Option<String>,
    pub(super) diff: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) edits: Vec<Edit>,
    pub(super) excuse: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Edit {
    pub(super) summary: Option<String>,
    pub(super) pattern: String,
    pub(super) example: Option<[Option<String>; 2]>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Difference {
    pub(super) kind: String,
    pub(super) name: String,
    pub(super) expected: Option<String>,
    pub(super) found: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct CorpusFinding {
    pub(super) finding: Finding,
    pub(super) command: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Unusable {
    pub(super) path: String,
    pub(super) line: Option<usize>,
    pub(super) reason: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Share {
    pub(super) all: Vec<String>,
    pub(super) own: Vec<String>,
    pub(super) outcomes: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Offload {
    pub(super) kernels: usize,
    pub(super) has_code: bool,
    #[serde(default)]
    pub(super) undecoded: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Gpu {
    pub(super) kind: GpuKind,
    pub(super) architecture: String,
    pub(super) runtimes: BTreeSet<DeviceRuntime>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Progress {
    pub(super) state: State,
    pub(super) reason: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum State {
    Ran,
    Skipped,
    Blocked,
    NotApplicable,
}
