//! Builds the stand-in device runtime, whose source is in gpu/runtime, for a toolchain that has none.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

use super::cached;

pub(crate) const DEFAULT_COMPILER: &str = "clang-22";
/// The release whose interface the stand-in implements.
pub(super) const RELEASE: u32 = 22;

/// clang links the first into each unit that it compiles without LTO, and the second into the image.
const BITCODE: &str = "libomptarget-nvptx.bc";
const ARCHIVE: &str = "libompdevice.a";

macro_rules! sources {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../../../runtime/", $name)))),*] };
}
const SOURCES: [(&str, &str); 9] = sources!(
    "all.c" "state.h" "kernel.c" "synchronize.c" "loops.c" "reduction.c" "tasks.c" "library.c" "queries.c"
);

const FLAGS: [&str; 9] = [
    "--target=nvptx64-nvidia-cuda",
    "-march=",
    "-nogpulib",
    // `-ffreestanding` would forbid inlining into the program's functions.
    "-nostdlibinc",
    "-fconvergent-functions",
    "-fvisibility=hidden",
    "-O2",
    "-flto",
    "-c",
];

/// The folder with the stand-in's two files. `None` if the toolchain at `prefix` has its own runtime.
pub(super) fn stand_in_for(prefix: &Path) -> Result<Option<PathBuf>> {
    let has_own = ["lib", "lib/nvptx64-nvidia-cuda"].iter().any(|folder| {
        [BITCODE, ARCHIVE]
            .iter()
            .any(|name| prefix.join(folder).join(name).exists())
    });
    if has_own {
        return Ok(None);
    }
    let clang = prefix.join("bin/clang");
    let identity = fs::metadata(&clang)
        .and_then(|file| Ok(format!("{clang:?} {} {:?}", file.len(), file.modified()?)));
    let identity = identity
        .with_context(|| format!("the stand-in device runtime needs {}", clang.display()))?;
    let key: Vec<_> = SOURCES
        .iter()
        .map(|source| source.1)
        .chain(FLAGS)
        .chain([&*identity])
        .map(str::as_bytes)
        .collect();
    let folder = cached("runtime", &key, |folder| {
        SOURCES
            .iter()
            .try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
        run(Command::new(&clang)
            .args(FLAGS)
            .args(["all.c", "-o", BITCODE])
            .current_dir(folder))?;
        run(Command::new(prefix.join("bin/llvm-ar"))
            .args(["rcsD", ARCHIVE, BITCODE])
            .current_dir(folder))
    });
    folder
        .map(Some)
        .context("cannot build the stand-in device runtime")
}

fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    // This variable edits every command line of clang, and would be cached with the result.
    let output = command
        .env_remove("CCC_OVERRIDE_OPTIONS")
        .output()
        .with_context(|| format!("cannot run {program}"))?;
    ensure!(
        output.status.success(),
        "{program} ended with {}:\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}
