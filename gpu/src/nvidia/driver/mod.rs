//! CUDA's driver API. Each process that connects gets devices of its own.
//!
//! Every call has finished when it returns. `stream` tells the checks what order hardware would keep.

mod device;
mod kernel;
mod launch;
mod link;
mod module;
mod pointer;
mod stream;
mod transfer;

use std::{cell::LazyCell, io};

use rustc_hash::FxHashMap;

use super::{
    Architecture,
    machine::{Budget, Device},
};
use crate::{
    checks::Selection,
    model::{BadLaunch, End, Fault, Lack, Memory, Operation, Problem, Process},
};
use module::Module;
use stream::Streams;

/// A call's arguments as raw words. An `int` has leftovers in the upper half of its word.
type Arguments = [u64; 11];

#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub(crate) checks: Selection,
    pub(crate) seed: Option<u64>,
    /// How many threads may run one kernel.
    pub(crate) jobs: usize,
    pub(crate) devices: u8,
    pub(crate) is_profiled: bool,
}

/// Where a call comes from.
#[derive(Clone, Copy, Default)]
pub(crate) struct Caller {
    /// The thread's current context.
    pub(crate) context: u64,
    /// The OpenMP runtime waits for what it asks for. Which of its streams it uses is chance, and
    /// must not count as order.
    pub(crate) is_runtime: bool,
}

/// The values of `CUresult` that offgpu returns.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Status {
    InvalidValue = 1,
    OutOfMemory = 2,
    NoDevice = 100,
    InvalidDevice = 101,
    InvalidImage = 200,
    InvalidHandle = 400,
    NotFound = 500,
    LaunchFailed = 719,
    NotSupported = 801,
}

impl Status {
    fn text(code: u32) -> &'static str {
        let texts = [
            (Self::InvalidValue, "invalid argument"),
            (Self::OutOfMemory, "the simulated GPU is out of memory"),
            (
                Self::NoDevice,
                "CUDA_VISIBLE_DEVICES hides every simulated GPU",
            ),
            (Self::InvalidDevice, "there is no such simulated GPU"),
            (Self::InvalidImage, "offgpu cannot load the image"),
            (Self::InvalidHandle, "invalid handle"),
            (Self::NotFound, "named symbol not found"),
            (Self::LaunchFailed, "offgpu stopped a kernel at a fault"),
            (Self::NotSupported, "offgpu does not support this"),
        ];
        texts
            .into_iter()
            .find(|(status, _)| *status as u32 == code)
            .map_or("unknown error", |(_, text)| text)
    }
}

enum Failure {
    /// An answer that callers expect, such as a name that is not there.
    Status(Status),
    Fault(Status, Box<Fault>),
    Disconnected,
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        Self::Status(status)
    }
}

impl From<io::Error> for Failure {
    fn from(_: io::Error) -> Self {
        Self::Disconnected
    }
}

type Answer<T = ()> = Result<T, Failure>;

fn fail<T>(status: Status, fault: Fault) -> Answer<T> {
    Err(Failure::Fault(status, Box::new(fault)))
}

fn bad_launch(problem: BadLaunch) -> Failure {
    Failure::Fault(
        Status::InvalidValue,
        Box::new(Fault::new(Problem::Launch(problem))),
    )
}

fn refuse<T>(lack: Lack) -> Answer<T> {
    fail(Status::NotSupported, Fault::new(Problem::Unsupported(lack)))
}

pub(crate) struct Driver<P> {
    pub(crate) process: P,
    device: Device,
    settings: Settings,
    caller: Caller,
    streams: Streams,
    /// The program may not need a driver at all, so this is asked only once it does.
    architecture: LazyCell<Architecture, Box<dyn FnOnce() -> Architecture>>,
    /// With a seed, it chooses the order of blocks and warps.
    random: Option<fastrand::Rng>,
    /// `None` once it is unloaded.
    modules: Vec<Option<Module>>,
    links: Vec<link::Link>,
    /// For each device.
    budgets: Vec<Budget>,
    /// What the host has asked for, by the kernel's handle.
    dynamic_shared_limits: FxHashMap<u64, u64>,
    /// The host address of each error's text.
    texts: FxHashMap<u32, u64>,
    /// As on hardware, nothing more runs or is copied after a fault.
    has_faulted: bool,
}

