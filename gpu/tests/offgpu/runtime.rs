//! What the stand-in device runtime provides, for C, C++ and Fortran.

use crate::support::Folder;

fn prints(name: &str, flags: &str, output: &str) {
    let folder = Folder::built(&format!("runtime/{name}"), flags);
    folder.run("./x").exits(0).prints(output);
}

#[test]
fn locks_barriers_tasks_and_extensions_do_what_openmp_says() {
    for (name, output) in [
        ("bare_kernel.c", "63\n"),
        ("barrier_in_smaller_team.c", "32 128\n"),
        ("lock_excludes.c", "64\n"),
        ("many_captures.c", ""),
        ("queries.c", "initial -1 final 1 place 0\n"),
        ("task_destructor.cpp", "0\n"),
        ("task_reduction.c", ""),
        ("taskwait_depend.c", ""),
        ("test_lock.c", "1 0\n"),
    ] {
        prints(name, "-O0 -g", output);
    }
}

#[test]
fn fortrans_statements_run_in_a_kernel() {
    for (name, output) in [
        ("assignment.f90", "1 1 2 3 1 2 3 4 7 7 7 2 3 4 2\n"),
        ("print.f90", " 2\n.000\n"),
        ("stop.f90", ".000\n"),
        ("sum.f90", "7.000\n"),
    ] {
        prints(name, "", output);
    }
    let folder = Folder::with("runtime/stop.f90");
    let source = include_str!("programs/runtime/stop.f90");
    folder.write("stops.f90", source.replace("< 0", "> 3"));
    folder.build("stops.f90", "");
    folder.run("./x").fails().prints("");
}

#[test]
fn flangs_faults_are_named() {
    let folder = Folder::with("runtime/critical.f90");
    let built = folder.try_to_build("runtime/critical.f90", "");
    built.exits(0).says("will not build for a real NVIDIA GPU");
    folder.run("./x").exits(0).prints("turns 40\n");

    let folder = Folder::built("runtime/skipped_parallel.f90", "");
    folder
        .run("./x")
        .fails()
        .says("would skip this parallel region");

    folder.write(
        "module.f90",
        "program p\nuse omp_lib\n!$omp target map(k)\nk = omp_get_team_num()\n!$omp end target\nend\n",
    );
    let built = folder.try_to_build("module.f90", "");
    built.fails().says("write `use omp_lib, only:");
    folder.build("module.f90", "-O1");

    for (name, note) in [
        ("runtime/exp.f90", "cannot compile `exp`"),
        ("runtime/power.f90", "cannot compile `**`"),
    ] {
        Folder::with(name).try_to_build(name, "").fails().says(note);
    }
}

#[test]
fn the_way_around_flangs_missing_math_works() {
    let folder = Folder::with("runtime/exp_in_c.f90");
    folder.write(
        "exp.c",
        "#include <math.h>\ndouble device_exp(double x) { return exp(x); }\n\
         #pragma omp declare target(device_exp)\n",
    );
    folder
        .run("clang-22 -fopenmp --offload-arch=sm_70 -c exp.c")
        .exits(0);
    folder.build("runtime/exp_in_c.f90", "exp.o");
    folder.run("./x").exits(0).prints("7.389\n");
}
