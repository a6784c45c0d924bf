//! A file per subcommand.

mod audit;
mod bisect;
mod completions;
mod diff;
pub mod filecheck;
mod fuzz;
mod gate;
mod invocation;
mod last_failures;
mod merge;
mod options;
mod reduce;
mod reports;
mod session;
mod show;
mod test;
mod toolchains;
mod trials;

use std::{env, ffi::OsString, io, process::ExitCode};

use clap::{Parser, Subcommand};

use crate::toolchain::process::{self, INTERRUPTED_STATUS};

/// The job could not be done.
const ERROR_STATUS: u8 = 2;
/// What `git bisect run` takes as "skip this commit", and as "stop".
const BISECT_SKIP: u8 = 125;
const BISECT_ABORT: u8 = 128;

/// Tests OpenMP offload code generation: compares two toolchains, for the host and each device
#[derive(Parser)]
#[command(
    name = "offcheck",
    version,
    after_help = "\
Examples:
  offcheck diff app.cpp --candidate ./build/bin/clang    did my patch change the offload ABI?
  offcheck show app.cpp --device nvptx64                 what does the runtime rely on?
  offcheck audit -p build/compile_commands.json          why does my kernel fail to load?
  offcheck test corpus/                                  every check, on a folder of cases

Exit status: 0 nothing found, 1 findings, 2 the job could not be done."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Test(test::Arguments),
    Diff(diff::Arguments),
    Show(show::Arguments),
    Audit(audit::Arguments),
    Bisect(bisect::Arguments),
    Reduce(reduce::Arguments),
    Fuzz(fuzz::Arguments),
    Gate(gate::Arguments),
    Merge(merge::Arguments),
    Toolchains(toolchains::Arguments),
    Completions(completions::Arguments),
    /// Match a file against FileCheck's directives
    #[command(disable_help_flag = true)]
    Filecheck {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
}

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    let bisecting = env::args_os()
        .take_while(|word| word != "--")
        .any(|word| word == "--bisect-run");
    let status = match Arguments::try_parse() {
        Ok(arguments) => dispatch(arguments.command),
        // A mistyped option must not mark every commit as bad.
        Err(error) if bisecting && error.use_stderr() => {
            let _ = error.print();
            BISECT_ABORT.into()
        }
        Err(error) => error.exit(),
    };
    if bisecting && status == ERROR_STATUS.into() {
        BISECT_SKIP.into()
    } else {
        status
    }
}

fn dispatch(command: Command) -> ExitCode {
    let result = process::handle_interrupts().and_then(|()| match command {
        Command::Test(arguments) => test::run(arguments),
        Command::Diff(arguments) => diff::run(arguments),
        Command::Show(arguments) => show::run(&arguments),
        Command::Audit(arguments) => audit::run(arguments),
        Command::Bisect(arguments) => bisect::run(arguments),
        Command::Reduce(arguments) => reduce::run(arguments),
        Command::Fuzz(arguments) => fuzz::run(arguments),
        Command::Gate(arguments) => gate::run(arguments),
        Command::Merge(arguments) => merge::run(arguments),
        Command::Toolchains(arguments) => toolchains::run(arguments),
        Command::Completions(arguments) => completions::run(arguments),
        Command::Filecheck { arguments } => Ok(filecheck::run(arguments)),
    });
    if process::check_interrupt().is_err() {
        eprintln!("offcheck: interrupted");
        return INTERRUPTED_STATUS.into();
    }
    result.unwrap_or_else(|error| {
        eprintln!("offcheck: error: {error:#}");
        ERROR_STATUS.into()
    })
}

/// A reader that has seen enough, such as `head`, is no error.
fn ignoring_closed_pipe(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| {
        if error.kind() == io::ErrorKind::BrokenPipe {
            Ok(())
        } else {
            Err(error)
        }
    })
}
