//! Finds two kernels, transfers or pieces of host code that touch the same bytes, of which one writes,
//! and that nothing orders.
//!
//! While tasks can run at the same time, `history` keeps the accesses to each page that a later one
//! could still race with, and `order` says which of them a task knows of. A mapping's bytes on the
//! device are known by their host address. So two regions race over a variable even if, in this run,
//! one ended before the other began, and each had a copy of its own.

mod history;
mod order;

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use rustc_hash::FxHashMap;

use super::{
    MARGIN,
    contents::{DevicePage, host_page},
    unwatch, watch,
};
use crate::{
    checks::blame,
    model::{
        ByteSet, Construct, Direction, End, Event, Fault, Findings, HostAccess, HostAction,
        HostEvent, Interest, Launched, Mapping, Meaning, Observer, Omission, Ordering, Place,
        Problem, Purpose, Request, Role, Scene, Side, Step, Survey, TouchedPage, Transfer, pages,
    },
};
use history::{Access, Agent, History};
use order::{Now, Order};

#[derive(Default)]
pub(super) struct Races {
    order: Order,
    /// By family.
    histories: FxHashMap<u64, History>,
    /// The host's pages that are watched.
    watched: BTreeMap<u64, Range<u64>>,
    survey: Survey,
    /// The family that was first to use a device.
    first_user: Option<u64>,
    /// Since all accesses were last ordered: whether a device has been used, and whether a lock has
    /// ordered two tasks. Another run might pass that the other way.
    has_device_work: bool,
    has_passed_lock: bool,
}

impl Observer for Races {
    fn observe(&mut self, event: &Event<'_>, findings: &mut Findings) {
        let Event::Host(scene, event) = *event else {
            return;
        };
        let task = scene.actor.task;
        match event {
            HostEvent::Order(ordering) => self.follow(task, *ordering, findings),
            HostEvent::Survey(survey) => {
                if std::mem::replace(&mut self.survey, *survey) == Survey::On {
                    self.histories.values_mut().for_each(History::forget_survey);
                }
                self.name_gaps(findings);
            }
            HostEvent::StartThread => findings.omissions.push(Omission::OwnOrder),
            HostEvent::Map(mapping)
                if matches!(mapping.purpose, Purpose::Data | Purpose::Variable) =>
            {
                watch(findings, mapping.on_host(), Interest::Mapped)
            }
            HostEvent::Count(mapping) => self.take_turn(task, mapping),
            HostEvent::VainUpdate(bytes) => {
                // Another task is probably about to map them.
                let visit = self.visit(scene, None, findings);
                if let Some(mut visit) = visit.filter(|visit| visit.now.stamp.is_some()) {
                    for (page, offsets) in pages(bytes.clone()) {
                        visit.watch(page, &offsets.into());
                    }
                }
            }
            HostEvent::Launched(launched, touched) => {
                self.use_device(task, findings);
                if let Some(mut visit) = self.visit(scene, launched.queue, findings) {
                    visit.launch(launched, touched);
                }
            }
            HostEvent::BeforeTransfer(transfer, meaning) => {
                self.use_device(task, findings);
                self.transfer(scene, *transfer, *meaning, findings)
            }
            HostEvent::Accesses(accesses) => {
                let is_surveyed = self.survey == Survey::On;
                if let Some(mut visit) = self.visit(scene, None, findings) {
                    let judged = accesses
                        .iter()
                        .filter(|access| is_surveyed || !access.is_surveyed);
                    judged.for_each(|access| visit.host_access(access));
                }
            }
            HostEvent::Unmap(mapping) => self.unmap(scene, mapping, findings),
            HostEvent::FreeOnDevice(bytes) => {
                self.end_life(scene, Side::Device, bytes.clone(), findings)
            }
            HostEvent::FreeOnHost(bytes) => {
                self.end_life(scene, Side::Host, bytes.clone(), findings)
            }
            _ => {}
        }
    }
}

impl Races {
    pub(super) fn may_race(&mut self, task: u64) -> bool {
        !self.histories.is_empty() || self.order.has_strands(task)
    }

