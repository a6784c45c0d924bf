//! The `offemit` command.

use std::{env, process::ExitCode};

fn main() -> ExitCode {
    offemit::run(env::args_os().skip(1))
}
