//! What a kernel needs of a multiprocessor, and so how it may be launched.

use super::{Answer, Driver, Status, device::MULTIPROCESSORS, module::kernel_of, refuse};
use crate::{
    model::{BadLaunch, Geometry, Lack, Process},
    nvidia::{
        architecture::{
            Architecture, DEFAULT_SHARED_BYTES, MAX_BLOCK, MAX_GRID, MAX_THREADS, REGISTERS,
        },
        lanes::WARP,
        program::Parameter,
    },
};

/// Values of `CUfunction_attribute`.
const THREADS_PER_BLOCK: u32 = 0;
const SHARED_BYTES: u32 = 1;
const REGISTER_COUNT: u32 = 4;
const DYNAMIC_SHARED_BYTES: u32 = 8;
/// Only NVIDIA's `ptxas` knows the real number. This is the most with which any block fits.
const ASSUMED_REGISTERS: u32 = 64;

pub(super) struct Needs {
    registers: u32,
    most_threads: u64,
    required_threads: Option<[u64; 3]>,
    shared_bytes: u64,
    most_dynamic_bytes: u64,
}

impl Needs {
    pub(super) fn check(&self, geometry: Geometry, dynamic_bytes: u64) -> Result<(), BadLaunch> {
        let (threads, blocks) = (geometry.threads(), geometry.blocks());
        if !(1..=self.most_threads).contains(&threads) {
            return Err(BadLaunch::Threads {
                asked: threads,
                most: self.most_threads,
            });
        } else if !(1..=u32::MAX.into()).contains(&blocks) {
            return Err(BadLaunch::Blocks {
                asked: blocks,
                most: u32::MAX.into(),
            });
        }
        for (is_grid, sizes, limits) in [
            (false, geometry.block, MAX_BLOCK),
            (true, geometry.grid, MAX_GRID),
        ] {
            if let Some(axis) = (0..3).find(|axis| sizes[*axis] > limits[*axis]) {
                return Err(BadLaunch::Axis {
                    is_grid,
                    axis,
                    asked: sizes[axis],
                    most: limits[axis],
                });
            }
        }
        match self.required_threads {
            Some(required) if required != geometry.block.map(u64::from) => Err(BadLaunch::Shape {
                asked: geometry.block,
                required,
            }),
            _ if dynamic_bytes > self.most_dynamic_bytes => Err(BadLaunch::SharedBytes {
                asked: dynamic_bytes,
                most: self.most_dynamic_bytes,
            }),
            _ => Ok(()),
        }
    }
}

impl<P: Process> Driver<P> {
    pub(super) fn needs(&self, handle: u64) -> Answer<Needs> {
        let (module, kernel) = kernel_of(&self.modules, handle)?;
        let registers = module.origin.registers.get(&*kernel.name).copied();
        let within = |count| {
            Architecture::threads_within(self.architecture.limits.registers_in_block, count)
        };
        let bounds = [kernel.max_threads, registers.map(within)];
        let asked = self.dynamic_shared_limits.get(&handle).copied();
        Ok(Needs {
            registers: registers.unwrap_or(ASSUMED_REGISTERS),
            most_threads: bounds.into_iter().flatten().fold(MAX_THREADS, u64::min),
            required_threads: kernel.required_threads,
            shared_bytes: kernel.shared_bytes,
            most_dynamic_bytes: asked
                .unwrap_or(DEFAULT_SHARED_BYTES.saturating_sub(kernel.shared_bytes)),
        })
    }

    pub(super) fn kernel_attribute(&mut self, result: u64, attribute: u32, handle: u64) -> Answer {
        let needs = self.needs(handle)?;
        let value = match attribute {
            THREADS_PER_BLOCK => needs.most_threads,
            SHARED_BYTES => needs.shared_bytes,
            REGISTER_COUNT => needs.registers.into(),
            DYNAMIC_SHARED_BYTES => needs.most_dynamic_bytes,
            _ => return refuse(Lack::FunctionAttribute(attribute)),
        };
        self.give_int(result, value as u32)
    }

    pub(super) fn set_kernel_attribute(
        &mut self,
        handle: u64,
        attribute: u32,
        value: u32,
    ) -> Answer {
        let room = u64::from(self.architecture.limits.shared_in_block) << 10;
        let most = room.saturating_sub(self.needs(handle)?.shared_bytes);
        match (attribute, u64::from(value)) {
            (DYNAMIC_SHARED_BYTES, asked) if asked > most => {
                Err(super::bad_launch(BadLaunch::SharedBytes { asked, most }))
            }
            (DYNAMIC_SHARED_BYTES, asked) => {
                self.dynamic_shared_limits.insert(handle, asked);
                Ok(())
            }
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

    /// How many blocks of the kernel one multiprocessor holds at a time.
    pub(super) fn resident_blocks(
        &self,
        handle: u64,
        threads: u64,
        dynamic_bytes: u64,
    ) -> Answer<u32> {
        let (needs, limits) = (self.needs(handle)?, self.architecture.limits);
        let room = Architecture::threads_within(REGISTERS, needs.registers)
            .min(limits.threads_in_processor.into());
        // From sm_80 on, the system keeps some shared memory in each block.
        let kept = if limits.number >= 80 { 1024 } else { 0 };
        let bytes = dynamic_bytes.saturating_add(needs.shared_bytes + kept);
        let bounds = [
            room.checked_div(threads.next_multiple_of(WARP as u64)),
            (u64::from(limits.shared_in_processor) << 10).checked_div(bytes),
            (threads > needs.most_threads).then_some(0),
        ];
        Ok(bounds
            .into_iter()
            .flatten()
            .fold(limits.blocks_in_processor.into(), u64::min) as u32)
    }

    pub(super) fn best_block_size(
        &mut self,
        blocks_result: u64,
        threads_result: u64,
        handle: u64,
    ) -> Answer {
        let threads = self.needs(handle)?.most_threads;
        self.give_int(
            blocks_result,
            MULTIPROCESSORS * self.resident_blocks(handle, threads, 0)?,
        )?;
        self.give_int(threads_result, threads as u32)
    }
}
