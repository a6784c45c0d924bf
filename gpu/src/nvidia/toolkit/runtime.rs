//! Gives a runtime to a toolchain that has none: its own from another folder, or the stand-in device
//! runtime, whose source is in gpu/runtime.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

use super::{
    ARCHIVE_START, cached,
    compiler::{self, Llvm},
};

/// The first release whose interface the stand-in implements.
const FIRST_RELEASE: u32 = 22;

/// clang links the first into each unit that it compiles without LTO, and the second into the image.
const BITCODE: &str = "libomptarget-nvptx.bc";
const ARCHIVE: &str = "libompdevice.a";

macro_rules! sources {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../../../runtime/", $name)))),*] };
}
const SOURCES: [(&str, &str); 12] = sources!(
    "allocators.c" "extensions.c" "fortran.c"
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

/// The folder with the stand-in's two files. `None` if the toolchain has its own runtime, or is too old.
pub(super) fn stand_in_for(Llvm { prefix, release }: &Llvm) -> Result<Option<PathBuf>> {
    let folders = [
        "lib",
        "lib64",
        "lib/nvptx64-nvidia-cuda",
        "lib64/nvptx64-nvidia-cuda",
    ];
    let has_own = folders.iter().any(|folder| {
        [BITCODE, ARCHIVE]
            .iter()
            .any(|name| prefix.join(folder).join(name).exists())
    });
    if has_own || *release < FIRST_RELEASE {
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
        // A build tree may have no llvm-ar, and the link needs no index.
        let member = fs::read(folder.join(BITCODE))?;
        let header = format!(
            "{:<16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n",
            "runtime.bc/",
            0,
            0,
            0,
            644,
            member.len()
        );
        Ok(fs::write(
            folder.join(ARCHIVE),
            [ARCHIVE_START, header.as_bytes(), &member].concat(),
        )?)
    });
    folder
        .map(Some)
        .context("cannot build the stand-in device runtime")
}

/// The edits of clang's command line with which it uses the offload runtime that has these libraries.
pub(super) fn edits_for(libraries: &Path) -> Result<String> {
    let headers = compiler::headers_beside(libraries).unwrap_or_default();
    let [libraries, headers] = [libraries, &headers].map(Path::display);
    ensure!(
        !libraries.to_string().contains([' ', ',']),
        "clang cannot be given the runtime in {libraries}, since that has a blank or a comma; XDG_DATA_HOME chooses another folder"
    );
    let link = format!("-Wl,--disable-new-dtags,-rpath,{libraries}");
    // Each edit puts a word at the start, so the last comes first.
    Ok(format!(
        "^--end-no-unused-arguments ^-idirafter{headers} ^{link} ^--start-no-unused-arguments"
    ))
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
