//! GCC, which builds programs for an NVIDIA GPU and writes no LLVM IR.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use anyhow::{Context, Result};

use super::{
    Builder, Invocation, Kind, Product, ProgramJob, Runtime, Toolchain, Workbench, dialect::Gnu,
    job::fault_of, link,
};
use crate::model::Language;

const DRIVERS: [(Language, &str); 3] = [
    (Language::C, "gcc"),
    (Language::Cxx, "g++"),
    (Language::Fortran, "gfortran"),
];

struct Gcc;

impl Builder for Gcc {
    fn build(&self, invocation: Invocation<'_>, program: &ProgramJob) -> Result<Product> {
        link::build(invocation, program, |output| Ok(fault_of(output)))
    }
}

/// `version` is what `--version` printed. Gives `None` for another compiler.
pub(super) fn probe(
    name: &str,
    path: &Path,
    version: &str,
    bench: &Workbench,
) -> Result<Option<Toolchain>> {
    if !version.contains("Free Software Foundation") {
        return Ok(None);
    }
    let ask = |option: &str| -> Result<String> {
        let answer = bench.ask(Command::new(path).arg(option))?;
        Ok(answer.stdout.trim_end().to_owned())
    };
    let number = ask("-dumpversion")?;
    let release = number.split('.').next().and_then(|own| own.parse().ok());
    let release = release.with_context(|| format!("`{name}` is not a compiler of GCC"))?;
    let kind = match version.starts_with("GNU Fortran") {
        true => Kind::Gfortran,
        false => Kind::Gcc,
    };
    // GCC repeats the name of a program that it does not find.
    let offloads = Path::new(&ask("-print-prog-name=accel/nvptx-none/mkoffload")?).is_absolute();
    let libgomp = PathBuf::from(ask("-print-file-name=libgomp.so")?);
    let runtime = Runtime::of_gcc(&libgomp, release).filter(|_| offloads);
    Ok(Some(Toolchain {
        version: version.lines().next().unwrap_or_default().to_owned(),
        runtimes: Vec::from_iter(runtime),
        builder: Some(Arc::new(Gcc)),
        dialect: &Gnu,
        ..Toolchain::new(name, path.to_owned(), kind, release)
    }))
}

/// The driver for this language that is installed with `driver`, such as `g++-12` for `gcc-12`.
pub(super) fn sibling(driver: &Path, language: Language) -> Option<PathBuf> {
    let name = driver.file_name()?.to_str()?;
    let (before, after) = DRIVERS.iter().find_map(|(_, own)| name.rsplit_once(own))?;
    let (_, wanted) = DRIVERS.iter().find(|(own, _)| *own == language)?;
    Some(driver.with_file_name(format!("{before}{wanted}{after}"))).filter(|path| path.is_file())
}
