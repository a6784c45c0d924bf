//! What a command line names, and what for.

use std::path::{Path, PathBuf};

use regex::Regex;

/// What the cases are for, which decides what can be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// A file is a case with directives. RUN lines that call a compiler's front end are ignored.
    Test,
    /// A lit test's host line is worth comparing even without a device line.
    Diff,
    /// Like `Diff`, but a test of offload/test is run by lit, as it is for `Test`.
    Run,
    /// A unit that does not offload still defines what device code may use.
    Audit,
}

/// How the paths make programs.
#[derive(Clone, Default)]
pub(crate) enum Grouping {
    #[default]
    Apart,
    /// `--link`: all files are the units of one program.
    Linked,
    /// Each path is a tree, with these shell commands.
    Application { build: String, run: String },
}

/// What a command line names.
#[derive(Clone, Default)]
pub(crate) struct Inputs {
    /// Files, folders and `TEST:LINE`. With a database, they select among its units.
    pub(crate) paths: Vec<PathBuf>,
    /// A `compile_commands.json`, or its folder.
    pub(crate) database: Option<PathBuf>,
    /// Only the cases whose path matches are loaded.
    pub(crate) filter: Option<Regex>,
    pub(crate) grouping: Grouping,
}

impl Inputs {
    /// The arguments that name the same inputs.
    pub(crate) fn selector(&self) -> Vec<String> {
        let database = self
            .database
            .iter()
            .flat_map(|path| [Path::new("-p"), path]);
        let paths = database.chain(self.paths.iter().map(PathBuf::as_path));
        paths.map(|path| path.display().to_string()).collect()
    }

    pub(super) fn places(&self) -> String {
        let places = self.database.iter().chain(&self.paths);
        let places: Vec<_> = places.map(|path| path.display().to_string()).collect();
        places.join(", ")
    }

    pub(super) fn selects(&self, path: &Path) -> bool {
        self.filter
            .as_ref()
            .is_none_or(|filter| filter.is_match(&path.to_string_lossy()))
    }
}
