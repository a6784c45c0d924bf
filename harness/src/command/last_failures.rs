//! Remembers, for `--failed`, which cases failed: one list for each subcommand and folder.

use std::{
    collections::BTreeSet,
    env, fs,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result};

use crate::{report::Run, toolchain::cache};

fn file() -> Option<PathBuf> {
    let key = format!(
        "{:?} {:?}",
        env::current_dir().ok()?,
        env::args_os().nth(1)?
    );
    Some(
        cache::folder()?
            .join("failed-1")
            .join(blake3::hash(key.as_bytes()).to_string()),
    )
}

/// What the list calls a case.
pub(super) fn name(case: &Path) -> String {
    path::absolute(case)
        .as_deref()
        .unwrap_or(case)
        .display()
        .to_string()
}

pub(super) fn read() -> BTreeSet<String> {
    file()
        .and_then(|file| serde_json::from_slice(&fs::read(file).ok()?).ok())
        .unwrap_or_default()
}

/// A case that `run` left out keeps its place.
pub(super) fn update(run: &Run) {
    let before = read();
    let mut failed = before.clone();
    for outcome in &run.outcomes {
        failed.remove(&name(&outcome.case));
    }
    let failing = run
        .outcomes
        .iter()
        .filter(|outcome| outcome.findings.iter().any(|finding| finding.status() != 0));
    failed.extend(
        failing
            .map(|outcome| &outcome.case)
            .chain(&run.unfinished)
            .map(|case| name(case)),
    );
    if failed != before
        && let Err(error) = write(&failed)
    {
        eprintln!("offcheck: warning: --failed will not know of this run: {error:#}");
    }
}

fn write(failed: &BTreeSet<String>) -> Result<()> {
    let file = file().context("there is no home folder; set OFFCHECK_CACHE_DIR")?;
    super::reports::write_atomically(&file, |out| Ok(serde_json::to_writer(out, failed)?))
}
