//! Standard output and standard error. Either may be closed, as by `head`, and that must not end
//! the job or change its status.

use std::{
    env,
    io::{self, Write},
};

use anyhow::{Context, Result};

use super::text::printable;

/// Writes progress, a warning or an error as a line of standard error.
pub(crate) fn say(text: &str) {
    let _ = writeln!(io::stderr(), "{}", inert(text));
}

/// Writes a result that may quote the user's text to standard output.
pub(crate) fn print(text: &str) -> Result<()> {
    print_verbatim(inert(text).as_bytes())
}

/// Writes a result that programs read, such as IR.
pub(crate) fn print_verbatim(bytes: &[u8]) -> Result<()> {
    let mut out = io::stdout().lock();
    ignoring_closed_pipe(out.write_all(bytes).and_then(|()| out.flush()))
}

pub(super) fn ignoring_closed_pipe(result: io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

pub(super) fn is_github_actions() -> bool {
    env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// Escapes text so that neither a terminal nor a GitHub Actions runner takes it as a command. The
/// runner obeys a line that starts with `::` or contains `##[`.
fn inert(text: &str) -> String {
    let text = printable(text);
    if !is_github_actions() {
        return text;
    }
    let defuse = |line: &str| {
        if line.trim_start().starts_with("::") {
            line.replacen("::", r"\:\:", 1)
        } else {
            line.to_owned()
        }
    };
    text.replace("##[", r"##\[")
        .split_inclusive('\n')
        .map(defuse)
        .collect()
}
