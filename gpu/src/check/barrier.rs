//! A block in which no thread can go on is stuck.

use super::Context;
use crate::{
    lanes::{Mask, first},
    report::{Check, Report, count},
};

/// The most places that one report lists.
const PLACES: usize = 4;

/// `waiting` has each group of lanes that waits, and is not empty.
pub(crate) fn stuck(waiting: &[(Context<'_>, Mask)]) -> Box<Report> {
    let mut places: Vec<(&Context<'_>, Mask, u64)> = Vec::new();
    for (cx, mask) in waiting {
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
    let headline = format!(
        "threads are stuck at barriers: {}",
        sizes.join(" at one, ")
            + if sizes.len() > 1 {
                " at another"
            } else {
                " at one that no others can reach"
            }
    );
    let mut report = waiting[0].0.report(Check::Barrier, headline, "waiting", 0);
    report.sites = places
        .iter()
        .take(PLACES)
        .map(|(cx, mask, _)| cx.site("waiting", first(*mask)))
        .collect();
    report.advice = Some("every thread of a team must reach the same barriers, in the same order");
    report
}