    fn follow(&mut self, task: u64, ordering: Ordering, findings: &mut Findings) {
        if let Ordering::Acquire(lock) = ordering
            && !self.has_passed_lock
        {
            self.has_passed_lock = self.order.gains_by(task, lock);
            self.name_gaps(findings);
        }
        self.order.follow(task, ordering);
        let may_settle = matches!(
            ordering,
            Ordering::Join { .. }
                | Ordering::AwaitChildren
                | Ordering::EndGroup
                | Ordering::Follow { .. }
        );
        if let Some(family) = may_settle.then(|| self.order.settle(task)).flatten() {
            self.histories.remove(&family);
            if self.histories.is_empty() {
                self.has_device_work = false;
                self.has_passed_lock = false;
                let watched = std::mem::take(&mut self.watched).into_values();
                let unwatch = |bytes: Range<u64>| {
                    Request::Unwatch(
                        bytes.start.saturating_sub(MARGIN)..bytes.end,
                        Interest::Racy,
                    )
                };
                findings.requests.extend(watched.map(unwatch));
            }
        }
    }

    fn use_device(&mut self, task: u64, findings: &mut Findings) {
        let family = self.order.family(task);
        if *self.first_user.get_or_insert(family) != family {
            findings.omissions.push(Omission::OwnOrder);
        }
        if !self.has_device_work && self.order.has_strands(task) {
            self.has_device_work = true;
            self.name_gaps(findings);
        }
    }

    fn name_gaps(&self, findings: &mut Findings) {
        if self.has_device_work {
            findings
                .omissions
                .extend(self.has_passed_lock.then_some(Omission::OwnOrder));
            findings
                .omissions
                .extend((self.survey == Survey::CutShort).then_some(Omission::LongRegions));
        }
    }

    /// The first construct to name a mapping fills it and the last empties it, whichever they are.
    fn take_turn(&mut self, task: u64, mapping: &Mapping) {
        // No lock of the program's has a device address.
        self.order.follow(task, Ordering::Acquire(mapping.address));
        self.order.follow(task, Ordering::Release(mapping.address));
    }

    /// `None` if there is nothing to compare with, and nothing to remember.
    fn visit<'v>(
        &'v mut self,
        scene: Scene<'v>,
        queue: Option<u64>,
        findings: &'v mut Findings,
    ) -> Option<Visit<'v>> {
        let now = self.order.tick(scene.actor.task, queue);
        (now.stamp.is_some() || self.histories.contains_key(&now.family)).then(|| Visit {
            history: self.histories.entry(now.family).or_default(),
            watched: &mut self.watched,
            now,
            scene,
            findings,
            launched: None,
        })
    }

    fn transfer(
        &mut self,
        scene: Scene<'_>,
        transfer: Transfer,
        meaning: Meaning,
        findings: &mut Findings,
    ) {
        let in_mapping = [transfer.from, transfer.to]
            .into_iter()
            .find_map(|end| match end {
                End::Device(address) if meaning == Meaning::Implied => {
                    scene.mappings.aimed_at(address)
                }
                _ => None,
            });
        let counted = in_mapping.filter(|_| scene.actor.construct != Some(Construct::Kernel));
        counted
            .into_iter()
            .for_each(|mapping| self.take_turn(scene.actor.task, mapping));
        if meaning != Meaning::Attachment
            && let Some(mut visit) = self.visit(scene, transfer.queue, findings)
        {
            visit.transfer(transfer, meaning);
        }
        counted
            .into_iter()
            .for_each(|mapping| self.take_turn(scene.actor.task, mapping));
    }

    fn unmap(&mut self, scene: Scene<'_>, mapping: &Arc<Mapping>, findings: &mut Findings) {
        let (task, side) = (scene.actor.task, Side::Mapped(mapping.device));
        // Nothing would tell when the variables of an ended task become those of the next.
        let may_be_reused = !mapping.is_instrumented && self.order.is_in_host_task(task);
        if mapping.purpose != Purpose::Region {
            unwatch(scene, mapping, Interest::Mapped, findings);
        }
        let is_by_data_construct = scene.actor.construct == Some(Construct::Exit);
        if is_by_data_construct {
            self.take_turn(task, mapping);
        }
        if let Some(mut visit) = self.visit(scene, None, findings) {
            if is_by_data_construct {
                visit.compare_all(
                    side,
                    mapping.on_host(),
                    Agent::Transfer(Meaning::Implied),
                    Role::Unmap,
                    Some(mapping),
                );
            }
            if may_be_reused {
                visit.history.forget(side, mapping.on_host());
            }
        }
    }

    fn end_life(
        &mut self,
        scene: Scene<'_>,
        side: Side,
        bytes: Range<u64>,
        findings: &mut Findings,
    ) {
        if let Some(mut visit) = self.visit(scene, None, findings) {
            visit.compare_all(side, bytes.clone(), Agent::Host { pc: 0 }, Role::Free, None);
            visit.history.forget(side, bytes);
        }
    }
}

