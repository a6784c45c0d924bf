//! `diff` tells each cause once, and tells findings from a job that could not be done.

use crate::project::{Project, SIMPLE};

#[test]
fn two_releases_differ_once_per_cause() {
    Project::with(&[("a.c", SIMPLE), ("b.c", SIMPLE)])
        .run("diff . --candidate clang-22 --reference clang-19")
        .exits(1)
        .says_once("the entry record layout changed")
        .says_once("the entry section changed, in 4 entries of 2 cases")
        .says_once("the kernel marking changed")
        .says("./a.c:6: the target region in main")
        .says("diff ./a.c --reference clang-19 --device nvptx64 --candidate clang-22");
}

#[test]
fn a_toolchain_against_itself_finds_nothing() {
    let project = Project::with(&[
        ("src/x.c", "#include <body.h>\n"),
        ("include/body.h", SIMPLE),
    ]);
    project
        .run("diff src --candidate clang-22 -- -Iinclude -g")
        .exits(0)
        .says("ok: 1 case: 1 passed");
}

#[test]
fn a_change_outside_the_contract_shows_in_the_text() {
    let project = Project::with(&[(
        "x.c",
        "#ifndef N\n#define N 1\n#endif\nint f(void) { return N; }\n",
    )]);
    project.patch_clang("set -- \"$@\" -DN=2");
    project
        .run("diff x.c --candidate ./patched --device x86_64 -v")
        .exits(1)
        .says("normalized host IR differs")
        .says("+  ret i32 2");
}

#[test]
fn a_debug_print_is_a_finding() {
    let project = Project::with(&[("x.c", &format!("#warning shared\n{SIMPLE}"))]);
    project.patch_clang("[ \"$1\" = -cc1 ] && echo 'Registering var ctor: counter' >&2");
    let ran = project
        .run("diff x.c --candidate ./patched --device x86_64")
        .exits(1)
        .says_once("Registering var ctor");
    assert!(!ran.text.contains("shared"));
}

#[test]
fn a_job_that_cannot_be_done_exits_with_2() {
    let project = Project::with(&[
        ("bad.c", "int x = ;\n"),
        ("empty/notes.txt", ""),
        ("junk.ll", "hello\n"),
    ]);
    project
        .run("diff bad.c --candidate clang-19 --device x86_64")
        .exits(2)
        .says("no toolchain compiles")
        .says("expected expression");
    project
        .run("diff absent.c")
        .exits(2)
        .says("cannot read absent.c");
    project
        .run("diff empty")
        .exits(2)
        .says("no C, C++ or Fortran file");
    project
        .run("diff bad.c --candidate clang-0")
        .exits(2)
        .says("`clang-0` is not on PATH");
    project
        .run("diff --ir junk.ll junk.ll")
        .exits(2)
        .says("junk.ll is malformed: line 1");
}
