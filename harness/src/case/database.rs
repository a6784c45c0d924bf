//! Makes a case of each unit of a `compile_commands.json`.

use std::{
    collections::{HashMap, HashSet},
    env,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::{
    build_flags::BuildFlags,
    definition::{Case, Origin},
    import::Import,
    inputs::{Inputs, Purpose},
    source::{as_argument, folder_of, read_source},
};
use crate::{
    model::{Language, Run, RunError, Unusable},
    toolchain::{Job, command_line::split},
};

const FILE: &str = "compile_commands.json";

#[derive(Deserialize)]
#[serde(expecting = "an entry with `directory`, `file`, and `command` or `arguments`")]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
    output: Option<PathBuf>,
}

/// A parsed entry of the database.
struct BuildUnit {
    /// The command's working directory, as a canonical path.
    directory: PathBuf,
    /// The source's path, as the build gives it to the compiler.
    source: PathBuf,
    /// The source's canonical path.
    file: PathBuf,
    build: BuildFlags,
}

pub(super) fn load(
    given: &Path,
    request: &Inputs,
    purpose: Purpose,
    run: &mut Run,
) -> Result<Vec<Case>> {
    let path = if given.is_dir() {
        given.join(FILE)
    } else {
        given.to_owned()
    };
    let entries: Vec<Entry> = serde_json::from_str(&read_source(&path)?)
        .with_context(|| format!("{} is not a compilation database", path.display()))?;
    ensure!(!entries.is_empty(), "{} has no entry", path.display());
    // The database is often reached through a link at the project's root.
    let folder = folder_of(&path.canonicalize()?)?;
    let here = env::current_dir()?;
    let nearby = |file: &Path| file.strip_prefix(&here).unwrap_or(file).to_owned();
    let wanted = request.paths.iter().map(|path| {
        path.canonicalize()
            .with_context(|| format!("cannot read {}", path.display()))
    });
    let wanted = wanted.collect::<Result<Vec<_>>>()?;
    let is_wanted =
        |file: &Path| wanted.is_empty() || wanted.iter().any(|path| file.starts_with(path));

    let mut units = Vec::new();
    for entry in entries {
        let file = folder.join(&entry.directory).join(&entry.file);
        match BuildUnit::read(entry, &folder) {
            Ok(unit) => units.push(unit),
            Err(error) if is_wanted(&file) && request.selects(&nearby(&file)) => {
                let path = nearby(&file);
                let message = format!("{}: {error:#}", path.display());
                run.errors.push(RunError::new(Some(path), message));
            }
            Err(_) => {}
        }
    }
    restore_precompiled_headers(&mut units);
    // Some compilers offload without a target option, so a build may name no targets at all.
    let names_targets = units
        .iter()
        .any(|unit| unit.build.openmp && unit.build.offloads);
    let variants = variants(&units);
    let (mut cases, mut seen) = (Vec::new(), HashSet::new());
    for (unit, variant) in units.into_iter().zip(variants) {
        let shown = nearby(&unit.file);
        if !is_wanted(&unit.file) || !request.selects(&shown) {
            continue;
        }
        let offloads = unit.build.openmp && (unit.build.offloads || !names_targets);
        let language = match unit.language() {
            // bear records the commands that a driver runs, beside the driver's own.
            _ if unit.build.is_front_end => continue,
            _ if unit.build.is_internal => Err("the entry does not make an object"),
            None => Err("the unit is not a C, C++ or free-form Fortran source"),
            Some(_) if !offloads && purpose != Purpose::Audit => {
                Err("the build does not offload the unit")
            }
            Some(_) if !seen.insert((unit.file.clone(), variant.clone())) => {
                Err("the entry repeats an earlier one")
            }
            Some(language) => Ok(language),
        };
        match language {
            Ok(language) => {
                let mut selector = vec!["-p".to_owned()];
                selector
                    .extend([given, &shown].map(|path| as_argument(path).display().to_string()));
                let import = Import {
                    path: shown,
                    variant,
                    selector,
                    flags: unit.flags(language, offloads),
                    pass_flags: Default::default(),
                    origin: Origin::Build {
                        architectures: unit.build.architectures,
                    },
                    directory: unit.directory,
                    source: unit.source,
                    language,
                    devices: unit.build.devices,
                };
                cases.push(import.into());
            }
            Err(reason) => run.unusable.push(Unusable {
                path: shown,
                line: None,
                reason: reason.to_owned(),
            }),
        }
    }
    Ok(cases)
}

