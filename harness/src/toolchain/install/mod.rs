//! Installs compilers and runtimes for one user, and lists the toolchains on this machine.

mod apt;
mod debian;

use std::{
    collections::BTreeSet,
    env,
    fs::{self, File},
    os::unix::fs::symlink,
    path::{Path, PathBuf},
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

/// The compilers that are released together.
#[derive(Clone, Copy)]
enum Family {
    Llvm,
    Gcc,
}

impl Family {
    /// From a compiler's name without its version.
    fn of(compiler: &str) -> Option<Self> {
        match compiler {
            "clang" | "clang++" | "flang" => Some(Self::Llvm),
            "gcc" | "g++" | "gfortran" => Some(Self::Gcc),
            _ => None,
        }
    }

    fn folder(self, version: &str) -> String {
        match self {
            Self::Llvm => format!("llvm-{version}"),
            Self::Gcc => format!("gcc-{version}"),
        }
    }
}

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

/// The compiler of this name in a release from Debian.
fn installed_from_debian(name: &str) -> Option<PathBuf> {
    let (compiler, version) = name.split_once('-')?;
    let folder = finished(&Family::of(compiler)?.folder(version))?;
    Some(folder.join("bin").join(name)).filter(|path| path.exists())
}

/// The compiler that was installed under this name, such as `clang-18` or `flang-23`.
pub(super) fn installed(name: &str) -> Option<PathBuf> {
    installed_from_debian(name)
        .or_else(|| Some(finished(name)?.join("bin").join(name.split('-').next()?)))
        .filter(|path| path.exists())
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

/// Returns what the command printed.
fn succeed(command: &mut Command) -> Result<String> {
    let output = process::run_build(command, TIMEOUT)?;
    ensure!(
        output.ending == Ending::SUCCESS,
        "{} {}\n{}",
        command.get_program().display(),
        output.ending,
        (output.stdout + &output.stderr).trim()
    );
    Ok(output.stdout)
}

/// Whether `install` knows a compiler of this name, without its version.
pub(crate) fn is_offered(compiler: &str) -> bool {
    Family::of(compiler).is_some()
}

/// Returns the compiler's file. `version` is a release, or a version such as 18.1.8. `announce` gets
/// lines of progress.
pub(crate) fn install(compiler: &str, version: &str, announce: impl Fn(&str)) -> Result<PathBuf> {
    let name = format!("{compiler}-{version}");
    let family = Family::of(compiler).with_context(|| format!("cannot install {name}"))?;
    if let Some(path) = installed_from_debian(&name) {
        return Ok(path);
    }
    let why_not = match (version.parse(), apt::mirror()) {
        (Err(_), _) => "Debian has only the last version of a release".to_owned(),
        (_, None) => "apt knows no mirror of Debian, or `apt-get update` has not run".to_owned(),
        (Ok(release), Some(mirror)) => {
            let system = PathBuf::from(format!("/usr/lib/llvm-{release}/bin/clang"));
            if compiler == "clang" && system.exists() && UNPACKED_RELEASES.contains(&release) {
                return install_runtime(release, announce).map(|_| system);
            }
            let package = debian::numbered(family.packages()[0], release);
            match apt::Suite::with(&package, &mirror)? {
                Some((suite, offered)) => {
                    let folder = family.folder(version);
                    once(&folder, |root| {
                        announce(&format!("installing {folder} from Debian's {}", suite.name));
                        debian::install(family, release, &suite, &offered, root)
                    })?;
                    return installed_from_debian(&name)
                        .with_context(|| format!("Debian's {} has no {name}", suite.name));
                }
                None => format!("no suite of Debian has {package}"),
            }
        }
    };
    match family {
        Family::Gcc => bail!("cannot install {name}: {why_not}"),
        Family::Llvm => install_from_conda(compiler, version, |installer| {
            announce(&format!(
                "installing {name} from conda-forge with {installer}, without an offload runtime: {why_not}"
            ))
        }),
    }
}

fn install_from_conda(compiler: &str, version: &str, announce: impl Fn(&str)) -> Result<PathBuf> {
    let (program, package) = match compiler {
        "flang" => ("flang", "flang"),
        _ => ("clang", "clangxx"),
    };
    let prefix = once(&format!("{program}-{version}"), |prefix| {
        let Some(installer) = INSTALLERS
            .into_iter()
            .find(|name| which::which(name).is_ok())
        else {
            bail!("installing needs micromamba, mamba or conda, and none is on PATH");
        };
        announce(installer);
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
        .map(drop)
    })?;
    Ok(prefix.join("bin").join(program))
}

/// Unpacks Debian's offload runtime for a release. The packages of two releases conflict, so they
/// cannot both be installed.
pub(crate) fn install_runtime(release: u32, announce: impl FnOnce(&str)) -> Result<PathBuf> {
    ensure!(
        UNPACKED_RELEASES.contains(&release),
        "--runtime takes a release from 13 to 19; from 20 on, install Debian's liboffload-N-dev"
    );
    let prefix = once(&format!("runtime-{release}"), |prefix| {
        let packages = [
            format!("libomp-{release}-dev"),
            format!("libomp5-{release}"),
        ];
        ensure!(
            which::which("apt-get").is_ok(),
            "this needs Debian's apt-get; on another system, build the runtime with the compiler, and it is found there"
        );
        announce(&format!("unpacking Debian's {}", packages.join(" and ")));
        apt::unpack(Command::new("apt-get"), &packages, prefix)
    })?;
    // libomptarget has libLLVM open its plugins and libomp, and that looks beside the path it was found by.
    let libraries = prefix.join(format!("usr/lib/llvm-{release}/lib"));
    for name in [
        format!("libLLVM-{release}.so.1"),
        format!("libLLVM.so.{release}.1"),
    ] {
        let (system, link) = (
            Path::new("/usr/lib/x86_64-linux-gnu").join(&name),
            libraries.join(name),
        );
        if system.exists() && !link.exists() {
            symlink(system, link)?;
        }
    }
    Ok(prefix)
}

/// Lists this machine's toolchains: names on PATH or installed by offcheck, then the paths of
/// Debian's compilers, then offemit.
pub(crate) fn names() -> Vec<String> {
    static COMPILER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(clang|flang|flang-new|gcc|gfortran)(-\d[\d.]*)?$").expect("valid")
    });
    let path = env::var_os("PATH").unwrap_or_default();
    let installations = root().map(|root| children(&root)).unwrap_or_default();
    let names: BTreeSet<_> = env::split_paths(&path)
        .chain(root())
        .chain(installations.iter().map(|folder| folder.join("bin")))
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
