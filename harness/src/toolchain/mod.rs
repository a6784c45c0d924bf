//! Finds, probes and runs compilers.

pub(crate) mod cache;
mod clang;
mod identity;
pub(crate) mod install;
mod job;
mod offemit;
pub(crate) mod process;
mod program;
mod sanitizer;
mod workbench;

use std::{
    env, fmt,
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, LazyLock, OnceLock},
};

use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use regex::Regex;

pub(crate) use crate::model::{Device, Language};
pub(crate) use job::{Compilation, Failure, Fault, Job, Pair};
pub(crate) use program::{Execution, Program};
pub(crate) use sanitizer::{Report, Sanitizer, Watch};
pub(crate) use workbench::Workbench;

use identity::Identity;
use process::Ending;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Clang,
    Flang,
    Offemit,
}

impl Kind {
    pub(crate) const ALL: [Self; 3] = [Self::Clang, Self::Flang, Self::Offemit];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Clang => "clang",
            Self::Flang => "flang",
            Self::Offemit => "offemit",
        }
    }

    pub(crate) fn reads(self, language: Language) -> bool {
        (self == Self::Flang) == (language == Language::Fortran)
    }
}

/// The releases whose ABI offemit has. The last is also its front end's.
pub(crate) const OFFEMIT_ABIS: [u32; 2] = [16, 22];

#[derive(Clone, Debug)]
pub(crate) struct Toolchain {
    /// As the user wrote it.
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    pub(crate) kind: Kind,
    /// LLVM's major version; for offemit, its ABI.
    pub(crate) release: u32,
    /// The first line of `--version`.
    pub(crate) version: String,
    /// A bare `offemit`, which takes the reference's ABI.
    adapts: bool,
    /// The folder of the compiler's real binary.
    installed: Option<PathBuf>,
    /// A script that must see every pass, so `-cc1` lines go through it.
    wraps_passes: bool,
    /// Found out on demand, once for all clones.
    asan: Arc<OnceLock<bool>>,
    identity: Arc<OnceLock<Identity>>,
}

impl Toolchain {
    /// Finds `name` and asks what it is.
    pub(crate) fn probe(name: &str, bench: &Workbench) -> Result<Self> {
        static VERSION: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(clang|flang)(?:-new)? version (\d+)").expect("valid"));
        let (program, abi) = split_abi(name);
        let path = locate(program)?;
        let output = bench.ask(Command::new(&path).arg("--version"))?;
        if output.ending != Ending::Exited(0) {
            bail!(
                "`{program} --version` {}\n{}",
                output.ending,
                output.stderr.trim_end()
            );
        }
        let (kind, release) = match (
            output.stdout.starts_with("offemit"),
            VERSION.captures(&output.stdout),
            abi,
        ) {
            (true, _, None) => (Kind::Offemit, OFFEMIT_ABIS[1]),
            (true, _, Some(abi)) if OFFEMIT_ABIS.contains(&abi) => (Kind::Offemit, abi),
            (true, _, Some(abi)) => bail!("offemit has no ABI {abi}; it has 16 and 22"),
            (_, Some(version), None) => (
                if &version[1] == "flang" {
                    Kind::Flang
                } else {
                    Kind::Clang
                },
                version[2].parse()?,
            ),
            (_, Some(_), Some(_)) => bail!("`{name}`: only offemit takes an ABI"),
            _ => bail!(
                "`{program}` is not clang, flang or offemit: its --version says `{}`",
                output.stdout.lines().next().unwrap_or_default()
            ),
        };
        let installed = output
            .stdout
            .lines()
            .find_map(|line| line.strip_prefix("InstalledDir: "))
            .map(PathBuf::from);
        let real = path
            .canonicalize()
            .ok()
            .and_then(|path| Some(path.parent()?.to_owned()));
        let wraps_passes = kind == Kind::Clang && clang::passes_cc1_on(&path, bench)?;
        // Old releases report the folder of the link that they were called through.
        let installed = if wraps_passes {
            installed
        } else {
            installed
                .filter(|folder| Some(folder.as_path()) != path.parent())
                .or(real)
        };
        Ok(Self {
            name: name.to_owned(),
            path,
            kind,
            release,
            version: output.stdout.lines().next().unwrap_or_default().to_owned(),
            adapts: kind == Kind::Offemit && abi.is_none(),
            installed,
            wraps_passes,
            asan: Arc::default(),
            identity: Arc::default(),
        })
    }

