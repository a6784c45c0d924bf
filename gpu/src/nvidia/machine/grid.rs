//! Runs a launch's blocks on several threads.
//!
//! Each thread takes a *task* of consecutive blocks, and runs it on the device's memory with a copy
//! of the checks. Tasks are committed to the checks in order. A block that needs the earlier ones to
//! have ended, as for an atomic, waits for its task's *turn*. Any fault, finding or conflict between
//! blocks ends the attempt.

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{
        Condvar, Mutex, MutexGuard,
        atomic::{AtomicBool, AtomicU32, Ordering},
    },
    thread,
    time::Duration,
};

use super::{
    Device, Launch, Step, Stop,
    block::{Role, Worker},
};
use crate::{
    checks::Checks,
    model::{Event, Memory, Process, Repeat},
};

/// A task should run about this many instructions. A launch with fewer gets no further thread.
const TASK: u64 = 1 << 14;
/// How many tasks for each thread may wait for an earlier one to end.
const BACKLOG: usize = 4;
/// A turn often comes sooner than a sleeping thread would wake.
const SPINS: u32 = 2000;
const SLEEP: Duration = Duration::from_millis(20);

/// What a running block needs of the others.
pub(super) trait Turns {
    /// Returns the instructions of all earlier tasks, once they are committed.
    fn wait_for_turn(&mut self, clock: u64) -> Step<u64>;
    /// Returns whether the program still waits for the kernel.
    fn poll(&mut self) -> Step<bool>;
}

struct Task {
    end: u32,
    instructions: u64,
    checks: Box<Checks>,
}

#[derive(Default)]
struct Queue {
    /// The first block that no task has.
    next: u32,
    /// The device's clock after the committed tasks.
    clock: u64,
    /// By their first block.
    ended: BTreeMap<u32, Task>,
    #[expect(
        clippy::vec_box,
        reason = "they move between the queue and the threads"
    )]
    spare_checks: Vec<Box<Checks>>,
    workers: Vec<Worker>,
    sleepers: usize,
    /// Why the attempt failed.
    stops: Vec<Stop>,
}

struct Crew<'c> {
    launch: &'c Launch<'c>,
    memory: &'c Memory,
    checks: &'c Checks,
    jobs: usize,
    blocks: u32,
    blocks_run: u64,
    /// The first block that is not committed.
    turn: AtomicU32,
    has_failed: AtomicBool,
    is_abandoned: AtomicBool,
    queue: Mutex<Queue>,
    changed: Condvar,
}

/// The thread that serves the program. It alone may talk to it, and it starts the others.
struct Leader<'l> {
    process: &'l mut dyn Process,
    hire: Option<&'l dyn Fn()>,
    polls: u32,
}

struct Member<'m> {
    crew: &'m Crew<'m>,
    leader: Option<Leader<'m>>,
    /// The task's first block, and its clock when its turn came.
    start: u32,
    clock_at_turn: Option<u64>,
}

pub(super) fn run_together(
    device: &mut Device,
    launch: &Launch<'_>,
    process: &mut dyn Process,
) -> Step {
    let blocks = launch.kernel.geometry.blocks() as u32;
    let crew = Crew {
        launch,
        memory: &device.memory,
        checks: &device.checks,
        jobs: device.jobs.min(blocks as usize),
        blocks,
        blocks_run: device.blocks_run,
        turn: 0.into(),
        has_failed: false.into(),
        is_abandoned: false.into(),
        queue: Mutex::new(Queue {
            clock: device.clock,
            workers: std::mem::take(&mut device.workers),
            ..Queue::default()
        }),
        changed: Condvar::new(),
    };
    thread::scope(|scope| {
        let hire = || {
            for _ in 1..crew.jobs {
                // Where the system refuses a thread, the others do its share.
                let _ = thread::Builder::new().spawn_scoped(scope, || crew.work(None));
            }
        };
        crew.work(Some(Leader {
            process,
            hire: Some(&hire),
            polls: 0,
        }));
    });
    let queue = crew.queue.into_inner().unwrap();
    device.workers = queue.workers;
    let urgency = |stop: &Stop| match stop {
        Stop::Repeat(why) => (false, Some(*why)),
        Stop::Fault(_) => (false, None),
        Stop::Abandoned(_) => (true, None),
    };
    match queue.stops.into_iter().max_by_key(urgency) {
        Some(Stop::Fault(_)) => Err(Stop::Repeat(Repeat::ForReport)),
        Some(stop) => Err(stop),
        None => {
            device.clock = queue.clock;
            Ok(())
        }
    }
}

impl<'c> Crew<'c> {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap()
    }

    fn work(&'c self, leader: Option<Leader<'c>>) {
        let mut worker = self.queue().workers.pop().unwrap_or_default();
        worker.prepare(self.launch, self.checks.follows_values());
        let mut member = Member {
            crew: self,
            leader,
            start: 0,
            clock_at_turn: None,
        };
        let result = member.run_tasks(&mut worker);
        let mut queue = self.queue();
        queue.workers.push(worker);
        if let Err(stop) = result {
            queue.stops.push(stop);
            self.has_failed.store(true, Ordering::Relaxed);
            self.changed.notify_all();
        }
    }
}

