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

const MEMBER: &str = "\
struct List { int n, *items; };
void sum(struct List list) {
#pragma omp target map(to : list.n) \\
    map(tofrom : list.items[0:4])
  list.items[0] = list.n;
}
";

const DATA: &str = "\
int table[4];
void prepare(int *rows) {
#pragma omp target enter data map(to : table)
#pragma omp target enter data map(to : rows[0:4])
#pragma omp target update to(table)
}
";

#[test]
fn edits_that_come_together_are_one_and_quote_their_directive() {
    let empty = "void f(void) {\n#pragma omp target\n;\n}\n";
    let pointer = "void f(int *p) {\n#pragma omp target firstprivate(p)\n(void)p;\n}\n";
    let project = Project::with(&[
        ("data.c", DATA),
        ("empty.c", empty),
        ("member.c", MEMBER),
        ("pointer.c", pointer),
    ]);
    // The entry record changes in every case, which does not make the other edits a part of it.
    let ran = project
        .run("diff . --candidate clang-22 --reference clang-19 --device x86_64 --contract-only --report r.json")
        .exits(1)
        .says("error[diff]: the entry record layout changed")
        .says("with it: the entry section changed")
        .says("error[diff]: an `attach` slot was added")
        .says("with it: a slot lost `ptr-and-obj+member`")
        .says("error[diff]: a slot gained `literal`");
    assert_eq!(ran.text.matches("error[diff]").count(), 3, "{}", ran.text);

    for name in ["data.c", "member.c"] {
        project.write(name, "");
    }
    let merged = project.run("merge r.json --report r.md --report r.html");
    assert_eq!(merged.text, ran.text);
    for report in [ran.text, project.read("r.md"), project.read("r.html")] {
        assert!(
            report.contains("#pragma omp target map(to : list.n) \\"),
            "{report}"
        );
        assert!(
            report.contains("    map(tofrom : list.items[0:4])"),
            "{report}"
        );
    }
    // The IR has no line for a data operation, so its kind and its variable find the directive.
    project
        .run("merge r.json -v")
        .says("begin 2 in prepare\n    4 | #pragma omp target enter data map(to : rows[0:4])\n")
        .says("with it: the entry section changed")
        .never_says("table");
}

#[test]
fn contract_only_leaves_out_the_text() {
    let project = patched("-Dspare=spare=1,other");
    project
        .run("diff a.c --candidate ./patched --device x86_64")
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
