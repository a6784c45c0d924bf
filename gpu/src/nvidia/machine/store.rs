//! Stores, and what becomes of the undefined bits that they write.

use super::{
    Step,
    access::{Addresses, hull, locate, prepare_write, read_section, section_start, with_size},
    doubt::Doubt,
    execute::Runner,
    spread::Spread,
};
use crate::{
    model::{self, Action, Allocation, Direction, Owner, Space, Use},
    nvidia::{
        lanes::{
            Linear, Mask, Section, WARP, each_in_part, first, in_warp, is_single, lanes, those,
            warps,
        },
        program::{Access, Source},
    },
};

#[inline(always)]
fn write_section(allocation: &Allocation, offset: usize, size: usize, words: &Section) {
    #[inline(always)]
    fn of_size<const SIZE: usize>(allocation: &Allocation, offset: usize, words: &Section) {
        let mut elements = [[0; SIZE]; WARP];
        for (element, word) in elements.iter_mut().zip(words) {
            element.copy_from_slice(&word.to_le_bytes()[..SIZE]);
        }
        allocation.write(offset, elements.as_flattened_mut());
    }
    match size {
        8 => of_size::<8>(allocation, offset, words),
        4 => of_size::<4>(allocation, offset, words),
        2 => of_size::<2>(allocation, offset, words),
        _ => of_size::<1>(allocation, offset, words),
    }
}

