//! Builds an application by its own build, in a copy of its tree, with one toolchain.
//!
//! `CC`, `CXX` and `FC` name scripts that call offcheck back, so that it can point the build's
//! offload flags at the chosen device.

use std::{
    env,
    ffi::OsString,
    fs,
    os::unix::{fs::symlink, process::CommandExt},
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use walkdir::WalkDir;

use super::{Job, Kind, ProgramJob, Runtime, Toolchain, Workbench, link::Driver, process};
use crate::model::{CompileFault, Ending, Language};

const BUILD_TIMEOUT: Duration = Duration::from_secs(4 * 3600);
/// The hidden subcommand that the scripts call.
const SUBCOMMAND: &str = "app-compiler";
/// Each variable, and the name of its script.
const COMPILERS: [(&str, &str, Language); 3] = [
    ("CC", "clang", Language::C),
    ("CXX", "clang++", Language::Cxx),
    ("FC", "flang", Language::Fortran),
];

/// Any compiler's flags that turn OpenMP on or choose an offload device, by how they start.
const OFFLOAD_FLAGS: [&str; 14] = [
    "-fopenmp=",
    "-fopenmp-targets=",
    "--offload-targets=",
    "--offload-arch=",
    "-foffload=",
    "-foffload-options=",
    "-fiopenmp",
    "-qopenmp",
    "-mp=",
    "-gpu=",
    "-march=sm_",
    "-march=gfx",
    "--cuda-path=",
    "--rocm-path=",
];

#[derive(Clone, Debug)]
pub(crate) struct Application {
    /// The user's own tree, as a canonical path. It is only read.
    pub(crate) tree: PathBuf,
    /// Two shell commands, which run at the root of the copy.
    pub(crate) build: String,
    pub(crate) run: String,
    /// Flags for every compile.
    pub(crate) flags: Vec<String>,
}

/// What one script does with the build's arguments.
#[derive(Serialize, Deserialize)]
pub(crate) struct Redirection {
    /// The compiler, and the flags that every call gets.
    command: Vec<OsString>,
    /// What takes the place of the build's OpenMP flags.
    openmp: Vec<OsString>,
    /// What a link with OpenMP gets too.
    linking: Vec<OsString>,
    /// A file that shows that the build used this toolchain.
    witness: PathBuf,
}

impl Redirection {
    fn arguments(&self, given: Vec<OsString>) -> Vec<OsString> {
        let (mut kept, mut has_openmp, mut links) = (Vec::new(), false, true);
        let mut given = given.into_iter();
        while let Some(word) = given.next() {
            let text = word.to_string_lossy();
            links &= !["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"].contains(&&*text);
            if text == "--offload-arch" || text.starts_with("-Xopenmp-target") {
                given.next();
            } else if !["-fopenmp", "-mp"].contains(&&*text)
                && !OFFLOAD_FLAGS.iter().any(|start| text.starts_with(start))
            {
                kept.push(word);
                continue;
            }
            has_openmp = true;
        }
        // CMake links OpenMP by its libraries' names, which would leave out the device's code.
        let has_objects = kept
            .iter()
            .any(|word| Job::is_link_input(&word.to_string_lossy()));
        if has_openmp || links && has_objects {
            kept.extend(
                self.openmp
                    .iter()
                    .chain(self.linking.iter().filter(|_| links))
                    .cloned(),
            );
        }
        kept
    }

    /// Becomes the compiler, and so returns only an error. `file` holds the redirection.
    pub(crate) fn execute(file: &Path, given: Vec<OsString>) -> Result<std::convert::Infallible> {
        let this: Self = serde_json::from_slice(&fs::read(file)?)?;
        fs::write(&this.witness, "")?;
        let (program, flags) = this.command.split_first().context("no compiler is named")?;
        let error = Command::new(program)
            .args(flags)
            .args(this.arguments(given))
            .exec();
        Err(error).with_context(|| format!("cannot run {}", program.display()))
    }
}

/// The folder with the built copy and its root, or how the build failed; and what it printed.
pub(super) type Built = (Result<(TempDir, PathBuf), CompileFault>, String);

impl Application {
    pub(super) fn build(
        &self,
        toolchain: &Toolchain,
        runtime: &Runtime,
        job: &ProgramJob,
        bench: &Workbench,
    ) -> Result<Built> {
        let folder = bench.folder()?;
        let [scripts, witness] = ["bin", "witness"].map(|name| folder.path().join(name));
        // The copy keeps its name, which a build may rely on.
        let root = folder
            .path()
            .join("tree")
            .join(self.tree.file_name().unwrap_or("root".as_ref()));
        copy_tree(&self.tree, &root)
            .with_context(|| format!("cannot copy {}", self.tree.display()))?;
        fs::create_dir(&scripts)?;

        let mut shell = Command::new("sh");
        for (variable, name, language) in COMPILERS {
            let script = scripts.join(name);
            let call = match companion(toolchain, language, bench) {
                Some(compiler) => {
                    let driver = Driver {
                        toolchain: &compiler,
                        runtime,
                        program: job,
                        bench,
                    };
                    let mut command = driver.command(language)?;
                    command.args(&self.flags);
                    let words = [command.get_program()]
                        .into_iter()
                        .chain(command.get_args());
                    let redirection = Redirection {
                        command: words.map(Into::into).collect(),
                        openmp: driver.openmp_flags(true),
                        linking: driver.link_flags(),
                        witness: witness.clone(),
                    };
                    let file = script.with_extension("json");
                    fs::write(&file, serde_json::to_vec(&redirection)?)?;
                    let words = [env::current_exe()?, SUBCOMMAND.into(), file]
                        .map(|word| word.display().to_string());
                    format!(
                        "exec {} -- \"$@\"",
                        shlex::try_join(words.iter().map(String::as_str))?
                    )
                }
                None => format!("echo 'offcheck: error: this toolchain has no {name}' >&2; exit 1"),
            };
            process::write_executable(&script, format!("#!/bin/sh\n{call}\n").as_bytes())?;
            shell.env(variable, script);
        }
        let path = env::var_os("PATH").unwrap_or_default();
        shell
            .args(["-c", &format!("exec 2>&1\n{}", self.build)])
            .current_dir(&root)
            .env(
                "PATH",
                env::join_paths([scripts].into_iter().chain(env::split_paths(&path)))?,
            )
            .env("LIBRARY_PATH", runtime.search_path("LIBRARY_PATH")?)
            .env("LC_ALL", "C");
        let output = process::run_build(&mut shell, BUILD_TIMEOUT)?;
        // Otherwise both copies would run one and the same program, and agree.
        ensure!(
            witness.exists(),
            "--app-build {} without calling $CC, $CXX or $FC; pass them on, as in `make CC=\"$CC\"`\n{}",
            output.ending,
            Vec::from_iter(output.stdout.lines().rev().take(8))
                .into_iter()
                .rev()
                .collect::<Vec<_>>()
                .join("\n")
        );
        if output.ending != Ending::SUCCESS {
            super::machine::check_words(&output.stdout)?;
        }
        let result = match output.ending {
            Ending::SUCCESS => Ok((folder, root)),
            Ending::TimedOut(limit) => Err(CompileFault::TimedOut(limit)),
            _ => Err(CompileFault::Rejected),
        };
        Ok((result, output.stdout))
    }
}

/// The toolchain itself if it reads the language, or else the clang or flang that is installed with it.
fn companion(toolchain: &Toolchain, language: Language, bench: &Workbench) -> Option<Toolchain> {
    if toolchain.kind.reads(language) {
        return Some(toolchain.clone());
    }
    let other = match toolchain.kind {
        Kind::Clang => Kind::Flang,
        Kind::Flang => Kind::Clang,
        Kind::Offemit => return None,
    };
    let path = toolchain
        .identity(bench)
        .front_end
        .as_ref()?
        .with_file_name(other.name());
    bench.toolchain(path.to_str()?).ok()
}

/// Leaves out what an earlier build made, since it belongs to another compiler. A CMake cache would
/// even send the build back into the user's tree.
fn copy_tree(tree: &Path, copy: &Path) -> Result<()> {
    let is_source = |entry: &walkdir::DirEntry| {
        let path = entry.path();
        let is_output = path
            .extension()
            .is_some_and(|end| end == "o" || end == "mod")
            || [".git", "CMakeCache.txt", "CMakeFiles"]
                .iter()
                .any(|name| entry.file_name() == *name)
            || ["CMakeCache.txt", "meson-private"]
                .iter()
                .any(|name| path.join(name).exists());
        entry.depth() == 0 || !is_output && !copy.starts_with(path)
    };
    for entry in WalkDir::new(tree).into_iter().filter_entry(is_source) {
        let entry = entry?;
        let (path, kind) = (entry.path(), entry.file_type());
        let target = copy.join(path.strip_prefix(tree)?);
        let copied = if kind.is_dir() {
            fs::create_dir_all(&target)
        } else if kind.is_symlink() {
            // A link into the tree must lead into the copy, or a build could write through it.
            let destination = path.canonicalize().or_else(|_| fs::read_link(path))?;
            let inside = destination
                .strip_prefix(tree)
                .map(|inside| copy.join(inside));
            symlink(inside.unwrap_or(destination.clone()), &target)
        } else if kind.is_file() {
            // Equal times keep make from regenerating files such as `configure`.
            let time = entry.metadata()?.modified()?;
            fs::copy(path, &target).and_then(|_| fs::File::open(&target)?.set_modified(time))
        } else {
            Ok(())
        };
        copied.with_context(|| path.display().to_string())?;
    }
    Ok(())
}
