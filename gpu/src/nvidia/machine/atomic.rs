//! Atomic updates. The lanes take turns, in order.

use std::ops::Range;

use super::{
    Step,
    access::{Addresses, locate, prepare_write},
    doubt::{Doubt, Origin},
    execute::Runner,
    spread::Spread,
};
use crate::{
    model::{self, Action, Direction, Flaw, Space, Update, Use, bits},
    nvidia::{
        lanes::{
            Linear, Mask, Row, WARP, each_in_part, first, is_single, lanes, select, those, warps,
        },
        operation::Operation,
        program::Atomic,
    },
};

/// What each lane found, and what it left.
#[derive(Default)]
pub(super) struct Updates {
    pub(super) old: Row,
    pub(super) new: Row,
}

impl Runner<'_, '_, '_> {
    #[inline(never)]
    pub(super) fn atomic(&mut self, atomic: &Atomic, mask: Mask) -> Step {
        for operand in atomic.operands {
            self.decide(operand, mask, Use::AtomicUpdate)?;
        }
        let mut updates = Updates::default();
        match self.addresses(&atomic.access, mask)? {
            Addresses::Linear(line) => self.update(&line, mask, atomic, &mut updates)?,
            Addresses::Lines(_) | Addresses::Listed => {
                let row = self.listed_addresses(&atomic.access, mask);
                self.update(&row, mask, atomic, &mut updates)?;
            }
        }
        let Updates { old, new } = &updates;
        self.path.has_polled |= lanes(mask).all(|lane| old[lane] == new[lane]);
        match is_single(mask) {
            true => self.set_line(atomic.target, mask, Linear::uniform(old[first(mask)])),
            false => self.set_row(atomic.target, mask, |lane| old[lane]),
        }
        Ok(())
    }

    fn update(
        &mut self,
        addresses: &impl Spread,
        mask: Mask,
        atomic: &Atomic,
        updates: &mut Updates,
    ) -> Step {
        self.vectorized(
            #[inline(always)]
            |runner| runner.update_lanes(addresses, mask, atomic, updates),
        )
    }

    #[inline(always)]
    fn update_lanes(
        &mut self,
        addresses: &impl Spread,
        mask: Mask,
        atomic: &Atomic,
        updates: &mut Updates,
    ) -> Step {
        let access = &atomic.access;
        let span = addresses.span(mask);
        self.prepare_atomic(span, mask)?;
        let size = access.element.bytes() as usize;
        let needed = if atomic.may_be_widened() { 1 } else { size };
        let (view, buffers) = self.world.view_and_buffers();
        let Some(allocation) = locate(view, span, needed as u64, access, Direction::Write) else {
            if let Some(mirrored) = self.reach_host(addresses, access, mask)? {
                return self.update(&mirrored, mask, atomic, updates);
            } else if !is_single(mask) {
                return lanes(mask).try_for_each(|lane| {
                    self.update(
                        &Linear::uniform(addresses.at(lane)),
                        1 << lane,
                        atomic,
                        updates,
                    )
                });
            }
            return Err(self.refuse(span.lowest, first(mask), access).into());
        };
        let base = allocation.base;
        let offsets = addresses.shifted(base.wrapping_neg(), mask);
        if let Some(host) = allocation.owner.mirrored() {
            self.update_in_host(&offsets.shifted(host, mask), mask, atomic, updates)?;
        } else {
            let operation = &atomic.updates[usize::from(Space::Shared.holds(base))];
            let memory = view.memory_of(base);
            let frame = &self.path.frame;
            let [a, b] =
                self.gang
                    .registers
                    .operands(&atomic.operands, frame, mask, &mut buffers.uniforms);
            let hull = (span.lowest - base) as usize
                ..allocation.size.min((span.highest - base) as usize + size);
            prepare_write(memory, allocation, hull, &offsets, size, mask);
            for (warp, part) in warps(mask) {
                let (a, b) = (a.section(warp), b.section(warp));
                let (old, new) = (updates.old.section_mut(warp), updates.new.section_mut(warp));
                each_in_part(
                    part,
                    #[inline(always)]
                    |lane| {
                        let offset = offsets.at(WARP * warp + lane) as usize;
                        old[lane] = allocation.value(offset, size);
                        let operands = [old[lane], a[lane], b[lane]];
                        new[lane] = access.element.mask()
                            & match operation {
                                Operation::Add => Operation::Add.apply(operands),
                                _ => operation.apply_rarely(operands),
                            };
                        allocation.set_value(offset, size, new[lane]);
                    },
                );
            }
        }
        if !atomic.may_be_widened() {
            let hull = span.lowest - base..span.highest - base + size as u64;
            return self.finish_update(base, &offsets, hull, mask, atomic, size as u8);
        }

        // The word may hold other variables, so only the bytes that it changes count.
        let changed = |lane: usize| bits::nonzero_bytes(updates.old[lane] ^ updates.new[lane]);
        let failed = select(mask, |lane| updates.old[lane] == updates.new[lane]);
        let mut rest = mask & !failed;
        while rest != 0 {
            let bytes = changed(first(rest));
            let alike = those(rest, |lane| changed(lane) == bytes);
            let offsets = offsets.shifted(bytes.start.into(), alike);
            let span = offsets.span(alike);
            let hull = span.lowest..span.highest + bytes.len() as u64;
            self.finish_update(base, &offsets, hull, alike, atomic, bytes.len() as u8)?;
            rest &= !alike;
        }
        match failed {
            0 => Ok(()),
            _ => self.finish_update(base, &offsets, 0..0, failed, atomic, 0),
        }
    }

    /// Checks and announces an update of `size` bytes. With none, it has only read.
    fn finish_update(
        &mut self,
        base: u64,
        offsets: &impl Spread,
        hull: Range<u64>,
        mask: Mask,
        atomic: &Atomic,
        size: u8,
    ) -> Step {
        let view = self.world.view();
        let Some(allocation) = view.memory_of(base).find(base) else {
            return Ok(());
        };
        if hull.end > allocation.size as u64 {
            let highest = hull.end - u64::from(size);
            let lane = lanes(mask).find(|lane| offsets.at(*lane) == highest);
            let (lane, address) = (lane.unwrap_or(0), base + highest / 4 * 4);
            let flaw = Flaw::OutsideAllocation;
            let fault = self.access_fault(address, lane, &atomic.access, Direction::Write, flaw);
            return Err(fault.into());
        }
        let event = model::Access {
            allocation,
            point: self.path.point(),
            threads: self.threads(mask),
            action: Action {
                direction: if size == 0 {
                    Direction::Read
                } else {
                    Direction::Write
                },
                atomic: atomic.access.scope,
                size,
            },
            update: Some(if atomic.takes_lock {
                Update::Lock
            } else {
                Update::Other
            }),
            offsets: offsets.offsets(mask),
            hull,
            unchanged: 0,
        };
        self.checks.announce_access(view, &event);

        let mut doubt = Doubt::default();
        for lane in lanes(if allocation.may_have_gaps() { mask } else { 0 }) {
            let offset = offsets.at(lane) as usize;
            let is_undefined = match size {
                0 => allocation.undefined_bits(offset, 4) == bits::low(32),
                _ => !allocation.is_defined(offset..offset + usize::from(size)),
            };
            if is_undefined && !atomic.is_exchange() && doubt.undefined == 0 {
                doubt = Doubt::undefined(1 << lane, 1);
                let place = allocation.describe(offset as i64);
                doubt.explain(1 << lane, Origin::Unwritten(self.path.point(), place));
            }
            allocation.define(offset..offset + usize::from(size));
        }
        self.report_undefined(&doubt, mask, Use::AtomicUpdate);
        Ok(())
    }
}
