//! Makes cases of a test from LLVM's offload/test. lit runs it; only its compiles are read here.

use std::path::Path;

use anyhow::Result;

use super::{
    condition::Condition,
    definition::{Case, Origin},
    directive::{Directive, Located},
    import::Import,
    run_line::substitute,
    source::{folder_of, language_of},
};
use crate::{
    model::{Device, Language, Run, Unusable},
    rules::{lit_commands, split_commands},
    toolchain::{
        Script,
        lit::{COMPILES, FLANG_FLAG},
    },
};

pub(super) const MARK: &str = "%libomptarget-";

/// The case whose verdict is lit's.
pub(super) fn for_lit(path: &Path) -> Result<Case> {
    let directory = folder_of(path)?;
    let test = directory.join(path.file_name().unwrap_or_default());
    let origin = Origin::Script(Script::Lit(test));
    let mut case = Case::from(Import::new(path, origin, directory, language_of(path)?));
    case.directives.push(Located {
        line: 1,
        condition: Condition::default(),
        directive: Directive::Run(None),
    });
    Ok(case)
}

/// What one command asks of the compiler.
#[derive(PartialEq)]
struct Compile {
    language: Language,
    flags: Vec<String>,
    /// The list is empty for the target `generic`.
    devices: Vec<Device>,
}

/// A case for each way in which the test is compiled, for the commands that only look at its IR. If
/// `lines` is not empty, only those RUN lines are used.
pub(super) fn compiles(
    path: &Path,
    text: &str,
    lines: &[usize],
    run: &mut Run,
) -> Result<Vec<Case>> {
    let language = language_of(path)?;
    let directory = folder_of(path)?;
    let mut seen = Vec::new();
    let mut cases = Vec::new();
    let mut unusable = |line, reason: &str| {
        run.unusable.push(Unusable {
            path: path.to_owned(),
            line,
            reason: reason.to_owned(),
        });
    };
    for (line, commands) in lit_commands(text, &["RUN:"]) {
        let commands = split_commands(&commands)
            .into_iter()
            .filter(|_| lines.is_empty() || lines.contains(&line));
        for compile in commands.filter_map(|command| Compile::read(command, &directory)) {
            match compile {
                Err(reason) => unusable(Some(line), reason),
                Ok(compile) if seen.contains(&compile) => {}
                Ok(compile) => {
                    let origin = Origin::Lit {
                        line,
                        front_end: None,
                    };
                    let is_c = language == Language::C && compile.language != Language::Fortran;
                    let mut import = Import::new(
                        path,
                        origin,
                        directory.clone(),
                        if is_c { compile.language } else { language },
                    );
                    import.variant = Some(format!("RUN line {line}"));
                    import.selector[0] += &format!(":{line}");
                    import.flags.clone_from(&compile.flags);
                    import.devices.clone_from(&compile.devices);
                    cases.push(import.into());
                    seen.push(compile);
                }
            }
        }
    }
    if cases.is_empty() {
        unusable(None, "no RUN line compiles the test for a known device");
    }
    Ok(cases)
}

impl Compile {
    /// `None` if the command is no compile, or is one for a device that offcheck does not know.
    fn read(command: &str, folder: &Path) -> Option<Result<Self, &'static str>> {
        let (before, rest) = command.split_once(MARK)?;
        let words = shlex::split(rest)?;
        let (name, arguments) = words.split_first()?;
        let name = name.replace(
            "compilexxx-generic-force-usm",
            "compilexxx-force-usm-generic",
        );
        // A later name may start with an earlier one.
        let (rest, language, flag) =
            COMPILES
                .into_iter()
                .rev()
                .find_map(|(start, language, flag)| {
                    Some((name.strip_prefix(start)?.strip_prefix('-')?, language, flag))
                })?;
        let after_run = rest
            .strip_prefix("run-and-check-")
            .or(rest.strip_prefix("and-run-"));
        let devices = match after_run.unwrap_or(rest) {
            "generic" => Vec::new(),
            triple => vec![Device::of_triple(triple).filter(|device| device.can_execute())?],
        };
        if before
            .split_whitespace()
            .any(|word| ["not", "%not"].contains(&word))
        {
            return Some(Err("the RUN line expects the compiler to fail"));
        }
        let mut flags = Vec::from_iter((!flag.is_empty()).then(|| flag.to_owned()));
        flags.extend((language == Language::Fortran).then(|| FLANG_FLAG.to_owned()));
        // After a run, the words are for the program or for FileCheck.
        let arguments = arguments
            .iter()
            .take_while(|word| after_run.is_none() && !word.contains('>'));
        for word in arguments {
            let Some(flag) = substitute(word, folder) else {
                return Some(Err(
                    "the RUN line has an unknown substitution, or reads a temporary file",
                ));
            };
            flags.push(flag);
        }
        Some(Ok(Self {
            language,
            flags,
            devices,
        }))
    }
}
