//! `offcheck.toml`, which marks the root of a corpus and names its toolchains.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::{model::Language, toolchain::files};

const FILE: &str = "offcheck.toml";
const VERSION: i64 = 2;

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Corpus {
    #[serde(skip)]
    pub(crate) root: PathBuf,
    /// The `offcheck.toml` in `root`.
    #[serde(skip)]
    pub(crate) file: PathBuf,
    pub(super) version: i64,
    pub(crate) candidate: String,
    references: Vec<String>,
    fortran_references: Vec<String>,
    /// The folder of goldens. Loading makes the path absolute.
    pub(crate) golden: PathBuf,
    flags: Flags,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Flags {
    c: Vec<String>,
    cxx: Vec<String>,
    fortran: Vec<String>,
}

impl Default for Corpus {
    fn default() -> Self {
        Self {
            root: PathBuf::new(),
            file: PathBuf::new(),
            version: VERSION,
            candidate: "offemit".to_owned(),
            references: vec!["clang-22".to_owned()],
            fortran_references: vec!["flang-22".to_owned()],
            golden: "golden".into(),
            flags: Flags::default(),
        }
    }
}

impl Corpus {
    fn load(root: &Path, file: &Path) -> Result<Self> {
        let mut corpus: Self = files::parse_versioned_toml(&files::read_text(file)?, VERSION)?;
        corpus.root = root.to_owned();
        corpus.file = file.to_owned();
        let mut golden = root.to_owned();
        for part in corpus.golden.components() {
            if part == std::path::Component::ParentDir {
                golden.pop();
            } else {
                golden.push(part);
            }
        }
        corpus.golden = golden;
        // A toolchain's relative path starts at the corpus, wherever offcheck is run.
        let names = corpus
            .references
            .iter_mut()
            .chain(&mut corpus.fortran_references)
            .chain([&mut corpus.candidate]);
        for name in names.filter(|name| name.contains('/')) {
            *name = root.join(&*name).display().to_string();
        }
        Ok(corpus)
    }

    pub(crate) fn references(&self, language: Language) -> &[String] {
        if language == Language::Fortran {
            &self.fortran_references
        } else {
            &self.references
        }
    }

    pub(super) fn flags(&self, language: Language) -> &[String] {
        match language {
            Language::C => &self.flags.c,
            Language::Cxx => &self.flags.cxx,
            Language::Fortran => &self.flags.fortran,
        }
    }
}

/// A folder within a corpus.
#[derive(Debug)]
pub(crate) struct CorpusFolder {
    pub(crate) corpus: Arc<Corpus>,
    /// The folder's path, relative to the corpus's root.
    pub(crate) path: PathBuf,
}

/// Finds the corpus around a folder, and reads each corpus once.
#[derive(Default)]
pub(crate) struct Corpora {
    by_root: HashMap<PathBuf, Option<Arc<Corpus>>>,
    is_ignored: bool,
}

impl Corpora {
    pub(super) fn ignored() -> Self {
        Self {
            is_ignored: true,
            ..Self::default()
        }
    }

    /// The corpus that holds `folder`, or else the one that holds a symbolic link on its path.
    pub(crate) fn around(&mut self, folder: &Path) -> Result<Option<CorpusFolder>> {
        if self.is_ignored {
            return Ok(None);
        }
        let folder = std::path::absolute(folder)?;
        for outer in folder.ancestors() {
            let real = outer
                .canonicalize()
                .with_context(|| format!("cannot read {}", outer.display()))?;
            for root in real.ancestors() {
                if let Some(corpus) = self.rooted_at(root)? {
                    let path = real.strip_prefix(root)?.join(folder.strip_prefix(outer)?);
                    return Ok(Some(CorpusFolder { corpus, path }));
                }
            }
            // A path before `..` need not contain the folder. A path without symbolic links has no
            // other ancestors to search.
            if outer.ends_with("..") || real == outer {
                break;
            }
        }
        Ok(None)
    }

    fn rooted_at(&mut self, root: &Path) -> Result<Option<Arc<Corpus>>> {
        if !self.by_root.contains_key(root) {
            let load = |file: PathBuf| {
                Corpus::load(root, &file)
                    .map(Arc::new)
                    .with_context(|| format!("cannot use {}", file.display()))
            };
            self.by_root.insert(
                root.to_owned(),
                configuration_in(root).map(load).transpose()?,
            );
        }
        Ok(self.by_root[root].clone())
    }
}

/// Finds `offcheck.toml` in any letter case, since it may come from a case-insensitive system.
fn configuration_in(folder: &Path) -> Option<PathBuf> {
    let exact = folder.join(FILE);
    if exact.is_file() {
        return Some(exact);
    }
    let entries = fs::read_dir(folder).ok()?.flatten();
    entries
        .filter(|entry| entry.file_name().eq_ignore_ascii_case(FILE))
        .map(|entry| entry.path())
        .min()
}
