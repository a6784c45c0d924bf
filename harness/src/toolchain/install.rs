//! Installs clang releases from conda-forge, and lists the toolchains on this machine.

use std::{
    collections::BTreeSet,
    env,
    fs::{self, File},
    path::PathBuf,
    process::Command,
    sync::LazyLock,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use super::{
    process,
    workbench::{children, llvm_installations},
};

use crate::model::Ending;

/// These installers all take conda's command line. The fastest comes first.
const INSTALLERS: [&str; 3] = ["micromamba", "mamba", "conda"];
const TIMEOUT: Duration = Duration::from_secs(3600);
/// This file marks a finished installation, since a conda environment cannot be built elsewhere and
/// then renamed into place.
const COMPLETE: &str = ".offcheck-complete";

fn root() -> Option<PathBuf> {
    let absolute = |name| {
        env::var_os(name)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
    };
    let data = absolute("XDG_DATA_HOME").or_else(|| Some(env::home_dir()?.join(".local/share")));
    Some(data?.join("offcheck/toolchains"))
}

/// The compiler that was installed under this name, such as `clang-18`.
pub(super) fn installed(name: &str) -> Option<PathBuf> {
    let prefix = root().filter(|_| !name.contains('/'))?.join(name);
    prefix
        .join(COMPLETE)
        .is_file()
        .then(|| prefix.join("bin/clang"))
}

/// Returns the installed toolchain's name and its compiler. `version` is a release, or a version
/// such as 18.1.8. `announce` gets a line of progress.
pub(crate) fn install(version: &str, announce: impl FnOnce(&str)) -> Result<(String, PathBuf)> {
    let name = format!("clang-{version}");
    let root = root().context("neither XDG_DATA_HOME nor HOME says where to install")?;
    if let Some(path) = installed(&name) {
        return Ok((name, path));
    }
    let Some(installer) = INSTALLERS
        .into_iter()
        .find(|name| which::which(name).is_ok())
    else {
        bail!("installing needs micromamba, mamba or conda, and none is on PATH");
    };
    let lock = fs::create_dir_all(&root)
        .and_then(|()| File::open(&root))
        .with_context(|| format!("cannot create {}", root.display()))?;
    rustix::fs::flock(&lock, rustix::fs::FlockOperation::LockExclusive)?;
    let prefix = root.join(&name);
    if installed(&name).is_none() {
        // An interrupted installation may have left files here.
        let _ = fs::remove_dir_all(&prefix);
        announce(&format!(
            "installing {name} from conda-forge with {installer}"
        ));
        let mut command = Command::new(installer);
        command
            .args([
                "create",
                "--yes",
                "--override-channels",
                "--channel",
                "conda-forge",
                "--prefix",
            ])
            .arg(&prefix)
            .arg(format!("clangxx={version}"));
        let result = process::run_build(&mut command, TIMEOUT).and_then(|output| {
            ensure!(
                output.ending == Ending::SUCCESS,
                "cannot install {name}: {installer} {}\n{}",
                output.ending,
                (output.stdout + &output.stderr).trim()
            );
            Ok(fs::write(prefix.join(COMPLETE), "")?)
        });
        if result.is_err() {
            let _ = fs::remove_dir_all(&prefix);
        }
        result?;
    }
    Ok((name, prefix.join("bin/clang")))
}

/// Lists this machine's toolchains: names on PATH or installed by offcheck, then the paths of
/// Debian's compilers, then offemit.
pub(crate) fn names() -> Vec<String> {
    static COMPILER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(clang|flang|flang-new)(-\d[\d.]*)?$").expect("valid"));
    let path = env::var_os("PATH").unwrap_or_default();
    let names: BTreeSet<_> = env::split_paths(&path)
        .chain(root())
        .flat_map(|folder| children(&folder))
        .filter_map(|file| Some(file.file_name()?.to_str()?.to_owned()))
        .filter(|name| COMPILER.is_match(name))
        .collect();
    let mut names = Vec::from_iter(names);
    // When a compiler has two names, prefer the one that includes its release.
    names.sort_by_key(|name| !name.ends_with(|last: char| last.is_ascii_digit()));
    let unlisted = llvm_installations()
        .flat_map(|root| ["clang", "flang"].map(|name| root.join("bin").join(name)));
    names.extend(unlisted.map(|path| path.display().to_string()));
    names.extend(super::OFFEMIT_ABIS.map(|abi| format!("offemit:{abi}")));
    names.retain(|name| super::ensure_exists(name).is_ok());
    names
}
