//! Whole campaigns: what they find, whom they blame, and what they leave behind.

use std::{fs, process::Stdio, thread, time::Duration};

use rustix::process::{Pid, Signal, kill_process};

use crate::project::Project;

fn only_case(project: &Project) -> String {
    let files = fs::read_dir(project.path("found"))
        .unwrap()
        .map(|file| file.unwrap().path());
    let cases: Vec<_> = files
        .filter(|path| !path.ends_with("faults.toml"))
        .collect();
    assert_eq!(cases.len(), 1, "{cases:?}");
    fs::read_to_string(&cases[0]).unwrap()
}

fn with_known_faults() -> Project {
    Project::with(&[("known.toml", include_str!("../../../ci/faults.toml"))])
}

#[test]
fn a_short_campaign_of_each_profile_finds_nothing_new() {
    for options in [
        "--profile entries --toolchain offemit --seed 10 --tests 8",
        "--profile maps --toolchain offemit --tests 10",
        "--profile parallel --toolchain offemit --tests 18",
        "--profile parallel --toolchain offemit --seed 5 --tests 6",
        "--profile units --toolchain offemit --device nvptx64 --tests 4",
        "--profile fortran --seed 4 --tests 12",
    ] {
        with_known_faults()
            .run(&format!(
                "fuzz {options} --count 1 --known known.toml --out found"
            ))
            .exits(0)
            .says(": 1 passed\n");
    }
}

#[test]
fn shards_share_out_the_seeds_of_all_profiles() {
    let project = Project::with(&[]);
    project
        .run("fuzz --seed 3 --count 4 --shard 2/2 --generate-only --out part")
        .exits(0);
    let mut names: Vec<_> = fs::read_dir(project.path("part"))
        .unwrap()
        .map(|file| file.unwrap().file_name())
        .collect();
    names.sort();
    assert_eq!(names, ["seed_4.f90", "seed_6.cpp"]);
    assert!(
        project
            .read("part/seed_6.cpp")
            .contains("of the profile maps")
    );
}

/// The patch copies no scalar back, in the programs that are built for the GPU.
#[test]
fn a_fault_that_only_one_compiler_has_on_the_gpu_is_blamed_on_it() {
    let project = with_known_faults();
    project.patch_clang(r#"case "$*" in *sm_70*-latomic*) set -- "$@" -Dtofrom=to;; esac"#);
    let options =
        "--profile parallel --toolchain ./patched --seed 23 --count 1 --tests 1 --out found";
    project
        .run(&format!("fuzz {options} --known known.toml"))
        .exits(1)
        .says("fault of ./patched: its program computes a wrong result")
        .says("blame: it passes with ./patched on x86_64; passes with offemit:22 on nvptx64");
}

/// The patch rejects only the first program that it sees.
#[test]
fn a_failure_that_no_edit_keeps_is_saved_unshrunk() {
    let project = Project::with(&[]);
    let [first, calls] = ["first", "calls"].map(|name| project.path(name).display().to_string());
    project.patch_clang(&format!(
        r#"for file; do case $file in *program*.cpp)
            echo >> {calls}; test -e {first} || cp $file {first}
            cmp -s $file {first} && echo 'error: no' >&2 && exit 1;;
        esac; done"#
    ));
    let options = "--profile maps --toolchain ./patched --device x86_64 --no-run --count 1";
    project
        .run(&format!("fuzz {options} --tests 4 --out found"))
        .exits(1)
        .says("it does not always fail");
    assert!(project.read("calls").len() < 200);
}

#[test]
fn a_fault_of_clang_is_shrunk_to_a_case_that_the_corpus_accepts() {
    let project = Project::with(&[("offcheck.toml", "version = 1\n")]);
    let fuzz = "fuzz --profile entries --seed 62 --count 1 --device x86_64";
    project
        .run(&format!("{fuzz} --tests 1 --out found"))
        .exits(1)
        .says_once("fault of the reference clang-22: rejects valid code")
        .says("long declare-target array with a partial initializer")
        .says("the candidate offemit: 1 of 1 test passed\n")
        .says("the reference clang-22: 0 of 1 test passed, 1 failed\n");
    assert!(only_case(&project).lines().count() < 30);
    project.run("test found --bless").exits(0).says("1 known");
    project
        .run(&format!(
            "{fuzz} --tests 1 --no-run --known found/faults.toml --out more"
        ))
        .exits(2)
        .says("the candidate offemit: 1 of 1 test passed\n")
        .says(
            "clang-22: 0 of 1 test passed, 1 left out\n  1 left out for reference_compile_62.cpp",
        );
}

#[test]
fn the_default_profile_leaves_out_those_that_the_options_do_not_suit() {
    Project::with(&[])
        .run("fuzz --toolchain clang-22 --device x86_64 --no-run --seed 20 --count 1 --tests 1 --out found")
        .exits(0)
        .says_once(" is left out")
        .says("the profile fortran is left out");
}

/// The patch copies nothing back, which no look at the IR can show.
#[test]
fn a_wrong_result_is_blamed_on_the_candidate_and_kept_after_ctrl_c() {
    let project = Project::with(&[]);
    project.patch_clang(
        r#"case "$*" in *-latomic*)
             set -- "$@" -Dfrom=to -Dtofrom=to
             test -e "$0.built" && { touch "$0.shrinking"; sleep 600; }
             touch "$0.built";;
           esac"#,
    );
    let mut command = project
        .command("fuzz --profile entries --candidate ./patched --seed 20 --count 1 --tests 1 --device x86_64 --out found");
    let mut offcheck = command
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    while !project.path("patched.shrinking").exists() && offcheck.try_wait().unwrap().is_none() {
        thread::sleep(Duration::from_millis(50));
    }
    let _ = kill_process(Pid::from_child(&offcheck), Signal::INT);
    let output = offcheck.wait_with_output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(130), "{report}");
    for line in [
        "fault of the candidate ./patched: its program computes a wrong result",
        "audit: found nothing",
    ] {
        assert!(report.contains(line), "{report}");
    }
    assert!(only_case(&project).contains("before it was shrunk"));
}

#[test]
fn what_cannot_be_done_is_refused() {
    let project = Project::with(&[("file", "")]);
    for (arguments, message) in [
        ("--out file", "cannot create the folder file"),
        ("--out o --count 0", "--count"),
        (
            "--out o --seed 18446744073709551615 --count 2",
            "largest seed",
        ),
        ("--out o --device amdgcn", "pass --no-run"),
        (
            "--out o --known file",
            "cannot read the known faults in file",
        ),
        ("--out o --count 1 --shard 2/2", "has none of the seeds"),
        (
            "--out o --profile fortran --toolchain clang-22",
            "does not read Fortran",
        ),
        ("--out o --toolchain clang-16", "has no offload runtime"),
        (
            "--out o --profile maps --toolchain flang-22",
            "does not read C++",
        ),
    ] {
        project
            .run(&format!("fuzz {arguments}"))
            .exits(2)
            .says(message);
    }
}
