//! Runs C-Vise on a copy of the text.

use std::{
    env, fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use anyhow::{Context, Result, ensure};

use super::{predicate::Predicate, progress, soundness::SLOWDOWN};
use crate::{
    case,
    model::{Ending, Language},
    toolchain::{Workbench, process},
};

/// These C-Vise passes remove whole lines and brackets. They are few, and leave readable code.
/// Bodies go first, since the declarations that they use can then go in large pieces.
const STRUCTURAL_PASSES: &str = include_str!("passes.json");
/// C-Vise reformats the code only in its last pass, so an interrupted run needs this one.
const FORMATTING_PASS: &str =
    r#"{"first": [], "main": [], "last": [{"pass": "indent", "arg": "final", "c": true}]}"#;

pub(super) struct Cvise<'r> {
    pub(super) predicate: &'r Predicate,
    /// A quick command that must succeed before the predicate is asked.
    pub(super) screen: Option<&'r [String]>,
    /// The file name of the working copy.
    pub(super) name: &'r Path,
    /// The folder to work in, if the user wants to keep the files.
    pub(super) folder: Option<&'r Path>,
    pub(super) thorough: bool,
    pub(super) jobs: usize,
    pub(super) limit: Duration,
}

pub(super) fn locate() -> Result<PathBuf> {
    which::which("cvise")
        .ok()
        .context("reducing needs C-Vise, and cvise is not on PATH; Debian's package is cvise")
}

impl Cvise<'_> {
    /// Returns the smallest text that C-Vise reached, even if Ctrl-C or the time limit stopped it.
    pub(super) fn run(&self, body: &str, bench: &Workbench) -> Result<String> {
        let scratch = bench.folder()?;
        let folder = std::path::absolute(self.folder.unwrap_or(scratch.path()))?;
        let copy = folder.join(self.name);
        let script = folder.join("predicate.sh");
        fs::create_dir_all(&folder)
            .and_then(|()| fs::write(&copy, body))
            .with_context(|| format!("cannot write {}", copy.display()))?;
        fs::write(&script, self.script()?)?;
        fs::set_permissions(&script, fs::Permissions::from_mode(0o755))?;
        let run = |passes: Option<&str>, limit| -> Result<Ending> {
            let mut command = Command::new(locate()?);
            command
                .current_dir(&folder)
                .env("TMPDIR", scratch.path())
                .args(["--tidy", "--skip-key-off", "--n", &self.jobs.to_string()]);
            if Language::of(self.name) == Some(Language::Fortran) {
                command.arg("--not-c");
            }
            if passes == Some(FORMATTING_PASS) {
                command.arg("--skip-interestingness-test-check");
            }
            if let Some(passes) = passes {
                let file = scratch.path().join("passes.json");
                fs::write(&file, passes)?;
                command.arg("--pass-group-file").arg(file);
            }
            let output = process::run(command.arg(&script).arg(self.name), limit)?;
            ensure!(
                matches!(output.ending, Ending::SUCCESS | Ending::TimedOut(_)),
                "cvise {}\n{}",
                output.ending,
                (output.stdout + &output.stderr).trim_end()
            );
            Ok(output.ending)
        };
        let passes = (!self.thorough).then_some(STRUCTURAL_PASSES);
        let ending = progress::showing(&copy, || run(passes, self.limit));
        if process::check_interrupt().is_err() || ending?.is_timeout() {
            let limit = self.predicate.timeout.saturating_mul(SLOWDOWN);
            process::despite_interrupt(|| run(Some(FORMATTING_PASS), limit))?;
        }
        case::read_source(&copy)
    }

    fn script(&self) -> Result<String> {
        let words = [
            &env::current_exe()?.display().to_string(),
            "reduce",
            &self.name.display().to_string(),
            "--predicate",
            &serde_json::to_string(self.predicate)?,
        ];
        let screen = self
            .screen
            .map(|words| shlex::try_join(words.iter().map(String::as_str)))
            .transpose()?;
        let screen = screen
            .map(|command| format!("{command} 2>/dev/null || exit 1\n"))
            .unwrap_or_default();
        Ok(format!(
            "#!/bin/sh\n# Exits with 0 if {} in the current folder still has the finding.\n{screen}exec {}\n",
            self.name.display(),
            shlex::try_join(words)?
        ))
    }
}
