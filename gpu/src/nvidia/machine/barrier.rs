//! A block's barriers. They count warps: one arrives when all its live lanes have.

use super::{
    Launch, Step,
    block::World,
    execute::Runner,
    gang::{Gang, Path, State},
};
use crate::{
    checks::Checks,
    model::{BadBarrier, Event, Problem, bits},
    nvidia::{
        lanes::{Mask, WARP, in_warp, warps},
        program::{Barrier, Op, Program, Vote},
    },
};

pub(super) const BARRIERS: usize = 16;

/// A bit for each warp of the block.
type Warps = u64;

#[derive(Clone, Copy, Default)]
struct Arrivals {
    warps: Warps,
    /// Those that did not just pass by with `bar.arrive`.
    waiting: Warps,
    needed: u32,
    voters: u32,
    ayes: u32,
    /// The aligned instruction through which the whole block must come.
    instruction: Option<u32>,
}

pub(super) struct Barriers {
    arrivals: [Arrivals; BARRIERS],
    /// The barriers that a warp has arrived at.
    in_use: u32,
    block: Warps,
    exited: Warps,
}

fn barrier_of<'p>(program: &'p Program, path: &Path) -> Option<&'p Barrier> {
    match &program.code[path.frame.pc as usize].op {
        Op::Barrier(barrier) => Some(barrier),
        _ => None,
    }
}

fn is_at(number: u32, path: &Path) -> bool {
    matches!(path.state, State::Waiting(own, _) if own == number)
}

impl Vote {
    pub(super) fn of_block(self, ayes: u32, voters: u32) -> u32 {
        match self {
            Self::All => u32::from(ayes == voters),
            Self::Any => u32::from(ayes > 0),
            _ => ayes,
        }
    }
}

impl Barriers {
    pub(super) fn new(threads: u64) -> Self {
        Self {
            arrivals: Default::default(),
            in_use: 0,
            block: bits::low(threads.div_ceil(WARP as u64)),
            exited: 0,
        }
    }

    /// Notes where a gang's warps stand after its turn, and opens the barriers that are complete.
    pub(super) fn settle(
        &mut self,
        world: &mut World<'_, '_>,
        gangs: &mut [Gang],
        index: usize,
        checks: &mut Checks,
    ) -> Step {
        for (warp, _) in warps(gangs[index].lanes) {
            let gang = &mut gangs[index];
            let bit: Warps = 1 << (gang.first_thread / WARP + warp);
            let lanes = in_warp(warp, u32::MAX);
            let mut paths = gang.paths.iter().filter(|path| path.mask & lanes != 0);
            match paths.next().map(|path| path.state) {
                None if self.exited & bit == 0 => self.exited |= bit,
                Some(State::Waiting(number, threads))
                    if self.arrivals[number as usize].waiting & bit == 0
                        && paths.all(|path| is_at(number, path)) =>
                {
                    self.in_use |= 1 << number;
                    let arrivals = &mut self.arrivals[number as usize];
                    arrivals.needed =
                        threads.map_or(self.block.count_ones(), |threads| threads / WARP as u32);
                    if !arrivals.add(gang, lanes, bit, world.launch) {
                        let diverged = |sizes| Problem::Barrier(BadBarrier::Diverged(sizes));
                        let is_there = |path: &Path| is_at(number, path);
                        return Err(world.describe_paths(gangs, is_there, diverged).into());
                    }
                    if arrivals.waiting & bit == 0 {
                        arrivals.release(world, gang, lanes, checks);
                    }
                }
                _ => continue,
            }
            self.open_complete(world, gangs, checks);
        }
        Ok(())
    }

    fn open_complete(
        &mut self,
        world: &mut World<'_, '_>,
        gangs: &mut [Gang],
        checks: &mut Checks,
    ) {
        for number in bits::ones(self.in_use.into()) {
            let arrivals = self.arrivals[number];
            // A barrier for the whole block does not wait for warps that have exited.
            let is_whole = arrivals.needed == self.block.count_ones();
            let present = arrivals.warps | if is_whole { self.exited } else { 0 };
            if present.count_ones() < arrivals.needed {
                continue;
            }
            self.arrivals[number] = Arrivals::default();
            self.in_use &= !(1 << number);
            for gang in &mut *gangs {
                let waiting = arrivals.waiting >> (gang.first_thread / WARP);
                let own = warps(gang.lanes).filter(|(warp, _)| waiting >> warp & 1 != 0);
                let lanes = own.map(|(warp, part)| in_warp(warp, part)).sum();
                arrivals.release(world, gang, lanes, checks);
            }
            let groups = arrivals.warps | self.exited;
            checks.announce(&Event::Barrier { groups });
        }
    }
}

impl Arrivals {
    /// Returns false if the warp comes to an aligned barrier through another instruction than the
    /// rest of itself, or of its block.
    fn add(&mut self, gang: &Gang, lanes: Mask, warp: Warps, launch: &Launch<'_>) -> bool {
        // GCC's runtime relies on the hardware's letting whole warps come from different places.
        let (program, may_differ) = (launch.program, launch.kernel.is_group_one_thread);
        self.warps |= warp;
        let paths = || gang.paths.iter().filter(|path| path.mask & lanes != 0);
        for path in paths() {
            let Some(barrier) = barrier_of(program, path) else {
                continue;
            };
            let pc = path.frame.pc;
            if barrier.is_aligned {
                let is_apart = paths().any(|other| other.frame.pc != pc)
                    || barrier.threads.is_none()
                        && !may_differ
                        && *self.instruction.get_or_insert(pc) != pc;
                if is_apart {
                    return false;
                }
            }
            self.waiting |= if barrier.waits { warp } else { 0 };
            if let Some((_, predicate, _)) = barrier.reduction {
                self.voters += (path.mask & lanes).count_ones();
                self.ayes += (gang.truth(path, predicate) & path.mask & lanes).count_ones();
            }
        }
        true
    }

    fn release(
        &self,
        world: &mut World<'_, '_>,
        gang: &mut Gang,
        lanes: Mask,
        checks: &mut Checks,
    ) {
        for index in 0..gang.paths.len() {
            let path = &mut gang.paths[index];
            let mask = path.mask & lanes;
            if mask == 0 {
                continue;
            } else if mask != path.mask {
                let staying = path.split(path.mask & !lanes);
                gang.paths.push(staying);
            }
            let path = &gang.paths[index];
            let barrier = barrier_of(world.launch.program, path);
            if let Some((vote, _, target)) = barrier.and_then(|barrier| barrier.reduction) {
                let outcome = vote.of_block(self.ayes, self.voters);
                let path = path.without_callers();
                Runner::new(world, checks, gang, path).set_outcome(target, mask, outcome);
            }
            let path = &mut gang.paths[index];
            path.state = State::Ready;
            path.frame.pc += 1;
        }
    }
}
