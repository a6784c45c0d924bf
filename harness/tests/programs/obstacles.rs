//! What keeps a program from being judged is no fault of its compiler.

use std::{fs, process::Command};

use walkdir::WalkDir;

use crate::project::{Project, SIMPLE};

const ON_GPU: &str = "--toolchain clang-22 --device nvptx64 --no-cache";

#[test]
fn a_limit_of_the_stand_in_runtime_is_a_skip() {
    let kernel = |statement| format!("k = 1\n!$omp target\n{statement}\n!$omp end target\nend\n");
    let project = Project::with(&[
        ("does_not_link.f90", &kernel("print '(i0)', k")),
        ("stops.f90", &kernel("write (0, *) k")),
    ]);
    let diff = "diff . --run --device nvptx64 --candidate flang-22";
    project
        .run(&format!("{diff} --allow simulator"))
        .exits(0)
        .says("2 skipped");
}

#[test]
fn a_killed_compiler_is_an_error() {
    let project = Project::with(&[("x.c", SIMPLE)]);
    project.patch_clang("case \"$*\" in *-cc1*x.c*) kill -9 $$;; esac");
    project
        .run("diff x.c --candidate ./patched")
        .exits(2)
        .says("the machine failed")
        .never_says("crashed");
}

#[test]
fn a_comma_in_the_scratch_folder_is_an_error() {
    let project = Project::with(&[("x.c", SIMPLE), ("a,b/empty", "")]);
    let folder = project.path("a,b").display().to_string();
    project
        .run_with(&[("TMPDIR", &folder)], "diff x.c --run --device x86_64")
        .exits(2)
        .says("its path has a comma");
}

#[test]
fn the_simulators_cache_mends_itself() {
    let project = Project::with(&[("x.c", &format!("//@ run\n{SIMPLE}"))]);
    let cache = project.path(".cache");
    let offgpu = std::path::Path::new(env!("CARGO_BIN_EXE_offcheck")).with_file_name("offgpu");
    let filled = Command::new(offgpu)
        .args(["run", "--", "true"])
        .env("XDG_CACHE_HOME", &cache)
        .output();
    assert!(filled.unwrap().status.success());
    for entry in WalkDir::new(&cache).into_iter().flatten() {
        if entry.file_name() == "libcuda.so.1" {
            fs::remove_file(entry.path()).unwrap();
        }
    }
    let cache = cache.display().to_string();
    project
        .run_with(&[("XDG_CACHE_HOME", &cache)], &format!("test x.c {ON_GPU}"))
        .exits(0);
}
