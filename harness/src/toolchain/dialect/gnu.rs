//! The drivers of GCC.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::Dialect;
use crate::{
    model::Language,
    toolchain::{Invocation, Job, Kind, gcc, link::Driver},
};

const HOST_ONLY: &str = "-foffload=disable";

pub(in crate::toolchain) struct Gnu;

impl Dialect for Gnu {
    fn program(&self, driver: &Driver<'_>, language: Language) -> PathBuf {
        let own = &driver.toolchain.path;
        gcc::sibling(own, language).unwrap_or_else(|| own.clone())
    }

    fn language_flags(&self, _: &Driver<'_>, language: Language) -> Vec<OsString> {
        let flags: &[&str] = match language {
            Language::C => &[],
            // For a script or a test that has only `gcc` to call.
            Language::Cxx => &["-lstdc++"],
            // flang does both by itself.
            Language::Fortran => &["-cpp", "-ffree-line-length-none"],
        };
        flags.iter().map(Into::into).collect()
    }

    fn instrumentation_flags(&self, driver: &Driver<'_>) -> Vec<&'static str> {
        Vec::from_iter(driver.program.debug.then_some("-g"))
    }

    fn openmp_flags(&self, _: &Driver<'_>, offloads: bool) -> Vec<OsString> {
        let targets = match offloads {
            true => "-foffload=nvptx-none",
            false => HOST_ONLY,
        };
        // Some distributions turn these on, and the device's compiler refuses them.
        let hardening = ["-fcf-protection=none", "-fno-stack-protector"];
        let flags = ["-fopenmp", targets].into_iter().chain(hardening);
        flags.map(Into::into).collect()
    }

    fn link_flags(&self, driver: &Driver<'_>) -> Vec<OsString> {
        let mut libraries = vec!["-lm", "-latomic"];
        libraries.extend((driver.toolchain.kind == Kind::Gfortran).then_some("-lgfortran"));
        let for_device = format!("-foffload-options={}", libraries.join(" "));
        let flags = libraries.into_iter().chain([&*for_device]);
        flags.map(Into::into).collect()
    }

    fn respell<'f>(&self, flag: &'f str) -> Option<&'f str> {
        match flag {
            Job::NO_TARGETS => Some(HOST_ONLY),
            // GCC has one version of OpenMP, and always compiles the device's code as it links.
            "-foffload-lto" => None,
            _ if flag.starts_with("-fopenmp-version=") => None,
            _ => Some(flag),
        }
    }

    /// One front end serves both sides, so the host's flags reach the device too.
    fn pass_flags(&self, job: &Job) -> Vec<String> {
        let for_device = |flag| format!("-foffload-options={flag}");
        let host = job.host_flags.iter().cloned();
        host.chain(job.device_flags.iter().map(for_device))
            .collect()
    }

    /// A program's units are compiled in the order of their use, so one folder serves all.
    fn module_flags(&self, _: Invocation<'_>, _: &Job, folder: &Path) -> Result<Vec<OsString>> {
        Ok(vec!["-J".into(), folder.into()])
    }
}
