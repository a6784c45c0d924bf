//! Older releases, each on its own runtime.

use crate::{
    project,
    project::{Project, SIMPLE},
};

#[test]
fn bisect_finds_the_release_that_changes_a_result() {
    let project =
        project(&["collapse_triangle.c", "arrow_chain.c"]).with_installed("--runtime 16 19");
    let bisect = |file| {
        project
            .run(&format!(
                "bisect {file} --run --toolchains clang-16,clang-19,clang-22"
            ))
            .exits(0)
    };
    bisect("collapse_triangle.c")
        .says("the result changes in clang-19")
        .says("-10 10\n  +20 0");
    bisect("arrow_chain.c").says("the result changes in clang-22");
}

#[test]
fn the_traces_of_two_releases_agree_whatever_the_library_path_says() {
    let project = Project::with(&[("x.c", SIMPLE)]).with_installed("--runtime 14 19");
    for old in ["clang-14", "clang-19"] {
        project
            .run_with(
                &[("LD_LIBRARY_PATH", "/usr/lib/llvm-22/lib")],
                &format!("diff x.c --run --device x86_64 --reference {old} --candidate clang-22"),
            )
            .says("1 case ran on the x86_64 device")
            .never_says("[run]");
    }
}

#[test]
fn the_runtimes_own_copies_are_not_the_programs() {
    project(&["two_images.c", "indirect_table.c"])
        .with_installed("--runtime 19")
        .run("diff . --run --device nvptx64 --reference clang-19 --candidate clang-22 --contract-only")
        .says("2 cases ran on a simulated")
        .never_says("[run]");
}

#[test]
fn a_check_that_a_release_is_too_old_for_is_named() {
    Project::with(&[("x.c", SIMPLE)])
        .with_installed("--runtime 19")
        .run("diff x.c --run --device nvptx64 --reference clang-19 --candidate clang-19 --sanitize gpu")
        .exits(0)
        .says("unchecked by offgpu: the host's reads and writes");
}

#[test]
fn a_release_that_names_no_kernels_still_proves_who_built_them() {
    let project = Project::with(&[("app/x.c", SIMPLE)]).with_installed("--runtime 14");
    let diff = |build: &str| {
        project.run(&format!("diff app --reference clang-14 --candidate clang-14 --app-build '{build}' --app-run './a.out && echo done'"))
    };
    diff("$CC -fopenmp x.c").exits(0);
    diff("clang-14 -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu -c x.c && $CC x.o")
        .exits(2)
        .says("a kernel ran from x.o, which the toolchain did not compile");
}

#[test]
fn each_release_has_its_own_extensions_header() {
    let source = "#include <ompx.h>\nvoid f(int x) {\n#pragma omp target map(x)\n x = ompx_thread_id_x();\n}\n";
    Project::with(&[("x.c", source)])
        .with_installed("--runtime 19")
        .run("audit x.c --toolchain clang-19 --device nvptx64")
        .exits(0);
}

#[test]
fn a_program_that_loads_another_runtime_is_an_error() {
    let project = Project::with(&[("app/x.c", SIMPLE)]).with_installed("--runtime 19");
    project
        .run("diff app --reference clang-19 --candidate clang-19 --app-build '$CC -fopenmp x.c' --app-run 'LD_PRELOAD=/usr/lib/llvm-22/lib/libomptarget.so ./a.out'")
        .exits(2)
        .says("which is not its toolchain's runtime");
}

#[test]
#[ignore = "takes over a minute, so `cargo xtask gate` runs it"]
fn reduce_keeps_a_wrong_result_and_a_sound_program() {
    let project = project(&["stride_offset.c"]);
    let noise = "int unrelated(int n) { return n * 2; }\n";
    project.write("a.c", &(project.read("stride_offset.c") + noise));
    project
        .run("reduce a.c --run -o small.c")
        .exits(0)
        .says("the programs end differently");
    let small = project.read("small.c");
    assert!(
        small.contains("target update") && !small.contains("unrelated"),
        "{small}"
    );
    project
        .run("diff small.c --run --device x86_64 --reference offemit:22 --candidate clang-22")
        .exits(1)
        .says("error[run]");
}

#[test]
fn reduce_refuses_a_program_that_is_at_fault_itself() {
    let source = "int main(void) {\n int a[2] = {0}, n = 2;\n#pragma omp target map(a)\n a[n] = 1;\n return WRONG;\n}\n";
    let project = Project::with(&[(
        "a.c",
        &format!("#ifndef WRONG\n#define WRONG 0\n#endif\n{source}"),
    )]);
    project.patch_clang("set -- \"$@\" -DWRONG=1");
    project
        .run("reduce a.c --run -o small.c --candidate ./patched --reference clang-22")
        .exits(2)
        .says("the file itself may be at fault")
        .says("heap-buffer-overflow");
}

#[test]
fn offemit_is_a_second_opinion_on_release_19() {
    let project = project(&["arrow_chain.c"]).with_installed("--runtime 19");
    project.write(
        "reductions.c",
        include_str!("../../../corpus/parallel/reductions_of_every_size.c"),
    );
    project.write(
        "shared.c",
        include_str!("../../../corpus/modes/unified_shared_memory.c"),
    );
    project.run("diff shared.c --reference clang-19").exits(0);
    project
        .run("diff reductions.c --reference clang-19 --run --device nvptx64")
        .exits(0)
        .says("1 passed")
        .says("the toolchain's device runtime");
    project
        .run("diff arrow_chain.c --reference clang-19 --run --device x86_64")
        .exits(1)
        .says("the program of the reference clang-19")
        .never_says("the program of the candidate");
}
