//! Turns what a command line names into cases: sources, lit tests and compilation databases.

mod build_flags;
mod database;
mod lit;
mod run_line;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};
use regex::Regex;

use crate::{
    case::{self, Case, Corpora, Origin},
    report::{Run, Unusable},
    toolchain::{Device, Language},
};

/// How many reasons the error quotes when nothing can be used.
const QUOTED: usize = 10;

/// What the cases are for, which decides what can be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Every file is a case with directives; RUN lines mean nothing.
    Test,
    /// A lit test's host line is worth comparing even without a device line.
    Diff,
    /// A unit that does not offload still defines what device code may use.
    Audit,
}

pub(crate) struct Request<'r> {
    /// Files, folders and `TEST:LINE`. With a database, they select among its units.
    pub(crate) paths: &'r [PathBuf],
    /// A `compile_commands.json`, or its folder.
    pub(crate) database: Option<&'r Path>,
    /// For the cases' paths.
    pub(crate) filter: Option<&'r Regex>,
    pub(crate) purpose: Purpose,
}

/// At least one case, or an error that says why there is none. What cannot be read or used is
/// noted in `run`.
pub(crate) fn load(request: &Request<'_>, run: &mut Run) -> Result<Vec<Case>> {
    let cases = match request.database {
        Some(path) => database::load(path, request, run)?,
        None => load_files(request, run)?,
    };
    run.errors.dedup();
    if !cases.is_empty() {
        return Ok(cases);
    }
    ensure!(run.errors.is_empty(), "{}", run.errors.join("\n"));
    let places = request.places();
    ensure!(
        !run.unusable.is_empty(),
        "no case matches {} in {places}",
        if request.filter.is_some() {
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

/// Gives the lit tests' macros and language flags to the driver, in place of their `-cc1` lines.
/// offemit and whole programs need that, and neither exists for the i386 device.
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

fn load_files(request: &Request<'_>, run: &mut Run) -> Result<Vec<Case>> {
    let mut lines: HashMap<_, Vec<_>> = HashMap::new();
    let mut paths = Vec::new();
    for path in request.paths {
        match split_line(path).filter(|_| request.purpose != Purpose::Test) {
            Some((file, line)) => {
                lines.entry(file).or_default().push(line);
                paths.push(file.to_owned());
            }
            None => paths.push(path.clone()),
        }
    }
    let files = case::discover(&paths)?;
    ensure!(
        !files.is_empty(),
        "there is no C, C++ or Fortran file in {}",
        request.places()
    );
    let mut corpora = Corpora::default();
    let mut cases = Vec::new();
    for file in files.iter().filter(|file| request.selects(file)) {
        let lines = lines.get(file.as_path()).map_or(&[][..], Vec::as_slice);
        let loaded = case::read_source(file).and_then(|text| {
            if request.purpose != Purpose::Test && lit::is_test(file, &text) {
                return lit::load(file, &text, lines, request.purpose, run);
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
            Err(error) => run.errors.push(format!("{error:#}")),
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

impl Request<'_> {
    fn places(&self) -> String {
        let places = self.database.into_iter();
        let places = places.chain(self.paths.iter().map(PathBuf::as_path));
        let places: Vec<_> = places.map(|path| path.display().to_string()).collect();
        places.join(", ")
    }

    fn selects(&self, path: &Path) -> bool {
        self.filter
            .is_none_or(|filter| filter.is_match(&path.to_string_lossy()))
    }
}

/// What `-x` calls a language.
fn language_named(name: &str) -> Option<Language> {
    match name {
        "c" => Some(Language::C),
        "c++" => Some(Language::Cxx),
        "f95" | "f95-cpp-input" => Some(Language::Fortran),
        _ => None,
    }
}
