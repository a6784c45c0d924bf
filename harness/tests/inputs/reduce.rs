//! Reducing, through the real C-Vise.

use std::{process::Stdio, thread, time::Duration};

use rustix::process::{Pid, Signal, kill_process};

use crate::{
    listing,
    project::{Project, SIMPLE},
    shell,
};

const NOISE: &str = "int unrelated(int n) {\n  return n * 2;\n}\n";

/// Reduces `src/a.c` to `out/small.c`, and gives that.
#[track_caller]
fn reduce(project: &Project, options: &str) -> String {
    let before = listing(project, "src");
    project
        .run(&format!("reduce src/a.c -o out/small.c {options}"))
        .exits(0);
    assert_eq!(listing(project, "src"), before);
    let small = project.read("out/small.c");
    assert!(!small.contains("unrelated"), "{small}");
    small
}

#[test]
fn keeps_a_difference_and_takes_in_the_headers_and_flags() {
    let project = Project::with(&[
        (
            "src/a.c",
            &format!("//@ flags: -Iinclude\r\n{NOISE}#include <kept.h>\r\n"),
        ),
        (
            "src/include/kept.h",
            "#pragma once\nTYPE kept;\n#pragma omp declare target(kept)\n",
        ),
    ]);
    let toolchains = "--candidate clang-22 --reference clang-19";
    reduce(
        &project,
        &format!("{toolchains} --fact 'kept section' --keep work -- -DTYPE=long"),
    );
    shell(
        &project,
        "rm -r src; cp -r work elsewhere; rm -r work; cd elsewhere; ./predicate.sh; : > case.c; if ./predicate.sh; then exit 1; fi",
    );
    project
        .run(&format!("diff out/small.c {toolchains}"))
        .exits(1)
        .says("the entry section changed");
}

#[test]
fn keeps_an_audit_error_as_a_case_that_a_corpus_accepts() {
    let source =
        format!("{NOISE}char bytes[__BIGGEST_ALIGNMENT__];\n#pragma omp declare target(bytes)\n");
    let project = Project::with(&[("src/a.c", &source)]);
    let small = reduce(&project, "");
    assert!(small.contains("//@ devices: nvptx64"), "{small}");
    project.run("audit out/small.c").exits(1).says("bytes");
    project
        .run("test out/small.c --candidate clang-22")
        .exits(0);
}

#[test]
fn keeps_the_same_crash() {
    let source =
        format!("#pragma clang __debug llvm_fatal_error\n{NOISE}#pragma clang __debug crash\n");
    let project = Project::with(&[("src/a.c", &source)]);
    let small = reduce(&project, "--toolchain clang-22 --device x86_64");
    assert!(
        small.contains("llvm_fatal_error") && !small.contains("__debug crash"),
        "{small}"
    );
    project
        .run("test out/small.c --candidate clang-22")
        .exits(0);
}

#[test]
fn refuses_what_it_cannot_do() {
    let project = Project::with(&[("a.c", SIMPLE)]);
    for (options, message) in [
        (
            "-o b.c --toolchain clang-22",
            "has no difference, audit error or crash to keep; if its program gives a wrong result, pass --run",
        ),
        (
            "-o b.c --candidate clang-19 --fact nothing",
            "among them are",
        ),
        ("-o ./a.c", "is the original"),
        ("-o b.cpp", "the case is C"),
    ] {
        project
            .run(&format!("reduce a.c --device x86_64 {options}"))
            .exits(2)
            .says(message);
    }
    assert_eq!(project.read("a.c"), SIMPLE);
    assert!(!project.path("b.c").exists());
}

#[test]
fn ctrl_c_keeps_the_smallest_file_so_far() {
    let noise: String = (0..400)
        .map(|number| format!("int kept{number};\n#pragma omp declare target(kept{number})\n"))
        .collect();
    let source =
        format!("{noise}char bytes[__BIGGEST_ALIGNMENT__];\n#pragma omp declare target(bytes)\n");
    let project = Project::with(&[("a.c", &source)]);
    let mut command =
        project.command("reduce a.c -o small.c --thorough --device nvptx64 --keep work");
    let mut offcheck = command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let has_shrunk = || {
        project
            .path("work/case.c")
            .metadata()
            .is_ok_and(|copy| (1..source.len() as u64 / 2).contains(&copy.len()))
    };
    while !has_shrunk() {
        assert_eq!(offcheck.try_wait().unwrap(), None);
        thread::sleep(Duration::from_millis(20));
    }
    kill_process(Pid::from_child(&offcheck), Signal::INT).unwrap();
    assert_eq!(offcheck.wait().unwrap().code(), Some(130));
    assert!(project.read("small.c").len() < source.len());
    project.run("audit small.c").exits(1).says("bytes");
}
