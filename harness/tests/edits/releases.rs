//! The diff of two releases reads as release notes.

use crate::{patched, project::Project};

const PARALLEL: &str = "\
void f(double *x, int n) {
#pragma omp target teams distribute parallel for map(x[0:n])
  for (int i = 0; i < n; i++) x[i]++;
}
";

#[test]
fn each_edit_is_named_once_in_every_format() {
    let project = Project::with(&[("a.c", PARALLEL), ("<b>*.c", &PARALLEL.replace("f(", "g("))]);
    let ran = project
        .run("diff . --candidate clang-22 --reference clang-19 --report r.md --report r.html --report r.json")
        .exits(1)
        .says_once("`__kmpc_parallel_51` became `__kmpc_parallel_60`, in 2 cases, on nvptx64")
        .says_once("an `attach` slot was added")
        .says("changes: launch map-types, sizes")
        .says("+ attach, base = &x, start = x, size = 8");
    assert!(ran.text.lines().count() < 50, "{}", ran.text);
    let markdown = project.read("r.md");
    assert!(
        markdown.contains("**an `attach` slot was added, in 2 cases**"),
        "{markdown}"
    );
    assert!(
        markdown.contains("`./<b>*.c:2: the target region in g`"),
        "{markdown}"
    );
    assert_eq!(
        project
            .read("r.html")
            .matches("start = x, size = 8")
            .count(),
        1
    );
    project.run("merge r.json --report again.md").exits(1);
    assert_eq!(project.read("again.md"), markdown);
}

#[test]
fn contract_only_leaves_out_the_text() {
    let project = patched("-Dspare=spare=1,other");
    project
        .run("diff a.c --candidate ./patched")
        .exits(1)
        .says("normalized host IR");
    project
        .run("diff a.c --candidate ./patched --contract-only")
        .exits(0);
}

#[test]
fn optimized_shows_what_openmp_opt_does() {
    let source = "void use(int *);\nvoid f(void) {\n#pragma omp target teams\n{ int shared = 0;\n#pragma omp parallel\nuse(&shared); }\n}\n";
    let project = Project::with(&[("a.c", source)]);
    project.patch_clang(r#"case "$*" in -cc1*) set -- "$@" -mllvm -openmp-opt-disable;; esac"#);
    let diff = "diff a.c --candidate ./patched --device nvptx64 --contract-only -v";
    project.run(diff).exits(0);
    project
        .run(&format!("{diff} --optimized"))
        .exits(1)
        .says("_l3 mode")
        .says("_l3 shared-memory");
    project
        .run("diff a.c --optimized")
        .exits(2)
        .says("two clangs");
}
