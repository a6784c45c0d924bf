//! The builds of the programs: plain, and offemit under ASan.

use std::{env, path::PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

/// A memory checker that `offcheck test --sanitize` knows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Sanitizer {
    Valgrind,
    Asan,
}

impl Sanitizer {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Valgrind => "valgrind",
            Self::Asan => "asan",
        }
    }
}

/// The programs of one build. offcheck finds offgpu beside itself.
pub(crate) struct Programs {
    pub(crate) offcheck: PathBuf,
    pub(crate) offemit: PathBuf,
    pub(crate) offgpu: PathBuf,
}

/// Cargo's target folder.
pub(crate) fn target_folder(shell: &Shell) -> PathBuf {
    let folder = env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into());
    shell.current_dir().join(folder)
}

/// Builds the programs with optimization.
pub(crate) fn release(shell: &Shell) -> Result<Programs> {
    programs(shell, "release", &["--release", "--exclude", "xtask"])
}

/// Builds the programs, and every test and example with them, so that `cargo test` has no more to do.
pub(crate) fn debug(shell: &Shell) -> Result<Programs> {
    programs(shell, "debug", &["--all-targets"])
}

fn programs(shell: &Shell, folder: &str, options: &[&str]) -> Result<Programs> {
    let target = target_folder(shell);
    cmd!(shell, "cargo build --workspace {options...}")
        .env("CARGO_TARGET_DIR", &target)
        .run()?;
    Ok(Programs {
        offcheck: target.join(folder).join("offcheck"),
        offemit: target.join(folder).join("offemit"),
        offgpu: target.join(folder).join("offgpu"),
    })
}

/// Builds an offemit for `sanitizer` to check, and returns its path. The build with ASan has its own
/// folder, so that it never replaces the real one.
pub(crate) fn offemit(shell: &Shell, sanitizer: Sanitizer) -> Result<PathBuf> {
    if sanitizer == Sanitizer::Valgrind {
        return Ok(debug(shell)?.offemit);
    }
    let folder = target_folder(shell).join("asan");
    // An explicit target keeps the sanitizer out of build scripts and procedural macros.
    let triple = host_triple(shell)?;
    cmd!(
        shell,
        "cargo build --package offemit --target-dir {folder} --target {triple}"
    )
    .env("RUSTC_BOOTSTRAP", "1")
    .env("RUSTFLAGS", "-Zsanitizer=address")
    .env_remove("CARGO_ENCODED_RUSTFLAGS")
    .run()?;
    Ok(folder.join(triple).join("debug/offemit"))
}

fn host_triple(shell: &Shell) -> Result<String> {
    cmd!(shell, "rustc --print host-tuple")
        .read()
        .context("cannot learn the host's target triple")
}
