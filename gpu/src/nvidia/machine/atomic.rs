//! Atomic updates. The lanes take turns, in order.

use super::{
    Step,
    access::{Addresses, locate, prepare_write},
    doubt::{Doubt, Origin},
    execute::Runner,
    spread::Spread,
};
use crate::{
    model::{self, Action, Direction, Event, Flaw, Space, Use, bits},
    nvidia::{
        lanes::{Linear, Mask, Row, each_lane, first, is_single, lanes, select},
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
        let access = &atomic.access;
        let span = addresses.span(mask);
        self.prepare_atomic(span, mask)?;
        let size = access.element.bytes() as usize;
        let needed = if atomic.may_be_widened() { 1 } else { size };
        let view = self.world.view();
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
            let operands = atomic
                .operands
                .map(|source| self.line(source, mask).ok_or(source));
            let hull = (span.lowest - base) as usize
                ..allocation.size.min((span.highest - base) as usize + size);
            prepare_write(memory, allocation, hull, &offsets, size, mask);
            each_lane(mask, |lane| {
                let offset = offsets.at(lane) as usize;
                let [a, b] = operands.map(|operand| match operand {
                    Ok(line) => line.at(lane),
                    Err(source) => self.lane(source, lane),
                });
                let old = allocation.value(offset, size);
                let new = match operation {
                    Operation::Add => Operation::Add.apply([old, a, b]),
                    _ => operation.apply_rarely([old, a, b]),
                };
                allocation.set_value(offset, size, new);
                updates.old[lane] = old;
                updates.new[lane] = new & access.element.mask();
            });
        }
        if !atomic.may_be_widened() {
            return self.finish_update(base, &offsets, mask, atomic, size as u8);
        }

        // The word may hold other variables, so only the bytes that it changes count.
        let changed = |lane: usize| bits::nonzero_bytes(updates.old[lane] ^ updates.new[lane]);
        let failed = select(mask, |lane| updates.old[lane] == updates.new[lane]);
        let mut rest = mask & !failed;
        while rest != 0 {
            let bytes = changed(first(rest));
            let alike = lanes(rest).filter(|lane| changed(*lane) == bytes);
            let alike = alike.fold(0, |all, lane| all | 1 << lane);
            let offsets = offsets.shifted(bytes.start.into(), alike);
            self.finish_update(base, &offsets, alike, atomic, bytes.len() as u8)?;
            rest &= !alike;
        }
        match failed {
            0 => Ok(()),
            _ => self.finish_update(base, &offsets, failed, atomic, 0),
        }
    }

    /// Checks and announces an update of `size` bytes. With none, it has only read.
    fn finish_update(
        &mut self,
        base: u64,
        offsets: &impl Spread,
        mask: Mask,
        atomic: &Atomic,
        size: u8,
    ) -> Step {
        let view = self.world.view();
        let Some(allocation) = view.memory_of(base).find(base) else {
            return Ok(());
        };
        let span = offsets.span(mask);
        let hull = span.lowest..span.highest + u64::from(size);
        if hull.end > allocation.size as u64 {
            let lane = lanes(mask).find(|lane| offsets.at(*lane) == span.highest);
            let (lane, address) = (lane.unwrap_or(0), base + span.highest / 4 * 4);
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
            is_update: true,
            offsets: offsets.offsets(mask),
            hull,
            unchanged: 0,
        };
        self.checks.announce(&Event::Access(view, &event));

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
