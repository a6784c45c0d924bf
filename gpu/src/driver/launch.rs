//! `cuLaunchKernel`, and the questions that come before it.

use super::{
    Answer, Client, Driver, Failure, Status,
    connection::{Arguments, Connection},
    device::{MAX_SHARED_BYTES, MULTIPROCESSORS},
    fail,
    module::kernel_of,
    refuse,
};
use crate::{
    check::Geometry,
    machine::{Host, Launch, MAX_THREADS, Piece, Stop},
    memory::{Memory, Owner},
    program::Function,
    report::{Check, Report, Runtime, count},
};

/// The keys of a launch's `extra` list.
const BUFFER_POINTER: u64 = 1;
const BUFFER_SIZE: u64 = 2;
/// Values of `CUfunction_attribute`.
const THREADS_PER_BLOCK: u32 = 0;
const DYNAMIC_SHARED_BYTES: u32 = 8;

struct Launcher<'l> {
    client: &'l mut Client,
    runtime: Option<Runtime>,
}

impl Host for Launcher<'_> {
    fn print(&mut self, piece: Piece) {
        // The next poll finds that the program is gone.
        let _ = self.client.connection.print(&piece);
    }

    fn poll(&mut self, reports: Vec<Report>) -> bool {
        reports.into_iter().for_each(|report| {
            self.client.report(Report {
                runtime: self.runtime,
                ..report
            })
        });
        self.client.connection.is_open()
    }
}

fn most_threads(kernel: &Function) -> u64 {
    kernel.max_threads.unwrap_or(MAX_THREADS).min(MAX_THREADS)
}

fn invalid<T>(kernel: &Function, headline: String) -> Answer<T> {
    let report = Report {
        kernel: Some(kernel.name.clone()),
        ..Report::new(Check::InvalidLaunch, headline)
    };
    Err(Failure::Reported(Status::InvalidValue, Box::new(report)))
}

/// The arguments come either through a list of pointers, or in one buffer that `extra` describes.
fn read_arguments(
    connection: &mut Connection,
    kernel: &Function,
    pointers: u64,
    extra: u64,
) -> Answer<Vec<Vec<u8>>> {
    if pointers != 0 {
        let read = |(index, parameter): (u64, &crate::program::Parameter)| {
            let at = connection.word(pointers + 8 * index)?;
            Ok(connection.read(at, parameter.bytes as usize)?)
        };
        return (0..).zip(&kernel.parameters).map(read).collect();
    }
    let (mut buffer, mut size, mut entry) = (0, 0, extra);
    while entry != 0 {
        match connection.word(entry)? {
            0 => break,
            BUFFER_POINTER => buffer = connection.word(entry + 8)?,
            BUFFER_SIZE => {
                size = connection
                    .word(entry + 8)
                    .and_then(|at| connection.word(at))?
            }
            key => return refuse(&format!("the launch option {key}")),
        }
        entry += 16;
    }
    let needed = kernel
        .parameters
        .last()
        .map_or(0, |last| last.offset + last.bytes);
    if size < needed {
        return invalid(
            kernel,
            format!(
                "the host passes {} of arguments, and the kernel takes {needed}",
                count(size, "byte")
            ),
        );
    }
    let bytes = if needed == 0 {
        Vec::new()
    } else {
        connection.read(buffer, needed as usize)?
    };
    Ok(kernel
        .parameters
        .iter()
        .map(|parameter| bytes[parameter.offset as usize..][..parameter.bytes as usize].to_vec())
        .collect())
}

/// From release 18 on, a kernel that reduces across teams gets a pointer to two counters and the
/// address of a buffer. If this argument is that pointer, both become the runtime's own.
fn claim_launch_environment(memory: &mut Memory, argument: &[u8]) -> Option<()> {
    let environment = u64::from_le_bytes(argument.try_into().ok()?);
    let ([[0, 0, 0, 0, 0, 0, 0, 0], buffer], []) = memory.find(environment)?.bytes.as_chunks()
    else {
        return None;
    };
    for base in [u64::from_le_bytes(*buffer), environment] {
        let (allocation, _) = memory
            .span(base, 0)
            .filter(|(own, _)| own.base == base && own.owner == Owner::Host)?;
        allocation.owner = Owner::Runtime;
    }
    Some(())
}

