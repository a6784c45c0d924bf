//! Loads, stores and atomics. The usual shapes are checked and done for a whole warp at once.

use super::{
    Machine, context,
    execute::Step,
    warp::{Path, Warp},
};
use crate::{
    address::{self, STACK_STRIDE},
    check::{self, Context, Direction, Event},
    lanes::{ALL, Mask, Row, WARP, all_zero, fill, first, is_single, lanes},
    memory::{self, Memory, Stacks},
    program::{Access, Atomic, Atomicity, Source, Target},
    ptx::{Space, Type},
};

/// How the addresses of a warp relate to each other. Each holds the first lane's address.
#[derive(Clone, Copy)]
enum Shape {
    /// Every lane has the same place in its own stack.
    Stack(u64),
    Uniform(u64),
    /// All 32 lanes have neighbouring elements of this size, in order.
    Consecutive(u64, usize),
    /// All are in one allocation.
    Allocation(u64),
    Scattered,
}

#[inline(always)]
pub(super) fn read_one(
    memory: &Memory,
    stacks: &Stacks,
    lane: usize,
    at: u64,
    element: Type,
) -> u64 {
    match address::space(at) {
        Some(Space::Local) => stacks.read(lane, at, element),
        _ => memory::read(memory.bytes(at), address::offset(at) as usize, element),
    }
}

fn write_one(
    memory: &mut Memory,
    stacks: &mut Stacks,
    lane: usize,
    at: u64,
    element: Type,
    value: u64,
) {
    match address::space(at) {
        Some(Space::Local) => stacks.write(lane, at, element, value),
        _ => memory::write(
            memory.bytes_mut(at),
            address::offset(at) as usize,
            element,
            value,
        ),
    }
}

#[inline(always)]
fn read(memory: &Memory, stacks: &Stacks, event: &Event<'_>, shape: Shape, out: &mut Row) {
    let Event {
        access,
        mask,
        addresses,
    } = *event;
    let element = access.element;
    match shape {
        Shape::Stack(at) => {
            let ((row, shift), width) = (Stacks::place(at), element.mask());
            let row = &stacks.0[row];
            fill(out, mask, |lane, _| row[lane] >> shift & width);
        }
        Shape::Uniform(at) => {
            let value = read_one(memory, stacks, 0, at, element);
            fill(out, mask, |_, _| value);
        }
        Shape::Consecutive(at, size) => {
            memory::read_row(&memory.bytes(at)[address::offset(at) as usize..], size, out)
        }
        Shape::Allocation(at) => {
            let (bytes, base) = (memory.bytes(at), at - address::offset(at) as u64);
            fill(out, mask, |lane, _| {
                memory::read(bytes, (addresses[lane] - base) as usize, element)
            });
        }
        Shape::Scattered => fill(out, mask, |lane, _| {
            read_one(memory, stacks, lane, addresses[lane], element)
        }),
    }
}

#[inline(always)]
fn is_strided(addresses: &Row, mask: Mask, start: u64, stride: u64) -> bool {
    all_zero(mask, |lane| {
        addresses[lane] ^ (start + lane as u64 * stride)
    })
}

#[inline(never)]
fn verify_each(
    cx: Context<'_>,
    access: &Access,
    direction: Direction,
    mask: Mask,
    addresses: &Row,
) -> Step {
    lanes(mask)
        .try_for_each(|lane| check::address::verify(&cx, access, direction, lane, addresses[lane]))
}

