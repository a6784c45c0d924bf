//! The drivers of clang, flang and offemit.

use std::{ffi::OsString, path::Path};

use anyhow::Result;

use super::Dialect;
use crate::{
    model::Language,
    toolchain::{Invocation, Job, Kind, OFFEMIT_FRONT_END, Target, link::Driver},
};

/// The first release of clang that takes `--offload-arch` for OpenMP.
const FIRST_WITH_OFFLOAD_ARCH: u32 = 15;

pub(in crate::toolchain) struct Llvm;

impl Dialect for Llvm {
    fn language_flags(&self, driver: &Driver<'_>, language: Language) -> Vec<OsString> {
        let release = driver.toolchain.release;
        let mut flags = Vec::new();
        match driver.toolchain.kind {
            Kind::Clang => {
                flags.extend((language == Language::Cxx).then(|| "--driver-mode=g++".into()));
                let headers = driver.runtime.headers.iter();
                flags.extend(headers.flat_map(|folder| ["-idirafter".into(), folder.into()]));
            }
            Kind::Offemit if release != OFFEMIT_FRONT_END => {
                flags.push(format!("--abi={release}").into());
            }
            _ => {}
        }
        flags
    }

    fn instrumentation_flags(&self, driver: &Driver<'_>) -> Vec<&'static str> {
        let (kind, program) = (driver.toolchain.kind, driver.program);
        let mut flags = Vec::from_iter((kind == Kind::Clang).then_some("-fno-crash-diagnostics"));
        flags.extend(program.debug.then_some(match program.target {
            // valgrind 3.19 cannot read DWARF 5.
            Target::Cpu => "-gdwarf-4",
            // flang 22 crashes on line tables alone.
            _ if kind == Kind::Flang => "-g",
            // Full debug info would change the kernels, and reports need only their lines.
            _ => "-gline-tables-only",
        }));
        if program.asan_runtime.is_some() {
            flags.extend(["-fsanitize=address", "-fno-sanitize-link-runtime"]);
        }
        flags
    }

    fn openmp_flags(&self, driver: &Driver<'_>, offloads: bool) -> Vec<OsString> {
        let (target, toolchain) = (&driver.program.target, driver.toolchain);
        let triple = format!("-fopenmp-targets={}", toolchain.triple_of(target.device()));
        let flags = match target.architecture() {
            _ if !offloads => Vec::new(),
            None => vec![triple],
            Some(gpu) if toolchain.release < FIRST_WITH_OFFLOAD_ARCH => {
                vec![triple, "-Xopenmp-target".into(), format!("-march={gpu}")]
            }
            Some(gpu) => vec![format!("--offload-arch={gpu}")],
        };
        ["-fopenmp".to_owned()]
            .into_iter()
            .chain(flags)
            .map(Into::into)
            .collect()
    }

    fn link_flags(&self, driver: &Driver<'_>) -> Vec<OsString> {
        let asan = driver.program.asan_runtime.as_deref();
        // The older kind of run path comes before `LD_LIBRARY_PATH`.
        let mut flags =
            Vec::from(["-lm", "-latomic", "-Wl,--disable-new-dtags"].map(OsString::from));
        let folders = driver.runtime.folders.iter().map(AsRef::as_ref);
        for folder in folders.chain(asan.and_then(Path::parent)) {
            flags.extend(
                ["-L", "-Wl,-rpath,"]
                    .map(|option| OsString::from_iter([option.as_ref(), folder.as_os_str()])),
            );
        }
        // These releases do not hand the sanitizer on to the device's link.
        if let Some(asan) = asan
            && (FIRST_WITH_OFFLOAD_ARCH..19).contains(&driver.toolchain.release)
        {
            flags.extend(["-Xoffload-linker".into(), asan.into()]);
        }
        flags
    }

    fn pass_flags(&self, job: &Job) -> Vec<String> {
        job.xarch_flags().map(String::from).collect()
    }

    fn module_flags(
        &self,
        invocation: Invocation<'_>,
        job: &Job,
        folder: &Path,
    ) -> Result<Vec<OsString>> {
        let mut flags = vec!["-module-dir".into(), folder.into()];
        flags.extend(invocation.module_options(job)?);
        Ok(flags)
    }
}
