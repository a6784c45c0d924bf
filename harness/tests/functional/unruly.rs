//! Compilers that crash or hang, and Ctrl-C.

use std::{fs, process::Stdio, thread::sleep, time::Duration};

use rustix::process::{Pid, Signal, kill_process};

use crate::project::{Project, SIMPLE};

/// A compiler whose child hangs on `hang.c`, and leaves its process id in `pid`.
fn hanging() -> Project {
    let project = Project::with(&[
        ("hang.c", SIMPLE),
        ("fine.c", SIMPLE),
        ("scratch/.keep", ""),
    ]);
    project.patch_clang(
        "case \"$*\" in -cc1*hang.c) sleep 600 & echo $! > pid.new; mv pid.new pid; wait;; esac",
    );
    project
}

fn eventually(what: &str, holds: impl Fn() -> bool) {
    let held = (0..1200).any(|_| {
        sleep(Duration::from_millis(50));
        holds()
    });
    assert!(held, "{what} never happened");
}

fn await_death_of_child(project: &Project) {
    let status = format!("/proc/{}/stat", project.read("pid").trim());
    eventually("the child's end", || {
        fs::read_to_string(&status).map_or(true, |status| status.contains(") Z"))
    });
}

#[test]
fn a_crash_is_a_verdict() {
    let project = Project::with(&[(
        "x.c",
        &format!("#ifdef PATCHED\n#pragma clang __debug crash\n#endif\n{SIMPLE}"),
    )]);
    project.patch_clang("set -- \"$@\" -DPATCHED");
    project
        .run("diff x.c --candidate ./patched --device x86_64")
        .exits(1)
        .says("the candidate ./patched crashed in the host pass")
        .says("1 crashed");
}

#[test]
fn a_hang_is_killed_and_the_run_goes_on() {
    let project = hanging();
    project
        .run("diff . --candidate ./patched --device x86_64 --timeout 5")
        .exits(1)
        .says("the candidate ./patched timed out")
        .says("2 cases: 1 passed, 1 timed out");
    await_death_of_child(&project);
}

#[test]
fn ctrl_c_leaves_no_process_and_no_file() {
    let project = hanging();
    let mut command = project.command("diff hang.c --candidate ./patched --device x86_64");
    let mut offcheck = command
        .env("TMPDIR", project.path("scratch"))
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the hang", || project.path("pid").exists());
    kill_process(Pid::from_child(&offcheck), Signal::INT).unwrap();
    assert_eq!(offcheck.wait().unwrap().code(), Some(130));
    await_death_of_child(&project);
    assert_eq!(fs::read_dir(project.path("scratch")).unwrap().count(), 1);
}
