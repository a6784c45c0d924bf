//! Shortcuts for a load or a store that moves one line: to the same place in each lane's stack, or
//! to one address for all lanes. Each says so, and does nothing, if it does not apply.

use super::{Step, access::locate, execute::Runner, spread::Span};
use crate::{
    model::{self, Action, Direction, Offsets, Space},
    nvidia::{
        lanes::Linear,
        operation::Operation,
        program::{Access, Source, Target},
    },
};

/// How many of a gang's copies are remembered.
const MOST_COPIES: usize = 16;

impl Runner<'_, '_, '_> {
    /// Loads in all of the path's lanes, by a shortcut if one applies.
    #[inline(always)]
    pub(super) fn load_for_path(
        &mut self,
        access: &Access,
        target: Target,
        is_needed: bool,
    ) -> Step {
        match self.load_one_value(access, target, is_needed) {
            true => Ok(()),
            false => self.load(access, target, is_needed, self.active.mask),
        }
    }

    #[inline(always)]
    pub(super) fn store_for_path(&mut self, access: &Access, source: &Source) -> Step {
        match self.store_one_value(access, source) {
            true => Ok(()),
            false => self.store(access, *source, self.active.mask),
        }
    }

    #[inline(always)]
    fn load_one_value(&mut self, access: &Access, target: Target, is_needed: bool) -> bool {
        let Some(addresses) = self.sure_line(&access.base) else {
            return false;
        };
        let addresses = addresses.plus(access.offset);
        let address = addresses.at(self.active.ends.first);
        let line = if Space::Local.holds(address) {
            self.line_on_stack(addresses, access)
        } else if addresses.stride == 0 || self.active.is_single {
            self.value_in_memory(address, access, is_needed)
                .map(Linear::uniform)
        } else {
            None
        };
        line.map(|line| self.put_line(target, line)).is_some()
    }

    #[inline(always)]
    fn line_on_stack(&self, addresses: Linear, access: &Access) -> Option<Linear> {
        let (index, shift) = self.sure_place(addresses, access)?;
        let word = self.gang.stacks.sure_line(index)?;
        let extract = Operation::Extract(access.element, shift);
        match word.stride {
            _ if access.element.bits == 64 => Some(word),
            0 => Some(Linear::uniform(extract.apply([word.base, 0, 0]))),
            _ => extract.apply_once([word; 3], self.active.ends),
        }
    }

    #[inline(always)]
    fn value_in_memory(&mut self, address: u64, access: &Access, is_needed: bool) -> Option<u64> {
        let size = access.element.bytes();
        let view = self.world.view();
        let allocation = locate(view, Span::of(address), size, access, Direction::Read)?;
        let offset = address - allocation.base;
        if access.scope.is_some() || access.is_guess {
            return None;
        } else if self.is_watched(allocation.base) {
            let is_usual = is_needed
                && access.used.len() as u64 == size
                && allocation.is_defined(offset as usize..(offset + size) as usize);
            if !is_usual {
                return None;
            }
            let event = self.event(allocation, offset, Direction::Read, size);
            self.checks.announce_access(view, &event);
        }
        Some(
            access
                .element
                .extend(allocation.value(offset as usize, size as usize)),
        )
    }

    #[inline(always)]
    fn store_one_value(&mut self, access: &Access, source: &Source) -> bool {
        let (Some(addresses), Some(value)) = (self.sure_line(&access.base), self.sure_line(source))
        else {
            return false;
        };
        let addresses = addresses.plus(access.offset);
        let lane = self.active.ends.first;
        if Space::Local.holds(addresses.at(lane)) {
            self.put_on_stack(addresses, access, value).is_some()
        } else {
            self.active.is_single
                && self
                    .put_in_memory(addresses.at(lane), access, value.at(lane))
                    .is_some()
        }
    }

    #[inline(always)]
    fn put_on_stack(&mut self, addresses: Linear, access: &Access, value: Linear) -> Option<()> {
        let (index, shift) = self.sure_place(addresses, access)?;
        let insert = Operation::Insert(access.element, shift);
        let word = match access.element.bits {
            64 => value,
            _ => match self.gang.stacks.sure_line(index)? {
                old if old.stride | value.stride == 0 => {
                    Linear::uniform(insert.apply([old.base, value.base, 0]))
                }
                old => insert.apply_once([old, value, value], self.active.ends)?,
            },
        };
        self.gang.stacks.put_line(index, word);
        Some(())
    }

    #[inline(always)]
    fn put_in_memory(&mut self, address: u64, access: &Access, value: u64) -> Option<()> {
        let size = access.element.bytes();
        let view = self.world.view();
        let allocation = locate(view, Span::of(address), size, access, Direction::Write)
            .filter(|_| access.scope.is_none())?;
        let offset = (address - allocation.base) as usize;
        let bytes = offset..offset + size as usize;
        view.memory_of(address)
            .prepare_write(allocation, bytes.clone());
        if self.is_watched(allocation.base) {
            let mut event = self.event(allocation, offset as u64, Direction::Write, size);
            if self.checks.follows_values()
                && allocation.value(offset, bytes.len()) == value & access.element.mask()
            {
                event.unchanged = self.active.mask;
            }
            self.checks.announce_access(view, &event);
        }
        allocation.set_value(offset, bytes.len(), value);
        allocation.define(bytes);
        Some(())
    }

    /// Copies words that all lanes share, as flang does with an array's descriptor before each use.
    #[inline(always)]
    pub(super) fn copy_to_stack(&mut self, from: &Access, to: &Access, words: u64) -> Option<()> {
        let source = self.sure_line(&from.base).filter(|line| line.stride == 0)?;
        let address = source.base.wrapping_add(from.offset);
        let target = self.sure_line(&to.base)?.plus(to.offset);
        let bytes = words.checked_mul(8)?;
        let view = self.world.view();
        let allocation = locate(view, Span::of(address), bytes, from, Direction::Read)?;
        let start = (address - allocation.base) as usize;
        let (first, _) = self.sure_place(target, to)?;
        let (last, _) = self.sure_place(target.plus(bytes - 8), to)?;
        let is_usual = Space::Local.holds(target.at(self.active.ends.first))
            && last + 1 == first + words as usize
            && allocation.is_defined(start..start + bytes as usize);
        if !is_usual {
            return None;
        }
        let copy = (self.path.frame.pc, address, words, self.active.mask);
        let is_known = self.gang.copied.contains(&copy);
        let is_news = self.is_watched(address) && (!is_known || allocation.is_written());
        if is_news && !is_known && self.gang.copied.len() < MOST_COPIES {
            self.gang.copied.push(copy);
        }
        for (index, offset) in (first..=last).zip((start..).step_by(8)) {
            if is_news {
                let event = self.event(allocation, offset as u64, Direction::Read, 8);
                self.checks.announce_access(view, &event);
            }
            let word = Linear::uniform(allocation.value(offset, 8));
            self.gang.stacks.put_line(index, word);
        }
        Some(())
    }

    #[inline(always)]
    fn event<'a>(
        &self,
        allocation: &'a model::Allocation,
        offset: u64,
        direction: Direction,
        size: u64,
    ) -> model::Access<'a> {
        model::Access {
            allocation,
            point: self.path.point(),
            threads: self.gang.threads(self.active.mask),
            action: Action {
                direction,
                atomic: None,
                size: size as u8,
            },
            update: None,
            offsets: Offsets::Strided {
                start: offset,
                stride: 0,
            },
            hull: offset..offset + size,
            unchanged: 0,
        }
    }
}
