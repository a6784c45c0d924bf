//! JUnit XML: a suite for each pair of toolchains and device, and a test for each outcome.
//!
//! Jenkins' xUnit plugin refuses a file that its schema does not allow. That schema has no `skipped`
//! count on the root, and has properties only on a suite.

use std::{
    cmp::Reverse,
    collections::BTreeSet,
    io::{self, Write},
};

use super::{
    Reporter, directives::Directives, group, summary, terminal, text::shell, xml::Element,
};
use crate::model::{Outcome, Progress, Run, Status, Verdict};

const WHOLE_RUN: &str = "the run";

pub(super) struct Junit;

impl Reporter for Junit {
    fn report(&self, run: &Run, out: &mut dyn Write) -> io::Result<()> {
        let directives = Directives::of(run);
        let mut suites = Vec::new();
        for outcomes in summary::by_setting(run) {
            let tests = outcomes
                .iter()
                .map(|outcome| test(outcome, run, &directives));
            let children = gpus(&outcomes).into_iter().chain(tests);
            suites.push(suite(&outcomes[0].setting(), children));
        }
        let others = problems_of_run(run);
        if !others.is_empty() {
            suites.push(suite(WHOLE_RUN, others));
        }
        counted("testsuites", "offcheck", suites).write_document(out)
    }
}

/// The counts are taken from the elements, so they cannot disagree with them.
fn counted(tag: &'static str, name: &str, children: impl IntoIterator<Item = Element>) -> Element {
    let element = Element::new(tag).attribute("name", name).children(children);
    let [tests, failures, errors] = ["testcase", "failure", "error"].map(|tag| element.count(tag));
    element
        .attribute("tests", tests)
        .attribute("failures", failures)
        .attribute("errors", errors)
}

fn suite(name: &str, children: impl IntoIterator<Item = Element>) -> Element {
    let suite = counted("testsuite", name, children);
    let skipped = suite.count("skipped");
    suite.attribute("skipped", skipped)
}

fn test_case(name: &str, suite: &str) -> Element {
    Element::new("testcase")
        .attribute("name", name)
        .attribute("classname", suite)
}

fn gpus(outcomes: &[&Outcome]) -> Option<Element> {
    let used = outcomes.iter().flat_map(|outcome| &outcome.coverage.gpu);
    let names: BTreeSet<_> = used.map(ToString::to_string).collect();
    let property = |gpu: &String| {
        Element::new("property")
            .attribute("name", "gpu")
            .attribute("value", gpu)
    };
    (!names.is_empty()).then(|| Element::new("properties").children(names.iter().map(property)))
}

/// A test for each thing that has no outcome, so that none is left out of a green report.
fn problems_of_run(run: &Run) -> Vec<Element> {
    let problem = |tag, name: &str, message: &str, text| {
        let result = Element::new(tag).attribute("message", message).text(text);
        test_case(name, WHOLE_RUN).children([result])
    };
    let mut tests = Vec::new();
    for (finding, command) in &run.corpus_findings {
        let title = finding.cause.title();
        let text = format!("{}\n{}", finding.detail, shell(command));
        tests.push(problem("failure", &title, &title, text));
    }
    for error in run.errors.iter().map(ToString::to_string) {
        let title = error.lines().next().unwrap_or_default();
        tests.push(problem("error", title, title, error.clone()));
    }
    for input in &run.unusable {
        let name = input.place();
        tests.push(problem("skipped", &name, &input.reason, String::new()));
    }
    tests
}

fn test(outcome: &Outcome, run: &Run, directives: &Directives<'_>) -> Element {
    let verdict = outcome.verdict();
    let tag = match (outcome.status(), verdict) {
        (Status::Ok, Verdict::Passed | Verdict::Known) => None,
        (Status::Ok, _) => Some("skipped"),
        // CI systems treat a skipped test as passing, so a skip that was not allowed is an error.
        (Status::Incomplete, _) => Some("error"),
        (Status::Failed, _) => Some("failure"),
    };
    let groups = group::by_cause([outcome], &run.setup);
    let describe = |group| terminal::describe(group, directives);
    let mut remarks: Vec<_> = groups.iter().map(describe).collect();
    let result = tag.map(|tag| {
        let not_passed = groups
            .iter()
            .filter(|group| group.first().finding.verdict() > Verdict::Known);
        let gravest = not_passed.min_by_key(|group| Reverse(group.first().finding.status()));
        let message = gravest.map_or_else(|| gap(outcome), |group| group.title.clone());
        Element::new(tag)
            .attribute("message", message)
            .attribute("type", verdict.name())
            .text(std::mem::take(&mut remarks).join("\n\n"))
    });
    let gpu = outcome.coverage.gpu.iter();
    remarks.extend(gpu.map(|gpu| format!("ran on {gpu}")));
    let output =
        (!remarks.is_empty()).then(|| Element::new("system-out").text(remarks.join("\n\n")));
    test_case(&outcome.name(), &outcome.setting()).children(result.into_iter().chain(output))
}

/// Why an outcome did not pass, where no finding says so.
fn gap(outcome: &Outcome) -> String {
    let coverage = &outcome.coverage;
    let mut record = coverage.steps.values().chain(coverage.lines.values());
    let reason = record.find_map(|progress| match progress {
        Progress::Skipped(reason) | Progress::Blocked(reason) => Some(&**reason),
        Progress::Ran | Progress::NotApplicable(_) => None,
    });
    reason.unwrap_or("no check ran").to_owned()
}
