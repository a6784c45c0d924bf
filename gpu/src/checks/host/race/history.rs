//! The accesses of a family's tasks that a later one could still race with.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use super::order::{Clock, Stamp};
use crate::model::{ByteSet, Direction, Mapping, Meaning, Role, Side, Step, page_of};

/// A page keeps this many each of the devices' reads, the host's reads and the host's writes.
/// Older ones are merged.
const MOST_ALIKE: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Agent {
    /// `pc` is 0 if the access has a stack.
    Host {
        pc: u64,
    },
    Kernel {
        is_held: bool,
    },
    Transfer(Meaning),
    /// A transfer, in the bytes that it leaves as they are.
    IdleTransfer(Meaning),
}

impl Agent {
    pub(super) fn reading(self) -> Self {
        match self {
            Self::Transfer(meaning) => Self::IdleTransfer(meaning),
            other => other,
        }
    }

    fn meaning(self) -> Option<Meaning> {
        match self {
            Self::Transfer(meaning) | Self::IdleTransfer(meaning) => Some(meaning),
            _ => None,
        }
    }

    /// Whether nothing can go wrong between the two, in any order.
    fn gets_on_with(self, other: Self) -> bool {
        match (self, self.meaning(), other, other.meaning()) {
            // That is ThreadSanitizer's business.
            (Self::Host { .. }, _, Self::Host { .. }, _) => true,
            (Self::Kernel { is_held }, _, _, Some(Meaning::Implied)) => is_held,
            // Both bring one side of a mapping up to date with the other.
            (_, Some(own), _, Some(others)) => own != Meaning::Plain && others != Meaning::Plain,
            _ => false,
        }
    }
}

#[derive(Clone)]
pub(super) struct Access {
    pub(super) agent: Agent,
    pub(super) step: Step,
    pub(super) is_atomic: bool,
    pub(super) is_surveyed: bool,
    pub(super) mapping: Option<Arc<Mapping>>,
    pub(super) bytes: ByteSet,
}

impl Access {
    fn is_write(&self) -> bool {
        let is_read = matches!(
            self.step.role,
            Role::Host(Direction::Read) | Role::Kernel(Direction::Read)
        );
        !is_read && !matches!(self.agent, Agent::IdleTransfer(_))
    }

    fn may_race_with(&self, other: &Self) -> bool {
        (self.is_write() || other.is_write())
            && !(self.is_atomic && other.is_atomic)
            && !self.agent.gets_on_with(other.agent)
            && !other.agent.gets_on_with(self.agent)
    }

    /// Whether all that races with an earlier access also races with this one, if that follows it.
    fn replaces(&self, earlier: &Self) -> bool {
        let is_alike = match (self.agent, earlier.agent) {
            (Agent::Host { .. }, Agent::Host { .. }) => true,
            (own, earlier) => own.reading() == earlier.reading(),
        };
        is_alike
            && (self.is_write() || !earlier.is_write())
            && (!self.is_atomic || earlier.is_atomic)
    }
}

enum When {
    At(Stamp),
    /// The access stands for several, and nothing says which of them touched which byte.
    Merged(Clock),
}

impl When {
    fn is_known_to(&self, clock: &Clock) -> bool {
        match self {
            Self::At(stamp) => clock.knows(*stamp),
            Self::Merged(all) => clock.knows_all(all),
        }
    }
}

pub(super) enum Conflict {
    /// The last access that it races with, and the first byte that both touch.
    With(Access, usize),
    /// It may race with one that has been merged.
    Possible,
}

#[derive(Default)]
pub(super) struct History(BTreeMap<(u64, Side), Vec<(When, Access)>>);

impl History {
    fn of(&self, side: Side, page: u64) -> impl DoubleEndedIterator<Item = &(When, Access)> {
        self.0.get(&(page, side)).into_iter().flatten()
    }

