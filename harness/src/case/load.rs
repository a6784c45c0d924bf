//! Turns what a command line names into cases: sources, lit tests and compilation databases.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};
use regex::Regex;

use super::{Case, Corpora, Origin, database, discover::discover, lit, read_source};
use crate::model::{Device, Language, Run, RunError, Unusable};

/// How many reasons the error quotes when nothing can be used.
const QUOTED: usize = 10;

/// What the cases are for, which decides what can be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Every file is a case with directives, and RUN lines are ignored.
    Test,
    /// A lit test's host line is worth comparing even without a device line.
    Diff,
    /// A unit that does not offload still defines what device code may use.
    Audit,
}

/// What a command line names.
#[derive(Clone)]
pub(crate) struct Inputs {
    /// Files, folders and `TEST:LINE`. With a database, they select among its units.
    pub(crate) paths: Vec<PathBuf>,
    /// A `compile_commands.json`, or its folder.
    pub(crate) database: Option<PathBuf>,
    /// Only the cases whose path matches are loaded.
    pub(crate) filter: Option<Regex>,
}

/// Makes lit tests compile through the driver, with their macros and language flags, instead of
/// replaying their `-cc1` lines. offemit and linked programs need that. Neither supports i386, so
/// those cases are dropped.
pub(crate) fn through_driver(cases: &mut Vec<Case>, run: &mut Run) {
    cases.retain_mut(|case| {
        let usable = case.devices(&[]) != [Device::I386];
        let Origin::Lit { line, front_end } = &mut case.origin else {
            return true;
        };
        *front_end = None;
        if !usable {
            run.unusable.push(Unusable {
                path: case.path.clone(),
                line: Some(*line),
                reason: "the i386 device has neither offemit nor a runtime".to_owned(),
            });
        }
        usable
    });
}

fn load_files(request: &Inputs, purpose: Purpose, run: &mut Run) -> Result<Vec<Case>> {
    let mut lines: HashMap<_, Vec<_>> = HashMap::new();
    let mut paths = Vec::new();
    for path in &request.paths {
        match split_line(path).filter(|_| purpose != Purpose::Test) {
            Some((file, line)) => {
                lines.entry(file).or_default().push(line);
                paths.push(file.to_owned());
            }
            None => paths.push(path.clone()),
        }
    }
    let files = discover(&paths, run)?;
    ensure!(
        !files.is_empty() || !run.errors.is_empty(),
        "there is no C, C++ or Fortran file in {}",
        request.places()
    );
    let mut corpora = Corpora::default();
    let mut cases = Vec::new();
    for file in files.iter().filter(|file| request.selects(file)) {
        let lines = lines.get(file.as_path()).map_or(&[][..], Vec::as_slice);
        let loaded = read_source(file).and_then(|text| {
            if purpose != Purpose::Test && lit::is_test(file, &text) {
                return lit::load(file, &text, lines, purpose, run);
            }
            ensure!(
                lines.is_empty(),
                "{} is no lit test, so it takes no line",
                file.display()
            );
            Ok(vec![Case::parse(file, text, &mut corpora)?])
        });
        match loaded {
            Ok(loaded) => cases.extend(loaded),
            Err(error) => run.errors.push(RunError::new(Some(file.clone()), error)),
        }
    }
    Ok(cases)
}

/// Reads `TEST:LINE`, unless a file has that very name.
fn split_line(path: &Path) -> Option<(&Path, usize)> {
    let (file, line) = path.to_str()?.rsplit_once(':')?;
    let file = Path::new(file);
    (file.is_file() && !path.exists()).then_some((file, line.parse().ok()?))
}

impl Inputs {
    /// Returns at least one case, or an error that says why there is none. What cannot be read or
    /// used is noted in `run`.
    pub(crate) fn load(&self, purpose: Purpose, run: &mut Run) -> Result<Vec<Case>> {
        let cases = match &self.database {
            Some(path) => database::load(path, self, purpose, run)?,
            None => load_files(self, purpose, run)?,
        };
        if !cases.is_empty() {
            return Ok(cases);
        }
        let mut errors: Vec<_> = run
            .errors
            .iter()
            .map(|error| error.message.as_str())
            .collect();
        errors.dedup();
        ensure!(errors.is_empty(), "{}", errors.join("\n"));
        let places = self.places();
        ensure!(
            !run.unusable.is_empty(),
            "no case matches {} in {places}",
            if self.filter.is_some() {
                "--filter"
            } else {
                "what is named"
            }
        );
        let reasons = run.unusable.iter().take(QUOTED).map(|input| {
            let line = input
                .line
                .map(|line| format!(":{line}"))
                .unwrap_or_default();
            format!("\n  {}{line}: {}", input.path.display(), input.reason)
        });
        let more = match run.unusable.len().saturating_sub(QUOTED) {
            0 => String::new(),
            more => format!("\n  and {more} more"),
        };
        bail!(
            "nothing in {places} can be used:{}{more}",
            reasons.collect::<String>()
        )
    }

    /// Loads the one case that a file, or `TEST:LINE`, names. `remark` gets a note if the first of
    /// several variants was chosen.
    pub(crate) fn only_case(
        file: &Path,
        database: Option<&Path>,
        remark: impl FnOnce(&str),
    ) -> Result<Case> {
        ensure!(
            !file.is_dir(),
            "{} is a folder; name one file",
            file.display()
        );
        let inputs = Self {
            paths: vec![file.to_owned()],
            database: database.map(Into::into),
            filter: None,
        };
        let mut cases = inputs.load(Purpose::Diff, &mut Run::default())?;
        if let [first, .., last] = &cases[..] {
            let choices: Vec<_> = cases.iter().map(|case| case.selector.join(" ")).collect();
            ensure!(
                database.is_some() || first.selector == last.selector,
                "{} has several variants; name one of {}",
                file.display(),
                choices.join(", ")
            );
            let variant = first.variant.as_deref().unwrap_or_default();
            remark(&format!(
                "using the first of {} variants: {variant}",
                cases.len()
            ));
        }
        Ok(cases.swap_remove(0))
    }

    /// The arguments that name the same inputs.
    pub(crate) fn selector(&self) -> Vec<String> {
        let database = self
            .database
            .iter()
            .flat_map(|path| [Path::new("-p"), path]);
        let paths = database.chain(self.paths.iter().map(PathBuf::as_path));
        paths.map(|path| path.display().to_string()).collect()
    }

    fn places(&self) -> String {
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

/// The language that `-x NAME` selects.
pub(super) fn language_named(name: &str) -> Option<Language> {
    match name {
        "c" => Some(Language::C),
        "c++" => Some(Language::Cxx),
        "f95" | "f95-cpp-input" => Some(Language::Fortran),
        _ => None,
    }
}
