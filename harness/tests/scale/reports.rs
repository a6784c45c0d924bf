//! JSON, JUnit, annotations and completions.

use crate::{
    SIZED, json,
    project::{Project, SIMPLE},
    widened,
};

const ODD: &str = "<b>&\"50%,:\u{1b}.c";

#[test]
fn every_format_keeps_names_and_output_as_text() {
    let project = Project::with(&[(ODD, SIZED)]);
    project.patch_clang(r#"case "$*" in *-main-file-name*) set -- "$@" -DWIDE; printf '::error::]]><x>\001\n' >&2;; esac"#);
    let mut command = project
        .command("diff . --candidate ./patched --device x86_64 --report r.json --report r.XML");
    let output = command
        .env("GITHUB_ACTIONS", "true")
        .env("GITHUB_WORKSPACE", project.path(""))
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));

    let log = String::from_utf8(output.stdout).unwrap();
    let token = log
        .lines()
        .next()
        .unwrap()
        .strip_prefix("::stop-commands::")
        .unwrap();
    let (_, annotations) = log.split_once(&format!("\n::{token}::\n")).unwrap();
    assert!(
        annotations.contains(",line=7,title=a slot's size changed::"),
        "{log}"
    );
    for line in annotations.lines() {
        assert!(
            line.starts_with(r#"::error file=<b>&"50%25%2C%3A\u{1b}.c,"#),
            "{line}"
        );
    }

    let report = json(&project, "r.json");
    let outcome = &report["outcomes"][0];
    assert_eq!(outcome["case"], format!("./{ODD}"));
    assert_eq!(
        (&report["status"], &outcome["verdict"]),
        (&1.into(), &"failed".into())
    );
    assert_eq!(outcome["findings"][0]["detail"], "::error::]]><x>\u{1}");
    assert!(
        report["toolchains"]["clang-22"]["version"]
            .as_str()
            .unwrap()
            .contains("clang version 22")
    );

    let xml = project.read("r.XML");
    assert!(
        xml.contains(r#"<testcase name="./&lt;b&gt;&amp;&quot;50%,:\u{1b}.c""#),
        "{xml}"
    );
    assert!(
        xml.contains("]]&gt;&lt;x&gt;") && !xml.contains(['\u{1}', '\u{1b}']),
        "{xml}"
    );

    // The command in the report repeats the finding.
    let rerun = outcome["rerun"].as_array().unwrap()[1..]
        .iter()
        .map(|word| word.as_str().unwrap());
    assert_eq!(
        project
            .command("")
            .args(rerun)
            .output()
            .unwrap()
            .status
            .code(),
        Some(1)
    );
}

#[test]
fn junit_passes_only_a_skip_that_was_allowed() {
    let project = widened(&[
        ("bad.c", SIZED),
        ("good.c", SIMPLE),
        ("invalid.c", "int broken(\n"),
    ]);
    let diff = "diff . --candidate ./patched --device x86_64 --report r.xml";
    project.run(diff).exits(1);
    assert!(
        project
            .read("r.xml")
            .contains(r#"tests="3" skipped="0" failures="1" errors="1""#)
    );
    project.run(&format!("{diff} --allow invalid")).exits(1);
    assert!(
        project
            .read("r.xml")
            .contains(r#"tests="3" skipped="1" failures="1" errors="0""#)
    );
}

#[test]
fn a_report_that_cannot_be_written_is_an_error() {
    let project = Project::with(&[("x.c", SIMPLE)]);
    project
        .run("diff x.c --report r.txt")
        .exits(2)
        .says("must end in .json, .xml, .html or .md");
    project
        .run("diff x.c --device x86_64 --report x.c/r.json")
        .exits(2)
        .says("cannot write x.c/r.json");
}

#[test]
fn completions_know_the_options() {
    let project = Project::with(&[]);
    for shell in ["bash", "zsh", "fish"] {
        project
            .run(&format!("completions {shell}"))
            .exits(0)
            .says("asan-candidate");
    }
}
