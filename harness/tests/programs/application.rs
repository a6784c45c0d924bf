//! An application, built by its own build.

use std::fs;

use crate::project::Project;

const MAIN: &str = "#include <omp.h>\n#include <stdio.h>\n#ifndef BIAS\n#define BIAS 0\n#endif\n\
    int main(void) {\n int x = BIAS;\n#pragma omp target map(x)\n x += 42;\n\
    printf(\"sum=%d t=%.9f\\n\", x, omp_get_wtime());\n fclose(fopen(\"log\", \"w\"));\n}\n";
/// It is written for a GPU that the machine lacks.
const MAKEFILE: &str = "app: main.c\n\t$(CC) -O1 -fopenmp --offload-arch=gfx90a main.c -o app\n";
const COMMANDS: &str = "'my app' --app-build make --app-run ./app";

fn application() -> Project {
    let project = Project::with(&[("my app/main.c", MAIN), ("my app/Makefile", MAKEFILE)]);
    project.patch_clang("set -- \"$@\" -DBIAS=1");
    project
}

#[test]
fn it_runs_on_the_chosen_devices_and_its_tree_is_not_written() {
    let project = application();
    project
        .run(&format!("diff {COMMANDS} --device x86_64 --device nvptx64"))
        .exits(0)
        .says("1 case ran on the x86_64 device")
        .says("1 case ran on a simulated")
        .says("sum=42 t=«");
    assert_eq!(fs::read_dir(project.path("my app")).unwrap().count(), 2);
}

#[test]
fn a_changed_answer_is_found_and_bisected() {
    let project = application();
    project
        .run(&format!("diff {COMMANDS} --candidate ./patched"))
        .exits(1)
        .says("+sum=43");
    project
        .run(&format!(
            "bisect {COMMANDS} --toolchains offemit:22,clang-22,./patched"
        ))
        .exits(0)
        .says("the result changes in ./patched");
}

#[test]
fn a_build_that_shows_nothing_about_the_toolchains_does_not_pass() {
    let project = application();
    project
        .run("diff 'my app' --app-build true --app-run true")
        .exits(2)
        .says("without calling $CC");
    project
        .run("diff 'my app' --app-build make --app-run true")
        .exits(2)
        .says("kernel");
}

#[test]
fn cmake_links_the_devices_code_and_a_filter_hides_no_failure() {
    let project = application();
    project.write(
        "my app/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.16)\nproject(app C)\nfind_package(OpenMP REQUIRED)\n\
        add_executable(app main.c)\ntarget_link_libraries(app OpenMP::OpenMP_C)\n",
    );
    project
        .run("diff 'my app' --app-build 'cmake . && make' --app-run '(./app; exit 3) | cat'")
        .exits(2)
        .says("both programs exited with status 3")
        .says("sum=42");
}
