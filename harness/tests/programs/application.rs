//! An application, built by its own build.

use std::{fs, process::Command};

use crate::project::{Project, Ran};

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

/// `kernel.c` has the only region, and `./patched` changes what it computes.
fn in_two_units(makefile: &str) -> Project {
    let project = Project::with(&[
        (
            "app/kernel.c",
            "#ifndef BIAS\n#define BIAS 0\n#endif\nint kernel(void) {\n int x = 0;\n#pragma omp target map(x)\n x = 42 + BIAS;\n return x;\n}\n",
        ),
        (
            "app/main.c",
            "#include <stdio.h>\nint kernel(void);\nint main(void) { printf(\"x info: %d\\n\", kernel()); }\n",
        ),
        ("app/Makefile", makefile),
    ]);
    project.patch_clang("case \" $* \" in *' -E '*) ;; *) set -- \"$@\" -DBIAS=1;; esac");
    project
}

fn diff(project: &Project, run: &str) -> Ran {
    project.run(&format!(
        "diff app --candidate ./patched --app-build make --app-run '{run}'"
    ))
}

const OTHER: &str = "clang-22 -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu";

#[test]
fn a_kernel_that_another_compiler_built_is_an_error() {
    for (recipe, words) in [
        (
            format!(
                "{OTHER} -c kernel.c && ar rc libk.a kernel.o && $(CC) -fopenmp main.c -L. -lk -o app"
            ),
            "ran from ./libk.a(kernel.o), which the toolchain did not compile",
        ),
        (
            format!("$(CC) -fopenmp -c kernel.c && {OTHER} main.c kernel.o -o app"),
            "ran from app, which the toolchain did not link",
        ),
    ] {
        diff(&in_two_units(&format!("app:\n\t{recipe}\n")), "./app")
            .exits(2)
            .says(words);
    }
}

#[test]
fn a_tree_that_was_built_before_is_built_again() {
    let project = in_two_units(
        "app: main.o libk.so\n\t$(CC) main.o -L. -lk -Wl,-rpath,. -o app\nlibk.so: kernel.c\n\t$(CC) -fopenmp -fPIC -shared kernel.c -o libk.so\n",
    );
    let mut make = Command::new("make");
    let built = make
        .arg(format!("CC={OTHER}"))
        .current_dir(project.path("app"))
        .output();
    assert!(built.unwrap().status.success());
    diff(&project, "./app").exits(1).says("+x info: 43");
}

#[test]
fn ccache_and_response_files_reach_the_toolchain() {
    // The second of the two builds would find the first one's object.
    let project = in_two_units(
        "app:\n\tccache $(CC) @flags.rsp -c kernel.c && $(CC) main.c kernel.o -o app\n",
    );
    project.write("app/flags.rsp", "-mp=gpu\r\n-Minfo=mp -target=gpu\r\n");
    let cache = project.path("ccache").display().to_string();
    project
        .run_with(
            &[("CCACHE_DIR", &cache), ("CCACHE_COMPILERCHECK", "none")],
            "diff app -j1 --candidate ./patched --app-build make --app-run ./app",
        )
        .exits(1)
        .says("+x info: 43");
}

#[test]
fn whatever_a_run_writes_is_compared_and_something_must_be() {
    let project = in_two_units("app:\n\t$(CC) -fopenmp main.c kernel.c -o app\n");
    project.write("app/old.log", "start\n");
    diff(
        &project,
        "./app >&2; ./app > new.txt 2>&1; ./app >> old.log",
    )
    .exits(1)
    .says("+stderr: x info: 43")
    .says("+new.txt: x info: 43")
    .says("+old.log: x info: 43")
    .never_says("Launching")
    .never_says("come and go");
    diff(&project, "./app > /dev/null")
        .exits(2)
        .says("no result was compared");
    diff(&project, "./app; LD_PRELOAD= ./app")
        .exits(2)
        .says("cannot be traced");
}

#[test]
fn a_kernel_in_a_module_that_is_opened_at_run_time_is_traced() {
    let project =
        in_two_units("app:\n\t$(CC) -fopenmp -fPIC -shared kernel.c -o k.so && cc main.c -o app\n");
    project.write(
        "app/main.c",
        "#include <dlfcn.h>\n#include <stdio.h>\nint main(void) {\n\
         int (*kernel)(void) = dlsym(dlopen(\"./k.so\", RTLD_NOW), \"kernel\");\n printf(\"%d\\n\", kernel());\n}\n",
    );
    diff(&project, "./app")
        .exits(1)
        .says("+43")
        .never_says("launch");
}
