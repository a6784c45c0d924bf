//! The checks between the host and its devices. A process has one set of them.

mod contents;
mod freed;
mod race;
mod stale;
mod unread;

use std::ops::Range;

use crate::model::{
    Event, Findings, HostEvent, Interest, Mapping, Observer, PAGE, Request, Scene, page_of,
};

pub(crate) struct HostChecks {
    races: race::Races,
    stale: stale::Stale,
    unread: unread::Unread,
    pub(crate) findings: Findings,
}

impl HostChecks {
    pub(crate) fn new(jobs: usize) -> Self {
        Self {
            races: race::Races::default(),
            stale: stale::Stale::new(jobs),
            unread: unread::Unread::default(),
            findings: Findings::default(),
        }
    }

    /// Whether it matters which of these bytes of the device the kernel has read.
    pub(crate) fn minds_reads(&mut self, scene: Scene<'_>, addresses: Range<u64>) -> bool {
        self.races.may_race(scene.actor.task)
            || scene
                .mappings
                .on_device(addresses)
                .any(|mapping| self.stale.minds_reads(scene, mapping))
    }

    pub(crate) fn announce(&mut self, scene: Scene<'_>, event: &HostEvent<'_>) {
        let checks: [&mut dyn Observer; 4] = [
            &mut self.races,
            &mut self.stale,
            &mut self.unread,
            &mut freed::FreedWhileMapped,
        ];
        for check in checks {
            check.observe(&Event::Host(scene, event), &mut self.findings);
        }
    }
}

/// An access that begins this far before some bytes may reach them, so the library also watches there.
const MARGIN: u64 = 64;

/// Adds to a recent request, if that is for the bytes just before.
fn watch(findings: &mut Findings, bytes: Range<u64>, interest: Interest) {
    let mut recent = findings.requests.iter_mut().rev().take(2);
    let adjoining = recent.find_map(|request| match request {
        Request::Watch(last, same) if *same == interest && last.end == bytes.start => Some(last),
        _ => None,
    });
    match adjoining {
        Some(last) => last.end = bytes.end,
        None => findings.requests.push(Request::Watch(bytes, interest)),
    }
}

/// The pages stay watched if another mapping has a byte in them, or just after them.
fn unwatch(scene: Scene<'_>, ended: &Mapping, interest: Interest, findings: &mut Findings) {
    let bytes = ended.on_host();
    let is_needed = |page: u64| {
        scene
            .mappings
            .on_host(page..page + PAGE as u64 + MARGIN)
            .next()
            .is_some()
    };
    let (mut first, mut last) = (
        page_of(bytes.start.saturating_sub(MARGIN)),
        page_of(bytes.end - 1),
    );
    while first <= last && is_needed(first) {
        first += PAGE as u64;
    }
    while first <= last && is_needed(last) {
        last -= PAGE as u64;
    }
    if first <= last && scene.mappings.on_host(first..last + 1).next().is_none() {
        findings
            .requests
            .push(Request::Unwatch(first..last + 1, interest));
    }
}
