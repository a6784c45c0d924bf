//! `offcheck.toml`, which marks the root of a corpus and names its toolchains.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use crate::toolchain::Language;

const FILE: &str = "offcheck.toml";
const VERSION: i64 = 1;

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Corpus {
    #[serde(skip)]
    pub(crate) root: PathBuf,
    version: i64,
    pub(crate) candidate: String,
    references: Vec<String>,
    fortran_references: Vec<String>,
    /// Absolute, once loaded.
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
    fn load(root: &Path) -> Result<Self> {
        let text = fs::read_to_string(root.join(FILE))?;
        let table: toml::Table = toml::from_str(&text)?;
        match table.get("version").and_then(toml::Value::as_integer) {
            Some(VERSION) => {}
            Some(version) => {
                bail!("it has version {version}, and this offcheck reads version {VERSION}")
            }
            None => bail!("it needs a line `version = {VERSION}`"),
        }
        let mut corpus: Self = toml::from_str(&text)?;
        corpus.root = root.to_owned();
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

/// The corpora met so far, by root.
#[derive(Default)]
pub(crate) struct Corpora(HashMap<PathBuf, Arc<Corpus>>);

impl Corpora {
    /// The corpus that holds `directory`, which must be canonical.
    pub(crate) fn around(&mut self, directory: &Path) -> Result<Option<Arc<Corpus>>> {
        let Some(root) = directory
            .ancestors()
            .find(|folder| folder.join(FILE).is_file())
        else {
            return Ok(None);
        };
        if !self.0.contains_key(root) {
            let corpus = Corpus::load(root)
                .with_context(|| format!("cannot use {}", root.join(FILE).display()))?;
            self.0.insert(root.to_owned(), Arc::new(corpus));
        }
        Ok(self.0.get(root).cloned())
    }
}
