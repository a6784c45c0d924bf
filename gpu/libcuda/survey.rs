//! Watches all of the host's memory during a parallel region, for a while.
//!
//! One thread may touch memory before another maps it, and offgpu cannot have asked for those pages.
//! Watching everything makes the host's code many times slower, so each region of the source has a
//! budget, which all its runs share.

use std::{
    cell::Cell,
    collections::BTreeMap,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use crate::{
    notes,
    protocol::{Note, survey},
    system::{keeping_errno, lock},
    tasks,
};

/// In accesses to pages that the thread's log has already.
const BUDGET: u32 = 1 << 20;
/// What anything costs that makes a note of its own.
pub(crate) const NOTE: u32 = 128;
/// A construct adds this to the budget, since it takes longer than that many accesses anyway.
const REFUND: u32 = 4096;
/// A thread pays this much at a time.
const INSTALMENT: u32 = 4096;

pub(crate) static IS_WANTED: AtomicBool = AtomicBool::new(false);
static IS_ON: AtomicBool = AtomicBool::new(false);
static REGIONS: Mutex<Regions> = Mutex::new(Regions {
    open: Vec::new(),
    place: 0,
    spent: BTreeMap::new(),
});

struct Regions {
    /// Their numbers. Those that begin while another is open are part of its survey.
    open: Vec<u64>,
    /// The address of the call that began the first.
    place: u64,
    /// By place.
    spent: BTreeMap<u64, u32>,
}

impl Regions {
    fn spent(&mut self) -> &mut u32 {
        self.spent.entry(self.place).or_default()
    }

    /// Returns whether anything is left.
    fn pay(&mut self, cost: u32) -> bool {
        let spent = self.spent();
        *spent = spent.saturating_add(cost);
        *spent < BUDGET
    }
}

pub(crate) fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// The note goes first, since offgpu must not rely on the survey once `free` or a lock goes unnoted.
fn enter(state: u64) {
    notes::append(tasks::current(), [Note::Survey { state }]);
    if IS_ON.swap(state == survey::ON, Relaxed) != (state == survey::ON) {
        tasks::choose_pages();
    }
}

pub(crate) fn begin_region(region: u64, place: u64) {
    if !IS_WANTED.load(Relaxed) || !notes::are_wanted() {
        return;
    }
    let mut regions = lock(&REGIONS);
    regions.open.push(region);
    if regions.open.len() == 1 {
        regions.place = place;
        enter(if regions.pay(NOTE) {
            survey::ON
        } else {
            survey::CUT_SHORT
        });
    }
}

pub(crate) fn note_construct() {
    if is_on() {
        let mut regions = lock(&REGIONS);
        let spent = regions.spent();
        *spent = spent.saturating_sub(REFUND);
    }
}

pub(crate) fn end_region(region: u64) {
    if notes::are_wanted() {
        let mut regions = lock(&REGIONS);
        if regions.open == [region] {
            enter(survey::OFF);
        }
        regions.open.retain(|open| *open != region);
    }
}

#[inline]
pub(crate) fn charge(cost: u32) {
    thread_local! {
        static OWED: Cell<u32> = const { Cell::new(0) };
    }
    match OWED.get() + cost {
        _ if !is_on() => {}
        owed @ ..INSTALMENT => OWED.set(owed),
        _ => keeping_errno(|| pay(OWED.take() + cost)),
    }
}

#[cold]
fn pay(cost: u32) {
    // A signal's handler may get here while its thread has the lock.
    if let Ok(mut regions) = REGIONS.try_lock()
        && !regions.pay(cost)
        && is_on()
    {
        enter(survey::CUT_SHORT);
    }
}
