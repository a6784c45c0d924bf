//! Runs one block: its gangs take turns until all have ended.

use pulp::Arch;

use super::{
    CAPACITY, Launch, Step, Stop,
    barrier::Barriers,
    compute::Buffers,
    execute::Runner,
    gang::{Gang, Path, State},
    grid::Turns,
    host_memory::Exclusive,
};
use crate::{
    checks::Checks,
    model::{
        BadBarrier, BlockState, CallTree, Event, Fault, Memory, Owner, Problem, Repeat, Site,
        Space, View, bits,
    },
    nvidia::{
        lanes::{ALL, LANES, WARP, first},
        ptx,
    },
};

/// How many instructions a gang runs before the next gets its turn.
const TURN: u64 = 256;
/// After this many turns, a path lets the others of its gang go first. It may be waiting for one.
const PATIENCE: u32 = 4096;
/// How many instructions pass between two looks at the other threads, or at the program.
const POLL_IN_CREW: u64 = 1 << 14;
const POLL_ALONE: u64 = 1 << 16;
/// The most places that one report lists.
const PLACES: usize = 4;

/// What a thread that runs blocks keeps from one launch to the next.
#[derive(Default)]
pub(super) struct Worker {
    gangs: Vec<Gang>,
    calls: CallTree,
    buffers: Box<Buffers>,
    shared: Option<SharedMemory>,
}

struct SharedMemory {
    /// The program's address, and the size of the dynamic part.
    made_for: (u64, u64),
    memory: Memory,
    variables: usize,
}

impl SharedMemory {
    /// The dynamic part comes first, and then the variables in the order of their addresses.
    fn new(launch: &Launch<'_>, tracks_definedness: bool) -> Self {
        let mut memory = Memory::new(vec![CAPACITY], tracks_definedness);
        memory.allocate(Space::Shared, launch.dynamic_shared_bytes, Owner::Dynamic);
        let mut variables = 1;
        for variable in &launch.program.variables {
            if variable.space == ptx::Space::Shared && variable.bytes > 0 {
                let owner = Owner::Variable(variable.name.as_str().into());
                memory.allocate(Space::Shared, variable.bytes, owner);
                variables += 1;
            }
        }
        Self {
            made_for: (launch.program.code_address, launch.dynamic_shared_bytes),
            memory,
            variables,
        }
    }
}

impl Launch<'_> {
    /// With a seed, each warp goes its own way, as it may on hardware.
    fn gang_size(&self) -> usize {
        if self.seed.is_some() { WARP } else { LANES }
    }

    fn gangs(&self) -> usize {
        (self.kernel.geometry.threads() as usize).div_ceil(self.gang_size())
    }
}

impl Worker {
    pub(super) fn prepare(&mut self, launch: &Launch<'_>, tracks_definedness: bool) {
        let count = launch.gangs();
        self.gangs
            .resize_with(count.max(self.gangs.len()), Gang::default);
        self.calls.clear();
        let needed = (launch.program.code_address, launch.dynamic_shared_bytes);
        if self
            .shared
            .as_ref()
            .is_none_or(|own| own.made_for != needed)
        {
            self.shared = Some(SharedMemory::new(launch, tracks_definedness));
        }
    }

    pub(super) fn world<'w, 'e>(
        &'w mut self,
        launch: &'w Launch<'w>,
        role: Role<'w, 'e>,
        blocks_run: u64,
    ) -> (World<'w, 'e>, &'w mut [Gang]) {
        let count = launch.gangs();
        let shared = self.shared.as_mut().expect("the worker is prepared");
        let mut world = World {
            launch,
            block: BlockState {
                kernel: &launch.kernel,
                position: 0,
                shared: &mut shared.memory,
                calls: &mut self.calls,
            },
            shared_variables: shared.variables,
            has_turn: matches!(role, Role::Alone(_)),
            role,
            blocks_run,
            coordinates: [0; 3],
            clock: 0,
            clock_base: 0,
            next_poll: 0,
            has_exhausted_heap: false,
            arch: Arch::new(),
            buffers: &mut self.buffers,
        };
        world.schedule_poll();
        (world, &mut self.gangs[..count])
    }
}

