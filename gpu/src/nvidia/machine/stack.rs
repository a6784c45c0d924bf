//! The threads' stacks. A word of them is a value like a register's, so that unoptimized code, which
//! keeps every variable there, gains as much from linear values.

use super::{
    MAX_STACK_BYTES, Step,
    doubt::{Doubt, Origin},
    execute::Runner,
    gang::Gang,
    load::Load,
    spread::Spread,
};
use crate::{
    model::{
        Flaw, Growth, Place, Problem, Space, Use,
        address::{POISON, stack},
        bits,
    },
    nvidia::{
        lanes::{Ends, Linear, Mask, blend, first, is_single, lanes, section, warps},
        operation::Operation,
        program::{Access, Private, Source, Target, WordCopy},
        ptx::Type,
    },
};

/// The index of the word, and the first bit in it.
#[inline(always)]
fn place(address: u64) -> (usize, u32) {
    let offset = stack::offset(address) as usize;
    (offset / 8, 8 * (offset % 8) as u32)
}

impl Runner<'_, '_, '_> {
    #[inline(always)]
    fn own_stack(&self, lane: usize) -> u64 {
        stack::start(self.world.serial(), self.gang.first_thread + lane)
    }

    /// The variable that a pointer was made from, and the pointer's distance from its start. `None`
    /// if its function has returned.
    #[inline(always)]
    fn private(&self, variable: usize, offset: i64) -> Option<(&Private, i64)> {
        let private = self.program.privates.get(variable)?;
        let mut callers = self.path.callers.iter();
        let mut frame = &self.path.frame;
        let mut innermost = None;
        loop {
            if frame.function == private.function {
                let distance = offset - i64::from(frame.stack_start) - private.bytes.start as i64;
                if (distance as u64) < private.bytes.end - private.bytes.start {
                    return Some((private, distance));
                }
                innermost = innermost.or(Some((private, distance)));
            }
            let Some(caller) = callers.next_back() else {
                return innermost;
            };
            frame = caller;
        }
    }

    /// How many bytes a lane may use from a stack address on, and the flaw of using more.
    #[inline(always)]
    pub(super) fn room_on_stack(&self, address: u64, lane: usize) -> (Flaw, u64) {
        let own = self.own_stack(lane);
        let offset = stack::offset(address);
        let in_frames = u64::from(self.path.frame.stack_top).saturating_sub(offset as u64);
        match stack::variable(address) {
            _ if !stack::is_same(address, own) => match stack::is_in_same_block(address, own) {
                true => (Flaw::OtherThread, 0),
                false => (Flaw::EndedThread, 0),
            },
            None => (Flaw::OutsideFrames, in_frames),
            Some(variable) => match self.private(variable, offset) {
                None => (Flaw::OutsideFrames, 0),
                Some((private, distance)) => {
                    let size = private.bytes.end - private.bytes.start;
                    let room = size.saturating_sub(distance as u64);
                    (Flaw::OutsideVariable, room.min(in_frames))
                }
            },
        }
    }

    pub(super) fn describe(&self, address: u64, lane: usize) -> Place {
        let is_own = stack::is_same(address, self.own_stack(lane));
        let variable = stack::variable(address).filter(|_| is_own);
        match variable.and_then(|variable| self.private(variable, stack::offset(address))) {
            Some((private, offset)) => Place::Private {
                name: private.name.clone(),
                size: private.bytes.end - private.bytes.start,
                offset,
            },
            None => self.world.view().describe(address),
        }
    }

    #[inline(always)]
    fn may_use_stack(&self, address: u64, lane: usize, access: &Access) -> bool {
        address & (access.align - 1) == 0
            && access.space.is_none_or(|space| space == Space::Local)
            && self.room_on_stack(address, lane).1 >= access.element.bytes()
    }

    /// The first lane's address, if each lane may go to that same place in its own stack.
    #[inline(always)]
    fn common_place(&self, addresses: &impl Spread, mask: Mask, access: &Access) -> Option<u64> {
        let address = addresses.at(first(mask));
        let is_allowed = Space::Local.holds(address)
            && (addresses.stride() == Some(stack::STRIDE) || is_single(mask))
            && self.may_use_stack(address, first(mask), access);
        is_allowed.then_some(address)
    }

    /// The word and the first bit in it, if each of the path's lanes may go there in its own stack.
    #[inline(always)]
    pub(super) fn sure_place(&self, addresses: Linear, access: &Access) -> Option<(usize, u32)> {
        let lane = self.active.ends.first;
        let address = addresses.at(lane);
        let is_allowed = (addresses.stride == stack::STRIDE || self.active.is_single)
            && self.may_use_stack(address, lane, access);
        is_allowed.then(|| place(address))
    }

    /// Returns whether this was such a load.
    #[inline(always)]
    pub(super) fn load_from_stack(
        &mut self,
        addresses: &impl Spread,
        mask: Mask,
        load: &Load<'_>,
    ) -> bool {
        let Some(address) = self.common_place(addresses, mask, load.access) else {
            return false;
        };
        self.read_stack(address, mask, load);
        true
    }

    #[inline(always)]
    pub(super) fn read_stack(&mut self, address: u64, mask: Mask, load: &Load<'_>) {
        let (index, shift) = place(address);
        let element = load.access.element;
        let extract = Operation::Extract(element, shift);
        let slot = self.gang.stacks.slots[index];
        let line = match slot.line_in(mask) {
            _ if is_single(mask) => {
                let word = self.gang.stacks.lane(index, first(mask));
                Some(Linear::uniform(extract.apply([word, 0, 0])))
            }
            None => None,
            line if element.bits == 64 => line,
            Some(Linear { base, stride: 0 }) => Some(Linear::uniform(extract.apply([base, 0, 0]))),
            Some(line) => extract.apply_to_lines([line; 3], Ends::of(mask)),
        };
        match line {
            Some(line) => self.set_line(load.target, mask, line),
            None => self.read_row_from_stack(index, (element, shift), mask, load.target),
        }
        if slot.doubtful & mask != 0 {
            let bits = self
                .gang
                .stacks
                .stored_doubt(index)
                .same_bits(slot.doubtful & mask);
            if bits.is_none_or(|bits| bits >> shift & element.mask() != 0) {
                self.read_doubt_from_stack(address, mask, load);
            }
        }
    }

    #[inline(never)]
    fn read_row_from_stack(
        &mut self,
        index: usize,
        (field, shift): (Type, u32),
        mask: Mask,
        target: Target,
    ) {
        self.vectorized(
            #[inline(always)]
            |runner| {
                let target = runner.index(target.register);
                runner.gang.stacks.fill(index, mask);
                let words = runner.gang.stacks.row(index);
                runner.gang.registers.overwrite(target, mask).blend(
                    mask,
                    #[inline(always)]
                    |lane| Operation::Extract(field, shift).apply([words[lane], 0, 0]),
                );
            },
        );
    }

    #[inline(never)]
    fn read_doubt_from_stack(&mut self, address: u64, mask: Mask, load: &Load<'_>) {
        let (index, shift) = place(address);
        let word = self.gang.stacks.doubt(index, mask);
        let none = Doubt::default();
        let extract = Operation::Extract(load.access.element, shift);
        let width = bits::low(load.target.bits.into());
        let mut doubt = Doubt::of_result(&extract, [&word, &none, &none], |_| [0; 3], mask, width);
        if let unexplained @ 1.. = doubt.unexplained() {
            let lane = first(unexplained);
            let own = address + (lane - first(mask)) as u64 * stack::STRIDE;
            let origin = Origin::Unwritten(self.path.point(), self.describe(own, lane));
            doubt.explain(unexplained, origin);
        }
        self.pass_on(doubt, load.target, false);
    }

    /// Returns whether this was such a store.
    #[inline(always)]
    pub(super) fn store_to_stack(
        &mut self,
        addresses: &impl Spread,
        mask: Mask,
        access: &Access,
        source: Source,
    ) -> Step<bool> {
        let Some(address) = self.common_place(addresses, mask, access) else {
            return Ok(false);
        };
        let (index, shift) = place(address);
        let insert = Operation::Insert(access.element, shift);
        let is_whole = access.element.bits == 64;
        let old = &self.gang.stacks.slots[index];
        let new = self.slot(source);
        let field = access.element.mask() << shift;
        // The other half of a word often stays unwritten for good.
        let still_blank = match old.doubtful & mask {
            _ if new.doubtful & mask != 0 => None,
            0 => Some(0),
            _ if is_whole => Some(0),
            doubtful if doubtful == mask => self.gang.stacks.stored_doubt(index).blank_bits(mask),
            _ => None,
        };
        let line = match (old.line_in(mask), new.line_in(mask)) {
            _ if is_single(mask) => {
                let lane = first(mask);
                let operands = [
                    self.gang.stacks.lane(index, lane),
                    self.lane(source, lane),
                    0,
                ];
                Some(Linear::uniform(insert.apply(operands)))
            }
            (_, new) if is_whole => new,
            (Some(old), Some(new)) if old.stride | new.stride == 0 => {
                Some(Linear::uniform(insert.apply([old.base, new.base, 0])))
            }
            (Some(old), Some(new)) => insert.apply_to_lines([old, new, new], Ends::of(mask)),
            _ => None,
        };
        let doubt = match still_blank {
            Some(_) => None,
            None => Some(self.doubt_for_stack(address, mask, access, source)?),
        };
        match line {
            Some(line) => self.gang.stacks.set_line(index, mask, line),
            None => self.write_row_to_stack(index, (access.element, shift), mask, source),
        }
        if let Some(doubt) = doubt {
            self.gang.stacks.add_doubt(index, *doubt);
        } else if let Some(bits @ 1..) = still_blank.map(|bits| bits & !field) {
            self.gang.stacks.undefine(index, mask, bits);
        }
        Ok(true)
    }

    #[inline(never)]
    fn write_row_to_stack(
        &mut self,
        index: usize,
        (field, shift): (Type, u32),
        mask: Mask,
        source: Source,
    ) {
        self.vectorized(
            #[inline(always)]
            |runner| {
                let Gang {
                    registers, stacks, ..
                } = &mut *runner.gang;
                let uniforms = &mut runner.world.buffers.uniforms;
                let [values] = registers.operands(&[source], &runner.path.frame, mask, uniforms);
                stacks.fill(index, if field.bits == 64 { 0 } else { mask });
                let row = stacks.overwrite(index, mask);
                for (warp, part) in warps(mask) {
                    let (words, values) = (row.section_mut(warp), values.section(warp));
                    let new = section(
                        #[inline(always)]
                        |lane| {
                            Operation::Insert(field, shift).apply([words[lane], values[lane], 0])
                        },
                    );
                    blend(words, part, &new);
                }
            },
        );
    }

    /// The doubt of a word after a store to it.
    #[inline(never)]
    fn doubt_for_stack(
        &mut self,
        address: u64,
        mask: Mask,
        access: &Access,
        source: Source,
    ) -> Step<Box<Doubt>> {
        let (index, shift) = place(address);
        let field = access.element.mask() << shift;
        let new = self.stored_doubt(source, access, mask)?;
        let old = self.gang.stacks.doubt(index, mask);
        let mut doubt = match (old.same_bits(mask), new.same_bits(mask)) {
            (Some(old), Some(new)) => Doubt::undefined(mask, old & !field | new << shift),
            _ => Doubt::undefined_each(mask, |lane| {
                old.bits(lane) & !field | new.bits(lane) << shift
            }),
        };
        doubt.inherit(&new, mask);
        if old.same_bits(mask).is_none_or(|bits| bits & !field != 0) {
            doubt.inherit(&old, mask);
        }
        Ok(Box::new(doubt))
    }

    /// The lanes of a path share one stack pointer, so each gets as much as the greediest.
    fn most(&mut self, source: Source, of: fn(u64) -> u64) -> Step<u64> {
        self.decide(source, self.path.mask, Use::Address)?;
        Ok(match source {
            Source::Constant(value) => of(value),
            _ => lanes(self.path.mask).fold(0, |most, lane| most.max(of(self.lane(source, lane)))),
        })
    }

    pub(super) fn allocate(&mut self, size: Source, align: u64, target: Target) -> Step {
        let old_top = u64::from(self.path.frame.stack_top);
        let start = old_top.next_multiple_of(align.min(MAX_STACK_BYTES));
        let is_dynamic = size.register().is_some();
        let size = self.most(size, |size| size.min(2 * MAX_STACK_BYTES))?;
        let limit = self.world.launch.budget.stack;
        if is_dynamic && size > limit {
            return Err(self.stop(Problem::StackPastSetting(Growth::Allocation, limit)));
        }
        let top = start + size.next_multiple_of(8);
        if top > MAX_STACK_BYTES {
            return Err(self.stop(Problem::StackTooLarge(MAX_STACK_BYTES)));
        }
        let (stacks, mask) = (&mut self.gang.stacks, self.path.mask);
        stacks.reserve(top as usize / 8);
        for index in old_top as usize / 8..top as usize / 8 {
            stacks.set_line(index, mask, Linear::uniform(POISON));
            if self.checks.follows_values() {
                stacks.undefine(index, mask, u64::MAX);
            }
        }
        self.path.frame.stack_top = top as u32;
        self.point_to_stack(target, start);
        Ok(())
    }

    pub(super) fn point_to_stack(&mut self, target: Target, offset: u64) {
        let line = Linear {
            base: self.own_stack(0) + offset,
            stride: stack::STRIDE,
        };
        self.set_line(target, self.path.mask, line);
    }

    pub(super) fn restore_stack(&mut self, saved: Source) -> Step {
        let top = self.most(saved, |address| stack::offset(address) as u64)? & !7;
        self.path.frame.stack_top = top.min(self.path.frame.stack_top.into()) as u32;
        Ok(())
    }

    /// Does the rounds of a copying loop by words, but for the last, which leaves the loop.
    pub(super) fn copy_words(&mut self, copy: &WordCopy, mask: Mask) -> Step {
        let uniform = |source: Source| {
            let slot = self.slot(source);
            let is_uniform = slot.irregular & mask == 0 && slot.line.stride == 0;
            is_uniform.then_some(slot.line.base)
        };
        let (Some(start), Some(length)) = (uniform(copy.index.into()), uniform(copy.length)) else {
            return Ok(());
        };
        let length = length & copy.counter.mask();
        let words = length.saturating_sub(start) / 8;
        let is_aligned = |access: &Access| {
            let offset = access.offset.wrapping_add(start);
            let bits = match self.line(access.base, mask) {
                Some(line) => line.base.wrapping_add(offset) | line.stride,
                None => lanes(mask).fold(0, |bits, lane| {
                    bits | self.lane(access.base, lane).wrapping_add(offset)
                }),
            };
            bits % 8 == 0
        };
        if words == 0 || !is_aligned(&copy.from) || !is_aligned(&copy.to) {
            return Ok(());
        }
        let [from, to] = [&copy.from, &copy.to].map(|access| access.moved(start));
        if self.copy_to_stack(&from, &to, words).is_none() {
            for distance in (0..words).map(|word| 8 * word) {
                self.load_for_path(&from.moved(distance), copy.temporary, true)?;
                self.store_for_path(&to.moved(distance), &copy.temporary.into())?;
            }
        }
        self.world.clock += 2 * words;
        let next = (start + 8 * words).min(length - 1);
        self.set_line(copy.index, mask, Linear::uniform(next));
        Ok(())
    }
}
