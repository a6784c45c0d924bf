//! Warns when the host frees an allocation that a kernel wrote last, and nothing read since.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::blame;
use crate::model::{
    Access, Allocation, Direction, Event, Fault, Findings, Observer, Owner, Problem, View, address,
};

/// What has happened to an allocation.
#[derive(Default)]
struct State {
    is_unread: bool,
    /// The warning to give if it is freed while unread, and its key.
    first_write: Option<Box<(Fault, u64)>>,
}

/// By slot.
#[derive(Default)]
struct States(FxHashMap<usize, State>);

impl States {
    fn follow_with(&mut self, slot: usize, later: State) {
        let state = self.0.entry(slot).or_default();
        state.is_unread = later.is_unread;
        state.first_write = state.first_write.take().or(later.first_write);
    }
}

/// What one copy of the check has seen of an allocation in this launch.
#[derive(Default)]
struct Seen {
    state: State,
    is_written: bool,
    is_uncommitted: bool,
}

#[derive(Default)]
pub(super) struct Unread {
    /// By slot, and the slots to commit.
    seen: FxHashMap<usize, Seen>,
    uncommitted: Vec<usize>,
    /// What the committed blocks of this launch did.
    launch: Arc<Mutex<States>>,
    device: States,
}

impl Observer for Unread {
    #[inline(always)]
    fn observe(&mut self, event: &Event<'_>, findings: &mut Findings) {
        match event {
            Event::Access(view, access) if access.allocation.owner == Owner::Host => {
                self.access(*view, access);
            }
            Event::Commit(_) => self.commit(),
            Event::Launch => {
                self.seen.clear();
                self.uncommitted.clear();
                self.launch.lock().unwrap().0.clear();
            }
            Event::Finish => {
                for (slot, state) in self.launch.lock().unwrap().0.drain() {
                    self.device.follow_with(slot, state);
                }
            }
            Event::Copy(allocation) => {
                let slot = address::slot(allocation.base);
                self.device.follow_with(slot, State::default());
            }
            Event::Free(allocation) => self.free(allocation, findings),
            _ => {}
        }
    }
}

impl Unread {
    pub(super) fn fork(&self) -> Self {
        Self {
            launch: self.launch.clone(),
            ..Self::default()
        }
    }

    #[inline(always)]
    fn access(&mut self, view: View<'_>, access: &Access<'_>) {
        let slot = address::slot(access.allocation.base);
        let seen = self.seen.entry(slot).or_default();
        if !std::mem::replace(&mut seen.is_uncommitted, true) {
            self.uncommitted.push(slot);
        }
        // Locks and counters end with an atomic write that nobody needs to read.
        seen.state.is_unread =
            access.action.direction == Direction::Write && access.action.atomic.is_none();
        if seen.state.is_unread && !std::mem::replace(&mut seen.is_written, true) {
            seen.state.first_write = Some(warning(view, access));
        }
    }

    fn commit(&mut self) {
        let mut launch = self.launch.lock().unwrap();
        for slot in self.uncommitted.drain(..) {
            let seen = self.seen.entry(slot).or_default();
            seen.is_uncommitted = false;
            launch.follow_with(slot, std::mem::take(&mut seen.state));
        }
    }

    fn free(&mut self, allocation: &Allocation, findings: &mut Findings) {
        if let Some(state) = self.device.0.remove(&address::slot(allocation.base))
            && let Some(warning) = state.first_write.filter(|_| state.is_unread)
            && findings.admits(warning.1)
        {
            findings.pending.push(warning.0);
        }
    }
}

#[cold]
fn warning(view: View<'_>, access: &Access<'_>) -> Box<(Fault, u64)> {
    let kernel = view.block.kernel;
    let lane = access.threads.lanes.trailing_zeros();
    let site = view.site(
        view.block.position,
        access.threads.first + lane,
        access.point,
    );
    let problem = Problem::UnreadResult(access.allocation.size as u64);
    let offset = access.offsets.at(lane as usize);
    let fault =
        Fault::in_kernel(problem, kernel, vec![site]).at(access.allocation.describe(offset as i64));
    let line = blame::line_key(kernel, access.point.pc, None);
    Box::new((fault, blame::key(("unread", line))))
}
