//! Finds a read of one side's copy of a mapping, when the other side has newer data.
//!
//! For each byte of the host's that a device has had, `page` keeps which side has written it since the
//! two last agreed. A kernel's reads and writes come from its footprint. The host's writes come from
//! instrumented code, and from comparing the page with a snapshot, which also catches those of
//! libraries. Only pages that a kernel or the host then touches are compared, so the cost does not
//! grow with what is merely mapped.
//!
//! A read is reported only if the two sides really differ in the byte.
//!
//! When a mapping ends, the results that were not copied back are *lost*. Sound programs lose scratch
//! data, and then use the host's original. But a kernel reads scratch data, and something that comes of
//! it reaches the host. If either is missing, a read of the old bytes is an error, and else a warning.

mod device_reads;
mod host_reads;
mod page;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::Arc,
};

use super::{
    contents::{DevicePage, Page, each_host_page, host_page},
    unwatch, watch,
};
use crate::{
    checks::blame,
    model::{
        ByteSet, Construct, Direction, Discarded, End, Event, Findings, HostAccess, HostAction,
        HostEvent, Intent, Interest, Mapping, Meaning, Observer, PAGE, Request, Role, Scene, Step,
        Transfer, page_of, pages,
    },
};
use page::{Deed, State};

/// A page of the host's, and a device.
type Key = (u64, u8);

#[derive(Default)]
pub(super) struct Stale {
    states: BTreeMap<Key, State>,
    /// Those that the host has written since the last launch.
    written: BTreeSet<Key>,
    /// How many times the host has got results from a device.
    deliveries: u64,
    /// How many threads may compare pages.
    jobs: usize,
}

impl Observer for Stale {
    fn observe(&mut self, event: &Event<'_>, findings: &mut Findings) {
        let Event::Host(scene, event) = *event else {
            return;
        };
        match event {
            HostEvent::Declare(bytes, devices) => self.declare(scene, bytes, *devices, findings),
            HostEvent::Unmap(mapping) => self.unmap(scene, mapping, findings),
            HostEvent::Transferred(transfer, meaning) => {
                self.transfer(scene, *transfer, *meaning, findings)
            }
            HostEvent::BeforeLaunch => self.forget_idle_writes(scene),
            HostEvent::Launched(launched, touched) => {
                self.launch(scene, launched, touched, findings)
            }
            HostEvent::Accesses(accesses) => accesses
                .iter()
                .for_each(|access| self.access(scene, access, findings)),
            HostEvent::FreeOnHost(bytes) => {
                self.change(bytes.clone(), |_, state, bytes| state.renew(&bytes))
            }
            HostEvent::Discard(discarded) => self.discard(scene, discarded, findings),
            HostEvent::BeforeTransfer(
                Transfer {
                    to: End::Host(host),
                    size,
                    ..
                },
                _,
            ) => self.fetch_scalar(scene, *host, *size, findings),
            HostEvent::BeforeTransfer(
                Transfer {
                    from: End::Host(host),
                    size,
                    ..
                },
                Meaning::Plain,
            ) if scene.actor.construct.is_none() => {
                self.copy_elsewhere(scene, *host..host + size, findings)
            }
            HostEvent::Ask(address) => self.answer(scene, *address, findings),
            HostEvent::Hit(bytes, element) => {
                let read = Step::new(Role::Host(Direction::Read), &scene.actor.stack);
                self.hit(scene, bytes.clone(), *element, Some(read), findings)
            }
            _ => {}
        }
    }
}

fn keys(bytes: &Range<u64>) -> Range<Key> {
    (page_of(bytes.start), 0)..(bytes.end.max(bytes.start), 0)
}

/// One missing `from` is one mistake, whoever reads the old data.
fn key_of_loss(mapping: &Mapping, intent: Intent) -> u64 {
    blame::key((
        "lost",
        &mapping.name,
        blame::callers(&mapping.origin),
        intent,
    ))
}

/// Those of the bytes in which the device's copy is the same as the host's, or is no value at all.
fn agreeing(scene: Scene<'_>, (page, device): Key, host: &Page, bytes: &ByteSet) -> ByteSet {
    let mut agreeing = ByteSet::Empty;
    if bytes.is_empty() {
        return agreeing;
    }
    for mapping in scene
        .mappings
        .on_host(bytes.hull(page))
        .filter(|own| own.device == device)
    {
        agreeing = &agreeing | &agreeing_in(scene, mapping, page, host);
    }
    &agreeing & bytes
}

fn agreeing_in(scene: Scene<'_>, mapping: &Mapping, page: u64, host: &Page) -> ByteSet {
    let copy = DevicePage::at(scene, mapping.to_device(page));
    &ByteSet::within(page, &mapping.on_host()) - &(&copy.differences(scene, host) - &copy.undefined)
}

