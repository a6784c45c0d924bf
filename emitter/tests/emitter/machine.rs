//! Closed pipes, full disks and signals.

use std::{
    fs::{self, File},
    io::{self, Read},
    os::unix::{
        fs::symlink,
        process::{CommandExt, ExitStatusExt},
    },
    process::{Child, Stdio},
};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::support::{Scratch, text};

const SOURCE: &str = "int main() {\n  int unused;\n#pragma omp target\n  ;\n}\n";

/// A folder with the source, an empty `tmp`, and a front end `./cc` that runs this script first.
fn with_front_end(script: &str) -> Scratch {
    let script = format!("#!/bin/sh\n{script}\nexec clang-22 \"$@\"\n");
    let scratch = Scratch::with(&[("x.c", SOURCE), ("script", &script)]);
    // A file that this process wrote may still be open in another test's child, and cannot be run.
    scratch.run("install script cc");
    scratch.run("mkdir tmp");
    scratch
}

#[test]
fn closed_streams_change_neither_the_result_nor_the_status() {
    let scratch = Scratch::with(&[("x.c", SOURCE)]);
    for (status, arguments) in [
        (0, "--help"),
        (0, "x.c -Wall --emit host-ir"),
        (0, "x.c -Wall -fsyntax-only"),
        (0, "x.c -E"),
        (0, "x.c -Wall -v -o x"),
        (1, "x.c -Wall -Werror -c"),
        (2, "x.c -S"),
    ] {
        let (_, closed) = io::pipe().unwrap();
        let mut command = scratch.command(&format!("offemit {arguments}"));
        command.stdout(closed.try_clone().unwrap()).stderr(closed);
        assert_eq!(
            command.status().unwrap().code(),
            Some(status),
            "{arguments}"
        );
    }
    assert_eq!(scratch.launches("./x"), 1);
}

#[test]
fn a_full_disk_is_status_2_whichever_tool_meets_it() {
    let scratch = Scratch::with(&[("x.c", SOURCE)]);
    for arguments in [
        "--emit host-ir -o full",
        "--emit host-ir -MD -MF full",
        "-E -o full",
        "-c -o full",
        "-c -fcolor-diagnostics -o full",
        "-o full",
    ] {
        // A tool that fails removes its output, which must not be the device itself.
        let _ = symlink("/dev/full", scratch.path("full"));
        let message = scratch.fail(2, &format!("offemit x.c {arguments}"));
        assert!(message.contains("No space left on device"), "{message}");
    }
    let message = scratch.fail(2, "env TMPDIR=missing offemit x.c");
    assert!(
        message.contains("cannot create a temporary folder"),
        "{message}"
    );
}

#[test]
fn a_source_that_speaks_of_a_full_disk_is_still_in_error() {
    let scratch = Scratch::with(&[("x.c", "#error write: No space left on device\n")]);
    for flags in [
        "",
        "-fcolor-diagnostics",
        "-fno-diagnostics-show-line-numbers",
    ] {
        scratch.fail(1, &format!("offemit x.c -c {flags}"));
    }
}

#[test]
fn a_front_end_that_is_killed_has_not_crashed() {
    let scratch = with_front_end("kill -KILL $$");
    let message = scratch.fail(2, "env OFFEMIT_CLANG=./cc offemit x.c --emit host-ir");
    assert!(message.contains("SIGKILL"), "{message}");
}

/// Starts a build whose link makes a temporary file, and starts a child that waits for the FIFO
/// `go`. Returns once it has, with a FIFO that reaches its end when the link's processes are gone.
fn stuck_in_the_link(launcher: &str, prelude: &str) -> (Scratch, Child, File) {
    let scratch = with_front_end(&format!(
        "case $* in *--offload-link*) {prelude} mktemp; (read line < go) 3> alive;; esac"
    ));
    scratch.run("mkfifo alive go");
    let child = scratch
        .command(&format!("env --default-signal {launcher} offemit x.c -o x"))
        .env("OFFEMIT_CLANG", "./cc")
        .env("TMPDIR", scratch.path("tmp"))
        .process_group(0)
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let alive = File::open(scratch.path("alive")).unwrap();
    (scratch, child, alive)
}

#[test]
fn a_signal_ends_every_child_and_leaves_no_temporary_file() {
    let to_process = kill_process as fn(Pid, Signal) -> _;
    for (signal, send, prelude) in [
        (Signal::INT, kill_process_group as fn(Pid, Signal) -> _, ""),
        (Signal::HUP, to_process, ""),
        (Signal::QUIT, to_process, ""),
        (Signal::TERM, to_process, ""),
        (Signal::TERM, to_process, "trap '' TERM;"),
        (Signal::KILL, to_process, ""),
        (Signal::KILL, kill_process_group, ""),
    ] {
        let (scratch, child, mut alive) = stuck_in_the_link("prlimit --core=0", prelude);
        send(Pid::from_child(&child), signal).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.signal(), Some(signal.as_raw()));
        assert_eq!(text(&output.stderr), "");
        if signal != Signal::KILL {
            assert_eq!(fs::read_dir(scratch.path("tmp")).unwrap().count(), 0);
        }
        alive.read_to_end(&mut Vec::new()).unwrap();
    }
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let (scratch, mut child, _alive) = stuck_in_the_link("--ignore-signal=HUP", "");
    kill_process(Pid::from_child(&child), Signal::HUP).unwrap();
    scratch.write("go", "\n");
    assert!(child.wait().unwrap().success());
}
