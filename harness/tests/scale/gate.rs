//! `offcheck gate`.

use crate::{
    SIZED, json,
    project::{Project, SIMPLE},
    widened,
};

const POLICY: &str = r#"
version = 1
corpus = "../corpus"
references = ["clang-22"]
devices = ["x86_64"]
sanitizers = []
"#;

const ACCEPT: &str = r#"
[[accept]]
fact = "*"
case = "wide.c"
reason = "the array grew on purpose"
"#;

const GATE: &str = "gate --candidate ./patched";

fn blessed(cases: &[(&str, &str)]) -> Project {
    let project = widened(cases);
    project.write(
        "corpus/offcheck.toml",
        "version = 1\ngolden = \"../golden\"\n",
    );
    project.write("ci/gate.toml", POLICY);
    project.run("test --bless --no-cache --candidate clang-22 --device x86_64");
    project
}

#[test]
fn an_exception_must_cover_a_finding_in_some_shard() {
    let project = blessed(&[("corpus/simple.c", SIMPLE), ("corpus/wide.c", SIZED)]);
    project.run(GATE).exits(1).says("the launch sizes changed");
    project.write("ci/gate.toml", &format!("{POLICY}{ACCEPT}"));
    project
        .run(&format!("{GATE} --report whole.json"))
        .exits(0)
        .says("the array grew on purpose");

    for shard in 1..=2 {
        project
            .run(&format!("{GATE} --shard {shard}/2 --report {shard}.json"))
            .exits(0);
    }
    project
        .run("merge 1.json 2.json --report merged.json")
        .exits(0);
    assert_eq!(project.read("merged.json"), project.read("whole.json"));
    project
        .run("merge 2.json")
        .exits(1)
        .says("shard 1/2 is missing");

    // Without the change, the exception is stale; no shard can tell by itself.
    project
        .run("gate --candidate clang-22")
        .exits(1)
        .says("`*` in wide.c is stale");
    project
        .run("gate --candidate clang-22 --shard 1/1 --report 1.json")
        .exits(0);
    project.run("merge 1.json").exits(1).says_once("is stale");
    assert!(!project.cache().join("pairs").exists());

    let hash = |name| json(&project, name)["corpus_hash"].clone();
    assert_eq!(hash("1.json"), hash("whole.json"));
    project.write("corpus/shared.h", "");
    project.run(&format!("{GATE} --report later.json")).exits(0);
    assert_ne!(hash("later.json"), hash("whole.json"));
}

#[test]
fn a_policy_can_vary_the_flags() {
    let project = blessed(&[("corpus/plain.c", &format!("//@ run\n{SIMPLE}"))]);
    project
        .patch_clang("case \" $* \" in *' -O'[123s]' '* | *' -fPIC '* | *' -g '*) exit 1 ;; esac");
    project.run(GATE).exits(0);
    project.write("ci/gate.toml", &format!("{POLICY}vary-flags = true\n"));
    project.run(GATE).exits(1).says("--vary-flags added");
}

#[test]
fn a_skipped_requirement_fails_whatever_is_accepted() {
    let project = blessed(&[("corpus/wide.c", SIZED)]);
    project.write(
        "ci/gate.toml",
        &(POLICY.replace("[]", r#"["asan"]"#) + ACCEPT),
    );
    project
        .run(GATE)
        .exits(1)
        .says("a required check did not run")
        .says("built without ASan");
    project.write(
        "ci/gate.toml",
        &(POLICY.replace(r#""clang-22""#, r#""clang-22", "flang-22""#) + ACCEPT),
    );
    project
        .run(GATE)
        .exits(1)
        .says("no case was checked against flang-22 on x86_64");
}

#[test]
fn valgrind_sees_every_case() {
    let project = blessed(&[("corpus/simple.c", SIMPLE)]);
    project.write("ci/gate.toml", &POLICY.replace("[]", r#"["valgrind"]"#));
    project
        .run("gate")
        .exits(0)
        .says("1 case ran the candidate under valgrind");
}

#[test]
fn a_faulty_policy_is_refused_with_its_cause() {
    let project = Project::with(&[("corpus/simple.c", SIMPLE)]);
    project
        .run("gate")
        .exits(2)
        .says("cannot use the policy ci/gate.toml");
    for (policy, cause) in [
        (
            POLICY.replace("version = 1", "version = 2"),
            "it has version 2",
        ),
        (
            POLICY.replace("sanitizers", "sanitisers"),
            "unknown field `sanitisers`",
        ),
        (
            POLICY.replace("x86_64", "x86"),
            "`x86` is not one of: x86_64",
        ),
        (
            POLICY.replace("clang-22", "clang-99"),
            "`clang-99` is not on PATH",
        ),
        (
            POLICY.to_owned() + &ACCEPT.replace("the array grew on purpose", " "),
            "without a reason",
        ),
    ] {
        project.write("ci/gate.toml", &policy);
        project.run("gate").exits(2).says(cause);
    }
}
