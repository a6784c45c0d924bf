//! `offcheck filecheck`.

use std::{ffi::OsString, process::ExitCode};

/// Runs the command on the arguments that follow its name.
pub fn run(_arguments: Vec<OsString>) -> ExitCode {
    eprintln!("offcheck: filecheck is not available yet");
    ExitCode::from(2)
}
