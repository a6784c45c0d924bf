//! `cargo xtask test`: every step that CI runs, and a summary of what each covered.

use std::{ffi::OsString, process::ExitCode, time::Instant};

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::{
    builds::{self, Fault, Sanitizer},
    canary,
    packages::{self, Need},
};

struct Step {
    name: &'static str,
    covers: &'static str,
    run: fn(&Shell) -> Result<()>,
}

const STEPS: &[Step] = &[
    Step {
        name: "format",
        covers: "rustfmt on all code",
        run: format,
    },
    Step {
        name: "clippy",
        covers: "all targets and features, warnings denied",
        run: clippy,
    },
    Step {
        name: "check",
        covers: "all targets with the default features",
        run: check,
    },
    Step {
        name: "tests",
        covers: "the Rust tests of every crate, with documentation tests",
        run: tests,
    },
    // A sanitizer run also makes every plain check, so a separate plain run would only add time.
    Step {
        name: "corpus",
        covers: "every check on every case, with offemit and its programs under ASan",
        run: |shell| sanitize(shell, Sanitizer::Asan, &[]),
    },
    Step {
        name: "valgrind",
        covers: "the cases tagged `valgrind`, with offemit and its programs under memcheck",
        run: |shell| sanitize(shell, Sanitizer::Valgrind, &["--tag", "valgrind"]),
    },
    Step {
        name: "canary",
        covers: "a planted use after free: two sanitizers on two trigger paths",
        run: canary::run,
    },
];

/// Runs the named steps, or all. A failed step does not stop the later ones.
pub(crate) fn run(shell: &Shell, names: &[OsString]) -> Result<ExitCode> {
    let steps = crate::select(STEPS, |step| step.name, names)?;
    packages::install(shell, Need::Test)?;
    let mut summary = String::new();
    let mut status = ExitCode::SUCCESS;
    for Step { name, covers, run } in steps {
        eprintln!("\n== {name}: {covers}");
        let start = Instant::now();
        let verdict = match run(shell) {
            Ok(()) => "passed",
            Err(error) => {
                eprintln!("xtask: {error:#}\nrerun: cargo xtask test {name}");
                status = ExitCode::FAILURE;
                "FAILED"
            }
        };
        let seconds = start.elapsed().as_secs();
        summary += &format!("{verdict}  {name:<9}{seconds:>4} s  {covers}\n");
    }
    print!("\n{summary}");
    Ok(status)
}

fn format(shell: &Shell) -> Result<()> {
    packages::install_component(shell, "fmt", "rustfmt")?;
    Ok(cmd!(shell, "cargo fmt --all --check").run()?)
}

fn clippy(shell: &Shell) -> Result<()> {
    packages::install_component(shell, "clippy", "clippy")?;
    let scope = ["--workspace", "--all-targets", "--all-features"];
    Ok(cmd!(shell, "cargo clippy {scope...} -- --deny warnings").run()?)
}

fn check(shell: &Shell) -> Result<()> {
    Ok(cmd!(shell, "cargo check --workspace --all-targets").run()?)
}

fn tests(shell: &Shell) -> Result<()> {
    // The tests of each program also run the others.
    packages::install_runtime(shell, &builds::debug(shell)?.offcheck)?;
    Ok(cmd!(shell, "cargo test --workspace --no-fail-fast").run()?)
}

fn sanitize(shell: &Shell, sanitizer: Sanitizer, selection: &[&str]) -> Result<()> {
    let offcheck = builds::debug(shell)?.offcheck;
    packages::install_runtime(shell, &offcheck)?;
    let offemit = builds::offemit(shell, sanitizer, Fault::Absent)?;
    let name = sanitizer.name();
    let command = cmd!(
        shell,
        "{offcheck} test --sanitize {name} --candidate {offemit}"
    );
    Ok(command.args(selection).run()?)
}
