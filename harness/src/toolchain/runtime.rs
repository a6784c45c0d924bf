//! Finds the offload runtime that belongs to a toolchain, and proves that a program loaded it.

use std::{
    env,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use super::{install, workbench::children};
use crate::model::Device;

/// From this release on, offgpu supplies a device runtime to a toolchain that has none.
const FIRST_WITH_STAND_IN: u32 = 22;
/// Where a build tree keeps libomp and `omp.h`, and libomptarget if it is not in `lib`.
const BUILD_TREE: [&str; 2] = [
    "runtimes/runtimes-bins/openmp/runtime/src",
    "runtimes/runtimes-bins/offload",
];

/// The library that launches a program's kernels.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Library {
    #[default]
    Libomptarget,
    /// GCC's, with its file. Its folder has the C library too, so it goes on no search path.
    Libgomp(PathBuf),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Runtime {
    pub(crate) library: Library,
    pub(crate) release: u32,
    /// The folder of libomptarget, then that of libomp if it is another.
    pub(crate) folders: Vec<PathBuf>,
    /// The folder of `omp.h`, if the compiler does not find it by itself.
    pub(crate) headers: Option<PathBuf>,
}

impl Runtime {
    /// The runtime of the compiler that is installed or built at `prefix`. For Debian's, that may be
    /// the copy which `toolchains install --runtime` unpacked.
    pub(super) fn of(prefix: &Path, release: u32) -> Option<Self> {
        Self::under(prefix, release).or_else(|| {
            let debian = prefix.strip_prefix("/").ok()?;
            let copy = install::runtime_folder(release)?.join(debian);
            let mut resources = children(&copy.join("lib/clang")).into_iter();
            Some(Self {
                headers: resources.find_map(|folder| holding(folder.join("include"), "omp.h")),
                ..Self::under(&copy, release)?
            })
        })
    }

    /// GCC's runtime, if it has the plugin for NVIDIA's GPUs.
    pub(super) fn of_gcc(libgomp: &Path, release: u32) -> Option<Self> {
        let file = libgomp.canonicalize().ok()?;
        let has_plugin = file.with_file_name("libgomp-plugin-nvptx.so.1").exists();
        has_plugin.then(|| Self {
            library: Library::Libgomp(file),
            release,
            ..Self::default()
        })
    }

    fn under(prefix: &Path, release: u32) -> Option<Self> {
        let libraries = ["lib", "lib64"].map(|name| prefix.join(name));
        let is_for_host = |folder: &PathBuf| {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            Device::of_triple(&name) == Some(Device::X86_64)
        };
        let by_triple = libraries
            .iter()
            .flat_map(|folder| children(folder))
            .filter(is_for_host);
        let places: Vec<_> = by_triple
            .chain(libraries.clone())
            .chain(BUILD_TREE.map(|folder| prefix.join(folder)))
            .collect();
        let find = |name| places.iter().find_map(|place| holding(place.clone(), name));
        let mut folders = vec![find("libomptarget.so")?];
        folders.extend(find("libomp.so"));
        folders.dedup();
        Some(Self {
            library: Library::Libomptarget,
            release,
            folders,
            headers: find("omp.h"),
        })
    }

    /// Debian's `libomp.so` may be a link into another release's folder, since it installs only one.
    pub(super) fn libomp_release(&self) -> Option<u32> {
        let library = self.folders.last()?.join("libomp.so").canonicalize().ok()?;
        let release = |name: &OsStr| name.to_str()?.strip_prefix("llvm-")?.parse().ok();
        library.iter().rev().take(3).find_map(release)
    }

    /// Its libraries, which a rebuild may overwrite without changing their folder.
    pub(super) fn files(&self) -> Vec<PathBuf> {
        let mut files = Vec::from_iter(self.folders.iter().flat_map(|folder| children(folder)));
        files.retain(|file| {
            file.file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(b"libomp"))
        });
        files
    }

    /// A GPU also needs a device runtime, which Debian's release 13 lacks.
    pub(super) fn serves(&self, device: Device) -> bool {
        if self.library != Library::Libomptarget {
            return device == Device::Nvptx64;
        }
        let is_device_runtime = |file: &PathBuf| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            name.contains("nvptx") || name.contains("devicertl")
        };
        device != Device::Nvptx64
            || self.release >= FIRST_WITH_STAND_IN
            || self
                .folders
                .iter()
                .any(|folder| children(folder).iter().any(is_device_runtime))
    }

    /// The variable's present search path, with the runtime's folders first.
    pub(super) fn search_path(&self, variable: &str) -> Result<OsString> {
        let rest = env::var_os(variable).filter(|value| !value.is_empty());
        let all = self
            .folders
            .iter()
            .cloned()
            .chain(rest.iter().flat_map(env::split_paths));
        env::join_paths(all)
            .with_context(|| format!("cannot put the offload runtime in {variable}"))
    }

    /// Fails if the loader's log, from `LD_DEBUG=files`, shows another toolchain's runtime.
    pub(super) fn check_loaded(&self, log: &str) -> Result<()> {
        let loaded = log
            .lines()
            .filter_map(|line| Some(Path::new(line.split_once("calling init: ")?.1)));
        let folders = match &self.library {
            Library::Libomptarget => self.folders.clone(),
            Library::Libgomp(file) => vec![file.with_file_name("")],
        };
        let is_gccs = self.library != Library::Libomptarget;
        for library in loaded {
            let name = library.file_name().unwrap_or_default();
            let own = folders
                .iter()
                .find_map(|folder| folder.join(name).canonicalize().ok());
            let is_foreign = match name.to_string_lossy().split(['.', '-']).next() {
                Some("libomptarget") => own != library.canonicalize().ok(),
                Some("libomp") => own.is_some() && own != library.canonicalize().ok(),
                Some("libgomp") => is_gccs && own != library.canonicalize().ok(),
                _ => false,
            };
            ensure!(
                !is_foreign,
                "the program loaded {}, which is not its toolchain's runtime in {}; look for LD_PRELOAD, or for a library path that its build or its script sets",
                library.display(),
                folders[0].display()
            );
        }
        Ok(())
    }
}

