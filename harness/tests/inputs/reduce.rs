//! Reducing, through the real C-Vise.

use std::{fs::File, process::Stdio, thread, time::Duration};

use rustix::process::{Pid, Signal, kill_process};

use crate::{
    listing,
    project::{Project, SIMPLE},
    shell,
};

const UNWRITTEN: &str = include_str!("../findings/unwritten_result.c");
const CUDA_MODE: &str = r#"set -- -fopenmp-cuda-mode "$@""#;
const ON_THE_GPU: &str = "--run --device nvptx64 --candidate ./patched --reference clang-22";
const NOISE: &str = "int unrelated(int n) {\n  return n * 2;\n}\n";

/// Reduces `src/a.c` to `out/small.c`, and gives that. A second job would try variants ahead, and
/// throw most of them away.
#[track_caller]
fn reduce(project: &Project, options: &str) -> String {
    let before = listing(project, "src");
    project
        .run(&format!("reduce src/a.c -o out/small.c -j 1 {options}"))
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
        &format!("{toolchains} --device x86_64 --fact 'kept section' --keep work -- -DTYPE=long"),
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
fn a_log_shows_the_size_and_ctrl_c_keeps_the_smallest_file_so_far() {
    let noise: String = (0..40)
        .map(|number| format!("int kept{number};\n#pragma omp declare target(kept{number})\n"))
        .collect();
    let source =
        format!("{noise}char bytes[__BIGGEST_ALIGNMENT__];\n#pragma omp declare target(bytes)\n");
    let project = Project::with(&[("a.c", &source)]);
    let mut command = project.command("reduce a.c -o small.c --thorough --device nvptx64 -j 1");
    let mut offcheck = command
        .stdout(Stdio::null())
        .stderr(File::create(project.path("log")).unwrap())
        .spawn()
        .unwrap();
    while !project.read("log").contains("the file now has ") {
        assert_eq!(offcheck.try_wait().unwrap(), None);
        thread::sleep(Duration::from_millis(20));
    }
    kill_process(Pid::from_child(&offcheck), Signal::INT).unwrap();
    assert_eq!(offcheck.wait().unwrap().code(), Some(130));
    assert!(project.read("small.c").len() < source.len());
    project.run("audit small.c").exits(1).says("bytes");
}

#[test]
fn refuses_a_gpu_program_whose_host_prints_unwritten_memory() {
    let never_set = UNWRITTEN
        .replace("map(from", "map(tofrom")
        .replace("out[2] = {0, 0}", "out[2]");
    for (source, finder) in [
        (UNWRITTEN, "on nvptx64, offgpu"),
        (&never_set, "on x86_64, valgrind"),
    ] {
        let project = Project::with(&[("a.c", source)]);
        project.patch_clang(CUDA_MODE);
        project
            .run(&format!("reduce a.c -o small.c {ON_THE_GPU}"))
            .exits(2)
            .says("the file itself may be at fault")
            .says(&format!(
                "{finder} finds a fault in the program of clang-22"
            ));
    }
}

#[test]
#[ignore = "runs valgrind for each variant, so `cargo xtask gate` runs it"]
fn a_variant_of_a_gpu_program_must_be_well_defined() {
    let project = Project::with(&[("a.c", include_str!("../findings/shared_local.c"))]);
    project.patch_clang(CUDA_MODE);
    project
        .run(&format!(
            "reduce a.c -o small.c {ON_THE_GPU} --keep work --time 1"
        ))
        .says("keeping, on nvptx64");
    let sound = UNWRITTEN.replace("map(from", "map(tofrom");
    let printing = |values| sound.replace("out[0], out[1]);", values);
    for (variant, status) in [
        (sound.clone(), 0),
        (UNWRITTEN.to_owned(), 1),
        (sound.replace("out[2] = {0, 0}", "out[2]"), 1),
        (printing("out[0], out[out[0] - 62]);"), 1),
        (printing("out[0], (int)(long)&out);"), 1),
    ] {
        project.write("work/case.c", &variant);
        let said = shell(
            &project,
            "cd work; ./predicate.sh || status=$?; echo ${status-0}",
        );
        assert_eq!(said, format!("{status}\n"), "{variant}");
    }
}
