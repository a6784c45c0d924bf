//! Turns the paths on a command line into the files of cases.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use crate::model::{Language, Run, RunError, Unusable};

/// Lists each file once, in an order that is the same on every machine. What cannot be read within
/// a folder is noted in `run`, and the rest of the folder is still used.
pub(super) fn discover(paths: &[PathBuf], run: &mut Run) -> Result<Vec<PathBuf>> {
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
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_set_aside(entry.path())) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() || Language::of(entry.path()).is_none() => {
                }
                Ok(entry) => files.push(entry.into_path()),
                Err(error) => note(&error, error.path().unwrap_or(path), run),
            }
        }
    }
    let mut seen = HashSet::new();
    files.retain(|file| seen.insert(std::path::absolute(file).unwrap_or_else(|_| file.clone())));
    Ok(files)
}

fn note(error: &walkdir::Error, path: &Path, run: &mut Run) {
    // A link back to an ancestor folder is harmless, since the walk visits those files anyway.
    let Some(cause) = error.io_error().filter(|_| !is_set_aside(path)) else {
        return;
    };
    let is_dangling = path.is_symlink() && !path.exists();
    if is_dangling && Language::of(path).is_none() {
        let reason = "it is a symbolic link that leads nowhere".to_owned();
        run.unusable.push(Unusable {
            path: path.to_owned(),
            line: None,
            reason,
        });
    } else {
        let cause = if is_dangling {
            "it is a symbolic link that leads nowhere".to_owned()
        } else {
            cause.to_string()
        };
        run.errors.push(RunError::new(
            Some(path.to_owned()),
            format!("cannot read {}: {cause}", path.display()),
        ));
    }
}

fn is_set_aside(path: &Path) -> bool {
    path.file_name().is_some_and(|name| {
        name.as_encoded_bytes().starts_with(b".") || name.eq_ignore_ascii_case("inputs")
    })
}
