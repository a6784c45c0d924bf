//! What users stored with a release still opens whole. Each folder under `stored/` was written by
//! the commit that it is named after, and must never be edited.

use std::{fs, path::Path};

use serde_json::Value;
use walkdir::WalkDir;

use crate::project::Project;

fn release(commit: &str) -> Project {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/functional/stored")
        .join(commit);
    let project = Project::with(&[]);
    for file in WalkDir::new(&folder)
        .into_iter()
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.is_file())
    {
        project.write(
            file.strip_prefix(&folder).unwrap().to_str().unwrap(),
            &fs::read_to_string(&file).unwrap(),
        );
    }
    project
}

/// Fields may have been added, but none is lost or changed.
#[track_caller]
fn assert_holds(new: &Value, old: &Value, path: &str) {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter()
                .for_each(|(key, value)| assert_holds(&new[key], value, &format!("{path}.{key}")));
        }
        (Value::Array(new), Value::Array(old)) if new.len() == old.len() => {
            new.iter()
                .zip(old)
                .for_each(|(new, old)| assert_holds(new, old, path));
        }
        _ => assert_eq!(new, old, "{path}"),
    }
}

#[test]
fn cases_goldens_and_a_policy_of_0cae2eb_pass() {
    let project = release("0cae2eb");
    project
        .run("test")
        .exits(0)
        .says("2 cases: 1 passed, 1 known")
        .says("1 case checked rules");
    project.run("gate --policy gate.toml").exits(0);
}

#[test]
fn reports_of_0cae2eb_open_whole() {
    let project = release("0cae2eb");
    project
        .run("merge gate-1.json gate-2.json")
        .exits(0)
        .says("2 cases: 1 passed, 1 known");
    for name in ["diff.json", "audit.json"] {
        project
            .run(&format!(
                "merge {name} --report new.json --report new.html --report new.xml"
            ))
            .exits(1);
        let [new, old] =
            ["new.json", name].map(|name| serde_json::from_str(&project.read(name)).unwrap());
        assert_holds(&new, &old, name);
    }
}

#[test]
fn a_baseline_of_cd39711_accepts_what_it_did() {
    let project = release("cd39711");
    project.patch_clang("set -- \"$@\" -DWRONG");
    let diff = "diff base.c main.c --run --device x86_64 --candidate ./patched";
    project.run(diff).exits(1);
    project
        .run(&format!("{diff} --baseline baseline.toml"))
        .exits(0)
        .says("2 known")
        .says("save it again");
}
