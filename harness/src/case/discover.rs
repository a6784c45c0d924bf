//! Turns the paths on a command line into the files of cases.

use std::{collections::HashSet, path::PathBuf};

use anyhow::{Context, Result};
use walkdir::{DirEntry, WalkDir};

use crate::toolchain::Language;

/// Each file once, in an order that is the same on every machine.
pub(crate) fn discover(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path
            .metadata()
            .with_context(|| format!("cannot read {}", path.display()))?
            .is_dir()
        {
            files.push(path.clone());
            continue;
        }
        let walk = WalkDir::new(path)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_set_aside(entry)) {
            let entry = entry.with_context(|| format!("cannot read {}", path.display()))?;
            if !entry.file_type().is_dir() && Language::of(entry.path()).is_some() {
                files.push(entry.into_path());
            }
        }
    }
    let mut seen = HashSet::new();
    files.retain(|file| seen.insert(std::path::absolute(file).unwrap_or_else(|_| file.clone())));
    Ok(files)
}

fn is_set_aside(entry: &DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".")
        || entry.file_name().eq_ignore_ascii_case("inputs")
}
