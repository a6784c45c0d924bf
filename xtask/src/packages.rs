//! The Debian packages and Rust components that the workspace needs, and their installation.

use std::path::Path;

use anyhow::{Context, Result, bail};
use xshell::{Shell, cmd};

/// What a package is needed for. Each level includes the ones before it.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Need {
    /// Building the programs and running the corpus.
    Run,
    /// The sanitizer reruns and the gate.
    Sanitize,
    /// The tests.
    Test,
    /// The benchmarks.
    Bench,
}

/// Each package, what needs it, and why.
const PACKAGES: &[(&str, Need, &str)] = &[
    (
        "clang-22",
        Need::Run,
        "a reference, and offemit's front end",
    ),
    ("clang-16", Need::Run, "the reference for ABI 16"),
    ("flang-22", Need::Run, "the reference for the Fortran cases"),
    ("clang-tools-22", Need::Run, "the offload linker"),
    ("clang-tools-16", Need::Run, "the offload linker for ABI 16"),
    ("llvm-22", Need::Run, "the offload packager, opt and llc"),
    ("libomp-22-dev", Need::Run, "omp.h and the OpenMP runtime"),
    ("liboffload-22-dev", Need::Run, "libomptarget"),
    ("libstdc++-12-dev", Need::Run, "C and C++ standard headers"),
    ("clang-13", Need::Test, "an older release"),
    ("clang-14", Need::Test, "an older release"),
    ("clang-15", Need::Test, "an older release"),
    ("clang-19", Need::Test, "an older release"),
    ("clang-tools-14", Need::Test, "an older offload linker"),
    ("clang-tools-19", Need::Test, "an older offload linker"),
    ("llvm-22-tools", Need::Test, "FileCheck and lit"),
    ("g++", Need::Test, "a witness for generated C++"),
    ("gfortran", Need::Test, "a witness for generated Fortran"),
    (
        "gcc-12-offload-nvptx",
        Need::Test,
        "GCC's programs on offgpu",
    ),
    ("libclang-rt-22-dev", Need::Sanitize, "the ASan runtime"),
    ("libclang-rt-16-dev", Need::Sanitize, "ASan for ABI 16"),
    ("valgrind", Need::Sanitize, "memcheck reruns and the canary"),
    ("gdb", Need::Test, "stopping inside a region"),
    ("make", Need::Test, "offemit as a project's compiler"),
    ("cmake", Need::Test, "offemit as a project's compiler"),
    ("mpich", Need::Test, "offgpu under mpirun"),
    ("libmpich-dev", Need::Test, "offgpu under mpirun"),
    ("git", Need::Test, "tests on generated repositories"),
    ("meson", Need::Test, "a writer of compilation databases"),
    ("ninja-build", Need::Test, "Meson's back end"),
    ("bear", Need::Test, "a writer of compilation databases"),
    ("ccache", Need::Test, "an application's compiler cache"),
    ("libxml2-utils", Need::Test, "checking JUnit files"),
    ("clang-format-22", Need::Test, "offcheck export"),
    ("cvise", Need::Test, "offcheck reduce"),
    ("chromium", Need::Test, "testing the HTML report"),
    (
        "oclgrind",
        Need::Bench,
        "a simulator to compare offgpu with",
    ),
    ("ocl-icd-opencl-dev", Need::Bench, "programs for Oclgrind"),
];

/// Installs the packages for `need` that are missing, saying which.
pub(crate) fn install(shell: &Shell, need: Need) -> Result<()> {
    let format = "${db:Status-Status} ${Package}\\n";
    let Ok(listing) = cmd!(shell, "dpkg-query --show --showformat {format}").read() else {
        let all = missing("", need).into_iter().map(|(name, _)| name);
        eprintln!(
            "xtask: dpkg-query does not run here, so nothing is installed. \
             The equivalents of these Debian packages are needed: {}",
            all.collect::<Vec<_>>().join(" ")
        );
        return Ok(());
    };
    let missing = missing(&listing, need);
    if missing.is_empty() {
        return Ok(());
    }
    eprintln!("xtask: these packages are missing:");
    for (name, reason) in &missing {
        eprintln!("  {name:<20}{reason}");
    }
    let names: Vec<&str> = missing.iter().map(|&(name, _)| name).collect();
    apt_install(shell, &names).with_context(|| {
        format!(
            "run this as root, then try again:\n  \
             apt-get update && apt-get install -y --no-install-recommends {}\ncause",
            names.join(" ")
        )
    })
}

