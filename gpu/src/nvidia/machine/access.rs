//! Loads and stores. One that stays within an allocation is checked and done for the whole gang at
//! once. Any other is taken apart into its lanes.

use std::ops::Range;

use super::{
    Step,
    doubt::{Doubt, Origin, Read},
    execute::Runner,
    spread::{LONGEST_STRIDE, Span, Spread},
};
use crate::{
    model::{
        self, Action, Allocation, Direction, Fault, Flaw, Memory, Owner, PAGE, Problem, Space, Use,
        View,
        address::{self, POISON},
        bits,
    },
    nvidia::{
        lanes::{
            Linear, Mask, Row, Section, WARP, blend, each_in_part, each_lane, first, in_warp,
            is_single, lanes, last, section, select, warps,
        },
        program::{Access, Source, Target},
    },
};

pub(super) struct Load<'l> {
    pub(super) access: &'l Access,
    pub(super) target: Target,
    pub(super) is_needed: bool,
}

/// The allocation that holds `size` bytes at each address, if the access may go there.
#[inline(always)]
pub(super) fn locate<'v>(
    view: View<'v>,
    span: Span,
    size: u64,
    access: &Access,
    direction: Direction,
) -> Option<&'v Allocation> {
    let allocation = view
        .memory_of(span.lowest)
        .slot(address::slot(span.lowest))?;
    let room = (allocation.reach as u64).checked_sub(size)?;
    let is_allowed = span.lowest >= allocation.base
        && span.highest - allocation.base <= room
        && span.bits & (access.align - 1) == 0
        && access
            .space
            .is_none_or(|space| space.holds(allocation.base))
        && (direction == Direction::Read || !Space::Constant.holds(allocation.base));
    is_allowed.then_some(allocation)
}

/// Where a warp's elements start, if they adjoin and all of them are in bounds.
#[inline(always)]
fn section_start(
    offsets: &impl Spread,
    warp: usize,
    size: usize,
    allocation: &Allocation,
) -> Option<usize> {
    let start = offsets.at(WARP * warp) as usize;
    let room = allocation.reach.checked_sub(WARP * size)?;
    (offsets.stride() == Some(size as u64) && start <= room).then_some(start)
}

#[inline(always)]
fn read_section(allocation: &Allocation, offset: usize, size: usize) -> Section {
    #[inline(always)]
    fn of_size<const SIZE: usize>(allocation: &Allocation, offset: usize) -> Section {
        let mut elements = [[0; SIZE]; WARP];
        allocation.read(offset, elements.as_flattened_mut());
        section(|lane| {
            let mut word = [0; 8];
            word[..SIZE].copy_from_slice(&elements[lane]);
            u64::from_le_bytes(word)
        })
    }
    match size {
        8 => of_size::<8>(allocation, offset),
        4 => of_size::<4>(allocation, offset),
        2 => of_size::<2>(allocation, offset),
        _ => of_size::<1>(allocation, offset),
    }
}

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

#[inline(always)]
pub(super) fn prepare_write(
    memory: &Memory,
    allocation: &Allocation,
    hull: Range<usize>,
    offsets: &impl Spread,
    size: usize,
    mask: Mask,
) {
    if hull.len() <= PAGE || !memory.saves_pages_of(allocation) {
        return memory.prepare_write(allocation, hull);
    }
    each_lane(mask, |lane| {
        let offset = offsets.at(lane) as usize;
        memory.prepare_write(allocation, offset..hull.end.min(offset + size));
    });
}

/// Runs `work` with the size as a constant.
#[inline(always)]
fn with_size<T>(size: usize, mut work: impl FnMut(usize) -> T) -> T {
    match size {
        8 => work(8),
        4 => work(4),
        2 => work(2),
        _ => work(1),
    }
}

#[inline(always)]
fn hull(span: Span, size: usize, allocation: &Allocation) -> Range<usize> {
    (span.lowest - allocation.base) as usize..(span.highest - allocation.base) as usize + size
}

#[inline(always)]
fn element(offsets: &impl Spread, lane: usize, size: usize) -> Range<usize> {
    let offset = offsets.at(lane) as usize;
    offset..offset + size
}

pub(super) enum Addresses {
    Linear(Linear),
    /// Each line with its lanes.
    Lines(Vec<(Linear, Mask)>),
    /// `listed_addresses` has them.
    Listed,
}

#[inline(always)]
fn is_short(line: Linear) -> bool {
    line.stride.wrapping_add(LONGEST_STRIDE) < 2 * LONGEST_STRIDE
}

