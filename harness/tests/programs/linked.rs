//! Programs of several files.

use std::process::Command;

use crate::{project, project::Project};

#[test]
fn link_makes_one_program() {
    project(&["archive_lib.c", "archive_main.c"])
        .run("diff archive_main.c archive_lib.c --run --link --device x86_64")
        .exits(0)
        .says("1 case ran on the x86_64 device");
}

#[test]
fn objects_and_archives_may_follow_the_flags() {
    let main = "int one(void), two(void);\nint main(void) {\n int x = one();\n#pragma omp target map(x)\n x++;\n return x != two();\n}\n";
    let project = Project::with(&[
        ("main.c", main),
        ("one.c", "int one(void) { return 1; }"),
        ("two.c", "int two(void) { return 2; }"),
    ]);
    let mut build = Command::new("sh");
    build.args(["-c", "clang-22 -c one.c two.c && ar rc libtwo.a two.o"]);
    assert!(
        build
            .current_dir(project.path(""))
            .status()
            .unwrap()
            .success()
    );
    project
        .run("diff main.c --run --device x86_64 -- one.o libtwo.a")
        .exits(0)
        .says("1 case: 1 passed");
}

#[test]
fn fortran_is_compiled_in_the_order_of_its_modules() {
    let project = project(&["units_main.f90", "units_state.f90", "units_use.f90"]);
    project
        .run("diff units_main.f90 units_use.f90 units_state.f90 --run --link --device nvptx64 --candidate flang-22")
        .exits(0)
        .says("1 case ran on a simulated");
    project
        .run("audit . --device nvptx64")
        .exits(0)
        .says("3 cases: 3 passed");
}

#[test]
fn fortran_runs_on_the_gpu_unless_it_is_meant_for_the_cpu() {
    let main = "k = 0\n!$omp target map(k)\nk = 1\n!$omp end target\nend\n";
    let for_cpu = "!@ [x86_64] run\n";
    let project = Project::with(&[
        ("main.f90", &format!("{main}!@ run\n")),
        ("for_cpu.f90", &format!("{main}{for_cpu}")),
    ]);
    for command in ["diff --run --candidate flang-22", "test"] {
        project
            .run(&format!("{command} main.f90"))
            .exits(0)
            .says("1 case ran on a simulated");
    }
    let application = "--app-build '$FC -fopenmp main.f90 -o app' --app-run './app && echo done'";
    project
        .run(&format!("diff . --candidate flang-22 {application}"))
        .exits(0)
        .says("1 case ran on a simulated");
    project
        .run(&format!("diff . --candidate clang-22 {application}"))
        .exits(2)
        .says("pass --device nvptx64");
    project
        .run("test for_cpu.f90")
        .exits(1)
        .says("does not link");
}

#[test]
fn fortran_gets_the_openmp_version_of_c_and_advice_in_its_own_words() {
    let main = "#if _OPENMP != 202011\n#error\n#endif\ninterface\nsubroutine step(k)\n!$omp declare target\nend\nend interface\n\
        !$omp target map(k)\ncall step(k)\n!$omp end target\nend\n";
    Project::with(&[
        ("main.F90", main),
        ("step.f90", "subroutine step(k)\nk = 1\nend\n"),
    ])
    .run("audit . --device nvptx64")
    .exits(1)
    .says("add `!$omp declare target`");
}
