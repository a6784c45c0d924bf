//! The gate's verdicts, with scripted toolchains.

use std::fs;

use super::Policy;
use crate::{
    engine::scripted::{Script, Script::*, Scripted},
    model::{Run, Status},
};

const POLICY: &str =
    "version = 1\ncorpus = '.'\nreferences = ['clang-22']\ndevices = ['x86_64']\nsanitizers = []\n";

/// `rest` follows the policy's required keys.
fn gate(case: &str, candidate: Script, rest: &str) -> Run {
    let scripted = Scripted::new(&[("x.c", case)], Works, candidate);
    let path = scripted.folder.path().join("gate.toml");
    fs::write(&path, format!("{POLICY}{rest}")).unwrap();
    super::run(&Policy::load(&path, false).unwrap(), &[], |_| {
        Ok(scripted.run())
    })
    .unwrap()
}

fn accept(fact: &str) -> String {
    format!("[[accept]]\nfact = '{fact}'\nreason = 'so'\n")
}

#[track_caller]
fn fails(run: &Run, words: &str) {
    let findings = run.outcomes.iter().flat_map(|outcome| &outcome.findings);
    let findings = findings.chain(run.corpus_findings.iter().map(|(finding, _)| finding));
    let titles: Vec<_> = findings
        .filter(|finding| finding.status() == Status::Failed)
        .map(|finding| finding.cause.title())
        .collect();
    assert!(
        titles.iter().any(|title| title.contains(words)),
        "`{words}` is not in {titles:?}"
    );
    assert_eq!(run.status(), Status::Failed);
}

#[test]
fn an_exception_covers_a_difference_and_must_be_used() {
    assert_eq!(gate("", Works, "").status(), Status::Ok);
    fails(&gate("", Differs, ""), "linkage changed");
    assert_eq!(gate("", Differs, &accept("*")).status(), Status::Ok);
    fails(&gate("", Works, &accept("*")), "is stale");
}

#[test]
fn a_wildcard_does_not_accept_a_candidate_that_gives_no_code() {
    for pattern in ["*", "candidate *", "* *", "c*"] {
        fails(&gate("", Crashes("f"), &accept(pattern)), "crashed");
        fails(&gate("", Rejects, &accept(pattern)), "rejects");
        fails(
            &gate("//@ run", DoesNotLink, &accept(pattern)),
            "does not link",
        );
    }
}

#[test]
fn a_candidate_that_crashes_on_every_case_fails_even_if_that_is_accepted() {
    fails(
        &gate("", Crashes("f"), &accept("candidate crashes")),
        "no case was checked against clang-22",
    );
}

#[test]
fn no_exception_covers_a_skip() {
    fails(
        &gate("//@ run", LacksRuntime, &accept("skipped run")),
        "a required check did not run",
    );
}

#[test]
fn a_policy_may_refuse_what_cases_know() {
    let case = "//@ known: device function f linkage\n//@ because: so";
    assert_eq!(gate(case, Differs, "").status(), Status::Ok);
    fails(&gate(case, Differs, "known = 'refuse'"), "linkage changed");
}
