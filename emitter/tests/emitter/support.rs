//! A scratch folder in which commands run.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use tempfile::TempDir;

pub(crate) const OFFEMIT: &str = env!("CARGO_BIN_EXE_offemit");

pub(crate) struct Scratch(TempDir);

impl Scratch {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let scratch = Self(TempDir::new().unwrap());
        files
            .iter()
            .for_each(|(name, text)| scratch.write(name, text));
        scratch
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Makes a command from a line, split at white space. `offemit` means the binary under test, and
    /// `offgpu` the one that the workspace builds beside it.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut words = line
            .split_whitespace()
            .map(|word| word.replace("offemit", OFFEMIT));
        let program = words.next().unwrap();
        let mut command = Command::new(if program.starts_with("./") {
            self.path(program)
        } else if program == "offgpu" {
            Path::new(OFFEMIT).with_file_name(program)
        } else {
            program.into()
        });
        command.args(words).current_dir(&self.0);
        // Most of a link's time would go into checking libomptarget's own references to libLLVM.
        command.args(
            line.ends_with("-o program")
                .then_some("-Wl,--allow-shlib-undefined"),
        );
        command
    }

    /// Runs a command that must succeed, and gives its standard output.
    #[track_caller]
    pub(crate) fn run(&self, line: &str) -> String {
        text(
            &succeed(&mut self.command(line))
                .unwrap_or_else(|error| panic!("{error}"))
                .stdout,
        )
    }

    /// Runs a command that must fail with this status, and gives its standard error.
    #[track_caller]
    pub(crate) fn fail(&self, status: i32, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        assert_eq!(
            output.status.code(),
            Some(status),
            "{line}: {}",
            text(&output.stderr)
        );
        text(&output.stderr)
    }

    /// Runs a program that must succeed, and counts its launches.
    #[track_caller]
    pub(crate) fn launches(&self, program: &str) -> usize {
        launches(&mut self.command(program))
            .unwrap_or_else(|error| panic!("{error}"))
            .0
    }
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

pub(crate) fn succeed(command: &mut Command) -> Result<Output, String> {
    let output = command
        .output()
        .map_err(|error| format!("{command:?}: {error}"))?;
    match output.status.success() {
        true => Ok(output),
        false => Err(format!(
            "{command:?}: {}\n{}{}",
            output.status,
            text(&output.stdout),
            text(&output.stderr)
        )),
    }
}

/// A program falls back to the host in silence, so only the runtime's trace shows a launch.
pub(crate) fn launches(program: &mut Command) -> Result<(usize, String), String> {
    let output = succeed(program.env("LIBOMPTARGET_INFO", "16"))?;
    Ok((
        text(&output.stderr).matches("Launching kernel").count(),
        text(&output.stdout),
    ))
}