impl<P: Process> Driver<P> {
    pub(crate) fn new(
        process: P,
        architecture: impl FnOnce() -> Architecture + 'static,
        settings: Settings,
    ) -> Self {
        Self {
            process,
            device: Device::new(settings.checks, settings.jobs, settings.devices.max(1)),
            settings,
            caller: Caller::default(),
            streams: Streams::default(),
            architecture: LazyCell::new(Box::new(architecture)),
            random: settings.seed.map(fastrand::Rng::with_seed),
            modules: Vec::new(),
            links: Vec::new(),
            budgets: vec![Budget::default(); settings.devices.max(1).into()],
            dynamic_shared_limits: FxHashMap::default(),
            texts: FxHashMap::default(),
            has_faulted: false,
        }
    }

    pub(crate) fn process_and_memory(&mut self) -> (&mut P, &Memory) {
        (&mut self.process, &self.device.memory)
    }

    fn tell(&mut self, operation: Operation<'_>) {
        self.process.witness(&self.device.memory, operation);
    }

    /// Whether the runtime's call does nothing and succeeds, for as long as no other call fails.
    pub(crate) fn is_idle_call(&self, name: &str) -> bool {
        match name.trim_end_matches("Async") {
            "cuStreamSynchronize" | "cuStreamQuery" | "cuCtxSynchronize" => !self.has_faulted,
            "cuDevicePrimaryCtxSetFlags"
            | "cuDevicePrimaryCtxRelease"
            | "cuCtxDestroy"
            | "cuStreamDestroy"
            | "cuStreamWaitEvent"
            | "cuEventDestroy"
            | "cuEventQuery"
            | "cuEventRecord"
            | "cuEventSynchronize"
            | "cuMemPrefetch" => true,
            _ => false,
        }
    }

    /// Returns the call's status, or `None` if the program is gone.
    pub(crate) fn call(&mut self, name: &str, arguments: Arguments, caller: Caller) -> Option<u32> {
        self.caller = caller;
        self.device.memory.device =
            (caller.context as u8).clamp(1, self.settings.devices.max(1)) - 1;
        let answer = self.answer(name, arguments);
        for fault in self.device.checks.findings.pending.drain(..) {
            self.process.report(&fault);
        }
        match answer {
            Ok(()) => Some(0),
            Err(Failure::Status(status)) => Some(status as u32),
            Err(Failure::Fault(status, fault)) => {
                self.process.report(&fault);
                Some(status as u32)
            }
            Err(Failure::Disconnected) => None,
        }
    }

