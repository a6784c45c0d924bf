//! Merging, grouping and counting, on the reports of scripted toolchains.

use anyhow::Result;
use serde_json::Value;

use super::{Reporter, html::Html, json, junit::Junit, merge, terminal::Terminal};
use crate::{
    engine::scripted::{Script, Script::*, Scripted},
    model::{Glob, Progress, Run, RunError, Scope, Status, Step, Unusable, Verdict},
    toolchain::Kind,
};

fn scripted(script: Script, candidate: Script) -> Scripted {
    Scripted::new(&[("a.c", ""), ("b.c", ""), ("c.c", "")], script, candidate)
}

fn text(reporter: &dyn Reporter, run: &Run) -> String {
    let mut text = Vec::new();
    reporter.report(run, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn shards(scripted: &mut Scripted) -> [Value; 2] {
    let reports = ["1/2", "2/2"].map(|shard| {
        scripted.suite.selection.shard = shard.parse().ok();
        serde_json::from_str(&text(&json::Json, &scripted.run())).unwrap()
    });
    scripted.suite.selection.shard = None;
    reports
}

fn merge(reports: &[Value]) -> Result<Run> {
    let read = |(index, report): (usize, &Value)| {
        Ok((
            format!("{index}.json").into(),
            json::read(&report.to_string())?,
        ))
    };
    Ok(merge::join(
        reports
            .iter()
            .enumerate()
            .map(read)
            .collect::<Result<_>>()?,
    )?
    .run)
}

#[track_caller]
fn refused(reports: &[Value], words: &str) {
    let error = format!("{:#}", merge(reports).unwrap_err());
    assert!(error.contains(words), "{error}");
}

#[test]
fn merged_shards_read_like_the_whole_run() {
    for (reference, candidate) in [
        (Works, Differs),
        (Works, Crashes("f")),
        (Works, FindsDiskFull),
        (IgnoresOpenmp, IgnoresOpenmp),
    ] {
        let mut scripted = scripted(reference, candidate);
        let (merged, whole) = (merge(&shards(&mut scripted)).unwrap(), scripted.run());
        assert_ne!(merged.status(), Status::Ok);
        for reporter in [&json::Json as &dyn Reporter, &Terminal { verbose: false }] {
            assert_eq!(text(reporter, &merged), text(reporter, &whole));
        }
    }
}

#[test]
fn a_shard_must_be_whole_and_be_the_one_that_it_claims() {
    let [first, second] = shards(&mut scripted(Works, Works));
    assert_eq!(
        merge(&[first.clone(), second.clone()]).unwrap().status(),
        Status::Ok
    );

    let mut cut = second.clone();
    cut["outcomes"].as_array_mut().unwrap().pop();
    refused(&[first.clone(), cut.clone()], "it has 1 of its 2 outcomes");
    let mut relabelled = first.clone();
    relabelled["shard"] = "2/2".into();
    refused(
        &[first.clone(), relabelled.clone()],
        "has the cases of another",
    );
    let mut other_headers = second;
    other_headers["headers_hash"] = "0".into();
    refused(&[first.clone(), other_headers], "the headers");

    // A version 1 report may have no share.
    cut["outcomes"] = Value::Array(Vec::new());
    let [first, cut, relabelled] = [first, cut, relabelled].map(|mut report| {
        report.as_object_mut().unwrap().remove("share");
        report
    });
    refused(&[first.clone(), cut], "its outcomes are missing");
    refused(&[first, relabelled], "both hold");
}

#[test]
fn a_report_cannot_pass_by_losing_its_findings() {
    let [mut first, second] = shards(&mut scripted(Works, Differs));
    for outcome in first["outcomes"].as_array_mut().unwrap() {
        outcome["findings"] = Value::Array(Vec::new());
    }
    refused(&[first, second], "some are missing");
}

#[test]
fn an_equal_message_is_printed_once_for_all_its_cases() {
    for (candidate, words) in [
        (Crashes("f"), "crashed in the host pass"),
        (Rejects, "error: no"),
        (FindsDiskFull, "No space left"),
    ] {
        let printed = text(
            &Terminal { verbose: false },
            &scripted(Works, candidate).run(),
        );
        assert_eq!(printed.matches(words).count(), 1, "{printed}");
        assert!(printed.contains("c.c"), "{printed}");
    }
}

/// What the terminal shows, which must be the same after the run was stored.
#[track_caller]
fn printed(run: &Run) -> String {
    let terminal = Terminal { verbose: false };
    let stored = json::read(&text(&json::Json, run)).unwrap();
    assert_eq!(text(&terminal, &stored), text(&terminal, run));
    anstream::adapter::strip_str(&text(&terminal, run)).to_string()
}

#[track_caller]
fn assert_says(printed: &str, times: usize, words: &str) {
    assert_eq!(
        printed.matches(words).count(),
        times,
        "`{words}` in:\n{printed}"
    );
}

#[test]
fn a_failure_of_one_compiler_is_one_entry() {
    let mut scripted = scripted(Works, Crashes("f"));
    scripted.add("clang-16", Kind::Clang, 16, Works);
    scripted.suite.choice.references = vec!["clang-16".into(), "clang-22".into()];
    let against_two = printed(&scripted.run());
    assert_says(&against_two, 1, "crashed in the host pass");
    assert_says(&against_two, 1, "x86_64, nvptx64; reference clang-22 on");

    // Two compilers that fail alike are two entries, and one in both roles is one.
    scripted.add("clang-22", Kind::Clang, 22, Crashes("f"));
    assert_says(&printed(&scripted.run()), 2, "crashed in the host pass");
    scripted.suite.choice.candidate = Some("clang-22".into());
    let run = scripted.run();
    let both_roles = printed(&run);
    assert_says(&both_roles, 1, "crashed in the host pass");
    assert_says(&both_roles, 1, "error[compile]: clang-22 crashed");
    assert_says(&both_roles, 1, "fact: reference crashes");
    assert_says(&both_roles, 1, "fact: candidate crashes");
    assert_says(&text(&Html, &run), 3, r#"<div class="item">"#);
}

#[test]
fn another_crash_on_another_device_is_another_entry() {
    let scripted = scripted(Works, Crashes("f"));
    let mut run = scripted.run();
    scripted.add("offemit", Kind::Offemit, 22, Crashes("g"));
    run.outcomes[1].findings = scripted.run().outcomes.remove(1).findings;
    let printed = printed(&run);
    assert_says(&printed, 1, "clang::f()");
    assert_says(&printed, 1, "clang::g()");
}

#[test]
fn every_case_is_counted_once_and_alike_everywhere() {
    let scripted = scripted(Works, Works);
    let mut run = scripted.run();
    let path = |name| scripted.folder.path().join(name);
    // a.c gains a variant that fails on one device. Errors interrupt b.c, and stop d.c at once.
    scripted.add("offemit", Kind::Offemit, 22, Rejects);
    let mut variant = scripted.run().outcomes.remove(0);
    variant.variant = Some("RUN line 2".into());
    run.outcomes.push(variant);
    let unreadable = format!("cannot read {}", path("d.c").display());
    run.errors
        .push(RunError::new(Some(path("b.c")), "no space"));
    run.errors
        .push(RunError::new(Some(path("d.c")), unreadable));
    for (name, line) in [("c.c", 1), ("e.c", 1), ("e.c", 2)] {
        run.unusable.push(Unusable {
            path: path(name),
            line: Some(line),
            reason: "it has no device pass".into(),
        });
    }
    run.sort();

    let page = text(&Html, &run);
    for report in [&printed(&run), &page] {
        for words in [
            " 4 cases: 1 passed, 1 failed, 2 unfinished",
            "3 of 4 cases: 1 passed, 1 failed, 1 unfinished",
            "3 of 4 cases: 2 passed, 1 unfinished",
            "3 inputs could not be used: 1 in 1 case, and 2 in 1 other file",
        ] {
            assert_says(report, 1, words);
        }
    }
    for (standing, cases) in [("passed", 1), ("failed", 1), ("unfinished", 2)] {
        assert_says(&page, 1, &format!("checked> {cases} {standing}<"));
        assert_says(&page, cases, &format!(r#"<tr class="case is-{standing} "#));
    }
    assert_says(&page, 1, r#"d.c <span class="badge unfinished">"#);
    assert_says(&text(&Junit, &run), 3, "<skipped ");
}

#[test]
fn junit_passes_no_skip_whatever_its_record() {
    let mut scripted = scripted(Works, LacksFeature);
    let mut runs = vec![(scripted.run(), "<error ")];
    scripted.suite.settings.allowed = vec![Glob::new("*").unwrap()];
    runs.push((scripted.run(), "<skipped "));
    scripted.add("offemit", Kind::Offemit, 22, Works);
    let mut unexplained = scripted.run();
    for outcome in &mut unexplained.outcomes {
        let skipped = Progress::Skipped("no runtime".into());
        outcome.coverage.steps.insert(Step::RunDiff, skipped);
    }
    runs.push((unexplained, r#"<error message="no runtime""#));
    for (run, element) in runs {
        for outcome in &run.outcomes {
            assert!([Verdict::Skipped, Verdict::Unsupported].contains(&outcome.verdict()));
        }
        assert_says(&text(&Junit, &run), run.outcomes.len(), element);
    }
}

#[test]
fn a_test_of_one_toolchain_names_no_role() {
    let mut run = scripted(Works, Works).run();
    for outcome in &mut run.outcomes {
        outcome.scope = Scope::Alone;
        outcome.candidate.clear();
    }
    let printed = printed(&run);
    assert_says(&printed, 1, "clang-22, x86_64   3 cases: 3 passed");
    assert_says(&printed, 1, "3 cases went through the audit");
    for role in ["candidate", "reference", "against"] {
        assert_says(&printed, 0, role);
    }
}
