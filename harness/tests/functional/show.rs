//! `show` decodes every release and device, and prints the same bytes anywhere.

use crate::project::{Project, SIMPLE};

const RICH: &str = "\
static int a, b, c, d, linked;
#pragma omp declare target to(a, b, c, d) link(linked)
struct S { int x; double y; };
void f(int n, int *p, S s) {
#pragma omp target teams map(p[0:n]) map(linked) nowait num_teams(n)
  p[0] = a + linked;
#pragma omp target update to(s.x, s.y)
}
";

#[test]
fn a_copy_in_another_folder_shows_the_same() {
    let project = Project::with(&[("one/x.cpp", RICH), ("twö 2/deeper/x.cpp", RICH)]);
    for view in ["", "--ir host", "--ir device"] {
        let show = |file: &str| {
            project
                .run(&format!("show '{file}' --device nvptx64 {view}"))
                .exits(0)
                .text
        };
        assert_eq!(show("one/x.cpp"), show("twö 2/deeper/x.cpp"));
    }
}

#[test]
fn debug_info_holds_no_path() {
    let source = format!("#include <omp.h>\nomp_lock_t lock;\n{SIMPLE}");
    let project = Project::with(&[("one/x.c", &source), ("other/x.c", &source)]);
    let show = |file: &str| {
        project
            .run(&format!(
                "show {file} --toolchain clang-16 --device x86_64 --ir host -- -g"
            ))
            .exits(0)
            .says("DISubprogram")
            .text
    };
    assert_eq!(show("one/x.c"), show("other/x.c"));
}

#[test]
fn launches_are_followed_into_tasks_in_every_release() {
    let project = Project::with(&[("x.cpp", RICH)]);
    for release in [13, 14, 15, 16, 19, 22] {
        let shown = project
            .run(&format!(
                "show x.cpp --device x86_64 --toolchain clang-{release}"
            ))
            .exits(0);
        assert!(!shown.text.contains("unknown"), "{}", shown.text);
        shown
            .says("_l5 nowait = yes")
            .says("_l5 teams = dynamic\n")
            .says("_l5 sizes = dynamic, ")
            .says("/update/1 sizes = 16, 4, 8")
            .says("to+member-of-1");
    }
}

#[test]
fn every_device_has_its_own_widths() {
    let project = Project::with(&[("x.c", "long v;\n#pragma omp declare target to(v)\n")]);
    for (device, size) in [("amdgcn", 8), ("nvptx", 4), ("ppc64le", 8)] {
        project
            .run(&format!("show x.c --device {device}"))
            .exits(0)
            .says(&format!("device variable v size = {size}"));
    }
}

#[test]
fn fortran_regions_have_subprograms() {
    let project = Project::with(&[(
        "x.f90",
        "module m\nend\nsubroutine s(n)\n!$omp target map(n)\nn = 1\n!$omp end target\nend\n",
    )]);
    project
        .run("show x.f90 --device nvptx64 -- -g")
        .exits(0)
        .says("device kernel __omp_offloading_D_F_s__l4 subprogram = distinct");
    assert!(!project.path("m.mod").exists());
    project
        .run("test x.f90 --candidate clang-22 --device x86_64")
        .exits(0)
        .says("1 Fortran case checked the reference only");
    project
        .run("diff x.f90 --candidate clang-22 --device x86_64")
        .exits(2)
        .says("nothing was compared");
}
