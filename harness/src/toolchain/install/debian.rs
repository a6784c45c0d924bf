//! Installs a whole release of LLVM or GCC from one of Debian's suites, in a folder of its own.
//!
//! A newer suite's programs need a newer C library than the system has, and so do the programs that
//! they build, because of the OpenMP runtime. So the folder has that library too, and every program
//! is pointed at it. Sources are still compiled with the system's headers, which a newer library serves.

use std::{
    fs::{self, File},
    io::Read,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use rayon::prelude::*;
use walkdir::WalkDir;

use super::{Family, apt::Suite, succeed};
use crate::toolchain::{process, workbench::children};

const C_LIBRARY: &str = "libc6";
const LOADER: &str = "ld-linux-x86-64.so.2";
/// Debian 12 has its C library in the second.
const LIBRARIES: [&str; 2] = ["usr/lib/x86_64-linux-gnu", "lib/x86_64-linux-gnu"];
/// The starts of the names of packages that no compiler runs, or that must be the system's.
const LEFT_OUT: [&str; 11] = [
    C_LIBRARY,
    "libc-",
    "libcrypt-dev",
    "linux-libc-dev",
    "lib32",
    "python",
    "libpython",
    "perl",
    "libperl",
    "debconf",
    "tzdata",
];

impl Family {
    /// Every suite that has the first package can give the release. `N` stands for its number.
    pub(super) fn packages(self) -> &'static [&'static str] {
        match self {
            Self::Llvm => &[
                "clang-N",
                "clang-tools-N",
                "flang-N",
                "llvm-N",
                "libomp-N-dev",
                "liboffload-N-dev",
                "libclang-rt-N-dev",
            ],
            Self::Gcc => &["gcc-N-offload-nvptx", "g++-N", "gfortran-N"],
        }
    }

    /// Each compiler's name without the release, and its file.
    fn compilers(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Llvm => &[
                ("clang", "usr/lib/llvm-N/bin/clang"),
                ("clang++", "usr/lib/llvm-N/bin/clang++"),
                ("flang", "usr/lib/llvm-N/bin/flang"),
                ("flang", "usr/lib/llvm-N/bin/flang-new"),
            ],
            Self::Gcc => &[
                ("gcc", "usr/bin/gcc-N"),
                ("g++", "usr/bin/g++-N"),
                ("gfortran", "usr/bin/gfortran-N"),
                // The link looks for this one beside the driver.
                (
                    "x86_64-linux-gnu-accel-nvptx-none-gcc",
                    "usr/bin/x86_64-linux-gnu-accel-nvptx-none-gcc-N",
                ),
            ],
        }
    }

    /// Where its compilers look first for an assembler and a linker.
    fn tools(self) -> &'static str {
        match self {
            Self::Llvm => "usr/lib/llvm-N/bin",
            Self::Gcc => "usr/x86_64-linux-gnu/bin",
        }
    }
}

pub(super) fn numbered(name: &str, release: u32) -> String {
    name.replace('N', &release.to_string())
}

/// `offered` names all the packages of the suite.
pub(super) fn install(
    family: Family,
    release: u32,
    suite: &Suite,
    offered: &[String],
    root: &Path,
) -> Result<()> {
    let named = family.packages().iter().map(|name| numbered(name, release));
    let wanted = Vec::from_iter(named.filter(|name| offered.contains(name)));
    let mut packages = suite.closure(&wanted)?;
    packages.retain(|name| !LEFT_OUT.iter().any(|start| name.starts_with(start)));
    suite.unpack(&packages, root)?;

    // The C library comes last, so that none of its own files is edited.
    let editor = process::scratch_folder()?;
    suite.unpack(&suite.closure(&["patchelf".into()])?, editor.path())?;
    relocate(root, editor.path())?;
    suite.unpack(&[C_LIBRARY.into(), format!("{C_LIBRARY}-dbg")], root)?;
    // valgrind needs the loader's symbols, and looks for them beside it.
    let c_library = root.join(c_library_folder(root)?);
    let symbols = children(&root.join("usr/lib/debug/.build-id"));
    for file in symbols.iter().flat_map(|folder| children(folder)) {
        symlink(&file, c_library.join(file.file_name().unwrap_or_default()))?;
    }

    add_tools(root, &root.join(numbered(family.tools(), release)))?;
    // Only the compilers belong in this folder, since it may be put on PATH.
    let _ = fs::remove_dir_all(root.join("bin"));
    fs::create_dir(root.join("bin"))?;
    for (name, file) in family.compilers() {
        let file = root.join(numbered(file, release));
        let link = root.join(format!("bin/{name}-{release}"));
        if file.exists() && !link.exists() {
            symlink(file, link)?;
        }
    }
    Ok(())
}

