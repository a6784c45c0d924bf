//! `offcheck filecheck`: FileCheck's command line and exit status over [`crate::rules`].

mod arguments;
mod dump;

use std::{
    env,
    ffi::OsString,
    fs,
    io::{self, BufWriter, Read, Write},
    os::unix::ffi::OsStrExt,
    path::Path,
    process::ExitCode,
};

use anyhow::{Context, Result, bail};
use arguments::{Arguments, Task};
use dump::{Dump, Filter};

use crate::{
    report::console,
    rules::{Outcome, Rules, lint_ignoring},
};

const PASSED: u8 = 0;
const FAILED: u8 = 1;
const NOT_DONE: u8 = 2;
const FAILURES_SHOWN: usize = 10;

/// Runs the command on the words that follow its name.
pub fn run(words: Vec<OsString>) -> ExitCode {
    let mut log = BufWriter::new(Log);
    let status = match with_environment(words).and_then(Arguments::parse) {
        Ok(arguments) => perform(&arguments, &mut log).map_err(|error| (error, NOT_DONE)),
        // FileCheck exits with 1 for a bad command line.
        Err(error) => Err((error, FAILED)),
    };
    ExitCode::from(status.unwrap_or_else(|(error, status)| {
        let _ = writeln!(log, "error: {error:#}");
        status
    }))
}

/// Standard error, which FileCheck reports on. Closing it must not change the verdict.
struct Log;

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(io::stderr().write(bytes).unwrap_or(bytes.len()))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn with_environment(words: Vec<OsString>) -> Result<Vec<OsString>> {
    let preset = env::var_os("FILECHECK_OPTS").unwrap_or_default();
    Ok([
        arguments::split(preset.as_bytes()).context("FILECHECK_OPTS")?,
        words,
    ]
    .concat())
}

fn perform(arguments: &Arguments, log: &mut impl Write) -> Result<u8> {
    let notice = match arguments.task {
        Task::Help => include_str!("help.txt"),
        Task::Version => concat!(
            "offcheck filecheck ",
            env!("CARGO_PKG_VERSION"),
            ", compatible with FileCheck 22\n"
        ),
        _ if arguments.dump == Dump::Help => dump::HELP,
        _ => "",
    };
    if !notice.is_empty() {
        console::print_verbatim(notice.as_bytes())?;
        return Ok(PASSED);
    }
    if arguments.check_files.is_empty() {
        bail!("no check file was named; see --help");
    }
    let mut status = PASSED;
    for path in &arguments.check_files {
        let (name, text) = read(path, "check file")?;
        if arguments.task != Task::Check {
            status = status.max(lint(arguments, &name, &text, log)?);
        }
        if arguments.task != Task::Lint {
            status = status.max(check(arguments, &name, &text, log)?);
        }
    }
    Ok(status)
}

/// Returns the name that messages use, and the contents.
fn read(path: &Path, role: &str) -> Result<(String, Vec<u8>)> {
    let (name, contents) = if path == Path::new("-") {
        let mut contents = Vec::new();
        (
            "<stdin>".to_owned(),
            io::stdin().read_to_end(&mut contents).map(|_| contents),
        )
    } else {
        (path.display().to_string(), fs::read(path))
    };
    let contents = contents.with_context(|| format!("cannot read the {role} {name}"))?;
    Ok((name, contents))
}

fn lint(arguments: &Arguments, name: &str, text: &[u8], log: &mut impl Write) -> Result<u8> {
    let options = &arguments.options;
    let mut enabled: Vec<_> = options.checks().into_iter().map(str::to_owned).collect();
    // Nothing runs under `--lint-only`, so the default prefix is left to the RUN lines.
    if arguments.task == Task::Lint && memchr::memmem::find(text, b"RUN:").is_some() {
        enabled.clone_from(&options.check_prefixes);
    }
    let lints = lint_ignoring(text, &enabled, &options.comments());
    for lint in &lints {
        writeln!(
            log,
            "{name}:{}:{}: error: {}",
            lint.line, lint.column, lint.message
        )?;
    }
    Ok(if lints.is_empty() { PASSED } else { FAILED })
}

fn check(arguments: &Arguments, name: &str, text: &[u8], log: &mut impl Write) -> Result<u8> {
    let rules = match Rules::parse(name, text, &arguments.options) {
        Ok(rules) => rules,
        Err(error) => {
            writeln!(log, "{error}")?;
            return Ok(error.exit_status);
        }
    };
    for warning in rules.warnings() {
        writeln!(log, "warning: {warning}")?;
    }
    log.flush()?;
    let (input_name, input) = read(
        arguments.input_file.as_deref().unwrap_or(Path::new("-")),
        "input",
    )?;
    if input.is_empty() && !arguments.allow_empty {
        let other = if arguments.task == Task::LintAndCheck {
            ", and --lint-only needs no input"
        } else {
            ""
        };
        bail!("the input {input_name} is empty; --allow-empty accepts that{other}");
    }
    let outcome = if arguments.verbose {
        rules.trace(&input_name, &input)
    } else {
        let mut outcome = Outcome::default();
        outcome.failures = rules.check(&input_name, &input);
        outcome
    };

    let failures = &outcome.failures;
    let dumps =
        arguments.dump == Dump::Always || arguments.dump == Dump::Fail && !failures.is_empty();
    for found in outcome.matches.iter().filter(|_| !dumps) {
        writeln!(
            log,
            "{name}:{}: remark: {}: matched at {input_name}:{}",
            found.line, found.directive, found.input_line
        )?;
    }
    for failure in failures.iter().take(FAILURES_SHOWN) {
        writeln!(log, "{failure}")?;
    }
    if failures.len() > FAILURES_SHOWN {
        writeln!(
            log,
            "and {} more blocks failed",
            failures.len() - FAILURES_SHOWN
        )?;
    }
    if dumps {
        let usual = if arguments.dump == Dump::Always {
            Filter::All
        } else {
            Filter::Error
        };
        dump::write(
            log,
            &input,
            &outcome,
            arguments.dump_filter.unwrap_or(usual),
            arguments.dump_context.unwrap_or(5),
        )?;
    }
    Ok(match failures.last() {
        None => PASSED,
        Some(failure) if failure.gave_up => NOT_DONE,
        Some(_) => FAILED,
    })
}
