//! The command line: a file for each subcommand, which only parses arguments and prints.

mod audit;
mod bisect;
mod completions;
mod diff;
mod export;
pub mod filecheck;
mod fuzz;
mod gate;
mod invocation;
mod merge;
mod options;
mod programs;
mod reduce;
mod show;
mod suite;
mod test;
mod toolchains;

use std::{env, ffi::OsString, path::PathBuf, process::ExitCode};

use clap::{Parser, Subcommand};

use crate::{
    model::Status,
    report::console,
    toolchain::{
        Redirection,
        process::{self, INTERRUPTED_STATUS},
    },
};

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
    Export(export::Arguments),
    Fuzz(fuzz::Arguments),
    Gate(gate::Arguments),
    Merge(merge::Arguments),
    Toolchains(toolchains::Arguments),
    Completions(completions::Arguments),
    /// What `CC` runs in an application's build
    #[command(hide = true)]
    AppCompiler {
        redirection: PathBuf,
        #[arg(last = true)]
        arguments: Vec<OsString>,
    },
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
        // Its text quotes the user's words.
        Err(error) if error.use_stderr() => {
            console::say(error.to_string().trim_end());
            // A mistyped option must not mark every commit as bad.
            if bisecting {
                BISECT_ABORT
            } else {
                Status::Incomplete.code()
            }
            .into()
        }
        Err(help) => help.exit(),
    };
    if bisecting && status == Status::Incomplete.code().into() {
        BISECT_SKIP.into()
    } else {
        status
    }
}

fn dispatch(command: Command) -> ExitCode {
    match command {
        Command::Test(arguments) => supervise(|| test::run(arguments)),
        Command::Diff(arguments) => supervise(|| diff::run(arguments)),
        Command::Show(arguments) => supervise(|| show::run(&arguments)),
        Command::Audit(arguments) => supervise(|| audit::run(arguments)),
        Command::Bisect(arguments) => supervise(|| bisect::run(arguments)),
        Command::Reduce(arguments) => supervise(|| reduce::run(arguments)),
        Command::Export(arguments) => supervise(|| export::run(arguments)),
        Command::Fuzz(arguments) => supervise(|| fuzz::run(arguments)),
        Command::Gate(arguments) => supervise(|| gate::run(arguments)),
        Command::Merge(arguments) => supervise(|| merge::run(arguments)),
        Command::Toolchains(arguments) => supervise(|| toolchains::run(arguments)),
        Command::Completions(arguments) => supervise(|| completions::run(arguments)),
        Command::AppCompiler {
            redirection,
            arguments,
        } => {
            let status = Redirection::execute(&redirection, arguments).unwrap_or_else(|error| {
                console::say(&format!("offcheck: error: {error:#}"));
                Status::Incomplete.code()
            });
            status.into()
        }
        // It starts no process, and has FileCheck's own exit statuses.
        Command::Filecheck { arguments } => filecheck::run(arguments),
    }
}

/// Runs a command that starts other processes, stops them on Ctrl-C, and prints its error.
fn supervise(command: impl FnOnce() -> anyhow::Result<Status>) -> ExitCode {
    let result = process::handle_interrupts().and_then(|()| command());
    process::clean_up();
    if process::check_interrupt().is_err() {
        console::say("offcheck: interrupted");
        return INTERRUPTED_STATUS.into();
    }
    let status = result.unwrap_or_else(|error| {
        console::say(&format!("offcheck: error: {error:#}"));
        Status::Incomplete
    });
    status.code().into()
}
