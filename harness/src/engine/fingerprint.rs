//! Hashes a run's inputs, so that `merge` can check that shards belong together.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::PoisonError,
};

use anyhow::Result;
use rayon::prelude::*;
use walkdir::WalkDir;

use crate::{
    case::{self, Case, Setting},
    model::{Setup, ToolchainRecord},
    toolchain::{Kind, OFFEMIT_FRONT_END, Workbench},
};

/// A hash of files, each under a name that does not depend on where the checkout is.
fn hash<'p>(files: impl Iterator<Item = (&'p Path, &'p Path)>) -> String {
    let mut hasher = blake3::Hasher::new();
    for (name, path) in files {
        // An unreadable file is reported as an error when its case is loaded.
        let contents = fs::read(path).unwrap_or_default();
        hasher
            .update(name.as_os_str().as_encoded_bytes())
            .update(b"\0")
            .update(blake3::hash(&contents).as_bytes());
    }
    hasher.finalize().to_string()
}

fn by_file_name(path: &Path) -> (&Path, &Path) {
    (path.file_name().unwrap_or_default().as_ref(), path)
}

/// Hashes every file under the folders, except hidden ones.
pub(crate) fn hash_tree<'p>(roots: impl Iterator<Item = &'p Path>) -> String {
    let mut files = Vec::new();
    for root in roots {
        let walk = WalkDir::new(root)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter();
        let visible = walk.filter_entry(|entry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        });
        // Loading the cases reports what cannot be read.
        files.extend(
            visible
                .flatten()
                .filter(|entry| entry.file_type().is_file())
                .map(|entry| (root, entry.into_path())),
        );
    }
    hash(
        files
            .iter()
            .map(|(root, path)| (path.strip_prefix(root).unwrap_or(path), path.as_path())),
    )
}

/// Records the hashes of the cases and their headers. `cases` and `files` span all shards.
pub(super) fn record_cases(
    cases: &[Case],
    files: &BTreeSet<PathBuf>,
    flags: &[String],
    bench: &Workbench,
    setup: &mut Setup,
) {
    setup.corpus = hash(files.iter().map(|path| by_file_name(path)));
    let of_case = |case: &Case| {
        let mut paths = Vec::from_iter(case.corpus().map(|corpus| corpus.file.clone()));
        for (unit, &device) in case
            .devices(&[])
            .iter()
            .flat_map(|device| (0..case.units.len()).map(move |unit| (unit, device)))
        {
            let setting = Setting {
                kind: Kind::Clang,
                release: OFFEMIT_FRONT_END,
                device,
                unit,
            };
            for (path, _) in case::own_files(&case.job(setting, flags)) {
                if !paths.contains(&path) {
                    paths.push(path);
                }
            }
        }
        paths
    };
    let mut paths: Vec<_> = cases.par_iter().flat_map_iter(of_case).collect();
    paths.push(bench.headers().join("omp.h"));
    let mut seen = BTreeSet::new();
    setup.headers = Some(hash(
        paths
            .iter()
            .filter(|path| seen.insert(*path))
            .map(|path| by_file_name(path)),
    ));
}

/// Records the path, version and hash of each toolchain whose name `is_used` accepts.
pub(super) fn record_toolchains(
    bench: &Workbench,
    is_used: impl Fn(&str) -> bool,
    setup: &mut Setup,
) -> Result<()> {
    let toolchains = bench
        .toolchains
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .clone();
    for (name, toolchain) in toolchains.into_iter().filter(|(name, _)| is_used(name)) {
        let record = ToolchainRecord {
            path: toolchain.path.display().to_string(),
            version: toolchain.version.clone(),
            hash: toolchain.hash(bench)?,
        };
        setup.toolchains.insert(name, record);
    }
    Ok(())
}
