//! Judges what a kernel has read, and takes note of what it has written.

use std::{ops::Range, sync::Arc};

use super::{Deed, Key, Stale, State, agreeing_in, each_host_page, host_page, key_of_loss, keys};
use crate::{
    checks::{
        blame,
        host::{contents::host_has, watch},
    },
    model::{
        ByteSet, Direction, Fault, Findings, Intent, Interest, Launched, Loss, Mapping, Omission,
        Place, Problem, Purpose, Role, Scene, Side, Site, Step, TouchedPage, pages,
    },
};

/// How many of a page's suspect bytes are looked at, if the kernel has also written them.
const MOST_TRIES: usize = 16;

struct Judge<'j> {
    scene: Scene<'j>,
    launched: &'j Launched<'j>,
    findings: &'j mut Findings,
    deliveries: u64,
}

fn mapping_of<'s>(scene: Scene<'s>, touched: &TouchedPage) -> Option<&'s Arc<Mapping>> {
    let first = touched
        .touches
        .read
        .first()
        .or(touched.touches.written.first())?;
    scene.mappings.aimed_at(touched.address + first as u64)
}

impl Stale {
    /// Notices what the host has changed at these offsets. Most pages are as they were, which is quick
    /// to see. Returns for each whether the host still has it.
    fn refresh(&mut self, scene: Scene<'_>, parts: &[(Key, Range<usize>)]) -> Vec<bool> {
        let expected = Vec::from_iter(parts.iter().map(|(key, offsets)| {
            let snapshot = self.states.get(key).and_then(State::snapshot);
            let bytes = snapshot.map_or(&[][..], |snapshot| &snapshot[offsets.clone()]);
            (key.0 + offsets.start as u64, bytes)
        }));
        let mut are_current = host_has(scene.host, &expected, self.jobs);
        for (is_current, (_, bytes)) in are_current.iter_mut().zip(expected) {
            *is_current &= !bytes.is_empty();
        }
        let others = Vec::from_iter((0..parts.len()).filter(|index| !are_current[*index]));
        let addresses = Vec::from_iter(others.iter().map(|index| parts[*index].0.0));
        each_host_page(scene, &addresses, |index, host| {
            let index = others[index];
            self.states.entry(parts[index].0).or_default().compare(host);
            are_current[index] = true;
        });
        are_current
    }

    /// Whether the kernel may have read something stale in the mapping. If not, all of it counts as used.
    pub(in crate::checks::host) fn minds_reads(
        &mut self,
        scene: Scene<'_>,
        mapping: &Mapping,
    ) -> bool {
        if mapping.purpose != Purpose::Region {
            let parts =
                pages(mapping.on_host()).map(|(page, offsets)| ((page, mapping.device), offsets));
            let mut parts = Vec::from_iter(parts);
            parts.retain(|(key, _)| self.states.contains_key(key));
            self.refresh(scene, &parts);
        }
        let mut has_suspects = false;
        self.change(mapping.on_host(), |(_, device), state, bytes| {
            let newer = match device == mapping.device {
                true => state.host_writes.meets(&bytes),
                false => state.device_writes.meets(&bytes),
            };
            has_suspects |= newer || state.lost.meets(&bytes);
        });
        if !has_suspects {
            self.change(mapping.on_host(), |_, state, bytes| {
                state.read_on_device(&bytes)
            });
        }
        has_suspects
    }

    /// That is a missing update, or a sound program that keeps a replica on each device.
    fn misses_other_device(&self, touched: &TouchedPage, device: u8) -> bool {
        let states = self.states.range(keys(&(touched.page..touched.page + 1)));
        let mut others = states.filter(|((_, other), _)| *other != device);
        let read = &touched.touches.read;
        others.any(|(_, state)| state.device_writes.meets(read) || state.lost.meets(read))
    }

    pub(super) fn launch(
        &mut self,
        scene: Scene<'_>,
        launched: &Launched<'_>,
        touched: &[TouchedPage],
        findings: &mut Findings,
    ) {
        let mapped = touched
            .iter()
            .filter(|touched| matches!(touched.side, Side::Mapped(_)));
        let mapped = mapped.filter_map(|touched| Some((touched, mapping_of(scene, touched)?)));
        if mapped
            .clone()
            .any(|(touched, mapping)| self.misses_other_device(touched, mapping.device))
        {
            findings.omissions.push(Omission::OtherDevices);
        }
        // The host's side of a region's own mapping matters only if the results are not copied back.
        let (compared, postponed): (Vec<_>, Vec<_>) = mapped.partition(|(touched, mapping)| {
            let state = self.states.get(&(touched.page, mapping.device));
            mapping.purpose != Purpose::Region || state.is_some_and(|state| !state.lost.is_empty())
        });
        let writes_to_host =
            |own: &TouchedPage| own.side == Side::Host && !own.touches.written.is_empty();
        let mut judge = Judge {
            scene,
            launched,
            findings,
            deliveries: self.deliveries,
        };
        self.deliveries += u64::from(touched.iter().any(writes_to_host));
        let parts = Vec::from_iter(compared.iter().map(|(touched, mapping)| {
            let touches = &touched.touches;
            (
                (touched.page, mapping.device),
                (&touches.read | &touches.written).bounds(),
            )
        }));
        let are_there = self.refresh(scene, &parts);
        for ((touched, mapping), _) in compared
            .into_iter()
            .zip(are_there)
            .filter(|(_, is_there)| *is_there)
        {
            let state = self
                .states
                .entry((touched.page, mapping.device))
                .or_default();
            let suspects = &state.host_writes.all() & &touched.touches.read;
            if !suspects.is_empty()
                && let Some(host) = host_page(scene, touched.page)
            {
                // That includes the bytes in which the kernel has just made the change that the host did.
                let agreeing = agreeing_in(scene, mapping, touched.page, &host);
                state.agree(&(&agreeing & &state.host_writes.all()));
                judge.stale_read(state, touched, mapping, &(&suspects - &agreeing));
            }
            judge.read_of_lost(state, touched, mapping);
            state.known = &state.known | &touched.touches.written;
            judge.write(state, touched, mapping);
            state.read_on_device(&touched.touches.read);
        }
        for (touched, mapping) in postponed {
            let key = (touched.page, mapping.device);
            if !touched.touches.written.is_empty() || self.states.contains_key(&key) {
                let state = self.states.entry(key).or_default();
                judge.write(state, touched, mapping);
                state.read_on_device(&touched.touches.read);
            }
        }
    }
}

