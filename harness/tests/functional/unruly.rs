//! Compilers that crash or hang, signals, closed pipes and full disks.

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
fn no_signal_leaves_a_process_a_file_or_the_last_report() {
    for signal in [Signal::INT, Signal::QUIT, Signal::KILL] {
        let project = hanging();
        let diff = |file: &str| {
            format!("diff {file} --candidate ./patched --device x86_64 --report r.json")
        };
        project.run(&diff("fine.c")).exits(0);
        let mut command = project.command(&diff("hang.c"));
        let mut offcheck = command
            .env("TMPDIR", project.path("scratch"))
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        eventually("the hang", || project.path("pid").exists());
        kill_process(Pid::from_child(&offcheck), signal).unwrap();
        // A shell without job control makes its background commands ignore SIGQUIT.
        if signal == Signal::QUIT {
            sleep(Duration::from_millis(200));
            offcheck.kill().unwrap();
        }
        let status = offcheck.wait().unwrap().code();
        let is_tidy = || fs::read_dir(project.path("scratch")).unwrap().count() == 1;
        if signal == Signal::INT {
            assert_eq!((status, is_tidy()), (Some(130), true));
        }
        await_death_of_child(&project);
        eventually("the removal of the scratch folder", is_tidy);
        project
            .run("merge r.json")
            .exits(2)
            .says("the run did not finish");
    }
}

#[test]
fn a_closed_pipe_changes_neither_the_status_nor_the_report() {
    let project = Project::with(&[("x.c", SIMPLE)]);
    for (arguments, status) in [
        (
            "diff x.c --candidate clang-22 --device x86_64 -v --report r.json",
            0,
        ),
        ("diff absent.c", 2),
        ("diff --no-such-option", 2),
        ("show x.c --device x86_64", 0),
        ("filecheck --help", 0),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ended = project
            .command(arguments)
            .stdout(writer.try_clone().unwrap())
            .stderr(writer)
            .status();
        assert_eq!(ended.unwrap().code(), Some(status), "{arguments}");
    }
    project.run("merge r.json").exits(0).says("1 passed");
}

#[test]
fn a_full_disk_is_an_error_and_no_finding() {
    let project = Project::with(&[
        ("x.c", SIMPLE),
        ("quoted.c", "int x = \"No space left on device\" +;\n"),
    ]);
    project.patch_clang(r#"case "$*" in *-main-file-name*) set -- "$@" -o /dev/full;; esac"#);
    let diff = "diff --candidate ./patched --device x86_64";
    project
        .run(&format!("{diff} x.c"))
        .exits(2)
        .says("the machine failed")
        .says("No space left on device")
        .never_says("error[");
    project.run(&format!("{diff} x.c --bisect-run")).exits(125);
    project
        .run(&format!("{diff} quoted.c"))
        .exits(2)
        .says("no toolchain compiles the file");
}
