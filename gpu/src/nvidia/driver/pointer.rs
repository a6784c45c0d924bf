//! The calls that ask what a pointer is, and the copies that are made of several plain ones.

use super::{Answer, Driver, Status, refuse};
use crate::model::{End, Lack, Process};

/// Values of `CUpointer_attribute`.
const CONTEXT: u32 = 1;
const MEMORY_TYPE: u32 = 2;
const IS_MANAGED: u32 = 8;
const DEVICE: u32 = 9;
const START: u32 = 11;
const SIZE: u32 = 12;
/// Values of `CUmemorytype`.
const ON_HOST: u32 = 1;
const ON_DEVICE: u32 = 2;

/// One side of a copy of rows.
#[derive(Clone, Copy)]
struct Block {
    start: End,
    row_distance: u64,
    layer_distance: u64,
}

impl Block {
    /// `pointers` are the fields for the kind of memory, the host and the device.
    fn new([kind, host, device]: [u64; 3], [x, y, z]: [u64; 3], pitch: u64, height: u64) -> Self {
        let offset = z
            .wrapping_mul(height)
            .wrapping_add(y)
            .wrapping_mul(pitch)
            .wrapping_add(x);
        Self {
            start: match kind as u32 {
                ON_HOST => End::Host(host.wrapping_add(offset)),
                _ => End::Device(device.wrapping_add(offset)),
            },
            row_distance: pitch,
            layer_distance: pitch.wrapping_mul(height),
        }
    }

    fn row(self, row: u64, layer: u64) -> End {
        let offset = row
            .wrapping_mul(self.row_distance)
            .wrapping_add(layer.wrapping_mul(self.layer_distance));
        match self.start {
            End::Host(start) => End::Host(start.wrapping_add(offset)),
            End::Device(start) => End::Device(start.wrapping_add(offset)),
            End::Pattern => End::Pattern,
        }
    }
}

impl<P: Process> Driver<P> {
    pub(super) fn end_at(&self, pointer: u64) -> End {
        let memory = &self.device.memory;
        match memory.find(pointer).is_some() || memory.mirror_of(pointer).is_some() {
            true => End::Device(pointer),
            false => End::Host(pointer),
        }
    }

    /// The values of `START` and `SIZE`, and the device. `None` unless it is in a live allocation.
    fn allocation_at(&mut self, pointer: u64) -> Option<(u64, u64, u8)> {
        let memory = &mut self.device.memory;
        let (allocation, range) = memory.span(memory.mirror_of(pointer).unwrap_or(pointer), 1)?;
        Some((
            pointer - range.start as u64,
            allocation.size as u64,
            allocation.device,
        ))
    }

    pub(super) fn address_range(
        &mut self,
        start_result: u64,
        size_result: u64,
        pointer: u64,
    ) -> Answer {
        let (start, size, _) = self.allocation_at(pointer).ok_or(Status::NotFound)?;
        self.give_word(start_result, start)?;
        self.give_word(size_result, size)
    }

    pub(super) fn pointer_attribute(
        &mut self,
        result: u64,
        attribute: u32,
        pointer: u64,
    ) -> Answer {
        self.allocation_at(pointer).ok_or(Status::InvalidValue)?;
        self.describe_pointer(result, attribute, pointer)
    }

    pub(super) fn pointer_attributes(
        &mut self,
        count: u32,
        attributes: u64,
        results: u64,
        pointer: u64,
    ) -> Answer {
        (0..u64::from(count)).try_for_each(|index| {
            let (attribute, result) = (
                self.int(attributes + 4 * index)?,
                self.word(results + 8 * index)?,
            );
            self.describe_pointer(result, attribute, pointer)
        })
    }

    /// Gives zero for a pointer that the driver does not know. Managed memory is pinned here.
    fn describe_pointer(&mut self, result: u64, attribute: u32, pointer: u64) -> Answer {
        let known = self.allocation_at(pointer);
        let (start, size, device) = known.unwrap_or_default();
        let kind = self
            .device
            .memory
            .mirror_of(pointer)
            .map_or(ON_DEVICE, |_| ON_HOST);
        match attribute {
            CONTEXT => self.give_word(result, known.map_or(0, |_| u64::from(device) + 1)),
            MEMORY_TYPE => self.give_int(result, known.map_or(0, |_| kind)),
            IS_MANAGED => self.give_int(result, 0),
            DEVICE => self.give_int(result, device.into()),
            START => self.give_word(result, start),
            SIZE => self.give_word(result, size),
            _ => refuse(Lack::DriverCall(format!(
                "cuPointerGetAttribute({attribute})"
            ))),
        }
    }

    fn words<const N: usize>(&mut self, address: u64) -> Answer<[u64; N]> {
        let bytes = self.read(address, 8 * N as u64)?;
        Ok(std::array::from_fn(|index| {
            u64::from_le_bytes(bytes.as_chunks().0[index])
        }))
    }

    /// The argument is a `CUDA_MEMCPY2D`.
    pub(super) fn copy_rows(&mut self, description: u64) -> Answer {
        let mut side = |start| -> Answer<Block> {
            let [x, y, kind, host, device, _, pitch] = self.words(description + start)?;
            Ok(Block::new([kind, host, device], [x, y, 0], pitch, 0))
        };
        let sides = [side(0)?, side(56)?];
        let [width, rows] = self.words(description + 112)?;
        self.copy_block(sides, [width, rows, 1])
    }

    /// The argument is a `CUDA_MEMCPY3D`.
    pub(super) fn copy_layers(&mut self, description: u64) -> Answer {
        let mut side = |start| -> Answer<Block> {
            let [x, y, z, _, kind, host, device, _, _, pitch, height] =
                self.words(description + start)?;
            Ok(Block::new([kind, host, device], [x, y, z], pitch, height))
        };
        let sides = [side(0)?, side(88)?];
        let sizes = self.words(description + 176)?;
        self.copy_block(sides, sizes)
    }

    fn copy_block(&mut self, [from, to]: [Block; 2], [width, rows, layers]: [u64; 3]) -> Answer {
        for layer in (0..layers).take_while(|_| width > 0 && rows > 0) {
            for row in 0..rows {
                self.copy(to.row(row, layer), from.row(row, layer), width, None)?;
            }
        }
        Ok(())
    }
}
