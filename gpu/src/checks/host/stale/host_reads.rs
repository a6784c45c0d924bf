//! Tells the program which bytes it must not read, and judges a read of those.

use std::{ops::Range, sync::Arc};

use super::{Deed, Stale, State, agreeing, each_host_page, key_of_loss, keys};
use crate::{
    checks::{
        blame,
        host::{
            contents::{Page, host_page},
            watch,
        },
    },
    model::{
        ByteSet, Construct, Direction, Fault, Findings, HostAccess, HostAction, Intent, Interest,
        Loss, Omission, PAGE, Place, Problem, Purpose, Request, Role, Scene, Step, page_of,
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
            let read = Step::new(Role::Host(Direction::Read), &scene.actor.stack);
            self.hit(scene, host..host + size, 0, Some(read), findings);
        }
    }

    /// The program copies these bytes to some other place than their mapping.
    pub(super) fn copy_elsewhere(
        &mut self,
        scene: Scene<'_>,
        bytes: Range<u64>,
        findings: &mut Findings,
    ) {
        let is_ahead = |state: &State| {
            state
                .device_writes
                .entries()
                .any(|(deed, _)| deed.mapping.is_instrumented)
        };
        let states = self.states.range(keys(&bytes));
        let doubtful = states
            .filter(|(_, state)| is_ahead(state))
            .map(|((page, _), _)| *page);
        for page in Vec::from_iter(doubtful) {
            let read = Step::new(Role::Host(Direction::Read), &scene.actor.stack);
            self.hit(
                scene,
                ByteSet::within(page, &bytes).hull(page),
                0,
                Some(read),
                findings,
            );
        }
    }

    /// A library may read from here to the mapping's end, or write there. Only a change shows which.
    pub(super) fn lend(
        &mut self,
        scene: Scene<'_>,
        address: u64,
        call: &HostAccess,
        findings: &mut Findings,
    ) {
        let states = self.states.range(keys(&(address..address + 1)));
        let past =
            states.flat_map(|(_, state)| state.lost.entries().chain(state.undefined.entries()));
        let mappings = past
            .map(|(deed, _)| &deed.mapping)
            .chain(scene.mappings.on_host(address..address + 1));
        let ends = mappings
            .map(|mapping| mapping.on_host())
            .filter(|bytes| bytes.contains(&address));
        let Some(end) = ends.map(|bytes| bytes.end).max() else {
            return;
        };
        let mut may_be_stale = false;
        self.change(address..end, |(page, _), state, bytes| {
            state.lender = call.pc;
            state.lent = &state.lent | &bytes;
            may_be_stale |= page == page_of(address)
                && (state.device_writes.meets(&bytes) || state.lost.meets(&bytes));
        });
        if may_be_stale && call.action == HostAction::Lend {
            let nearest = address..end.min(page_of(address) + PAGE as u64);
            self.hit(scene, nearest.clone(), 0, None, findings);
            // It has changed them, perhaps after reading them.
            if self
                .states
                .range(keys(&nearest))
                .all(|(_, state)| state.lent.is_empty())
            {
                findings.omissions.push(Omission::LibraryReads);
            }
        }
    }

    /// What is wrong with a read of a stale byte, if this state is the one that has made it stale.
    fn staleness<'s>(&self, state: &'s State, offset: usize) -> Option<(Problem, &'s Deed)> {
        let is_lent = state.lent.contains(offset);
        if let Some(deed) = state
            .device_writes
            .at(offset)
            .filter(|_| state.known.contains(offset))
        {
            let problem = if is_lent {
                Problem::LentStaleCopy
            } else {
                Problem::StaleHostCopy
            };
            return Some((problem, deed));
        }
        let deed = state.lost.at(offset)?;
        let (loss, may_have_led_to_results) = match deed.mapping.purpose {
            Purpose::Scalar => (Loss::UnmappedScalar, true),
            _ => (Loss::ReadByHost, deed.deliveries < self.deliveries),
        };
        let intent = match is_lent || state.used.contains(offset) && may_have_led_to_results {
            true => Intent::Unclear,
            false => Intent::Mistake,
        };
        Some((Problem::UnreadResult(loss, intent), deed))
    }

    /// `reader` is `None` if a library gets the bytes.
    pub(super) fn hit(
        &mut self,
        scene: Scene<'_>,
        bytes: Range<u64>,
        element: u64,
        reader: Option<Step>,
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
            let stale =
                first_stale.and_then(|offset| Some((self.staleness(state, offset)?, offset)));
            let unwritten = || {
                let deed = state.undefined.at(first_undefined?)?;
                Some(((Problem::UnwrittenCopy, deed), first_undefined?))
            };
            let ((problem, deed), offset) = stale.or_else(unwritten)?;
            let lender = state.lent.contains(offset).then_some(state.lender);
            Some((problem, deed.clone(), offset, lender))
        });
        let Some((problem, Deed { step, mapping, .. }, offset, lender)) = found else {
            return;
        };

        // What follows from it needs no further report.
        let is_same = |deed: &Deed| Arc::ptr_eq(&deed.mapping, &mapping);
        self.change(mapping.on_host(), |_, state, bytes| match problem {
            Problem::StaleHostCopy => state.device_writes.forget(is_same),
            // A warning must not hide an error in other bytes.
            Problem::LentStaleCopy => state.fill(&(&state.lent & &bytes)),
            Problem::UnreadResult(_, Intent::Unclear) => {
                state.lost.remove(&(&(&state.lent | &state.used) & &bytes))
            }
            Problem::UnwrittenCopy => state.undefined.forget(is_same),
            _ => state.lost.forget(is_same),
        });
        watch(findings, mapping.on_host(), Interest::Stale);
        let origin = blame::callers(&mapping.origin);
        let key = match problem {
            Problem::UnreadResult(_, intent) => key_of_loss(&mapping, intent),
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
            let call = lender.map(|pc| Step::new(Role::Call, &scene.host.stack_of(pc)));
            let mut fault =
                Fault::new(problem).at(Place::on_host(&mapping, start.max(mapping.host)));
            fault
                .steps
                .extend(reader.into_iter().chain(call).chain([step]));
            findings.pending.push(fault);
        }
    }
}