    pub(super) fn conflict(
        &self,
        side: Side,
        page: u64,
        later: &Access,
        clock: &Clock,
    ) -> Option<Conflict> {
        // The merged ones are the oldest.
        let (when, earlier) = self.of(side, page).rfind(|(when, earlier)| {
            earlier.may_race_with(later)
                && !when.is_known_to(clock)
                && earlier.bytes.meets(&later.bytes)
        })?;
        Some(match when {
            When::At(_) => {
                Conflict::With(earlier.clone(), (&earlier.bytes & &later.bytes).first()?)
            }
            When::Merged(_) => Conflict::Possible,
        })
    }

    pub(super) fn held_writes(&self, side: Side, page: u64, clock: &Clock) -> Vec<(Stamp, Access)> {
        let is_held =
            |access: &Access| access.agent == Agent::Kernel { is_held: true } && access.is_write();
        Vec::from_iter(self.of(side, page).filter_map(|(when, access)| match when {
            When::At(stamp) if is_held(access) && !clock.knows(*stamp) => {
                Some((*stamp, access.clone()))
            }
            _ => None,
        }))
    }

    pub(super) fn add(
        &mut self,
        side: Side,
        page: u64,
        stamp: Stamp,
        access: Access,
        clock: &Clock,
    ) {
        let all = self.0.entry((page, side)).or_default();
        let is_host = |access: &Access| matches!(access.agent, Agent::Host { .. });
        // The host's code is taken to have no race with itself, as when a pool of its own reuses a block.
        let follows_all = is_host(&access) && access.is_write();
        all.retain_mut(|(when, earlier)| {
            !(access.replaces(earlier) && (follows_all || when.is_known_to(clock)))
                || earlier.bytes.remove(&access.bytes)
        });
        let is_expendable = |own: &Access| {
            is_host(own) == is_host(&access)
                && own.is_write() == access.is_write()
                && (is_host(own) || !own.is_write())
        };
        let mut expendable =
            all.iter()
                .enumerate()
                .filter_map(|(index, (when, earlier))| match when {
                    When::At(stamp) if is_expendable(earlier) => Some((index, *stamp)),
                    _ => None,
                });
        if let Some((index, stamp)) = expendable
            .next()
            .filter(|_| expendable.count() >= MOST_ALIKE)
        {
            let (_, oldest) = all.remove(index);
            merge(all, stamp, oldest);
        }
        all.push((When::At(stamp), access));
    }

    pub(super) fn pages(&self, side: Side, bytes: &Range<u64>) -> Vec<u64> {
        let keys = self
            .0
            .range((page_of(bytes.start), Side::Host)..(bytes.end, Side::Host))
            .map(|(key, _)| key);
        Vec::from_iter(keys.filter(|(_, own)| *own == side).map(|(page, _)| *page))
    }

    /// For `Side::Host`, it also forgets every device's copy.
    pub(super) fn forget(&mut self, side: Side, bytes: Range<u64>) {
        let keys = (page_of(bytes.start), Side::Host)..(bytes.end, Side::Host);
        for ((page, own), all) in self.0.range_mut(keys) {
            if *own == side || side == Side::Host {
                remove(all, &ByteSet::within(*page, &bytes));
            }
        }
    }

    pub(super) fn forget_survey(&mut self) {
        self.0.retain(|_, all| {
            all.retain(|(_, access)| !access.is_surveyed);
            !all.is_empty()
        });
    }

    pub(super) fn renew(&mut self, page: u64, bytes: &ByteSet) {
        let all_sides = self.0.range_mut((page, Side::Host)..=(page, Side::Device));
        all_sides.for_each(|(_, all)| remove(all, bytes));
    }
}

fn merge(all: &mut Vec<(When, Access)>, stamp: Stamp, access: Access) {
    for (when, merged) in all.iter_mut() {
        if let When::Merged(clock) = when
            && merged.replaces(&access)
            && merged.is_surveyed == access.is_surveyed
            && merged.is_write() == access.is_write()
        {
            clock.add(stamp);
            merged.bytes = &merged.bytes | &access.bytes;
            return;
        }
    }
    let mut clock = Clock::default();
    clock.add(stamp);
    all.insert(0, (When::Merged(clock), access));
}

fn remove(all: &mut Vec<(When, Access)>, bytes: &ByteSet) {
    all.retain_mut(|(_, access)| access.bytes.remove(bytes));
}
