//! What the contract sees, and how its differences are told, accepted and exported.

mod baseline;
mod export;
mod plantings;
#[allow(dead_code, reason = "shared with other test binaries")]
#[path = "../functional/project.rs"]
mod project;
mod releases;

use project::Project;

const SOURCE: &str = "\
#ifndef MOTION
#define MOTION from
#endif
#ifndef EXTRA
#define EXTRA
#endif
int NAME(int *p, int n) {
  int r = 0, spare = 0;
#pragma omp target map(MOTION : r) map(to : p[0:n]) EXTRA
  r = p[0];
  return r;
}
";

/// Two files, and `./patched`: a clang 22 that defines these macros.
fn patched(definitions: &str) -> Project {
    let project = Project::with(&[
        ("a.c", &SOURCE.replace("NAME", "a")),
        ("b.c", &SOURCE.replace("NAME", "b")),
    ]);
    define(&project, definitions);
    project
}

fn define(project: &Project, definitions: &str) {
    project.patch_clang(&format!(
        r#"case "$*" in *-x\ c*) set -- "$@" {definitions};; esac"#
    ));
}
