//! Runs either matcher on a check file and an input in a scratch folder.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
};

use tempfile::TempDir;

pub(crate) const OFFCHECK: &str = env!("CARGO_BIN_EXE_offcheck");
/// From Debian's llvm-22-tools.
pub(crate) const LLVM_BIN: &str = "/usr/lib/llvm-22/bin";

#[derive(Debug)]
pub(crate) struct Ran {
    /// The exit status, or `None` if the matcher crashed or timed out.
    pub(crate) status: Option<i32>,
    pub(crate) log: String,
}

/// A folder with the files `checks` and `input`.
pub(crate) struct Scratch(TempDir);

impl Scratch {
    pub(crate) fn new(checks: impl AsRef<[u8]>, input: impl AsRef<[u8]>) -> Self {
        let scratch = Self(TempDir::new().unwrap());
        scratch.write("checks", checks);
        scratch.write("input", input);
        scratch
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path().join(name), contents).unwrap();
    }

    pub(crate) fn run(&self, command: &mut Command) -> Ran {
        let output = command
            .current_dir(self.path())
            .stdin(Stdio::null())
            .output();
        let output = output.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        Ran {
            status: output.status.code(),
            log,
        }
    }

    fn check(&self, command: &mut Command, options: &[&str]) -> Ran {
        self.run(
            command
                .env_remove("FILECHECK_OPTS")
                .args(["checks", "--input-file=input"])
                .args(options),
        )
    }

    pub(crate) fn ours(&self, options: &[&str]) -> Ran {
        self.check(Command::new(OFFCHECK).arg("filecheck"), options)
    }

    /// FileCheck itself overflows its stack, or never ends, on some back-references.
    pub(crate) fn reference(&self, options: &[&str]) -> Ran {
        let mut command = Command::new("timeout");
        command.arg("5").arg(Path::new(LLVM_BIN).join("FileCheck"));
        let mut ran = self.check(command.env("LLVM_DISABLE_SYMBOLIZATION", "1"), options);
        assert_ne!(ran.status, Some(127), "install llvm-22-tools: {}", ran.log);
        ran.status = ran.status.filter(|&status| status <= 2);
        ran
    }
}

/// Asserts that both matchers exit with `status`.
#[track_caller]
pub(crate) fn both(
    checks: impl AsRef<[u8]>,
    input: impl AsRef<[u8]>,
    options: &[&str],
    status: i32,
) {
    let scratch = Scratch::new(&checks, input);
    for (who, ran) in [
        ("offcheck", scratch.ours(options)),
        ("FileCheck", scratch.reference(options)),
    ] {
        let checks = checks.as_ref().escape_ascii();
        assert_eq!(
            ran.status,
            Some(status),
            "{who} on {checks} with {options:?}:\n{}",
            ran.log
        );
    }
}
