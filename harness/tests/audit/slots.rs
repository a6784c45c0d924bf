//! The rules on map slots and private copies, on what real compilers write.

use crate::{
    modules::{audit, compiled},
    project::Project,
};

#[test]
fn a_section_past_its_array_is_an_error() {
    let source =
        "void f(int n) {\n  int a[8];\n#pragma omp target map(a[6:LENGTH])\n  a[6] = n;\n}\n";
    let project = Project::with(&[("x.c", source)]);
    project.run("audit x.c -- -DLENGTH=2").exits(0);
    project.run("audit x.c -- -DLENGTH=n").exits(0);
    project
        .run("audit x.c -- -DLENGTH=3")
        .exits(1)
        .says("x.c:3")
        .says("bytes 24 to 36 of a variable of 32 bytes");
}

#[test]
fn the_faults_of_release_19_are_named_and_are_gone_in_22() {
    let reference = "struct S { long *&r; void f(); };\nvoid S::f() {\n#pragma omp target data use_device_addr(r[1:2])\n;\n}\n";
    let project = Project::with(&[
        ("chain.c", include_str!("../programs/cases/arrow_chain.c")),
        ("member.cpp", reference),
    ]);
    project
        .run("audit . --toolchain clang-19")
        .exits(1)
        .says("one pointer is attached to two allocations")
        .says("error[member-bounds]");
    project.run("audit .").exits(0);
}

#[test]
fn a_region_that_exits_or_throws_is_not_left_open() {
    let source = "\
#include <cstdlib>
struct Guard { ~Guard(); };
int g(int);
int f(int *a, int n) {
  for (int i = 0; i < n; i++) {
    Guard guard;
#pragma omp target data map(a[0:n]) if(g(i))
    for (int j = 0; j < n; j++) {
      Guard inner;
      if (g(j) == 1) exit(1);
      if (g(j) == 2) continue;
      if (g(j) == 3) break;
    }
    if (g(i)) return 1;
  }
  return 0;
}
";
    let project = Project::with(&[("x.cpp", source)]);
    for flags in ["", "-O2"] {
        project
            .run(&format!("audit x.cpp --device x86_64 -- {flags}"))
            .exits(0);
        project
            .run(&format!("diff x.cpp --device x86_64 -- {flags}"))
            .exits(0);
    }
}

#[test]
fn a_private_copy_of_another_unit_s_variable_is_an_error() {
    let project = compiled(&[]);
    project.write(
        "host.ll",
        &format!("{}@gain = external global i32\n", project.read("host.ll")),
    );
    let device = project.read("device.ll")
        + "define i32 @boost() {\n  %1 = load i32, ptr @gain\n  ret i32 %1\n}\n";
    project.write(
        "device.ll",
        &format!("{device}@gain = external global i32\n"),
    );
    audit(&project).exits(0);
    project.write(
        "device.ll",
        &format!("{device}@gain = internal global i32 undef\n"),
    );
    audit(&project)
        .exits(1)
        .says("error[private-copy]")
        .says("boost uses gain");
}

#[test]
fn a_fault_that_no_source_can_mend_is_told_once() {
    let routine = |name| {
        format!(
            "subroutine {name}(a, b)\nreal :: a(4), b(:)\n!$omp target map(a, b)\na = b\n!$omp end target\nend\n"
        )
    };
    let project = Project::with(&[
        ("x.f90", &(routine("one") + &routine("two"))),
        ("y.f90", &routine("three")),
    ]);
    project
        .run("audit . --device nvptx64 -- -g")
        .exits(0)
        .says_once("warning[debug-signature]");
}
