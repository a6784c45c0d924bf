//! Tells a fault of the machine, such as a full disk, from a fault of the tool that met it.
//!
//! Such a fault is an error. It must never become a finding, or be cached.

use std::{path::Path, process::Command};

use anyhow::{Result, bail, ensure};
use rustix::{fs::StatVfsMountFlags, process::Signal};

use crate::model::Ending;

/// With less free space than this, the disk counts as full, whatever the tool reported.
const LEAST_FREE_BYTES: u64 = 64 << 10;

/// Messages for errors that no source file can cause: the C library's, and those with which a driver
/// or make reports that its child was killed.
const SYMPTOMS: [&str; 9] = [
    "No space left on device",
    "Disk quota exceeded",
    "Cannot allocate memory",
    "Too many open files",
    "Input/output error",
    "Resource temporarily unavailable",
    "unable to execute command: Killed",
    "] Killed",
    "] Error 137",
];

/// Returns an error if a failed tool's standard error shows a fault of the machine.
pub(super) fn check_words(said: &str) -> Result<()> {
    // A diagnostic may quote a string literal that contains the same words.
    let is_quoted = |before: &str| before.matches('"').count() % 2 == 1;
    let is_symptom = |line: &&str| {
        SYMPTOMS.iter().any(|symptom| {
            line.split_once(symptom)
                .is_some_and(|(before, _)| !is_quoted(before))
        })
    };
    match said.lines().find(is_symptom) {
        Some(line) => bail!("the machine failed, not the toolchain: {}", line.trim()),
        None => Ok(()),
    }
}

/// Returns an error if the disk is full at a folder that a failed process may have written to.
pub(super) fn check_space(folder: &Path) -> Result<()> {
    let Ok(disk) = rustix::fs::statvfs(folder) else {
        return Ok(());
    };
    // Some file systems report no size, or no number of files.
    let lacks_bytes =
        disk.f_blocks > 0 && disk.f_bfree.saturating_mul(disk.f_frsize) < LEAST_FREE_BYTES;
    let lacks_files = disk.f_files > 0 && disk.f_ffree == 0;
    ensure!(
        !lacks_bytes && !lacks_files,
        "the machine failed, not the toolchain: No space left on device, at {}",
        folder.display()
    );
    Ok(())
}

/// No tool sends itself SIGKILL. The kernel does when memory runs out, and so may a batch system.
pub(super) fn check_not_killed(ending: Ending, command: &Command) -> Result<()> {
    let signal = Signal::KILL.as_raw();
    ensure!(
        ![Ending::Signalled(signal), Ending::Exited(128 + signal)].contains(&ending),
        "the machine failed, not the toolchain: {} was killed, as happens when memory runs out",
        command.get_program().display()
    );
    Ok(())
}

/// Returns an error if programs cannot be built or started under `folder`.
pub(super) fn check_usable(folder: &Path) -> Result<()> {
    let advice = "TMPDIR chooses another folder";
    ensure!(
        !folder.as_os_str().as_encoded_bytes().contains(&b','),
        "clang's offload tools cannot work in {}, since its path has a comma; {advice}",
        folder.display()
    );
    ensure!(
        !rustix::fs::statvfs(folder)
            .is_ok_and(|disk| disk.f_flag.contains(StatVfsMountFlags::NOEXEC)),
        "programs cannot start in {}, since it is mounted with noexec; {advice}",
        folder.display()
    );
    Ok(())
}
