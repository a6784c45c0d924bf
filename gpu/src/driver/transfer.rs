//! The host's allocations and copies.
//!
//! Pinned and managed memory lives in the program. The device works on a mirror of it, which is
//! brought up to date before each launch or copy, and written back afterwards.

use std::io;

use super::{Answer, Driver, Failure, Status, connection::Connection};
use crate::{
    address,
    memory::{Memory, Owner},
    ptx::Space,
    report::{Check, Report, count},
};

fn invalid(memory: &Memory, check: Check, headline: String, address: u64) -> Failure {
    let address = Some(memory.describe(memory.translate(address)));
    Failure::Reported(
        Status::InvalidValue,
        Box::new(Report {
            address,
            ..Report::new(check, headline)
        }),
    )
}

impl Driver {
    pub(super) fn allocate(&mut self, result: u64, size: u64) -> Answer {
        let base = self
            .device
            .memory
            .allocate(Space::Global, size, Owner::Host)
            .ok_or(Status::OutOfMemory)?;
        self.device.undefine(base);
        self.client.give_word(result, base)
    }

    pub(super) fn allocate_mirrored(&mut self, result: u64, size: u64) -> Answer {
        let host = self.client.connection.allocate(size)?;
        if host == 0
            || self
                .device
                .memory
                .allocate(Space::Global, size, Owner::Mirror(host))
                .is_none()
        {
            self.client.connection.free(host)?;
            return Err(Status::OutOfMemory.into());
        }
        self.client.give_word(result, host)
    }

    pub(super) fn free(&mut self, pointer: u64) -> Answer {
        let base = self
            .device
            .memory
            .mirrors
            .get(&pointer)
            .copied()
            .unwrap_or(pointer);
        if pointer != 0
            && !self.device.free(base, |owner| {
                matches!(owner, Owner::Host | Owner::Runtime | Owner::Mirror(_))
            })
        {
            let headline =
                "the host frees a pointer that is not a live allocation of its own".to_owned();
            return Err(invalid(
                &self.device.memory,
                Check::InvalidFree,
                headline,
                pointer,
            ));
        }
        if base != pointer {
            self.client.connection.free(pointer)?;
        }
        for report in self.device.take_reports() {
            // Only a kernel's write leads to a report here.
            let runtime = self.modules.iter().flatten().find(|module| {
                report
                    .kernel
                    .as_ref()
                    .is_some_and(|name| module.has_kernel(name))
            });
            self.client.report(Report {
                runtime: runtime.and_then(|module| module.runtime),
                ..report
            });
        }
        Ok(())
    }

    /// Gives `work` the bytes at a device address, or reports why the host may not touch them.
    fn with_bytes<T>(
        &mut self,
        address: u64,
        length: u64,
        what: &str,
        work: impl FnOnce(&mut [u8], &mut Connection) -> io::Result<T>,
    ) -> Answer<T> {
        let (memory, connection) = (&mut self.device.memory, &mut self.client.connection);
        if let Some((allocation, range)) = memory.span(address, length) {
            let bytes = &mut allocation.bytes[range];
            if !address::is_host(address) {
                return Ok(work(bytes, connection)?);
            }
            connection.read_into(address, bytes)?;
            let result = work(bytes, connection)?;
            connection.write(address, bytes)?;
            return Ok(result);
        }
        let (check, place) = match memory.find(memory.translate(address)) {
            Some(allocation) if allocation.is_freed => (Check::UseAfterFree, "freed memory"),
            Some(_) => (Check::OutOfBounds, "an allocation that is too small for it"),
            None if address::is_host(address) && address != 0 => (
                Check::HostAddress,
                "a host address in place of a device address",
            ),
            None => (Check::InvalidAddress, "an invalid address"),
        };
        Err(invalid(
            memory,
            check,
            format!("the host copies {} {what} {place}", count(length, "byte")),
            address,
        ))
    }

    fn read<T>(
        &mut self,
        address: u64,
        length: u64,
        work: impl FnOnce(&mut [u8], &mut Connection) -> io::Result<T>,
    ) -> Answer<T> {
        let result = self.with_bytes(address, length, "from", work)?;
        self.device
            .checks
            .iter_mut()
            .for_each(|checks| checks.unread.read(self.device.memory.translate(address)));
        Ok(result)
    }

    fn write(
        &mut self,
        address: u64,
        length: u64,
        work: impl FnOnce(&mut [u8], &mut Connection) -> io::Result<()>,
    ) -> Answer {
        self.with_bytes(address, length, "to", work)?;
        self.device.checks.iter_mut().for_each(|checks| {
            checks
                .uninitialized
                .define(self.device.memory.translate(address), length as usize)
        });
        Ok(())
    }

    pub(super) fn copy_in(&mut self, to: u64, from: u64, length: u64) -> Answer {
        if length == 0 {
            Ok(())
        } else {
            self.write(to, length, |bytes, connection| {
                connection.read_into(from, bytes)
            })
        }
    }

    pub(super) fn copy_out(&mut self, to: u64, from: u64, length: u64) -> Answer {
        if length == 0 {
            Ok(())
        } else {
            self.read(from, length, |bytes, connection| {
                connection.write(to, bytes)
            })
        }
    }

    pub(super) fn copy_within(&mut self, to: u64, from: u64, length: u64) -> Answer {
        if length == 0 {
            return Ok(());
        }
        let copy = self.read(from, length, |bytes, _| Ok(bytes.to_vec()))?;
        self.write(to, length, |bytes, _| {
            bytes.copy_from_slice(&copy);
            Ok(())
        })
    }

    pub(super) fn set(&mut self, to: u64, pattern: &[u8], count: u64) -> Answer {
        self.write(
            to,
            count.saturating_mul(pattern.len() as u64),
            |bytes, _| {
                bytes
                    .chunks_mut(pattern.len())
                    .for_each(|element| element.copy_from_slice(pattern));
                Ok(())
            },
        )
    }

    /// Calls `each` with every mirror: its host address, its bytes, and whether a kernel wrote it.
    pub(super) fn each_mirror(
        &mut self,
        mut each: impl FnMut(&mut Connection, u64, &mut [u8], bool) -> io::Result<()>,
    ) -> Answer {
        for (host, base) in self.device.memory.mirrors.clone() {
            if let Some((mirror, _)) = self.device.memory.span(base, 0) {
                each(
                    &mut self.client.connection,
                    host,
                    &mut mirror.bytes,
                    std::mem::take(&mut mirror.is_written),
                )?;
            }
        }
        Ok(())
    }
}