impl Driver {
    pub(super) fn describe_kernel(&mut self, name: &str, [a, b, c, d, ..]: Arguments) -> Answer {
        match name {
            "cuFuncGetAttribute" if b as u32 == THREADS_PER_BLOCK => self
                .client
                .give_int(a, most_threads(kernel_of(&self.modules, c)?.1) as u32),
            "cuFuncSetAttribute" if b as u32 == DYNAMIC_SHARED_BYTES => (c as u32
                <= MAX_SHARED_BYTES)
                .then_some(())
                .ok_or(Status::InvalidValue.into()),
            "cuFuncGetParamInfo" => {
                let parameter = kernel_of(&self.modules, a)?
                    .1
                    .parameters
                    .get(b as usize)
                    .ok_or(Status::InvalidValue)?;
                self.client.give_word(c, parameter.offset)?;
                self.client.give_word(d, parameter.bytes)
            }
            "cuOccupancyMaxPotentialBlockSize" => {
                self.client.give_int(a, 2 * MULTIPROCESSORS)?;
                self.client
                    .give_int(b, most_threads(kernel_of(&self.modules, c)?.1) as u32)
            }
            _ => refuse(&format!("the function attribute {}", b as u32)),
        }
    }

    pub(super) fn launch(
        &mut self,
        [handle, gx, gy, gz, bx, by, bz, shared, _, pointers, extra]: Arguments,
    ) -> Answer {
        let geometry = Geometry {
            grid: [gx, gy, gz].map(|size| size as u32),
            block: [bx, by, bz].map(|size| size as u32),
        };
        if self.needs_unified_memory && self.device.unified.is_none() {
            return refuse(
                "`requires unified_shared_memory` for a program whose /proc/PID/mem it may not open",
            );
        }
        self.each_mirror(|connection, host, bytes, _| connection.read_into(host, bytes))?;
        let (module, kernel) = kernel_of(&self.modules, handle)?;
        let (blocks, threads, shared) = (
            Geometry::volume(geometry.grid),
            Geometry::volume(geometry.block),
            shared as u32,
        );
        if !(1..=most_threads(kernel)).contains(&threads) {
            return invalid(
                kernel,
                format!(
                    "the host asks for {} in a block, and the kernel allows 1 to {}",
                    count(threads, "thread"),
                    most_threads(kernel)
                ),
            );
        } else if !(1..=u32::MAX.into()).contains(&blocks) {
            return invalid(
                kernel,
                format!(
                    "the host asks for {}, and offgpu runs 1 to {}",
                    count(blocks, "block"),
                    u32::MAX
                ),
            );
        } else if shared > MAX_SHARED_BYTES {
            return invalid(
                kernel,
                format!(
                    "the host asks for {shared} bytes of shared memory, and a block has {MAX_SHARED_BYTES}"
                ),
            );
        }
        let arguments = read_arguments(&mut self.client.connection, kernel, pointers, extra)?;
        for base in &module.dynamic_shared {
            self.device.memory.resize(*base, shared.into());
            self.device.undefine(*base);
        }
        let log = self.client.log.clone();
        let _running = log.start_launch(module.runtime);
        if module.reduces_across_teams(kernel, &self.device.memory) {
            let ends = [arguments.first(), arguments.last()].into_iter().flatten();
            ends.for_each(|argument| {
                claim_launch_environment(&mut self.device.memory, argument);
            });
        }

        let launch = Launch {
            program: &module.program,
            kernel,
            geometry,
            dynamic_shared_bytes: shared.into(),
            arguments,
        };
        let mut launcher = Launcher {
            client: &mut self.client,
            runtime: module.runtime,
        };
        let result = self.device.launch(&launch, &mut launcher);
        launcher.poll(self.device.take_reports());
        if let Some(unified) = &mut self.device.unified
            && let Err(error) = unified.give_back(&mut self.device.memory)
        {
            return fail(
                Status::LaunchFailed,
                Check::HostAddress,
                format!("cannot write a kernel's results to host memory: {error}"),
            );
        }
        match result {
            Ok(()) => self.each_mirror(|connection, host, bytes, is_written| {
                if is_written {
                    connection.write(host, bytes)
                } else {
                    Ok(())
                }
            }),
            Err(Stop::Abandoned(report)) => {
                self.client.report(Report {
                    runtime: module.runtime,
                    ..*report
                });
                Err(Failure::Disconnected)
            }
            Err(Stop::Fault(mut report)) => {
                (self.has_faulted, report.runtime) = (true, module.runtime);
                Err(Failure::Reported(Status::LaunchFailed, report))
            }
        }
    }
}
