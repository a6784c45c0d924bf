//! `cuLaunchKernel`, and the questions that come before it.

use std::sync::Arc;

use super::{
    Answer, Arguments, Driver, Failure, Status,
    device::{MAX_SHARED_BYTES, MULTIPROCESSORS},
    fail,
    module::kernel_of,
    refuse,
};
use crate::{
    checks::Selection,
    model::{
        BadLaunch, BlockOrder, Fault, Geometry, Kernel, Lack, Launched, Memory, Omission,
        Operation, Owner, Problem, Process,
    },
    nvidia::{
        lanes::WARP,
        machine::{Launch, MAX_THREADS, Stop},
        program::{Function, Parameter},
    },
};

/// The keys of a launch's `extra` list.
const BUFFER_POINTER: u64 = 1;
const BUFFER_SIZE: u64 = 2;
/// Values of `CUfunction_attribute`.
const THREADS_PER_BLOCK: u32 = 0;
const DYNAMIC_SHARED_BYTES: u32 = 8;

fn most_threads(kernel: &Function) -> u64 {
    kernel.max_threads.unwrap_or(MAX_THREADS).min(MAX_THREADS)
}

fn check_sizes(kernel: &Function, geometry: Geometry, shared_bytes: u64) -> Result<(), BadLaunch> {
    let within = |asked: u64, least: u64, most: u64, problem: fn(u64, u64) -> BadLaunch| {
        match (least..=most).contains(&asked) {
            true => Ok(()),
            false => Err(problem(asked, most)),
        }
    };
    within(
        geometry.threads(),
        1,
        most_threads(kernel),
        |asked, most| BadLaunch::Threads { asked, most },
    )?;
    within(geometry.blocks(), 1, u32::MAX.into(), |asked, most| {
        BadLaunch::Blocks { asked, most }
    })?;
    within(shared_bytes, 0, MAX_SHARED_BYTES.into(), |asked, most| {
        BadLaunch::SharedBytes { asked, most }
    })
}

/// From release 18 on, the first argument of a kernel that reduces across teams points to two
/// counters and the address of a buffer. Both are the runtime's own.
fn claim_launch_environment(memory: &mut Memory, environment: u64) -> Option<()> {
    const BUFFER: usize = 8;
    let (allocation, _) = memory.span(environment, BUFFER as u64 + 8)?;
    let buffer = allocation.value(BUFFER, 8);
    for base in [environment, buffer] {
        let (allocation, _) = memory.span(base, 0)?;
        if allocation.base == base && allocation.owner == Owner::Host {
            allocation.owner = Owner::Runtime;
        }
    }
    Some(())
}

pub(super) fn set_kernel_attribute(attribute: u32, value: u32) -> Answer {
    match attribute {
        DYNAMIC_SHARED_BYTES if value <= MAX_SHARED_BYTES => Ok(()),
        DYNAMIC_SHARED_BYTES => Err(Status::InvalidValue.into()),
        _ => refuse(Lack::FunctionAttribute(attribute)),
    }
}

impl<P: Process> Driver<P> {
    fn threads_per_block(&self, handle: u64) -> Answer<u32> {
        Ok(most_threads(kernel_of(&self.modules, handle)?.1) as u32)
    }

    pub(super) fn kernel_attribute(&mut self, result: u64, attribute: u32, handle: u64) -> Answer {
        match attribute {
            THREADS_PER_BLOCK => self.give_int(result, self.threads_per_block(handle)?),
            _ => refuse(Lack::FunctionAttribute(attribute)),
        }
    }

    pub(super) fn parameter(
        &mut self,
        handle: u64,
        index: u64,
        offset_result: u64,
        size_result: u64,
    ) -> Answer {
        let parameters = &kernel_of(&self.modules, handle)?.1.parameters;
        let Parameter { offset, bytes } =
            *parameters.get(index as usize).ok_or(Status::InvalidValue)?;
        self.give_word(offset_result, offset)?;
        self.give_word(size_result, bytes)
    }

    pub(super) fn occupancy(
        &mut self,
        blocks_result: u64,
        threads_result: u64,
        handle: u64,
    ) -> Answer {
        self.give_int(blocks_result, 2 * MULTIPROCESSORS)?;
        self.give_int(threads_result, self.threads_per_block(handle)?)
    }

