//! Finds two accesses to shared or global memory, one of them a write, that nothing orders.
//!
//! Each location remembers its last write and two of its last reads. A write that another thread
//! repeats is kept with the reads, since both conflict only with a write of another value.

use super::{
    Context, Direction, Event, Reports,
    order::{Order, Stamp},
};
use crate::{
    address,
    lanes::{Mask, Row, WARP, lanes},
    memory::Owner,
    program::{Atomicity, Op},
    ptx::Space,
    report::{Check, Severity, count},
};

const PAGE: usize = 1024;

#[derive(Clone, Copy, Default)]
struct Cell {
    write: Stamp,
    reads: [Stamp; 2],
}

impl Cell {
    #[inline(always)]
    fn add_read(&mut self, order: &Order, read: Stamp) {
        if self.reads[0].thread() != read.thread() || !order.is_in_running_block(self.reads[0]) {
            self.reads[1] = self.reads[0];
        }
        self.reads[0] = read;
    }
}

/// A cell covers as many bytes as the narrowest access to its page so far.
#[derive(Default)]
struct Page {
    shift: u32,
    cells: Vec<Cell>,
}

impl Page {
    #[inline]
    fn cells(&mut self, offset: usize, shift: u32) -> &mut [Cell] {
        if self.cells.is_empty() || shift < self.shift {
            self.split(shift);
        }
        &mut self.cells[offset >> self.shift..][..1 << (shift - self.shift)]
    }

    #[cold]
    fn split(&mut self, shift: u32) {
        let old = |index: usize| {
            self.cells
                .get(index << shift >> self.shift)
                .copied()
                .unwrap_or_default()
        };
        *self = Self {
            shift,
            cells: (0..PAGE >> shift).map(old).collect(),
        };
    }
}

#[derive(Default)]
pub(crate) struct Races {
    order: Order,
    /// By slot, then by page.
    pages: Vec<Vec<Page>>,
}

/// One lane's part in an access.
struct Attempt {
    lane: usize,
    direction: Direction,
    /// For a write that leaves memory as it was.
    is_silent: bool,
}

impl Races {
    pub(crate) fn end_launch(&mut self) {
        *self = Self::default();
    }

    pub(crate) fn start_block(&mut self, block: u32) {
        self.order.start_block(block);
    }

    pub(super) fn forget(&mut self, base: u64) {
        self.pages.get_mut(address::slot(base)).map(std::mem::take);
    }

    pub(crate) fn barrier(&mut self, warps: Mask, block: Mask) {
        self.order.barrier(warps, block);
    }

    pub(crate) fn converge(&mut self, warp: usize, members: Mask, live: Mask) {
        self.order.converge(warp, members, members == live);
    }

    pub(crate) fn fence(&mut self, cx: &Context<'_>, mask: Mask) {
        lanes(mask).for_each(|lane| self.order.fence(cx.thread(lane)));
    }

    pub(crate) fn load(&mut self, cx: &Context<'_>, event: &Event<'_>, reports: &mut Reports) {
        self.restart_if_stopped(cx);
        for lane in lanes(event.mask) {
            let (at, thread) = (event.addresses[lane], cx.thread(lane));
            let (order, own) = (&self.order, self.order.stamp(thread, cx.pc));
            for cell in cells(&mut self.pages, at, event) {
                // Each thread that wrote a repeated value may read it back.
                if is_concurrent(order, cell.write, thread, at) && !cell.write.is_repeated() {
                    let attempt = Attempt {
                        lane,
                        direction: Direction::Read,
                        is_silent: false,
                    };
                    conflict(cx, event, order, &attempt, cell.write, reports);
                }
                cell.add_read(order, own);
            }
            if event.access.atomicity != Atomicity::Plain {
                self.order.atomic_read(thread, at);
            }
        }
    }

    pub(crate) fn store(
        &mut self,
        cx: &Context<'_>,
        event: &Event<'_>,
        [old, new]: [&Row; 2],
        reports: &mut Reports,
    ) {
        self.restart_if_stopped(cx);
        let is_same = |one: u64, other: u64| (one ^ other) & event.access.element.mask() == 0;
        for lane in lanes(event.mask) {
            let (at, thread) = (event.addresses[lane], cx.thread(lane));
            let (order, own) = (&self.order, self.order.stamp(thread, cx.pc));
            let mut attempt = Attempt {
                lane,
                direction: Direction::Write,
                is_silent: is_same(old[lane], new[lane]),
            };
            for cell in cells(&mut self.pages, at, event) {
                if is_concurrent(order, cell.write, thread, at) {
                    // All lanes of one instruction see the same old value, so compare their new ones.
                    let other = cell.write.thread();
                    if (cell.write.pc(), cell.write.time(), other / WARP)
                        == (cx.pc, own.time(), cx.warp)
                        && other < thread
                        && event.mask >> (other % WARP) & 1 != 0
                        && event.addresses[other % WARP] == at
                    {
                        attempt.is_silent = is_same(new[other % WARP], new[lane]);
                    }
                    conflict(cx, event, order, &attempt, cell.write, reports);
                    if attempt.is_silent {
                        cell.add_read(order, cell.write);
                        cell.write = own.repeated();
                        continue;
                    }
                }
                for read in cell.reads {
                    if !attempt.is_silent && is_concurrent(order, read, thread, at) {
                        conflict(cx, event, order, &attempt, read, reports);
                    }
                }
                cell.write = own;
            }
            if event.access.atomicity == Atomicity::Update {
                self.order.atomic_read(thread, at);
            }
            if event.access.atomicity != Atomicity::Plain {
                self.order.atomic_write(thread, at);
            }
        }
    }

