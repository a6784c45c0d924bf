//! Which release of LLVM a command builds with, and where that keeps its offload runtime.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

pub(crate) const DEFAULT_COMPILER: &str = "clang-22";

/// Where `offcheck toolchains install` puts releases and runtimes.
fn installations() -> Option<PathBuf> {
    Some(dirs::data_dir()?.join("offcheck/toolchains"))
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

/// The folders that have the compilers of those releases, each with its number in its name.
pub(super) fn installed_programs() -> Vec<PathBuf> {
    let is_release = |folder: &PathBuf| {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with("llvm-") || name.starts_with("gcc-")
    };
    let folders = installations().into_iter().flat_map(|root| children(&root));
    let mut folders = Vec::from_iter(folders.filter(is_release).map(|folder| folder.join("bin")));
    folders.sort();
    folders
}

/// On PATH, or else among the installed releases.
pub(crate) fn find(name: &Path) -> Option<PathBuf> {
    let installed = || {
        installed_programs()
            .into_iter()
            .map(|folder| folder.join(name))
            .find(|path| path.is_file())
    };
    which::which(name).ok().or_else(installed)
}

fn stem(program: &Path) -> String {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    name.trim_end_matches(|last: char| last.is_ascii_digit() || ".-".contains(last))
        .into()
}

/// Whether the command runs a compiler. A wrapper has one in its name, and gets a compiler's flags.
pub(crate) fn is_compiler(command: &[OsString]) -> bool {
    let stem = stem(command[0].as_ref());
    let has_flag = || {
        command
            .iter()
            .any(|word| word.as_encoded_bytes().starts_with(b"-fopenmp"))
    };
    [
        "clang",
        "clang++",
        "flang",
        "flang-new",
        "gcc",
        "g++",
        "gfortran",
    ]
    .contains(&&*stem)
        || ["clang", "flang"].iter().any(|name| stem.contains(name)) && has_flag()
}

/// A clang or a flang.
pub(super) struct Llvm {
    pub(super) prefix: PathBuf,
    pub(super) release: u32,
}

impl Llvm {
    pub(super) fn of(compiler: &Path) -> Option<Self> {
        let file = compiler.canonicalize().ok()?;
        // A wrapper may well lie beside the compilers of another release.
        let is_itself = ["clang", "flang", "flang-new"].contains(&&*stem(&file));
        let in_place = is_itself.then(|| Self::around(file.parent()?)).flatten();
        in_place.or_else(|| {
            let output = Command::new(compiler).arg("--version").output().ok()?;
            let text = String::from_utf8_lossy(&output.stdout);
            let folder = text
                .lines()
                .find_map(|line| line.strip_prefix("InstalledDir: "))?;
            Self::around(
                Path::new(folder)
                    .join("clang")
                    .canonicalize()
                    .ok()?
                    .parent()?,
            )
        })
    }

    /// The one whose programs are in this folder.
    fn around(programs: &Path) -> Option<Self> {
        let prefix = programs.parent()?;
        let major = |folder: PathBuf| {
            folder
                .file_name()?
                .to_str()?
                .split('.')
                .next()?
                .parse()
                .ok()
        };
        let resources = ["lib/clang", "lib64/clang"].map(|folder| children(&prefix.join(folder)));
        Some(Self {
            release: resources.into_iter().flatten().filter_map(major).max()?,
            prefix: prefix.into(),
        })
    }

    /// Debian can install only one of the older runtimes. This is the folder of libraries of the copy
    /// that offcheck has unpacked, if this compiler has none of its own.
    pub(super) fn unpacked_runtime(&self) -> Option<PathBuf> {
        let copy = installations()?.join(format!("runtime-{}", self.release));
        let libraries = copy.join(self.prefix.strip_prefix("/").ok()?).join("lib");
        let has_runtime = |folder: &Path| folder.join("libomptarget.so").exists();
        (has_runtime(&libraries) && !has_runtime(&self.prefix.join("lib"))).then_some(libraries)
    }
}

/// The folder with the `omp.h` of the runtime that has these libraries.
pub(super) fn headers_beside(libraries: &Path) -> Option<PathBuf> {
    children(&libraries.join("clang"))
        .map(|folder| folder.join("include"))
        .find(|folder| folder.join("omp.h").exists())
}