fn holding(folder: PathBuf, name: &str) -> Option<PathBuf> {
    folder.join(name).exists().then_some(folder)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::Runtime;

    #[test]
    fn a_link_to_another_releases_libomp_is_noticed() {
        let root = tempfile::tempdir().unwrap();
        let [old, new] = ["llvm-19/lib", "llvm-22/lib"].map(|folder| root.path().join(folder));
        for (folder, name) in [(&old, "libomp.so.5"), (&new, "libomptarget.so")] {
            fs::create_dir_all(folder).unwrap();
            fs::write(folder.join(name), "").unwrap();
        }
        std::os::unix::fs::symlink(old.join("libomp.so.5"), new.join("libomp.so")).unwrap();
        let runtime = Runtime::of(new.parent().unwrap(), 22).unwrap();
        assert_eq!(runtime.libomp_release(), Some(19));
    }

    #[test]
    fn each_layout_is_found_and_another_runtime_is_refused() {
        for [target, host] in [
            ["lib64", "lib64"],
            ["lib64/x86_64-redhat-linux-gnu", "lib64"],
            ["lib", "runtimes/runtimes-bins/openmp/runtime/src"],
        ] {
            let prefix = tempfile::tempdir().unwrap();
            let [target, host] =
                [(target, "libomptarget.so"), (host, "libomp.so")].map(|(folder, name)| {
                    let folder = prefix.path().join(folder);
                    fs::create_dir_all(&folder).unwrap();
                    fs::write(folder.join(name), "").unwrap();
                    folder
                });
            let runtime = Runtime::of(prefix.path(), 22).unwrap();
            assert_eq!(
                [&runtime.folders[0], runtime.folders.last().unwrap()],
                [&target, &host]
            );
            let log = |folder: &std::path::Path| {
                format!(" 7: calling init: {}/libomptarget.so", folder.display())
            };
            assert!(runtime.check_loaded(&log(&target)).is_ok());
            assert!(runtime.check_loaded(&log(prefix.path())).is_err());
        }
    }
}