impl Stale {
    pub(super) fn new(jobs: usize) -> Self {
        Self {
            jobs,
            ..Self::default()
        }
    }

    /// Calls `change` for each state that has some of these bytes, with those.
    fn change(&mut self, bytes: Range<u64>, mut change: impl FnMut(Key, &mut State, ByteSet)) {
        let mut blank = Vec::new();
        for (key, state) in self.states.range_mut(keys(&bytes)) {
            change(*key, state, ByteSet::within(key.0, &bytes));
            blank.extend(state.is_blank().then_some(*key));
        }
        for key in blank {
            self.states.remove(&key);
        }
    }

    fn deed(&self, step: Step, mapping: &Arc<Mapping>) -> Deed {
        Deed {
            step,
            mapping: mapping.clone(),
            deliveries: self.deliveries,
        }
    }

    fn transfer_into(&self, scene: Scene<'_>, mapping: &Arc<Mapping>) -> Deed {
        self.deed(
            Step::new(Role::Transfer(Direction::Write), &scene.actor.stack),
            mapping,
        )
    }

    fn declare(
        &mut self,
        scene: Scene<'_>,
        bytes: &Range<u64>,
        devices: u8,
        findings: &mut Findings,
    ) {
        watch(findings, bytes.clone(), Interest::Copied);
        let (addresses, offsets): (Vec<_>, Vec<_>) = pages(bytes.clone()).unzip();
        each_host_page(scene, &addresses, |index, host| {
            for device in 0..devices {
                let state = self.states.entry((addresses[index], device)).or_default();
                state.remember(offsets[index].clone(), host);
            }
        });
    }

    fn discard(&mut self, scene: Scene<'_>, discarded: &Discarded<'_>, findings: &mut Findings) {
        let Discarded {
            scalar,
            kernel,
            is_used,
        } = discarded;
        let deed = self.deed(Step::kernel_write(kernel, None, &scene.actor.stack), scalar);
        watch(findings, scalar.on_host(), Interest::Stale);
        for (page, offsets) in pages(scalar.on_host()) {
            if let Some(host) = host_page(scene, page) {
                let state = self.states.entry((page, scalar.device)).or_default();
                state.compare(&host);
                state.remember(offsets.clone(), &host);
                let bytes = ByteSet::from(offsets);
                state.lent.remove(&bytes);
                state.used = match is_used {
                    true => &state.used | &bytes,
                    false => &state.used - &bytes,
                };
                state.lost.add(deed.clone(), bytes);
            }
        }
    }

    fn access(&mut self, scene: Scene<'_>, access: &HostAccess, findings: &mut Findings) {
        let HostAccess { page, bytes, .. } = access;
        match access.action {
            HostAction::Read => {}
            HostAction::Lend | HostAction::LendToOffloader => bytes
                .offsets()
                .for_each(|offset| self.lend(scene, page + offset as u64, access, findings)),
            HostAction::Fill => self.change(*page..page + 1, |_, state, _| {
                state.lender = access.pc;
                state.fill(bytes);
            }),
            action => {
                let pc = if action == HostAction::Renew {
                    0
                } else {
                    access.pc
                };
                for (key, state) in self.states.range_mut(keys(&(*page..page + 1))) {
                    state.write_on_host(pc, bytes);
                    self.written.insert(*key);
                }
            }
        }
    }

    /// A kernel may be about to overwrite the proof that the host wrote what the device had already.
    fn forget_idle_writes(&mut self, scene: Scene<'_>) {
        let mut keys = Vec::from_iter(std::mem::take(&mut self.written));
        keys.retain(|key| {
            self.states
                .get(key)
                .is_some_and(|state| !state.host_writes.is_empty())
        });
        let addresses = Vec::from_iter(keys.iter().map(|(page, _)| *page));
        each_host_page(scene, &addresses, |index, host| {
            let state = self.states.entry(keys[index]).or_default();
            state.compare(host);
            state.agree(&agreeing(
                scene,
                keys[index],
                host,
                &state.host_writes.all(),
            ));
        });
    }

