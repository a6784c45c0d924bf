//! Says where the threads of a block stand when it cannot go on, or is abandoned.

use super::Context;
use crate::{
    lanes::{Mask, first},
    report::{Check, Report, Severity, count},
};

/// The most places that one report lists.
const PLACES: usize = 4;

/// Each group of lanes in a block that has not exited. It is not empty.
pub(crate) type Groups<'g> = [(Context<'g>, Mask)];

/// A report with a thread from each place. `headline` gets the number of threads at each.
fn report(
    groups: &Groups<'_>,
    check: Check,
    role: &'static str,
    headline: fn(&[String]) -> String,
) -> Box<Report> {
    let mut places: Vec<(&Context<'_>, Mask, u64)> = Vec::new();
    for (cx, mask) in groups {
        let threads = u64::from(mask.count_ones());
        match places
            .iter_mut()
            .find(|(other, ..)| other.pc == cx.pc && other.callers == cx.callers)
        {
            Some((.., total)) => *total += threads,
            None => places.push((cx, *mask, threads)),
        }
    }
    let sizes: Vec<_> = places
        .iter()
        .map(|(.., threads)| count(*threads, "thread"))
        .collect();
    let mut report = groups[0].0.report(check, headline(&sizes), role, 0);
    report.sites = places
        .iter()
        .take(PLACES)
        .map(|(cx, mask, _)| cx.site(role, first(*mask)))
        .collect();
    report
}

pub(crate) fn stuck(groups: &Groups<'_>) -> Box<Report> {
    let mut report = report(groups, Check::Barrier, "waiting", |sizes| match sizes {
        [size] => format!("a barrier can never complete, with {size} stuck at it"),
        _ => format!(
            "threads are stuck at different barriers: {}",
            sizes.join(", ")
        ),
    });
    report.advice = Some("every thread of a team must reach the same barriers, in the same order");
    report
}

pub(crate) fn unfinished(groups: &Groups<'_>) -> Box<Report> {
    let mut report = report(groups, Check::Unfinished, "stopped", |_| {
        "the program ended while a kernel was running".into()
    });
    report.severity = Severity::Warning;
    report
}