    /// This toolchain as the candidate against `reference`.
    pub(crate) fn against(&self, reference: &Self) -> Result<Self> {
        if self.adapts && !OFFEMIT_ABIS.contains(&reference.release) {
            bail!(
                "offemit has no ABI for {} (release {}): use a reference of release 16 or 22, or name an ABI, as in `--candidate offemit:22`",
                reference.name,
                reference.release
            );
        }
        Ok(Self {
            release: if self.adapts {
                reference.release
            } else {
                self.release
            },
            ..self.clone()
        })
    }

    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.release == other.release
            && self.path.canonicalize().ok() == other.path.canonicalize().ok()
    }

    /// Compiles each job for its device. Under a `watch`, each pass runs in that sanitizer.
    pub(crate) fn compile(
        &self,
        bench: &Workbench,
        jobs: &[(Device, Job)],
        watch: Option<&Watch>,
    ) -> Result<Vec<Compilation>> {
        let compile = |reads: Option<&cache::Reads>| match self.kind {
            Kind::Offemit => offemit::compile(self, bench, jobs, watch, reads),
            _ => jobs
                .par_iter()
                .map(|(device, job)| clang::compile(self, bench, job, *device, watch, reads))
                .collect(),
        };
        match (&bench.cache, watch) {
            (Some(cache), None) => cache.fetch(self, bench, jobs, compile),
            _ => compile(None),
        }
    }

    /// The text that one pass compiles, with line markers; or why the preprocessor gives none.
    pub(crate) fn preprocess(
        &self,
        bench: &Workbench,
        job: &Job,
        device: Device,
        side: crate::model::Side,
    ) -> Result<Result<String, String>> {
        match self.kind {
            Kind::Offemit => Self::probe(&self.identity(bench).driver.to_string_lossy(), bench)?
                .preprocess(bench, job, device, side),
            _ => clang::preprocess(self, bench, job, device, side),
        }
    }

    /// The folder of the offload runtime that this compiler's programs need, if it is installed.
    fn runtime_folder(&self) -> Option<PathBuf> {
        let libraries = self.installed.as_ref()?.parent()?.join("lib");
        [
            libraries.join("x86_64-unknown-linux-gnu"),
            libraries.join(Device::X86_64.triple()),
            libraries,
        ]
        .into_iter()
        .find(|folder| folder.join("libomptarget.so").exists())
    }

    pub(crate) fn builds_programs(&self) -> bool {
        match self.kind {
            Kind::Offemit => self.release == OFFEMIT_ABIS[1],
            _ => self.runtime_folder().is_some(),
        }
    }
}

impl fmt::Display for Toolchain {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.name)
    }
}

/// Reads `offemit:16`.
fn split_abi(name: &str) -> (&str, Option<u32>) {
    name.rsplit_once(':')
        .and_then(|(program, abi)| Some((program, Some(abi.parse().ok()?))))
        .unwrap_or((name, None))
}

/// Finds `name` without running it.
pub(crate) fn ensure_exists(name: &str) -> Result<()> {
    locate(split_abi(name).0).map(drop)
}

fn locate(program: &str) -> Result<PathBuf> {
    let beside = env::current_exe()
        .ok()
        .filter(|_| program == "offemit")
        .map(|own| own.with_file_name(program));
    if let Some(path) = beside.filter(|path| path.is_file()) {
        return Ok(path);
    }
    let path = which::which(program).ok().or_else(|| install::installed(program)).with_context(|| match (program.contains('/'), Path::new(program).exists()) {
        (true, true) => format!("the toolchain `{program}` is not an executable file"),
        (true, false) => format!("the toolchain `{program}` does not exist"),
        _ if program == "offemit" => "offemit is neither beside offcheck nor on PATH; install it, or name another toolchain with --candidate".to_owned(),
        _ => format!("the toolchain `{program}` is not on PATH"),
    })?;
    Ok(std::path::absolute(path)?)
}
