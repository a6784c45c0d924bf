//! Executes a kernel. `grid` shares out its blocks, `block` gives a block's gangs their turns, and
//! `execute` runs the lanes of a gang that are at the same instruction.

mod access;
mod atomic;
mod barrier;
mod block;
mod collective;
mod compute;
mod control;
mod doubt;
mod execute;
mod gang;
mod grid;
mod host_memory;
mod load;
mod one_value;
mod printf;
mod quick;
mod service;
mod spread;
mod stack;
mod store;
mod uses;
mod values;

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{
    architecture::{DEFAULT_HEAP_BYTES, DEFAULT_STACK_BYTES, MAX_STACK_BYTES},
    program::Program,
};
use crate::{
    checks::{Checks, Selection},
    model::{Event, Fault, Kernel, Memory, Process, Repeat},
};
use block::{Role, Worker};
use host_memory::Exclusive;
pub(crate) use quick::Plan;

pub(crate) const CAPACITY: u64 = 8 << 30;

/// The bytes that the host allows a thread's stack where the linker cannot size it, and the heap.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    pub(crate) stack: u64,
    pub(crate) heap: u64,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            stack: DEFAULT_STACK_BYTES,
            heap: DEFAULT_HEAP_BYTES,
        }
    }
}

/// Why a kernel ended early.
pub(crate) enum Stop {
    Fault(Box<Fault>),
    /// The program that launched it is gone.
    Abandoned(Box<Fault>),
    /// Only while blocks run at the same time.
    Repeat(Repeat),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Fault(Box::new(fault))
    }
}

type Step<T = ()> = Result<T, Stop>;

pub(crate) struct Launch<'l> {
    pub(crate) program: &'l Program,
    pub(crate) plan: &'l Plan,
    /// The kernel's index in the program.
    pub(crate) function: u32,
    pub(crate) kernel: Arc<Kernel>,
    pub(crate) dynamic_shared_bytes: u64,
    pub(crate) budget: Budget,
    /// The address of the stand-in runtime's state for each thread, or 0. Every query reads it, and
    /// no thread touches another's, so the checks are spared it.
    pub(crate) thread_state: u64,
    /// What the parameters' registers start with.
    pub(crate) arguments: Vec<u64>,
    /// It chooses the order of each block's warps.
    pub(crate) seed: Option<u64>,
}

/// What outlives a launch.
pub(crate) struct Device {
    pub(crate) memory: Memory,
    pub(crate) checks: Checks,
    /// How many threads may run blocks.
    jobs: usize,
    /// The instructions executed so far, counting one for a whole gang.
    clock: u64,
    /// The blocks of all earlier launches.
    blocks_run: u64,
    /// Kept for their memory.
    workers: Vec<Worker>,
    /// The kernels whose blocks have turned out not to run at the same time.
    sequential: FxHashSet<(u64, u32)>,
}

impl Device {
    pub(crate) fn new(selection: Selection, jobs: usize, devices: u8) -> Self {
        let checks = Checks::new(selection);
        Self {
            memory: Memory::new(vec![CAPACITY; devices.into()], checks.follows_values()),
            checks,
            jobs,
            clock: 0,
            blocks_run: 0,
            workers: Vec::new(),
            sequential: FxHashSet::default(),
        }
    }

    /// The result is always that of running the blocks one after another. Running them at the same
    /// time is only tried, and undone if anything could have come out otherwise.
    pub(crate) fn launch(&mut self, launch: &Launch<'_>, process: &mut dyn Process) -> Step {
        self.memory.hide_other_devices();
        let blocks = launch.kernel.geometry.blocks();
        let kernel = (launch.program.code_address, launch.function);
        let mut result = Err(Stop::Repeat(Repeat::Always));
        if self.jobs > 1 && blocks > 1 && !self.sequential.contains(&kernel) {
            self.checks.announce(&Event::Launch);
            self.memory.keeps_old_contents = true;
            result = grid::run_together(self, launch, process);
            self.memory.keeps_old_contents = false;
            if let Err(Stop::Repeat(why)) = result {
                self.memory.undo();
                self.sequential
                    .extend((why == Repeat::Always).then_some(kernel));
            }
        }
        if let Err(Stop::Repeat(_)) = result {
            self.checks.announce(&Event::Launch);
            result = self.run_alone(launch, process);
        }
        self.memory.keep_writes();

        self.blocks_run += blocks;
        result
    }

    fn run_alone(&mut self, launch: &Launch<'_>, process: &mut dyn Process) -> Step {
        let mut worker = self.workers.pop().unwrap_or_default();
        worker.prepare(launch, self.checks.follows_values());
        let mut exclusive = Exclusive::new(&mut self.memory, process, &launch.kernel);
        let role = Role::Alone(&mut exclusive);
        let (mut world, gangs) = worker.world(launch, role, self.blocks_run);
        world.clock_base = self.clock;
        let mut result = (0..launch.kernel.geometry.blocks() as u32)
            .try_for_each(|position| world.run_block(position, gangs, &mut self.checks));
        self.clock += world.clock;
        if let Err(Stop::Fault(fault)) = &mut result {
            fault.exhausted_heap = world.has_exhausted_heap.then_some(launch.budget.heap);
        }
        self.workers.push(worker);
        let written_back = exclusive.finish();
        result.and(written_back)
    }
}
