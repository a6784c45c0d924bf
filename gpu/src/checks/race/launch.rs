//! What a whole launch has touched. The race check has recorded it anyway, so the checks between host
//! and device cost a kernel nothing for each access.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{
    footprint::MOST_INSTRUCTIONS,
    history::Index,
    trace::{Record, Visit},
};
use crate::{
    checks::blame,
    model::{Direction, Footprint, Kernel, PAGE, Site, Touches, address},
};

pub(crate) struct LaunchFootprint {
    kernel: Arc<Kernel>,
    index: Index,
    /// The serial number of each allocation, by its address.
    serials: FxHashMap<u64, u32>,
}

impl LaunchFootprint {
    pub(super) fn new(kernel: &Arc<Kernel>, index: Index) -> Self {
        Self {
            kernel: kernel.clone(),
            serials: index
                .records
                .iter()
                .map(|record| (record.base, record.serial))
                .collect(),
            index,
        }
    }

    fn visits(&self, address: u64) -> impl Iterator<Item = Visit<'_>> {
        let offset = address::offset(address) as u64;
        let serial = self.serials.get(&address.wrapping_sub(offset));
        let page = serial.and_then(|serial| {
            self.index
                .footprint
                .0
                .get(&(*serial, (offset / PAGE as u64) as u32))
        });
        let numbers = page.into_iter().flat_map(|page| &page.records);
        numbers.filter_map(move |number| self.index.records[*number as usize].visit(offset))
    }

    /// The numbers of a thread's calls mean something only to the worker that ran it.
    fn site_of(&self, visit: &Visit<'_>) -> Site {
        Site {
            block: self.kernel.block_at(visit.record.block),
            thread: self.kernel.geometry.thread(visit.thread),
            instructions: vec![visit.record.point.pc],
        }
    }
}

fn is_read(record: &Record) -> bool {
    record.action.direction == Direction::Read || record.is_update
}

impl Footprint for LaunchFootprint {
    fn site(&self, address: u64, direction: Direction) -> Option<Site> {
        let mut visits = self.visits(address);
        let visit = visits
            .find(|visit| visit.record.action.direction == direction || visit.record.is_update)?;
        Some(self.site_of(&visit))
    }

    fn first_read(&self, address: u64) -> Option<(Site, usize)> {
        let visits = Vec::from_iter(self.visits(address));
        let is_first = |read: &&Visit<'_>| {
            let mut writes = visits.iter().filter(|other| !is_read(other.record));
            is_read(read.record) && writes.all(|write| read.is_before(write))
        };
        visits
            .iter()
            .find(is_first)
            .map(|read| (self.site_of(read), read.record.action.size.into()))
    }

    fn pages(&self) -> Vec<(u64, Touches)> {
        let mut lines = FxHashMap::default();
        let mut line = |pc: u32| {
            *lines
                .entry(pc)
                .or_insert_with(|| blame::line_key(&self.kernel, pc, None))
        };
        let mut only_one = |all: &[u32]| {
            let (first, others) = all
                .split_first()
                .filter(|_| all.len() < MOST_INSTRUCTIONS)?;
            others
                .iter()
                .all(|other| line(*other) == line(*first))
                .then_some(*first)
        };
        let pages = self
            .index
            .footprint
            .0
            .iter()
            .filter_map(|((_, index), page)| {
                let first = &self.index.records[*page.records.first()? as usize];
                let touches = Touches {
                    instructions: page.instructions.each_ref().map(|all| only_one(all)),
                    ..page.touches()
                };
                Some((first.base + u64::from(*index) * PAGE as u64, touches))
            });
        let mut pages = Vec::from_iter(pages);
        pages.sort_unstable_by_key(|(address, _)| *address);
        pages
    }
}