    /// Forgetting the accesses so far can hide a race, but cannot invent one.
    fn restart_if_stopped(&mut self, cx: &Context<'_>) {
        if self.order.has_stopped() {
            self.end_launch();
            self.start_block(cx.block);
        }
    }
}

/// The cells that one lane's access covers. There are none outside global and shared memory.
#[inline(always)]
fn cells<'p>(pages: &'p mut Vec<Vec<Page>>, at: u64, event: &Event<'_>) -> &'p mut [Cell] {
    if !matches!(address::space(at), Some(Space::Global | Space::Shared)) {
        return &mut [];
    }
    let (slot, offset) = (address::slot(at), address::offset(at) as usize);
    if pages.len() <= slot {
        pages.resize_with(slot + 1, Vec::new);
    }
    let pages = &mut pages[slot];
    if pages.len() <= offset / PAGE {
        pages.resize_with(offset / PAGE + 1, Page::default);
    }
    pages[offset / PAGE].cells(offset % PAGE, event.access.element.bytes().trailing_zeros())
}

#[inline(always)]
fn is_concurrent(order: &Order, earlier: Stamp, thread: usize, at: u64) -> bool {
    // Each block has shared memory of its own.
    earlier.time() != 0
        && (order.is_in_running_block(earlier) || address::space(at) != Some(Space::Shared))
        && !order.is_before(earlier, thread)
}

#[cold]
fn conflict(
    cx: &Context<'_>,
    event: &Event<'_>,
    order: &Order,
    attempt: &Attempt,
    earlier: Stamp,
    reports: &mut Reports,
) {
    let at = event.addresses[attempt.lane];
    let op = &cx.program.code[earlier.pc() as usize].op;
    let (own, other) = (event.access, op.access().unwrap_or(event.access));
    let is_atomic = |access: &crate::program::Access| access.atomicity != Atomicity::Plain;
    // An update of a whole word that stands for one of a narrower neighbour is no conflict.
    let is_neighbour = [(own, other), (other, own)].iter().any(|(word, part)| {
        word.atomicity == Atomicity::Update && word.element.bits == 32 && part.element.bits < 32
    });
    // In an SPMD kernel, the compiler lets every thread repeat the stores of the sequential part.
    let is_users = || {
        cx.memory
            .find(at)
            .is_some_and(|allocation| allocation.owner == Owner::Host)
    };
    if is_atomic(own) && is_atomic(other) || is_neighbour || attempt.is_silent && !is_users() {
        return;
    }
    let places = [cx.pc, earlier.pc()].map(|pc| cx.place(pc, at));
    if reports.has(Check::DataRace, places)
        || !reports.is_new(
            Check::DataRace,
            places.map(|place| place ^ u64::from(attempt.is_silent)),
        )
    {
        return;
    }
    let direction = match op {
        Op::Load(..) => Direction::Read,
        _ => Direction::Write,
    };
    let (now, then, size) = (
        attempt.direction.noun(),
        direction.noun(),
        count(own.element.bytes(), "byte"),
    );
    let same = if attempt.is_silent {
        " of the same value"
    } else {
        ""
    };
    let mut report = cx.report(
        Check::DataRace,
        format!("a {now} of {size} races with another thread's {then}{same}"),
        now,
        attempt.lane,
    );
    report.sites.push(cx.site_at(
        then,
        order.block_of(earlier),
        earlier.thread(),
        [earlier.pc()],
    ));
    report.address = Some(cx.memory.describe(at));
    if [cx.pc, earlier.pc()]
        .into_iter()
        .all(|pc| cx.is_in_runtime(pc, at))
    {
        report.severity = Severity::Runtime;
    } else {
        report.severity = if attempt.is_silent {
            Severity::Warning
        } else {
            Severity::Error
        };
        report.advice =
            Some("make the variable private, or use a reduction, an atomic or a barrier");
    }
    // An error says all that a warning about the same line would.
    reports.pending.retain(|own| {
        own.severity != Severity::Warning
            || own.check != Check::DataRace
            || own.sites[0].frames != report.sites[0].frames
    });
    reports.pending.push(*report);
}
