//! CUDA's driver API. Each process that connects gets a device of its own.
//!
//! Every call has finished when it returns, so streams and events have nothing to wait for.

mod device;
mod launch;
mod module;
mod transfer;

use std::io;

use rustc_hash::FxHashMap;

use super::{Architecture, machine::Device};
use crate::{
    checks::Selection,
    model::{Fault, Lack, Problem, Process},
};
use module::Module;

/// A call's arguments as raw words. An `int` has leftovers in the upper half of its word.
type Arguments = [u64; 11];

#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub(crate) checks: Selection,
    pub(crate) seed: Option<u64>,
    /// How many threads may run one kernel.
    pub(crate) jobs: usize,
}

/// The values of `CUresult` that offgpu returns.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Status {
    InvalidValue = 1,
    OutOfMemory = 2,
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
            (Self::InvalidDevice, "there is one simulated GPU"),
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

fn refuse<T>(lack: Lack) -> Answer<T> {
    fail(Status::NotSupported, Fault::new(Problem::Unsupported(lack)))
}

pub(crate) struct Driver<P> {
    pub(crate) process: P,
    device: Device,
    architecture: Architecture,
    /// With a seed, it chooses the order of blocks and warps.
    random: Option<fastrand::Rng>,
    /// `None` once it is unloaded.
    modules: Vec<Option<Module>>,
    /// The host address of each error's text.
    texts: FxHashMap<u32, u64>,
    /// As on hardware, nothing more runs or is copied after a fault.
    has_faulted: bool,
}

impl<P: Process> Driver<P> {
    pub(crate) fn new(process: P, architecture: Architecture, settings: Settings) -> Self {
        Self {
            process,
            device: Device::new(settings.checks, settings.jobs),
            architecture,
            random: settings.seed.map(fastrand::Rng::with_seed),
            modules: Vec::new(),
            texts: FxHashMap::default(),
            has_faulted: false,
        }
    }

    /// Whether the call does nothing and succeeds, for as long as no other call fails.
    pub(crate) fn is_idle_call(&self, name: &str) -> bool {
        match name.trim_end_matches("Async") {
            "cuStreamSynchronize" | "cuStreamQuery" | "cuCtxSynchronize" => !self.has_faulted,
            "cuInit"
            | "cuCtxSetCurrent"
            | "cuDevicePrimaryCtxSetFlags"
            | "cuDevicePrimaryCtxRelease"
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
    pub(crate) fn call(&mut self, name: &str, arguments: Arguments) -> Option<u32> {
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
        let [first, second, third, fourth, ..] = arguments;
        let pattern = second.to_le_bytes();
        match name.trim_end_matches("Async") {
            _ if self.is_idle_call(name) => Ok(()),
            "cuLaunchKernel"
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
            "cuDevicePrimaryCtxRetain" | "cuStreamCreate" | "cuEventCreate" => {
                self.give_word(first, 1)
            }
            "cuGetErrorString" => self.error_text(second, first as u32),

            "cuModuleLoadDataEx" => self.load(first, second),
            "cuModuleUnload" => self.unload(first),
            "cuModuleGetFunction" => self.function(first, second, third),
            "cuModuleGetGlobal" => self.global(first, second, third, fourth),
            "cuFuncGetAttribute" => self.kernel_attribute(first, second as u32, third),
            "cuFuncSetAttribute" => launch::set_kernel_attribute(second as u32, third as u32),
            "cuFuncGetParamInfo" => self.parameter(first, second, third, fourth),
            "cuOccupancyMaxPotentialBlockSize" => self.occupancy(first, second, third),
            "cuLaunchKernel" => self.launch(arguments),

            "cuMemAlloc" => self.allocate(first, second),
            "cuMemAllocHost" | "cuMemAllocManaged" => self.allocate_pinned(first, second),
            "cuMemFree" | "cuMemFreeHost" => self.free(first),
            "cuMemcpyHtoD" => self.copy_in(first, second, third),
            "cuMemcpyDtoH" => self.copy_out(first, second, third),
            "cuMemcpyDtoD" => self.copy_within(first, second, third),
            "cuMemsetD8" => self.set(first, &pattern[..1], third),
            "cuMemsetD16" => self.set(first, &pattern[..2], third),
            "cuMemsetD32" => self.set(first, &pattern[..4], third),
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
