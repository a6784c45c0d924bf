//! Runs a child in a process group of its own, so that a timeout or Ctrl-C ends all it started.

use std::{
    fs::{File, OpenOptions},
    io::{Read, Seek, Write},
    os::unix::{
        fs::OpenOptionsExt,
        process::{CommandExt, ExitStatusExt},
    },
    path::Path,
    process::{Command, Stdio},
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use anyhow::{Context, Result};
use rustix::{
    fs::{MemfdFlags, memfd_create},
    process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process_group, prlimit},
};
use tempfile::TempDir;
use wait_timeout::ChildExt;

use super::watchdog::Watchdog;
use crate::model::Ending;

/// How much of a child's standard output and error is kept.
const MAX_CAPTURE: u64 = 64 << 20;
/// Keeps a child that prints without end from filling the disk or the memory.
const MAX_FILE: u64 = 2 << 30;
const LAST_LINES: usize = 8;
/// The exit status that a shell reports for a command ended by Ctrl-C.
pub(crate) const INTERRUPTED_STATUS: u8 = 130;

#[derive(Clone, Debug)]
pub(crate) struct Output {
    pub(crate) ending: Ending,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Output {
    /// Where a failed program says why: on its standard error, or else at the end of its output.
    pub(crate) fn complaint(&self) -> &str {
        if self.stderr.trim().is_empty() {
            let start = self
                .stdout
                .trim_end()
                .rmatch_indices('\n')
                .nth(LAST_LINES - 1);
            &self.stdout[start.map_or(0, |(end, _)| end + 1)..]
        } else {
            &self.stderr
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub(crate) struct Interrupted;

struct Children {
    groups: Vec<Pid>,
    interrupted: bool,
    watchdog: Option<Watchdog>,
}

static CHILDREN: Mutex<Children> = Mutex::new(Children {
    groups: Vec::new(),
    interrupted: false,
    watchdog: None,
});

impl Children {
    fn watchdog(&mut self) -> Result<&mut Watchdog> {
        let watchdog = self.watchdog.take().map_or_else(Watchdog::start, Ok)?;
        Ok(self.watchdog.insert(watchdog))
    }

    fn update_watchdog(&mut self) {
        if let Some(watchdog) = &mut self.watchdog {
            watchdog.guard(&self.groups);
        }
    }
}

fn children() -> MutexGuard<'static, Children> {
    CHILDREN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// On Ctrl-C or termination, kills every child and lets the program unwind, which removes its
/// temporary files. A second signal exits at once.
pub(crate) fn handle_interrupts() -> Result<()> {
    let handler = || {
        let mut children = children();
        if std::mem::replace(&mut children.interrupted, true) {
            std::process::exit(INTERRUPTED_STATUS.into());
        }
        for group in &children.groups {
            let _ = kill_process_group(*group, Signal::KILL);
        }
    };
    ctrlc::set_handler(handler).context("cannot handle Ctrl-C")
}

pub(crate) fn check_interrupt() -> Result<()> {
    if children().interrupted {
        Err(Interrupted.into())
    } else {
        Ok(())
    }
}

/// Lets `work` start processes after Ctrl-C, so that it can save partial results.
pub(crate) fn despite_interrupt<T>(work: impl FnOnce() -> T) -> T {
    let was_interrupted = std::mem::take(&mut children().interrupted);
    let result = work();
    children().interrupted |= was_interrupted;
    result
}

/// A folder that is removed when it is dropped, or else when offcheck ends.
pub(crate) fn scratch_folder() -> Result<TempDir> {
    tempfile::tempdir_in(children().watchdog()?.scratch()).context("cannot create a scratch folder")
}

/// Removes the temporary files now, so that they are gone by the time that offcheck exits.
pub(crate) fn clean_up() {
    children().watchdog = None;
}

pub(crate) fn write_executable(path: &Path, contents: &[u8]) -> Result<()> {
    // A child that another thread started meanwhile would hold the file open, and so keep it from
    // being executed.
    let _no_spawning = children();
    let file = OpenOptions::new()
        .write(true)
        .create_new(true)
        .mode(0o755)
        .open(path);
    file.and_then(|mut file| file.write_all(contents))
        .with_context(|| format!("cannot write {}", path.display()))
}

pub(crate) fn run(command: &mut Command, timeout: Duration) -> Result<Output> {
    run_limited(
        command,
        timeout,
        &[(Resource::Core, 0), (Resource::Fsize, MAX_FILE)],
    )
}

/// Like `run`, for the user's own build, whose files may have any size.
pub(crate) fn run_build(command: &mut Command, timeout: Duration) -> Result<Output> {
    run_limited(command, timeout, &[])
}

fn run_limited(
    command: &mut Command,
    timeout: Duration,
    limits: &[(Resource, u64)],
) -> Result<Output> {
    // Files rather than pipes: a grandchild that outlives the child cannot block the read.
    // They are in memory, so that a tool can still say that the disk is full.
    let temporary = || {
        memfd_create("output", MemfdFlags::CLOEXEC)
            .map(File::from)
            .context("cannot capture a child's output")
    };
    let (stdout, stderr) = (temporary()?, temporary()?);
    command
        .stdin(Stdio::null())
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?)
        .process_group(0);
    let (mut child, group) = {
        let mut children = children();
        if children.interrupted {
            return Err(Interrupted.into());
        }
        children.watchdog()?;
        let child = command
            .spawn()
            .with_context(|| format!("cannot run {}", command.get_program().display()))?;
        let group = Pid::from_child(&child);
        children.groups.push(group);
        children.update_watchdog();
        (child, group)
    };
    for &(resource, limit) in limits {
        // The child already runs. ASan reads its limits and writes them back, which fails if the
        // hard one has fallen meanwhile.
        let maximum = getrlimit(resource).maximum;
        let _ = prlimit(
            Some(group),
            resource,
            Rlimit {
                current: Some(limit.min(maximum.unwrap_or(limit))),
                maximum,
            },
        );
    }
    let waited = child.wait_timeout(timeout);
    let _ = kill_process_group(group, Signal::KILL);
    {
        let mut children = children();
        children.groups.retain(|other| *other != group);
        children.update_watchdog();
    }
    child.wait()?;
    check_interrupt()?;
    let ending = match waited? {
        None => Ending::TimedOut(timeout),
        Some(status) => status.code().map_or_else(
            || Ending::Signalled(status.signal().unwrap_or(0)),
            Ending::Exited,
        ),
    };
    Ok(Output {
        ending,
        stdout: captured(stdout)?,
        stderr: captured(stderr)?,
    })
}

/// Reads a child's output. Anything past the limit is replaced by its hash, so that outputs can
/// still be compared.
pub(super) fn captured(mut file: File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    (&file).take(MAX_CAPTURE).read_to_end(&mut bytes)?;
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    if file.metadata()?.len() > MAX_CAPTURE {
        text += &format!(
            "\n(cut; the rest has hash {})\n",
            blake3::Hasher::new().update_reader(file)?.finalize()
        );
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use std::{process::Command, time::Duration};

    use super::{run, run_build};

    #[test]
    fn a_child_keeps_its_hard_limits() {
        let shell = |script: &str| {
            let mut command = Command::new("sh");
            command.args(["-c", &format!("{script} ulimit -Hc; ulimit -Hf")]);
            command
        };
        let timeout = Duration::from_secs(60);
        let until_limited = "until [ $(ulimit -Sf) != unlimited ]; do :; done;";
        assert_eq!(
            run(&mut shell(until_limited), timeout).unwrap().stdout,
            run_build(&mut shell(""), timeout).unwrap().stdout
        );
    }
}
