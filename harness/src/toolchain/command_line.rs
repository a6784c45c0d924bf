//! Reads a compile command that a build wrote for any compiler.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::files;

/// How many response files one command may read.
const MAX_RESPONSE_FILES: usize = 64;

/// An option with which some compiler is told to offload, and how.
#[derive(Clone, Copy)]
pub(crate) struct OffloadOption {
    pub(crate) enables_openmp: bool,
    /// Whether the next word is its value.
    pub(crate) takes_value: bool,
}

/// Each option of clang, GCC, Intel, NVIDIA, Cray and IBM; whether it turns OpenMP on; and whether
/// its value follows. A name that ends in `*` is the start of an option, and the first match counts.
#[rustfmt::skip]
const OFFLOAD_OPTIONS: [(&str, bool, bool); 31] = [
    ("-fopenmp",            true,  false),
    ("-fopenmp=*",          true,  false),
    ("-fiopenmp",           true,  false),
    ("-qopenmp",            true,  false),
    ("-mp",                 true,  false),
    ("-mp=*",               true,  false),
    ("-homp",               true,  false),
    ("-qsmp=omp",           true,  false),
    ("-fopenmp-targets=*",  false, false),
    ("--offload-targets=*", false, false),
    ("--offload-arch",      false, true),
    ("--offload-arch=*",    false, false),
    ("-Xopenmp-target*",    false, true),
    ("-march=sm_*",         false, false),
    ("-march=gfx*",         false, false),
    ("--cuda-path=*",       false, false),
    ("--rocm-path=*",       false, false),
    ("-foffload=*",         false, false),
    ("-foffload-options=*", false, false),
    ("-qopenmp-*",          false, false),
    ("-Xs",                 false, true),
    ("-Xs*",                false, false),
    ("-gpu=*",              false, false),
    ("-target=gpu",         false, false),
    ("-cuda",               false, false),
    ("-Mcuda*",             false, false),
    ("-Minfo*",             false, false),
    ("-Mneginfo*",          false, false),
    ("-hnoacc",             false, false),
    ("-qoffload",           false, false),
    ("-qtgtarch=*",         false, false),
];

impl OffloadOption {
    pub(crate) fn named(word: &str) -> Option<Self> {
        let is_match = |name: &str| {
            name.strip_suffix('*')
                .map_or(name == word, |start| word.starts_with(start))
        };
        let (_, enables_openmp, takes_value) = OFFLOAD_OPTIONS
            .into_iter()
            .find(|(name, ..)| is_match(name))?;
        Some(Self {
            enables_openmp,
            takes_value,
        })
    }
}

/// Splits a command as a shell would, but `#` starts no comment.
pub(crate) fn split(command: &str) -> Option<Vec<String>> {
    let words = shlex::split(&command.replace('#', "\0"))?;
    Some(words.iter().map(|word| word.replace('\0', "#")).collect())
}

pub(crate) fn expand_response_files(
    mut pending: Vec<String>,
    directory: &Path,
) -> Result<Vec<String>> {
    let mut words = Vec::new();
    let mut files_read = 0;
    pending.reverse();
    while let Some(word) = pending.pop() {
        let Some(file) = word.strip_prefix('@') else {
            words.push(word);
            continue;
        };
        files_read += 1;
        ensure!(
            files_read <= MAX_RESPONSE_FILES,
            "the response file {file} includes itself, or is past the limit of {MAX_RESPONSE_FILES} for a command"
        );
        let path = directory.join(file);
        ensure!(
            path.is_file(),
            "cannot read {}: it is no regular file",
            path.display()
        );
        let text =
            files::read_text(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let inner = split(&text.replace("\r\n", "\n").replace('\r', "\n"))
            .with_context(|| format!("a quote is not closed in the response file {file}"))?;
        pending.extend(inner.into_iter().rev());
    }
    Ok(words)
}
