//! Cleans up after offcheck however it ends, even by `kill -9`.
//!
//! A small shell process reads the list of running process groups from a pipe. The pipe closes
//! when offcheck ends, and the shell then kills those groups and removes the scratch folder.

use std::{
    env,
    io::Write,
    os::unix::process::CommandExt,
    path::{self, Path},
    process::{Child, Command, Stdio},
};

use anyhow::{Context, Result};
use rustix::process::Pid;
use tempfile::TempDir;

const SCRIPT: &str = r#"
groups=
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }
"#;

pub(super) struct Watchdog {
    shell: Child,
    scratch: TempDir,
}

impl Watchdog {
    pub(super) fn start() -> Result<Self> {
        let parent = path::absolute(env::temp_dir())?;
        let scratch = tempfile::Builder::new()
            .prefix("offcheck-")
            .tempdir_in(&parent);
        let scratch = scratch
            .with_context(|| format!("cannot create a scratch folder in {}", parent.display()))?;
        let shell = Command::new("/bin/sh")
            .args(["-c", SCRIPT, "offcheck-watchdog"])
            .arg(scratch.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // A signal to offcheck's process group must not kill the watchdog too.
            .process_group(0)
            .spawn()
            .context("cannot run /bin/sh")?;
        Ok(Self { shell, scratch })
    }

    /// The folder that holds all of this process's temporary files.
    pub(super) fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// Replaces the list of the groups to kill.
    pub(super) fn guard(&mut self, groups: &[Pid]) {
        let line: String = groups
            .iter()
            .map(|group| format!("{} ", group.as_raw_nonzero()))
            .collect();
        if let Some(pipe) = &mut self.shell.stdin {
            // Without its watchdog, offcheck still cleans up on every ordinary path.
            let _ = pipe.write_all((line + "\n").as_bytes());
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.shell.kill();
        let _ = self.shell.wait();
    }
}
