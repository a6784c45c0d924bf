//! What the simulated GPU says about itself.

use super::{Answer, Arguments, Driver, Status, refuse};
use crate::{
    model::{Lack, Process},
    nvidia::{
        architecture::{
            CONSTANT_BYTES, DEFAULT_SHARED_BYTES, MAX_BLOCK, MAX_GRID, MAX_STACK_BYTES,
            MAX_THREADS, REGISTERS,
        },
        lanes::WARP,
        machine::CAPACITY,
        toolkit::CUDA_VERSION,
    },
};

/// Few, so that a runtime that fills the GPU launches small grids.
pub(super) const MULTIPROCESSORS: u32 = 2;
/// The size of a page of device memory.
const GRANULARITY: u64 = 2 << 20;

const NAME: &[u8] = b"offgpu simulated GPU\0";
const STACK_LIMIT: u32 = 0;
const HEAP_LIMIT: u32 = 2;

impl<P: Process> Driver<P> {
    /// By the value of `CUdevice_attribute`.
    fn attribute(&self, attribute: u32) -> Option<u32> {
        let limits = self.architecture.limits;
        Some(match attribute {
            1 => MAX_THREADS as u32,
            2..=4 => MAX_BLOCK[attribute as usize - 2],
            5..=7 => MAX_GRID[attribute as usize - 5],
            8 => DEFAULT_SHARED_BYTES as u32,
            81 => limits.shared_in_processor << 10,
            97 => limits.shared_in_block << 10,
            9 => CONSTANT_BYTES as u32,
            12 => limits.registers_in_block,
            82 => REGISTERS,
            10 => WARP as u32,
            // The clock in kHz. An instruction counts as a nanosecond.
            13 => 1_000_000,
            16 => MULTIPROCESSORS,
            39 => limits.threads_in_processor,
            106 => limits.blocks_in_processor,
            75 => (limits.number / 10).into(),
            76 => (limits.number % 10).into(),
            // It maps host memory, has unified addresses, and has managed memory.
            19 | 41 | 83 => 1,
            // It has no overlap of copies, timeout, integration, compute mode, concurrent kernels,
            // ECC, PCI address, copy engines, or access to pageable or busy managed memory.
            15 | 17 | 18 | 20 | 31..=34 | 40 | 50 | 88 | 89 => 0,
            // Nor has it a memory clock, a bus, a cache, a board, preemption, or blocks that may wait
            // for each other.
            36..=38 | 84 | 90 | 95 => 0,
            // The longest row of a copy, and the alignment of a texture.
            11 => i32::MAX as u32,
            14 => 512,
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
            "cuMemGetInfo" => {
                self.give_word(result, self.device.memory.room())?;
                self.give_word(second, CAPACITY)
            }
            "cuMemGetAllocationGranularity" => self.give_word(result, GRANULARITY),
            "cuCtxGetLimit" => {
                let value = *self.limit(name, number)?.0;
                self.give_word(result, value)
            }
            "cuCtxSetLimit" => match self.limit(name, arguments[0] as u32)? {
                (_, most) if second > most => Err(Status::InvalidValue.into()),
                (limit, _) => {
                    *limit = second;
                    Ok(())
                }
            },
            _ => refuse(Lack::DriverCall(name.into())),
        }
    }

    /// A setting of the current device, and the most that it can be.
    fn limit(&mut self, call: &str, kind: u32) -> Answer<(&mut u64, u64)> {
        let budget = &mut self.budgets[usize::from(self.device.memory.device)];
        match kind {
            STACK_LIMIT => Ok((&mut budget.stack, MAX_STACK_BYTES)),
            HEAP_LIMIT => Ok((&mut budget.heap, CAPACITY)),
            _ => refuse(Lack::DriverCall(call.into())),
        }
    }
}
