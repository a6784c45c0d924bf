//! Cases whose flags come from a lit test's RUN lines or from a build, and not from directives.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::{
    condition::Condition,
    definition::{Case, CaseUnit, Origin},
    directive::{Directive, Located},
    source::as_argument,
};
use crate::{
    model::{Device, Language, Side},
    toolchain::{Application, Script},
};

pub(super) struct Import {
    pub(crate) path: PathBuf,
    pub(crate) variant: Option<String>,
    pub(crate) selector: Vec<String>,
    pub(crate) origin: Origin,
    pub(crate) directory: PathBuf,
    /// The source's path, relative to `directory`.
    pub(crate) source: PathBuf,
    pub(crate) language: Language,
    /// An empty list selects the default devices.
    pub(crate) devices: Vec<Device>,
    /// The driver flags that both passes share.
    pub(crate) flags: Vec<String>,
    /// The flags of the host pass, then those of the device pass.
    pub(crate) pass_flags: [Vec<String>; 2],
}

impl Import {
    /// Makes an import with no flags, for the default devices.
    pub(super) fn new(path: &Path, origin: Origin, directory: PathBuf, language: Language) -> Self {
        Self {
            path: path.to_owned(),
            variant: None,
            selector: vec![as_argument(path).display().to_string()],
            origin,
            directory,
            source: path.file_name().unwrap_or_default().into(),
            language,
            devices: Vec::new(),
            flags: Vec::new(),
            pass_flags: Default::default(),
        }
    }
}

impl Case {
    /// An application, which has no units of its own. `path` is its tree.
    pub(super) fn of_application(path: &Path, build: &str, run: &str) -> Result<Self> {
        ensure!(
            path.is_dir(),
            "--app-build needs a folder, and {} is none",
            path.display()
        );
        let tree = path.canonicalize()?;
        let origin = Origin::Script(Script::Application(Application {
            tree: tree.clone(),
            build: build.into(),
            run: run.into(),
        }));
        let mut case = Self::from(Import::new(path, origin, tree, Language::C));
        case.selector
            .extend(["--app-build", build, "--app-run", run].map(String::from));
        case.units.clear();
        Ok(case)
    }

    /// The module at `path`, which was compiled from `source` in `directory`.
    pub(crate) fn of_modules(path: &Path, directory: PathBuf, source: PathBuf) -> Self {
        let language = Language::of(&source).unwrap_or(Language::Cxx);
        Self::from(Import {
            source,
            ..Import::new(path, Origin::Modules, directory, language)
        })
    }
}

impl From<Import> for Case {
    fn from(import: Import) -> Self {
        let pass_flags = [Side::Host, Side::Device]
            .into_iter()
            .zip(import.pass_flags)
            .filter(|(_, flags)| !flags.is_empty())
            .map(|(side, flags)| Directive::Flags(Some(side), flags));
        let directives = [
            Directive::Devices(import.devices),
            Directive::Flags(None, import.flags),
        ]
        .into_iter()
        .chain(pass_flags)
        .map(|directive| Located {
            line: 1,
            condition: Condition::default(),
            directive,
        });
        Self {
            path: import.path,
            variant: import.variant,
            selector: import.selector,
            origin: import.origin,
            directory: import.directory,
            language: import.language,
            folder_in_corpus: None,
            units: vec![CaseUnit {
                packaging: Default::default(),
                source: as_argument(&import.source),
                language: import.language,
                flags: Vec::new(),
                modules: Vec::new(),
            }],
            has_ignored_lines: false,
            text: String::new(),
            directives: directives.collect(),
            rules: Vec::new(),
        }
    }
}
