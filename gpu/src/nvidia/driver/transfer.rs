//! The host's allocations and copies.

use std::ops::Range;

use super::{Answer, Driver, Status, fail};
use crate::model::{
    Allocation, Direction, End, Fault, Flaw, Memory, Operation, Owner, Problem, Process, Space,
    Transfer, address,
};

/// A copy goes in pieces of this size, which stay in the processor's cache.
const PIECE: usize = 1 << 20;

fn pieces(range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range
        .step_by(PIECE)
        .map(move |start| start..end.min(start + PIECE))
}

/// The bytes at a device address, or the reason why the host may not touch them.
fn locate(
    memory: &mut Memory,
    pointer: u64,
    length: u64,
    direction: Direction,
) -> Answer<(&mut Allocation, Range<usize>)> {
    let address = memory.mirror_of(pointer).unwrap_or(pointer);
    let flaw = match memory.find(address) {
        Some(allocation) if allocation.is_freed => Flaw::Freed,
        Some(_) => Flaw::OutsideAllocation,
        None if address::is_host(address) => Flaw::Host,
        None => Flaw::Wild,
    };
    if memory.span(address, length).is_none() {
        let fault = Fault::new(Problem::Copy(direction, length, flaw));
        return fail(Status::InvalidValue, fault.at(memory.describe(address)));
    }
    Ok(memory.span(address, length).ok_or(Status::InvalidValue)?)
}

impl<P: Process> Driver<P> {
    pub(super) fn allocate(&mut self, result: u64, size: u64) -> Answer {
        if size == 0 {
            return Err(Status::InvalidValue.into());
        }
        let base = self
            .device
            .memory
            .allocate(Space::Global, size, Owner::Host);
        let base = base.ok_or(Status::OutOfMemory)?;
        self.tell(Operation::Allocate(base));
        self.give_word(result, base)
    }

    /// Pinned and managed memory lives in the program. Only a running kernel uses its mirror.
    pub(super) fn allocate_pinned(&mut self, result: u64, size: u64) -> Answer {
        let host = self.process.allocate(size)?;
        let memory = &mut self.device.memory;
        if host == 0
            || memory
                .allocate(Space::Global, size, Owner::Pinned(host))
                .is_none()
        {
            self.process.free(host)?;
            return Err(Status::OutOfMemory.into());
        }
        self.give_word(result, host)
    }

    pub(super) fn free(&mut self, pointer: u64) -> Answer {
        let memory = &mut self.device.memory;
        let base = memory.mirror_of(pointer).unwrap_or(pointer);
        let is_hosts = |owner: &Owner| {
            matches!(
                owner,
                Owner::Host | Owner::Runtime | Owner::Stacks | Owner::Pinned(_)
            )
        };
        if memory
            .find(base)
            .is_some_and(|own| own.base == base && !own.is_freed && is_hosts(&own.owner))
        {
            self.process.witness(memory, Operation::Free(base));
        }
        match memory.free(base, is_hosts) {
            Some(_) => {}
            None if pointer == 0 => {}
            None => {
                let fault = Fault::new(Problem::FreeByHost).at(memory.describe(base));
                return fail(Status::InvalidValue, fault);
            }
        }
        if base != pointer {
            self.process.free(pointer)?;
        }
        Ok(())
    }

    /// Writes to a device address. `source` fills each piece, and gets its distance from the start.
    fn write(
        &mut self,
        to: u64,
        length: u64,
        mut source: impl FnMut(&mut P, u64, &mut [u8]) -> std::io::Result<()>,
    ) -> Answer {
        let (allocation, range) = locate(&mut self.device.memory, to, length, Direction::Write)?;
        for piece in pieces(range.clone()) {
            let distance = (piece.start - range.start) as u64;
            if address::is_host(to) {
                let mut bytes = vec![0; piece.len()];
                source(&mut self.process, distance, &mut bytes)?;
                self.process.write(to + distance, &bytes)?;
            } else {
                allocation.fill(piece, |bytes| source(&mut self.process, distance, bytes))?;
            }
        }
        Ok(())
    }