impl Machine<'_> {
    /// Turns an address in host memory that the device may use into one in its copy.
    #[inline(never)]
    pub(super) fn translate(&mut self, at: u64) -> u64 {
        let at = self.memory.translate(at);
        let unified = self.unified.as_mut().filter(|_| address::is_host(at));
        unified
            .and_then(|unified| unified.borrow(self.memory, at))
            .unwrap_or(at)
    }

    /// Computes and checks the address of each lane.
    #[inline(always)]
    fn locate(
        &mut self,
        warp: &Warp,
        path: &Path,
        access: &Access,
        direction: Direction,
        mask: Mask,
    ) -> Step<Shape> {
        self.require(warp, path, access.base, mask, "an address");
        let base = warp.row(self.program, path, access.base);
        fill(&mut self.addresses, mask, |lane, _| {
            base[lane].wrapping_add(access.offset)
        });
        if self.unified.is_some() || !self.memory.mirrors.is_empty() {
            for lane in lanes(mask) {
                self.addresses[lane] = self.translate(self.addresses[lane]);
            }
        }
        let addresses = &*self.addresses;
        let (cx, leader) = (context!(self, warp, path), first(mask));
        let (at, size) = (addresses[leader], access.element.bytes());
        check::address::verify(&cx, access, direction, leader, at)?;
        if address::space(at) == Some(Space::Local) {
            let lowest = at - leader as u64 * STACK_STRIDE;
            if is_strided(addresses, mask, lowest, STACK_STRIDE) {
                return Ok(Shape::Stack(at));
            }
        } else if is_single(mask) {
            return Ok(Shape::Uniform(at));
        } else if mask == ALL
            && access.align == size
            && addresses[1] == at + size
            && is_strided(addresses, ALL, at, size)
            && address::offset(at) as u64 + WARP as u64 * size <= self.memory.bytes(at).len() as u64
        {
            return Ok(Shape::Consecutive(at, size as usize));
        } else if is_strided(addresses, mask, at, 0) {
            return Ok(Shape::Uniform(at));
        } else if let Some(room) = (self.memory.bytes(at).len() as u64).checked_sub(size) {
            // An offset is in bounds if neither it nor the room left after it is negative.
            let (start, misaligned) = (at - address::offset(at) as u64, access.align - 1);
            let offset = |lane: usize| addresses[lane].wrapping_sub(start);
            if all_zero(mask, |lane| {
                (offset(lane) | room.wrapping_sub(offset(lane))) & 1 << 63
                    | offset(lane) & misaligned
            }) {
                return Ok(Shape::Allocation(at));
            }
        }
        verify_each(cx, access, direction, mask, addresses)?;
        Ok(Shape::Scattered)
    }

    pub(super) fn load(
        &mut self,
        warp: &mut Warp,
        path: &mut Path,
        access: &Access,
        target: Target,
        mask: Mask,
    ) -> Step {
        let shape = self.locate(warp, path, access, Direction::Read, mask)?;
        let event = Event {
            access,
            mask,
            addresses: &self.addresses,
        };
        if let Some(checks) = &mut self.checks {
            let cx = context!(self, warp, path);
            checks.uninitialized.load(&cx, &event, target);
            if !matches!(shape, Shape::Stack(_)) {
                checks.races.load(&cx, &event, &mut checks.reports);
                checks.unread.load(&event);
            }
        }
        path.has_polled |= access.atomicity == Atomicity::Atomic;
        if is_single(mask) {
            let lane = first(mask);
            let value = read_one(
                self.memory,
                &warp.stacks,
                lane,
                self.addresses[lane],
                access.element,
            );
            warp.registers[(path.base + target.register) as usize][lane] =
                access.element.extend(value);
            return Ok(());
        }
        read(self.memory, &warp.stacks, &event, shape, &mut self.scratch);
        if access.element.is_signed() {
            fill(&mut self.scratch, mask, |_, value| {
                access.element.extend(value)
            });
        }
        warp.commit(path, target.register, &mut self.scratch, mask);
        Ok(())
    }

    pub(super) fn store(
        &mut self,
        warp: &mut Warp,
        path: &Path,
        access: &Access,
        source: Source,
        mask: Mask,
    ) -> Step {
        let shape = self.locate(warp, path, access, Direction::Write, mask)?;
        let (element, event) = (
            access.element,
            Event {
                access,
                mask,
                addresses: &self.addresses,
            },
        );
        if let Some(checks) = &mut self.checks {
            let cx = context!(self, warp, path);
            checks
                .uninitialized
                .store(&cx, &event, source, &mut checks.reports);
            if !matches!(shape, Shape::Stack(_)) {
                read(self.memory, &warp.stacks, &event, shape, &mut self.scratch);
                checks.races.store(
                    &cx,
                    &event,
                    [&self.scratch, warp.row(self.program, path, source)],
                    &mut checks.reports,
                );
                checks.unread.store(&cx, &event);
            }
        }
        // The registers and the stacks are borrowed apart.
        let mut stacks = std::mem::take(&mut warp.stacks);
        let values = warp.row(self.program, path, source);
        match shape {
            Shape::Stack(at) => {
                let (row, shift) = Stacks::place(at);
                let field = element.mask() << shift;
                fill(&mut stacks.0[row], mask, |lane, old| {
                    old & !field | values[lane] << shift & field
                });
            }
            Shape::Consecutive(at, size) => memory::write_row(
                &mut self.memory.bytes_mut(at)[address::offset(at) as usize..],
                size,
                values,
            ),
            Shape::Uniform(at) | Shape::Allocation(at) => {
                let (bytes, base) = (self.memory.bytes_mut(at), at - address::offset(at) as u64);
                lanes(mask).for_each(|lane| {
                    memory::write(
                        bytes,
                        (self.addresses[lane] - base) as usize,
                        element,
                        values[lane],
                    )
                });
            }
            Shape::Scattered => lanes(mask).for_each(|lane| {
                write_one(
                    self.memory,
                    &mut stacks,
                    lane,
                    self.addresses[lane],
                    element,
                    values[lane],
                )
            }),
        }
        warp.stacks = stacks;
        Ok(())
    }

    /// The lanes take turns, in order.
    pub(super) fn atomic(
        &mut self,
        warp: &mut Warp,
        path: &mut Path,
        atomic: &Atomic,
        mask: Mask,
    ) -> Step {
        let (access, mut new) = (&atomic.access, Row::default());
        self.locate(warp, path, access, Direction::Write, mask)?;
        let [a, b] = atomic
            .operands
            .map(|source| warp.row(self.program, path, source));
        for lane in lanes(mask) {
            let (bytes, offset) = (
                self.memory.bytes_mut(self.addresses[lane]),
                address::offset(self.addresses[lane]) as usize,
            );
            self.scratch[lane] = memory::read(bytes, offset, access.element);
            new[lane] =
                (atomic.update)(self.scratch[lane], a[lane], b[lane]) & access.element.mask();
            memory::write(bytes, offset, access.element, new[lane]);
        }
        if let Some(checks) = &mut self.checks {
            let (cx, event) = (
                context!(self, warp, path),
                Event {
                    access,
                    mask,
                    addresses: &self.addresses,
                },
            );
            checks
                .uninitialized
                .update(&cx, &event, atomic, &mut checks.reports);
            checks
                .races
                .store(&cx, &event, [&self.scratch, &new], &mut checks.reports);
            checks.unread.load(&event);
        }
        path.has_polled |= all_zero(mask, |lane| self.scratch[lane] ^ new[lane]);
        warp.commit(path, atomic.target.register, &mut self.scratch, mask);
        Ok(())
    }
}
