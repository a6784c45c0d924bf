//! The locks of LLVM's device runtime, which `critical` uses too.
//!
//! OpenMP promises that a lock excludes and orders the threads of one team. LLVM's may do neither:
//! the back end drops the order of its atomics, and some releases let a thread in when its swap
//! fails. That is no fault of the program's. So the program is judged as if the lock had fences, and
//! the runtime is blamed for their lack, and for any race of two threads that are both inside.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{
    cells::{Conflict, Earlier, Stamp},
    order::{Order, Time},
};
use crate::{
    checks::blame,
    model::{
        Access, Allocation, Culprit, Direction, Fault, Findings, Owner, Point, Problem, Scope,
        Threads, Update, View, bits,
    },
};

/// One fence must follow the taking of a lock, and one must precede its release.
const FENCES_NEEDED: u32 = 2;

/// From a thread's first attempt to take a lock until its release.
struct Stay {
    lock: u64,
    times: Range<Time>,
    fences: u32,
}

#[derive(Default)]
struct Stays {
    open: Vec<Stay>,
    /// Those of this epoch, in the order of their ends.
    ended: Vec<Stay>,
}

/// The running block's use of locks, each of which is known by its address.
#[derive(Default)]
pub(super) struct Locks {
    threads: FxHashMap<u32, Stays>,
    /// The locks whose last holder lacked a fence, each with its release.
    unfenced: FxHashMap<u64, (Earlier, Point)>,
}

fn keep_promise(order: &mut Order, thread: u32) {
    let alone = Threads {
        first: thread,
        lanes: 1,
    };
    order.fence(alone, Scope::Block);
}

impl Locks {
    #[inline]
    pub(super) fn end_epoch(&mut self) {
        self.threads
            .values_mut()
            .for_each(|stays| stays.ended.clear());
    }

    pub(super) fn fence(&mut self, Threads { first, lanes }: Threads) {
        for lane in bits::ones(lanes) {
            if let Some(stays) = self.threads.get_mut(&(first + lane as u32)) {
                stays.open.iter_mut().for_each(|stay| stay.fences += 1);
            }
        }
    }

    /// Any atomic write but the swap that takes a lock releases it.
    #[inline]
    pub(super) fn before_atomic(&mut self, access: &Access<'_>, order: &mut Order) {
        if self.threads.is_empty()
            || access.action.direction == Direction::Read
            || access.update == Some(Update::Lock)
        {
            return;
        }
        for (thread, lock) in access.words() {
            let stays = self.threads.entry(thread).or_default();
            let Some(mut stay) = stays.open.extract_if(.., |stay| stay.lock == lock).next() else {
                continue;
            };
            if stay.fences < FENCES_NEEDED {
                let release = Earlier {
                    block: order.block,
                    thread,
                    time: order.now,
                    is_atomic: true,
                };
                self.unfenced.insert(lock, (release, access.point));
            }
            keep_promise(order, thread);
            stay.times.end = order.now;
            stays.ended.push(stay);
        }
    }

    #[inline]
    pub(super) fn after_atomic(
        &mut self,
        view: View<'_>,
        access: &Access<'_>,
        order: &mut Order,
        findings: &mut Findings,
    ) {
        if access.update != Some(Update::Lock) {
            return;
        }
        for (thread, lock) in access.words() {
            if let Some((release, point)) = self.unfenced.remove(&lock)
                && !order.is_before(release, thread)
                && findings.admits(blame::key("unfenced lock"))
            {
                let sites = [(thread, access.point), (release.thread, point)]
                    .map(|(thread, point)| view.site(order.block, thread, point));
                let fault =
                    Fault::in_kernel(Problem::UnfencedLock, view.block.kernel, sites.into());
                findings.pending.push(Fault {
                    culprit: Culprit::Runtime,
                    ..fault.at(view.describe(lock))
                });
            }
            keep_promise(order, thread);
            let open = &mut self.threads.entry(thread).or_default().open;
            open.retain(|stay| stay.lock != lock);
            open.push(Stay {
                lock,
                times: order.now..Time::MAX,
                fences: 0,
            });
        }
    }

    /// The locks that a thread of the running block was inside at an access.
    fn held_at(&self, stamp: Stamp) -> impl Iterator<Item = u64> {
        /// Bounds the search through a thread's nested locks.
        const DEEPEST: usize = 64;
        let around = move |stays: &'_ Stays| {
            stays
                .ended
                .partition_point(|stay| stay.times.end <= stamp.time)
        };
        let stays = self.threads.get(&stamp.thread()).into_iter();
        stays
            .flat_map(move |stays| {
                stays.ended[around(stays)..]
                    .iter()
                    .take(DEEPEST)
                    .chain(&stays.open)
            })
            .filter(move |stay| stay.times.contains(&stamp.time))
            .map(|stay| stay.lock)
    }

    /// Whether the two threads of a race were inside the same lock.
    #[inline]
    pub(super) fn cover(&self, Conflict { later, earlier, .. }: &Conflict) -> bool {
        !self.threads.is_empty()
            && later.block == earlier.block
            && self
                .held_at(*later)
                .any(|lock| self.held_at(*earlier).any(|other| other == lock))
    }
}

/// LLVM's runtime has one lock for each `critical` on the whole device, but OpenMP promises only
/// that it excludes the threads of one team. A compiler's own lock for reductions may rely on more.
pub(super) fn binds_to_team(allocation: &Allocation) -> bool {
    matches!(&allocation.owner, Owner::Variable(name) if name.contains("gomp_critical_user") && !name.contains("$reduction$"))
}
