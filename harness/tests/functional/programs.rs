//! `--run`, and sanitizing the offloaded program.

use crate::project::{Project, SIMPLE};

#[test]
fn output_status_and_trace_are_compared() {
    let source = "#include <stdio.h>\n#ifndef N\n#define N 1\n#endif\n\
        int main(void) {\n int a[4] = {0};\n#pragma omp target map(a[0:N])\n a[0] = N;\n printf(\"%d\\n\", a[0]);\n return N - 1;\n}\n";
    let project = Project::with(&[("x.c", source)]);
    project.patch_clang("set -- \"$@\" -DN=2");
    project
        .run("diff x.c --run --candidate ./patched --device x86_64")
        .exits(1)
        .says("end differently")
        .says("different output")
        .says("+copy 8 bytes from host to device");
}

#[test]
fn a_program_that_stays_on_the_host_has_not_passed() {
    let project = Project::with(&[(
        "x.c",
        &format!("//@ run\n{}", SIMPLE.replace("map(", "if(seen) map(")),
    )]);
    project
        .run("test x.c --candidate clang-22 --device x86_64")
        .exits(1)
        .says("launched no kernel");
}

#[test]
fn a_toolchain_without_a_runtime_is_a_skip_unless_allowed() {
    let project = Project::with(&[("x.c", SIMPLE)]);
    let command = "diff x.c --run --candidate clang-16 --reference clang-16 --device x86_64";
    project.run(command).exits(2).says("has no offload runtime");
    project
        .run(&format!("{command} --allow run"))
        .exits(0)
        .says("1 skipped");
}

#[test]
fn run_once_says_that_it_left_out_a_reference() {
    Project::with(&[("x.c", &format!("//@ run\n{SIMPLE}"))])
        .with_installed("--runtime 16")
        .run("test x.c --run-once --reference clang-22 --reference clang-16 --device x86_64")
        .exits(0)
        .says("1 case ran on the x86_64 device")
        .says("1 case ran with only some of the references");
}

#[test]
fn varied_flags_reach_the_candidate_and_a_failure_names_them() {
    let source = "//@ run\nint level;\n#pragma omp declare target to(level)\nint main(void) {\n\
        #if defined __OPTIMIZE__ && defined FRAGILE\n  level = 1;\n#endif\n\
        #pragma omp target map(always, tofrom : level)\n  level *= 2;\n  return level;\n}\n";
    let project = Project::with(&[("x.c", source)]);
    let command = "test x.c --toolchain clang-22 --device x86_64";
    project.run(&format!("{command} -- -DFRAGILE")).exits(0);
    // This round optimizes, and asks for a version of OpenMP that lacks the `to` clause.
    let varied = format!("{command} --vary-flags=1");
    project.run(&varied).exits(0);
    project
        .run(&format!("{varied} -- -DFRAGILE"))
        .exits(1)
        .says("--vary-flags added -O")
        .says("--vary-flags=1");
    // No other rejection is a reason to try the older version.
    let older = "#if _OPENMP > 202011\n#error too new\n#endif\n";
    project.write("x.c", &format!("//@ run\n{older}{SIMPLE}"));
    project.run(&varied).exits(1).says("too new");
}

#[test]
fn asan_catches_an_overflow_in_a_kernel() {
    let source = "int main(void) {\n int a[8] = {0}, *p = a;\n#pragma omp target map(p[0:4])\n p[4] = 1;\n}\n";
    Project::with(&[("x.c", source)])
        .run("diff x.c --run --sanitize asan --candidate clang-22 --device x86_64")
        .exits(1)
        .says("heap-buffer-overflow")
        .says("x.c:4")
        .says("not checked: clang-22 was built without ASan");
}

#[test]
fn asan_catches_a_use_after_unmapping() {
    let source = "int main(void) {\n int a[8] = {0}, *p = a, *stale, seen;\n\
        #pragma omp target data map(p[0:8]) use_device_ptr(p)\n stale = p;\n\
        #pragma omp target is_device_ptr(stale) map(from: seen)\n seen = stale[4];\n}\n";
    Project::with(&[("x.c", source)])
        .run("diff x.c --run --sanitize asan --candidate clang-22 --device x86_64")
        .exits(1)
        .says("heap-use-after-free")
        .says("freed by thread");
}

#[test]
fn valgrind_reports_an_unwritten_scalar_and_not_the_padding_of_a_written_one() {
    let source = "int main(void) {\n int zero = 0, unwritten, seen = 0;\n\
        #pragma omp target parallel num_threads(2) firstprivate(zero) map(seen)\n if (zero) seen = 1;\n\
        #pragma omp target parallel num_threads(2) map(alloc: unwritten) map(seen)\n if (unwritten) seen = 0;\n}\n";
    let ran = Project::with(&[("x.c", source)])
        .run("diff x.c --run --sanitize valgrind --device x86_64 --timeout 120")
        .exits(1)
        .says("x.c:6");
    assert!(!ran.text.contains("x.c:3"), "{}", ran.text);
}
