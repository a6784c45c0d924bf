//! Remembers, for `--failed`, what failed: one list for each subcommand and working directory.

use std::{
    collections::{BTreeSet, HashMap},
    env,
    ffi::OsString,
    fs,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::console;
use crate::{
    model::{Outcome, Run, Status},
    toolchain::{cache, files},
};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Failure {
    /// The case's absolute path.
    case: OsString,
    /// The variant, toolchains and device. `None` for an error, which concerns the whole case.
    setting: Option<String>,
    /// The checks that were planned, the sanitizer, and the kind of GPU that ran.
    checks: BTreeSet<String>,
}

impl Failure {
    fn of_error(case: &Path) -> Self {
        let case = path::absolute(case)
            .unwrap_or_else(|_| case.to_owned())
            .into();
        Self {
            case,
            setting: None,
            checks: BTreeSet::new(),
        }
    }

    fn of_outcome(outcome: &Outcome, run: &Run) -> Self {
        let steps = outcome
            .coverage
            .steps
            .keys()
            .map(|step| step.name().to_owned());
        Self {
            setting: Some(format!("{:?} {}", outcome.variant, outcome.setting())),
            checks: steps
                .chain(run.sanitizer.map(|sanitizer| sanitizer.to_string()))
                .chain(outcome.coverage.gpu.iter().map(|gpu| gpu.kind.to_string()))
                .collect(),
            ..Self::of_error(&outcome.case)
        }
    }

    /// Whether `later` repeated every check of this failure, with the same toolchains and device.
    fn is_repeated_by(&self, later: &Self) -> bool {
        self.setting
            .as_ref()
            .is_none_or(|own| Some(own) == later.setting.as_ref())
            && self.checks.is_subset(&later.checks)
    }
}

fn file() -> Option<PathBuf> {
    let key = format!(
        "{:?} {:?}",
        env::current_dir().ok()?,
        env::args_os().nth(1)?
    );
    Some(
        cache::folder()?
            .join("failed-2")
            .join(blake3::hash(key.as_bytes()).to_string()),
    )
}

fn read() -> BTreeSet<Failure> {
    file()
        .and_then(|file| serde_json::from_slice(&fs::read(file).ok()?).ok())
        .unwrap_or_default()
}

/// The absolute paths of the cases that have a failure on the list.
pub(crate) fn cases() -> BTreeSet<PathBuf> {
    read()
        .into_iter()
        .map(|failure| failure.case.into())
        .collect()
}

/// A failure stays until a run makes the same checks with the same toolchains and device.
pub(crate) fn update(run: &Run) {
    let before = read();
    let mut failed = BTreeSet::new();
    let mut tried: HashMap<_, Vec<_>> = HashMap::new();
    for outcome in &run.outcomes {
        let own = Failure::of_outcome(outcome, run);
        failed.extend((outcome.status() != Status::Ok).then(|| own.clone()));
        tried.entry(own.case.clone()).or_default().push(own);
    }
    failed.extend(
        run.errors
            .iter()
            .filter_map(|error| error.case.as_deref())
            .map(Failure::of_error),
    );
    let was_tried = |old: &Failure| {
        tried
            .get(&old.case)
            .into_iter()
            .flatten()
            .any(|later| old.is_repeated_by(later))
    };
    failed.extend(before.iter().filter(|old| !was_tried(old)).cloned());
    if failed != before
        && let Err(error) = write(&failed)
    {
        console::say(&format!(
            "offcheck: warning: --failed will not know of this run: {error:#}"
        ));
    }
}

fn write(failed: &BTreeSet<Failure>) -> Result<()> {
    let file = file().context("there is no home folder; set OFFCHECK_CACHE_DIR")?;
    files::write_atomically(&file, |out| Ok(serde_json::to_writer(out, failed)?))
}
