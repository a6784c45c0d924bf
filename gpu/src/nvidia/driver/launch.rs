//! `cuLaunchKernel` and `cuLaunchKernelEx`.

use std::sync::Arc;

use super::{Answer, Arguments, Driver, Failure, Status, fail, module::kernel_of, refuse};
use crate::{
    checks::Selection,
    model::{
        BadLaunch, BlockOrder, Fault, Geometry, Kernel, Lack, Launched, Memory, Omission,
        Operation, Owner, Problem, Process,
    },
    nvidia::{
        lanes::WARP,
        machine::{Launch, Stop},
        program::Parameter,
    },
};

/// The keys of a launch's `extra` list.
const BUFFER_POINTER: u64 = 1;
const BUFFER_SIZE: u64 = 2;

/// From release 18 on, a kernel that reduces across teams gets the address of its counters. One of the
/// first two words there is that of a buffer. Both are the runtime's own.
fn claim_launch_environment(memory: &mut Memory, environment: u64) -> Option<()> {
    let (allocation, _) = memory.span(environment, 16)?;
    for base in [environment, allocation.value(0, 8), allocation.value(8, 8)] {
        if let Some((allocation, _)) = memory.span(base, 0)
            && allocation.base == base
            && allocation.owner == Owner::Host
        {
            allocation.owner = Owner::Runtime;
        }
    }
    Some(())
}

/// GCC's runtime allocates the stacks of an OpenMP kernel's threads, and passes them second.
fn claim_stacks(memory: &mut Memory, arguments: &[u64]) -> Option<()> {
    memory.span(*arguments.get(1)?, 0)?.0.owner = Owner::Stacks;
    Some(())
}

impl<P: Process> Driver<P> {
    /// Turns the arguments of `cuLaunchKernelEx` into those of `cuLaunchKernel`.
    pub(super) fn read_configuration(&mut self, arguments: Arguments) -> Answer<Arguments> {
        const ATTRIBUTE_BYTES: u64 = 72;
        const COOPERATIVE: u32 = 2;
        let [configuration, handle, pointers, extra, ..] = arguments;
        let bytes = self.read(configuration, 52)?;
        let int = |index: usize| word(&bytes[4 * index..][..4]);
        let [stream, attributes] = [32, 40].map(|start| word(&bytes[start..][..8]));
        for attribute in (0..int(12)).map(|index| attributes + index * ATTRIBUTE_BYTES) {
            match (self.int(attribute)?, self.int(attribute + 8)?) {
                (0, _) | (COOPERATIVE, 0) => {}
                (key, _) => return refuse(Lack::LaunchOption(key.into())),
            }
        }
        Ok([
            handle,
            int(0),
            int(1),
            int(2),
            int(3),
            int(4),
            int(5),
            int(6),
            stream,
            pointers,
            extra,
        ])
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
            is_group_one_thread: function.has_soft_stack,
            source: module.source.clone(),
            runtime: module.runtime,
            levels: module.levels,
            mode: module
                .plan
                .coverage()
                .and_then(|_| module.mode(function, &self.device.memory)),
        };
        let arguments = match self
            .needs(handle)?
            .check(geometry, shared_bytes)
            .and(arguments)
        {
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
        // Release 23 has moved it from the first parameter to the last.
        let environment = match module.has_environment_last(function) {
            true => arguments.last(),
            false => arguments.first(),
        };
        if let Some(environment) = environment
            && module.reduces_across_teams(function, &self.device.memory)
        {
            claim_launch_environment(&mut self.device.memory, *environment);
        }
        if function.has_soft_stack {
            claim_stacks(&mut self.device.memory, &arguments);
        }
        let launch = Launch {
            budget: self.budgets[usize::from(self.device.memory.device)],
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

        self.process
            .begin_launch(module.runtime, module.origin.tools.as_deref());
        if !self.device.checks.follows_values() {
            self.process.omit(Omission::Values);
        }
        if module.has_static_variable && self.settings.checks == Selection::All {
            self.process.omit(Omission::StaticVariables);
        }
        if function.has_soft_stack {
            self.process.omit(Omission::SoftStacks);
        } else if function.hides_scalars {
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
