//! JSON, JUnit, annotations and completions.

use std::process::Command;

use serde_json::{Value, json};

use crate::{
    SIZED, json,
    project::{Project, SIMPLE},
    widened,
};

const ODD: &str = "<b>&\"50%,:\u{1b}.c";

/// Evaluates the expression with xmllint, which also refuses a file that is not well-formed.
#[track_caller]
fn xpath(project: &Project, file: &str, expression: &str) -> String {
    let output = Command::new("xmllint")
        .args(["--nonet", "--xpath", expression])
        .arg(project.path(file))
        .output()
        .expect("xmllint is on PATH");
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && complaint.is_empty(),
        "{complaint}"
    );
    let text = String::from_utf8(output.stdout).unwrap();
    text.strip_suffix('\n').unwrap_or(&text).to_owned()
}

#[test]
fn every_format_keeps_names_and_output_as_text() {
    let project = Project::with(&[(ODD, SIZED)]);
    project.patch_clang(r#"case "$*" in *-main-file-name*) set -- "$@" -DWIDE; printf '::error::]]><x>\001\357\277\277\n' >&2;; esac"#);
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
    assert_eq!(
        outcome["findings"][0]["detail"],
        "::error::]]><x>\u{1}\u{ffff}"
    );
    assert!(
        report["toolchains"]["clang-22"]["version"]
            .as_str()
            .unwrap()
            .contains("clang version 22")
    );

    let name = xpath(&project, "r.XML", "string(//testcase/@name)");
    assert_eq!(name, r#"./<b>&"50%,:\u{1b}.c"#);
    let failure = xpath(&project, "r.XML", "string(//failure)");
    assert!(failure.contains(r"]]><x>\u{1}\u{ffff}"), "{failure}");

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

/// Markup, the characters at the edges of what XML allows, and any others.
fn awkward_text(random: &mut fastrand::Rng) -> String {
    const MARKUP: [&str; 9] = ["<", ">", "&", "\"", "'", "]]>", "<!--", "&#0;", "\u{1b}[1"];
    let mut text = String::new();
    for _ in 0..random.usize(1..12) {
        match random.u8(..4) {
            0 => text += MARKUP[random.usize(..MARKUP.len())],
            1 => text.push(random.char('\0'..='\u{a0}')),
            2 => text.push(random.char('\u{fffc}'..='\u{10000}')),
            _ => text.push(random.char(..)),
        }
    }
    text
}

/// A stored report in which each free text is awkward, with each class of finding.
fn awkward_report(seed: u64) -> Value {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut text = || awkward_text(&mut random);
    let stored = include_str!("../functional/stored/0cae2eb/diff.json");
    let mut report: Value = serde_json::from_str(stored).unwrap();
    let model = report["outcomes"][0].clone();
    let classes = ["fault", "crash", "skipped", "unsupported", "warning"];
    let mut outcomes = Vec::new();
    for (index, class) in classes.iter().cycle().take(100).enumerate() {
        let finding = json!({
            "check": "run", "class": class, "title": text(), "fact": text(), "file": text(),
            "about": text(), "detail": text(), "effect": text(), "advice": text(), "diff": text(),
            "difference": {"kind": text(), "name": text(), "expected": text(), "found": text()},
            "excuse": (index % 2 == 0).then(&mut text),
        });
        let mut outcome = model.clone();
        for field in ["case", "variant", "candidate", "reference"] {
            outcome[field] = text().into();
        }
        outcome["rerun"] = json!([text()]);
        outcome["gpu"] = json!({"kind": "real", "architecture": text(), "runtimes": []});
        outcome["findings"] = json!([finding]);
        outcomes.push(outcome);
    }
    let every_low_character = String::from_iter('\0'..='\u{ff}');
    report["corpus_findings"] =
        json!([{"finding": outcomes[1]["findings"][0], "command": [text()]}]);
    report["errors"] = json!([text(), every_low_character + "\u{fffe}\u{ffff}"]);
    report["unusable"] = json!([{"path": text(), "reason": text()}]);
    report["outcomes"] = outcomes.into();
    report
}

/// What Jenkins' xUnit plugin refuses, as XPath.
const REFUSED: [&str; 9] = [
    "/*[not(self::testsuites)]",
    "/testsuites/@*[not(contains(' name tests failures errors ', concat(' ', name(), ' ')))]",
    "/testsuites/*[not(self::testsuite and @name and @tests and @failures and @errors)]",
    "//testsuite/@*[not(contains(' name tests failures errors skipped ', concat(' ', name(), ' ')))]",
    "//testsuite/*[not(self::properties or self::testcase[@name])]",
    "//properties/*[not(self::property and @name and @value and count(@*) = 2)]",
    "//testcase/@*[name() != 'name' and name() != 'classname']",
    "//testcase/*[not(self::failure or self::error or self::skipped or self::system-out) or *]",
    "//testcase/*/@*[name() != 'message' and name() != 'type' or parent::system-out]",
];

#[test]
fn junit_is_well_formed_and_fit_for_jenkins_whatever_the_text() {
    let project = Project::with(&[]);
    for seed in 0..3 {
        project.write("r.json", &awkward_report(seed).to_string());
        project.run("merge r.json --report r.xml").exits(1);
        let refused = format!("count({})", REFUSED.join(" | "));
        assert_eq!(xpath(&project, "r.xml", &refused), "0", "seed {seed}");
        // Half of the findings are excused, and 4 tests are about the run itself.
        let counts = "concat(/*/@tests, ' ', /*/@failures, ' ', /*/@errors, ' ', sum(//@skipped))";
        assert_eq!(
            xpath(&project, "r.xml", counts),
            "104 21 22 21",
            "seed {seed}"
        );
    }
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
    let counts = || {
        let counts = "concat(//@tests, ' ', //@failures, ' ', //@errors, ' ', //@skipped)";
        xpath(&project, "r.xml", counts)
    };
    assert_eq!(counts(), "3 1 1 0");
    project.run(&format!("{diff} --allow invalid")).exits(1);
    assert_eq!(counts(), "3 1 0 1");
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
