//! Warns when the host frees an allocation that a kernel wrote last, and nothing read since.

use rustc_hash::FxHashMap;

use super::{Context, Event, Reports};
use crate::{
    address,
    lanes::{first, lanes},
    memory::{Allocation, Owner},
    program::Atomicity,
    report::{Check, Report, Severity, count},
};

#[derive(Default)]
pub(crate) struct Unread {
    /// By slot: the report to give if the allocation is freed now, and the place that wrote.
    first_writes: FxHashMap<usize, (Box<Report>, u64)>,
    is_unread: Vec<bool>,
}

impl Unread {
    pub(crate) fn read(&mut self, address: u64) {
        if let Some(is_unread) = self.is_unread.get_mut(address::slot(address)) {
            *is_unread = false;
        }
    }

    pub(crate) fn load(&mut self, event: &Event<'_>) {
        let in_memory = |at: &u64| address::space(*at) == Some(crate::ptx::Space::Global);
        lanes(event.mask)
            .map(|lane| event.addresses[lane])
            .filter(in_memory)
            .for_each(|at| self.read(at));
    }

    pub(crate) fn store(&mut self, cx: &Context<'_>, event: &Event<'_>) {
        let lane = first(event.mask);
        let Some(allocation) = cx
            .memory
            .find(event.addresses[lane])
            .filter(|own| own.owner == Owner::Host)
        else {
            return;
        };
        // Locks and counters end with an atomic write that nobody needs to read.
        if event.access.atomicity != Atomicity::Plain {
            return;
        }
        let slot = address::slot(allocation.base);
        self.is_unread
            .resize(self.is_unread.len().max(slot + 1), false);
        self.is_unread[slot] = true;
        self.first_writes.entry(slot).or_insert_with(|| {
            let headline = format!(
                "a kernel's results in {} are freed without being read or copied back",
                count(allocation.size, "byte")
            );
            let mut report = cx.report(Check::UnreadResult, headline, "write", lane);
            report.severity = Severity::Warning;
            report.address = Some(cx.memory.describe(event.addresses[lane]));
            report.advice =
                Some("if the host needs them, map the variable with `from` or `tofrom`");
            (report, cx.place(cx.pc, allocation.base))
        });
    }

    pub(super) fn freeing(&mut self, allocation: &Allocation, reports: &mut Reports) {
        let slot = address::slot(allocation.base);
        if let Some((report, place)) = self.first_writes.remove(&slot)
            && std::mem::take(&mut self.is_unread[slot])
            && reports.is_new(Check::UnreadResult, [place; 2])
        {
            reports.pending.push(*report);
        }
    }
}