/// Compares what one task does at one moment.
struct Visit<'v> {
    history: &'v mut History,
    watched: &'v mut BTreeMap<u64, Range<u64>>,
    now: Now,
    scene: Scene<'v>,
    findings: &'v mut Findings,
    /// With the device address of the page that is being compared.
    launched: Option<(&'v Launched<'v>, u64)>,
}

impl<'v> Visit<'v> {
    fn access(
        &self,
        agent: Agent,
        role: Role,
        bytes: ByteSet,
        mapping: Option<&Arc<Mapping>>,
    ) -> Access {
        Access {
            agent,
            step: Step::new(role, &self.scene.actor.stack),
            is_atomic: false,
            is_surveyed: false,
            mapping: mapping.cloned(),
            bytes,
        }
    }

    fn add(&mut self, side: Side, page: u64, access: Access) {
        if access.bytes.is_empty() {
            return;
        }
        self.compare(side, page, &access);
        if let Some(stamp) = self.now.stamp {
            if side != Side::Device && !matches!(access.agent, Agent::Host { .. }) {
                self.watch(page, &access.bytes);
            }
            self.history.add(side, page, stamp, access, &self.now.clock);
        }
    }

    fn watch(&mut self, page: u64, bytes: &ByteSet) {
        let new = bytes.hull(page);
        let all = self.watched.entry(page).or_insert(new.clone());
        *all = all.start.min(new.start)..all.end.max(new.end);
        watch(self.findings, new, Interest::Racy);
    }

    fn compare(&mut self, side: Side, page: u64, later: &Access) {
        if let Some((earlier, offset)) = self.history.conflict(side, page, later, &self.now.clock) {
            let earlier = earlier.clone();
            self.report(side, page, offset, later, &earlier);
        }
    }

    /// As for a write, but only where there is something to compare with.
    fn compare_all(
        &mut self,
        side: Side,
        bytes: Range<u64>,
        agent: Agent,
        role: Role,
        mapping: Option<&Arc<Mapping>>,
    ) {
        for page in self.history.pages(side, &bytes) {
            let access = self.access(agent, role, ByteSet::within(page, &bytes), mapping);
            self.compare(side, page, &access);
        }
    }

    fn host_access(&mut self, access: &HostAccess) {
        let direction = match access.action {
            HostAction::Renew => return self.history.renew(access.page, &access.bytes),
            HostAction::Lend | HostAction::Fill | HostAction::WriteWithoutRace => return,
            HostAction::Read => Direction::Read,
            HostAction::Write => Direction::Write,
        };
        let mut own = self.access(
            Agent::Host { pc: access.pc },
            Role::Host(direction),
            access.bytes.clone(),
            None,
        );
        own.is_surveyed = access.is_surveyed;
        self.add(Side::Host, access.page, own);
    }

    fn launch(&mut self, launched: &'v Launched<'v>, touched: &[TouchedPage]) {
        // Atomics in the host's memory may order the kernel's other accesses there.
        let may_signal_host = touched
            .iter()
            .any(|own| own.side == Side::Host && !own.touches.atomic.is_empty());
        self.findings
            .omissions
            .extend(may_signal_host.then_some(Omission::OwnOrder));
        for page in touched
            .iter()
            .filter(|own| own.side != Side::Host || !may_signal_host)
        {
            let touches = &page.touches;
            let only_read = &touches.read - &touches.written;
            self.launched = Some((launched, page.address));
            for (direction, bytes) in [
                (Direction::Write, &touches.written),
                (Direction::Read, &only_read),
            ] {
                for (is_atomic, bytes) in [
                    (false, bytes - &touches.atomic),
                    (true, bytes & &touches.atomic),
                ] {
                    let Some(first) = bytes.first() else {
                        continue;
                    };
                    let mapping = self.scene.mappings.aimed_at(page.address + first as u64);
                    let agent = Agent::Kernel {
                        is_held: page.is_held,
                    };
                    let mut access = self.access(agent, Role::Kernel(direction), bytes, mapping);
                    let pc = touches.instructions[usize::from(direction == Direction::Write)];
                    access.step.kernel = Some((launched.kernel.clone(), pc));
                    access.is_atomic = is_atomic;
                    self.add(page.side, page.page, access);
                }
            }
        }
    }

