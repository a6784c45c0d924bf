//! A repository's commits, built one at a time in a worktree that is ours alone.

use std::{
    collections::HashMap,
    ffi::OsStr,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use crate::{model::Ending, toolchain::process};

/// The timeout for git itself, which may have to fetch the files of a partial clone.
const GIT_TIMEOUT: Duration = Duration::from_secs(3600);
/// How many of a failed build's last lines are shown.
const QUOTED: usize = 8;
/// Git sets these inside a hook or `git rebase --exec`. They would point our commands at the user's
/// checkout.
const CHECKOUT_VARIABLES: [&str; 3] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];

pub(crate) struct BuildCommand {
    /// The command is run by `sh -c`, at the worktree's root.
    pub(crate) command: String,
    /// The path of the toolchain that the command builds.
    pub(crate) candidate: String,
    pub(crate) timeout: Duration,
}

pub(crate) struct History {
    /// The user's checkout, or bare repository.
    repository: PathBuf,
    /// Holds the worktree, and outlives its removal.
    _scratch: TempDir,
    worktree: PathBuf,
    build: BuildCommand,
    /// The commits, from the good one to the bad one.
    pub(super) commits: Vec<String>,
}

fn in_folder(program: &str, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder);
    for name in CHECKOUT_VARIABLES {
        command.env_remove(name);
    }
    command
}

fn git<A: AsRef<OsStr>>(folder: &Path, arguments: &[A]) -> Result<String> {
    let mut command = in_folder("git", folder);
    command
        // A new worktree has no submodules for a checkout to recurse into.
        .args([
            "-c",
            "core.hooksPath=/dev/null",
            "-c",
            "submodule.recurse=false",
        ])
        .args(arguments);
    let output = process::run_build(&mut command, GIT_TIMEOUT)?;
    ensure!(
        output.ending == Ending::SUCCESS,
        "git {} {}: {}",
        arguments[0].as_ref().display(),
        output.ending,
        output.stderr.trim_end()
    );
    Ok(output.stdout.trim_end().to_owned())
}

/// Finds one chain of commits from `old` to `new`, preferring first parents.
fn descent(repository: &Path, old: &str, new: &str) -> Result<Option<Vec<String>>> {
    let listing = git(
        repository,
        &[
            "rev-list",
            "--ancestry-path",
            "--parents",
            &format!("{old}..{new}"),
            "--",
        ],
    )?;
    let parents: HashMap<_, _> = listing
        .lines()
        .filter_map(|line| line.split_once(' '))
        .collect();
    let mut commits = vec![new];
    while let Some(&commit) = commits.last().filter(|commit| **commit != old) {
        let parent = parents.get(commit).and_then(|own| {
            own.split(' ')
                .find(|parent| *parent == old || parents.contains_key(parent))
        });
        let Some(parent) = parent else {
            return Ok(None);
        };
        commits.push(parent);
    }
    Ok(Some(commits.into_iter().rev().map(str::to_owned).collect()))
}

impl History {
    /// `range` is `GOOD..BAD`, in the repository around `folder`.
    pub(crate) fn open(folder: &Path, range: &str, build: BuildCommand) -> Result<Self> {
        let Some((good, bad)) = range
            .split_once("..")
            .filter(|(good, bad)| !good.is_empty() && !bad.starts_with('.'))
        else {
            bail!("--git needs GOOD..BAD, not `{range}`");
        };
        let bad = if bad.is_empty() { "HEAD" } else { bad };
        let folder = folder
            .canonicalize()
            .with_context(|| format!("cannot enter {}", folder.display()))?;
        let up = git(&folder, &["rev-parse", "--show-cdup"]).with_context(|| {
            format!(
                "cannot bisect in {}; name the repository with --repository",
                folder.display()
            )
        })?;
        let repository = folder.join(up).canonicalize()?;
        let resolve = |name: &str| {
            git(
                &repository,
                &[
                    "rev-parse",
                    "--verify",
                    "--end-of-options",
                    &format!("{name}^{{commit}}"),
                ],
            )
            .with_context(|| format!("`{name}` is no commit of {}", repository.display()))
        };
        let commits = descent(&repository, &resolve(good)?, &resolve(bad)?)?
            .with_context(|| format!("`{good}` is not an ancestor of `{bad}`"))?;
        ensure!(
            commits.len() > 1,
            "`{good}` and `{bad}` are the same commit"
        );
        let scratch = process::scratch_folder()?;
        let history = Self {
            worktree: scratch.path().join("offcheck-bisect"),
            _scratch: scratch,
            repository,
            build,
            commits,
        };
        let add = ["worktree", "add", "--detach", "--no-checkout"].map(OsStr::new);
        let place = [history.worktree.as_os_str(), history.commits[0].as_ref()];
        git(&history.repository, &[&add[..], &place].concat())?;
        Ok(history)
    }

    /// Returns the commit's short id and subject.
    pub(super) fn describe(&self, commit: &str) -> Result<String> {
        git(
            &self.repository,
            &[
                "log",
                "-1",
                "--no-show-signature",
                "--format=%h %s",
                commit,
                "--",
            ],
        )
    }

    /// If `merge` merges a branch into `previous`, returns that branch's commits from its fork
    /// point.
    pub(super) fn merged_branch(&self, previous: &str, merge: &str) -> Result<Option<Vec<String>>> {
        let parents = git(&self.repository, &["rev-parse", &format!("{merge}^@")])?;
        let Some(tip) = parents.lines().find(|parent| *parent != previous) else {
            return Ok(None);
        };
        // Unrelated histories have no fork.
        let Ok(fork) = git(&self.repository, &["merge-base", previous, tip]) else {
            return Ok(None);
        };
        descent(&self.repository, &fork, tip)
    }

    /// Builds the commit, and returns its toolchain or why the build failed. Files from earlier
    /// builds stay, so that builds are incremental.
    pub(super) fn build(&self, commit: &str) -> Result<Result<String, String>> {
        git(
            &self.worktree,
            &["checkout", "--quiet", "--force", "--detach", commit],
        )?;
        let mut shell = in_folder("sh", &self.worktree);
        shell
            .arg("-c")
            .arg(format!("exec 2>&1\n{}", self.build.command));
        let output = process::run_build(&mut shell, self.build.timeout)?;
        if output.ending != Ending::SUCCESS {
            let mut lines: Vec<_> = output
                .stdout
                .lines()
                .chain(output.stderr.lines())
                .rev()
                .take(QUOTED)
                .collect();
            lines.reverse();
            return Ok(Err(format!(
                "the build {}\n{}",
                output.ending,
                lines.join("\n")
            )));
        }
        // A path into the user's checkout is redirected to the worktree, or every commit would be
        // tested with the same binary.
        let candidate = Path::new(&self.build.candidate);
        let candidate = candidate
            .strip_prefix(&self.repository)
            .unwrap_or(candidate);
        Ok(Ok(self.worktree.join(candidate).display().to_string()))
    }
}

impl Drop for History {
    fn drop(&mut self) {
        // This bypasses `process::run`, which starts nothing after Ctrl-C.
        let _ = in_folder("git", &self.repository)
            .args(["worktree", "remove", "--force", "--force"])
            .arg(&self.worktree)
            .output();
    }
}
