//! How each family of drivers spells what a program's build needs.

mod gnu;
mod llvm;

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::Result;

pub(super) use gnu::Gnu;
pub(super) use llvm::Llvm;

use super::{Invocation, Job, link::Driver};
use crate::model::Language;

pub(super) trait Dialect: Send + Sync {
    /// The driver to call for a source in this language.
    fn program(&self, driver: &Driver<'_>, _: Language) -> PathBuf {
        driver.toolchain.path.clone()
    }

    /// What the toolchain's own driver needs to build a program in this language, wherever it runs.
    fn language_flags(&self, driver: &Driver<'_>, language: Language) -> Vec<OsString>;

    /// What offcheck adds for its own ends, such as debug info.
    fn instrumentation_flags(&self, driver: &Driver<'_>) -> Vec<&'static str>;

    fn openmp_flags(&self, driver: &Driver<'_>, offloads: bool) -> Vec<OsString>;

    fn link_flags(&self, driver: &Driver<'_>) -> Vec<OsString>;

    /// Cases give their flags as clang spells them. `None` leaves one out.
    fn respell<'f>(&self, flag: &'f str) -> Option<&'f str> {
        Some(flag)
    }

    /// The flags that the job gives to only the host's pass, or the device's.
    fn pass_flags(&self, job: &Job) -> Vec<String>;

    /// Makes a Fortran compile write its modules to `folder`, and find those that it needs.
    fn module_flags(
        &self,
        invocation: Invocation<'_>,
        job: &Job,
        folder: &Path,
    ) -> Result<Vec<OsString>>;
}
