//! Where the machine stands, and how a report puts that in words.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::{
    address,
    lanes::WARP,
    memory::{Memory, Owner},
    program::{Location, Program},
    ptx::Space,
    report::{Check, Frame, Report, Site, count, demangle},
};

/// Deep recursion would bury the rest of a report.
const FRAMES: usize = 12;

#[derive(Clone, Copy)]
pub(crate) struct Geometry {
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
}

impl Geometry {
    pub(crate) fn volume(sizes: [u32; 3]) -> u64 {
        sizes
            .into_iter()
            .map(u64::from)
            .fold(1, u64::saturating_mul)
    }

    pub(crate) fn coordinates(sizes: [u32; 3], index: u64) -> [u32; 3] {
        let [x, y, _] = sizes.map(u64::from);
        [index % x, index / x % y, index / x / y].map(|part| part as u32)
    }
}

/// What a return restores.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Caller {
    /// The call instruction.
    pub(crate) pc: u32,
    pub(crate) base: u32,
    pub(crate) stack_top: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Context<'c> {
    pub(crate) program: &'c Program,
    pub(crate) memory: &'c Memory,
    pub(crate) geometry: &'c Geometry,
    pub(crate) block: u32,
    /// The number of blocks that have started, in all launches.
    pub(crate) serial: u64,
    pub(crate) warp: usize,
    pub(crate) pc: u32,
    /// The first register of the running function.
    pub(crate) base: u32,
    /// How many bytes of stack each running thread holds.
    pub(crate) stack_top: u64,
    pub(crate) callers: &'c [Caller],
}

impl Context<'_> {
    pub(crate) fn thread(&self, lane: usize) -> usize {
        self.warp * WARP + lane
    }

    /// Stands for a source line's use of a variable, so that the copies of an unrolled or inlined
    /// instruction count as one. Without `-g`, a whole function counts as one line.
    pub(super) fn place(&self, pc: u32, address: u64) -> u64 {
        let line = self.program.locations_of(pc).next().map(Location::line);
        let function = line.is_none().then(|| self.program.function_of(pc).entry);
        let variable = self
            .memory
            .find(address)
            .map(|own| &own.owner)
            .filter(|owner| !matches!(owner, Owner::Page(_)));
        FxBuildHasher.hash_one((self.program.code_address, function, line, variable))
    }

    pub(super) fn site_at(
        &self,
        role: &'static str,
        block: u32,
        thread: usize,
        pcs: impl IntoIterator<Item = u32>,
    ) -> Site {
        let frame = |pc| Frame {
            function: demangle(&self.program.function_of(pc).name),
            locations: self
                .program
                .locations_of(pc)
                .map(ToString::to_string)
                .collect(),
        };
        Site {
            role,
            block: Geometry::coordinates(self.geometry.grid, block.into()),
            thread: Geometry::coordinates(self.geometry.block, thread as u64),
            frames: pcs.into_iter().take(FRAMES).map(frame).collect(),
        }
    }

    pub(super) fn site(&self, role: &'static str, lane: usize) -> Site {
        let callers = self.callers.iter().rev().map(|caller| caller.pc);
        self.site_at(
            role,
            self.block,
            self.thread(lane),
            [self.pc].into_iter().chain(callers),
        )
    }

    pub(crate) fn report(
        &self,
        check: Check,
        headline: impl Into<String>,
        role: &'static str,
        lane: usize,
    ) -> Box<Report> {
        let kernel = self
            .callers
            .first()
            .map_or(self.pc, |outermost| outermost.pc);
        Box::new(Report {
            kernel: Some(self.program.function_of(kernel).name.clone()),
            sites: vec![self.site(role, lane)],
            ..Report::new(check, headline)
        })
    }

    /// Whether an access is the device runtime's own business. Inlining leaves only the variable's
    /// name to tell by.
    pub(super) fn is_in_runtime(&self, pc: u32, address: u64) -> bool {
        const PREFIXES: [&str; 10] = [
            "__kmpc_",
            "omp_",
            "ompx::",
            "_OMP::",
            "__omp_rtl_",
            "_openmp_",
            "__openmp_",
            "__offgpu_",
            "IsSPMDMode",
            "(anonymous namespace)::SharedMemorySmartStack",
        ];
        let is_own = |name: &str| {
            let name = demangle(name);
            PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        };
        match self
            .memory
            .find(address)
            .map(|allocation| &allocation.owner)
        {
            Some(Owner::Runtime) => true,
            Some(Owner::Variable(name)) if is_own(name) => true,
            Some(Owner::Variable(_) | Owner::Heap) => is_own(&self.program.function_of(pc).name),
            _ => false,
        }
    }
}

impl Memory {
    /// Says what lies at an address.
    pub(crate) fn describe(&self, address: u64) -> String {
        let bytes = |number: i64| count(number.unsigned_abs(), "byte");
        let Some(allocation) = self.find(address) else {
            return match address {
                0 => "a null pointer".into(),
                1..4096 => format!("{} past a null pointer", bytes(address as i64)),
                _ if address::is_host(address) => {
                    format!("{address:#x}, which is not in device memory")
                }
                _ if address::is_code(address) => format!("{address:#x}, in the device's code"),
                _ if address::space(address) == Some(Space::Local) => {
                    format!(
                        "byte {} of the stack of thread {}",
                        address::stack_offset(address),
                        address::stack_thread(address)
                    )
                }
                _ if address.to_be_bytes()[..4] == [address::POISON; 4] => {
                    format!("{address:#x}, which is what memory holds before it is written")
                }
                _ => format!("{address:#x}, which is in no allocation"),
            };
        };
        let (offset, size) = (address::offset(address), allocation.size as i64);
        let what = match &allocation.owner {
            Owner::Host => format!("an allocation of {} that the host made", bytes(size)),
            Owner::Runtime => format!("{} that the runtime keeps for a reduction", bytes(size)),
            Owner::Page(page) => format!("the host's page at {page:#x}"),
            Owner::Heap => format!("an allocation of {} that a kernel made", bytes(size)),
            Owner::Mirror(_) => format!("{} of pinned or managed host memory", bytes(size)),
            Owner::Variable(name) => {
                let space = address::space(address).map_or("", Space::noun);
                format!(
                    "the {space} variable `{}` of {}",
                    demangle(name),
                    bytes(size)
                )
            }
        };
        let freed = if allocation.is_freed {
            ", which has been freed"
        } else {
            ""
        };
        match offset {
            ..0 => format!("{} before {what}{freed}", bytes(offset)),
            _ if offset == size => format!("the first byte past the end of {what}{freed}"),
            _ if offset > size => {
                format!("{} past the end of {what}{freed}", bytes(offset - size))
            }
            _ => format!("byte {offset} of {what}{freed}"),
        }
    }
}