    /// The bytes of each parameter. They come either through a list of pointers, or in one buffer
    /// that `extra` describes.
    fn read_arguments(
        &mut self,
        parameters: &[Parameter],
        pointers: u64,
        extra: u64,
    ) -> Answer<Result<Vec<Vec<u8>>, BadLaunch>> {
        if pointers != 0 {
            let read = |(index, parameter): (u64, &Parameter)| {
                let address = self.word(pointers + 8 * index)?;
                self.read(address, parameter.bytes)
            };
            return (0..)
                .zip(parameters)
                .map(read)
                .collect::<Answer<_>>()
                .map(Ok);
        }
        let (mut buffer, mut passed) = (0, 0);
        // A key is followed by its value and the next key, which saves a round trip for each.
        let mut key = if extra == 0 { 0 } else { self.word(extra)? };
        let mut entry = extra;
        while key != 0 {
            let words = self.read(entry + 8, 16)?;
            let value = word(&words[..8]);
            match key {
                BUFFER_POINTER => buffer = value,
                BUFFER_SIZE => passed = self.word(value)?,
                _ => return refuse(Lack::LaunchOption(key)),
            }
            (key, entry) = (word(&words[8..]), entry + 16);
        }
        let bytes = match parameters.last().map(|last| last.offset + last.bytes) {
            Some(needed) if passed < needed => {
                return Ok(Err(BadLaunch::Arguments { passed, needed }));
            }
            Some(needed) => self.read(buffer, needed)?,
            None => Vec::new(),
        };
        let part = |own: &Parameter| bytes[own.offset as usize..][..own.bytes as usize].to_vec();
        Ok(Ok(parameters.iter().map(part).collect()))
    }

    pub(super) fn launch(&mut self, arguments: Arguments) -> Answer {
        let [handle, sizes @ .., shared_bytes, stream, pointers, extra] = arguments;
        let geometry = Geometry {
            grid: [0, 1, 2].map(|axis| sizes[axis] as u32),
            block: [3, 4, 5].map(|axis| sizes[axis] as u32),
        };
        let shared_bytes = u64::from(shared_bytes as u32);
        let parameters = kernel_of(&self.modules, handle)?.1.parameters.clone();
        let arguments = self.read_arguments(&parameters, pointers, extra)?;
        let queue = self.enqueue(Some(stream));
        self.tell(Operation::BeforeLaunch);
        let (module, function) = kernel_of(&self.modules, handle)?;
        let mut kernel = Kernel {
            name: function.name.clone(),
            geometry,
            order: BlockOrder::NATURAL,
            group_size: WARP as u32,
            source: module.source.clone(),
            runtime: module.runtime,
            levels: module.levels,
            mode: module
                .plan
                .coverage()
                .and_then(|_| module.mode(function, &self.device.memory)),
        };
        let arguments = match check_sizes(function, geometry, shared_bytes).and(arguments) {
            Ok(arguments) => {
                Vec::from_iter(arguments.iter().flat_map(|bytes| bytes.chunks(8)).map(word))
            }
            Err(problem) => {
                let fault = Fault::in_kernel(Problem::Launch(problem), &kernel.into(), Vec::new());
                return fail(Status::InvalidValue, fault);
            }
        };
        if let Some(random) = &mut self.random {
            kernel.order = BlockOrder::shuffled(geometry.blocks(), random);
        }
        if let Some(environment) = arguments.first()
            && module.reduces_across_teams(function, &self.device.memory)
        {
            claim_launch_environment(&mut self.device.memory, *environment);
        }
        let launch = Launch {
            program: &module.program,
            plan: &module.plan,
            function: handle as u32,
            kernel: Arc::new(kernel),
            dynamic_shared_bytes: shared_bytes,
            thread_state: module
                .levels
                .filter(|levels| levels.stride > 0)
                .map_or(0, |levels| levels.address),
            arguments,
            seed: self.random.as_mut().map(|random| random.u64(..)),
        };

        self.process.begin_launch(module.runtime);
        if !self.device.checks.follows_values() {
            self.process.omit(Omission::Values);
        }
        if module.has_static_variable && self.settings.checks == Selection::All {
            self.process.omit(Omission::StaticVariables);
        }
        if function.hides_scalars {
            self.process.omit(Omission::PrivateBounds);
        }
        let result = self.device.launch(&launch, &mut self.process);
        let footprint = self.device.checks.finish(&launch.kernel, |addresses| {
            queue.is_some() || self.process.minds_reads(&self.device.memory, addresses)
        });
        if result.is_ok() {
            let launched = Launched {
                kernel: &launch.kernel,
                queue,
                footprint: &footprint,
                instructions: module
                    .plan
                    .coverage()
                    .map_or(0, |coverage| coverage.take_total()),
            };
            self.process
                .witness(&self.device.memory, Operation::Launched(launched));
        }
        let findings = &mut self.device.checks.findings.pending;
        let answer = match result {
            Ok(()) | Err(Stop::Repeat(_)) => Ok(()),
            Err(Stop::Abandoned(fault)) => {
                findings.push(*fault);
                Err(Failure::Disconnected)
            }
            Err(Stop::Fault(fault)) => {
                self.has_faulted = true;
                findings.push(*fault);
                Err(Status::LaunchFailed.into())
            }
        };
        // The summary waits for a launch, so its reports come first.
        findings
            .drain(..)
            .for_each(|fault| self.process.report(&fault));
        self.process.end_launch();
        answer
    }
}

/// Up to eight bytes.
fn word(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .rev()
        .fold(0, |word, byte| word << 8 | u64::from(*byte))
}
