//! The rules that span the units of a program.

use crate::project::Project;

const CALLER: &str = "int scale(int);\nint main() {\n  int r = 1;\n#pragma omp target parallel map(r)\n  r = scale(r);\n  return r;\n}\n";
const SCALE: &str = "int scale(int x) { return 2 * x; }\n";

#[test]
fn a_callee_must_be_defined_for_the_device_somewhere() {
    let declared = format!("#pragma omp declare target\n{SCALE}#pragma omp end declare target\n");
    let project = Project::with(&[
        ("main.cpp", CALLER),
        ("host.cpp", SCALE),
        ("both.cpp", &declared),
    ]);
    project
        .run("audit main.cpp")
        .exits(0)
        .says("unchecked")
        .says("scale(int)");
    project
        .run("audit main.cpp host.cpp")
        .exits(1)
        .says_once("error[host-only-symbol]")
        .says("host.cpp:1: scale(int)")
        .says("the target region in main on line 4 uses it");
    let sound = project.run("audit main.cpp both.cpp").exits(0);
    assert!(!sound.text.contains("unchecked"), "{}", sound.text);
}

#[test]
fn the_advice_for_a_mapped_variable_is_not_declare_target() {
    let program = |clause| {
        format!(
            "int total;\nvoid f(void) {{\n#pragma omp target map(total)\n#pragma omp task {clause}\n  total++;\n}}\n"
        )
    };
    let project = Project::with(&[
        ("lost.c", &program("")),
        ("kept.c", &program("shared(total)")),
    ]);
    let lost = project
        .run("audit lost.c")
        .exits(1)
        .says("error[host-only-symbol]")
        .says("in a `shared` clause");
    assert!(!lost.text.contains("declare target"), "{}", lost.text);
    project.run("audit kept.c").exits(0);
}

#[test]
fn a_database_is_audited_as_a_whole() {
    let project = Project::with(&[("main.cpp", CALLER), ("host.cpp", SCALE)]);
    let database = serde_json::json!([
        { "directory": project.path("build"), "file": "../main.cpp", "command": "ccache clang++ -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu -c ../main.cpp -o main.o" },
        { "directory": project.path("build"), "file": "../host.cpp", "arguments": ["clang++", "-c", "../host.cpp"] },
    ]);
    project.write("build/compile_commands.json", &database.to_string());
    project
        .run("audit -p build/compile_commands.json")
        .exits(1)
        .says("error[host-only-symbol]");
    assert_eq!(project.path("build").read_dir().unwrap().count(), 1);
}

#[test]
fn a_header_s_kernel_must_mean_the_same_in_each_unit() {
    let header = |statement| {
        format!(
            "#pragma omp declare target\nstatic int calls;\n#pragma omp end declare target\nstatic int step(int r) {{\n#pragma omp target map(r)\n  {statement};\n  return r;\n}}\n"
        )
    };
    let unit = |name: &str, by: u32| {
        format!("#define BY {by}\n#include \"step.h\"\nint {name}(void) {{ return step(1); }}\n")
    };
    let project = Project::with(&[
        ("a.c", &unit("main", 2)),
        ("b.c", &unit("other", 3)),
        ("c.c", &unit("main", 3)),
    ]);
    let audit = |files| project.run(&format!("audit {files} --device nvptx64"));
    project.write("step.h", &header("r *= 5"));
    audit("a.c b.c").exits(0);
    project.write("step.h", &header("r *= BY"));
    audit("a.c b.c")
        .exits(1)
        .says("error[weak-collision]")
        .says("step.h:5");
    // Each has a `main`, so they are never linked together.
    audit("a.c c.c").exits(0);
    project.write("step.h", &header("r = ++calls"));
    audit("a.c b.c").exits(1).says("each have their own calls");
}

#[test]
fn a_hint_to_the_optimizer_does_not_tell_two_units_kernels_apart() {
    // offemit keeps the kernel generic only in the unit that cannot see into `twice`.
    let header = "#pragma omp declare target\nint twice(int);\n#pragma omp end declare target\nstatic int step(int r) {\n#pragma omp target map(r)\n  r = twice(r);\n  return r;\n}\n";
    let unit =
        |name: &str| format!("#include \"step.h\"\nint {name}(void) {{ return step(1); }}\n");
    let defining = unit("other") + "int twice(int x) { return 2 * x; }\n";
    Project::with(&[
        ("step.h", header),
        ("a.c", &unit("main")),
        ("b.c", &defining),
    ])
    .run("audit a.c b.c --toolchain offemit --device nvptx64")
    .exits(0);
}

#[test]
fn locals_that_only_one_unit_globalizes_are_no_collision() {
    // offemit moves `this` off the stack only in the unit that cannot see into `set`.
    let header = "#pragma omp declare target\nvoid set(int &);\n#pragma omp end declare target\nstruct S {\n  int v;\n  void f() {\n#pragma omp target\n    set(v);\n  }\n};\n";
    let unit = |name: &str| format!("#include \"s.h\"\nint {name}() {{ S().f(); return 0; }}\n");
    let defining = unit("other") + "void set(int &x) { x = 2; }\n";
    Project::with(&[
        ("s.h", header),
        ("a.cpp", &unit("main")),
        ("b.cpp", &defining),
    ])
    .run("audit a.cpp b.cpp --toolchain offemit --device nvptx64")
    .exits(0)
    .says("globalize different locals");
}
