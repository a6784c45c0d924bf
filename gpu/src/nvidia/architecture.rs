//! The GPUs that offgpu can pose as, and their limits.
//!
//! The numbers are those of `arch_traits.h` in NVIDIA's CCCL, and of what `ptxas` 12.9 accepts.

use std::{fmt, str::FromStr};

use anyhow::{Context, Result};

use super::{lanes::WARP, ptx::Version};

/// These are the same on every GPU.
pub(crate) const MAX_THREADS: u64 = 1024;
pub(crate) const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
pub(crate) const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];
pub(crate) const CONSTANT_BYTES: u64 = 64 << 10;
/// For a kernel's shared variables, and with its dynamic shared memory unless the host asks for more.
pub(crate) const DEFAULT_SHARED_BYTES: u64 = 48 << 10;
pub(crate) const REGISTERS: u32 = 64 << 10;
/// A thread's local memory.
pub(crate) const MAX_STACK_BYTES: u64 = 512 << 10;
/// The driver's defaults. The first holds only where the linker cannot size a kernel's stack.
pub(crate) const DEFAULT_STACK_BYTES: u64 = 1024;
pub(crate) const DEFAULT_HEAP_BYTES: u64 = 8 << 20;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Limits {
    /// 70 stands for `sm_70`.
    pub(crate) number: u8,
    /// The first version of PTX that has it as a target.
    first_ptx: Version,
    /// Shared memory in KiB: the most that a block may ask for, and what a multiprocessor has.
    pub(crate) shared_in_block: u32,
    pub(crate) shared_in_processor: u32,
    pub(crate) threads_in_processor: u32,
    pub(crate) blocks_in_processor: u32,
    pub(crate) registers_in_block: u32,
}

const fn row(
    number: u8,
    ptx: u32,
    [block, processor, threads, blocks, registers]: [u32; 5],
) -> Limits {
    Limits {
        number,
        first_ptx: Version(ptx),
        shared_in_block: block,
        shared_in_processor: processor,
        threads_in_processor: threads,
        blocks_in_processor: blocks,
        registers_in_block: registers << 10,
    }
}

/// CUDA 12 has dropped the first three, for which GCC 12 still writes its PTX.
static TABLE: [Limits; 22] = [
    row(30, 30, [48, 48, 2048, 16, 64]),
    row(35, 31, [48, 48, 2048, 16, 64]),
    row(37, 41, [48, 112, 2048, 16, 64]),
    row(50, 40, [48, 64, 2048, 32, 64]),
    row(52, 41, [48, 96, 2048, 32, 64]),
    row(53, 42, [48, 64, 2048, 32, 32]),
    row(60, 50, [48, 64, 2048, 32, 64]),
    row(61, 50, [48, 96, 2048, 32, 64]),
    row(62, 50, [48, 64, 2048, 32, 32]),
    row(70, 60, [96, 96, 2048, 32, 64]),
    row(72, 61, [96, 96, 2048, 32, 64]),
    row(75, 63, [64, 64, 1024, 16, 64]),
    row(80, 70, [163, 164, 2048, 32, 64]),
    row(86, 71, [99, 100, 1536, 16, 64]),
    row(87, 74, [163, 164, 1536, 16, 64]),
    row(89, 78, [99, 100, 1536, 24, 64]),
    row(90, 78, [227, 228, 2048, 32, 64]),
    row(100, 86, [227, 228, 2048, 32, 64]),
    row(101, 86, [227, 228, 1536, 24, 64]),
    row(103, 88, [227, 228, 2048, 32, 64]),
    row(120, 87, [99, 100, 1536, 24, 64]),
    row(121, 88, [99, 100, 1536, 24, 64]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Architecture {
    pub(crate) limits: &'static Limits,
    /// `a` has the features of this one GPU, and `f` those of its family.
    suffix: Option<char>,
}

impl Default for Architecture {
    fn default() -> Self {
        "sm_70".parse().expect("it is in the table")
    }
}

impl Architecture {
    pub(crate) fn number(self) -> u8 {
        self.limits.number
    }

    pub(crate) fn first_ptx(self) -> Version {
        self.limits.first_ptx.max(Version(match self.suffix {
            Some('f') => 88,
            Some(_) => 80,
            None => 0,
        }))
    }

    /// Whether machine code for this one can be linked for that one.
    pub(crate) fn runs_on(self, device: Self) -> bool {
        self.number() / 10 == device.number() / 10 && self.number() <= device.number()
    }

    /// Whether PTX with this target can be compiled for that one.
    pub(crate) fn compiles_for(self, device: Self) -> bool {
        match self.suffix {
            None => self.number() <= device.number(),
            Some('f') => self.runs_on(device),
            Some(_) => self == device,
        }
    }

    pub(crate) fn parameter_bytes(self, version: Version) -> u64 {
        match self.number() >= 70 && version >= Version(81) {
            true => 32_764,
            false => 4352,
        }
    }

    /// How many threads of a kernel fit in `registers`. A thread gets them in eights, and each of a
    /// multiprocessor's four schedulers has a quarter.
    pub(crate) fn threads_within(registers: u32, for_each_thread: u32) -> u64 {
        let for_each_warp = for_each_thread.max(1).next_multiple_of(8) * WARP as u32;
        u64::from(registers / 4 / for_each_warp * 4) * WARP as u64
    }
}

impl FromStr for Architecture {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        let suffix = name.chars().next_back().filter(|last| "af".contains(*last));
        let first = suffix.map_or(0, |suffix| if suffix == 'a' { 90 } else { 100 });
        let stem = &name[..name.len() - usize::from(suffix.is_some())];
        let number = stem.strip_prefix("sm_").and_then(|rest| rest.parse().ok());
        let limits = TABLE
            .iter()
            .find(|limits| Some(limits.number) == number && limits.number >= first);
        limits
            .map(|limits| Self { limits, suffix })
            .with_context(|| {
                format!("`{name:.40}` is not an architecture of CUDA 12.9, such as sm_70 or sm_120")
            })
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "sm_{}", self.number())?;
        self.suffix.map_or(Ok(()), |suffix| write!(out, "{suffix}"))
    }
}
