//! Turns what a command line names into cases: sources, lit tests and compilation databases.

mod build_flags;
mod database;
mod lit;
mod run_line;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use regex::Regex;

use crate::{
    case::{self, Case, Corpora, Origin},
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
    /// Files and folders. With a database, they select among its units.
    pub(crate) paths: &'r [PathBuf],
    /// A `compile_commands.json`, or its folder.
    pub(crate) database: Option<&'r Path>,
    /// For the cases' paths or names.
    pub(crate) filter: Option<&'r Regex>,
    pub(crate) purpose: Purpose,
}

/// A file, RUN line or database entry that gives no case.
#[derive(Clone, Debug)]
pub(crate) struct LeftOut {
    pub(crate) path: PathBuf,
    pub(crate) line: Option<usize>,
    pub(crate) reason: String,
}

#[derive(Debug, Default)]
pub(crate) struct Inputs {
    pub(crate) cases: Vec<Case>,
    /// About what could not be read. The other cases still run.
    pub(crate) errors: Vec<String>,
    pub(crate) left_out: Vec<LeftOut>,
}

/// At least one case, or an error that says why there is none.
pub(crate) fn load(request: &Request<'_>) -> Result<Inputs> {
    let mut inputs = Inputs::default();
    match request.database {
        Some(path) => database::load(path, request, &mut inputs)?,
        None => load_files(request, &mut inputs)?,
    }
    inputs.errors.dedup();
    if !inputs.cases.is_empty() {
        return Ok(inputs);
    }
    ensure!(inputs.errors.is_empty(), "{}", inputs.errors.join("\n"));
    let places = request.places();
    ensure!(
        !inputs.left_out.is_empty(),
        "no case in {places} matches the selection"
    );
    let reasons = inputs.left_out.iter().take(QUOTED).map(|left| {
        let line = left.line.map(|line| format!(":{line}")).unwrap_or_default();
        format!("\n  {}{line}: {}", left.path.display(), left.reason)
    });
    let more = match inputs.left_out.len().saturating_sub(QUOTED) {
        0 => String::new(),
        more => format!("\n  and {more} more"),
    };
    bail!(
        "nothing in {places} can be used:{}{more}",
        reasons.collect::<String>()
    )
}

fn load_files(request: &Request<'_>, inputs: &mut Inputs) -> Result<()> {
    let files = case::discover(request.paths)?;
    ensure!(
        !files.is_empty(),
        "there is no C, C++ or Fortran file in {}",
        request.places()
    );
    let mut corpora = Corpora::default();
    for file in files {
        let selected = request.selects(&file, None);
        if !selected && request.purpose == Purpose::Test {
            continue;
        }
        let loaded = case::read_source(&file).and_then(|text| {
            if request.purpose != Purpose::Test && lit::is_test(&file, &text) {
                return lit::load(&file, &text, request, inputs);
            }
            if selected {
                inputs.cases.push(Case::parse(&file, text, &mut corpora)?);
            }
            Ok(())
        });
        if let Err(error) = loaded
            && selected
        {
            inputs.errors.push(format!("{error:#}"));
        }
    }
    Ok(())
}

impl Request<'_> {
    fn places(&self) -> String {
        let places = self.database.into_iter();
        let places = places.chain(self.paths.iter().map(PathBuf::as_path));
        let places: Vec<_> = places.map(|path| path.display().to_string()).collect();
        places.join(", ")
    }

    fn selects(&self, path: &Path, variant: Option<&str>) -> bool {
        self.filter.is_none_or(|filter| {
            [None, variant]
                .into_iter()
                .any(|variant| filter.is_match(&case::name(path, variant)))
        })
    }
}

impl Inputs {
    pub(crate) fn has_lit_tests(&self) -> bool {
        self.cases
            .iter()
            .any(|case| matches!(case.origin, Origin::Lit(_)))
    }

    /// Gives the lit tests' macros and language flags to the driver, in place of their `-cc1`
    /// lines. offemit and whole programs need that, and neither exists for the i386 device.
    pub(crate) fn through_driver(&mut self) {
        self.cases.retain_mut(|case| {
            let Origin::Lit(lines) = &mut case.origin else {
                return true;
            };
            *lines = None;
            let usable = case.devices(&[]) != [Device::I386];
            if !usable {
                self.left_out.push(LeftOut {
                    path: case.name().into(),
                    line: None,
                    reason: "only clang compiles for the i386 device".to_owned(),
                });
            }
            usable
        });
    }
}

/// The arguments that select one variant among the cases of a file.
fn variant_selector(variant: &str) -> [String; 2] {
    let pattern = format!(r"\({}\)$", regex::escape(variant));
    ["--filter".to_owned(), pattern]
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
