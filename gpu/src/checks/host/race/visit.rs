//! Compares what one task does at one moment with the history, and adds it there.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use super::{
    history::{Access, Agent, Conflict, History},
    order::Now,
};
use crate::{
    checks::{
        blame,
        host::{
            contents::{DevicePage, host_page},
            watch,
        },
    },
    model::{
        ByteSet, Construct, Direction, End, Fault, Findings, HostAccess, HostAction, Interest,
        Launched, Mapping, Meaning, Omission, Place, Problem, Role, Scene, Side, Step, TouchedPage,
        Transfer, pages,
    },
};

pub(super) struct Visit<'v> {
    pub(super) history: &'v mut History,
    pub(super) watched: &'v mut BTreeMap<u64, Range<u64>>,
    pub(super) now: Now,
    pub(super) scene: Scene<'v>,
    pub(super) findings: &'v mut Findings,
    /// With the device address of the page that is being compared.
    pub(super) launched: Option<(&'v Launched<'v>, u64)>,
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
        match self.history.conflict(side, page, later, &self.now.clock) {
            Some(Conflict::With(earlier, offset)) => {
                self.report(side, page, offset, later, &earlier)
            }
            Some(Conflict::Possible) => self.findings.omissions.push(Omission::OldAccesses),
            None => {}
        }
    }

    /// As for a write, but only where there is something to compare with.
    pub(super) fn compare_all(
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

    pub(super) fn host_access(&mut self, access: &HostAccess) {
        let direction = match access.action {
            HostAction::Renew => return self.history.renew(access.page, &access.bytes),
            HostAction::Lend
            | HostAction::LendToOffloader
            | HostAction::Fill
            | HostAction::WriteWithoutRace => return,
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

    pub(super) fn launch(&mut self, launched: &'v Launched<'v>, touched: &[TouchedPage]) {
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

    pub(super) fn transfer(&mut self, transfer: Transfer, meaning: Meaning) {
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
