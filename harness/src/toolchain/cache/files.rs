//! The state of the files that a compile depends on. A run looks at each file once.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock, PoisonError, RwLock},
    time::{Duration, SystemTime},
};

use regex::bytes::Regex;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::toolchain::workbench::children;

/// What the file system says of a file. Any write or replacement changes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stamp {
    /// Device and inode, which are part of each kernel's name.
    id: [u64; 2],
    size: u64,
    /// Unlike the time of modification, no tool can set this back.
    changed: SystemTime,
}

impl Stamp {
    /// `None` for anything but a regular file.
    pub(super) fn of(path: &Path) -> Option<Self> {
        let file = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        let changed = Duration::new(
            file.ctime().try_into().ok()?,
            file.ctime_nsec().try_into().ok()?,
        );
        Some(Self {
            id: [file.dev(), file.ino()],
            size: file.len(),
            changed: SystemTime::UNIX_EPOCH + changed,
        })
    }
}

/// What a compile read and looked for. Paths are absolute.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Inputs {
    pub(super) read: BTreeSet<PathBuf>,
    /// Each of `names` may have been looked for in each of `folders`.
    pub(super) folders: BTreeSet<PathBuf>,
    pub(super) names: BTreeSet<PathBuf>,
    /// Further places that were tried.
    pub(super) tried: BTreeSet<PathBuf>,
    /// Any Fortran module file in these may have been read.
    pub(super) module_folders: BTreeSet<PathBuf>,
    /// The contents of what was read, and which file, if any, is at each place.
    digest: [u8; 32],
}

/// A file that a source names, whether or not the preprocessor came to that line.
pub(super) enum Mention {
    Angled(PathBuf),
    Quoted(PathBuf),
    /// `#include MACRO`.
    Computed,
}

struct Memo<T>(RwLock<FxHashMap<OsString, T>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<T: Clone> Memo<T> {
    fn get(&self, path: &Path, find: impl FnOnce() -> T) -> T {
        let known = self
            .0
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(path.as_os_str())
            .cloned();
        known.unwrap_or_else(|| {
            let found = find();
            let mut memo = self.0.write().unwrap_or_else(PoisonError::into_inner);
            memo.entry(path.into()).or_insert(found).clone()
        })
    }
}

#[derive(Default)]
pub(super) struct Files {
    stamps: Memo<Option<Stamp>>,
    change_times: Memo<Option<(i64, i64)>>,
    hashes: Memo<Option<blake3::Hash>>,
    mentions: Memo<Option<Arc<[Mention]>>>,
}

impl Files {
    pub(super) fn stamp(&self, path: &Path) -> Option<Stamp> {
        self.stamps.get(path, || Stamp::of(path))
    }

    /// Of a file or a folder.
    pub(super) fn change_time(&self, path: &Path) -> Option<(i64, i64)> {
        self.change_times.get(path, || {
            fs::metadata(path)
                .ok()
                .map(|file| (file.ctime(), file.ctime_nsec()))
        })
    }

    /// `None` if the text alone does not tell what compiling the file depends on.
    pub(super) fn mentions(&self, path: &Path) -> Option<Arc<[Mention]>> {
        self.stamp(path)?;
        self.mentions.get(path, || mentions(&fs::read(path).ok()?))
    }

    pub(super) fn are_unchanged(&self, inputs: &Inputs) -> bool {
        self.digest(inputs, |_, _| true) == Some(inputs.digest)
    }

    /// Completes `inputs`, unless a file has changed since the compile's `start`.
    pub(super) fn seal(&self, inputs: Inputs, start: SystemTime) -> Option<Inputs> {
        let is_settled =
            |path: &Path, stamp: Stamp| stamp.changed <= start && Stamp::of(path) == Some(stamp);
        Some(Inputs {
            digest: self.digest(&inputs, is_settled)?,
            ..inputs
        })
    }

    fn digest(&self, inputs: &Inputs, accept: impl Fn(&Path, Stamp) -> bool) -> Option<[u8; 32]> {
        let mut state = Vec::new();
        for path in &inputs.read {
            let stamp = self.stamp(path)?;
            let hash = self
                .hashes
                .get(path, || Some(blake3::hash(&fs::read(path).ok()?)))?;
            accept(path, stamp).then_some(())?;
            state.extend(hash.as_bytes());
            state.extend(stamp.id.map(u64::to_le_bytes).as_flattened());
        }
        let searched = inputs
            .folders
            .iter()
            .flat_map(|folder| inputs.names.iter().map(|name| folder.join(name)));
        for path in searched.chain(inputs.tried.iter().cloned()) {
            let stamp = self.stamp(&path);
            state.push(stamp.is_some().into());
            if let Some(stamp) = stamp {
                (inputs.read.contains(&path) || accept(&path, stamp)).then_some(())?;
                state.extend(stamp.id.map(u64::to_le_bytes).as_flattened());
            }
        }
        let listed = inputs
            .module_folders
            .iter()
            .flat_map(|folder| children(folder));
        for path in listed.filter(|path| path.extension().is_some_and(|end| end == "mod")) {
            let stamp = self.stamp(&path)?;
            accept(&path, stamp).then_some(())?;
            state.extend(format!("{path:?} {stamp:?}").bytes());
        }
        Some(blake3::hash(&state).into())
    }
}

fn mentions(text: &[u8]) -> Option<Arc<[Mention]>> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        let directive = r"#[ \t]*(?:include_next|include|import|(?:line)?[ \t]*[0-9]+)\b[ \t]*";
        let test = r"__has_include(?:_next)?\s*\(\s*";
        Regex::new(&format!(
            r#"(?-u)(?:{directive}|{test})(<[^>\n]+>|"[^"\n]+"|\S)"#
        ))
        .expect("valid")
    });
    // The clock, an embedded file, or a test for a header whose name is computed.
    static UNTOLD: LazyLock<Regex> = LazyLock::new(|| {
        let computed = r#"__has_include(?:_next)?\s*\(\s*[^<"\s)]"#;
        Regex::new(&format!(
            r"(?-u)__(?:DATE|TIME|TIMESTAMP)__|#[ \t]*embed|__has_embed|\.incbin|{computed}"
        ))
        .expect("valid")
    });
    // Headers such as omp.h define the test for compilers that lack it, which asks for nothing.
    static STAND_IN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)#[ \t]*define[ \t]+__has_include(?:_next)?\(").expect("valid")
    });
    let text = &*STAND_IN.replace_all(text, b"");
    if UNTOLD.is_match(text) {
        return None;
    }
    let mention = |found: regex::bytes::Captures<'_>| {
        let name = |name| str::from_utf8(name).ok().map(PathBuf::from);
        match found.get(1)?.as_bytes() {
            [b'<', inside @ .., _] => name(inside).map(Mention::Angled),
            [b'"', inside @ .., _] => name(inside).map(Mention::Quoted),
            _ => Some(Mention::Computed),
        }
    };
    NAMED.captures_iter(text).map(mention).collect()
}
