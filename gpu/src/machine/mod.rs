//! Executes a kernel: one block after another, and within a block a warp at a time.

mod access;
mod barrier;
mod collective;
mod execute;
mod printf;
mod service;
mod warp;

pub(crate) use printf::Piece;

use crate::{
    check::{self, Context, Geometry, Thorough},
    lanes::{ALL, Mask, Row, WARP, lanes},
    memory::{self, Memory, Owner},
    program::{Function, Program, RESULT_REGISTERS},
    ptx::Type,
    report::Report,
    unified::Unified,
};
use barrier::Barriers;
use warp::{State, Warp};

pub(crate) const MAX_THREADS: u64 = 1024;
/// The hardware's limit for a thread's local memory.
pub(crate) const MAX_STACK_BYTES: u64 = 512 << 10;
/// How many instructions a warp runs before the next gets its turn. Warps also take turns where
/// lanes diverge, so that they advance evenly, as on hardware.
const TURN: u64 = 256;
/// How many instructions pass between two calls of `Host::poll`.
const POLL: u64 = 1 << 20;

/// Why a kernel ended early.
pub(crate) enum Stop {
    Fault(Box<Report>),
    /// The program that launched it is gone.
    Abandoned(Box<Report>),
}

impl From<Box<Report>> for Stop {
    fn from(report: Box<Report>) -> Self {
        Self::Fault(report)
    }
}

/// The program that launches kernels.
pub(crate) trait Host {
    fn print(&mut self, piece: Piece);
    /// Takes the reports so far, and tells whether the program still waits for the kernel.
    fn poll(&mut self, reports: Vec<Report>) -> bool;
}

/// What outlives a launch.
#[derive(Default)]
pub(crate) struct Device {
    pub(crate) memory: Memory,
    pub(crate) unified: Option<Unified>,
    pub(crate) checks: Option<Box<Thorough>>,
    /// With a seed, it chooses the order of blocks and warps.
    pub(crate) random: Option<fastrand::Rng>,
    /// The instructions executed so far, counting one for a whole warp.
    pub(crate) clock: u64,
    /// The blocks started so far.
    serial: u64,
    /// Kept for their memory.
    warps: Vec<Warp>,
}

pub(crate) struct Launch<'l> {
    pub(crate) program: &'l Program,
    pub(crate) kernel: &'l Function,
    pub(crate) geometry: Geometry,
    pub(crate) dynamic_shared_bytes: u64,
    /// The bytes of each parameter.
    pub(crate) arguments: Vec<Vec<u8>>,
}

struct Machine<'m> {
    launch: &'m Launch<'m>,
    program: &'m Program,
    memory: &'m mut Memory,
    unified: Option<&'m mut Unified>,
    checks: Option<&'m mut Thorough>,
    host: &'m mut dyn Host,
    clock: u64,
    next_poll: u64,
    block: u32,
    serial: u64,
    /// Takes each result, and then changes places with its register.
    scratch: Box<Row>,
    /// Those of the access at hand.
    addresses: Box<Row>,
}

/// Borrows only what a `Context` needs, so that the checks can change meanwhile.
macro_rules! context {
    ($machine:expr, $warp:expr, $path:expr) => {
        crate::check::Context {
            program: $machine.program,
            memory: &*$machine.memory,
            geometry: &$machine.launch.geometry,
            block: $machine.block,
            serial: $machine.serial,
            warp: $warp.index,
            pc: $path.pc,
            base: $path.base,
            stack_top: $path.stack_top,
            callers: &$path.callers,
        }
    };
}
use context;

/// Visits each number below `count` once: in order, or with a random start and stride.
fn block_order(
    count: u64,
    random: Option<&mut fastrand::Rng>,
) -> impl Iterator<Item = u32> + use<> {
    // A prime that is larger than any grid shares no factor with it.
    const PRIMES: [u64; 4] = [4_294_967_311, 5_915_587_277, 7_427_466_391, 9_576_890_767];
    let (start, stride) = random.map_or((0, 1), |random| {
        (random.u64(..count), PRIMES[random.usize(..4)] % count)
    });
    (0..count).map(move |index| ((start + index * stride) % count) as u32)
}

impl Device {
    pub(crate) fn new(checks_all: bool, seed: Option<u64>) -> Self {
        Self {
            checks: checks_all.then(Box::default),
            random: seed.map(fastrand::Rng::with_seed),
            ..Self::default()
        }
    }

    /// Nothing of this allocation has been written yet.
    pub(crate) fn undefine(&mut self, base: u64) {
        if let (Some(checks), Some(allocation)) = (&mut self.checks, self.memory.find(base)) {
            checks.uninitialized.undefine(allocation);
        }
    }

