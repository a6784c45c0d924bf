//! What the simulated GPU says about itself.

use super::{Answer, Driver, Status, connection::Arguments, refuse};
use crate::{
    lanes::WARP,
    machine::{MAX_STACK_BYTES, MAX_THREADS},
    memory::CAPACITY,
    toolkit::CUDA_VERSION,
};

pub(super) const MAX_SHARED_BYTES: u32 = 96 << 10;
/// Few, so that a runtime that fills the GPU launches small grids.
pub(super) const MULTIPROCESSORS: u32 = 2;

const NAME: &[u8] = b"offgpu simulated GPU\0";
const STACK_LIMIT: u32 = 0;
const HEAP_LIMIT: u32 = 2;

impl Driver {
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

    pub(super) fn describe_device(&mut self, name: &str, [a, b, c, ..]: Arguments) -> Answer {
        match name {
            "cuDriverGetVersion" => self.client.give_int(a, CUDA_VERSION),
            "cuDeviceGetCount" => self.client.give_int(a, 1),
            "cuDeviceGet" if b as u32 != 0 => Err(Status::InvalidDevice.into()),
            "cuDeviceGet" | "cuCtxGetDevice" | "cuDeviceCanAccessPeer" => {
                self.client.give_int(a, 0)
            }
            "cuDeviceGetName" => Ok(self
                .client
                .connection
                .write(a, &NAME[..NAME.len().min(b as u32 as usize)])?),
            "cuDeviceGetUuid" => Ok(self.client.connection.write(a, &NAME[..16])?),
            "cuDeviceTotalMem" => self.client.give_word(a, CAPACITY),
            "cuDeviceGetAttribute" => match self.attribute(b as u32) {
                Some(value) => self.client.give_int(a, value),
                None => refuse(&format!("the device attribute {}", b as u32)),
            },
            "cuDevicePrimaryCtxGetState" => self
                .client
                .give_int(b, 0)
                .and_then(|()| self.client.give_int(c, 0)),
            "cuCtxGetLimit" if b as u32 == STACK_LIMIT => self.client.give_word(a, MAX_STACK_BYTES),
            "cuCtxGetLimit" if b as u32 == HEAP_LIMIT => self.client.give_word(a, CAPACITY),
            // Both are at their largest already.
            "cuCtxSetLimit"
                if a as u32 == STACK_LIMIT && b <= MAX_STACK_BYTES
                    || a as u32 == HEAP_LIMIT && b <= CAPACITY =>
            {
                Ok(())
            }
            "cuCtxSetLimit" if matches!(a as u32, STACK_LIMIT | HEAP_LIMIT) => {
                Err(Status::InvalidValue.into())
            }
            _ => refuse(&format!("the driver call `{name}`")),
        }
    }
}
