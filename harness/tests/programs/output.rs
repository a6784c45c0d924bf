//! Output with a time in it, and the options for what else may differ.

use crate::{project, project::Project};

#[test]
fn a_time_does_not_hide_a_wrong_result() {
    let project = project(&["timing_line.c"]);
    project
        .run("test timing_line.c --reference clang-22")
        .exits(1)
        .says("-checksum 42\n      +checksum 43")
        .says("time «");
    project
        .run("diff timing_line.c --run -- -UBIAS")
        .exits(0)
        .says("time «");
}

#[test]
fn a_time_with_few_digits_may_differ_and_a_simulated_time_may_not() {
    let project = project(&["coarse_times.c"]);
    let file = "coarse_times.c --run --device x86_64";
    project.patch_clang("set -- -DSLOW \"$@\"");
    project
        .run(&format!("bisect {file} --toolchains clang-22,./patched"))
        .says("Runtime: «")
        .never_says("the result changes");
    project
        .run(&format!("diff {file} --candidate ./patched"))
        .says("Runtime: «")
        .never_says("error[run]");
    project.patch_clang("set -- -DSTEP=0.5 \"$@\"");
    for flags in ["", "-- -DLIMIT=30"] {
        project
            .run(&format!("diff {file} --candidate ./patched {flags}"))
            .exits(1)
            .says("+simulated time 20.00 s");
    }
}

#[test]
fn options_and_directives_give_arguments_and_leeway() {
    let source = "//@ devices: x86_64\n//@ run\n//@ [offemit] flags: -DOTHER\n#include <stdio.h>\n\
        int main(int count, char **words) {\n double x = 1;\n#pragma omp target map(x)\n x *= 2;\n\
        #ifdef OTHER\n x += 1e-7; puts(\"built by another\");\n#endif\n\
        printf(\"%.9f\\n\", x);\n return count != 3 || words[1][1] != ' ' || words[2][0] != '-';\n}\n";
    let project = Project::with(&[("x.c", source)]);
    let diff = |options| project.run(&format!("diff x.c --run --arg 'a b' --arg -n {options}"));
    diff("--ignore-output ^built --tolerance 1e-6").exits(0);
    diff("--ignore-output ^built --tolerance 1e-9")
        .exits(1)
        .says("+2.000000100");
    diff("--tolerance 1e-6").exits(1).says("+built by another");
    project.write(
        "x.c",
        &format!("{source}//@ args: 'a b' -n\n//@ ignore-output: ^built\n//@ tolerance: 1e-6\n"),
    );
    project.run("test x.c --reference clang-22").exits(0);
}

#[test]
fn a_program_that_deadlocks_the_trace_runs_again_with_a_warning() {
    let source = "struct Row { int count, *cells; };\nint main(void) {\n int cells[2] = {1, 2};\n struct Row row = {2, cells};\n\
        #pragma omp target data map(row, row.cells[0:2])\n {\n#pragma omp target update to(row)\n\
        #pragma omp target\n row.cells[1] = row.count + 3;\n }\n return cells[1] != 5;\n}\n";
    Project::with(&[("x.c", source)])
        .run("diff x.c --run --device x86_64 --timeout 8")
        .exits(0)
        .says("neither traced nor compared");
}

#[test]
fn noise_in_a_result_hides_no_wrong_one() {
    let source = "#include <stdio.h>\n#include <unistd.h>\n#ifndef HEAT\n#define HEAT 1168\n#endif\n\
        int main(void) {\n double x;\n#pragma omp target map(from : x)\n x = HEAT;\n printf(\"heat %.12f\\n\", x + 1e-12 * getpid());\n}\n";
    let project = Project::with(&[("x.c", source)]);
    project.patch_clang("set -- \"$@\" -DHEAT=400");
    project
        .run("diff x.c --run --device x86_64 --candidate ./patched")
        .exits(1)
        .says("+heat 400.");
}

#[test]
fn a_programs_own_line_is_no_launch() {
    project(&["own_launch_line.c"])
        .run("test own_launch_line.c --toolchain clang-22")
        .exits(1)
        .says_once("launched no kernel");
}

#[test]
fn a_program_that_hangs_once_has_timed_out() {
    let source = "#include <fcntl.h>\n#include <unistd.h>\nint main(int count, char **words) {\n int x = 0;\n\
        #pragma omp target map(x)\n x = 1;\n if (open(words[1], O_CREAT | O_EXCL, 0600) >= 0) pause();\n}\n";
    let project = Project::with(&[("x.c", source)]);
    let flag = project.path("has-hung");
    project
        .run(&format!(
            "diff x.c --run --device x86_64 --timeout 8 --arg {}",
            flag.display()
        ))
        .exits(1)
        .says("1 timed out");
}