    fn answer(&mut self, name: &str, arguments: Arguments) -> Answer {
        if name == "cuLaunchKernelEx" {
            let arguments = self.read_configuration(arguments)?;
            return self.answer("cuLaunchKernel", arguments);
        }
        let [first, second, third, fourth, ..] = arguments;
        let stream = (name.ends_with("Async") && name.starts_with("cuMemcpy")
            || name.starts_with("cuMemset") && name.ends_with("Async"))
        .then_some(fourth);
        // A stream's work goes to the stream's own device, whatever the thread's context is.
        let on_stream = if name == "cuLaunchKernel" {
            Some(arguments[8])
        } else {
            stream
        };
        if let Some(device) = on_stream.and_then(|stream| self.streams.device_of(stream)) {
            self.device.memory.device = device;
        }
        let pattern = second.to_le_bytes();
        match name.trim_end_matches("Async") {
            _ if self.is_idle_call(name) => {
                self.synchronize(name, first, second);
                Ok(())
            }
            "cuInit" if self.settings.devices == 0 => Err(Status::NoDevice.into()),
            "cuInit" => Ok(()),
            "cuLaunchKernel"
            | "cuMemcpy"
            | "cuMemcpyHtoD"
            | "cuMemcpyDtoH"
            | "cuMemcpyDtoD"
            | "cuStreamSynchronize"
            | "cuStreamQuery"
            | "cuCtxSynchronize"
                if self.has_faulted =>
            {
                Err(Status::LaunchFailed.into())
            }
            "cuDevicePrimaryCtxRetain" => self.give_word(first, u64::from(second as u32) + 1),
            "cuStreamCreate" => self.create_stream(first, second as u32),
            "cuEventCreate" => self.create_event(first),
            "cuGetErrorString" => self.error_text(second, first as u32),

            "cuLinkCreate" => self.create_link(first as u32, second, third, fourth),
            "cuLinkAddData" => self.add_to_link(first, second as u32, third),
            "cuLinkComplete" => self.complete_link(first, second, third),
            "cuLinkDestroy" => self.destroy_link(first),
            "cuModuleLoadData" | "cuModuleLoadDataEx" => self.load(first, second),
            "cuModuleUnload" => self.unload(first),
            "cuModuleGetFunction" => self.function(first, second, third),
            "cuModuleGetGlobal" => self.global(first, second, third, fourth),
            "cuFuncGetAttribute" => self.kernel_attribute(first, second as u32, third),
            "cuFuncSetAttribute" => self.set_kernel_attribute(first, second as u32, third as u32),
            "cuFuncGetParamInfo" => self.parameter(first, second, third, fourth),
            "cuOccupancyMaxPotentialBlockSize" => self.best_block_size(first, second, third),
            "cuOccupancyMaxActiveBlocksPerMultiprocessor" => self.give_int(
                first,
                self.resident_blocks(second, (third as u32).into(), fourth)?,
            ),
            "cuLaunchKernel" => self.launch(arguments),

            "cuMemAlloc" => self.allocate(first, second),
            "cuMemAllocHost" | "cuMemHostAlloc" | "cuMemAllocManaged" => {
                self.allocate_pinned(first, second)
            }
            "cuMemGetAddressRange" => self.address_range(first, second, third),
            "cuMemHostGetDevicePointer" if self.device.memory.mirror_of(second).is_some() => {
                self.give_word(first, second)
            }
            "cuMemHostGetDevicePointer" => Err(Status::InvalidValue.into()),
            "cuPointerGetAttribute" => self.pointer_attribute(first, second as u32, third),
            "cuPointerGetAttributes" => {
                self.pointer_attributes(first as u32, second, third, fourth)
            }
            "cuMemFree" | "cuMemFreeHost" => {
                self.await_device();
                self.free(first)
            }
            "cuMemcpyHtoD" => self.copy(End::Device(first), End::Host(second), third, stream),
            "cuMemcpyDtoH" => self.copy(End::Host(first), End::Device(second), third, stream),
            "cuMemcpyDtoD" => self.copy(End::Device(first), End::Device(second), third, stream),
            "cuMemcpy" => self.copy(self.end_at(first), self.end_at(second), third, stream),
            "cuMemcpy2D" | "cuMemcpy2DUnaligned" => self.copy_rows(first),
            "cuMemcpy3D" => self.copy_layers(first),
            "cuMemsetD8" => self.set(first, &pattern[..1], third, stream),
            "cuMemsetD16" => self.set(first, &pattern[..2], third, stream),
            "cuMemsetD32" => self.set(first, &pattern[..4], third, stream),
            _ => self.describe_device(name, arguments),
        }
    }

    /// A null pointer means that the caller does not want this result.
    fn give(&mut self, result: u64, bytes: &[u8]) -> Answer {
        match result {
            0 => Ok(()),
            _ => Ok(self.process.write(result, bytes)?),
        }
    }

    fn give_int(&mut self, result: u64, value: u32) -> Answer {
        self.give(result, &value.to_le_bytes())
    }

    fn give_word(&mut self, result: u64, value: u64) -> Answer {
        self.give(result, &value.to_le_bytes())
    }

    fn read(&mut self, address: u64, length: u64) -> Answer<Vec<u8>> {
        let mut bytes = vec![0; length as usize];
        self.process.read(address, &mut bytes)?;
        Ok(bytes)
    }

    fn int(&mut self, address: u64) -> Answer<u32> {
        let mut bytes = [0; 4];
        self.process.read(address, &mut bytes)?;
        Ok(u32::from_le_bytes(bytes))
    }

    fn word(&mut self, address: u64) -> Answer<u64> {
        let mut bytes = [0; 8];
        self.process.read(address, &mut bytes)?;
        Ok(u64::from_le_bytes(bytes))
    }

    fn error_text(&mut self, result: u64, code: u32) -> Answer {
        if !self.texts.contains_key(&code) {
            let text = format!("{}\0", Status::text(code));
            let address = self.process.allocate(text.len() as u64)?;
            self.give(address, text.as_bytes())?;
            self.texts.insert(code, address);
        }
        self.give_word(result, self.texts[&code])
    }
}
