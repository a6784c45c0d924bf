//! JUnit XML: a suite for each pair of toolchains and device, and a test for each case.

use std::io::{self, Write};

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{
    Reporter, group, summary, terminal,
    text::{printable, shell},
};
use crate::model::{Outcome, Run, Status, Verdict};

pub(super) struct Junit;

impl Reporter for Junit {
    fn report(&self, run: &Run, out: &mut dyn Write) -> io::Result<()> {
        let mut report = Report::new("offcheck");
        for outcomes in summary::by_setting(run) {
            let mut suite = TestSuite::new(printable(&outcomes[0].setting()));
            suite.add_test_cases(outcomes.into_iter().map(test));
            report.add_test_suite(suite);
        }
        let mut whole = TestSuite::new("the run");
        for (finding, command) in &run.corpus_findings {
            let text = format!("{}\n{}", finding.detail, shell(command));
            whole.add_test_case(problem(
                NonSuccessKind::Failure,
                &finding.cause.title(),
                &text,
            ));
        }
        for error in run.errors.iter().map(ToString::to_string) {
            whole.add_test_case(problem(
                NonSuccessKind::Error,
                error.lines().next().unwrap_or_default(),
                &error,
            ));
        }
        if !whole.test_cases.is_empty() {
            report.add_test_suite(whole);
        }
        report.serialize(out).map_err(io::Error::other)
    }
}

fn problem(kind: NonSuccessKind, title: &str, text: &str) -> TestCase {
    let mut status = TestCaseStatus::non_success(kind);
    status
        .set_message(printable(title))
        .set_description(printable(text));
    TestCase::new(printable(title), status)
}

fn test(outcome: &Outcome) -> TestCase {
    let verdict = outcome.verdict();
    let mut status = match outcome.status() {
        Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        // CI systems treat a skipped test as passing, so a skip that was not allowed is an error.
        Status::Incomplete => TestCaseStatus::non_success(NonSuccessKind::Error),
        Status::Ok if verdict > Verdict::Known => TestCaseStatus::skipped(),
        Status::Ok => TestCaseStatus::success(),
    };
    let not_passed = outcome
        .findings
        .iter()
        .filter(|finding| finding.verdict() > Verdict::Known);
    let cause = not_passed.min_by_key(|finding| std::cmp::Reverse(finding.status()));
    let causes: Vec<_> = group::by_cause([outcome])
        .iter()
        .map(terminal::describe)
        .collect();
    let text = causes.join("\n\n");
    if let Some(cause) = cause {
        status
            .set_type(verdict.name())
            .set_message(printable(&cause.cause.title()))
            .set_description(&text);
    }
    let mut test = TestCase::new(printable(&outcome.name()), status);
    test.set_classname(printable(&outcome.setting()));
    if let Some(gpu) = &outcome.coverage.gpu {
        test.add_property(("gpu".to_owned(), printable(&gpu.to_string())));
    }
    if cause.is_none() && !text.is_empty() {
        test.set_system_out(text);
    }
    test
}
