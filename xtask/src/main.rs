//! `cargo xtask`: sets up, builds and tests the workspace.

mod bench;
mod builds;
mod canary;
mod gate;
mod packages;
mod run;
mod suite;

use std::{env, ffi::OsString, path::Path, process::ExitCode};

use anyhow::{Context, Result, bail};
use xshell::{Shell, cmd};

const USAGE: &str = "\
usage: cargo xtask COMMAND

  setup           install what the corpus and the gate need
  run [ARGS]      install what is missing, build, and run `offcheck ARGS` (default: test)
  test [STEP...]  install what is missing, then all that CI runs, or the named steps
  canary          check that valgrind and ASan catch a planted use after free
  gate [ARGS]     install what is missing, build, and apply the release policy, ci/gate.toml
  hardware        record what this machine's NVIDIA GPU answers, and compare offgpu with it
  bench [NAME...] run the benchmarks, or the named ones";

fn main() -> ExitCode {
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    dispatch(&arguments).unwrap_or_else(|error| {
        eprintln!("xtask: {error:#}");
        ExitCode::from(2)
    })
}

fn dispatch(arguments: &[OsString]) -> Result<ExitCode> {
    let Some((command, rest)) = arguments.split_first() else {
        bail!("no command given\n{USAGE}");
    };
    let shell = Shell::new()?;
    shell.change_dir(workspace()?);
    match command.to_str() {
        Some("setup") if rest.is_empty() => {
            packages::install(&shell, packages::Need::Sanitize)?;
            packages::install_runtime(&shell, &builds::release(&shell)?.offcheck)?;
            Ok(ExitCode::SUCCESS)
        }
        Some("run") => run::run(&shell, rest),
        Some("test") => suite::run(&shell, rest),
        Some("canary") if rest.is_empty() => suite::run(&shell, &["canary".into()]),
        Some("hardware") if rest.is_empty() => {
            let test = "record_this_machines_gpu";
            cmd!(
                shell,
                "cargo test --package offgpu --test offgpu -- --ignored --nocapture {test}"
            )
            .run()?;
            Ok(ExitCode::SUCCESS)
        }
        Some(name @ ("canary" | "hardware" | "setup")) => bail!("`{name}` takes no arguments"),
        Some("gate") => gate::run(&shell, rest),
        Some("bench") => bench::run(&shell, rest),
        Some("help" | "--help" | "-h") => {
            println!("{USAGE}");
            Ok(ExitCode::SUCCESS)
        }
        _ => bail!("unknown command `{}`\n{USAGE}", command.display()),
    }
}

fn workspace() -> Result<&'static Path> {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .context("xtask is not inside a workspace")
}

/// The items that `wanted` names, in the table's order, or all of them when it is empty.
fn select<'a, T>(
    table: &'a [T],
    name_of: fn(&T) -> &'static str,
    wanted: &[OsString],
) -> Result<Vec<&'a T>> {
    let names: Vec<&str> = table.iter().map(name_of).collect();
    if let Some(unknown) = wanted.iter().find(|w| !names.iter().any(|name| w == name)) {
        bail!(
            "`{}` is not one of: {}",
            unknown.display(),
            names.join(", ")
        );
    }
    Ok(table
        .iter()
        .filter(|item| wanted.is_empty() || wanted.iter().any(|w| w == name_of(item)))
        .collect())
}

#[cfg(test)]
mod tests {
    use super::select;

    const TABLE: [&str; 3] = ["one", "two", "three"];

    #[test]
    fn selection_keeps_the_order_of_the_table() {
        let chosen = select(&TABLE, |name| name, &["three".into(), "one".into()]).unwrap();
        assert_eq!(chosen, [&"one", &"three"]);
        assert_eq!(select(&TABLE, |name| name, &[]).unwrap().len(), 3);
    }

    #[test]
    fn an_unknown_name_lists_the_choices() {
        let error = select(&TABLE, |name| name, &["too".into()]).unwrap_err();
        assert_eq!(error.to_string(), "`too` is not one of: one, two, three");
    }
}
