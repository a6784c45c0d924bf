//! Builds an application by its own build, in a copy of its tree, with one toolchain.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::{
    link::Driver,
    machine, process,
    provenance::Ledger,
    redirection::{COMPILERS, Redirection},
    tree::{self, Listing},
};
use crate::model::{CompileFault, Ending};

const BUILD_TIMEOUT: Duration = Duration::from_secs(4 * 3600);

#[derive(Clone, Debug)]
pub(crate) struct Application {
    /// The user's own tree, as a canonical path. It is only read.
    pub(crate) tree: PathBuf,
    /// Two shell commands, which run at the root of the copy.
    pub(crate) build: String,
    pub(crate) run: String,
}

/// A copy of an application that has been built.
pub(crate) struct BuiltApplication {
    _folder: TempDir,
    pub(super) root: PathBuf,
    /// The files that a run may change, as the build left them.
    pub(super) backup: PathBuf,
    pub(super) command: String,
    pub(super) ledger: Ledger,
}

impl Application {
    /// Also returns what the build printed.
    pub(super) fn build(
        &self,
        driver: &Driver<'_>,
    ) -> Result<(Result<BuiltApplication, CompileFault>, String)> {
        let folder = driver.bench.folder()?;
        let place = folder.path().canonicalize()?;
        let scripts = place.join("bin");
        let ledger = Ledger::create(place.join("ledger"))?;
        // The copy keeps its name, which a build may rely on.
        let root = place
            .join("tree")
            .join(self.tree.file_name().unwrap_or("root".as_ref()));
        tree::copy_unbuilt(&self.tree, &root)
            .with_context(|| format!("cannot copy {}", self.tree.display()))?;
        Redirection::install(driver, &driver.program.flags, &scripts, &ledger)?;

        let output = process::run_build(&mut self.shell(&root, &scripts, driver)?, BUILD_TIMEOUT)?;
        ensure!(
            ledger.was_called(),
            "--app-build {} without calling $CC, $CXX or $FC; pass them on, as in `make CC=\"$CC\"`\n{}",
            output.ending,
            output.complaint().trim_end()
        );
        if output.ending != Ending::SUCCESS {
            machine::check_words(&output.stdout)?;
        }
        let result = match output.ending {
            Ending::SUCCESS => {
                let backup = place.join("backup");
                std::fs::create_dir(&backup)?;
                Listing::of(&root)?
                    .back_up(&backup)
                    .context("cannot copy the built application")?;
                Ok(BuiltApplication {
                    _folder: folder,
                    root,
                    backup,
                    command: self.run.clone(),
                    ledger,
                })
            }
            Ending::TimedOut(limit) => Err(CompileFault::TimedOut(limit)),
            _ => Err(CompileFault::Rejected),
        };
        Ok((result, output.stdout))
    }

    fn shell(&self, root: &Path, scripts: &Path, driver: &Driver<'_>) -> Result<Command> {
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(
            [scripts.to_owned()]
                .into_iter()
                .chain(env::split_paths(&path)),
        )?;
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &format!("exec 2>&1\n{}", self.build)])
            .current_dir(root)
            .envs(COMPILERS.map(|(variable, name, _)| (variable, scripts.join(name))))
            .env("PATH", path)
            .env("LIBRARY_PATH", driver.runtime.search_path("LIBRARY_PATH")?)
            .env("LC_ALL", "C")
            // Every toolchain's script looks alike to these caches.
            .envs([("CCACHE_DISABLE", "1"), ("SCCACHE_RECACHE", "1")]);
        Ok(shell)
    }
}
