//! Tells the program which bytes it must not read, and judges a read of those.

use std::{ops::Range, sync::Arc};

use super::{Deed, Stale, agreeing, each_host_page, keys};
use crate::{
    checks::{
        blame,
        host::{Page, host_page, watch},
    },
    model::{
        ByteSet, Construct, Direction, Fault, Findings, Interest, Loss, PAGE, Place, Problem,
        Purpose, Request, Role, Scene, Step, page_of,
    },
};

/// A question is answered for this many pages, since the host often reads on.
const WINDOW: u64 = 16 * PAGE as u64;

impl Stale {
    /// Forgets what has turned out harmless, and returns the bytes that are stale and undefined.
    fn marks(&mut self, scene: Scene<'_>, page: u64, host: &Page) -> [ByteSet; 2] {
        let [mut stale, mut undefined] = [ByteSet::Empty, ByteSet::Empty];
        for (key, state) in self.states.range_mut(keys(&(page..page + 1))) {
            state.compare(host);
            state.agree(&agreeing(
                scene,
                *key,
                host,
                &(&state.device_writes.all() & &state.known),
            ));
            let live = &state.device_writes.all() & &state.known;
            stale = &(&stale | &live) | &state.lost.all();
            undefined = &undefined | &state.undefined.all();
        }
        [stale, undefined]
    }

    pub(super) fn answer(&mut self, scene: Scene<'_>, address: u64, findings: &mut Findings) {
        let start = address - address % WINDOW;
        let mut marks = Vec::from_iter(
            (start..start + WINDOW)
                .step_by(PAGE)
                .map(|page| (page, <[ByteSet; 2]>::default())),
        );
        let states = self.states.range(keys(&(start..start + WINDOW)));
        let mut doubtful = Vec::from_iter(
            states
                .filter(|(_, state)| state.may_be_marked())
                .map(|((page, _), _)| *page),
        );
        doubtful.dedup();
        each_host_page(scene, &doubtful, |index, host| {
            let page = doubtful[index];
            marks[(page - start) as usize / PAGE].1 = self.marks(scene, page, host);
        });
        let requests = marks
            .into_iter()
            .map(|(page, [stale, undefined])| Request::Mark {
                page,
                stale,
                undefined,
            });
        findings.requests.extend(requests);
    }

    /// The host copies a scalar back that was passed by value, so it expects the region's result.
    pub(super) fn fetch_scalar(
        &mut self,
        scene: Scene<'_>,
        host: u64,
        size: u64,
        findings: &mut Findings,
    ) {
        let states = self.states.range(keys(&(host..host + 1)));
        let mut lost =
            states.filter_map(|(_, state)| state.lost.at((host - page_of(host)) as usize));
        if lost.any(|deed| {
            deed.mapping.purpose == Purpose::Scalar && deed.mapping.on_host() == (host..host + size)
        }) && scene.actor.construct != Some(Construct::Kernel)
        {
            self.hit(scene, host..host + size, 0, findings);
        }
    }

    pub(super) fn hit(
        &mut self,
        scene: Scene<'_>,
        bytes: Range<u64>,
        element: u64,
        findings: &mut Findings,
    ) {
        let page = page_of(bytes.start);
        // The program's marks are out of date, or are about to be.
        watch(findings, bytes.clone(), Interest::Stale);
        let Some(host) = host_page(scene, page) else {
            return;
        };
        let [stale, undefined] = self.marks(scene, page, &host);
        let read = ByteSet::within(page, &bytes);
        let is_undefined = |start: &u64| {
            let value = ByteSet::within(page, &(*start..start + element));
            start + element <= bytes.end && (&value - &undefined).is_empty()
        };
        let values = bytes
            .clone()
            .step_by(element.max(1) as usize)
            .filter(|_| element > 0);
        let first_undefined = { values }
            .find(is_undefined)
            .map(|start| (start - page) as usize);
        let first_stale = (&stale & &read).first();
        let found = self.states.range(keys(&bytes)).find_map(|(_, state)| {
            let stale = first_stale.and_then(|offset| match state.device_writes.at(offset) {
                Some(deed) if state.known.contains(offset) => {
                    Some((Problem::StaleHostCopy, deed, offset))
                }
                _ => state
                    .lost
                    .at(offset)
                    .map(|deed| match deed.mapping.purpose {
                        Purpose::Scalar => {
                            (Problem::UnreadResult(Loss::UnmappedScalar), deed, offset)
                        }
                        _ => (Problem::UnreadResult(Loss::ReadByHost), deed, offset),
                    }),
            });
            let unwritten = || {
                Some((
                    Problem::UnwrittenCopy,
                    state.undefined.at(first_undefined?)?,
                    first_undefined?,
                ))
            };
            stale
                .or_else(unwritten)
                .map(|(problem, deed, offset)| (problem, deed.clone(), offset))
        });
        let Some((problem, Deed { step, mapping }, offset)) = found else {
            return;
        };

        // What follows from it needs no further report.
        let is_same = |deed: &Deed| Arc::ptr_eq(&deed.mapping, &mapping);
        self.change(mapping.on_host(), |_, state, _| match problem {
            Problem::StaleHostCopy => state.device_writes.forget(is_same),
            Problem::UnwrittenCopy => state.undefined.forget(is_same),
            _ => state.lost.forget(is_same),
        });
        watch(findings, mapping.on_host(), Interest::Stale);
        let origin = blame::callers(&mapping.origin);
        let key = match problem {
            Problem::UnreadResult(_) => blame::key(("lost", &mapping.name, origin)),
            _ => blame::key((
                std::mem::discriminant(&problem),
                &mapping.name,
                origin,
                blame::callers(&step.stack),
            )),
        };
        if findings.admits(key) {
            let byte = page + offset as u64;
            let start = byte - (byte - bytes.start) % if element == 0 { 8 } else { element };
            let read = Step::new(Role::Host(Direction::Read), &scene.actor.stack);
            let place = Place::on_host(&mapping, start.max(mapping.host));
            findings
                .pending
                .push(Fault::new(problem).after(read).after(step).at(place));
        }
    }
}