impl Runner<'_, '_, '_> {
    #[inline(never)]
    pub(super) fn store(&mut self, access: &Access, source: Source, mask: Mask) -> Step {
        match self.addresses(access, mask)? {
            Addresses::Linear(line) => self.store_at(&line, mask, access, source),
            Addresses::Lines(lines) => lines
                .iter()
                .try_for_each(|(line, mask)| self.store_at(line, *mask, access, source)),
            Addresses::Listed => self.store_listed(mask, access, source),
        }
    }

    #[inline(never)]
    fn store_listed(&mut self, mask: Mask, access: &Access, source: Source) -> Step {
        let addresses = self.listed_addresses(access, mask);
        self.store_at(&addresses, mask, access, source)
    }

    #[inline(always)]
    fn store_at(
        &mut self,
        addresses: &impl Spread,
        mask: Mask,
        access: &Access,
        source: Source,
    ) -> Step {
        match self.store_to_stack(addresses, mask, access, source)? {
            true => Ok(()),
            false => self.vectorized(
                #[inline(always)]
                |runner| runner.store_to_memory(addresses, mask, access, source),
            ),
        }
    }

    #[inline(always)]
    fn store_to_memory(
        &mut self,
        addresses: &impl Spread,
        mask: Mask,
        access: &Access,
        source: Source,
    ) -> Step {
        let span = addresses.span(mask);
        if access.scope.is_some() {
            self.prepare_atomic(span, mask)?;
        }
        let size = access.element.bytes() as usize;
        let is_watched = self.is_watched(span.lowest);
        let (view, buffers) = self.world.view_and_buffers();
        let Some(allocation) = locate(view, span, size as u64, access, Direction::Write) else {
            return self.store_irregular(addresses, mask, access, source);
        };
        let offsets = addresses.shifted(allocation.base.wrapping_neg(), mask);
        let hull = hull(span, size, allocation);
        prepare_write(
            view.memory_of(allocation.base),
            allocation,
            hull.clone(),
            &offsets,
            size,
            mask,
        );

        let compares = is_watched && self.checks.follows_values() && access.scope.is_none();
        let width = access.element.mask();
        let mut unchanged = 0;
        if is_single(mask) {
            let value = self.gang.lane(&self.path, source, first(mask));
            if compares && allocation.value(hull.start, size) == value & width {
                unchanged = mask;
            }
            allocation.set_value(hull.start, size, value);
            allocation.define(hull.clone());
        } else {
            let frame = &self.path.frame;
            let [values] =
                self.gang
                    .registers
                    .operands(&[source], frame, mask, &mut buffers.uniforms);
            for (warp, part) in warps(mask) {
                let values = values.section(warp);
                let mut same = 0_u64;
                match section_start(&offsets, warp, size, allocation) {
                    Some(start) if part == u32::MAX => {
                        if compares {
                            let old = read_section(allocation, start, size);
                            for lane in 0..WARP {
                                same |= u64::from(old[lane] == values[lane] & width) << lane;
                            }
                        }
                        write_section(allocation, start, size, values);
                        allocation.define(start..start + WARP * size);
                    }
                    _ => with_size(
                        size,
                        #[inline(always)]
                        |size| {
                            each_in_part(
                                part,
                                #[inline(always)]
                                |lane| {
                                    let offset = offsets.at(WARP * warp + lane) as usize;
                                    let is_same = compares
                                        && allocation.value(offset, size) == values[lane] & width;
                                    same |= u64::from(is_same) << lane;
                                    allocation.set_value(offset, size, values[lane]);
                                    allocation.define(offset..offset + size);
                                },
                            );
                        },
                    ),
                }
                unchanged |= in_warp(warp, same as u32);
            }
        }

        if is_watched {
            let event = model::Access {
                allocation,
                point: self.path.point(),
                threads: self.gang.threads(mask),
                action: Action {
                    direction: Direction::Write,
                    atomic: access.scope,
                    size: size as u8,
                },
                update: None,
                offsets: offsets.offsets(mask),
                hull: hull.start as u64..hull.end as u64,
                unchanged,
            };
            self.checks.announce_access(view, &event);
        }
        match self.slot(source).doubtful & mask {
            0 => Ok(()),
            _ => self.store_doubt(addresses, mask, access, source),
        }
    }

    /// Undefined bits are a fault in a result, but not in the padding of a struct that is copied.
    #[cold]
    #[inline(never)]
    fn store_doubt(
        &mut self,
        addresses: &impl Spread,
        mask: Mask,
        access: &Access,
        source: Source,
    ) -> Step {
        let doubt = self.stored_doubt(source, access, mask)?;
        let (size, width) = (access.element.bytes(), access.element.mask());
        let address = addresses.at(first(mask));
        let view = self.world.view();
        let Some(allocation) = view.memory_of(address).find(address) else {
            return Ok(());
        };
        let is_element =
            access.is_lone || addresses.stride() == Some(size) || allocation.size as u64 == size;
        let whole = those(doubt.undefined, |lane| doubt.bits(lane) == width);
        let is_hosts = allocation.owner == Owner::Host || allocation.owner.mirrored().is_some();
        let results = if !Space::Global.holds(address) || allocation.owner == Owner::Stacks {
            0
        } else if is_hosts && is_element {
            doubt.computed | whole
        } else {
            doubt.computed | doubt.unmapped & whole
        };
        // What follows from a reported one needs no further report.
        for lane in lanes(doubt.undefined & !results) {
            let offset = (addresses.at(lane) - allocation.base) as usize;
            allocation.set_undefined_bits(offset, size as usize, doubt.bits(lane));
        }
        self.report_undefined(&doubt, results, Use::Result);
        Ok(())
    }

    /// The doubt of the part of a value that a store writes. Its loads count as used.
    pub(super) fn stored_doubt(
        &mut self,
        source: Source,
        access: &Access,
        mask: Mask,
    ) -> Step<Doubt> {
        let mut doubt = self.doubt(source, mask);
        self.announce_reads(&mut doubt);
        let doubt = doubt.narrowed(access.element.bits, mask);
        self.reject_invalid(&doubt)?;
        Ok(doubt)
    }

    #[inline(never)]
    fn store_irregular(
        &mut self,
        addresses: &impl Spread,
        mask: Mask,
        access: &Access,
        source: Source,
    ) -> Step {
        if let Some(mirrored) = self.reach_host(addresses, access, mask)? {
            self.store_at(&mirrored, mask, access, source)?;
            return match access.scope {
                Some(_) => self.write_through(addresses, mask, access, source),
                None => Ok(()),
            };
        } else if !is_single(mask) {
            return lanes(mask).try_for_each(|lane| {
                self.store_at(
                    &Linear::uniform(addresses.at(lane)),
                    1 << lane,
                    access,
                    source,
                )
            });
        }
        self.stop_unless_excused(self.refuse(addresses.at(first(mask)), first(mask), access))
    }
}