    /// Checks both ends, and tells the program's checks of the transfer that `make` makes.
    fn transfer(
        &mut self,
        [from, to]: [End; 2],
        mut size: u64,
        stream: Option<u64>,
        make: impl FnOnce(&mut Self, u64) -> Answer,
    ) -> Answer {
        if size == 0 {
            return Ok(());
        }
        let has_host_end = matches!([from, to], [End::Host(_), _] | [_, End::Host(_)]);
        let mut ends = [(from, Direction::Read), (to, Direction::Write)];
        for (end, direction) in &mut ends {
            let End::Device(pointer) = *end else {
                continue;
            };
            let device = self.device.memory.device;
            let (allocation, range) = locate(&mut self.device.memory, pointer, size, *direction)?;
            // The driver would find the pointer's own device, but OpenMP names one.
            if has_host_end && self.caller.is_runtime && allocation.is_foreign_to(device) {
                let fault = Fault::new(Problem::Copy(*direction, size, Flaw::OtherDevice));
                return fail(
                    Status::InvalidValue,
                    fault.at(allocation.describe(range.start as i64)),
                );
            } else if address::is_host(pointer) {
                *end = End::Host(pointer);
            }
        }
        for (end, direction) in ends {
            match end {
                End::Host(pointer) if self.device.memory.find(pointer).is_some() => {
                    let fault = Fault::new(Problem::DeviceAddressInCopy(direction, size));
                    return fail(
                        Status::InvalidValue,
                        fault.at(self.device.memory.describe(pointer)),
                    );
                }
                End::Host(pointer) => size = self.process.extent(pointer, size, direction)?,
                _ => {}
            }
        }
        if size == 0 {
            return Err(Status::InvalidValue.into());
        }
        let [(from, _), (to, _)] = ends;
        let queue = self.enqueue(stream);
        let transfer = Transfer {
            from,
            to,
            size,
            queue,
        };
        self.tell(Operation::BeforeTransfer(transfer));
        make(self, size)?;
        self.tell(Operation::Transferred(transfer));
        let is_to_pageable =
            matches!(to, End::Host(host) if self.device.memory.mirror_of(host).is_none());
        if has_host_end && stream.is_none() || is_to_pageable {
            self.await_queue(queue);
        }
        Ok(())
    }

    pub(super) fn copy(&mut self, to: End, from: End, size: u64, stream: Option<u64>) -> Answer {
        self.transfer([from, to], size, stream, |driver, size| match (to, from) {
            (End::Device(to), End::Host(from)) => driver.copy_in(to, from, size),
            (End::Host(to), End::Device(from)) => driver.copy_out(to, from, size),
            (End::Device(to), End::Device(from)) => driver.copy_within(to, from, size),
            _ => Err(Status::InvalidValue.into()),
        })
    }

    fn copy_in(&mut self, to: u64, from: u64, length: u64) -> Answer {
        self.write(to, length, |process, distance, bytes| {
            process.read(from + distance, bytes)
        })
    }

    pub(super) fn set(
        &mut self,
        to: u64,
        pattern: &[u8],
        count: u64,
        stream: Option<u64>,
    ) -> Answer {
        let size = count.saturating_mul(pattern.len() as u64);
        self.transfer(
            [End::Pattern, End::Device(to)],
            size,
            stream,
            |driver, size| {
                driver.write(to, size, |_, _, bytes| {
                    let elements = bytes.chunks_mut(pattern.len());
                    elements.for_each(|element| element.copy_from_slice(pattern));
                    Ok(())
                })
            },
        )
    }

    fn copy_out(&mut self, to: u64, from: u64, length: u64) -> Answer {
        let (allocation, range) = locate(&mut self.device.memory, from, length, Direction::Read)?;

        let mut buffer = vec![0; PIECE.min(range.len())];
        for piece in pieces(range.clone()) {
            let distance = (piece.start - range.start) as u64;
            let bytes = &mut buffer[..piece.len()];
            match address::is_host(from) {
                true => self.process.read(from + distance, bytes)?,
                false => allocation.read(piece.start, bytes),
            }
            self.process.write(to + distance, bytes)?;
        }
        Ok(())
    }

    /// What was undefined stays so.
    fn copy_within(&mut self, to: u64, from: u64, length: u64) -> Answer {
        let memory = &mut self.device.memory;
        let (source, range) = locate(memory, from, length, Direction::Read)?;
        if address::is_host(from) {
            return self.copy_in(to, from, length);
        } else if address::is_host(to) {
            return self.copy_out(to, from, length);
        }

        let contents = source.contents(range);
        let (target, range) = locate(memory, to, length, Direction::Write)?;
        target.set_contents(range.start, contents);
        Ok(())
    }
}