/// The folder of the C library, relative to a root into which it was unpacked.
fn c_library_folder(root: &Path) -> Result<&'static str> {
    let has_loader = |folder: &&str| root.join(folder).join(LOADER).exists();
    LIBRARIES
        .into_iter()
        .find(has_loader)
        .context("the suite has no C library for x86-64")
}

fn library_path(root: &Path) -> Result<std::ffi::OsString> {
    std::env::join_paths(LIBRARIES.map(|folder| root.join(folder)))
        .with_context(|| format!("programs cannot find libraries in {}", root.display()))
}

/// Whether it is an executable or a shared library for x86-64.
fn is_loadable(path: &Path) -> bool {
    let mut header = [0; 20];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut header));
    read.is_ok() && header.starts_with(b"\x7fELF") && matches!(header[16..], [2 | 3, 0, 62, 0])
}

/// Points the programs, the libraries and the links under `root` at each other. `editor` is a root
/// with patchelf and the same C library.
fn relocate(root: &Path, editor: &Path) -> Result<()> {
    let c_library = c_library_folder(editor)?;
    let (editor_libraries, libraries) = (library_path(editor)?, library_path(root)?);
    let patchelf = |file: &Path| {
        let mut command = Command::new(editor.join(c_library).join(LOADER));
        command.arg("--library-path").arg(&editor_libraries);
        command.args([&editor.join("usr/bin/patchelf"), file]);
        command
    };
    let edit = |entry: walkdir::DirEntry| -> Result<()> {
        let path = entry.path();
        if let Ok(target) = path.read_link() {
            if let Ok(absolute) = target.strip_prefix("/") {
                fs::remove_file(path)?;
                symlink(root.join(absolute), path)?;
            }
        } else if is_loadable(path) {
            // The older kind of run path also holds for the libraries' own libraries.
            succeed(
                patchelf(path)
                    .args(["--force-rpath", "--add-rpath"])
                    .arg(&libraries),
            )?;
            // In the other order, patchelf 0.18 breaks a program that has fixed addresses.
            if succeed(patchelf(path).arg("--print-interpreter")).is_ok() {
                let loader = root.join(c_library).join(LOADER);
                succeed(patchelf(path).arg("--set-interpreter").arg(loader))?;
            }
        }
        Ok(())
    };
    let entries = WalkDir::new(root)
        .into_iter()
        .collect::<Result<Vec<_>, _>>()?;
    entries.into_par_iter().try_for_each(edit)
}

/// Gives the compilers the suite's assembler, and a linker that uses the suite's C library.
fn add_tools(root: &Path, tools: &Path) -> Result<()> {
    let c_library = root.join(c_library_folder(root)?);
    let (first, binutils) = (root.join("link"), root.join("usr/bin"));
    fs::create_dir(&first)?;
    fs::create_dir_all(tools)?;
    let [libc, libm, libmvec, loader] =
        ["libc.so.6", "libm.so.6", "libmvec.so.1", LOADER].map(|name| c_library.join(name));
    for (name, inputs) in [
        (
            "libc.so",
            format!("{libc:?} -lc_nonshared AS_NEEDED({loader:?})"),
        ),
        ("libm.so", format!("{libm:?} AS_NEEDED({libmvec:?})")),
    ] {
        fs::write(first.join(name), format!("GROUP({inputs})\n"))?;
    }
    // LLVM's runtimes need the suite's C++ library too.
    let cxx_library = root.join(LIBRARIES[0]).join("libstdc++.so.6");
    symlink(cxx_library, first.join("libstdc++.so"))?;
    symlink(binutils.join("x86_64-linux-gnu-as"), tools.join("as"))?;

    let quote = |path: PathBuf| shlex::try_quote(&path.to_string_lossy()).map(String::from);
    let mut run_path = library_path(root)?;
    // LLVM's runtimes lie beside its programs.
    run_path.extend([":".as_ref(), tools.with_file_name("lib").as_os_str()]);
    let script = format!(
        r#"#!/bin/sh
case " $* " in *" -dynamic-linker "*) set -- "$@" -dynamic-linker {} ;; esac
exec {} -L{} "$@" --disable-new-dtags -rpath {}
"#,
        quote(loader)?,
        quote(binutils.join("x86_64-linux-gnu-ld.bfd"))?,
        quote(first)?,
        quote(run_path.into())?,
    );
    process::write_executable(&tools.join("ld"), script.as_bytes())
}