    /// As `Memory::free`, and tells the checks.
    pub(crate) fn free(&mut self, base: u64, may_free: impl Fn(&Owner) -> bool) -> bool {
        let is_freed = self.memory.free(base, may_free);
        if let (true, Some(checks), Some(allocation)) =
            (is_freed, &mut self.checks, self.memory.find(base))
        {
            checks.freeing(allocation);
        }
        is_freed
    }

    pub(crate) fn take_reports(&mut self) -> Vec<Report> {
        self.checks
            .as_mut()
            .map(|checks| std::mem::take(&mut checks.reports.pending))
            .unwrap_or_default()
    }

    pub(crate) fn launch(&mut self, launch: &Launch<'_>, host: &mut dyn Host) -> Result<(), Stop> {
        let count = Geometry::volume(launch.geometry.block).div_ceil(WARP as u64) as usize;
        self.warps.extend((self.warps.len()..count).map(Warp::new));
        let mut machine = Machine {
            launch,
            program: launch.program,
            memory: &mut self.memory,
            unified: self.unified.as_mut(),
            checks: self.checks.as_deref_mut(),
            host,
            clock: self.clock,
            next_poll: self.clock + POLL,
            block: 0,
            serial: self.serial,
            scratch: Box::default(),
            addresses: Box::default(),
        };
        let result = block_order(Geometry::volume(launch.geometry.grid), self.random.as_mut())
            .try_for_each(|block| {
                machine.run_block(block, &mut self.warps[..count], self.random.as_mut())
            });
        (self.clock, self.serial) = (machine.clock, machine.serial);
        self.checks
            .iter_mut()
            .for_each(|checks| checks.races.end_launch());
        result
    }
}

impl Machine<'_> {
    fn start_block(&mut self, block: u32, warps: &mut [Warp]) {
        (self.block, self.serial) = (block, self.serial + 1);
        let Launch {
            kernel,
            geometry,
            arguments,
            ..
        } = self.launch;
        for warp in warps {
            let threads = Geometry::volume(geometry.block) as usize - warp.index * WARP;
            warp.start(ALL >> WARP.saturating_sub(threads), kernel);
            let words = arguments.iter().flat_map(|bytes| bytes.chunks(8));
            for (register, bytes) in warp.registers[RESULT_REGISTERS as usize..]
                .iter_mut()
                .zip(words)
            {
                register.fill(memory::read(bytes, 0, Type::WORD));
            }
        }
        self.memory.reset_shared(|variable| {
            self.checks
                .iter_mut()
                .for_each(|checks| checks.uninitialized.undefine(variable))
        });
        if let Some(checks) = &mut self.checks {
            checks.races.start_block(block);
            checks.uninitialized.start_block();
        }
    }

    fn run_block(
        &mut self,
        block: u32,
        warps: &mut [Warp],
        mut random: Option<&mut fastrand::Rng>,
    ) -> Result<(), Stop> {
        self.start_block(block, warps);
        let mut barriers = Barriers::new(warps.len());
        loop {
            let ready: Mask = warps
                .iter()
                .map(|warp| Mask::from(warp.can_run()) << warp.index)
                .sum();
            if ready == 0 {
                return match &self.groups(warps)[..] {
                    [] => Ok(()),
                    waiting => Err(check::barrier::stuck(waiting).into()),
                };
            }
            if self.clock >= self.next_poll && !self.poll() {
                return Err(Stop::Abandoned(check::barrier::unfinished(
                    &self.groups(warps),
                )));
            }
            let (chosen, turn) = match &mut random {
                Some(random) => {
                    let warp = lanes(ready)
                        .nth(random.u32(..ready.count_ones()) as usize)
                        .unwrap_or(0);
                    (1 << warp, 1 << random.u32(..14))
                }
                None => (ready, TURN),
            };
            for index in lanes(chosen) {
                self.run_warp(&mut warps[index], turn)?;
                self.settle_barriers(&mut barriers, warps, index);
            }
        }
    }

    fn poll(&mut self) -> bool {
        self.next_poll = self.clock + POLL;
        let reports = self
            .checks
            .as_mut()
            .map(|checks| std::mem::take(&mut checks.reports.pending));
        self.host.poll(reports.unwrap_or_default())
    }

    fn groups<'g>(&'g self, warps: &'g [Warp]) -> Vec<(Context<'g>, Mask)> {
        let of = |warp: &'g Warp| {
            warp.paths
                .iter()
                .map(move |path| (context!(self, warp, path), path.mask))
        };
        warps.iter().flat_map(of).collect()
    }

    fn run_warp(&mut self, warp: &mut Warp, turn: u64) -> Result<(), Box<Report>> {
        let deadline = self.clock + turn;
        while let Some(mut path) = warp.take_next_path() {
            let yields = self.run_path(warp, &mut path, deadline)?;
            let may_complete = path.state == State::Gathering || path.mask == 0;
            warp.put(path);
            if may_complete {
                self.complete_collectives(warp);
            }
            if yields || self.clock >= deadline {
                break;
            }
        }
        Ok(())
    }
}
