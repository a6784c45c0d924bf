//! What the simulated GPU says about itself.

use super::{Answer, Arguments, Driver, Status, refuse};
use crate::{
    model::{Lack, Process},
    nvidia::{
        lanes::WARP,
        machine::{CAPACITY, MAX_STACK_BYTES, MAX_THREADS},
        toolkit::CUDA_VERSION,
    },
};

pub(super) const MAX_SHARED_BYTES: u32 = 96 << 10;
/// Few, so that a runtime that fills the GPU launches small grids.
pub(super) const MULTIPROCESSORS: u32 = 2;

const NAME: &[u8] = b"offgpu simulated GPU\0";
const STACK_LIMIT: u32 = 0;
const HEAP_LIMIT: u32 = 2;

impl<P: Process> Driver<P> {
    /// By the value of `CUdevice_attribute`.
    fn attribute(&self, attribute: u32) -> Option<u32> {
        Some(match attribute {
            // Threads in a block, and along its x, y and z; blocks along a grid's x, y and z.
            1..=3 => MAX_THREADS as u32,
            4 => 64,
            5 => i32::MAX as u32,
            6 | 7 => 65_535,
            // Shared memory for a block by default, for a multiprocessor, and for a block on request.
            8 => 48 << 10,
            81 | 97 => MAX_SHARED_BYTES,
            // Constant memory, and registers for a block and for a multiprocessor.
            9 | 12 | 82 => 64 << 10,
            10 => WARP as u32,
            // The clock in kHz. An instruction counts as a nanosecond.
            13 => 1_000_000,
            16 => MULTIPROCESSORS,
            39 => 2 * MAX_THREADS as u32,
            75 => (self.architecture.0 / 10).into(),
            76 => (self.architecture.0 % 10).into(),
            // It maps host memory, has unified addresses, and has managed memory.
            19 | 41 | 83 => 1,
            // It has no overlap of copies, timeout, integration, compute mode, concurrent kernels,
            // ECC, PCI address, copy engines, or access to pageable or busy managed memory.
            15 | 17 | 18 | 20 | 31..=34 | 40 | 50 | 88 | 89 => 0,
            _ => return None,
        })
    }

    pub(super) fn describe_device(&mut self, name: &str, arguments: Arguments) -> Answer {
        let [result, second, third, ..] = arguments;
        let number = second as u32;
        match name {
            "cuDriverGetVersion" => self.give_int(result, CUDA_VERSION),
            "cuDeviceGetCount" => self.give_int(result, self.settings.devices.into()),
            "cuDeviceGet" if number >= self.settings.devices.into() => {
                Err(Status::InvalidDevice.into())
            }
            "cuDeviceGet" => self.give_int(result, number),
            "cuCtxGetDevice" => self.give_int(result, self.device.memory.device.into()),
            "cuDeviceCanAccessPeer" => self.give_int(result, 0),
            "cuDeviceGetName" => self.give(result, &NAME[..NAME.len().min(number as usize)]),
            "cuDeviceGetUuid" => self.give(result, &[&NAME[..15], &[second as u8]].concat()),
            "cuDeviceTotalMem" => self.give_word(result, CAPACITY),
            "cuDeviceGetAttribute" => match self.attribute(number) {
                Some(value) => self.give_int(result, value),
                None => refuse(Lack::DeviceAttribute(number)),
            },
            "cuDevicePrimaryCtxGetState" => [second, third]
                .into_iter()
                .try_for_each(|result| self.give_int(result, 0)),
            "cuCtxGetLimit" => self.give_word(result, limit(name, number)?),
            // Each is at its largest already.
            "cuCtxSetLimit" if second <= limit(name, arguments[0] as u32)? => Ok(()),
            "cuCtxSetLimit" => Err(Status::InvalidValue.into()),
            _ => refuse(Lack::DriverCall(name.into())),
        }
    }
}

fn limit(call: &str, kind: u32) -> Answer<u64> {
    match kind {
        STACK_LIMIT => Ok(MAX_STACK_BYTES),
        HEAP_LIMIT => Ok(CAPACITY),
        _ => refuse(Lack::DriverCall(call.into())),
    }
}
