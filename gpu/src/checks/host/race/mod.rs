//! Finds two kernels, transfers or pieces of host code that touch the same bytes, of which one writes,
//! and that nothing orders.
//!
//! While tasks can run at the same time, `history` keeps the accesses to each page that a later one
//! could still race with, and `order` says which of them a task knows of. A mapping's bytes on the
//! device are known by their host address. So two regions race over a variable even if, in this run,
//! one ended before the other began, and each had a copy of its own.

mod history;
mod order;
mod visit;

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use rustc_hash::FxHashMap;

use super::{MARGIN, unwatch, watch};
use crate::model::{
    Construct, End, Event, Findings, HostEvent, Interest, Mapping, Meaning, Observer, Omission,
    Ordering, Purpose, Request, Role, Scene, Side, Survey, Transfer,
};
use history::{Agent, History};
use order::Order;
use visit::Visit;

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