    fn transfer(
        &mut self,
        scene: Scene<'_>,
        transfer: Transfer,
        meaning: Meaning,
        findings: &mut Findings,
    ) {
        let size = transfer.size;
        if let End::Host(host) = transfer.to {
            self.deliveries += 1;
            self.change(host..host + size, |_, state, bytes| {
                state.write_on_host(0, &bytes)
            });
            self.release(host..host + size, findings);
        }
        let ((End::Device(address), End::Host(_)) | (_, End::Device(address))) =
            (transfer.from, transfer.to)
        else {
            return;
        };
        let is_back = matches!(transfer.to, End::Host(_));
        for mapping in scene.mappings.on_device(address..address + size) {
            let own = mapping.on_host();
            let start = mapping.to_host(address.max(mapping.address));
            let bytes = start..mapping.to_host(address + size).min(own.end);
            match meaning {
                Meaning::Plain if is_back => {}
                Meaning::Plain => self.write_on_device(scene, mapping, bytes, findings),
                Meaning::Attachment => {
                    for (page, offsets) in pages(bytes) {
                        let state = self.states.entry((page, mapping.device)).or_default();
                        state.attached = &state.attached | &offsets.into();
                        state.agree(&state.attached.clone());
                    }
                }
                Meaning::Implied | Meaning::Update => {
                    // Nothing can go stale in a mapping that is about to end.
                    let lasts = meaning == Meaning::Update
                        || scene.actor.construct == Some(Construct::Enter);
                    if is_back && !lasts && mapping.is_array() && bytes != own {
                        // An array of which a part is a result is no scratch data. A struct may have both.
                        self.change(own, |_, state, bytes| _ = state.used.remove(&bytes));
                    }
                    self.equalize(scene, mapping, bytes, is_back, lasts, findings);
                }
            }
        }
    }

    /// Saves the program a question about the pages that have just been copied back.
    fn release(&self, bytes: Range<u64>, findings: &mut Findings) {
        let is_marked = |address: u64| {
            let mut states = self.states.range(keys(&(address..address + 1)));
            states.any(|(_, state)| state.may_be_marked())
        };
        let start = match is_marked(bytes.start) {
            true => page_of(bytes.start) + PAGE as u64,
            false => bytes.start,
        };
        let end = match is_marked(bytes.end - 1) {
            true => page_of(bytes.end - 1),
            false => bytes.end,
        };
        if start < end {
            findings
                .requests
                .push(Request::Unwatch(start..end, Interest::Stale));
        }
    }

    fn equalize(
        &mut self,
        scene: Scene<'_>,
        mapping: &Arc<Mapping>,
        bytes: Range<u64>,
        is_back: bool,
        lasts: bool,
        findings: &mut Findings,
    ) {
        self.change(bytes.clone(), |(_, device), state, bytes| {
            if device == mapping.device {
                state.settle(&bytes);
            }
        });
        if lasts {
            watch(findings, bytes.clone(), Interest::Copied);
        }
        let deed = self.transfer_into(scene, mapping);
        let allocation = scene.memory.find(mapping.address);
        let may_be_undefined =
            is_back && mapping.is_instrumented && allocation.is_some_and(|own| own.may_have_gaps());
        for (page, offsets) in pages(bytes).filter(|_| lasts || may_be_undefined) {
            let copy = DevicePage::at(scene, mapping.to_device(page));
            let undefined = &copy.undefined & &offsets.clone().into();
            if !lasts && undefined.is_empty() {
                continue;
            }
            let state = self.states.entry((page, mapping.device)).or_default();
            state.remember(offsets, &copy.bytes);
            if !undefined.is_empty() {
                watch(findings, undefined.hull(page), Interest::Stale);
                state.undefined.add(deed.clone(), undefined);
            }
        }
    }

    fn write_on_device(
        &mut self,
        scene: Scene<'_>,
        mapping: &Arc<Mapping>,
        bytes: Range<u64>,
        findings: &mut Findings,
    ) {
        let deed = self.transfer_into(scene, mapping);
        watch(findings, bytes.clone(), Interest::Stale);
        watch(findings, bytes.clone(), Interest::Copied);
        let (addresses, offsets): (Vec<_>, Vec<_>) = pages(bytes).unzip();
        each_host_page(scene, &addresses, |index, host| {
            let state = self
                .states
                .entry((addresses[index], mapping.device))
                .or_default();
            state.compare(host);
            state.remember(offsets[index].clone(), host);
            state.write_on_device(deed.clone(), offsets[index].clone().into());
        });
    }

    fn unmap(&mut self, scene: Scene<'_>, mapping: &Arc<Mapping>, findings: &mut Findings) {
        self.change(mapping.on_host(), |(page, device), state, bytes| {
            if device != mapping.device {
                return;
            }
            let is_ahead =
                mapping.is_instrumented && !(&state.device_writes.all() & &bytes).is_empty();
            if let Some(host) = is_ahead.then(|| host_page(scene, page)).flatten() {
                state.compare(&host);
                let differing =
                    &(&bytes - &agreeing_in(scene, mapping, page, &host)) - &state.attached;
                for (deed, written) in state.device_writes.entries() {
                    state.lost.add(deed.clone(), written & &differing);
                }
                state.known = &state.known | &differing;
                watch(findings, bytes.hull(page), Interest::Stale);
            }
            state.settle(&bytes);
            state.attached = &state.attached - &bytes;
        });
        unwatch(scene, mapping, Interest::Copied, findings);
    }
}