impl Member<'_> {
    fn run_tasks(&mut self, worker: &mut Worker) -> Step {
        let crew = self.crew;
        let mut size = 1;
        let mut instructions_ahead = 0;
        let mut instructions_in_turn = 0;
        while let Some((blocks, mut checks)) = self.claim(size)? {
            let (mut world, gangs) = worker.world(
                crew.launch,
                Role::InCrew(crew.memory, self),
                crew.blocks_run,
            );
            checks.announce(&Event::RunAhead);
            for position in blocks.clone() {
                world.run_block(position, gangs, &mut checks)?;
            }
            let instructions = world.clock;
            let task = Task {
                end: blocks.end,
                instructions,
                checks,
            };
            crew.hand_in(blocks.start, task, |checks| world.commit(checks))?;

            let ahead = self.clock_at_turn.unwrap_or(instructions);
            instructions_ahead += ahead;
            instructions_in_turn += instructions - ahead;
            // Blocks that mostly wait for each other are quicker on one thread.
            if self.leader.is_none() && instructions_in_turn > TASK.max(instructions_ahead) {
                return Ok(());
            } else if instructions_ahead + instructions_in_turn > TASK {
                self.hire();
            }
            size = match self.clock_at_turn {
                Some(_) => 1,
                None => (blocks.len() as u64 * TASK / instructions.max(1)).clamp(1, 8 * size),
            };
        }
        match self.leader {
            Some(_) => self.wait_for(crew.blocks),
            None => Ok(()),
        }
    }

    fn hire(&mut self) {
        if let Some(hire) = self.leader.as_mut().and_then(|leader| leader.hire.take()) {
            hire();
        }
    }

    fn claim(&mut self, size: u64) -> Step<Option<(Range<u32>, Box<Checks>)>> {
        let crew = self.crew;
        let mut queue = crew.queue();
        while queue.ended.len() >= BACKLOG * crew.jobs {
            let next_turn = crew.turn.load(Ordering::Acquire) + 1;
            drop(queue);
            self.wait_for(next_turn)?;
            queue = crew.queue();
        }
        let left = u64::from(crew.blocks - queue.next);
        if left == 0 || crew.has_failed.load(Ordering::Relaxed) {
            return Ok(None);
        }
        self.start = queue.next;
        self.clock_at_turn = None;
        queue.next += size.min(left.div_ceil(2 * crew.jobs as u64)) as u32;
        let checks = queue.spare_checks.pop();
        let checks = checks.unwrap_or_else(|| Box::new(crew.checks.fork()));
        Ok(Some((self.start..queue.next, checks)))
    }

    /// Waits until the blocks before this one are committed.
    fn wait_for(&mut self, block: u32) -> Step {
        let crew = self.crew;
        let has_come = || crew.turn.load(Ordering::Acquire) >= block;
        for _ in (0..SPINS).take_while(|_| !has_come()) {
            std::hint::spin_loop();
        }
        while !has_come() {
            self.ask_program();
            crew.require_hope()?;
            let mut queue = crew.queue();
            if !has_come() && !crew.has_failed.load(Ordering::Relaxed) {
                queue.sleepers += 1;
                queue = crew.changed.wait_timeout(queue, SLEEP).unwrap().0;
                queue.sleepers -= 1;
            }
        }
        Ok(())
    }

    fn ask_program(&mut self) {
        if let Some(leader) = &mut self.leader
            && !leader.process.is_waiting()
        {
            self.crew.is_abandoned.store(true, Ordering::Relaxed);
        }
    }
}

impl Crew<'_> {
    fn require_hope(&self) -> Step {
        match self.has_failed.load(Ordering::Relaxed) {
            true => Err(Stop::Repeat(Repeat::ForReport)),
            false => Ok(()),
        }
    }

    /// Leaves a task that has ended, and commits all those whose turn has come.
    fn hand_in(&self, start: u32, task: Task, commit: impl Fn(&mut Checks) -> Step) -> Step {
        let mut queue = self.queue();
        queue.ended.insert(start, task);
        while let Some(mut task) = queue.ended.remove(&self.turn.load(Ordering::Acquire)) {
            drop(queue);
            commit(&mut task.checks)?;
            queue = self.queue();
            queue.clock += task.instructions;
            queue.spare_checks.push(task.checks);
            self.turn.store(task.end, Ordering::Release);
            if queue.sleepers > 0 {
                self.changed.notify_all();
            }
        }
        Ok(())
    }
}

impl Turns for Member<'_> {
    fn wait_for_turn(&mut self, clock: u64) -> Step<u64> {
        self.clock_at_turn = Some(clock);
        self.wait_for(self.start)?;
        Ok(self.crew.queue().clock)
    }

    fn poll(&mut self) -> Step<bool> {
        /// Asking is a system call.
        const POLLS_FOR_EACH_QUESTION: u32 = 32;
        self.hire();
        if let Some(leader) = &mut self.leader {
            leader.polls += 1;
            if leader.polls % POLLS_FOR_EACH_QUESTION == 0 {
                self.ask_program();
            }
        }
        if self.crew.is_abandoned.load(Ordering::Relaxed) {
            return Ok(false);
        }
        self.crew.require_hope().map(|()| true)
    }
}
