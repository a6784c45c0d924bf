//! The host's allocations and copies.

use std::ops::Range;

use super::{Answer, Driver, Status, fail};
use crate::model::{
    Allocation, Direction, Event, Fault, Flaw, Memory, Owner, Problem, Process, Space, address,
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
        let base = self
            .device
            .memory
            .allocate(Space::Global, size, Owner::Host);
        self.give_word(result, base.ok_or(Status::OutOfMemory)?)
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
        let is_hosts =
            |owner: &Owner| matches!(owner, Owner::Host | Owner::Runtime | Owner::Pinned(_));
        match memory.free(base, is_hosts) {
            Some(allocation) => self.device.checks.announce(&Event::Free(allocation)),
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
        if length == 0 {
            return Ok(());
        }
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

    pub(super) fn copy_in(&mut self, to: u64, from: u64, length: u64) -> Answer {
        self.write(to, length, |process, distance, bytes| {
            process.read(from + distance, bytes)
        })
    }

    pub(super) fn set(&mut self, to: u64, pattern: &[u8], count: u64) -> Answer {
        self.write(
            to,
            count.saturating_mul(pattern.len() as u64),
            |_, _, bytes| {
                let elements = bytes.chunks_mut(pattern.len());
                elements.for_each(|element| element.copy_from_slice(pattern));
                Ok(())
            },
        )
    }

    pub(super) fn copy_out(&mut self, to: u64, from: u64, length: u64) -> Answer {
        if length == 0 {
            return Ok(());
        }
        let (allocation, range) = locate(&mut self.device.memory, from, length, Direction::Read)?;
        self.device.checks.announce(&Event::Copy(allocation));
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
    pub(super) fn copy_within(&mut self, to: u64, from: u64, length: u64) -> Answer {
        if length == 0 {
            return Ok(());
        }
        let memory = &mut self.device.memory;
        locate(memory, to, length, Direction::Write)?;
        let (source, range) = locate(memory, from, length, Direction::Read)?;
        if address::is_host(from) {
            return self.copy_in(to, from, length);
        } else if address::is_host(to) {
            return self.copy_out(to, from, length);
        }
        self.device.checks.announce(&Event::Copy(source));
        let contents = source.contents(range);
        let (target, range) = locate(memory, to, length, Direction::Write)?;
        target.set_contents(range.start, contents);
        Ok(())
    }
}
