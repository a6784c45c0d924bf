//! The command line.

mod child;
mod outputs;
mod run;
mod serve;
mod tools;

use std::{
    ffi::OsString,
    io::{self, Write},
    process::ExitCode,
};

use clap::Parser;

/// A simulated NVIDIA GPU that runs and checks OpenMP offload programs
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Run a build or a program with the simulated GPU in place
    #[command(after_help = run::HELP)]
    Run(run::Arguments),
    /// Say whether builds use NVIDIA's own ptxas, nvlink and libdevice, or install them
    Tools(tools::Arguments),
    #[command(hide = true, disable_help_flag = true)]
    Ptxas(Words),
    #[command(hide = true, disable_help_flag = true)]
    Nvlink(Words),
}

/// NVIDIA's tools have long options with one dash, which clap cannot read.
#[derive(clap::Args)]
struct Words {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<OsString>,
}

pub(crate) fn main() -> ExitCode {
    let (name, failure, result) = match Command::parse() {
        Command::Run(arguments) => ("offgpu", run::OWN_FAILURE, run::run(&arguments)),
        Command::Tools(arguments) => (
            "offgpu",
            run::OWN_FAILURE,
            tools::show(&arguments).map(|()| 0),
        ),
        Command::Ptxas(Words { words }) => ("offgpu ptxas", 1, tools::ptxas(words).map(|()| 0)),
        Command::Nvlink(Words { words }) => ("offgpu nvlink", 1, tools::nvlink(words).map(|()| 0)),
    };
    ExitCode::from(result.unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "{name}: error: {error:#}");
        failure
    }))
}
