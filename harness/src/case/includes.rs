//! Finds a unit's own headers by reading its text. No compiler runs.

use std::{
    collections::HashSet,
    env,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::Regex;

use super::source::read_source;
use crate::toolchain::Job;

const SEARCH_OPTIONS: [&str; 4] = ["-iquote", "-I", "-isystem", "-idirafter"];
const SEARCH_VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];

/// The job's source, then each header that the user's search path resolves, with their texts.
///
/// `#if` is not evaluated, so the list may hold a header that no compile reads. The list is empty
/// if the source cannot be read.
pub(crate) fn own_files(job: &Job) -> Vec<(PathBuf, String)> {
    /// A macro's definition may hold the name for a computed `#include`.
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?im)^\s*(?:#?\s*include(?:_next)?|#\s*define\s+\w+)\s*["<']([^">'\n]+)"#)
            .expect("valid")
    });
    let flags: Vec<_> = [&job.flags, &job.host_flags, &job.device_flags]
        .into_iter()
        .flatten()
        .map(String::as_str)
        .filter(|flag| *flag != "-Xclang")
        .collect();
    let from_environment = SEARCH_VARIABLES
        .into_iter()
        .filter_map(env::var_os)
        .flat_map(|list| env::split_paths(&list).collect::<Vec<_>>());
    let folders: Vec<_> = SEARCH_OPTIONS
        .into_iter()
        .flat_map(|option| values(&flags, option))
        .map(PathBuf::from)
        .chain(from_environment)
        .map(|folder| job.directory.join(folder))
        .collect();
    let find = |beside: &Path, name: &str| {
        let folders = [beside]
            .into_iter()
            .chain(folders.iter().map(PathBuf::as_path));
        folders
            .map(|folder| folder.join(name))
            .find(|path| path.is_file())
    };

    let source = job.directory.join(&job.source);
    let in_macros = values(&flags, "-D")
        .filter_map(|definition| definition.split_once('=')?.1.strip_prefix(['"', '<']))
        .map(|name| name.trim_end_matches(['"', '>']));
    let forced = values(&flags, "-include")
        .chain(values(&flags, "-imacros"))
        .chain(in_macros);
    let mut paths = vec![source];
    paths.extend(forced.filter_map(|name| find(&job.directory, name)));
    let (mut files, mut seen) = (Vec::new(), HashSet::new());
    let mut next = 0;
    while let Some(path) = paths.get(next).cloned() {
        next += 1;
        if path.canonicalize().is_ok_and(|real| !seen.insert(real)) {
            continue;
        }
        match read_source(&path) {
            Ok(text) => {
                let beside = path.parent().unwrap_or(&job.directory);
                paths.extend(
                    NAMED
                        .captures_iter(&text)
                        .filter_map(|named| find(beside, &named[1])),
                );
                files.push((path, text));
            }
            Err(_) if files.is_empty() => break,
            Err(_) => {}
        }
    }
    files
}

/// The values of an option, whether they are joined to it or in the next word.
fn values<'f>(flags: &'f [&str], option: &'f str) -> impl Iterator<Item = &'f str> {
    let value = move |(index, flag): (usize, &'f &str)| match flag.strip_prefix(option)? {
        "" => flags.get(index + 1).copied(),
        joined => Some(joined),
    };
    flags.iter().enumerate().filter_map(value)
}
