//! Compilation databases, as the real build tools write them.

use serde_json::json;

use crate::{listing, project::Project, shell};

const OFFLOAD: &str = "-fopenmp -fopenmp-targets=x86_64-pc-linux-gnu";

/// `main.cpp` compiles only with the build's own flags. `helper.cpp` is not offloaded.
fn application() -> Project {
    Project::with(&[
        (
            "my inc/config.hpp",
            "#pragma once\nconstexpr int scale = sizeof GREETING;\nint helper(int);\n",
        ),
        ("pch/common.hpp", "using Number = int;\n"),
        (
            "src/main.cpp",
            "#include <config.hpp>\nstatic_assert(scale == 4);\nint main() {\n  Number n = 1;\n#pragma omp target map(n)\n  n = helper(n) * scale;\n  return n;\n}\n",
        ),
        ("src/helper.cpp", "int helper(int n) { return n + 1; }\n"),
    ])
}

#[track_caller]
fn check(project: &Project, database: &str) {
    let before = listing(project, ".");
    project
        .run(&format!(
            "diff -p {database} --candidate clang-22 --reference clang-19"
        ))
        .exits(1)
        .says("the entry section changed")
        .says(&format!("diff -p {database} src/main.cpp"))
        .says("the build does not offload the unit");
    project
        .run(&format!("audit -p {database}"))
        .exits(1)
        .says("helper(int)");
    assert_eq!(listing(project, "."), before);
}

#[test]
fn cmake() {
    let project = application();
    project.write(
        "CMakeLists.txt",
        &format!(
            r#"cmake_minimum_required(VERSION 3.16)
project(app CXX)
add_library(helper OBJECT src/helper.cpp)
add_library(app OBJECT src/main.cpp)
target_include_directories(app PRIVATE "my inc")
target_precompile_headers(app PRIVATE pch/common.hpp)
target_compile_definitions(app PRIVATE "GREETING=\"a b\"")
target_compile_options(app PRIVATE {OFFLOAD} -save-temps=obj -ftime-trace -gsplit-dwarf --coverage)
"#
        ),
    );
    shell(
        &project,
        "cmake -B build -G Ninja -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_CXX_COMPILER_WORKS=ON -DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
    );
    check(&project, "build");
}

#[test]
fn meson() {
    let project = application();
    project.write(
        "meson.build",
        &format!(
            "project('app', 'cpp')
static_library('helper', 'src/helper.cpp')
static_library('app', 'src/main.cpp', include_directories: 'my inc', cpp_pch: 'pch/common.hpp',
  cpp_args: '{OFFLOAD}'.split() + ['-DGREETING=\"a b\"'])
"
        ),
    );
    shell(&project, "CXX=clang++-22 meson setup build");
    check(&project, "build/compile_commands.json");
}

#[test]
fn bear() {
    let project = application();
    project.write(
        "Makefile",
        &format!(
            "all:\n\tclang++-22 -c src/helper.cpp\n\tcd src && clang++-22 {OFFLOAD} -MMD -MF main.d '-I../my inc' -include ../pch/common.hpp '-DGREETING=\"a b\"' -c main.cpp -o main.o\n"
        ),
    );
    shell(&project, "bear -- make");
    check(&project, ".");
}

#[test]
fn a_launcher_response_files_and_a_byte_order_mark() {
    let project = application();
    project.write(
        "build/outer.rsp",
        "\u{feff}@inner.rsp\r\n-include ../pch/common.hpp\r\n",
    );
    project.write(
        "build/inner.rsp",
        "\"-I../my inc\" '-DGREETING=\"a b\"' -Wp,-MD,main.d",
    );
    let entries = json!([
        { "directory": ".", "file": "../src/main.cpp", "command": format!("ccache c++ {OFFLOAD} @outer.rsp -c ../src/main.cpp") },
        { "directory": ".", "file": "../src/helper.cpp", "arguments": ["ccache", "c++", "-c", "../src/helper.cpp"] },
    ]);
    project.write("build/compile_commands.json", &format!("\u{feff}{entries}"));
    check(&project, "build");
}

#[test]
fn bad_databases_are_named() {
    let entry =
        |file, command| json!([{ "directory": ".", "file": file, "command": command }]).to_string();
    for (text, message) in [
        ("[{".to_owned(), "is not a compilation database"),
        ("[]".to_owned(), "has no entry"),
        (
            entry("gone.c", "cc -fopenmp gone.c"),
            "cannot read the source",
        ),
        (entry("a.c", "cc @loop.rsp a.c"), "includes itself"),
        (entry("a.c", "cc 'a.c"), "a quote is not closed"),
        (
            entry("a.c", "cc -c a.c"),
            "the build does not offload the unit",
        ),
    ] {
        Project::with(&[
            ("compile_commands.json", &text),
            ("a.c", ""),
            ("loop.rsp", "@loop.rsp"),
        ])
        .run("diff -p . --candidate clang-22")
        .exits(2)
        .says(message);
    }
}

#[test]
fn saved_temporaries_give_each_side_its_own_file_and_follow_headers() {
    let command = format!("cc {OFFLOAD} -save-temps -c a.c");
    let entries = json!([{ "directory": ".", "file": "a.c", "command": command }]);
    let project = Project::with(&[
        ("compile_commands.json", &entries.to_string()),
        ("a.c", "#include \"region.h\"\n"),
        ("region.h", "void f(void) {\n#pragma omp target\n;\n}\n"),
    ]);
    project.run("audit -p .").exits(0);
    let moved = project
        .read("region.h")
        .replace('{', "{\n#line 9 \"missing.in\"");
    project.write("region.h", &moved);
    project.run("audit -p .").exits(1).says("entry-symbol");
}

#[test]
fn a_unit_is_compiled_for_its_builds_own_gpu_with_the_math_headers() {
    let source = "#include <math.h>\n#if defined __AMDGCN__ && !(defined OWN && defined __gfx942__)\n#error\n#endif\n\
        double f(double x) {\n#pragma omp target map(x)\n x = sin(x);\n return x;\n}\n";
    let project = Project::with(&[("a.c", source)]);
    let entry = |command| json!({"directory": project.path(""), "file": "a.c", "command": command});
    let entries = json!([
        entry("clang -fopenmp --offload-arch=gfx942 -Xarch_gfx942 -DOWN -c a.c"),
        entry("clang -cc1 -fopenmp a.c"),
    ]);
    project.write("compile_commands.json", &entries.to_string());
    project
        .run("audit -p .")
        .exits(0)
        .says("amdgcn")
        .never_says("not used");
    project
        .run("diff -p . --candidate clang-22 --reference clang-19 -v")
        .says("__ocml_sin_f64");
}
