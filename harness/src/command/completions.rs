//! `offcheck completions`.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::{model::Status, report::console};

/// Print a shell completion script
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  offcheck completions bash > ~/.local/share/bash-completion/completions/offcheck
  offcheck completions zsh > ~/.zfunc/_offcheck
  offcheck completions fish > ~/.config/fish/completions/offcheck.fish")]
pub(super) struct Arguments {
    /// The shell to complete for
    shell: Shell,
}

pub(super) fn run(arguments: Arguments) -> Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(
        arguments.shell,
        &mut super::Arguments::command(),
        "offcheck",
        &mut script,
    );
    console::print_verbatim(&script)?;
    Ok(Status::Ok)
}
