//! Loads. One that is invalid, or may go unused, gives a value with a doubt.

use std::ops::Range;

use super::{
    Step,
    access::{Addresses, hull, locate, read_section, section_start, with_size},
    doubt::{Doubt, Origin, Read},
    execute::Runner,
    spread::Spread,
};
use crate::{
    model::{self, Action, Direction, Flaw, Owner, PAGE, Space, address::POISON, bits},
    nvidia::{
        lanes::{
            Linear, Mask, WARP, blend, each_in_part, first, is_single, lanes, last, section,
            select, warps,
        },
        program::{Access, Target},
    },
};

pub(super) struct Load<'l> {
    pub(super) access: &'l Access,
    pub(super) target: Target,
    pub(super) is_needed: bool,
}

#[inline(always)]
fn element(offsets: &impl Spread, lane: usize, size: usize) -> Range<usize> {
    let offset = offsets.at(lane) as usize;
    offset..offset + size
}

impl Runner<'_, '_, '_> {
    #[inline(never)]
    pub(super) fn load(
        &mut self,
        access: &Access,
        target: Target,
        is_needed: bool,
        mask: Mask,
    ) -> Step {
        let load = Load {
            access,
            target,
            is_needed,
        };
        match self.addresses(access, mask)? {
            Addresses::Linear(line) => self.load_at(&line, mask, &load),
            Addresses::Lines(lines) => lines
                .iter()
                .try_for_each(|(line, mask)| self.load_at(line, *mask, &load)),
            Addresses::Listed => self.load_listed(mask, &load),
        }
    }

    #[inline(never)]
    fn load_listed(&mut self, mask: Mask, load: &Load<'_>) -> Step {
        let addresses = self.listed_addresses(load.access, mask);
        self.load_at(&addresses, mask, load)
    }

    #[inline(always)]
    fn load_at(&mut self, addresses: &impl Spread, mask: Mask, load: &Load<'_>) -> Step {
        match self.load_from_stack(addresses, mask, load) {
            true => Ok(()),
            false => self.vectorized(
                #[inline(always)]
                |runner| runner.load_from_memory(addresses, mask, load),
            ),
        }
    }

    #[inline(always)]
    fn load_from_memory(&mut self, addresses: &impl Spread, mask: Mask, load: &Load<'_>) -> Step {
        let Load { access, target, .. } = *load;
        let span = addresses.span(mask);
        if access.scope.is_some() || access.is_guess {
            self.prepare_atomic(span, mask)?;
            self.path.has_polled |= !access.is_guess;
        }
        let size = access.element.bytes() as usize;
        let view = self.world.view();
        let Some(allocation) = locate(view, span, size as u64, access, Direction::Read) else {
            return self.load_irregular(addresses, mask, load);
        };
        let offsets = addresses.shifted(allocation.base.wrapping_neg(), mask);
        let hull = hull(span, size, allocation);

        let index = self.index(target.register);
        let registers = &mut self.gang.registers;
        if span.lowest == span.highest {
            let value = access.element.extend(allocation.value(hull.start, size));
            registers.set_line(index, mask, Linear::uniform(value));
        } else {
            let row = registers.overwrite(index, mask);
            for (warp, part) in warps(mask) {
                let words = row.section_mut(warp);
                if let Some(start) = section_start(&offsets, warp, size, allocation) {
                    let values = read_section(allocation, start, size);
                    blend(
                        words,
                        part,
                        &section(|lane| access.element.extend(values[lane])),
                    );
                    continue;
                }
                // The shorter this loop, the more of its cache misses overlap.
                let offsets = section(|lane| offsets.at(WARP * warp + lane));
                with_size(
                    size,
                    #[inline(always)]
                    |size| {
                        each_in_part(
                            part,
                            #[inline(always)]
                            |lane| words[lane] = allocation.value(offsets[lane] as usize, size),
                        );
                    },
                );
                if access.element.is_signed() {
                    blend(
                        words,
                        part,
                        &section(|lane| access.element.extend(words[lane])),
                    );
                }
            }
            // Threads often have copies of one value, such as the size of their team.
            let some = row[first(mask)];
            if row[last(mask)] == some && select(mask, |lane| row[lane] == some) == mask {
                registers.note_line(index, mask, Linear::uniform(some));
            }
        }

        if !self.is_watched(allocation.base) || access.is_guess || access.used.is_empty() {
            return Ok(());
        }
        let is_defined = !allocation.may_have_gaps()
            || hull.len() <= PAGE && allocation.is_defined(hull.clone())
            || lanes(mask).all(|lane| allocation.is_defined(element(&offsets, lane, size)));
        let may_go_unused =
            !load.is_needed && access.scope.is_none() && self.checks.follows_values();
        if may_go_unused || !is_defined || access.used.start != 0 {
            let base = allocation.base;
            return self.doubt_load(base, &offsets, access.used.clone(), mask, load);
        }

        let event = model::Access {
            allocation,
            point: self.path.point(),
            threads: self.threads(mask),
            action: Action {
                direction: Direction::Read,
                atomic: access.scope,
                size: access.used.end,
            },
            update: None,
            offsets: offsets.offsets(mask),
            hull: hull.start as u64..hull.end as u64,
            unchanged: 0,
        };
        self.checks.announce_access(view, &event);
        Ok(())
    }

    /// Finishes a load that may go unused, in whole or at its start, or has undefined bits.
    #[inline(never)]
    fn doubt_load(
        &mut self,
        base: u64,
        offsets: &impl Spread,
        used: Range<u8>,
        mask: Mask,
        load: &Load<'_>,
    ) -> Step {
        let access = load.access;
        let size = access.element.bytes() as usize;
        let read = Read {
            point: self.path.point(),
            action: Action {
                direction: Direction::Read,
                atomic: access.scope,
                size: used.len() as u8,
            },
            base,
            offsets: offsets.shifted(used.start.into(), mask).pattern(),
            unannounced: mask.into(),
        };
        let mut doubt = Doubt::unannounced(mask, read);
        let view = self.world.view();
        let allocation = view.memory_of(base).find(base);
        if let Some(allocation) = allocation.filter(|own| own.may_have_gaps()) {
            let bits = |lane| match element(offsets, lane, size) {
                range if allocation.is_defined(range.clone()) => 0,
                range => access
                    .element
                    .extend(allocation.undefined_bits(range.start, size)),
            };
            let mut undefined = Doubt::undefined_each(mask, bits);
            if undefined.undefined != 0 {
                let place = allocation.describe(offsets.at(first(undefined.undefined)) as i64);
                undefined.explain(
                    undefined.undefined,
                    Origin::Unwritten(self.path.point(), place),
                );
                if allocation.is_unwritten_mapping() {
                    undefined.unmapped = undefined.undefined;
                }
                // Whether it is still unwritten depends on the other blocks.
                if allocation.owner == Owner::Host && allocation.was_untouched {
                    self.world.exclusive()?;
                }
            }
            doubt.absorb(undefined);
        }
        let is_needed = load.is_needed || access.scope.is_some() || !self.checks.follows_values();
        self.pass_on(doubt, load.target, is_needed);
        Ok(())
    }

    /// A load that goes to the host, to several allocations, or astray.
    #[inline(never)]
    fn load_irregular(&mut self, addresses: &impl Spread, mask: Mask, load: &Load<'_>) -> Step {
        let access = load.access;
        if let Some(mirrored) = self.reach_host(addresses, access, mask)? {
            return self.load_at(&mirrored, mask, load);
        } else if !is_single(mask) {
            return lanes(mask).try_for_each(|lane| {
                self.load_at(&Linear::uniform(addresses.at(lane)), 1 << lane, load)
            });
        }

        let lane = first(mask);
        let address = addresses.at(lane);
        let (flaw, room) = self.diagnose(address, lane, access, Direction::Read);
        let fault = self.access_fault(address, lane, access, Direction::Read, flaw);
        let is_hopeless = matches!(flaw, Flaw::Misaligned | Flaw::OtherSpace { .. })
            || access.scope.is_some()
            || load.is_needed && !access.used.is_empty() && room <= access.used.start.into();
        if is_hopeless {
            self.stop_unless_excused(fault)?;
            self.set_line(load.target, mask, Linear::uniform(0));
            return Ok(());
        }
        // LLVM may have widened it, or moved it out of a branch. Load the part that is in bounds.
        self.set_line(
            load.target,
            mask,
            Linear::uniform(access.element.extend(POISON)),
        );
        let view = self.world.view();
        if room > 0 && Space::Local.holds(address) {
            self.read_stack(address, mask, load);
        } else if let Some(allocation) = view.memory_of(address).find(address).filter(|_| room > 0)
        {
            let (base, offset) = (allocation.base, address - allocation.base);
            let value = allocation.value(offset as usize, access.element.bytes() as usize);
            self.set_line(
                load.target,
                mask,
                Linear::uniform(access.element.extend(value)),
            );
            let used = access.used.start..access.used.end.min(room as u8);
            if self.checks.is_listening() && !access.is_guess && !used.is_empty() {
                self.doubt_load(base, &Linear::uniform(offset), used, mask, load)?;
            }
        }
        if u64::from(access.used.end) > room && !access.is_guess {
            let mut doubt = Doubt::undefined(mask, access.element.extend(!bits::low(8 * room)));
            doubt.explain(mask, Origin::Invalid(fault));
            doubt.absorb(self.doubt(load.target.into(), mask).without_bits_in(mask));
            let index = self.index(load.target.register);
            self.gang.registers.clear_doubt(index, mask);
            self.gang.registers.add_doubt(index, doubt);
        }
        Ok(())
    }
}
