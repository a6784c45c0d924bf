//! The cache, shards, report files and the gate, through the real binary and real compilers.

mod browser;
mod cache;
mod gate;
mod page;
#[allow(dead_code, reason = "each test binary uses its own part")]
#[path = "../functional/project.rs"]
mod project;
mod reports;
mod shards;

use project::Project;

/// Its kernel maps one more element when the flag `-DWIDE` is given.
const SIZED: &str = "\
#ifdef WIDE
int values[5];
#else
int values[4];
#endif
void fill(void) {
#pragma omp target map(from : values)
  values[0] = 1;
}
";

/// A project whose `./patched` differs from clang 22 on [`SIZED`], and on nothing else.
fn widened(files: &[(&str, &str)]) -> Project {
    let project = Project::with(files);
    project.patch_clang(r#"case "$*" in *-main-file-name*) set -- "$@" -DWIDE;; esac"#);
    project
}

fn json(project: &Project, name: &str) -> serde_json::Value {
    serde_json::from_str(&project.read(name)).unwrap()
}