/// Unpacks the runtime for the corpus's ABI 16 programs, whose packages conflict with release 22's.
pub(crate) fn install_runtime(shell: &Shell, offcheck: &Path) -> Result<()> {
    let install = || {
        cmd!(shell, "{offcheck} toolchains install --runtime 16")
            .quiet()
            .ignore_stdout()
            .run()
    };
    // Without Debian's packages, offcheck says which programs it could not run.
    if cmd!(shell, "dpkg-query --version").read().is_ok() && install().is_err() {
        // The machine may have every package, but no lists to download by.
        apt_install(shell, &[])?;
        install()?;
    }
    Ok(())
}

/// Adds the rustup component that provides `cargo SUBCOMMAND`, if that does not run.
pub(crate) fn install_component(shell: &Shell, subcommand: &str, component: &str) -> Result<()> {
    let probe = cmd!(shell, "cargo {subcommand} --version").ignore_stderr();
    if probe.read().is_err() {
        cmd!(shell, "rustup component add {component}")
            .run()
            .with_context(|| format!("{component} is missing and rustup could not add it"))?;
    }
    Ok(())
}

/// The names and reasons of the packages for `need` that dpkg's listing does not show as installed.
fn missing(listing: &str, need: Need) -> Vec<(&'static str, &'static str)> {
    let installed: Vec<&str> = listing
        .lines()
        .filter_map(|line| line.strip_prefix("installed "))
        .collect();
    PACKAGES
        .iter()
        .filter(|(name, level, _)| *level <= need && !installed.contains(name))
        .map(|&(name, _, reason)| (name, reason))
        .collect()
}

fn apt_install(shell: &Shell, names: &[&str]) -> Result<()> {
    let is_root = cmd!(shell, "id -u").read()? == "0";
    let has_sudo = || cmd!(shell, "sudo true").quiet().run().is_ok();
    if !is_root && !has_sudo() {
        bail!("this user is not root and cannot use sudo");
    }
    let apt = |arguments: &[&str]| -> Result<()> {
        let command = if is_root {
            cmd!(shell, "env")
        } else {
            cmd!(shell, "sudo env")
        };
        let command = command
            .args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-q"])
            .args(["-o", "DPkg::Lock::Timeout=300", "-o", "Acquire::Retries=3"])
            .args(arguments);
        eprintln!("$ {command}");
        // Standard output is kept for offcheck's results.
        let status = std::process::Command::from(command)
            .stdout(std::io::stderr())
            .status()?;
        anyhow::ensure!(status.success(), "apt-get ended with {status}");
        Ok(())
    };
    // A fresh machine has no package lists. One unreachable source fails the
    // update, while the others may still hold all that is needed.
    if let Err(error) = apt(&["update"]) {
        eprintln!("xtask: {error}; trying with the lists at hand");
    }
    apt(&[&["install", "-y", "--no-install-recommends"], names].concat())
}

#[cfg(test)]
mod tests {
    use super::{Need, missing};

    fn names(listing: &str, need: Need) -> Vec<&'static str> {
        let packages = missing(listing, need);
        packages.into_iter().map(|(name, _)| name).collect()
    }

    #[test]
    fn running_does_not_ask_for_the_tools_of_the_tests() {
        assert!(!names("", Need::Run).contains(&"valgrind"));
        assert!(names("", Need::Test).contains(&"valgrind"));
        assert!(names("", Need::Test).contains(&"clang-22"));
    }

    #[test]
    fn only_a_fully_installed_package_of_the_same_name_counts() {
        let listing = "installed clang-22\nconfig-files clang-16\ninstalled llvm-22-tools\n";
        let wanted = names(listing, Need::Run);
        assert!(!wanted.contains(&"clang-22"));
        assert!(wanted.contains(&"clang-16"));
        assert!(wanted.contains(&"llvm-22"));
    }
}
