//! `offemit` as the compiler of a project.

use crate::support::Scratch;

const SCALE: &str = r#"
#include "scale.h"
#pragma omp declare target
int factor = FACTOR;
int scaled(int v) { return factor * v; }
#pragma omp end declare target
int twice(int v) {
#pragma omp target map(v)
  v *= 2;
  return v;
}
"#;

const HEADER: &str = r#"
#ifdef __cplusplus
extern "C" {
#endif
#pragma omp declare target
extern int factor;
int scaled(int v);
#pragma omp end declare target
int twice(int v);
#ifdef __cplusplus
}
#endif
"#;

const MAIN: &str = r#"
#include "scale.h"
int main() {
  int *r = new int(0);
  factor++;
#pragma omp target update to(factor)
#pragma omp target map(r[0:1])
  *r = scaled(5) + factor;
  return twice(*r) != 48;
}
"#;

fn project() -> Scratch {
    Scratch::with(&[
        ("scale.c", SCALE),
        ("include/scale.h", HEADER),
        ("main.cpp", MAIN),
    ])
}

#[test]
fn make_builds_a_static_library_and_follows_headers() {
    let scratch = project();
    scratch.write(
        "Makefile",
        "\
CPPFLAGS = -Iinclude -D FACTOR=3 -MD
CFLAGS = -O2 -g -std=c11 -Wall -Werror -fopenmp
app: main.o libscale.a\n\t$(CXX) -o $@ main.o -L. -lscale
libscale.a: scale.o\n\t$(AR) rcs $@ $^
-include main.d scale.d
",
    );
    scratch.run("make CC=offemit CXX=offemit");
    assert_eq!(scratch.launches("./app"), 2);
    assert!(
        scratch
            .read("scale.d")
            .starts_with("scale.o: scale.c include/scale.h")
    );
}

#[test]
fn cmake_accepts_it_as_both_compilers() {
    let scratch = project();
    scratch.write(
        "CMakeLists.txt",
        "\
cmake_minimum_required(VERSION 3.16)
project(app C CXX)
add_library(scale STATIC scale.c)
target_include_directories(scale PUBLIC include)
target_compile_definitions(scale PRIVATE FACTOR=3)
add_executable(app main.cpp)
target_link_libraries(app scale)
",
    );
    scratch.run("cmake -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_COMPILER=offemit -DCMAKE_CXX_COMPILER=offemit");
    scratch.run("cmake --build build");
    assert_eq!(scratch.launches("./build/app"), 2);
}

#[test]
fn its_objects_mix_with_clangs_either_way() {
    let (scratch, clang) = (project(), "-fopenmp -fopenmp-targets=x86_64-pc-linux-gnu");
    scratch.write("flags", "-Iinclude\r\n'-DFACTOR=1 + 2'\r\n");
    scratch.run("offemit @flags -c scale.c");
    scratch.run(&format!(
        "clang++-22 {clang} @flags main.cpp scale.o -Wl,-rpath,/usr/lib/llvm-22/lib -o one"
    ));
    scratch.run(&format!("clang-22 {clang} @flags -c scale.c"));
    scratch.run("offemit @flags main.cpp scale.o -o other");
    assert_eq!(
        [scratch.launches("./one"), scratch.launches("./other")],
        [2, 2]
    );
}

#[test]
fn a_device_pass_takes_clangs_bitcode_as_its_rows() {
    let scratch = project();
    scratch.run("clang-22 -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu --offload-host-only -emit-llvm -c -Iinclude main.cpp -o host.bc");
    assert!(
        scratch
            .run("offemit -Iinclude main.cpp --emit device-ir --host-ir host.bc")
            .contains("_main_l7(ptr noalias noundef %dyn_ptr")
    );
}

#[test]
fn the_front_end_is_never_asked_to_offload() {
    let scratch = project();
    scratch.write(
        "spy",
        "#!/bin/sh\necho \"$@\" >> log\nexec clang-22 \"$@\"\n",
    );
    scratch.run("chmod +x spy");
    let mut build =
        scratch.command("offemit -Iinclude -fopenmp-targets=x86_64-pc-linux-gnu -c main.cpp");
    assert!(
        build
            .env("OFFEMIT_CLANG", "./spy")
            .status()
            .unwrap()
            .success()
    );
    let log = scratch.read("log");
    assert!(
        log.contains(" -E ") && !log.contains("targets=") && !log.contains("offload-arch"),
        "{log}"
    );
}

#[test]
fn archives_may_hold_main_and_be_named_twice() {
    let scratch = project();
    scratch.run("offemit -Iinclude -DFACTOR=3 -c scale.c main.cpp");
    scratch.run("ar rc libscale.a scale.o");
    scratch.run("ar rc libmain.a main.o");
    for inputs in [
        "main.o libscale.a libscale.a",
        "-L. -lscale main.o -lscale",
        "libmain.a libscale.a",
    ] {
        scratch.run(&format!("offemit {inputs} -o program"));
        assert_eq!(scratch.launches("./program"), 2, "{inputs}");
    }
}

#[test]
fn coverage_files_are_named_after_each_object() {
    let scratch = project();
    scratch.run("offemit --coverage -Iinclude -DFACTOR=3 -c scale.c -o other.o");
    scratch.run("offemit --coverage -Iinclude main.cpp other.o -o program");
    assert_eq!(scratch.launches("./program"), 2);
    for name in [
        "other.gcno",
        "other.gcda",
        "program-main.gcno",
        "program-main.gcda",
    ] {
        assert!(scratch.path(name).exists(), "{name}");
    }
    assert!(!scratch.path("-.gcno").exists());
}