    fn transfer(&mut self, transfer: Transfer, meaning: Meaning) {
        let scene = self.scene;
        let ends = [
            (transfer.from, transfer.to, Direction::Read),
            (transfer.to, transfer.from, Direction::Write),
        ];
        for (end, other, direction) in ends {
            let mapping = [end, other].into_iter().find_map(|end| match end {
                End::Device(address) => scene.mappings.aimed_at(address),
                _ => None,
            });
            let (side, start) = match (end, mapping.filter(|own| own.is_shared_with_host())) {
                (End::Pattern, _) => continue,
                // The driver has read ordinary memory by the time that it returns.
                (End::Host(host), _)
                    if transfer.queue.is_some() && scene.memory.mirror_of(host).is_none() =>
                {
                    continue;
                }
                (End::Host(host), _) => (Side::Host, host),
                // A region's own copies come before and after its kernel, whoever else holds the mapping.
                (End::Device(_), _) if scene.actor.construct == Some(Construct::Kernel) => continue,
                (End::Device(address), Some(mapping)) => {
                    (Side::Mapped(mapping.device), mapping.to_host(address))
                }
                (End::Device(address), None) => (Side::Device, address),
            };
            for (page, offsets) in pages(start..start + transfer.size) {
                let bytes = ByteSet::from(offsets);
                // Storing what is there already disturbs no reader.
                let changed = match (direction, mapping.filter(|_| meaning != Meaning::Plain)) {
                    (Direction::Read, _) => ByteSet::Empty,
                    (Direction::Write, None) => bytes.clone(),
                    (Direction::Write, Some(mapping)) => &bytes & &changes(scene, mapping, page),
                };
                let agent = Agent::Transfer(meaning);
                let role = Role::Transfer(direction);
                if side != Side::Host && direction == Direction::Read && meaning == Meaning::Implied
                {
                    self.defer_copy_back(side, page, &bytes);
                }
                let same = Access {
                    agent: agent.reading(),
                    ..self.access(agent, role, &bytes - &changed, mapping)
                };
                self.add(side, page, same);
                self.add(side, page, self.access(agent, role, changed, mapping));
            }
        }
    }

    /// If a kernel that holds the mapping had ended last, its own construct would make this copy.
    fn defer_copy_back(&mut self, side: Side, page: u64, bytes: &ByteSet) {
        for (stamp, write) in self.history.held_writes(side, page, &self.now.clock) {
            let copy = Access {
                agent: Agent::Transfer(Meaning::Implied),
                step: Step::new(Role::Transfer(Direction::Write), &write.step.stack),
                bytes: &write.bytes & bytes,
                ..write
            };
            self.history
                .add(Side::Host, page, stamp, copy, &Default::default());
        }
    }

    fn report(&mut self, side: Side, page: u64, offset: usize, later: &Access, earlier: &Access) {
        let steps = [later, earlier].map(|access| match access.agent {
            Agent::Host { pc } if pc != 0 => {
                Step::new(access.step.role, &self.scene.host.stack_of(pc))
            }
            _ => access.step.clone(),
        });
        let address = page + offset as u64;
        let mapping = later.mapping.as_ref().or(earlier.mapping.as_ref());
        // One `nowait` that nothing waits for is one mistake for each variable, however much races with it.
        let culprit = match earlier.agent {
            Agent::Host { .. } => &steps[0],
            _ => &steps[1],
        };
        if !self.findings.admits(blame::key((
            "host race",
            blame::callers(&culprit.stack),
            mapping.map(|own| &own.name),
        ))) {
            return;
        }
        let place = match mapping {
            Some(mapping) if side == Side::Device => {
                Place::on_host(mapping, mapping.to_host(address))
            }
            Some(mapping) if mapping.on_host().contains(&address) => {
                Place::on_host(mapping, address)
            }
            _ if side == Side::Device => self.scene.memory.describe(address),
            _ => Place::Host(address),
        };
        let mut fault =
            Fault::new(Problem::HostRace(steps.each_ref().map(|step| step.role))).at(place);
        fault.steps = steps.into();
        if let Some((launched, start)) = self.launched
            && let Role::Kernel(direction) = later.step.role
            && let Some(site) = launched.footprint.site(start + offset as u64, direction)
        {
            fault.steps.remove(0);
            fault.kernel = Some(launched.kernel.clone());
            fault.sites = vec![site];
        }
        self.findings.pending.push(fault);
    }
}

/// The bytes of a page in which the two sides of a mapping differ.
fn changes(scene: Scene<'_>, mapping: &Mapping, page: u64) -> ByteSet {
    let copy = DevicePage::at(scene, mapping.to_device(page));
    host_page(scene, page).map_or(ByteSet::Empty, |host| copy.differences(scene, &host))
}
