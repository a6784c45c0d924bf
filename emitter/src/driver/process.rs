//! Runs a tool so that nothing it starts outlives offemit, and tells when the machine made it fail.

use std::{
    io::{self, IsTerminal, Write},
    os::unix::process::{CommandExt, ExitStatusExt},
    process::{Child, Command, Output, Stdio},
    thread,
};

use anstream::adapter::strip_str;
use libc::{SIGHUP, SIGINT, SIGKILL, SIGTERM, SIGXCPU, SIGXFSZ};

use super::signals::{self, Postponed};
use crate::error::{Error, Result};

/// Runs the command on this standard input, and collects what it prints. The tool's failure is an
/// `Err` only where the source cannot be its cause.
pub(super) fn capture(command: &mut Command, input: &[u8]) -> Result<Output> {
    let tool = command.get_program().display().to_string();
    let postponed = Postponed::new();
    let watchdog = Watchdog::start().map_err(Error::io("run /bin/sh"))?;
    if !input.is_empty() {
        command.stdin(Stdio::piped());
    } else if io::stdin().is_terminal() {
        // A background process group that reads the terminal is stopped.
        command.stdin(Stdio::null());
    }
    let child = command
        .process_group(watchdog.group())
        // GNU ld translates the messages that `machine_fault` looks for.
        .env("LC_ALL", "C")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let output = postponed
        .wait_for(watchdog.group(), || communicate(child?, input))?
        .map_err(Error::io(format!("run {tool}")))?;
    match machine_fault(&output) {
        Some(cause) => Err(Error::Machine { tool, cause }),
        None => Ok(output),
    }
}

fn communicate(mut child: Child, input: &[u8]) -> io::Result<Output> {
    thread::scope(|scope| {
        if let Some(mut stdin) = child.stdin.take() {
            // A child that stops reading has failed, and its status says so.
            thread::Builder::new().spawn_scoped(scope, move || stdin.write_all(input))?;
        }
        child.wait_with_output()
    })
}

/// A shell that leads the tool's process group, and kills the group when its standard input closes.
///
/// The kernel closes that pipe even when offemit gets SIGKILL. `PR_SET_PDEATHSIG` would reach only
/// clang, and not the linker that clang runs.
struct Watchdog(Child);

impl Watchdog {
    fn start() -> io::Result<Self> {
        // The trap gives a tool that ignores SIGTERM one second.
        let script = "trap 'sleep 1; kill -KILL 0' TERM; read -r line; kill -KILL 0";
        Command::new("/bin/sh")
            .args(["-c", script])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map(Self)
    }

    fn group(&self) -> i32 {
        self.0.id() as i32
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        signals::send(self.group(), SIGKILL);
        let _ = self.0.wait();
    }
}

/// What LLVM's tools, the linker and the loader print when the machine fails them.
const MACHINE_FAULTS: [&str; 15] = [
    "No space left on device",
    "Disk quota exceeded",
    "File too large",
    "File size limit exceeded",
    "Input/output error",
    "Too many open files",
    "Cannot allocate memory",
    "LLVM ERROR: out of memory",
    "memory exhausted",
    "IO failure on output stream",
    "unable to open output file",
    "cannot open output file",
    "unable to make temporary file",
    "unable to execute command: Killed",
    "error while loading shared libraries",
];

/// Why a tool failed, if the cause lies in the machine. Its exit status alone does not tell: clang
/// exits with 1, or crashes, on a full disk too.
fn machine_fault(output: &Output) -> Option<String> {
    if output.status.success() {
        return None;
    }
    if let Some(SIGHUP | SIGINT | SIGKILL | SIGTERM | SIGXCPU | SIGXFSZ) = output.status.signal() {
        return Some(output.status.to_string());
    }
    let diagnostics = strip_str(&String::from_utf8_lossy(&output.stderr)).to_string();
    let lines: Vec<_> = diagnostics.lines().collect();
    let names_fault = |&at: &usize| {
        MACHINE_FAULTS.iter().any(|fault| lines[at].contains(fault))
            && !quotes_source(lines[at], lines.get(at + 1).unwrap_or(&""))
    };
    (0..lines.len())
        .find(names_fault)
        .map(|at| lines[at].into())
}

/// Whether a line can hold the user's own words: a diagnostic with a line number, such as that of
/// `#error File too large`, or an excerpt, which has a line number in its margin or a caret below.
fn quotes_source(line: &str, next: &str) -> bool {
    let has_line_number = line
        .split([':', '|'])
        .any(|field| field.trim().parse::<u32>().is_ok());
    let is_underlined = next.trim_start().starts_with(['^', '~']);
    has_line_number && !line.contains("cannot open file '") || is_underlined
}
