//! `cargo xtask test`: every step that CI runs, and a summary of what each covered.

use std::{
    env,
    ffi::OsString,
    io::{self, Write},
    process::ExitCode,
    thread,
    time::Instant,
};

use anyhow::{Result, anyhow};
use xshell::{Shell, cmd};

use crate::{
    builds::{self, Sanitizer},
    canary,
    packages::{self, Need},
};

struct Step {
    name: &'static str,
    covers: &'static str,
    run: fn(&Shell) -> Result<()>,
}

/// How many of the last steps need only the built programs.
const STEPS_ON_THE_CORPUS: usize = 3;

const STEPS: &[Step] = &[
    Step {
        name: "format",
        covers: "rustfmt on all code",
        run: format,
    },
    Step {
        name: "clippy",
        covers: "all targets, warnings denied",
        run: clippy,
    },
    Step {
        name: "check",
        covers: "the compiler's type check and build of all targets, which the later steps use",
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
        run: |shell| sanitize(shell, Sanitizer::Asan, &["--run-once", "--vary-flags"]),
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
    let outcomes = if names.is_empty() {
        run_in_two_lanes(shell)?
    } else {
        steps.iter().map(|step| step.outcome(shell)).collect()
    };
    println!();
    for (Step { name, covers, .. }, (passed, seconds)) in steps.iter().zip(&outcomes) {
        let verdict = if *passed { "passed" } else { "FAILED" };
        println!("{verdict}  {name:<9}{seconds:>4} s  {covers}");
    }
    Ok(ExitCode::from(u8::from(
        outcomes.iter().any(|(passed, _)| !passed),
    )))
}

/// Whether a step passed, and how many seconds it took.
type Outcome = (bool, u64);

/// Cargo's steps often leave a core idle, so those on the corpus run beside them, at a lower priority.
fn run_in_two_lanes(shell: &Shell) -> Result<Vec<Outcome>> {
    // The build may replace this program's file, and it then no longer knows its path.
    let xtask = env::current_exe()?;
    // Both lanes need these.
    packages::install_runtime(shell, &builds::debug(shell)?.offcheck)?;
    let (in_front, aside) = STEPS.split_at(STEPS.len() - STEPS_ON_THE_CORPUS);
    let own_shell = shell.clone();
    let (mut outcomes, reports) = thread::scope(|scope| {
        let lane = scope.spawn(move || {
            let report = |step: &Step| {
                let (name, start) = (step.name, Instant::now());
                let output = cmd!(own_shell, "nice {xtask} test {name}")
                    .ignore_status()
                    .output();
                (output, start.elapsed().as_secs())
            };
            Vec::from_iter(aside.iter().map(report))
        });
        let outcomes = Vec::from_iter(in_front.iter().map(|step| step.outcome(shell)));
        (outcomes, lane.join())
    });
    for (output, seconds) in
        reports.map_err(|_| anyhow!("the steps on the corpus were cut short"))?
    {
        let output = output?;
        io::stderr().write_all(&output.stderr)?;
        io::stdout().write_all(&output.stdout)?;
        outcomes.push((output.status.success(), seconds));
    }
    Ok(outcomes)
}

impl Step {
    fn outcome(&self, shell: &Shell) -> Outcome {
        let (name, start) = (self.name, Instant::now());
        eprintln!("\n== {name}: {}", self.covers);
        let result = (self.run)(shell)
            .inspect_err(|error| eprintln!("xtask: {error:#}\nrerun: cargo xtask test {name}"));
        (result.is_ok(), start.elapsed().as_secs())
    }
}

fn format(shell: &Shell) -> Result<()> {
    packages::install_component(shell, "fmt", "rustfmt")?;
    Ok(cmd!(shell, "cargo fmt --all --check").run()?)
}

fn clippy(shell: &Shell) -> Result<()> {
    packages::install_component(shell, "clippy", "clippy")?;
    Ok(cmd!(
        shell,
        "cargo clippy --workspace --all-targets -- --deny warnings"
    )
    .run()?)
}

fn check(shell: &Shell) -> Result<()> {
    builds::debug(shell).map(drop)
}

fn tests(shell: &Shell) -> Result<()> {
    // The tests of each program also run the others.
    packages::install_runtime(shell, &builds::debug(shell)?.offcheck)?;
    Ok(cmd!(shell, "cargo test --workspace --no-fail-fast").run()?)
}

fn sanitize(shell: &Shell, sanitizer: Sanitizer, selection: &[&str]) -> Result<()> {
    let offcheck = builds::debug(shell)?.offcheck;
    packages::install_runtime(shell, &offcheck)?;
    let offemit = builds::offemit(shell, sanitizer)?;
    let name = sanitizer.name();
    let command = cmd!(
        shell,
        "{offcheck} test --sanitize {name} --candidate {offemit}"
    );
    Ok(command.args(selection).run()?)
}