pub(super) enum Role<'r, 'e> {
    Alone(&'r mut Exclusive<'e>),
    /// Other threads run blocks of the same launch.
    InCrew(&'r Memory, &'r mut dyn Turns),
}

impl Role<'_, '_> {
    #[inline(always)]
    fn memory(&self) -> &Memory {
        match self {
            Self::Alone(exclusive) => exclusive.memory,
            Self::InCrew(memory, _) => memory,
        }
    }
}

/// All that surrounds the gangs of the running block.
pub(super) struct World<'w, 'e> {
    pub(super) launch: &'w Launch<'w>,
    pub(super) block: BlockState<'w>,
    shared_variables: usize,
    role: Role<'w, 'e>,
    /// Whether all earlier blocks have ended.
    has_turn: bool,
    blocks_run: u64,
    pub(super) coordinates: [u32; 3],
    /// The instructions executed here, and before that on the device. The second needs the turn.
    pub(super) clock: u64,
    pub(super) clock_base: u64,
    next_poll: u64,
    pub(super) has_exhausted_heap: bool,
    /// The widest vector instructions that this machine has.
    pub(super) arch: Arch,
    pub(super) buffers: &'w mut Buffers,
}

impl<'e> World<'_, 'e> {
    #[inline(always)]
    pub(super) fn view(&self) -> View<'_> {
        View {
            block: &self.block,
            global: self.role.memory(),
        }
    }

    #[inline(always)]
    pub(super) fn view_and_buffers(&mut self) -> (View<'_>, &mut Buffers) {
        let view = View {
            block: &self.block,
            global: self.role.memory(),
        };
        (view, self.buffers)
    }

    /// Counts the blocks of all launches.
    #[inline(always)]
    pub(super) fn serial(&self) -> u64 {
        self.blocks_run + u64::from(self.block.position)
    }

    /// For what cannot be undone, or changes the table of allocations.
    pub(super) fn exclusive(&mut self) -> Step<&mut Exclusive<'e>> {
        match &mut self.role {
            Role::Alone(exclusive) => Ok(exclusive),
            Role::InCrew(..) => Err(Stop::Repeat(Repeat::Always)),
        }
    }

    /// For what depends on the order of the blocks.
    #[inline(always)]
    pub(super) fn take_turn(&mut self, checks: &mut Checks) -> Step {
        match self.has_turn {
            true => Ok(()),
            false => self.wait_for_turn(checks),
        }
    }

    #[inline(never)]
    fn wait_for_turn(&mut self, checks: &mut Checks) -> Step {
        if let Role::InCrew(_, turns) = &mut self.role {
            self.clock_base = turns.wait_for_turn(self.clock)?;
        }
        self.has_turn = true;
        self.commit(checks)
    }

    pub(super) fn commit(&self, checks: &mut Checks) -> Step {
        checks.announce(&Event::Commit(self.view()));
        checks
            .findings
            .repeat
            .map_or(Ok(()), |why| Err(Stop::Repeat(why)))
    }

    pub(super) fn run_block(
        &mut self,
        position: u32,
        gangs: &mut [Gang],
        checks: &mut Checks,
    ) -> Step {
        self.block.position = position;
        self.block.shared.reset(self.shared_variables);
        self.coordinates = self.launch.kernel.block_at(position);
        let size = self.launch.gang_size();
        for (gang, first_thread) in gangs.iter_mut().zip((0..).step_by(size)) {
            let threads = size.min(self.launch.kernel.geometry.threads() as usize - first_thread);
            gang.start(first_thread, ALL >> (LANES - threads), self.launch);
        }
        checks.announce(&Event::StartBlock(self.view()));
        let result = self.run_gangs(gangs, checks);
        checks.announce(&Event::EndBlock);
        match self.has_turn {
            true => self.commit(checks).and(result),
            false => result,
        }
    }

    fn run_gangs(&mut self, gangs: &mut [Gang], checks: &mut Checks) -> Step {
        let seed =
            |seed: u64| seed ^ u64::from(self.block.position).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut random = self.launch.seed.map(seed).map(fastrand::Rng::with_seed);
        let mut barriers = Barriers::new(self.launch.kernel.geometry.threads());
        loop {
            let ready = gangs
                .iter()
                .rev()
                .fold(0, |ready: u32, gang| ready << 1 | u32::from(gang.can_run()));
            if ready == 0 && gangs.iter().all(|gang| gang.paths.is_empty()) {
                return Ok(());
            } else if ready == 0 {
                let stuck = |sizes| Problem::Barrier(BadBarrier::Stuck(sizes));
                return Err(self.describe_paths(gangs, |_| true, stuck).into());
            } else if self.clock >= self.next_poll && !self.poll(checks)? {
                let fault = self.describe_paths(gangs, |_| true, |_| Problem::Unfinished);
                return Err(Stop::Abandoned(Box::new(fault)));
            }
            let (chosen, turn) = match &mut random {
                Some(random) => {
                    let choice = random.u32(..ready.count_ones()) as usize;
                    let gang = bits::ones(ready.into()).nth(choice).unwrap_or(0);
                    (1 << gang, 1 << random.u32(..14))
                }
                None => (ready, TURN),
            };
            for index in bits::ones(chosen.into()) {
                self.run_gang(&mut gangs[index], turn, checks)?;
                barriers.settle(self, gangs, index, checks)?;
            }
        }
    }

    fn run_gang(&mut self, gang: &mut Gang, turn: u64, checks: &mut Checks) -> Step {
        let deadline = self.clock + turn;
        while let Some(path) = gang.take_next_path(self.launch.program) {
            let mut runner = Runner::new(self, checks, gang, path);
            runner.run(deadline)?;
            let mut path = runner.path;
            let is_over = self.clock >= deadline;
            if is_over && path.state == State::Ready && gang.can_run() {
                gang.unfair_turns += 1;
                if gang.unfair_turns.is_multiple_of(PATIENCE) {
                    path.state = State::Spinning;
                }
            }
            let may_complete = path.state == State::Gathering || path.mask == 0;
            let yields = path.state == State::Spinning;
            gang.put(path);
            if may_complete && !gang.paths.is_empty() {
                self.complete_collectives(gang, checks);
            }
            if is_over || yields {
                break;
            }
        }
        Ok(())
    }

    fn schedule_poll(&mut self) {
        self.next_poll = self.clock
            + match self.role {
                Role::Alone(_) => POLL_ALONE,
                Role::InCrew(..) => POLL_IN_CREW,
            };
    }

    /// Returns whether the program still waits for the kernel.
    fn poll(&mut self, checks: &mut Checks) -> Step<bool> {
        self.schedule_poll();
        match (&mut self.role, checks.findings.repeat) {
            (Role::InCrew(..), Some(why)) => Err(Stop::Repeat(why)),
            (Role::InCrew(_, turns), None) => turns.poll(),
            (Role::Alone(exclusive), _) => {
                for fault in checks.findings.pending.drain(..) {
                    exclusive.process.report(&fault);
                }
                Ok(exclusive.process.is_waiting())
            }
        }
    }

    pub(super) fn site(&self, gang: &Gang, path: &Path, lane: usize) -> Site {
        let thread = (gang.first_thread + lane) as u32;
        self.view().site(self.block.position, thread, path.point())
    }

    /// A fault with a thread from each place at which some stand. `problem` gets their numbers.
    pub(super) fn describe_paths(
        &self,
        gangs: &[Gang],
        is_wanted: impl Fn(&Path) -> bool,
        problem: impl FnOnce(Vec<u64>) -> Problem,
    ) -> Fault {
        let mut places: Vec<(&Gang, &Path, u64)> = Vec::new();
        for gang in gangs {
            for path in gang.paths.iter().filter(|path| is_wanted(path)) {
                let threads = u64::from(path.mask.count_ones());
                match places
                    .iter_mut()
                    .find(|place| place.1.point() == path.point())
                {
                    Some((.., total)) => *total += threads,
                    None => places.push((gang, path, threads)),
                }
            }
        }
        let sizes = places.iter().map(|(.., threads)| *threads).collect();
        let sites = places.iter().take(PLACES);
        let sites = sites.map(|(gang, path, _)| self.site(gang, path, first(path.mask)));
        Fault::in_kernel(problem(sizes), self.block.kernel, sites.collect())
    }
}
