//! Scripts that stand for the compilers in somebody else's build. They call offcheck back, so that it
//! can point the build's offload flags at the chosen device, and record what the toolchain built.

use std::{
    env,
    ffi::OsString,
    fs,
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use super::{
    Job, Kind, Toolchain, Workbench,
    command_line::{OffloadOption, expand_response_files},
    gcc,
    link::{self, Driver},
    process,
    provenance::Ledger,
};
use crate::model::Language;

/// The hidden subcommand that the scripts call.
const SUBCOMMAND: &str = "app-compiler";
/// Each variable that a build may use, and the name of its script.
pub(super) const COMPILERS: [(&str, &str, Language); 3] = [
    ("CC", "clang", Language::C),
    ("CXX", "clang++", Language::Cxx),
    ("FC", "flang", Language::Fortran),
];
const STOPS_BEFORE_LINK: [&str; 6] = ["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"];

/// What one script does with the build's arguments.
#[derive(Serialize, Deserialize)]
pub(crate) struct Redirection {
    /// The compiler, and the flags that every call gets.
    command: Vec<OsString>,
    /// Its search path for programs, if it needs another.
    path: Option<OsString>,
    /// What takes the place of the build's OpenMP flags.
    openmp: Vec<OsString>,
    /// What a link with OpenMP gets too.
    linking: Vec<OsString>,
    ledger: Ledger,
}

impl Redirection {
    /// Writes a script for each of `COMPILERS` into `scripts`, and returns the languages that the
    /// toolchain has a compiler for. `flags` go to every call.
    pub(super) fn install(
        driver: &Driver<'_>,
        flags: &[String],
        scripts: &Path,
        ledger: &Ledger,
    ) -> Result<Vec<Language>> {
        fs::create_dir(scripts)?;
        let mut languages = Vec::new();
        for (_, name, language) in COMPILERS {
            let script = scripts.join(name);
            let mut call =
                format!("echo 'offcheck: error: this toolchain has no {name}' >&2; exit 1");
            if let Some(compiler) = companion(driver.toolchain, language, driver.bench) {
                let driver = Driver {
                    toolchain: &compiler,
                    ..*driver
                };
                let mut command = driver.command(language)?;
                command.args(compiler.respelled(flags));
                let words = [command.get_program()]
                    .into_iter()
                    .chain(command.get_args());
                let asan = driver.program.asan_runtime.iter().map(Into::into);
                let redirection = Self {
                    command: words.map(Into::into).collect(),
                    path: command
                        .get_envs()
                        .find_map(|(name, value)| value.filter(|_| name == "PATH"))
                        .map(Into::into),
                    openmp: driver.openmp_flags(true),
                    linking: asan.chain(driver.link_flags()).collect(),
                    ledger: ledger.clone(),
                };
                let file = script.with_extension("json");
                fs::write(&file, serde_json::to_vec(&redirection)?)?;
                let words = [env::current_exe()?, SUBCOMMAND.into(), file]
                    .map(|word| word.display().to_string());
                call = format!(
                    "exec {} -- \"$@\"",
                    shlex::try_join(words.iter().map(String::as_str))?
                );
                languages.push(language);
            }
            process::write_executable(&script, format!("#!/bin/sh\n{call}\n").as_bytes())?;
        }
        Ok(languages)
    }

    /// Runs the compiler, and returns its exit status as a shell would. `file` holds the redirection.
    pub(crate) fn execute(file: &Path, given: Vec<OsString>) -> Result<u8> {
        let this: Self = serde_json::from_slice(&fs::read(file)?)?;
        this.ledger.note_call()?;
        let given = given.into_iter().map(|word| {
            word.into_string()
                .map_err(|word| anyhow!("the argument {word:?} is not in UTF-8"))
        });
        let given = expand_response_files(given.collect::<Result<_>>()?, Path::new(""))?;
        let (kept, has_openmp) = without_offload_options(given);
        let has = |options: &[&str]| kept.iter().any(|word| options.contains(&word.as_str()));
        let links = !has(&STOPS_BEFORE_LINK);

        let (program, flags) = this.command.split_first().context("no compiler is named")?;
        let mut command = Command::new(program);
        command.args(flags).args(&kept);
        command.envs(this.path.iter().map(|path| ("PATH", path)));
        // CMake links OpenMP by its libraries' names, which would leave out the device's code.
        if has_openmp || links && kept.iter().any(|word| Job::is_link_input(word)) {
            command.args(&this.openmp);
            if links {
                command.args(&this.linking).arg(this.ledger.mark_flag());
                command.args(link::quick_link_flag(&kept));
            }
        }
        if links {
            this.ledger.note_link(&kept)?;
        }
        let status = command
            .status()
            .with_context(|| format!("cannot run {}", program.display()))?;
        if status.success() && has(&["-c", "-r"]) {
            objects_written(&kept)
                .iter()
                .try_for_each(|object| this.ledger.note_object(object))?;
        }
        Ok(status
            .code()
            .or(status.signal().map(|signal| 128 + signal))
            .unwrap_or(1) as u8)
    }
}

/// Also returns whether the build asked for OpenMP.
fn without_offload_options(given: Vec<String>) -> (Vec<String>, bool) {
    let mut kept = Vec::new();
    let mut has_openmp = false;
    let mut given = given.into_iter().peekable();
    while let Some(mut word) = given.next() {
        // Cray's `-h omp` is `-homp`.
        if word == "-h" {
            word.extend(
                given.next_if(|value| OffloadOption::named(&format!("-h{value}")).is_some()),
            );
        }
        match OffloadOption::named(&word) {
            Some(option) => {
                has_openmp |= option.enables_openmp || word.starts_with("-fopenmp-targets=");
                given.next_if(|_| option.takes_value);
            }
            None => kept.push(word),
        }
    }
    (kept, has_openmp)
}

/// Without `-o`, each source's object is named after it, in the working directory.
fn objects_written(words: &[String]) -> Vec<PathBuf> {
    let output =
        words
            .iter()
            .enumerate()
            .rev()
            .find_map(|(index, word)| match word.strip_prefix("-o")? {
                "" => words.get(index + 1).map(String::as_str),
                joined => Some(joined),
            });
    let sources = words.iter().map(Path::new).filter(|word| word.is_file());
    match output {
        Some(output) => vec![output.into()],
        None => sources
            .filter_map(|source| Some(Path::new(source.file_name()?).with_extension("o")))
            .collect(),
    }
}

/// The toolchain itself if it reads the language, or else the compiler that is installed with it.
fn companion(toolchain: &Toolchain, language: Language, bench: &Workbench) -> Option<Toolchain> {
    if toolchain.kind.reads(language) {
        return Some(toolchain.clone());
    }
    let beside = |other: Kind| {
        let front_end = toolchain.identity(bench).front_end.as_ref()?;
        Some(front_end.with_file_name(other.name()))
    };
    let path = match toolchain.kind {
        Kind::Clang => beside(Kind::Flang),
        Kind::Flang => beside(Kind::Clang),
        Kind::Offemit => None,
        Kind::Gcc | Kind::Gfortran => gcc::sibling(&toolchain.path, language),
    }?;
    bench.toolchain(path.to_str()?).ok()
}

#[cfg(test)]
mod tests {
    use super::without_offload_options;

    #[test]
    fn each_vendors_offload_options_are_taken_out() {
        for options in [
            "-mp=gpu -gpu=cc80 -Minfo=mp -target=gpu -cuda",
            "-fiopenmp -fopenmp-targets=spir64_gen -Xs '-device pvc'",
            "-homp",
            "-h omp",
            "-fopenmp -Xopenmp-target=nvptx64 -march=sm_80 --offload-arch gfx90a",
        ] {
            let words = shlex::split(&format!("-MD {options} -c x.c")).unwrap();
            let (kept, has_openmp) = without_offload_options(words);
            assert_eq!(
                (kept.join(" "), has_openmp),
                ("-MD -c x.c".to_owned(), true),
                "{options}"
            );
        }
    }
}