impl BuildUnit {
    fn read(entry: Entry, folder: &Path) -> Result<Self> {
        let directory = folder.join(&entry.directory);
        let directory = directory
            .canonicalize()
            .with_context(|| format!("cannot enter {}", directory.display()))?;
        let words = match (entry.arguments, entry.command) {
            (Some(arguments), _) => arguments,
            (None, command) => {
                split(&command.context("the entry has neither `command` nor `arguments`")?)
                    .context("a quote is not closed in the command")?
            }
        };
        let mut build = BuildFlags::read(words, &directory)?;
        build.output = build.output.or(entry.output);
        Ok(Self {
            file: directory
                .join(&entry.file)
                .canonicalize()
                .context("cannot read the source; if the build generates it, build first")?,
            source: entry.file,
            directory,
            build,
        })
    }

    fn language(&self) -> Option<Language> {
        match (self.build.language.as_deref(), Language::of(&self.source)) {
            (Some(name), _) if name != "none" => Language::named(name),
            (_, Some(Language::C)) if self.build.is_cxx_driver => Some(Language::Cxx),
            (_, language) => language,
        }
    }

    fn flags(&self, language: Language, offloads: bool) -> Vec<String> {
        let mut flags = self.build.flags.clone();
        if language != Language::Fortran {
            // The build may be set up for another compiler.
            flags.push("-Wno-unknown-warning-option".to_owned());
        }
        match (self.build.openmp, offloads) {
            (false, _) => flags.push("-fno-openmp".to_owned()),
            (true, false) => flags.push(Job::NO_TARGETS.to_owned()),
            (true, true) => {}
        }
        flags
    }
}

/// Includes the header that each precompiled header was made from, unless the command does.
fn restore_precompiled_headers(units: &mut [BuildUnit]) {
    let made: HashMap<_, _> = units
        .iter()
        .filter_map(|unit| {
            Some((
                unit.directory.join(unit.build.output.as_ref()?),
                unit.file.clone(),
            ))
        })
        .collect();
    for unit in units {
        let header = unit.build.precompiled_header.as_ref();
        if let Some(header) = header.and_then(|file| made.get(&unit.directory.join(file)))
            && !unit.build.flags.iter().any(|flag| flag == "-include")
        {
            let flags =
                ["-Xclang", "-include", "-Xclang", &header.to_string_lossy()].map(String::from);
            unit.build.flags.extend(flags);
        }
    }
}

/// Names the units that compile the same file, by their object file or else by their number.
fn variants(units: &[BuildUnit]) -> Vec<Option<String>> {
    let mut forms: HashMap<_, Vec<_>> = HashMap::new();
    let form = |unit: &BuildUnit| {
        (
            unit.directory.clone(),
            unit.build.output.clone(),
            unit.build.flags.clone(),
        )
    };
    for unit in units.iter().filter(|unit| !unit.build.is_internal) {
        let forms = forms.entry(&unit.file).or_default();
        if !forms.contains(&form(unit)) {
            forms.push(form(unit));
        }
    }
    let name = |unit: &BuildUnit| {
        let forms = forms.get(&unit.file).filter(|forms| forms.len() > 1)?;
        let namesakes = forms
            .iter()
            .filter(|(_, output, _)| *output == unit.build.output);
        Some(
            match unit
                .build
                .output
                .as_ref()
                .filter(|_| namesakes.count() == 1)
            {
                Some(output) => output.display().to_string(),
                None => format!(
                    "entry {}",
                    forms.iter().position(|other| *other == form(unit))? + 1
                ),
            },
        )
    };
    units.iter().map(name).collect()
}
