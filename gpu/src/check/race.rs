//! Finds two accesses to shared or global memory, one of them a write, that nothing orders.
//!
//! Each location remembers its last write and two of its last reads.

use super::{
    Context, Direction, Event, Reports,
    order::{Order, Stamp},
};
use crate::{
    address,
    lanes::{Mask, Row, WARP, lanes},
    memory::Owner,
    program::Atomicity,
    ptx::Space,
    report::{Check, Severity, count},
};

const PAGE: usize = 1024;

#[derive(Clone, Copy, Default)]
struct Touch {
    stamp: Stamp,
    pc: u32,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    write: Touch,
    reads: [Touch; 2],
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
    at: u64,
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
        for lane in lanes(event.mask) {
            let attempt = Attempt {
                lane,
                at: event.addresses[lane],
                direction: Direction::Read,
                is_silent: false,
            };
            self.touch(cx, event, attempt, None, reports);
            if event.access.atomicity != Atomicity::Plain {
                self.order
                    .atomic_read(cx.thread(lane), event.addresses[lane]);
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
        for lane in lanes(event.mask) {
            let (at, is_silent) = (
                event.addresses[lane],
                (old[lane] ^ new[lane]) & event.access.element.mask() == 0,
            );
            self.touch(
                cx,
                event,
                Attempt {
                    lane,
                    at,
                    direction: Direction::Write,
                    is_silent,
                },
                Some(new),
                reports,
            );
            if event.access.atomicity == Atomicity::Update {
                self.order.atomic_read(cx.thread(lane), at);
            }
            if event.access.atomicity != Atomicity::Plain {
                self.order.atomic_write(cx.thread(lane), at);
            }
        }
    }

    #[inline]
    fn touch(
        &mut self,
        cx: &Context<'_>,
        event: &Event<'_>,
        attempt: Attempt,
        new: Option<&Row>,
        reports: &mut Reports,
    ) {
        let Attempt {
            lane,
            at,
            direction,
            ..
        } = attempt;
        let is_shared = match address::space(at) {
            Some(Space::Global) => false,
            Some(Space::Shared) => true,
            _ => return,
        };
        let (slot, offset, thread) = (
            address::slot(at),
            address::offset(at) as usize,
            cx.thread(lane),
        );
        if self.pages.len() <= slot {
            self.pages.resize_with(slot + 1, Vec::new);
        }
        let pages = &mut self.pages[slot];
        if pages.len() <= offset / PAGE {
            pages.resize_with(offset / PAGE + 1, Page::default);
        }
        let own = Touch {
            stamp: self.order.stamp(thread),
            pc: cx.pc,
        };
        // Each block has shared memory of its own.
        let is_concurrent = |earlier: &Touch| {
            !(is_shared && earlier.stamp.block != cx.block
                || self.order.is_before(earlier.stamp, thread))
        };
        for cell in pages[offset / PAGE].cells(offset % PAGE, event.access.element.bytes().ilog2())
        {
            if is_concurrent(&cell.write) {
                // All lanes of one instruction see the same old value, so compare their new ones.
                let other = usize::from(cell.write.stamp.thread);
                let is_same_instruction =
                    (cell.write.pc, cell.write.stamp.time, cell.write.stamp.block)
                        == (own.pc, own.stamp.time, cx.block)
                        && other / WARP == cx.warp
                        && other < thread
                        && event.addresses[other % WARP] == at;
                let is_silent = new
                    .filter(|_| is_same_instruction)
                    .map_or(attempt.is_silent, |new| {
                        (new[other % WARP] ^ new[lane]) & event.access.element.mask() == 0
                    });
                conflict(
                    cx,
                    event,
                    &Attempt {
                        is_silent,
                        ..attempt
                    },
                    (cell.write, Direction::Write),
                    reports,
                );
                if is_silent {
                    // Each of the writers may read the value back.
                    cell.write = Touch::default();
                    continue;
                }
            }
            if direction == Direction::Read {
                if (cell.reads[0].stamp.block, cell.reads[0].stamp.thread)
                    != (cx.block, own.stamp.thread)
                {
                    cell.reads[1] = cell.reads[0];
                }
                cell.reads[0] = own;
                continue;
            }
            for read in cell
                .reads
                .iter()
                .filter(|read| !attempt.is_silent && is_concurrent(read))
            {
                conflict(cx, event, &attempt, (*read, Direction::Read), reports);
            }
            cell.write = own;
        }
    }
}

#[cold]
fn conflict(
    cx: &Context<'_>,
    event: &Event<'_>,
    attempt: &Attempt,
    (earlier, direction): (Touch, Direction),
    reports: &mut Reports,
) {
    let (own, other) = (
        event.access,
        cx.program.code[earlier.pc as usize]
            .op
            .access()
            .unwrap_or(event.access),
    );
    let is_atomic = |access: &crate::program::Access| access.atomicity != Atomicity::Plain;
    // An update of a whole word that stands for one of a narrower neighbour is no conflict.
    let is_neighbour = [(own, other), (other, own)].iter().any(|(word, part)| {
        word.atomicity == Atomicity::Update && word.element.bits == 32 && part.element.bits < 32
    });
    // In an SPMD kernel, the compiler lets every thread repeat the stores of the sequential part.
    let is_users = || {
        cx.memory
            .find(attempt.at)
            .is_some_and(|allocation| allocation.owner == Owner::Host)
    };
    if is_atomic(own) && is_atomic(other) || is_neighbour || attempt.is_silent && !is_users() {
        return;
    }
    let places =
        [cx.pc, earlier.pc].map(|pc| cx.place(pc, attempt.at) ^ u64::from(attempt.is_silent));
    if !reports.is_new(Check::DataRace, places) {
        return;
    }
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
        earlier.stamp.block,
        earlier.stamp.thread.into(),
        [earlier.pc],
    ));
    report.address = Some(cx.memory.describe(attempt.at));
    if [cx.pc, earlier.pc]
        .into_iter()
        .all(|pc| cx.is_in_runtime(pc, attempt.at))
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
    reports.pending.push(*report);
}
