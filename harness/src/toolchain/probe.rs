//! Finds a toolchain by its name, and asks what it is.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use super::{
    Kind, OFFEMIT_ABIS, OFFEMIT_FRONT_END, Runtime, Simulator, Toolchain, Workbench, clang::Clang,
    gcc, install, offemit::Offemit,
};
use crate::model::Ending;

pub(super) fn probe(name: &str, bench: &Workbench) -> Result<Toolchain> {
    static VERSION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(clang|flang)(?:-new)? version (\d+)").expect("valid"));
    ensure!(
        env::consts::ARCH == "x86_64",
        "offcheck compiles and runs programs for an x86-64 host, and this machine is {}",
        env::consts::ARCH
    );
    let (program, abi) = split_abi(name);
    let path = locate(program)?;
    let output = bench.ask(Command::new(&path).arg("--version"))?;
    if output.ending != Ending::SUCCESS {
        bail!(
            "`{program} --version` {}\n{}",
            output.ending,
            output.stderr.trim_end()
        );
    }
    if abi.is_none()
        && let Some(gcc) = gcc::probe(name, &path, &output.stdout, bench)?
    {
        return Ok(gcc);
    }
    let version = output.stdout.lines().next().unwrap_or_default();
    let (kind, release) = match (
        version.starts_with("offemit"),
        VERSION.captures(&output.stdout),
        abi,
    ) {
        (true, _, None) => (Kind::Offemit, OFFEMIT_FRONT_END),
        (true, _, Some(abi)) if OFFEMIT_ABIS.contains(&abi) => (Kind::Offemit, abi),
        (true, _, Some(abi)) => bail!("offemit has no ABI {abi}; it has {OFFEMIT_ABIS:?}"),
        (_, Some(found), None) if &found[1] == "flang" => (Kind::Flang, found[2].parse()?),
        (_, Some(found), None) => (Kind::Clang, found[2].parse()?),
        (_, Some(_), Some(_)) => bail!("`{name}`: only offemit takes an ABI"),
        _ => match release_by_macro(&path, bench)?.filter(|_| abi.is_none()) {
            Some(release) => (Kind::Clang, release),
            None => {
                bail!(
                    "`{program}` is not clang, flang, offemit or GCC: its --version says `{version}`"
                )
            }
        },
    };
    let bare = Toolchain::new(name, path.clone(), kind, release);
    let (toolchain, prefixes) = match kind {
        Kind::Offemit => {
            // It links another ABI with that release's clang.
            let linkers = OFFEMIT_ABIS.map(|abi| match abi {
                OFFEMIT_FRONT_END => offemit_front_end(),
                _ => locate(&format!("clang-{abi}")),
            });
            let prefix = |clang: Result<PathBuf>| {
                Some(
                    clang
                        .ok()?
                        .canonicalize()
                        .ok()?
                        .ancestors()
                        .nth(2)?
                        .to_owned(),
                )
            };
            (
                bare.served_by(Offemit),
                Vec::from_iter(linkers.map(prefix).into_iter().zip(OFFEMIT_ABIS)),
            )
        }
        _ => {
            let (clang, prefix) = Clang::new(&path, kind, &output.stdout, bench)?;
            (bare.served_by(clang), vec![(prefix, release)])
        }
    };
    let triple = output
        .stdout
        .lines()
        .find_map(|line| line.strip_prefix("Target: "));
    Ok(Toolchain {
        version: version.to_owned(),
        adapts: kind == Kind::Offemit && abi.is_none(),
        host_triple: triple
            .filter(|triple| triple.starts_with("x86_64-") && triple.contains("-linux"))
            .map(Into::into),
        runtimes: prefixes
            .into_iter()
            .filter_map(|(prefix, release)| Runtime::of(&prefix?, release))
            .collect(),
        ..toolchain
    })
}

/// A vendor's clang, such as Intel's icx, may not call itself one, but it defines clang's macros.
fn release_by_macro(path: &Path, bench: &Workbench) -> Result<Option<u32>> {
    let macros = bench
        .ask(Command::new(path).args(["-dM", "-E", "-x", "c", "/dev/null"]))?
        .stdout;
    Ok(macros
        .lines()
        .find_map(|line| line.strip_prefix("#define __clang_major__ ")?.parse().ok()))
}

pub(super) fn offemit_front_end() -> Result<PathBuf> {
    locate(&env::var("OFFEMIT_CLANG").unwrap_or("clang-22".into()))
}

/// Splits a name such as `offemit:16` into the program and the ABI.
fn split_abi(name: &str) -> (&str, Option<u32>) {
    name.rsplit_once(':')
        .and_then(|(program, abi)| Some((program, Some(abi.parse().ok()?))))
        .unwrap_or((name, None))
}

/// Finds `name` without running it.
pub(crate) fn ensure_exists(name: &str) -> Result<()> {
    locate(split_abi(name).0).map(drop)
}

pub(super) fn locate(program: &str) -> Result<PathBuf> {
    let beside = env::current_exe()
        .ok()
        .filter(|_| ["offemit", Simulator::NAME].contains(&program))
        .map(|own| own.with_file_name(program));
    let found = beside
        .filter(|path| path.is_file())
        .or_else(|| which::which(program).ok())
        .or_else(|| install::installed(program));
    let path = found.with_context(|| match (program.contains('/'), Path::new(program).exists()) {
        (true, true) => format!("the toolchain `{program}` is not an executable file"),
        (true, false) => format!("the toolchain `{program}` does not exist"),
        _ if program == "offemit" => {
            "offemit is neither beside offcheck nor on PATH; install it, or name another toolchain with --candidate".to_owned()
        }
        _ if program == Simulator::NAME => {
            "offgpu, which runs programs for nvptx64, is neither beside offcheck nor on PATH; install it, or pass --device x86_64".to_owned()
        }
        _ => format!("the toolchain `{program}` is not on PATH"),
    })?;
    Ok(std::path::absolute(path)?)
}
