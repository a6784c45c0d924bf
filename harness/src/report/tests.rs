//! Merging and grouping, on the reports of scripted toolchains.

use anyhow::Result;
use serde_json::Value;

use super::{Reporter, json, merge, terminal::Terminal};
use crate::{
    engine::scripted::{Script, Script::*, Scripted},
    model::{Run, Status},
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
