//! Installs compilers from conda-forge and runtimes from Debian, and lists the toolchains on this machine.

use std::{
    collections::BTreeSet,
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use super::{
    Kind, process,
    workbench::{children, llvm_installations},
};

use crate::model::Ending;

/// These installers all take conda's command line. The fastest comes first.
const INSTALLERS: [&str; 3] = ["micromamba", "mamba", "conda"];
const UNPACKED_RELEASES: std::ops::RangeInclusive<u32> = 13..=19;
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

/// The folder of this name, if its installation has finished.
fn finished(name: &str) -> Option<PathBuf> {
    let prefix = root().filter(|_| !name.contains('/'))?.join(name);
    prefix.join(COMPLETE).is_file().then_some(prefix)
}

/// The compiler that was installed under this name, such as `clang-18` or `flang-23`.
pub(super) fn installed(name: &str) -> Option<PathBuf> {
    Some(finished(name)?.join("bin").join(name.split('-').next()?))
}

/// Where Debian's runtime packages for this release were unpacked.
pub(super) fn runtime_folder(release: u32) -> Option<PathBuf> {
    finished(&format!("runtime-{release}"))
}

/// Lets `fill` make the folder of this name, unless an earlier or a concurrent call has.
fn once(name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let root = root().context("neither XDG_DATA_HOME nor HOME says where to install")?;
    let lock = fs::create_dir_all(&root)
        .and_then(|()| File::open(&root))
        .with_context(|| format!("cannot create {}", root.display()))?;
    rustix::fs::flock(&lock, rustix::fs::FlockOperation::LockExclusive)?;
    let prefix = root.join(name);
    if finished(name).is_none() {
        // An interrupted installation may have left files here.
        let _ = fs::remove_dir_all(&prefix);
        let result = fill(&prefix).and_then(|()| Ok(fs::write(prefix.join(COMPLETE), "")?));
        if result.is_err() {
            let _ = fs::remove_dir_all(&prefix);
        }
        result.with_context(|| format!("cannot install {name}"))?;
    }
    Ok(prefix)
}

fn succeed(command: &mut Command) -> Result<()> {
    let output = process::run_build(command, TIMEOUT)?;
    ensure!(
        output.ending == Ending::SUCCESS,
        "{} {}\n{}",
        command.get_program().display(),
        output.ending,
        (output.stdout + &output.stderr).trim()
    );
    Ok(())
}

/// Returns the installed toolchain's name and its compiler. `version` is a release, or a version
/// such as 18.1.8. `announce` gets a line of progress.
pub(crate) fn install(
    kind: Kind,
    version: &str,
    announce: impl FnOnce(&str),
) -> Result<(String, PathBuf)> {
    let name = format!("{}-{version}", kind.name());
    let prefix = once(&name, |prefix| {
        let Some(installer) = INSTALLERS
            .into_iter()
            .find(|name| which::which(name).is_ok())
        else {
            bail!("installing needs micromamba, mamba or conda, and none is on PATH");
        };
        announce(&format!(
            "installing {name} from conda-forge with {installer}"
        ));
        let package = if kind == Kind::Flang {
            "flang"
        } else {
            "clangxx"
        };
        succeed(
            Command::new(installer)
                .args([
                    "create",
                    "--yes",
                    "--override-channels",
                    "--channel",
                    "conda-forge",
                    "--prefix",
                ])
                .arg(prefix)
                .arg(format!("{package}={version}")),
        )
    })?;
    Ok((name, prefix.join("bin").join(kind.name())))
}

/// Unpacks Debian's offload runtime for a release. The packages of two releases conflict, so they
/// cannot both be installed.
pub(crate) fn install_runtime(release: u32, announce: impl FnOnce(&str)) -> Result<PathBuf> {
    ensure!(
        UNPACKED_RELEASES.contains(&release),
        "--runtime takes a release from 13 to 19; from 20 on, install Debian's liboffload-N-dev"
    );
    once(&format!("runtime-{release}"), |prefix| {
        let packages = [
            format!("libomp-{release}-dev"),
            format!("libomp5-{release}"),
        ];
        ensure!(
            which::which("apt-get").is_ok(),
            "this needs Debian's apt-get; on another system, build the runtime with the compiler, and it is found there"
        );
        announce(&format!("unpacking Debian's {}", packages.join(" and ")));
        fs::create_dir(prefix)?;
        succeed(
            Command::new("apt-get")
                .args(["-qq", "download"])
                .args(packages)
                .current_dir(prefix),
        )?;
        for package in children(prefix) {
            succeed(
                Command::new("dpkg")
                    .arg("--extract")
                    .args([&package, prefix]),
            )?;
            fs::remove_file(package)?;
        }
        Ok(())
    })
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
