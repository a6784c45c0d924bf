//! The corpus's C and C++ cases, as inputs.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use rayon::prelude::*;
use walkdir::WalkDir;

use crate::support::{Scratch, text};

pub(crate) struct Case {
    path: PathBuf,
    source: String,
}

impl Case {
    /// The words after each unconditional `//@ name:`.
    fn directive(&self, name: &str) -> Vec<&str> {
        let prefix = format!("//@ {name}:");
        self.source
            .lines()
            .filter_map(|line| line.strip_prefix(&prefix))
            .flat_map(str::split_whitespace)
            .collect()
    }

    pub(crate) fn devices(&self) -> Vec<&str> {
        Some(self.directive("devices"))
            .filter(|named| !named.is_empty())
            .unwrap_or(vec!["x86_64", "nvptx64"])
    }

    pub(crate) fn mentions(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.source.contains(word))
    }

    /// Writes `host.ll` and the devices' modules.
    pub(crate) fn emit(&self, scratch: &Scratch, options: &str) -> Command {
        let mut command = scratch.command(&format!("offemit --emit pair -o . -w {options}"));
        command.args(
            self.path
                .extension()
                .is_some_and(|extension| extension != "c")
                .then_some("-std=c++20"),
        );
        command
            .args(self.directive("flags"))
            .args(self.directive("offemit-flags"))
            .arg(&self.path);
        command
    }
}

/// Runs `check` on each case that compiles, and fails with all its errors. `check` returns whether
/// it applied to the case, and it must apply to at least `least` cases.
pub(crate) fn check_all(least: usize, check: impl Fn(&Case) -> Result<bool, String> + Sync) {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../corpus");
    let files = WalkDir::new(corpus)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != "Inputs");
    let paths = files
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| {
            path.extension()
                .is_some_and(|ending| ending == "c" || ending == "cpp")
        });
    let cases = paths.map(|path| Case {
        source: text(&fs::read(&path).unwrap()),
        path,
    });
    let cases: Vec<_> = cases
        .filter(|case| {
            !["host-error:", "candidate refuses", "candidate rejects"]
                .iter()
                .any(|word| case.source.contains(word))
        })
        .collect();
    let results: Vec<_> = cases
        .par_iter()
        .map(|case| check(case).map_err(|error| format!("{}: {error}", case.path.display())))
        .collect();
    let errors: Vec<_> = results
        .iter()
        .filter_map(|result| result.clone().err())
        .collect();
    assert!(errors.is_empty(), "{}", errors.join("\n"));
    assert!(results.iter().filter(|&result| *result == Ok(true)).count() >= least);
}
