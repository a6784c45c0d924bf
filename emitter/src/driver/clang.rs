//! Runs clang and its tools. No command here has an offload target.

use std::{
    env,
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    process::Command,
};

use super::{
    options::{Input, Options},
    process::capture,
    report, write_with,
};
use crate::error::{Error, Result};

pub(super) fn command() -> Command {
    let mut command = Command::new(env::var_os("OFFEMIT_CLANG").unwrap_or("clang-22".into()));
    command
        .args(["-Qunused-arguments", "-fno-crash-diagnostics"])
        .args(io::stderr().is_terminal().then_some("-fcolor-diagnostics"));
    command
}

/// Like [`capture`], where a failure is the source's fault. Warnings reach the user.
pub(super) fn succeed(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let output = capture(command, input)?;
    if !output.status.success() {
        return Err(Error::Source(
            String::from_utf8_lossy(&output.stderr).into(),
        ));
    }
    report(&output.stderr);
    Ok(output.stdout)
}

/// Runs the command, and passes all that it prints on to the user.
pub(super) fn hand_over(command: &mut Command) -> Result<()> {
    let output = capture(command, b"")?;
    report(&output.stderr);
    write_with(None, |out| out.write_all(&output.stdout))?;
    if output.status.success() {
        Ok(())
    } else {
        Err(Error::Source(String::new()))
    }
}

/// Lets clang do all of a job that involves no offloading.
pub(super) fn delegate(options: &Options) -> Result<()> {
    let mut command = command();
    for input in &options.inputs {
        match input {
            Input::Source(source) => command
                .args(["-x", source.language.name()])
                .arg(&source.path),
            Input::Other(path) => command.args(["-x", "none"]).arg(path),
            Input::Flag(flag) => command.arg(flag),
        };
    }
    command
        .args(options.openmp.then_some("-fopenmp"))
        .args(&options.host_flags)
        .args(&options.dependency_flags);
    hand_over(
        command.args(
            options
                .output
                .iter()
                .flat_map(|output| [Path::new("-o"), output]),
        ),
    )
}

/// The text of a bitcode file.
pub(super) fn disassemble(path: &Path) -> Result<Vec<u8>> {
    succeed(
        command()
            .args([
                "-w",
                "-S",
                "-emit-llvm",
                "-Xclang",
                "-disable-llvm-passes",
                "-o",
                "-",
                "-x",
                "ir",
            ])
            .arg(path),
        b"",
    )
}

/// The folder that holds clang's `bin` and `lib`.
pub(super) fn installation() -> Result<PathBuf> {
    let printed = succeed(command().arg("-print-resource-dir"), b"")?;
    Ok(Path::new(String::from_utf8_lossy(&printed).trim_end())
        .ancestors()
        .nth(3)
        .unwrap_or("/".as_ref())
        .into())
}

/// The variable of an error that says that a lambda has not captured it.
pub(super) fn missed_capture(message: &str) -> Option<&str> {
    let (_, rest) = message.split_once("reference to local variable '")?;
    let (name, rest) = rest.split_once('\'')?;
    rest.starts_with(" declared in enclosing").then_some(name)
}

/// Whether each error is one that clang wrongly gives for source that offemit has rewritten: for a
/// reference in an orphaned construct's clause, a declare-target variable template in a closure, or
/// a generic lambda beside a directive. The last come up only when the lambda is instantiated,
/// which a note after the error says.
pub(super) fn are_false_errors(diagnostics: &str) -> bool {
    let mut errors = diagnostics.split("error: ").skip(1).peekable();
    let in_lambda = diagnostics
        .contains("note: in instantiation of function template specialization")
        && diagnostics.contains("::operator()<");
    let is_false = |text: &str| {
        let message = text.lines().next().unwrap_or_default();
        message.contains(" variable must be shared")
            || message.starts_with("variable captured in declare target region")
            || in_lambda && missed_capture(message).is_some()
    };
    errors.peek().is_some() && errors.all(is_false)
}
