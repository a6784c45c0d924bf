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