impl Runner<'_, '_, '_> {
    #[inline(always)]
    pub(super) fn addresses(&mut self, access: &Access, mask: Mask) -> Step<Addresses> {
        self.decide(access.base, mask, Use::Address)?;
        Ok(match self.line(access.base, mask) {
            Some(line) if is_short(line) => Addresses::Linear(line.plus(access.offset)),
            _ => self.find_lines(access, mask),
        })
    }

    #[inline(never)]
    fn find_lines(&mut self, access: &Access, mask: Mask) -> Addresses {
        let index = self.index(access.base.register().unwrap_or_default());
        let lines = self.vectorized(
            #[inline(always)]
            |runner| {
                runner.gang.registers.fill(index, mask);
                runner.gang.registers.row(index).lines(mask)
            },
        );
        match lines.as_deref() {
            Some(&[(line, _)]) if is_short(line) => {
                self.gang.registers.note_line(index, mask, line);
                Addresses::Linear(line.plus(access.offset))
            }
            Some(lines) if is_short(lines[0].0) => {
                let moved = lines
                    .iter()
                    .map(|(line, mask)| (line.plus(access.offset), *mask));
                Addresses::Lines(moved.collect())
            }
            _ => Addresses::Listed,
        }
    }

    /// Only after `addresses` has found no line.
    pub(super) fn listed_addresses(&mut self, access: &Access, mask: Mask) -> Row {
        let index = self.index(access.base.register().unwrap_or_default());
        self.vectorized(
            #[inline(always)]
            |runner| {
                runner
                    .gang
                    .registers
                    .row(index)
                    .shifted(access.offset, mask)
            },
        )
    }

    #[inline(always)]
    pub(super) fn is_watched(&self, allocation: &Allocation) -> bool {
        self.checks.is_listening() && allocation.base != self.world.launch.thread_state
    }

    /// An atomic in global memory sees what the earlier blocks did.
    #[inline(always)]
    pub(super) fn prepare_atomic(&mut self, span: Span, mask: Mask) -> Step {
        self.announce_held(mask);
        match Space::Global.holds(span.lowest) {
            true => self.world.take_turn(self.checks),
            false => Ok(()),
        }
    }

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

        if !self.is_watched(allocation) || access.is_guess || access.used.is_empty() {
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
            is_update: false,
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
        let is_hopeless = matches!(flaw, Flaw::Misaligned | Flaw::OtherSpace)
            || access.scope.is_some()
            || load.is_needed && !access.used.is_empty() && room <= access.used.start.into();
        if is_hopeless {
            return Err(fault.into());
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
        let thread_state = self.world.launch.thread_state;
        let (view, scratch) = self.world.view_and_scratch();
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

        let is_watched = self.checks.is_listening() && allocation.base != thread_state;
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
            let base = self.path.frame.base;
            let [values] =
                self.gang
                    .registers
                    .operands(&[source], base, mask, &mut scratch.uniforms);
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
                is_update: false,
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
        let whole = lanes(doubt.undefined).filter(|lane| doubt.bits(*lane) == width);
        let whole: Mask = whole.map(|lane| 1 << lane).sum();
        let results = match allocation.owner {
            _ if !Space::Global.holds(address) => 0,
            Owner::Host | Owner::Pinned(_) | Owner::Unified(_) if is_element => {
                doubt.computed | whole
            }
            _ => doubt.computed | doubt.unmapped & whole,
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
        Err(self
            .refuse(addresses.at(first(mask)), first(mask), access)
            .into())
    }

    /// The fault of a write that cannot be made.
    #[cold]
    pub(super) fn refuse(&self, address: u64, lane: usize, access: &Access) -> Fault {
        let (flaw, _) = self.diagnose(address, lane, access, Direction::Write);
        self.access_fault(address, lane, access, Direction::Write, flaw)
    }

    /// Why an access cannot be made, and how many of its first bytes could.
    #[cold]
    fn diagnose(&self, address: u64, lane: usize, access: &Access, way: Direction) -> (Flaw, u64) {
        let allocation = self.world.view().memory_of(address).find(address);
        let (flaw, room) = match allocation {
            _ if Space::Local.holds(address) => self.room_on_stack(address, lane),
            None if address::is_null(address) => (Flaw::Null, 0),
            None if address::is_host(address) => (Flaw::Host, 0),
            None => (Flaw::Wild, 0),
            Some(allocation) if allocation.is_freed => (Flaw::Freed, 0),
            Some(allocation) => {
                let offset = address.wrapping_sub(allocation.base);
                (
                    Flaw::OutsideAllocation,
                    (allocation.size as u64).saturating_sub(offset),
                )
            }
        };
        match room {
            0 => (flaw, 0),
            _ if address & (access.align - 1) != 0 => (Flaw::Misaligned, 0),
            _ if access.space.is_some_and(|space| !space.holds(address)) => (Flaw::OtherSpace, 0),
            _ if way == Direction::Write && Space::Constant.holds(address) => (Flaw::Constant, 0),
            _ if room >= access.element.bytes() => (Flaw::AtomicOnStack, 0),
            _ => (flaw, room),
        }
    }

    #[cold]
    pub(super) fn access_fault(
        &self,
        address: u64,
        lane: usize,
        access: &Access,
        direction: Direction,
        flaw: Flaw,
    ) -> Fault {
        let size = match flaw {
            Flaw::Misaligned => access.align,
            _ => access.element.bytes(),
        };
        self.fault_of(lane, Problem::Access(direction, size, flaw))
            .at(self.describe(address, lane))
    }
}
