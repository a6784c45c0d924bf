//! A folder that looks like the CUDA toolkit, and the environment in which a command finds it.

pub(crate) mod compiler;
mod libdevice;
mod real;
mod runtime;

use std::{
    env,
    ffi::{OsStr, OsString},
    fs::{self, File, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use rustix::fs::{FlockOperation, StatVfsMountFlags};

use compiler::Llvm;
pub(crate) use libdevice::MARK as LIBDEVICE_MARK;
pub(crate) use real::RealToolkit;

/// The last CUDA that has both sm_70 and sm_120.
pub(crate) const CUDA_VERSION: u32 = 12090;
/// Releases of LLVM up to the first number warn about any CUDA after the second.
const OLDER_CUDA: (u32, u32) = (16, 11050);
const LIBCUDA_NAME: &str = "libcuda.so.1";
const LIBCUDA: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libcuda.so"));
const PASS_NAME: &str = "liboffgpu_pass.so";
const PASS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/liboffgpu_pass.so"));
/// Names this program for the scripts in `bin`, so that the folder serves every copy of it.
const PROGRAM_VARIABLE: &str = "OFFGPU_PROGRAM";
const ARCHIVE_START: &[u8] = b"!<arch>\n";
/// The file that says how many files a cached folder has.
const COUNT: &str = "count";

/// Returns a folder in the user's cache, which `fill` fills the first time. `key` stands for all
/// that its contents depend on. Other runs see either all of it or nothing.
fn cached(kind: &str, key: &[&[u8]], fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let mut hasher = blake3::Hasher::new();
    for part in key {
        hasher.update(&part.len().to_le_bytes()).update(part);
    }
    let cache = dirs::cache_dir()
        .context("there is no cache folder; set XDG_CACHE_HOME")?
        .join("offgpu");
    let folder = cache.join(format!(
        "{kind}-{:.16}",
        hasher.finalize().to_hex().as_str()
    ));
    if !is_whole(&folder) {
        let cannot_write = || {
            format!(
                "cannot write in {}; XDG_CACHE_HOME chooses another folder",
                cache.display()
            )
        };
        let draft = fs::create_dir_all(&cache)
            .and_then(|()| tempfile::tempdir_in(&cache))
            .with_context(cannot_write)?;
        fill(draft.path())?;
        let count = count_files(draft.path()) + 1;
        fs::write(draft.path().join(COUNT), count.to_string()).with_context(cannot_write)?;
        // Another run may be mending the folder too.
        let lock = File::open(&cache).with_context(cannot_write)?;
        rustix::fs::flock(&lock, FlockOperation::LockExclusive)?;
        if !is_whole(&folder) {
            let _ = fs::remove_dir_all(&folder);
            fs::rename(draft.path(), &folder).with_context(cannot_write)?;
        }
    }
    ensure!(
        !rustix::fs::statvfs(&folder)?
            .f_flag
            .contains(StatVfsMountFlags::NOEXEC),
        "the stand-in tools cannot start in {}, since it is mounted with noexec; XDG_CACHE_HOME chooses another folder",
        cache.display()
    );
    Ok(folder)
}

/// A cleaner of old files may have removed some of a folder's.
fn is_whole(folder: &Path) -> bool {
    fs::read_to_string(folder.join(COUNT))
        .is_ok_and(|count| count == count_files(folder).to_string())
}

fn count_files(folder: &Path) -> usize {
    let paths = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    paths
        .map(|path| if path.is_dir() { count_files(&path) } else { 1 })
        .sum()
}

fn cuda_folder(version: u32, libdevice: &[u8]) -> Result<PathBuf> {
    // clang finds the toolkit from the real path of `ptxas`, so a symbolic link would not do.
    let script =
        |tool| format!("#!/bin/sh\nexec \"${{{PROGRAM_VARIABLE}:-offgpu}}\" {tool} \"$@\"\n");
    let (ptxas, nvlink) = (script("ptxas"), script("nvlink"));
    let header = format!("#define CUDA_VERSION {version}\n");
    let files = [
        ("bin", "ptxas", ptxas.as_bytes()),
        ("bin", "nvlink", nvlink.as_bytes()),
        ("include", "cuda.h", header.as_bytes()),
        ("lib64", LIBCUDA_NAME, LIBCUDA),
        ("lib64", PASS_NAME, PASS),
        ("nvvm/libdevice", "libdevice.10.bc", libdevice),
        // Builds name it out of habit. A program that calls its functions does not link.
        ("lib64", "libcudart.a", ARCHIVE_START),
        ("lib64", "libcudart_static.a", ARCHIVE_START),
    ];
    cached("cuda", &files.map(|file| file.2), |folder| {
        for (parent, name, contents) in files {
            let path = folder.join(parent).join(name);
            fs::create_dir_all(folder.join(parent))
                .and_then(|()| fs::write(&path, contents))
                .and_then(|()| fs::set_permissions(&path, Permissions::from_mode(0o755)))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(symlink(LIBCUDA_NAME, folder.join("lib64/libcuda.so"))?)
    })
}

fn search_path(variable: &str) -> Vec<PathBuf> {
    env::var_os(variable)
        .filter(|value| !value.is_empty())
        .map(|value| env::split_paths(&value).collect())
        .unwrap_or_default()
}

/// The driver's library comes first, so that it can wrap `malloc`.
fn preloaded(cuda: &Path) -> OsString {
    let mut list = cuda.join("lib64").join(LIBCUDA_NAME).into_os_string();
    // A blank would split the path, but the loader also finds the name in `LD_LIBRARY_PATH`.
    if list.as_encoded_bytes().contains(&b' ') {
        list = LIBCUDA_NAME.into();
    }
    list.extend(
        env::var_os("LD_PRELOAD")
            .into_iter()
            .flat_map(|users| [":".into(), users]),
    );
    list
}

/// The value of a variable in which a compiler's driver finds edits for its command line.
fn with_edits(variable: &str, edit: &str) -> OsString {
    match env::var_os(variable).filter(|edits| !edits.is_empty()) {
        Some(edits) if edits.to_string_lossy().contains(edit) => edits,
        Some(edits) => [edits, edit.into()].join(OsStr::new(" ")),
        // The first character keeps the driver from printing the edits.
        None => format!("# {edit}").into(),
    }
}

/// A variable that every process under offgpu needs.
pub(crate) struct Needed {
    pub(crate) name: &'static str,
    pub(crate) value: OsString,
    /// Whether only its first item is needed.
    pub(crate) is_list: bool,
}

impl Needed {
    pub(crate) fn new(name: &'static str, value: impl Into<OsString>) -> Self {
        Self {
            name,
            value: value.into(),
            is_list: false,
        }
    }
}

/// The environment for a command that may build with `compiler`.
pub(crate) fn environment(
    is_compiler: bool,
    compiler: Option<&Path>,
    instruments: bool,
) -> Result<Vec<Needed>> {
    let llvm = compiler.and_then(Llvm::of);
    let real = RealToolkit::find()?;
    let version = match &llvm {
        Some(llvm) if llvm.release <= OLDER_CUDA.0 => OLDER_CUDA.1,
        _ => real
            .as_ref()
            .map_or(CUDA_VERSION, RealToolkit::posed_version),
    };
    let libdevice = match real.as_ref().map(RealToolkit::libdevice) {
        Some(path) => fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?,
        None => libdevice::stand_in(),
    };
    let cuda = cuda_folder(version, &libdevice)?;
    let unpacked = llvm.as_ref().and_then(Llvm::unpacked_runtime);
    let runtime_edits = unpacked.as_deref().map(runtime::edits_for).transpose()?;
    let stand_in = llvm
        .as_ref()
        .map(runtime::stand_in_for)
        .transpose()?
        .flatten();
    let list = |name, value| Needed {
        is_list: true,
        ..Needed::new(name, value)
    };
    let mut variables = Vec::new();
    for (name, folders) in [
        (
            "PATH",
            [
                vec![cuda.join("bin")],
                search_path("PATH"),
                compiler::installed_programs(),
            ],
        ),
        (
            "LD_LIBRARY_PATH",
            [
                vec![cuda.join("lib64")],
                search_path("LD_LIBRARY_PATH"),
                Vec::new(),
            ],
        ),
        // A device runtime that the user supplies comes before the stand-in.
        (
            "LIBRARY_PATH",
            [
                search_path("LIBRARY_PATH"),
                Vec::from_iter(unpacked.clone().or(stand_in)),
                vec![cuda.join("lib64")],
            ],
        ),
    ] {
        let value = env::join_paths(folders.concat())
            .with_context(|| format!("cannot put {} in {name}", cuda.display()))?;
        variables.push(list(name, value));
    }
    if !is_compiler {
        variables.push(list("LD_PRELOAD", preloaded(&cuda)));
    }
    // The loader finds the plugin in `LD_LIBRARY_PATH`, so no blank in a path can split the edit.
    let pass = instruments.then(|| format!("^-fpass-plugin={PASS_NAME}"));
    let edits = Vec::from_iter(pass.into_iter().chain(runtime_edits));
    for name in ["CCC_OVERRIDE_OPTIONS", "FCC_OVERRIDE_OPTIONS"] {
        variables.extend(
            (!edits.is_empty()).then(|| Needed::new(name, with_edits(name, &edits.join(" ")))),
        );
    }
    let policy = env::var_os("OMP_TARGET_OFFLOAD");
    variables.extend([
        Needed::new(
            PROGRAM_VARIABLE,
            env::current_exe().context("cannot find offgpu's own file")?,
        ),
        Needed::new(
            real::VARIABLE,
            real.map_or(real::NONE.into(), |own| own.folder),
        ),
        // libomptarget's pool would hide the bounds of small allocations, and their release.
        Needed::new("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD", "0"),
        // A runtime that finds no device would otherwise run every region on the host, unchecked.
        Needed::new("OMP_TARGET_OFFLOAD", policy.unwrap_or("mandatory".into())),
    ]);
    Ok(variables)
}
