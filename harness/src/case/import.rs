//! Cases whose flags come from a lit test's RUN lines or from a build, and not from directives.

use std::path::PathBuf;

use super::{Case, CaseUnit, Condition, Directive, Located, as_argument};
use crate::{
    model::{Device, Language, Side},
    toolchain::Application,
};

#[derive(Debug)]
pub(crate) enum Origin {
    /// A source file with its directives.
    File,
    /// A variant of a lit test.
    Lit {
        line: usize,
        /// The `-cc1` lines by side, unless the passes must go through the driver.
        front_end: Option<[Vec<String>; 2]>,
    },
    /// An entry of a compilation database.
    Build {
        /// The GPU that it names for a device.
        architectures: Vec<(Device, String)>,
    },
    Application(Application),
}

pub(crate) struct Import {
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
            script: None,
            has_ignored_lines: false,
            text: String::new(),
            directives: directives.collect(),
            rules: Vec::new(),
        }
    }
}
