//! A report calls a failure what it is, and shows all of it.

use crate::project::{Project, SIMPLE};

#[test]
fn a_program_that_does_not_link_did_not_run_and_the_linker_says_why() {
    let project = Project::with(&[("x.c", &format!("{SIMPLE}//@ run\n//@ unit: x.c\n"))]);
    // The candidate is the reference under another name, so its failure is told once.
    let path = which::which("clang-22").unwrap().display().to_string();
    project
        .run(&format!("test x.c --candidate {path} --device x86_64"))
        .exits(1)
        .says_once("error[run]")
        .says(&format!(
            "as: the reference clang-22 and the candidate {path}"
        ))
        .says("fact: reference does not link")
        .says("fact: candidate does not link")
        .says("multiple definition of `counter'")
        .never_says("miscomputes")
        .never_says("ran on the x86_64 device");
}

#[test]
fn what_flang_has_not_implemented_is_no_crash() {
    let source = "program p\n!$omp scope\n!$omp end scope\nend\n!@ flags: -fopenmp-version=52\n";
    let project = Project::with(&[("x.f90", source)]);
    project
        .run("audit x.f90 --device x86_64")
        .exits(2)
        .says("flang-22 has not yet implemented Scope construct")
        .never_says("crash");
    project.write(
        "x.f90",
        &format!("{source}!@ known: reference crashes\n!@ because: not yet\n"),
    );
    project
        .run("test x.f90 --device x86_64")
        .exits(0)
        .says("1 unsupported");
}

#[test]
fn verbose_shows_the_text_diff_of_each_device() {
    let value = "#if !defined(PATCHED)\n#define N 1\n#elif defined(__NVPTX__)\n#define N 7001\n#else\n#define N 7002\n#endif\n";
    let project = Project::with(&[(
        "x.c",
        &format!("{value}{}", SIMPLE.replace("= counter;", "= N;")),
    )]);
    project.patch_clang("set -- \"$@\" -DPATCHED");
    project
        .run("diff x.c --candidate ./patched -v")
        .exits(1)
        .says("i32 7001")
        .says("i32 7002");
}

#[test]
fn an_audits_report_records_its_toolchain() {
    let project = Project::with(&[("x.c", SIMPLE)]);
    project
        .run("audit x.c --device x86_64 --report r.json")
        .exits(0);
    assert!(project.read("r.json").contains("clang version 22"));
}

#[test]
fn an_error_cannot_give_github_actions_a_command() {
    let project = Project::with(&[("x.c", SIMPLE)]);
    project.patch_clang("printf '\\n  ::add-mask::x\\n##[error]y\\n' >&2; exit 1");
    for command in [
        "diff x.c --candidate ./patched",
        "bisect x.c --toolchains ./patched,clang-22",
        "diff '--x\n::add-mask::x'",
    ] {
        project
            .run_with(&[("GITHUB_ACTIONS", "true")], command)
            .exits(2)
            .says("add-mask")
            .never_says("::add-mask")
            .never_says("##[");
    }
}