impl Judge<'_> {
    /// A suspect byte that the kernel has read, the read, and the host address of its start.
    fn first_read(&self, touched: &TouchedPage, suspects: &ByteSet) -> Option<(usize, Site, u64)> {
        let only_read = suspects - &touched.touches.written;
        let count = suspects.count();
        let tries = suspects
            .offsets()
            .step_by(count.div_ceil(MOST_TRIES).max(1));
        only_read
            .first()
            .into_iter()
            .chain(tries)
            .find_map(|offset| {
                let (site, size) = self
                    .launched
                    .footprint
                    .first_read(touched.address + offset as u64)?;
                Some((offset, site, touched.page + (offset - offset % size) as u64))
            })
    }

    fn report(&mut self, problem: Problem, site: Site, place: Place, cause: Option<Step>) {
        let mut fault = Fault::in_kernel(problem, self.launched.kernel, vec![site]).at(place);
        fault.steps.extend(cause);
        self.findings.pending.push(fault);
    }

    fn stale_read(
        &mut self,
        state: &mut State,
        touched: &TouchedPage,
        mapping: &Arc<Mapping>,
        suspects: &ByteSet,
    ) {
        let Some((offset, site, start)) = self.first_read(touched, suspects) else {
            return;
        };
        let pc = state.host_writes.at(offset).copied().unwrap_or(0);
        // What follows from it needs no further report.
        state.agree(suspects);
        // One missing update is one mistake, however many kernels read the old data.
        let reader = (pc == 0).then_some(&self.launched.kernel.name);
        let key = blame::key((
            "stale device",
            &mapping.name,
            blame::callers(&mapping.origin),
            reader,
        ));
        if self.findings.admits(key) {
            let write = (pc != 0)
                .then(|| Step::new(Role::Host(Direction::Write), &self.scene.host.stack_of(pc)));
            let place = Place::on_host(mapping, start);
            self.report(Problem::StaleDeviceCopy, site, place, write);
        }
    }

    /// A kernel that is repeated on the same input, as in a benchmark, has lost nothing.
    fn read_of_lost(&mut self, state: &State, touched: &TouchedPage, mapping: &Arc<Mapping>) {
        for (deed, lost) in state.lost.entries() {
            let is_repeated = deed
                .step
                .kernel
                .as_ref()
                .is_some_and(|(writer, _)| writer.name == self.launched.kernel.name)
                || blame::callers(&deed.mapping.origin) == blame::callers(&mapping.origin);
            let suspects = &(lost & &touched.touches.read) - &state.device_writes.all();
            if is_repeated || deed.mapping.purpose == Purpose::Scalar || suspects.is_empty() {
                continue;
            }
            // Benchmarks also try several kernels on one input, and copy nothing back.
            let unclear = &suspects & &(&state.used | &state.lent);
            let (intent, suspects) = match &suspects - &unclear {
                ByteSet::Empty => (Intent::Unclear, unclear),
                others => (Intent::Mistake, others),
            };
            let key = key_of_loss(&deed.mapping, intent);
            if !self.findings.seen.contains(&key)
                && let Some((_, site, start)) = self.first_read(touched, &suspects)
                && self.findings.admits(key)
            {
                let place = Place::on_host(&deed.mapping, start);
                self.report(
                    Problem::UnreadResult(Loss::ReadByKernel, intent),
                    site,
                    place,
                    Some(deed.step.clone()),
                );
            }
        }
    }

    fn write(&mut self, state: &mut State, touched: &TouchedPage, mapping: &Arc<Mapping>) {
        let written = &touched.touches.written - &state.attached;
        if written.is_empty() {
            return;
        }
        if mapping.purpose != Purpose::Region {
            watch(self.findings, written.hull(touched.page), Interest::Stale);
            watch(self.findings, written.hull(touched.page), Interest::Copied);
        }
        let pc = touched.touches.instructions[1];
        let step = Step::kernel_write(self.launched.kernel, pc, &self.scene.actor.stack);
        let deed = Deed {
            step,
            mapping: mapping.clone(),
            deliveries: self.deliveries,
        };
        state.write_on_device(deed, written);
    }
}
